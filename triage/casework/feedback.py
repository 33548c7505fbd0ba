"""Analysts' own verdicts: one row an episode, naming the investigation that they saw."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from aisoc.tenancy.services import log_change
from kb.memory import CODES
from triage.cases import membership, reopening
from triage.casework import consequences, moves, resolving, verdicts
from triage.casework.verdicts import CONFLICT, UNDECIDED
from triage.due import CHANGED, Cause
from triage.engine.reasons import Reason, Why
from triage.engine.words import listing
from triage.learning import memory, records
from triage.learning.fingerprints import Fingerprint
from triage.learning.precedents import Precedents
from triage.models import (
    Case,
    Disposition,
    Episode,
    Feedback,
    Investigation,
    Membership,
    Signature,
)
from triage.store import ledgers, sql, stories

__all__ = ["Opinion", "Recorded", "judge_case", "judge_episode", "judge_episodes", "retract"]

Verdict = Feedback.Verdict
Shown = Mapping[int, int | None]  # each episode on the analyst's page, with its investigation then
MOST_NOTE = 4000
_HARMLESS = [reason for reason, code in CODES.items() if code.side == "benign"]
# The reasons that contradict each verdict. A scanner or a tester may be who tried and failed.
MISFITS: dict[str, list[str]] = {
    "attack": _HARMLESS,
    "failed_attempt": [reason for reason in _HARMLESS if reason not in ("known_scanner", "approved_pentest")],
    "benign": ["confirmed_attack"],
}


def check_reason(verdict: str, reason: str) -> None:
    if reason in MISFITS.get(verdict, ()):
        raise Refused(
            f"The verdict {verdict.replace('_', ' ')} cannot have the reason {reason.replace('_', ' ')}. "
            "Change one of them."
        )


@dataclass(frozen=True)
class Opinion:
    verdict: str
    reason: str = ""
    note: str = ""
    about: str | None = (
        None  # `scope:value` of the statement to remember; None for the likeliest, "" for none
    )

    def __post_init__(self) -> None:
        if self.verdict == Verdict.BENIGN and self.reason == Feedback.Reason.CONFIRMED_ATTACK:
            raise Refused("A benign verdict cannot have the reason confirmed_attack.")


@dataclass
class Recorded:
    rows: list[Feedback]
    case: Case | None = None
    opened: Case | None = None  # holds what the verdict did not settle
    earlier: str = ""  # what someone else did to the case first
    spared: list[int] = field(default_factory=list)  # episodes of the case that keep verdicts of their own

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
        if not benign:
            return False
        said = Precedents(benign[0].tenant)
        return any(j.id == row.pk for row in benign for j in said.record(row.episode).waiting)


def standing(episodes: QuerySet[Episode] | Iterable[Episode]) -> QuerySet[Feedback]:
    return Feedback.objects.filter(episode__in=episodes, retired_at=None)


@transaction.atomic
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
    sql.lock_tenant(caller.tenant.pk)
    episode = caller.access(Episode, episode.pk)
    case, opened = episode.case, None
    if (case is None or case.verdict == Verdict.BENIGN) and opinion.verdict != Verdict.BENIGN:
        opened = _queue(caller, episode, opinion.verdict)
    recorded = Recorded(_judge(caller, [episode], opinion, shown, known_at, opened), case, opened)
    if case:
        case.refresh_from_db()
    if verdicts.of_episodes(caller.tenant, [episode]).get(episode.pk) == CONFLICT:
        recorded.earlier = _disagreement(caller, [episode], opinion)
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


def _disagreement(caller: Caller, episodes: verdicts.Episodes, opinion: Opinion) -> str:
    disputed = [pk for pk, said in verdicts.of_episodes(caller.tenant, episodes).items() if said == CONFLICT]
    rows = verdicts.counting(caller.tenant).filter(verdicts.DECIDED, episode__in=disputed)
    return (
        f"The verdicts conflict: {verdicts.in_words(rows.exclude(verdict=opinion.verdict))}. All are kept, "
        "and it stays in the queue until a lead decides or one of you changes theirs."
    )


@transaction.atomic
def judge_episodes(
    caller: Caller,
    episodes: Iterable[Episode],
    opinion: Opinion,
    shown: Shown | None = None,
    known_at: datetime | None = None,
) -> list[Feedback]:
    """One verdict on several episodes. It resolves each case in which nothing is then left to judge."""
    sql.lock_tenant(caller.tenant.pk)
    return _judge(caller, episodes, opinion, shown, known_at)


def _judge(
    caller: Caller,
    episodes: Iterable[Episode],
    opinion: Opinion,
    shown: Shown | None,
    known_at: datetime | None,
    kept_open: Case | None = None,
) -> list[Feedback]:
    judged = list(
        Episode.objects.filter(tenant=caller.tenant, pk__in=[e.pk for e in episodes]).order_by("pk")
    )
    if not judged:
        return []
    rows, settled = _write(caller, judged, judged[0], opinion, shown or {}, known_at)
    target = f"episode {judged[0].pk}" + (f" and {len(judged) - 1} more" if judged[1:] else "")
    log_change(caller, "feedback.add", target, verdict=opinion.verdict, reason=opinion.reason)
    closing = consequences.of_verdicts(caller.tenant, rows)
    ready = {episode.case_id for episode in judged if episode.pk in settled}
    for case in Case.objects.filter(tenant=caller.tenant, pk__in={e.case_id or 0 for e in judged}):
        if case.status == Case.Status.RESOLVED:
            resolving.correct(case)
        elif case.pk in ready and case != kept_open:
            said = verdicts.of_episodes(caller.tenant, case.episodes.all())
            left = set(case.episodes.values_list("pk", flat=True)) - said.keys() - closing
            if not left and (verdict := verdicts.together(said.values())) not in UNDECIDED:
                resolving.close(case, verdict, caller.name, known_at)
    consequences.of_gathered(caller.tenant, rows)
    return rows


@transaction.atomic
def judge_case(
    caller: Caller, case: Case, opinion: Opinion, shown: Shown | None = None, known_at: datetime | None = None
) -> Recorded:
    """Writes a row for each episode shown, or for all of them, and resolves the case unless unsure.

    An episode that joined or changed since it was shown stays open, in a case that follows this one.
    One with another verdict of its own keeps that, unless all have one: then this is meant to replace them.
    """
    sql.lock_tenant(caller.tenant.pk)
    case = caller.access(Case, case.pk)
    members = list(case.episodes.all())
    if shown is None:
        if case.status == Case.Status.MERGED:
            raise Refused(f"Case {case.pk} was merged into case {case.merged_into_id}; judge that one.")
        judged = members
    else:
        ever = Episode.objects.filter(pk__in=Membership.objects.filter(case=case).values("episode"))
        judged = [episode for episode in ever if episode.pk in shown]
    own = verdicts.judged_otherwise(caller.tenant, judged, opinion.verdict)
    spared = [episode for episode in judged if episode.pk in own] if len(own) < len(judged) else []
    covered = [episode for episode in judged if not (spared and episode.pk in own)]
    rows, settled = _write(caller, covered, case.lead, opinion, shown or {}, known_at, on_case=True)
    settled |= {e.pk for e in spared if shown is None or shown[e.pk] == e.investigation_id}
    log_change(caller, "feedback.add", f"case {case.pk}", verdict=opinion.verdict, reason=opinion.reason)
    recorded = Recorded(rows, case, spared=sorted(episode.pk for episode in spared))
    _conclude(caller, case, opinion, recorded, [e for e in members if e.pk not in settled], known_at)
    # A page may show episodes that have since gone to another case.
    for other in Case.objects.filter(
        tenant=caller.tenant, pk__in={e.case_id or 0 for e in covered} - {case.pk}
    ):
        resolving.correct(other)
    consequences.of_verdicts(caller.tenant, rows)
    return recorded


def _conclude(
    caller: Caller,
    case: Case,
    opinion: Opinion,
    recorded: Recorded,
    unseen: list[Episode],
    at: datetime | None,
) -> None:
    if case.status == Case.Status.MERGED:
        recorded.earlier = f"It had been merged into case {case.merged_into_id}, which stays as it is."
        return
    if case.verdict and case.resolved_by != caller.name:
        recorded.earlier = (
            f"{case.resolved_by} had already resolved it as {case.get_verdict_display().lower()}."
        )
    said = verdicts.of_episodes(caller.tenant, case.episodes.all())
    later = {episode.pk for episode in unseen}
    verdict = verdicts.together(each for pk, each in said.items() if pk not in later or each == CONFLICT)
    if verdict == CONFLICT:
        recorded.earlier = f"{recorded.earlier} {_disagreement(caller, case.episodes.all(), opinion)}".strip()
        resolving.reopen(case, case.status if case.status in Case.ACTIVE else Case.Status.OPEN)
    elif Verdict.UNSURE in (verdict, opinion.verdict):
        resolving.reopen(case, Case.Status.OPEN if recorded.earlier else Case.Status.ACKNOWLEDGED)
    elif verdict:
        resolving.close(case, verdict, caller.name, at)
        if unseen:
            why = Reason(Why.UNSEEN, case.pk)
            recorded.opened = membership.open_case(caller.tenant, unseen, why, case)


@transaction.atomic
def retract(caller: Caller, rows: QuerySet[Feedback]) -> int:
    """Withdraws feedback: one's own, or anyone's for a lead. What it closed comes back to the queue."""
    sql.lock_tenant(caller.tenant.pk)
    rows = rows.filter(tenant=caller.tenant, retired_at=None)
    found = list(rows.select_related("episode"))
    if not caller.is_lead and any(row.author != caller.name for row in found):
        raise Refused("Only a lead may withdraw another analyst's verdict.")
    episodes = Episode.objects.filter(tenant=caller.tenant, pk__in={row.episode_id for row in found})
    before = verdicts.of_episodes(caller.tenant, episodes)
    held_up = {row.episode.case_id for row in found if before.get(row.episode_id) in UNDECIDED}
    rows.update(retired_at=timezone.now())
    after = verdicts.of_episodes(caller.tenant, episodes)
    for row in found:
        alarmed = row.verdict != Verdict.BENIGN and not row.on_case
        current = row.investigation_id == row.episode.investigation_id
        if alarmed and current and after.get(row.episode_id) in (None, Verdict.BENIGN):
            moves.drop_case_of(row.episode)
    for case in Case.objects.filter(tenant=caller.tenant, pk__in=episodes.values("case")):
        if case.status == Case.Status.RESOLVED or case.pk in held_up:
            resolving.after_withdrawal(case)
    if found:
        consequences.of_retraction(caller.tenant, found)
        log_change(caller, "feedback.retract", f"episode {found[0].episode_id}", rows=len(found))
    return len(found)


def _write(
    caller: Caller,
    episodes: Sequence[Episode],
    lead: Episode | None,
    opinion: Opinion,
    shown: Shown,
    known_at: datetime | None,
    on_case: bool = False,
) -> tuple[list[Feedback], set[int]]:
    """Returns the rows, and the episodes that are still as the analyst saw them."""
    opinion = _reasoned(opinion, {episode.disposition for episode in episodes})
    draft = _draft(lead, opinion) if lead else None
    runs = Investigation.objects.filter(tenant=caller.tenant, episode__in=episodes)
    # A model's debate and its parent count as the same view, unless it found something new.
    roots: dict[tuple[int, int | None], int] = {
        (episode, pk): parent or pk for episode, pk, parent in runs.values_list("episode", "pk", "parent")
    }
    held = Signature.objects.filter(pk__in={e.signature_id for e in episodes}, held_since__isnull=False)
    holds = dict(held.values_list("pk", "held_since"))
    outcomes = _outcomes(caller.tenant.pk, [e.investigation_id for e in episodes if e.investigation_id])
    quiet = _quiet(caller, episodes)
    rows, settled, now = [], set(), known_at or timezone.now()
    for episode in episodes:
        seen = shown.get(episode.pk, episode.investigation_id)
        if (episode.pk, seen) not in roots:
            seen = None
        unchanged = roots.get((episode.pk, seen)) == roots.get((episode.pk, episode.investigation_id))
        if unchanged and seen and seen != episode.investigation_id and episode.investigation:
            unchanged = not reopening.unseen(ledgers.load(episode.investigation), runs.filter(pk=seen))
        if unchanged or opinion.verdict == Verdict.ATTACK:
            settled.add(episode.pk)
        # Alerts that still wait for their investigation may hold a command that the analyst never saw.
        unread = episode.due_because in (Cause.NEW, *CHANGED)
        clears = opinion.verdict == Verdict.BENIGN and unchanged and not (unread and shown.get(episode.pk))
        escalated = (
            episode.disposition == Disposition.ESCALATE or episode.strong or episode.signature_id in holds
        )
        missed = opinion.verdict == Verdict.ATTACK and episode.disposition == Disposition.DISMISS
        fingerprint = Fingerprint.of(episode, episode.pk in quiet)
        rows.append(
            Feedback(
                tenant=caller.tenant,
                episode=episode,
                investigation_id=seen,
                verdict=opinion.verdict,
                reason=opinion.reason,
                note=opinion.note,
                author=caller.name,
                role=caller.role,
                user=caller.user,
                known_at=now,
                on_case=on_case,
                deed=asdict(fingerprint) if clears or opinion.verdict in records.HOSTILE else {},
                outcomes=outcomes.get(episode.investigation_id or 0, {}),
                overrules=missed or (clears and (escalated or unread)),
                cleared_hold=holds.get(episode.signature_id) if clears else None,
                cleared_strong=clears and episode.strong,
            )
        )
    if draft and (sources := [row for row in rows if row.deed and draft.covers(row.episode)]):
        statement = memory.remember(caller.tenant, draft, now)
        for row in sources:
            row.statement = statement
    return Feedback.objects.bulk_create(rows, batch_size=500), settled


def _quiet(caller: Caller, episodes: Sequence[Episode]) -> set[int]:
    """The steps that added no weight to their stories."""
    told = stories.load(caller.tenant.pk, {episode.story_id for episode in episodes if episode.story_id})
    weighing = {step.episode for story in told for step in story.steps}
    return {e.pk for e in episodes if e.story_id and not e.heft and e.pk not in weighing}


def _reasoned(opinion: Opinion, dispositions: set[str]) -> Opinion:
    """Disagreement takes a reason code. For a missed attack there is only one."""
    if opinion.reason in MISFITS.get(opinion.verdict, ()):
        # People are asked again, by `check_reason`. A program's attack must not be lost over its reason.
        opinion = replace(opinion, reason="")
    if opinion.reason:
        return opinion
    if opinion.verdict == Verdict.BENIGN and Disposition.ESCALATE in dispositions:
        raise Refused("Overruling an escalation takes a reason code.")
    if opinion.verdict == Verdict.ATTACK and dispositions == {Disposition.DISMISS}:
        return replace(opinion, reason=Feedback.Reason.CONFIRMED_ATTACK.value)
    return opinion


def _draft(episode: Episode, opinion: Opinion) -> memory.Draft | None:
    code = CODES.get(opinion.reason)
    if opinion.about == "" or code is None or code.side not in ("", opinion.verdict):
        return None
    offered = memory.drafts(episode, opinion.reason)
    chosen = next((draft for draft in offered if opinion.about in (None, draft.about)), None)
    if opinion.about and chosen is None:
        raise Refused("That statement does not fit this reason and episode. Choose what to remember again.")
    return chosen


def _outcomes(tenant_id: int, investigations: list[int]) -> dict[int, dict[str, str]]:
    """Kept with the feedback, since retention may remove the ledger."""
    found: dict[int, dict[str, str]] = {pk: {} for pk in investigations}
    runs = Investigation.objects.filter(pk__in=investigations)
    for pk, body in ledgers.holding(tenant_id, runs, "probe", '"outcome"'):
        if "outcome" in (data := orjson.loads(body)):
            found[pk].setdefault(data["probe"], data["outcome"])
    return found
