"""More kinds of value out of a `Table`: bounded numbers, times, digests and rows."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hpp.formats import documents, times
from hpp.formats.table import Table


def given(table: Table, key: str) -> bool:
    return table.raw(key) not in (None, "")


def as_amount(table: Table, value: Any, key: str, low: float, high: float) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not low <= number <= high:
        raise table.error(key, f"expected a number from {low:g} to {high:g}, not {value!r:.60}")
    return int(number) if number.is_integer() else number


def amount(table: Table, key: str, low: float = 0, high: float = 1e9) -> float | None:
    return as_amount(table, table.raw(key), key, low, high) if given(table, key) else None


def time(table: Table, key: str) -> float | None:
    try:
        return times.seconds(table.raw(key)) if given(table, key) else None
    except ValueError as error:
        raise table.error(key, str(error)) from error


def is_sha256(word: str) -> bool:
    return re.fullmatch(r"[0-9a-fA-F]{64}", word) is not None


def sha256(table: Table, key: str, default: str | None = None) -> str:
    word = table.text(key, default).lower().removeprefix("sha256:")
    if word != default and not is_sha256(word):
        raise table.error(key, f"expected 64 hexadecimal digits, not {word!r:.80}")
    return word


def prose(table: Table, key: str) -> str:
    """Text exactly as it was written, white space included."""
    value = table.raw(key)
    return value if isinstance(value, str) else table.text(key)


def rows(
    path: str, name: str, known: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Iterator[Table]:
    """The tables of a file that is a list, or that has the list under `name`, as TOML must."""
    value = documents.load(path)
    if not isinstance(value, list):
        value = Table(value, (name, "schema", "version"), path).items(name)
    return numbered(value, name.removesuffix("s"), known, path, aliases)


def numbered(
    values: Sequence[object],
    what: str,
    known: Sequence[str],
    source: str,
    aliases: Mapping[str, str] | None = None,
) -> Iterator[Table]:
    """Where the tables have an `id`, no two may share it."""
    seen = set()
    for number, value in enumerate(values, 1):
        table = Table(value, known, source, f"{what} {number}", aliases)
        if "id" in known:
            if (name := table.text("id")) in seen:
                raise table.error("", f"the id {name!r} is used twice")
            seen.add(name)
        yield table
