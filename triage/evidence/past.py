"""A tenant's history, read once for a batch of episodes and cut at each one's own instant."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from math import inf
from operator import attrgetter
from typing import Any, NamedTuple

from triage.engine import policy
from triage.engine.behaviour import Behaviour
from triage.engine.policy import AFTERMATH, MEMORY
from triage.engine.tallies import Seen
from triage.engine.words import DAY, HOUR
from triage.evidence import estate_day
from triage.evidence.escalations import Escalations
from triage.models.events import Event
from triage.store import addresses, history, prevalence, sql
from triage.store.addresses import NamingEpisode
from triage.store.history import FirstAlert, Hours
from triage.store.together import Together

MOST_PEERS = 5
FEW_MENTIONS = 16


class PeersPast(NamedTuple):
    hours: int  # of all
    busy_hour: int  # of the busiest


class Begun(NamedTuple):
    """When something was done on each subject, the earliest first."""

    firsts: list[float]
    subjects: list[int]

    def before(self, instant: float) -> set[int]:
        return set(self.subjects[: bisect_left(self.firsts, instant)])


Sorted = tuple[Begun, list[tuple[Behaviour, Begun]]]


def busy_hour(hours: list[int]) -> int:
    """The 90th percentile, so that one past flood does not excuse the next."""
    return sorted(hours)[int(0.9 * (len(hours) - 1) + 0.5)] if hours else 0


class Past:
    def __init__(self, tenant_id: int, since: float, until: float) -> None:
        """Covers episodes that start at `since` or later and are judged by `until`."""
        self.tenant_id, self.since, self.until = tenant_id, since, until
        self.expected: dict[int, set[int]] = defaultdict(set)  # by rule, shapes for `sightings` to read too
        self.hosts: set[int] = set()  # the subjects that are likely to be probed
        self.hosts_by_rule: dict[int, set[int]] = defaultdict(set)  # the same
        self.held: dict[int, float] = {}  # by signature, since when the batch itself has escalated it
        self.guessed: dict[int, Any] = {}  # by episode, what `guessing` found
        self._sightings: dict[int, dict[int, dict[int, float]]] = defaultdict(dict)
        self._begun: dict[tuple[int, int, int, Behaviour | None], Sorted] = {}
        self._of_peers: dict[tuple[float, ...], PeersPast] = {}

        # None of what follows refers to this object, so that all is freed with its batch.
        first, last, week = int((since - MEMORY) // HOUR), int(until // HOUR), since - policy.ADDRESS_MEMORY
        self.first_seen = Together[tuple[int, int, int], float | None](
            partial(history.first_seen, tenant_id), None
        )
        self.activity = Together[tuple[int, int], Hours](
            partial(history.hours_of, tenant_id, first=first, last=last), ([], [])
        )
        self.actors = Together[str, float | None](partial(history.actors_first_seen, tenant_id), None)
        self.signatures = Together[str, list[sql.Row]](
            partial(history.actors_signatures, tenant_id, since=since - HOUR, until=until), []
        )
        span = cache(partial(addresses.ids_in, tenant_id, week, until))
        self.naming = Together[str, list[NamingEpisode]](
            partial(addresses.naming_each, tenant_id, since=week, until=until, span=span), []
        )
        self.first_actors = Together[int, list[sql.Row]](partial(addresses.first_actors_on, tenant_id), [])

        self.escalated_shapes = Together[int, set[str]](partial(history.escalated_shapes, tenant_id), set())
        self.first_alerts_on = Together[int, list[FirstAlert]](
            partial(history.first_alerts_on, tenant_id, since=since - HOUR, until=until), []
        )

        self.shapes_first_seen = cache(partial(history.shapes_first_seen, tenant_id))
        self.first_hosts = cache(partial(history.first_hosts, tenant_id, most=MOST_PEERS + 1))
        self.estate = cache(partial(estate_day.before, tenant_id))
        self.edition = cache(partial(estate_day.edition, tenant_id))
        self.from_address = cache(partial(_from_address, self.naming))
        self.hosts_of = cache(partial(history.hosts_of, tenant_id))
        self.recent = cache(partial(prevalence.recent, tenant_id))
        self._recent_on = cache(
            lambda *key: Together[int, list[Seen]](partial(prevalence.recent_on, tenant_id, *key), [])
        )
        self._acting = cache(partial(addresses.episodes_by, tenant_id, since=week, until=until))
        self._born = cache(partial(history.born, tenant_id))
        self._first_mentions = cache(partial(history.first_mentions, tenant_id, until=until))

    @cached_property
    def began(self) -> float:
        first = history.first_time(self.tenant_id)
        return self.since if first is None else first

    @cached_property
    def has_events(self) -> bool:
        return bool(sql.in_use(self.tenant_id, [Event]))

    @cached_property
    def escalations(self) -> Escalations:
        """Whoever investigates adds to it as the batch goes on."""
        escalations = Escalations()
        for found in history.escalated(self.tenant_id, self.since - AFTERMATH, self.until):
            escalations[found.episode] = found
        return escalations

    def acting(self, address: str) -> list[NamingEpisode]:
        return [] if self.actors[address] is None else self._acting(address)

    def was_known(self, host: int, by: float) -> bool:
        """What was read of its rules most often tells."""
        return self._known_since.get(host, inf) <= by or self._born(host) <= by

    @cached_property
    def _known_since(self) -> dict[int, float]:
        seen = [(first, host) for (_, _, host), first in self.first_seen.items() if first is not None]
        return {host: first for first, host in sorted(seen, reverse=True)}

    def recent_on(self, subject: int, rule: int, family: int, day: int) -> list[Seen]:
        """As `recent`, which has been read for most."""
        anywhere = self.recent(rule, family, day)
        if len(anywhere) >= prevalence.MOST_RECENT:
            each = self._recent_on(rule, family, day)
            if not each:
                each.expect(self.hosts_by_rule[rule])
            return each[subject]
        return [seen for seen in anywhere if seen.subject == subject]

    def begun(self, rule: int, family: int, day: int, masked: Behaviour | None) -> Sorted:
        """What `recent` has: all that masks like this together, and each other behaviour by itself."""
        key = (rule, family, day, masked)
        if key not in self._begun:
            mask, alike = self.estate(day).rule(rule).masked, Begun([], [])
            others: dict[Behaviour, Begun] = defaultdict(lambda: Begun([], []))
            for seen in sorted(self.recent(rule, family, day), key=attrgetter("first")):
                its = alike if masked and mask(seen.behaviour) == masked else others[seen.behaviour]
                its.firsts.append(seen.first)
                its.subjects.append(seen.subject)
            self._begun[key] = alike, list(others.items())
        return self._begun[key]

    def sightings(self, rule: int, shape: int) -> dict[int, float]:
        """When each host first saw the rule with the shape, earliest first. Shape 0 is any."""
        known = self._sightings[rule]
        if shape not in known:
            known |= history.sightings(self.tenant_id, rule, {shape, *self.expected.pop(rule, ())})
        return known[shape]

    def hourly(self, rule: int, host: int, since: float, until: float) -> list[int]:
        """Alerts in each hour that had any, from the hour of `since` up to but not into that of `until`."""
        hours, alerts = self.activity[rule, host]
        return alerts[bisect_left(hours, int(since // HOUR)) : bisect_left(hours, int(until // HOUR))]

    def of_peers(self, rule: int, hosts: Sequence[int], until: float) -> PeersPast:
        """As far back as is remembered. Most episodes have the same few peers."""
        key = (rule, until // HOUR, *hosts)
        if key not in self._of_peers:
            self.activity.expect([(rule, host) for host in hosts])
            hours = [self.hourly(rule, host, until - MEMORY, until) for host in hosts]
            self._of_peers[key] = PeersPast(sum(map(len, hours)), max(map(busy_hour, hours), default=0))
        return self._of_peers[key]

    def is_rare(self, thing: str, at: float) -> bool:
        """Of a kind of entity and its value. What many subjects name, or one names day after day, is not."""
        for most in (FEW_MENTIONS, history.FIRST_MENTIONS):  # a few most often settle it
            first = self._first_mentions(thing.partition(" ")[2], most=most)
            if _is_common(first, at):
                return False
            if len(first) < most:
                break
        return True

    def new_signatures(self, actor: str, since: float, until: float) -> list[sql.Row]:
        """As `history.actor_signatures`."""
        rows = self.signatures[actor]
        if len(rows) >= history.SIGNATURES_AT_ONCE or since < self.since - HOUR or until > self.until:
            return history.actor_signatures(self.tenant_id, actor, since, until)
        first = bisect_left(rows, (since,))
        return rows[first : min(bisect_right(rows, (until, inf)), first + history.MOST_SIGNATURES)]

    def first_alerts(self, since: float, until: float) -> list[FirstAlert]:
        times, first_alerts = self._first_alerts
        return first_alerts[bisect_left(times, since) : bisect_right(times, until)]

    @cached_property
    def _first_alerts(self) -> tuple[list[float], list[FirstAlert]]:
        first_alerts = history.first_alerts(self.tenant_id, self.since - HOUR, self.until)
        return [first.time for first in first_alerts], first_alerts


def _is_common(mentions: Sequence[sql.Row], at: float) -> bool:
    hosts, old = set(), set()
    for host, start in mentions:
        if start <= at:
            hosts.add(host)
            if start < at - policy.SAME_THING:
                old.add((host, start // DAY))
            if len(old) >= policy.RARE_THING or len(hosts) > policy.FEW_SUBJECTS:
                return True
    return False


def _from_address(naming: Mapping[str, list[NamingEpisode]], source: str) -> list[NamingEpisode]:
    return [other for other in naming[source] if ["address", source] in other.profile.origins]
