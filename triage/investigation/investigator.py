"""Investigates episodes and judges their stories with the built-in debaters. It writes nothing.

Live triage, backtests and replay share it.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import TypeVar

from django.conf import settings
from django.db import DatabaseError

from aisoc import version
from aisoc.tenancy.models import Tenant
from triage.due import worded
from triage.engine import gate
from triage.engine.courses import Courses
from triage.engine.debate import Limits
from triage.engine.investigation import Finding, conclude
from triage.engine.ledger import Ledger
from triage.engine.tables import Tables
from triage.engine.words import clip
from triage.evidence import catalogue, steps
from triage.evidence.subject import Adviser, Subject, expect
from triage.investigation import context, examinations, tables
from triage.investigation.basis import Basis
from triage.investigation.examinations import Examination
from triage.store.history import Escalated
from triage.stories import ledger_line, scales
from triage.stories.building import StoryBuilder
from triage.stories.scales import Scales

log = logging.getLogger(__name__)
T = TypeVar("T")
Take = Callable[[Subject], Examination | None]  # gives another process's, if it still holds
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
        self.tenant, self.knowledge_as_of, self.blind = tenant, knowledge_as_of, blind
        self.tables = counted or tables.current(tenant, knowledge_as_of)
        self.scales = weighing or scales.current(tenant, knowledge_as_of)
        self._sources = context.by_name(tenant, knowledge_as_of) if advisers is None else {}
        self.advisers = list(self._sources.values()) if advisers is None else advisers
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
        courses, take = self._courses(), self._taking(subjects, ready or {})
        gathered = [_guarded(self._gather, s, courses, take) for s in subjects]
        stepped = [(s, g.step) for s, g in zip(subjects, gathered, strict=True) if not isinstance(g, Finding)]
        builder = StoryBuilder(self.scales, subjects, [step for _, step in stepped if step], self.blind)
        builder.add_batch(stepped)
        builder.finish(to_store)
        findings = [
            found if isinstance(found, Finding) else _guarded(self._conclude, s, found, courses, builder)
            for s, found in zip(subjects, gathered, strict=True)
        ]
        return Batch(list(zip(subjects, findings, strict=True)), builder)

    def examine(self, subjects: Sequence[Subject]) -> Iterator[bytes]:
        """Each one's examination, for another process's batch. It is empty if that must see for itself."""
        courses, basis = self._courses(), self._basis(subjects)
        for subject in expect(list(subjects)):
            try:
                opening = self._open(subject)
                rests_on = basis.of(subject, opening)
                found = self._probe(subject, opening, courses)
                found.basis, found.addresses, found.after = (
                    rests_on,
                    subject.followed,
                    basis.latest,
                )
                yield found.dumps() if rests_on and not subject.profile.recurred else b""
            except DatabaseError:
                raise
            except Exception:  # the batch's own process will meet the same fault, and report it
                log.debug("an episode could not be examined ahead", exc_info=True)
                yield b""

    def _courses(self) -> Courses:
        return Courses(catalogue.PROBES, self.tables, self.budget, self.limits)

    def _basis(self, subjects: Sequence[Subject]) -> Basis:
        """Workers may differ in their settings, or for a while in their release."""
        rules = f"{_release()} {self.tables.hash} {self.budget} {self.limits.calls} {self.limits.rounds}"
        return Basis(self.tenant, self.knowledge_as_of, rules, subjects)

    def _taking(self, subjects: Sequence[Subject], ready: Mapping[int, bytes]) -> Take:
        given = examinations.opened({s.id: ready[s.id] for s in subjects if ready.get(s.id)})
        if not given:
            expect(list(subjects))
            return lambda subject: None
        basis = self._basis(subjects)
        given, knowledge = (
            basis.unshaken(given, subjects),
            context.knowledge(self.tenant, self.knowledge_as_of, self._sources),
        )
        expect([s for s in subjects if s.id not in given or s.young])
        return lambda s: given[s.id] if s.id in given and basis.holds(given[s.id], s, knowledge) else None

    def _gather(self, subject: Subject, courses: Courses, take: Take) -> Examination:
        if found := take(subject):
            _note_escalation(subject, found.own)
            return found
        return self._probe(subject, self._open(subject), courses)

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

    def _probe(self, subject: Subject, opening: Ledger, courses: Courses) -> Examination:
        rule = f"rule {subject.rule_id}"
        hints = [*subject.tactics, rule] if rule in self.tables.counts.priors else subject.tactics
        around, found = examinations.around(subject), courses.follow(subject, opening, hints)
        _note_escalation(subject, found.own)
        step = steps.weighed(subject, found.outline, found.own)
        return Examination(step, found.finding, found.gathered, found.own, around, found.probed_later)

    def _conclude(
        self, subject: Subject, found: Examination, courses: Courses, builder: StoryBuilder
    ) -> Finding:
        """The debate is held anew if it has a story to hear of, or if its probes would now find more."""
        story = builder.of.get(subject.id) if found.step else None
        stale = found.probed_later and found.around != examinations.around(subject)
        if not (story or stale):
            return found.finding
        controller = courses.resume(subject, found.finding.ledger, found.gathered, stale)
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


def _guarded(work: Callable[..., T], subject: Subject, *arguments: object) -> T | Finding:
    try:
        return work(subject, *arguments)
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
