"""Writes a verdict's rows: one an episode, naming the investigation that the analyst saw."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

import orjson

from aisoc.tenancy.models import Tenant
from triage.cases import reopening
from triage.due import CHANGED, Cause
from triage.learning import memory, records
from triage.learning.fingerprints import Fingerprint
from triage.models import Disposition, Episode, Feedback, Investigation, Signature
from triage.models.recordings import Recording
from triage.store import ledgers, stories
from triage.store.ids import listed

Verdict = Feedback.Verdict
Shown = Mapping[int, int | None]  # each episode on the analyst's page, with its investigation then


def load(tenant: Tenant, ids: Iterable[int]) -> list[Episode]:
    return list(Episode.objects.filter(tenant=tenant, pk__in=listed(ids)).order_by("pk"))


def changed(tenant: Tenant, current: Shown, shown: Shown) -> set[int]:
    """The episodes that are no longer as the analyst saw them."""
    differing = {pk: run for pk, run in current.items() if shown.get(pk, run) != run}
    if not differing:
        return set()
    runs = Investigation.objects.filter(tenant=tenant, episode__in=listed(differing))
    # A model's debate and its parent count as the same view, unless it found something new.
    roots: dict[tuple[int, int | None], int] = {
        (episode, pk): parent or pk for episode, pk, parent in runs.values_list("episode", "pk", "parent")
    }
    return {
        pk
        for pk, run in differing.items()
        if roots.get((pk, shown[pk])) != roots.get((pk, run))
        or (run and reopening.unseen(ledgers.load(runs.get(pk=run)), runs.filter(pk=shown[pk] or 0)))
    }


def write(given: Recording, episodes: Sequence[Episode], shown: Shown) -> list[Feedback]:
    tenant = given.tenant
    current = {episode.pk: episode.investigation_id for episode in episodes}
    altered, seen = changed(tenant, current, shown), _seen(tenant, current, shown)
    held = Signature.objects.filter(pk__in={e.signature_id for e in episodes}, held_since__isnull=False)
    holds = dict(held.values_list("pk", "held_since"))
    outcomes = _outcomes(tenant, [run for run in current.values() if run])
    quiet = _quiet(tenant, episodes)
    rows = []
    for episode in episodes:
        # Alerts that still wait for their investigation may hold a command that the analyst never saw.
        unread = episode.due_because in (Cause.NEW, *CHANGED)
        unchanged = episode.pk not in altered and not (unread and shown.get(episode.pk))
        clears = given.verdict == Verdict.BENIGN and unchanged
        escalated = (
            episode.disposition == Disposition.ESCALATE or episode.strong or episode.signature_id in holds
        )
        missed = given.verdict == Verdict.ATTACK and episode.disposition == Disposition.DISMISS
        fingerprint = Fingerprint.of(episode, episode.pk in quiet)
        rows.append(
            Feedback(
                tenant=tenant,
                episode=episode,
                investigation_id=seen[episode.pk],
                verdict=given.verdict,
                reason=given.reason,
                note=given.note,
                author=given.author,
                role=given.role,
                user=given.user,
                known_at=given.known_at,
                on_case=given.on_case,
                deed=asdict(fingerprint) if clears or given.verdict in records.HOSTILE else {},
                outcomes=outcomes.get(episode.investigation_id or 0, {}),
                overrules=missed or (clears and (escalated or unread)),
                cleared_hold=holds.get(episode.signature_id) if clears else None,
                cleared_strong=clears and episode.strong,
            )
        )
    draft = memory.Draft(**given.draft) if given.draft else None
    if draft and (sources := [row for row in rows if row.deed and draft.covers(row.episode)]):
        # Only once, or a later part would bring back a statement that a lead has retired.
        given.statement = given.statement or memory.remember(tenant, draft, given.known_at)
        for row in sources:
            row.statement = given.statement
    return Feedback.objects.bulk_create(rows, batch_size=500)


def _seen(tenant: Tenant, current: Shown, shown: Shown) -> Shown:
    """A form may name an investigation that is not its episode's, and then none was seen."""
    named = {pk: shown[pk] for pk, run in current.items() if shown.get(pk, run) != run}
    if not named:
        return current
    runs = Investigation.objects.filter(tenant=tenant, episode__in=listed(named))
    own = set(runs.values_list("episode", "pk"))
    return {**current, **{pk: run if (pk, run) in own else None for pk, run in named.items()}}


def _quiet(tenant: Tenant, episodes: Sequence[Episode]) -> set[int]:
    """The steps that added no weight to their stories."""
    light = [episode for episode in episodes if episode.story_id and not episode.heft]
    told = stories.load(tenant.pk, {episode.story_id or 0 for episode in light})
    return {episode.pk for episode in light} - {step.episode for story in told for step in story.steps}


def _outcomes(tenant: Tenant, investigations: list[int]) -> dict[int, dict[str, str]]:
    """Kept with the feedback, since retention may remove the ledger."""
    found: dict[int, dict[str, str]] = {pk: {} for pk in investigations}
    runs = Investigation.objects.filter(pk__in=listed(investigations))
    for pk, body in ledgers.holding(tenant.pk, runs, "probe", '"outcome"'):
        if "outcome" in (data := orjson.loads(body)):
            found[pk].setdefault(data["probe"], data["outcome"])
    return found
