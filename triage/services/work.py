"""Does what the database says is due. Threads of `aisoc serve` and Celery workers both call `step`."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from typing import Any

from django.conf import settings
from django.db import Error, close_old_connections, connection, transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from aisoc import outage
from aisoc.locks import lock
from aisoc.tenancy.models import Tenant
from triage.models import Job
from triage.services import asking, debates, investigate

log = logging.getLogger(__name__)

# A job's name, the seconds between its runs, and its function, which is called with each tenant.
# Functions are named, not imported, so that they may import this module to call `wake`.
PERIODIC: dict[str, tuple[int, str]] = {
    "questions": (24 * 3600, "triage.services.asking.forget_old"),
    "failing-indexers": (10, "triage.services.sources.polling.poll_failing"),
    "retention": (24 * 3600, "triage.services.retention.prune_as_set"),
    "sessions": (24 * 3600, "triage.services.retention.forget_sessions"),
    "spot-checks": (3600, "triage.services.spot_checks.draw"),
}

RETRY_FAILED_JOB = 300
HEARTBEAT = 30
PACE = 2  # seconds


def step(queue: str) -> bool:
    """Gives each tenant one turn, so that none starves another. Returns whether more may be due."""
    try:
        return QUEUES[queue]()
    except Exception as error:
        outage.report(log, f"The {queue} queue failed and will be tried again", error)
        return False


def _investigate() -> bool:
    tenants = investigate.tenants_with_due_episodes()
    behind, error = _in_turn(tenants, lambda tenant: investigate.take_turn(tenant) >= investigate.BATCH)
    _heartbeat("triage", error)
    if tenants:
        wake("model")
    return behind


def _debate() -> bool:
    """Questions go first, since someone is waiting for the answer."""
    asked = Tenant.objects.filter(pk__in=asking.waiting().values("tenant"))
    answered, failure = _in_turn(asked, asking.answer_next)
    tenants = Tenant.objects.filter(pk__in=debates.waiting().values("tenant"))
    worked, error = _in_turn(tenants, debates.debate_next)
    _heartbeat("model", error or failure)
    return worked or answered


def _run_jobs() -> bool:
    with lock("jobs", wait=False) as held:
        if held:
            last = {job.name: job for job in Job.objects.all()}
            for name, (seconds, function) in PERIODIC.items():
                if _is_due(last.get(name), seconds):
                    _record(name, _in_turn(Tenant.objects.all(), import_string(function))[1])
            _heartbeat("jobs", "")
    return False


def _visit(queue: str, function: str) -> bool:
    """For work that waits on other machines, and so must hold up no other kind."""
    with lock(queue, wait=False) as held:
        if held:
            _heartbeat(queue, _in_turn(Tenant.objects.all(), import_string(function))[1])
    return False


def _evaluate() -> bool:
    """One backtest or replay at a time, or long ones would fill every worker process."""
    with lock("evaluation", wait=False) as held:
        if not held:
            return False
        worked = bool(import_string("triage.evaluation.jobs.run_next")())
        _heartbeat("evaluation", "")
        return worked


QUEUES: dict[str, Callable[[], bool]] = {
    "triage": _investigate,
    "model": _debate,
    "jobs": _run_jobs,
    "sources": partial(_visit, "sources", "triage.services.sources.polling.poll_due"),
    "notifications": partial(_visit, "notifications", "triage.services.notifications.outbox.attend"),
    "evaluation": _evaluate,
}


def _in_turn(tenants: Iterable[Tenant], turn: Callable[[Tenant], object]) -> tuple[bool, str]:
    """Returns whether any turn did something, and the last failure. One failure stops no other turn."""
    worked, failure = False, ""
    for tenant in tenants:
        try:
            worked = bool(turn(tenant)) or worked
        except Exception as error:
            outage.report(log, f"Work for the tenant {tenant} failed and stays due", error)
            failure = f"tenant {tenant}: {outage.cause(error) or repr(error)}"[:500]
    return worked, failure


def _is_due(job: Job | None, seconds: float) -> bool:
    if job is None:
        return True
    pause = min(seconds, RETRY_FAILED_JOB) if job.error else seconds
    # A time in the future means that the clock was set back.
    return not timedelta(0) <= timezone.now() - job.ran_at < timedelta(seconds=pause)


def _record(name: str, error: str) -> None:
    Job.objects.update_or_create(name=name, defaults={"ran_at": timezone.now(), "error": error})


def _heartbeat(queue: str, error: str) -> None:
    """Tells `aisoc doctor` that the queue is served, without a write on every step."""
    last = Job.objects.filter(name=queue).first()
    if last is None or last.error != error or _is_due(last, HEARTBEAT):
        _record(queue, error)


def is_busy(queue: str) -> bool:
    """Whether a long step is under way, during which the queue has no heartbeat."""
    if queue not in ("triage", "model"):
        with lock(queue, wait=False) as free:
            return not free
    return queue == "model" and debates.waiting().filter(lease_until__gt=timezone.now()).exists()


_bells = {queue: threading.Event() for queue in QUEUES}
_woken: dict[int, float] = {}  # by tenant


def wake(queue: str = "triage") -> None:
    """Has the queue looked at once this transaction commits. Never fails: a sweep comes in any case."""
    ring = partial(_send, queue) if settings.REDIS_URL else _bells[queue].set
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


def renew_connection() -> None:
    """Drops a connection that is old or broken, as Django does between requests."""
    with suppress(Error):  # the step will meet the same fault, and report it
        close_old_connections()


def start_threads() -> None:
    """The embedded mode's workers. They may die with the process, since work is committed whole."""
    for queue in [*QUEUES, *["model"] * (settings.AISOC_DEBATE_CONCURRENCY - 1)]:
        threading.Thread(target=_keep_working, args=[queue], name=queue, daemon=True).start()


def _keep_working(queue: str) -> None:
    while True:
        _bells[queue].clear()
        renew_connection()
        if step(queue):
            time.sleep(0.03)  # SQLite's other writers poll for the lock, so leave them a gap
        else:
            _bells[queue].wait(settings.AISOC_SWEEP_SECONDS)
