"""The paper's Algorithm 2, by string matching: 1 for the answer, and less for steps on the way."""

import re

from triage.evaluation.questions.items import Item

DECAY = 0.4


def is_exact(item: Item, submitted: str | None) -> bool:
    return (submitted or "").strip().casefold() == item.answer.strip().casefold()


def reward(item: Item, submitted: str | None, steps: bool = True) -> float:
    if is_exact(item, submitted):
        return 1
    if not steps:
        return 0
    earlier = reversed(item.solution[:-1])
    return sum(DECAY**back for back, step in enumerate(earlier, 1) if _reached(item, step, submitted or ""))


def _reached(item: Item, step: str, submitted: str) -> bool:
    """Repeating what the question gave is no progress."""
    given = f"{item.context} {item.question}"
    return any(
        _holds(submitted, value) and not _holds(given, value) for value in re.findall(r"`([^`]+)`", step)
    )


def _holds(text: str, value: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(value)}(?![\w-])", text, re.I))
