"""A database of its own for evaluation, so that nothing reaches the live queue."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dj_database_url
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.utils import ConnectionHandler

from aisoc.database import create_schema, ensure_migrated
from aisoc.settings.base import EMBEDDED
from aisoc.tenancy.models import Tenant

HASTY = "PRAGMA synchronous=OFF; PRAGMA journal_mode=MEMORY; PRAGMA cache_size=-64000"


@contextmanager
def scratch_tenant(database_url: str | None = None, durable: bool = False) -> Iterator[Tenant]:
    """Within it, this thread's every query goes to an empty SQLite file, which is then removed.

    A benchmark has it written as `durable` as a real one, or names another database for a new tenant.
    """
    live = connections[DEFAULT_DB_ALIAS]
    with tempfile.TemporaryDirectory(prefix="aisoc-scratch-") as folder:
        file = {**EMBEDDED, "NAME": Path(folder) / "scratch.sqlite3"}
        if not durable:
            file["OPTIONS"] = {"init_command": HASTY}
        settings = dj_database_url.parse(database_url) if database_url else file
        scratch = ConnectionHandler({DEFAULT_DB_ALIAS: dict(settings)})[DEFAULT_DB_ALIAS]
        connections[DEFAULT_DB_ALIAS] = scratch
        try:
            ensure_migrated() if database_url else create_schema()
            yield Tenant.objects.create(name=f"scratch-{time.time_ns()}" if database_url else "scratch")
        finally:
            scratch.close()
            connections[DEFAULT_DB_ALIAS] = live
