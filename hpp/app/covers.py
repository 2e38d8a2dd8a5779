"""The signed changes that cover a range, found among as few statements as will do."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from hpp.app.exchange import Items, Signed, Statements
from hpp.app.shortlists import Shortlist
from hpp.app.spans import Span
from hpp.errors import Unmet
from hpp.protocol.bases import Commit
from hpp.protocol.config import FILE
from hpp.protocol.covering import Cover, Files, Grant, Ground, Reach, Search, Sides, Step
from hpp.protocol.frozen import Frozen
from hpp.protocol.statement import Approved, Authority
from hpp.protocol.work import Change
from hpp.repo import history, refs
from hpp.repo.locate import Worktree
from hpp.repo.overlays import Overlay, Overlays
from hpp.repo.replays import Replays

# Changes by the tree that they were signed on.
_Stacked = dict[str, list[Grant]]


class _Found(Frozen):
    cover: Cover
    # The statements that stand behind each step.
    signers: list[list[Signed]]
    reach: Reach
    # Every change that had a part in this cover, or in one on the way to it.
    tried: set[Grant]


class Covers:
    """`commits` are those of the range, children first."""

    def __init__(
        self,
        here: Worktree,
        overlays: Overlays,
        span: Span,
        statements: Statements,
        commits: list[Commit],
    ) -> None:
        self._here, self._overlays, self._span = here, overlays, span
        self._statements = statements
        self._identities = {each: each for each in span.repositories}
        self._barred: set[tuple[str, str, str]] = set()
        self._trees = {commit.tree for commit in commits}
        self._last = commits[0].tree if commits else ""
        edits = overlays.diffs([(span.start, span.goal)])[0]
        self._goal: Files = {path: new for path, (_, new) in edits.items()}
        self.replays = Replays(overlays, span.base)
        self.ground = Ground(
            overlays.listing(span.start),
            lambda base, files, tree: overlays.carried(base, Overlay(span.start, files), tree),
        )

    def best(
        self, line: Sequence[Authority], short_of: Callable[[Step, list[Signed]], list[Unmet]]
    ) -> tuple[Cover, list[list[Signed]]]:
        """With the statements behind each step, which one of the authorities' keys signed."""
        if not self._goal:
            return Cover((), {}), []
        first = found = self._as_signed(line) or self._widely(line)
        # A change that lacks signers may be someone else's, and the range may do without it.
        while found.cover.files == self._goal:
            steps = zip(found.cover.steps, found.signers, strict=True)
            if not (short := {_name(s.grant) for s, signed in steps if short_of(s, signed)}):
                return found.cover, found.signers
            self._barred |= short
            found = self._widely(line)
        return first.cover, first.signers

    def ours(self, line: Sequence[Authority], items: Items) -> list[Signed]:
        """At least those of these items. What another name for the repository stands for is
        settled by all who use it."""
        keys = [key for authority in line for key in authority.approvers.values()]
        signed, names = self._statements.signed_by(keys, items), self._span.repositories
        if any(each.statement.repository not in names for each in signed):
            signed = self._statements.signed_by(keys)
        return [each for each in signed if self._identity(each) in names]

    def _identity(self, signed: Signed) -> str:
        """A shallow clone signs for the oldest commit it has, so the base itself is asked too."""
        said, base = signed.statement.repository, signed.statement.change.base
        if said not in self._identities and base and refs.resolve(self._here, base):
            self._identities[said] = history.identity(self._here, base)
        return self._identities.get(said, "")

    @cached_property
    def _shortlist(self) -> Shortlist:
        # A range that conflicts is judged from its fork, and may need what has landed since.
        target = "" if self._span.conflicts else self._span.base
        return Shortlist(self._overlays, self._statements.claims(), self._goal, self._trees, target)

    def _as_signed(self, line: Sequence[Authority]) -> _Found | None:
        """A whole cover among the items that have a tree of the range, as most ranges have one.

        Other items can take from it only by having undone a change which the target has met.
        """
        items = self._statements.with_trees(self._trees)
        while (found := self._among(line, items, self._stack_first)).cover.files == self._goal:
            met = {grant.tree for grant in found.tried if self.replays.met_by(grant)}
            if not met or (wider := self._shortlist.with_those_above(items, met)) == items:
                return found
            if wider is None:
                break
            items = wider
        return None

    def _stack_first(self, search: Search) -> Cover:
        cover = search.stacked(self._last)
        return cover if cover.files == self._goal else search.best()

    def _widely(self, line: Sequence[Authority]) -> _Found:
        """Search among few items, and again among more while others could have had a say."""
        items = self._shortlist.likely
        while True:
            found = self._among(line, items, Search.best)
            tried = {grant.tree for grant in found.tried}
            if (
                items is None
                or (wider := self._shortlist.widened(items, found.reach, tried)) == items
            ):
                return found
            items = wider

    def _among(
        self, line: Sequence[Authority], items: Items, find: Callable[[Search], Cover]
    ) -> _Found:
        """Search again for as long as a change in the cover turns out to be used up."""
        self.replays.found.clear()
        signed, adds = self._grants(self.ours(line, items)), self._overlays.adds
        self.replays.expect(each for each in signed if each.tree in self._trees)
        grants = [each for each in signed if _name(each) not in self._barred]
        search = Search(self.ground, self._goal, grants, self._trees, adds, self._is_good)
        stacked, tried = defaultdict(list), set[Grant]()
        for grant in signed:
            stacked[grant.base_tree].append(grant)
        while True:
            cover = find(search)
            behind = [[step.grant, *search.seconds(step)] for step in cover.steps]
            counted = [grant for row in behind for grant in row]
            tried.update(counted)
            if not self._any_is_undone(counted, stacked, {step.grant for step in cover.steps}):
                signers = [[each for grant in row for each in signed[grant]] for row in behind]
                return _Found(cover, signers, search.reach, tried)

    def _grants(self, statements: list[Signed]) -> dict[Grant, list[Signed]]:
        """Newest first, by times that only order the search."""
        groups: dict[tuple[str, Change], list[Signed]] = defaultdict(list)
        for signed in statements:
            name = signed.statement.item if isinstance(signed.statement, Approved) else FILE
            groups[name, signed.statement.change].append(signed)
        known = self._overlays.bases({(change.base, change.tree) for _, change in groups})
        bases = {c: known[c.base, c.tree] for _, c in groups if (c.base, c.tree) in known}
        whole = [(name, change) for name, change in groups if change in bases]
        whole.sort(key=lambda k: (bases[k[1]][1], groups[k][0].statement.time), reverse=True)
        diffs = self._overlays.diffs([(bases[change][0], change.tree) for _, change in whole])
        grants = {}
        for (name, change), edits in zip(whole, diffs, strict=True):
            first = groups[name, change][0].statement
            title = first.title if isinstance(first, Approved) else "Adopted rules"
            grant = Grant(name, title, change.base, bases[change][0], change.tree, edits)
            grants[grant] = groups[name, change]
        return grants

    def _is_good(self, grant: Grant) -> bool:
        if not self.replays.spent_at(grant):
            return True
        # A range that conflicts is judged from its fork, where a change that has landed since is
        # still needed. That is harmless if it could not land again.
        return self._span.conflicts and not self.replays.effect(grant, self._span.base)

    def _any_is_undone(self, grants: list[Grant], stacked: _Stacked, used: set[Grant]) -> bool:
        """Whether one has landed together with a later change that undid part of it."""
        replays = self.replays
        doubted = [each for each in grants if replays.met_by(each) and not replays.spent_at(each)]
        # A later change of the cover is used up by itself, unless all that it does is to undo.
        skipped = used - self._idle(used) if doubted else used
        for grant in doubted:
            later = [
                upper
                for upper in self._without(grant, stacked, skipped)
                if upper not in used or replays.effect(grant, self._span.base, upper.tree)
            ]
            if replays.spent_under(grant, later):
                return True
        return False

    def _idle(self, grants: set[Grant]) -> set[Grant]:
        """Those that would by themselves change nothing."""
        at = self.ground.at
        rows = {g: [(old, at({}, p), new) for p, (old, new) in g.edits.items()] for g in grants}
        adds = self._overlays.adds(sides for row in rows.values() for sides in row)
        maybe = (g for g, row in rows.items() if all(adds.get(s, False) is False for s in row))
        return {grant for grant in maybe if self.ground.effect(grant, {}) == {}}

    def _without(self, grant: Grant, stacked: _Stacked, skipped: set[Grant]) -> list[Grant]:
        """The changes built on it whose trees may lack part of it."""
        rows = {}
        for first in stacked.get(grant.tree, ()):
            found = {g: row for g, row in _above(grant, first, stacked) if g not in skipped}
            # A revert brings back an earlier tree, and what was built on that came before it.
            if found and not history.is_ancestor(self._here, first.base, grant.base):
                rows.update(found)
        adds = self._overlays.adds(sides for row in rows.values() for sides in row)
        return [g for g, row in rows.items() if any(adds.get(s) is not False for s in row)]


def _name(grant: Grant) -> tuple[str, str, str]:
    """The same in every search, each of which makes its own grants."""
    return grant.item, grant.base, grant.tree


def _above(grant: Grant, first: Grant, stacked: _Stacked) -> Iterator[tuple[Grant, list[Sides]]]:
    """`first` and all that is built on it, each with the files of `grant` that differ in its tree.

    A change that edits none of them counts too: it may have edited the one that did.
    """
    waiting, seen = [(first, Files())], {grant.tree, grant.base_tree}
    for upper, below in waiting:
        files = below | {path: upper.edits[path][1] for path in upper.edits.keys() & grant.edits}
        sides = ((grant.edits[path][0], side, grant.edits[path][1]) for path, side in files.items())
        if row := [each for each in sides if each[1] != each[2]]:
            yield upper, row
        if upper.tree not in seen:
            seen.add(upper.tree)
            waiting += [(each, files) for each in stacked.get(upper.tree, ())]
