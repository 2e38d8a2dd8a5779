import time

import pytest

from hpp.repo.survey import Survey
from tests.repo.sandbox import Sandbox

# test_snapshot.py checks that every edit which changes a snapshot changes the fingerprint too.


@pytest.fixture
def repo(tmp_path):
    return Sandbox.committed(tmp_path / "repo")


def test_it_is_stable_and_writes_nothing(repo):
    before = repo.files(but=None)
    assert repo.settled_fingerprint() == repo.fingerprint()
    assert repo.files(but=None) == before


def test_ignored_files_and_snapshots_do_not_change_it(repo):
    before = repo.settled_fingerprint()
    repo.write("src/run.log", "ignored")
    repo.tree()
    assert repo.fingerprint() == before


def test_a_commit_of_nothing_changes_it(repo):
    before = repo.settled_fingerprint()
    repo.commit()
    assert repo.settled_fingerprint() != before


@pytest.mark.parametrize("path", ["a.txt", "inner/a.txt"])
def test_it_is_withheld_just_after_a_write(repo, monkeypatch, path):
    Sandbox.empty(repo.top / "inner")
    repo.settled_fingerprint()
    repo.write(path, "new")
    written = (repo.top / path).stat().st_ctime_ns
    monkeypatch.setattr(time, "time_ns", lambda: written + 1_000_000)
    assert repo.fingerprint() is None
    monkeypatch.setattr(time, "time_ns", lambda: written + 3_000_000_000)
    assert repo.fingerprint()


def test_whole_second_times_take_two_seconds_to_settle(repo):
    survey = Survey(repo.worktree)
    second = 10**9
    survey.started = 100 * second
    assert survey.settled(99 * second + 1)
    assert not survey.settled(99 * second)
    assert survey.settled(97 * second)
