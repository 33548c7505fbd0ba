"""Investigates episodes with the counted cast, and writes nothing. Live triage and replay share it."""

import logging
from collections.abc import Sequence
from datetime import datetime

from django.conf import settings
from django.db import DatabaseError

from aisoc.tenancy.models import Tenant
from triage.engine import gate
from triage.engine.controller import Controller, Policy
from triage.engine.debate import Limits
from triage.engine.executor import Executor
from triage.engine.investigation import Finding, conclude
from triage.engine.ledger import Ledger
from triage.engine.tables import Tables
from triage.engine.words import clip
from triage.evidence import catalogue
from triage.evidence.subject import Adviser, Subject
from triage.services import context, tables
from triage.store.history import Escalation

log = logging.getLogger(__name__)


class Investigator:
    def __init__(
        self,
        tenant: Tenant,
        knowledge_as_of: datetime,
        advisers: Sequence[Adviser] | None = None,
        counted: Tables | None = None,
    ) -> None:
        self.tables = counted or tables.current(tenant, knowledge_as_of)
        self.advisers = context.advisers(tenant, knowledge_as_of) if advisers is None else advisers
        self.limits = Limits(settings.AISOC_CALLS_PER_ROUND, settings.AISOC_ROUNDS)
        self.budget = settings.AISOC_PROBE_BUDGET

    def investigate(self, subject: Subject) -> Finding:
        """Take a batch's subjects in order: each strong escalation is evidence for those after it."""
        try:
            finding = self._investigate(subject)
        except DatabaseError:
            raise  # the transaction is spoilt, so the batch must handle it
        except Exception as error:
            log.exception("the investigation of episode %s crashed", subject.id)
            finding = crashed(ascii(error))
        if finding.decision.strong:
            s = subject
            s.past.escalations[s.id] = Escalation(
                s.id, s.host_id, s.host, s.actor, s.rule_id, s.title, s.start, s.end, s.alerts, *s.tactics[:1]
            )
        elif subject.strong:
            subject.past.escalations.pop(subject.id, None)
        return finding

    def _investigate(self, subject: Subject) -> Finding:
        ledger = Ledger()
        ledger.append(
            "context",
            "episode",
            subject.sentence(),
            episode=subject.id,
            as_of=subject.as_of,
            because=subject.due_because,
            facts=subject.facts(),
            requires=catalogue.required(subject),
        )
        for advise in self.advisers:
            advise(subject, ledger)
        required = tuple(dict.fromkeys(name for entry in ledger for name in entry.data.get("requires", ())))
        executor = Executor(catalogue.PROBES, subject, ledger)
        rule = f"rule {subject.rule_id}"
        hints = [*subject.tactics, rule] if rule in self.tables.counts.priors else subject.tactics
        controller = Controller(executor, self.tables, Policy(self.budget, required=required), hints)
        controller.run()
        return conclude(controller, self.limits)


def crashed(cause: str) -> Finding:
    """A failure leaves the episode visible, with the cause."""
    ledger = Ledger()
    text = f"The investigation failed, so this needs a person: {clip(cause, 200)}."
    ledger.append("context", "failure", text, status="failed")
    decision = gate.decide(ledger.entries, "undecided", 0.5, 0.5)
    decision.record(ledger, p_attack=0.5)
    return Finding(ledger, decision, 0.5, "")
