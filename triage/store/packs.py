"""Ledgers compressed in packs: those of one rule differ in a few words.

A pack is a line of JSON that gives each ledger's owner and length, and then the ledgers. It holds no
hashes. They are worked out when a ledger is read, and the audit compares the last with its owner's.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate

import orjson
import zstandard

from triage.engine.ledger import Ledger
from triage.engine.ledger_text import text_of
from triage.store import sql
from triage.store.compression import compressing

MOST_BYTES = 2_000_000  # before compression: over 500 ledgers, which open in about a millisecond
LEVEL = 7
FEW, SMALL = 50, 16_000  # so few ledgers join the latest pack, if it is smaller than so many bytes
Places = Iterable[tuple[int, int]]  # each an investigation or a judgement, and its pack
Texts = Mapping[int, bytes | memoryview]  # by owner

log = logging.getLogger(__name__)


def write(tenant_id: int, table: str, ledgers: Iterable[tuple[int, Ledger]]) -> dict[int, int]:
    """Returns the pack of each owner, a row of that table. Give those that are alike together.

    Hold the tenant's lock.
    """
    with writing(tenant_id, table, ledgers) as places:
        return places


@contextmanager
def writing(tenant_id: int, table: str, ledgers: Iterable[tuple[int, Ledger]]) -> Iterator[dict[int, int]]:
    """As `write`, but they are compressed while the caller goes on. Until it is done, use no pack."""
    groups: list[dict[int, bytes]] = []
    size = MOST_BYTES
    for owner, ledger in ledgers:
        if size >= MOST_BYTES:
            groups.append({})
            size = 0
        groups[-1][owner] = text = text_of(ledger)
        size += len(text)
    if len(groups) == 1 and len(groups[0]) <= FEW and (pack := _join_latest(tenant_id, table, groups[0])):
        yield dict.fromkeys(groups[0], pack)
        return
    packs = dict(zip(sql.reserve_ids("triage_pack", len(groups)), groups, strict=True))
    with _inserting(tenant_id, packs):
        yield {owner: pack for pack, texts in packs.items() for owner in texts}


def read(tenant_id: int, places: Places) -> Iterator[tuple[int, bytes]]:
    """Each owner with its ledger's text, unless that is not in its pack."""
    owners = _by_pack(places)
    for pack, texts in _opened(tenant_id, owners):
        yield from ((owner, bytes(texts[owner])) for owner in owners[pack] if owner in texts)


def drop(tenant_id: int, places: Places) -> None:
    """Each pack is written anew under its id, so that nothing of these lingers. Hold the tenant's lock."""
    owners = _by_pack(places)
    for pack, texts in _opened(tenant_id, owners):
        sql.each("DELETE FROM triage_pack WHERE id = %s", [(pack,)])
        if staying := {owner: text for owner, text in texts.items() if owner not in owners[pack]}:
            _insert(tenant_id, {pack: staying})


def _join_latest(tenant_id: int, table: str, new: Mapping[int, bytes]) -> int | None:
    """Alerts that arrive live are judged a few at a time, and a ledger alone hardly shrinks."""
    statement = f"""SELECT id FROM triage_pack WHERE length(data) < {SMALL}
        AND id = (SELECT pack_id FROM {table} WHERE tenant_id = %s ORDER BY id DESC LIMIT 1)"""
    for pack, texts in _opened(tenant_id, [row[0] for row in sql.rows(statement, tenant_id)]):
        if sum(map(len, texts.values())) < MOST_BYTES / 4:
            sql.each("DELETE FROM triage_pack WHERE id = %s", [(pack,)])
            _insert(tenant_id, {pack: {**texts, **new}})
            return pack
    return None


def _by_pack(places: Places) -> dict[int, set[int]]:
    owners = defaultdict(set)
    for owner, pack in places:
        owners[pack].add(owner)
    return owners


def _insert(tenant_id: int, packs: Mapping[int, Texts]) -> None:
    with _inserting(tenant_id, packs):
        pass


@contextmanager
def _inserting(tenant_id: int, packs: Mapping[int, Texts]) -> Iterator[None]:
    contents = [
        b"".join((orjson.dumps([list(texts), list(map(len, texts.values()))]), b"\n", *texts.values()))
        for texts in packs.values()
    ]
    with compressing(contents, LEVEL, worth_a_thread=sum(map(len, contents)) > MOST_BYTES / 4) as packed:
        yield
        rows = [(pack, tenant_id, data) for pack, data in zip(packs, packed(), strict=True)]
    sql.insert("triage_pack", "id, tenant_id, data", rows)


def _opened(tenant_id: int, packs: Iterable[int]) -> Iterator[tuple[int, dict[int, memoryview]]]:
    ids = sorted(packs)
    for start in range(0, len(ids), 50):
        among, wanted = sql.among(ids[start : start + 50])
        statement = f"SELECT id, data FROM triage_pack WHERE id {among} AND tenant_id + 0 = %s"
        for pack, data in sql.rows(statement, wanted, tenant_id):
            try:
                texts = _texts(zstandard.decompress(data))
            except (zstandard.ZstdError, ValueError, TypeError):
                log.error("Pack %s is damaged. `aisoc audit` names the ledgers that it held.", pack)
            else:
                yield pack, texts


def _texts(content: bytes) -> dict[int, memoryview]:
    line, view = content.index(b"\n"), memoryview(content)
    owners, lengths = orjson.loads(view[:line])
    ends = list(accumulate(lengths, initial=line + 1))
    return {owner: view[start:end] for owner, start, end in zip(owners, ends, ends[1:], strict=False)}
