"""The lead's dashboard. Every number links to the list that it counts."""

from itertools import pairwise
from typing import Any

from django.db.models import Count, Min, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from triage.connections import sources
from triage.debates import switches
from triage.evaluation import dashboard as figures
from triage.evaluation import noise, oversight
from triage.evaluation.dashboard import Period
from triage.investigation import debating
from triage.models import Case, Disposition, Episode, Feedback
from triage.web.filters import overdue
from triage.web.model import standing

PERIODS = {"1": "24 hours", "7": "7 days", "30": "30 days"}
VERDICTS = [verdict for verdict in Feedback.Verdict.values if verdict != Feedback.Verdict.UNSURE]
CHARTS = {
    "alerts": ("Alerts", "alerts", {}),
    "kept": ("Kept episodes", "episodes", {"disposition": "kept"}),
    "cases": ("Cases", "queue", {"status": "all"}),
}


def _days(request: HttpRequest) -> str:
    return days if (days := request.GET.get("days", "")) in PERIODS else "7"


@page(Role.LEAD)
@require_safe
def dashboard(request: HttpRequest, caller: Caller) -> HttpResponse:
    tenant, days = caller.tenant, _days(request)
    period = Period.last(tenant, int(days))
    context: dict[str, Any] = {"period": period, "periods": PERIODS, "days": days}
    context["silent"] = sources.silent(tenant)
    if period:
        cells, share = figures.agreement(period)
        context |= {
            "since": urlencode({"since": period.since.isoformat()}),
            "funnel": figures.funnel(period),
            "pruned": figures.pruned_sentence(figures.pruned(tenant, period.since, None)),
            "charts": [_chart(period, name, counts) for name, counts in figures.trends(period).items()],
            "backlog": Case.objects.filter(tenant=tenant, status__in=Case.ACTIVE).aggregate(
                active=Count("pk"),
                overdue=Count("pk", filter=overdue()),
                unassigned=Count("pk", filter=Q(assignee=None)),
                oldest=Min("created_at"),
            ),
            "waiting": Episode.objects.filter(tenant=tenant, disposition="").count(),
            "sensors": len(sources.of(tenant)),
            "times": figures.verdict_times(period),
            "agreement": share,
            "matrix": {
                saw: [(said, cells[saw, said], (saw, said) in figures.DISAGREEING) for said in VERDICTS]
                for saw in Disposition.values
            },
            "misses": oversight.miss_rate(tenant),
            "rules": noise.noisiest(period),
        }
    return render(request, "dashboard/dashboard.html", context)


def _chart(period: Period, name: str, counts: list[int]) -> dict[str, Any]:
    title, route, query = CHARTS[name]
    pattern = "%H:%M" if period.edges[0].time() != period.edges[2].time() else "%b %d"
    peak, width = max(counts), 100 / len(counts)
    bars = []
    for n, ((start, end), size) in enumerate(zip(pairwise(period.edges), counts, strict=True)):
        height = max(2, 100 * size / peak) if size else 0
        span = {"since": start.isoformat(), "until": end.isoformat()}
        bars.append(
            {
                "label": f"{start:{pattern}}",
                "size": size,
                "url": f"{reverse(route)}?{urlencode(query | span)}",
                "x": f"{(n + 0.1) * width:.2f}%",
                "y": f"{100 - height:.2f}%",
                "height": f"{height:.2f}%",
            }
        )
    highest = bars[counts.index(peak)]
    return {"name": name, "title": title, "bars": bars, "peak": highest, "width": f"{0.8 * width:.2f}%"}


@page(Role.LEAD)
@require_safe
def model(request: HttpRequest, caller: Caller) -> HttpResponse:
    """Fetched apart, so that a stalled model server does not hold the page up."""
    state = debating.model_state(caller.tenant)
    context = {
        "state": state,
        **standing(caller.tenant, state),
        "paused": switches.switched_on(caller.tenant, switches.PAUSE),
    }
    return render(request, "dashboard/model.html", context)


@page(Role.LEAD)
@require_safe
def verdicts(request: HttpRequest, caller: Caller) -> HttpResponse:
    period = Period.last(caller.tenant, int(_days(request)))
    if period is None:
        return redirect("dashboard")
    rows = figures.judged(period).select_related("episode__rule", "episode__host", "investigation")
    if saw := request.GET.get("disposition"):
        rows = rows.filter(investigation__disposition=saw)
    if said := request.GET.get("verdict"):
        rows = rows.filter(verdict=said)
    context = {"page": paged(request, rows.order_by("-pk")), "period": period, "days": _days(request)}
    return render(request, "dashboard/verdicts.html", context)


urlpatterns = [
    path("dashboard/", dashboard, name="dashboard"),
    path("dashboard/model/", model, name="dashboard-model"),
    path("dashboard/verdicts/", verdicts, name="dashboard-verdicts"),
]
