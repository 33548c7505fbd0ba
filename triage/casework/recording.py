"""Records a verdict on many episodes, or its withdrawal, in short transactions, so that sensors never wait.

Triage, and any other work on the same cases, comes after the rows. So all ends as if it had been one
transaction.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from aisoc import outage
from aisoc.errors import Refused
from aisoc.locks import lock
from aisoc.tenancy.models import Tenant
from aisoc.writers import make_way
from triage.cases import membership
from triage.casework import consequences, resolving, rows
from triage.casework.consequences import Task
from triage.due import CHANGED, Cause, wake
from triage.investigation.attempts import MOST
from triage.models import Case, Episode, Feedback
from triage.models.recordings import Recording, RecordingPart
from triage.store import sql
from triage.store.ids import listed

log = logging.getLogger(__name__)

Kind = RecordingPart.Kind
AT_ONCE = 1000  # episodes that a request records itself
FIRST = 50  # of more, it records these
SIZES = {
    **dict.fromkeys((Kind.ROWS, Kind.REOPEN, Kind.CLOSE), 250),
    **dict.fromkeys((Kind.PLAN, Kind.REDO), 5000),
}
FEW = 20  # the size of any other part
TURN = 2  # seconds
PAUSE = timedelta(minutes=5)  # or a part that kills its process would leave triage no turn
LOST = "each attempt was cut short, perhaps for lack of memory or by the database"


def add(recording: Recording, kind: Kind, items: Sequence[Any], because: str = "") -> None:
    """Leaves work to a worker. Call it in a transaction."""
    if not items:
        return
    if recording.pk is None:
        recording.save()
        wake()
    size = SIZES.get(kind, FEW)
    RecordingPart.objects.bulk_create(
        RecordingPart(
            tenant=recording.tenant,
            recording=recording,
            kind=kind,
            items=items[at : at + size],
            because=because,
        )
        for at in range(0, len(items), size)
    )


def unwritten(tenant: Tenant) -> set[int]:
    """The episodes that have a verdict, and no row for it yet."""
    parts = RecordingPart.objects.filter(tenant=tenant, kind=Kind.ROWS)
    return {episode for items in parts.values_list("items", flat=True) for episode, _ in items}


@contextmanager
def locked(tenant: Tenant, episodes: QuerySet[Episode] | None = None) -> Iterator[None]:
    """A transaction under the tenant's lock, in which these episodes' cases have every verdict's rows."""
    while True:
        with transaction.atomic():
            sql.lock_tenant(tenant.pk)
            if not _lack_rows(tenant, episodes):
                yield
                return
        write_rows(tenant)


def _lack_rows(tenant: Tenant, episodes: QuerySet[Episode] | None) -> bool:
    waiting = unwritten(tenant)
    if not waiting or episodes is None:
        return bool(waiting)
    concerned = Q(pk__in=episodes.values("pk")) | Q(case__in=episodes.values("case"))
    return Episode.objects.filter(concerned, tenant=tenant, pk__in=listed(waiting)).exists()


def write_rows(tenant: Tenant) -> None:
    """For a request that cannot go on without them."""
    finish(tenant, Kind.REFRESH)
    if error := _failure(tenant, Kind.ROWS):
        raise Refused(f"An earlier verdict could not be recorded, so this must wait: {error}.")


def finish(tenant: Tenant, up_to: Kind = Kind.CLOSE) -> str:
    """Returns why any part is left. After one has failed, its like are left for next time."""
    failed = Q()
    while part := _ready(tenant, up_to).exclude(failed).first():
        try:
            _attempt(tenant, part)
        except Exception as error:
            if outage.cause(error):
                raise
            log.exception("a part of a verdict could not be recorded")
            failed |= Q(recording=part.recording_id, kind=part.kind)
    return _failure(tenant, up_to)


def tenants() -> QuerySet[Tenant]:
    return Tenant.objects.filter(pk__in=Recording.objects.values("tenant")).order_by("pk")


def take_turn(tenant: Tenant) -> bool:
    """Returns whether it did anything."""
    until, worked = time.monotonic() + TURN, _advance(tenant)
    while worked and time.monotonic() < until and _advance(tenant):
        pass
    if not worked and (error := _failure(tenant)):  # so that `aisoc doctor` tells of a pause
        raise Refused(f"A verdict could not be recorded: {error}.")
    return worked


def _failure(tenant: Tenant, up_to: Kind = Kind.CLOSE) -> str:
    left = RecordingPart.objects.filter(tenant=tenant, kind__lte=up_to).exclude(recording__error="")
    return left.values_list("recording__error", flat=True).first() or ""


def _ready(tenant: Tenant, up_to: Kind) -> QuerySet[RecordingPart]:
    """The parts that may be done, in order. What has failed comes last, and takes turns."""
    now, own = timezone.now(), RecordingPart.objects.filter(tenant=tenant)
    writing = own.filter(kind=Kind.ROWS).values("recording")
    return (
        own.filter(Q(kind=Kind.ROWS) | ~Q(recording__in=writing), kind__lte=up_to)
        .exclude(recording__paused_at__range=(now - PAUSE, now))
        .alias(sound=Q(recording__error=""))
        .order_by("-sound", F("failed_at").asc(nulls_first=True), "kind", "pk")
        .select_related("recording")
    )


def _advance(tenant: Tenant, up_to: Kind = Kind.CLOSE) -> bool:
    """Does the next part, if there is one."""
    if part := _ready(tenant, up_to).first():
        _attempt(tenant, part)
    return part is not None


def _attempt(tenant: Tenant, part: RecordingPart) -> None:
    """The count is committed first, since no exception tells of a death."""
    own = Recording.objects.filter(tenant=tenant, pk=part.recording_id)
    # Only the holder counts, or a part that is merely under way elsewhere would look lost.
    with lock(f"recording-{tenant.pk}", wait=False) as held:
        with transaction.atomic():
            sql.lock_tenant(tenant.pk)
            if held and not own.filter(attempts__lt=MOST).update(attempts=F("attempts") + 1):
                _fail(part, LOST, attempts=MOST - 1, paused_at=timezone.now())  # one more try after it
                return
        try:
            _complete(tenant, part)
        except Exception as error:
            if not outage.cause(error):
                _fail(part, repr(error)[:500], attempts=0)
            raise


@transaction.atomic
def _fail(part: RecordingPart, error: str, **changes: object) -> None:
    sql.lock_tenant(part.tenant_id)
    if RecordingPart.objects.filter(tenant=part.tenant_id, pk=part.pk).update(failed_at=timezone.now()):
        Recording.objects.filter(tenant=part.tenant_id, pk=part.recording_id).update(error=error, **changes)


def _complete(tenant: Tenant, part: RecordingPart) -> None:
    recording, own = part.recording, Recording.objects.filter(tenant=tenant, pk=part.recording_id)
    recording.tenant = tenant
    found = _find(recording, part)
    with _briefly(tenant):
        own.update(attempts=0, paused_at=None)
        if recording.parts.filter(pk=part.pk).delete()[0]:  # or another process has done it
            _do(recording, part)
            for task in found:
                add(recording, task.kind, sorted(task.ids), task.because)
            if not recording.parts.exists():
                own.delete()
            elif not recording.parts.exclude(failed_at=None).exists():
                own.update(error="")


@contextmanager
def _briefly(tenant: Tenant) -> Iterator[None]:
    with transaction.atomic():
        sql.lock_tenant(tenant.pk)
        began = time.monotonic()
        yield
    make_way(time.monotonic() - began)


def _do(recording: Recording, part: RecordingPart) -> None:
    kind = Kind(part.kind)
    if kind == Kind.ROWS:
        _write(recording, dict(part.items))
    elif kind in ON_CASES:
        for case in Case.objects.filter(tenant=recording.tenant, pk__in=part.items):
            ON_CASES[kind](recording, case)
    elif kind in (Kind.HOLDS, Kind.REDO, Kind.RELEASE):
        consequences.carry_out(recording.tenant, _task(part))


def _task(part: RecordingPart) -> Task:
    return Task(Kind(part.kind), part.items, Cause(part.because))


def _write(recording: Recording, shown: rows.Shown) -> None:
    episodes = rows.load(recording.tenant, shown)
    if not recording.on_case:  # its case is still open, and only a row would take it out of the queue
        episodes = [e for e in episodes if e.investigation_id == shown[e.pk] and e.due_because not in CHANGED]
    recording.refresh_from_db(fields=["statement", "remaining"])  # it was read without the lock
    written = [row.pk for row in rows.write(recording, episodes, shown)]
    recording.remaining -= len(shown)
    recording.save(update_fields=["statement", "remaining"])
    last = recording.parts.filter(kind=Kind.PLAN).order_by("pk").last()
    if last and len(last.items) + len(written) <= SIZES[Kind.PLAN]:
        last.items += written
        last.save(update_fields=["items"])
    else:
        add(recording, Kind.PLAN, written)


def _correct(recording: Recording, case: Case) -> None:
    resolving.correct(case)
    resolving.recorded.send(Case, case=case)


def _conclude(recording: Recording, case: Case) -> None:
    """Not if an episode has been investigated again since its row was written, in this group or another."""
    under_way = Recording.objects.filter(tenant=recording.tenant).values("known_at")
    given = Feedback.objects.filter(tenant=recording.tenant, episode__case=case, known_at__in=under_way)
    if case.status == Case.Status.RESOLVED:
        resolving.correct(case)
    elif case.status in Case.ACTIVE and not given.exclude(investigation=F("episode__investigation")).exists():
        resolving.close_if_judged(case, recording.author, recording.known_at)


ON_CASES: dict[Kind, Callable[[Recording, Case], None]] = {
    Kind.CORRECT: _correct,
    Kind.CONCLUDE: _conclude,
    Kind.RECONSIDER: lambda _, case: resolving.after_withdrawal(case),
    Kind.REFRESH: lambda _, case: membership.refresh(case),
}


def _find(recording: Recording, part: RecordingPart) -> list[Task]:
    """The slow work only reads, so it needs no lock. What it finds becomes further parts."""
    if part.kind in (Kind.REOPEN, Kind.CLOSE):
        return consequences.tried_out(recording.tenant, _task(part))
    if part.kind != Kind.PLAN:
        return []
    planned: dict[tuple[Kind, Cause], set[int]] = defaultdict(set)
    for task in _following(recording, part.items):
        planned[task.kind, task.because].update(task.ids)
    for task in map(_task, recording.parts.filter(kind__gt=Kind.PLAN)):
        planned[task.kind, task.because].difference_update(task.ids)
    return [Task(kind, ids, because) for (kind, because), ids in planned.items()]


def _following(recording: Recording, ids: list[int]) -> Iterator[Task]:
    tenant, every = recording.tenant, Feedback.objects.filter(tenant=recording.tenant)
    if recording.verdict:
        given = consequences.with_episodes(every.filter(pk__in=listed(ids), retired_at=None))
        yield from consequences.after_verdicts(tenant, given)
        if not recording.on_case:
            yield consequences.still_queued(tenant, [row.episode_id for row in given])
    elif withdrawn := consequences.with_episodes(every.filter(pk__in=listed(ids))):
        # Its own episodes were in the queue before it was given, and stay there.
        own = set(every.filter(retired_at=withdrawn[0].retired_at).values_list("episode", flat=True))
        for task in consequences.after_retraction(tenant, withdrawn):
            yield task._replace(ids=set(task.ids) - own) if task.kind == Kind.CLOSE else task
