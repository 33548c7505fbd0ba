"""A lead's figures. Each is counted as its list filters, so that the two always agree."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from math import ceil
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.engine.words import DAY, count
from triage.models import Case, Disposition, Episode, Feedback, StoredAlert
from triage.models.pruning import PrunedDay
from triage.models.targets import Target
from triage.store import clock

KEPT = Q(disposition__in=[Disposition.ESCALATE, Disposition.REVIEW])
REMOVED = ("alerts", "episodes", "dismissed", "cases")
DISAGREEING = [
    (Disposition.ESCALATE, Feedback.Verdict.BENIGN),
    (Disposition.DISMISS, Feedback.Verdict.ATTACK),
]


@dataclass(frozen=True)
class Period:
    """Whole hours or days in the reader's zone, on the alerts' own clock."""

    tenant: Tenant
    edges: list[datetime]
    latest: float  # the last alert's time
    until: datetime | None = None  # only a report's has an end

    @classmethod
    def between(cls, tenant: Tenant, since: datetime, until: datetime | None) -> "Period":
        end = until or timezone.now()
        return cls(tenant, [since, end], end.timestamp(), until)

    @classmethod
    def last(cls, tenant: Tenant, days: int) -> "Period | None":
        """Ends now, or with the last alert if it would otherwise be empty, as for an old file."""
        now, episodes = timezone.localtime(), Episode.objects.filter(tenant=tenant)
        # One sensor with its clock in the future must not carry the period away.
        latest = episodes.filter(end__lte=now.timestamp()).aggregate(at=Max("end"))["at"]
        if latest is None:
            return cls(tenant, _edges(now, days), now.timestamp()) if episodes.exists() else None
        edges = _edges(now, days)
        if latest < edges[0].timestamp():
            latest = clock.present(tenant.pk) or latest
            edges = _edges(datetime.fromtimestamp(latest, now.tzinfo), days)
        return cls(tenant, edges, latest)

    @property
    def since(self) -> datetime:
        return self.edges[0]

    @property
    def is_past(self) -> bool:
        return self.edges[-1] < timezone.now()

    @property
    def alerts(self) -> QuerySet[StoredAlert]:
        return StoredAlert.objects.filter(self._overlapping("time", "time"), tenant=self.tenant)

    @property
    def episodes(self) -> QuerySet[Episode]:
        return Episode.objects.filter(self._overlapping("start", "end"), tenant=self.tenant)

    @property
    def cases(self) -> QuerySet[Case]:
        cases = Case.objects.filter(self._overlapping("start", "end"), tenant=self.tenant)
        return cases.exclude(status=Case.Status.MERGED).exclude(episode_count=0)

    def _overlapping(self, start: str, end: str) -> Q:
        found = Q((f"{end}__gte", self.since.timestamp()))
        return found & Q((f"{start}__lt", self.until.timestamp())) if self.until else found


def _edges(end: datetime, days: int) -> list[datetime]:
    if days == 1:
        hour = end.replace(minute=0, second=0, microsecond=0).timestamp()
        return [datetime.fromtimestamp(hour + 3600 * n, end.tzinfo) for n in range(-23, 2)]
    midnight = end.replace(hour=0, minute=0, second=0, microsecond=0)
    return [midnight + timedelta(days=n) for n in range(1 - days, 2)]


def funnel(period: Period) -> dict[str, int]:
    return {
        "alerts": period.alerts.count(),
        **period.episodes.aggregate(
            episodes=Count("pk"),
            kept=Count("pk", filter=KEPT),
            dismissed=Count("pk", filter=Q(disposition=Disposition.DISMISS)),
        ),
        **period.cases.aggregate(
            cases=Count("pk"),
            escalated=Count("pk", filter=Q(disposition=Disposition.ESCALATE)),
            attacks=Count("pk", filter=Q(verdict=Feedback.Verdict.ATTACK)),
        ),
    }


def pruned(tenant: Tenant, since: datetime | None, until: datetime | None) -> dict[str, int]:
    """What retention has removed of the UTC days that a period touches, and the funnel so leaves out."""
    days = PrunedDay.objects.filter(tenant=tenant)
    days = days.filter(day__gte=since.timestamp() // DAY) if since else days
    days = days.filter(day__lt=ceil(until.timestamp() / DAY)) if until else days
    sums = days.aggregate(**{f"all_{name}": Sum(name, default=0) for name in REMOVED})
    return {name: sums[f"all_{name}"] for name in REMOVED}


def pruned_sentence(removed: dict[str, int]) -> str:
    if not any(removed.values()):
        return ""
    alerts, episodes, cases = (count(removed[f"{noun}s"], noun) for noun in ("alert", "episode", "case"))
    return (
        "These figures leave out what retention has removed of those days: "
        f"{alerts}, {episodes} ({removed['dismissed']:,} dismissed) and {cases}."
    )


def trends(period: Period) -> dict[str, list[int]]:
    """For each hour or day: the alerts in it, and the kept episodes and the cases that overlap it."""
    spans = list(pairwise(edge.timestamp() for edge in period.edges))
    overlaps = {f"n{n}": Count("pk", filter=Q(end__gte=a, start__lt=b)) for n, (a, b) in enumerate(spans)}
    alerts = StoredAlert.objects.filter(tenant=period.tenant)
    return {
        # A query a span reads only the index, which is faster than grouping a million rows.
        "alerts": [alerts.filter(time__gte=a, time__lt=b).count() for a, b in spans],
        "kept": list(period.episodes.filter(KEPT).aggregate(**overlaps).values()),
        "cases": list(period.cases.aggregate(**overlaps).values()),
    }


def verdict_times(period: Period) -> list[dict[str, Any]]:
    """Seconds from a case's opening to an analyst's verdict, by disposition."""
    resolved = period.cases.filter(status=Case.Status.RESOLVED)
    rows = list(resolved.values_list("disposition", "created_at", "resolved_at"))
    found = []
    for disposition, targets in Target.of(period.tenant.pk).items():
        target = int(targets.verdict.total_seconds())
        times = sorted(
            (end - start).total_seconds() for kind, start, end in rows if end and kind == disposition
        )
        row = {
            "disposition": disposition,
            "target": target,
            "cases": sum(row[0] == disposition for row in rows),
        }
        if times:
            row |= {
                "median": times[ceil(0.5 * len(times)) - 1],
                "slow": times[ceil(0.9 * len(times)) - 1],
                "in_time": sum(seconds <= target for seconds in times) / len(times),
            }
        found.append(row)
    return found


def judged(period: Period) -> QuerySet[Feedback]:
    """Each episode's latest verdict, if it is a firm one on an investigation."""
    standing = Feedback.objects.filter(tenant=period.tenant, retired_at=None)
    later = standing.filter(episode=OuterRef("episode"), pk__gt=OuterRef("pk"))
    rows = standing.filter(~Exists(later), episode__end__gte=period.since.timestamp())
    return rows.filter(investigation__isnull=False).exclude(verdict=Feedback.Verdict.UNSURE)


def agreement(period: Period) -> tuple[Counter[tuple[str, str]], float | None]:
    """Verdicts by the disposition that the analyst saw, since a verdict changes the later ones.

    The share leaves out reviews, on which triage took no side.
    """
    rows = judged(period).values_list("investigation__disposition", "verdict").annotate(Count("pk"))
    cells = Counter({(saw, said): n for saw, said, n in rows})
    decided = sum(n for (saw, _), n in cells.items() if saw != Disposition.REVIEW)
    return cells, 1 - sum(cells[pair] for pair in DISAGREEING) / decided if decided else None
