from django.core.validators import RegexValidator
from django.db import models

from aisoc.tenancy.models import Owned

_NAME = RegexValidator(
    r"^[a-z][a-z0-9-]*\Z", "Use small letters, digits and hyphens, starting with a letter."
)


class McpServer(Owned):
    """An outside server, whose chosen tools are probes."""

    name = models.CharField(max_length=24, validators=[_NAME])
    host = models.CharField(max_length=255)  # the part of the URL that may be shown
    sealed_url = models.TextField()
    sealed_token = models.TextField(blank=True)
    ca = models.TextField(blank=True, max_length=50_000)

    # As last listed: name, description, schema and read_only. Probes use this copy, so the server
    # cannot reword a tool after an admin has read and chosen it.
    tools = models.JSONField(default=list)
    chosen = models.JSONField(default=list)  # names
    listed_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)  # of the last listing

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="one_mcp_server")]

    def __str__(self) -> str:
        return self.name
