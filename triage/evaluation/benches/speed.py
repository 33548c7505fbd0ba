"""Time ingest and triage against a floor: `json.loads` and `executemany` into a bare SQLite table.

The commands run as they would for a user, start-up included, each in an empty home with no model.
"""

import gzip
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from aisoc.commands import WrongCall

COMMAND = [sys.executable, "-c", "from aisoc.cli import main; main()"]
TIME_FIELDS = ("@timestamp", "timestamp")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="Wazuh alerts as JSON lines, plain or gzipped"
    )
    parser.add_argument("--copies", type=int, default=10, help="time-shifted copies to run on (10)")
    parser.add_argument(
        "--database-url", metavar="URL", help="a scratch PostgreSQL database to use instead of SQLite"
    )


def run(options: dict[str, Any]) -> dict[str, Any]:
    if options["copies"] < 1:
        raise WrongCall("--copies must be 1 or more")
    with tempfile.TemporaryDirectory(prefix="aisoc-speed-") as scratch:
        folder = Path(scratch)
        one, many = folder / "one.jsonl", folder / "many.jsonl"
        write_copies(options["file"], one, 1)
        alerts = write_copies(options["file"], many, options["copies"])
        least = floor(many, folder / "floor.sqlite3")
        figures: dict[str, Any] = {"alerts": alerts, "input_mb": _mb(many), "floor_seconds": round(least, 2)}
        for command in ("ingest", "triage"):
            small = measure(command, one, folder / f"{command}-one", options["database_url"])
            large = measure(command, many, folder / f"{command}-many", options["database_url"])
            figures[command] = large | {
                "times_the_floor": round(large["seconds"] / least, 2),
                "times_one_copy": round(large["seconds"] / small["seconds"], 2),
            }
        return figures


def write_copies(source: Path, target: Path, copies: int) -> int:
    """Each copy follows the one before by a whole number of days."""
    times = [_time(record) for record in _records(source)]
    if not times:
        raise WrongCall(f"{source}: holds no alerts")
    span = timedelta(days=(max(times) - min(times)).days + 1)
    with target.open("w", encoding="utf-8") as lines:
        for copy in range(copies):
            for record in _records(source):
                for holder in (record, record.get("data", {})):
                    for name in TIME_FIELDS:
                        if isinstance(holder.get(name), str):
                            holder[name] = (datetime.fromisoformat(holder[name]) + copy * span).isoformat()
                lines.write(json.dumps(record) + "\n")
    return len(times) * copies


def _records(source: Path) -> Iterator[dict[str, Any]]:
    number = 0
    try:
        with (gzip.open if source.suffix == ".gz" else open)(source, "rt", encoding="utf-8") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007  the error names it
                if line.strip():
                    _time(record := json.loads(line))
                    yield record
    except OSError as error:
        raise WrongCall(f"{source}: {error.strerror or error}") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise WrongCall(f"{source}: line {number} is not a Wazuh alert with a time") from error


def _time(record: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(record.get(TIME_FIELDS[0]) or record.get(TIME_FIELDS[1], ""))


def floor(source: Path, database: Path) -> float:
    began = time.perf_counter()
    with closing(sqlite3.connect(database)) as bare, bare, source.open(encoding="utf-8") as lines:
        bare.execute("CREATE TABLE alert (id TEXT, line TEXT)")
        bare.executemany(
            "INSERT INTO alert VALUES (?, ?)", ((json.loads(line).get("id"), line) for line in lines)
        )
    return time.perf_counter() - began


def environment(home: Path, database_url: str | None) -> dict[str, str]:
    return os.environ | {
        "AISOC_HOME": str(home),
        "AISOC_MODEL": "none",
        "AISOC_LOG_LEVEL": "error",
        "DATABASE_URL": database_url or "",
        "REDIS_URL": "",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }


def measure(command: str, source: Path, home: Path, database_url: str | None) -> dict[str, float]:
    tenant = f"speed-{time.time_ns()}"
    began = time.perf_counter()
    child = subprocess.Popen(
        [*COMMAND, command, str(source), "--tenant", tenant],
        env=environment(home, database_url),
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise WrongCall(f"aisoc {command} ended with status {child.returncode}")
    figures = {
        "seconds": round(time.perf_counter() - began, 2),
        "peak_mb": round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)),
    }
    return figures if database_url else figures | {"database_mb": _mb(*home.glob("*.sqlite3*"))}


def _mb(*paths: Path) -> float:
    return round(sum(path.stat().st_size for path in paths) / 1e6, 1)
