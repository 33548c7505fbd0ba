"""An episode's examination: all that can be done for it without its story. It can pass between processes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

import orjson
import zstandard

from triage.engine.behaviour import Behaviour
from triage.engine.gate import Decision
from triage.engine.investigation import Finding
from triage.engine.ledger_text import Unopened, text_of
from triage.engine.stories.step import Step
from triage.evidence import actor, nearby
from triage.evidence.subject import Subject

_step = attrgetter(*(each.name for each in fields(Step) if each.init))
_decision = attrgetter(*(each.name for each in fields(Decision)))
BEHAVIOUR = Step.__slots__.index("behaviour")


@dataclass(slots=True)
class Examination:
    step: Step | None
    finding: Finding  # how it ends outside any story
    gathered: int  # how many of that ledger's entries came before the debate
    own: Decision  # what the gate made of those
    around: str  # what was escalated around it
    probed_later: bool  # whether the debate asked for more
    # For another process, as `basis` has them:
    basis: list[Any] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    after: Sequence[int] = (0, 0)

    def dumps(self) -> bytes:
        finding = self.finding
        told = (
            self.step and _step(self.step),
            _decision(self.own),
            finding.decision is not self.own and _decision(finding.decision),
            (finding.ledger.head, finding.p_attack, finding.hypothesis, self.gathered),
            (self.around, self.probed_later, self.basis, self.addresses, self.after),
        )
        return orjson.dumps(told, default=list) + b"\t" + text_of(finding.ledger)

    @classmethod
    def loads(cls, data: bytes) -> "Examination":
        told, _, text = data.partition(b"\t")
        step, own, last, (head, p_attack, hypothesis, gathered), rest = orjson.loads(told)
        if step:
            step[BEHAVIOUR] = Behaviour._make(step[BEHAVIOUR])
        own = _decided(*own)
        finding = Finding(Unopened(text, head), _decided(*last) if last else own, p_attack, hypothesis)
        return cls(step and Step(*step), finding, gathered, own, *rest)


def opened(examined: Mapping[int, bytes]) -> dict[int, Examination]:
    """None if any is in another release's form."""
    try:
        return {episode: Examination.loads(data) for episode, data in examined.items()}
    except (ValueError, TypeError, LookupError):
        return {}


def _decided(disposition: str, rule: str, text: str, cites: list[str]) -> Decision:
    return Decision(disposition, rule, text, tuple(cites))


def pack(examined: Mapping[int, bytes]) -> bytes:
    return zstandard.compress(b"\n".join([b"%d %b" % pair for pair in examined.items()]), -1)


def unpack(parcel: bytes) -> dict[int, bytes]:
    lines = (line.partition(b" ") for line in zstandard.decompress(parcel).split(b"\n"))
    return {int(episode): data for episode, _, data in lines}


def around(subject: Subject) -> str:
    """What the probes would find escalated around it."""
    if not subject.amid_escalations:
        return ""
    found = (
        *subject.escalated(("host", subject.host_id)),
        nearby.flood_before(subject),
        actor.escalation_by(subject),
    )
    return " ".join([f"{one.episode}:{one.alerts}" if one else "-" for one in found])
