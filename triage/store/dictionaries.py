"""Short JSON documents, each compressed against a dictionary made from others on its topic.

One that repeats its samples takes a few bytes, and opens alone in microseconds. It stands in its column as
an object whose key "z" holds the dictionary's key and a zstd frame, beside any keys that SQL must see.
A text stands as the same after a control character.
"""

from binascii import a2b_base64, b2a_base64
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from threading import Lock
from typing import Any

import orjson
import zstandard
from django.db import transaction
from django.db.models import JSONField, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils import timezone

from aisoc.errors import AisocError
from triage.models import Episode, Investigation
from triage.models.packs import Dictionary
from triage.models.stories import Story
from triage.store import sql

PACKED, MARK = "z", "\x02"
PERIOD = 14 * 86400  # a dictionary quotes its samples, so none is written with for longer
KEY_BYTES = 6
LEVEL = 5
MOST_BYTES, MOST_SAMPLES, FEWEST_TO_TRAIN = 32_000, 400, 20
BATCH = 2000


class DictionaryLost(AisocError):
    """A document's dictionary is not in the database."""


def compress(tenant_id: int, documents: Sequence[tuple[int, object]]) -> list[str]:
    """Each is given with its topic. Store what is returned under `PACKED`, in the same transaction."""
    topics: dict[int, dict[int, bytes]] = defaultdict(dict)
    for at, (topic, document) in enumerate(documents):
        topics[topic][at] = orjson.dumps(document)
    period = _period(timezone.now())
    latest = _latest(tenant_id, period, topics) if topics else {}
    packed = [""] * len(documents)
    for topic, texts in topics.items():
        key, samples, data = latest.get(topic, (0, 0, b""))
        offered = min(len(texts), MOST_SAMPLES)
        if not samples or offered >= max(FEWEST_TO_TRAIN, 4 * samples):
            key, data = _make(tenant_id, period, topic, list(texts.values())[:offered])
        packer = zstandard.ZstdCompressor(LEVEL, _opened(data), write_dict_id=False)
        prefix = key.to_bytes(KEY_BYTES)
        for at, plain in texts.items():
            frame = packer.compress(plain)[len(zstandard.FRAME_HEADER) :]
            packed[at] = b2a_base64(prefix + frame, newline=False).decode()
    return packed


def compress_texts(tenant_id: int, texts: Sequence[tuple[int, str]]) -> list[str]:
    """As `compress`, but ready for the column. One that would be no shorter stays as it is."""
    return [
        MARK + packed if len(packed) < len(plain) or plain.startswith(MARK) else plain
        for (_, plain), packed in zip(texts, compress(tenant_id, texts), strict=True)
    ]


def text(stored: str | None) -> Any:
    return _document(stored[1:]) if stored and stored[0] == MARK else stored


def loads(stored: str) -> Any:
    """A column's whole value, from its text."""
    return whole(orjson.loads(stored))


def whole(stored: Any) -> Any:
    if type(stored) is not dict or PACKED not in stored:
        return stored
    document = _document(stored.pop(PACKED))
    return stored | document if type(document) is dict else document


def retire(tenant_id: int, cutoff: datetime) -> None:
    """Removes the dictionaries last written with before the cutoff. What still needs one is written out."""
    old = Dictionary.objects.filter(tenant=tenant_id, period__lt=_period(cutoff))
    if keys := set(old.values_list("key", flat=True)):
        for field in (
            Episode._meta.get_field("profile"),
            Story._meta.get_field("steps"),
            Investigation._meta.get_field("reason"),
        ):
            write_out(field, tenant_id, keys)
        old.filter(key__in=keys).only("pk").delete()


def write_out(field: Any, tenant_id: int | None = None, keys: Collection[int] | None = None) -> None:
    """Stores a column's values in full: all, or one tenant's that need these dictionaries."""
    rows = field.model.objects.filter(tenant=tenant_id) if tenant_id else field.model.objects.all()
    if is_json := isinstance(field, JSONField):
        rows = rows.annotate(packed=KT(f"{field.name}__{PACKED}")).filter(packed__isnull=False)
    else:
        rows = rows.annotate(packed=Cast(field.name, TextField())).filter(packed__startswith=MARK)
    found = defaultdict(list)
    for tenant, pk, packed in rows.values_list("tenant", "pk", "packed").iterator():
        if keys is None or int.from_bytes(a2b_base64(packed.lstrip(MARK))[:KEY_BYTES]) in keys:
            found[tenant].append(pk)
    for tenant, ids in found.items():
        for start in range(0, len(ids), BATCH):
            with transaction.atomic():
                sql.lock_tenant(tenant)
                some = field.model.objects.filter(pk__in=ids[start : start + BATCH])
                values = [
                    (orjson.dumps(value).decode() if is_json else value, pk)
                    for value, pk in some.values_list(field.name, "pk")
                ]
                sql.update(field.model._meta.db_table, field.column, values)


def _document(packed: str) -> Any:
    data = a2b_base64(packed)
    in_use, unpacker = _unpacker(data[:KEY_BYTES])
    with in_use:
        return orjson.loads(unpacker.decompress(zstandard.FRAME_HEADER + data[KEY_BYTES:]))


def _period(instant: datetime) -> int:
    return int(instant.timestamp() // PERIOD)


def _latest(tenant_id: int, period: int, topics: Collection[int]) -> dict[int, sql.Row]:
    among, wanted = sql.among(topics)
    statement = f"""SELECT topic, key, samples, data FROM triage_dictionary
        WHERE tenant_id = %s AND period = %s AND topic {among} ORDER BY samples"""
    return {row[0]: row[1:] for row in sql.rows(statement, tenant_id, period, wanted)}


def _make(tenant_id: int, period: int, topic: int, samples: list[bytes]) -> tuple[int, bytes]:
    content = b"".join(samples)
    if len(samples) >= FEWEST_TO_TRAIN:
        size = min(MOST_BYTES, max(2000, len(content) // 4))
        segment = min(2000, max(100, 2 * len(content) // len(samples)))  # whole samples serve best
        with suppress(zstandard.ZstdError):  # they are too short to learn from
            content = zstandard.train_dictionary(size, samples, k=segment, d=8, f=16, level=LEVEL).as_bytes()  # type: ignore[arg-type]
    data = zstandard.compress(content[:MOST_BYTES])
    digest = f"{tenant_id} {period} {topic} {len(samples)}".encode() + data
    # The key follows from the content, so what a process keeps under it is right for any database.
    while True:
        digest = blake2b(digest, digest_size=KEY_BYTES).digest()
        key = int.from_bytes(digest)
        statement = """INSERT INTO triage_dictionary (tenant_id, key, period, topic, samples, data)
            VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (key) DO NOTHING RETURNING id"""
        if sql.rows(statement, tenant_id, key, period, topic, len(samples), data):
            _dictionary(digest)  # it is about to be needed
            return key, data


def _opened(data: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(zstandard.decompress(data))


@lru_cache(512)
def _dictionary(key: bytes) -> zstandard.ZstdCompressionDict:
    for (data,) in sql.rows("SELECT data FROM triage_dictionary WHERE key = %s", int.from_bytes(key)):
        return _opened(data)
    raise DictionaryLost(f"Dictionary {int.from_bytes(key)} was removed from the database. Restore a backup.")


@lru_cache(32)  # each takes 100 KB, and is made again in microseconds
def _unpacker(key: bytes) -> tuple[Lock, zstandard.ZstdDecompressor]:
    return Lock(), zstandard.ZstdDecompressor(_dictionary(key))
