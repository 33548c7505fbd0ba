"""Investigates episodes and judges their stories with the built-in debaters. It writes nothing.

Live triage, backtests and replay share it.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import TypeVar

from django.conf import settings
from django.db import DatabaseError

from aisoc import version
from aisoc.tenancy.models import Tenant
from triage.engine import gate
from triage.engine.courses import Courses
from triage.engine.debate import Limits
from triage.engine.investigation import Finding, conclude
from triage.engine.ledger import Ledger
from triage.engine.tables import Tables
from triage.engine.words import clip
from triage.evidence import catalogue
from triage.evidence.subject import Adviser, Subject, expect
from triage.investigation import context, examinations, tables
from triage.investigation.basis import Basis
from triage.investigation.examinations import Examination
from triage.investigation.examiner import Examiner, Take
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
        courses = self._courses()
        examined = Examiner(self.advisers, courses).examine(subjects, self._takes(subjects, ready or {}))
        gathered = [work.found or _crashed_on(work.subject, work.fault) for work in examined]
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
        basis = self._basis(subjects)
        for work in Examiner(self.advisers, self._courses(), basis.of).examine(expect(list(subjects)), {}):
            if work.fault:  # the batch's own process will meet the same, and report it
                log.debug("an episode could not be examined ahead", exc_info=work.fault)
            if (found := work.found) and found.basis and not work.subject.profile.recurred:
                found.addresses, found.after = work.subject.followed, basis.latest
                yield found.dumps()
            else:
                yield b""

    def _courses(self) -> Courses:
        return Courses(catalogue.PROBES, self.tables, self.budget, self.limits)

    def _basis(self, subjects: Sequence[Subject]) -> Basis:
        """Workers may differ in their settings, or for a while in their release."""
        rules = f"{_release()} {self.tables.hash} {self.budget} {self.limits.calls} {self.limits.rounds}"
        return Basis(self.tenant, self.knowledge_as_of, rules, subjects)

    def _takes(self, subjects: Sequence[Subject], ready: Mapping[int, bytes]) -> dict[int, Take]:
        given = examinations.opened({s.id: ready[s.id] for s in subjects if ready.get(s.id)})
        if not given:
            expect(list(subjects))
            return {}
        basis = self._basis(subjects)
        given = basis.unshaken(given, subjects)
        knowledge = context.knowledge(self.tenant, self.knowledge_as_of, self._sources)
        expect([s for s in subjects if s.id not in given or s.young])
        return dict.fromkeys(given, lambda s: given[s.id] if basis.holds(given[s.id], s, knowledge) else None)

    def _conclude(
        self, subject: Subject, found: Examination, courses: Courses, builder: StoryBuilder
    ) -> Finding:
        """The debate is held anew if it has a story to hear of, or if its probes would now find more."""
        story = builder.of.get(subject.id) if found.step else None
        stale = found.probed_later and found.around != examinations.around(subject)
        if found.step and story:
            because = builder.reasons.get(subject.id, "")
            tell = partial(ledger_line.tell, step=found.step, story=story, joined_because=because)
            return courses.rehear(subject, found.finding, found.gathered, stale, tell)
        if stale:
            controller = courses.resume(subject, found.finding.ledger, found.gathered, stale)
            return conclude(controller, self.limits, found.own)
        return found.finding


def _guarded(work: Callable[..., T], subject: Subject, *arguments: object) -> T | Finding:
    try:
        return work(subject, *arguments)
    except DatabaseError:
        raise  # the transaction is spoilt, so the batch must handle it
    except Exception as error:
        return _crashed_on(subject, error)


def _crashed_on(subject: Subject, fault: Exception | None) -> Finding:
    log.error("the investigation of episode %s crashed", subject.id, exc_info=fault)
    return crashed(ascii(fault))


def crashed(cause: str) -> Finding:
    """A failure leaves the episode visible, with the cause."""
    ledger = Ledger()
    text = f"The investigation failed, so this needs a person: {clip(cause, 200)}."
    ledger.append("context", "failure", text, status="failed")
    decision = gate.decide(ledger.entries)
    decision.record(ledger, p_attack=0.5)
    return Finding(ledger, decision, 0.5, "")
