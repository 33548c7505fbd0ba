from django.db import models

from aisoc.tenancy.models import Owned


class LateDay(Owned):
    """Alerts of one day that came after later ones, which may have been judged without them."""

    day = models.IntegerField()
    overdue = models.BooleanField()  # later than a working feed ever is
    since = models.FloatField()  # the earliest of them
    episodes = models.BigIntegerField()
    noted_at = models.FloatField()  # by the wall clock, when the last one came

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "day", "overdue"], name="one_late_day")]
