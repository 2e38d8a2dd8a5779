import os
import sys

import pytest

from hpp.errors import Refusal
from hpp.repo.objects import changes, commit, keep, merge, overview, patch, read
from hpp.repo.trees import Entry
from tests.repo.sandbox import Sandbox

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def repo(tmp_path):
    return Sandbox.committed(tmp_path / 'odd: "name"')


def kept(repo, base="HEAD"):
    tree = repo.tree()
    keep(repo.worktree, base, tree)
    return tree


def refusal(function, *args):
    with pytest.raises(Refusal) as caught:
        function(*args)
    return caught.value.codes


def sides(repo, ours, theirs):
    """A base commit, an uncommitted change on it, and a commit on it."""
    base = repo.commit({"long.txt": LINES})
    theirs(repo)
    upstream = repo.commit()
    repo.git("reset", "--hard", base)
    ours(repo)
    return base, kept(repo), upstream


def replacing(old, new):
    return lambda repo: repo.write("long.txt", LINES.replace(old, new))


def test_changes_are_sorted_by_bytes_without_renames(repo):
    blob, zeros = repo.git("rev-parse", "HEAD:a.txt"), "0" * 40
    (repo.top / "a.txt").rename(repo.top / "Z")
    assert changes(repo.worktree, "HEAD", repo.tree()) == [
        Entry("Z", "000000", zeros, "100644", blob),
        Entry("a.txt", "100644", blob, "000000", zeros),
    ]
    assert len(changes(repo.worktree, "", "HEAD")) == 3
    assert refusal(changes, repo.worktree, "", "1" * 40) == ["git-failed"]


def test_no_setting_hides_a_change(repo):
    inner = repo.submodule("lib")
    repo.git("config", "-f", ".gitmodules", "submodule.lib.ignore", "all")
    base = repo.commit()
    inner.write("a.txt", "dirty")
    repo.write("a.txt", "edited\n")
    repo.git("commit", "-m", "edit", "a.txt")
    repo.git("replace", base, "HEAD")
    for setting in ("diff.ignoreSubmodules all", "core.useReplaceRefs true", "diff.submodule log"):
        repo.git("config", *setting.split())
    tree = kept(repo, base)
    assert [entry.path for entry in changes(repo.worktree, base, tree)] == ["a.txt", "lib"]
    assert b"+Subproject commit" in patch(repo.worktree, base, tree)
    assert refusal(commit, repo.worktree, tree, [base], "dirty") == ["dirty-submodule"]


def test_no_attribute_hides_text_from_a_patch(repo):
    repo.write(".gitattributes", "a.txt -diff\n")
    repo.write(".git/info/attributes", "b.txt diff=blank\n")
    for setting in ("diff.blank.textconv true", "color.ui always", "core.bigFileThreshold 1"):
        repo.git("config", "--global", *setting.split())
    repo.write("a.txt", "first\n")
    repo.write("src/b.txt", "second\n")
    tree = kept(repo)
    assert {b"+first", b"+second"} <= set(patch(repo.worktree, "HEAD", tree).splitlines())
    assert (
        b"3 files changed, 3 insertions"
        in overview(repo.worktree, "HEAD", tree, with_diff=False).summary.encode()
    )


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_kept_change_outlives_its_files_its_base_and_gc(tmp_path, object_format):
    repo = Sandbox.committed(tmp_path / "repo", f"--object-format={object_format}")
    root, base = repo.commit(), repo.commit({"a.txt": "base\n"})
    odd = os.fsdecode(b'"odd\n\xe9\r') if sys.platform == "linux" else '"odd\n\r'
    repo.write(odd, "untracked\n")
    repo.write("a.txt", "staged\n")
    repo.git("add", "a.txt")
    (repo.top / "link").symlink_to("a.txt")
    tree = kept(repo, base)
    shown = patch(repo.worktree, base, tree)
    repo.git("reset", "--hard", root)
    repo.git("clean", "-fd")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    assert not repo.git("cat-file", "-t", base, check=False)
    keep(repo.worktree, base, tree)
    assert patch(repo.worktree, base, tree) == shown
    assert read(repo.worktree, tree, odd) == b"untracked\n"
    assert read(repo.worktree, tree, "link") == b"a.txt"
    assert merge(repo.worktree, base, tree, base) == (tree, [])


def test_keep_stores_what_the_snapshot_hashed_under_autocrlf(repo):
    repo.commit({"dos.txt": "a\r\n"})
    repo.git("config", "core.autocrlf", "true")
    repo.write("dos.txt", "b\r\n")
    repo.write("new.txt", "c\r\n")
    tree = kept(repo)
    assert read(repo.worktree, tree, "dos.txt") == b"b\r\n"
    assert read(repo.worktree, tree, "new.txt") == b"c\n"


def test_keep_refuses_a_file_that_moved_on(repo):
    repo.write("a.txt", "judged")
    tree = repo.tree()
    repo.write("a.txt", "later")
    assert refusal(keep, repo.worktree, "HEAD", tree) == ["tree-moved"]
    (repo.top / "a.txt").unlink()
    assert refusal(keep, repo.worktree, "HEAD", tree) == ["tree-moved"]
    repo.write("a.txt", "judged")
    keep(repo.worktree, "HEAD", tree)
    assert read(repo.worktree, tree, "a.txt") == b"judged"


def test_keep_works_in_a_partial_clone(repo, tmp_path):
    base = repo.git("rev-parse", "HEAD")
    repo.commit({"a.txt": "newer\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", "--no-local", ".", tmp_path / "clone")
    clone = Sandbox(tmp_path / "clone")
    clone.write("new", "untracked\n")
    assert b"-one\n+newer" in patch(clone.worktree, base, kept(clone, base))


def test_read_gives_none_for_anything_but_a_file(repo):
    assert read(repo.worktree, "HEAD", "src/b.txt") == b"two\n"
    for path in ("absent", "src", "src/", "*.txt"):
        assert read(repo.worktree, "HEAD", path) is None
    assert read(repo.worktree, "", "a.txt") is None


def test_a_clean_merge_becomes_a_sound_commit_with_no_identity(repo, home):
    base, ours, theirs = sides(repo, replacing("line 2\n", "ours\n"), replacing("19", "theirs"))
    (home / ".gitconfig").unlink()
    before = repo.files()
    merged = merge(repo.worktree, base, ours, theirs)
    assert merged.conflicts == []
    assert repo.files() == before
    made = commit(repo.worktree, merged.tree, [theirs], "Carry it over")
    assert before.items() <= repo.files().items()
    assert repo.git("log", "-1", "--format=%an %P %s", made) == f"hpp {theirs} Carry it over"
    assert {"ours", "line theirs"} <= set(repo.git("show", f"{made}:long.txt").split("\n"))
    repo.git("fsck", "--strict", made)


def test_a_merge_follows_a_rename(repo):
    ends = sides(repo, replacing("19", "ours"), lambda repo: repo.git("mv", "long.txt", "moved"))
    assert b"line ours" in read(repo.worktree, merge(repo.worktree, *ends).tree, "moved")


@pytest.mark.parametrize("driver", ["text", "union", "custom"])
def test_no_driver_settles_a_conflict(repo, driver):
    ends = sides(repo, replacing("19", "ours"), replacing("19", "theirs"))
    repo.git("config", "--global", "merge.custom.driver", "true")
    repo.git("config", "merge.default", driver)
    for path in (".gitattributes", ".git/info/attributes"):
        repo.write(path, f"* merge={driver}\n")
    assert merge(repo.worktree, *ends).conflicts == ["long.txt"]


def test_a_file_against_a_folder_is_named_plainly(repo):
    ends = sides(repo, lambda repo: repo.write("x", "file"), lambda repo: repo.write("x/y", ""))
    assert merge(repo.worktree, *ends).conflicts == ["x"]


def test_a_conflict_in_no_single_file_is_still_a_conflict(repo):
    def split(repo):
        repo.write("left/b.txt", "two\n")
        repo.write("right/c.txt", "three\n")
        repo.git("rm", "-r", "src")

    repo.write("src/c.txt", "three\n")
    ends = sides(repo, lambda repo: repo.write("src/new", "new"), split)
    assert merge(repo.worktree, *ends).conflicts == ["src"]


def test_commit_needs_a_kept_tree_and_uses_the_users_name(tmp_path):
    repo = Sandbox.empty(tmp_path / "repo")
    repo.write("src/new", "untracked")
    assert refusal(commit, repo.worktree, repo.tree(), [], "First") == ["not-kept"]
    made = commit(repo.worktree, kept(repo, ""), [], "First")
    assert repo.git("log", "--format=%an %cn", made) == "Test Test"
    repo.git("fsck", "--strict", made)
