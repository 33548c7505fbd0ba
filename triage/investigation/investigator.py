"""Investigates episodes and judges their stories with the built-in debaters. It writes nothing.

Live triage, backtests and replay share it.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from django.conf import settings
from django.db import DatabaseError

from aisoc.tenancy.models import Tenant
from triage.due import worded
from triage.engine import gate
from triage.engine.controller import Controller, Policy
from triage.engine.debate import Limits
from triage.engine.executor import Executor
from triage.engine.investigation import Finding, conclude
from triage.engine.ledger import Ledger
from triage.engine.stories.step import Step
from triage.engine.tables import Tables
from triage.engine.words import clip
from triage.evidence import catalogue, steps
from triage.evidence.subject import Adviser, Subject
from triage.investigation import context, tables
from triage.store.history import Escalated
from triage.stories import ledger_line, scales
from triage.stories.building import StoryBuilder
from triage.stories.scales import Scales

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass
class Batch:
    pairs: list[tuple[Subject, Finding]]
    builder: StoryBuilder  # the stories, as these episodes leave them


class Investigator:
    def __init__(
        self,
        tenant: Tenant,
        knowledge_as_of: datetime,
        advisers: Sequence[Adviser] | None = None,
        counted: Tables | None = None,
        weighing: Scales | None = None,
        blind: bool = False,
    ) -> None:
        """A `blind` one weighs stories as if no analyst had resolved them."""
        self.blind = blind
        self.tables = counted or tables.current(tenant, knowledge_as_of)
        self.scales = weighing or scales.current(tenant, knowledge_as_of)
        self.advisers = context.advisers(tenant, knowledge_as_of) if advisers is None else advisers
        self.limits = Limits(settings.AISOC_CALLS_PER_ROUND, settings.AISOC_ROUNDS)
        self.budget = settings.AISOC_PROBE_BUDGET

    def investigate(self, subject: Subject) -> Finding:
        return self.findings([subject])[0][1]

    def findings(self, subjects: Sequence[Subject]) -> list[tuple[Subject, Finding]]:
        """What triage would make of these now."""
        return self.batch(subjects).pairs if subjects else []

    def batch(self, subjects: Sequence[Subject], to_store: bool = False) -> Batch:
        """Takes subjects that were read together, in order. To store it, hold the lock on verdicts."""
        gathered = [_guarded(subject, lambda: self._gather(subject)) for subject in subjects]  # noqa: B023
        stepped = [(s, g[1]) for s, g in zip(subjects, gathered, strict=True) if not isinstance(g, Finding)]
        builder = StoryBuilder(self.scales, subjects, [step for _, step in stepped if step])
        if self.blind:
            builder.forget_verdicts()
        builder.add_batch(stepped)
        builder.finish(to_store)
        findings = [
            found if isinstance(found, Finding) else _guarded(s, lambda: self._conclude(s, *found, builder))  # noqa: B023
            for s, found in zip(subjects, gathered, strict=True)
        ]
        return Batch(list(zip(subjects, findings, strict=True)), builder)

    def _gather(self, subject: Subject) -> tuple[Controller, Step | None, gate.Decision]:
        ledger = Ledger()
        ledger.append(
            "context",
            "episode",
            subject.sentence(),
            episode=subject.id,
            as_of=subject.as_of,
            because=worded(subject.due_because),
            facts=subject.facts(),
            requires=catalogue.required(subject),
        )
        for advise in self.advisers:
            advise(subject, ledger)
        required = tuple(
            dict.fromkeys(name for entry in ledger for name in entry.as_context.get("requires", ()))
        )
        executor = Executor(catalogue.PROBES, subject, ledger)
        rule = f"rule {subject.rule_id}"
        hints = [*subject.tactics, rule] if rule in self.tables.counts.priors else subject.tactics
        controller = Controller(executor, self.tables, Policy(self.budget, required=required), hints)
        controller.run()
        own = gate.decide(ledger.entries)
        _note_escalation(subject, own)
        return controller, steps.weighed(subject, ledger, own), own

    def _conclude(
        self,
        subject: Subject,
        controller: Controller,
        step: Step | None,
        own: gate.Decision,
        builder: StoryBuilder,
    ) -> Finding:
        if step and (story := builder.of.get(subject.id)):
            ledger_line.tell(controller.ledger, step, story, builder.reasons.get(subject.id, ""))
            return conclude(controller, self.limits)
        return conclude(controller, self.limits, own)


def _note_escalation(subject: Subject, decision: gate.Decision) -> None:
    """Direct evidence is known to the batch's later episodes before it is stored."""
    s = subject
    if decision.strong:
        s.past.escalations[s.id] = Escalated(
            s.id, s.host_id, s.host, s.actor, s.rule_id, s.title, s.start, s.end, s.alerts
        )
        s.past.held[s.signature_id] = min(s.start, s.past.held.get(s.signature_id, s.start))
    elif s.strong:
        s.past.escalations.pop(s.id, None)


def _guarded(subject: Subject, work: Callable[[], T]) -> T | Finding:
    try:
        return work()
    except DatabaseError:
        raise  # the transaction is spoilt, so the batch must handle it
    except Exception as error:
        log.exception("the investigation of episode %s crashed", subject.id)
        return crashed(ascii(error))


def crashed(cause: str) -> Finding:
    """A failure leaves the episode visible, with the cause."""
    ledger = Ledger()
    text = f"The investigation failed, so this needs a person: {clip(cause, 200)}."
    ledger.append("context", "failure", text, status="failed")
    decision = gate.decide(ledger.entries)
    decision.record(ledger, p_attack=0.5)
    return Finding(ledger, decision, 0.5, "")
