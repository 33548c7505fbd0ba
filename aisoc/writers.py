"""Shares SQLite's one write lock. It keeps no queue, so a long run of transactions must let others in.

Whoever waits to write holds a shared lock on AISOC_HOME itself, by which that run knows to pause.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

SHORTEST, LONGEST = 0.01, 0.11  # seconds. SQLite polls less often the longer it waits, at last every 0.1 s


def make_way(held: float) -> None:
    """After a transaction of so many seconds, if another is to follow."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(min(LONGEST, SHORTEST + held / 2) if anyone_waits() else SHORTEST)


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
        return execute(sql, params, many, context)


@contextmanager
def _home(operation: int) -> Iterator[None]:
    folder = os.open(settings.AISOC_HOME, os.O_RDONLY)
    try:
        fcntl.flock(folder, operation)
        yield
    finally:
        os.close(folder)
