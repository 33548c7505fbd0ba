"""The estate's earlier days as one day sees them. Working that out takes time, so a process keeps it."""

from collections import Counter
from functools import cached_property
from threading import Lock
from weakref import WeakValueDictionary

from triage.engine.policy import MEMORY
from triage.engine.prevalence import Day, OriginHistory, RuleHistory, Shares, by_day
from triage.engine.words import DAY
from triage.store import prevalence

MOST_DAYS = 8
MOST_BEHAVIOURS = 60_000  # in the days that are kept beside the latest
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
        self.size = 0  # the behaviours in those

    def rule(self, rule: int) -> RuleHistory:
        found = self._rules.get(rule)
        if found is None:
            found = self._rules[rule] = RuleHistory(self._seen(rule), self.rules)
            self.size += len(found.seen)
        return found

    def lighten(self) -> None:
        """Forgets what it can work out again from the counted days."""
        self._rules, self.size = {}, 0
        vars(self).pop("origins", None)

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


_kept: dict[tuple[int, Stamps], EstateDay] = {}  # the last to be used comes last
_keeping = Lock()


def before(tenant_id: int, day: int) -> EstateDay:
    key = tenant_id, prevalence.stamps(tenant_id, day - MEMORY // DAY, day - 1)
    with _keeping:
        found = _kept[key] = _kept.pop(key) if key in _kept else EstateDay(*key)
        for old in list(_kept)[:-MOST_DAYS]:
            del _kept[old]
        # Most episodes need the latest day. Steps that are looked at again need the days before it.
        room = MOST_BEHAVIOURS
        for _, estate in sorted(_kept.items(), key=lambda pair: pair[0][1][:1], reverse=True)[1:]:
            if estate is not found and (room := room - estate.size) < 0:
                estate.lighten()
    return found
