"""An episode as a story sees it."""

from dataclasses import dataclass, field
from itertools import compress
from operator import attrgetter
from sys import intern
from typing import Any

import orjson

from triage.engine import policy
from triage.engine.behaviour import Behaviour

RANK = {"": 0, "dismiss": 0, "review": 1, "escalate": 2}


@dataclass(slots=True)
class Step:
    episode: int
    subject: int
    name: str  # the subject's
    rule: int
    title: str
    start: float
    end: float
    alerts: int
    behaviour: Behaviour  # the oddest of the episode's
    account: int | None = None
    actor: str = ""
    shapes: int = 0  # how many different commands or targets its alerts have

    # What it weighs
    weighs: bool = False  # else it is quiet, and only a kept story takes it in
    floor: str = ""  # the disposition that its own evidence demands
    because: str = ""  # of the floor
    odd: float = 0  # bits
    why_odd: str = ""
    new: bool = False
    new_rule: bool = False  # its rule has fired on no earlier day, anywhere
    rarity: float = 0  # from 1 for what is new, to 0 for what the estate or the subject does every day
    stranger: float = 0  # bits for where it was done, or by whom
    origin: float = 0  # bits for where the account came from
    why_origin: str = ""
    signals: dict[str, int] = field(default_factory=dict)  # each with its strength
    shown: dict[str, float] = field(default_factory=dict)  # how much each signal counts, from 0 to 1
    severity: str = ""
    sensor: str = ""
    tactic: str = ""
    failed: bool = False
    flood: bool = False
    spray: int = 0  # the accounts that its source has failed against
    broke_in: bool = False  # it succeeded from where many attempts had failed
    echo: str = ""  # what it shares with another story that was escalated
    minor: bool = False  # mere traffic, under a rule that the estate knows
    young: bool = False  # the estate had no history yet

    # What links it
    rollout: bool = False
    roams: bool = False  # its account is used on many hosts, so that alone links nothing
    sources: list[int] = field(default_factory=list)  # the hosts that it came from
    things: list[str] = field(default_factory=list)  # rare ones, if it weighs
    processes: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    network: bool = False  # seen from outside the host, with no account or program
    seldom: bool = False  # its rule is no everyday one
    swollen: bool = False  # well over its usual size
    grave: bool = False
    _heft: float | None = field(default=None, compare=False)
    _kind: tuple[object, ...] | None = field(default=None, init=False, compare=False)
    _family: int | None = field(default=None, init=False, compare=False)
    _text: bytes | None = field(default=None, init=False, compare=False)
    _twins: int | None = field(default=None, init=False, compare=False)
    offers: list[int] | None = field(default=None, init=False, compare=False)  # kept by `links.offers`

    @property
    def hostile(self) -> bool:
        """It shows a strong signal that this estate does not see every day."""
        for name, rarity in self.shown.items():
            if rarity >= policy.HOSTILE and self.signals[name] >= policy.STRONG:
                return True
        return False

    @property
    def family(self) -> int:
        if self._family is None:
            self._family = self.behaviour.family(self.rule)
        return self._family

    @property
    def kind(self) -> tuple[object, ...]:
        """Steps of one kind differ at most in their words."""
        if self._kind is None:
            self._kind = (self.rule, *self.behaviour[:-1])
        return self._kind

    @property
    def heft(self) -> float:
        """How much it stands out, roughly in bits. It orders a story's steps, and sets their reach."""
        if self._heft is None:
            content = max((4 * self.signals[name] * rarity for name, rarity in self.shown.items()), default=0)
            rated = 3 * self.rarity * policy.SEVERITY_WEIGHT.get(self.severity, 0)
            odd = max(self.odd * (1 + self.rarity) / 2, self.origin)
            direct = policy.DIRECT_HEFT * (self.floor == "escalate")
            self._heft = round(odd + content + rated + 8 * self.broke_in + direct, 2)
        return self._heft

    @property
    def twins(self) -> int:
        """The same for steps that differ only in who did them and when, as those of a flood."""
        if self._twins is None:
            self._twins = hash(orjson.dumps(_weighed(self), default=list))
        return self._twins

    @property
    def telling(self) -> bool:
        """In a small estate even a rule's first alert is worth few bits, since there is little to compare."""
        return self.heft >= policy.TELLING or bool(self.spray or self.flood or self.new_rule)

    def repeats(self, other: "Step") -> bool:
        return self.kind == other.kind and self.behaviour.likeness(other.behaviour) >= policy.ALIKE

    def gap(self, other: "Step") -> float:
        if self.start > other.end:
            return self.start - other.end
        return other.start - self.end if other.start > self.end else 0

    def as_json(self) -> dict[str, Any]:
        values = _values(self)
        told = dict(compress(zip(_STORED, values, strict=True), values))
        told.update(name=self.name, title=self.title, start=self.start, end=self.end)  # even if empty
        told["behaviour"] = list(self.behaviour)
        return told

    def as_text(self) -> bytes:
        """`as_json`, encoded. A step does not change once it is in a story, which is saved many times."""
        if self._text is None:
            self._text = bytes(memoryview(orjson.dumps(self.as_json())))  # orjson's own holds a kilobyte
        return self._text

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Step":
        # Keywords are matched far quicker if they are the very strings that the parameters are.
        given = {intern(name): value for name, value in values.items()}
        given["behaviour"] = Behaviour._make(given["behaviour"])
        return cls(**given)


_STORED = Step.__slots__[: Step.__slots__.index("_heft")]
_values = attrgetter(*_STORED)
_weighed = attrgetter(*(n for n in _STORED if n not in ("episode", "start", "end", "actor", "things")))
