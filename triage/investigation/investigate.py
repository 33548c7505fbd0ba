"""Investigates what is due, in the order of the alerts' own times."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from aisoc import outage
from aisoc.errors import AisocError
from aisoc.locks import lock
from aisoc.tenancy.models import Tenant
from aisoc.writers import make_way
from triage.cases import membership
from triage.due import make_due, wake
from triage.engine.tables import Tables
from triage.evidence.subject import due_subjects
from triage.investigation import attempts, pacing, tables
from triage.investigation.ahead import shelf
from triage.investigation.ahead.sharing import Ready
from triage.investigation.investigator import Investigator, crashed
from triage.investigation.publishing import store_and_publish
from triage.models import Case, Episode
from triage.models.rebuilds import Rebuild
from triage.models.recordings import RecordingPart
from triage.store import history, sql, verdicts
from triage.store.verdicts import Judged, Standing
from triage.upgrade import rebuild

__all__ = [
    "BATCH",
    "due",
    "investigate_all",
    "investigate_due",
    "is_held_up",
    "make_due",
    "take_turn",
    "tenants_with_due_episodes",
]

log = logging.getLogger(__name__)

BATCH = 500
FAST_LANE = 25
Examined = dict[int, bytes]


def due(tenant: Tenant) -> QuerySet[Episode]:
    return Episode.objects.filter(tenant=tenant, due_at__isnull=False)


def tenants_with_due_episodes() -> list[Tenant]:
    waiting = Episode.objects.filter(tenant=OuterRef("pk"), due_at__isnull=False)
    rebuilding = Rebuild.objects.filter(tenant=OuterRef("pk"))
    return list(Tenant.objects.filter(Exists(waiting) | Exists(rebuilding)).order_by("pk"))


class _HeldUp(AisocError):
    """A large verdict is only half recorded."""


def is_held_up(tenant: Tenant) -> bool:
    """With half of a verdict, a repeat of an attack might be dismissed. One that fails holds up nothing."""
    parts = RecordingPart.objects.filter(tenant=tenant, kind__lte=RecordingPart.Kind.HOLDS)
    return parts.filter(recording__error="").exists()


def investigate_all(
    tenant: Tenant,
    on_batch: Callable[[int], object] | None = None,
    ready: Ready | None = None,
    record: Callable[[Tenant], object] | None = None,
) -> int:
    """`ready` gives what helpers have examined. It stops at half a verdict, unless `record` finishes that."""
    rebuild.finish(tenant)  # against half a history, everything would be new
    total = 0
    while True:
        try:
            with lock(f"triage-{tenant.pk}"):
                done = _attempt(tenant, history.first_due(tenant.pk, BATCH), ready)
        except _HeldUp:
            if record is None:
                return total
            record(tenant)
            continue
        if not done:
            return total
        total += done
        if on_batch:
            on_batch(done)


def take_turn(tenant: Tenant) -> int:
    """A worker's turn. Behind a backlog, what has just arrived does not wait for all that came before.

    It returns the episodes that it judged, or at least `BATCH` if another turn should follow at once.
    """
    with lock(f"triage-{tenant.pk}", wait=False) as held:
        if not held:  # waiting for the other worker would keep this one from other tenants
            return BATCH if shelf.is_used() and shelf.stock(tenant) else 0
        if rebuild.advance(tenant):
            return BATCH
        size = pacing.size(tenant.pk, BATCH)
        backlog = due(tenant)[size : size + 1].exists()
        if backlog and shelf.is_used():
            wake()  # another worker can examine ahead meanwhile
        done, ready = 0, partial(shelf.take, tenant) if shelf.is_used() else None
        with suppress(_HeldUp):
            if backlog:
                began = time.monotonic()
                done += _attempt(tenant, history.newest_due(tenant.pk, FAST_LANE))
                make_way(time.monotonic() - began)
            with pacing.timed(tenant.pk, size, backlog):
                done += _attempt(tenant, history.first_due(tenant.pk, size), ready)
            return max(done, BATCH) if backlog else done
        return done


def _attempt(tenant: Tenant, ids: list[int], ready: Ready | None = None) -> int:
    """If processes keep dying on these episodes, takes them singly, to find the one at fault."""
    if not ids:
        return 0
    tally, examined = attempts.Tally(tenant), ready(ids) if ready else None
    for part in [ids] if tally.deaths(ids) < attempts.ALONE_AFTER else [[pk] for pk in ids]:
        deaths = tally.deaths(part)
        if deaths >= attempts.MOST:
            with _turn(tenant, tally, part):
                log.error("episode %s is set aside: %s processes died on it", part[0], deaths)
                cause = f"the process that ran it died {deaths} times, perhaps for lack of memory"
                _set_aside(tenant, part[0], cause, timezone.now())
            continue
        try:
            # First with no savepoint, under which SQLite's writes take over twice as long.
            with _turn(tenant, tally, part):
                now = timezone.now()
                _judge(tenant, part, Investigator(tenant, now), now, True, examined)
        except Exception as error:
            if isinstance(error, _HeldUp) or outage.cause(error):
                raise
            with _turn(tenant, tally, part):
                _judge_batch(tenant, part, examined=examined)
    return len(ids)


@contextmanager
def _turn(tenant: Tenant, tally: attempts.Tally, ids: list[int]) -> Iterator[None]:
    """One transaction: if the process dies, the episodes are simply still due."""
    with tally.attempt(ids):
        sql.lock_verdicts(tenant.pk)
        if is_held_up(tenant):  # a verdict may have been given while this waited for the lock
            raise _HeldUp
        yield


@transaction.atomic
def investigate_due(
    tenant: Tenant,
    debate: bool = True,
    counted: Tables | None = None,
    investigator: Investigator | None = None,
) -> int:
    """One batch, for a caller that no worker runs beside. No attempt is counted."""
    sql.lock_verdicts(tenant.pk)
    if ids := history.first_due(tenant.pk, BATCH):
        _judge_batch(tenant, ids, debate, counted, investigator)
    return len(ids)


def _judge_batch(
    tenant: Tenant,
    ids: list[int],
    debate: bool = True,
    counted: Tables | None = None,
    investigator: Investigator | None = None,
    examined: Examined | None = None,
) -> None:
    """In the caller's transaction. Only an episode that fails by itself is set aside."""
    now = timezone.now()
    investigator = investigator or Investigator(tenant, now, counted=counted)
    parts = [ids]
    while parts:
        part = parts.pop()
        try:
            with transaction.atomic():
                _judge(tenant, part, investigator, now, debate, examined)
        except Exception as error:
            if outage.cause(error):
                raise  # the database's trouble, not an episode's
            # Halving finds the episode at fault, which would otherwise block the tenant for ever.
            if half := len(part) // 2:
                parts += [part[half:], part[:half]]
            else:
                log.exception("the verdict on episode %s could not be stored", part[0])
                _set_aside(tenant, part[0], ascii(error), now)


def _judge(
    tenant: Tenant,
    ids: list[int],
    investigator: Investigator,
    now: datetime,
    debate: bool,
    examined: Examined | None,
) -> None:
    if not (batch := due_subjects(tenant.pk, ids)):
        return
    tables.keep(tenant, investigator.tables)
    found = investigator.batch(batch, to_store=True, ready=examined)
    store_and_publish(tenant, now, found.pairs, found.builder, debate)


def _set_aside(tenant: Tenant, pk: int, cause: str, now: datetime) -> None:
    """Puts the episode before an analyst with the cause, using none of what may have failed on it."""
    episode = (
        Episode.objects.select_related("rule", "host", "case").defer("profile").get(tenant=tenant, pk=pk)
    )
    finding = crashed(cause)
    judged = Judged(pk, episode.alert_count, episode.end, finding)
    sql.lock_alerts(tenant.pk)
    written = verdicts.insert(tenant.pk, connection.ops.adapt_datetimefield_value(now), [judged])
    verdicts.stand([Standing(pk, written[0].investigation, finding)], written)
    if not (episode.case and episode.case.status in Case.ACTIVE):
        membership.open_plainly(episode, finding.decision.text)
