"""Whether every exported definition keeps its provider's stated rules, checked without toolcrib's own code."""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import Json, Toolcrib, count_lines, note, require, table
from jsonschema_rs import Draft202012Validator

# The library carries this document. Naming it keeps a schema's own `$schema` from choosing a laxer draft.
METASCHEMA = Draft202012Validator({"$ref": "https://json-schema.org/draft/2020-12/schema"})
COMPOSITIONS = {"allOf", "anyOf", "oneOf"}
HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
HOLD_SCHEMAS = {
    *COMPOSITIONS,
    *("not", "if", "then", "else", "contentSchema"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}


@dataclass(frozen=True)
class Rules:
    name: str
    schema_key: str
    property_name: str | None = None
    flat_root: bool = False
    no_references: bool = False
    arrays_need_items: bool = False
    # What the definition must hold, and the key under which it keeps its name and schema.
    constants: Json = field(default_factory=dict)
    wrapper: str | None = None


OPENAI_NAME = r"[a-zA-Z0-9_-]{1,64}"
PROVIDERS = {
    "anthropic": Rules(
        r"[a-zA-Z0-9_-]{1,128}",
        "input_schema",
        property_name=r"[a-zA-Z0-9_.-]{1,64}",
        flat_root=True,
        no_references=True,
    ),
    "openai_chat": Rules(
        OPENAI_NAME,
        "parameters",
        flat_root=True,
        arrays_need_items=True,
        constants={"type": "function"},
        wrapper="function",
    ),
    "openai_responses": Rules(
        OPENAI_NAME,
        "parameters",
        flat_root=True,
        arrays_need_items=True,
        constants={"type": "function", "strict": False},
    ),
    "gemini": Rules(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", "parametersJsonSchema"),
}


def subschemas(schema: Any) -> Iterator[Json]:
    """At every depth. A property that is named like a keyword, and data such as a `default`, are not mistaken."""
    if isinstance(schema, list):
        for each in schema:
            yield from subschemas(each)
    elif isinstance(schema, dict):
        yield schema
        for keyword, value in schema.items():
            if keyword in HOLD_NAMED_SCHEMAS:
                yield from subschemas(list(value.values()))
            elif keyword in HOLD_SCHEMAS:
                yield from subschemas(value)


def schema_violations(schema: Any, rules: Rules) -> Iterator[str]:
    if not isinstance(schema, dict) or schema.get("type") != "object":
        yield f"`{rules.schema_key}` is not of type object"
        return
    if not METASCHEMA.is_valid(schema):
        yield "not JSON Schema 2020-12"
        return
    if rules.flat_root and COMPOSITIONS & schema.keys():
        yield "a composition at the root"
    for part in subschemas(schema):
        if rules.property_name and not all(
            re.fullmatch(rules.property_name, key) for key in part.get("properties", {})
        ):
            yield "an illegal property name"
        if rules.no_references and "$ref" in part:
            yield "a `$ref`"
        kind = part.get("type")
        if rules.arrays_need_items and "array" in (kind if isinstance(kind, list) else [kind]) and "items" not in part:
            yield "an array without `items`"


def violations(tool: Json, rules: Rules, names: set[str]) -> Iterator[str]:
    """Adds the tool's name to `names`."""
    for key, value in rules.constants.items():
        if tool.get(key) != value:
            yield f"`{key}` is not {json.dumps(value)}"
    function = tool.get(rules.wrapper, {}) if rules.wrapper else tool
    name = function.get("name", "")
    if not re.fullmatch(rules.name, name):
        yield "an illegal name"
    if name in names:
        yield "a repeated name"
    names.add(name)
    if rules.schema_key != "parameters" and "parameters" in function:
        yield f"`parameters`, where only `{rules.schema_key}` belongs"
    yield from schema_violations(function.get(rules.schema_key), rules)


@dataclass
class Outcome:
    kept: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)
    violations: Counter[str] = field(default_factory=Counter)


def check(toolcrib: Toolcrib, catalog: Path, total: int, provider: str) -> Outcome:
    note(f"exporting for {provider}")
    outcome = Outcome()
    names: set[str] = set()
    for line in map(json.loads, toolcrib.run("export", "--provider", provider, "--catalog", catalog).splitlines()):
        if "set_aside" in line:
            outcome.set_aside[line["set_aside"]] += 1
            continue
        outcome.kept += 1
        for violation in set(violations(line["tool"], PROVIDERS[provider], names)):
            if violation not in outcome.violations:
                note(f"{line['id']} is the first with this violation: {violation}")
            outcome.violations[violation] += 1
    if unaccounted := abs(total - outcome.kept - outcome.set_aside.total()):
        outcome.violations["not exactly one line for each tool"] = unaccounted
    return outcome


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    catalog = toolcrib.catalog(arguments.catalog)
    total = count_lines(catalog)
    outcomes = {provider: check(toolcrib, catalog, total, provider) for provider in PROVIDERS}
    counts = (
        [provider, *(f"{count:,}" for count in (total, each.kept, each.set_aside.total(), each.violations.total()))]
        for provider, each in outcomes.items()
    )
    report = table(["Provider", "Tools", "Kept", "Set aside", "Violations"], counts)
    reasons = [
        [f"{provider}, {verdict}: {reason}", f"{count:,}"]
        for provider, each in outcomes.items()
        for verdict, counter in (("set aside", each.set_aside), ("violation", each.violations))
        for reason, count in counter.most_common()
    ]
    if reasons:
        report += f"\n\n{table(['Reason', 'Tools'], reasons)}"
    require(not any(each.violations for each in outcomes.values()), f"the export breaks rules:\n\n{report}")
    return report
