"""What agents answer. Unlike a user's file, an answer cannot be sent back over an unknown key."""

import json
import re
from typing import Any

from hpp.protocol.work import Finding, Severity

# Each opening brace is tried as the start of the object, so hostile text must not offer too many.
_MOST_STARTS = 2000
_MILDER: dict[str, Severity] = {
    **dict.fromkeys(("medium", "moderate", "warning", "p2"), "medium"),
    **dict.fromkeys(("low", "minor", "nit", "info", "note", "suggestion", "p3"), "low"),
}


def closing_object(answer: str) -> dict[str, Any]:
    """The JSON object that an answer ends in, inside a code fence or not. Raises ValueError."""
    text = answer.rstrip().removesuffix("```").rstrip()
    decoder, start = json.JSONDecoder(object_pairs_hook=_once_each), len(text)
    for _ in range(_MOST_STARTS if text.endswith("}") else 0):
        if (start := text.rfind("{", 0, start)) < 0:
            break
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        # The last value inside an object that was cut short is not the answer.
        if end == len(text) and not re.search(r'"\s*:[\s\[]*\Z', text[max(start - 200, 0) : start]):
            return dict(value)
    raise ValueError("the answer does not end in a JSON object")


def verdict_in(answer: str) -> tuple[str, tuple[Finding, ...]]:
    """Raises ValueError unless the answer ends in a verdict."""
    fields = _folded(closing_object(answer))
    verdict, rows = str(fields.get("verdict")).strip().casefold(), fields.get("findings") or []
    if verdict not in ("pass", "fail") or not isinstance(rows, list):
        raise ValueError('the answer has no "verdict" of pass or fail with a list of "findings"')
    return verdict, tuple(map(_finding, rows))


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len({key.casefold() for key, _ in pairs}) < len(pairs):
        raise ValueError("a key is given twice")
    return dict(pairs)


def _folded(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.casefold(): value for key, value in fields.items()}


def _finding(row: Any) -> Finding:
    """A severity that we do not know counts as high, so that no wording can play it down."""
    fields = _folded(row) if isinstance(row, dict) else {"claim": row}
    said = (fields.get(key) for key in ("claim", "message", "title", "summary", "description"))
    claim = ": ".join(str(each) for each in said if each) or json.dumps(row)
    unrated = "p0" if re.match(r"\W*(p[01]|high|critical|blocker)\b", claim, re.I) else "medium"
    severity = _MILDER.get(str(fields.get("severity") or unrated).strip().casefold(), "high")
    line = str(fields.get("line"))
    return Finding(
        claim,
        severity,
        str(fields.get("file") or fields.get("path") or ""),
        int(line) if re.fullmatch(r"[0-9]{1,9}", line) else None,
        fix=str(fields.get("fix") or ""),
    )
