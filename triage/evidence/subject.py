"""The episode under investigation, as the probes and the sources of context see it."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from weakref import ref

from django.utils.functional import cached_property  # that of Python 3.11 takes a lock

from triage.engine import policy
from triage.engine.behaviour import actor_key
from triage.engine.ledger import Ledger
from triage.engine.policy import AFTERMATH, FAMILIAR_AFTER, MEMORY, RARE_HOURS, SETTLE
from triage.engine.profile import Profile
from triage.engine.shapes import key
from triage.engine.signals import Signal
from triage.engine.words import clip, count, duration
from triage.evidence.oddness import Oddness
from triage.evidence.past import MOST_PEERS, Past, PeersPast
from triage.fields.network import is_internal
from triage.fields.values import address
from triage.store import history, profiles, sql
from triage.store.history import Escalated

IPV4 = re.compile(r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?![\d.])")
MANY = 100  # episodes, of which some will ask about each rule's peers
_key = lru_cache(1 << 14)(key)


@dataclass
class Subject:
    id: int
    tenant_id: int
    signature_id: int
    rule_id: int
    title: str  # the rule's
    vendor_id: str
    host_id: int
    host: str
    actor: str
    start: float
    end: float
    alerts: int
    severity: str
    signature_first_seen: float
    held_since: float | None
    account_id: int | None
    disposition: str  # before this investigation, as are the next three
    strong: bool
    case_id: int | None
    story_id: int | None
    due_because: str
    profile: Profile
    as_of: float
    past: Past
    _batch: "ref[_Batch] | None" = field(default=None, repr=False, compare=False)
    stored: str = field(default="", repr=False, compare=False)  # its profile, as its column has it
    followed: list[str] = field(default_factory=list)  # the addresses whose other episodes were read for it

    @property
    def batch(self) -> Sequence["Subject"]:
        """Those read with it. They are not kept for its sake, so that a batch is freed at once."""
        return (self._batch and self._batch()) or ()

    @property
    def earlier(self) -> float:
        """What was first seen after this instant is too fresh to vouch for the episode."""
        return self.start - FAMILIAR_AFTER

    @cached_property
    def past_hours(self) -> list[int]:
        """The rule's alerts on this host in each earlier hour that had any."""
        return self.past.hourly(self.rule_id, self.host_id, self.start - MEMORY, self.start)

    @property
    def rare(self) -> bool:
        return len(self.past_hours) < RARE_HOURS

    @cached_property
    def peers_past(self) -> PeersPast:
        """The rule's, on the first few other hosts that know it."""
        return self.past.of_peers(self.rule_id, self.peers(0, self.earlier), self.start)

    @property
    def everyday(self) -> bool:
        """Common on this host, or minor, known here and common on its peers."""
        if not self.rare:
            return True
        return bool(self.past_hours) and not self.serious and self.peers_past.hours >= RARE_HOURS

    @property
    def severe(self) -> bool:
        return self.severity in policy.SEVERE

    @property
    def heading(self) -> str:
        return self.profile.title or self.title

    @property
    def account_name(self) -> str:
        return self.host if self.account_id == self.host_id else clip(self.actor, 80)

    @cached_property
    def signals(self) -> list[Signal]:
        profile = self.profile
        return profile.known_signals(True) + profile.known_signals(False) if profile.signals else []

    @cached_property
    def addresses(self) -> list[str]:
        """Those that its alerts name, in their fields and then in their commands."""
        profile = self.profile
        typed = IPV4.findall(" ".join(profile.shapes.values())) if profile.commands else []
        return profile.named("address") + typed

    @cached_property
    def oddness(self) -> Oddness:
        actor = actor_key(self.host_id, self.account_id, self.actor)
        return Oddness(
            self.past, self.rule_id, self.host_id, self.account_id, actor, self.start, self.profile
        )

    @cached_property
    def rule_first_seen(self) -> float:
        return self._first_seen(0)

    @cached_property
    def new_shapes(self) -> list[str]:
        return [shape for shape in self.profile.shapes if self._first_seen(_key(shape)) > self.earlier]

    def _first_seen(self, shape: int) -> float:
        first = self.past.first_seen[self.rule_id, shape, self.host_id]
        return self.start if first is None else first

    @cached_property
    def tactics(self) -> list[str]:
        return self.profile.likely_tactics(self.heading)

    @cached_property
    def on_endpoint(self) -> bool:
        """Whether its shapes tell what a program did, not what was asked for over the network."""
        profile = self.profile
        return profile.commands or "\\" in "".join(profile.shapes) or bool(profile.named("file"))

    @cached_property
    def serious(self) -> bool:
        return policy.is_serious(self.profile.signals, self.severity, self.tactics, bool(self.profile.failed))

    @property
    def young(self) -> bool:
        """Whether the estate had been watched for less than a day."""
        return self.start - self.past.began < policy.YOUNG

    @property
    def escalations(self) -> list[Escalated]:
        """Other episodes escalated on direct evidence, from 12 hours before it until its instant."""
        return list(self.escalated())[::-1]

    @property
    def amid_escalations(self) -> bool:
        return bool(self.past.escalations.data) and any(self.escalated())

    def escalated(self, key: Hashable = None) -> Iterator[Escalated]:
        """The same, the latest first: all, or those under a key of `Escalations`."""
        for found in self.past.escalations.latest_first(key):
            if found.start <= self.as_of and self.start <= found.end + AFTERMATH and found.episode != self.id:
                yield found

    def peers(self, shape: int, by: float) -> list[int]:
        """The first few other hosts on which the rule had fired with this shape by then."""
        seen = self.past.first_hosts(self.rule_id, shape)
        return [host for host, first in seen if first <= by and host != self.host_id][:MOST_PEERS]

    def volume(self) -> str:
        span = f" in {duration(self.end - self.start)}" if self.alerts > 1 else ""
        return count(self.alerts, "alert") + span

    def sentence(self) -> str:
        by = f", by {clip(self.actor, 80)}" if self.actor and self.actor != self.host.lower() else ""
        return f"“{clip(self.heading, 200)}” on {self.host}{by}: {self.volume()}."

    def facts(self) -> dict[str, Any]:
        profile = self.profile
        facts = {
            "rule": clip(self.title, 1000),
            "host": self.host,
            "actor": self.actor,
            "alerts": self.alerts,
            "start": self.start,
            "end": self.end,
            "severity": self.severity,
            "techniques": profile.techniques,
            "tactics": self.tactics,
            "shapes": list(profile.shapes.values())[:5],
            "sample": profile.sample,
        }
        return {name: value for name, value in facts.items() if value or value == 0}


class _Stored(Subject):
    """Its profile is unpacked once it is asked for. Of most that another process examined, it never is."""

    @cached_property
    def profile(self) -> Profile:  # type: ignore[override]
        return profiles.read(self.stored)


class _Batch(list[Subject]):
    """A list that can be referred to weakly."""


Adviser = Callable[[Subject, Ledger], None]  # appends context about an episode to its ledger


def due_subjects(tenant_id: int, ids: Iterable[int]) -> list[Subject]:
    """Those still due, in the order in which they fell due, each as of that instant."""
    due = (row for row in history.episodes(tenant_id, ids) if row[-1] is not None)
    rows = sorted(due, key=lambda row: (row[-1], row[0]))
    latest = history.latest_time(tenant_id) or 0
    return _subjects(rows, [min(row[-1], latest) for row in rows])


def subjects(tenant_id: int, ids: Iterable[int], as_of: float | None = None) -> list[Subject]:
    """In time order. Without `as_of`, each is seen as of the instant at which triage would see it."""
    rows = history.episodes(tenant_id, ids)
    if as_of is not None:
        return _subjects(rows, [as_of] * len(rows))
    latest = history.latest_time(tenant_id) or 0
    return expect(_subjects(rows, [min(row[10] + SETTLE, latest) for row in rows]))


def expect(probed: list[Subject]) -> list[Subject]:
    """Has what the probes are likely to ask of these, of one batch, read in a few queries."""
    if not probed:
        return probed
    past, actors = probed[0].past, {s.actor for s in probed} - {""}
    past.hosts.update([s.host_id for s in probed])
    for s in probed:
        past.hosts_by_rule[s.rule_id].add(s.host_id)
    past.first_alerts_on.expect(past.hosts)
    past.escalated_shapes.expect([s.signature_id for s in probed if s.held_since is not None])
    past.signatures.expect(actors)
    past.actors.expect(actors)
    past.activity.expect([(s.rule_id, s.host_id) for s in probed])
    if len(probed) >= MANY:
        rules = {s.rule_id for s in probed}
        past.activity.expect([(rule, peer) for rule in rules for peer, _ in past.first_hosts(rule, 0)])
    past.first_seen.expect([(s.rule_id, 0, s.host_id) for s in probed])
    past.first_seen.expect([(s.rule_id, _key(h), s.host_id) for s in probed for h in s.profile.shapes])
    past.actors.expect([value for s in probed for value in s.addresses])
    past.naming.expect([a for a in actors if address(a) == a and not is_internal(a)])
    past.first_actors.expect([s.host_id for s in probed if s.profile.failed and s.account_id])
    return probed


def _subjects(rows: Sequence[sql.Row], instants: Sequence[float]) -> list[Subject]:
    if not rows:
        return []
    past = Past(rows[0][1], min(row[9] for row in rows), max(instants))
    found = _Batch()
    for row, as_of in zip(rows, instants, strict=True):
        found.append(subject := _Stored(*row[:-2], None, as_of, past, ref(found), row[-2]))  # type: ignore[call-arg]
        del subject.profile
    return found
