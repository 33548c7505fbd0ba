"""Reading files from the command line, with progress and a report of what could not be read."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from aisoc.commands import WrongCall, printable
from triage.engine.words import count
from triage.services.ingest import Ingested

MOST_SHOWN = 20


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
    if name == "-":
        yield sys.stdin.buffer
        return
    path = Path(name)
    try:
        stream = path.open("rb")
    except OSError as error:
        raise WrongCall(f"{name}: {error.strerror}") from error
    with stream, progress() as bar:
        shown = not bar.disable and path.is_file()
        yield bar.wrap_file(stream, path.stat().st_size, description=escape(path.name)) if shown else stream


def report(
    name: str, result: Ingested, noun: str, out: Callable[[str], object], err: Callable[[str], object]
) -> None:
    for record in result.rejected[:MOST_SHOWN]:
        err(f"{name}: record {record.record}: {printable(record.reason)}")
    if result.unreadable > MOST_SHOWN:
        err(f"{name}: and {result.unreadable - MOST_SHOWN:,} more; the Rejected page lists them all")
    counts = f"{count(result.accepted, noun)} stored, {count(result.duplicates, 'duplicate')}"
    out(f"{name}: {counts}" + (f", {result.unreadable:,} unreadable and kept" if result.unreadable else ""))
