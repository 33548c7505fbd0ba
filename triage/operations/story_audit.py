"""The audit's checks of stories: each judgement's ledger, and that every story shows its latest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import QuerySet
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.engine import gate, policy
from triage.engine.audit import chain_faults
from triage.engine.ledger import Ledger
from triage.engine.stories import argued, judging
from triage.models import Investigation
from triage.models.pruning import Pruning
from triage.models.stories import CaseDebate, Judgement, Story
from triage.store import stories

UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RuntimeError)
SOONEST_PRUNING = timedelta(1)


class Stories:
    """Check every story first. It keeps what their judgements said, to compare episodes' ledgers with."""

    def __init__(self, tenant: Tenant) -> None:
        self.tenant, self.judgements = tenant, 0
        self._said: set[int] = set()  # hashes, as there may be millions
        self._pruned: dict[int, datetime] = {}

    def faults(self, batch: Sequence[Story]) -> Iterator[str]:
        found = defaultdict(list)
        # By story alone: given the tenant too, SQLite would walk all of the tenant's rows for each batch.
        for judgement in self._with_entries(Judgement.objects.filter(story__in=batch)):
            if judgement.tenant_id == self.tenant.pk:
                self.judgements += 1
                faults, score = self._judgement(judgement)
                yield from (f"story {judgement.story_id}, judgement {judgement.pk}: {f}" for f in faults)
                found[judgement.story_id].append(
                    (judgement.disposition, judgement.p_attack, judgement.reason, score)
                )
        debates = CaseDebate.objects.filter(judgement__story__in=batch, notice="").select_related("judgement")
        for debate in debates.order_by("pk").iterator(100):
            if debate.tenant_id == self.tenant.pk:
                yield from (f"case {debate.case_id}, debate {debate.pk}: {f}" for f in _debate_faults(debate))
        for story in batch:
            if story.pruned_at:
                self._pruned[story.pk] = story.pruned_at
            yield from (f"story {story.pk}: {fault}" for fault in _story_faults(story, found[story.pk]))

    def telling_faults(self, investigation: Investigation, ledger: Ledger) -> Iterator[str]:
        for entry in (entry for entry in ledger if entry.role == gate.STORY):
            data = entry.as_story_outcome
            story = next(link["args"][0] for link in data["links"] if link["name"] == "story")
            # A resolved story is still quoted after it is pruned. It is never pruned soon after being quoted.
            at = self._pruned.get(story)
            pruned = at and not at - SOONEST_PRUNING < investigation.knowledge_as_of < at
            said = _said(story, data["judged"], data["chance"], data["score"]) in self._said
            if not (pruned or said or self._forgotten(story, investigation)):
                yield f"{entry.id} says of story {story} what none of its judgements does"

    def _forgotten(self, story: int, quoting: Investigation) -> bool:
        """Retention removes a story only once every ledger that quotes it is older than the period."""
        old = quoting.knowledge_as_of < timezone.now() - SOONEST_PRUNING
        reached = Pruning.objects.filter(tenant=self.tenant, cutoff__gt=quoting.knowledge_as_of)
        return old and reached.exists() and not Story.objects.filter(pk=story).exists()

    def _with_entries(self, judgements: QuerySet[Judgement]) -> Iterator[Judgement]:
        rows = judgements.order_by("pk").iterator(100)
        while some := list(islice(rows, 100)):
            texts = stories.texts(self.tenant.pk, some)
            for judgement in some:
                if judgement.pk in texts:
                    judgement.entries = texts[judgement.pk]
                yield judgement

    def _judgement(self, judgement: Judgement) -> tuple[list[str], float | None]:
        """Its faults, and its score unless it has any."""
        try:
            ledger = stories.ledger(judgement)
            faults = list(chain_faults(ledger, judgement.head)) or list(_ledger_faults(judgement, ledger))
            if faults:
                return faults, None
            score = ledger.entries[-1].as_decision["score"]
        except UNREADABLE as error:
            return [f"an entry was altered and cannot be read ({error!r})"], None
        self._said.add(_said(judgement.story_id, judgement.disposition, judgement.p_attack, score))
        return [], score


def _said(story: int, disposition: str, p_attack: float, score: float) -> int:
    return hash(f"{story} {disposition} {p_attack:.6f} {score + 0.0:.3f}")


def _ledger_faults(judgement: Judgement, ledger: Ledger) -> Iterator[str]:
    if not ledger.entries or (closing := ledger.entries[-1]).role != "gate":
        yield "the ledger does not end with the gate's verdict"
        return
    if ledger.entries[0].as_story["story"] != judgement.story_id:
        yield "its ledger belongs to another story"
    stated = (closing.as_decision["disposition"], closing.as_decision["p_attack"], closing.text)
    if stated != (judgement.disposition, judgement.p_attack, judgement.reason):
        yield "its verdict is not its ledger's"
    if (version := closing.as_decision["gate"]) != policy.VERSION:
        yield f"{closing.id} was decided by version {version} of the policy, which is unknown here"
    else:
        yield from judging.faults(ledger)


def _debate_faults(debate: CaseDebate) -> list[str]:
    try:
        ledger = stories.ledger(debate)
        if broken := list(chain_faults(ledger, debate.head)):
            return broken
        if debate.judgement is None or debate.judgement.head not in (entry.hash for entry in ledger):
            return ["its ledger does not begin with its story's judgement"]
        return list(argued.faults(ledger))
    except UNREADABLE as error:
        return [f"an entry was altered and cannot be read ({error!r})"]


def _story_faults(story: Story, verdicts: Sequence[tuple[str, float, str, float | None]]) -> Iterator[str]:
    if len(verdicts) != story.judged:
        yield "one of its judgements was removed or added"
    elif not story.steps:  # it was merged into another, or lost its steps
        if story.disposition != "dismiss":
            yield "it has no steps, yet is kept"
    elif verdicts:
        *verdict, score = verdicts[-1]
        if verdict != [story.disposition, story.p_attack, story.reason] or score not in (None, story.score):
            yield "its verdict is not its latest judgement"
    elif not story.pruned_at:
        yield "it has no judgement"
