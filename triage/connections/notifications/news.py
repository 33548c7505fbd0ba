"""What is worth telling about a case."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.cases import source_ids
from triage.cases.passwords import Passwords
from triage.cases.writeup import WriteUp
from triage.engine.words import count, duration, listing
from triage.intake.backfill import is_backfilled_case
from triage.models import Case, Disposition, Membership, StoredAlert
from triage.models.incidents import Incident, IncidentCase
from triage.models.notifications import Announcement, Destination, Message
from triage.models.targets import Target
from triage.store import sql

log = logging.getLogger(__name__)

Event = Message.Event
GATHER = timedelta(seconds=30)  # growth waits this long for more growth
MOST_HOSTS = 200


def announce(case: Case) -> None:
    """Called in the transaction that changed the case, under its tenant's lock."""
    if case.disposition != Disposition.ESCALATE or case.status not in Case.ACTIVE:
        return
    if case.digest_day is not None:
        return
    destinations = _listening(case.tenant_id)
    if not destinations or is_backfilled_case(case):
        return
    told = _told(case)
    hosts = {host for each in told for host in each.hosts}
    tactics = {tactic for each in told for tactic in each.tactics}
    gained = {
        "hosts": [host for host in case.hosts if host not in hosts],
        "tactics": [tactic for tactic in case.tactics if tactic not in tactics],
    }
    for destination in destinations:
        if not told:
            _write(destination, case, Event.ESCALATED, f"Case {case.pk} was escalated", case.reason)
        elif any(gained.values()):
            _grew(destination, case, gained)
    known = {
        "tenant_id": case.tenant_id,
        "escalated_at": min((each.escalated_at for each in told), default=timezone.now()),
        "hosts": sorted(hosts.union(case.hosts)),
        "tactics": sorted(tactics.union(case.tactics)),
        "reminded": bool(told) and all(each.reminded for each in told),
    }
    Announcement.objects.update_or_create(case=case, defaults=known)


def _told(case: Case) -> list[Announcement]:
    """Its own, and those of the cases that its episodes came from by a merge, a split or a move."""
    told = Announcement.objects.filter(tenant=case.tenant_id)
    own = list(told.filter(case=case))
    former = Membership.objects.filter(tenant=case.tenant_id, episode__case=case).exclude(case=case)
    # What comes back after a verdict is news again.
    others = list(told.filter(case__in=former.values("case")).exclude(case__status=Case.Status.RESOLVED))
    for other in others:
        if own:  # the clock of a case that was announced itself stays its own
            other.escalated_at, other.reminded = own[0].escalated_at, own[0].reminded
    return own + others


def _grew(destination: Destination, case: Case, gained: dict[str, list[str]]) -> None:
    """Takes the place of a like message that no worker has picked up."""
    due_at = timezone.now() + GATHER
    unsent = destination.messages.filter(case=case, event=Event.GREW, attempts=0)
    for earlier in unsent.select_for_update():
        gained = {name: [*earlier.data["gained"][name], *new] for name, new in gained.items()}
        due_at = earlier.due_at
        earlier.delete()
    said = [f"New {name}: {listing(new, 8)}." for name, new in gained.items() if new]
    _write(destination, case, Event.GREW, f"Case {case.pk} grew", " ".join(said), due_at, gained=gained)


def tell_of_verdict(case: Case) -> None:
    """A program gets every verdict, to write it back. People hear of attacks and of what was escalated."""
    if case.verdict:
        verdict = case.get_verdict_display().lower()
        event, happened = Event.RESOLVED, f"was resolved as {verdict}"
        text = f"{case.resolved_by} gave the verdict."
    else:
        event, happened, text = Event.REOPENED, "was reopened", "It is back in the queue."
    for destination in _listening(case.tenant_id):
        if destination.kind == Destination.Kind.WEBHOOK or _is_known(case):
            _write(destination, case, event, f"Case {case.pk} {happened}", text)


def _is_known(case: Case) -> bool:
    incidents = Incident.objects.filter(tenant=case.tenant_id, members__case=case)
    return Announcement.objects.filter(tenant=case.tenant_id, case=case).exists() or incidents.exists()


def tell(case: Case, event: str, headline: str, text: str, **data: Any) -> None:
    """Of the case's incident, or of an action on it."""
    destinations = _listening(case.tenant_id)
    if destinations and not (event == Event.INCIDENT_GREW and is_backfilled_case(case)):
        for destination in destinations:
            _write(destination, case, event, headline, text, **data)


def remind(tenant: Tenant) -> None:
    """Once for each announced case that is still open when its time is up."""
    minutes = Target.of(tenant.pk)[Disposition.ESCALATE].acknowledge // timedelta(minutes=1)
    late = Announcement.objects.filter(
        tenant=tenant,
        reminded=False,
        escalated_at__lt=timezone.now() - timedelta(minutes=minutes),
        case__status=Case.Status.OPEN,
        case__disposition=Disposition.ESCALATE,
    )
    if not late.exists():
        return
    with transaction.atomic():
        sql.lock_tenant(tenant.pk)
        text = f"Nobody acknowledged it within {count(minutes, 'minute')} of its escalation."
        for told in late.select_related("case"):
            tell(told.case, Event.UNACKNOWLEDGED, f"Case {told.case_id} is not acknowledged", text)
        late.update(reminded=True)


def remind_to_contain(tenant: Tenant) -> None:
    """Once for each incident that is not contained when its time is up."""
    waiting = Incident.objects.filter(tenant=tenant, status=Incident.Status.OPEN, reminded=False)
    for incident in waiting.select_related("case"):
        if incident.is_overdue:
            with transaction.atomic():
                sql.lock_tenant(tenant.pk)
                if waiting.filter(pk=incident.pk).update(reminded=True):
                    text = f"The target is {duration(incident.case.target.contain.total_seconds())}."
                    headline = f"Incident {incident.pk} is not contained"
                    tell(incident.case, Event.INCIDENT_UNCONTAINED, headline, text)


def write_up(message: Message) -> None:
    """Adds the summary and next steps when a message is first sent, so that triage never waits for them."""
    told = message.data.get("case")
    if not told or "summary" in told or not message.case:
        return
    case = message.case.survivor
    try:
        brief = WriteUp(case).in_brief()
        if message.destination.kind == Destination.Kind.WEBHOOK:
            brief |= _alert_ids(case)
    except Exception:  # an escalation must go out whatever its alerts hold
        log.exception("Case %s could not be written up for message %s", case.pk, message.pk)
    else:
        told |= brief | {"summary": Passwords()(brief["summary"])}  # a sensor's title may quote a command
        message.save(update_fields=["data"])


def _alert_ids(case: Case) -> dict[str, Any]:
    stored = StoredAlert.objects.filter(tenant=case.tenant_id, episode__case=case).order_by("time", "pk")
    by_episode = source_ids.of_episodes(case.tenant_id, stored[: source_ids.MOST])
    alerts = [own | {"episode": str(episode)} for episode, ids in by_episode.items() for own in ids]
    return {"alerts": alerts, "more_alerts": case.alert_count > source_ids.MOST}


def is_heard(tenant: int) -> bool:
    return bool(_listening(tenant))


def _listening(tenant: int) -> list[Destination]:
    return list(Destination.objects.filter(tenant=tenant, cases=True, paused=False))


def _write(
    destination: Destination,
    case: Case,
    event: str,
    headline: str,
    text: str,
    due_at: datetime | None = None,
    **data: Any,
) -> None:
    if member := IncidentCase.of(case):
        incident = member.incident
        owner = incident.owner and incident.owner.username
        data["incident"] = {"id": str(incident.pk), "status": incident.status, "owner": owner}
    data["case"] = {
        "id": str(case.pk),
        "title": Passwords()(case.title),
        "reason": Passwords()(case.reason),
        "status": case.status,
        "verdict": case.verdict or None,
        "resolved_by": case.resolved_by or None,
        "disposition": case.disposition,
        "p_attack": case.p_attack,
        "start": datetime.fromtimestamp(case.start, UTC).isoformat("T", "seconds"),
        "end": datetime.fromtimestamp(case.end, UTC).isoformat("T", "seconds"),
        "episode_count": case.episode_count,
        "alert_count": case.alert_count,
        "host_count": len(case.hosts),
        "hosts": case.hosts[:MOST_HOSTS],
        "tactics": case.tactics,
    }
    destination.messages.create(
        tenant_id=case.tenant_id,
        case=case,
        event=event,
        title=f"{headline}: {data['case']['title']}",
        text=Passwords()(text),
        data=data,
        due_at=due_at or timezone.now(),
    )
