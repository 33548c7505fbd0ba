"""Time `aisoc triage` on offices' files against a floor, and weigh the database that it leaves.

The floor is `json.loads` and `executemany` of the same lines into a bare SQLite table, the median of five
runs before the command and five after, since a machine's speed drifts.
The command runs as it would for a user, start-up included, in an empty home with no model.
"""

import gzip
import shutil
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from typing import Any

from aisoc.commands import WrongCall
from triage.evaluation.benches import speed
from triage.evaluation.scratch import scratch_tenant
from triage.store import sql


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="JSON lines, plain or gzipped")
    parser.add_argument(
        "--database-url", metavar="URL", help="a scratch PostgreSQL database to use instead of SQLite"
    )


def run(options: dict[str, Any]) -> dict[str, Any]:
    return {path.name: _measured(path, options["database_url"]) for path in options["files"]}


def _measured(path: Path, database_url: str | None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="aisoc-month-") as scratch:
        folder = Path(scratch)
        lines, home = folder / "alerts.jsonl", folder / "home"
        try:
            with (
                (gzip.open if path.suffix == ".gz" else open)(path, "rb") as given,
                lines.open("wb") as plain,
            ):
                shutil.copyfileobj(given, plain)
            floors = _floors(lines)
        except OSError as error:
            raise WrongCall(f"{path}: {error.strerror or error}") from error
        except (ValueError, AttributeError) as error:
            raise WrongCall(f"{path}: not every line is a JSON object") from error
        with lines.open("rb") as stream:
            alerts = sum(1 for _ in stream)
        before = _size(home, database_url)
        figures = speed.measure("triage", lines, home, database_url)
        floor = median(floors + _floors(lines))
        return figures | {
            "alerts": alerts,
            "floor_seconds": round(floor, 2),
            "times_the_floor": round(figures["seconds"] / floor, 1),
            "bytes_an_alert": round((_size(home, database_url) - before) / alerts),
        }


def _floors(lines: Path) -> list[float]:
    found, bare = [], lines.with_name("floor.sqlite3")
    for _ in range(5):
        found.append(speed.floor(lines, bare))
        bare.unlink()
    return found


def _size(home: Path, database_url: str | None) -> int:
    if not database_url:
        return sum(file.stat().st_size for file in home.glob("*.sqlite3*"))
    with scratch_tenant(database_url):
        return int(sql.rows("SELECT pg_database_size(current_database())")[0][0])
