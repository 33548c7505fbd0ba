"""Reads and writes the store with the arguments and rows of 0.1.0."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from triage.compat.constants import UNKNOWN
from triage.engine import policy
from triage.engine.profile import Profile
from triage.engine.shapes import key
from triage.evidence.past import Past
from triage.evidence.subject import Subject
from triage.fields.records import Alert
from triage.models import Episode
from triage.store import addresses, history, profiles, sql, verdicts
from triage.store.alerts import Writer
from triage.store.hosts import Hosts


class Naming(NamedTuple):
    id: int
    host_id: int
    host: str
    actor: str
    title: str
    start: float
    end: float
    alerts: int
    profile: Profile


class Escalation(NamedTuple):
    episode: int
    host: int
    host_name: str
    actor: str
    rule: int
    title: str
    start: float
    end: float
    alerts: int
    tactic: str = ""


def naming(tenant_id: int, address: str, since: float, until: float) -> list[Naming]:
    found = addresses.naming_each(tenant_id, [address], since, until, profiles.read).get(address, [])
    return [Naming._make(getattr(one, name) for name in Naming._fields) for one in found]


def first_actors(tenant_id: int, host: int) -> list[sql.Row]:
    return addresses.first_actors_on(tenant_id, [host]).get(host, [])


def actor_debut(tenant_id: int, actor: str) -> float:
    return history.actors_first_seen(tenant_id, [actor])[actor]


def debut_in(self: Past, actor: str) -> float | None:
    return self.actors[actor]


def escalations(tenant_id: int, since: float, until: float) -> list[Escalation]:
    return [Escalation(*one, tactic(one)) for one in history.escalated(tenant_id, since, until)]


def tactic(self: history.Escalated) -> str:
    profile = Episode.objects.filter(host=self.host).get(pk=self.episode).profile
    return next(iter(Profile(**profile).likely_tactics(self.title)), "")


def hosts_of(self: Hosts, alerts: Sequence[Alert]) -> list[int]:
    """In any order. Alerts that name no host share one."""
    order = sorted(range(len(alerts)), key=lambda at: alerts[at].time)
    places = self.places([alerts[at] for at in order])
    found = {
        at: host or self.places([replace(alerts[at], host=UNKNOWN)])[0][0] or 0
        for at, (host, _) in zip(order, places, strict=True)
    }
    return [found[at] for at in range(len(alerts))]


def hosts(self: Writer) -> Hosts:
    return self.subjects._hosts


def write(
    tenant_id: int, knowledge_as_of: object, findings: Sequence[verdicts.Judged], held: Mapping[int, float]
) -> list[int]:
    """Also makes each investigation its episode's verdict."""
    written = verdicts.insert(tenant_id, knowledge_as_of, findings)
    standing = [
        (*each, finding.decision.disposition, finding.p_attack, finding.decision.strong, episode)
        for each, (episode, _, _, finding, _) in zip(written, findings, strict=True)
    ]
    columns = "investigation_id, finished, due_at, due_because, disposition, p_attack, strong"
    sql.update("triage_episode", columns, standing)
    verdicts.hold(held)
    return [each.investigation for each in written]


def new_subject(
    self: Subject,
    id: int,
    tenant_id: int,
    signature_id: int,
    rule_id: int,
    title: str,
    vendor_id: str,
    host_id: int,
    host: str,
    actor: str,
    start: float,
    end: float,
    alerts: int,
    severity: str,
    signature_debut: float,
    held_since: float | None,
    disposition: str,
    strong: bool,
    case_id: int | None,
    due_because: str,
    profile: Profile,
    as_of: float,
    past: Past,
) -> None:
    """Of no account, and in no story."""
    what = (id, tenant_id, signature_id, rule_id, title, vendor_id, host_id, host, actor)
    seen = (start, end, alerts, severity, signature_debut, held_since, None)
    before = (disposition, strong, case_id, None)
    Subject.__init__(self, *what, *seen, *before, due_because, profile, as_of, past)


def peer_hours(self: Subject) -> list[list[int]]:
    since = self.start - policy.MEMORY
    return [self.past.hourly(self.rule_id, peer, since, self.start) for peer in self.peers(0, self.earlier)]


def same_deed(subject: Subject) -> int:
    """On how many other hosts, none of them under attack, each of its shapes was seen."""
    if not subject.profile.shapes or subject.profile.more_shapes:
        return 0
    by = subject.as_of if subject.on_endpoint else subject.earlier
    attacked = {found.host for found in subject.escalations if found.start <= subject.start + policy.SWEEP}
    seen = (subject.past.sightings(subject.rule_id, key(shape)) for shape in subject.profile.shapes)
    return min(
        len({host for host, first in hosts.items() if first <= by} - attacked - {subject.host_id})
        for hosts in seen
    )
