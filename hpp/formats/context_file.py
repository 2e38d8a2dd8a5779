"""Blocks of context. The same file serves as the sources that a text may cite."""

from hpp.formats import fields

_BLOCK_KEYS = ("source", "priority", "content")
_SOURCE_KEYS = ("id", "text", "priority", "title", "url")


def blocks(path: str) -> list[tuple[str, float, str]]:
    """Each block's source, priority and content."""
    return [
        (
            row.text("source"),
            fields.amount(row, "priority", -1e9) or 0,
            fields.prose(row, "content"),
        )
        for row in fields.rows(path, "blocks", _BLOCK_KEYS, {"id": "source", "text": "content"})
    ]


def source_ids(path: str) -> list[str]:
    aliases = {"source": "id", "content": "text"}
    return [row.text("id") for row in fields.rows(path, "sources", _SOURCE_KEYS, aliases)]
