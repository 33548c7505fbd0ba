"""What people's verdicts say of the automatic ones."""

from collections import Counter
from dataclasses import dataclass

import orjson
from django.db.models import F, OuterRef, QuerySet, Subquery

from aisoc.tenancy.models import Tenant
from triage.evaluation.statistics import wilson
from triage.learning import spot_checks
from triage.models import Disposition, Feedback, Investigation, LedgerEntry
from triage.models.authority import SpotCheck

SHADOW_DEBATES = 500


@dataclass(frozen=True)
class MissRate:
    """The share of dismissals that were attacks, with its 95% interval."""

    checked: int
    missed: int
    waiting: int
    rate: float | None  # None until one is checked
    low: float
    high: float


def miss_rate(tenant: Tenant) -> MissRate:
    """From the last 30 days' random samples."""
    return estimate(spot_checks.recent(tenant))


def estimate(checks: QuerySet[SpotCheck]) -> MissRate:
    """An answer of "unsure" counts neither way."""
    rows = list(checks.values_list("extra", "verdict"))  # type: ignore[misc]
    verdicts = Counter(verdict for extra, verdict in rows if not extra)
    missed = verdicts[Feedback.Verdict.ATTACK]
    checked = missed + verdicts[Feedback.Verdict.BENIGN] + verdicts[Feedback.Verdict.FAILED_ATTEMPT]
    waiting = sum(verdict is None for _, verdict in rows)
    return MissRate(checked, missed, waiting, missed / checked if checked else None, *wilson(missed, checked))


def shadow_record(tenant: Tenant) -> dict[str, int]:
    """What the model would have done under a grant in its latest debates in shadow mode."""
    debates = Investigation.objects.filter(tenant=tenant, parent__isnull=False).order_by("-pk")
    verdicts = Feedback.objects.filter(
        tenant=tenant, episode=OuterRef("investigation__episode"), retired_at=None
    )
    closings = LedgerEntry.rows.filter(
        investigation__in=list(debates.values_list("pk", flat=True)[:SHADOW_DEBATES]),
        hash=F("investigation__head"),
    ).annotate(verdict=Subquery(verdicts.order_by("-pk").values("verdict")[:1]))
    record = dict.fromkeys(("debates", "raised", "dismissed", "missed"), 0)
    for body, verdict in closings.values_list("body", "verdict"):
        data = orjson.loads(body)
        if would := data.get("shadow"):
            changed = would != data["disposition"]
            closed = changed and would == Disposition.DISMISS
            record["debates"] += 1
            record["raised"] += changed and not closed and data["disposition"] != Disposition.ESCALATE
            record["dismissed"] += closed
            record["missed"] += closed and verdict == Feedback.Verdict.ATTACK
    return record
