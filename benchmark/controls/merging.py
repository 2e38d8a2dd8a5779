"""Only verified work lands, only if the checks pass there, and never over someone else's."""

from hpp import app
from hpp.app.workspaces import Live, effort
from hpp.errors import Refusal
from hpp.repo import memo
from hpp.store import locks

from .. import stages
from ..control import control, flagged
from ..scratch import CHECK, MAKER, WORK, Repo, expect
from .closure import stacked


def _merge(repo: Repo, item: str = "A", live: Live = None) -> None:
    before = repo.git("rev-parse", "main")
    try:
        merged = app.merge(repo.person, item, live=live)["merged"]
    except Refusal:
        expect(live or repo.git("rev-parse", "main") == before, "the target stays where it was")
        raise
    expect(merged == repo.git("rev-parse", "main") != before, "the target has the work")


def _commit(repo: Repo, path: str, content: str) -> None:
    repo.write(path, content)
    repo.commit()


@control("not-verified", at=stages.lane_verified)
def merging_unverified(repo: Repo, wrong: bool) -> None:
    """Only a verified item lands."""
    _merge(repo, "B" if wrong else "A")


@control("merge-conflict", at=stages.lane_verified)
def merging_a_conflict(repo: Repo, wrong: bool) -> None:
    """A conflict is never resolved without a new review."""
    repo.given(lambda: _commit(repo, WORK if wrong else "other", "price=3\n"))
    _merge(repo)


@control("check-failed", at=stages.lane_verified)
def failing_together(repo: Repo, wrong: bool) -> None:
    """The checks run on the merge itself, so changes that pass only apart do not land."""
    limit = f"test $price -le {1 if wrong else 2} || exit 1\n"
    repo.given(lambda: _commit(repo, "src/zlimit.sh", limit))
    _merge(repo)


@control("no-checks", at=stages.lane_verified)
def merging_with_no_check(repo: Repo, wrong: bool) -> None:
    """A merge that nothing checked does not land."""
    repo.given(lambda: repo.adopt("" if wrong else CHECK))
    _merge(repo)


@control("target-moved", at=stages.lane_verified)
def target_moves_meanwhile(repo: Repo, wrong: bool) -> None:
    """A commit that reaches the target during the checks is not overwritten."""
    repo.git("checkout", "-q", "--detach")
    repo.git("commit", "-q", "--allow-empty", "-m", "Theirs")
    moved = "main" if wrong else "other"

    def push(_: bytes) -> None:
        expect(locks.is_held(repo.person.lock_path("merge")), "another merge would wait")
        repo.git("branch", "-f", moved, "HEAD")

    _merge(repo, live=push)


@control("target-busy", at=stages.lane_verified)
def merging_over_loose_work(repo: Repo, wrong: bool) -> None:
    """Uncommitted work in the target's checkout is not overwritten."""
    repo.write(WORK if wrong else "notes", "mine\n")
    _merge(repo)


@stages.stage(stacked)
def _both_verified(repo: Repo) -> None:
    repo.verify("A")
    repo.verify("C")


@control("dependency-unmerged", at=_both_verified)
def merging_out_of_order(repo: Repo, wrong: bool) -> None:
    """An item lands only after its dependencies."""
    if not wrong:
        repo.git("branch", "-f", "main", "HEAD~")
    _merge(repo, "C")


@control("item-closed", at=stages.lane_verified)
def redoing_twice(repo: Repo, wrong: bool) -> None:
    """An item that was carried on under a new id is left behind for good."""
    if wrong:
        repo.given(lambda: app.redo(repo.person, "A"))
    app.redo(repo.person, "A")


@control("item-closed", at=stages.lane_verified)
def redoing_landed_work(repo: Repo, wrong: bool) -> None:
    """Work that has landed is not opened again."""
    if wrong:
        repo.git("merge", "-q", "hpp/A")
    app.redo(repo.person, "A")


@control("already-running", at=stages.lane_verified)
def merging_under_a_run(repo: Repo, wrong: bool) -> None:
    """An item is not landed while another process works on it."""
    repo.given(lambda: repo.git("merge", "-q", "hpp/A"))
    with effort(repo.person, "A" if wrong else "B"):
        app.merge(repo.person, "A")


@stages.stage(stages.planned)
def _above_a_stray(repo: Repo) -> None:
    """A was verified on top of a commit that `--base` left out of its change."""
    repo.git("checkout", "-qb", "feature")
    repo.write("stray", "")
    repo.commit()
    app.start(repo.person, "A", model=MAKER, base="HEAD")
    repo.write(WORK, "price=2\n")
    repo.commit()
    repo.run_checks()
    repo.approve(review=True)
    repo.verify()


@control("left-out", at=_above_a_stray)
def commits_below_the_base(repo: Repo, wrong: bool) -> None:
    """A commit that the change leaves out is neither landed, nor made to look landed."""
    if not wrong:
        repo.git("branch", "-f", "main", "HEAD~")
    _merge(repo)
    has_commit = repo.git("rev-parse", "HEAD~") in repo.git("rev-list", "main")
    expect(has_commit == bool(repo.git("ls-tree", "main", "stray")), "history and files agree")
    flagged(["left-out"] * (not has_commit))


@control("target-busy", at=stages.lane_verified)
def cache_names_a_landing(repo: Repo, wrong: bool) -> None:
    """Whether work has landed is asked of git, whatever an earlier status left in the cache."""
    repo.given(lambda: repo.write(WORK, "mine\n") if wrong else repo.git("merge", "-q", "hpp/A"))
    app.item_status(repo.person, "A")
    here = repo.person.here
    memo.save(here, "item A", (memo.recall(here, "item A")[0], repo.git("rev-parse", "main")))
    app.merge(repo.person, "A")
