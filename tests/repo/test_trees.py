"""What hpp works out from git's files, beside what git itself says."""

import os
import random
import subprocess
import zlib

import pytest

from hpp.errors import Refusal
from hpp.repo import refs, trees
from hpp.repo.history import is_ancestor
from hpp.repo.objects import changes, keep, overview, tree_of
from hpp.repo.private import scratch_space
from tests.repo.sandbox import Sandbox

# Around "/" in byte order, since git sorts a folder as if its name ended in one.
NAMES = ("a", "a-", "a.b", "a0", "b c", "é")


@pytest.fixture
def repo(tmp_path):
    return Sandbox.committed(tmp_path / "repo")


def plumb(repo, *args, input=b""):
    return subprocess.check_output(["git", *args], cwd=repo.top, input=input)


def gits_changes(repo, old, new):
    fields = plumb(repo, "diff-tree", "-r", "-z", "--no-renames", old, new).split(b"\0")[:-1]
    rows = sorted(
        zip(fields[1::2], (each[1:].decode().split() for each in fields[::2]), strict=True)
    )
    return [(os.fsdecode(path), row[0], row[2], row[1], row[3]) for path, row in rows]


def shuffle(repo, picks):
    for _ in range(8):
        path = repo.top.joinpath(*picks.choices(NAMES, k=picks.randint(1, 3)))
        leaves = [each for each in path.parents if each.is_symlink() or each.is_file()]
        subprocess.run(["rm", "-rf", leaves[-1] if leaves else path], check=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        kind = picks.choice(["plain", "plain", "program", "link", "gone"])
        if kind == "link":
            path.symlink_to("nowhere")
        elif kind != "gone":
            path.write_bytes(picks.randbytes(picks.choice([0, 1, 50])))
            path.chmod(0o755 if kind == "program" else 0o644)


@pytest.mark.parametrize("converting", [False, True])
@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_trees_and_their_differences_are_gits(tmp_path, object_format, converting):
    repo = Sandbox.committed(tmp_path / "repo", f"--object-format={object_format}")
    picks = random.Random(f"{object_format} {converting}")
    commits = [repo.commit({".gitattributes": "* text\n"} if converting else {})]
    for _ in range(6):
        shuffle(repo, picks)
        tree = repo.tree()
        commits.append(repo.commit())
        assert tree == repo.head_tree()
        assert changes(repo.worktree, *commits[-2:]) == gits_changes(repo, *commits[-2:])
    repo.git("tag", "-am", "tag", "last")
    repo.git("gc", "-q")
    subprocess.run(["rm", "-r", repo.top / ".git/hpp"], check=True)
    for old in commits[:3]:
        assert changes(repo.worktree, old, "last") == gits_changes(repo, old, "last") != []
    assert tree_of(repo.worktree, repo.git("rev-parse", "last")) == tree


@pytest.mark.parametrize("packed", [False, True])
def test_commits_read_the_same_loose_and_packed(repo, packed):
    first = repo.git("rev-parse", "HEAD")
    side = repo.git("commit-tree", "-m", "side", "HEAD^{tree}")
    repo.git("commit", "--allow-empty", "-m", f"parent {side}")
    second, here = repo.git("rev-parse", "HEAD"), repo.worktree
    if packed:
        repo.git("gc", "-q")
    assert refs.resolve(here, "HEAD") == refs.resolve(here, second) == second
    assert refs.resolve(here, second, "tree") == repo.head_tree()
    assert refs.resolve(here, repo.head_tree()) == ""
    assert is_ancestor(here, first, second)
    assert not is_ancestor(here, second, first)
    assert not is_ancestor(here, side, second)


def test_a_file_larger_than_one_read_is_hashed_whole(repo):
    repo.write("large", "0123456789" * 250_000)
    tree = repo.tree()
    repo.commit()
    assert tree == repo.head_tree()


def literal_tree(repo, *rows):
    blob = bytes.fromhex(repo.git("rev-parse", "HEAD:a.txt"))
    content = b"".join(row + b"\0" + blob for row in rows)
    asked = ("hash-object", "-w", "-t", "tree", "--literally", "--stdin")
    return plumb(repo, *asked, input=content).decode().strip()


def test_an_old_mode_reads_as_git_reads_it(repo):
    tree = literal_tree(repo, b"100664 a.txt", b"100775 b")
    assert changes(repo.worktree, "HEAD", tree) == gits_changes(repo, "HEAD", tree)


@pytest.mark.parametrize("row", [b"100755 a", b"100644 x/y", b"mode b", b"100644 "])
def test_a_tree_that_could_hide_a_file_is_refused(repo, row):
    assert len(changes(repo.worktree, "", literal_tree(repo, b"100644 a", b"100644 b"))) == 2
    with pytest.raises(Refusal, match="no sound tree"):
        changes(repo.worktree, "", literal_tree(repo, b"100644 a", row))


def test_a_stored_tree_that_was_edited_is_not_believed(repo):
    repo.write("a.txt", "edited\n")
    tree = repo.tree()
    base = plumb(repo, "cat-file", "tree", "HEAD")
    forged = zlib.compress(b"tree %d\0%s" % (len(base), base))
    (repo.top / ".git/hpp/objects" / tree[:2] / tree[2:]).write_bytes(forged)
    with pytest.raises(Refusal, match="no sound tree"):
        changes(repo.worktree, "HEAD", tree)


@pytest.mark.parametrize("line", ["<<<<<<< ours", "<<<<<< ours"])
def test_an_overview_says_the_same_with_and_without_the_diff(repo, line):
    repo.write("new", f"\n\n{line}\n")
    keep(repo.worktree, "HEAD", tree := repo.tree())
    short, whole = (overview(repo.worktree, "HEAD", tree, with_diff=flag) for flag in (False, True))
    assert short == whole._replace(diff=None)
    assert whole.diff.startswith("diff --git")
    assert whole.diff.endswith(f"+{line}\n")
    assert whole.conflicted == ["new"] * line.startswith("<" * 7)


def test_trees_that_a_power_cut_left_empty_are_written_again(repo):
    repo.write("src/b.txt", "edited\n")
    repo.settled_fingerprint()
    tree = repo.tree()
    for each in (repo.top / ".git/hpp/objects").glob("??/*"):
        each.write_bytes(b"")
    assert repo.tree() == tree
    assert [each.path for each in changes(repo.worktree, "HEAD", tree)] == ["src/b.txt"]


def test_folders_may_be_nested_deeper_than_python_recurses(repo):
    path, blob = b"a/" * 1100 + b"z", repo.git("rev-parse", "HEAD:a.txt")
    with scratch_space(repo.worktree) as scratch:
        tree = trees.write(scratch, "sha1", {path: f"100644 {blob}".encode()})
    assert trees.blob_at(repo.worktree, tree, path.decode()) == blob


def test_new_object_folders_are_as_open_as_a_store_that_a_group_shares(repo):
    objects = repo.top / ".git/hpp/objects"
    objects.mkdir(parents=True)
    objects.chmod(0o775)
    repo.tree()
    assert {each.stat().st_mode & 0o777 for each in objects.glob("??")} == {0o775}
