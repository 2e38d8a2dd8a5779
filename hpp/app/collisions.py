"""Where the items that live lanes hold get in each other's way."""

from collections.abc import Iterator
from itertools import permutations
from typing import TypedDict

from hpp.app.overview import collisions, side_by_side
from hpp.instruments.territories import overlaps
from hpp.protocol import scope
from hpp.protocol.records import Item
from hpp.protocol.standing import Standing


class Clash(TypedDict):
    # `changed` by both, `reserved` by both, or a `trespass` of the first on the second's scope.
    kind: str
    lanes: list[str]
    items: list[str]
    paths: list[str]


def reserved(item: Item) -> tuple[str, ...]:
    """A pinned item has no files left to edit, and so reserves nothing."""
    return () if item.pinned else item.spec.scope


def clashes(live: list[Standing]) -> Iterator[Clash]:
    for found in collisions(live):
        yield {"kind": "changed", **found}
    items = {each.facts.item.id: each.facts.item for each in live}
    shared = overlaps({name: reserved(item) for name, item in items.items()})
    for (a, b), globs in shared.items():
        yield from _clash("reserved", items[a], items[b], globs)
    for one, other in permutations((each.facts for each in live), 2):
        told = (min(one.item.id, other.item.id), max(one.item.id, other.item.id)) in shared
        if one.bytes and not told and (globs_held := reserved(other.item)):
            inside = set(one.bytes.paths).difference(scope.outside(globs_held, one.bytes.paths))
            inside.difference_update(other.bytes.paths if other.bytes else ())
            yield from _clash("trespass", one.item, other.item, sorted(inside))


def _clash(kind: str, one: Item, other: Item, paths: list[str]) -> Iterator[Clash]:
    if paths and one.holder and other.holder and side_by_side(one, other):
        lanes = [one.holder.lane, other.holder.lane]
        yield {"kind": kind, "lanes": lanes, "items": [one.id, other.id], "paths": paths}
