"""Investigations' ledgers. A counted one lies in a pack. One that is written entry by entry, or was
written by an earlier release, is rows; and wherever there are rows, they are the ledger.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from django.db import transaction
from django.db.models import QuerySet

from triage.engine import ledger_text
from triage.engine.ledger import Entry, Ledger
from triage.engine.ledger_text import StoredEntry
from triage.models import Investigation, LedgerEntry
from triage.store import packs, sql

COLUMNS = "investigation_id, seq, kind, body, hash"
BATCH = 2000


def load(investigation: Investigation) -> Ledger:
    places = [(investigation.pk, investigation.pack_id)] if investigation.pack_id else []
    return of(_stored(investigation.tenant_id, [investigation.pk], places)[investigation.pk])


def load_many(tenant_id: int, ids: Collection[int]) -> dict[int, Ledger]:
    return {pk: of(rows) for pk, rows in stored(tenant_id, ids).items()}


def of(rows: Iterable[StoredEntry]) -> Ledger:
    return Ledger(Entry.stored(*row) for row in rows)


def stored(tenant_id: int, ids: Collection[int]) -> dict[int, list[StoredEntry]]:
    """The entries of each of the tenant's investigations among these, unparsed."""
    places = _places(tenant_id, ids)
    return _stored(tenant_id, places, _packed(places))


def holding(
    tenant_id: int, investigations: QuerySet[Investigation], kind: str, words: str
) -> Iterator[tuple[int, str]]:
    """The bodies of this kind that hold these very characters, each ledger's in order, with their owners."""
    investigations, needle = investigations.order_by(), words.encode()
    places = investigations.filter(pack__isnull=False).values_list("pk", "pack")
    for pk, text in packs.read(tenant_id, places.iterator()):
        if needle in text:
            yield from ((pk, body) for its, body in ledger_text.bodies(text) if its == kind and words in body)
    unpacked = investigations.filter(pack=None).values("pk")
    rows = LedgerEntry.rows.filter(investigation__in=unpacked, kind=kind, body__contains=words)
    yield from rows.order_by("investigation", "seq").values_list("investigation", "body").iterator()


def insert(ledgers: Iterable[tuple[int, Iterable[Entry]]]) -> None:
    """As rows."""
    values = [(id_, e.seq, e.kind, e.body, e.hash) for id_, entries in ledgers for e in entries]
    sql.insert("triage_ledgerentry", COLUMNS, values)


@transaction.atomic
def append(investigation: Investigation, entries: Sequence[Entry]) -> None:
    if entries:
        if investigation.pack_id:
            unpack([investigation.pk])
        insert([(investigation.pk, entries)])
        investigation.head = entries[-1].hash
        investigation.save(update_fields=["head"])


def remove(tenant_id: int, ids: Collection[int]) -> None:
    """Hold the tenant's lock. Call it before deleting investigations too, or their ledgers would linger."""
    places = _places(tenant_id, ids)
    among, wanted = sql.among(places)
    sql.each(f"DELETE FROM triage_ledgerentry WHERE investigation_id {among}", [(wanted,)])
    _take_from_packs(tenant_id, _packed(places))


def unpack(ids: Collection[int] | None) -> None:
    """Makes rows of these ledgers, or of all, for a program that asks for `LedgerEntry` itself."""
    packed = Investigation.objects.filter(pack__isnull=False)
    by_tenant = defaultdict(list)
    for tenant_id, pk in (packed if ids is None else packed.filter(pk__in=ids)).values_list("tenant", "pk"):
        by_tenant[tenant_id].append(pk)
    for tenant_id, found in by_tenant.items():
        for start in range(0, len(found), BATCH):
            with transaction.atomic():
                sql.lock_tenant(tenant_id)
                places = _packed(_places(tenant_id, found[start : start + BATCH]))
                written = _rows(pk for pk, _ in places)
                read = dict(packs.read(tenant_id, places))
                rows = [
                    (pk, *entry)
                    for pk in read
                    if pk not in written
                    for entry in ledger_text.entries(read[pk])
                ]
                sql.insert("triage_ledgerentry", COLUMNS, rows)
                # The others keep their place, in case their damaged pack is mended.
                _take_from_packs(tenant_id, [(pk, pack) for pk, pack in places if pk in read])


def _places(tenant_id: int, ids: Iterable[int]) -> dict[int, int | None]:
    among, wanted = sql.among(ids)
    statement = f"SELECT id, pack_id FROM triage_investigation WHERE id {among} AND tenant_id + 0 = %s"
    return dict(sql.rows(statement, wanted, tenant_id))


def _packed(places: dict[int, int | None]) -> list[tuple[int, int]]:
    return [(pk, pack) for pk, pack in places.items() if pack]


def _stored(tenant_id: int, ids: Collection[int], places: packs.Places) -> dict[int, list[StoredEntry]]:
    packed = {pk: ledger_text.entries(text) for pk, text in packs.read(tenant_id, places)}
    rows = _rows(ids)  # last, in case one is being unpacked
    return {pk: rows.get(pk) or packed.get(pk, []) for pk in ids}


def _rows(ids: Iterable[int]) -> dict[int, list[StoredEntry]]:
    among, wanted = sql.among(ids)
    statement = f"SELECT {COLUMNS} FROM triage_ledgerentry WHERE investigation_id {among} ORDER BY 1, 2"
    found = defaultdict(list)
    for pk, seq, kind, body, hash in sql.rows(statement, wanted):
        found[pk].append((seq, kind, body, hash))
    return found


def _take_from_packs(tenant_id: int, places: list[tuple[int, int]]) -> None:
    packs.drop(tenant_id, places)
    among, wanted = sql.among(pk for pk, _ in places)
    sql.each(f"UPDATE triage_investigation SET pack_id = NULL WHERE id {among}", [(wanted,)])
