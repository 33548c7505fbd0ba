"""The suite's SQLite run breaks the embedded mode; its PostgreSQL run breaks PostgreSQL, Redis and Celery."""

import json
import resource
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from celery import Celery
from django.db import connection

from tests.end_to_end.alerts import ATTACK
from tests.processes import wait_for

scaled_out = pytest.mark.skipif(
    connection.vendor != "postgresql", reason="the embedded mode has no such part"
)


def rows(number, host="files-01"):
    """One episode."""
    lines = (f"{1_773_100_000 + n // 50},Job ran,{host}\n" for n in range(number))
    return ("time,rule,host\n" + "".join(lines)).encode()


def shown(site):
    (episode,) = site.episodes()
    return json.loads(site.installation.run("show", episode["id"], "--json").stdout)


def test_a_worker_killed_in_mid_debate(site):
    answer = site.ollama.routes["/api/generate"]
    asked = site.ollama.sent
    site.ollama.routes["/api/generate"] = lambda r: (
        site.ollama.stall if len(asked("/api/generate")) == 2 else answer
    )(r)
    site.start(AISOC_MODEL="mock")
    assert site.post(ATTACK) == 202
    wait_for(lambda: len(asked("/api/generate")) == 2, "the second call of the debate")
    site.kill_and_restart_worker()
    site.assert_whole(1, 1)
    investigation = shown(site)
    assert (investigation["disposition"], investigation["model"], investigation["notice"]) == (
        "escalate",
        "mock",
        None,
    )


def test_a_stalled_model(site):
    site.ollama.routes["/api/generate"] = site.ollama.stall
    site.start(AISOC_MODEL="mock", AISOC_MODEL_TIMEOUT="1")
    assert site.post(ATTACK) == 202
    site.assert_whole(1, 1)
    investigation = shown(site)
    assert investigation["disposition"] == "escalate" and "AISOC_MODEL_TIMEOUT" in investigation["notice"]


def test_the_server_killed_in_mid_ingest(site):
    site.start()
    body = rows(60_000)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(site.post, body)
        wait_for(lambda: site.count("episodes"), "the first batch")
        site.kill_server()
        assert sending.result() is None
    site.restart_server()
    assert 0 < site.count("alerts") < 60_000
    assert site.post(body) == 202
    site.assert_whole(60_000, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk(site):
    site.start()
    assert site.post(rows(10)) == 202
    site.assert_whole(10, 1)
    if site.postgres:
        # The error that PostgreSQL raises when it cannot extend a table, part of the way through a batch.
        site.postgres.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;"
            "CREATE TRIGGER no_room BEFORE INSERT ON triage_activity EXECUTE FUNCTION no_room()"
        )
    else:
        resource.prlimit(site.worker.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    assert site.post(rows(3000, "files-02")) in (500, 503)
    if site.postgres:
        site.postgres.execute("DROP FUNCTION no_room CASCADE")
    else:
        resource.prlimit(site.worker.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert site.count("alerts") == 10
    assert site.post(rows(3000, "files-02")) == 202
    site.assert_whole(3010, 2)


CRASHING = """
from aisoc.cli import main
import django, os
os.environ["DJANGO_SETTINGS_MODULE"] = "aisoc.settings"
django.setup()
from triage.evidence import history
familiar = history.familiar
history.familiar = lambda subject: 1 / (subject.host != "cursed") and familiar(subject)
main()
"""


def test_an_episode_that_always_crashes_its_investigation(site):
    root = site.installation.program[1].rpartition("/")[0]
    site.installation.program = (sys.executable, "-c", CRASHING)
    site.installation.env["PYTHONPATH"] = root
    site.start()
    assert [site.post(rows(3, "cursed")), site.post(ATTACK)] == [202, 202]
    site.assert_whole(4, 2)
    cursed = next(episode for episode in site.episodes() if episode["host"] == "cursed")
    assert cursed["disposition"] == "review" and cursed["case"]
    assert "failed" in site.installation.run("show", cursed["id"]).stdout


@scaled_out
def test_redis_stopped_and_flushed(site):
    site.start()
    assert site.post(rows(5)) == 202
    site.assert_whole(5, 1)
    site.redis.stop()
    assert site.post(ATTACK) == 202
    site.redis.start()  # it saves nothing, so it comes back empty
    site.assert_whole(6, 2)


@scaled_out
def test_postgresql_crashed_and_restarted(site):
    site.start()
    assert site.post(rows(5)) == 202
    site.postgres.crash()
    assert site.post(ATTACK) in (500, 503)
    site.postgres.start()
    assert site.post(ATTACK) == 202
    site.assert_whole(6, 2)


@scaled_out
def test_tasks_delivered_twice_to_two_workers(site):
    site.start(AISOC_MODEL="mock")
    site.start_worker()
    assert site.post(ATTACK) == 202
    with Celery(broker=site.redis.url, set_as_current=False) as sender:
        for queue in ("triage", "model") * 5:
            sender.send_task("triage.step", [queue], queue=queue)
    site.assert_whole(1, 1)
    assert "2 investigations" in site.installation.run("audit").stdout  # the counted one, and one debate
