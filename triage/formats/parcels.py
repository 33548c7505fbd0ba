"""Records as bytes, to pass between processes. Run as a program, it reads bodies for `aisoc serve`."""

import marshal
import pickle
import sys
from collections.abc import Iterable, Iterator
from dataclasses import fields
from io import BytesIO
from operator import attrgetter

from triage.fields.records import Alert, Found, HalfRead, Options, PassedOver, Prepared, Unreadable
from triage.formats.reading import read_all

KINDS = (Unreadable, Alert, PassedOver, HalfRead, Prepared)
ROWS = {kind: attrgetter(*(field.name for field in fields(kind))) for kind in KINDS}
MOST_RECORDS = 50_000
MOST_CHARACTERS = 32 << 20


def pack(records: Iterable[Found]) -> bytes:
    return marshal.dumps([(KINDS.index(type(record)), ROWS[type(record)](record)) for record in records])


def unpack(parcel: bytes | memoryview) -> Iterator[Found]:
    for kind, row in marshal.loads(parcel):
        yield KINDS[kind](*row)


def parcel_of(body: bytes, options: Options) -> bytes | None:
    """None if its records are too many to hold at once."""
    records, size = [], 0
    for record in read_all(BytesIO(body), options):
        records.append(record)
        size += len(record.original)
        if size > MOST_CHARACTERS or len(records) > MOST_RECORDS:
            return None
    return pack(records)


def _answer() -> None:
    while True:
        try:
            body, options = pickle.load(sys.stdin.buffer)
        except EOFError:  # the server has ended, in whatever way
            return
        pickle.dump(parcel_of(body, options), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _answer()
