"""Gives each kept story its case, and each episode its place. Callers hold the tenant's lock."""

import time
from collections.abc import Sequence
from functools import cache, cached_property, partial
from math import inf

from django.db.models import F, QuerySet

from aisoc.tenancy.models import Tenant
from triage.cases import membership
from triage.due import CHANGED, Cause
from triage.engine.investigation import Finding
from triage.engine.reasons import Reason, Why
from triage.engine.stories.repeats import is_repeat
from triage.engine.stories.step import RANK
from triage.engine.stories.story import Story
from triage.engine.words import DAY
from triage.evidence.subject import Subject
from triage.models import Case
from triage.models.stories import Story as StoredStory
from triage.store import cases, history, sql, stories
from triage.stories.building import OPENED, StoryBuilder

IN_DIGEST = Reason(Why.IN_DIGEST)
REPEATS = Reason(Why.REPEATS)
OUTGREW = Reason(Why.OUTGREW)
LINKED = Reason(Why.LINKED)
BEHIND = 50  # due episodes
MAY_PART = (Cause.REREAD, Cause.LATE)


def place(tenant: Tenant, builder: StoryBuilder, pairs: Sequence[tuple[Subject, Finding]]) -> None:
    """Call it once the stories are stored, and the episodes carry their new verdicts."""
    placer = Placer(tenant, builder, [subject for subject, _ in pairs])
    for other, into in builder.merged.items():
        placer.join(into, other)
    for story in sorted(builder.changed, key=lambda story: story.start if story.steps else 0):
        if not story.closed:
            placer.house(story)
    for subject, finding in pairs:
        placer.place(subject, finding)
    placer.store()


class Placer:
    def __init__(self, tenant: Tenant, builder: StoryBuilder, subjects: Sequence[Subject]) -> None:
        self.tenant, self.builder = tenant, builder
        self.opened: set[int] = set()
        self.digest = cache(partial(_digest, tenant))
        self.gathering = cache(partial(_gathering, tenant, self.opened))
        self.touched = {subject.case_id for subject in subjects if subject.case_id}
        self.moves: dict[int, tuple[int | None, Reason]] = {}  # by episode, its new case
        self.judged: dict[int, str] = {}  # by episode, its new disposition
        self.housed = set(builder.stories.values()) - builder.changed.keys()
        ids = self.touched | {story.case for story in builder.changed if story.case}
        near = list(self._cases(ids).values_list("pk", "status", "digest_day", "gathers")) if ids else []
        self.resolved = {pk for pk, status, _, _ in near if status == Case.Status.RESOLVED}
        self.active = {pk for pk, status, _, _ in near if status in Case.ACTIVE}
        self.plain = {pk for pk, _, day, gathers in near if pk in self.active and day is None and not gathers}
        self.arranged = cases.arranged(tenant.pk, self.active)
        self._opener = cache(partial(cases.opener, tenant.pk))
        # A story begun by an episode that is in the queue already takes over that case.
        heirs = [s for s in subjects if s.case_id in self.plain and s.id in builder.of and not s.story_id]
        self.inherited = {builder.of[s.id]: s.case_id for s in heirs if s.due_because not in MAY_PART}
        self._inherit_once([s for s in heirs if s.due_because in MAY_PART])

    def _inherit_once(self, reread: Sequence[Subject]) -> None:
        """Episodes that a wrong reading or order brought together may part, and then one keeps the case."""
        if not reread:
            return
        housing = StoredStory.objects.filter(tenant=self.tenant, case__in={s.case_id for s in reread})
        taken: set[int | None] = set(housing.filter(repeat=False).values_list("case", flat=True))
        for subject in reread:
            story = self.builder.of[subject.id]
            if (
                subject.case_id not in taken
                and story.disposition != "dismiss"
                and story not in self.inherited
            ):
                taken.add(subject.case_id)
                self.inherited[story] = subject.case_id

    def join(self, into: Story, other: Story) -> None:
        """Two stories have become one. Cases that an analyst arranged are never merged."""
        if other.case not in self.plain or other.repeat or other.case == into.case:
            self._move_members(other, into.case, LINKED) if into.case else None
        elif into.case not in self.plain or into.repeat:
            self._move_members(into, other.case, LINKED)
            into.case, into.repeat, into.gathered = other.case, False, False
        else:
            self._absorb(into.case, other.case, LINKED)
        other.case = None
        stories.hand_over(other.id, into.id)

    def _absorb(self, into: int | None, other: int | None, why: Reason) -> bool:
        if not (into and other) or into == other or cases.arranged(self.tenant.pk, (into, other)):
            return False
        membership.absorb(self.tenant, into, other, why)
        self.moves |= {pk: (into, reason) for pk, (case, reason) in self.moves.items() if case == other}
        self.touched |= {into, other}
        for story in self.builder.changed.keys() | self.builder.stories.values():
            if story.case == other:
                story.case = into
        return True

    def _fold(self, first: Story, story: Story) -> None:
        if (first.case or 0) < (story.case or 0) and self._absorb(first.case, story.case, REPEATS):
            story.repeat = True

    def house(self, story: Story) -> None:
        was, why = story.case, OPENED
        if story.disposition == "dismiss":
            story.case, story.repeat = None, False
            return
        self.housed.add(story)
        own = story.case in self.plain and not story.repeat
        if own and story.spreading and (first := self._repeated(story)):
            self._fold(first, story)  # it was among the first, when nothing showed yet that this is a rollout
        if own and (story.repeat or not self._outshines_its_repeats(story)):
            return
        if story.young and not story.floor and story.disposition != "escalate":
            story.case, story.repeat, story.gathered = self.gathering(Case.Gathers.FIRST_DAY), False, True
            why = Reason(Why.FIRST_DAY)
        elif not own and (first := self._repeated(story)):
            story.case, story.repeat, story.gathered, why = first.case, True, False, REPEATS
        else:
            story.case = self.inherited.pop(story, None) or self._open(story.start, story.end, story.follows)
            story.repeat = story.gathered = False
            why = OUTGREW if was in self.plain else OPENED
        if was != story.case:
            if story.id not in self.builder.new or story in self.builder.merged.values():
                self._move_members(story, story.case, why)
            for step in story.steps:
                if (joined := self.builder.reasons.get(step.episode)) and joined.kind is Why.OPENED:
                    self.builder.reasons[step.episode] = why

    def _outshines_its_repeats(self, story: Story) -> bool:
        """An intrusion on the first host of a rollout must not be lost among the others."""
        risen = story.disposition == "escalate" != self.builder.changed[story]
        if not risen or story.case in self.arranged.values():
            return False
        repeats = StoredStory.objects.filter(tenant=self.tenant, case=story.case, repeat=True)
        return repeats.exclude(disposition="escalate").exists()

    def _repeated(self, story: Story) -> Story | None:
        for first in self.builder.queued_with(story.lead):
            ready = first is not story and first in self.housed and first.case and not first.repeat
            if ready and is_repeat(story, first, self.builder.scales.weights):
                return first
        return None

    def place(self, subject: Subject, finding: Finding) -> None:
        decision, story = finding.decision, self.builder.of.get(subject.id)
        if decision.disposition == "dismiss" and not (subject.case_id or subject.id in self.moves):
            return  # as most are
        self.judged[subject.id] = decision.disposition
        if subject.id in self.arranged:
            return
        if subject.case_id and decision.disposition == subject.disposition == "dismiss":
            return  # only an analyst's verdict puts a dismissal in a case
        if subject.case_id in self.resolved:
            changed = subject.due_because in CHANGED and decision.rule != "digest"
            raised = RANK[decision.disposition] > RANK[subject.disposition]
            if decision.disposition == "dismiss" or not (changed or raised):
                return
        if decision.disposition == "dismiss":
            case, why = None, Reason(Why.QUOTED, "")  # it joins no case
        elif decision.rule == "digest":
            case, why = self.digest(int(subject.start // DAY)), IN_DIGEST
        elif story and story.case and not story.closed and decision.rule != "paused":
            case, why = story.case, self.builder.reasons.get(subject.id, LINKED)
        elif decision.rule == "paused":
            case, why = self.gathering(Case.Gathers.PAUSED), Reason(Why.PAUSED)
        elif subject.case_id in self.active:
            return
        else:
            case, why = self._open(subject.start, subject.end, subject.case_id), OPENED
        if subject.due_because == Cause.RECURRED and subject.case_id in self.resolved:
            why = Reason(Why.RECURRED, subject.case_id)
        self.moves.pop(subject.id, None)
        if case != subject.case_id or case:
            self.moves[subject.id] = case, why

    def store(self) -> None:
        changed = [(story.case, bool(story.repeat), story.id) for story in self.builder.to_store]
        sql.update("triage_story", "case_id, repeat", changed)
        if self.moves:
            self.touched |= membership.assign_all(self.tenant.pk, self.moves)
        behind = history.due_between(self.tenant.pk, BEHIND, BEHIND + 1)
        overdue = time.time() - membership.LONGEST_UNSUMMED if behind else inf
        self.touched |= {pk for pk, since in cases.unsummed(self.tenant.pk).items() if since <= overdue}
        touched = list(self._cases(self.touched).order_by("pk")) if self.touched else []
        waiting = {c for c in touched if behind and self._is_as_grave(c) and membership.count_only(c)}
        membership.refresh_all([case for case in touched if case not in waiting])
        # A case that got no episode in the batch that opened it was never seen by anyone.
        if empty := self.opened - {case.pk for case in touched if case.episode_count}:
            self._cases(empty).filter(memberships=None).delete()

    def _is_as_grave(self, case: Case) -> bool:
        """Its lead stays as it was, and nothing in it has come to be escalated."""
        if case.lead_id in self.moves or case.lead_id in self.judged or case.status not in Case.ACTIVE:
            return False
        return case.disposition == "escalate" or case.pk not in self._escalating

    @cached_property
    def _escalating(self) -> set[int | None]:
        own = (pk for pk, disposition in self.judged.items() if disposition == "escalate")
        told = {story.case for story in self.builder.changed if story.disposition == "escalate"}
        return told.union(cases.of_episodes(self.tenant.pk, own).values())

    def _cases(self, ids: set[int]) -> QuerySet[Case]:
        """By id alone: given the tenant too, a planner may walk all of the tenant's cases."""
        return Case.objects.alias(owner_id=F("tenant") + 0).filter(owner_id=self.tenant.pk, pk__in=ids)

    def _move_members(self, story: Story, case: int | None, why: Reason) -> None:
        for pk, _, movable in stories.members(self.tenant.pk, story.id):
            if movable:
                self.moves[pk] = case, why

    def _open(self, start: float, end: float, follows: int | None) -> int:
        case = self._opener()(start, end, follows)
        self.opened.add(case)
        self.plain.add(case)
        return case


def _gathering(tenant: Tenant, opened: set[int], kind: Case.Gathers) -> int:
    active = Case.objects.filter(tenant=tenant, gathers=kind, status__in=Case.ACTIVE)
    case = active.first() or Case.objects.create(tenant=tenant, gathers=kind, start=0, end=0)
    opened.add(case.pk)
    return case.pk


def _digest(tenant: Tenant, day: int) -> int:
    """A day has one digest, even once it is resolved: it is a record, not a task."""
    digest = Case.objects.filter(tenant=tenant, digest_day=day).exclude(status=Case.Status.MERGED).first()
    return (digest or Case.objects.create(tenant=tenant, digest_day=day, start=day * DAY, end=day * DAY)).pk
