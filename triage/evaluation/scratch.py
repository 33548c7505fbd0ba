"""A database of its own for evaluation, so that nothing reaches the live queue."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.utils import ConnectionHandler

from aisoc.database import create_schema
from aisoc.tenancy.models import Tenant


@contextmanager
def scratch_tenant() -> Iterator[Tenant]:
    """Within it, this thread's every query goes to an empty SQLite file, which is then removed."""
    live = connections[DEFAULT_DB_ALIAS]
    with tempfile.TemporaryDirectory(prefix="aisoc-scratch-") as folder:
        settings = {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": Path(folder) / "scratch.sqlite3",
            "OPTIONS": {
                "init_command": "PRAGMA synchronous=OFF; PRAGMA journal_mode=MEMORY; PRAGMA cache_size=-64000"
            },
        }
        scratch = ConnectionHandler({DEFAULT_DB_ALIAS: settings})[DEFAULT_DB_ALIAS]
        connections[DEFAULT_DB_ALIAS] = scratch
        try:
            create_schema()
            yield Tenant.objects.create(name="scratch")
        finally:
            scratch.close()
            connections[DEFAULT_DB_ALIAS] = live
