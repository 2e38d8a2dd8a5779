"""The data in rules/policy/, each file read when it is first needed."""

from __future__ import annotations

import json
from functools import cache

from hpp import data

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    Entry: TypeAlias = dict[str, Any]


@cache
def table(name: str) -> Entry:
    loaded: Entry = json.loads(data.read(f"rules/policy/{name}.json"))
    return loaded


@cache
def by_name(name: str) -> dict[str, Entry]:
    """A table whose keys each list several names, with one key for each name."""
    return {each: entry for names, entry in table(name).items() for each in names.split()}


def names(entry: Entry, key: str) -> list[str]:
    """The tables write a list of words as one string."""
    listed: str = entry.get(key, "")
    return listed.split()
