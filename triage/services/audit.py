"""Checks every ledger's chain, and recomputes its probabilities and its disposition."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.db.models import F, Q

from aisoc.tenancy.models import Tenant
from triage.engine import audit as checks
from triage.engine.ledger import Entry, Ledger
from triage.engine.tables import Tables
from triage.models import Episode, Investigation, LedgerEntry, TableVersion
from triage.services import tables

BATCH = 500


@dataclass
class Audit:
    investigations: int = 0
    pruned: int = 0
    faults: list[str] = field(default_factory=list)


def audit(tenant: Tenant) -> Audit:
    report = Audit()
    named = cache(lambda hash: _tables(tenant, hash))
    # A running debate's ledger is still growing; it is checked once it is done.
    done = Investigation.objects.filter(tenant=tenant, status=Investigation.Status.DONE).order_by("pk")
    last = 0
    while batch := list(done.filter(pk__gt=last)[:BATCH]):
        last = batch[-1].pk
        stored: dict[int, list[Any]] = defaultdict(list)
        entries = LedgerEntry.objects.filter(investigation__in=[investigation.pk for investigation in batch])
        for pk, *row in entries.order_by("investigation", "seq").values_list(
            "investigation", "seq", "kind", "body", "hash"
        ):
            stored[pk].append(row)
        for investigation in batch:
            report.investigations += 1
            if investigation.pruned_at and not stored[investigation.pk]:
                report.pruned += 1
                continue
            try:
                ledger = Ledger(Entry.stored(*row) for row in stored[investigation.pk])
                faults = list(checks.chain_faults(ledger, investigation.head)) or list(
                    _faults(investigation, ledger, named(checks.tables_hash(ledger)))
                )
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                faults = [f"an entry was altered and cannot be read ({error!r})"]
            place = f"episode {investigation.episode_id}, investigation {investigation.pk}"
            report.faults += [f"{place}: {fault}" for fault in faults]

    episodes = Episode.objects.filter(tenant=tenant)
    unfounded = episodes.filter(investigation=None).filter(Q(due_at=None) | ~Q(disposition=""))
    judged = episodes.exclude(investigation=None)
    differing = judged.exclude(disposition=F("investigation__disposition"))
    borrowed = judged.exclude(investigation__episode=F("pk"), investigation__status=Investigation.Status.DONE)
    hidden = judged.exclude(disposition="dismiss").filter(case=None)
    for faulty, fault in (
        (unfounded, "it has no investigation"),
        (differing, "its disposition is not its investigation's"),
        (borrowed, "its verdict is not a finished investigation of its own"),
        (hidden, "it was kept, yet is in no case"),
    ):
        report.faults += [f"episode {pk}: {fault}" for pk in faulty.values_list("pk", flat=True)]
    return report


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
    if ledger.entries[0].role == "failure":
        if investigation.disposition == "dismiss":
            yield "it failed, yet was dismissed"
    elif ledger.entries[0].data["episode"] != investigation.episode_id:
        yield "its ledger belongs to another episode"
    elif counted is None:
        yield "the tables that it names are missing or altered"
    else:
        yield from checks.reasoning_faults(ledger, counted)
