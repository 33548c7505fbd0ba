"""The append-only, hash-chained record of an investigation."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, ClassVar, Literal, Unpack, overload

import orjson

from triage.engine import payloads

Kind = Literal["probe", "context", "thesis", "challenge", "directive", "verdict"]
EstateRole = Literal["account", "asset", "authorised_scan", "change_window", "indicators"]
BoundRole = Literal["step", "earlier_case", "history", "rollout", "debate"]


@dataclass(slots=True)
class Entry:
    seq: int
    kind: str
    role: str  # executor, controller, strategist, adversary, judge, gate, or a context's source
    text: str
    data: Mapping[str, object]  # read it through the view for its kind
    body: str  # role, text and data as they were hashed
    hash: str

    # Views: `data` under a payload's type. Nothing is copied or checked, since this is the hot path.
    as_context: ClassVar[payloads.Context]
    as_episode: ClassVar[payloads.Episode]
    as_internet: ClassVar[payloads.Internet]
    as_prior: ClassVar[payloads.Prior]
    as_runbooks: ClassVar[payloads.Runbooks]
    as_story_outcome: ClassVar[payloads.StoryOutcome]
    as_story: ClassVar[payloads.Story]
    as_bound: ClassVar[payloads.Bound]
    as_reading: ClassVar[payloads.Reading]
    as_outlook: ClassVar[payloads.Outlook]
    as_start: ClassVar[payloads.Start]
    as_probe: ClassVar[payloads.Probe]
    as_move: ClassVar[payloads.Move]
    as_thesis: ClassVar[payloads.Thesis]
    as_challenge: ClassVar[payloads.Challenge]
    as_directive: ClassVar[payloads.Directive]
    as_verdict: ClassVar[payloads.Verdict]
    as_decision: ClassVar[payloads.Decision]

    @classmethod
    def stored(cls, seq: int, kind: str, body: str, hash: str) -> "Entry":
        data = orjson.loads(body)
        return cls(seq, kind, data.pop("role"), data.pop("text"), data, body, hash)

    @property
    def id(self) -> str:
        return f"E{self.seq}"

    @property
    def cites(self) -> Sequence[str]:
        return self.as_move.get("cites", [])

    @property
    def source(self) -> str:
        """The probe that it answers, or else who wrote it."""
        return self.as_probe.get("probe", self.role)

    @property
    def marks(self) -> Sequence[str]:
        return self.as_context.get("marks", [])

    @property
    def facts(self) -> payloads.Facts:
        return self.as_context.get("facts") or {}

    @property
    def author(self) -> str | None:
        """Who made this move in a debate: "counted", or a model's name."""
        return self.as_move.get("cast")

    @property
    def evidence_shown(self) -> Sequence[str] | None:
        """The sources of outside evidence that a prior's analyst had seen. Older ledgers do not say."""
        return self.as_prior.get("faced")

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, "kind": self.kind, "role": self.role, "text": self.text, **self.data}


for _view in (name for name in Entry.__annotations__ if name.startswith("as_")):
    setattr(Entry, _view, vars(Entry)["data"])  # the slot itself, which is faster than a property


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

    @property
    def last(self) -> Entry:
        return self.entries[-1]

    @overload
    def append(
        self, kind: Literal["context"], role: Literal["episode"], text: str, **data: Unpack[payloads.Episode]
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["context"], role: EstateRole, text: str, **data: Unpack[payloads.EstateRecord]
    ) -> Entry: ...
    @overload
    def append(
        self,
        kind: Literal["context"],
        role: Literal["exposure"],
        text: str,
        **data: Unpack[payloads.Internet],
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["context"], role: Literal["memory"], text: str, **data: Unpack[payloads.Memory]
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["context"], role: Literal["priors"], text: str, **data: Unpack[payloads.Prior]
    ) -> Entry: ...
    @overload
    def append(
        self,
        kind: Literal["context"],
        role: Literal["runbooks"],
        text: str,
        **data: Unpack[payloads.Runbooks],
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["context"], role: Literal["skill"], text: str, **data: Unpack[payloads.Skill]
    ) -> Entry: ...
    @overload
    def append(
        self,
        kind: Literal["context"],
        role: Literal["story"],
        text: str,
        **data: Unpack[payloads.StoryOutcome],
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["context"], role: Literal["story"], text: str, **data: Unpack[payloads.Story]
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["context"], role: BoundRole, text: str, **data: Unpack[payloads.Bound]
    ) -> Entry: ...
    @overload
    def append(
        self,
        kind: Literal["context"],
        role: Literal["model"],
        text: str,
        **data: Unpack[payloads.ModelFailed],
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["context"], role: Literal["model"], text: str, **data: Unpack[payloads.Reading]
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["context"], role: str, text: str, **data: Unpack[payloads.Context]
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["probe"], role: Literal["executor"], text: str, **data: Unpack[payloads.Probe]
    ) -> Entry: ...
    @overload
    def append(
        self,
        kind: Literal["directive"],
        role: Literal["controller"],
        text: str,
        **data: Unpack[payloads.Start],
    ) -> Entry: ...
    @overload
    def append(
        self,
        kind: Literal["directive"],
        role: Literal["analyst", "model"],
        text: str,
        **data: Unpack[payloads.Request],
    ) -> Entry: ...
    @overload
    def append(
        self, kind: Literal["verdict"], role: Literal["gate"], text: str, **data: Unpack[payloads.Decision]
    ) -> Entry: ...
    def append(self, kind: Kind, role: str, text: str, **data: Any) -> Entry:
        entries = self.entries
        seq, head = len(entries) + 1, entries[-1].hash if entries else ""
        body = orjson.dumps({"role": role, "text": text, **data}).decode()
        entries.append(entry := Entry(seq, kind, role, text, data, body, link(head, seq, kind, body)))
        if self._on_append:
            self._on_append(entry)
        return entry

    def of(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == kind]

    def by(self, role: str) -> list[Mapping[str, Any]]:
        """The data of one role's entries."""
        return [entry.data for entry in self.entries if entry.role == role]

    def citations(self) -> list[payloads.Chunk]:
        """The runbook chunks that were given."""
        return [
            chunk
            for entry in self.entries
            if "chunks" in entry.data and entry.kind == "context"
            for chunk in entry.as_runbooks["chunks"]
        ]
