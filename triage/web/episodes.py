"""The episode list, and the page of an episode's investigation."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from triage.models import Episode, Investigation
from triage.web.alerts import with_content
from triage.web.argument import Argument
from triage.web.feedback import panel
from triage.web.filters import EPISODES, EpisodeFilters


@page(Role.ANALYST)
def episodes(request: HttpRequest, caller: Caller) -> HttpResponse:
    filters = EpisodeFilters(request.GET, EPISODES.filter(tenant=caller.tenant), request=request)
    return render(request, "episodes/list.html", {"filters": filters, "page": paged(request, filters.qs)})


@page(Role.ANALYST)
def episode(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    found = caller.access(Episode, pk)
    current = found.investigation
    if current:
        debates = Investigation.objects.filter(parent=current.parent_id or current.pk)
        current = debates.exclude(status=Investigation.Status.DONE).last() or current
    return _show(request, caller, found, current)


@page(Role.ANALYST)
def investigation(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    found = caller.access(Investigation, pk)
    return _show(request, caller, found.episode, found)


def _show(request: HttpRequest, caller: Caller, episode: Episode, run: Investigation | None) -> HttpResponse:
    argument = Argument(run) if run else None
    seen = argument.standing.pk if argument else None
    context: dict[str, object] = {
        "episode": episode,
        "argument": argument,
        "superseded": seen != episode.investigation_id,
        "feedback": panel(caller, episode, {episode.pk: seen}),
    }
    if "version" in request.GET and "HX-Request" in request.headers:
        if request.GET["version"] == (argument.version if argument else ""):
            return HttpResponse(status=204)  # so that what the analyst unfolded stays open
        return render(request, "episodes/live.html", context)
    alerts = paged(request, episode.alerts.order_by("pk"), 10)
    context |= {
        "page": alerts,
        "alerts": with_content(caller, alerts),
        "history": episode.investigations.order_by("-pk")[:20],
    }
    return render(request, "episodes/episode.html", context)


urlpatterns = [
    path("episodes/", episodes, name="episodes"),
    path("episodes/<int:pk>/", episode, name="episode"),
    path("investigations/<int:pk>/", investigation, name="investigation"),
]
