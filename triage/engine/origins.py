"""Where accounts acted from on earlier days, and how odd a new place is."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from math import log2
from typing import NamedTuple

from triage.engine import policy
from triage.engine.behaviour import Behaviour, origin, source_of
from triage.engine.tallies import Done


class Newcomer(NamedTuple):
    """Somewhere that an account has not acted from before."""

    facet: str
    value: str
    bits: float
    days: int  # on which the account was seen before


class Habits(NamedTuple):
    """Under one facet."""

    days: Counter[int]  # by account
    once: Counter[int]  # by account, its values that are not common, and that it used on one day only
    chance: float  # of such a one, in the whole estate


class OriginHistory:
    def __init__(self, days: Sequence[Mapping[Behaviour, Done]]) -> None:
        self._days = days
        self._accounts: dict[tuple[str, str], set[int]] = {}

    def _of(self, facet: str, value: str) -> set[int]:
        """Its accounts; or enough of them, if it is common."""
        if (found := self._accounts.get((facet, value))) is None:
            found, key = set(), origin(facet, value)
            for day in self._days:
                if key in day and len(found) < policy.COMMON_ORIGIN:
                    found.update(day[key].subjects)
            self._accounts[facet, value] = found
        return found

    def is_common(self, facet: str, value: str) -> bool:
        return len(self._of(facet, value)) >= policy.COMMON_ORIGIN

    def is_gateway(self, address: str) -> bool:
        """An office's or a VPN's, behind which somebody mistypes a password every day."""
        key = origin("address", source_of(address))
        return any(len(set(day[key].subjects)) >= policy.GATEWAY for day in self._days if key in day)

    def is_own(self, account: int, facet: str, value: str) -> bool:
        """A value that many accounts share, such as "unmanaged", is nobody's."""
        return account in self._of(facet, value) and not self.is_common(facet, value)

    def is_known(self, account: int, facet: str, value: str) -> bool:
        accounts = self._of(facet, value)
        return account in accounts or len(accounts) >= policy.COMMON_ORIGIN

    def newcomer(self, account: int, facet: str, value: str) -> Newcomer | None:
        if self.is_known(account, facet, value) or facet not in self._habits:
            return None
        habits = self._habits[facet]
        days = habits.days[account]
        # The account's own record, which starts from the estate's as if that were two days of it.
        bits = min(-log2((habits.once[account] + 2 * habits.chance) / (days + 2)), policy.MOST_BITS)
        return Newcomer(facet, value, bits if days else bits / 2, days)  # it may only be a new account

    @cached_property
    def _habits(self) -> dict[str, Habits]:
        """By facet."""
        seen: dict[Behaviour, list[int]] = defaultdict(list)
        for day in self._days:
            for key, done in day.items():
                seen[key] += done.subjects
        days: dict[str, list[int]] = defaultdict(list)
        once: dict[str, list[int]] = defaultdict(list)
        for key, accounts in seen.items():
            days[key.operation] += accounts
            if len(distinct := set(accounts)) < policy.COMMON_ORIGIN:
                once[key.operation] += [account for account in distinct if accounts.count(account) == 1]
        return {
            facet: Habits(Counter(its), Counter(once[facet]), (len(once[facet]) + 0.5) / (len(its) + 1))
            for facet, its in days.items()
        }
