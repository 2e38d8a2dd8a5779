"""Which of many holders' globs can cover the same path."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from hpp.errors import refuse
from hpp.protocol import scope

MOST_PAIRS = 100_000

Claim = tuple[str, str]
"""A holder and one of its globs."""


def overlaps(territories: Mapping[str, Sequence[str]]) -> dict[tuple[str, str], list[str]]:
    """For each two holders that meet, in order of name, the globs that do."""
    found: dict[tuple[str, str], set[str]] = {}
    for (one, a), (other, b) in _near(territories):
        if one != other and scope.overlap([a], [b]):
            found.setdefault((min(one, other), max(one, other)), set()).update((a, b))
    return {pair: sorted(found[pair]) for pair in sorted(found)}


def _near(territories: Mapping[str, Sequence[str]]) -> Iterator[tuple[Claim, Claim]]:
    """Two globs can meet only if the fixed folders of one begin those of the other."""
    under: dict[tuple[str, ...], list[Claim]] = {}
    for holder, globs in territories.items():
        for glob in globs:
            fixed = takewhile(
                lambda name: name and not re.search(r"[*?\[{]", name), glob.split("/")
            )
            under.setdefault(tuple(fixed), []).append((holder, glob))
    groups = [
        (claims, under.get(folders[:depth], []))
        for folders, claims in under.items()
        for depth in range(len(folders) + 1)
    ]
    if sum(len(inner) * len(outer) for inner, outer in groups) > MOST_PAIRS + len(under):
        message = f"more than the limit of {MOST_PAIRS:,} pairs of territories share a folder"
        raise refuse("too-many-overlaps", message, "hpp map lane --help")
    return ((one, other) for inner, outer in groups for one in inner for other in outer)
