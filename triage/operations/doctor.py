"""A health report. A check yields findings, and each one that is not fine carries its remedy."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from django.conf import settings
from django.db import Error, connection, transaction
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.timesince import timesince

from aisoc import outage
from aisoc.database import ensure_migrated
from aisoc.errors import BadInput
from aisoc.tenancy.models import Member, Tenant
from kb.runbooks import retrieval
from triage import due
from triage.connections import sources
from triage.debates import switches
from triage.engine.words import count, listing, when
from triage.intake import places
from triage.investigation import debating, investigate
from triage.models import Job, RejectedRecord
from triage.models.connections import Connection
from triage.models.notifications import Destination
from triage.store import clock, sql
from triage.upgrade import rebuild as history

SILENT_FOR = 4 * due.HEARTBEAT
LITTLE_SPACE, NO_SPACE = 2**30, 2**26
MAKE_ROOM = "Free some space or enlarge the disk. Then `aisoc prune --days N` makes room for new alerts."
Status = Literal["ok", "warning", "fault"]


@dataclass(frozen=True)
class Finding:
    status: Status
    detail: str
    remedy: str = ""


Findings = Iterator[Finding]


def examine(names: Iterable[str]) -> Iterator[tuple[str, Finding]]:
    """Goes on after a fault, and still makes the checks that need no database when that is down."""
    try:
        ensure_migrated()
        down = None
    except (Error, OSError) as error:
        down = error
        yield "database", _database_fault(error)
    for name in names:
        if down is None or name in ("home", "redis", "settings"):
            try:
                yield from ((name, finding) for finding in CHECKS[name]())
            except Error as error:
                yield name, _database_fault(error)


def _database_fault(error: Exception) -> Finding:
    if outage.cause(error) == outage.TOO_LARGE:
        return Finding(
            "fault", outage.TOO_LARGE[:-1], "Raise it: `ulimit -f`, or LimitFSIZE in a systemd unit."
        )
    if outage.cause(error) == outage.FULL:
        return Finding("fault", outage.FULL[:-1], MAKE_ROOM)
    if connection.vendor == "postgresql":
        remedy = "Start PostgreSQL, and check the host, port, user, password and database in DATABASE_URL."
    else:
        remedy = (
            f"Check that {connection.settings_dict['NAME']} is writable and its disk has room. "
            "If it is damaged, move it away and run `aisoc restore BACKUP`."
        )
    return Finding("fault", outage.first_line(error), remedy)


def _home() -> Findings:
    home, free = settings.AISOC_HOME, shutil.disk_usage(settings.AISOC_HOME).free
    room = f"{home} has {filesizeformat(free)} free".replace("\xa0", " ")
    if not os.access(home, os.W_OK):
        yield Finding("fault", f"{home} is not writable", "Give this user the folder, or change AISOC_HOME.")
    elif free < LITTLE_SPACE:
        yield Finding("fault" if free < NO_SPACE else "warning", room, MAKE_ROOM)
    else:
        yield Finding("ok", room)
    secret = home / "secret"
    if secret.exists() and secret.stat().st_mode & 0o077:
        yield Finding("warning", "Other users may read the secret", f"Run `chmod 600 {secret}`.")


def _database() -> Findings:
    rebuild = "Run `aisoc backup FILE`, then `aisoc restore FILE` into a new database"
    if connection.vendor == "postgresql":
        trigger = "SELECT 1 FROM pg_trigger WHERE tgname = %s AND tgenabled != 'D'"
        if (encoding := sql.rows("SELECT current_setting('server_encoding')")[0][0]) != "UTF8":
            yield Finding("fault", f"Its encoding is {encoding}", f"{rebuild} made with `createdb -E UTF8`.")
        # PostgreSQL cannot be asked how much room it has, but it can be made to use some.
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("CREATE TABLE aisoc_room AS SELECT generate_series(1, 30000)")
            transaction.set_rollback(True)
    else:
        trigger = "SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND name = %s"
    guards = ("ledger_is_append_only", "judgements_are_append_only", "packs_are_append_only")
    if all(sql.rows(trigger, name) for name in guards):
        version = ".".join(map(str, connection.get_database_version()))
        yield Finding("ok", f"{connection.display_name} {version}, with the current schema")
    else:
        yield Finding("fault", "The trigger that guards the ledger is gone", f"{rebuild}, and `aisoc audit`.")


def _redis() -> Findings:
    if not settings.REDIS_URL:
        yield Finding("ok", "Not used; `aisoc serve` does the work")
        return
    from redis import RedisError

    try:
        due.broker().ping()
        yield Finding("ok", "Answers")
    except (RedisError, ValueError) as error:
        remedy = "Start Redis, or correct REDIS_URL. Alerts are stored meanwhile, but get no verdict."
        yield Finding("fault", str(error), remedy)


def _queue(queue: str) -> Findings:
    last = Job.objects.filter(name=queue).first()
    silent = last is None or (timezone.now() - last.ran_at).total_seconds() > SILENT_FOR
    if last and not silent and last.error:
        yield Finding("fault", f"Failing for {last.error}", "The log of the worker or server has the cause.")
    elif not silent or due.is_busy(queue):
        yield Finding("ok", "Served")
    elif settings.REDIS_URL:
        since = f" for {timesince(last.ran_at)}".replace("\xa0", " ") if last else " yet"
        remedy = f"Run `aisoc worker`, or check that workers with --only {queue} and --only beat are running."
        yield Finding("fault", f"No worker has served it{since}", remedy)
    else:
        yield Finding("ok", "Idle until `aisoc serve` runs")


def _jobs() -> Findings:
    for job in Job.objects.exclude(name__in=due.QUEUES).exclude(error=""):
        remedy = "The log of the worker or server has the cause. It is tried again within five minutes."
        yield Finding("fault", f"The job {job.name} failed for {job.error}", remedy)


def _model() -> Findings:
    state = debating.model_state(patience=settings.AISOC_MODEL_TIMEOUT)
    if not state.name:
        yield Finding("ok", "Turned off; the built-in rules give every verdict")
    elif not state.ready:
        # Someone who never asked for a model has a working installation.
        wanted = os.environ.get("AISOC_MODEL") or os.environ.get("OLLAMA_HOST")
        detail = f"{state.name} cannot be used, so the built-in rules give every verdict"
        yield Finding("fault" if wanted else "warning", detail, state.notice)
    elif state.gpu is not None and state.gpu < 1:
        detail = f"{state.name} answers, but only {state.gpu:.0%} of it is on a GPU, so debates are slow"
        yield Finding("warning", detail, "Give Ollama a GPU with more memory, or choose a smaller model.")
    else:
        yield Finding("ok", f"{state.name} answers; {count(state.waiting, 'debate')} waiting")


def _settings() -> Findings:
    if settings.DEBUG:
        yield Finding("warning", "Error pages show code and settings", "Unset AISOC_DEBUG.")
    if len(settings.SECRET_KEY) < 32:
        yield Finding("warning", "The secret is short", "Set AISOC_SECRET_KEY to 50 random characters.")
    for path in settings.AISOC_GEOIP:
        try:
            yield Finding("ok", f"Addresses are looked up in {places.opened(path).metadata().database_type}")
        except BadInput as error:
            yield Finding("fault", str(error), "Correct AISOC_GEOIP. Alerts are stored without it meanwhile.")
    days = settings.AISOC_RETENTION_DAYS
    yield Finding("ok", f"Alerts and ledgers are kept for {count(days, 'day') if days else 'ever'}")
    if settings.AISOC_DECISION_DAYS and not days:
        remedy = "Set that too, or run `aisoc prune --days N` yourself."
        yield Finding("warning", "AISOC_DECISION_DAYS removes nothing without AISOC_RETENTION_DAYS", remedy)


def _tenants() -> Findings:
    if not Member.objects.exists():
        yield Finding("warning", "Nobody can sign in", "Run `aisoc user create NAME --role admin`.")
    for tenant in Tenant.objects.order_by("name"):
        if rebuilding := history.pending(tenant):
            detail = f"Triage in {tenant} waits for its history to be rebuilt: {rebuilding.progress}"
            yield Finding("warning", detail, "The workers do it, or run `aisoc upgrade`.")
        if due := investigate.due(tenant).count():
            remedy = (
                f"If the number does not fall, start the workers or run `aisoc triage --tenant {tenant}`."
            )
            yield Finding("warning", f"{tenant} has {count(due, 'episode')} waiting for a verdict", remedy)
        unread = RejectedRecord.objects.filter(tenant=tenant)
        if last := unread.order_by("pk").last():
            detail = f"{tenant} has {count(unread.count(), 'unreadable record')}; the last: {last.reason}"
            yield Finding("warning", detail, f"Correct what {last.source} sends, and send them again.")
        if strays := clock.astray(tenant.pk, 100):
            named = listing([f"{name} ({when(time)})" for name, time in strays], 10)
            remedy = "Set the clock and the time zone there, or on the sensor that reports it."
            yield Finding("warning", f"{tenant} has alerts with dates far from the others: {named}", remedy)
        if refused := len(retrieval.refused(tenant)):
            detail = (
                f"{tenant} has {count(refused, 'runbook chunk')} with text that tries to instruct the model"
            )
            yield Finding("warning", detail, f"Reword what `aisoc kb refused --tenant {tenant}` lists.")
        for source in sources.of(tenant):
            if source.status in ("failing", "silent"):
                detail = f"The source {source.name} of {tenant} is {source.status}"
                yield Finding("warning", detail, "The Sources page gives its last alert and its last error.")
        for destination in Destination.objects.filter(tenant=tenant, paused=False).exclude(error=""):
            detail = f"Messages do not reach {destination.name} of {tenant}: {destination.error}"
            yield Finding("warning", detail, "Correct it on the Destinations page. They are tried for a day.")
        for failing in Connection.objects.filter(tenant=tenant, paused=False).exclude(error=""):
            detail = f"The connection {failing.name} of {tenant} is failing: {failing.error}"
            yield Finding("warning", detail, "Correct it on the Connections page, and test it there.")
        if switches.switched_on(tenant, switches.PAUSE):
            remedy = "Resume it on the Model page once the cause is dealt with."
            yield Finding("warning", f"Automatic closing is paused in {tenant}", remedy)


CHECKS: dict[str, Callable[[], Findings]] = {
    "home": _home,
    "database": _database,
    "redis": _redis,
    **{f"{queue}-queue": partial(_queue, queue) for queue in due.QUEUES},
    "jobs": _jobs,
    "model": _model,
    "settings": _settings,
    "tenants": _tenants,
}
