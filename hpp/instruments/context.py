"""Fitting whole blocks of text into a budget. Hooks use this, so its imports stay light."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from hpp import secrets
from hpp.errors import Unmet, require

SEPARATOR = "\n\n"
USUAL_BUDGET = 16_000


class Block(NamedTuple):
    source: str
    priority: float
    content: str


class Entry(TypedDict):
    source: str
    priority: float
    chars: int
    sha256: str


class Compiled(TypedDict):
    budget: int
    used: int
    included: list[Entry]
    omitted: list[Entry]
    text: str
    sha256: str


def compile_blocks(blocks: Iterable[Block], budget: int) -> Compiled:
    """Highest priority first, and equal ones in the order given.

    The text, separators included, has at most `budget` characters. A block that does not fit is
    left out whole, and later ones may still get in. A secret in any block refuses them all.
    """
    ordered = sorted(blocks, key=lambda block: -block.priority)
    require(unmet for block in ordered for unmet in _secrets_in(block))
    included: list[Entry] = []
    omitted: list[Entry] = []
    pieces: list[str] = []
    used = 0
    for source, priority, content in ordered:
        cost = len(content) + (len(SEPARATOR) if pieces and content else 0)
        fits = used + cost <= budget
        (included if fits else omitted).append(
            Entry(source=source, priority=priority, chars=len(content), sha256=_sha256(content))
        )
        if fits and content:
            pieces.append(content)
            used += cost
    text = SEPARATOR.join(pieces)
    return Compiled(
        budget=budget,
        used=used,
        included=included,
        omitted=omitted,
        text=text,
        sha256=_sha256(text),
    )


def _secrets_in(block: Block) -> Iterable[Unmet]:
    if kinds := secrets.find(f"{block.source}\n{block.content}"):
        message = (
            f"the block {secrets.scrub(block.source)!r} holds a secret ({', '.join(kinds)}):"
            " take it out"
        )
        yield Unmet("secret-in-context", message, "hpp context compile --help")


def _sha256(text: str) -> str:
    # JSON, and file names that are not UTF-8, can both carry lone surrogates.
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
