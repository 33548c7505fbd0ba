"""Analysts' own verdicts: one row an episode, naming the investigation that they saw."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from aisoc.tenancy.services import log_change
from triage.cases import membership
from triage.casework import consequences, recording, resolving, rows, verdicts
from triage.casework.opinions import MISFITS, MOST_NOTE, Opinion, check_reason, draft_of, reasoned
from triage.casework.recording import Kind
from triage.casework.rows import Shown
from triage.casework.verdicts import CONFLICT, Coming
from triage.casework.withdrawal import retract, retract_prior
from triage.engine.reasons import Reason, Why
from triage.engine.words import count, listing
from triage.learning import kept
from triage.learning.precedents import Precedents
from triage.models import Case, Disposition, Episode, Feedback, Membership
from triage.models.recordings import Recording
from triage.store.ids import listed

__all__ = [
    "MISFITS",
    "MOST_NOTE",
    "Opinion",
    "Recorded",
    "Shown",
    "check_reason",
    "judge_case",
    "judge_episode",
    "judge_episodes",
    "retract",
    "retract_prior",
]

Verdict = Feedback.Verdict


@dataclass
class Recorded:
    rows: list[Feedback]
    case: Case | None = None
    opened: Case | None = None  # holds what the verdict did not settle
    earlier: str = ""  # what someone else did to the case first
    spared: list[int] = field(default_factory=list)  # episodes of the case that keep verdicts of their own
    remaining: int = 0  # episodes whose rows a worker is still to write

    @property
    def progress(self) -> str:
        more = count(self.remaining, "more episode")
        return f"It is being recorded on {more} in the background." if self.remaining else ""

    @property
    def notice(self) -> str:
        if not (self.spared and self.case):
            return self.earlier
        names = listing([str(pk) for pk in self.spared], 5)
        said = (
            f"Episodes {names} keep their own verdicts"
            if self.spared[1:]
            else f"Episode {names} keeps its own verdict"
        )
        if self.case.verdict and self.case.verdict != self.rows[0].verdict:
            said += f", so the case is resolved as {self.case.get_verdict_display().lower()}"
        return f"{self.earlier} {said}.".strip()

    @property
    def unconfirmed(self) -> bool:
        """Whether it still takes a lead or a second analyst to make a prior of it."""
        benign = [row for row in self.rows if row.verdict == Verdict.BENIGN]
        if not benign or benign[0].role in verdicts.LEADS:
            return False
        said = Precedents(benign[0].tenant)
        return any(j.id == row.pk for row in benign for j in said.record(row.episode).waiting)


def standing(episodes: QuerySet[Episode] | Iterable[Episode]) -> QuerySet[Feedback]:
    return Feedback.objects.filter(episode__in=episodes, retired_at=None)


def locked(caller: Caller, subject: Case | Episode) -> AbstractContextManager[None]:
    """The transaction in which to judge it. A case's page may show episodes that have left it since."""
    if not connection.in_atomic_block and getattr(subject, "episode_count", 1) <= recording.AT_ONCE:
        kept.by_rule(caller.tenant)  # a process's first reading is too slow to do under the lock
    if isinstance(subject, Case):
        return recording.locked(caller.tenant, _ever_in(subject))
    return recording.locked(caller.tenant, Episode.objects.filter(tenant=caller.tenant, pk=subject.pk))


def _ever_in(case: Case) -> QuerySet[Episode]:
    return Episode.objects.filter(pk__in=Membership.objects.filter(case=case).values("episode"))


def judge_episode(
    caller: Caller,
    episode: Episode,
    opinion: Opinion,
    shown: Shown | None = None,
    known_at: datetime | None = None,
) -> Recorded:
    """A closed episode that is not benign gets a case. A case whose episodes are all judged is resolved.

    `known_at` is for simulations, which give their verdicts at times of their own.
    """
    with locked(caller, episode):
        episode = caller.access(Episode, episode.pk)
        case, opened = episode.case, None
        if (case is None or case.verdict == Verdict.BENIGN) and opinion.verdict != Verdict.BENIGN:
            opened = _queue(caller, episode, opinion.verdict)
        recorded = Recorded(
            _judge(caller, [episode.pk], opinion, shown or {}, known_at, opened), case, opened
        )
        if case:
            case.refresh_from_db()
        said = verdicts.of_episodes(caller.tenant, [episode])
        if said.get(episode.pk) == CONFLICT:
            recorded.earlier = _disagreement(caller, said, opinion)
        return recorded


def _queue(caller: Caller, episode: Episode, verdict: str) -> Case:
    case = episode.case
    if case and case.episode_count == 1 and case.digest_day is None:
        resolving.reopen(case)
        return case
    why = Reason(Why.JUDGED, caller.name, verdict.replace("_", " "))
    if verdict == Verdict.ATTACK:
        why = Reason(Why.JUDGED_AN_ATTACK, caller.name)
    return membership.open_case(caller.tenant, [episode], why, case)


def _disagreement(
    caller: Caller, said: Mapping[int, str], opinion: Opinion, coming: Coming | None = None
) -> str:
    disputed = listed(pk for pk, verdict in said.items() if verdict == CONFLICT)
    given = verdicts.counting(caller.tenant).filter(verdicts.DECIDED, episode__in=disputed)
    others = (coming.spares(given) if coming else given).exclude(verdict=opinion.verdict)
    return (
        f"The verdicts conflict: {verdicts.in_words(others)}. All are kept, "
        "and it stays in the queue until a lead decides or one of you changes theirs."
    )


def judge_episodes(
    caller: Caller,
    episodes: Iterable[Episode],
    opinion: Opinion,
    shown: Shown | None = None,
    known_at: datetime | None = None,
) -> list[Feedback]:
    """One verdict on several episodes. It resolves each case in which nothing is then left to judge."""
    ids = [episode.pk for episode in episodes]
    with recording.locked(caller.tenant, Episode.objects.filter(tenant=caller.tenant, pk__in=listed(ids))):
        return _judge(caller, ids, opinion, shown or {}, known_at)


def _judge(
    caller: Caller,
    ids: list[int],
    opinion: Opinion,
    shown: Shown,
    known_at: datetime | None,
    kept_open: Case | None = None,
) -> list[Feedback]:
    judged = rows.load(caller.tenant, ids)
    if not judged:
        return []
    given = _given(caller, opinion, {episode.disposition for episode in judged}, judged[0], known_at)
    written = rows.write(given, judged, shown)
    _log(caller, opinion, [episode.pk for episode in judged])
    closing = consequences.of_verdicts(caller.tenant, written)
    unsettled = _unsettled(caller, opinion, {e.pk: e.investigation_id for e in judged}, shown)
    ready = {episode.case_id for episode in judged if episode.pk not in unsettled}
    for case in Case.objects.filter(tenant=caller.tenant, pk__in={e.case_id or 0 for e in judged}):
        if case.status == Case.Status.RESOLVED:
            resolving.correct(case)
        elif case.pk in ready and case != kept_open:
            resolving.close_if_judged(case, caller.name, known_at, closing)
    consequences.of_gathered(caller.tenant, written)
    return written


def judge_later(caller: Caller, shown: Shown, cases: Iterable[int], opinion: Opinion) -> None:
    """As `judge_episodes`, for many in review in these cases: a worker does it. Hold the tenant's lock."""
    given = _given(caller, opinion, {Disposition.REVIEW}, None, None)
    given.remaining = len(shown)
    recording.add(given, Kind.ROWS, sorted(shown.items()))
    recording.add(given, Kind.CONCLUDE, sorted(cases))
    _log(caller, opinion, sorted(shown))


def _log(caller: Caller, opinion: Opinion, ids: list[int]) -> None:
    target = f"episode {ids[0]}" + (f" and {len(ids) - 1} more" if ids[1:] else "")
    log_change(caller, "feedback.add", target, verdict=opinion.verdict, reason=opinion.reason)


def _unsettled(caller: Caller, opinion: Opinion, current: Shown, shown: Shown) -> set[int]:
    """Whatever an episode has come to show, an attack stays one."""
    return set() if opinion.verdict == Verdict.ATTACK else rows.changed(caller.tenant, current, shown)


def judge_case(
    caller: Caller,
    case: Case,
    opinion: Opinion,
    shown: Shown | None = None,
    known_at: datetime | None = None,
    at_once: int | None = None,
) -> Recorded:
    """Writes a row for each episode shown, or for all of them, and resolves the case unless unsure.

    An episode that joined or changed since it was shown stays open, in a case that follows this one.
    One with another verdict of its own keeps that, unless all have one: then this is meant to replace them.
    Of more than `at_once` episodes it writes the first few, and leaves the rest to a worker.
    """
    with locked(caller, case):
        case = caller.access(Case, case.pk)
        if shown is None and case.status == Case.Status.MERGED:
            raise Refused(f"Case {case.pk} was merged into case {case.merged_into_id}; judge that one.")
        return _judge_case(caller, case, opinion, shown, known_at, at_once)


def _judge_case(
    caller: Caller,
    case: Case,
    opinion: Opinion,
    shown: Shown | None,
    known_at: datetime | None,
    at_once: int | None,
) -> Recorded:
    scope = case.episodes.all() if shown is None else _ever_in(case)
    found: list[tuple[Any, ...]] = sorted(scope.values_list("pk", "investigation", "disposition", "case"))
    members = set(case.episodes.values_list("pk", flat=True))
    current = {pk: run for pk, run, _, _ in found if shown is None or pk in shown}
    own = verdicts.judged_otherwise(caller.tenant, scope, opinion.verdict) & current.keys()
    spared = own if len(own) < len(current) else set()
    covered = {pk: run for pk, run in current.items() if pk not in spared}
    settled = covered.keys() - _unsettled(caller, opinion, covered, shown or {})
    settled |= {pk for pk in spared if shown is None or shown[pk] == current[pk]}
    given = _given(caller, opinion, {told for pk, _, told, _ in found if pk in covered}, case.lead, known_at)
    given.case, given.on_case = case, True

    ids = list(covered)
    first = len(ids) if at_once is None or len(ids) <= at_once else recording.FIRST
    written, later = rows.write(given, rows.load(caller.tenant, ids[:first]), shown or {}), ids[first:]
    given.remaining = len(later)
    recording.add(given, Kind.ROWS, [(pk, (shown or covered)[pk]) for pk in later])
    log_change(caller, "feedback.add", f"case {case.pk}", verdict=opinion.verdict, reason=opinion.reason)

    recorded = Recorded(written, case, spared=sorted(spared), remaining=len(later))
    coming = Coming(caller, opinion.verdict, members.intersection(later)) if later else None
    unseen = members - settled
    if _conclude(caller, case, opinion, recorded, unseen, coming, known_at) and unseen:
        recorded.opened = opened = Case.objects.create(tenant=caller.tenant, start=0, end=0, follows=case)
        membership.assign(
            caller.tenant, opened.pk, dict.fromkeys(sorted(unseen), Reason(Why.UNSEEN, case.pk))
        )
        if later:
            recording.add(given, Kind.REFRESH, [case.pk])
        else:
            membership.refresh(caller.access(Case, case.pk))
        membership.refresh(opened)
    # A page may show episodes that have since gone to another case.
    others = {home for pk, _, _, home in found if home and pk in covered} - {case.pk}
    if later:
        recording.add(given, Kind.CORRECT, [case.pk, *sorted(others)])
        recording.add(given, Kind.PLAN, [row.pk for row in written])
    else:
        for other in Case.objects.filter(tenant=caller.tenant, pk__in=others):
            resolving.correct(other)
        consequences.of_verdicts(caller.tenant, written)
    return recorded


def _conclude(
    caller: Caller,
    case: Case,
    opinion: Opinion,
    recorded: Recorded,
    unseen: set[int],
    coming: Coming | None,
    at: datetime | None,
) -> bool:
    """Returns whether it resolved the case."""
    if case.status == Case.Status.MERGED:
        recorded.earlier = f"It had been merged into case {case.merged_into_id}, which stays as it is."
        return False
    if case.verdict and case.resolved_by != caller.name:
        recorded.earlier = (
            f"{case.resolved_by} had already resolved it as {case.get_verdict_display().lower()}."
        )
    said = verdicts.of_episodes(caller.tenant, case.episodes.all(), coming)
    verdict = verdicts.together(each for pk, each in said.items() if pk not in unseen or each == CONFLICT)
    if verdict == CONFLICT:
        recorded.earlier = f"{recorded.earlier} {_disagreement(caller, said, opinion, coming)}".strip()
        resolving.reopen(case, case.status if case.status in Case.ACTIVE else Case.Status.OPEN)
    elif Verdict.UNSURE in (verdict, opinion.verdict):
        resolving.reopen(case, Case.Status.OPEN if recorded.earlier else Case.Status.ACKNOWLEDGED)
    elif verdict:
        resolving.close(case, verdict, caller.name, at)
        return True
    return False


def _given(
    caller: Caller, opinion: Opinion, dispositions: set[str], lead: Episode | None, at: datetime | None
) -> Recording:
    """What every row will say. It is stored only if parts are added to it."""
    opinion = reasoned(opinion, dispositions)
    draft = draft_of(lead, opinion) if lead else None
    return Recording(
        tenant=caller.tenant,
        verdict=opinion.verdict,
        reason=opinion.reason,
        note=opinion.note,
        author=caller.name,
        role=caller.role,
        user=caller.user,
        known_at=at or timezone.now(),
        draft=asdict(draft) if draft else {},
    )
