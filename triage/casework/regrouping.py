"""An analyst's corrections to the linking: merge, split, and reopen what was closed."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.utils import timezone

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from triage.cases import membership
from triage.casework import moves, recording, resolving
from triage.casework.actions import Kind, note
from triage.casework.moves import Move
from triage.engine.reasons import Reason, Why
from triage.engine.words import count, listing
from triage.models import Case, Episode, Membership


def mergeable(caller: Caller, ids: Sequence[int]) -> list[Case]:
    found = [caller.access(Case, pk) for pk in dict.fromkeys(ids)]
    if len(found) < 2:
        raise Refused("Choose at least two cases to merge.")
    if closed := [case for case in found if case.status not in Case.ACTIVE]:
        raise Refused(f"Case {closed[0].pk} is {closed[0].status}, so nothing was merged.")
    if any(case.digest_day is not None for case in found):
        raise Refused("A day's digest of scanning cannot be merged. Split the episodes out of it first.")
    return found


def merge(caller: Caller, ids: Sequence[int]) -> Case:
    """Merges the others into the first."""
    with recording.locked(caller.tenant, Episode.objects.filter(tenant=caller.tenant, case__in=ids)):
        into, *others = mergeable(caller, ids)
        move, now = Move(into=into.pk, assignee=into.assignee_id, places=[], absorbed=[]), timezone.now()
        for other in others:
            moved = list(other.episodes.only("investigation", "case"))
            move["places"] += moves.places(caller.tenant, moved)
            move["absorbed"].append(moves.absorbed(other))
            membership.merge(into, other, Reason(Why.MERGED, caller.name, other.pk))
            Membership.objects.filter(case=into, episode__in=moved, left_at=None).update(by_analyst=True)
            note(caller, other, Kind.REGROUP, f"merged it into case {into.pk}", now)
        which = f"case{'s' * (len(others) > 1)} {listing([str(other.pk) for other in others], 20)}"
        what = f"merge of {which} into case {into.pk}"
        note(caller, into, Kind.REGROUP, f"merged {which} into it", now, move=move, what=what)
        return into


def split(caller: Caller, case: Case, episodes: QuerySet[Episode], why: str = "") -> Case:
    """`why` becomes the new case's first comment."""
    with recording.locked(caller.tenant, case.episodes.all()):
        leaving = list(episodes.filter(tenant=caller.tenant, case=case))
        if not 0 < len(leaving) < case.episodes.count():
            raise Refused(f"Choose some of the episodes of case {case.pk}, but not all.")
        now, reason = timezone.now(), Reason(Why.SPLIT, caller.name, case.pk)
        opened, move = _open(caller, leaving, reason, why)
        note(
            caller,
            case,
            Kind.REGROUP,
            f"split {count(len(leaving), 'episode')} off into case {opened.pk}",
            now,
        )
        what = f"split of case {case.pk}"
        note(caller, opened, Kind.REGROUP, f"split it from case {case.pk}", now, move=move, what=what)
        return opened


def reopen(caller: Caller, episodes: QuerySet[Episode], why: str = "") -> Case:
    """Puts dismissed or resolved episodes in a new case. Their investigations stay as they were."""
    with recording.locked(caller.tenant, episodes):
        closed = (
            episodes.filter(tenant=caller.tenant)
            .exclude(case__status__in=Case.ACTIVE)
            .exclude(disposition="")
        )
        if not (found := list(closed)):
            raise Refused("Nothing was reopened: those episodes are in the queue already, or on their way.")
        now, which = timezone.now(), count(len(found), "episode")
        opened, move = _open(caller, found, Reason(Why.REOPENED, caller.name), why)
        note(caller, opened, Kind.REGROUP, f"reopened {which}", now, move=move, what=f"reopening of {which}")
        return opened


def _open(caller: Caller, episodes: list[Episode], reason: Reason, why: str) -> tuple[Case, Move]:
    places = moves.places(caller.tenant, episodes)
    opened = membership.open_case(caller.tenant, episodes, reason)
    opened.memberships.update(by_analyst=True)
    for left in Case.objects.filter(tenant=caller.tenant, pk__in={e.case_id or 0 for e in episodes}):
        resolving.correct(left)
    if why:
        note(caller, opened, Kind.COMMENT, why, timezone.now())
    return opened, Move(into=opened.pk, assignee=None, places=places, absorbed=[])
