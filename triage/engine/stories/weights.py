"""What each piece of evidence adds to a story's score, and the scores at which an analyst is called."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from math import ceil, exp
from typing import Literal, NamedTuple

import orjson
from pydantic import BaseModel, ConfigDict, FiniteFloat

from triage.engine import policy
from triage.engine.words import DAY, HOUR


class Weights(BaseModel):
    """The stored form. A piece that it does not name adds nothing."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal[1] = 1
    weights: dict[str, FiniteFloat]

    @cached_property
    def hash(self) -> str:
        return sha256(orjson.dumps(self.weights, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]

    def __hash__(self) -> int:
        return hash(self.hash)

    def added(self, name: str, value: float) -> float:
        return round(self.weights.get(name, 0) * round(value, 3), 3)

    def score(self, values: Mapping[str, float]) -> float:
        return round(sum([self.added(name, value) for name, value in values.items() if value], 0.0), 3)


class Thresholds(NamedTuple):
    review: float
    escalate: float

    @classmethod
    def at(
        cls,
        hour: float,
        began: float,
        past: Iterable[tuple[float, float]],
        cases_a_day: float,
        first_built: float = 0,
    ) -> "Thresholds":
        """For a story that begins in that hour. `past` gives earlier stories' starts and scores.

        `first_built` is when stories were first made, if the estate is older than that.
        """
        until = hour * HOUR
        if until < began + policy.YOUNG:  # nothing says yet what is everyday here
            return cls(policy.LOWEST_REVIEW, policy.FIRST_DAY_ESCALATION)
        since = cls.since(until, began, first_built)
        scores = sorted((score for start, score in past if since <= start < until), reverse=True)
        return cls.of(scores, (until - since) / DAY, cases_a_day)

    @staticmethod
    def since(until: float, began: float, first_built: float) -> float:
        """From when on stories count."""
        # On the first day everything is new, so its stories serve only until there are others.
        # Scores go on falling while the history is short, so the older half of it is left out.
        age = until - began
        since = began if age < policy.SETTLING else until - min(policy.LOOKS_BACK, age / 2)
        if since < first_built < until:  # the days before had no stories, which does not make them quiet
            return first_built
        return since

    @classmethod
    def of(cls, scores: Sequence[float], days: float, cases_a_day: float) -> "Thresholds":
        """From the scores of the last few days' stories, highest first.

        The more stories an estate has, the likelier that a given score is chance. A lead chooses how many
        are reviewed, which changes nothing about what is escalated.
        """

        def passed_by(a_day: float) -> float:
            place = ceil(a_day * max(days, 0.5))
            score = scores[place] + 0.001 if place < len(scores) else policy.LOWEST_REVIEW
            return min(max(score, policy.LOWEST_REVIEW), policy.HIGHEST_REVIEW)

        escalate = max(passed_by(policy.CASES_A_DAY) + policy.ESCALATION_MARGIN, policy.LOWEST_ESCALATION)
        return cls(round(min(passed_by(cases_a_day), escalate), 3), round(escalate, 3))

    def disposition(self, score: float) -> str:
        return "escalate" if score >= self.escalate else "review" if score >= self.review else "dismiss"

    def chance(self, score: float) -> float:
        """Even odds where escalation begins."""
        return round(1 / (1 + exp(min(50, self.escalate - score))), 6)
