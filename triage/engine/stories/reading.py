"""What a model's reading adds to a story, and how much of that may move its disposition."""

from enum import StrEnum
from math import exp

from triage.engine import payloads, policy
from triage.engine.words import chance

ROLE = "model"


class May(StrEnum):
    """Each includes those before it."""

    SHOW = "show"
    RANK = "rank"
    RAISE = "raise"
    CLOSE = "close"


def added(reading: payloads.Reading) -> float:
    """To the score by which the story is ranked."""
    if reading["may"] == May.SHOW:
        return 0
    worth = reading["weight"] * (reading["odds"] - reading["base"])
    least = 0 if reading["guarded"] else -policy.MOST_FROM_A_READING
    return round(min(max(worth, least), policy.MOST_FROM_A_READING), 3) + 0.0


def moved(reading: payloads.Reading) -> float:
    """To the score that sets the disposition. Odds that harmless stories reach too raise nothing."""
    worth = added(reading)
    if worth < 0:
        return worth if reading["may"] == May.CLOSE else 0
    allowed = reading["may"] in (May.RAISE, May.CLOSE) and reading["odds"] > reading["raises_above"]
    return worth if allowed else 0


def moved_from(reading: payloads.Reading | None, score: float, escalate_at: float) -> float:
    """As `moved`, for a story with that score. An escalation calls someone at once, so it takes more."""
    if reading is None:
        return 0
    if reading.get("only_to_review") and score < escalate_at:
        return min(moved(reading), round(escalate_at - score - 0.001, 3))
    return moved(reading)


def sentence(reading: payloads.Reading) -> str:
    if reading["exact"]:
        said = f"gave odds of {chance(1 / (1 + exp(-reading['odds'])))} that it is an attack"
    else:
        said = f"called it {'an attack' if reading['odds'] > 0 else 'harmless'}"
    said = f"{reading['model']} read the story and {said}."
    if reading["may"] == May.SHOW:
        return f"{said} That carries no weight until the model has passed its check, out of shadow mode."
    if reading["odds"] > reading["base"]:
        return f"{said} Its check shows that it says so more often of attacks."
    if reading["guarded"]:
        return f"{said} That takes nothing away, since {reading['guarded']}."
    return f"{said} Its check shows that it says so more often of harmless stories."
