"""Time the Baseline page as the queue grows, and verdicts on one very large case while a sensor posts.

It starts its own server, on loopback with no model. Every alert is an episode of its own.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx2

from aisoc.commands import WrongCall
from triage.engine.words import HOUR
from triage.evaluation.benches import live, speed

START, SPAN = 1_767_225_600, 10 * HOUR  # all within the first day, which gathers them in one case
JOBS = "abcdefghij"
PAUSE = 0.1  # between the sensor's requests
VERDICT = {"verdict": "benign", "reason": "known_admin_tool"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--episodes",
        type=int,
        nargs="+",
        default=[2000, 5000, 20_000],
        help="sizes of the queue (2,000, 5,000 and 20,000); the verdicts are given on the largest",
    )
    parser.add_argument("--repeats", type=int, default=3, help="timed requests for each page (3)")
    parser.add_argument(
        "--database-url", metavar="URL", help="a scratch PostgreSQL database to use instead of SQLite"
    )


def run(options: dict[str, Any]) -> dict[str, Any]:
    sizes, repeats = sorted(set(options["episodes"])), options["repeats"]
    if sizes[0] < 100 or repeats < 1:
        raise WrongCall("--episodes must be 100 or more, and --repeats 1 or more")
    figures: dict[str, Any] = {"baseline_page_ms": {}, "server_peak_mb": {}}
    with tempfile.TemporaryDirectory(prefix="aisoc-casework-") as scratch:
        site = Site(Path(scratch), options["database_url"])
        for before, size in zip([0, *sizes], sizes, strict=False):
            site.triage(b"".join(_job(n, sizes[-1]) for n in range(before, size)))
            with site.served() as lead:
                figures["baseline_page_ms"][str(size)] = lead.time("/baseline/", repeats)
                if size == sizes[-1]:
                    figures |= _verdicts(lead, repeats)
            figures["server_peak_mb"][str(size)] = site.peak_mb
    return figures


def _job(n: int, total: int) -> bytes:
    """Each laptop runs each job once. The sensor's rating keeps them in review."""
    laptop, job = n // len(JOBS), JOBS[n % len(JOBS)]
    alert = {
        "time": START + SPAN * n / total,
        "rule": f"Inventory job {job} ran",
        "severity": "critical",
        "host": f"laptop-{laptop}",
        "user": f"user{laptop}",
        "process": f"job{job}.exe",
        "command_line": f"job{job}.exe --collect --site east",
    }
    return json.dumps(alert).encode() + b"\n"


def _verdicts(lead: "Lead", repeats: int) -> dict[str, Any]:
    case = max(lead.api.get("/api/v1/cases").json()["results"], key=lambda case: case["episode_count"])
    page, figures = f"/cases/{case['id']}/", {"case_episodes": case["episode_count"]}
    figures["case_page_ms"] = lead.time(page, repeats)

    def withdraw() -> dict[str, float]:
        (row, *_) = lead.api.get("/api/v1/feedback").json()["results"]
        return lead.act(lambda: lead.send(f"/feedback/{row['id']}/retract/", case=""))

    shown = lead.fields(page, "shown")[0]
    figures["verdict_on_the_page"] = lead.act(lambda: lead.send(f"{page}feedback/", shown=shown, **VERDICT))
    figures["rows_written"] = lead.api.get("/api/v1/feedback").json()["count"]
    figures["judged_case_page_ms"] = lead.time(page, repeats)
    figures["withdrawal"] = withdraw()
    figures["verdict_by_api"] = lead.act(lambda: lead.call("/api/v1/feedback", case=case["id"], **VERDICT))
    withdraw()

    (up_to,), (group, *_) = lead.fields("/baseline/", "up_to"), lead.fields("/baseline/", "group")
    rule = lead.api.get("/api/v1/baseline").json()["groups"][0]["rule"]
    figures["clearing_a_tenth"] = lead.act(
        lambda: lead.send("/baseline/", group=group, up_to=up_to),
        lambda: not lead.api.get("/api/v1/episodes", q=f'"{rule}"', disposition="review").json()["count"],
    )
    return figures


class Lead:
    """Signed in to the pages, and with a token that the sensor shares."""

    def __init__(self, http: httpx2.Client, name: str, password: str, token: str) -> None:
        self.http, self.api, self.sensors = http, live.Client(http, token, token), 0
        http.get("/sign-in/")
        self.send("/sign-in/", username=name, password=password)

    def send(self, path: str, **form: str) -> None:
        answer = self.http.post(path, data=form, headers={"X-CSRFToken": self.http.cookies["aisoc_csrf"]})
        if answer.status_code != 302:
            raise RuntimeError(f"{path} answered {answer.status_code}")

    def call(self, path: str, **body: str) -> None:
        headers = {"Authorization": f"Bearer {self.api.analyst}"}
        self.http.post(path, json=body, headers=headers).raise_for_status()

    def fields(self, path: str, name: str) -> list[str]:
        return re.findall(f'name="{name}" value="([^"]*)"', self.http.get(path).raise_for_status().text)

    def time(self, path: str, repeats: int) -> int:
        """The median, after a first request that compiles the templates."""
        spent = [_timed(lambda: self.http.get(path).raise_for_status()) for _ in range(repeats + 1)]
        return round(1000 * median(spent[1:]))

    def act(self, request: Callable[[], None], done: Callable[[], bool] = lambda: True) -> dict[str, float]:
        """Triage waits for a verdict's rows, so they are written once a later alert has been judged."""
        self.sensors += 1
        waits: list[float] = []
        sensing, began = True, time.perf_counter()

        def sense() -> None:
            while sensing:
                waits.append(_timed(lambda: self._alert(f"steady-{self.sensors}")))
                time.sleep(PAUSE)

        with ThreadPoolExecutor(1) as pool:
            sensor = pool.submit(sense)
            try:
                answer = _timed(request)
                self._alert(f"late-{self.sensors}")
                live.until(lambda: not self.api.due() and done())
            finally:
                sensing = False
            sensor.result()
        return {
            "answer_ms": round(1000 * answer),
            "seconds_until_done": round(time.perf_counter() - began, 1),
            "sensor_median_ms": round(1000 * median(waits)),
            "sensor_worst_ms": round(1000 * max(waits)),
        }

    def _alert(self, host: str) -> None:
        alert = {"time": START + 3 * SPAN, "rule": "Heartbeat", "host": host, "id": time.time_ns()}
        self.api.post(json.dumps(alert).encode())


def _timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


class Site:
    """An installation with one tenant and its lead."""

    def __init__(self, folder: Path, database_url: str | None) -> None:
        self.environment = speed.environment(folder / "home", database_url)
        self.file, self.name, self.peak_mb = folder / "alerts.jsonl", f"casework-{time.time_ns()}", 0
        self.password = self._aisoc("user", "create", self.name, "--role", "lead").strip()
        self.token = self._aisoc("token", "create", "--role", "lead").split()[-1]

    def _aisoc(self, *arguments: str) -> str:
        command = [*speed.COMMAND, *arguments, "--tenant", self.name]
        return subprocess.check_output(command, env=self.environment, text=True)

    def triage(self, alerts: bytes) -> None:
        self.file.write_bytes(alerts)
        self._aisoc("triage", str(self.file))

    @contextmanager
    def served(self) -> Iterator[Lead]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [*speed.COMMAND, "serve", "--port", str(port)]
        server = subprocess.Popen(command, env=self.environment, stdout=subprocess.DEVNULL)
        try:
            live.until(lambda: live.listens(port))
            with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as http:
                yield Lead(http, self.name, self.password, self.token)
        finally:
            server.terminate()
            _, server.returncode, usage = os.wait4(server.pid, 0)
            self.peak_mb = round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
