"""On which subjects and days the estate has seen each behaviour. It outlives the alerts."""

from django.db import models

from aisoc.tenancy.models import Owned, OwnedInBulk


class Behaviour(OwnedInBulk):
    """The parts of a `triage.engine.behaviour.Behaviour`, stored once however often it is seen."""

    key = models.BigIntegerField()
    parts = models.TextField()  # a JSON list

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "key"], name="one_behaviour")]


class Occurrence(OwnedInBulk):
    """A behaviour on one subject on one day. Under rule 0 it is an account's origin, under -1 a signal."""

    pk = models.CompositePrimaryKey("tenant_id", "rule", "day", "family", "subject", "behaviour", "actor")
    rule = models.BigIntegerField()
    day = models.IntegerField()
    family = models.BigIntegerField()
    behaviour = models.BigIntegerField()  # its key
    subject = models.BigIntegerField()
    actor = models.BigIntegerField()  # an account's id, a hash of another name, or 0
    first = models.FloatField()


class CountedDay(Owned):
    """A stamp that changes with a day's occurrences, so that a process can keep what it worked out."""

    day = models.IntegerField()
    stamp = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "day"], name="one_counted_day")]
