"""Adds to the OpenAPI description the refusals that every route shares."""

from typing import Any

DETAIL = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
REFUSALS = {
    "400": "A bad parameter or body. The answer names the field.",
    "401": "No token, or an unknown, expired or revoked one.",
    "403": "The token's role is too low.",
    "404": "No such row or page in the token's tenant.",
    "413": "The body is too large.",
    "415": "The body's Content-Type is not one that this route takes.",
    "429": "Too many requests. Retry-After gives the seconds to wait.",
    "503": "The database is down or its disk is full. Retry-After gives the seconds to wait.",
}


def add_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"].setdefault("schemas", {})["Refusal"] = DETAIL
    any_complaint = {"anyOf": [{"type": "object"}, {"type": "array", "items": {}}]}
    for operations in result["paths"].values():
        for operation in operations.values():
            for status, meaning in REFUSALS.items():
                if status in ("413", "415") and "requestBody" not in operation:
                    continue
                schema = any_complaint if status == "400" else {"$ref": "#/components/schemas/Refusal"}
                described = operation["responses"].get(status, {}).get("content", {}).get("application/json")
                if described:
                    schema = {"anyOf": [described["schema"], schema]}
                content = {"application/json": {"schema": schema}}
                operation["responses"][status] = {"description": meaning, "content": content}
    return result
