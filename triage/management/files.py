"""Reading files from the command line, with progress and a report of what could not be read."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from aisoc.commands import WrongCall, printable
from triage.engine.words import count
from triage.formats import HalfRead
from triage.intake.ingest import Ingested
from triage.management.ahead import Prepare, Records, read_ahead

MOST_SHOWN = 20
WORTH_A_PROCESS = 200_000  # bytes, which may be gzipped


def progress() -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False)


def check_readable(names: Sequence[str]) -> None:
    """Before anything is stored, so that a mistyped name does not leave half a job done."""
    for name in names:
        if name != "-" and (not Path(name).exists() or Path(name).is_dir()):
            raise WrongCall(
                f"{name}: {'is a folder; name the files in it' if Path(name).is_dir() else 'no such file'}"
            )


@contextmanager
def opened(name: str) -> Iterator[BinaryIO]:
    with open_input(name) as stream, _watched(name, stream):
        yield stream


@contextmanager
def records(
    name: str, read: Callable[[BinaryIO], Records], prepare: Prepare | None = None
) -> Iterator[Records]:
    with open_input(name) as stream:
        worth_it = sys.platform == "linux" and (os.cpu_count() or 1) > 1 and _size(stream) > WORTH_A_PROCESS
        # The process starts before the progress bar's thread does, as a fork needs.
        with (
            _seldom_collected(),
            read_ahead(read(stream), prepare) if worth_it else nullcontext(read(stream)) as found,
            _watched(name, stream),
        ):
            yield found


@contextmanager
def _seldom_collected() -> Iterator[None]:
    """A batch is some 200,000 objects in no cycle. Walking them for garbage took a tenth of the time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(400_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def open_input(name: str) -> AbstractContextManager[BinaryIO]:
    try:
        return nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb")
    except OSError as error:
        raise WrongCall(f"{name}: {error.strerror}") from error


def _size(stream: BinaryIO) -> int:
    """0 for a pipe."""
    try:
        return os.fstat(stream.fileno()).st_size if stream.seekable() else 0
    except OSError:
        return 0


@contextmanager
def _watched(name: str, stream: BinaryIO) -> Iterator[None]:
    """A progress bar that follows the file's position, whichever process moves it."""
    size, done = _size(stream), threading.Event()
    with progress() as bar:
        task = bar.add_task(escape(printable(Path(name).name)), total=size or None)

        def follow() -> None:
            while size and not bar.disable and not done.wait(0.2):
                bar.update(task, completed=os.lseek(stream.fileno(), 0, os.SEEK_CUR))

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            done.set()
            follower.join()


def passed_over(number: int) -> str:
    return f"passed over {count(number, 'record')} with no alert; --events reads such records as evidence"


def half_read(doubt: HalfRead) -> str:
    more = f" and {doubt.count - 1:,} more" if doubt.count > 1 else ""
    return (
        f"warning: record {doubt.record}{more}: {printable(doubt.reason)}; "
        "an admin can add a field mapping on the Field mappings page"
    )


def report(
    name: str, result: Ingested, noun: str, out: Callable[[str], object], err: Callable[[str], object]
) -> None:
    for record in result.rejected[:MOST_SHOWN]:
        err(f"{name}: record {record.record}: {printable(record.reason)}")
    if result.unreadable > MOST_SHOWN:
        err(f"{name}: and {result.unreadable - MOST_SHOWN:,} more; the Rejected page lists them all")
    for doubt in result.half_read:
        err(f"{name}: {half_read(doubt)}, and then run `aisoc reread`")
    if result.gave_nothing and not result.unreadable:
        err(f"{name}: it holds no {noun}")
    if result.passed_over:
        err(f"{name}: {passed_over(result.passed_over)}")
    counts = f"{count(result.accepted, noun)} stored, {count(result.duplicates, 'duplicate')}"
    counts += f", of which {result.updated:,} updated a stored alert" if result.updated else ""
    out(f"{name}: {counts}" + (f", {result.unreadable:,} unreadable and kept" if result.unreadable else ""))
