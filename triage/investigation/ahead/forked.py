"""A command's own helpers: a process for each spare core, which sends its examinations through a pipe."""

import fcntl
import logging
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import get_context
from multiprocessing.connection import Connection

import orjson
from django.db import connection

from aisoc.tenancy.models import Tenant
from triage.investigation import examinations
from triage.investigation.ahead import sharing
from triage.store import history

log = logging.getLogger(__name__)

MOST = 3  # more would only wait for the one that stores
PAUSE, PATIENCE = 0.05, 5  # seconds
CLAIM = b"claim "


@contextmanager
def helpers(tenant: Tenant, number: int | None = None) -> Iterator[sharing.Ready | None]:
    """Enter it before any thread is started, as a fork needs."""
    if sys.platform != "linux" or connection.in_atomic_block:
        number = 0
    elif number is None:
        number = min(len(os.sched_getaffinity(0)) - 1, MOST)
    if not (number and history.due_between(tenant.pk, sharing.NEAREST, sharing.NEAREST + 1)):
        yield None
        return
    connection.close()  # it must not be shared
    forking, pipes, processes = get_context("fork"), [], []
    for own in range(number):
        receiving, sending = forking.Pipe(duplex=False)
        with suppress(OSError):
            fcntl.fcntl(sending, fcntl.F_SETPIPE_SZ, 1 << 20)
        pipes.append(receiving)
        parts = range(own, sharing.PARTS, number)
        processes.append(forking.Process(target=_help, args=(tenant, parts, pipes, sending), daemon=True))
        processes[-1].start()
        sending.close()
    try:
        yield _Inbox(pipes).take
    finally:
        for process, pipe in zip(processes, pipes, strict=True):
            process.kill()
            process.join()
            pipe.close()


class _Inbox:
    def __init__(self, pipes: Sequence[Connection]) -> None:
        self._claimed: dict[Connection, set[int]] = {pipe: set() for pipe in pipes}
        self._ready: dict[int, bytes] = {}  # by episode, its parcel: unpacked they would take 20 MB

    def take(self, ids: Sequence[int]) -> dict[int, bytes]:
        """It waits for those that a helper has begun on. Doing them too would waste that helper's time."""
        for pipe, claimed in self._claimed.items():
            with suppress(EOFError, OSError):  # a helper that died leaves its work to this process
                while pipe.poll(0 if claimed.isdisjoint(ids) else PATIENCE):
                    self._receive(pipe.recv_bytes(), claimed)
            if not claimed.isdisjoint(ids):
                claimed.clear()
        opened = cache(examinations.unpack)
        found = {pk: opened(self._ready.pop(pk))[pk] for pk in ids if pk in self._ready}
        for late in list(self._ready)[: -2 * sharing.FURTHEST]:
            del self._ready[late]
        return found

    def _receive(self, message: bytes, claimed: set[int]) -> None:
        if message.startswith(CLAIM):
            claimed.clear()
            claimed.update(orjson.loads(message[len(CLAIM) :]))
        else:
            header, _, parcel = message.partition(b"\n")
            self._ready |= dict.fromkeys(examined := orjson.loads(header), parcel)
            claimed.difference_update(examined)


def _help(tenant: Tenant, parts: range, unused: Sequence[Connection], pipe: Connection) -> None:
    for other in unused:
        other.close()  # so that the pipe breaks if the command dies
    command, examined = os.getppid(), set[int]()
    noted = sharing.Noted()
    try:
        while os.getppid() == command:
            own = [pk for pk, part in sharing.waiting(tenant, examined) if part in parts][: sharing.MOST]
            if not own:
                time.sleep(PAUSE)
                continue
            examined.update(own)
            pipe.send_bytes(CLAIM + orjson.dumps(own))
            for ids, parcel in sharing.examine(tenant, own, noted):
                pipe.send_bytes(orjson.dumps(ids) + b"\n" + parcel)
            pipe.send_bytes(CLAIM + b"[]")  # some may have been judged meanwhile
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except Exception as error:
        log.warning("A helper failed, so the command examines those episodes itself: %r", error)
