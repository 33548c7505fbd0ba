"""What an episode costs in estates of few and of many hosts, where every alert is its own episode.

Each estate gets the same number of alerts a day. After two days of history, a quiet day is stored and
judged against the clock, and then a day on which a fifth of the alerts are attacks. Before and after
that day, single attacks are timed from their arrival to their case.
"""

import random
import time
from argparse import ArgumentParser
from collections.abc import Iterable
from io import BytesIO
from statistics import median
from typing import Any

from aisoc.commands import WrongCall
from aisoc.tenancy.models import Tenant
from triage import formats
from triage.engine.words import DAY, HOUR
from triage.evaluation import wide
from triage.evaluation.scratch import scratch_tenant
from triage.intake.ingest import ingest
from triage.investigation.investigate import investigate_all
from triage.models import Case, Episode

HISTORY = 2  # days
HOSTILE = 0.2
SINGLES = 9


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--hosts", type=int, nargs="+", default=[200, 2000, 10_000], help="200 2000 10000")
    parser.add_argument("--alerts", type=int, default=10_000, help="on each day (10,000)")
    parser.add_argument(
        "--database-url", metavar="URL", help="a scratch PostgreSQL database to use instead of SQLite"
    )


def run(options: dict[str, Any]) -> dict[str, Any]:
    if min(options["alerts"], *options["hosts"]) < 1:
        raise WrongCall("--hosts and --alerts must be 1 or more")
    figures = {}
    for hosts in options["hosts"]:
        with scratch_tenant(options["database_url"], durable=True) as tenant:
            figures[str(hosts)] = _estate(tenant, hosts, options["alerts"])
    least = figures[str(min(options["hosts"]))]["quiet"]["seconds"]
    for each in figures.values():
        each["quiet_times_the_fewest_hosts"] = round(each["quiet"]["seconds"] / least, 2)
    return figures


def _estate(tenant: Tenant, hosts: int, alerts: int) -> dict[str, Any]:
    for day in range(HISTORY):
        _timed(tenant, wide.day(day, hosts, alerts))
    quiet = _day(tenant, wide.day(HISTORY, hosts, alerts))
    few = _singles(tenant, HISTORY + 1)
    escalating = _day(tenant, wide.day(HISTORY + 2, hosts, alerts, HOSTILE))
    many = _singles(tenant, HISTORY + 3)
    return {
        "quiet": quiet,
        "escalating": escalating | {"times_quiet": round(escalating["seconds"] / quiet["seconds"], 2)},
        "one_attack_among_few": few,
        "one_attack_among_many": many | {"times_few": round(many["seconds"] / few["seconds"], 2)},
    }


def _day(tenant: Tenant, lines: Iterable[bytes]) -> dict[str, float]:
    episodes = Episode.objects.filter(tenant=tenant)
    escalated = episodes.filter(disposition="escalate")
    before = episodes.count(), escalated.count()
    storing, judging = _timed(tenant, lines)
    made = episodes.count() - before[0]
    return {
        "episodes": made,
        "escalated": escalated.count() - before[1],
        "seconds": round(storing + judging, 3),
        "judging_seconds": round(judging, 3),
        "episodes_a_second": round(made / (storing + judging)),
    }


def _singles(tenant: Tenant, day: int) -> dict[str, float]:
    cases, draw = Case.objects.filter(tenant=tenant, status__in=Case.ACTIVE).count(), random.Random(-day)
    start = wide.MONDAY + day * DAY
    attacks = (wide.attack(start + n * HOUR / 10, f"spare-{day}-{n}", draw) for n in range(SINGLES))
    return {"open_cases": cases, "seconds": round(median(sum(_timed(tenant, [a])) for a in attacks), 4)}


def _timed(tenant: Tenant, lines: Iterable[bytes]) -> tuple[float, float]:
    """The seconds for reading and storing, and for judging."""
    body, began = BytesIO(b"".join(lines)), time.perf_counter()
    ingest(tenant, formats.read_all(body), "bench")
    stored = time.perf_counter()
    investigate_all(tenant)
    return stored - began, time.perf_counter() - stored
