"""What counts as naming an indicator, and the episodes that a change to the list bears on."""

import re
import time
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import cache
from ipaddress import ip_address
from typing import Any

import orjson
from django.db import connection
from django.db.models import QuerySet
from django.db.models import Value as Text
from django.db.models.functions import StrIndex, Substr

from triage.fields.times import iso
from triage.fields.values import address
from triage.models import Episode, Investigation, Mention
from triage.models.estate import Indicator
from triage.store import ledgers, sql

MOST_VALUE = 400
URL = re.compile(r"https?://[^\s\"'<>]{1,400}")
WORD = re.compile(r"[\w.@-]+")
# What may be an address, with or without a port. Trying each word would be far slower.
ADDRESS = re.compile(r"\s*(?:\d+\.\d+\.\d+\.\d+(?::\d+)?|\[?[\da-f]*:[\da-f]*:\S*)\s*")
RANGE = re.compile(r"(?:\d+\.\d+\.\d+\.\d+|[\da-f]*:[\da-f]*:[\da-f:.]*)/\d+")


def values_in(text: str) -> Iterator[str]:
    """The text, its URLs, and its words with their parent domains."""
    if len(text) <= MOST_VALUE:
        yield text
    for url in URL.findall(text):
        yield from (url, url.partition("?")[0], url.rstrip(").,;"))
    for word in WORD.findall(text):
        if ("." in word or len(word) >= 32) and len(word := word.strip(".")) <= MOST_VALUE:
            yield word
            labels = [] if ADDRESS.fullmatch(word) and address(word) else word.rpartition("@")[2].split(".")
            yield from (".".join(labels[start:]) for start in range(len(labels) - 1))


def is_range(value: str) -> bool:
    """Of a value as it is stored."""
    return "/" in value and RANGE.fullmatch(value) is not None


def ranges_around(value: str, lengths: Iterable[int]) -> list[str]:
    """The ranges of these prefix lengths that hold it, as they are stored. None if it is no address."""
    if not (found := address(value)):
        return []
    parsed = ip_address(found)
    number, bits = int(parsed), parsed.max_prefixlen
    return [f"{type(parsed)(number >> bits - n << bits - n)}/{n}" for n in lengths if n < bits]


def range_lengths(tenant_id: int) -> list[int]:
    ranges = Indicator.objects.filter(tenant=tenant_id, is_range=True)
    endings = ranges.values_list(Substr("key", StrIndex("key", Text("/")) + 1), flat=True).distinct()
    return [int(ending) for ending in endings if ending.isdecimal()]


def listed(tenant_id: int, values: Iterable[str], as_of: datetime) -> list[Indicator]:
    """As `Indicator.known`. The join has SQLite look each value up, where a long IN would have it scan."""
    given, parameter = sql.texts(values)
    statement = f"""SELECT i.* FROM ({given}) AS given CROSS JOIN {Indicator._meta.db_table} i
        WHERE tenant_id = %s AND i."key" = given.value"""
    rows = sorted(Indicator.objects.raw(statement, (parameter, tenant_id)), key=lambda row: row.pk)
    return [row for row in rows if row.known_at <= as_of and (not row.retired_at or row.retired_at > as_of)]


def insert(rows: Iterable[Any]) -> None:
    """The tenant's own. `bulk_create` would take minutes over a long list."""
    instant = cache(connection.ops.adapt_datetimefield_value)
    values = [
        (r.tenant_id, r.key, r.value, r.is_range, r.note, r.added_by, instant(r.known_at)) for r in rows
    ]
    columns = 'tenant_id, "key", value, is_range, note, added_by, known_at'
    sql.insert(Indicator._meta.db_table, columns, values)


def in_date(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Records of any kind, less indicators that have expired."""
    return rows.exclude(valid_until__lte=time.time()) if rows.model is Indicator else rows


def provenance(row: Indicator) -> dict[str, Any]:
    """What the API and the command add for an indicator that is not the tenant's own."""
    times = {name: (at := getattr(row, name)) and iso(at) for name in ("valid_from", "valid_until")}
    return (
        {"source": row.origin, "source_id": row.ref, "confidence": row.confidence, **times} if row.ref else {}
    )


def naming(episodes: QuerySet[Episode], tenant_id: int, values: set[str]) -> list[int]:
    """Those with an entity that is one of the values, lies under its domain, or is in its range."""
    lengths = {int(value.rpartition("/")[2]) for value in values if is_range(value)}

    def is_hit(value: str) -> bool:
        if lengths and ADDRESS.fullmatch(value) and not values.isdisjoint(ranges_around(value, lengths)):
            return True
        return not values.isdisjoint(values_in(value))

    mentions = Mention.objects.filter(tenant=tenant_id, episode__in=episodes)
    hits = {value for value in mentions.values_list("value", flat=True).distinct() if is_hit(value)}
    rows = mentions.values_list("episode", "value").iterator() if hits else ()
    return sorted({episode for episode, value in rows if value in hits})


def resting_on(episodes: QuerySet[Episode], ids: Collection[int] | None = None) -> list[int]:
    """Those whose ledger cites one of these indicators, or any, wherever in the alerts' text it was found."""
    wanted = None if ids is None else set(ids)
    in_cases = episodes.filter(case__isnull=False)
    kept = dict(in_cases.values_list("investigation", "pk"))
    standing = Investigation.objects.filter(pk__in=in_cases.values("investigation"))
    return [
        kept[investigation]
        for tenant_id in in_cases.order_by().values_list("tenant", flat=True).distinct()
        for investigation, body in ledgers.holding(tenant_id, standing, "context", '"role":"indicators"')
        if wanted is None or not wanted.isdisjoint(orjson.loads(body).get("records", wanted))
    ]
