"""Repositories that controls start from. hpp itself takes each one there, once; cases get copies.

The items are A (scope `src`), B (scope `lib`) and C (after A). The lane `one` makes A.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hpp import app
from hpp.attest import keys

from .scratch import CHECKER, MAKER, WORK, Repo

_CHECK_SCRIPT = """\
tests='<testcase name="a"/><testcase name="b"/>'
echo checking
for part in src/*.sh; do . "./$part"; done
echo "<testsuite>$tests</testsuite>" > report.xml
"""


class Stage(NamedTuple):
    name: str
    after: "Stage | None"
    build: Callable[[Repo], object]


def stage(after: Stage | None) -> Callable[[Callable[[Repo], object]], Stage]:
    return lambda build: Stage(f"{build.__module__}.{build.__name__}", after, build)


@stage(None)
def nothing(_: Repo) -> None:
    """An empty folder, for controls that need no repository."""


@stage(None)
def bare(repo: Repo) -> None:
    for name in ("ann", "bob"):
        keys.create(Path(repo.key(name)), "")
    repo.write("check.sh", _CHECK_SCRIPT)
    repo.write(WORK, "price=1\n")
    repo.write(".gitignore", "report.xml\n")
    repo.declare()
    repo.git("init", "-q", "--template=", "--initial-branch=main")
    repo.commit()


@stage(bare)
def planned(repo: Repo) -> None:
    app.init(repo.person, apply=True)
    app.add_work(repo.person, "A", "Raise the price", scope=["src"])
    app.add_work(repo.person, "B", "Add a library", scope=["lib"])
    app.add_work(repo.person, "C", "Show the price", after=["A"])


@stage(planned)
def started(repo: Repo) -> None:
    """On the branch `feature`, with the work done and not committed."""
    repo.git("checkout", "-qb", "feature")
    app.start(repo.maker, "A", model=MAKER, lane="one")
    repo.write(WORK, "price=2\n")


@stage(started)
def evidenced(repo: Repo) -> None:
    repo.run_checks()


@stage(evidenced)
def checked(repo: Repo) -> None:
    app.show_review(repo.person, "A", lane="checker", model=CHECKER)
    repo.judge()


@stage(checked)
def approved(repo: Repo) -> None:
    repo.approve()


@stage(approved)
def committed(repo: Repo) -> None:
    repo.commit()


@stage(planned)
def lane_started(repo: Repo) -> None:
    """In a worktree of its own, with the work committed. The main checkout is on `main`."""
    app.start(repo.maker, "A", model=MAKER, lane="one", worktree=True)
    repo.lane().write(WORK, "price=2\n")
    repo.lane().commit()


@stage(lane_started)
def lane_checked(repo: Repo) -> None:
    repo.run_checks()
    repo.judge()


@stage(lane_checked)
def lane_approved(repo: Repo) -> None:
    repo.approve()


@stage(lane_approved)
def lane_verified(repo: Repo) -> None:
    repo.verify()
