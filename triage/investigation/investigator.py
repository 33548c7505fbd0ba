"""Investigates episodes and judges their stories with the built-in debaters. It writes nothing.

Live triage, backtests and replay share it.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, partial
from typing import TypeVar

from django.conf import settings
from django.db import DatabaseError

from aisoc import version
from aisoc.tenancy.models import Tenant
from triage.due import worded
from triage.engine import gate
from triage.engine.controller import Controller, Policy
from triage.engine.debate import Limits
from triage.engine.executor import Executor
from triage.engine.investigation import Finding, conclude
from triage.engine.ledger import Ledger
from triage.engine.tables import Tables
from triage.engine.words import clip
from triage.evidence import catalogue, steps
from triage.evidence.subject import Adviser, Subject
from triage.investigation import context, examinations, tables
from triage.investigation.examinations import Examination
from triage.store.history import Escalated
from triage.stories import ledger_line, scales
from triage.stories.building import StoryBuilder
from triage.stories.scales import Scales

log = logging.getLogger(__name__)
T = TypeVar("T")
_release = cache(version)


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

    def batch(
        self, subjects: Sequence[Subject], to_store: bool = False, ready: Mapping[int, bytes] | None = None
    ) -> Batch:
        """Takes subjects that were read together, in order. To store it, hold the lock on verdicts.

        `ready` has what other processes have examined of them.
        """
        given = ready or {}
        if given:
            past = subjects[0].past
            past.spare(past.hosts - {s.host_id for s in subjects if not given.get(s.id)})
        gathered = [_guarded(s, partial(self._gather, s, given.get(s.id))) for s in subjects]
        stepped = [(s, g.step) for s, g in zip(subjects, gathered, strict=True) if not isinstance(g, Finding)]
        builder = StoryBuilder(self.scales, subjects, [step for _, step in stepped if step])
        if self.blind:
            builder.forget_verdicts()
        builder.add_batch(stepped)
        builder.finish(to_store)
        findings = [
            found if isinstance(found, Finding) else _guarded(s, partial(self._conclude, s, found, builder))
            for s, found in zip(subjects, gathered, strict=True)
        ]
        return Batch(list(zip(subjects, findings, strict=True)), builder)

    def examine(self, subjects: Sequence[Subject]) -> dict[int, bytes]:
        """For another process's batch: all that can be done for each episode without its story."""
        gathered = []
        for subject in subjects:
            with _left_out():
                ledger = self._open(subject)
                basis = examinations.basis(subject, ledger, self._rules)
                found = self._probe(subject, ledger)
                if basis and examinations.travels(found.step):
                    found.basis = basis
                    gathered.append((subject, found))
        examined = {}
        for subject, found in gathered:
            with _left_out():
                if found.controller and not (found.step and found.step.weighs):
                    found.around = examinations.around(subject)
                    found.finding = conclude(found.controller, self.limits, found.own)
                examined[subject.id] = found.dumps()
        return examined

    @cached_property
    def _rules(self) -> str:
        """Workers may differ in their settings, or for a while in their release."""
        return f"{_release()} {self.tables.hash} {self.budget} {self.limits}"

    def _gather(self, subject: Subject, ready: bytes | None = None) -> Examination:
        ledger = self._open(subject)
        found = Examination.loads(ready) if ready else None
        if found and found.basis == examinations.basis(subject, ledger, self._rules):
            _note_escalation(subject, found.own)
            return found
        return self._probe(subject, ledger)

    def _open(self, subject: Subject) -> Ledger:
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
        return ledger

    def _probe(self, subject: Subject, ledger: Ledger) -> Examination:
        executor = Executor(catalogue.PROBES, subject, ledger)
        rule = f"rule {subject.rule_id}"
        hints = [*subject.tactics, rule] if rule in self.tables.counts.priors else subject.tactics
        controller = Controller(executor, self.tables, self._policy(ledger), hints)
        controller.run()
        own = gate.decide(ledger.entries)
        _note_escalation(subject, own)
        return Examination(steps.weighed(subject, ledger, own), own, len(ledger.entries), ledger, controller)

    def _policy(self, ledger: Ledger) -> Policy:
        required = [name for entry in ledger.entries for name in entry.as_context.get("requires", ())]
        return Policy(self.budget, required=tuple(dict.fromkeys(required)))

    def _conclude(self, subject: Subject, found: Examination, builder: StoryBuilder) -> Finding:
        story = builder.of.get(subject.id) if found.step else None
        if found.finding and not story and found.around == examinations.around(subject):
            return found.finding
        controller = found.controller
        if controller is None:
            ledger = Ledger(found.ledger.entries[: found.gathered])
            executor = Executor(catalogue.PROBES, subject, ledger)
            controller = Controller.resume(executor, self.tables, self._policy(ledger))
        if found.step and story:
            ledger_line.tell(controller.ledger, found.step, story, builder.reasons.get(subject.id, ""))
        return conclude(controller, self.limits, None if story else found.own)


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


@contextmanager
def _left_out() -> Iterator[None]:
    """The batch's own process will meet the same fault, and report it."""
    try:
        yield
    except DatabaseError:
        raise
    except Exception:
        log.debug("an episode could not be examined ahead", exc_info=True)


def crashed(cause: str) -> Finding:
    """A failure leaves the episode visible, with the cause."""
    ledger = Ledger()
    text = f"The investigation failed, so this needs a person: {clip(cause, 200)}."
    ledger.append("context", "failure", text, status="failed")
    decision = gate.decide(ledger.entries)
    decision.record(ledger, p_attack=0.5)
    return Finding(ledger, decision, 0.5, "")
