"""Which items' statements a range check has to read, going by what they claim unchecked.

A claim can only add to what is read. A search counts once it has had every statement that could
have changed its course, so it ends as it would have with all of them.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress

from hpp.errors import Refusal
from hpp.protocol.covering import Files, Reach
from hpp.protocol.statement import Claim
from hpp.repo.overlays import Overlays


class Shortlist:
    """`trees` are those of the range's commits, and `goal` is what the range changes."""

    def __init__(
        self, overlays: Overlays, claims: Iterable[Claim], goal: Files, trees: Container[str]
    ) -> None:
        is_id = re.compile(f"[0-9a-f]{{{len(overlays.empty)}}}").fullmatch
        every = set(claims)
        self.everything = frozenset(each.item for each in every)
        self.likely = self._touching = self.everything
        self._stacked: dict[str, list[Claim]] = defaultdict(list)
        named = [c for c in every if is_id(c.tree) and (not c.base or is_id(c.base))]
        # Anyone can claim a tree that git fails on, or gives no answer for.
        with suppress(Refusal, ValueError):
            bases = overlays.bases({(each.base, each.tree) for each in named})
            whole = [each for each in named if (each.base, each.tree) in bases]
            pairs = [(bases[each.base, each.tree][0], each.tree) for each in whole]
            likely, touching = set(), set()
            for claim, pair, files in zip(whole, pairs, overlays.among(pairs, goal), strict=True):
                self._stacked[pair[0]].append(claim)
                if claim.tree in trees or any(goal[path] == new for path, new in files.items()):
                    likely.add(claim.item)
                if files:
                    touching.add(claim.item)
            self.likely = frozenset(likely)
            # Where most items touch these files, a search among them saves too little.
            if 2 * len(touching) <= len(self.everything):
                self._touching = frozenset(touching)

    def widened(self, items: frozenset[str], reach: Reach, tried: set[str]) -> frozenset[str]:
        """The same items, if a search that went that far and applied those trees lacked none."""
        if reach >= Reach.TOUCHING and not self._touching <= items:
            return items | self._touching
        if reach == Reach.ALL:
            return self.everything
        trees, seen, above = list(tried), set(tried), set()
        for tree in trees:
            for claim in self._stacked.get(tree, ()):
                above.add(claim.item)
                trees += [claim.tree] * (claim.tree not in seen)
                seen.add(claim.tree)
        return items | above
