"""Makes up a tool's arguments from its inputSchema alone, as a model would have to."""

import math
import random
import re
from typing import Any

from common import Json

OPTIONAL_SHARE = 0.3
OPTIONAL_DEPTH = 4
ATTEMPTS = 40
TEXTS = ["a b&c=é+1", "abc", "ABC", "123", "1.0.0", "#ffffff", "a" * 40, "sha256:" + "a" * 64, "https://example.com/a"]
FORMATS = {
    "byte": "YWJj",
    "date": "2024-01-02",
    "date-time": "2024-01-02T03:04:05Z",
    "email": "a@example.com",
    "uri": "https://example.com/a",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}


def invent(schema: Json, chance: random.Random) -> Json | None:
    """Arguments that the schema accepts, if some are found."""
    import jsonschema_rs

    validator = jsonschema_rs.Draft202012Validator(schema, validate_formats=False)
    attempts = (value(schema, schema.get("$defs", {}), chance, 0) for _ in range(ATTEMPTS))
    return next((arguments for arguments in attempts if validator.is_valid(arguments)), None)


def merged(schema: Json, definitions: Json, chance: random.Random, depth: int = 0) -> Json:
    """With its reference, its `allOf` and one branch of its `anyOf` folded in."""
    parts = [definitions[schema["$ref"].removeprefix("#/$defs/")]] if "$ref" in schema else []
    branches = [branch for branch in schema.get("anyOf", []) if branch.get("type") != "null"]
    parts += schema.get("allOf", []) + ([chance.choice(branches)] if branches else [])
    whole = [merged(part, definitions, chance, depth + 1) for part in parts if depth < 8] + [schema]
    result = {key: item for part in whole for key, item in part.items() if key not in ("$ref", "allOf", "anyOf")}
    result["properties"] = {key: item for part in whole for key, item in part.get("properties", {}).items()}
    result["required"] = [name for part in whole for name in part.get("required", [])]
    return result


def value(schema: Json, definitions: Json, chance: random.Random, depth: int) -> Any:
    schema = merged(schema, definitions, chance)
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return chance.choice([option for option in schema["enum"] if option is not None] or [None])
    kinds = schema.get("type", "object" if schema["properties"] else "array" if "items" in schema else "string")
    match kinds if isinstance(kinds, str) else kinds[0]:
        case "object" if depth < 20:
            properties = schema["properties"]
            optional = [name for name in properties if depth < OPTIONAL_DEPTH and chance.random() < OPTIONAL_SHARE]
            # An empty object cannot be written in a form or a query.
            names = schema["required"] + optional or list(properties)[: 0 < depth < 2 * OPTIONAL_DEPTH]
            if not properties and schema.get("additionalProperties"):
                others = schema["additionalProperties"]
                return {"key": value(others if isinstance(others, dict) else {}, definitions, chance, depth + 1)}
            return {name: value(properties.get(name, {}), definitions, chance, depth + 1) for name in names}
        case "array" if depth < 20:
            count = min(max(schema.get("minItems", 0), chance.randint(1, 2)), schema.get("maxItems", 9))
            return [value(schema.get("items", {}), definitions, chance, depth + 1) for _ in range(count)]
        case "integer" | "number":
            lowest = max(schema.get("minimum", 1), schema.get("exclusiveMinimum", 0) + 1, 1)
            return min(math.ceil(lowest) + chance.randint(0, 9), schema.get("maximum", math.inf))
        case "boolean":
            return chance.random() < 0.5
        case "string":
            return text(schema)
    return None


def text(schema: Json) -> str:
    if schema.get("format") in FORMATS:
        return FORMATS[schema["format"]]
    candidates = [*TEXTS, *map(str, schema.get("examples", [])), *re.findall(r"\w+", schema.get("pattern", ""))]
    sized = (candidate.ljust(schema.get("minLength", 0), "a")[: schema.get("maxLength")] for candidate in candidates)
    return next((candidate for candidate in sized if re.search(schema.get("pattern", ""), candidate)), "")
