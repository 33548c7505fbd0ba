"""What a signal is, and how many are sought at once.

Patterns run on RE2, whose time is linear in the text, because an attacker writes that text. They ignore
case, `^` and `$` are the ends of a line, and `.` stays within one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import re2

from triage.engine.signals.fields import FIELDS

LONGEST_CACHED = 1000  # characters of a field
# A set has a state for each mix of half-matched patterns, and hostile text makes it build one at every
# byte. On a long text it is some 50 times slower than trying the patterns one by one.
LONGEST_FOR_A_SET = 8000
LEAD = 40  # bytes shown before and after a match
LONGEST_MATCH = 140

Condition = tuple[str, str]  # a field, and a pattern to find in it

_OPTIONS = re2.Options()
_OPTIONS.encoding = re2.Options.Encoding.LATIN1  # the patterns are ASCII, and bytes make fewer states
_OPTIONS.case_sensitive = False
_OPTIONS.never_capture = True
_OPTIONS.max_mem = 64 << 20


@dataclass(frozen=True, slots=True)
class When:
    """One way to show a signal. The excerpt comes from the first of `needs`."""

    needs: tuple[Condition, ...]
    unless: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Signal:
    name: str
    technique: str  # its ATT&CK id
    tactic: str
    strength: int  # 1: also everyday work; 2: seldom innocent; 3: all but never innocent
    sentence: str
    ways: tuple[When, ...]  # any one is enough

    @property
    def strong(self) -> bool:
        return self.strength >= 2


def signal(name: str, technique: str, tactic: str, strength: int, sentence: str, *ways: When) -> Signal:
    return Signal(name, technique, tactic, strength, sentence, ways)


def when(**patterns: str | tuple[str, ...]) -> When:
    """Every pattern is found in its field, and none of those under `not_<field>` is."""
    needs: list[Condition] = []
    unless: list[Condition] = []
    for key, given in patterns.items():
        field = key.removeprefix("not_")
        if field not in FIELDS:
            raise ValueError(f"{field} is no field that a signal can read")
        kept = needs if field == key else unless
        kept.extend((field, pattern) for pattern in ((given,) if isinstance(given, str) else given))
    return When(tuple(needs), tuple(unless))


@lru_cache(1024)
def compiled(pattern: str) -> Any:
    return re2.compile(f"(?m){pattern}".encode(), _OPTIONS)


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def excerpt(pattern: str, text: str) -> str:
    """The match with a little of what surrounds it, on one line."""
    raw = encoded(text)
    start, end = compiled(pattern).search(raw).span()
    start += raw[start : start + 1] == b"\n"
    line_start = raw.rfind(b"\n", 0, start) + 1
    line_end = found if (found := raw.find(b"\n", start)) >= 0 else len(raw)
    word_start = raw.rfind(b" ", max(start - LEAD, 0), start + 1) + 1 or start
    first = line_start if start - line_start <= LEAD else word_start
    last = min(end + LEAD, first + LONGEST_MATCH + LEAD, line_end)
    shown = raw[first:last].decode(errors="ignore").strip()
    return ("…" if first > line_start else "") + shown + ("…" if last < line_end else "")


_cached_excerpt = lru_cache(4096)(excerpt)


class Matcher:
    """Reads each field once, with one RE2 set of all the patterns that any signal has for it.

    The conditions that are met are the bits of one number.
    """

    def __init__(self, signals: Iterable[Signal]) -> None:
        self._bits: dict[Condition, int] = {}
        self._ways = [
            (signal.name, way.needs[0], self._number(way.needs), self._number(way.unless))
            for signal in signals
            for way in signal.ways
        ]
        self._cached_search = lru_cache(1 << 14)(self._search)
        self._shown_by = lru_cache(4096)(self._decide)
        self._set_for = cache(self._new_set)

    def match(self, fields: Mapping[str, str]) -> dict[str, str]:
        met, cached = 0, self._cached_search
        for field, text in fields.items():
            if text:
                met |= cached(field, text) if len(text) <= LONGEST_CACHED else self._search(field, text)
        shown = {}
        for name, (field, pattern) in self._shown_by(met):
            text = fields[field]
            shown[name] = (_cached_excerpt if len(text) <= LONGEST_CACHED else excerpt)(pattern, text)
        return shown

    def _number(self, conditions: Iterable[Condition]) -> int:
        return sum({self._bits.setdefault(condition, 1 << len(self._bits)) for condition in conditions})

    def _new_set(self, field: str) -> tuple[re2.Set, list[tuple[str, int]]]:
        sought = [(pattern, bit) for (its_field, pattern), bit in self._bits.items() if its_field == field]
        patterns = re2.Set.SearchSet(_OPTIONS)
        for pattern, _ in sought:
            patterns.Add(f"(?m){pattern}".encode())
        patterns.Compile()
        return patterns, sought

    def _search(self, field: str, text: str) -> int:
        patterns, sought = self._set_for(field)
        raw = encoded(text)
        if len(raw) > LONGEST_FOR_A_SET:
            return sum(bit for pattern, bit in sought if compiled(pattern).search(raw))
        found = patterns.Match(raw)
        return sum(sought[index][1] for index in found) if found else 0

    def _decide(self, met: int) -> tuple[tuple[str, Condition], ...]:
        shown: dict[str, Condition] = {}
        for name, first, needs, unless in self._ways:
            if met & needs == needs and not met & unless:
                shown.setdefault(name, first)
        return tuple(shown.items())
