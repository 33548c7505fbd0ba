"""AIDA's protocol: commit to a thesis, challenge it from a separate context, then judge."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, Protocol

from triage.engine import payloads
from triage.engine.grounding import ungrounded
from triage.engine.ledger import Entry, Kind, Ledger

MARKER = re.compile(r"\b(?:KB|E)\d{1,4}\b")
BRACKETS = re.compile(r"\[((?:(?:KB|E)\d{1,4}[,; ]*)+)\]")


@dataclass(frozen=True)
class Limits:
    calls: int = 5  # probes that the Strategist may ask for before it must commit
    rounds: int = 3


@dataclass
class Request:
    probe: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass
class Thesis:
    """What the Strategist commits to. Its private reasoning never enters the ledger."""

    stance: Literal["attack", "benign"]
    text: str
    cites: list[str]
    confidence: float
    hypothesis: str = ""


@dataclass
class Challenge:
    type: Literal["contradiction", "gap", "none"]  # with none, the text says what was checked
    text: str
    cites: list[str]
    strength: float
    probe: str = ""  # what would fill a gap


@dataclass
class Directive:
    text: str
    cites: list[str]
    probe: str = ""


@dataclass
class Verdict:
    stance: Literal["attack", "benign", "undecided"]
    text: str
    cites: list[str]


class Debaters(Protocol):
    """Plays the three roles. Each call sees only the ledger, so each has a context of its own."""

    name: str  # "counted", or the model's name

    def strategist(self, ledger: Ledger, must_commit: bool) -> Request | Thesis: ...

    def adversary(self, ledger: Ledger, thesis: Entry) -> Challenge: ...

    def judge(self, ledger: Ledger, thesis: Entry, challenge: Entry, last: bool) -> Verdict | Directive: ...


def debate(
    debaters: Debaters, ledger: Ledger, run_probe: Callable[[Request], object], limits: Limits
) -> Entry:
    """Runs rounds until the Judge concludes, and returns the entry of its verdict."""
    for round_ in range(1, limits.rounds + 1):
        last = round_ == limits.rounds
        thesis = commit(debaters, ledger, run_probe, limits.calls)
        if thesis is None:
            break
        claim = record(ledger, "thesis", "strategist", thesis, debaters.name, round_)
        challenge = record(
            ledger, "challenge", "adversary", debaters.adversary(ledger, claim), debaters.name, round_
        )
        ruling = debaters.judge(ledger, claim, challenge, last)
        if isinstance(ruling, Verdict):
            return record(ledger, "verdict", "judge", ruling, debaters.name, round_)
        record(ledger, "directive", "judge", ruling, debaters.name, round_)
    undecided = Verdict("undecided", "The debate reached its limits without a conclusion.", [])
    return record(ledger, "verdict", "judge", undecided, debaters.name, round_)


def commit(
    debaters: Debaters, ledger: Ledger, run_probe: Callable[[Request], object], calls: int
) -> Thesis | None:
    """Lets the Strategist probe until it commits. None means that it would not, even when forced."""
    for used in range(calls + 1):
        move = debaters.strategist(ledger, must_commit=used == calls)
        if isinstance(move, Thesis):
            return move
        if used < calls:
            run_probe(move)
    return None


def record(
    ledger: Ledger,
    kind: Kind,
    role: str,
    move: Thesis | Challenge | Directive | Verdict,
    author: str,
    round_: int,
) -> Entry:
    """Writes a move. Citations that resolve to nothing are set apart as invented."""
    text, named = move.text, list(move.cites)
    if author != "counted":  # the built-in debaters quote alerts, whose brackets are not citations
        named += MARKER.findall(" ".join(BRACKETS.findall(text)))
    named = list(dict.fromkeys(named))
    known = _ids(len(ledger.entries))
    if not known.issuperset(named):
        known |= {chunk["marker"] for chunk in ledger.citations()}
    data = _payload(move, payloads.turn(author, round_), [marker for marker in named if marker in known])
    if invented := [marker for marker in named if marker not in known]:
        data["invented"] = invented
    if author != "counted" and (loose := ungrounded(text, ledger)):
        data["ungrounded"] = loose
    return ledger.append(kind, role, text, **data)  # type: ignore[call-overload]  # `_payload` checks it


@lru_cache(64)
def _ids(entries: int) -> frozenset[str]:
    return frozenset(f"E{seq}" for seq in range(1, entries + 1))


def _payload(
    move: Thesis | Challenge | Directive | Verdict, turn: payloads.Turn, cites: list[str]
) -> payloads.Move:
    if isinstance(move, Thesis):
        thesis: payloads.Thesis = {
            **turn,
            "stance": move.stance,
            "cites": cites,
            "confidence": move.confidence,
        }
        if move.hypothesis:
            thesis["hypothesis"] = move.hypothesis
        return thesis
    if isinstance(move, Verdict):
        verdict: payloads.Verdict = {**turn, "stance": move.stance, "cites": cites}
        return verdict
    asking: payloads.Challenge | payloads.Directive
    if isinstance(move, Challenge):
        asking = {**turn, "type": move.type, "cites": cites, "strength": move.strength}
    else:
        asking = {**turn, "cites": cites}
    if move.probe:
        asking["probe"] = move.probe
    return asking
