from datetime import UTC, datetime
from typing import Any
from zoneinfo import available_timezones

from drf_spectacular.extensions import OpenApiSerializerFieldExtension
from rest_framework import serializers


class Instant(serializers.DateTimeField):
    """A time on the evidence clock."""

    def to_representation(self, value: Any) -> Any:
        return super().to_representation(datetime.fromtimestamp(value, UTC))


class Zone(serializers.CharField):
    """The name of a time zone."""


class ZoneNames(OpenApiSerializerFieldExtension):
    target_class = Zone

    def get_name(self) -> str:
        return "TimeZone"

    def map_serializer_field(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        """Not an enum, of which tools make 600 constants or 600 requests."""
        names = "|".join(sorted(available_timezones())).replace("+", r"\+")
        return {"type": "string", "pattern": f"^({names})$", "example": "Europe/Paris"}
