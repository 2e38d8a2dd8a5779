"""`hpp doctor` names what leaves a gate open, or shut for good."""

import os
import shutil
from collections.abc import Callable

from hpp import app

from .. import stages
from ..control import control, flagged, variants
from ..scratch import WORK, Repo


def _leave_the_key_out(repo: Repo) -> None:
    (keys := repo.folder / "hpp/keys").mkdir(parents=True)
    for name in ("ann", "ann.pub"):
        shutil.copy(repo.key(name), keys)


def _enrol_nobody(repo: Repo) -> None:
    shutil.rmtree(repo.store)
    repo.declare(approvers=())
    repo.commit()
    app.init(repo.person, apply=True, try_checks=False)


# The line that has to complain, and the fault.
_FAULTS: dict[str, tuple[str, Callable[[Repo], object]]] = {
    "rules-differ": ("rules", lambda repo: repo.declare("")),
    "key-unprotected": ("approvers", _leave_the_key_out),
    "no-approvers": ("approvers", _enrol_nobody),
    "no-checks": ("checks", lambda repo: repo.adopt("")),
    "check-could-not-run": ("checks", lambda repo: repo.adopt("[checks.tests]\nrun = 'lost'")),
}


@variants("", stages.planned, {code: code for code in _FAULTS})
def doctor_finds(repo: Repo, wrong: bool, code: str) -> None:
    """Rules that are not in force, a key that any agent could use, and checks that cannot run."""
    line, fault = _FAULTS[code]
    if wrong:
        repo.given(lambda: fault(repo))
    os.environ["XDG_CONFIG_HOME"] = str(repo.folder)
    try:
        found = app.doctor(str(repo.top))["checks"]
    finally:
        del os.environ["XDG_CONFIG_HOME"]
    flagged(code for each in found if each["check"] == line and each["status"] != "ok")


@control("check-failed")
def init_tries_the_checks(repo: Repo, wrong: bool) -> None:
    """A check that fails from the start is not listed as ready."""
    repo.write(WORK, "exit 1\n" if wrong else "price=1\n")
    lines = {each["check"]: each for each in app.init(repo.person, apply=True)["readiness"]}
    flagged(["check-failed"] * (lines["check tests"]["status"] != "ok"))
