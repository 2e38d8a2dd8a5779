"""What no gate refuses, but a checker and an approver must be told."""

import os
from collections.abc import Callable

from hpp import app
from hpp.app.checking import review_with_agent

from .. import stages
from ..control import control, flagged, variants
from ..scratch import CHECK, CHECKER, OTHER_SESSION, THIRD, WORK, Repo

_ONE_SKIPPED = """tests='<testcase name="a"/><testcase name="b"><skipped/></testcase>'"""


@stages.stage(stages.planned)
def _with_tests(repo: Repo) -> None:
    repo.write("tests/old", "")
    repo.commit()
    repo.start("A")
    repo.write(WORK, _ONE_SKIPPED)
    app.run_evidence(repo.person, "A")
    repo.write(WORK, "test ! -e ../flaky || exit 1\n")
    repo.run_checks()


def _fail_once(repo: Repo) -> None:
    repo.write("../flaky", "")
    app.run_evidence(repo.person, "A")
    (repo.folder / "flaky").unlink()
    repo.run_checks()


def _drop_the_report(repo: Repo) -> None:
    repo.adopt('[checks.tests]\nrun = "sh check.sh"\n')
    app.run_evidence(repo.person, "A")


_DOUBTS: dict[str, Callable[[Repo], object]] = {
    "checks-edited": lambda repo: repo.write("check.sh", "exit 0\n"),
    "tests-edited": lambda repo: (repo.top / "tests/old").unlink(),
    "fewer-tests": lambda repo: repo.write(WORK, _ONE_SKIPPED),
    "newly-skipped": lambda repo: repo.write(WORK, _ONE_SKIPPED),
    "rules-edited": lambda repo: repo.declare(CHECK + "timeout = 1\n"),
    "new-ignored-paths": lambda repo: repo.write("src/report.xml", ""),
    "conflict-markers": lambda repo: repo.write("src/merged", "<<<<<<< ours\n"),
    "earlier-fail": lambda repo: repo.judge("fail"),
    "verdict-unseen": Repo.judge,
    "passed-after-failing": _fail_once,
    "no-test-report": _drop_the_report,
    "unusual-host": lambda repo: app.start(repo.caller(OTHER_SESSION), "A", model=THIRD),
}


@variants("", _with_tests, _DOUBTS, one_positive=True)
def reviewer_is_told(repo: Repo, wrong: bool, doubt: Callable[[Repo], object]) -> None:
    """A weakened check, a skipped test and the like are shown; plain work raises no warning."""
    if wrong:
        repo.given(lambda: doubt(repo))
    _shown(repo)


@control("skipped-commits", at=stages.planned)
def base_skips_commits(repo: Repo, wrong: bool) -> None:
    """The commits that `--base` left out of the change are shown."""

    @repo.given
    def _() -> None:
        repo.git("checkout", "-qb", "feature")
        repo.write(WORK, "price=2\n")
        repo.commit()
        app.start(repo.person, "A", model=THIRD, base="HEAD" if wrong else "main")

    _shown(repo)


@control("rules-edited", at=stages.started)
def file_catches_up(repo: Repo, wrong: bool) -> None:
    """An hpp.toml that is set to what only this clone adopted is shown as an edit too."""
    slower = CHECK + "timeout = 900\n"
    repo.given(lambda: repo.adopt(slower))
    if wrong:
        repo.declare(slower)
    _shown(repo)


def _shown(repo: Repo) -> None:
    flagged(each["code"] for each in app.show_review(repo.person, "A")["warnings"])


_STARTED = {"scripted-agent": "true", "checker-edited": "false"}


@variants("", stages.evidenced, _STARTED, one_positive=True)
def started_checker_is_shown(repo: Repo, wrong: bool, scripted: str) -> None:
    """The approver is told of a checker that is only a script, or that changed files."""

    @repo.given
    def _() -> None:
        edit = ": > src/new" if wrong and scripted == "false" else ""
        repo.write("../checker.sh", f"""{edit}\necho '{{"verdict": "pass"}}'""")
        agent = f"run = 'sh ../checker.sh'\nmodel = '{CHECKER}'"
        repo.adopt(f"{CHECK}[agents.gpt]\n{agent}\nscripted = {scripted if wrong else 'false'}")
        review_with_agent(repo.caller({"PATH": os.environ["PATH"]}), "A", "gpt")

    _shown(repo)
