"""Editing JSON as text, so that a user's layout and comments stay exactly as they were."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hpp.formats import documents

# Gemini CLI allows comments in its settings.
_TOKEN = re.compile(
    r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)|[\[\]{}]|[^\s\ufeff\[\]{},:"/]+', re.S
)


class Node(NamedTuple):
    """`lead` is where its key begins, or where it does if it has none."""

    key: str
    lead: int
    start: int
    end: int
    children: list["Node"]

    def child(self, key: str) -> "Node | None":
        return next((each for each in self.children if each.key == key), None)


def value(text: str, source: str) -> Any:
    plain = _TOKEN.sub(lambda token: re.sub(r".", " ", token[0]) if token[1] else token[0], text)
    return documents.parse(plain.removeprefix("\ufeff"), "json", source)


def tree(text: str) -> Node:
    """Of text that `value` has accepted."""
    tokens = (token for token in _TOKEN.finditer(text) if not token[1])
    return _node(None, next(tokens), tokens)


def _node(key: re.Match[str] | None, first: re.Match[str], rest: Iterator[re.Match[str]]) -> Node:
    last, children = first, []
    while first[0] in ("{", "[") and (last := next(rest))[0] not in ("}", "]"):
        is_member = first[0] == "{"
        children.append(_node(last, next(rest), rest) if is_member else _node(None, last, rest))
    name = json.loads(key[0]) if key else ""
    return Node(name, (key or first).start(), first.start(), last.end(), children)


def appended(text: str, parent: Node, key: str, new: object) -> str:
    """With one more member, or with one more item if `key` is empty."""
    outer, newline = _margin(text, parent.lead), "\r\n" if "\r\n" in text else "\n"
    margin = outer + _step(text)
    addition = (
        newline + margin + (f"{json.dumps(key)}: " if key else "") + _shown(text, new, margin)
    )
    if parent.children:
        at = parent.children[-1].end
        return f"{text[:at]},{addition}{text[at:]}"
    at = parent.start + 1
    closing = "" if "\n" in text[at : parent.end] else newline + outer
    return text[:at] + addition + closing + text[at:]


def replaced(text: str, node: Node, new: object) -> str:
    return text[: node.start] + _shown(text, new, _margin(text, node.lead)) + text[node.end :]


def removed(text: str, parent: Node, node: Node) -> str:
    """Undoes `appended`. Comments beside the node stay."""
    before, after = text[: node.lead], text[node.end :]
    # The line break after a comment has to stay.
    if not any(t[1] and t.end() >= len(before.rstrip()) for t in _TOKEN.finditer(before)):
        before = before.rstrip()
    if (place := parent.children.index(node)) > 0:
        at = parent.children[place - 1].end
        return before[:at] + _without_comma(before[at:]) + after
    return before + (_without_comma(after) if parent.children[1:] else after)


def _without_comma(text: str) -> str:
    return re.sub(r"(?s)\A((?:\s|//[^\r\n]*|/\*.*?\*/)*+),", r"\1", text)


def _shown(text: str, new: object, margin: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    return json.dumps(new, indent=_step(text)).replace("\n", newline + margin)


def _step(text: str) -> str:
    return found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]
