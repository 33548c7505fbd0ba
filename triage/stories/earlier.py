"""What the stories of earlier days say of a story: how familiar it is, and how busy its subject."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, partial
from itertools import islice

from triage.engine.stories.evidence import Facts
from triage.engine.stories.step import Step
from triage.engine.stories.story import Story, combination
from triage.engine.words import DAY, HOUR
from triage.store import stories as store
from triage.store.together import Together

MOST_UNSTORED = 40


class EarlierStories:
    def __init__(self, tenant_id: int, steps: Sequence[Step]) -> None:
        """For one batch. Most of these steps will lead a story, or be all of one."""
        self.tenant_id = tenant_id
        self._fresh: dict[tuple[str, int], dict[Story, float]] = defaultdict(dict)  # each with its day
        self._cleared = cache(partial(store.cleared_alike, tenant_id))
        self._led = cache(
            lambda day: Together[int, set[float]](
                partial(store.days_led_by, tenant_id, before=day * DAY), set()
            )
        )
        self._alike = cache(
            lambda day: Together[int, int](partial(store.combinations, tenant_id, before=day * DAY), 0)
        )
        for step in steps:
            self._led(step.start // DAY).expect([step.account or step.subject])
            self._alike(step.start // DAY).expect([combination([step])])

    def facts(self, story: Story) -> Facts:
        day, leader, together = story.start // DAY, story.leader, story.combination
        led = self._led(day)[leader].union([s.start // DAY for s in self._unstored("leader", leader, day)])
        alike = self._alike(day)[together] + len(self._unstored("combination", together, day))
        if story.id < 0:
            self._fresh["leader", leader][story] = self._fresh["combination", together][story] = day
        return Facts(story.steps, alike, len(led))

    def cleared_alike(self, story: Story) -> int:
        return self._cleared(story.lead.family, story.start // HOUR * HOUR) if self._any_cleared else 0

    @cached_property
    def _any_cleared(self) -> bool:
        return store.any_cleared(self.tenant_id)

    def _unstored(self, trait: str, value: int, today: float) -> list[Story]:
        """This batch's harmless stories of earlier days, so that no verdict depends on the batching."""
        days = self._fresh[trait, value].items()
        earlier = islice([story for story, day in days if day < today], MOST_UNSTORED)
        return [s for s in earlier if s.ranked and s.disposition != "escalate" and getattr(s, trait) == value]
