"""Adds a batch of steps to the stories that they belong to, and weighs those. It writes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, islice
from math import ceil

from triage.due import CHANGED, Cause
from triage.engine import policy
from triage.engine.reasons import Reason, Why
from triage.engine.stories import judging, links, reading, repeats
from triage.engine.stories.evidence import Facts, measures
from triage.engine.stories.step import RANK, Step
from triage.engine.stories.story import Story
from triage.engine.stories.weights import Thresholds
from triage.engine.words import DAY, HOUR, when
from triage.evidence import steps
from triage.evidence.subject import Subject
from triage.store import sql
from triage.store import stories as store
from triage.stories.earlier import EarlierStories
from triage.stories.scales import Scales

OPENED = Reason(Why.OPENED)
MOST_COMPARED = 20  # stories under one key


class StoryBuilder:
    def __init__(
        self, scales: Scales, subjects: Sequence[Subject], asking: Sequence[Step], blind: bool = False
    ) -> None:
        """Reads the stories that these subjects are in, and those that these steps could join.

        A `blind` one, for a backtest, takes resolved stories as open. It must never be stored.
        """
        self._blind = blind
        self.scales, self.past, self.tenant_id = scales, subjects[0].past, subjects[0].tenant_id
        self.stories: dict[int, Story] = {}
        self.of: dict[int, Story] = {}  # by episode, of this batch
        self.reasons: dict[int, Reason] = {}  # by episode, for joining
        self.changed: dict[Story, str] = {}  # each with its disposition before
        self.merged: dict[Story, Story] = {}
        self.to_store: list[Story] = []
        self.new: set[int] = set()
        self.judged: list[tuple[int, judging.Judged]] = []
        self._heard: dict[Story, judging.Judged] = {}  # those that only a model's word has changed
        self._index: dict[int, dict[Story, None]] = defaultdict(dict)
        self._unscored: set[Story] = set()
        self._last_weighed: Story | None = None
        self._new_ids = count(-1, -1)
        self._by_hour: dict[float, Thresholds] = {}
        weighing = [step for step in asking if step.weighs]
        self._earlier = EarlierStories(self.tenant_id, weighing)
        keys = {key for step in weighing for key in links.asks(step)}
        quiet = {key for step in asking if not step.weighs for key in links.asks(step)}
        ids = store.near(self.tenant_id, keys, self.past.since, self.past.until)
        ids |= store.near(self.tenant_id, quiet - keys, self.past.since, self.past.until, kept=True)
        self._families = {step.family for step in weighing}  # those whose queued stories are all read
        ids |= store.queued(self.tenant_id, self._families)
        ids |= store.queued(self.tenant_id, {step.family for step in asking} - self._families, escalated=True)
        self._read(ids | {s.story_id for s in subjects if s.story_id})
        self.of = {s.id: self.stories[s.story_id] for s in subjects if s.story_id}

    def add_batch(self, pairs: Sequence[tuple[Subject, Step | None]]) -> None:
        """An episode with no step is none of a story's business: it was cleared, or is a posture finding."""
        quiet = []
        for subject, step in pairs:
            story = self.of.get(subject.id)
            if story and story.closed:
                if step is None or not _outgrown(subject, step):
                    continue
                del self.of[subject.id]
            if story and not story.closed and subject.due_because == Cause.HEARD:
                self._hear(story)
            if step and not step.weighs:
                self._revive(subject, step)
            if story and step and step.weighs and _only_told(subject, step, story):
                continue
            if step and step.weighs:
                self.add(step, story if story and story.closed else None)
            else:
                self._take_out(subject.id)
                quiet += [(subject, step)] if step else []
        for subject, step in quiet:  # afterwards, since what they came with may be later in the batch
            self.offer(subject, step)

    def add(self, step: Step, left: Story | None = None) -> None:
        """`left` is a resolved story that the step has outgrown."""
        linked = self._linked(step)
        own = self.of.get(step.episode)
        near = self._near(step) if step.things and step.telling else ()
        others = (s for s in near if s not in linked and s is not own and s.alarming)
        unshared = set(step.things).isdisjoint
        sharing = (other for s in others for other in s.steps if not unshared(other.things))
        step.echo = next(filter(None, (links.echo(step, other) for other in sharing)), "")
        joining = [story for story in linked if not story.closed and story is not own] + (
            [own] if own else []
        )
        if joining:
            story = min(joining, key=_age)
            for other in joining:
                if other is not story:
                    self._merge(story, other)
        else:
            story = Story(next(self._new_ids), self._thresholds(step.start // HOUR))
            if resolved := [each for each in (left, *linked) if each]:
                story.follows = resolved[0].case
                story.after_attack = any(each.confirmed for each in resolved)
        if own and not step.floor:  # `_trace_back` may have learned since that it was one
            step.rollout |= any(other.episode == step.episode and other.rollout for other in own.steps)
        self.reasons[step.episode] = next((why for each, why in linked.items() if not each.closed), OPENED)
        self.of[step.episode] = story
        if story is self._last_weighed and story.add_twin(step):  # as in a flood
            for key in links.offers(step):
                self._index[key][story] = None
        else:
            story.add(step)
            self.weigh(story)
        if step.rollout:
            self._trace_back(step)

    def _hear(self, story: Story) -> None:
        if story not in self.changed and (earlier := store.latest(self.tenant_id, story.id)):
            self._keep_to_its_authority(story)
            self._heard[story] = judged = judging.judge_again(store.ledger(earlier), story)
            self.changed[story], story.disposition = story.disposition, judged.decision.disposition
            story.facts, story.evidence = Facts(story.steps), store.evidence(self.tenant_id, story.id)
            self._remember(story)

    def _keep_to_its_authority(self, story: Story) -> None:
        """A reading lowers only the story that was read, and closes only while its grant lasts."""
        if heard := story.reading:
            if heard["about"] != story.gist or story.floor == "escalate":
                heard["guarded"] = heard["guarded"] or "the story has changed"
            if heard["may"] == reading.May.CLOSE and (heard["grant"] != self.scales.grant or story.floor):
                heard["may"] = reading.May.RAISE.value

    def _trace_back(self, step: Step) -> None:
        """The first few hosts of a rollout could not know that it was one."""
        for story in self.queued_with(step):
            if early := [own for own in story.steps if not (own.rollout or own.floor) and _began(own, step)]:
                story.steps = [replace(own, rollout=True) if own in early else own for own in story.steps]
                self.weigh(story)

    def offer(self, subject: Subject, step: Step) -> None:
        """A quiet step goes to the gravest story that wants it, and never joins two together."""
        if not (linked := self._linked(step)):
            return
        if wanting := [story for story in linked if not story.closed]:
            self._score_late(wanting if wanting[1:] else ())
            story = self.of[step.episode] = max(wanting, key=lambda s: (RANK[s.disposition], s.score))
            self.reasons[step.episode] = linked[story]
        elif confirmed := [story for story in linked if story.confirmed]:
            self._promote(subject, step)
            self.add(step, confirmed[0])

    def finish(self, to_store: bool) -> None:
        """Judges the stories that changed. Those to be stored get their ids first."""
        self._score_late(self.changed)
        self.to_store = [story for story in self.changed if story.steps or story.id > 0]
        if to_store:
            # Each may repeat another.
            self._read_queued(
                {s.lead.family for s in self.to_store if s.steps and s.disposition != "dismiss"}
            )
            unnumbered = [story for story in self.to_store if story.id < 0]
            for story, pk in zip(unnumbered, sql.reserve_ids("triage_story", len(unnumbered)), strict=True):
                story.id = pk
                self.new.add(pk)
        for story in self.to_store:
            if story.steps:
                judged = self._heard.get(story) or judging.judge(story, self.scales.weights)
                story.reason, story.p_attack = judged.decision.text, judged.p_attack
                self.judged.append((story.id, judged))

    def weigh(self, story: Story) -> None:
        self.changed.setdefault(story, story.disposition)
        self._last_weighed = story
        self._heard.pop(story, None)
        if not story.steps:
            story.score, story.disposition, story.evidence = 0, "dismiss", {}
            self._unscored.discard(story)
            return
        story.facts, story.cleared_alike = self._earlier.facts(story), self._earlier.cleared_alike(story)
        self._keep_to_its_authority(story)
        if (floor := story.floor) == "escalate":  # whatever its score, which can wait for more steps
            story.disposition = floor
            self._unscored.add(story)
        else:
            self._score(story)
            score = story.score + reading.moved_from(story.reading, story.score, story.bar.escalate)
            story.disposition = judging.disposition(score, story.bar, floor, story.young, story.spreading)
        self._remember(story)

    def _score(self, story: Story) -> None:
        self._unscored.discard(story)
        story.evidence = {name: found.value for name, found in measures(story.facts).items()}
        story.score = self.scales.weights.score(story.evidence)

    def _score_late(self, stories: Iterable[Story]) -> None:
        """Before their scores are read."""
        for story in self._unscored.intersection(stories):
            self._score(story)

    def queued_with(self, step: Step) -> list[Story]:
        """Kept stories, open and with a case of their own, in which the same was done. The oldest first."""
        queued = (s for s in self._index.get(step.family, ()) if s.disposition != "dismiss" and not s.repeat)
        alike = (s for s in queued if not (s.closed or s.gathered) and any(map(step.repeats, s.steps)))
        return list(islice(alike, MOST_COMPARED))

    def _revive(self, subject: Subject, step: Step) -> None:
        """Repetition launders nothing that is escalated: on its subject, or anywhere if it is hostile."""
        laundered = {
            story: other
            for story in self._index.get(step.family, ())
            if story.disposition == "escalate" and not story.repeat
            for other in reversed(story.steps)
            if other.rule == step.rule and repeats.launders(step, other)
        }
        if laundered and (
            other := next((laundered[s] for s in self.queued_with(step) if s in laundered), None)
        ):
            step.floor = "review"
            step.because = f"The same was escalated on {when(other.start)}, and nobody has cleared it."
            self._promote(subject, step)

    def _promote(self, subject: Subject, step: Step) -> None:
        """A quiet step that comes to weigh may bear on lesser stories too, which were not read for it."""
        step.weighs = True
        steps.weigh_links(subject, step)
        self._read(store.near(self.tenant_id, links.asks(step), self.past.since, self.past.until))
        self._read_queued({step.family})

    def _read_queued(self, families: set[int]) -> None:
        self._read(store.queued(self.tenant_id, families - self._families))
        self._families |= families

    def _read(self, ids: set[int]) -> None:
        late, unread = bool(self._index), ids - self.stories.keys()
        stories = store.load(self.tenant_id, unread) if unread else []
        for story in stories:
            if self._blind:
                story.closed = story.confirmed = story.after_attack = False
            self._remember(story)
        for key in {key for story in stories for key in story.bare_keys()} if late else ():
            self._index[key] = dict.fromkeys(sorted(self._index[key], key=_age))

    def _near(self, step: Step) -> list[Story]:
        found: list[Story] = []
        for key in links.asks(step):
            if key in self._index:
                found += islice(reversed(self._index[key]), MOST_COMPARED)
        return list(dict.fromkeys(found))

    def _linked(self, step: Step) -> dict[Story, Reason]:
        return {story: why for story in self._near(step) if (why := story.reason_for(step))}

    def _take_out(self, episode: int) -> None:
        story = self.of.pop(episode, None)
        if story and any(step.episode == episode for step in story.steps):
            story.steps = [step for step in story.steps if step.episode != episode]
            self.weigh(story)

    def _merge(self, into: Story, other: Story) -> None:
        into.add(*other.steps)
        into.after_attack |= other.after_attack
        # What a model raised must not drop while the joined story waits to be read.
        into.raised_by = into.raised_by or other.raised_by
        into.reading = max(filter(None, [into.reading, other.reading]), key=reading.moved, default=None)
        other.steps = []
        self.weigh(other)
        self.merged = {was: into if now is other else now for was, now in self.merged.items()} | {other: into}
        self.of |= {episode: into for episode, story in self.of.items() if story is other}

    def _remember(self, story: Story) -> None:
        self.stories[story.id] = story
        for key in story.bare_keys():
            self._index[key][story] = None

    @cached_property
    def _first_built(self) -> float:
        stored = store.first_built(self.tenant_id)
        return self.past.since if stored is None else stored

    def _thresholds(self, hour: float) -> Thresholds:
        if hour not in self._by_hour:
            self._by_hour[hour] = self._thresholds_in(hour)
        return self._by_hour[hour]

    def _thresholds_in(self, hour: float) -> Thresholds:
        since = Thresholds.since(hour * HOUR, self.past.began, self._first_built)
        places = ceil(max(self.scales.cases_a_day, policy.CASES_A_DAY) * policy.LOOKS_BACK / DAY) + 1
        scores = store.scores(
            self.tenant_id, since, hour * HOUR, places + sum(s.id > 0 for s in self.changed)
        )
        self._score_late(self.changed)
        scores.update(self._scored(self.changed))
        return Thresholds.at(
            hour, self.past.began, scores.values(), self.scales.cases_a_day, self._first_built
        )

    @staticmethod
    def _scored(stories: Iterable[Story]) -> Iterable[tuple[int, tuple[float, float]]]:
        for story in stories:
            yield story.id, (story.start if story.ranked and not story.repeat else 0, story.score)


def _age(story: Story) -> tuple[bool, int]:
    """The oldest first."""
    return story.id < 0, abs(story.id)


def _began(earlier: Step, step: Step) -> bool:
    return earlier.gap(step) <= DAY and earlier.origin < policy.ODD_BITS and earlier.repeats(step)


def _only_told(subject: Subject, step: Step, story: Story) -> bool:
    """To hear its story's judgement must not change the story, or the two would wake each other for ever."""
    if subject.due_because not in (Cause.JUDGED_AGAIN, Cause.HEARD):
        return False
    for other in story.steps:
        if other.episode == step.episode:
            return (other.alerts, other.floor) == (step.alerts, step.floor)
    return story.has_no_room_for(step)


def _outgrown(subject: Subject, step: Step) -> bool:
    """An episode stays in its resolved case until it has become something else."""
    changed = subject.due_because in CHANGED
    return changed or RANK[step.floor] > RANK[subject.disposition]
