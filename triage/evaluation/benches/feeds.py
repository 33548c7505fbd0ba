"""Time the import of a large STIX bundle, and triage with and without it.

The indicators are made up and match no alert, so the verdicts stay as they were and only the looking is
timed. The commands run as they would for a user, start-up included, with no model. Since one run differs from
the next by more than the effect, the looking is also timed alone, as `looking_share` of a triage without it.
"""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from hashlib import sha256
from ipaddress import IPv4Address
from pathlib import Path
from statistics import median
from typing import Any
from uuid import UUID

import orjson
from django.utils import timezone

from aisoc.commands import WrongCall
from triage.engine.ledger import Ledger
from triage.evaluation.benches.speed import COMMAND, environment
from triage.evidence.subject import subjects
from triage.fields.times import iso
from triage.investigation.context import indicators
from triage.investigation.investigate import BATCH
from triage.models import Episode

RESERVED = int(IPv4Address("240.0.0.0"))  # no real alert names an address from here on
WRITTEN = 1.7e9
LOOKING = f"import django; django.setup(); from {__name__} import print_looking; print_looking()"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="alerts, in any format")
    parser.add_argument("--indicators", type=int, default=500_000, metavar="N", help="in the bundle (500000)")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="of each triage, in turns (3)")


def run(options: dict[str, Any]) -> dict[str, Any]:
    if options["indicators"] < 1 or options["runs"] < 1:
        raise WrongCall("--indicators and --runs must be 1 or more")
    if missing := [file for file in options["files"] if not file.is_file()]:
        raise WrongCall(f"{missing[0]}: no such file")
    with tempfile.TemporaryDirectory(prefix="aisoc-feeds-") as scratch:
        folder = Path(scratch)
        bundle = folder / "bundle.json"
        write_bundle(bundle, options["indicators"])
        _measure(folder / "without", "estate", "list", "indicators")  # makes the database
        shutil.copytree(folder / "without", folder / "with")
        loading = _measure(folder / "with", "estate", "import", "indicators", str(bundle))
        return {
            "indicators": options["indicators"],
            "bundle_mb": round(bundle.stat().st_size / 1e6),
            "import": loading,
            "triage": {file.name: _triage(folder, file, options["runs"]) for file in options["files"]},
        }


def _triage(folder: Path, file: Path, times: int) -> dict[str, Any]:
    runs: dict[str, list[dict[str, float]]] = {"without": [], "with": []}
    home = folder / "run"
    for _ in range(times):
        for name, found in runs.items():
            shutil.rmtree(home, ignore_errors=True)
            shutil.copytree(folder / name, home)
            found.append(_measure(home, "triage", str(file)))
    looking = float(subprocess.check_output([sys.executable, "-c", LOOKING], env=environment(home, None)))
    before, after = (median(one["cpu_seconds"] for one in found) for found in runs.values())
    return runs | {
        "slowdown": round(after / before - 1, 3),
        "looking_cpu_seconds": round(looking, 2),
        "looking_share": round(looking / before, 3),
    }


def print_looking() -> None:
    """The processor time that it takes to look for indicators in every stored episode, a batch at a time."""
    gc.set_threshold(200_000, 2)  # as the command does
    episodes, spent = list(Episode.objects.order_by("end").values_list("pk", "tenant")), 0.0
    for at in range(0, len(episodes), BATCH):
        batch = subjects(tenant_id := episodes[at][1], [pk for pk, _ in episodes[at : at + BATCH]])
        began, advise = time.process_time(), indicators.adviser(tenant_id, timezone.now())
        for subject in batch:
            advise(subject, Ledger())
        spent += time.process_time() - began
    print(spent)


def write_bundle(path: Path, size: int) -> None:
    with path.open("wb") as out:
        out.write(b'{"type": "bundle", "id": "bundle--00000000-0000-4000-8000-000000000000", "objects": [\n')
        for number in range(size):
            out.write(b",\n" * bool(number) + orjson.dumps(_indicator(number)))
        out.write(b"\n]}\n")


def _indicator(number: int) -> dict[str, Any]:
    """In no order, with ids and times of their own, as a feed has them."""
    digest = sha256(str(number).encode()).hexdigest()
    address = IPv4Address(RESERVED + int(digest[:7], 16) // 2)
    share, written = number % 100, iso(WRITTEN + number)
    if share < 30:
        pattern = f"[ipv4-addr:value = '{address}']"
    elif share < 31:
        pattern = f"[ipv4-addr:value = '{address}/{20 + number // 100 % 9}']"
    elif share < 55:
        pattern = f"[domain-name:value = '{digest[:12]}.invalid']"
    elif share < 75:
        pattern = f"[url:value = 'https://{digest[:10]}.invalid/{digest[10:30]}']"
    elif share < 95:
        pattern = f"[file:hashes.'SHA-256' = '{digest}']"
    else:
        pattern = f"[file:hashes.MD5 = '{digest[:32]}' OR file:hashes.'SHA-256' = '{digest}']"
    return {
        "type": "indicator",
        "spec_version": "2.1",
        "id": f"indicator--{UUID(digest[32:], version=4)}",
        "created": written,
        "modified": written,
        "name": f"Campaign {number % 997}",
        "pattern": pattern,
        "pattern_type": "stix",
        "valid_from": written,
        "valid_until": iso(2 * WRITTEN + number),
        "confidence": 50 + number % 51,
    }


def _measure(home: Path, *arguments: str) -> dict[str, float]:
    began = time.perf_counter()
    child = subprocess.Popen([*COMMAND, *arguments], env=environment(home, None), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise WrongCall(f"aisoc {arguments[0]} ended with status {child.returncode}")
    return {
        "seconds": round(time.perf_counter() - began, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)),
    }
