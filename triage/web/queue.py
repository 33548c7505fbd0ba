"""The queue: its views, and the actions on one case or many."""

from dataclasses import dataclass
from datetime import datetime

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import transaction
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST
from django.views.generic import RedirectView

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from aisoc.tenancy.services import log_change
from triage.casework import actions, recording, regrouping, shifts, verdicts
from triage.casework.actions import Outcome, Snapshot
from triage.debates import switches
from triage.engine.words import count
from triage.models import Case, Episode, Membership
from triage.models.casework import SavedView
from triage.models.connections import Action
from triage.models.incidents import Incident, IncidentCase
from triage.upgrade import rebuild
from triage.web import spreadsheet
from triage.web.feedback import OpinionForm
from triage.web.filters import CASES, CaseFilters, overdue
from triage.web.incidents import INCIDENTS
from triage.web.selection import SelectionForm, confirm_merge, selected, warn

MOST_ABOVE = 5  # incidents, and actions that wait for a lead


@dataclass
class Tab:
    name: str
    query: str
    count: int | None = None
    saved: SavedView | None = None


class ViewForm(forms.Form):
    name = forms.CharField(max_length=40)
    shared = forms.BooleanField(required=False)


def _filters(request: HttpRequest, caller: Caller, last_shift: datetime) -> CaseFilters:
    query = request.GET.copy()
    query["status"] = query.get("status") or "active"
    cases = CASES.filter(tenant=caller.tenant)
    if "changed" in query:
        cases = cases.filter(changed_at__gt=last_shift)
    return CaseFilters(query, cases, request=request)


def _query(request: HttpRequest) -> str:
    """The filters in force, in one spelling, so that a view can be told from another."""
    query = QueryDict(mutable=True)
    for name in sorted([*CaseFilters.base_filters, "changed"]):
        if (value := request.GET.get(name)) and (name, value) != ("status", "active"):
            query[name] = value
    return query.urlencode()


def _tabs(caller: Caller, last_shift: datetime, conflicts: int) -> list[Tab]:
    active = Q(status__in=Case.ACTIVE)
    views = {
        ("Active", ""): active,
        ("Mine", "assignee=me"): active & Q(assignee=caller.user),
        ("Overdue", "overdue=true"): overdue(),
        ("Since my last shift", "changed=1&status=all"): Q(changed_at__gt=last_shift),
    }
    cases = Case.objects.filter(tenant=caller.tenant).exclude(status=Case.Status.MERGED)
    counts = cases.aggregate(**{f"n{n}": Count("pk", filter=q) for n, q in enumerate(views.values())})
    saved = SavedView.objects.filter(Q(user=caller.user) | Q(shared=True), tenant=caller.tenant)
    return [
        *(Tab(name, query, counts[f"n{n}"]) for n, (name, query) in enumerate(views)),
        *([Tab("Conflicts", "conflict=true", conflicts)] if conflicts else []),
        Tab("Resolved", "status=resolved"),
        *(Tab(view.name, view.query, saved=view) for view in saved.order_by("name")),
    ]


def _changes(caller: Caller, cases: list[Case], since: datetime) -> dict[int, list[str]]:
    found = actions.news(caller, cases, since)
    joined = Membership.objects.filter(
        case__in=cases, case__created_at__lte=since, joined_at__gt=since, left_at=None
    )
    for case, episodes in joined.values_list("case").annotate(Count("pk")):
        found[case].insert(0, f"{count(episodes, 'episode')} joined")
    return found


@page(Role.ANALYST)
def queue(request: HttpRequest, caller: Caller) -> HttpResponse:
    snapshot, last_shift = Snapshot.now(caller.tenant), shifts.attend(caller)
    filters = _filters(request, caller, last_shift)
    analysts = actions.analysts(caller.tenant)
    names = [("", "Anyone"), ("me", "Me"), ("nobody", "Nobody"), *((user.username,) * 2 for user in analysts)]
    filters.form.fields["assignee"].widget = forms.Select(choices=names)
    incidents = INCIDENTS.filter(tenant=caller.tenant, status__in=Incident.ACTIVE)
    joined = IncidentCase.objects.filter(case=OuterRef("pk"), incident__status__in=Incident.ACTIVE)
    marked = filters.qs.annotate(
        gate_rule=F("lead__investigation__gate_rule"), open_incident=Subquery(joined.values("incident"))
    )
    rows = paged(request, marked)
    requested = Action.objects.filter(tenant=caller.tenant, status=Action.Status.REQUESTED)
    changes = _changes(caller, list(rows), last_shift) if "changed" in request.GET else {}
    conflicts = verdicts.cases_in_conflict(caller.tenant)
    tabs, query = _tabs(caller, last_shift, len(conflicts)), _query(request)
    context = {
        "filters": filters,
        "page": rows,
        "rows": [(case, changes.get(case.pk)) for case in rows],
        "sight": snapshot,
        "last_shift": last_shift,
        "tabs": tabs,
        "conflicts": conflicts,
        "current": next((tab for tab in reversed(tabs) if tab.query == query), None),
        "analysts": analysts,
        "incidents": Incident.with_targets(incidents[:MOST_ABOVE]),
        "more_incidents": incidents[MOST_ABOVE:].exists,
        "requested": requested.select_related("on_host").order_by("pk")[:MOST_ABOVE],
        "paused": switches.switched_on(caller.tenant, "pause"),
        "rebuild": rebuild.pending(caller.tenant),
        "has_episodes": Episode.objects.filter(tenant=caller.tenant).exists,
    }
    return render(request, "cases/queue.html", context)


@page(Role.ANALYST)
def as_csv(request: HttpRequest, caller: Caller) -> HttpResponse:
    header = "case title reason disposition p_attack status verdict assignee start end episodes alerts hosts"
    rows = (
        (
            *(c.pk, c.title, c.reason, c.disposition, c.p_attack, c.status, c.verdict, str(c.assignee or "")),
            *(
                spreadsheet.stamp(c.start),
                spreadsheet.stamp(c.end),
                c.episode_count,
                c.alert_count,
                " ".join(c.hosts),
            ),
        )
        for c in _filters(request, caller, shifts.attend(caller)).qs.iterator()
    )
    return spreadsheet.download("cases", header.split(), rows)


@page(Role.ANALYST)
@require_POST
def act(request: HttpRequest, caller: Caller) -> HttpResponse:
    cases, snapshot = selected(request, _filters(request, caller, shifts.attend(caller)))
    try:
        if "merge" in request.POST:
            first = request.POST.get("into")
            ids = sorted(cases.values_list("pk", flat=True), key=lambda pk: (str(pk) != first, pk))
            if request.POST["merge"] == "ask":
                return confirm_merge(request, caller, ids, _back(request)["Location"])
            into = regrouping.merge(caller, ids)
            messages.success(request, "The cases were merged into this one. Press z to undo.")
            return redirect("case", into.pk)
        outcome, done = _apply(request, caller, cases, snapshot)
    except Refused as error:
        messages.error(request, str(error))
    else:
        warn(request, outcome.notices)
        if outcome.done:
            messages.success(request, f"{count(outcome.done, 'case')} {done}. Press z to undo.")
        elif not outcome.notices:
            messages.info(request, "Nothing needed changing.")
    return _back(request)


def _apply(
    request: HttpRequest, caller: Caller, cases: QuerySet[Case], snapshot: Snapshot
) -> tuple[Outcome, str]:
    if "verdict" in request.POST:
        form = OpinionForm(request.POST)
        if not form.is_valid():
            raise Refused(" ".join(str(error) for errors in form.errors.values() for error in errors))
        opinion = form.cleaned_data["opinion"]
        outcome = actions.judge(caller, cases, opinion, snapshot, recording.AT_ONCE)
        rest = f", with {count(outcome.remaining, 'episode')} still being recorded in the background"
        return outcome, f"recorded as {opinion.verdict.replace('_', ' ')}{rest * bool(outcome.remaining)}"
    if "assign" in request.POST:
        user = actions.analyst_named(caller.tenant, request.POST["assign"])
        return actions.assign(caller, cases, user, snapshot), f"assigned to {user or 'nobody'}"
    if (status := request.POST.get("set_status", "")) in Case.ACTIVE:
        return actions.set_status(caller, cases, status, snapshot), f"now {status}"
    raise BadRequest("The form names no action.")


def _back(request: HttpRequest) -> HttpResponse:
    """To the case or episode that the form was on, or to the same view of the queue."""
    for name in ("case", "episode"):
        if (pk := request.POST.get(f"from_{name}", "")).isascii() and pk.isdigit():
            return redirect(name, pk)
    return redirect(f"{reverse('queue')}?{request.GET.urlencode()}".rstrip("?"))


@page(Role.ANALYST)
@require_POST
def undo(request: HttpRequest, caller: Caller) -> HttpResponse:
    try:
        messages.success(request, actions.undo(caller, recording.AT_ONCE))
    except Refused as error:
        messages.info(request, str(error))
    return _back(request)


@page(Role.ANALYST)
@require_POST
def catch_up(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = SelectionForm(request.POST)
    if form.is_valid():
        shifts.catch_up(caller, form.cleaned_data["sight"].at)
    return redirect("queue")


@page(Role.ANALYST)
@require_POST
def save_view(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = ViewForm(request.POST)
    if form.is_valid():
        values = {"query": _query(request), "shared": form.cleaned_data["shared"] and caller.is_lead}
        name = form.cleaned_data["name"]
        with transaction.atomic():
            SavedView.objects.update_or_create(values, tenant=caller.tenant, user=caller.user, name=name)
            log_change(caller, "view.save", name, **values)
    else:
        messages.error(request, "A view needs a name of up to 40 characters.")
    return _back(request)


@page(Role.ANALYST)
@require_POST
def delete_view(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    view = caller.access(SavedView, pk)
    if view.user != caller.user:
        caller.require(Role.LEAD if view.shared else Role.ADMIN)
    with transaction.atomic():
        view.delete()
        log_change(caller, "view.delete", view.name, shared=view.shared)
    return redirect("queue")


urlpatterns = [
    path("", RedirectView.as_view(pattern_name="queue", query_string=True)),
    path("cases/", queue, name="queue"),
    path("cases/export.csv", as_csv, name="cases-csv"),
    path("cases/act/", act, name="cases-act"),
    path("cases/undo/", undo, name="undo"),
    path("cases/catch-up/", catch_up, name="catch-up"),
    path("cases/views/", save_view, name="view-save"),
    path("cases/views/<int:pk>/delete/", delete_view, name="view-delete"),
]
