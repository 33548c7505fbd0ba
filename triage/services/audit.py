"""Checks every ledger's chain, and recomputes its probabilities and its disposition.

Then checks that each episode still has all of its investigations, and shows the latest.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache, partial
from typing import Any

from django.db.models import BigIntegerField, Count, Exists, F, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Coalesce

from aisoc.archive import snapshot
from aisoc.tenancy.models import Tenant
from triage.engine import audit as checks
from triage.engine.ledger import Entry, Ledger
from triage.engine.tables import Tables
from triage.models import Activity, Case, Episode, Investigation, LedgerEntry, TableVersion
from triage.services import tables

BATCH = 500
DONE = Investigation.Status.DONE


@dataclass
class Audit:
    investigations: int = 0
    pruned: int = 0
    faults: list[str] = field(default_factory=list)


def audit(tenant: Tenant) -> Audit:
    report = Audit()
    named = cache(partial(_tables, tenant))
    with snapshot():  # or a debate or retention at work would look like tampering
        for investigation, rows in _ledgers(tenant):
            report.investigations += investigation.status == DONE
            if investigation.pruned_at:
                report.pruned += 1
                faults = list(_tombstone_faults(investigation, rows))
            else:
                faults = _ledger_faults(investigation, rows, named)
            place = f"episode {investigation.episode_id}, investigation {investigation.pk}"
            report.faults += [f"{place}: {fault}" for fault in faults]
        report.faults += _episode_faults(tenant)
    return report


def _ledgers(tenant: Tenant) -> Iterator[tuple[Investigation, list[Any]]]:
    investigations, last = Investigation.objects.filter(tenant=tenant).order_by("pk"), 0
    while batch := list(investigations.filter(pk__gt=last)[:BATCH]):
        last = batch[-1].pk
        stored: dict[int, list[Any]] = defaultdict(list)
        entries = LedgerEntry.objects.filter(investigation__in=[investigation.pk for investigation in batch])
        for pk, *row in entries.order_by("investigation", "seq").values_list(
            "investigation", "seq", "kind", "body", "hash"
        ):
            stored[pk].append(row)
        yield from ((investigation, stored[investigation.pk]) for investigation in batch)


def _ledger_faults(
    investigation: Investigation, rows: list[Any], named: Callable[[str], Tables | None]
) -> list[str]:
    try:
        ledger = Ledger(Entry.stored(*row) for row in rows)
        broken = list(checks.chain_faults(ledger, investigation.head))
        if broken or investigation.status != DONE:  # a debate under way has a chain, but no verdict yet
            return broken
        return list(_faults(investigation, ledger, named(checks.tables_hash(ledger))))
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        return [f"an entry was altered and cannot be read ({error!r})"]


def _tombstone_faults(investigation: Investigation, rows: list[Any]) -> Iterator[str]:
    if rows:
        yield "it is marked as pruned, yet has a ledger"
    elif investigation.pruned_at and investigation.pruned_at - investigation.knowledge_as_of < timedelta(1):
        yield "its ledger was removed sooner than retention could have"


def _episode_faults(tenant: Tenant) -> Iterator[str]:
    episodes = Episode.objects.filter(tenant=tenant)
    own = Investigation.objects.filter(tenant=tenant, episode=OuterRef("pk"), status=DONE)
    stored = Subquery(own.values("episode").annotate(n=Count("pk")).values("n"))
    current = own.filter(pk=OuterRef("investigation"))
    # The verdict is the last counted investigation, or else the last debate on that one.
    counted = Subquery(own.filter(parent=None).order_by("-pk").values("pk")[:1])
    debated = Subquery(
        own.filter(parent=OuterRef("counted")).exclude(model="").order_by("-pk").values("pk")[:1]
    )
    judged = episodes.exclude(investigation=None).alias(counted=counted)
    in_case = Exists(Case.objects.filter(tenant=tenant, pk=OuterRef("case")))
    for faulty, fault in (
        (
            episodes.filter(investigation=None).filter(
                Q(due_at=None) | ~Q(disposition="") | Q(finished__gt=0)
            ),
            "it has no verdict",
        ),
        (
            episodes.alias(stored=Coalesce(stored, 0)).exclude(stored=F("finished")),
            "one of its investigations was removed or added",
        ),
        (
            judged.exclude(investigation=Coalesce(debated, "counted", 0, output_field=BigIntegerField())),
            "its verdict is not its latest investigation",
        ),
        (
            judged.filter(Exists(current.exclude(disposition=OuterRef("disposition")))),
            "its disposition is not its investigation's",
        ),
        (
            judged.filter(Exists(current), ~Exists(current.filter(p_attack=OuterRef("p_attack")))),
            "its p_attack is not its investigation's",
        ),
        (judged.exclude(disposition="dismiss").exclude(in_case), "it was kept, yet is in no case"),
    ):
        yield from (f"episode {pk}: {fault}" for pk in faulty.order_by("pk").values_list("pk", flat=True))

    # The hourly counts are written with the episodes and never pruned, so they outlast a deleted one.
    held = episodes.aggregate(n=Sum("alert_count", default=0))["n"]
    received = Activity.objects.filter(tenant=tenant).aggregate(n=Sum("alerts", default=0))["n"]
    if held < received:
        yield f"an episode was removed: {received:,} alerts were received, and the episodes count {held:,}"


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
    if closing.data["disposition"] != investigation.disposition:
        yield f"it stands as {investigation.disposition}; its ledger says {closing.data['disposition']}"
    if closing.data.get("p_attack", investigation.p_attack) != investigation.p_attack:
        yield "its p_attack is not its ledger's"
    if (closing.text, closing.data["rule"]) != (investigation.reason, investigation.gate_rule):
        yield "its reason is not its ledger's"
    if ledger.entries[0].role == "failure":
        if investigation.disposition == "dismiss":
            yield "it failed, yet was dismissed"
    elif ledger.entries[0].data["episode"] != investigation.episode_id:
        yield "its ledger belongs to another episode"
    elif counted is None:
        yield "the tables that it names are missing or altered"
    else:
        yield from checks.reasoning_faults(ledger, counted)
