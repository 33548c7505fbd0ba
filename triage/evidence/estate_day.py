"""The estate's earlier days as one day sees them. Working that out takes time, so a process keeps it."""

from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from threading import Lock
from weakref import WeakValueDictionary

from triage.engine.behaviour import Behaviour
from triage.engine.origins import OriginHistory
from triage.engine.policy import MEMORY
from triage.engine.prevalence import RuleDay, RuleHistory
from triage.engine.tallies import Done, Shares, by_behaviour
from triage.engine.words import DAY
from triage.store import prevalence

MOST_DAYS, MOST_TENANTS = 4, 8  # the days are beside the latest
Stamps = tuple[tuple[int, int], ...]  # each counted day with its stamp, the latest first


class Counted:
    """One day's occurrences, as far as they were read. The thirty days that follow it share them."""

    def __init__(self, tenant_id: int, day: int) -> None:
        self.tenant_id, self.day = tenant_id, day
        self.of_rule: dict[int, RuleDay | None] = {}
        self.of_kind: dict[int, dict[Behaviour, Done]] = {}  # origins and signals

    @cached_property
    def rules(self) -> dict[int, int]:
        return prevalence.subjects_by_rule(self.tenant_id, self.day)


_counted: WeakValueDictionary[tuple[int, int, int], Counted] = WeakValueDictionary()


class EstateDay:
    def __init__(self, tenant_id: int, stamps: Stamps) -> None:
        self.tenant_id = tenant_id
        self._days = [_counted.setdefault((tenant_id, *s), Counted(tenant_id, s[0])) for s in stamps]
        self._rules: dict[int, RuleHistory] = {}
        self.exposed: dict[Hashable, float] = {}  # for `Inventory`, since when hosts have drawn a crowd

    def lighten(self) -> None:
        """Forgets what it can work out again from the counted days."""
        self._rules = {}

    def rule(self, rule: int) -> RuleHistory:
        found = self._rules.get(rule)
        if found is None:
            found = self._rules[rule] = RuleHistory(self._of_rule(rule), self.rules)
        return found

    def _of_rule(self, rule: int) -> list[RuleDay]:
        """The latest days, until they hold enough."""
        found, room = [], prevalence.MOST_ROWS
        for counted in self._days:
            if room > 0 and rule in counted.rules:
                if rule not in counted.of_rule:
                    seen = self._read(rule, counted.day)
                    counted.of_rule[rule] = RuleDay(seen) if seen else None  # retention may have come between
                if day := counted.of_rule[rule]:
                    found.append(day)
                room -= counted.rules[rule]
        return found

    def _of_kind(self, kind: int) -> list[dict[Behaviour, Done]]:
        found, room = [], prevalence.MOST_ROWS
        for counted in self._days:
            if room > 0:
                if kind not in counted.of_kind:
                    counted.of_kind[kind] = self._read(kind, counted.day)
                found.append(counted.of_kind[kind])
                room -= sum([len(done.subjects) for done in found[-1].values()])
        return found

    def _read(self, rule: int, day: int) -> dict[Behaviour, Done]:
        return by_behaviour(prevalence.of_rule(self.tenant_id, rule, day, self._survivors), once=rule > 0)

    @cached_property
    def _survivors(self) -> prevalence.Survivors:
        return prevalence.merged(self.tenant_id)

    @cached_property
    def rules(self) -> Shares:
        days = Counter[int]()
        for counted in self._days:
            days.update(counted.rules)
        return Shares(days.values())

    @cached_property
    def signals(self) -> dict[str, int]:
        """Each one's subject-days, under whatever rule."""
        days = Counter[str]()
        for day in self._of_kind(prevalence.SIGNALS):
            days.update({signal.words: len(done.subjects) for signal, done in day.items()})
        return days

    @cached_property
    def origins(self) -> OriginHistory:
        return OriginHistory(self._of_kind(prevalence.ORIGINS))


_kept: dict[int, dict[Stamps, EstateDay]] = {}  # by tenant; the last to be used come last
_keeping = Lock()


def _stamps(tenant_id: int, day: int) -> Stamps:
    return prevalence.stamps(tenant_id, day - MEMORY // DAY, day - 1)


def edition(tenant_id: int, day: int) -> int:
    """Changes with the earlier days. It is of whole numbers, so the same in every process."""
    return hash(_stamps(tenant_id, day))


def before(tenant_id: int, day: int) -> EstateDay:
    stamps = _stamps(tenant_id, day)
    with _keeping:
        days = _kept[tenant_id] = _kept.pop(tenant_id, {})
        if days and stamps > max(days):
            for earlier in days.values():
                earlier.lighten()
        found = days[stamps] = days.pop(stamps) if stamps in days else EstateDay(tenant_id, stamps)
        latest = max(days)  # most episodes need it; steps that are looked at again need the days before
        for old in [each for each in days if each != latest][:-MOST_DAYS]:
            del days[old]
        for idle in list(_kept)[:-MOST_TENANTS]:
            del _kept[idle]
    return found
