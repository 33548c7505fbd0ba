"""The microseconds that storing an alert takes in estates of few and of many laptops, each with its user.

Every laptop is known before the timed part, which is as many alerts in each estate: first as one file, and
then as small posts. A third of the laptops are at home, where they share 250 private addresses.
"""

import random
import time
from argparse import ArgumentParser
from collections.abc import Iterable
from datetime import UTC, datetime
from io import BytesIO
from typing import Any

import orjson

from aisoc.commands import WrongCall
from aisoc.tenancy.models import Tenant
from triage import formats
from triage.engine.words import DAY
from triage.evaluation.scratch import scratch_tenant
from triage.intake.ingest import ingest

MONDAY = datetime(2026, 2, 2, tzinfo=UTC).timestamp()
PROGRAMS = ("ipconfig", "tasklist", "gpupdate", "schtasks")
POST = 10  # alerts


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--hosts", type=int, nargs="+", default=[200, 10_000], help="200 10000")
    parser.add_argument("--alerts", type=int, default=20_000, help="in the file (20,000); a tenth are posted")
    parser.add_argument(
        "--database-url", metavar="URL", help="a scratch PostgreSQL database to use instead of SQLite"
    )


def run(options: dict[str, Any]) -> dict[str, Any]:
    alerts, estates = options["alerts"], sorted(options["hosts"])
    if min(alerts, *estates) < 1:
        raise WrongCall("--hosts and --alerts must be 1 or more")
    figures = {}
    for hosts in estates:
        with scratch_tenant(options["database_url"], durable=True) as tenant:
            figures[str(hosts)] = _estate(tenant, hosts, alerts, max(alerts, len(PROGRAMS) * estates[-1]))
    few, many = figures[str(estates[0])], figures[str(estates[-1])]
    return figures | {"most_against_fewest": {way: round(many[way] / few[way], 2) for way in few}}


def _estate(tenant: Tenant, hosts: int, alerts: int, history: int) -> dict[str, float]:
    draw, posted = random.Random(hosts), alerts // 10 + 1

    def lines(days: range, number: int) -> list[bytes]:
        times = (MONDAY + (days.start + len(days) * at / number) * DAY for at in range(number))
        return [_alert(when, draw.randrange(hosts), draw.choice(PROGRAMS)) for when in times]

    _cost(tenant, [[_alert(MONDAY, host, PROGRAMS[0]) for host in range(hosts)], lines(range(8), history)])
    file, posts = lines(range(8, 16), alerts), lines(range(16, 17), posted)
    return {
        "file": round(_cost(tenant, [file]) / alerts * 1e6),
        "posts": round(
            _cost(tenant, (posts[at : at + POST] for at in range(0, posted, POST))) / posted * 1e6
        ),
    }


def _cost(tenant: Tenant, inputs: Iterable[list[bytes]]) -> float:
    """The seconds for reading and storing them."""
    began = time.perf_counter()
    for lines in inputs:
        ingest(tenant, formats.read_all(BytesIO(b"".join(lines))), "bench")
    return time.perf_counter() - began


def _alert(when: float, host: int, program: str) -> bytes:
    address = f"10.0.{host // 250}.{host % 250 + 1}" if host % 3 else f"192.168.1.{host % 250 + 2}"
    event = {
        "subjectUserName": f"user{host}",
        "subjectDomainName": "CORP",
        "subjectUserSid": f"S-1-5-21-1-2-3-{1000 + host}",
        "newProcessName": f"C:\\Windows\\System32\\{program}.exe",
        "commandLine": f"{program}.exe /all",
    }
    alert = {
        "timestamp": datetime.fromtimestamp(when, UTC).isoformat(),
        "rule": {"id": "100100", "level": 3, "description": f"A watched program ran: {program}"},
        "agent": {"id": f"{host + 1:03}", "name": f"laptop-{host}", "ip": address},
        "data": {"win": {"system": {"eventID": "4688", "channel": "Security"}, "eventdata": event}},
    }
    return orjson.dumps(alert) + b"\n"
