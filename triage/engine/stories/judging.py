"""A story's judgement: the Executor measures the evidence, the roles debate, and the gate decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import isclose

from triage.engine import payloads, policy
from triage.engine.debate import Challenge, Limits, Thesis, Verdict, debate
from triage.engine.executor import Executor, Probe, Result
from triage.engine.gate import Decision
from triage.engine.ledger import Entry, Ledger
from triage.engine.stories import reading
from triage.engine.stories.evidence import PIECES, Facts, Piece, measures
from triage.engine.stories.step import RANK, Step
from triage.engine.stories.story import Story
from triage.engine.stories.weights import Thresholds, Weights
from triage.engine.words import clip, count, duration, listing

NO_HISTORY = "The estate has been watched for less than a day, so nothing shows yet that this is normal."
ROOM = "A severe rule is new to the estate and the queue has room, so review begins lower."
AFTER_ATTACK = "It continues a case that an analyst confirmed as an attack."
ROLLOUT = (
    "The same has just begun on several hosts, as when software is rolled out, and shows nothing hostile."
)
RAISED = "A model that has passed its check debated the case, and found an attack."
MOST_NAMED = 20
ONE_ROUND = Limits(calls=0, rounds=1)


@dataclass(slots=True)
class Judged:
    ledger: Ledger
    decision: Decision
    p_attack: float


def _probe(name: str, piece: Piece) -> Probe:
    def run(facts: Facts) -> Result:
        found = measures(facts)[name]
        episodes = list(dict.fromkeys(step.episode for step in found.steps))[:MOST_NAMED]
        told = {"value": round(float(found.value), 3), "episodes": episodes}
        return Result("found", found.text, facts=told) if told["value"] else Result("empty", "")

    return Probe(name, piece.question, 1, run)


PROBES = {name: _probe(name, piece) for name, piece in PIECES.items()}


def judge(story: Story, weights: Weights) -> Judged:
    ledger, steps = Ledger(), story.steps
    names = list(dict.fromkeys(clip(step.name, 80) for step in sorted(steps, key=lambda step: step.start)))
    over = f" over {duration(story.end - story.start)}" if story.end > story.start else ""
    ledger.append(
        "context",
        "story",
        f"{count(len(steps), 'uncommon step')} on {listing(names)}{over}.",
        story=story.id,
        episodes=[step.episode for step in steps],
        weights=weights.hash,
        review_at=story.bar.review,
        escalate_at=story.thresholds.escalate,
    )
    for step in _demanding(steps)[:3]:
        ledger.append("context", "step", step.because, floor=step.floor, facts={"episodes": [step.episode]})
    if story.after_attack:
        ledger.append("context", "earlier_case", AFTER_ATTACK, floor="review")
    if story.bar < story.thresholds:
        ledger.append("context", "queue", ROOM)
    if story.bar > story.thresholds:
        text = (
            f"Analysts called {count(story.cleared_alike, 'case')} like it benign, so review begins higher."
        )
        ledger.append("context", "feedback", text)
    if story.young:
        ledger.append("context", "history", NO_HISTORY, young=True)
    if story.spreading:
        ledger.append("context", "rollout", ROLLOUT, rollout=True)
    executor = Executor(PROBES, story.facts, ledger)
    for name, found in measures(story.facts).items():
        if found.value and round(found.value, 3):  # a dozen lines of nothing would bury the rest
            executor.run(name, annotate=lambda result, name=name: _worth(weights, name, result))  # type: ignore[misc]
    return _conclude(ledger, story)


def _demanding(steps: Sequence[Step]) -> list[Step]:
    """One of each kind that has a floor, the gravest first. It need not be the heaviest of its kind."""
    found: dict[tuple[object, ...], Step] = {}
    for step in sorted((s for s in steps if s.floor), key=lambda s: (-RANK[s.floor], -s.heft, s.episode)):
        found.setdefault(step.kind, step)
    return list(found.values())


def judge_again(earlier: Ledger, story: Story) -> Judged:
    """With a model's latest word. Nothing is measured anew, so nothing else can move the verdict."""
    measured = takewhile(lambda e: e.kind != "thesis" and e.role not in (reading.ROLE, "debate"), earlier)
    return _conclude(Ledger(measured), story)


def _conclude(ledger: Ledger, story: Story) -> Judged:
    if story.reading:
        heard: payloads.Reading = {**story.reading, "added": reading.added(story.reading)}
        ledger.append("context", "model", reading.sentence(heard), **heard)
    if story.raised_by:
        ledger.append("context", "debate", RAISED, floor="escalate", debate=story.raised_by)
    debaters = StoryDebaters(ledger)
    debate(debaters, ledger, lambda request: None, ONE_ROUND)
    decision, score, p_attack = debaters.decided
    decision.record(ledger, score=score, p_attack=p_attack)
    return Judged(ledger, decision, p_attack)


def _worth(weights: Weights, name: str, result: Result) -> payloads.ProbeNotes:
    return {"weight": weights.weights.get(name, 0), "added": weights.added(name, result.facts["value"])}


def disposition(score: float, thresholds: Thresholds, floor: str, young: bool, spreading: bool) -> str:
    """Spread may turn an escalation into a review. It dismisses nothing: nobody has judged the others."""
    least = floor or ("review" if young else "dismiss")
    most = "review" if spreading else "escalate"
    return max(min(thresholds.disposition(score), most, key=RANK.__getitem__), least, key=RANK.__getitem__)


def _thresholds(entries: Sequence[Entry]) -> Thresholds:
    return Thresholds(entries[0].as_story["review_at"], entries[0].as_story["escalate_at"])


def _weighed(entries: Sequence[Entry]) -> list[Entry]:
    """What added most first, and what took most away last."""
    return sorted([e for e in entries if "added" in e.as_probe], key=lambda entry: -entry.as_probe["added"])


def _demands(entries: Sequence[Entry]) -> list[Entry]:
    return sorted((e for e in entries if "floor" in e.as_bound), key=lambda e: -RANK[e.as_bound["floor"]])


def reading_in(entries: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in entries if "odds" in entry.data), None)


def _score(weighed: Sequence[Entry]) -> float:
    return round(sum(entry.as_probe["added"] for entry in weighed if entry.kind == "probe"), 3)


def moved_in(entries: Sequence[Entry]) -> float:
    """What a model's reading adds to the score that sets the disposition."""
    if heard := reading_in(entries):
        return reading.moved_from(heard.as_reading, _score(_weighed(entries)), _thresholds(entries).escalate)
    return 0


def decide(entries: Sequence[Entry]) -> tuple[Decision, float, float]:
    """The gate for stories, with the counted score and the chance of an attack. It reads only the ledger."""
    thresholds, weighed = _thresholds(entries), _weighed(entries)
    score, heard = _score(weighed), reading_in(entries)
    added, moved = reading.added(heard.as_reading) if heard else 0, moved_in(entries) if heard else 0
    chance = thresholds.chance(score + added)
    demands = _demands(entries)
    young = [entry for entry in entries if entry.as_bound.get("young")]
    floor = demands[0].as_bound["floor"] if demands else ""
    rollout = [entry for entry in entries if entry.as_bound.get("rollout")]
    bounds = (thresholds, floor, bool(young), bool(rollout))
    decided, counted = disposition(score + moved, *bounds), disposition(score, *bounds)
    by_weight = thresholds.disposition(score + moved)
    if rollout:
        chance = min(chance, 0.5)
    if floor == decided and (decided == "escalate" or by_weight != decided):
        chance = max(chance, policy.DIRECT_EVIDENCE_CHANCE) if decided == "escalate" else chance
        return Decision(decided, "step", demands[0].text, (demands[0].id,)), score, chance
    if heard and decided != counted:
        rule = "model_raised" if moved > 0 else "model_closed" if decided == "dismiss" else "model_lowered"
        return Decision(decided, rule, heard.text, (heard.id,)), score, chance
    if decided == "dismiss":
        text = (
            f"It weighs {score:.1f}, and this estate's queue begins at {thresholds.review:.1f}: "
            "stories as odd as this are everyday here."
        )
        return Decision(decided, "light", text, (entries[0].id,)), score, chance
    measured = [entry for entry in weighed if entry is not heard]
    grounds = rollout + [entry for entry in measured[: 2 - len(rollout)] if entry.as_probe["added"] > 0]
    if young and decided == "review":
        return Decision(decided, "no_history", young[0].text, (young[0].id,)), score, chance
    text = " ".join(entry.text for entry in grounds) or "Nothing shows yet that this is normal here."
    return Decision(decided, "weight", text, tuple(entry.id for entry in grounds)), score, chance


def faults(ledger: Ledger) -> Iterator[str]:
    """For the audit: what does not follow from the entries before it."""
    *entries, closing = ledger.entries
    for entry in _weighed(entries):
        if entry.role == reading.ROLE:
            if entry.as_reading["added"] != reading.added(entry.as_reading):
                yield f"{entry.id} adds {entry.as_reading['added']}, which its odds and weight do not"
        elif not isclose(
            entry.as_probe["added"], entry.as_probe["weight"] * entry.facts["value"], abs_tol=1e-3
        ):
            yield f"{entry.id} adds {entry.as_probe['added']}, which is not its weight times its value"
    decision, score, p_attack = decide(entries)
    stated = closing.as_decision
    if decision.disposition != stated["disposition"]:
        yield f"{closing.id} says {stated['disposition']}, but the gate gives {decision.disposition}"
    if not (isclose(score, stated["score"]) and isclose(p_attack, stated["p_attack"], abs_tol=2e-6)):
        yield f"{closing.id} gives a score or a p_attack that its evidence does not"


def _said(entries: Sequence[Entry]) -> tuple[str, list[str]]:
    return " ".join(f"{entry.text} [{entry.id}]" for entry in entries), [entry.id for entry in entries]


class StoryDebaters:
    """The three roles played from the weights, with no model."""

    name = "counted"

    def __init__(self, ledger: Ledger) -> None:
        """It has all of its evidence, and no argument moves the gate."""
        self.decided, self.weighed = decide(ledger.entries), _weighed(ledger.entries)

    def strategist(self, ledger: Ledger, must_commit: bool) -> Thesis:
        (decision, _, chance), weighed = self.decided, self.weighed
        if decision.disposition == "dismiss":
            text, cites = _said([entry for entry in weighed[::-1] if entry.as_probe["added"] < 0][:2])
            return Thesis(
                "benign", f"This looks like everyday work. {text}".strip(), cites, round(1 - chance, 4)
            )
        demands = _demands(ledger.entries)
        text, cites = _said([*demands[:1], *(entry for entry in weighed if entry.as_probe["added"] > 0)][:3])
        opening = (
            "This looks like an attack." if decision.disposition == "escalate" else "This may be an attack."
        )
        return Thesis("attack", f"{opening} {text}".strip(), cites, round(chance, 4))

    def adversary(self, ledger: Ledger, thesis: Entry) -> Challenge:
        weighed, strength = self.weighed, round(1 - thesis.as_thesis["confidence"], 4)
        if thesis.as_thesis["stance"] == "benign":
            against = [entry for entry in weighed if entry.as_probe["added"] > 0]
        else:
            against = [entry for entry in weighed[::-1] if entry.as_probe["added"] < 0]
            against += [
                entry for entry in ledger if entry.as_bound.get("young") or entry.as_bound.get("rollout")
            ]
        if against:
            text, cites = _said(against[:2])
            return Challenge("contradiction", text, cites, strength)
        found = {entry.source for entry in weighed}
        if found.isdisjoint(name for name, piece in PIECES.items() if piece.part == "signals"):
            return Challenge("gap", "No known technique shows in the alerts' content.", [], strength)
        if "sensors" not in found:
            return Challenge("gap", "Only one sensor saw it.", [], strength)
        return Challenge("none", "Nothing in the estate's past explains it.", list(thesis.cites), strength)

    def judge(self, ledger: Ledger, thesis: Entry, challenge: Entry, last: bool) -> Verdict:
        decision, score, _ = self.decided
        thresholds, cites = _thresholds(ledger.entries), list(thesis.cites)
        if decision.rule == "step" and decision.disposition == "escalate":
            text = RAISED if decision.text == RAISED else "One of its steps is enough by itself."
            return Verdict("attack", text, list(decision.cites))
        moved = moved_in(ledger.entries)
        total = f"{score:.1f}" + f", and to {score + moved:.1f} with the model's reading" * bool(moved)
        text = (
            f"The evidence adds up to {total}. In this estate review begins at {thresholds.review:.1f} "
            f"and escalation at {thresholds.escalate:.1f}."
        )
        if decision.disposition == "review":
            return Verdict("undecided", text, cites)
        return Verdict("attack" if decision.disposition == "escalate" else "benign", text, cites)
