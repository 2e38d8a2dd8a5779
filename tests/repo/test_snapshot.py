import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hpp.errors import Refusal
from hpp.repo.objects import changes
from hpp.repo.snapshot import ignored_paths, locally_hidden, snapshot
from hpp.repo.survey import Survey
from tests.repo.sandbox import Sandbox

ADD = "git add -A && git commit -qm add"
INNER = f"git init -q --template= lib && cd lib && echo x >x && {ADD} && cd .."
SUBMODULE = f"{INNER} && git submodule -q add ./lib lib && {ADD}"
SPARSE = "git sparse-checkout set docs"
STRIP = "git config filter.strip.clean 'sed /secret/d' && echo 'a.txt filter=strip' >.gitattributes"
RESTORED = "touch -r a.txt .git/then && echo eno >a.txt && touch -r .git/then a.txt"
EDIT = "echo eno >a.txt"

# name: (set-up, edit, the paths that the edit changes)
EDITS = {
    "assume-unchanged": ("git update-index --assume-unchanged a.txt", EDIT, "a.txt"),
    "skip-worktree": ("git update-index --skip-worktree a.txt", EDIT, "a.txt"),
    "skip-worktree deletion": ("git update-index --skip-worktree a.txt", "rm a.txt", "a.txt"),
    "mtime restored": ("", RESTORED, "a.txt"),
    "ctime distrusted": (
        "git config core.trustctime false && git config core.checkStat minimal",
        RESTORED,
        "a.txt",
    ),
    "ignoreStat": ("git config core.ignoreStat true", EDIT, "a.txt"),
    "silent fsmonitor": ("git config core.fsmonitor 'printf x\\\\0 #'; git status", EDIT, "a.txt"),
    "chmod": ("git config core.fileMode false", "chmod +x a.txt", "a.txt"),
    "tracked but ignored": ("echo 1 >x.log && git add -f x.log", "echo 2 >x.log", "x.log"),
    "outside the sparse cone": (SPARSE, "mkdir src; echo x >src/b.txt", "src/b.txt"),
    "new outside the cone": (SPARSE, "mkdir src; echo x >src/c", "src/c"),
    "sparse file uncovered": (f"{SPARSE} --sparse-index; echo x >src", "rm src", "src src/b.txt"),
    "submodule moved": (SUBMODULE, "git -C lib commit --allow-empty -m on", "lib"),
    "dirty submodule": (SUBMODULE, "echo y >lib/x", "lib"),
    "files in an uninitialised submodule": (
        f"{SUBMODULE} && rm -rf lib/.git",
        "rm lib/x",
        "lib lib/x",
    ),
    "dirty nested repository": (f"{INNER}; echo y >lib/x", "echo z >lib/x", "lib"),
    "nested without commits": ("git init -q lib", "echo x >lib/x", "lib"),
    "nested with another hash": ("git init -q --object-format=sha256 lib", "echo >lib/x", "lib"),
    "safecrlf": (
        "git config core.safecrlf true; git config core.autocrlf true",
        r"printf 'a\r\nb\n' >a.txt",
        "a.txt",
    ),
    "after gc": ("echo x >new", f"git gc -q --prune=now; {EDIT}", "a.txt"),
    "file to folder": ("", "rm a.txt; mkdir a.txt; echo >a.txt/x", "a.txt a.txt/x"),
    "folder to symlink": ("", "mv src .git/moved; ln -s .git/moved src", "src src/b.txt"),
    "folder to ignored symlink": (
        "echo src >>.gitignore",
        "mv src .git/moved; ln -s .git/moved src",
        "src/b.txt",
    ),
    "folder to symlink loop": ("", "rm -r src; ln -s src src", "src src/b.txt"),
    "attributes": (r"printf 'x\r\n' >x", "echo '* text' >.gitattributes", ".gitattributes x"),
    "core.worktree": ("mkdir .git/w; git config core.worktree $PWD/.git/w", "echo >new", "new"),
    "name reserved on Windows": ("", "echo >git~1", "git~1"),
    "conflict": (
        "git switch -qc b; echo b >a.txt; git commit -qam b; git switch -q main;"
        "echo m >a.txt; git commit -qam m; git merge b; true",
        EDIT,
        "a.txt",
    ),
}
# name: (set-up, an edit that only the rules can show)
HIDDEN_EDITS = {
    "info/exclude": ("mkdir .git/info", "echo new >.git/info/exclude; echo >new"),
    "info/attributes": ("mkdir .git/info", "echo '* text' >.git/info/attributes"),
    "default global ignore": ("mkdir -p ~/.config/git", "echo new >~/.config/git/ignore"),
    "named global ignore": ("git config --global core.excludesFile '~/i'", "echo new >~/i"),
    "global attributes": ("git config core.attributesFile ~/a", "echo '* text' >~/a"),
    "included config": ("git config include.path ~/c", "git config -f ~/c core.autocrlf input"),
    "config included on a branch": (
        "git config includeIf.onbranch:b.path ~/c; git config -f ~/c core.autocrlf input",
        "git switch -qc b",
    ),
    "global config": ("", "git config --global core.autocrlf input"),
    "worktree config": (
        "git config extensions.worktreeConfig true",
        "git config --worktree core.ignoreCase true",
    ),
    "clean filter": (STRIP, "echo secret >>a.txt"),
    "ident": (
        "echo '* ident' >.gitattributes; echo '$Id$' >a.txt",
        "echo '$Id: hidden $' >a.txt",
    ),
    "ignored attributes": ("echo .gitattributes >.gitignore", "echo '* text' >src/.gitattributes"),
    "a submodule's exclude": (SUBMODULE, "mkdir lib/.git/info; echo y >lib/.git/info/exclude"),
}
# name: (set-up, a step that leaves the bytes as they are)
HARMLESS = {
    "stage": (f"{STRIP}; echo secret >>a.txt; echo >new", "git add -A"),
    "commit": (f"{STRIP}; echo secret >>a.txt; rm src/b.txt; ln -s a.txt link", ADD),
    "touch": (STRIP, "touch src/b.txt"),
    "sparse checkout": ("", SPARSE),
    "attributes outside the sparse cone": (
        rf"echo '* text' >src/.gitattributes; {ADD};"
        "git update-index --skip-worktree src/.gitattributes;"
        r"git config core.sparseCheckout true; printf 'x\r\n' >src/dos",
        "rm src/.gitattributes",
    ),
    "submodule not checked out": (SUBMODULE, "rm -rf lib; mkdir lib"),
    "comments": ("mkdir .git/info", r"printf '# note\n\n' >.git/info/exclude"),
    "defaults spelt out": ("", "git config core.autocrlf off; git config core.symlinks yes"),
    "excludes moved": (
        "echo x >~/i; git config core.excludesFile ~/i",
        "mv ~/i ~/j; git config core.excludesFile ~/j",
    ),
    "lfs": (STRIP.replace("strip", "lfs"), "echo secret >>a.txt"),
}


@pytest.fixture
def repo(tmp_path):
    return Sandbox.committed(tmp_path / "repo")


def shell(repo, script):
    subprocess.run(["sh", "-c", script], cwd=repo.top, check=True, capture_output=True)


def around(repo, setup, edit):
    """Snapshots before and after an edit, each checked against the shortcuts."""
    shell(repo, setup)
    mark, before = repo.settled_fingerprint(), snapshot(repo.worktree)
    shell(repo, edit)
    moved, after = repo.settled_fingerprint() != mark, snapshot(repo.worktree)
    assert after == snapshot(repo.worktree, exact=True)
    assert moved or after == before
    return before, after


@pytest.mark.parametrize(("setup", "edit", "paths"), EDITS.values(), ids=EDITS)
def test_an_edit_changes_the_tree(repo, setup, edit, paths):
    before, after = around(repo, setup, edit)
    assert [each.path for each in changes(repo.worktree, before.tree, after.tree)] == paths.split()


@pytest.mark.parametrize(("setup", "edit"), HIDDEN_EDITS.values(), ids=HIDDEN_EDITS)
def test_an_edit_that_the_tree_cannot_show_changes_the_rules(repo, setup, edit):
    before, after = around(repo, setup, edit)
    assert before.tree == after.tree
    assert before.rules != after.rules


@pytest.mark.parametrize(("setup", "step"), HARMLESS.values(), ids=HARMLESS)
def test_the_same_bytes_give_the_same_snapshot(repo, setup, step):
    before, after = around(repo, setup, step)
    assert before == after


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_an_unborn_snapshot_is_the_tree_that_git_commits(tmp_path, object_format):
    repo = Sandbox.empty(tmp_path / "repo", f"--object-format={object_format}")
    assert changes(repo.worktree, "", repo.tree()) == []
    odd = [os.fsdecode(b"caf\xe9")] if sys.platform == "linux" else []
    for name in [*odd, "gone", "new\nline", "tab\t\\", "-dash", ":(top)*", "a b/é"]:
        repo.write(name, "text")
    repo.tree()
    shell(repo, "rm gone; chmod +x ./-dash; ln -s nowhere link")
    tree = repo.tree()
    repo.commit()
    assert tree == repo.head_tree()


def test_a_clean_checkout_is_heads_tree(repo):
    repo.submodule("lib")
    repo.commit({"dos.txt": "a\r\n"})
    repo.git("config", "core.autocrlf", "true")
    assert repo.tree() == repo.head_tree()


def test_two_worktrees_with_the_same_bytes_agree(repo, tmp_path):
    shell(repo, f"{STRIP}; {ADD}; mkdir .git/info; echo x >.git/info/exclude")
    assert snapshot(repo.linked(tmp_path / "lane").worktree) == snapshot(repo.worktree)


def test_edits_within_one_clock_tick_are_seen(repo):
    trees = set()
    for number in range(5):
        repo.write("a.txt", str(number))
        trees.add(repo.tree())
    assert len(trees) == 5


def test_only_changed_files_are_read_unless_exact(repo, home):
    shell(repo, "git config filter.spy.clean 'echo %f >>~/read; cat'; rm .gitignore")
    repo.write(".git/info/attributes", "* filter=spy")
    os.utime(repo.top / "src/b.txt", (1, 1))  # Git itself rereads files as new as its index.

    def files_read(**options):
        (home / "read").write_text("")
        repo.settled_fingerprint()
        snapshot(repo.worktree, **options)
        return set((home / "read").read_text().split())

    assert files_read() == {"a.txt", "src/b.txt"}
    assert files_read() == set()
    repo.write("a.txt", "edited")
    assert files_read() == {"a.txt"}
    assert files_read(exact=True) == {"a.txt", "src/b.txt"}


def test_the_users_git_folder_is_left_alone(repo):
    repo.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch .git/fired\n")
    shell(repo, "git config core.splitIndex true; git config splitIndex.sharedIndexExpire now")
    shell(repo, "git update-index --split-index; chmod +x .git/hooks/*; touch .git/index.lock")
    repo.write("new", "untracked")
    before = repo.files()
    repo.tree()
    touched = {path.name for path, _ in repo.files().items() ^ before.items()}
    # Git renews the mtime of a shared index whenever it reads one.
    assert all(name.startswith("sharedindex.") for name in touched)
    assert repo.files().keys() == before.keys()


def test_sixteen_callers_agree(repo):
    repo.write("new", "untracked")
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(snapshot, [repo.worktree] * 16))) == 1
    assert not list(repo.top.glob(".git/hpp/cache/tmp-*"))


@pytest.mark.parametrize(
    "damage",
    [
        "rm -r cache",
        "rm -rf objects",
        "for f in cache/*; do echo x >>$f; done",
        "sed -i s/a/b/ cache/memo-*",
    ],
)
def test_damaged_caches_are_recomputed(repo, damage):
    repo.write("src/new", "untracked")
    before, after = around(repo, "", f"cd .git/hpp && {damage}")
    assert before == after
    assert len(changes(repo.worktree, "HEAD", after.tree)) == 1


def test_old_leftovers_are_swept(repo):
    for name in ("tmp-killed", "someone-elses"):
        repo.write(f".git/hpp/cache/{name}/index", "")
        os.utime(repo.top / ".git/hpp/cache" / name, (0, time.time() - 30 * 24 * 3600))
    repo.tree()
    assert [path.parent.name for path in repo.top.glob(".git/hpp/cache/*/*")] == ["someone-elses"]


def test_an_unwritable_store_falls_back_to_a_temporary_folder(repo, tmp_path):
    repo.write(".git/hpp", "a file in its place stops even root")
    repo.write("new", "untracked\n")
    program = (
        "from hpp.repo import locate, objects, snapshot\n"
        "here = locate.locate('.'); tree = snapshot.snapshot(here).tree\n"
        "objects.keep(here, 'HEAD', tree); print(objects.patch(here, 'HEAD', tree))"
    )
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(Path(__file__).parents[2])}
    said = subprocess.check_output([sys.executable, "-c", program], cwd=repo.top, env=env)
    assert b"+untracked" in said
    assert not list(temporary.iterdir())


def test_modes_come_from_the_index_where_every_file_is_executable(repo):
    shell(repo, "git config core.fileMode false; touch .git/hpp; chmod -R +x .")
    assert repo.tree() == repo.head_tree()
    shell(repo, "git config core.fileMode true")
    assert repo.tree() != repo.head_tree()


def assert_unreadable(repo, name):
    with pytest.raises(Refusal, match=name) as caught:
        repo.tree()
    assert caught.value.codes == ["unreadable-path"]


def test_what_git_cannot_store_is_refused(repo):
    (repo.top / "a.txt").unlink()
    os.mkfifo(repo.top / "a.txt")
    assert_unreadable(repo, "a.txt")
    shell(repo, "rm a.txt; git init -q lib; git -C lib config core.bare true")
    assert_unreadable(repo, "lib")
    shutil.rmtree(repo.top / "lib")
    repo.write("src/.GIT/x", "")
    assert_unreadable(repo, ".GIT")


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
@pytest.mark.parametrize("path", ["a.txt", "src", "extra"])
def test_an_unreadable_path_is_refused(repo, path):
    repo.write("extra/x", "")
    (repo.top / path).chmod(0)
    assert_unreadable(repo, path)
    (repo.top / path).chmod(0o700)
    assert repo.tree()


def test_ignored_folders_are_collapsed(repo):
    repo.write(".gitignore", "*.log\nnode_modules\n")
    repo.write("hideout/.gitignore", "*")
    Sandbox.committed(repo.top / "lib")
    for path in ("node_modules/a/b", "src/x.log", "new/kept", "new/y.log", "lib/z.log"):
        repo.write(path, "")
    expected = ["hideout/", "lib/z.log", "new/y.log", "node_modules/", "src/x.log"]
    assert ignored_paths(Survey(repo.worktree)) == expected


def test_locally_hidden_leaves_out_what_gitignore_hides(repo, home):
    repo.write(".git/info/exclude", "conftest.py\n*.log\na.txt\n")
    Sandbox(home).write(".config/git/ignore", "private/\n")
    for path in ("src/conftest.py", "private/x", "x.log", "shown"):
        repo.write(path, "")
    assert locally_hidden(repo.worktree) == ["private/x", "src/conftest.py"]


@pytest.mark.parametrize("files", [3, 600])
def test_new_files_are_found_beside_an_index_of_any_size(repo, files):
    repo.commit({f"many/? {number}": "" for number in range(files)})
    for name in ("? new", "H new", "zz"):
        repo.write(name, "untracked")
    tree = repo.tree()
    repo.commit()
    assert tree == repo.head_tree()
