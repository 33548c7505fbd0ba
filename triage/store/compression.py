"""Compresses on a spare core while the caller goes on. zstd holds no lock of Python's meanwhile."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import zstandard


@contextmanager
def compressing(
    contents: Iterable[bytes], level: int, worth_a_thread: bool
) -> Iterator[Callable[[], list[bytes]]]:
    """Call what it gives for the results. `contents` must not use the database."""

    def compress() -> list[bytes]:
        return list(map(zstandard.ZstdCompressor(level=level).compress, contents))

    if worth_a_thread:
        with ThreadPoolExecutor(1) as pool:
            yield pool.submit(compress).result
    else:
        yield compress
