"""What retention has removed, in a few numbers, so that the audit and reports can account for it."""

from django.db import models

from aisoc.tenancy.models import Owned


class Pruning(Owned):
    """How far retention has come in a tenant."""

    cutoff = models.DateTimeField(null=True)  # the latest that it has used
    history_from = models.FloatField(db_default=0, default=0)  # before this, the counts are gone
    uncounted = models.BigIntegerField(db_default=0, default=0)  # alerts, in the hourly counts that went
    dated = models.BigIntegerField(db_default=0, default=0)  # the last episode that has dated its sightings

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant"], name="one_pruning")]


class PrunedDay(Owned):
    """What was removed of one UTC day."""

    day = models.IntegerField()
    alerts = models.BigIntegerField(db_default=0)
    episodes = models.BigIntegerField(db_default=0)
    dismissed = models.BigIntegerField(db_default=0)  # of those episodes
    counted = models.BigIntegerField(db_default=0)  # the alerts that those episodes had
    cases = models.BigIntegerField(db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "day"], name="one_pruned_day")]
