"""A database of its own for evaluation, so that nothing reaches the live queue."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.utils import ConnectionHandler

from aisoc.tenancy.models import Tenant


@contextmanager
def scratch_tenant() -> Iterator[Tenant]:
    """Within it, this thread's every query goes to an empty SQLite file, which is then removed."""
    with _database(_empty()):
        yield Tenant.objects.create(name="scratch")


@cache
def _empty() -> bytes:
    """Migrating takes seconds, so a process does it once."""
    with _database(b"") as path:
        call_command("migrate", verbosity=0, skip_checks=True)
        return path.read_bytes()


@contextmanager
def _database(content: bytes) -> Iterator[Path]:
    live = connections[DEFAULT_DB_ALIAS]
    with tempfile.TemporaryDirectory(prefix="aisoc-scratch-") as folder:
        (path := Path(folder) / "scratch.sqlite3").write_bytes(content)
        settings = {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": path,
            "OPTIONS": {
                "init_command": "PRAGMA synchronous=OFF; PRAGMA journal_mode=MEMORY; PRAGMA cache_size=-64000"
            },
        }
        scratch = ConnectionHandler({DEFAULT_DB_ALIAS: settings})[DEFAULT_DB_ALIAS]
        connections[DEFAULT_DB_ALIAS] = scratch
        try:
            yield path
        finally:
            scratch.close()
            connections[DEFAULT_DB_ALIAS] = live
