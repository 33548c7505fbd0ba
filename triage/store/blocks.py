"""Alerts compressed in blocks: those of one rule are so alike that they shrink far more together.

A block is a line of JSON with a column for each field, and then the originals as they came. Inside the JSON
they would be escaped twice, and no longer match the fields that quote them. Older blocks are JSON rows alone.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from itertools import accumulate, pairwise
from operator import attrgetter, itemgetter
from typing import Any, Protocol

import orjson
import zstandard

from aisoc.tenancy.models import Tenant
from triage.fields.records import Alert
from triage.models import Block
from triage.store import sql
from triage.store.compression import compressing

BLOCK_ALERTS = 200
LEVEL = 7
FLOOD = 20  # alerts for each rule and host. A flood is small enough at the quickest level
FIELDS = [field.name for field in fields(Alert)]
_row = attrgetter(*FIELDS)


class Placed(Protocol):
    block_id: int
    position: int


def write(tenant_id: int, alerts: Sequence[Alert]) -> list[tuple[int, int]]:
    """Stores alerts, and returns each one's block and position."""
    with writing(tenant_id, alerts) as places:
        return places


@contextmanager
def writing(tenant_id: int, alerts: Sequence[Alert]) -> Iterator[list[tuple[int, int]]]:
    """As `write`, but they are compressed while the caller goes on, and stored once it is done."""
    starts = range(0, len(alerts), BLOCK_ALERTS)
    ids = sql.reserve_ids("triage_block", len(starts))
    kinds = [(alert.sensor or "", alert.rule, alert.host or "") for alert in alerts]
    level = 1 if len(alerts) > FLOOD * len(set(kinds)) else LEVEL
    order = sorted(range(len(alerts)), key=kinds.__getitem__)
    contents = (_encode([alerts[n] for n in order[at : at + BLOCK_ALERTS]]) for at in starts)
    with compressing(contents, level, worth_a_thread=level == LEVEL and len(ids) > 1) as packed:
        places = [(0, 0)] * len(alerts)
        for at, n in enumerate(order):
            places[n] = (ids[at // BLOCK_ALERTS], at % BLOCK_ALERTS)
        yield places
        rows = [(id_, tenant_id, data) for id_, data in zip(ids, packed(), strict=True)]
    sql.insert("triage_block", "id, tenant_id, data", rows)


def load(tenant: Tenant | int, stored: Sequence[Placed]) -> list[Alert]:
    blocks = Block.objects.filter(tenant=tenant, pk__in={alert.block_id for alert in stored})
    wanted = {(alert.block_id, alert.position) for alert in stored}
    found = {}
    for block in blocks.iterator(50):
        names, rows = _decode(block.data)
        for position, row in enumerate(rows):
            if (block.pk, position) in wanted:
                found[block.pk, position] = _alert(names, row)
    return [found[alert.block_id, alert.position] for alert in stored]


def columns(tenant_id: int, ids: Sequence[int], names: Sequence[str]) -> Iterator[tuple[int, list[Any]]]:
    """Each block with only these fields of its alerts, which is far quicker than making the alerts."""
    for start in range(0, len(ids), 50):
        among, parameter = sql.among(ids[start : start + 50])
        statement = f"SELECT id, data FROM triage_block WHERE id {among} AND tenant_id + 0 = %s"
        for pk, data in sql.rows(statement, parameter, tenant_id):
            its_names, rows = _decode(data)
            yield pk, list(map(itemgetter(*map(its_names.index, names)), rows))


def times(tenant_id: int, ids: Iterable[int]) -> Iterator[float]:
    """Of the alerts in these blocks. A damaged one gives none, so that it can still be pruned."""
    for pk in ids:
        with suppress(zstandard.ZstdError, ValueError):
            for _, held in columns(tenant_id, [pk], ["time"]):
                yield from held


def replace(tenant_id: int, alerts: Mapping[tuple[int, int], Alert]) -> None:
    """Puts each alert in the place of another, given by block and position."""
    packer = zstandard.ZstdCompressor(level=LEVEL)
    blocks = Block.objects.filter(tenant=tenant_id)
    for pk in sorted({block for block, _ in alerts}):
        held = [alerts.get((pk, at), alert) for at, alert in enumerate(whole(blocks.get(pk=pk)))]
        blocks.filter(pk=pk).update(data=packer.compress(_encode(held)))


def whole(block: Block) -> list[Alert]:
    names, rows = _decode(block.data)
    return [_alert(names, row) for row in rows]


def _alert(names: list[str], row: Sequence[Any]) -> Alert:
    alert = Alert(**dict(zip(names, row, strict=True)))
    alert.entities = [(kind, value) for kind, value in alert.entities]
    return alert


def _encode(alerts: Sequence[Alert]) -> bytes:
    """A block names its fields, so that old ones still open after a field is added."""
    content = list(zip(*map(_row, alerts), strict=True))
    at = FIELDS.index("original")
    originals, content[at] = "".join(content[at]), tuple(map(len, content[at]))
    return b"\n".join((orjson.dumps({"fields": FIELDS, "columns": content}), originals.encode()))


def _decode(data: bytes | memoryview) -> tuple[list[str], Iterable[Sequence[Any]]]:
    """The names of its fields, and each alert's values."""
    line, _, rest = zstandard.decompress(data).partition(b"\n")
    content = orjson.loads(line)
    names = content["fields"]
    if "rows" in content:
        return names, content["rows"]
    values, originals, at = content["columns"], rest.decode(), names.index("original")
    values[at] = [originals[start:end] for start, end in pairwise(accumulate(values[at], initial=0))]
    return names, zip(*values, strict=True)
