"""A running installation to break: embedded on SQLite, or with its own PostgreSQL, Redis and worker."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx
import psycopg
import pytest
from django.db import connection

from tests.end_to_end.alerts import api_of
from tests.processes import free_port, stop, wait_for
from tests.scripted import MockOllama
from tests.services import missing

QUICK = {"AISOC_SWEEP_SECONDS": "0.5", "AISOC_DEBATE_LEASE": "2", "AISOC_DEBATE_AUDIT_PERCENT": "0"}


class PostgresServer:
    def __init__(self):
        found = shutil.which("initdb") or max(
            map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None
        )
        self.programs = Path(found or missing("needs PostgreSQL's initdb")).resolve().parent
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="aisoc-postgres-", dir="/tmp")), free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.owner = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            account = pwd.getpwnam("nobody")
            self.owner = {"user": account.pw_uid, "group": account.pw_gid}
            os.chown(self.folder, account.pw_uid, account.pw_gid)
        self.run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync")

    def run(self, program, *arguments, check=True):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=check, **self.owner)

    def start(self):
        self.run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder}")

    def crash(self):
        self.run("pg_ctl", "stop", "-w", "-m", "immediate", check=False)

    def execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as admin:
            admin.execute(statement)


class Site:
    def __init__(self, installation, ollama, redis=None, postgres=None):
        self.installation, self.ollama, self.redis, self.postgres = installation, ollama, redis, postgres
        self.settings = {}

    def start(self, **settings):
        self.settings = settings
        self.api = api_of(self.installation, self.installation.serve(**settings))
        self.start_worker()

    def start_worker(self):
        self.worker = (
            self.installation.start("worker", **self.settings) if self.redis else self.installation.server
        )

    def kill_server(self):
        stop(self.installation.server)

    def restart_server(self):
        self.api.base_url = f"{self.installation.serve(**self.settings)}/api/v1"

    def kill_and_restart_worker(self):
        stop(self.worker)
        if not self.redis:
            self.restart_server()
        self.start_worker()

    def post(self, body):
        """The status, or None if the server went away."""
        try:
            return self.api.post("/alerts", content=body, timeout=300).status_code
        except httpx.TransportError:
            return None

    def count(self, what):
        return self.api.get(f"/{what}").json()["count"]

    def figure(self, name):
        reply = self.api.get(self.api.base_url.copy_with(path="/metrics"))
        lines = [line for line in reply.text.splitlines() if line.startswith(f"aisoc_{name}{{")]
        return sum(float(line.rpartition(" ")[2]) for line in lines) if lines else None

    def episodes(self):
        return self.api.get("/episodes").json()["results"]

    def assert_whole(self, alerts, episodes):
        """Every accepted alert exists once, every episode has a verdict, and the audit passes."""
        wait_for(lambda: self.figure("episodes_due") == self.figure("debates_waiting") == 0, "the work", 300)
        assert (self.count("alerts"), self.count("episodes")) == (alerts, episodes)
        assert all(episode["disposition"] for episode in self.episodes())
        self.installation.run("audit")


@pytest.fixture
def site(request, new_installation):
    with MockOllama() as ollama:
        settings = QUICK | {"OLLAMA_HOST": ollama.host}
        if connection.vendor != "postgresql":
            yield Site(new_installation(**settings), ollama)
            return
        redis, postgres = request.getfixturevalue("redis_server"), PostgresServer()
        try:
            postgres.start()
            installation = new_installation(DATABASE_URL=postgres.url, REDIS_URL=redis.url, **settings)
            yield Site(installation, ollama, redis, postgres)
            installation.close()
        finally:
            postgres.crash()
            shutil.rmtree(postgres.folder)
