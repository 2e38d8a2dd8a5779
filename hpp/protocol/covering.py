"""Finding signed changes that, applied one after another, turn one tree into another.

Only `Search.extend` adds to a cover, and it applies a whole signed change or none of it. All
else here guesses at an order, so a wrong guess can fail a range but can never pass one.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property, reduce
from typing import NamedTuple

from hpp.protocol.frozen import Frozen, evolve

# Paths and their "mode id", or "" where there is no such file.
Files = dict[str, str]
# Each changed path, and what it was and became.
Edits = dict[str, tuple[str, str]]
# What a three-way merge of (base tree, ours, their tree) changes in ours. None on a conflict.
Merge = Callable[[str, Files, str], Files | None]
# One file in a merge: as the base has it, as ours and as theirs.
Sides = tuple[str, str, str]
# Whether each merge changes our file, or None on a conflict. It may leave some unanswered.
Adds = Callable[[Iterable[Sides]], Mapping[Sides, bool | None]]

# Changes that show no sign of being in the range are tried, newest first, this often in vain.
MOST_VAIN_TRIES = 200


class Grant(Frozen, eq=False):
    """One signed change."""

    item: str
    title: str
    base: str
    base_tree: str
    tree: str
    edits: Edits


class Reach(IntEnum):
    """The changes that have had a say in a search, besides other versions of those it took."""

    # Those with the tree of one of the range's commits, or with a file as the goal has it.
    LIKELY = 0
    # Those that edit a path which the goal changes.
    TOUCHING = 1
    ALL = 2


class Step(NamedTuple):
    grant: Grant
    before: Files
    changed: Files


class Cover(NamedTuple):
    steps: tuple[Step, ...]
    files: Files


class Ground:
    """The tree from which every state here differs by its `Files`."""

    def __init__(self, start: Mapping[str, str], merge: Merge) -> None:
        self.start, self._merge = start, merge

    def at(self, files: Files, path: str) -> str:
        return files[path] if path in files else self.start.get(path, "")

    def after(self, files: Files, changed: Files) -> Files:
        result = files | changed
        for path, side in changed.items():
            if side == self.start.get(path, ""):
                del result[path]
        return result

    def effect(self, grant: Grant, files: Files) -> Files | None:
        """What the change does to this state. None on a conflict."""
        # Any mixture is left to git. Path by path, a signed rename of a file that is not here
        # would bring in content that nobody was shown.
        if all(self.at(files, path) == old for path, (old, _) in grant.edits.items()):
            return {path: new for path, (_, new) in grant.edits.items()}
        if all(self.at(files, path) == new for path, (_, new) in grant.edits.items()):
            return {}
        return self._merge(grant.base_tree, files, grant.tree)

    def replayed(self, changes: Iterable[Grant]) -> Files | None:
        files: Files = {}
        for change in changes:
            if (changed := self.effect(change, files)) is None:
                return None
            files = self.after(files, changed)
        return files


class Search:
    """`grants` come newest first. `trees` are those of the range's commits.

    `trees` and `adds` are only hints.
    """

    def __init__(
        self,
        ground: Ground,
        goal: Files,
        grants: Sequence[Grant],
        trees: Container[str],
        adds: Adds,
        is_good: Callable[[Grant], bool],
    ) -> None:
        self._ground, self._goal, self._is_good = ground, goal, is_good
        self._effect, self._adds, self._grants = ground.effect, adds, grants
        self.reach = Reach.LIKELY
        self._likely = {
            grant
            for grant in grants
            if grant.tree in trees
            or any(goal.get(path) == new for path, (_, new) in grant.edits.items())
        }

    def stacked(self, tree: str) -> Cover:
        """The changes that lead to a tree, each signed on the one before. They need no search."""
        newest = {each.tree: each for each in reversed(self._grants) if each in self._likely}
        line = list[Grant]()
        while grant := newest.pop(tree, None):
            line.append(grant)
            tree = grant.base_tree
        # Changes at the bottom that undo each other are not needed.
        needed = next((at + 1 for at, each in enumerate(line) if each.base_tree == tree), 0)
        return self._of(line[:needed][::-1])

    def _of(self, order: Iterable[Grant]) -> Cover:
        return reduce(self.extend, order, Cover((), {}))

    def best(self) -> Cover:
        """The cover that leaves the fewest paths open."""
        barred: set[Grant] = set()
        cover = self._attempt(barred)
        # An item that was approved twice may have been taken in the version that is not here.
        for grant in [step.grant for step in cover.steps]:
            if self._open(cover) and self._versions(grant):
                other = self._attempt(barred | {grant})
                if self._open(other) < self._open(cover):
                    cover, barred = other, barred | {grant}
        return cover

    def extend(self, cover: Cover, grant: Grant) -> Cover:
        """The same cover if the change conflicts, adds nothing, or is no longer good."""
        changed = self._effect(grant, cover.files)
        if not changed or not self._is_good(grant):
            return cover
        step = Step(grant, cover.files, changed)
        return Cover((*cover.steps, step), self._ground.after(cover.files, changed))

    def seconds(self, step: Step) -> list[Grant]:
        """Other approvals of the item that come to the same thing, such as one before a rebase."""
        return [
            other
            for other in self._versions(step.grant)
            if self._effect(other, step.before) == step.changed and self._is_good(other)
        ]

    def _versions(self, grant: Grant) -> list[Grant]:
        return [each for each in self._grants if each.item == grant.item and each is not grant]

    def _attempt(self, barred: set[Grant]) -> Cover:
        order = self._peeled([grant for grant in self._grants if grant not in barred])[::-1]
        cover = self._of(order)
        if not self._open(cover):
            return cover
        # Taking in a near miss leaves open only the paths that really differ from it.
        signs = self._likely | self._showing
        likely = [each for each in reversed(self._grants) if each in signs]
        taken = barred | {step.grant for step in cover.steps}
        for grant in dict.fromkeys([*likely, *order]):
            if grant not in taken and self._open(cover):
                longer = self.extend(cover, grant)
                cover = longer if self._open(longer) < self._open(cover) else cover
        return cover

    def _peeled(self, waiting: list[Grant]) -> list[Grant]:
        """Undo the changes that the goal holds, last first. Each may uncover an earlier one."""
        files, order, vain = self._goal, list[Grant](), 0
        while files:
            count = len(order)
            for pool, is_guess in self._pools(waiting, files):
                for grant in pool:
                    if not files or (is_guess and vain >= MOST_VAIN_TRIES):
                        break
                    if self._lacks(files, grant):
                        continue
                    if undone := self._undone(grant, files):
                        files = self._ground.after(files, undone)
                        order.append(grant)
                        waiting.remove(grant)
                    else:
                        vain += is_guess
                if len(order) > count:
                    break
            else:
                break
        return order

    def _pools(self, waiting: list[Grant], files: Files) -> Iterator[tuple[list[Grant], bool]]:
        yield [each for each in waiting if each in self._likely], False
        yield [each for each in waiting if each in self._showing], False
        self.reach = Reach.ALL
        signs, start = self._likely | self._showing, self._ground.start
        in_play = {*files, *(path for grant in signs for path in grant.edits)}
        guesses = [
            grant
            for grant in waiting
            if grant not in signs
            if any(
                path in in_play or (old and new and path not in start)  # It may have been renamed.
                for path, (old, new) in grant.edits.items()
            )
        ]
        yield self._perhaps_held(guesses[:MOST_VAIN_TRIES], files), True

    @cached_property
    def _showing(self) -> set[Grant]:
        """The changes of which the goal has some lines that the start lacks."""
        self.reach = max(self.reach, Reach.TOUCHING)
        asked = [
            (grant, (old, self._goal[path], new), (old, self._ground.at({}, path), new))
            for grant in self._grants
            for path, (old, new) in grant.edits.items()
            if path in self._goal and grant not in self._likely
        ]
        adds = self._adds(sides for _, *both in asked for sides in both)
        return {
            grant
            for grant, on_goal, on_start in asked
            if adds.get(on_goal) is False
            if adds.get(on_start) is not False
        }

    def _perhaps_held(self, grants: list[Grant], files: Files) -> list[Grant]:
        asked = [
            [(old, self._ground.at(state, path), new) for path, (old, new) in grant.edits.items()]
            for grant in grants
            for state in (files, self._goal)
        ]
        adds = self._adds(sides for row in asked for sides in row)
        held = [all(adds.get(sides, False) is False for sides in row) for row in asked]
        return [grant for at, grant in enumerate(grants) if held[2 * at] or held[2 * at + 1]]

    def _lacks(self, files: Files, grant: Grant) -> bool:
        at = self._ground.at
        return any(
            at(files, path) == old == at(self._goal, path) for path, (old, _) in grant.edits.items()
        )

    def _undone(self, grant: Grant, files: Files) -> Files | None:
        # Two items can make the same edit, which undoing the later one has taken from `files`.
        held = self._effect(grant, files) == {} or self._effect(grant, self._goal) == {}
        if not held or not self._is_good(grant):
            return None
        edits = {path: (new, old) for path, (old, new) in grant.edits.items()}
        backwards = evolve(grant, base_tree=grant.tree, tree=grant.base_tree, edits=edits)
        return self._effect(backwards, files)

    def _open(self, cover: Cover) -> int:
        return len({path for path, _ in cover.files.items() ^ self._goal.items()})
