"""What it does to a case when its ticket is closed or reopened in the other system."""

from django.db import transaction
from django.db.models import QuerySet

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role
from triage.casework import actions, recording
from triage.casework.actions import Snapshot
from triage.casework.feedback import Opinion
from triage.connections.tickets.system import ATTACK, BENIGN, MERGED, Remote, verdict_of
from triage.incidents import working
from triage.models import Case, Feedback
from triage.models.connections import Ticket
from triage.models.incidents import Incident, IncidentCase
from triage.store import sql


def is_closed(case: Case) -> bool:
    """An attack's ticket stays open for as long as its incident does."""
    if case.status in Case.ACTIVE:
        return False
    incident = _incident(case)
    return not (incident and incident.status in Incident.ACTIVE)


@transaction.atomic
def follow(ticket: Ticket, remote: Remote) -> None:
    """It acts with an analyst's standing, so it overrules nobody and makes no prior by itself."""
    sql.lock_tenant(ticket.tenant_id)
    caller = Caller(ticket.connection.tenant, Role.ANALYST, ticket.connection.author)
    case = caller.access(Case, ticket.case_id)
    if remote.closed != is_closed(case) and not case.merged_into_id:
        words = f"closed {ticket} as {remote.resolution}" if remote.closed else f"reopened {ticket}"
        left = _close(caller, case, ticket, remote) if remote.closed else _reopen(caller, case)
        actions.record(caller, case, actions.Kind.TICKET, f"{words} ({left})" if left else words)
        case.refresh_from_db()
    ticket.closed_there = remote.closed
    if is_closed(case) == remote.closed:
        ticket.closed_here = remote.closed
    ticket.save(update_fields=["closed_there", "closed_here"])


def _close(caller: Caller, case: Case, ticket: Ticket, remote: Remote) -> str:
    """Returns what stays open, and why."""
    if ticket.told["case"] != case.pk:  # its snapshot would cover the other case's episodes, and not its own
        return f"it had not been told of the merge, so case {case.pk} stays as it is"
    verdict, own = verdict_of(ticket.connection, remote.resolution), _only(case)
    if case.status in Case.ACTIVE and verdict not in (ATTACK, BENIGN):
        actions.set_status(caller, own, Case.Status.ACKNOWLEDGED, Snapshot.now(caller.tenant))
        return "that gives no verdict, so the case stays in the queue"
    if verdict in (ATTACK, BENIGN) and verdict != case.verdict:
        reason = Feedback.Reason.BAD_DETECTION_LOGIC.value if verdict == BENIGN else ""
        opinion = Opinion(verdict, reason, f"{ticket} was closed as {remote.resolution}.", about="")
        try:
            snapshot = Snapshot.parse(ticket.snapshot)
            notices = actions.judge(caller, own, opinion, snapshot, recording.AT_ONCE).notices
        except Refused as error:
            notices = [str(error)]
        case.refresh_from_db()
        if case.verdict != verdict:
            return " ".join(notices).rstrip(".")
    incident = _incident(case)
    if not incident or incident.status not in Incident.ACTIVE:
        return ""
    members = incident.members.exclude(case=case)
    others = members.filter(case__status__in=Case.ACTIVE) | members.filter(
        case__verdict=ATTACK, case__tickets__closed_there=False
    )
    if other := others.first():
        return f"{incident} stays open for case {other.case_id}"
    if verdict == MERGED:
        return f"{incident} stays open"
    working.close(caller, incident, f"{ticket} was closed as {remote.resolution}.")
    return ""


def _reopen(caller: Caller, case: Case) -> str:
    if incident := _incident(case):
        working.reopen(caller, incident)
    else:
        actions.set_status(caller, _only(case), Case.Status.OPEN, Snapshot.now(caller.tenant))
    return ""


def _incident(case: Case) -> Incident | None:
    member = IncidentCase.of(case) if case.verdict == ATTACK else None
    return member.incident if member else None


def _only(case: Case) -> QuerySet[Case]:
    return Case.objects.filter(tenant=case.tenant_id, pk=case.pk)
