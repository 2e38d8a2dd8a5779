import json
import shutil

import pytest

from hpp.protocol import runs

PASSING = "def test_easy(): pass\n"
FAILING = "def test_hard(): assert False\n"
ONE = runs.Tests(passed=1)
needs_make = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")


def test_every_kind_of_result_is_counted(project):
    rest = """import pytest
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False
def test_error(absent_fixture): pass
"""
    project.write("test_a.py", PASSING + FAILING + rest)
    result = project.run("pytest")
    assert (result.outcome, result.tests) == ("failed", runs.Tests(1, 2, 2))
    assert json.loads(project.blobs[result.cases_blob]) == {
        "test_a::test_easy": "passed",
        "test_a::test_hard": "failed",
        "test_a::test_skipped": "skipped",
        "test_a::test_expected": "skipped",
        "test_a::test_error": "failed",
    }


def test_a_pass_leaves_only_pytests_self_ignoring_cache(project):
    project.write("test_a.py", PASSING)
    result = project.run("python", "-m", "pytest")
    assert (result.outcome, result.tests) == ("passed", ONE)
    assert {path.name for path in project.top.iterdir()} == {"test_a.py", ".pytest_cache"}


@needs_make
def test_make_gives_counts_or_says_that_the_runner_is_missing(project):
    project.write("test_a.py", PASSING)
    project.write("Makefile", "test:\n\tPYTHONPATH=src pytest\nabsent:\n\tabsent-tool\n")
    assert project.run("make", "test").tests == ONE
    assert project.run("make", "absent").outcome == "could-not-start"


def test_no_tests_is_a_failure(project):
    result = project.run("pytest")
    assert (result.outcome, result.exit_code, result.tests) == ("failed", 5, runs.Tests())


def test_a_test_that_ends_pytest_with_0_is_no_pass(project):
    project.write("test_a.py", "import os\ndef test_quit(): os._exit(0)\n" + FAILING)
    result = project.run("pytest")
    assert (result.outcome, result.exit_code) == ("failed", 0)


def test_a_second_pytest_does_not_hide_the_first(project):
    project.write("test_a.py", PASSING + FAILING)
    result = project.shell("pytest -k hard; pytest -k easy")
    assert (result.outcome, result.exit_code, result.tests) == ("failed", 0, runs.Tests(1, 1))


def test_a_pytest_started_by_a_test_does_not_count(project):
    project.write("inner.py", FAILING)
    project.write(
        "test_a.py",
        "import subprocess\n"
        "def test_outer(): assert subprocess.call(['pytest', 'inner.py']) == 1\n",
    )
    result = project.run("pytest")
    assert (result.outcome, result.tests) == ("passed", ONE)


def test_the_callers_options_cannot_narrow_the_check_but_keep_their_report(project, monkeypatch):
    project.write("test_a.py", PASSING + FAILING)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k easy --junitxml mine.xml")
    result = project.run("pytest")
    assert (result.outcome, result.tests) == ("failed", runs.Tests(1, 1))
    assert (project.top / "mine.xml").exists()


def test_a_check_inside_a_check_has_its_own_report(project, monkeypatch):
    outer = project.blobs[project.shell('printf %s "$PYTEST_ADDOPTS"').output_blob]
    monkeypatch.setenv("PYTEST_ADDOPTS", outer.decode())
    project.write("test_a.py", PASSING)
    assert project.run("pytest").tests == ONE


@pytest.mark.parametrize(
    ("name", "config", "options"),
    [
        ("pytest.ini", "", ["--junit-xml", "mine.xml"]),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = ['--junitxml=mine.xml']", []),
        ("ci.ini", "[pytest]\naddopts =\n  -q\n  --junitxml=mine.xml", ["-c", "ci.ini"]),
    ],
)
def test_the_users_own_report_is_written_and_counted(project, name, config, options):
    project.write("test_a.py", PASSING)
    project.write(name, config)
    assert project.run("pytest", *options).tests == ONE
    assert (project.top / "mine.xml").exists()


@pytest.mark.parametrize(
    ("addopts", "argv"),
    [("-p no:junitxml", ["pytest"]), ("", ["sh", "-c", "pytest -p no:junitxml -q"])],
)
def test_turning_the_report_off_leaves_the_exit_code(project, addopts, argv):
    project.write("test_a.py", PASSING)
    project.write("pytest.ini", f"[pytest]\naddopts = {addopts}")
    result = project.run(*argv)
    assert (result.outcome, result.tests) == ("passed", None)
