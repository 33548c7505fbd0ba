"""One investigation with the counted cast: controller, debate, gate."""

from dataclasses import dataclass

from triage.engine import gate
from triage.engine.controller import ATTACK, BENIGN, Controller
from triage.engine.counted import CountedCast, leading_hypothesis
from triage.engine.debate import Limits, debate
from triage.engine.ledger import Ledger


@dataclass(slots=True)
class Finding:
    ledger: Ledger
    decision: gate.Decision
    p_attack: float
    hypothesis: str


def conclude(controller: Controller, limits: Limits) -> Finding:
    """Debates the evidence that the controller has gathered, and records the gate's decision."""
    ledger = controller.ledger
    verdict = debate(
        CountedCast(controller), ledger, lambda asked: controller.probe(asked.probe, asked.arguments), limits
    )
    sides = controller.sides
    decision = gate.decide(ledger.entries, verdict.data["stance"], sides[ATTACK], sides[BENIGN])
    attack = decision.disposition == "escalate" or sides[ATTACK] >= sides[BENIGN]
    hypothesis = leading_hypothesis(controller, ATTACK if attack else BENIGN)
    p_attack = decision.p_attack(round(sides[ATTACK], 6))
    beliefs = {name: round(p, 3) for name, p in controller.belief.items() if p >= 0.005}
    decision.record(ledger, p_attack=p_attack, hypothesis=hypothesis, beliefs=beliefs)
    return Finding(ledger, decision, p_attack, hypothesis)
