"""Checks every ledger's chain, and recomputes its probabilities and its disposition.

Then checks that each episode still has all of its investigations, and shows the latest.
Stories and their judgements are checked likewise, by `story_audit`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

from django.db.models import Model, QuerySet, Sum

from aisoc.archive import snapshot
from aisoc.tenancy.models import Tenant
from triage.engine import audit as checks
from triage.engine.ledger import Ledger
from triage.engine.tables import Tables
from triage.investigation import tables
from triage.models import Activity, Case, Episode, Investigation, TableVersion
from triage.models.pruning import PrunedDay, Pruning
from triage.models.stories import Story
from triage.operations.story_audit import SOONEST_PRUNING, UNREADABLE, Stories
from triage.store import ledgers

BATCH = 500
DONE = Investigation.Status.DONE
Row = TypeVar("Row", bound=Model)


@dataclass
class Audit:
    investigations: int = 0
    pruned: int = 0
    faults: list[str] = field(default_factory=list)
    judgements: int = 0
    forgotten: int = 0  # episodes that retention has removed


def audit(tenant: Tenant) -> Audit:
    report = Audit()
    named = cache(partial(_tables, tenant))
    with snapshot():  # or a debate or retention at work would look like tampering
        stories = Stories(tenant)
        for batch in _batches(Story.objects.filter(tenant=tenant)):
            report.faults += stories.faults(batch)
        report.judgements = stories.judgements
        for investigation, rows in _ledgers(tenant):
            report.investigations += investigation.status == DONE
            if investigation.pruned_at:
                report.pruned += 1
                faults = list(_tombstone_faults(investigation, rows))
            else:
                faults = _ledger_faults(investigation, rows, named, stories)
            place = f"episode {investigation.episode_id}, investigation {investigation.pk}"
            report.faults += [f"{place}: {fault}" for fault in faults]
        report.faults += _episode_faults(tenant)
        report.forgotten = _sum(PrunedDay.objects.filter(tenant=tenant), "episodes")
    return report


def _ledgers(tenant: Tenant) -> Iterator[tuple[Investigation, list[Any]]]:
    for batch in _batches(Investigation.objects.filter(tenant=tenant)):
        stored = ledgers.stored(tenant.pk, [investigation.pk for investigation in batch])
        yield from ((investigation, stored[investigation.pk]) for investigation in batch)


def _ledger_faults(
    investigation: Investigation, rows: list[Any], named: Callable[[str], Tables | None], stories: Stories
) -> list[str]:
    try:
        ledger = ledgers.of(rows)
        broken = list(checks.chain_faults(ledger, investigation.head))
        if broken or investigation.status != DONE:  # a debate under way has a chain, but no verdict yet
            return broken
        counted = named(checks.tables_hash(ledger))
        return [*_faults(investigation, ledger, counted), *stories.telling_faults(investigation, ledger)]
    except UNREADABLE as error:
        return [f"an entry was altered and cannot be read ({error!r})"]


def _tombstone_faults(investigation: Investigation, rows: list[Any]) -> Iterator[str]:
    if rows:
        yield "it is marked as pruned, yet has a ledger"
    elif (
        investigation.pruned_at and investigation.pruned_at - investigation.knowledge_as_of < SOONEST_PRUNING
    ):
        yield "its ledger was removed sooner than retention could have"


def _episode_faults(tenant: Tenant) -> Iterator[str]:
    episodes = Episode.objects.filter(tenant=tenant)
    for batch in _batches(episodes.defer("profile")):
        # By id alone: given the tenant too, SQLite would walk all of the tenant's rows for each batch.
        finished: dict[int, list[Investigation]] = defaultdict(list)
        for investigation in Investigation.objects.filter(episode__in=batch, status=DONE):
            if investigation.tenant_id == tenant.pk:
                finished[investigation.episode_id].append(investigation)
        cases = set(Case.objects.filter(pk__in={e.case_id for e in batch}).values_list("pk", flat=True))
        for episode in batch:
            faults = _verdict_faults(episode, finished[episode.pk], episode.case_id in cases)
            yield from (f"episode {episode.pk}: {fault}" for fault in faults)

    # The hourly counts are written with the episodes, so they outlast a deleted one. Retention tallies both.
    held = _sum(episodes, "alert_count") + _sum(PrunedDay.objects.filter(tenant=tenant), "counted")
    received = _sum(Activity.objects.filter(tenant=tenant), "alerts")
    received += _sum(Pruning.objects.filter(tenant=tenant), "uncounted")
    if held < received:
        yield f"an episode was removed: {received:,} alerts were received, and the episodes count {held:,}"


def _sum(rows: QuerySet[Any], column: str) -> int:
    return int(rows.aggregate(n=Sum(column, default=0))["n"])


def _verdict_faults(episode: Episode, finished: list[Investigation], in_case: bool) -> Iterator[str]:
    if len(finished) != episode.finished:
        yield "one of its investigations was removed or added"
    if episode.investigation_id is None:
        if finished or episode.disposition or episode.due_at is None:
            yield "it has no verdict"
        return
    # The verdict is the last counted investigation, or else the last debate on that one.
    counted = max((one.pk for one in finished if one.parent_id is None), default=0)
    standing = [one for one in finished if one.pk == counted or (one.parent_id == counted and one.model)]
    latest = max(standing, key=lambda one: one.pk, default=None)
    if latest is None or latest.pk != episode.investigation_id:
        yield "its verdict is not its latest investigation"
    elif episode.disposition != latest.disposition:
        yield "its disposition is not its investigation's"
    elif episode.p_attack != latest.p_attack:
        yield "its p_attack is not its investigation's"
    if episode.disposition != "dismiss" and not in_case:
        yield "it was kept, yet is in no case"


def _batches(rows: QuerySet[Row]) -> Iterator[list[Row]]:
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:BATCH]):
        last = batch[-1].pk
        yield batch


def _tables(tenant: Tenant, hash: str) -> Tables | None:
    try:
        found = tables.named(tenant, hash)
    except (TableVersion.DoesNotExist, ValueError):
        return None
    return found if found.hash == hash else None


def _faults(investigation: Investigation, ledger: Ledger, counted: Tables | None) -> Iterator[str]:
    closing = ledger.entries[-1] if ledger.entries else None
    if closing is None or closing.role != "gate":
        yield "the ledger does not end with the gate's verdict"
        return
    stated = closing.as_decision
    if stated["disposition"] != investigation.disposition:
        yield f"it stands as {investigation.disposition}; its ledger says {stated['disposition']}"
    if stated.get("p_attack", investigation.p_attack) != investigation.p_attack:
        yield "its p_attack is not its ledger's"
    if (closing.text, stated["rule"]) != (investigation.reason, investigation.gate_rule):
        yield "its reason is not its ledger's"
    if ledger.entries[0].role == "failure":
        if investigation.disposition == "dismiss":
            yield "it failed, yet was dismissed"
    elif ledger.entries[0].as_episode["episode"] != investigation.episode_id:
        yield "its ledger belongs to another episode"
    elif counted is None:
        yield "the tables that it names are missing or altered"
    else:
        yield from checks.reasoning_faults(ledger, counted)
