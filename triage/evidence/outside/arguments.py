"""A probe's arguments from a tool's JSON schema: names, types and choices. Its server checks the rest."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "array": list[Any],
    "object": dict[str, Any],
}
LONGEST = 2000


def model_of(schema: dict[str, Any]) -> type[BaseModel] | None:
    """Dumped by alias, it has the tool's own names."""
    required = schema.get("required")
    fields: dict[str, Any] = {}
    for name, about in _object(schema.get("properties")).items():
        about = _resolved(_object(about), schema)
        kind, default = _type(about), about.get("default")
        if isinstance(required, list) and name in required:
            default = ...
        options: dict[str, Any] = {"max_length": LONGEST} if kind is str else {}
        description = str(about.get("description", ""))[:200]
        field = Field(default, description=description, serialization_alias=name, **options)
        fields[_own_name(name, fields)] = (kind, field)
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields) if fields else None


def _own_name(name: str, taken: dict[str, Any]) -> str:
    own = re.sub(r"\W", "_", name[:64], flags=re.ASCII)
    while not own[:1].isalpha() or own.startswith("model_") or hasattr(BaseModel, own) or own in taken:
        own = f"arg_{own}"
    return own


def _resolved(about: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """An optional value is written as a choice between it and null, and a named type as a reference."""
    if isinstance(options := about.get("anyOf"), list):
        others = [option for option in map(_object, options) if option.get("type") != "null"]
        about = others[0] | about if len(others) == 1 else about
    named = str(about.get("$ref", "")).removeprefix("#/$defs/")
    return _object(_object(schema.get("$defs")).get(named)) | about


def _type(about: dict[str, Any]) -> Any:
    choices, kind = about.get("enum"), about.get("type")
    if isinstance(choices, list) and choices and all(isinstance(choice, str) for choice in choices):
        return Literal[tuple(choices)]
    kinds = [each for each in (kind if isinstance(kind, list) else [kind]) if each != "null"]
    return TYPES.get(str(kinds[0]), Any) if len(kinds) == 1 else Any


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
