"""JSON Schemas in flow files, and values that arrive as text but are meant as something else."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from hpp import data

_LITERALS = """
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems
    maxItems minContains maxContains minProperties maxProperties uniqueItems deprecated readOnly
    writeOnly
""".split()  # noqa: SIM905
_SCHEMAS = """
    items prefixItems additionalItems unevaluatedItems contains additionalProperties
    unevaluatedProperties propertyNames not if then else allOf anyOf oneOf
""".split()  # noqa: SIM905
_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")


@cache
def shipped(name: str) -> dict[str, Any]:
    return dict(json.loads(data.read(f"manifest/schemas/{name}.json")))


def read(written: object, *, vetted: bool = False) -> dict[str, Any]:
    """A schema with its numbers and flags typed. Unless `vetted`, raises ValueError if invalid."""
    if not isinstance(written, dict):
        raise ValueError("expected a JSON Schema, such as {type: string}")
    schema: dict[str, Any] = _typed_schema(written)
    schema.pop("$schema", None)
    if vetted:
        return schema
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema: {error.message:.200}") from None
    if foreign := next((ref for ref in _references(schema) if not ref.startswith("#")), None):
        raise ValueError(f"the $ref {foreign!r} leaves the schema, and hpp fetches nothing")
    return schema


def check(value: object, schema: dict[str, Any], what: str) -> None:
    """Raises ValueError, naming the place."""
    if not schema:
        return
    from jsonschema import Draft202012Validator, exceptions
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # With a registry of its own, the validator cannot go to the network for a $ref.
        validator = Draft202012Validator(schema, registry=Registry())
        error = exceptions.best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError):
        raise ValueError(f"the schema of {what} has a $ref that leads nowhere") from None
    if error:
        place = ".".join([what, *map(str, error.absolute_path)])
        hint = error.schema.get("description") if isinstance(error.schema, dict) else None
        said = error.message.replace(repr(error.instance), f"{error.instance!r:.60}")
        raise ValueError(f"{place}: expected {hint}" if hint else f"{place}: {said:.300}")


def typed(value: Any, schema: Any) -> Any:
    """Text becomes a number, a flag, a list or an object where the schema asks for one."""
    if not isinstance(schema, dict):
        return value
    kinds = schema.get("type", "string")
    if isinstance(value, str) and "string" not in kinds:
        value = _literal(value)
    if isinstance(value, list):
        return [typed(each, schema.get("items")) for each in value]
    if isinstance(value, dict):
        return {key: typed(v, schema.get("properties", {}).get(key)) for key, v in value.items()}
    return value


def _literal(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        parsed = json.loads(value.lower() if value.lower() in ("true", "false") else value)
        json.dumps(parsed, allow_nan=False)
    except (ValueError, RecursionError):
        return value
    return parsed


def _typed_schema(written: Any) -> Any:
    if isinstance(written, list):
        return [_typed_schema(each) for each in written]
    if not isinstance(written, dict):
        return _literal(written)
    schema = dict(written)
    for key, value in written.items():
        if key in _LITERALS:
            schema[key] = _literal(value)
        elif key in _SCHEMAS:
            schema[key] = _typed_schema(value)
        elif key in _NAMED_SCHEMAS and isinstance(value, dict):
            schema[key] = {name: _typed_schema(each) for name, each in value.items()}
        elif key == "type":
            schema[key] = (
                [v or "null" for v in value] if isinstance(value, list) else value or "null"
            )
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if isinstance(allowed := schema.get("enum"), list):
        # YAML's `1` and `"1"` reach us alike. The schema's own type, if any, rules one out.
        meant = (_literal(each) for each in allowed if schema.get("type") != "string")
        schema["enum"] = [*allowed, *(each for each in meant if each not in allowed)]
    return schema


def _references(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        refs = (value.get("$ref"), value.get("$dynamicRef"))
        yield from (ref for ref in refs if isinstance(ref, str))
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _references(each)
