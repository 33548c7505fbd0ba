from django.db import models

from aisoc.tenancy.models import Owned
from triage.models.episodes import Disposition, Episode
from triage.models.packs import CompressedText, Pack, UnpackedEntries


class TableVersion(Owned):
    """Tables that a verdict named, kept so that the audit can recompute it after an upgrade."""

    hash = models.CharField(max_length=32)
    content = models.TextField()
    known_at = models.DateTimeField(auto_now_add=True)
    used_on = models.IntegerField(null=True)  # the last day, by the wall clock

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "hash"], name="one_table_version")]


class Investigation(Owned):
    """One run over one episode as of one instant.

    The built-in debaters write a finished one. A model's debate is a second one, whose ledger starts as
    a copy of its parent's; it waits here as a pending row, and a worker leases it.
    """

    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        DONE = "done"

    class Queued(models.TextChoices):
        ASKED = "asked", "Waiting for the model: an analyst asked for this debate."
        LEADING = "leading", "Waiting for the model: this episode is among the first of its case."
        SAMPLED = "sampled", "Waiting for the model: this dismissal was drawn for a second look."
        EVERY = "every", "Waiting for the model."

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="investigations")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="debates", db_index=False)
    status = models.CharField(max_length=8, choices=Status, default=Status.DONE)
    evidence_as_of = models.FloatField()
    knowledge_as_of = models.DateTimeField()

    disposition = models.CharField(max_length=8, choices=Disposition, blank=True)
    p_attack = models.FloatField(null=True)
    hypothesis = models.CharField(max_length=32, blank=True)
    reason = CompressedText(blank=True)  # the gate's one sentence
    gate_rule = models.CharField(max_length=20, blank=True)  # which of its rules decided
    notice = models.TextField(blank=True)  # what failed, for the analyst

    model = models.CharField(max_length=200, blank=True)
    queued_because = models.CharField(
        max_length=8, blank=True, db_default="", default=""
    )  # a debate's Queued
    tokens = models.IntegerField(default=0)
    attempts = models.SmallIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)

    pack = models.ForeignKey(
        Pack, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    # The chain's last link, so that removing entries from its end shows.
    head = models.CharField(max_length=32, blank=True)
    pruned_at = models.DateTimeField(null=True)  # the tombstone that retention leaves

    class Meta:
        indexes = [
            models.Index(
                fields=["tenant", "status"], condition=~models.Q(status="done"), name="waiting_debates"
            ),
            models.Index(
                fields=["parent"], condition=models.Q(parent__isnull=False), name="debates_of_parent"
            ),
        ]

    @property
    def explanation(self) -> str:
        """The gate's sentence or, until there is one, why the debate was queued."""
        waits = self.queued_because and self.status != self.Status.DONE
        return self.Queued(self.queued_because).label if waits else self.reason


class LedgerEntry(models.Model):
    """See triage.engine.ledger. Read ledgers with triage.store.ledgers. A trigger refuses every UPDATE."""

    pk = models.CompositePrimaryKey("investigation_id", "seq")
    investigation = models.ForeignKey(Investigation, models.CASCADE, related_name="entries", db_index=False)
    seq = models.SmallIntegerField()
    kind = models.CharField(max_length=10)
    body = models.TextField()  # text, not JSON: the hash covers these very bytes
    hash = models.CharField(max_length=32)

    objects = UnpackedEntries.as_manager()
    rows = models.Manager()  # only what is stored as rows already
