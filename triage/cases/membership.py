"""A case's membership, and the summary that is derived from it. Callers hold a transaction."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.dispatch import Signal

from aisoc.tenancy.models import Tenant
from triage.engine.shapes import without_numbers
from triage.engine.stories import reading
from triage.engine.summary import ACROSS_STEPS, Part, tell
from triage.engine.words import clip
from triage.models import Case, Disposition, Episode, Membership
from triage.store import assets, cases, sql, verdicts

LARGE, LITTLE = 20, 0.25
LONGEST_UNSUMMED = 20  # seconds, for which notifications and incidents wait to hear of its growth
# Sent in the transaction that changed a case, with `case`.
refreshed = Signal()
refreshed_together = Signal()  # likewise, but once for all that changed together, with `cases`


def assign(tenant: Tenant | int, case: int | None, reasons: Mapping[int, str]) -> set[int]:
    """Moves episodes, each with its reason, into a case or out of any. Returns the cases to refresh."""
    moves = {pk: (case, why) for pk, why in reasons.items()}
    return assign_all(tenant if isinstance(tenant, int) else tenant.pk, moves) | ({case} if case else set())


def assign_all(tenant_id: int, wanted: Mapping[int, tuple[int | None, str]]) -> set[int]:
    """As `assign`, with a case and a reason for each episode."""
    before = cases.of_episodes(tenant_id, wanted)
    moving = [(pk, *wanted[pk]) for pk in sorted(before) if before[pk] != wanted[pk][0]]
    cases.move(tenant_id, moving)
    touched = {*(case for case, _ in wanted.values()), *(before[pk] for pk, _, _ in moving)}
    return {pk for pk in touched if pk}


def absorb(tenant: Tenant | int, into: int, other: int, reason: str) -> None:
    """Each episode keeps the reason that it had, unless that was opening the other case."""
    members = Membership.objects.filter(tenant=tenant, case=other, left_at=None).order_by("pk")
    reasons = dict(members.values_list("episode", "reason"))
    assign(tenant, into, reasons | dict.fromkeys(list(reasons)[:1], reason))
    cases.merge(tenant if isinstance(tenant, int) else tenant.pk, into, other)


def move(episodes: Iterable[Episode], case: Case, reason: str) -> None:
    sql.lock_tenant(case.tenant_id)
    touched = assign(case.tenant_id, case.pk, {episode.pk: reason for episode in episodes})
    for left in Case.objects.filter(tenant=case.tenant_id, pk__in=touched - {case.pk}):
        refresh(left)
    refresh(case)


def open_case(tenant: Tenant, episodes: Iterable[Episode], reason: str, follows: Case | None = None) -> Case:
    case = Case.objects.create(tenant=tenant, start=0, end=0, follows=follows)
    move(episodes, case, reason)
    return case


def open_plainly(episode: Episode, reason: str) -> None:
    """A case for one episode, made without reading its profile."""
    case = Case.objects.create(
        tenant_id=episode.tenant_id,
        title=f"{clip(without_numbers(episode.rule.title), 120)} on {episode.host.name}",
        reason=reason,
        lead=episode,
        p_attack=0.5,
        urgency=1.5,  # as a serious episode in review
        start=episode.start,
        end=episode.end,
        episode_count=1,
        alert_count=episode.alert_count,
        hosts=[episode.host.name],
    )
    assign(episode.tenant_id, case.pk, {episode.pk: reason})


def merge(into: Case, other: Case, reason: str) -> None:
    sql.lock_tenant(into.tenant_id)
    absorb(into.tenant_id, into.pk, other.pk, reason)
    other.refresh_from_db()
    refresh(other)
    refresh(into)


def refresh(case: Case) -> None:
    refresh_all([case])


def refresh_all(touched: Sequence[Case]) -> None:
    """For cases of one tenant, in a few queries however many they are."""
    if not touched:
        return
    tenant_id, ids = touched[0].tenant_id, [case.pk for case in touched]
    parts, stories = verdicts.of_cases(tenant_id, ids), cases.heaviest_stories(tenant_id, ids)
    listed = assets.standings(tenant_id, {p.host for its in parts.values() for p in its if p.kind == "host"})
    changes = [(case, _summary(case, parts[case.pk], stories, listed)) for case in touched]
    cases.save(changes)
    refreshed_together.send(Case, cases=touched)
    for case in touched:
        refreshed.send(Case, case=case)


def count_only(case: Case) -> bool:
    """In place of `refresh`, behind a backlog. It declines unless the case is large and has changed little.

    Summing a case up reads all of it, so doing that in every batch would cost the square of its size.
    """
    summed, since = case.summed or case.episode_count, case.unsummed_since or time.time()
    if summed < LARGE or since <= time.time() - LONGEST_UNSUMMED:
        return False
    episodes = cases.size(case.pk)
    if abs(episodes - summed) > summed * LITTLE:
        return False
    cases.save([(case, {"episode_count": episodes, "summed": summed, "unsummed_since": since})])
    return True


def _summary(
    case: Case, parts: list[Part], stories: cases.Heaviest, listed: dict[str, assets.Standing]
) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "episode_count": len(parts),
        "summed": None,
        "unsummed_since": None,
        "alert_count": sum(part.alerts for part in parts),
    }
    if parts:
        summary |= tell(parts, case.digest_day is not None, case.get_gathers_display())
        summary |= _by_story(case, summary, parts, stories.get((case.pk, summary["disposition"])))
        if all(part.disposition == Disposition.DISMISS for part in parts):
            summary |= _brought_back(case, summary)
        summary |= _by_assets(summary, parts, listed)
    elif case.status in Case.ACTIVE:
        summary |= _emptied(case)
    return summary


def _by_story(
    case: Case, summary: Mapping[str, Any], parts: list[Part], story: cases.Told | None
) -> dict[str, object]:
    """The reason is the heaviest story's, unless its episodes have come to stand otherwise."""
    if case.gathers:
        return {"urgency": 0}
    if story is None:
        return {}
    told = {"reason": story.reason, "urgency": summary["urgency"] + min(story.score, 50) / 100}
    added = reading.added(story.reading) if story.reading else 0
    # A reading speaks of its own story, so it takes nothing from a case that holds more.
    if added > 0 or (added < 0 and not case.episodes.exclude(story=story.id).exists()):
        # Its episodes quote the judgement that they were told, which a reading may have followed.
        chance = max(story.p_attack, summary["p_attack"] * (added > 0))
        urgency = summary["urgency"] - summary["p_attack"] + chance
        told |= {"p_attack": chance, "urgency": urgency + min(story.score + added, 50) / 100}
    if shown := [piece for piece in ACROSS_STEPS if story.evidence.get(piece)]:
        told["title"] = tell(parts, case.digest_day is not None, evidence=shown)["title"]
    return told


def _by_assets(
    summary: Mapping[str, Any], parts: list[Part], listed: dict[str, assets.Standing]
) -> dict[str, Any]:
    hosts = {part.host for part in parts if part.kind == "host"}
    named = [name for name in summary["hosts"] if name in hosts]
    return assets.ranked(listed, named, summary["disposition"], summary["urgency"])


def _brought_back(case: Case, summary: Mapping[str, Any]) -> dict[str, object]:
    """Only an analyst puts dismissals in a case, so that is its reason. Theirs would say to do nothing."""
    link = case.memberships.filter(left_at=None).order_by("pk").values_list("reason", flat=True).first()
    return {"reason": f"{link} Triage had closed it: {summary['reason']}"}


def _emptied(case: Case) -> dict[str, object]:
    """Its episodes went to another case, or were dismissed on a second look."""
    case.stories.update(case=None, repeat=False)
    went = Episode.objects.filter(tenant=case.tenant_id, memberships__case=case, case__isnull=False).first()
    if went:
        return {"status": Case.Status.MERGED, "merged_into_id": went.case_id, "lead_id": None}
    reason = "All its episodes were dismissed when they were investigated again."
    return {"status": Case.Status.RESOLVED, "reason": reason, "urgency": 0, "lead_id": None}
