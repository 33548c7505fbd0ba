from io import BytesIO

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from triage import formats
from triage.evaluation import wide
from triage.evaluation.benches import month
from triage.evaluation.benches import wide as bench
from triage.evaluation.benches.history import database_steps
from triage.intake.ingest import ingest
from triage.investigation.investigate import investigate_all
from triage.models import Case


def store(tenant, lines):
    ingest(tenant, formats.read_all(BytesIO(b"".join(lines))), "test")


def test_the_benchmark_times_quiet_and_escalating_days(db):
    figures = bench.run({"hosts": [20], "alerts": 40, "database_url": None})["20"]
    assert (figures["quiet"]["episodes"], figures["quiet"]["escalated"]) == (40, 0)
    assert figures["escalating"]["escalated"] >= 5
    assert figures["one_attack_among_many"]["open_cases"] > figures["one_attack_among_few"]["open_cases"]


def test_the_benchmark_of_a_month_weighs_the_database(tmp_path, monkeypatch):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "aisoc.settings")
    (path := tmp_path / "office.jsonl").write_bytes(b"".join(wide.day(0, 20, 40)))
    figures = month.run({"files": [path], "database_url": None})["office.jsonl"]
    assert figures["alerts"] == 40 and figures["bytes_an_alert"] > 0


def test_an_outbreak_takes_a_few_queries_a_case(tenant):
    store(tenant, [*wide.day(0, 100, 100), *wide.day(1, 100, 100)])
    investigate_all(tenant)
    store(tenant, wide.day(2, 100, 100, hostile=1))
    with CaptureQueriesContext(connection) as queries:
        investigate_all(tenant)
    cases = Case.objects.filter(tenant=tenant, disposition="escalate").count()
    assert cases >= 90
    assert len(queries) < 15 * cases


def test_a_quiet_episode_costs_the_database_no_more_among_many_hosts(tenant, other_tenant):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite counts its steps")
    costs = []
    for estate, hosts in ((tenant, 30), (other_tenant, 600)):
        store(estate, [*wide.day(0, hosts, 1200), *wide.day(1, hosts, 600)])
        investigate_all(estate)
        lines = list(wide.day(2, hosts, 600))
        store(estate, lines[:10])
        investigate_all(estate)  # a process reads the earlier days once
        store(estate, lines[10:20])
        with database_steps() as steps:
            investigate_all(estate)
        costs.append(len(steps))
    assert costs[1] < 1.3 * costs[0]
