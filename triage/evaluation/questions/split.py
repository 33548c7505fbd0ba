"""A split into training and test questions whose paths overlap little (the paper's appendix D)."""

from collections.abc import Sequence
from itertools import combinations, pairwise
from random import Random

from triage.evaluation.questions.items import Item

TRIALS = 100
FEW = 150  # below it, 70% are test questions
MOST_TESTED = 100


def overlap(one: Sequence[str], other: Sequence[str], alpha: float = 1, beta: float = 1) -> float:
    """The paper's equation 1, over directed edges."""
    first, second = set(pairwise(one)), set(pairwise(other))
    if not first & second:
        return 0
    return alpha * len(first & second) - beta * len(first ^ second) / (len(first) + len(second))


def split(items: list[Item], random: Random, trials: int = TRIALS) -> tuple[list[Item], list[Item], float]:
    """Training questions, test questions and their total overlap: the least of some random splits."""
    size = round(0.7 * len(items)) if len(items) < FEW else MOST_TESTED
    scores = [
        (i, j, score)
        for i, j in combinations(range(len(items)), 2)
        if (score := overlap(items[i].path, items[j].path))
    ]

    def total(tested: set[int]) -> float:
        return sum(score for i, j, score in scores if (i in tested) != (j in tested))

    tested = min((set(random.sample(range(len(items)), size)) for _ in range(trials)), key=total)
    train = [item for number, item in enumerate(items) if number not in tested]
    return train, [items[number] for number in sorted(tested)], total(tested)
