"""ALERT-BENCH's sample, and the cheap baselines that any strategy should beat."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

HOUR = 3600


class Row(NamedTuple):
    """One alert of a labelled file."""

    record: int
    time: float
    rule: str
    host: str
    severity: str
    attack: bool | None  # None where the label is unknown
    step: str


def stratified(rows: Sequence[Row], size: int, seed: int) -> list[Row]:
    """Keeps the file's mix of classes, attack steps and benign rules, and every step if there is room."""
    steps: dict[str, list[Row]] = defaultdict(list)
    rules: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.attack is not None:
            (steps[row.step] if row.attack else rules[row.rule]).append(row)
    attacks, benign = (sum(map(len, strata.values())) for strata in (steps, rules))
    if not (size := min(size, attacks + benign)):
        return []
    share = max(round(size * attacks / (attacks + benign)), min(len(steps), size // 2))
    rng = random.Random(seed)
    drawn = _draw(steps, share, 1 if share >= len(steps) else 0, rng) + _draw(rules, size - share, 0, rng)
    return sorted(drawn)


def _draw(strata: dict[str, list[Row]], size: int, least: int, rng: random.Random) -> list[Row]:
    """Each place goes to the stratum that is furthest below its share."""
    total = sum(map(len, strata.values()))
    places = dict.fromkeys(sorted(strata), least)
    for _ in range(size - least * len(strata)):
        room = [name for name in places if places[name] < len(strata[name])]
        places[max(room, key=lambda name: size * len(strata[name]) / total - places[name])] += 1
    return [row for name, count in places.items() for row in rng.sample(strata[name], count)]


def baselines(rows: Sequence[Row]) -> dict[str, Callable[[Row], bool]]:
    """Each says whether it keeps an alert."""
    first: dict[tuple[str, str], float] = {}
    labels = Counter((row.rule, row.attack) for row in rows)
    for row in rows:
        first[row.rule, row.host] = min(row.time, first.get((row.rule, row.host), row.time))

    def lookup(row: Row) -> bool:
        """Goes by the labels of the rule's other alerts in the file, which no other strategy may see."""
        return labels[row.rule, True] - bool(row.attack) >= labels[row.rule, False] - (not row.attack)

    return {
        "keep-all": lambda row: True,
        "high-severity": lambda row: row.severity in ("high", "critical"),
        "new-on-host": lambda row: row.time - first[row.rule, row.host] <= HOUR,
        "lookup-by-rule": lookup,
    }
