"""The episode under investigation, as the probes and the sources of context see it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from triage.engine.ledger import Ledger
from triage.engine.profile import Profile
from triage.engine.shapes import key
from triage.engine.words import DAY, HOUR, clip, count, duration
from triage.evidence.past import AFTERMATH, MEMORY, Past
from triage.store import history, sql
from triage.store.alerts import SETTLE
from triage.store.history import Escalation

RARE_HOURS = 10
MOST_PEERS = 5
FAMILIAR_AFTER = HOUR
GRAVE_TACTICS = {"privilege-escalation", "credential-access", "exfiltration", "impact", "command-and-control"}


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
    signature_debut: float
    held_since: float | None
    disposition: str  # before this investigation, as are the next two
    strong: bool
    case_id: int | None
    due_because: str
    profile: Profile
    as_of: float
    past: Past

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
    def peer_hours(self) -> list[list[int]]:
        """As `past_hours`, on each of the first few other hosts that know the rule."""
        peers = self.peers(0, self.earlier)[:MOST_PEERS]
        return [self.past.hourly(self.rule_id, peer, self.start - MEMORY, self.start) for peer in peers]

    @property
    def everyday(self) -> bool:
        """Common on this host, or minor, known here and common on its peers."""
        if not self.rare:
            return True
        return bool(self.past_hours) and not self.serious and sum(map(len, self.peer_hours)) >= RARE_HOURS

    @property
    def severe(self) -> bool:
        """A copy's severity is its wrapper's, and says nothing of the activity."""
        return self.severity in ("high", "critical") and not self.profile.copy_of

    @cached_property
    def rule_debut(self) -> float:
        return self.past.sightings(self.rule_id, 0).get(self.host_id, self.start)

    @cached_property
    def new_shapes(self) -> list[str]:
        return [
            shape
            for shape in self.profile.shapes
            if self.past.sightings(self.rule_id, key(shape)).get(self.host_id, self.start) > self.earlier
        ]

    @cached_property
    def tactics(self) -> list[str]:
        return self.profile.likely_tactics(self.title)

    @cached_property
    def on_endpoint(self) -> bool:
        """Whether its shapes tell what a program did, not what was asked for over the network."""
        return (
            self.profile.commands
            or any("\\" in shape for shape in self.profile.shapes)
            or bool(self.profile.named("file"))
        )

    @cached_property
    def serious(self) -> bool:
        """Whether the alerts by themselves are more than a curiosity."""
        profile = self.profile
        # A rule that lists many tactics, as one for any sign-in does, tells nothing by one of them.
        grave = bool(self.tactics) and GRAVE_TACTICS.issuperset(self.tactics) and not profile.failed
        return bool(profile.signals) or self.severe or (grave and not profile.copy_of)

    @property
    def young(self) -> bool:
        """Whether the estate had been watched for less than a day."""
        return self.start - self.past.began < DAY

    @property
    def escalations(self) -> list[Escalation]:
        """Other episodes escalated on direct evidence, from 12 hours before it until its instant."""
        return [
            found
            for found in self.past.escalations.values()
            if found.start <= self.as_of and self.start <= found.end + AFTERMATH and found.episode != self.id
        ]

    def peers(self, shape: int, by: float) -> list[int]:
        """Other hosts on which the rule had fired with this shape by then."""
        seen = self.past.sightings(self.rule_id, shape)
        return [host for host, first in seen.items() if first <= by and host != self.host_id]

    def volume(self) -> str:
        span = f" in {duration(self.end - self.start)}" if self.alerts > 1 else ""
        return count(self.alerts, "alert") + span

    def sentence(self) -> str:
        by = f", by {clip(self.actor, 80)}" if self.actor else ""
        return f"“{clip(self.title, 200)}” on {self.host}{by}: {self.volume()}."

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
        return {name: value for name, value in facts.items() if value != "" and value != []}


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
    return _subjects(rows, [min(row[10] + SETTLE, latest) for row in rows])


def _subjects(rows: Sequence[sql.Row], instants: Sequence[float]) -> list[Subject]:
    if not rows:
        return []
    past = Past(rows[0][1], min(row[9] for row in rows), max(instants))
    found = [
        Subject(*row[:-2], Profile(**orjson.loads(row[-2])), as_of, past)  # type: ignore[call-arg]
        for row, as_of in zip(rows, instants, strict=True)
    ]
    for subject in found:
        past.expected[subject.rule_id].update([0, *map(key, subject.profile.shapes)])
    return found
