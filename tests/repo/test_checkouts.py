import pytest

from hpp.errors import Refusal
from hpp.repo.checkouts import write_files
from tests.repo.sandbox import Sandbox


@pytest.fixture
def repo(tmp_path):
    repo = Sandbox.committed(tmp_path / "repo")
    repo.write("a.txt", "edited\n")
    repo.write("new", "untracked\n")
    return repo


def test_going_back_to_a_tree_reads_only_the_files_that_it_replaces(repo, home):
    repo.git("config", "filter.spy.clean", "echo %f >>~/read; cat")
    repo.write(".git/info/attributes", "* filter=spy")
    present = repo.tree()
    (home / "read").write_text("")
    write_files(repo.worktree, present, "HEAD")
    assert set((home / "read").read_text().split()) == {"a.txt", "new"}
    assert repo.tree() == repo.head_tree()


@pytest.mark.parametrize("path", ["a.txt", "new"])
def test_a_file_that_was_edited_meanwhile_is_not_replaced(repo, path):
    present = repo.tree()
    repo.write(path, "later\n")
    with pytest.raises(Refusal, match=path):
        write_files(repo.worktree, present, "HEAD")
    assert (repo.top / path).read_text() == "later\n"


def test_a_file_that_is_already_gone_is_written_back(repo):
    present = repo.tree()
    (repo.top / "a.txt").unlink()
    write_files(repo.worktree, present, "HEAD")
    assert repo.tree() == repo.head_tree()
