"""Leases, the board, and closing a lane without losing work."""

import os
import time
from collections.abc import Callable

from hpp import app

from .. import stages
from ..control import control, flagged, variants
from ..scratch import CHECK, MAKERS_SESSION, THIRD, WORK, Repo, expect, little_room
from .attestation import with_submodule


@stages.stage(stages.started)
def taken_over(repo: Repo) -> None:
    app.release_lane(repo.person, "one")
    repo.start("A")


@variants(
    "lease-lost",
    taken_over,
    {"lane": ("one", {}), "session": ("", MAKERS_SESSION)},
    one_positive=True,
)
def late_write(repo: Repo, wrong: bool, old: tuple[str, dict[str, str]]) -> None:
    """After a takeover, the old holder's writes are refused."""
    lane, session = old if wrong else ("two", {})
    app.save_checkpoint(repo.caller(session), "A", lane=lane)


@variants("", stages.started, {"suspect": 700, "dead": 1900, "skew": -600}, one_positive=True)
def board_liveness(repo: Repo, wrong: bool, later: int) -> None:
    """The board marks a lane that is silent for too long, or whose heartbeat is in the future."""
    app.heartbeat(repo.person, "one")
    (lane,) = app.board(repo.person, now=time.time() + later * wrong)["lanes"]
    flagged({lane["liveness"]} - {"alive"})


@control("item-held", at=stages.started)
def heartbeat_from_the_future(repo: Repo, wrong: bool) -> None:
    """A heartbeat keeps a lease, unless it is dated ahead to keep it for ever."""
    app.heartbeat(repo.person, "one")
    os.utime(repo.store / "heartbeats/one", (0, time.time() + (0 if wrong else 3600)))
    repo.start("A")


@stages.stage(stages.lane_started)
def _two_lanes(repo: Repo) -> None:
    repo.start("B")


@control("collision", at=_two_lanes)
def board_collision(repo: Repo, wrong: bool) -> None:
    """The board names a file that two live lanes have both changed."""
    repo.write(WORK if wrong else "lib/new", "price=3\n")
    flagged("collision" for each in app.board(repo.person)["collisions"] if WORK in each["paths"])


@control("setup-failed", at=stages.planned)
def failed_set_up(repo: Repo, wrong: bool) -> None:
    """A worktree whose set-up command failed is not reported ready."""
    repo.given(lambda: repo.adopt(f"{CHECK}[lanes]\nsetup = \"sh -c 'exit {int(wrong)}'\"\n"))
    failure = app.start(repo.person, "A", model=THIRD, worktree=True)["setup_failed"]
    flagged(["setup-failed"] if failure else [])


@stages.stage(stages.planned)
def _with_local_file(repo: Repo) -> None:
    repo.adopt(f"{CHECK}[lanes]\ncopy = 'report.xml'\n")


@control("setup-failed", at=_with_local_file)
def local_file_not_copied(repo: Repo, wrong: bool) -> None:
    """A worktree that lacks a file which it was to be given is not reported ready."""
    repo.write("report.xml", "x" * (300_000 if wrong else 1))
    with little_room():
        failure = app.start(repo.person, "A", model=THIRD, worktree=True)["setup_failed"]
    flagged(["setup-failed"] if failure else [])


@control("dirty-submodule", at=with_submodule)
def checkpoint_of_a_dirty_submodule(repo: Repo, wrong: bool) -> None:
    """No checkpoint is made that could not be restored."""
    repo.write("src/inner/part" if wrong else "src/part", "2\n")
    app.save_checkpoint(repo.person, "A")


@stages.stage(stages.lane_verified)
def _landed(repo: Repo) -> None:
    app.merge(repo.person, "A")


@control("unmerged-work", at=stages.lane_verified)
def closing_before_the_merge(repo: Repo, wrong: bool) -> None:
    """Whether work has landed is asked of git, so a squash merge counts."""
    repo.write("src/other" if wrong else WORK, "price=2\n")
    repo.commit()
    _close(repo)


@control("unmerged-work", at=stages.committed)
def closing_with_an_open_item(repo: Repo, wrong: bool) -> None:
    """An item's work counts even when no branch has it any more."""

    @repo.given
    def _() -> None:
        repo.start("B")
        repo.git("checkout", "-q", *(["main"] if wrong else ["-B", "main"]))

    app.close_lane(repo.person, "one")


def _commit_more(lane: Repo) -> None:
    lane.write("idea", "")
    lane.commit()


_LOOSE: dict[str, Callable[[Repo], object]] = {
    "dirty-worktree": lambda lane: lane.write("idea", ""),
    "unmerged-work": _commit_more,
}


@variants("", _landed, _LOOSE, one_positive=True)
def closing_on_loose_work(repo: Repo, wrong: bool, work: Callable[[Repo], object]) -> None:
    """A lane with files or commits that exist nowhere else is not removed."""
    if wrong:
        work(repo.lane())
    _close(repo)


@control("already-running", at=stages.lane_started)
def closing_under_a_run(repo: Repo, wrong: bool) -> None:
    """A worktree is not removed while hpp works in it."""

    def close(_: bytes) -> None:
        app.close_lane(repo.person, "one", shelve=True)

    if wrong:
        app.run_evidence(repo.person, "A", live=close)
    else:
        close(b"")


def _close(repo: Repo) -> None:
    app.close_lane(repo.person, "one")
    expect(not repo.lane().top.exists(), "the worktree is removed")
