"""Branches, and the refs that keep hpp's commits from `git gc`."""

from hpp.repo import ref_files
from hpp.repo.git import git, git_text
from hpp.repo.locate import Worktree


def head(worktree: Worktree) -> str:
    """Empty before the first commit."""
    asked = ("rev-parse", "--quiet", "--verify", "HEAD")
    return ref_files.head(worktree) or git_text(worktree, *asked, ok=(0, 1))


def targets(worktree: Worktree, target: str) -> dict[str, str]:
    """The target branch, then its copies from remotes."""
    if (found := ref_files.branch_and_copies(worktree, target)) is not None:
        return found
    patterns = f"refs/heads/{target}", f"refs/remotes/*/{target}"
    listing = git_text(worktree, "for-each-ref", "--format=%(refname) %(objectname)", *patterns)
    pairs = map(str.split, listing.splitlines())
    # A pattern also matches what lies under it, such as refs/heads/main/old.
    return {name: commit for name, commit in pairs if name.endswith(f"/{target}")}


def published(tips: dict[str, str]) -> list[str]:
    """The commits of those `targets` that are copies from remotes."""
    return [commit for ref, commit in tips.items() if ref.startswith("refs/remotes/")]


def resolve(worktree: Worktree, revision: str, kind: str = "commit") -> str:
    """Empty when there is no such object."""
    # The hooks and a remembered status use this module, and would only pay for the import.
    from hpp.repo.object_files import loose_commit

    named = ref_files.head(worktree) or "" if revision == "HEAD" else revision
    if links := loose_commit(worktree, named):
        return links[0] if kind == "tree" else named
    asked = ("--quiet", "--verify", "--end-of-options", f"{revision}^{{{kind}}}")
    return git_text(worktree, "rev-parse", *asked, ok=(0, 1, 128))


def protect(worktree: Worktree, name: str, commit: str) -> None:
    git(worktree, "update-ref", f"refs/hpp/{name}", commit)


def default_branch(worktree: Worktree) -> str | None:
    """The branch that a remote calls its default, or else a usual one that exists."""
    remote = git_text(worktree, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", ok=(0, 1))
    if remote:
        return remote.removeprefix("refs/remotes/origin/")
    return next((name for name in ("main", "master", "trunk") if targets(worktree, name)), None)
