"""Refs read from git's own files, which is far quicker than starting git.

None means "ask git": the ref is symbolic or missing, or the repository keeps a reftable.
"""

import os

from hpp.repo.locate import Worktree, text_of


def head(worktree: Worktree) -> str | None:
    held = text_of(f"{worktree.git_dir}/HEAD")
    if held.startswith("ref: refs/heads/"):
        name = held.removeprefix("ref: ")
        held = (_stored(worktree, [name], name) or {}).get(name, "")
    return held if is_id(held) else None


def branch_and_copies(worktree: Worktree, branch: str) -> dict[str, str] | None:
    try:
        remotes = os.listdir(f"{worktree.common_dir}/refs/remotes")
    except OSError:
        remotes = []
    own = f"refs/heads/{branch}"
    names = [own, *(f"refs/remotes/{remote}/{branch}" for remote in remotes)]
    if (found := _stored(worktree, names, f"/{branch}")) is None:
        return None
    return {
        name: found[name]
        for name in sorted(found)
        if name == own or (name.startswith("refs/remotes/") and name.split("/", 3)[-1] == branch)
    }


def is_id(word: str) -> bool:
    return len(word) in (40, 64) and not word.strip("0123456789abcdef")


def _stored(worktree: Worktree, loose: list[str], ending: str) -> dict[str, str] | None:
    """Those of the named refs that have a file, and the packed ones whose name has this ending."""
    common = worktree.common_dir
    # The loose ones first, as git does: `pack-refs` removes them only after it has packed them.
    files = {name: held for name in loose if (held := text_of(f"{common}/{name}"))}
    if not all(map(is_id, files.values())) or os.path.isdir(f"{common}/reftable"):
        return None
    *before_each, _ = f"{text_of(f'{common}/packed-refs')}\n".split(f"{ending}\n")
    rows = (each.rpartition("\n")[2].partition(" ") for each in before_each)
    return {start + ending: commit for commit, _, start in rows} | files
