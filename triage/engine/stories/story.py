"""A story while steps are added to it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from operator import attrgetter

from triage.engine import payloads, policy
from triage.engine.reasons import Reason
from triage.engine.shapes import key
from triage.engine.stories import links
from triage.engine.stories.evidence import Facts
from triage.engine.stories.step import RANK, Step
from triage.engine.stories.weights import Thresholds
from triage.engine.words import HOUR

_start, _end, _floor, _young = map(attrgetter, ("start", "end", "floor", "young"))
_episode, _twins, _family = map(attrgetter, ("episode", "twins", "family"))


_key = lru_cache(1024)(key)


def combination(steps: Iterable[Step]) -> int:
    return _key(*sorted({(s.rule, s.behaviour.operation, s.behaviour.signals) for s in steps}))


@dataclass(eq=False)
class Story:
    id: int  # negative until it is stored
    thresholds: Thresholds  # as they stood when it began, so that a busy day cannot push it out of the queue
    steps: list[Step] = field(default_factory=list)  # those that weigh
    score: float = 0
    disposition: str = "dismiss"
    reason: str = ""
    p_attack: float = 0
    case: int | None = None
    closed: bool = False  # its case is resolved, so it takes no more steps
    confirmed: bool = False  # as an attack
    gathered: bool = False  # its case is one of unrelated things
    repeat: bool = False  # it is in its case because it repeats another story
    follows: int | None = None  # the resolved case that its first step would have joined
    after_attack: bool = False  # that case was an attack
    reading: payloads.Reading | None = None
    raised_by: int | None = None  # a model's debate on its case
    cleared_alike: int = 0  # earlier cases with its leading behaviour that analysts called benign
    facts: Facts = field(default_factory=partial(Facts, ()))
    evidence: dict[str, float] = field(default_factory=dict)  # each piece's value

    @property
    def start(self) -> float:
        return min(map(_start, self.steps))

    @property
    def end(self) -> float:
        return max(map(_end, self.steps))

    @property
    def lead(self) -> Step:
        steps = self.steps
        return steps[0] if len(steps) == 1 else max(steps, key=lambda step: (step.heft, -step.episode))

    @property
    def floor(self) -> str:
        """The disposition that the evidence demands, whatever the score."""
        floors = set(map(_floor, self.steps))
        if self.raised_by or "escalate" in floors:
            return "escalate"
        return "review" if self.after_attack or "review" in floors else ""

    @property
    def bar(self) -> Thresholds:
        """Where its own review begins. What is escalated stays the same."""
        review, escalate = self.thresholds
        if self.cleared_alike and not any(step.hostile for step in self.steps):
            more = policy.LIKE_CLEARED[min(self.cleared_alike, len(policy.LIKE_CLEARED)) - 1]
            return Thresholds(round(min(review + more, escalate), 3), escalate)
        unheard_of = any(step.new_rule and step.severity in policy.SEVERE for step in self.steps)
        if unheard_of and review <= policy.LOWEST_REVIEW:
            return Thresholds(review - policy.ROOM_IN_THE_QUEUE, escalate)
        return self.thresholds

    @property
    def spreading(self) -> bool:
        """Whether it is one host's share of a rollout, and shows nothing hostile."""
        telling = [step for step in self.steps if step.telling] or [self.lead]
        return all(step.rollout for step in telling) and not any(
            step.hostile or step.floor for step in self.steps
        )

    @property
    def near_the_queue(self) -> bool:
        return self.disposition != "dismiss" or self.score >= self.bar.review - policy.READ_WITHIN

    @property
    def alarming(self) -> bool:
        return self.confirmed or (self.disposition == "escalate" and not self.closed and not self.young)

    @property
    def young(self) -> bool:
        return any(map(_young, self.steps))

    @property
    def combination(self) -> int:
        return combination(self.steps)

    @property
    def gist(self) -> int:
        """Changes with what was done, and not with doing it again."""
        return key(
            *sorted(
                {
                    str((s.rule, *s.behaviour, s.shapes, s.why_origin, bool(s.spray), s.broke_in))
                    for s in self.steps
                }
            )
        )

    @property
    def leader(self) -> int:
        lead = self.lead
        return lead.account or lead.subject

    @property
    def ranked(self) -> bool:
        """Whether later stories are compared with it. A rollout would count once for each host."""
        return bool(self.steps) and not self.lead.rollout

    def keys(self) -> dict[int, float]:
        """What later steps find it by, each with when it was last current."""
        steps = sorted(self.steps, key=_end) if len(self.steps) > 1 else self.steps
        found = {key: step.end for step in steps for key in links.offers(step)}
        if self._is_found_by_family:
            found |= {step.family: step.end for step in steps}
        return found

    def bare_keys(self) -> set[int]:
        """As `keys`, without the times, which take far longer."""
        found = set[int]().union(*map(links.offers, self.steps))
        return found.union(map(_family, self.steps)) if self._is_found_by_family else found

    @property
    def _is_found_by_family(self) -> bool:
        return bool(
            self.disposition != "dismiss"
            and not (self.repeat and self.lead.rollout)  # any other repeat may be about to get its own case
            and (self.disposition == "escalate" or self.floor or not self.young)
        )

    def add(self, *steps: Step) -> None:
        episodes = {step.episode for step in steps}
        self.steps = [step for step in self.steps if step.episode not in episodes] + list(steps)
        while len(self.steps) > policy.MOST_STEPS:
            # The latest stays, since the next step links to it.
            twins = Counter([step.kind for step in self.steps])
            worth = [(twins[step.kind] == 1, step.heft, step.end) for step in self.steps[:-1]]
            del self.steps[worth.index(min(worth))]

    def has_no_room_for(self, step: Step) -> bool:
        """Whether it is full, and the step demands no more and is worth no more than the least of its own."""
        if len(self.steps) < policy.MOST_STEPS or RANK[step.floor] > RANK[self.floor]:
            return False
        twins = Counter([other.kind for other in (*self.steps, step)])
        least = min((twins[other.kind] == 1, other.heft) for other in self.steps)
        return (twins[step.kind] == 1, step.heft) <= least

    def add_twin(self, step: Step) -> bool:
        """As `add`, but only if it is full of the step's twins, and would weigh the same afterwards."""
        steps = self.steps
        if len(steps) != policy.MOST_STEPS or self.reading or step.episode in map(_episode, steps):
            return False
        ends = list(map(_end, steps))
        oldest = ends.index(min(ends))
        kept = [*steps[:oldest], *steps[oldest + 1 :], step]
        if set(map(_twins, steps)) != {step.twins} or min(map(_start, kept)) // HOUR != self.start // HOUR:
            return False
        self.steps, self.facts = kept, replace(self.facts, steps=kept)
        return True

    def reason_for(self, step: Step) -> Reason | None:
        if not step.weighs and (self.disposition == "dismiss" or step.floor):
            return None
        for other in sorted(links.within_reach(step, self.steps), key=step.gap):
            if found := links.reason(step, other, self.disposition):
                return found
        return None
