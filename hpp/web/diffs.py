"""A patch as files and numbered lines, within what a page can show."""

import re
from typing import NamedTuple

MOST_FILES, MOST_LINES, _LONGEST_LINE = 300, 3000, 1000
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "add", "-": "del", " ": "same"}
# What a file's header says again, or says only to git.
_NOISE = ("index ", "--- ", "+++ ")


class Line(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    text: str


class File(NamedTuple):
    path: str
    added: int
    removed: int
    lines: list[Line]
    left_out: int


class Diff(NamedTuple):
    files: list[File]
    left_out: int


def parse(patch: str) -> Diff:
    # Git ends lines with \n alone, and starts each line of content with a mark.
    parts = f"\n{patch}".split("\ndiff --git ")[1:]
    files, room = [], MOST_LINES
    for part in parts[:MOST_FILES]:
        # No one file, such as a lock file, may crowd out the rest.
        files.append(_file(part, min(room, MOST_LINES // min(len(parts), 3))))
        room -= len(files[-1].lines)
    return Diff(files, len(parts) - len(files))


def _file(part: str, room: int) -> File:
    names, *rows = part.removesuffix("\n").split("\n")
    start = next((at for at, row in enumerate(rows) if row.startswith("@@")), len(rows))
    notes, body = [row for row in rows[:start] if not row.startswith(_NOISE)], rows[start:]
    moved = [row.split(" ", 2)[2] for row in notes if row.startswith("rename ")]
    path = " → ".join(moved) or re.sub(r'^("?)a/', r"\1", names[: len(names) // 2])
    lines = [Line("note", None, None, note) for note in notes]
    old = new = 0
    for row in body[:room]:
        if hunk := _HUNK.match(row):
            old, new = map(int, hunk.groups())
        kind = _KINDS.get(row[:1], "note")
        was, now = kind in ("del", "same"), kind in ("add", "same")
        shown = row if len(row) <= _LONGEST_LINE else f"{row[:_LONGEST_LINE]} … (cut short)"
        lines.append(Line(kind, old if was else None, new if now else None, shown.rstrip("\r")))
        old, new = old + was, new + now
    marks = [row[:1] for row in body]
    return File(path, marks.count("+"), marks.count("-"), lines, max(len(body) - room, 0))
