"""A tenant's history, read once for a batch of episodes and cut at each one's own instant."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any

from triage.engine import policy
from triage.engine.policy import AFTERMATH, MEMORY
from triage.engine.words import DAY, HOUR
from triage.evidence import estate_day
from triage.evidence.escalations import Escalations
from triage.store import addresses, history, prevalence, sql
from triage.store.addresses import NamingEpisode
from triage.store.history import FirstAlert

MOST_PEERS = 5
Activity = dict[tuple[int, int], tuple[list[int], list[int]]]  # by rule and host: hours, and their alerts


class Past:
    def __init__(self, tenant_id: int, since: float, until: float) -> None:
        """Covers episodes that start at `since` or later and are judged by `until`."""
        self.tenant_id, self.since, self.until = tenant_id, since, until
        self.expected: dict[int, set[int]] = defaultdict(set)  # by rule, the shapes to read in one go
        self.asked: set[tuple[int, int, int]] = set()  # likewise each rule, shape and host
        self.hosts: set[int] = set()  # the batch's subjects
        self.held: dict[int, float] = {}  # by signature, since when the batch itself has escalated it
        self.guessed: dict[int, Any] = {}  # by episode, what `guessing` found
        self._sightings: dict[int, dict[int, dict[int, float]]] = defaultdict(dict)
        self.shapes_first_seen = cache(lambda rule, host: history.shapes_first_seen(tenant_id, rule, host))
        self.actor_first_seen = cache(lambda actor: history.actor_first_seen(tenant_id, actor))
        self.first_hosts = cache(partial(history.first_hosts, tenant_id, most=MOST_PEERS + 1))
        self.estate = cache(partial(estate_day.before, tenant_id))
        self.stamps = cache(partial(prevalence.stamps, tenant_id))
        self.recent = cache(partial(prevalence.recent, tenant_id))
        self.naming = cache(
            partial(addresses.episodes_naming, tenant_id, since=since - policy.ADDRESS_MEMORY, until=until)
        )
        self.acting = cache(
            partial(addresses.episodes_by, tenant_id, since=since - policy.ADDRESS_MEMORY, until=until)
        )
        # None of these refers to this object, so that all is freed with its batch.
        self._signatures = cache(
            partial(history.actor_signatures, tenant_id, since=since - HOUR, until=until)
        )
        self.from_address = cache(partial(_from_address, self.naming))
        self.born = cache(partial(history.born, tenant_id))
        self.hosts_of = cache(partial(history.hosts_of, tenant_id))
        self._first_mentions = cache(partial(history.first_mentions, tenant_id, until=until))

    @cached_property
    def began(self) -> float:
        first = history.first_time(self.tenant_id)
        return self.since if first is None else first

    @cached_property
    def escalations(self) -> Escalations:
        """Whoever investigates adds to it as the batch goes on."""
        escalations = Escalations()
        for found in history.escalated(self.tenant_id, self.since - AFTERMATH, self.until):
            escalations[found.episode] = found
        return escalations

    def spare(self, hosts: set[int]) -> None:
        """Before anything is read: the probes are unlikely to ask about these, so they are read singly."""
        self.asked = {wanted for wanted in self.asked if wanted[2] not in hosts}

    def first_seen(self, rule: int, shape: int, host: int) -> float | None:
        wanted = (rule, shape, host)
        return (
            self._first_seen if wanted in self.asked else history.first_seen(self.tenant_id, [wanted])
        ).get(wanted)

    @cached_property
    def _first_seen(self) -> dict[tuple[int, int, int], float]:
        return history.first_seen(self.tenant_id, self.asked)

    def sightings(self, rule: int, shape: int) -> dict[int, float]:
        """When each host first saw the rule with the shape, earliest first. Shape 0 is any."""
        known = self._sightings[rule]
        if shape not in known:
            known |= history.sightings(self.tenant_id, rule, {shape, *self.expected.pop(rule, ())})
        return known[shape]

    def hourly(self, rule: int, host: int, since: float, until: float) -> list[int]:
        """Alerts in each hour that had any, from the hour of `since` up to but not into that of `until`."""
        if (rule, host) not in self._activity:
            peers = (peer for peer, _ in self.first_hosts(rule, 0))  # most likely it is one of these
            self._activity |= self._read_activity({(rule, each) for each in (host, *peers)})
        hours, alerts = self._activity[rule, host]
        return alerts[bisect_left(hours, since // HOUR) : bisect_left(hours, until // HOUR)]

    def is_rare(self, thing: str, at: float) -> bool:
        """Of a kind of entity and its value. What many subjects name, or one names day after day, is not."""
        seen = [(host, start) for host, start in self._first_mentions(thing.partition(" ")[2]) if start <= at]
        old = {(host, start // DAY) for host, start in seen if start < at - policy.SAME_THING}
        return len(old) < policy.RARE_THING and len({host for host, _ in seen}) <= policy.FEW_SUBJECTS

    def new_signatures(self, actor: str, since: float, until: float) -> list[sql.Row]:
        """As `history.actor_signatures`."""
        rows = self._signatures(actor)
        if len(rows) >= history.MOST_SIGNATURES or since < self.since - HOUR or until > self.until:
            return history.actor_signatures(self.tenant_id, actor, since, until)
        return [row for row in rows if since <= row[0] <= until]

    def first_alerts(self, since: float, until: float) -> list[FirstAlert]:
        times, first_alerts = self._first_alerts
        return first_alerts[bisect_left(times, since) : bisect_right(times, until)]

    @cached_property
    def _first_alerts(self) -> tuple[list[float], list[FirstAlert]]:
        first_alerts = history.first_alerts(self.tenant_id, self.since - HOUR, self.until)
        return [first.time for first in first_alerts], first_alerts

    def first_alerts_on(self, host: int) -> list[FirstAlert]:
        if host in self.hosts:
            return self._first_alerts_by_host.get(host, [])
        return [first for first in self._first_alerts[1] if first.host == host]

    @cached_property
    def _first_alerts_by_host(self) -> dict[int, list[FirstAlert]]:
        found = defaultdict(list)
        for first in history.first_alerts(self.tenant_id, self.since - HOUR, self.until, self.hosts):
            found[first.host].append(first)
        return found

    @cached_property
    def _activity(self) -> Activity:
        return self._read_activity({(rule, host) for rule, _, host in self.asked})

    def _read_activity(self, pairs: set[tuple[int, int]]) -> Activity:
        found: Activity = {pair: ([], []) for pair in pairs}
        period = int((self.since - MEMORY) // HOUR), int(self.until // HOUR)
        for rule, host, hour, number in sorted(history.hours_of(self.tenant_id, pairs, *period)):
            hours, alerts = found[rule, host]
            hours.append(hour)
            alerts.append(number)
        return found


def _from_address(naming: Callable[[str], list[NamingEpisode]], source: str) -> list[NamingEpisode]:
    return [other for other in naming(source) if ["address", source] in other.profile.origins]
