"""What happened in a period, on the alerts' own clock."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.db.models import Min, Q
from django.utils import timezone

from aisoc.errors import BadInput
from aisoc.tenancy.models import Tenant
from triage.connections import sources
from triage.evaluation import dashboard, noise, oversight
from triage.evaluation.dashboard import Period
from triage.learning import spot_checks
from triage.models import Episode
from triage.models.incidents import Incident, IncidentCase
from triage.models.sources import Source
from triage.reports.times import Times, against_targets


@dataclass(frozen=True)
class Report:
    tenant: Tenant
    since: datetime | None  # None for an open end
    until: datetime | None
    period: Period
    made_at: datetime
    funnel: dict[str, int]
    incidents: list[Incident]
    still_open: list[Incident]  # from before the period
    times: list[Times]
    miss_rate: oversight.MissRate
    noisiest_rules: list[noise.NoisyRule]
    sources: int
    silent_sources: list[Source]  # as of `made_at`
    pruned: dict[str, int] = field(default_factory=dict)

    @property
    def pruned_sentence(self) -> str:
        return dashboard.pruned_sentence(self.pruned)


def make(tenant: Tenant, since: datetime | None, until: datetime | None) -> Report:
    if since and until and since >= until:
        raise BadInput("The period must end after it begins.")
    period = Period.between(tenant, since or _before_any_alert(tenant), until)
    known = Incident.objects.filter(tenant=tenant).select_related("case", "owner").order_by("pk")
    its_own = known.filter(_touching(period)).exclude(status=Incident.Status.WITHDRAWN)
    earlier = known.filter(status__in=Incident.ACTIVE, case__end__lt=period.since.timestamp())
    incidents, own_sources = list(its_own), sources.of(tenant)
    return Report(
        tenant,
        since,
        until,
        period,
        timezone.now(),
        dashboard.funnel(period),
        incidents,
        list(earlier.exclude(_touching(period))),
        against_targets(period, incidents),
        oversight.estimate(spot_checks.answers(tenant).filter(episode__in=period.episodes)),
        noise.noisiest(period),
        len(own_sources),
        [source for source in own_sources if source.is_silent],
        dashboard.pruned(tenant, since, until),
    )


def _before_any_alert(tenant: Tenant) -> datetime:
    first = Episode.objects.filter(tenant=tenant).aggregate(at=Min("start"))["at"] or 0
    return datetime.fromtimestamp(first - 1, UTC)


def _touching(period: Period) -> Q:
    members = IncidentCase.objects.filter(tenant=period.tenant, case__in=period.cases)
    return Q(case__in=period.cases) | Q(pk__in=members.values("incident"))
