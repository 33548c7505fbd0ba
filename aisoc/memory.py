"""Gives back the memory of one stage of a command before the next begins."""

import ctypes
import gc
from functools import cache
from itertools import chain
from sys import modules

CACHED = type(cache(len))


def release(*packages: str) -> None:
    """Empties the caches of these packages' functions, and of their objects at module level."""
    for name, module in list(modules.items()):
        if name.startswith(packages):
            values = list(vars(module).values())
            own = [getattr(v, "__dict__", {}) for v in values if type(v).__module__.startswith(packages)]
            for value in chain(values, *(attributes.values() for attributes in own)):
                if type(value) is CACHED:
                    value.cache_clear()
    gc.collect()
    # glibc keeps the room of freed long texts, where Python's small objects never go.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
