"""Which items' statements a range check has to read, going by what they claim unchecked.

A claim can only add to what is read. A search counts once it has had every statement that could
have changed its verdict.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from hpp.app.exchange import Items
from hpp.errors import Refusal
from hpp.protocol.covering import Files, Reach
from hpp.protocol.statement import Claim
from hpp.repo.overlays import Overlays

# A change that has landed covers nothing. It is read only to tell an author that it is used up.
_MOST_LANDED = 200
_COMMITS_A_CLAIM = 10


class _Circles(NamedTuple):
    likely: frozenset[str]
    touching: frozenset[str]
    everything: frozenset[str]


class Shortlist:
    """`trees` are those of the range's commits, and `goal` is what it changes on the `target`.

    Anyone can claim a tree that git fails on, or gives no answer for. Then every answer is None.
    """

    def __init__(
        self,
        overlays: Overlays,
        claims: Iterable[Claim],
        goal: Files,
        trees: Container[str],
        target: str,
    ) -> None:
        self._overlays, self._goal, self._trees = overlays, goal, trees
        is_id = re.compile(f"[0-9a-f]{{{len(overlays.empty)}}}").fullmatch
        named = {c for c in claims if is_id(c.tree) and (not c.base or is_id(c.base))}
        many = target and len(named) > _MOST_LANDED
        line = overlays.line(target, _COMMITS_A_CLAIM * len(named)) if many else []
        self._landed = _landed(named, line)
        # The tree of the base of each claim that git has both ends of.
        self._bases: dict[Claim, str] | None = None
        with suppress(Refusal, ValueError):
            rest, trees_of = named.difference(self._landed), dict(line)
            known = overlays.bases({(each.base, each.tree) for each in rest})
            self._bases = {c: known[c.base, c.tree][0] for c in rest if (c.base, c.tree) in known}
            self._bases |= {each: trees_of[each.base] for each in self._landed}

    @property
    def likely(self) -> Items:
        return self._circles and self._circles.likely

    def widened(self, items: frozenset[str], reach: Reach, tried: set[str]) -> Items:
        """The same items, if a search that went that far and applied those trees lacked none."""
        if not (circles := self._circles):
            return None
        if reach >= Reach.TOUCHING and not circles.touching <= items:
            return items | circles.touching
        if reach == Reach.ALL:
            items |= circles.everything
        return self.with_those_above(items, tried)

    def with_those_above(self, items: frozenset[str], lower: set[str]) -> Items:
        """With every item that was built, directly or not, on one of these trees."""
        if self._bases is None:
            return None
        stacked = defaultdict(list)
        for claim, base in self._bases.items():
            stacked[base].append(claim)
        trees, above = list(lower), set()
        for tree in trees:
            for claim in stacked.pop(tree, ()):
                above.add(claim.item)
                trees.append(claim.tree)
        return items | above

    @cached_property
    def _circles(self) -> _Circles | None:
        if (bases := self._bases) is None:
            return None
        old = {each for each in self._landed[_MOST_LANDED:] if each.tree not in self._trees}
        claims, goal = [each for each in bases if each not in old], self._goal
        try:
            edits = self._overlays.among([(bases[each], each.tree) for each in claims], goal)
        except (Refusal, ValueError):
            return None
        likely, touching, everything = set(), set(), frozenset(each.item for each in claims)
        for claim, files in zip(claims, edits, strict=True):
            if claim.tree in self._trees or any(goal[path] == new for path, new in files.items()):
                likely.add(claim.item)
            if files:
                touching.add(claim.item)
        # Where most items touch these files, a search among them saves too little.
        is_most = 2 * len(touching) > len(everything)
        return _Circles(
            frozenset(likely), everything if is_most else frozenset(touching), everything
        )


def _landed(claims: Iterable[Claim], line: list[tuple[str, str]]) -> list[Claim]:
    """Those whose base the target had, and later their very tree. The newest come first."""
    age_of_commit = {commit: age for age, (commit, _) in enumerate(line)}
    age_of_tree = {tree: age for age, (_, tree) in reversed(list(enumerate(line)))}
    aged = (
        (age_of_tree[each.tree], each)
        for each in claims
        if age_of_tree.get(each.tree, len(line)) < age_of_commit.get(each.base, 0)
    )
    return [claim for _, claim in sorted(aged)]
