"""How a run's verdicts compare with labels. Anything not dismissed counts as kept."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

from triage.engine.words import DAY
from triage.evaluation.labels import Label

Judged = tuple[Label, Mapping[str, Any]]  # a label, and its alert's line of `triage --out`


@dataclass
class Tally:
    """Counts, so that sets are pooled by adding them before dividing."""

    caught_alerts: int = 0
    missed_alerts: int = 0
    kept_benign_alerts: int = 0
    attack_bursts: int = 0
    caught_bursts: int = 0
    benign_bursts: int = 0
    kept_benign_bursts: int = 0
    cases: int = 0
    days: float = 0
    missed_steps: list[str] = field(default_factory=list)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def figures(self) -> dict[str, Any]:
        errors = self.missed_alerts + self.kept_benign_alerts
        return {
            "f1": share(2 * self.caught_alerts, 2 * self.caught_alerts + errors),
            "burst_recall": share(self.caught_bursts, self.attack_bursts),
            "attack_bursts": self.attack_bursts,
            "noise_kept": share(self.kept_benign_bursts, self.benign_bursts),
            "benign_bursts": self.benign_bursts,
            "missed_steps": self.missed_steps,
            "cases": self.cases,
            "cases_per_day": round(self.cases / self.days, 1) if self.days else None,
        }


def share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


def judged(labels: Mapping[int, Label], verdicts: Iterable[Mapping[str, Any]]) -> list[Judged]:
    lines = {verdict["record"]: verdict for verdict in verdicts}
    # A labelled record that gave no alert reached nobody, which is a dismissal.
    return [
        (label, lines.get(record, {"disposition": "dismiss", "case": None}))
        for record, label in labels.items()
    ]


def by_age(rows: Sequence[Judged]) -> tuple[list[Judged], list[Judged]]:
    """The first day, when everything is new, and the rest."""
    second_day = min((label.time or 0 for label, _ in rows), default=0) + DAY
    return [r for r in rows if (r[0].time or 0) < second_day], [
        r for r in rows if (r[0].time or 0) >= second_day
    ]


def tally(rows: Sequence[Judged]) -> Tally:
    if not rows:
        return Tally()
    kept = [label for label, verdict in rows if verdict["disposition"] != "dismiss"]
    attacks = [label for label, _ in rows if label.attack]
    caught = [label for label in kept if label.attack]
    hostile = {label.burst for label in attacks}
    times = [label.time or 0 for label, _ in rows]
    return Tally(
        caught_alerts=len(caught),
        missed_alerts=len(attacks) - len(caught),
        kept_benign_alerts=sum(label.label == "benign" for label in kept),
        attack_bursts=len(hostile),
        caught_bursts=len({label.burst for label in caught}),
        benign_bursts=len({label.burst for label, _ in rows if label.label == "benign"} - hostile),
        kept_benign_bursts=len({label.burst for label in kept if label.label == "benign"} - hostile),
        cases=len({verdict["case"] for _, verdict in rows if verdict["disposition"] != "dismiss"}),
        days=max(1, (max(times) - min(times)) / DAY),
        missed_steps=sorted({label.step for label in attacks} - {label.step for label in caught}),
    )
