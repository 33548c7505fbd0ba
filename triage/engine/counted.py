"""The built-in debaters: the three roles played from the ledger, with no model."""

from triage.engine.controller import ATTACK, BENIGN, Controller
from triage.engine.debate import Challenge, Directive, Request, Thesis, Verdict
from triage.engine.gate import AUTHORISED_SCAN, Decision, by_mark, clearances, decide, failures, story_of
from triage.engine.ledger import Entry, Ledger
from triage.engine.policy import DIRECT_EVIDENCE_CHANCE, Mark
from triage.engine.words import listing

WORTH_A_ROUND = 0.02  # bits
EVIDENCE = ("context", "probe")
AGAINST = {
    BENIGN: {Mark.DANGER, Mark.ESCALATE, Mark.INSTRUCTION, Mark.KEEP, Mark.UNUSUAL},
    ATTACK: {Mark.BENIGN, Mark.CLEARED, Mark.DIGEST},
}
PHRASES = {
    "credential_attack": "an attack on credentials",
    "routine": "routine activity",
    "authorised": "authorised activity",
}


def leading_hypothesis(controller: Controller, side: str) -> str:
    return controller.leading(side)


def phrase(hypothesis: str) -> str:
    return PHRASES.get(hypothesis, hypothesis.replace("_", " "))


def leans_to_attack(decision: Decision, p_attack: float) -> bool:
    if decision.disposition == "review":
        return decision.rule == "story" or p_attack >= 0.5
    return decision.disposition == "escalate"


def _refer(ids: list[str]) -> str:
    return f" [{'] ['.join(ids)}]" if ids else ""


class BuiltInDebaters:
    name = "counted"

    def __init__(self, controller: Controller, decided: Decision | None = None) -> None:
        """`decided` is what the gate makes of the controller's ledger as it stands."""
        self.controller = controller
        self._decided = (controller.ledger, len(controller.ledger.entries), decided)

    def decision(self, ledger: Ledger) -> Decision:
        """The gate's. It is asked again only after new evidence, since no argument moves it."""
        of, read, decided = self._decided
        if decided is None or of is not ledger or any(e.kind in EVIDENCE for e in ledger.entries[read:]):
            decided = decide(ledger.entries)
        self._decided = (ledger, len(ledger.entries), decided)
        return decided

    def strategist(self, ledger: Ledger, must_commit: bool) -> Request | Thesis:
        last = ledger.entries[-1]
        if last.role == "judge" and last.as_directive.get("probe") and not must_commit:
            return Request(last.as_directive["probe"])
        decision, story, marks = self.decision(ledger), story_of(ledger.entries), by_mark(ledger.entries)
        p_attack = story.as_story_outcome["chance"] if story else self.controller.sides[ATTACK]
        direct = marks.get(Mark.DANGER, []) + marks.get(Mark.ESCALATE, [])
        cleared = (clearances(ledger.entries) if Mark.CLEARED in marks else []) + marks.get(Mark.POSTURE, [])
        attack = leans_to_attack(decision, p_attack)
        side = ATTACK if attack else BENIGN
        if attack:
            grounds = direct + ([story] if story else []) + marks.get(Mark.UNUSUAL, [])
        else:
            grounds = cleared + marks.get(Mark.BENIGN, [])
        grounds = list({entry.seq: entry for entry in grounds + self.controller.supporting(side)}.values())[
            :3
        ]
        hypothesis = self.controller.leading(side)
        cites = [entry.id for entry in grounds]
        # One entry's words make the thesis readable; the rest are a click away.
        text = (
            f"This looks like {phrase(hypothesis)}.{f' {grounds[0].text}' if grounds else ''}{_refer(cites)}"
        )
        guides: dict[str, list[str]] = {}
        for chunk in ledger.citations():
            guides.setdefault(chunk["title"], []).append(chunk["marker"])
            cites.append(chunk["marker"])
        if guides:
            cited = [f"“{title}”{_refer(markers)}" for title, markers in guides.items()]
            text += f" For guidance, see {listing(cited, len(cited))}."
        confidence = p_attack if attack else 1 - p_attack
        if direct if attack else cleared:
            confidence = max(confidence, DIRECT_EVIDENCE_CHANCE)
        return Thesis("attack" if attack else "benign", text, cites, round(confidence, 4), hypothesis)

    def adversary(self, ledger: Ledger, thesis: Entry) -> Challenge:
        side = thesis.as_thesis["stance"]
        rival = BENIGN if side == ATTACK else ATTACK
        strength = round(1 - thesis.as_thesis["confidence"], 4)
        grounds = [marker for marker in thesis.cites if marker.startswith("E")]
        if failed := failures(ledger.entries):
            return Challenge("gap", f"{failed[0].text} [{failed[0].id}]", [failed[0].id], max(strength, 0.5))
        for name, gain in self.controller.ranking()[:1]:
            if gain >= WORTH_A_ROUND:
                question = self.controller.executor.probes[name].question
                return Challenge("gap", f"One question is still open. {question}", [], strength, name)
        against = AGAINST[side]
        marked = [e for e in ledger.entries if "marks" in e.data and not against.isdisjoint(e.marks)]
        for entry in (marked or self.controller.supporting(rival, 1.5))[:1]:
            text = f"This speaks against it. {entry.text} [{entry.id}]"
            return Challenge("contradiction", text, [entry.id], max(strength, 0.5 if marked else 0))
        if not grounds:
            return Challenge("gap", "The thesis cites no evidence; it rests on the base rate.", [], 0.5)
        return Challenge("none", f"Checked{_refer(grounds)}: none is contradicted.", grounds, strength)

    def judge(self, ledger: Ledger, thesis: Entry, challenge: Entry, last: bool) -> Verdict | Directive:
        side, wanted = thesis.as_thesis["stance"], challenge.as_challenge.get("probe")
        grounds = [marker for marker in thesis.cites if marker.startswith("E")]
        decision = self.decision(ledger)
        cites = list(decision.cites)
        if decision.rule in ("direct_evidence", "policy"):
            return Verdict("attack", f"The evidence is direct, which is enough.{_refer(grounds)}", grounds)
        if side == BENIGN and (cleared := clearances(ledger.entries)):
            judged = any(entry.role != AUTHORISED_SCAN for entry in cleared)
            why = "An analyst has already judged this." if judged else "The scan was authorised beforehand."
            return Verdict("benign", f"{why}{_refer(grounds)}", grounds)
        if wanted and not last:
            return Directive(f"Run the {wanted} probe before concluding.", [challenge.id], wanted)
        if decision.disposition == "escalate":
            return Verdict("attack", f"It is a step of a story that was escalated.{_refer(cites)}", cites)
        if decision.disposition == "dismiss" or decision.rule == "paused":
            return Verdict("benign", f"The thesis holds.{_refer(grounds)}", grounds)
        if decision.rule == "unexplained":
            return Verdict("undecided", "Finding nothing does not show it to be benign.", grounds)
        return Verdict("undecided", f"A doubt stands.{_refer(cites)}", cites)
