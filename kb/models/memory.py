from django.db import models

from aisoc.tenancy.models import Owned


class Statement(Owned):
    """What analysts say is normal, or hostile, here. Its standing derives from the feedback behind it."""

    class Scope(models.TextChoices):
        PROCESS = "process"
        USER = "user"
        HOST = "host"
        ADDRESS = "address"
        RULE = "rule"

    reason = models.CharField(max_length=32)
    scope = models.CharField(max_length=8, choices=Scope)
    value = models.CharField(max_length=400)  # a name in lower case, or the id of a host or a rule
    label = models.CharField(max_length=400)  # the same, as people read it
    known_at = models.DateTimeField()
    retired_at = models.DateTimeField(null=True)
    retired_by = models.CharField(max_length=200, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "reason", "scope", "value"],
                condition=models.Q(retired_at=None),
                name="one_statement",
            )
        ]


class Revision(Owned):
    """A lead's edit. The latest one known at an instant applies then."""

    statement = models.ForeignKey(Statement, models.CASCADE, related_name="revisions")
    text = models.TextField()
    needed = models.SmallIntegerField()
    expires_at = models.DateTimeField()
    author = models.CharField(max_length=200)
    known_at = models.DateTimeField()
