"""Figures for Prometheus. They are read from the database, so one scrape covers every worker."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

import orjson
from django.db.models import Count, Sum
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily

from aisoc.tenancy.models import Tenant
from kb.runbooks import retrieval
from triage.connections import sources
from triage.investigation import investigate, model_work
from triage.models import Case, Disposition, Episode, Investigation, Job, RejectedRecord
from triage.models.notifications import Destination, Message
from triage.models.stories import CaseDebate, Reading
from triage.readings import queue as reading_queue
from triage.store import ledgers


def of_the_installation() -> Iterator[GaugeMetricFamily]:
    """Nothing here tells of a tenant, since anyone may ask."""
    jobs = list(Job.objects.order_by("name"))
    ran = (({"name": job.name}, job.ran_at.timestamp()) for job in jobs)
    yield _gauge("work_last_run_timestamp_seconds", "When a queue or periodic job last ran", ran)
    failed = (({"name": job.name}, bool(job.error)) for job in jobs)
    yield _gauge("work_failing", "1 if its last run failed", failed)


def of_a_tenant(tenant: Tenant) -> Iterator[GaugeMetricFamily]:
    whose = {"tenant": tenant.name}
    episodes = Episode.objects.filter(tenant=tenant).values("disposition")
    judged = {row["disposition"]: row for row in episodes.annotate(n=Count("pk"), size=Sum("alert_count"))}
    for name, column in (("alerts", "size"), ("episodes", "n")):
        samples = (
            (whose | {"disposition": value or "none"}, judged[value][column] if value in judged else 0)  # type: ignore[literal-required]
            for value in [*Disposition.values, ""]
        )
        yield _gauge(name, f"All {name} received, by current verdict", samples)

    cases = dict(Case.objects.filter(tenant=tenant).values_list("status").annotate(Count("pk")))
    by_status = ((whose | {"status": status}, cases.get(status, 0)) for status in Case.Status.values)
    yield _gauge("cases", "Cases, by status", by_status)

    investigations = Investigation.objects.filter(tenant=tenant)
    for name, meaning, value in (
        ("episodes_due", "Episodes that wait for a counted verdict", investigate.due(tenant).count()),
        ("debates_waiting", "Debates that are pending or running", model_work.debates_waiting(tenant)),
        ("readings_waiting", "Stories that wait for the model", reading_queue.waiting(tenant).count()),
        (
            "investigations_failed",
            "Investigations in which something failed",
            investigations.exclude(notice="").count(),
        ),
        (
            "model_tokens",
            "Tokens that readings and debates have used",
            sum(
                model.objects.filter(tenant=tenant).aggregate(n=Sum("tokens", default=0))["n"]
                for model in (Investigation, Reading, CaseDebate)
            ),
        ),
        ("unreadable_records", "Records kept unread", RejectedRecord.objects.filter(tenant=tenant).count()),
        ("runbooks_refused_for_injection", "Refusals of chunks in the last day", _refusals(tenant)),
    ):
        yield _gauge(name, meaning, [(whose, value)])
    yield from _of_connections(tenant, whose)


def _of_connections(tenant: Tenant, whose: dict[str, str]) -> Iterator[GaugeMetricFamily]:
    feeds = [(whose | {"source": source.name}, source) for source in sources.of(tenant)]
    statuses = ((labels | {"status": source.status}, 1) for labels, source in feeds)
    yield _gauge("source_status", "1 for each source's present status", statuses)
    heard = ((labels, source.heard_at.timestamp()) for labels, source in feeds if source.heard_at)
    yield _gauge("source_last_alert_timestamp_seconds", "When a source last brought an alert", heard)
    statuses = (
        (whose | {"destination": destination.name, "status": destination.status}, 1)
        for destination in Destination.objects.filter(tenant=tenant).order_by("name")
    )
    yield _gauge("destination_status", "1 for each destination's present status", statuses)
    unsent = Message.objects.filter(tenant=tenant, status=Message.Status.WAITING).count()
    yield _gauge("messages_waiting", "Notifications that are not delivered yet", [(whose, unsent)])


def _refusals(tenant: Tenant) -> int:
    """Of one day only, because the counts are in the ledgers. A debate's ledger repeats its parent's."""
    if not retrieval.can_have_refused(tenant):  # so most tenants' ledgers stay shut
        return 0
    since = timezone.now() - timedelta(days=1)
    recent = Investigation.objects.filter(tenant=tenant, parent=None, knowledge_as_of__gt=since)
    entries = ledgers.holding(tenant.pk, recent, "context", '"role":"runbooks"')
    return sum(orjson.loads(body).get("refused", 0) for _, body in entries)


def _gauge(name: str, meaning: str, samples: Iterable[tuple[dict[str, str], float]]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"aisoc_{name}", meaning)
    for labels, value in samples:
        gauge.add_sample(gauge.name, labels, value)
    return gauge
