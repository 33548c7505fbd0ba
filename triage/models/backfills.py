from django.db import models

from aisoc.tenancy.models import Owned


class Backfill(Owned):
    """A range of episode ids that a backfill created."""

    first = models.BigIntegerField()
    last = models.BigIntegerField()
    until = models.FloatField()  # the backfill's latest alert; an episode that goes on past it is live
    created_at = models.DateTimeField(auto_now_add=True)
