"""What is old enough for retention, and how it is removed and tallied."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.engine import policy
from triage.engine.words import DAY
from triage.models import Case, Episode, Investigation, Membership
from triage.models.casework import CaseAction
from triage.models.incidents import Incident, IncidentCase
from triage.store import clock, sql

# What triage compares an episode with, and a week more for alerts that come late.
HISTORY = policy.MEMORY + policy.LOOKS_BACK
FEWEST_DECISION_DAYS = 2 * policy.PRIOR_DAYS  # a prior lives half as long, and answers verdicts as old
BATCH = 500  # each is one short transaction, so that ingest and triage go on meanwhile
T = TypeVar("T")


@dataclass(frozen=True)
class Expiry:
    tenant: Tenant
    cutoff: datetime
    day: int  # triage reads nothing from before it, and it is no later than the cutoff
    decisions: datetime | None  # the cutoff for what people decided, if that expires

    @classmethod
    def of(cls, tenant: Tenant, days: int) -> "Expiry":
        """Never what an episode that is still to be judged will be compared with."""
        waiting = Episode.objects.filter(tenant=tenant, due_at__isnull=False).aggregate(at=Min("start"))["at"]
        latest = min(clock.present(tenant.pk) or 0, timezone.now().timestamp())
        read_from = min(latest, waiting or latest) - HISTORY
        decided = settings.AISOC_DECISION_DAYS
        decisions = _ago(max(decided, days, FEWEST_DECISION_DAYS)) if decided else None
        return cls(tenant, _ago(days), int(min(_ago(days).timestamp(), read_from) // DAY), decisions)

    @property
    def history_from(self) -> float:
        return self.day * DAY


def _ago(days: int) -> datetime:
    return timezone.now() - timedelta(days=min(days, 36500))


def idle_digests(tenant: Tenant) -> QuerySet[Case]:
    """A digest is a record, not a task, and stays open for ever unless somebody takes it up."""
    digests = Case.objects.filter(tenant=tenant, digest_day__isnull=False, status=Case.Status.OPEN)
    return digests.filter(~Exists(CaseAction.objects.filter(case=OuterRef("pk"))), assignee=None)


def episodes(tenant: Tenant, cutoff: datetime) -> QuerySet[Episode]:
    """Old by both clocks, so that last year's file, triaged today, gets its full time."""
    fresh = Investigation.objects.filter(
        Q(knowledge_as_of__gte=cutoff) | ~Q(status=Investigation.Status.DONE), episode=OuterRef("pk")
    )
    incidents = IncidentCase.objects.filter(tenant=tenant, incident__status__in=Incident.ACTIVE)
    in_use = Q(~Exists(idle_digests(tenant).filter(pk=OuterRef("case"))), case__status__in=Case.ACTIVE)
    in_use |= Q(case__changed_at__gte=cutoff) | Q(case__in=incidents.values("case"))
    # Memberships too, because a case's history still shows an episode that has left it.
    once_in_use = Membership.objects.filter(in_use, episode=OuterRef("pk"))
    old = Episode.objects.filter(tenant=tenant, end__lt=cutoff.timestamp(), due_at=None)
    return old.exclude(investigation=None).exclude(in_use).exclude(Exists(once_in_use) | Exists(fresh))


def batches(items: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def in_batches(
    tenant: Tenant, rows: QuerySet[Any], work: Callable[[QuerySet[Any]], object], size: int = BATCH
) -> int:
    """Works on the rows that still qualify once the tenant's lock is held. Returns how many did."""
    done = 0
    for ids in batches(list(rows.values_list("pk", flat=True)), size):
        with transaction.atomic():
            sql.lock_tenant(tenant.pk)
            still = list(rows.filter(pk__in=ids).values_list("pk", flat=True))
            work(rows.model.objects.filter(pk__in=still))
        done += len(still)
    return done


def delete(tenant: Tenant, rows: QuerySet[Any], size: int = BATCH) -> int:
    return in_batches(tenant, rows, lambda batch: batch.only("pk").delete(), size)


def tally(tenant: Tenant, columns: str, removed: Iterable[Sequence[float]]) -> None:
    """Each row gives a time, and then what to add to these columns of its day."""
    days: dict[int, list[float]] = {}
    for time, *numbers in removed:
        sums = days.setdefault(int(time // DAY), [0] * len(numbers))
        sums[:] = map(sum, zip(sums, numbers, strict=True))
    added = ", ".join(f"{name} = triage_prunedday.{name} + excluded.{name}" for name in columns.split(", "))
    sql.upsert(
        "triage_prunedday",
        f"tenant_id, day, {columns}",
        [(tenant.pk, day, *sums) for day, sums in days.items()],
        f"(tenant_id, day) DO UPDATE SET {added}",
    )
