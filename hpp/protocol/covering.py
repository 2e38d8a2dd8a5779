"""Finding signed changes that, applied one after another, turn one tree into another.

Only `Search.extend` adds to a cover, and it applies a whole signed change or none of it. All
else here guesses at an order, so a wrong guess can fail a range but can never pass one.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from attrs import frozen

# Paths and their "mode id", or "" where there is no such file.
Files = dict[str, str]
# Each changed path, and what it was and became.
Edits = dict[str, tuple[str, str]]
# What a three-way merge of (base tree, ours, their tree) changes in ours. None on a conflict.
Merge = Callable[[str, Files, str], Files | None]

# Changes that show no sign of being in the range are tried, newest first, this often in vain.
MOST_VAIN_TRIES = 200


@frozen(eq=False)
class Grant:
    """One signed change."""

    item: str
    title: str
    base: str
    base_tree: str
    tree: str
    edits: Edits


class Step(NamedTuple):
    grant: Grant
    before: Files
    changed: Files


class Cover(NamedTuple):
    steps: tuple[Step, ...]
    files: Files


class Search:
    """`goal`, like every state here, holds only the paths that differ from `start`.

    `grants` come newest first. `trees` are those of the range's commits, and only a hint.
    """

    def __init__(
        self,
        start: Mapping[str, str],
        goal: Files,
        grants: Sequence[Grant],
        trees: Container[str],
        merge: Merge,
        is_good: Callable[[Grant], bool],
    ) -> None:
        self._start, self._goal, self._merge, self._is_good = start, goal, merge, is_good
        self._likely = {
            grant
            for grant in grants
            if grant.tree in trees
            or any(goal.get(path) == new for path, (_, new) in grant.edits.items())
        }
        in_play = {*goal, *(path for grant in self._likely for path in grant.edits)}
        self._grants = [
            grant
            for grant in grants
            if any(
                path in in_play or (old and path not in start)  # It may have been renamed.
                for path, (old, _) in grant.edits.items()
            )
        ]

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
        return Cover((*cover.steps, step), self._with(cover.files, changed))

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
        cover = Cover((), {})
        for grant in order:
            cover = self.extend(cover, grant)
        # Taking in a near miss leaves open only the paths that really differ from it.
        likely = [each for each in reversed(self._grants) if each in self._likely]
        taken = barred | {step.grant for step in cover.steps}
        for grant in dict.fromkeys([*likely, *order]):
            if grant not in taken and self._open(cover):
                longer = self.extend(cover, grant)
                cover = longer if self._open(longer) < self._open(cover) else cover
        return cover

    def _peeled(self, waiting: list[Grant]) -> list[Grant]:
        """Undo the changes that the goal holds, last first. Each may uncover an earlier one."""
        files, order, vain = self._goal, list[Grant](), 0
        while True:
            count = len(order)
            for grant in list(waiting):
                if not files:
                    return order
                unlikely = grant not in self._likely
                if (unlikely and vain >= MOST_VAIN_TRIES) or self._lacks(files, grant):
                    continue
                if undone := self._undone(grant, files):
                    files = self._with(files, undone)
                    order.append(grant)
                    waiting.remove(grant)
                else:
                    vain += unlikely
            if len(order) == count:
                return order

    def _lacks(self, files: Files, grant: Grant) -> bool:
        return any(
            self._at(files, path) == old == self._at(self._goal, path)
            for path, (old, _) in grant.edits.items()
        )

    def _undone(self, grant: Grant, files: Files) -> Files | None:
        # Two items can make the same edit, which undoing the later one has taken from `files`.
        held = self._effect(grant, files) == {} or self._effect(grant, self._goal) == {}
        if not held or not self._is_good(grant):
            return None
        backwards = {path: (new, old) for path, (old, new) in grant.edits.items()}
        return self._carried(backwards, grant.tree, files, grant.base_tree)

    def _effect(self, grant: Grant, files: Files) -> Files | None:
        return self._carried(grant.edits, grant.base_tree, files, grant.tree)

    def _carried(self, edits: Edits, base_tree: str, files: Files, tree: str) -> Files | None:
        # Any mixture is left to git. Path by path, a signed rename of a file that is not here
        # would bring in content that nobody was shown.
        if all(self._at(files, path) == old for path, (old, _) in edits.items()):
            return {path: new for path, (_, new) in edits.items()}
        if all(self._at(files, path) == new for path, (_, new) in edits.items()):
            return {}
        return self._merge(base_tree, files, tree)

    def _at(self, files: Files, path: str) -> str:
        return files[path] if path in files else self._start.get(path, "")

    def _with(self, files: Files, changed: Files) -> Files:
        result = files | changed
        for path, side in changed.items():
            if side == self._start.get(path, ""):
                del result[path]
        return result

    def _open(self, cover: Cover) -> int:
        return len({path for path, _ in cover.files.items() ^ self._goal.items()})
