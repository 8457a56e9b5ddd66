"""Reads OpenAPI documents independently of toolcrib, for counting operations and for the judge."""

import json
from pathlib import Path

from common import Json

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
NOT_SCHEMA = ("name", "in", "required", "collectionFormat")


def read(path: Path) -> Json:
    import yaml

    text = path.read_text()
    parsed = json.loads(text) if path.suffix == ".json" else yaml.load(text, yaml.CSafeLoader)
    # The round trip makes strings of YAML's dates and integer keys.
    document: Json = json.loads(json.dumps(parsed, default=str))
    return document


def operations(document: Json) -> list[tuple[str, str]]:
    return [(path, method) for path, item in document["paths"].items() for method in METHODS if method in item]


def narrowed(document: Json, path: str, method: str, url: str) -> Json:
    """The document in OpenAPI 3 with one operation, served at `url`, so that no other can accept its request."""
    item = document["paths"][path]
    operation = {key: value for key, value in item[method].items() if key != "servers"}
    operation["parameters"] = item.get("parameters", []) + operation.get("parameters", [])
    if "swagger" in document:
        # openapi-core reads no Swagger. Every scheme in the one such document is OAuth.
        schemes = {name: {"type": "oauth2", "flows": {}} for name in document.get("securityDefinitions", {})}
        document = {"openapi": "3.0.3", "components": {"securitySchemes": schemes}}
        operation = from_swagger(operation)
    return {**document, "servers": [{"url": url}], "paths": {path.partition("?")[0]: {method: operation}}}


def from_swagger(operation: Json) -> Json:
    parameters, properties, required = [], {}, []
    for old in operation["parameters"]:
        schema = {key: value for key, value in old.items() if key not in NOT_SCHEMA}
        if old["in"] == "formData":
            properties[old["name"]] = schema
            required += [old["name"]] if old.get("required") else []
        else:
            parameters.append({**old, "schema": schema, "explode": old.get("collectionFormat") == "multi"})
    form = {"schema": {"type": "object", "properties": properties, "required": required}}
    body = {"required": bool(required), "content": {"application/x-www-form-urlencoded": form}}
    return {**operation, "parameters": parameters} | ({"requestBody": body} if properties else {})
