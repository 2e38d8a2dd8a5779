"""Where the items that live lanes hold get in each other's way."""

from collections.abc import Iterator
from itertools import permutations
from typing import TypedDict

from hpp.instruments.territories import overlaps
from hpp.protocol import scope
from hpp.protocol.records import Item
from hpp.protocol.standing import Standing


class Collision(TypedDict):
    items: list[str]
    lanes: list[str]
    paths: list[str]


class Clash(TypedDict):
    # `changed` by both, `reserved` by both, or a `trespass` of the first on the second's scope.
    kind: str
    lanes: list[str]
    items: list[str]
    paths: list[str]


def reserved(item: Item) -> tuple[str, ...]:
    """A pinned item has no files left to edit, and so reserves nothing."""
    return () if item.pinned else item.spec.scope


def collisions(live: list[Standing]) -> Iterator[Collision]:
    """Files that two lanes have in fact both changed, rivals and stacked work aside."""
    by_path: dict[str, list[Item]] = {}
    for facts in (each.facts for each in live):
        for path in facts.bytes.paths if facts.bytes else ():
            by_path.setdefault(path, []).append(facts.item)
    found: dict[tuple[str, str], Collision] = {}
    for path, items in by_path.items():
        for place, one in enumerate(items):
            for other in items[place + 1 :]:
                if one.holder and other.holder and side_by_side(one, other):
                    lanes = [one.holder.lane, other.holder.lane]
                    empty: Collision = {"items": [one.id, other.id], "lanes": lanes, "paths": []}
                    found.setdefault((one.id, other.id), empty)["paths"].append(path)
    yield from found.values()


def side_by_side(one: Item, other: Item) -> bool:
    rivals = one.contest and one.contest == other.contest
    in_turn = one.id in other.spec.depends_on or other.id in one.spec.depends_on
    same_lane = one.holder and other.holder and one.holder.lane == other.holder.lane
    return not (rivals or in_turn or same_lane or one.worktree == other.worktree)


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
