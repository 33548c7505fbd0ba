"""Analysts' own verdicts: one row an episode, naming the investigation that they saw."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from aisoc.tenancy.access import Caller
from aisoc.tenancy.services import log_change
from triage.models import Case, Disposition, Episode, Feedback, Investigation, Membership, Signature
from triage.services import cases
from triage.store import sql

Verdict = Feedback.Verdict
Shown = Mapping[int, int | None]  # each episode on the analyst's page, with its investigation then
MOST_NOTE = 4000


class Refused(Exception):
    """Its text says why, for the analyst."""


@dataclass(frozen=True)
class Opinion:
    verdict: str
    reason: str = ""
    note: str = ""

    def __post_init__(self) -> None:
        if self.verdict == Verdict.BENIGN and self.reason == Feedback.Reason.CONFIRMED_ATTACK:
            raise Refused("A benign verdict cannot have the reason confirmed_attack.")


@dataclass
class Recorded:
    rows: list[Feedback]
    case: Case | None = None
    opened: Case | None = None  # holds what the verdict did not settle
    earlier: str = ""  # what someone else did to the case first


def standing(episodes: QuerySet[Episode] | Iterable[Episode]) -> QuerySet[Feedback]:
    return Feedback.objects.filter(episode__in=episodes, retired_at=None)


@transaction.atomic
def judge_episode(caller: Caller, episode: Episode, opinion: Opinion, shown: Shown | None = None) -> Recorded:
    """An attack that was closed gets a case. A case whose episodes are now all judged is resolved."""
    sql.lock_tenant(caller.tenant.pk)
    episode = caller.access(Episode, episode.pk)
    rows, settled = _write(caller, [episode], opinion, shown or {})
    log_change(
        caller, "feedback.add", f"episode {episode.pk}", verdict=opinion.verdict, reason=opinion.reason
    )
    case, recorded = episode.case, Recorded(rows, episode.case)
    closed = case is None or case.verdict == Verdict.BENIGN
    if closed and opinion.verdict == Verdict.ATTACK:
        recorded.opened = cases.open_case(
            caller.tenant, [episode], f"{caller.name} judged it an attack.", case
        )
    elif case and case.status in Case.ACTIVE and settled:
        latest = dict(standing(case.episodes.all()).order_by("pk").values_list("episode_id", "verdict"))
        if len(latest) == case.episodes.count() and Verdict.UNSURE not in latest.values():
            _close(caller, case, min(latest.values(), key=Verdict.values.index))
    return recorded


@transaction.atomic
def judge_case(caller: Caller, case: Case, opinion: Opinion, shown: Shown | None = None) -> Recorded:
    """Writes a row for each episode shown, or for all of them, and resolves the case unless unsure.

    An episode that joined or changed since it was shown stays open, in a case that follows this one.
    """
    sql.lock_tenant(caller.tenant.pk)
    case = caller.access(Case, case.pk)
    members = list(case.episodes.defer("profile"))
    if shown is None:
        if case.status == Case.Status.MERGED:
            raise Refused(f"Case {case.pk} was merged into case {case.merged_into_id}; judge that one.")
        judged = members
    else:
        ever = Episode.objects.filter(pk__in=Membership.objects.filter(case=case).values("episode"))
        judged = [episode for episode in ever.defer("profile") if episode.pk in shown]
    rows, settled = _write(caller, judged, opinion, shown or {})
    log_change(caller, "feedback.add", f"case {case.pk}", verdict=opinion.verdict, reason=opinion.reason)
    recorded = Recorded(rows, case)
    if case.status == Case.Status.MERGED:
        recorded.earlier = f"It had been merged into case {case.merged_into_id}, which stays as it is."
        return recorded
    if case.verdict and case.resolved_by != caller.name:
        recorded.earlier = (
            f"{case.resolved_by} had already resolved it as {case.get_verdict_display().lower()}."
        )
        if case.verdict != opinion.verdict and not caller.is_lead:
            recorded.earlier += " You disagree, so it is back in the queue."
            _reopen(case, Case.Status.OPEN)
            return recorded
    unseen = [episode for episode in members if episode.pk not in settled]
    if opinion.verdict == Verdict.UNSURE:
        _reopen(case, Case.Status.ACKNOWLEDGED)
    elif len(unseen) < len(members):
        _close(caller, case, opinion.verdict)
        if unseen:
            why = f"It joined or changed while case {case.pk} was being resolved."
            recorded.opened = cases.open_case(caller.tenant, unseen, why, case)
    return recorded


@transaction.atomic
def retract(caller: Caller, rows: QuerySet[Feedback]) -> int:
    """Withdraws feedback: one's own, or anyone's for a lead. What it closed comes back to the queue."""
    sql.lock_tenant(caller.tenant.pk)
    rows = rows.filter(tenant=caller.tenant, retired_at=None)
    found = list(rows.select_related("episode"))
    if not caller.is_lead and any(row.author != caller.name for row in found):
        raise Refused("Only a lead may withdraw another analyst's verdict.")
    rows.update(retired_at=timezone.now())
    for row in found:
        if row.cleared_hold is not None:
            Signature.objects.filter(pk=row.episode.signature_id).update(held_since=row.cleared_hold)
        if row.cleared_strong:
            Episode.objects.filter(pk=row.episode_id, disposition=Disposition.ESCALATE).update(strong=True)
    for case in Case.objects.filter(
        pk__in={row.episode.case_id for row in found}, status=Case.Status.RESOLVED
    ):
        left = standing(case.episodes.all()).order_by("pk").values_list("episode_id", "verdict", "author")
        latest = {episode: (verdict, author) for episode, verdict, author in left}
        if len(latest) < case.episodes.count() or any(v == Verdict.UNSURE for v, _ in latest.values()):
            _reopen(case, Case.Status.OPEN)
        else:
            case.verdict, case.resolved_by = min(latest.values(), key=lambda by: Verdict.values.index(by[0]))
            case.save()
        cases.refresh(case)
    if found:
        log_change(caller, "feedback.retract", f"episode {found[0].episode_id}", rows=len(found))
    return len(found)


def _write(
    caller: Caller, episodes: Sequence[Episode], opinion: Opinion, shown: Shown
) -> tuple[list[Feedback], set[int]]:
    """Returns the rows, and the episodes that are still as the analyst saw them."""
    runs = Investigation.objects.filter(tenant=caller.tenant, episode__in=episodes)
    # A model's debate adds opinions to its parent's evidence, so the two count as one sight.
    roots: dict[tuple[int, int | None], int] = {
        (episode, pk): parent or pk for episode, pk, parent in runs.values_list("episode", "pk", "parent")
    }
    held = Signature.objects.filter(pk__in={e.signature_id for e in episodes}, held_since__isnull=False)
    holds = dict(held.values_list("pk", "held_since"))
    rows, settled, now = [], set(), timezone.now()
    for episode in episodes:
        seen = shown.get(episode.pk, episode.investigation_id)
        if (episode.pk, seen) not in roots:
            seen = None
        unchanged = roots.get((episode.pk, seen)) == roots.get((episode.pk, episode.investigation_id))
        if unchanged or opinion.verdict == Verdict.ATTACK:
            settled.add(episode.pk)
        clears = unchanged and opinion.verdict == Verdict.BENIGN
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
                cleared_hold=holds.get(episode.signature_id) if clears else None,
                cleared_strong=clears and episode.strong,
            )
        )
    Feedback.objects.bulk_create(rows, batch_size=500)
    released = {row.episode.signature_id for row in rows if row.cleared_hold is not None}
    Signature.objects.filter(pk__in=released).update(held_since=None)
    Episode.objects.filter(pk__in=[row.episode_id for row in rows if row.cleared_strong]).update(strong=False)
    return rows, settled


def _close(caller: Caller, case: Case, verdict: str) -> None:
    case.status, case.verdict = Case.Status.RESOLVED, verdict
    case.resolved_by, case.resolved_at = caller.name, timezone.now()
    case.save()


def _reopen(case: Case, status: str) -> None:
    case.status, case.verdict, case.resolved_by, case.resolved_at = status, "", "", None
    case.save()
