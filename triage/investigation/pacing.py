"""Keeps a worker's batches short on SQLite, where sensors wait for the one write lock meanwhile."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from aisoc.writers import make_way

SECONDS = 0.4
FEWEST, AT_FIRST = 100, 200  # below the first, what a batch costs whatever its size would outweigh the rest
_sizes: dict[int, int] = {}  # by tenant, while it has a backlog


def size(tenant_id: int, most: int) -> int:
    return min(most, _sizes.get(tenant_id, AT_FIRST)) if connection.vendor == "sqlite" else most


@contextmanager
def timed(tenant_id: int, episodes: int, full: bool) -> Iterator[None]:
    """Around a batch. If it was `full`, another follows."""
    began = time.monotonic()
    yield
    if full:
        seconds = time.monotonic() - began
        _sizes[tenant_id] = max(FEWEST, int(episodes * SECONDS / max(seconds, SECONDS / 2)))
        make_way(seconds)
    else:
        _sizes.pop(tenant_id, None)
