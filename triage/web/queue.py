from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.generic import RedirectView

from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from triage.models import Episode
from triage.web.filters import CASES, CaseFilters


@page(Role.ANALYST)
def queue(request: HttpRequest, caller: Caller) -> HttpResponse:
    query = request.GET.copy()
    query["status"] = query.get("status") or "active"
    filters = CaseFilters(query, CASES.filter(tenant=caller.tenant), request=request)
    context = {
        "filters": filters,
        "page": paged(request, filters.qs),
        "has_episodes": Episode.objects.filter(tenant=caller.tenant).exists,
    }
    return render(request, "cases/queue.html", context)


urlpatterns = [
    path("", RedirectView.as_view(pattern_name="queue", query_string=True)),
    path("cases/", queue, name="queue"),
]
