"""One investigation with the built-in debaters: controller, debate, gate."""

from dataclasses import dataclass

from triage.engine import gate
from triage.engine.controller import ATTACK, BENIGN, Controller
from triage.engine.counted import BuiltInDebaters, leans_to_attack
from triage.engine.debate import Limits, debate
from triage.engine.ledger import Ledger


@dataclass(slots=True)
class Finding:
    ledger: Ledger
    decision: gate.Decision
    p_attack: float
    hypothesis: str


def conclude(controller: Controller, limits: Limits, decided: gate.Decision | None = None) -> Finding:
    """Debates the evidence that the controller has gathered, and records the gate's decision.

    `decided` is what the gate makes of the ledger as it stands, if the caller has asked already.
    """
    ledger, debaters = controller.ledger, BuiltInDebaters(controller, decided)
    debate(debaters, ledger, lambda asked: controller.probe(asked.probe, asked.arguments), limits)
    decision = debaters.decision(ledger)
    p_attack = decision.p_attack(gate.chance(ledger.entries, round(controller.sides[ATTACK], 6)))
    hypothesis = controller.leading(ATTACK if leans_to_attack(decision, p_attack) else BENIGN)
    decision.record(ledger, p_attack=p_attack, hypothesis=hypothesis, beliefs=controller.rounded())
    return Finding(ledger, decision, p_attack, hypothesis)
