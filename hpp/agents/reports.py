"""Reading a host's JSON, whose shape may change with any release."""

import json
from typing import Any


def parsed(text: str) -> dict[str, Any]:
    """The object that the text ends in, which starts a line. Empty if there is none."""
    for start in (0, text.rfind("\n{") + 1):
        try:
            return part(json.loads(text[start:]))
        except (ValueError, RecursionError):
            continue
    return {}


def part(value: Any, *path: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {}
    return part(value.get(path[0]), *path[1:]) if path else value


def words(value: Any, key: str) -> str:
    found = part(value).get(key)
    return found if isinstance(found, str) else ""


def total(value: Any, *keys: str) -> int:
    return sum(n for n in map(part(value).get, keys) if isinstance(n, int) and n > 0)
