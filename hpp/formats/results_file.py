"""What `hpp benchmark --json` or `hpp eval run --json` printed."""

from typing import Any

from hpp.formats import documents


def _object(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(items: object) -> dict[str, Any]:
    return {"type": "array", "items": items}


_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}
_STATUS = {"enum": ["pass", "fail", "instrument-failure"]}
_RUN = {"status": _STATUS, "detail": _TEXT}
_PAIR = _object(**_RUN, positive=_object(status=_STATUS), negative=_object(status=_STATUS))
_ROWS = {
    "controls": _object(id=_TEXT, subject=_TEXT, claim=_TEXT, code=_TEXT, runs=_list(_PAIR)),
    "cases": _object(id=_TEXT, runs=_list(_object(**_RUN))),
}
_TOTALS = {
    "k": _NUMBER,
    "pass_at_k": _NUMBER,
    "pass_hat_k": _NUMBER,
    "seconds": _NUMBER,
    "suite_sha256": _TEXT,
    "gate": _object(passed={"type": "boolean"}),
}


def load(path: str) -> dict[str, Any]:
    """A program wrote it, so keys that are not shown are let be."""
    from jsonschema import Draft202012Validator

    found = documents.parse(documents.read_text(path), "json", path)
    rows = "cases" if isinstance(found, dict) and "cases" in found else "controls"
    schema = _object(**_TOTALS, **{rows: _list(_ROWS[rows])})
    if error := next(Draft202012Validator(schema).iter_errors(found), None):
        why = f"not what `hpp benchmark --json` prints: {error.json_path}: {error.message:.100}"
        raise documents.bad_file(path, why)
    return dict(found)
