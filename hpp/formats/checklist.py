"""A Markdown checklist as work items.

- [ ] cart: Add a cart
  - after: catalogue
  - scope: shop/**
  - Any other nested bullet is an acceptance criterion.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from hpp.formats.documents import bad_file
from hpp.formats.table import folded

_BULLET = re.compile(
    r"(\s*)(?:[-*+\N{BULLET}]|\d+[.)])\s+(?:\[\s*([-xX~/?!>]?)\s*\](?:\s+|$))?(.*)"
)
_LABEL = re.compile(r"[*`]*(\w[\w.-]*|depends on)[*`]*\s?:[*`]*\s+(.*)", re.IGNORECASE)
_FIELDS = {
    "after": "depends_on",
    "depends_on": "depends_on",
    "scope": "scope",
    "tier": "tier",
    "accept": "acceptance",
    "acceptance": "acceptance",
}


def parse(text: str, source: str) -> tuple[list[str], list[dict[str, Any]]]:
    """The place and the fields of each unticked box. A ticked one is done, and is left out."""
    boxes: list[tuple[str, bool, dict[str, Any]]] = []
    depth = None
    for number, indent, box, words in _bullets(unicodedata.normalize("NFC", text)):
        if depth is not None and indent > depth:
            _add_field(boxes[-1][2], words)
        elif box is None:
            depth = None
        elif box not in ("", "x", "X"):
            raise bad_file(source, f"line {number}: write [ ] or [x] in place of [{box}]")
        elif not words:
            raise bad_file(source, f"line {number}: this item has no title")
        else:
            depth = indent
            boxes.append((f"line {number}", bool(box), _item(words)))
    done = {row["id"] for _, ticked, row in boxes if ticked}
    for _, _, row in boxes:
        row["depends_on"] = [name for name in row.get("depends_on", []) if name not in done]
    left = [(place, row) for place, ticked, row in boxes if not ticked]
    return [place for place, _ in left], [row for _, row in left]


def _bullets(text: str) -> Iterator[tuple[int, int, str | None, str]]:
    """Line number, indent, box and words of each bullet. Other text comes as an outermost one."""
    blanked = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda found: "\n" * found[0].count("\n"), text)
    bullets: list[tuple[int, int, str | None, list[str]]] = []
    fence = ""
    for number, line in enumerate(re.split(r"\r\n?|\n", blanked), 1):
        words = line.strip()
        if fence or words.startswith(("```", "~~~")):
            fence = "" if fence and words.startswith(fence) else fence or words[:3]
        elif found := _BULLET.match(line):
            bullets.append((number, len(found[1].expandtabs(4)), found[2], [found[3].strip()]))
        elif words and line[0].isspace() and bullets:
            bullets[-1][3].append(words)
        elif words:
            bullets.append((number, -1, None, []))
    return ((number, indent, box, " ".join(words)) for number, indent, box, words in bullets)


def _item(words: str) -> dict[str, Any]:
    if label := _LABEL.fullmatch(words):
        return {"id": label[1], "title": label[2]}
    return {"id": "-".join(re.findall(r"\w+", words.casefold()))[:60].rstrip("-"), "title": words}


def _add_field(row: dict[str, Any], words: str) -> None:
    label = _LABEL.fullmatch(words)
    field = _FIELDS.get(folded(label[1])) if label else None
    if not label or not field:
        row.setdefault("acceptance", []).append(words)
    elif field == "tier":
        row[field] = label[2].strip("`")
    elif field == "acceptance":
        row.setdefault(field, []).append(label[2])
    else:
        # A comma inside braces belongs to a glob.
        values = re.findall(r"(?:\{[^{}]*\}|[^,])+", label[2])
        row.setdefault(field, []).extend(each.strip().strip("`") for each in values)
