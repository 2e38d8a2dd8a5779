"""Lines for .gitignore that cover what a command leaves behind."""

import os
import re
from collections.abc import Sequence

from hpp.repo import objects
from hpp.repo.git import git, records, start
from hpp.repo.locate import Worktree
from hpp.repo.private import seeing_all

_MOST_LINES = 50


def lines_for(worktree: Worktree, before: str, after: str, usual: Sequence[str]) -> list[str]:
    """For each new file the outermost new folder, and those of `usual` that are not ignored yet."""
    env = {"GIT_LITERAL_PATHSPECS": "0"}
    lines = [
        each for each in usual if start(worktree, "check-ignore", "-q", each, env=env).wait().code
    ]
    listing = git(
        worktree, "ls-tree", "-r", "-d", "-z", "--name-only", before, env=seeing_all(worktree)
    )
    folders = set(map(os.fsdecode, records(listing)))
    for entry in objects.changes(worktree, before, after):
        parts = entry.path.split("/")
        if int(entry.old_mode) or "\n" in entry.path or any(f"{part}/" in usual for part in parts):
            continue
        depth = next(n for n in range(1, len(parts) + 1) if "/".join(parts[:n]) not in folders)
        path = re.sub(r"[\\*?\[]| $", r"\\\g<0>", "/".join(parts[:depth]))
        lines.append(f"/{path}/" if depth < len(parts) else f"/{path}")
    return list(dict.fromkeys(lines))[:_MOST_LINES]


def append(worktree: Worktree, lines: Sequence[str]) -> None:
    with open(f"{worktree.top}/.gitignore", "a+b") as file:
        file.seek(0)
        present = file.read()
        ending = b"\r\n" if b"\r\n" in present else b"\n"
        file.write(ending if present and not present.endswith(b"\n") else b"")
        file.writelines(os.fsencode(line) + ending for line in lines)
