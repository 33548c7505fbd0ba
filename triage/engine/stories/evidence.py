"""The pieces of evidence about a story. Each is measured here, and `weights` says what it is worth."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log2

from triage.engine import policy
from triage.engine.signals import BY_NAME
from triage.engine.stories.step import Step
from triage.engine.words import clip, count, listing


@dataclass(slots=True)
class Measure:
    value: float = 0
    text: str = ""
    steps: Sequence[Step] = ()


NOTHING = Measure()


@dataclass
class Facts:
    """What is weighed."""

    steps: Sequence[Step]
    combinations: int = 0  # earlier stories with these same rules and signals
    busy_days: int = 0  # earlier days on which its leading account or subject had a story

    @cached_property
    def distinct(self) -> list[Step]:
        """The heaviest step of each behaviour, so that doing a thing again adds nothing."""
        found: dict[tuple[object, ...], Step] = {}
        for step in sorted(self.steps, key=lambda step: (-step.heft, step.episode)):
            found.setdefault(step.kind, step)
        return list(found.values())

    @cached_property
    def acts(self) -> list[Step]:
        """The oddest step of each process and its children, since one command trips several rules."""
        acts: list[Step] = []
        for step in sorted(self.distinct, key=lambda step: -step.odd):
            if not any(_one_act(step, act) for act in acts):
                acts.append(step)
        return acts

    @cached_property
    def measured(self) -> dict[str, "Measure"]:
        return {name: piece.measure(self) for name, piece in PIECES.items()}


def _one_act(step: Step, other: Step) -> bool:
    ids, others = {*step.processes, *step.parents}, {*other.processes, *other.parents}
    return step.subject == other.subject and step.gap(other) <= 10 and not ids.isdisjoint(others)


def _quoted(steps: Iterable[Step]) -> str:
    return listing(list(dict.fromkeys(f"“{clip(step.title, 70)}”" for step in steps)))


def _oddest(facts: Facts) -> Measure:
    step = facts.acts[0]
    return Measure(step.odd, f"{_quoted([step])} on {step.name}: {step.why_odd}", [step])


def _other_odd(facts: Facts) -> Measure:
    if not (others := [step for step in facts.acts[1:] if step.odd]):
        return NOTHING
    value = log2(1 + sum(step.odd for step in others) / policy.ODD_BITS)
    return Measure(
        value, f"{count(len(others), 'other uncommon thing')} came with it: {_quoted(others)}.", others
    )


def _new(facts: Facts) -> Measure:
    if not (new := [step for step in facts.distinct if step.new and not step.young]):
        return NOTHING
    rules = len({step.rule for step in new})
    return Measure(log2(1 + rules), f"Not seen in this form on any host or account: {_quoted(new)}.", new)


def _stranger(facts: Facts) -> Measure:
    step = max(facts.steps, key=lambda step: step.stranger)
    if not step.stranger:
        return NOTHING
    by = f", or from {clip(step.actor, 80)}" if step.actor and step.actor != step.name else ""
    text = f"{_quoted([step])} keeps to the same few hosts and accounts, and is new on {step.name}{by}."
    return Measure(step.stranger, text, [step])


def _origin(facts: Facts) -> Measure:
    step = max(facts.steps, key=lambda step: step.origin)
    return Measure(step.origin, step.why_origin, [step])


def _signals(strength: int) -> Callable[[Facts], Measure]:
    def measure(facts: Facts) -> Measure:
        found = [
            (rarity, name, step)
            for step in facts.steps
            for name, rarity in step.shown.items()
            if step.signals[name] == strength
        ]
        if not found:
            return NOTHING
        shown: dict[str, Step] = {}
        for _, name, step in sorted(found, key=lambda each: -each[0]):
            shown.setdefault(name, step)
        # One command may show several techniques, and is still one command.
        by_step = {step.episode: step.shown[name] for name, step in reversed(shown.items())}
        said = [f"{BY_NAME[n].sentence.rstrip('.')} ({BY_NAME[n].technique})." for n in shown if n in BY_NAME]
        more = f" And {len(said) - 3} more." if len(said) > 3 else ""
        value = log2(1 + sum(by_step.values()))
        return Measure(value, " ".join(said[:3]) + more, list(shown.values()))

    return measure


def _rated(step: Step) -> float:
    return step.rarity * policy.SEVERITY_WEIGHT.get(step.severity, 0)


def _severity(facts: Facts) -> Measure:
    rated = sorted({s.rule: s for s in sorted(facts.distinct, key=_rated)}.values(), key=_rated, reverse=True)
    text = f"The sensor rates {_quoted(rated[:1])} {rated[0].severity}, and it is uncommon here."
    return Measure(log2(1 + sum(map(_rated, rated))), text, rated[:1])


def _tactics(facts: Facts) -> Measure:
    if len(facts.steps) == 1:
        return NOTHING
    by_tactic = {step.tactic: step for step in sorted(facts.distinct, key=lambda s: s.rarity) if step.tactic}
    steps = sorted(by_tactic.values(), key=lambda step: step.start)
    value = sum(step.rarity for step in steps) - max((step.rarity for step in steps), default=0)
    named = listing([step.tactic.replace("-", " ") for step in steps], 6)
    return Measure(log2(1 + value), f"It spans several stages of an attack: {named}.", steps)


def _sensors(facts: Facts) -> Measure:
    if len(facts.steps) == 1:
        return NOTHING
    by_sensor = {step.sensor: step for step in reversed(facts.distinct)}
    text = f"Independent sensors saw it: {listing(sorted(by_sensor), 5)}."
    return Measure(log2(len(by_sensor)), text, list(by_sensor.values()))


def _moved(facts: Facts) -> Measure:
    if len(facts.steps) == 1:
        return NOTHING
    subjects = {step.subject: step.name for step in facts.steps}
    moves = [step for step in facts.steps if any(source in subjects for source in step.sources)]
    told = [f"{subjects[s]} to {step.name}" for step in moves for s in step.sources if s in subjects]
    return Measure(bool(moves), f"It moves on: from {listing(list(dict.fromkeys(told)))}.", moves)


def _spray(facts: Facts) -> Measure:
    step = max(facts.steps, key=lambda step: step.spray)
    value = min(3, log2(2 * step.spray / policy.SPRAY_ACCOUNTS)) if step.spray else 0
    return Measure(value, f"One address failed against {count(step.spray, 'account')}.", [step])


def _broke_in(facts: Facts) -> Measure:
    if not (steps := [step for step in facts.steps if step.broke_in]):
        return NOTHING
    who = listing(list(dict.fromkeys(step.name for step in steps)))
    return Measure(True, f"A sign-in to {who} succeeded from where many had just failed.", steps)


def _echo(facts: Facts) -> Measure:
    steps = [step for step in facts.steps if step.echo]
    return Measure(bool(steps), steps[0].echo if steps else "", steps)


def _blocked(facts: Facts) -> Measure:
    return Measure(all(step.failed for step in facts.steps), "All of it failed or was blocked.")


def _minor(facts: Facts) -> Measure:
    text = (
        "All of it is minor traffic under rules that the estate knows, and what is asked for always varies."
    )
    return Measure(all(step.minor for step in facts.steps), text)


def _familiar(facts: Facts) -> Measure:
    text = f"The same alerts came together {count(facts.combinations, 'time')} before, with no attack found."
    enough = facts.combinations > 1  # one other story, which nobody may have judged, excuses nothing
    return Measure(min(5, log2(1 + facts.combinations)) * enough, text)


def _busy(facts: Facts) -> Measure:
    lead = facts.distinct[0]
    who = lead.actor if lead.account and lead.actor else lead.name
    text = f"{clip(who, 80)} did uncommon things on {count(facts.busy_days, 'earlier day')} too."
    return Measure(min(4, log2(1 + facts.busy_days)), text)


@dataclass(frozen=True)
class Piece:
    question: str
    measure: Callable[[Facts], Measure]
    part: str  # of the design, for the ablation
    sign: int = 1  # a fit may shrink a weight to nothing, but never turn it round


PIECES = {
    "decisive_signals": Piece("Is any of it hardly ever innocent?", _signals(policy.DECISIVE), "signals"),
    "strong_signals": Piece("Is any of it seldom innocent?", _signals(policy.STRONG), "signals"),
    "weak_signals": Piece("Does it use techniques that attackers share?", _signals(policy.WEAK), "signals"),
    "severity": Piece("How do the sensors rate it?", _severity, "severity"),
    "oddest": Piece("How odd is its oddest step?", _oddest, "prevalence"),
    "other_odd": Piece("What else is odd?", _other_odd, "prevalence"),
    "new": Piece("Is any of it new to the estate?", _new, "prevalence"),
    "stranger": Piece("Is it out of place?", _stranger, "prevalence"),
    "new_origin": Piece("Did the account come from somewhere new?", _origin, "origins"),
    "spray": Piece("Did one address try many accounts?", _spray, "attempts"),
    "broke_in": Piece("Did guessing succeed?", _broke_in, "attempts"),
    "tactics": Piece("Does it span several tactics?", _tactics, "breadth"),
    "sensors": Piece("Did several sensors see it?", _sensors, "breadth"),
    "moved": Piece("Does it move between hosts?", _moved, "breadth"),
    "echo": Piece("Does it share something rare with another attack?", _echo, "breadth"),
    "blocked": Piece("Was it stopped?", _blocked, "attempts", -1),
    "minor": Piece("Is it mere traffic?", _minor, "familiarity", -1),
    "familiar": Piece("Is this combination familiar?", _familiar, "familiarity", -1),
    "busy": Piece("Is its subject always doing something new?", _busy, "familiarity", -1),
}


def measures(facts: Facts) -> dict[str, Measure]:
    return facts.measured
