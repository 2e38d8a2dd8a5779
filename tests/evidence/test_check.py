import hashlib
import json
import os
import py_compile
import sys
import threading
import tracemalloc
from pathlib import Path

import pytest

from hpp.evidence.check import hash_file
from hpp.evidence.output import KEPT_BYTES, Output
from hpp.protocol import runs

SECRET = "ghp" + "_" + "a1B2c3D4e5F6" * 3
GOOD = '<testsuite><testcase classname="a" name="b"/></testsuite>'
BAD = '<testsuite failures="0"><testcase classname="a" name="b"><failure/></testcase></testsuite>'
# What each runner wrote for the same four tests, less stack traces and output.
REPORTS = Path(__file__).with_name("reports")


@pytest.mark.parametrize(
    ("script", "outcome", "code"),
    [("true", "passed", 0), ("false", "failed", 1), ("absent-tool", "could-not-start", 127)],
)
def test_the_exit_code_decides_when_there_is_no_report(project, script, outcome, code):
    result = project.shell(script)
    assert (result.outcome, result.exit_code) == (outcome, code)
    assert (result.tests, result.cases_blob) == (None, "")


def test_a_missing_runner_is_not_a_failed_test(project):
    assert project.run("absent-tool").outcome == "could-not-start"
    assert project.run(sys.executable, "-S", "-m", "pytest").outcome == "could-not-start"
    assert project.run(sys.executable, "-S", "-c", "import pytest").outcome == "failed"


def test_a_timeout_and_a_cancel_keep_the_output(project):
    assert project.run("sleep", "60", timeout=0.05).outcome == "timeout"
    cancel = threading.Event()
    result = project.shell("echo so far; sleep 60", cancel=cancel, live=lambda _: cancel.set())
    assert result.outcome == "interrupted"
    assert project.blobs[result.output_blob].startswith(b"so far\n")


def test_python_output_is_live(project):
    cancel = threading.Event()
    script = "import time; print('hello'); time.sleep(60)"
    result = project.run("python", "-c", script, cancel=cancel, live=lambda _: cancel.set())
    assert result.outcome == "interrupted"


def test_a_closed_terminal_does_not_lose_the_run(project):
    def live(_):
        raise BrokenPipeError

    assert project.run("echo", "hello", live=live).outcome == "passed"


def test_output_is_hashed_as_printed_and_kept_scrubbed(project):
    result = project.run("printf", f"\\377 {SECRET}")
    printed = b"\xff " + SECRET.encode()
    assert result.output_size == len(printed)
    assert result.output_sha256 == hashlib.sha256(printed).hexdigest()
    assert project.blobs[result.output_blob] == b"\xff [secret]"


@pytest.mark.parametrize("size", [100_000_000, pytest.param(10**9, marks=pytest.mark.slow)])
def test_huge_output_takes_constant_memory(project, size):
    tracemalloc.start()
    result = project.shell(f"printf start; head -c {size} /dev/zero; printf end")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    kept = project.blobs[result.output_blob]
    assert (result.output_size, kept[:5], kept[-3:]) == (size + 8, b"start", b"end")
    assert b"left out" in kept
    assert len(kept) <= KEPT_BYTES
    assert peak < 6 * KEPT_BYTES


def test_a_secret_cut_by_the_gap_is_not_kept():
    output, filler = Output(), b"." * (KEPT_BYTES // 2 - 20)
    for chunk in (filler, SECRET.encode(), b" " * 999, SECRET.encode(), filler):
        output.add(chunk)
    assert b"a1B2" not in output.kept()


def test_git_variables_of_a_calling_hook_are_removed(project, monkeypatch):
    monkeypatch.setenv("GIT_INDEX_FILE", "elsewhere")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "kept")
    result = project.shell('echo "$GIT_INDEX_FILE$GIT_AUTHOR_NAME"')
    assert project.blobs[result.output_blob] == b"kept\n"


@pytest.mark.parametrize("runner", ["gotestsum", "jest", "nextest", "node", "vitest"])
def test_cases_are_counted_in_each_runners_report(project, runner):
    project.write("source", (REPORTS / f"{runner}.xml").read_text())
    result = project.shell("cp source report.xml", junit="report.xml")
    # nextest leaves ignored tests out, and Node's skipped one is a `todo` that failed.
    assert result.tests == runs.Tests(passed=2, failed=1, skipped=int(runner != "nextest"))


@pytest.mark.parametrize(
    ("report", "outcome", "detail"),
    [
        (GOOD, "passed", ""),
        (BAD, "failed", "1 of 1 tests failed"),
        (GOOD[:-5], "failed", "report.xml does not parse"),
        ("", "failed", "report.xml does not parse"),
        ("<html/>", "failed", "report.xml does not parse"),
    ],
)
def test_exit_0_passes_only_with_a_good_report(project, report, outcome, detail):
    project.write("source", report)
    result = project.shell("cp source report.xml", junit="report.xml")
    assert result.outcome == outcome
    assert detail in result.detail


def test_a_stale_report_never_counts(project):
    os.utime(project.write("report.xml", GOOD), (1, 1))
    result = project.shell("chmod 600 report.xml", junit="report.xml")
    assert (result.outcome, result.tests) == ("failed", None)
    assert "did not write the test report report.xml" in result.detail
    project.write("source", GOOD)
    assert project.shell("cp source report.xml", junit="report.xml").outcome == "passed"


def test_a_glob_joins_fresh_reports_and_the_worst_status_stands(project):
    project.write("good", GOOD)
    project.write("bad", BAD)
    project.write("out/stale.xml", GOOD)
    result = project.shell("cp bad out/a.xml; cp good out/b.xml", junit="**/*.xml")
    assert result.tests == runs.Tests(passed=1, failed=1)
    assert json.loads(project.blobs[result.cases_blob]) == {"a::b": "failed"}


def test_only_artifacts_of_this_run_count(project):
    project.write("dist/old.whl")
    globs = ("dist/**/*.whl", "dist/**")
    result = project.shell("mkdir dist/a; printf abc > dist/a/new.whl", artifacts=globs)
    digest = hashlib.sha256(b"abc").hexdigest()
    assert (result.outcome, result.artifacts) == (
        "passed",
        (runs.Artifact("dist/a/new.whl", 3, digest),),
    )
    assert hash_file(project.top / "dist/a/new.whl") == (3, digest)
    again = project.run("true", artifacts=globs)
    assert (again.outcome, again.artifacts) == ("failed", ())
    assert "dist/**/*.whl" in again.detail


@pytest.mark.parametrize("mode", ["TIMESTAMP", "UNCHECKED_HASH"])
def test_stale_bytecode_cannot_stand_in_for_an_edit(project, mode):
    source = project.write("app.py", "assert 1")
    stamp = source.stat().st_mtime_ns
    py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode[mode])
    assert project.run("python", "-S", "-c", "import app").outcome == "passed"
    source.write_text("assert 0")
    os.utime(source, ns=(stamp, stamp))
    assert project.run("python", "-S", "-c", "import app").outcome == "failed"


def test_the_caller_cannot_turn_assertions_off(project, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    assert project.run("python", "-S", "-c", "assert 0").outcome == "failed"
