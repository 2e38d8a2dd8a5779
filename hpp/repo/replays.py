"""Whether a signed change has had its turn on the target branch.

Only the target's own history is asked, because a pull request's author can rewrite all else.
"""

from collections.abc import Iterable

from hpp.protocol.covering import Grant, Sides
from hpp.repo.overlays import Overlay, Overlays, Touch

_BEFORE, _AFTER = 0, 1
# Beyond this many commits, starting git is the smaller part of a merge.
_MOST_EXPECTED = 20


def _triples(grant: Grant, touch: Touch, watched: frozenset[str], side: int) -> list[Sides]:
    """For merging the change, file by file, into one side of a commit."""
    edits = ((p, grant.edits.get(p, ("", ""))) for p in watched.intersection(touch.edits))
    return [(old, touch.edits[path][side], new) for path, (old, new) in edits]


class Replays:
    def __init__(self, overlays: Overlays, tip: str) -> None:
        self._overlays, self._tip = overlays, tip
        self._touches: dict[tuple[str, frozenset[str]], list[Touch]] = {}
        self._trees: dict[str, str] = {"": overlays.empty}
        self.found: dict[Grant, str] = {}

    def spent_at(self, grant: Grant) -> str:
        """The commit since its base that took the change in, or first conflicted with it.

        A conflict counts because it is all that shows of a change which was squashed together
        with a later edit of the same lines.
        """
        if grant not in self.found:
            self.found[grant] = self._search(grant, frozenset(grant.edits))
        return self.found[grant]

    def met_by(self, grant: Grant) -> list[Touch]:
        """The commits since its base that changed its files."""
        return self._touching(grant.base, frozenset(grant.edits))

    def expect(self, grants: Iterable[Grant]) -> None:
        """One merge now, in place of two for each of these changes when it is asked about."""
        self._overlays.adds(
            sides
            for grant in grants
            for touch in self.met_by(grant)[:_MOST_EXPECTED]
            for side in (_BEFORE, _AFTER)
            for sides in _triples(grant, touch, frozenset(grant.edits), side)
        )

    def spent_under(self, grant: Grant, above: Iterable[Grant]) -> str:
        """The commit that took the change in together with a later one that undid part of it."""
        for upper in above:
            for touch in self.met_by(grant):
                if self.effect(grant, touch.commit, upper.tree) == {}:
                    self.found[grant] = touch.commit
                    return touch.commit
        return ""

    def effect(self, grant: Grant, commit: str, tree: str = "") -> dict[str, str] | None:
        if commit not in self._trees:
            self._trees[commit] = self._overlays.trees_and_times([commit])[commit][0]
        onto = Overlay(self._trees[commit], {})
        return self._overlays.carried(grant.base_tree, onto, tree or grant.tree)

    def _search(self, grant: Grant, watched: frozenset[str]) -> str:
        touches = self._touching(grant.base, watched)
        if same := next((each for each in touches if each.edits == grant.edits), None):
            return same.commit
        for touch in self._suspects(grant, touches, watched):
            after = self.effect(grant, touch.commit)
            if after and not watched.issuperset(after):  # One of its files was renamed.
                return self._search(grant, watched.union(after))
            if after == {} and self.effect(grant, touch.parent) != {}:
                return touch.commit
            if after is None and self.effect(grant, touch.parent) and self._is_main(grant, touch):
                return touch.commit
        return ""

    def _touching(self, base: str, paths: frozenset[str]) -> list[Touch]:
        if (base, paths) not in self._touches:
            moved_on = self._tip not in ("", base)
            found = self._overlays.touches(self._tip, base, sorted(paths)) if moved_on else []
            self._touches[base, paths] = [t for t in found if not paths.isdisjoint(t.edits)]
        return self._touches[base, paths]

    def _suspects(self, grant: Grant, touches: list[Touch], watched: frozenset[str]) -> list[Touch]:
        """Leaves out, with one merge for all, the commits that only edit other lines, and those
        with which the change conflicts as it did with their parents."""
        after = [_triples(grant, touch, watched, _AFTER) for touch in touches]
        adds = self._overlays.adds(sides for row in after for sides in row)
        suspects = []
        for touch, row in zip(touches, after, strict=True):
            if not all(map(adds.get, row)):
                clashes = any(adds.get(sides, False) is None for sides in row)
                suspects.append((touch, _triples(grant, touch, watched, _BEFORE) * clashes))
        added = self._overlays.adds(sides for _, row in suspects for sides in row)
        return [t for t, row in suspects if not any(added.get(s, False) is None for s in row)]

    def _is_main(self, grant: Grant, touch: Touch) -> bool:
        """A conflict with work in progress on a branch that was merged later means nothing."""
        span = (self._tip, f"^{grant.base}") if grant.base else (self._tip,)
        line = self._overlays.vault.start("rev-list", "--first-parent", *span, "--").output()
        return touch.commit.encode() in line.split()
