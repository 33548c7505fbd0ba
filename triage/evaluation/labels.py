"""Label files: CSV with `record` and `label`, and optionally `time`, `step`, `burst` and `twin`."""

import csv
import gzip
from pathlib import Path
from typing import NamedTuple

LABELS = ("attack", "benign", "unknown")


class Label(NamedTuple):
    record: int
    time: float | None
    label: str
    step: str
    burst: str
    twin: bool  # a sensor's copy of an attack's alert, labelled benign by its publisher

    @property
    def attack(self) -> bool:
        return self.label == "attack"


class BadLabels(ValueError):
    """Its text names the file, the line and the cause."""


def beside(alerts: Path) -> Path:
    """`NAME.labels.csv.gz` for `NAME.jsonl.gz`."""
    return alerts.with_name(f"{alerts.name.partition('.')[0]}.labels.csv.gz")


def read_labels(path: Path) -> dict[int, Label]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", newline="", encoding="utf-8-sig"
        ) as lines:
            rows = csv.DictReader(lines)
            rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
            if not {"record", "label"} <= set(rows.fieldnames):
                raise BadLabels(f"{path}: the header needs the columns record and label")
            labels = (_label(row, f"{path}: line {rows.line_num}") for row in rows)
            return {label.record: label for label in labels}
    except (OSError, EOFError, UnicodeError, csv.Error) as error:
        raise BadLabels(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _label(row: dict[str, str], place: str) -> Label:
    label = (row["label"] or "").strip().lower()
    if label not in LABELS:
        raise BadLabels(f"{place}: the label {label!r} is not one of {', '.join(LABELS)}")
    try:
        record, time = int(row["record"]), float(row["time"]) if row.get("time") else None
    except (ValueError, TypeError) as error:
        raise BadLabels(f"{place}: record and time must be numbers") from error
    return Label(
        record, time, label, row.get("step") or "", row.get("burst") or f"#{record}", row.get("twin") == "1"
    )
