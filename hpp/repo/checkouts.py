"""Making, filling and removing worktrees, and moving the target branch."""

import os
from collections.abc import Iterable
from contextlib import suppress

from hpp.errors import refuse
from hpp.repo import objects, refs
from hpp.repo.git import git, records, start
from hpp.repo.locate import UNFINISHED, Worktree, branch, locate, worktree_named, worktrees
from hpp.repo.private import scratch_space, seeing_all


def lanes_folder(here: Worktree, configured: str) -> str:
    """Beside the main checkout by default, where no test runner or watcher of its looks."""
    main = worktree_named(here, "")
    top = main.top if main else here.common_dir.removesuffix(".git").rstrip("/")
    return os.path.normpath(os.path.join(top, os.path.expanduser(configured or f"{top}-lanes")))


def name_is_free(here: Worktree, folder: str, name: str, branch_name: str) -> bool:
    taken = f"{folder}/{name}", f"{here.common_dir}/worktrees/{name}"
    return not any(map(os.path.lexists, taken)) and not refs.resolve(
        here, f"refs/heads/{branch_name}"
    )


def add(here: Worktree, path: str, commit: str, branch_name: str = "") -> Worktree:
    """An empty worktree, which stays marked as unfinished until `fill`. Not for two at once."""
    how = ("-B", branch_name) if branch_name else ("--detach",)
    marked = ("--no-checkout", "--lock", "--reason", UNFINISHED)
    git(here, "worktree", "add", "--quiet", *marked, *how, path, commit)
    return locate(path)


def fill(worktree: Worktree, tree: str = "") -> None:
    """Check HEAD out. With `tree`, the files are then that tree's, as uncommitted work."""
    git(worktree, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
    if os.path.exists(f"{worktree.top}/.gitmodules"):
        # Without a network or a right to clone, the set-up command or the user can still do it.
        start(worktree, "submodule", "update", "--quiet", "--init", "--recursive").wait()
    if tree:
        write_files(worktree, "HEAD", tree)
    os.unlink(f"{worktree.git_dir}/locked")


def write_files(worktree: Worktree, present: str, wanted: str) -> None:
    """Turn the working files from one tree into another. The user's index is not touched."""
    with scratch_space(worktree) as scratch:
        env = seeing_all(worktree) | {"GIT_INDEX_FILE": f"{scratch.folder}/index"}
        plain = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
        git(worktree, *plain, "read-tree", present, env=env)
        # Git has to see that a file is as expected before it replaces it, and need read no other.
        replaced = objects.changes(worktree, present, wanted)
        files = (each.path for each in replaced if each.old_mode not in objects.NO_BLOB)
        there = (path for path in files if os.path.lexists(f"{worktree.top}/{path}"))
        listed = b"".join(os.fsencode(path) + b"\0" for path in there)
        looking = ("update-index", "-z", "--info-only", "--stdin")
        git(worktree, *plain, *looking, input=listed, env=env)
        git(worktree, *plain, "read-tree", "-m", "-u", present, wanted, env=env)


def advance(worktree: Worktree, commit: str) -> None:
    """Move HEAD and the index to a commit of the working files, as `git commit -a` would have."""
    git(worktree, "reset", "--quiet", commit, "--", env={"GIT_REFLOG_ACTION": "commit"})


def copy_ignored(source: Worktree, destination: Worktree, globs: Iterable[str]) -> None:
    """Only files that git ignores: any other would become part of the change, secrets and all."""
    import glob
    import shutil

    found = {
        path + "/" * os.path.isdir(f"{source.top}/{path}")
        for pattern in globs
        for match in glob.glob(pattern, root_dir=source.top, recursive=True, include_hidden=True)
        if (path := os.path.normpath(match)).split("/")[0] not in (".", ".git")
    }
    listed = b"".join(os.fsencode(path) + b"\0" for path in sorted(found))
    asked, env = ("check-ignore", "-z", "--stdin"), {"GIT_LITERAL_PATHSPECS": "0"}
    for record in records(git(destination, *asked, input=listed, env=env, ok=(0, 1))):
        path = os.fsdecode(record).rstrip("/")
        original, copy = f"{source.top}/{path}", f"{destination.top}/{path}"
        if os.path.lexists(copy):
            continue
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        if os.path.isdir(original):
            shutil.copytree(original, copy, symlinks=True)
        else:
            shutil.copy2(original, copy)


def remove(here: Worktree, path: str) -> None:
    """Remove a worktree whatever it holds, even a half-made one. Callers save the work first."""
    outside = here.common_dir
    if start(outside, "worktree", "remove", "--force", "--force", path).wait().code:
        import shutil

        shutil.rmtree(path, ignore_errors=True)
        shutil.rmtree(f"{outside}/worktrees/{os.path.basename(path)}", ignore_errors=True)
    with suppress(OSError):
        os.rmdir(os.path.dirname(path))


def delete_branch(here: Worktree, name: str, commit: str) -> None:
    """Only if it is still at `commit` and no worktree is on it."""
    if not holder_of(here, name):
        start(here.common_dir, "update-ref", "-d", f"refs/heads/{name}", commit).wait()


def holder_of(here: Worktree, branch_name: str) -> Worktree | None:
    return next((each for each in worktrees(here) if branch(each) == branch_name), None)


def move_branch(here: Worktree, name: str, old: str, new: str, retry: str) -> None:
    """Compare and swap. Where the branch is checked out, its files follow, or nothing moves."""
    ref = f"refs/heads/{name}"
    holder = holder_of(here, name)
    if holder and refs.resolve(here, ref) == old:
        options = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash", "--quiet")
        call = start(holder, "merge", *options, "--no-verify-signatures", new).wait()
    else:
        call = start(here, "update-ref", "-m", "hpp lane merge", ref, new, old).wait()
    if not call.code:
        return
    if refs.resolve(here, ref) != old:
        raise refuse("target-moved", f"{name} moved while the checks ran", retry)
    said = " ".join(call.stderr.decode(errors="replace").split())
    where = f" in {holder.top}" if holder else ""
    raise refuse("target-busy", f"{name} cannot move{where}: {said}", retry)
