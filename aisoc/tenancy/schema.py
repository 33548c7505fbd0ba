"""What the OpenAPI description says beyond drf-spectacular's own: the rules of `checking`, and refusals."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from rest_framework import serializers

NO_NUL = r"^[^\u0000]*$"
_SPACE = r"\u0009-\u000d\u001c-\u0020\u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
NOT_BLANK = rf"^[{_SPACE}]*[^\u0000{_SPACE}][^\u0000]*$"
# ISO 8601: a date alone is taken too.
TIME = {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "string", "format": "date"}]}

DETAIL = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
REFUSALS = {
    "400": "A parameter or the body breaks this schema. The answer names the field.",
    "401": "No token, or an unknown, expired or revoked one.",
    "403": "The token's role is too low.",
    "404": "No such row or page in the token's tenant.",
    "409": "The request fits this schema, but cannot be carried out. The answer says why.",
    "413": "The body is too large.",
    "415": "The body's Content-Type is not one that this route takes.",
    "429": "Too many requests. Retry-After gives the seconds to wait.",
    "503": "The database is down or its disk is full. Retry-After gives the seconds to wait.",
}


class Described(AutoSchema):
    describing_request = False

    def map_parsers(self) -> list[str]:
        """A route that takes files says so itself."""
        return ["application/json"]

    def _insert_field_validators(self, field: Any, schema: Any) -> None:
        super()._insert_field_validators(field, schema)
        if not isinstance(field, serializers.CharField) or "allOf" in schema:
            return
        if "pattern" in schema.get("oneOf", [{}])[0]:  # one pattern says "or empty" more plainly
            schema.update(schema.pop("oneOf")[0])
            schema["pattern"] = f"^$|{schema['pattern']}"
        if self.describing_request and not {"pattern", "format", "oneOf"} & schema.keys():
            schema["pattern"] = NOT_BLANK if field.trim_whitespace and not field.allow_blank else NO_NUL

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        self.describing_request = direction == "request"
        schema = super()._map_basic_serializer(serializer, direction)
        rules = getattr(serializer, "rules", [])
        if rules and direction == "request" and not serializer.partial:
            schema["allOf"] = [{"description": why, **rule} for _, why, rule in rules]
        return schema

    def _get_request_body(self, direction: Any = "request") -> Any:
        body = super()._get_request_body(direction)
        if body and not getattr(self.view, "body_is_optional", False):
            body["required"] = True
        for described in body["content"].values() if body else []:
            if described["schema"].get("format") == "binary":
                described["schema"]["minLength"] = 1
        return body

    def _get_parameters(self) -> list[Any]:
        parameters = super()._get_parameters()
        for parameter in (one for one in parameters if one["in"] == "query"):
            schema = parameter["schema"]
            if not parameter.get("required"):
                parameter["allowEmptyValue"] = True  # the same as leaving it out
            if schema.get("format") == "date-time":
                parameter["schema"] = TIME
            elif schema.get("type") == "string" and not {"enum", "pattern"} & schema.keys():
                schema["pattern"] = NO_NUL
        return parameters


def add_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"].setdefault("schemas", {})["Refusal"] = DETAIL
    plain = {"$ref": "#/components/schemas/Refusal"}
    any_complaint = {"anyOf": [{"type": "object"}, {"type": "array", "items": {}}]}
    for operations in result["paths"].values():
        for method, operation in operations.items():
            for status, meaning in REFUSALS.items():
                if status in ("413", "415") and "requestBody" not in operation:
                    continue
                if status == "409" and method in ("get", "delete") and status not in operation["responses"]:
                    continue
                schema = any_complaint if status in ("400", "409") else plain
                described = operation["responses"].get(status, {}).get("content", {}).get("application/json")
                if described:
                    schema = {"anyOf": [described["schema"], schema]}
                content = {"application/json": {"schema": schema}}
                operation["responses"][status] = {"description": meaning, "content": content}
    return result
