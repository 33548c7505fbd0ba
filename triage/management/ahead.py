"""Reads in a second process while the first one stores. Once it is a batch ahead, it takes on more."""

import fcntl
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from multiprocessing import get_context
from multiprocessing.connection import Connection
from queue import Queue

from triage.formats import Found, parcels

Records = Iterator[Found]
Prepare = Callable[[Found], Found]
PARCEL = 250  # records
ENOUGH = 20  # parcels: a batch, so that the storing process never waits for the reader
AHEAD = 2 * ENOUGH
LARGE = 4 << 20  # bytes
MORE, DONE, FAILED = b"m", b"d", b"f"


@contextmanager
def read_ahead(records: Records, prepare: Prepare | None = None) -> Iterator[Records]:
    """`records` must not have been started, and must not use the database.

    `prepare` is applied to as many of them as either process has time for while it would wait.
    """
    forking = get_context("fork")
    receiving, sending = forking.Pipe(duplex=False)
    reader = forking.Process(target=_send, args=(records, prepare, receiving, sending), daemon=True)
    reader.start()
    sending.close()
    try:
        yield _receive(receiving, prepare)
    finally:
        reader.kill()
        reader.join()
        receiving.close()


def _receive(pipe: Connection, prepare: Prepare | None) -> Records:
    while True:
        try:
            message = pipe.recv_bytes()
        except EOFError:
            raise OSError("the reading process ended early; give the file again") from None
        if message == DONE:
            return
        if message.startswith(FAILED):
            raise pickle.loads(message[1:])
        found = parcels.unpack(memoryview(message)[1:])
        yield from map(prepare, found) if prepare and not pipe.poll() else found


def _send(records: Records, prepare: Prepare | None, unused: Connection, pipe: Connection) -> None:
    unused.close()  # so that the pipe breaks if the storing process dies
    # The other process takes a batch in one go, and must not wait for this one's threads to take turns.
    sys.setswitchinterval(0.0002)
    with suppress(OSError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
    messages: Queue[bytes] = Queue(AHEAD)

    def forward() -> None:
        try:
            while True:
                pipe.send_bytes(messages.get())
                messages.task_done()
        except OSError:
            os._exit(1)

    threading.Thread(target=forward, daemon=True).start()
    try:
        while parcel := list(islice(records, PARCEL)):
            if prepare and messages.qsize() >= ENOUGH:
                parcel = list(map(prepare, parcel))
            messages.put(message := MORE + parcels.pack(parcel))
            if len(message) > LARGE:
                messages.join()  # huge records must not pile up in memory
        messages.put(DONE)
    except KeyboardInterrupt:
        return
    except Exception as error:
        messages.put(FAILED + pickle.dumps(error))
    messages.join()
