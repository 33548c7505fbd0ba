"""Does what the database says is due. Threads of `aisoc serve` and Celery workers both call `step`."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import Error, close_old_connections
from django.utils import timezone

from aisoc import outage
from aisoc.locks import lock
from aisoc.tenancy.models import Tenant
from aisoc.writers import make_way
from triage.ask import asking
from triage.casework import recording
from triage.connections import managing
from triage.connections.notifications import outbox
from triage.connections.response import running
from triage.connections.sources import polling
from triage.due import HEARTBEAT, bells, wake
from triage.evaluation import jobs
from triage.investigation import investigate, late, model_work, tables
from triage.learning import kept, spot_checks
from triage.models import Job
from triage.operations import retention
from triage.reports import weekly

log = logging.getLogger(__name__)
Turn = Callable[[Tenant], object]

# A job's name, the seconds between its runs, and its function, which is called with each tenant.
PERIODIC: dict[str, tuple[int, Turn]] = {
    "questions": (24 * 3600, asking.forget_old),
    "failing-indexers": (10, polling.poll_failing),
    "late-alerts": (300, late.settle_feeds),
    "retention": (24 * 3600, retention.prune_as_set),
    "sessions": (24 * 3600, retention.forget_sessions),
    "spot-checks": (3600, spot_checks.draw),
    "weekly-report": (3600, weekly.mail),
}

RETRY_FAILED_JOB = 300


def step(queue: str) -> bool:
    """Gives each tenant one turn, so that none starves another. Returns whether more may be due."""
    try:
        return QUEUES[queue]()
    except Exception as error:
        outage.report(log, f"The {queue} queue failed and will be tried again", error)
        return False


def _investigate() -> bool:
    recorded, failure = _in_turn(recording.tenants(), recording.take_turn)
    tenants = [one for one in investigate.tenants_with_due_episodes() if not investigate.is_held_up(one)]
    backlog, error = _in_turn(tenants, _triage)
    _heartbeat("triage", error or failure)
    if tenants:
        wake("model")
    return backlog or recorded


def _triage(tenant: Tenant) -> bool:
    if kept.by_rule(tenant):  # so much feedback takes too long to count under the lock
        tables.current(tenant, timezone.now())
    return investigate.take_turn(tenant) >= investigate.BATCH


def _debate() -> bool:
    """Questions go first, since someone is waiting for the answer."""
    asked = Tenant.objects.filter(pk__in=asking.waiting().values("tenant"))
    answered, failure = _in_turn(asked, asking.answer_next)
    worked, error = _in_turn(model_work.tenants_waiting(), model_work.take_turn)
    _heartbeat("model", error or failure)
    return worked or answered


def _run_jobs() -> bool:
    with lock("jobs", wait=False) as held:
        if held:
            last = {job.name: job for job in Job.objects.all()}
            for name, (seconds, function) in PERIODIC.items():
                if _is_due(last.get(name), seconds):
                    _record(name, _in_turn(Tenant.objects.all(), function)[1])
            _heartbeat("jobs", "")
    return False


def _visit(queue: str, function: Turn) -> bool:
    """For work that waits on other machines, and so must hold up no other kind."""
    with lock(queue, wait=False) as held:
        if held:
            _heartbeat(queue, _in_turn(Tenant.objects.all(), function)[1])
    return False


def _evaluate() -> bool:
    """One backtest or replay at a time, or long ones would fill every worker process."""
    with lock("evaluation", wait=False) as held:
        if not held:
            return False
        worked = jobs.run_next()
        _heartbeat("evaluation", "")
        return worked


QUEUES: dict[str, Callable[[], bool]] = {
    "triage": _investigate,
    "model": _debate,
    "jobs": _run_jobs,
    "sources": lambda: _visit("sources", polling.poll_due),
    "notifications": lambda: _visit("notifications", outbox.attend),
    "response": lambda: _visit("response", running.attend),
    "connections": lambda: _visit("connections", managing.attend),
    "evaluation": _evaluate,
}


def _in_turn(tenants: Iterable[Tenant], turn: Turn) -> tuple[bool, str]:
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
        bells[queue].clear()
        renew_connection()
        if step(queue):
            make_way(0.04)
        else:
            bells[queue].wait(settings.AISOC_SWEEP_SECONDS)
