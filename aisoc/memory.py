"""Gives back the memory of one stage of a command before the next begins."""

import ctypes
import gc
from functools import cache
from sys import modules

CACHED = type(cache(len))


def release(*packages: str) -> None:
    """Empties the caches of these packages' functions."""
    for name, module in list(modules.items()):
        if name.startswith(packages):
            for value in vars(module).values():
                if type(value) is CACHED:
                    value.cache_clear()
    gc.collect()
    # glibc keeps the room of freed long texts, where Python's small objects never go.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
