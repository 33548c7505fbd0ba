"""Answers a batch's questions of one kind in one query, which costs little more than one of them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import filterfalse
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Answer = TypeVar("Answer")


class Together(dict[Key, Answer]):
    """A key that it lacks is read, and with it all that are expected by then."""

    def __init__(self, read: Callable[[set[Key]], Mapping[Key, Answer]], absent: Answer) -> None:
        self._read, self._absent = read, absent
        self._expected: set[Key] = set()

    def expect(self, keys: Iterable[Key]) -> None:
        self._expected.update(keys)

    def __missing__(self, key: Key) -> Answer:
        keys, self._expected = {key, *filterfalse(self.__contains__, self._expected)}, set()
        found = self._read(keys)
        self.update(dict.fromkeys(keys, self._absent))
        self.update(found)
        return self[key]
