"""How much sooner several Celery workers clear one tenant's backlog, and the share that stays with one.

For each number of workers the file is stored in a new schema, and judged. The serial share is the time of a
process that finds everything examined ahead, over that of one that works alone.
"""

import subprocess
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from django.db import connection

from aisoc import database
from aisoc.commands import WrongCall
from aisoc.tenancy.models import Tenant
from triage import formats
from triage.evaluation.benches import speed
from triage.evaluation.scratch import scratch_tenant
from triage.intake.ingest import ingest
from triage.investigation import examinations
from triage.investigation.ahead import sharing
from triage.investigation.investigate import due, investigate_all
from triage.models import Episode
from triage.store import history, sql

Verdicts = list[tuple[str, float | None, int]]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="alerts in any format")
    parser.add_argument("--database-url", metavar="URL", required=True, help="a scratch PostgreSQL database")
    parser.add_argument("--redis-url", metavar="URL", required=True, help="a scratch Redis")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2], help="processes (1 2)")


def run(options: dict[str, Any]) -> dict[str, Any]:
    if min(options["workers"]) < 1:
        raise WrongCall("--workers must be 1 or more")
    with _backlog(options) as (tenant, _):
        began = time.perf_counter()
        investigate_all(tenant)
        alone, verdicts = time.perf_counter() - began, _verdicts(tenant)
    figures: dict[str, Any] = {"episodes": len(verdicts), "seconds_alone": round(alone, 1)}
    with _backlog(options) as (tenant, _):
        share = round(_seconds_when_helped(tenant) / alone, 2)
        figures["examined_ahead"] = {"serial_share": share, "verdicts_that_differ": _differ(tenant, verdicts)}
    # Workers take the newest episodes out of turn, unlike a command, so they are compared with each other.
    first: Verdicts = []
    for workers in options["workers"]:
        with _backlog(options) as (tenant, url):
            rate = round(_episodes_a_second(tenant, workers, url, options["redis_url"]))
            first = first or _verdicts(tenant)
            figures[str(workers)] = {
                "episodes_a_second": rate,
                "verdicts_that_differ": _differ(tenant, first),
            }
    return figures


@contextmanager
def _backlog(options: dict[str, Any]) -> Iterator[tuple[Tenant, str]]:
    """With its database's URL. Each run has a schema, since earlier runs' rows would change the plans."""
    schema, given = f"bench_{time.time_ns()}", options["database_url"]
    url = f"{given}{'&' if '?' in given else '?'}options=-csearch_path%3D{schema}"
    with scratch_tenant(given):
        sql.each(f"CREATE SCHEMA {schema}", [()])
    with scratch_tenant(url) as tenant:
        with options["file"].open("rb") as stream:
            ingest(tenant, formats.read_all(stream), "bench")
        database.analyse(history.TABLES)
        yield tenant, url
        sql.each(f"DROP SCHEMA {schema} CASCADE", [()])


def _verdicts(tenant: Tenant) -> Verdicts:
    """Cases are numbered as they turn up, since two runs may number them otherwise."""
    rows = Episode.objects.filter(tenant=tenant).order_by("pk").values_list("disposition", "p_attack", "case")
    cases: dict[int | None, int] = {None: 0}
    return [(disposition, p, cases.setdefault(case, len(cases))) for disposition, p, case in rows]


def _differ(tenant: Tenant, verdicts: Verdicts) -> int:
    return sum(one != other for one, other in zip(_verdicts(tenant), verdicts, strict=True))


def _seconds_when_helped(tenant: Tenant) -> float:
    """Less the time spent waiting for the helper. That is a process of its own, so no cache is shared."""
    examined: dict[int, bytes] = {}
    asked_for, waited = set[int](), 0.0

    def ready(ids: Sequence[int]) -> dict[int, bytes]:
        nonlocal waited
        asked = time.perf_counter()
        parcels = []
        while ahead := [pk for pk, _ in sharing.waiting(tenant, asked_for)][: sharing.MOST]:
            asked_for.update(ahead)
            parcels += pool.submit(_examine, tenant, ahead).result()
        waited += time.perf_counter() - asked
        for _, parcel in parcels:
            examined.update(examinations.unpack(parcel))
        return {pk: examined.pop(pk) for pk in ids if pk in examined}

    connection.close()
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        pool.submit(int).result()  # forks now, while there is no connection to share
        began = time.perf_counter()
        investigate_all(tenant, ready=ready)
        return time.perf_counter() - began - waited


def _examine(tenant: Tenant, ids: list[int]) -> list[sharing.Parcel]:
    return list(sharing.examine(tenant, ids))


def _episodes_a_second(tenant: Tenant, workers: int, database_url: str, redis_url: str) -> float:
    """From the end of the first batch, so that starting up is left out."""
    with tempfile.TemporaryDirectory(prefix="aisoc-workers-") as home:
        environment = speed.environment(Path(home), database_url) | {"REDIS_URL": redis_url}
        command = [*speed.COMMAND, "worker", "--only", "triage", "beat", "--concurrency", str(workers)]
        total = due(tenant).count()
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as worker:
            try:
                while (left := due(tenant).count()) == total:
                    _wait(worker)
                began = time.perf_counter()
                while due(tenant).exists():
                    _wait(worker)
                return left / (time.perf_counter() - began)
            finally:
                worker.terminate()


def _wait(worker: subprocess.Popen[bytes]) -> None:
    if worker.poll() is not None:
        raise WrongCall(f"the worker ended with status {worker.returncode}")
    time.sleep(0.1)
