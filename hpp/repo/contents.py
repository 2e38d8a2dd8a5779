"""Looking inside the files of a kept tree."""

import os
import re

from hpp.repo import objects
from hpp.repo.git import git, records
from hpp.repo.locate import Worktree
from hpp.repo.private import seeing_all


def changed_lines(worktree: Worktree, base: str, tree: str) -> dict[str, set[int]]:
    """The lines that are new in each regular file. Moving a file makes none of them new."""
    by_blob: dict[str, set[int]] = {}
    added: set[int] = set()
    number = 0
    for line in objects.patch(worktree, base, tree).split(b"\n"):
        # Files are told apart by their blobs, because a patch quotes their names.
        if blob := re.match(rb"index \w+\.\.(\w+)", line):
            added, number = by_blob.setdefault(blob[1].decode(), set()), 0
        elif hunk := re.match(rb"@@ \S+ \+(\d+)", line):
            number = int(hunk[1])
        elif number and line[:1] in (b"+", b" "):
            if line[:1] == b"+":
                added.add(number)
            number += 1
    return {
        entry.path: lines
        for entry in objects.changes(worktree, base, tree)
        if entry.new_mode.startswith("100")
        for size in {len(each) for each in by_blob}
        if (lines := by_blob.get(entry.new_blob[:size], set()))
    }


def paths(worktree: Worktree, tree: str) -> list[str]:
    listing = git(worktree, "ls-tree", "-r", "-z", "--name-only", tree, env=seeing_all(worktree))
    return list(map(os.fsdecode, records(listing)))


def paths_with(worktree: Worktree, tree: str, glob: str, *texts: str) -> list[str]:
    """The files that hold every one of the texts, in any letter case."""
    options = ("-z", "-l", "-i", "-F", "--all-match", "--no-color", "--no-recurse-submodules")
    patterns = [word for text in texts for word in ("-e", text)]
    env = seeing_all(worktree) | {"GIT_LITERAL_PATHSPECS": "0"}
    found = git(worktree, "grep", *options, *patterns, tree, "--", glob, env=env, ok=(0, 1))
    return [os.fsdecode(each).removeprefix(f"{tree}:") for each in records(found)]
