from django.conf import settings
from django.db import models

from aisoc.tenancy.models import Owned
from triage.models.episodes import Disposition, Episode
from triage.models.investigations import Investigation


class Case(Owned):
    """Linked episodes that were not dismissed: the unit of an analyst's work."""

    class Status(models.TextChoices):
        OPEN = "open"
        ACKNOWLEDGED = "acknowledged"
        RESOLVED = "resolved"
        MERGED = "merged"

    ACTIVE = (Status.OPEN, Status.ACKNOWLEDGED)

    status = models.CharField(max_length=12, choices=Status, default=Status.OPEN)
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(auto_now=True)
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")  # a resolved case
    digest_day = models.IntegerField(null=True)  # set on a day's digest of internet scanning

    # Derived from its episodes by triage.services.cases.refresh.
    title = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    lead = models.ForeignKey(Episode, models.SET_NULL, null=True, related_name="+")
    disposition = models.CharField(max_length=8, choices=Disposition, default=Disposition.REVIEW)
    p_attack = models.FloatField(default=0)
    urgency = models.FloatField(default=0)
    start = models.FloatField()
    end = models.FloatField()
    episode_count = models.IntegerField(default=0)
    alert_count = models.IntegerField(default=0)
    hosts = models.JSONField(default=list)
    tactics = models.JSONField(default=list)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "status", "-urgency"]),
            models.Index(fields=["tenant", "end"]),
        ]


class Membership(Owned):
    """An episode's time in a case, and why it was there."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="memberships")
    episode = models.ForeignKey(Episode, models.CASCADE, related_name="memberships")
    reason = models.TextField()
    joined_at = models.DateTimeField(auto_now_add=True)
    left_at = models.DateTimeField(null=True)


class Feedback(Owned):
    """An analyst's own verdict on one episode. Rows are added or retracted, never rewritten."""

    class Verdict(models.TextChoices):
        ATTACK = "attack"
        FAILED_ATTEMPT = "failed_attempt"
        BENIGN = "benign"
        UNSURE = "unsure"

    class Reason(models.TextChoices):
        KNOWN_ADMIN_TOOL = "known_admin_tool"
        APPROVED_PENTEST = "approved_pentest"
        EXPECTED_SERVICE_ACCOUNT = "expected_service_account"
        KNOWN_SCANNER = "known_scanner"
        BUSINESS_APPLICATION = "business_application"
        BAD_DETECTION_LOGIC = "bad_detection_logic"
        MISSING_CONTEXT = "missing_context"
        CONFIRMED_ATTACK = "confirmed_attack"

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="feedback")
    investigation = models.ForeignKey(Investigation, models.RESTRICT, null=True, related_name="feedback")
    verdict = models.CharField(max_length=16, choices=Verdict)
    reason = models.CharField(max_length=32, choices=Reason, blank=True)
    note = models.TextField(blank=True)
    author = models.CharField(max_length=200)
    role = models.CharField(max_length=16)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    known_at = models.DateTimeField()
    retired_at = models.DateTimeField(null=True)
