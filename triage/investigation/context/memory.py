"""The remembered statements that bear on an episode. They are advice: direct evidence outweighs them."""

from collections import defaultdict
from datetime import datetime

from aisoc.tenancy.models import Tenant
from kb.models import Statement
from triage.engine.ledger import Ledger
from triage.engine.policy import Mark, Means
from triage.engine.words import count, when
from triage.evidence import history
from triage.evidence.subject import Adviser, Subject
from triage.learning import statements
from triage.learning.alarms import Alarms
from triage.learning.fingerprints import Fingerprint
from triage.learning.statements import Remembered

MOST_GIVEN = 5


def census(tenant: Tenant, as_of: datetime) -> dict[str, int]:
    later = Statement.objects.filter(tenant=tenant, known_at__gt=as_of)
    return {"kept": statements.known(tenant, as_of).count(), "dropped": later.count(), "undated": 0}


def source(tenant: Tenant, knowledge_as_of: datetime) -> Adviser | None:
    by_key = defaultdict(list)
    for remembered in statements.in_brief(tenant, statements.known(tenant, knowledge_as_of), knowledge_as_of):
        if remembered.state in ("active", "conflict") and remembered.agreed:
            by_key[remembered.key].append(remembered)
    if not by_key:
        return None
    alarms = Alarms(tenant, knowledge_as_of)

    def advise(subject: Subject, ledger: Ledger) -> None:
        keys = statements.keys(subject.rule_id, subject.host_id, subject.actor, subject.profile.entities)
        bearing = [remembered for key in keys for remembered in by_key.get(key, ())]
        weighed = [(remembered, *_weigh(remembered, subject, alarms)) for remembered in bearing]
        # If some must be left out, a warning is never among them.
        weighed.sort(key=lambda found: (found[1] != Means.JUDGED_AN_ATTACK, not found[1]))
        for remembered, marks, caveat in weighed[:MOST_GIVEN]:
            pk, who = remembered.statement.pk, count(len(remembered.concurring), "analyst")
            ledger.append(
                "context",
                "memory",
                f"Remembered from {who}: {remembered.text} {caveat}".strip(),
                statement=pk,
                revision=remembered.revision.pk if remembered.revision else None,
                marks=marks,
                expires=when(remembered.expires_at.timestamp()),
                links=[{"text": f"Statement {pk} and its sources", "name": "statement", "args": [pk]}],
            )

    return advise


def _weigh(remembered: Remembered, subject: Subject, alarms: Alarms) -> tuple[tuple[Mark, ...], str]:
    """What the statement means to the gate, and why it means no more."""
    code, (scope, value) = remembered.code, remembered.key
    if code.side == "attack":
        # A host or a program goes on with its own work after an attack. An intruder has no such excuse.
        usual = not subject.rare if scope in ("address", "user") else history.familiar(subject)
        return ((), "But this activity is usual on this host.") if usual else (Means.JUDGED_AN_ATTACK, "")
    if not code.side:
        return (), ""
    if remembered.against:
        return (), "But an analyst has since found an attack within its scope, so it is in conflict."
    if scope == "address" and value != next(iter(subject.profile.named("address")), subject.actor):
        return (), "But here that address is not the source."
    fingerprint = Fingerprint.of(subject)
    if fingerprint.commands or not (code.any_rule and scope == "address"):
        alike = [
            judged
            for judged in remembered.fingerprints.get(subject.rule_id, ())
            if judged.does_as(fingerprint)
        ]
        if not alike:
            return (), "But that was said of other activity."
        if why_not := fingerprint.beyond(Fingerprint.union(alike)):
            return (), f"But {why_not}."
    if alarm := alarms.over(subject):
        return (), f"But {alarm.sentence(subject)}."
    return Means.VOUCHED_FOR, ""
