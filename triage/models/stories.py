from django.db import models

from aisoc.tenancy.models import Owned, OwnedInBulk
from triage.models.episodes import Disposition
from triage.models.packs import CompressedJSON, EntriesField, Pack


class Story(Owned):
    """The uncommon episodes of one subject, or of linked ones, close in time. See triage.engine.stories."""

    start = models.FloatField()
    end = models.FloatField()
    steps = CompressedJSON(default=list)  # those that weigh; empty once it is merged into another
    score = models.FloatField()
    disposition = models.CharField(max_length=8, choices=Disposition)
    p_attack = models.FloatField()
    reason = models.TextField()
    review_at = models.FloatField()
    escalate_at = models.FloatField()
    evidence = models.JSONField(default=dict)  # each piece's value, so that weights can be fitted again

    case = models.ForeignKey("Case", models.SET_NULL, null=True, related_name="stories")
    repeat = models.BooleanField(default=False)  # it is in that case because it repeats another story
    follows = models.ForeignKey("Case", models.SET_NULL, null=True, related_name="+")
    after_attack = models.BooleanField(default=False)

    reading = models.JSONField(null=True)  # see triage.engine.payloads.Reading
    unread_since = models.DateTimeField(null=True)  # set while it waits for the model
    raised_by = models.BigIntegerField(null=True)  # a case debate, which retention may have removed

    # What later stories are compared with.
    ranked = models.BooleanField()  # it counts towards the thresholds
    combination = models.BigIntegerField()
    lead = models.BigIntegerField()  # the account or subject of its heaviest step

    judged = models.IntegerField(default=0)  # how often, so that the audit misses a deleted judgement
    pruned_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "start"]),
            models.Index(
                fields=["tenant", "start", "score"],
                condition=models.Q(ranked=True, repeat=False),
                name="ranked_stories",
            ),
            models.Index(fields=["tenant", "combination", "start"]),
            models.Index(fields=["tenant", "lead", "start"]),
            models.Index(
                fields=["tenant", "-p_attack"], condition=~models.Q(unread_since=None), name="unread_stories"
            ),
        ]


class StoryKey(OwnedInBulk):
    """Something by which a later step finds a story: a subject, a rare thing or a behaviour."""

    story = models.ForeignKey(Story, models.CASCADE, related_name="+")
    key = models.BigIntegerField()
    end = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["tenant", "key", "end"])]


class Judgement(Owned):
    """One weighing of a story, with its ledger. A trigger refuses every UPDATE."""

    story = models.ForeignKey(Story, models.CASCADE, related_name="judgements")
    made_at = models.DateTimeField()
    evidence_as_of = models.FloatField()
    disposition = models.CharField(max_length=8, choices=Disposition)
    p_attack = models.FloatField()
    reason = models.TextField()
    entries = EntriesField()  # a JSON list of each one's kind, body and hash
    pack = models.ForeignKey(
        Pack, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    head = models.CharField(max_length=32)


class Reading(Owned):
    """A model's odds on one account, which every story with that account shares."""

    key = models.BigIntegerField()  # of the model's weights and the whole prompt
    odds = models.FloatField()
    exact = models.BooleanField()
    tokens = models.IntegerField()
    made_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "key"], name="one_reading")]


class CaseDebate(Owned):
    """A model's debate on a case's heaviest story. Its ledger begins as a copy of that judgement's."""

    case = models.ForeignKey("Case", models.CASCADE, related_name="debates")
    attempts = models.SmallIntegerField(default=0)

    # Set when it ends.
    ended_at = models.DateTimeField(null=True)
    judgement = models.ForeignKey(Judgement, models.CASCADE, null=True, related_name="debates")
    matter = models.BigIntegerField(null=True)  # what must change before the case is debated again
    model = models.CharField(max_length=200, blank=True)
    tokens = models.IntegerField(default=0)
    notice = models.TextField(blank=True)  # what failed. It then has no ledger
    entries = models.TextField(blank=True)
    head = models.CharField(max_length=32, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "case"], condition=models.Q(ended_at=None), name="one_waiting_case_debate"
            )
        ]


class QueueLength(Owned):
    """A lead's choice. The latest one known at an instant applies then."""

    cases_a_day = models.FloatField()
    author = models.CharField(max_length=200)
    known_at = models.DateTimeField(auto_now_add=True)
