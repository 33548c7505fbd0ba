"""Shares SQLite's one write lock. It keeps no queue, so a long run of transactions must let others in.

Whoever waits to write holds a shared lock on AISOC_HOME itself, by which that run knows to pause.
"""

import fcntl
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.conf import settings
from django.db import OperationalError, connection
from django.db.backends.base.base import BaseDatabaseWrapper

SHORTEST, LONGEST = 0.01, 0.11  # seconds of a pause for those who wait
POLL = 0.002  # seconds. By itself SQLite asks ever less often, at last every 0.1 s
WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")
BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY)


def make_way(held: float) -> None:
    """After a transaction of so many seconds, if another is to follow. It ends once nobody waits."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        for _ in range(round(min(LONGEST, SHORTEST + held / 2) / POLL)):
            time.sleep(POLL)
            if not anyone_waits():
                return


def anyone_waits() -> bool:
    try:
        with _home(fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


def announce_waits(connection: BaseDatabaseWrapper, **_: object) -> None:
    """For each new connection."""
    if connection.vendor == "sqlite" and _announced not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _announced)  # Django takes its own from the end


def _announced(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    if context["connection"].in_atomic_block or sql.startswith("SELECT"):
        return execute(sql, params, many, context)
    with _home(fcntl.LOCK_SH):
        if many or not sql.startswith(WRITES):
            return execute(sql, params, many, context)
        return _once_free(partial(execute, sql, params, many, context), context["connection"].connection)


def _once_free(write: Callable[[], Any], database: sqlite3.Connection) -> Any:
    """Waits as long as SQLite would, but the lock does not lie idle while this sleeps."""
    (patience,) = database.execute("PRAGMA busy_timeout").fetchone()
    database.execute("PRAGMA busy_timeout = 0")
    deadline = time.monotonic() + patience / 1000
    try:
        while True:
            try:
                return write()
            except OperationalError as error:
                busy = getattr(error.__cause__, "sqlite_errorcode", 0) in BUSY
                if not busy or time.monotonic() > deadline:
                    raise
            time.sleep(POLL)
    finally:
        database.execute(f"PRAGMA busy_timeout = {patience:d}")


@contextmanager
def _home(operation: int) -> Iterator[None]:
    folder = os.open(settings.AISOC_HOME, os.O_RDONLY)
    try:
        fcntl.flock(folder, operation)
        yield
    finally:
        os.close(folder)
