"""Counted likelihood tables: what each probe returns under each hypothesis."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from itertools import compress
from math import log2
from operator import mul
from typing import Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field

Observation = tuple[str, str]  # a probe and its outcome
Belief = dict[str, float]
OTHER = "other"
HINT_ODDS = 8  # how much likelier than its siblings a hint makes a hypothesis


class Counts(BaseModel):
    """The stored form of the tables."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    version: int = 1
    # Hypotheses that call for the same action share a side. Ranking and stopping work on sides.
    sides: dict[str, str]
    prior: dict[str, float] = {}  # by side; equal where absent
    priors: dict[str, dict[str, float]] = {}  # by hint, such as a tenant's rule: it replaces `prior`
    hints: dict[str, str] = {}  # a word known beforehand, such as a tactic, and the hypothesis it favours
    outcomes: dict[str, list[str]]  # by probe
    counts: dict[str, dict[str, dict[str, float]]] = {}  # by probe, hypothesis and outcome
    # Probes are correlated, so each likelihood is raised to a fitted power; 1 where absent.
    weights: dict[str, float] = {}
    smoothing: float = Field(default=0.01, gt=0, lt=1)
    borrow: float = Field(default=0.0, ge=0)  # how many counts of its side's pooled row each hypothesis gets


class Tables:
    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        self.sides = counts.sides
        # Without defaults, so that a field added later leaves old hashes as they were.
        stored = {"format": counts.format, **counts.model_dump(exclude_defaults=True)}
        self.content = orjson.dumps(stored, option=orjson.OPT_SORT_KEYS).decode()
        self.hash = sha256(self.content.encode()).hexdigest()[:32]
        self.likelihood = {
            probe: {hypothesis: self._row(probe, hypothesis) for hypothesis in self.sides}
            for probe in counts.outcomes
        }
        self._columns = {p: {o: self._column(p, o) for o in its} for p, its in counts.outcomes.items()}
        self._members = [
            [its == s for its in self.sides.values()] for s in dict.fromkeys(self.sides.values())
        ]
        # Most episodes follow one of a few hundred paths, so the arithmetic is done once for each.
        self.belief = lru_cache(20_000)(self._belief)
        self.by_side = lru_cache(20_000)(self._by_side)
        self.gain = lru_cache(50_000)(self._gain)
        self.ratio = lru_cache(None)(self._ratio)

    @classmethod
    def from_json(cls, content: str | bytes) -> "Tables":
        return cls(Counts.model_validate_json(content))

    def knows(self, probe: str, outcome: str | None) -> bool:
        return outcome in self.counts.outcomes.get(probe, ())

    def chances(self, belief: Belief, probe: str) -> dict[str, float]:
        rows = self.likelihood[probe]
        return {o: sum(p * rows[h][o] for h, p in belief.items()) for o in self.counts.outcomes[probe]}

    def _row(self, probe: str, hypothesis: str) -> dict[str, float]:
        """A hypothesis with no counts on its side, such as `other`, finds every outcome as likely."""
        outcomes, counted = self.counts.outcomes[probe], self.counts.counts.get(probe, {})
        pooled: Counter[str] = Counter()
        for sibling, row in counted.items():
            if self.sides[sibling] == self.sides[hypothesis]:
                pooled.update(row)
        share = self.counts.borrow / (pooled.total() or 1)
        seen = {o: counted.get(hypothesis, {}).get(o, 0) + share * pooled[o] for o in outcomes}
        total, smoothing = sum(seen.values()), self.counts.smoothing
        if not total:
            return dict.fromkeys(outcomes, 1 / len(outcomes))
        return {o: (1 - smoothing) * n / total + smoothing / len(outcomes) for o, n in seen.items()}

    def _belief(self, hints: tuple[str, ...], seen: tuple[Observation, ...]) -> Belief:
        if not seen:
            favoured = {self.counts.hints.get(hint) for hint in hints}
            odds = {h: HINT_ODDS if h in favoured else 1.0 for h in self.sides}
            totals = self._summed(odds)
            prior = next((self.counts.priors[h] for h in hints if h in self.counts.priors), self.counts.prior)
            return _normalised({h: prior.get(s, 1) * odds[h] / totals[s] for h, s in self.sides.items()})
        probe, outcome = seen[-1]
        rows, weight = self.likelihood[probe], self.counts.weights.get(probe, 1)
        return _normalised(
            {h: p * rows[h][outcome] ** weight for h, p in self.belief(hints, seen[:-1]).items()}
        )

    def _by_side(self, hints: tuple[str, ...], seen: tuple[Observation, ...]) -> Belief:
        return self._summed(self.belief(hints, seen))

    def _gain(self, hints: tuple[str, ...], seen: tuple[Observation, ...], probe: str) -> tuple[float, str]:
        """The expected information gain in bits, and the likeliest outcome."""
        if probe not in self.likelihood:
            return 0.0, ""
        belief = list(self.belief(hints, seen).values())
        chances, after = {}, 0.0
        for outcome, (likely, weighted) in self._columns[probe].items():
            chance = chances[outcome] = sum(map(mul, belief, likely))
            scores = list(map(mul, belief, weighted))
            total = sum(scores)
            after += chance * _entropy([sum(compress(scores, side)) / total for side in self._members])
        gain = max(0.0, _entropy(self.by_side(hints, seen).values()) - after)
        return gain, max(chances, key=chances.__getitem__)

    def _column(self, probe: str, outcome: str) -> tuple[list[float], list[float]]:
        """Its likelihood under each hypothesis, and the same as it is counted."""
        likely = [row[outcome] for row in self.likelihood[probe].values()]
        return likely, [p ** self.counts.weights.get(probe, 1) for p in likely]

    def _ratio(self, side: str, probe: str, outcome: str) -> float:
        """How much likelier the outcome is under this side than under its nearest named rival."""
        rows = self.likelihood[probe]
        members = Counter(self.sides.values())
        mean = self._summed({h: rows[h][outcome] / members[s] for h, s in self.sides.items()})
        rivals = [p for rival, p in mean.items() if rival not in (side, OTHER)]
        return mean[side] / max(rivals, default=1)

    def _summed(self, belief: Belief) -> Belief:
        totals = dict.fromkeys(self.sides.values(), 0.0)
        for hypothesis, p in belief.items():
            totals[self.sides[hypothesis]] += p
        return totals


def _normalised(scores: Belief) -> Belief:
    total = sum(scores.values())
    return {name: score / total for name, score in scores.items()}


def _entropy(chances: Iterable[float]) -> float:
    return -sum([p * log2(p) for p in chances if p > 0])
