from django.conf import settings
from django.db import models

from aisoc.tenancy.models import Owned
from kb.models import Statement
from triage.models.cases import Case


class Recording(Owned):
    """A verdict on many episodes, or its withdrawal. It is stored for as long as parts of it remain."""

    case = models.ForeignKey(Case, models.SET_NULL, null=True, related_name="+")
    verdict = models.CharField(max_length=16, blank=True)  # blank for a withdrawal
    reason = models.CharField(max_length=32, blank=True)
    note = models.TextField(blank=True)
    author = models.CharField(max_length=200)
    role = models.CharField(max_length=16)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    known_at = models.DateTimeField()
    on_case = models.BooleanField(default=False)
    draft = models.JSONField(default=dict)  # the statement to remember; see triage.learning.memory.Draft
    statement = models.ForeignKey(Statement, models.SET_NULL, null=True, related_name="+")  # once remembered
    remaining = models.IntegerField(default=0)  # episodes that have no row yet
    error = models.TextField(blank=True)  # for as long as a part that failed stays to be tried again
    attempts = models.IntegerField(default=0)  # in a row, that ended in a death or an outage
    paused_at = models.DateTimeField(null=True)  # after too many of those


class RecordingPart(Owned):
    """One short transaction's work. That transaction deletes it, so it is done exactly once."""

    class Kind(models.IntegerChoices):
        """In the order in which they are done."""

        ROWS = 1, "write the rows of episodes, each with the investigation that was shown"
        CORRECT = 2, "correct cases, now that the rows exist"
        CONCLUDE = 3, "resolve the cases in which all is judged"
        RECONSIDER = 4, "reopen the cases that lost a verdict"
        REFRESH = 5, "sum up cases"
        PLAN = 6, "find what follows from rows of feedback"
        HOLDS = 7, "lift or put back the holds of signatures"
        REDO = 8, "investigate episodes again"
        RELEASE = 9, "close the escalations that a prior explains, and lift their holds"
        REOPEN = 10, "find the dismissals that would now be kept"
        CLOSE = 11, "find the episodes that would now be dismissed"

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="parts")
    kind = models.SmallIntegerField(choices=Kind)
    items = models.JSONField()
    because = models.CharField(max_length=32, blank=True)  # a triage.due.Cause
    failed_at = models.DateTimeField(null=True)
