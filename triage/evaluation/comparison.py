"""Scores several strategies' calls on one sample, and compares each with a reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triage.evaluation.sampling import Row
from triage.evaluation.statistics import Confusion, mcnemar, paired_bootstrap, rate


@dataclass(frozen=True)
class Call:
    """What one strategy made of one alert, and what that cost."""

    kept: bool
    failure: str = ""
    tokens: int = 0
    model_calls: int = 0
    probe_calls: int = 0
    seconds: float = 0


def compare(
    sample: Sequence[Row], calls: Mapping[str, Sequence[Call]], reference: str, seed: int
) -> dict[str, Any]:
    attacks = [bool(row.attack) for row in sample]
    kept = {name: [call.kept for call in its] for name, its in calls.items()}
    right = {
        name: [call == attack for call, attack in zip(its, attacks, strict=True)]
        for name, its in kept.items()
    }
    scores = {}
    for name, its in calls.items():
        confusion = Confusion.of(attacks, kept[name])
        _, low, high = paired_bootstrap(attacks, kept[name], [False] * len(sample), seed=seed)
        scores[name] = {
            "f1": {"value": round(confusion.f1, 4), "low": round(low, 4), "high": round(high, 4)},
            **confusion.rates(),
            "confusion": vars(confusion),
            "recall_by_step": _by_step(sample, kept[name]),
            "failures": sum(bool(call.failure) for call in its),
            "an_alert": {
                cost: round(sum(getattr(call, cost) for call in its) / len(its), 2)
                for cost in ("tokens", "model_calls", "probe_calls", "seconds")
            },
        }
        if name != reference:
            gap = paired_bootstrap(attacks, kept[name], kept[reference], seed=seed)
            scores[name]["against_reference"] = {
                "mcnemar_p": mcnemar(right[name], right[reference]),
                "f1_difference": dict(zip(("value", "low", "high"), (round(x, 4) for x in gap), strict=True)),
            }
    return scores


def _by_step(sample: Sequence[Row], kept: Sequence[bool]) -> dict[str, Any]:
    steps: dict[str, list[bool]] = {}
    for row, call in zip(sample, kept, strict=True):
        if row.attack:
            steps.setdefault(row.step or "unnamed", []).append(call)
    return {step: rate(sum(calls), len(calls)) for step, calls in sorted(steps.items())}


def plot(scores: Mapping[str, Any], title: str, path: Path) -> None:
    """A row for each strategy: quality with its intervals, then cost."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 1.4 + 0.3 * len(scores)), layout="constrained")
    *panels, cost = figure.subplots(1, 5, sharey=True)
    rows = range(len(scores))
    labels = {
        "f1": "F1",
        "precision": "Precision",
        "recall": "Recall",
        "investigation_load": "Investigation load",
    }
    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        for row, score in zip(rows, scores.values(), strict=True):
            if (found := score[name])["value"] is not None:
                axes.hlines(row, found["low"], found["high"], color="#9db4cf", linewidth=3)
                axes.plot(found["value"], row, "o", color="#1d4f8f")
        axes.set(title=label, xlim=(-0.05, 1.05))
        axes.grid(axis="x", color="#e5e5e5")
    cost.barh(rows, [score["an_alert"]["tokens"] for score in scores.values()], color="#1d4f8f", height=0.5)
    cost.set(title="Tokens an alert", xlim=(0, None))
    panels[0].set_yticks(rows, list(scores))
    panels[0].invert_yaxis()
    figure.suptitle(f"{title}. Bars are 95% intervals.", parse_math=False)
    figure.savefig(path, dpi=110)
