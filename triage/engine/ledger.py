"""The append-only, hash-chained record of an investigation."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal

import orjson

Kind = Literal["probe", "context", "thesis", "challenge", "directive", "verdict"]


@dataclass(slots=True)
class Entry:
    seq: int
    kind: str
    role: str  # executor, controller, strategist, adversary, judge, gate, or a context's source
    text: str
    data: dict[str, Any]
    body: str  # role, text and data as they were hashed
    hash: str

    @classmethod
    def stored(cls, seq: int, kind: str, body: str, hash: str) -> "Entry":
        data = orjson.loads(body)
        return cls(seq, kind, data.pop("role"), data.pop("text"), data, body, hash)

    @property
    def id(self) -> str:
        return f"E{self.seq}"

    @property
    def cites(self) -> list[str]:
        return self.data.get("cites", [])

    @property
    def source(self) -> str:
        """The probe that it answers, or else who wrote it."""
        return self.data.get("probe", self.role)

    @property
    def marks(self) -> list[str]:
        return self.data.get("marks", [])

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, "kind": self.kind, "role": self.role, "text": self.text, **self.data}


def link(previous: str, seq: int, kind: str, body: str) -> str:
    return sha256(f"{previous}|{seq}|{kind}|{body}".encode()).hexdigest()[:32]


class Ledger:
    def __init__(
        self, entries: Iterable[Entry] = (), on_append: Callable[[Entry], None] | None = None
    ) -> None:
        self.entries = list(entries)
        self._on_append = on_append

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    @property
    def head(self) -> str:
        return self.entries[-1].hash if self.entries else ""

    def append(self, kind: Kind, role: str, text: str, **data: Any) -> Entry:
        seq = len(self.entries) + 1
        body = orjson.dumps({"role": role, "text": text, **data}).decode()
        entry = Entry(seq, kind, role, text, data, body, link(self.head, seq, kind, body))
        self.entries.append(entry)
        if self._on_append:
            self._on_append(entry)
        return entry

    def of(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]

    def citations(self) -> list[dict[str, Any]]:
        """The runbook chunks that were given: marker, document_id, title, chunk and chunk_id."""
        return [chunk for entry in self.of("context") for chunk in entry.data.get("chunks", [])]
