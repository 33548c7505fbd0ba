from django.db import models

from aisoc.tenancy.models import Owned


class Job(models.Model):
    """When a periodic job or a queue last ran, and how it went. It belongs to no tenant."""

    name = models.CharField(max_length=64, unique=True)
    ran_at = models.DateTimeField()
    error = models.TextField(blank=True)


class Attempts(Owned):
    """An episode's id is here once for each attempt to judge it that began and did not end."""

    unfinished = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant"], name="one_row_of_attempts")]


class Examined(Owned):
    """Examinations that one worker made ahead for another. See triage.investigation.ahead."""

    episodes = models.JSONField()
    data = models.BinaryField()
    made_at = models.DateTimeField(auto_now_add=True)
