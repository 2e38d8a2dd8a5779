import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hpp.errors import Refusal
from hpp.repo import settings
from hpp.repo.git import git, git_text, start, wait_all
from tests.repo.sandbox import Sandbox


@pytest.fixture
def repo(tmp_path):
    return Sandbox.empty(tmp_path / "repo")


def test_large_input_and_output_do_not_deadlock(repo):
    text = b"a line of text\n" * 300_000
    assert git(repo.worktree, "stripspace", input=text) == text
    answers = git(repo.worktree, "check-attr", "--stdin", "text", input=b"name\n" * 30_000)
    assert answers.count(b"\n") == 30_000


def test_input_that_git_never_reads_is_harmless(repo):
    assert git(repo.worktree, "version", input=bytes(1 << 20)).startswith(b"git version")


def test_a_failure_quotes_git_unless_its_code_is_expected(repo):
    assert git(repo.worktree, "rev-parse", "--verify", "nothing", ok=(128,)) == b""
    with pytest.raises(Refusal, match="git rev-parse failed: fatal: Needed a single") as caught:
        git(repo.worktree, "-c", "a.b=c", "rev-parse", "--verify", "nothing")
    assert caught.value.codes == ["git-failed"]


def test_missing_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal) as caught:
        git(str(tmp_path), "version")
    assert caught.value.codes == ["git-missing"]


def test_a_hooks_environment_is_not_inherited(repo, monkeypatch):
    for name in repo.git("rev-parse", "--local-env-vars").split():
        monkeypatch.setenv(name, "/inherited")
    assert git_text(repo.worktree, "rev-parse", "--show-toplevel") == repo.worktree.top
    assert b"/inherited" not in git(repo.worktree, "-c", "alias.show-env=!env", "show-env")


def test_pathspecs_are_literal(repo):
    repo.commit({"*.txt": "", "a.txt": ""})
    assert git_text(repo.worktree, "ls-files", "*.txt") == "*.txt"


def test_started_calls_are_collected_together(repo):
    good = start(repo.worktree, "stripspace", input=b"x\n" * 100_000)
    bad = start(repo.worktree, "cat-file", "blob", "nothing")
    wait_all(good, bad)
    assert (good.code, len(good.stdout), good.stderr) == (0, 200_000, b"")
    assert (bad.wait().code, bad.stderr[:6]) == (128, b"fatal:")


def test_threads_and_abandoned_calls_leak_nothing(repo):
    gc.collect()
    before = os.listdir("/dev/fd")
    texts = [b"%d\n" % number * 40_000 for number in range(16)]
    with ThreadPoolExecutor(8) as pool:
        echoed = list(pool.map(lambda text: git(repo.worktree, "stripspace", input=text), texts))
    start(repo.worktree, "stripspace", input=b"x\n" * 100_000)
    assert echoed == texts
    assert os.listdir("/dev/fd") == before


def test_the_hot_path_imports_nothing_slow():
    program = "import sys, hpp.repo.fingerprint; print(*sys.modules)"
    root = os.path.dirname(sys.modules["hpp"].__path__[0])
    loaded = subprocess.check_output([sys.executable, "-S", "-c", program], cwd=root, text=True)
    assert not {"typing", "re", "json", "subprocess", "pathlib", "hpp.errors"} & {*loaded.split()}


def test_settings_are_asked_for_again_only_when_a_file_of_them_changes(tmp_path):
    repo = Sandbox.committed(tmp_path / "repo")
    first = settings.ask(repo.worktree)()
    assert settings.ask(repo.worktree)() is first
    repo.git("config", "some.name", "value")
    assert settings.ask(repo.worktree)() == first | {b"some.name": b"value"}
