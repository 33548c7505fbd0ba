from django.db import models

from aisoc.tenancy.models import Owned


class Skill(Owned):
    """What stays the same from one version to the next."""

    name = models.CharField(max_length=80)  # that of its latest version

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="one_skill_a_name")]


class SkillVersion(Owned):
    """Its definition is never edited, so that a verdict's link opens what the verdict was given."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        BACKTESTED = "backtested"
        ACTIVE = "active"
        RETIRED = "retired"

    WAITING = (Status.DRAFT, Status.BACKTESTED)

    skill = models.ForeignKey(Skill, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    definition = models.JSONField()  # see kb.skills.definition.Definition
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    known_at = models.DateTimeField(null=True)  # when it was activated; triage never knows a draft
    activated_by = models.CharField(max_length=200, blank=True)
    override = models.TextField(blank=True)  # why it was activated although it lost a known attack
    retired_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["skill", "number"], name="one_skill_version_a_number"),
            models.UniqueConstraint(
                fields=["skill"], condition=models.Q(status="active"), name="one_active_skill_version"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.definition['name']}, version {self.number}"
