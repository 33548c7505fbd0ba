from datetime import datetime, timedelta
from functools import cached_property

import orjson
from django.conf import settings
from django.db import models
from django.utils import timezone

from aisoc.tenancy.models import Owned
from triage.engine.reasons import BY_CODE, Reason, Why
from triage.models.episodes import Disposition, Episode
from triage.models.feedback import Feedback
from triage.models.targets import Target


class Case(Owned):
    """Linked episodes that were not dismissed: the unit of an analyst's work."""

    class Status(models.TextChoices):
        OPEN = "open"
        ACKNOWLEDGED = "acknowledged"
        RESOLVED = "resolved"
        MERGED = "merged"

    class Gathers(models.TextChoices):
        FIRST_DAY = "first_day", "The first day's activity, with no history to judge it by"
        PAUSED = "paused", "What would have been dismissed, had closing not been paused"

    ACTIVE = (Status.OPEN, Status.ACKNOWLEDGED)

    status = models.CharField(max_length=12, choices=Status, default=Status.OPEN)
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(auto_now=True)
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")  # a resolved case
    digest_day = models.IntegerField(null=True)  # set on a day's digest of internet scanning
    # Set on a case of unrelated episodes that are kept for one reason, so that they take one decision.
    gathers = models.CharField(max_length=12, choices=Gathers, blank=True, db_default="")
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    acknowledged_at = models.DateTimeField(null=True)  # when someone first acknowledged or judged it

    # Set while it is resolved.
    verdict = models.CharField(max_length=16, choices=Feedback.Verdict, blank=True)
    resolved_by = models.CharField(max_length=200, blank=True)
    resolved_at = models.DateTimeField(null=True)

    # Derived from its episodes by triage.cases.membership.refresh.
    title = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    lead = models.ForeignKey(Episode, models.SET_NULL, null=True, related_name="+")
    disposition = models.CharField(max_length=8, choices=Disposition, default=Disposition.REVIEW)
    p_attack = models.FloatField(default=0)
    urgency = models.FloatField(default=0)
    plain_urgency = models.FloatField(null=True)  # before its assets' criticality moved it
    criticality = models.CharField(max_length=8, blank=True, db_default="")  # of its most critical asset
    owner = models.CharField(max_length=200, blank=True, db_default="")  # of that asset
    start = models.FloatField()
    end = models.FloatField()
    episode_count = models.IntegerField(default=0)
    alert_count = models.IntegerField(default=0)
    hosts = models.JSONField(default=list)
    tactics = models.JSONField(default=list)
    # Set while only its count is up to date: the episodes that the rest is of, and since when.
    summed = models.IntegerField(null=True)
    unsummed_since = models.FloatField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "status", "-urgency"]),
            models.Index(fields=["tenant", "end"]),
            models.Index(fields=["tenant"], condition=models.Q(summed__isnull=False), name="unsummed_cases"),
        ]

    @cached_property
    def target(self) -> Target:
        return Target.of(self.tenant_id)[self.disposition]

    @property
    def due_at(self) -> datetime:
        """When it should have an analyst's verdict."""
        if hasattr(self, "own_verdict_time"):  # a list fetches it with its rows
            return self.created_at + (self.own_verdict_time or Target.usual(self.disposition).verdict)
        return self.created_at + self.target.verdict

    @property
    def time_to_acknowledge(self) -> timedelta | None:
        return self.acknowledged_at - self.created_at if self.acknowledged_at else None

    @property
    def survivor(self) -> "Case":
        """Itself, or the case that it went into."""
        case = self
        while case.merged_into:
            case = case.merged_into
        return case

    @property
    def age(self) -> timedelta:
        return (self.resolved_at or timezone.now()) - self.created_at

    @property
    def target_used(self) -> float:
        return self.age / (self.due_at - self.created_at)


class ReasonField(models.TextField):
    """Stores a `Reason` as the JSON list of its code and details, and words it when it is read."""

    def get_prep_value(self, value: str) -> str:
        reason = value if isinstance(value, Reason) else Reason(Why.QUOTED, value)
        return orjson.dumps([reason.code, *reason.details]).decode()

    def from_db_value(self, value: str | None, *_: object) -> Reason | None:
        if value is None:  # a subquery that found no row
            return None
        code, *details = orjson.loads(value)
        return Reason(BY_CODE[code], *details)


class Membership(Owned):
    """An episode's time in a case, and why it was there."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="memberships")
    episode = models.ForeignKey(Episode, models.CASCADE, related_name="memberships")
    reason = ReasonField()
    by_analyst = models.BooleanField(default=False)  # so the linking leaves it where it is
    joined_at = models.DateTimeField(auto_now_add=True)
    left_at = models.DateTimeField(null=True)
