"""Examines episodes in order, a group at a time.

Each stage is done for the whole group before the next. That is a fifth quicker than one episode after
another, since a stage's code stays in the processor's cache. What one episode's escalation could change
for the next is a single stage, so no result depends on the groups.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

from django.db import DatabaseError

from triage.due import worded
from triage.engine.courses import Course, Courses, Investigated
from triage.engine.executor import Result
from triage.engine.gate import Decision
from triage.engine.ledger import Ledger
from triage.evidence import catalogue, guessing, steps
from triage.evidence.history import held_since
from triage.evidence.subject import Adviser, Subject
from triage.investigation import examinations
from triage.investigation.examinations import Examination
from triage.store.history import Escalated

GROUP = 100
# What the probes will need of an episode's history. It keeps each once that is worked out.
READS: tuple[Callable[[Subject], object], ...] = (
    attrgetter("oddness.oddest"),
    attrgetter("oddness.newcomers", "oddness.new_origins"),
    attrgetter("past_hours", "new_shapes", "rule_first_seen", "serious"),
    guessing.of,
)

Take = Callable[[Subject], Examination | None]  # gives another process's, if it still holds
RestsOn = Callable[[Subject, Ledger], list[Any]]  # gives an examination's basis


@dataclass(slots=True)
class Work:
    """An episode on its way through the stages. It ends with what was `found`, or with a `fault`."""

    subject: Subject
    take: Take | None
    found: Examination | None = None
    fault: Exception | None = None
    early: dict[str, Result] = field(default_factory=dict)  # by probe
    opening: Ledger = field(init=False)
    basis: list[Any] = field(init=False)
    around: str = field(init=False)
    traced: tuple[Course, list[Any]] = field(init=False)
    filled: Investigated = field(init=False)


class Examiner:
    def __init__(
        self, advisers: Sequence[Adviser], courses: Courses, rests_on: RestsOn | None = None
    ) -> None:
        self.advisers, self.courses, self.rests_on = advisers, courses, rests_on

    def examine(self, subjects: Sequence[Subject], takes: Mapping[int, Take]) -> Iterator[Work]:
        """`takes` has the episodes that another process has examined."""
        for at in range(0, len(subjects), GROUP):
            group = [Work(subject, takes.get(subject.id)) for subject in subjects[at : at + GROUP]]
            own = [work for work in group if not work.take]
            for read in READS:
                _do(partial(_read, read), own)
            for probe in catalogue.ALWAYS:
                _do(partial(self._probe_early, probe), own)
            for stage in (self._in_turn, _fill, _weigh):
                _do(stage, group)
            yield from group

    def _probe_early(self, name: str, work: Work) -> None:
        if not (work.subject.profile.posture or work.subject.young):
            work.early[name] = self.courses.probes[name].run(work.subject)

    def _in_turn(self, work: Work) -> None:
        """Escalations bear on the usual probes only on the first day, or where the same was escalated."""
        subject = work.subject
        if work.take and (found := work.take(subject)):
            work.found = found
            _note_escalation(subject, found.own)
            return
        work.opening, work.around = self._open(subject), examinations.around(subject)
        work.basis = self.rests_on(subject, work.opening) if self.rests_on else []
        rule = f"rule {subject.rule_id}"
        hints = [*subject.tactics, rule] if rule in self.courses.tables.counts.priors else subject.tactics
        early = work.early if held_since(subject) is None else {}
        work.traced = self.courses.trace(subject, work.opening, hints, early)
        _note_escalation(subject, work.traced[0].learned.own)
        if subject.young:
            _fill(work)
            _weigh(work)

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


def _do(stage: Callable[[Work], None], group: Sequence[Work]) -> None:
    for work in group:
        if work.found is None and work.fault is None:
            try:
                stage(work)
            except DatabaseError:
                raise  # the transaction is spoilt, so the batch must handle it
            except Exception as error:
                work.fault = error


def _read(read: Callable[[Subject], object], work: Work) -> None:
    if not work.subject.profile.posture:
        read(work.subject)


def _fill(work: Work) -> None:
    course, words = work.traced
    work.filled = course.filled(work.opening, words)


def _weigh(work: Work) -> None:
    found = work.filled
    step = steps.weighed(work.subject, found.outline, found.own)
    work.found = Examination(
        step, found.finding, found.gathered, found.own, work.around, found.probed_later, work.basis
    )


def _note_escalation(subject: Subject, decision: Decision) -> None:
    """Direct evidence is known to the batch's later episodes before it is stored."""
    s = subject
    if decision.strong:
        s.past.escalations[s.id] = Escalated(
            s.id, s.host_id, s.host, s.actor, s.rule_id, s.title, s.start, s.end, s.alerts
        )
        s.past.held[s.signature_id] = min(s.start, s.past.held.get(s.signature_id, s.start))
    elif s.strong:
        s.past.escalations.pop(s.id, None)
