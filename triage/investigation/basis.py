"""What an examination rests on, so that a batch can tell whether another process's still holds.

It covers all that a verdict, a person or an alert of an earlier day could have changed. Of the same day's
alerts it covers those of its rule, subject and hour, and of the addresses that it followed. The rest count as
if they had come a moment after the investigation, or a live feed would void every examination.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from math import inf
from typing import Any
from zlib import crc32

from aisoc.tenancy.models import Tenant
from triage.engine.ledger import Ledger
from triage.engine.policy import Means
from triage.engine.words import DAY, HOUR
from triage.evidence import alert_events, spread
from triage.evidence.history import held_since
from triage.evidence.subject import Adviser, Subject
from triage.investigation import context, examinations
from triage.investigation.context import estate, internet
from triage.investigation.examinations import Examination
from triage.store import addresses, history


class Basis:
    def __init__(self, tenant: Tenant, as_of: datetime, rules: str, subjects: Sequence[Subject]) -> None:
        """`rules` names all that workers may differ in. Make it before any of the history is read."""
        self.tenant = tenant
        self.rules = crc32(f"{rules} {estate.edition(tenant, as_of)}".encode())
        self.latest = history.latest_ids(tenant.pk)
        self._alerts = history.alerts_in(tenant.pk, set(map(_hour, subjects)))

    def of(self, subject: Subject, opening: Ledger) -> list[Any]:
        """Ask before its own escalation is noted. It is empty where too much would have to be told."""
        if alert_events.may_have_events(s := subject):
            return []
        return [
            self.rules,
            s.past.began,
            s.past.edition(int(s.start // DAY)),
            self._alerts.get(_hour(s)),
            s.young and spread.waking_up(s),
            held_since(s),
            *(s.host_id, s.host, s.account_id, s.actor, s.signature_first_seen, crc32(s.stored.encode())),
            *(s.start, s.end, s.as_of, s.alerts, s.severity, s.due_because),
            *[entry.body for entry in opening.entries if entry.role not in context.FROM_ALERTS],
        ]

    def unshaken(
        self, found: Mapping[int, Examination], subjects: Sequence[Subject]
    ) -> dict[int, Examination]:
        """Less those that followed an address of which more has since been stored, cleared or escalated."""
        following = [(s, found[s.id]) for s in subjects if s.id in found and found[s.id].addresses]
        if not following:
            return dict(found)
        investigation, episode = min(tuple(one.after) for _, one in following)
        judged = addresses.judged_after(self.tenant.pk, investigation)
        stored = addresses.stored_after(
            self.tenant.pk, episode, {a for _, one in following for a in one.addresses}
        )
        shaken = {
            subject.id
            for subject, one in following
            for address in one.addresses
            if judged.get(address, 0) > one.after[0] or stored.get(address, inf) <= subject.as_of
        }
        return {pk: one for pk, one in found.items() if pk not in shaken}

    def holds(self, found: Examination, subject: Subject, knowledge: Sequence[Adviser]) -> bool:
        opening = Ledger()
        if knowledge and found.own.rule in ("digest", "known_scanning"):  # a prior looks for it
            opening.append("context", internet.ROLE, "", marks=Means.INTERNET_NOISE)
        for advise in knowledge:
            advise(subject, opening)
        return found.around == examinations.around(subject) and found.basis == self.of(subject, opening)


def _hour(subject: Subject) -> tuple[int, int, int]:
    return subject.rule_id, subject.host_id, int(subject.start // HOUR)
