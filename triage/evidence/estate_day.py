"""The estate's earlier days as one day sees them. Working that out takes time, so a process keeps it."""

from collections import Counter
from functools import cached_property, lru_cache
from weakref import WeakValueDictionary

from triage.engine.policy import MEMORY
from triage.engine.prevalence import Day, OriginHistory, RuleHistory, Shares, by_day
from triage.engine.words import DAY
from triage.store import prevalence

Stamps = tuple[tuple[int, int], ...]  # each counted day with its stamp, the latest first


class Counted:
    """One day's occurrences, as far as they were read. The thirty days that follow it share them."""

    def __init__(self, tenant_id: int, day: int) -> None:
        self.tenant_id, self.day = tenant_id, day
        self.of_rule: dict[int, Day] = {}

    @cached_property
    def rules(self) -> dict[int, int]:
        return prevalence.subjects_by_rule(self.tenant_id, self.day)


_counted: WeakValueDictionary[tuple[int, int, int], Counted] = WeakValueDictionary()


class EstateDay:
    def __init__(self, tenant_id: int, stamps: Stamps) -> None:
        self.tenant_id = tenant_id
        self.edition = hash(stamps)  # of whole numbers, so the same in every process
        self._days = [_counted.setdefault((tenant_id, *s), Counted(tenant_id, s[0])) for s in stamps]
        self._rules: dict[int, RuleHistory] = {}

    def rule(self, rule: int) -> RuleHistory:
        if rule not in self._rules:
            self._rules[rule] = RuleHistory(self._seen(rule), self.rules)
        return self._rules[rule]

    def _seen(self, rule: int) -> list[Day]:
        """The latest days, until they hold enough."""
        found, room = [], prevalence.MOST_ROWS
        for counted in self._days:
            if room > 0 and (rule <= 0 or rule in counted.rules):
                if rule not in counted.of_rule:
                    rows = prevalence.of_rule(self.tenant_id, rule, counted.day, self._survivors)
                    counted.of_rule[rule] = by_day(rows, once=rule > 0).get(counted.day, {})
                found.append(counted.of_rule[rule])
                room -= counted.rules.get(rule) or sum(len(done.subjects) for done in found[-1].values())
        return found

    @cached_property
    def _survivors(self) -> dict[int, int]:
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
        for day in self._seen(prevalence.SIGNALS):
            days.update({signal.words: len(done.subjects) for signal, done in day.items()})
        return days

    @cached_property
    def origins(self) -> OriginHistory:
        return OriginHistory(self._seen(prevalence.ORIGINS))


def before(tenant_id: int, day: int) -> EstateDay:
    return _kept(tenant_id, prevalence.stamps(tenant_id, day - MEMORY // DAY, day - 1))


_kept = lru_cache(6)(EstateDay)
