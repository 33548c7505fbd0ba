"""Takes back what triage concluded in a period, so that it is judged again in time order.

Episodes keep their verdicts and cases until then. Whatever a person or a model had a hand in stays as it is.
"""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Exists, F, Max, Min, OuterRef, Q, QuerySet

from aisoc.locks import lock
from aisoc.tenancy.models import Change, Tenant
from triage.due import CHANGED, Cause
from triage.engine.policy import MEMORY, SETTLE
from triage.engine.stories import reading
from triage.engine.words import DAY
from triage.models import Case, Episode, Feedback, Membership, Signature
from triage.models.casework import CaseAction
from triage.models.pruning import Pruning
from triage.models.recordings import Recording
from triage.models.stories import Story, StoryKey
from triage.store import sql

BATCH = 500


def judged(tenant: Tenant, since: float, until: float) -> QuerySet[Episode]:
    """Leaves out those whose history retention has pruned, against which all would look new."""
    pruned = Pruning.objects.filter(tenant=tenant, history_from__gt=0).first()
    since = max(since, pruned.history_from + MEMORY) if pruned else since
    return Episode.objects.filter(tenant=tenant, end__range=(since, until)).exclude(disposition="")


def rewind(tenant: Tenant, since: float, until: float) -> int:
    """Returns how many episodes are due. The latest go first, so it may stop after any batch."""
    period = judged(tenant, since, until)
    runs = Change.objects.filter(tenant=tenant, action="probe.run").values_list("target", flat=True)
    probed = {int(target.rpartition(" ")[2]) for target in runs}
    total = 0
    with lock(f"triage-{tenant.pk}"):
        last = period.aggregate(last=Max("end", default=0.0))["last"]
        for day in range(int(last // DAY), int(since // DAY) - 1, -1):
            of_day = period.filter(end__gte=day * DAY, end__lt=(day + 1) * DAY)
            ids = list(of_day.order_by("-end").values_list("pk", flat=True))
            total += sum(_rewind(tenant, ids[at : at + BATCH], probed) for at in range(0, len(ids), BATCH))
    return total


@transaction.atomic
def _rewind(tenant: Tenant, ids: Collection[int], probed: set[int]) -> int:
    """A story is taken apart whole, or not at all."""
    sql.lock_tenant(tenant.pk)
    # By id alone: given the tenant too, SQLite would walk all of its rows.
    stories = set(Episode.objects.filter(pk__in=ids, story__isnull=False).values_list("story", flat=True))
    near = Episode.objects.filter(Q(pk__in=ids) | Q(story__in=stories))
    rows = list(near.values_list("pk", "story", "due_because"))
    kept = set(_decided(near).values_list("pk", flat=True)) | probed
    whole = _raised(stories) | {story for pk, story, _ in rows if story and pk in kept}
    going = [
        pk
        for pk, story, why in rows
        if (story or why != Cause.LATE) and pk not in kept and story not in whole
    ]
    _empty(stories - whole)
    for at in range(0, len(going), BATCH):
        _make_due(Episode.objects.filter(pk__in=going[at : at + BATCH]))
    return len(going)


def _decided(episodes: QuerySet[Episode]) -> QuerySet[Episode]:
    """Judged, arranged, taken up or commented on by somebody, changed by a debate, or pruned."""
    taken_up = Q(case__status__in=(Case.Status.ACKNOWLEDGED, Case.Status.RESOLVED))
    debated = ~Q(investigation__model="") & ~Q(investigation__parent__disposition=F("disposition"))
    return episodes.filter(
        Q(Exists(Feedback.objects.filter(episode=OuterRef("pk"), retired_at=None)))
        | Exists(CaseAction.objects.filter(case=OuterRef("case"), undone_at=None))
        | Exists(Membership.objects.filter(episode=OuterRef("pk"), by_analyst=True, left_at=None))
        | Exists(Recording.objects.filter(case=OuterRef("case")))
        | taken_up
        | Q(case__assignee__isnull=False)
        | debated
        | Q(investigation__pruned_at__isnull=False)
    )


def _raised(stories: Collection[int]) -> set[int]:
    """By a model. Made anew, such a story would drop out of the queue until it had been read again."""
    heard = Story.objects.filter(pk__in=stories, case__isnull=False).values_list("pk", "reading", "raised_by")
    return {pk for pk, read, raised_by in heard if raised_by or (read and reading.moved(read) > 0)}


def _empty(stories: Collection[int]) -> None:
    """As when a story is merged into another: the row stays, since old ledgers quote its judgements."""
    StoryKey.objects.filter(story__in=stories).delete()
    Story.objects.filter(pk__in=stories).update(
        steps=[],
        start=0,
        end=0,
        score=0,
        evidence={},
        disposition="dismiss",
        ranked=False,
        case=None,
        repeat=False,
        reading=None,
        unread_since=None,
    )


def _make_due(episodes: QuerySet[Episode]) -> None:
    holding = episodes.filter(signature__held_since__range=(F("start"), F("end")))
    held = set(holding.values_list("signature", flat=True))
    # Those causes tell of alerts that nobody has seen, which no verdict may clear.
    episodes.exclude(due_at__isnull=False, due_because__in=(Cause.NEW, *CHANGED)).update(
        due_because=Cause.LATE
    )
    episodes.update(story=None, heft=0, strong=False, due_at=F("end") + SETTLE)
    left = Episode.objects.filter(signature=OuterRef("pk"), strong=True).values("signature")
    Signature.objects.filter(pk__in=held).update(held_since=left.annotate(first=Min("start")).values("first"))
