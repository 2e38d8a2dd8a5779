import shutil

import pytest

from hpp.errors import Refusal
from hpp.repo.locate import Worktree, branch, locate, worktree_named, worktrees
from tests.repo.sandbox import Sandbox


@pytest.fixture
def repo(tmp_path):
    return Sandbox.committed(tmp_path / "repo")


def as_git_sees(sandbox, name=""):
    asked = ("--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
    return Worktree(*sandbox.git("rev-parse", *asked).split("\n"), name)


def assert_refused(path):
    with pytest.raises(Refusal) as caught:
        locate(str(path))
    assert caught.value.codes == ["not-a-repository"]


def test_a_subfolder_or_symlink_leads_to_the_top_without_git(repo, tmp_path, monkeypatch):
    expected = as_git_sees(repo)
    (tmp_path / "link").symlink_to(repo.top / "src")
    monkeypatch.setenv("GIT_DIR", "/elsewhere")
    monkeypatch.setenv("PATH", "")
    assert {locate(str(repo.top / "src")), locate(str(tmp_path / "link"))} == {expected}
    assert expected.store == f"{expected.top}/.git/hpp"
    assert branch(expected) == "main"


def test_what_is_not_a_working_directory_is_refused(repo, tmp_path):
    repo.write("broken/.git", "gitdir: /nowhere\n")
    Sandbox.empty(repo.top / "bare.git", "--bare")
    assert_refused(tmp_path)
    for inside in ("gone", "broken", "bare.git/refs", ".git/refs"):
        assert_refused(repo.top / inside)


def test_worktrees_find_each_other_until_one_is_gone(repo):
    lane = repo.linked(repo.top / ".git/hpp/lanes/lane")
    main, linked = repo.worktree, lane.worktree
    assert linked == as_git_sees(lane, "lane")
    assert worktrees(main) == worktrees(linked) == [main, linked]
    shutil.rmtree(lane.top)
    assert worktree_named(main, "lane") is worktree_named(linked, "lane") is None
    assert worktree_named(main, "never") is None
    Sandbox.empty(lane.top)
    assert worktrees(main) == [main]


@pytest.mark.parametrize("name", ["project.git", "project/.git"])
def test_a_bare_repository_has_only_linked_worktrees(repo, tmp_path, name):
    repo.git("clone", "--bare", ".", tmp_path / name)
    lane = Sandbox(tmp_path / name).linked(tmp_path / "lane")
    assert worktrees(lane.worktree) == [as_git_sees(lane, "lane")]
    assert_refused((tmp_path / name).parent)


def test_a_separate_git_dir_is_found_again_after_a_snapshot(tmp_path):
    repo = Sandbox.committed(tmp_path / "repo", f"--separate-git-dir={tmp_path}/admin")
    lane = repo.linked(tmp_path / "lane")
    repo.tree()
    assert worktree_named(lane.worktree, "") == repo.worktree == as_git_sees(repo)


def test_a_submodule_is_its_own_repository(repo, tmp_path):
    inner = repo.submodule("lib")
    lane = inner.linked(tmp_path / "lane")
    assert worktree_named(lane.worktree, "") == inner.worktree == as_git_sees(inner)


def test_branch_is_none_when_detached(repo):
    repo.git("switch", "-c", "topic/é")
    assert branch(repo.worktree) == "topic/é"
    repo.git("-c", "core.preferSymlinkRefs=true", "switch", "main")
    assert branch(repo.worktree) == "main"
    repo.git("switch", "--detach")
    assert branch(repo.worktree) is None


def test_branch_with_the_reftable_backend(tmp_path):
    repo = Sandbox(tmp_path)
    if not repo.git("init", "--ref-format=reftable", check=False):
        pytest.skip("reftable needs git 2.45")
    repo.commit()
    assert branch(repo.worktree) == "main"
    repo.git("switch", "--detach")
    assert branch(repo.worktree) is None
