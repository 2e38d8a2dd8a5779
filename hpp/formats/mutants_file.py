"""Declared mutants: a list, or a table with the list under `mutants`."""

import posixpath
from typing import Any

from hpp.formats import documents
from hpp.formats.table import Table
from hpp.protocol.mutants import Mutant

MOST_MUTANTS = 10_000

_KEYS = ("id", "file", "find", "replace", "occurrence", "line", "column", "description")


def load(path: str) -> list[Mutant]:
    return read(documents.load(path), path)


def parse(content: bytes, path: str) -> list[Mutant]:
    text = documents.decode(content, path)
    return read(documents.parse(text, documents.syntax_of(path), path), path)


def read(value: Any, source: str) -> list[Mutant]:
    fields = {"mutants": value} if isinstance(value, list) else value
    rows = Table(fields, ("mutants", "schema", "name", "description"), source).items("mutants")
    if len(rows) > MOST_MUTANTS:
        raise documents.bad_file(source, f"it has more than the limit of {MOST_MUTANTS:,} mutants")
    mutants: dict[str, Mutant] = {}
    for number, row in enumerate(rows, 1):
        table = Table(row, _KEYS, source, f"mutant {number}")
        mutant = Mutant(
            table.text("id", str(number)),
            _path(table),
            _code(table, "find"),
            _code(table, "replace"),
            _whole(table, "occurrence", 1) or 0,
            _whole(table, "line", 1) or 0,
            _whole(table, "column", 0),
        )
        if not mutant.find:
            raise table.error("find", "this is empty")
        if mutant.column is not None and not mutant.line:
            raise table.error("column", "this needs a `line`")
        if mutants.setdefault(mutant.id, mutant) is not mutant:
            raise table.error("", f"the id {mutant.id} is used twice")
    return list(mutants.values())


def _path(table: Table) -> str:
    path = posixpath.normpath(table.text("file").replace("\\", "/"))
    if path.split("/")[0] in ("", "..", ".git") or "\0" in path:
        raise table.error("file", f"{path!r} is not a path from the top of the repository")
    return path


def _code(table: Table, key: str) -> str:
    """Spaces count here, so nothing is stripped."""
    value = table.raw(key)
    if value is None:
        raise table.error(key, 'this is missing (write "" for no text)')
    return value if isinstance(value, str) else table.as_text(value, key)


def _whole(table: Table, key: str, least: int) -> int | None:
    if (value := table.raw(key)) is None:
        return None
    digits = str(value).strip().removesuffix(".0")
    if not digits.isdecimal() or len(digits) > 9 or int(digits) < least:
        raise table.error(key, f"expected a whole number from {least} up, not {value!r:.60}")
    return int(digits)
