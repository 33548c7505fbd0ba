"""Keeps a case's status and verdict in line with its episodes' verdicts. Callers hold the tenant's lock."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, OuterRef
from django.dispatch import Signal
from django.utils import timezone

from triage.cases import membership
from triage.casework import verdicts
from triage.casework.verdicts import UNDECIDED
from triage.models import Case, Feedback
from triage.store.ids import listed

# Sent in the transaction that gave a case a verdict, changed it or took it away, with `case`.
decided = Signal()
# Sent once a verdict on many episodes has all its rows, with each `case` that they are in.
recorded = Signal()


def announce(case: Case, was: str) -> None:
    if case.verdict != was:
        decided.send(Case, case=case)


def close(case: Case, verdict: str, by: str, at: datetime | None) -> None:
    was = case.verdict
    case.status, case.verdict = Case.Status.RESOLVED, verdict
    case.resolved_by, case.resolved_at = by, at or timezone.now()
    case.acknowledged_at = case.acknowledged_at or case.resolved_at
    case.save()
    announce(case, was)


def close_if_judged(case: Case, by: str, at: datetime | None, closing: Collection[int] = ()) -> None:
    """`closing` are episodes that triage is about to dismiss."""
    unjudged = case.episodes.filter(~Exists(Feedback.objects.filter(episode=OuterRef("pk"), retired_at=None)))
    if unjudged.exclude(pk__in=listed(closing)).exists():
        return
    verdict = verdicts.together(verdicts.of_episodes(case.tenant, case.episodes.all()).values())
    if verdict and verdict not in UNDECIDED:
        close(case, verdict, by, at)


def reopen(case: Case, status: str = Case.Status.OPEN) -> None:
    was = case.verdict
    case.status, case.verdict, case.resolved_by, case.resolved_at = status, "", "", None
    if status == Case.Status.ACKNOWLEDGED:
        case.acknowledged_at = case.acknowledged_at or timezone.now()
    case.save()
    announce(case, was)


def correct(case: Case) -> None:
    """A resolved case takes the verdict that its episodes now come to, or returns to the queue."""
    if case.status != Case.Status.RESOLVED:
        return
    verdict = verdicts.together(verdicts.of_episodes(case.tenant, case.episodes.all()).values())
    if verdict in UNDECIDED:
        reopen(case)
    elif verdict and verdict != case.verdict:
        close(case, verdict, _decider(case, verdict), case.resolved_at)


def after_withdrawal(case: Case) -> None:
    reconsider(case)
    membership.refresh(case)


def reconsider(case: Case) -> None:
    """It is resolved only if every episode is still decided."""
    said = verdicts.of_episodes(case.tenant, case.episodes.all())
    verdict = verdicts.together(said.values())
    if len(said) == case.episodes.count() and verdict not in UNDECIDED:
        close(case, verdict, _decider(case, verdict), case.resolved_at)
    elif case.status == Case.Status.RESOLVED:
        reopen(case)


def _decider(case: Case, verdict: str) -> str:
    return verdicts.counting(case.tenant).filter(episode__case=case, verdict=verdict).latest("pk").author
