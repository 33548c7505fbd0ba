"""Counts where and when things were seen. A subject or an actor counts once a day."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from math import inf, log2
from typing import NamedTuple

from triage.engine.behaviour import Behaviour


class Seen(NamedTuple):
    """A behaviour on one subject on one day."""

    behaviour: Behaviour
    subject: int
    actor: int  # 0 for nobody
    day: int
    first: float


class Done(NamedTuple):
    """Something on all subjects on one day."""

    day: int
    subjects: tuple[int, ...]
    actors: tuple[int, ...]
    first: float


def by_behaviour(day: Iterable[Seen], once: bool = True) -> dict[Behaviour, Done]:
    """Unless `once`, an account counts once for each of its names that was seen."""
    grouped = defaultdict(list)
    for seen in day:
        grouped[seen.behaviour].append(seen)
    return {behaviour: _done(seen, once) for behaviour, seen in grouped.items()}


def _done(seen: list[Seen], once: bool) -> Done:
    if len(seen) == 1:
        _, subject, actor, day, first = seen[0]
        return Done(day, _alone(subject), _alone(actor) if actor else (), first)
    _, subjects, actors, days, firsts = zip(*seen, strict=True)
    return Done(days[0], tuple(set(subjects)) if once else subjects, tuple(set(actors) - {0}), min(firsts))


@lru_cache(1 << 14)
def _alone(one: int) -> tuple[int]:
    """Most behaviours are one subject's, and a month of them shares these."""
    return (one,)


def joined(same_day: Sequence[Done]) -> Done:
    if len(same_day) == 1:
        return same_day[0]
    days, subjects, actors, firsts = zip(*same_day, strict=True)
    return Done(days[0], tuple(set().union(*subjects)), tuple(set().union(*actors)), min(firsts))


def daily(seen: Iterable[Done]) -> list[Done]:
    days = defaultdict(list)
    for done in seen:
        days[done.day].append(done)
    return list(map(joined, days.values()))


class Shares:
    """How often each of the things in one place was seen."""

    def __init__(self, counts: Iterable[int]) -> None:
        self._counts = sorted(counts)
        self._sums = [0, *accumulate(self._counts)]
        self.total = self._sums[-1]

    def bits(self, count: int) -> float:
        """Of something seen so seldom or less."""
        return _bits(self._sums[bisect_right(self._counts, count or 1)], self.total)


def _bits(rarer: int, total: int) -> float:
    """Half a sighting is added, since none proves a thing impossible."""
    return -log2((rarer + 0.5) / (total + 1) if total else 1.0)


class Counted(Counter[int]):
    """On how many days each subject, or each actor, was seen."""

    def __init__(self, days: Collection[tuple[int, ...]]) -> None:
        super().__init__(chain.from_iterable(days))
        counts = list(self.values())
        self.stranger_bits = _bits(counts.count(1), sum(counts))  # how odd one more would be


class Tally:
    __slots__ = ("_actors", "_seen", "_subjects", "days", "first")

    def __init__(self, seen: Sequence[Done]) -> None:
        """No day may come twice."""
        self._seen = seen
        self._subjects: Counted | None = None
        self._actors: Counted | None = None
        self.days = sum([len(done.subjects) for done in seen])
        self.first = min([done.first for done in seen], default=inf)

    @property
    def subjects(self) -> Counted:
        if self._subjects is None:
            self._subjects = Counted([done.subjects for done in self._seen])
        return self._subjects

    @property
    def actors(self) -> Counted:
        if self._actors is None:
            self._actors = Counted([done.actors for done in self._seen])
        return self._actors


NEVER = Tally(())
