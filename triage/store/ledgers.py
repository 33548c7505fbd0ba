from collections.abc import Iterable, Sequence

from django.db import transaction

from triage.engine.ledger import Entry, Ledger
from triage.models import Investigation, LedgerEntry
from triage.store import sql


def load(investigation: Investigation) -> Ledger:
    stored = LedgerEntry.objects.filter(investigation=investigation).order_by("seq")
    return Ledger(Entry.stored(*row) for row in stored.values_list("seq", "kind", "body", "hash"))


def insert(ledgers: Iterable[tuple[int, Iterable[Entry]]]) -> None:
    values = [(id_, e.seq, e.kind, e.body, e.hash) for id_, entries in ledgers for e in entries]
    sql.insert("triage_ledgerentry", "investigation_id, seq, kind, body, hash", values)


@transaction.atomic
def append(investigation: Investigation, entries: Sequence[Entry]) -> None:
    if entries:
        insert([(investigation.pk, entries)])
        investigation.head = entries[-1].hash
        investigation.save(update_fields=["head"])
