"""Keeping the words of users and agents inert where hpp shows them."""

# Control characters move the cursor, and the bidirectional marks reorder what a person reads.
_ACTIVE = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ONE_LINE = {code: repr(chr(code))[1:-1] for code in _ACTIVE}
_MANY_LINES = {code: shown for code, shown in _ONE_LINE.items() if chr(code) not in "\n\t"}
_MARKDOWN = {ord(mark): f"&#{ord(mark)};" for mark in "\\`*_[]<>|&#!~@$"}


def line(text: str) -> str:
    """Text that stays on one line of a terminal."""
    return text if text.isprintable() else text.translate(_ONE_LINE)


def block(text: str) -> str:
    """Text that may span lines of a terminal, but cannot steer it."""
    return text.translate(_MANY_LINES)


def markdown(text: str) -> str:
    return line(text).translate(_MARKDOWN)


def markdown_table(*rows: "list[str] | tuple[str, ...]") -> str:
    """The first row is the header."""
    header, *body = ([markdown(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def mermaid(text: str) -> str:
    """Text for use inside a quoted Mermaid label."""
    return "".join(c if c.isalnum() or c in " .,-/" else f"#{ord(c)};" for c in line(text))


def listed(names: "list[str] | tuple[str, ...]", most: int = 10) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(word: str, known: "list[str] | tuple[str, ...]") -> str:
    """A clause that names the known word closest to a mistyped one, if any is close."""
    import difflib

    by_case = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(word.casefold(), by_case, n=1)
    return f" (did you mean {by_case[close[0]]}?)" if close else ""


def gist(data: "dict[str, object]") -> str:
    """The few words of an event's data that say most about it."""
    inner = data.get("spec") or data.get("review") or {}
    said = {**(inner if isinstance(inner, dict) else {}), **data}
    names = ("commit", "effort", "ending", "title", "text", "note", "reason", "failure")
    return " ".join(
        str(said[name])[: 12 if name == "commit" else 200] for name in names if said.get(name)
    )
