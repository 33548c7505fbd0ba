"""What an examination rests on, so that a batch can tell whether another process's still holds.

It covers all that a verdict, a person or an alert of an earlier day could have changed, and the episode's own
rule and subject in its hour. Today's other alerts count as if they had come a moment after the investigation.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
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
        self.last_investigation = history.last_investigation(tenant.pk)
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

    def unshaken(self, found: Mapping[int, Examination]) -> dict[int, Examination]:
        """Those that followed no address whose episodes have been cleared or escalated since."""
        following = {pk: one for pk, one in found.items() if one.addresses}
        if not following:
            return dict(found)
        judged = addresses.judged_after(self.tenant.pk, min(one.after for one in following.values()))
        shaken = {
            pk for pk, one in following.items() if any(judged.get(a, 0) > one.after for a in one.addresses)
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
