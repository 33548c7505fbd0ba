"""Marks work as due, and wakes a worker. It imports nothing above the models, so any feature may call it."""

import logging
import threading
import time
from functools import cache, partial
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Case, F, QuerySet, TextChoices, Value, When
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from aisoc.locks import lock
from triage.engine.policy import SETTLE
from triage.models import Episode, Investigation

log = logging.getLogger(__name__)

QUEUES = ("triage", "model", "jobs", "sources", "notifications", "response", "connections", "evaluation")
HEARTBEAT = 30  # seconds
PACE = 2  # seconds


class Cause(TextChoices):
    """Why an episode is due. The label completes "investigated because …"."""

    NEW = "new", "it is new"
    CONTENT = "content", "its alerts show something that they did not before"
    GROWTH = "growth", "it grew"
    DURATION = "duration", "it has gone on for another hour"
    NAMES = "names", "its alerts name something new"
    UPDATED = "updated", "its vendor updated an alert"
    RECURRED = "recurred", "it happened again after its case was resolved"
    REREAD = "reread", "its alerts were read again"
    JUDGED_AGAIN = "judged_again", "its story was judged again"
    HEARD = "heard", "a model's word changed its story's disposition"
    TAKEN_IN = "taken_in", "it turned out to be a step of a story"
    EARLIER_ESCALATED = "earlier_escalated", "an earlier run of it was escalated"
    DID_MORE = "did_more", "the same address did more"
    EXPOSED = "exposed", "its host turned out to face the internet"
    EVENTS = "events", "events behind it were stored"
    BACKFILLED = "backfilled", "older alerts were backfilled"
    LATE = "late", "more of the history arrived after it was judged"
    ESTATE = "estate", "the estate's records changed"
    GRANT_LOST = "grant_lost", "the model that dismissed it lost its grant"
    CLEARED = "cleared", "an analyst cleared it"
    SAME_CLEARED = "same_cleared", "an analyst cleared the same activity"
    VERDICT_CHANGED = "verdict_changed", "a verdict that it rested on was changed"
    VERDICT_CONTRADICTED = "verdict_contradicted", "an analyst contradicted the verdict that it rested on"
    VERDICT_WITHDRAWN = "verdict_withdrawn", "a verdict that it rested on was withdrawn"
    ATTACK_WITHDRAWN = "attack_withdrawn", "a verdict that held it was withdrawn"
    STATEMENT_CONTRADICTED = "statement_contradicted", "an analyst contradicted a statement that it was given"
    STATEMENT_RETIRED = "statement_retired", "a statement that it was given was retired"


# These take an episode out of a resolved case, so no other may replace them.
CHANGED = (Cause.CONTENT, Cause.GROWTH, Cause.RECURRED, Cause.REREAD)
_WORDS = {code: str(label) for code, label in Cause.choices}
_CODES = {words: code for code, words in _WORDS.items()}
Again = tuple[QuerySet[Episode], Cause, float]  # the arguments of `make_due`


def worded(because: str) -> str:
    return _WORDS.get(because, because)


def make_due(episodes: QuerySet[Episode], because: Cause | str, as_of: float = 0) -> int:
    """Programs written for 0.1.0 give words in place of a `Cause`. Those that have no code are kept."""
    because = _CODES.get(because, because)
    instant = Greatest(F("end") + SETTLE, Coalesce("due_at", 0.0), Value(float(as_of)))
    changed = When(due_at__isnull=False, due_because__in=CHANGED, then="due_because")
    return episodes.update(due_at=instant, due_because=Case(changed, default=Value(str(because))))


def is_busy(queue: str) -> bool:
    """Whether a long step is under way, during which the queue has no heartbeat."""
    if queue not in ("triage", "model"):
        with lock(queue, wait=False) as free:
            return not free
    if queue == "triage":
        return False
    with lock(model_lock(0), wait=False) as free:
        running = Investigation.objects.exclude(status=Investigation.Status.DONE)
        return not free or running.filter(lease_until__gt=timezone.now()).exists()


def model_lock(slot: int) -> str:
    """Its holder reads stories or debates cases. There are as many as the server runs requests at once."""
    return f"model-{slot}"


bells = {queue: threading.Event() for queue in QUEUES}
_woken: dict[int, float] = {}  # by tenant


def wake(queue: str = "triage") -> None:
    """Has the queue looked at once this transaction commits. Never fails: a sweep comes in any case."""
    ring = partial(_send, queue) if settings.REDIS_URL else bells[queue].set
    if connection.in_atomic_block:
        transaction.on_commit(ring)
    else:
        ring()  # `on_commit` would first connect to the database, which may be down


def wake_for_alerts(tenant_id: int) -> None:
    """As `wake`, but a steady feed is triaged a few seconds' worth at a time, which costs far less."""
    now = time.monotonic()
    if now - _woken.get(tenant_id, -PACE) >= PACE:
        _woken[tenant_id] = now
        wake()


def _send(queue: str) -> None:
    from aisoc.celery import app  # slow to import, and most processes never send

    try:
        if not broker().llen(queue):  # one waiting message says all that a thousand would
            app.send_task("triage.step", [queue], queue=queue)
    except Exception as error:
        log.warning("Redis did not answer, so work waits for a later sweep: %s", error)


@cache
def broker() -> Any:
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    retry = Retry(NoBackoff(), 1)  # a request must not wait long for a broker that is down
    return Redis.from_url(settings.REDIS_URL, socket_connect_timeout=1, socket_timeout=1, retry=retry)
