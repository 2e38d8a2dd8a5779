"""What is read from git's files is what git itself answers."""

import pytest

from hpp.repo import refs
from tests.repo.sandbox import Sandbox

OTHERS = "heads/old/{0} remotes/origin/{0} remotes/fork/{0} remotes/fork/x/{0} tags/{0} heads/x{0}"


def as_git_lists(repo, branch):
    patterns = f"refs/heads/{branch}", f"refs/remotes/*/{branch}"
    listing = repo.git("for-each-ref", "--format=%(refname) %(objectname)", *patterns)
    return [tuple(line.split()) for line in listing.splitlines()]


@pytest.mark.parametrize("branch", ["trunk", "release/1"])
@pytest.mark.parametrize("kind", ["sha1", "sha256"])
def test_loose_packed_and_symbolic_refs(tmp_path, branch, kind):
    repo = Sandbox.committed(tmp_path, f"--initial-branch={branch}", f"--object-format={kind}")
    for name in OTHERS.format(branch).split():
        repo.git("update-ref", f"refs/{name}", "HEAD")
    for step in (
        "commit --allow-empty -m loose",
        "pack-refs --all",
        "commit --allow-empty -m newer-than-packed",
        f"update-ref -d refs/remotes/fork/{branch}",
        f"symbolic-ref refs/remotes/alias/{branch} refs/heads/{branch}",
        f"symbolic-ref refs/heads/alias refs/heads/{branch}",
        "symbolic-ref HEAD refs/heads/alias",
        "checkout --detach HEAD~",
    ):
        repo.git(*step.split())
        assert list(refs.targets(repo.worktree, branch).items()) == as_git_lists(repo, branch)
        assert refs.head(repo.worktree) == repo.git("rev-parse", "HEAD")


def test_an_unborn_branch_and_a_linked_worktree(tmp_path):
    repo = Sandbox.empty(tmp_path / "repo")
    assert (refs.head(repo.worktree), refs.targets(repo.worktree, "main")) == ("", {})
    first = repo.commit()
    linked = repo.linked(tmp_path / "linked")
    second = linked.commit({"a": ""})
    assert (refs.head(repo.worktree), refs.head(linked.worktree)) == (first, second)
    assert refs.targets(linked.worktree, "main") == {"refs/heads/main": first}
