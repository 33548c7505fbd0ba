"""Named locks shared by every process on one database. A holder that dies lets go at once."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error, connection


@contextmanager
def lock(name: str, wait: bool = True) -> Iterator[bool]:
    """Yields whether the lock is held, which it always is after waiting."""
    take = _advisory_lock if connection.vendor == "postgresql" else machine_lock
    with take(name, wait) as held:
        yield held


@contextmanager
def _advisory_lock(name: str, wait: bool) -> Iterator[bool]:
    key = int.from_bytes(hashlib.sha256(f"aisoc {name}".encode()).digest()[:8], signed=True)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)" if wait else "SELECT pg_try_advisory_lock(%s)", [key])
        held = cursor.fetchone()[0] is not False
    try:
        yield held
    finally:
        if held:
            # A lost connection has let go already, and must not hide the error that lost it.
            with suppress(Error), connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])


@contextmanager
def machine_lock(name: str, wait: bool) -> Iterator[bool]:
    """Among the processes that share AISOC_HOME."""
    with (settings.AISOC_HOME / f"{name}.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            held = False
        else:
            held = True
        yield held
