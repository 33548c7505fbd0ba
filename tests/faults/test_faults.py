"""The suite's SQLite run breaks the embedded mode; its PostgreSQL run breaks PostgreSQL, Redis and Celery."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from celery import Celery
from django.db import connection

from tests.end_to_end.alerts import ATTACK
from tests.helpers.processes import free_port, wait_for
from triage.evaluation import wide

scaled_out = pytest.mark.skipif(
    connection.vendor != "postgresql", reason="the embedded mode has no such part"
)

BY_EPISODE = {"AISOC_MODEL": "mock", "AISOC_DEBATE_PER_CASE": "3", "AISOC_READINGS": "0"}


def rows(number, host="files-01"):
    """One episode."""
    lines = (f"{1_773_100_000 + n // 50},Job ran,{host}\n" for n in range(number))
    return ("time,rule,host\n" + "".join(lines)).encode()


def shown(site):
    (episode,) = site.episodes()
    return json.loads(site.installation.run("show", episode["id"], "--json").stdout)


def spray(number):
    """An episode for each alert."""
    lines = (f"{1_773_100_000 + n},Sign-in failed,vpn-01,user-{n}\n" for n in range(number))
    return "time,rule,host,user\n" + "".join(lines)


def begin_a_debate(site, **settings):
    """Returns while the model holds back its second reply."""
    answer, asked = site.ollama.routes["/api/generate"], site.ollama.sent

    def slow(request):
        if len(asked("/api/generate")) == 2:
            site.ollama.stall(request)
        return answer(request)

    site.ollama.routes["/api/generate"] = slow
    site.start(**settings or BY_EPISODE)
    assert site.post(ATTACK) == 202
    wait_for(lambda: len(asked("/api/generate")) == 2, "the second call of the debate")


def assert_debated(site):
    site.assert_whole(1, 1)
    found = shown(site)
    assert (found["disposition"], found["model"], found["notice"]) == ("escalate", "mock", None)
    assert any("interrupted" in entry["text"] for entry in found["ledger"])


def test_a_worker_killed_in_mid_debate(site):
    begin_a_debate(site)
    site.kill_and_restart_worker()
    assert_debated(site)


def case_shown(site):
    (episode,) = site.episodes()
    return json.loads(site.installation.run("show", "--case", episode["case"], "--json").stdout)


def test_a_worker_killed_in_the_debate_on_a_case(site):
    begin_a_debate(site, AISOC_MODEL="mock")
    site.kill_and_restart_worker()
    site.assert_whole(1, 1)
    assert len([entry for entry in case_shown(site)["ledger"] if entry.get("cast") == "mock"]) == 3


def test_a_stalled_model(site):
    site.ollama.routes["/api/generate"] = site.ollama.stall
    site.start(**BY_EPISODE, AISOC_MODEL_TIMEOUT="1")
    assert site.post(ATTACK) == 202
    site.assert_whole(1, 1)
    investigation = shown(site)
    assert investigation["disposition"] == "escalate" and "AISOC_MODEL_TIMEOUT" in investigation["notice"]


STALLING = """
import time
from triage.store.alerts import Writer
write, batches = Writer.write, []
def stall(writer, batch):
    batches.append(write(writer, batch))
    if len(batches) == 3:
        print("written, and not committed", flush=True)
        time.sleep(600)
    return batches[-1]
Writer.write = stall
"""


def test_the_server_killed_in_mid_ingest(site):
    with site.patched(STALLING):
        site.start_server()
    body = rows(20_000)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(site.post, body)
        wait_for(lambda: "not committed" in site.logs(), "the third batch")
        site.kill_server()
        assert sending.result() is None
    site.start()
    assert site.count("alerts") == 10_000
    assert site.post(body) == 202
    site.assert_whole(20_000, 1)


def test_a_full_disk(site, disk):
    run = site.installation.run
    run("ingest", "-", input=spray(600))
    disk.fill(but=200_000)  # so that a batch of investigations begins to write, and fails
    for command, lines in (("triage",), ""), (("ingest", "-"), spray(3000)):
        [line] = run(*command, input=lines, status=1).stderr.splitlines()
        assert "disk is full" in line
    report = run("doctor", "home", "database", status=1).stdout
    assert "Free some space" in report

    site.start()
    wait_for(lambda: "failed and stays due. The database's disk is full" in site.logs(), "a worker to fail")
    disk.fill()
    assert "disk is full" in site.refusal(rows(3000))
    assert (site.count("alerts"), site.figure("episodes_due")) == (600, 600)

    disk.make_room()
    assert site.post(rows(3000)) == 202
    site.assert_whole(3600, 601)
    assert "Traceback" not in site.logs()


CRASHING = """
from triage.evidence import catalogue
required = catalogue.required
catalogue.required = lambda subject: {crash} if subject.host == "cursed" else required(subject)
"""


@pytest.mark.parametrize(
    ("crash", "cause"), [("1 / 0", "ZeroDivisionError"), ("os.kill(os.getpid(), 9)", "died 3 times")]
)
def test_an_episode_that_always_crashes_its_investigation(site, crash, cause):
    run = site.installation.run
    run("ingest", "-", input=rows(3, "cursed").decode())
    run("ingest", "-", input=spray(3))
    with site.patched(CRASHING.format(crash=crash)):
        if not site.redis and "kill" in crash:  # Celery replaces a dead process; here a supervisor would
            for command in (["serve", "--port", free_port()], ["triage"], ["triage"]):
                run(*command, status=-9)
        site.start()
    assert site.post(ATTACK) == 202
    site.assert_whole(7, 5)
    cursed = next(episode for episode in site.episodes() if episode["host"] == "cursed")
    assert cursed["disposition"] == "review" and cursed["case"]
    failed = [one["host"] for one in site.episodes() if cause in run("show", one["id"]).stdout]
    assert failed == ["cursed"]


@scaled_out
def test_redis_stopped_and_flushed(site):
    site.start_server()
    assert site.post(rows(5)) == 202
    with redis.Redis.from_url(site.redis.url) as client:
        assert client.llen("triage") == 1
        client.flushall()  # with the message that announced the alerts
        site.start_worker()
        wait_for(lambda: site.figure("episodes_due") == 0, "a sweep")
        client.flushall()  # with what a running worker keeps there
    assert site.post(rows(5, "files-02")) == 202
    wait_for(lambda: site.figure("episodes_due") == 0, "the worker to go on")
    site.redis.stop()
    assert site.post(ATTACK) == 202
    site.redis.start()  # it saves nothing, so it comes back empty
    site.assert_whole(11, 3)


@scaled_out
def test_postgresql_crashed_in_mid_debate_and_restarted(site):
    begin_a_debate(site)
    site.postgres.crash()
    site.ollama.released.set()
    assert "The database does not answer" in site.refusal(rows(5))
    wait_for(
        lambda: "failed and stays due. The database does not answer" in site.logs(), "the debate to fail"
    )
    site.postgres.start()
    assert_debated(site)
    assert site.post(rows(5)) == 202
    site.assert_whole(6, 2)
    assert "Traceback" not in site.logs()


@scaled_out
def test_tasks_delivered_twice_to_two_workers(site):
    site.start(AISOC_MODEL="mock")
    site.start_worker()
    assert site.post(ATTACK) == 202
    with Celery(broker=site.redis.url, set_as_current=False) as sender:
        for queue in ("triage", "model") * 5:
            sender.send_task("triage.step", [queue], queue=queue)
    site.assert_whole(1, 1)
    assert len([sent for sent in site.ollama.sent("/api/generate") if "format" in sent]) == 3  # one debate


# Once each: a worker dies with a part half examined, one with stories judged, and one with cases half made.
DEATHS = """
import signal, time
from pathlib import Path
from triage.investigation import investigate
from triage.investigation.ahead import sharing
from triage.store import cases, stories

investigate.BATCH, investigate.FAST_LANE = 20, 0
sharing.NEAREST, sharing.FURTHEST, sharing.FEWEST = 40, 400, 1

def dies_after(module, name, when):
    real, mark = getattr(module, name), Path({folder!r}) / f"died-in-{{name}}"

    def call(*arguments):
        result = real(*arguments)
        result = list(result) if name == "examine" else result
        if when(*arguments) and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(module, name, call)

def grows(tenant, told, new):
    while not Path({folder!r}, "died-in-examine").exists():  # or this one might finish before any helps
        time.sleep(0.1)
    return any(story.id not in new and story.disposition == "escalate" for story in told)

dies_after(sharing, "examine", lambda *_: True)
dies_after(stories, "save", grows)
dies_after(cases, "move", lambda tenant, moves: len(moves) > 1)
"""


@scaled_out
def test_workers_killed_in_mid_story(site, tmp_path):
    """One attack on three hosts, whose second round lies in a later batch."""
    lines = [*wide.day(0, 100, 100), *wide.day(1, 100, 100), *wide.day(2, 300, 300)]
    draw, noon = random.Random(1), wide.MONDAY + 2.5 * 86400
    lines += [wide.attack(noon + later, f"node-{n}", draw) for later in (0, 4 * 3600) for n in range(3)]
    (file := tmp_path / "alerts.jsonl").write_bytes(b"".join(lines))
    site.installation.run("ingest", file)
    site.start_server()
    with site.patched(DEATHS.format(folder=str(tmp_path))):
        site.installation.start("worker", "--only", "triage", "beat", "--concurrency", "3")
    site.assert_whole(506, 506)

    assert len(list(tmp_path.glob("died-in-*"))) == 3
    escalated = Counter(e["case"] for e in site.episodes() if e["disposition"] == "escalate")
    assert sorted(escalated.values()) == [6]
    assert site.api.get("/cases", params={"disposition": "escalate"}).json()["count"] == 1
