"""Where a project requires mutants or cited criteria, passing checks are not enough."""

import json
import threading

from hpp import app
from hpp.app import coverage, mutation

from .. import stages
from ..control import control, variants
from ..scratch import CHECK, WORK, Repo

_MUTANTS = "src/mutants.json"


def _citing(criterion: int) -> str:
    return f"""tests='<testcase name="price [spec: A/{criterion}]"/>'\n"""


@stages.stage(stages.started)
def _covered(repo: Repo) -> None:
    app.edit_work(repo.person, "A", accept=["The price is 2"])
    repo.adopt(CHECK + '[require]\nevidence = ["coverage"]\n')
    repo.write(WORK, _citing(1))
    repo.run_checks()


@control("not-measured", at=_covered)
def measured_under_another_spec(repo: Repo, wrong: bool) -> None:
    """A measurement does not outlive the criteria that it was taken for."""
    app.edit_work(repo.person, "A", accept=[f"The price is {3 if wrong else 2}"])
    repo.require("evidenced")


@control("not-measured", at=_covered)
def measured_on_other_bytes(repo: Repo, wrong: bool) -> None:
    """A measurement does not hold for other bytes."""
    repo.write(WORK, _citing(1) + "\n" * wrong)
    repo.require("evidenced")


@control("weak-tests", at=_covered)
def uncited_criterion(repo: Repo, wrong: bool) -> None:
    """Each criterion is cited by a test that ran and passed."""
    repo.write(WORK, _citing(2 if wrong else 1))
    repo.run_checks()


@control("no-evidence", at=_covered)
def coverage_before_the_run(repo: Repo, wrong: bool) -> None:
    """Citations are read only from a run on these bytes."""
    repo.write(WORK, _citing(1) + "\n" * wrong)
    coverage.item_coverage(repo.person, "A")


def _limit(repo: Repo, most: int) -> None:
    failed = """tests='<testcase name="limit"><failure/></testcase>'"""
    repo.write("src/zlimit.sh", f"test $price -le {most} || {failed}\n")


@stages.stage(stages.started)
def _with_mutants(repo: Repo) -> None:
    repo.adopt(CHECK + f'[require]\nevidence = ["mutation"]\nmutants = "{_MUTANTS}"\n')
    repo.write(_MUTANTS, json.dumps([{"file": WORK, "find": "=2", "replace": "=3"}]))
    _limit(repo, 2)


@control("weak-tests", at=_with_mutants)
def surviving_mutant(repo: Repo, wrong: bool) -> None:
    """Tests that pass with a declared fault in the code do not meet the requirement."""
    _limit(repo, 3 if wrong else 2)
    repo.run_checks()


@variants("", _with_mutants, {"tree-moved": False, "check-interrupted": True}, one_positive=True)
def disturbed_mutation(repo: Repo, wrong: bool, cancelled: bool) -> None:
    """Mutants that were not all tried, or were tried on files that changed since, are no result."""
    cancel = threading.Event()

    def disturb(_: bytes) -> None:
        if cancelled:
            cancel.set()
        else:
            repo.write("src/new", "")

    mutation.mutate(repo.person, "A", live=disturb if wrong else None, cancel=cancel)


def _try_none(repo: Repo) -> None:
    mutation.try_mutants(repo.person, "A", mutants=repo.write("../none.json", "[]"))


@control("work-elsewhere", at=stages.lane_started)
def mutating_another_worktree(repo: Repo, wrong: bool) -> None:
    """Mutants that are tried here say nothing about an item that is elsewhere."""
    _try_none(repo if wrong else repo.lane())


@control("no-checks", at=stages.started)
def mutating_with_no_check(repo: Repo, wrong: bool) -> None:
    """With no check, there is nothing to notice a mutant."""
    repo.given(lambda: repo.adopt("" if wrong else CHECK))
    _try_none(repo)
