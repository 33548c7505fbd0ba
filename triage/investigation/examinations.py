"""An episode's examination in a form that can pass between processes, and what it rests on."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b

import orjson
import zstandard

from triage.engine.controller import Controller
from triage.engine.gate import Decision
from triage.engine.investigation import Finding
from triage.engine.ledger import Ledger
from triage.engine.stories.step import Step
from triage.engine.words import DAY
from triage.evidence import actor, guessing, nearby, spread
from triage.evidence.subject import Subject
from triage.store import packs


@dataclass(slots=True)
class Examination:
    step: Step | None
    own: Decision  # before any story is heard of
    gathered: int  # how many of the ledger's entries the controller had written by then
    ledger: Ledger
    controller: Controller | None = None  # only in the process that made it
    basis: str = ""
    # For a step that does not weigh: how it ends outside any story, and what was escalated around it then.
    finding: Finding | None = None
    around: str = ""

    def dumps(self) -> bytes:
        end = self.finding and (self.finding.decision, self.finding.p_attack, self.finding.hypothesis)
        step = self.step and self.step.as_json()
        head = orjson.dumps([self.basis, step, self.own, self.gathered, self.ledger.head, end, self.around])
        return b"\t".join((head, packs.text_of(self.ledger)))

    @classmethod
    def loads(cls, data: bytes) -> "Examination":
        head, _, text = data.partition(b"\t")
        basis, step, own, gathered, last, end, around = orjson.loads(head)
        ledger = packs.Unopened(text, last)
        finding = end and Finding(ledger, _decision(**end[0]), *end[1:])
        step = step and Step.from_json(step)
        return cls(step, _decision(**own), gathered, ledger, None, basis, finding, around)


def _decision(disposition: str, rule: str, text: str, cites: list[str]) -> Decision:
    return Decision(disposition, rule, text, tuple(cites))


def pack(examined: Mapping[int, bytes]) -> bytes:
    return zstandard.compress(b"\n".join(b"%d %b" % pair for pair in examined.items()), 1)


def unpack(parcel: bytes) -> dict[int, bytes]:
    lines = (line.partition(b" ") for line in zstandard.decompress(parcel).split(b"\n"))
    return {int(episode): data for episode, _, data in lines}


def basis(subject: Subject, opening: Ledger, rules: str) -> str:
    """All that the probes read and that a verdict, a person or an older alert could change. Empty if that
    is too much to tell. The opening holds the episode's facts and all that the organisation knows.
    """
    held = subject.held_since is not None or subject.signature_id in subject.past.held
    if held or any("origin" in entry.as_context.get("requires", ()) for entry in opening.entries):
        return ""
    own = (subject.host_id, subject.account_id, subject.signature_first_seen, subject.profile.updates)
    history = (
        subject.past.began,
        subject.oddness.estate.edition,
        subject.past.stamps(int(subject.start // DAY), int(subject.as_of // DAY)),
    )
    found = (guessing.of(subject), spread.waking_up(subject), around(subject))
    return _digest(opening.head, rules, own, history, found)


def around(subject: Subject) -> str:
    """What the probes would find escalated around it."""
    if not any(subject.escalated()):
        return ""
    here = list(subject.escalated(("host", subject.host_id)))
    return _digest(here, nearby.flood_before(subject), actor.escalation_by(subject))


def travels(step: Step | None) -> bool:
    """Storing a verdict may record that it names an address, which is then less rare."""
    return not (step and step.weighs and any(thing.startswith("address ") for thing in step.things))


def _digest(*parts: object) -> str:
    return blake2b(orjson.dumps(parts, default=list), digest_size=16).hexdigest()
