"""The places in a file that hpp may fill. `cut` gives back the text that `put` was given.

`undo` is what `put` notes about a file so that `cut` can do that, in any clone.
"""

import json
import re
from typing import Any, Literal, NamedTuple

from hpp.formats.documents import bad_file
from hpp.install import json_text
from hpp.install.json_text import Node
from hpp.protocol.canonical import sha256

Kind = Literal["file", "block", "setting", "hook"]
Undo = dict[str, str]

OUR_HOOK = re.compile(r"\bhpp\b.* hook (claude-code|codex|gemini)\b")


class Slot(NamedTuple):
    """A whole file, a marked block, a JSON key, or hpp's entry in a JSON list of hooks.

    `name` is the block's, or the keys with `/` between them.
    """

    path: str
    kind: Kind
    name: str = ""


class Piece(NamedTuple):
    """A new block goes after the first match of the pattern `after`, or else at the end."""

    slot: Slot
    content: str
    after: str = ""
    executable: bool = False


def as_json(value: object) -> str:
    return json.dumps(value)


def digest(slot: Slot, content: str) -> str:
    """The same after git has changed the line endings, or a host has sorted the keys."""
    if slot.kind in ("setting", "hook"):
        content = json.dumps(json.loads(content), sort_keys=True)
    return sha256(content.replace("\r\n", "\n").encode(errors="surrogateescape"))[:16]


def read(text: str | None, slot: Slot) -> str | None:
    if text is None or slot.kind == "file":
        return text
    if slot.kind == "block":
        return found["content"] if (found := _block(text, slot)) else None
    _, node = _trail(text, slot)
    return as_json(json_text.value(text[node.start : node.end], slot.path)) if node else None


def put(text: str | None, piece: Piece, undo: Undo) -> str:
    if piece.slot.kind == "file":
        return piece.content
    return (_put_block if piece.slot.kind == "block" else _put_json)(text or "", piece, undo)


def cut(text: str, slot: Slot, undo: Undo) -> str | None:
    """Of a slot that `read` has found."""
    if slot.kind == "file":
        return None
    return (_cut_block if slot.kind == "block" else _cut_json)(text, slot, undo)


def without(text: str, slot: Slot) -> str:
    """The user's own part of a file."""
    return text if read(text, slot) is None else cut(text, slot, {}) or ""


def _marks(slot: Slot) -> tuple[str, str]:
    form = "<!-- hpp:{} {} -->" if slot.name.endswith(".md") else "# hpp:{} {}"
    return form.format("begin", slot.name), form.format("end", slot.name)


def _block(text: str, slot: Slot) -> re.Match[str] | None:
    begin, end = _marks(slot)
    body = rf"{re.escape(begin)}\r?\n(?P<content>.*?){re.escape(end)}(\r?\n|\Z)"
    found = re.search(body, text, re.S)
    if (text.count(begin), text.count(end)) != ((1, 1) if found else (0, 0)):
        raise bad_file(slot.path, f"it needs one line `{begin}` and then one `{end}`, or neither")
    return found


def _put_block(text: str, piece: Piece, undo: Undo) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    content = re.sub(r"\r?\n", newline, piece.content)
    if found := _block(text, piece.slot):
        return text[: found.start("content")] + content + text[found.end("content") :]
    anchor = re.search(piece.after, text) if piece.after else None
    at = anchor.end() if anchor else len(text)
    breaks = (not text[:at].endswith("\n")) + (not anchor) if at else 0
    undo[piece.slot.name] = "\n" * breaks
    begin, end = _marks(piece.slot)
    return f"{text[:at]}{newline * breaks}{begin}{newline}{content}{end}{newline}{text[at:]}"


def _cut_block(text: str, slot: Slot, undo: Undo) -> str:
    found = _block(text, slot)
    assert found
    before, after = text[: found.start()], text[found.end() :]
    breaks = len(undo.pop(slot.name, ""))
    # What the user has written below a block at the end must not join the line above it.
    if breaks == 2 and after[:1] not in ("", "\r", "\n"):
        breaks = 1
    return re.sub(rf"(\r?\n){{0,{breaks}}}\Z", "", before, count=1) + after


def commands_in(group: Any) -> list[str]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    rows = [each for each in hooks if isinstance(each, dict)] if isinstance(hooks, list) else []
    return [each["command"] for each in rows if isinstance(each.get("command"), str)]


def _keys(slot: Slot) -> list[str]:
    """Those of the containers above the slot."""
    keys = slot.name.split("/")
    return keys if slot.kind == "hook" else keys[:-1]


def _trail(text: str, slot: Slot) -> tuple[list[Node], Node | None]:
    """The containers above the slot, as far as they exist, and what is in the slot."""
    if not text.strip("\ufeff \t\r\n"):
        return [], None
    json_text.value(text, slot.path)
    keys, trail = _keys(slot), list[Node]()
    node: Node | None = json_text.tree(text)
    while node:
        is_last = len(trail) == len(keys)
        opener, kind = ("[", "a list") if is_last and slot.kind == "hook" else ("{", "an object")
        if text[node.start] != opener:
            raise bad_file(slot.path, f"{'.'.join(keys[: len(trail)]) or 'it'} must be {kind}")
        trail.append(node)
        if is_last and slot.kind == "hook":
            return trail, next((each for each in node.children if _is_ours(text, each)), None)
        if is_last:
            return trail, node.child(slot.name.rpartition("/")[2])
        node = node.child(keys[len(trail) - 1])
    return trail, None


def _is_ours(text: str, group: Node) -> bool:
    commands = commands_in(json_text.value(text[group.start : group.end], ""))
    return any(map(OUR_HOOK.search, commands))


def _put_json(text: str, piece: Piece, undo: Undo) -> str:
    slot, keys = piece.slot, _keys(piece.slot)
    trail, node = _trail(text, slot)
    if node:
        return json_text.replaced(text, node, json.loads(piece.content))
    place = "/" + "/".join(keys[: max(len(trail) - 1, 0)])
    if not trail:
        undo[place] = ""
        return _put_json(text + "{}\n", piece, undo)
    if not trail[-1].children:
        undo.setdefault(place, text[trail[-1].start : trail[-1].end])
    if len(trail) > len(keys):
        key = "" if slot.kind == "hook" else slot.name.rpartition("/")[2]
        return json_text.appended(text, trail[-1], key, json.loads(piece.content))
    undo["/" + "/".join(keys[: len(trail)])] = ""
    empty: object = [] if slot.kind == "hook" and len(trail) == len(keys) else {}
    return _put_json(json_text.appended(text, trail[-1], keys[len(trail) - 1], empty), piece, undo)


def _cut_json(text: str, slot: Slot, undo: Undo) -> str:
    """A container that this leaves empty goes too if hpp made it, or else is as it once was."""
    trail, node = _trail(text, slot)
    assert node
    while trail:
        parent = trail.pop()
        place = "/" + "/".join(_keys(slot)[: len(trail)])
        if parent.children[1:] or place not in undo:
            return json_text.removed(text, parent, node)
        if former := undo.pop(place):
            return text[: parent.start] + former + text[parent.end :]
        node = parent
    return text[: node.start] + re.sub(r"\A\r?\n", "", text[node.end :])
