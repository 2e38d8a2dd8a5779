"""A command looks before it takes the log's lock, so what changes in between is checked again."""

from collections.abc import Callable

from hpp import app
from hpp.app import coverage

from .. import stages
from ..control import control, variants
from ..scratch import CHECKER, WORK, Repo, expect

Command = Callable[[app.Project], object]

# Each command, and which of its writes is overtaken.
_COMMANDS: dict[str, tuple[Command, int]] = {
    "evidence": (app.run_evidence, 2),
    "checkpoint": (app.save_checkpoint, 1),
    "coverage": (coverage.item_coverage, 1),
    "review": (lambda caller: app.show_review(caller, lane="checker", model=CHECKER), 1),
}


@variants("item-closed", stages.evidenced, _COMMANDS)
def cancelled_meanwhile(repo: Repo, wrong: bool, row: tuple[Command, int]) -> None:
    """Nothing is recorded for an item that was cancelled while the command ran."""
    command, write = row
    command(repo.overtaken(lambda: app.cancel_work(repo.person, "A" if wrong else "B"), write))


@control("item-closed", at=stages.started)
def cancelled_before_the_run(repo: Repo, wrong: bool) -> None:
    """No check is started for an item that was cancelled a moment before."""
    caller = repo.overtaken(lambda: app.cancel_work(repo.person, "A" if wrong else "B"))
    app.run_evidence(caller, live=lambda _: expect(not wrong, "no check runs"))


_EDITS: dict[str, Callable[[Repo], object]] = {
    "edited": lambda repo: repo.write(WORK, "price=3\n"),
    "deleted": lambda repo: (repo.top / WORK).unlink(),
}


@variants("tree-moved", stages.started, _EDITS, one_positive=True)
def file_changes_meanwhile(repo: Repo, wrong: bool, edit: Callable[[Repo], object]) -> None:
    """No other bytes are kept under the name of those that hpp looked at."""
    app.save_checkpoint(repo.overtaken(lambda: wrong and edit(repo)))


@control("lease-lost", at=stages.started)
def taken_over_before_the_run(repo: Repo, wrong: bool) -> None:
    """No check is started for a lane that lost the item a moment before."""

    def take_over() -> None:
        app.release_lane(repo.person, "one")
        repo.start("A", "two" if wrong else "one")

    app.run_evidence(repo.overtaken(take_over), "A", lane="one")
