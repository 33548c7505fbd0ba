"""A ledger as one text: each entry's kind and body. The hashes are worked out when it is read."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256
from typing import Any

import orjson

from triage.engine.ledger import Entry, Ledger, link

BETWEEN = b"\x1f"  # JSON cannot hold it
StoredEntry = tuple[int, str, str, str]  # seq, kind, body and hash


class Unopened(Ledger):
    """A finished ledger as its text. Most are stored without anyone reading more than their last entry."""

    def __init__(self, text: bytes, head: str) -> None:
        self.text, self._head, self._on_append = text, head, None

    @cached_property
    def entries(self) -> list[Entry]:  # type: ignore[override]
        return [Entry.stored(*row) for row in entries(self.text)]

    @property
    def head(self) -> str:
        return self._head

    @property
    def last(self) -> Entry:
        ((kind, body),) = bodies(self.text.rpartition(BETWEEN)[2])
        return Entry.stored(self.text.count(BETWEEN) + 1, kind, body, self._head)

    def by(self, role: str) -> list[Mapping[str, Any]]:
        start = orjson.dumps({"role": role})[:-1]
        found = (entry.partition(b" ")[2] for entry in self.text.split(BETWEEN))
        return [orjson.loads(body) for body in found if body.startswith(start)]


def text_of(ledger: Iterable[Entry]) -> bytes:
    if isinstance(ledger, Unopened):
        return ledger.text
    return BETWEEN.join([f"{entry.kind} {entry.body}".encode() for entry in ledger])


def bodies(text: bytes) -> list[tuple[str, str]]:
    """Each entry's kind and body."""
    return [entry.decode(errors="replace").partition(" ")[::2] for entry in text.split(BETWEEN) if entry]


def entries(text: bytes) -> list[StoredEntry]:
    found, hash = [], ""
    for seq, (kind, body) in enumerate(bodies(text), 1):
        hash = link(hash, seq, kind, body)
        found.append((seq, kind, body, hash))
    return found


def parted(ledger: Ledger, number: int, kind: str) -> tuple[Ledger, list[Mapping[str, Any]]]:
    """A copy of its first entries, to go on from; and the bodies of the later ones of a kind."""
    said, first, hash = bodies(text_of(ledger)), Ledger(), ""
    for seq, (its_kind, body) in enumerate(said[:number], 1):
        hash = link(hash, seq, its_kind, body)
        first.entries.append(Entry.stored(seq, its_kind, body, hash))
    return first, [orjson.loads(body) for its_kind, body in said[number:] if its_kind == kind]


def continued(ledger: Ledger, text: bytes) -> Unopened:
    """The ledger with more entries. It is `link` over bytes, since decoding them costs more than the hash."""
    head = ledger.head.encode()
    for seq, entry in enumerate(text.split(BETWEEN), len(ledger.entries) + 1):
        head = sha256(b"%b|%d|%b" % (head, seq, entry.replace(b" ", b"|", 1))).hexdigest()[:32].encode()
    return Unopened(text_of(ledger.entries) + BETWEEN + text, head.decode())
