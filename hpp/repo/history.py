"""Questions about commits: where a change starts, and where it has arrived."""

import os
from collections.abc import Callable, Iterable, Sequence

from hpp.errors import Refusal
from hpp.protocol import bases
from hpp.protocol.bases import Commit
from hpp.protocol.canonical import digest, sha256
from hpp.protocol.work import Change
from hpp.repo import objects
from hpp.repo.git import git, git_text, start
from hpp.repo.locate import Worktree
from hpp.repo.object_files import loose_commit
from hpp.repo.trees import Entry

_MOST_REFLOG_ENTRIES = 5000
_MOST_LANDING_CANDIDATES = 100
_MOST_PATHS_ASKED = 50


def change_between(worktree: Worktree, base: str, tree: str) -> tuple[Change, list[Entry]]:
    entries = objects.changes(worktree, base, tree)
    # As Latin-1 each byte of a name is one character, whatever the locale.
    rows = [(os.fsencode(entry.path).decode("latin-1"), *entry[1:]) for entry in entries]
    return Change(base, tree, digest(rows)), entries


def is_ancestor(worktree: Worktree, older: str, newer: str) -> bool:
    if not older or older == newer:
        return True
    if older in loose_commit(worktree, newer)[1:] and loose_commit(worktree, older):
        return True
    return (
        bool(newer) and not start(worktree, "merge-base", "--is-ancestor", older, newer).wait().code
    )


def merge_base(worktree: Worktree, commit: str, others: Iterable[str]) -> str:
    """Empty when they share no history."""
    tips = list(others)
    return git_text(worktree, "merge-base", commit, *tips, ok=(0, 1)) if commit and tips else ""


def commits(worktree: Worktree, tip: str, *without: str, paths: Sequence[str] = ()) -> list[Commit]:
    """Children first."""
    limits = [f"^{each}" for each in without if each]
    form = ("--topo-order", "--no-commit-header", "--format=%H %T %P")
    listing = git_text(worktree, "rev-list", *form, tip, *limits, "--", *paths)
    rows = map(str.split, listing.splitlines())
    return [Commit(row[0], row[1], tuple(row[2:])) for row in rows]


def identity(worktree: Worktree, commit: str) -> str:
    """The same in every full clone, and it tells nothing about where the repository is."""
    asked = ("rev-list", "--first-parent", "--max-parents=0", commit)
    return sha256(git(worktree, *asked).strip() if commit else b"")


def carried_tree(worktree: Worktree, change: Change, base: str) -> str | None:
    """The change applied to another base. None if that conflicts, or its objects are lost."""
    try:
        merged = objects.merge(worktree, change.base, base, change.tree)
    except Refusal:
        return None
    return None if merged.conflicts else merged.tree


def landing(worktree: Worktree, change: Change, commit: str, tip: str) -> str | None:
    """The first commit on the way to `tip` that has the change, however it was merged."""
    if not tip:
        return None
    if commit == tip:
        return commit
    is_below = bool(commit) and is_ancestor(worktree, commit, tip)
    paths = [entry.path for entry in objects.changes(worktree, change.base, change.tree)]
    if not paths:
        return commit if is_below else tip
    touching = commits(worktree, tip, change.base, paths=paths[:_MOST_PATHS_ASKED])
    # Git leaves out a side of which the merge kept nothing, as after `git merge -s ours`.
    own = {each.id for each in commits(worktree, commit, change.base)} if is_below else set()
    if any(each.id in own for each in touching):
        return commit
    for candidate in touching[::-1][:_MOST_LANDING_CANDIDATES]:
        if carried_tree(worktree, change, candidate.id) == candidate.tree:
            return candidate.id
    landed = touching and carried_tree(worktree, change, tip) == objects.tree_of(worktree, tip)
    return tip if landed else None


class Line:
    """The commits from a recorded base to HEAD, in which to find the item's base of today."""

    def __init__(self, worktree: Worktree, head: str, recorded: str) -> None:
        self.worktree, self.head, self.recorded = worktree, head, recorded
        self.commits = commits(worktree, head, recorded) if head and head != recorded else []

    def base(
        self,
        upstream: Sequence[str],
        own_branch: str | None,
        own_tip: str,
        is_others: Callable[[str], bool],
        is_own: Callable[[str], bool],
    ) -> str:
        """`is_others` and `is_own` tell by its tree whether another item or this one made a commit.

        `own_branch` is None on the target branch, where every commit made here is the item's.
        """
        if not self.commits:
            return self.recorded
        moved = set(upstream) - {self.recorded}
        ours = commits(self.worktree, self.head, self.recorded, *moved) if moved else self.commits
        local = {each.id for each in ours}
        others = {each.id for each in self.commits if is_others(each.tree)}
        foreign = others | {each.id for each in self.commits if each.id not in local}
        if not foreign:
            return self.recorded
        own = {each.id for each in self.commits if is_own(each.tree)}
        if own_tip and own_tip != self.recorded:
            own |= {each.id for each in commits(self.worktree, own_tip, self.recorded)}
        own |= self.made_here(foreign - others - own, own_branch)
        found = bases.furthest_foreign(self.commits, foreign, own)
        return self.replayed(self.recorded, found.id) or found.id if found else self.recorded

    def replayed(self, below: str, onto: str) -> str | None:
        """The commit that a rebase onto `onto`, or a clean merge of it, made of `below`."""
        if is_ancestor(self.worktree, below, onto) or not self.commits:
            return None
        if is_ancestor(self.worktree, below, self.head) and is_ancestor(self.worktree, onto, below):
            return below
        fork = merge_base(self.worktree, below, [onto])
        tree = carried_tree(self.worktree, Change(fork, below, ""), onto)
        return next((each.id for each in reversed(self.commits) if each.tree == tree), None)

    def made_here(self, doubtful: set[str], branch: str | None) -> set[str]:
        asked = ("--walk-reflogs", f"-{_MOST_REFLOG_ENTRIES}", "--no-show-signature")
        listing = git_text(self.worktree, "log", *asked, "--format=%H %gs", "HEAD", "--")
        reflog = [line.partition(" ")[::2] for line in reversed(listing.splitlines())]
        if not reflog:
            # With no record of where a commit was made, none may leave the change.
            return doubtful
        made = bases.made_here(reflog, branch)
        return {
            commit
            for commit in doubtful & made.keys()
            if not made[commit] or is_ancestor(self.worktree, commit, made[commit])
        }


def is_shallow(worktree: Worktree) -> bool:
    return os.path.exists(f"{worktree.common_dir}/shallow")
