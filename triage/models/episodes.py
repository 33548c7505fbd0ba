from django.db import models

from aisoc.tenancy.models import Owned, OwnedInBulk, Tenant
from triage.models.history import Host, Rule, Signature
from triage.models.packs import CompressedJSON

PLAIN_IN_PROFILE = ("title", "updates")  # SQL also sees the names of its signals


class Disposition(models.TextChoices):
    ESCALATE = "escalate"
    REVIEW = "review"
    DISMISS = "dismiss"


class Episode(Owned):
    """A run of alerts with one signature: the unit of triage."""

    signature = models.ForeignKey(Signature, models.CASCADE, related_name="episodes", db_index=False)
    rule = models.ForeignKey(Rule, models.CASCADE, related_name="+")
    host = models.ForeignKey(Host, models.CASCADE, related_name="episodes", db_index=False)
    # The account that acted. It is `host` too if the account is the subject.
    account = models.ForeignKey(Host, models.SET_NULL, null=True, related_name="acts", db_index=False)
    actor = models.CharField(max_length=255, blank=True)
    start = models.FloatField()
    end = models.FloatField()
    alert_count = models.IntegerField()
    severity = models.CharField(max_length=8, blank=True)  # the highest among its alerts
    # See triage.engine.profile.Profile: shapes, signals, techniques, entities and the like.
    profile = CompressedJSON(default=dict, plain=PLAIN_IN_PROFILE)

    # The evidence instant at which it is to be investigated, and why. Null when nothing is due.
    due_at = models.FloatField(null=True)
    due_because = models.CharField(max_length=200, blank=True)  # a triage.due.Cause

    # The current verdict, copied here so that lists need no join. Blank until there is one.
    investigation = models.ForeignKey("Investigation", models.SET_NULL, null=True, related_name="+")
    disposition = models.CharField(max_length=8, choices=Disposition, blank=True)
    p_attack = models.FloatField(null=True)
    strong = models.BooleanField(default=False)  # escalated on direct evidence
    serious = models.BooleanField(default=False)  # kept, and escalated or serious by engine.policy
    story = models.ForeignKey("Story", models.SET_NULL, null=True, related_name="episodes", db_index=False)
    heft = models.FloatField(db_default=0)  # how much it stands out in its story; 0 for a quiet step
    case = models.ForeignKey("Case", models.SET_NULL, null=True, related_name="episodes", db_index=False)
    # How many of its investigations have finished, so that the audit misses one that was deleted.
    finished = models.IntegerField(db_default=0)

    class Meta:
        indexes = [
            models.Index(fields=["signature", "end"]),
            models.Index(fields=["host", "end"]),
            models.Index(
                fields=["account", "end"], condition=models.Q(account__isnull=False), name="account_episodes"
            ),
            models.Index(fields=["case"], condition=models.Q(case__isnull=False), name="case_episodes"),
            models.Index(fields=["story"], condition=models.Q(story__isnull=False), name="story_episodes"),
            models.Index(fields=["tenant", "end"]),
            models.Index(
                fields=["tenant", "due_at"], condition=models.Q(due_at__isnull=False), name="due_episodes"
            ),
            models.Index(fields=["tenant", "end"], condition=models.Q(strong=True), name="strong_episodes"),
        ]

    @property
    def title(self) -> str:
        """Its own alerts' title. The rule's may be generic, or quote another occasion."""
        return self.profile.get("title") or self.rule.title


class Entity(OwnedInBulk):
    """A value that episodes name, stored once however many do."""

    kind = models.CharField(max_length=8)  # as it was first named
    value = models.CharField(max_length=400)

    class Meta:
        # The value leads, or SQLite would read all of a tenant's entities to find one episode's.
        constraints = [models.UniqueConstraint(fields=["value", "tenant"], name="one_entity")]


class StoredMention(models.Model):
    """Write it with `triage.store.mentions`, and read it as `Mention`."""

    pk = models.CompositePrimaryKey("episode_id", "entity_id", "other_kind")
    episode = models.ForeignKey(
        Episode, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )
    entity = models.ForeignKey(Entity, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    other_kind = models.CharField(max_length=8, blank=True)  # where it is not the entity's

    class Meta:
        indexes = [models.Index(fields=["entity", "episode"], name="mentions_of_entity")]


class Mention(Owned):
    """An entity that an episode's alerts name, in lower case, for search and linking.

    It is a view of the two tables above, and can be written to. Its id has no index.
    """

    id = models.BigIntegerField(primary_key=True)
    tenant = models.ForeignKey(Tenant, models.DO_NOTHING, related_name="+")
    episode = models.ForeignKey(Episode, models.DO_NOTHING, related_name="mentions")
    kind = models.CharField(max_length=8)
    value = models.CharField(max_length=400)

    class Meta:
        managed = False
