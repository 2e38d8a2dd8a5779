"""What counts as an item's own change when its base moves."""

from collections.abc import Mapping
from typing import Any

from hpp import app

from .. import stages
from ..control import control, flagged
from ..scratch import THIRD, WORK, Repo


@stages.stage(stages.committed)
def _rebased(repo: Repo) -> None:
    """The checks have passed on the new base with `price=2`, as approved, and with `price=3`."""
    app.create_attestation(repo.person, "A", str(repo.folder / "signed.json"))
    repo.git("checkout", "-q", "main")
    repo.write("upstream", "")
    repo.commit()
    repo.git("rebase", "-q", "main", "feature")
    for price in (3, 2):
        repo.write(WORK, f"price={price}\n")
        repo.run_checks()


@control("no-verdict", at=_rebased)
def carry_over(repo: Repo, wrong: bool) -> None:
    """A pass and an approval follow a clean rebase, and not one that slips in another byte."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    repo.require("approved")


@control("stale", at=_rebased)
def attestation_carries_over(repo: Repo, wrong: bool) -> None:
    """An attestation follows a clean rebase, and not one that slips in another byte."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    app.verify_attestation(repo.person, str(repo.folder / "signed.json"))


def _only_checks_are_left(status: Mapping[str, Any]) -> None:
    flagged(each["code"] for each in status["unmet"] if each["code"] != "no-evidence")


@control("out-of-scope", at=stages.lane_started)
def own_commit_on_the_target(repo: Repo, wrong: bool) -> None:
    """A base passes others' commits, but not the item's own that were put on the target."""

    @repo.given
    def _() -> None:
        author = repo.lane() if wrong else repo
        author.write("stray", "")
        author.commit()
        behind, ahead = (repo, "hpp/A") if wrong else (repo.lane(), "main")
        behind.git("merge", "-q", "--no-edit", ahead)

    _only_checks_are_left(app.item_status(repo.person, "A"))


@control("out-of-scope", at=stages.planned)
def commits_before_the_start(repo: Repo, wrong: bool) -> None:
    """What a branch had before `start` is part of the change."""

    @repo.given
    def _() -> None:
        repo.git("checkout", "-qb", "feature")
        repo.write("stray" if wrong else "src/early", "")
        repo.commit()

    _only_checks_are_left(app.start(repo.person, "A", model=THIRD))


@control("bad-base", at=stages.lane_started)
def base_from_elsewhere(repo: Repo, wrong: bool) -> None:
    """`--base` has to be in the worktree's own history."""
    app.start(repo.person, "B", lane="two", base="hpp/A" if wrong else "main")


@stages.stage(stages.committed)
def _pinned(repo: Repo) -> None:
    repo.start("B", "one")


@control("work-elsewhere", at=_pinned)
def resuming_without_the_work(repo: Repo, wrong: bool) -> None:
    """A pinned item is taken up again only where its work is."""
    repo.git("checkout", "-q", "main" if wrong else "feature")
    repo.start("A", "one")
