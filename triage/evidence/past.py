"""A tenant's history, read once for a batch of episodes and cut at each one's own instant."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cache, cached_property, partial

from triage.engine import policy
from triage.engine.policy import AFTERMATH, MEMORY
from triage.engine.words import DAY, HOUR
from triage.evidence import estate_day
from triage.store import addresses, history, prevalence
from triage.store.history import Escalated, FirstAlert


class Past:
    def __init__(self, tenant_id: int, since: float, until: float) -> None:
        """Covers episodes that start at `since` or later and are judged by `until`."""
        self.tenant_id, self.since, self.until = tenant_id, since, until
        self.expected: dict[int, set[int]] = defaultdict(set)  # by rule, the shapes to read in one go
        self.held: dict[int, float] = {}  # by signature, since when the batch itself has escalated it
        self._sightings: dict[int, dict[int, dict[int, float]]] = defaultdict(dict)
        self.shapes_first_seen = cache(lambda rule, host: history.shapes_first_seen(tenant_id, rule, host))
        self.actor_first_seen = cache(lambda actor: history.actor_first_seen(tenant_id, actor))
        self._activity = cache(self._read_activity)
        self.estate = cache(partial(estate_day.before, tenant_id))
        self.recent = cache(partial(prevalence.recent, tenant_id))
        self.naming = cache(
            partial(addresses.episodes_naming, tenant_id, since=since - policy.ADDRESS_MEMORY, until=until)
        )
        self.from_address = cache(self._from_address)
        self.born = cache(partial(history.born, tenant_id))
        self.hosts_of = cache(partial(history.hosts_of, tenant_id))
        self._first_mentions = cache(partial(history.first_mentions, tenant_id, until=until))

    @cached_property
    def began(self) -> float:
        first = history.first_time(self.tenant_id)
        return self.since if first is None else first

    @cached_property
    def escalations(self) -> dict[int, Escalated]:
        """By episode. Whoever investigates adds to it as the batch goes on."""
        return {
            found.episode: found
            for found in history.escalated(self.tenant_id, self.since - AFTERMATH, self.until)
        }

    def sightings(self, rule: int, shape: int) -> dict[int, float]:
        """When each host first saw the rule with the shape, earliest first. Shape 0 is any."""
        known = self._sightings[rule]
        if shape not in known:
            known |= history.sightings(self.tenant_id, rule, {shape, *self.expected.pop(rule, ())})
        return known[shape]

    def hourly(self, rule: int, host: int, since: float, until: float) -> list[int]:
        """Alerts in each hour that had any, from the hour of `since` up to but not into that of `until`."""
        hours, alerts = self._activity(rule, host)
        return alerts[bisect_left(hours, since // HOUR) : bisect_left(hours, until // HOUR)]

    def is_rare(self, thing: str, at: float) -> bool:
        """Of a kind of entity and its value. What many subjects name, or one names day after day, is not."""
        seen = [(host, start) for host, start in self._first_mentions(thing.partition(" ")[2]) if start <= at]
        old = {(host, start // DAY) for host, start in seen if start < at - policy.SAME_THING}
        return len(old) < policy.RARE_THING and len({host for host, _ in seen}) <= policy.FEW_SUBJECTS

    def _from_address(self, source: str) -> list[addresses.NamingEpisode]:
        return [other for other in self.naming(source) if ["address", source] in other.profile.origins]

    def first_alerts(self, since: float, until: float) -> list[FirstAlert]:
        times, first_alerts = self._first_alerts
        return first_alerts[bisect_left(times, since) : bisect_right(times, until)]

    @cached_property
    def _first_alerts(self) -> tuple[list[float], list[FirstAlert]]:
        first_alerts = history.first_alerts(self.tenant_id, self.since - HOUR, self.until)
        return [first.time for first in first_alerts], first_alerts

    def _read_activity(self, rule: int, host: int) -> tuple[list[int], list[int]]:
        rows = history.hours(
            self.tenant_id, rule, host, int((self.since - MEMORY) // HOUR), int(self.until // HOUR)
        )
        return [row[0] for row in rows], [row[1] for row in rows]
