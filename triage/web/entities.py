"""Everything that the alerts have said of one host, user, address or other entity."""

from django.db.models import Count, Max, Min, Q, Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from triage.models import Case, Disposition, Episode, Host, HostAlias, Mention
from triage.web.filters import EPISODES, naming


@page(Role.ANALYST)
def entity(request: HttpRequest, caller: Caller) -> HttpResponse:
    kind, value = request.GET.get("kind", ""), request.GET.get("value", "").strip()
    if not value:
        raise Http404
    tenant = caller.tenant
    named = naming(tenant, value, kind)
    episodes = Episode.objects.filter(named, tenant=tenant)
    hosts = Host.objects.filter(Q(name__iexact=value) | Q(aliases__value=value.lower()), tenant=tenant)
    aliases = HostAlias.objects.filter(tenant=tenant, host__in=hosts).exclude(value=value.lower())
    company = Mention.objects.filter(tenant=tenant, episode__in=episodes.order_by("-end")[:1000].values("pk"))
    company = company.exclude(value=value.lower()).exclude(kind="url")
    context = {
        "kind": kind,
        "value": value,
        "totals": episodes.aggregate(
            episodes=Count("pk"),
            alerts=Sum("alert_count"),
            kept=Count("pk", filter=~Q(disposition=Disposition.DISMISS)),
            hosts=Count("host", distinct=True),
            first=Min("start"),
            last=Max("end"),
        ),
        "aliases": aliases.exclude(kind=HostAlias.Kind.ID).values_list("value", flat=True).distinct()[:10],
        "cases": Case.objects.filter(tenant=tenant, pk__in=episodes.values("case")).order_by("-end")[:10],
        "rules": episodes.values("rule__title").annotate(total=Sum("alert_count")).order_by("-total")[:8],
        "company": company.values("kind", "value")
        .annotate(episodes=Count("pk"))
        .order_by("-episodes", "value")[:8],
        "page": paged(request, EPISODES.filter(named, tenant=tenant), 25),
    }
    return render(request, "entities/entity.html", context)


urlpatterns = [path("entities/", entity, name="entity")]
