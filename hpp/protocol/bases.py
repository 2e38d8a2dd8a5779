"""How far an item's base may advance: over other people's commits, never over its own."""

import re
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

_MADE = re.compile(r"commit|cherry-pick|revert|am\b|(merge|pull)[^:]*: Merge made")
_REPLAYED = re.compile(r"(rebase|pull)[^:]* \((pick|reword|edit|squash|fixup|continue)\)")
_REBASED = re.compile(r"(rebase|pull)[^:]* \(finish\): returning to refs/heads/(\S+)")
_SWITCHED = re.compile(r"checkout: moving from (\S+) to (\S+)")


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]


def furthest_foreign(
    commits: Sequence[Commit], foreign: Container[str], own: Container[str]
) -> Commit | None:
    """The newest foreign commit with none of the item's own behind it. Children come first."""
    tainted: set[str] = set()
    for commit in reversed(commits):
        if commit.id in own or tainted.intersection(commit.parents):
            tainted.add(commit.id)
    return next((c for c in commits if c.id in foreign and c.id not in tainted), None)


def made_here(reflog: Sequence[tuple[str, str]], branch: str | None) -> dict[str, str]:
    """The commits that a worktree's HEAD reflog (oldest first) shows it made for its work.

    With `branch` None, all that it made. Otherwise a commit made on another branch maps to the
    commit at which the worktree next came to `branch`: it is the item's only if it was carried
    along in that one. One that a rebase brought over is not listed.
    """
    made: dict[str, str] = {}
    elsewhere: list[str] = []
    replayed: list[str] = []
    current = next((m[1] for _, line in reflog if (m := _SWITCHED.match(line))), branch)

    def note(commits: Iterable[str]) -> None:
        for commit in commits:
            made[commit] = ""
            if branch and current != branch:
                elsewhere.append(commit)

    for commit, line in reflog:
        if _REPLAYED.match(line):
            replayed.append(commit)
        elif _MADE.match(line):
            note([commit])
        elif moved := _SWITCHED.match(line) or _REBASED.match(line):
            current = moved[2]
            if current == branch:
                for each in elsewhere:
                    if moved.re is _REBASED:
                        made.pop(each, None)
                    else:
                        made[each] = commit
                elsewhere.clear()
            note(replayed)
            replayed.clear()
    return made | dict.fromkeys(replayed, "")
