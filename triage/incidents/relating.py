"""Joins a case to the open incident with which it shares a host, an account or a rare indicator."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role
from triage.casework import actions
from triage.engine.words import DAY, clip, listing
from triage.incidents import events
from triage.models import Case, Episode, Host, Mention
from triage.models.incidents import Incident, IncidentCase
from triage.models.notifications import Message

BEFORE = DAY  # what ended longer than this before the attack began is not taken for a part of it


def relate(case: Case) -> None:
    """Called in the transaction that changed the case, under its tenant's lock."""
    if case.status not in Case.ACTIVE or case.gathers or case.digest_day is not None:
        return
    active = Incident.objects.filter(tenant=case.tenant_id, status__in=Incident.ACTIVE)
    incidents = list(active.filter(case__start__lte=case.end + BEFORE).order_by("pk"))
    if incidents and _free(case.tenant_id).filter(pk=case.pk).exists():
        _join_first(case, incidents)


def any_open(tenant_id: int) -> bool:
    return Incident.objects.filter(tenant=tenant_id, status__in=Incident.ACTIVE).exists()


def gather(incident: Incident) -> None:
    """Takes in what was in the queue already."""
    tenant = incident.tenant_id
    free = _free(tenant).filter(end__gte=incident.case.start - BEFORE)
    subjects = Host.objects.filter(tenant=tenant, pk__in=incident.subjects)
    values = [value for _, value in incident.indicators]
    naming = Mention.objects.filter(tenant=tenant, value__in=values).values("episode")
    sharing = Episode.objects.filter(
        Q(host__in=subjects) | Q(account__in=subjects) | Q(pk__in=naming), tenant=tenant, case__in=free
    )
    for case in free.filter(pk__in=sharing.values("case")).order_by("pk"):
        _join_first(case, [incident])


def _free(tenant_id: int) -> QuerySet[Case]:
    return Case.objects.filter(
        tenant=tenant_id, status__in=Case.ACTIVE, gathers="", digest_day=None, in_incident=None
    )


def _join_first(case: Case, incidents: list[Incident]) -> None:
    subjects = _subjects(case)
    wanted = {value for incident in incidents for _, value in incident.indicators}
    mentions = Mention.objects.filter(tenant=case.tenant_id, episode__case=case, value__in=wanted)
    named = set(mentions.values_list("value", flat=True))
    for incident in incidents:
        shared = [subjects[pk] for pk in incident.subjects if pk in subjects]
        shared += [value for _, value in incident.indicators if value in named]
        if shared:
            return _join(incident, case, shared)


def _subjects(case: Case) -> dict[int, str]:
    """An account that has since been joined to another is found under its old id too."""
    pairs = Episode.objects.filter(tenant=case.tenant_id, case=case).values_list("host", "account").distinct()
    ids = {pk for pair in pairs for pk in pair if pk}
    found = Host.objects.filter(Q(pk__in=ids) | Q(merged_into__in=ids), tenant=case.tenant_id)
    return dict(found.values_list("pk", "name"))


def _join(incident: Incident, case: Case, shared: Iterable[str]) -> None:
    reason = f"It shares {listing([clip(name, 80) for name in dict.fromkeys(shared)])} with the attack."
    IncidentCase.objects.create(tenant_id=case.tenant_id, incident=incident, case=case, reason=reason)
    aisoc = Caller(incident.tenant, Role.ANALYST, "aisoc")
    actions.record(
        aisoc, incident.case.survivor, actions.Kind.INCIDENT, f"added case {case.pk} to {incident}"
    )
    events.tell(case, Message.Event.INCIDENT_GREW, f"Case {case.pk} joined {incident}", reason)
