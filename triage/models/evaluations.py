from django.db import models

from aisoc.tenancy.models import Owned
from kb.models.skills import SkillVersion


class Evaluation(Owned):
    """Background work that ends in a report. It waits here as a pending row, and a worker leases it."""

    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    UNFINISHED = (Status.PENDING, Status.RUNNING)

    status = models.CharField(max_length=8, choices=Status, default=Status.PENDING)
    requested_by = models.CharField(max_length=200)
    requested_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    attempts = models.SmallIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)
    done = models.IntegerField(default=0)  # episodes
    total = models.IntegerField(default=0)  # 0 until it is known
    report = models.JSONField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        abstract = True

    @property
    def unfinished(self) -> bool:
        return self.status in self.UNFINISHED


class SkillBacktest(Evaluation):
    version = models.ForeignKey(SkillVersion, models.CASCADE, related_name="backtests")


class Replay(Evaluation):
    split = models.CharField(max_length=40, blank=True)  # as it was asked for
    frozen = models.BooleanField(default=True)
    file_name = models.CharField(max_length=255, blank=True)  # blank for the analysts' decisions


class ReplayUpload(Owned):
    """A replay's files until it ends. They lie here because a worker may share no disk with the server."""

    replay = models.OneToOneField(Replay, models.CASCADE, related_name="upload")
    alerts = models.BinaryField()
    labels = models.BinaryField()
    labels_name = models.CharField(max_length=255)
