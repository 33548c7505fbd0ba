"""What the estate has seen before. These counts outlive the alerts that they were made from."""

from django.db import models

from aisoc.tenancy.models import Owned, OwnedInBulk


class Host(Owned):
    """A subject: whom alerts are about. Most are hosts."""

    class Kind(models.TextChoices):
        HOST = "host"
        ACCOUNT = "account"
        SERVICE = "service"  # the source address or the product of alerts that name neither

    name = models.CharField(max_length=255)
    kind = models.CharField(max_length=8, choices=Kind, default=Kind.HOST.value, db_default=Kind.HOST.value)
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    idle_since = models.IntegerField(null=True)  # a day; see triage.operations.dormancy

    class Meta:
        indexes = [models.Index(fields=["tenant", "kind", "name"])]

    def __str__(self) -> str:
        return self.name


class HostAlias(Owned):
    class Kind(models.TextChoices):
        ID = "id"
        NAME = "name"
        ADDRESS = "address"

    host = models.ForeignKey(Host, models.CASCADE, related_name="aliases")
    kind = models.CharField(max_length=8, choices=Kind)
    value = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "value", "kind", "host"], name="one_alias")]


class AddressLease(Owned):
    """From when to when alerts showed a host with an address."""

    host = models.ForeignKey(Host, models.CASCADE, related_name="+")
    address = models.CharField(max_length=255)
    start = models.FloatField()
    end = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["tenant", "address", "end"])]


class Rule(Owned):
    key = models.BigIntegerField()
    title = models.TextField()
    vendor_id = models.TextField(blank=True)
    format = models.CharField(max_length=32)
    formerly = models.JSONField(null=True)  # see triage.learning.skills.matches.Formerly

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "key"], name="one_rule")]

    def __str__(self) -> str:
        return self.title


class Signature(OwnedInBulk):
    key = models.BigIntegerField()
    version = models.SmallIntegerField()
    rule = models.ForeignKey(Rule, models.CASCADE, related_name="+")
    host = models.ForeignKey(Host, models.CASCADE, related_name="+")
    actor = models.CharField(max_length=255, blank=True)
    first_seen = models.FloatField()
    # Set by a strong escalation, and cleared only by an analyst.
    held_since = models.FloatField(null=True)
    idle_since = models.IntegerField(null=True)  # a day; see triage.operations.dormancy

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "key"], name="one_signature")]
        indexes = [models.Index(fields=["tenant", "actor", "first_seen"])]


class Sighting(OwnedInBulk):
    """When a rule first fired on a host with a shape. Shape 0 stands for the rule with any shape."""

    rule = models.ForeignKey(Rule, models.CASCADE, related_name="+", db_index=False)
    shape = models.BigIntegerField()
    host = models.ForeignKey(Host, models.CASCADE, related_name="+", db_index=False)
    first_seen = models.FloatField()
    last_day = models.IntegerField(null=True)  # kept by triage.operations.dormancy

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rule", "shape", "host"], name="one_sighting")]
        indexes = [
            models.Index(
                fields=["tenant", "first_seen"], condition=models.Q(shape=0), name="first_sightings"
            ),
            models.Index(fields=["host", "rule", "first_seen"]),
            models.Index(
                fields=["rule", "shape", "first_seen", "host"],
                condition=models.Q(shape=0),
                name="first_hosts",
            ),
        ]


class Activity(OwnedInBulk):
    """How many alerts a rule raised on a host in one hour, counted from the epoch."""

    pk = models.CompositePrimaryKey("rule_id", "host_id", "hour")
    rule = models.ForeignKey(Rule, models.CASCADE, related_name="+", db_index=False)
    # Unchecked, since no index begins with it: each subject that retention removes would cost a whole scan.
    host = models.ForeignKey(Host, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    hour = models.IntegerField()
    alerts = models.IntegerField()

    class Meta:
        indexes = [models.Index(fields=["tenant", "hour"], name="hours_of_tenant")]
