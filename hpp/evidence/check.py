"""Running one declared check, and saying what it showed."""

import os
import re
import shlex
import tempfile
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from hpp.evidence import bytecode, junit, process, pytest_report
from hpp.evidence.files import Watch, hash_file
from hpp.evidence.output import Output
from hpp.protocol.runs import Artifact, Check, CheckResult, Outcome, Tests
from hpp.secrets import scrub

__all__ = ["hash_file", "run_check"]

# What `git rev-parse --local-env-vars` lists, then what changes which Python code and tests run.
_NOT_INHERITED = """
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR GIT_CONFIG GIT_CONFIG_COUNT
    GIT_CONFIG_PARAMETERS GIT_DIR GIT_GRAFT_FILE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE
    GIT_INTERNAL_SUPER_PREFIX GIT_NO_REPLACE_OBJECTS GIT_OBJECT_DIRECTORY GIT_PREFIX
    GIT_REPLACE_REF_BASE GIT_SHALLOW_FILE GIT_WORK_TREE
    PYTEST_CURRENT_TEST PYTEST_PLUGINS PYTHONOPTIMIZE PYTHONPYCACHEPREFIX
"""
# How Python, make, uv and Poetry end their output when the program to run is not there.
_NO_RUNNER = re.compile(
    rb"(?:\A|\n)("
    rb"\S*python[\d.]*: No module named '?pytest'?"
    rb"|g?make(?:\[\d+\])?: \*\*\* .* Error 12[67]"
    rb"|error: Failed to spawn: .*(?=\n +[Cc]aused? ?(?:by)?:)"
    rb"|Command not found: \S+"
    rb")(?:\n +[Cc]ause.*|\ng?make.*)*\s*\Z"
)


def run_check(
    name: str,
    check: Check,
    cwd: str,
    *,
    keep: Callable[[bytes], str],
    live: Callable[[bytes], None] | None = None,
    cancel: threading.Event | None = None,
) -> CheckResult:
    """Run the check in `cwd`. `keep` stores a blob and returns its digest.

    `live` gets the output unscrubbed. A pass does not prove that the tests are any good: they
    are the project's own code, and can write whatever report they like.
    """
    request = pytest_report.Request(check.run, cwd, os.environ.get("PYTEST_ADDOPTS", ""))
    report_files = Watch(check.junit or request.own_glob, cwd)
    artifact_files = [Watch(pattern, cwd) for pattern in check.artifacts]
    ended, output = _execute(check, cwd, request, live, cancel)

    cases, faults = _read_reports(request.reports, report_files, cwd)
    if cases is None and not faults:
        faults = _missing_report(check, request)
    artifacts, missing = _hash_artifacts(artifact_files, cwd)
    tests = None if cases is None else junit.count(cases)
    kept = output.kept()
    outcome, detail = _judge(ended, tests, [*faults, *missing], kept[-2000:])
    return CheckResult(
        name=name,
        command=check.run,
        outcome=outcome,
        detail=scrub(detail),
        exit_code=ended.exit_code,
        seconds=round(ended.seconds, 3),
        output_size=output.size,
        output_sha256=output.sha256,
        output_blob=keep(kept),
        tests=tests,
        cases_blob="" if cases is None else keep(junit.by_id(cases)),
        artifacts=artifacts,
    )


def _execute(
    check: Check,
    cwd: str,
    request: pytest_report.Request,
    live: Callable[[bytes], None] | None,
    cancel: threading.Event | None,
) -> tuple[process.Ended, Output]:
    output = Output()

    def receive(chunk: bytes) -> None:
        output.add(chunk)
        if live:
            with suppress(OSError):  # A closed terminal or pipe must not lose the record.
                live(chunk)

    listen = not (check.junit or request.own_glob or request.declined)
    with (
        tempfile.TemporaryDirectory(prefix="hpp-check-", ignore_cleanup_errors=True) as scratch,
        request.listening(scratch) if listen else nullcontext(),
    ):
        dropped = _NOT_INHERITED.split()
        env = {key: value for key, value in os.environ.items() if key not in dropped}
        env |= bytecode.environment(cwd, scratch)
        env["PWD"] = os.path.abspath(cwd)
        env["PYTHONUNBUFFERED"] = "1"
        env["PYTEST_ADDOPTS"] = shlex.join(request.options)
        ended = process.run(
            check.run, cwd=cwd, env=env, timeout=check.timeout, on_output=receive, cancel=cancel
        )
    return ended, output


def _read_reports(
    piped: list[bytes], files: Watch, cwd: str
) -> tuple[list[junit.Case] | None, list[str]]:
    """The cases, None if no report could be read, and a fault for each that could not."""
    sources: list[bytes | str] = [*piped, *files.written()]
    parsed, faults = [], []
    for source in sources:
        try:
            report = source if isinstance(source, bytes) else Path(cwd, source).read_bytes()
            parsed.append(junit.parse(report))
        except (OSError, ValueError) as error:
            origin = "from pytest" if isinstance(source, bytes) else source
            faults.append(f"the test report {origin} does not parse as JUnit XML: {error}")
    return [case for cases in parsed for case in cases] if parsed else None, faults[:3]


def _missing_report(check: Check, request: pytest_report.Request) -> list[str]:
    if check.junit:
        return [f"this run did not write the test report {check.junit}"]
    if pytest_report.is_pytest(check.run) and not request.declined:
        return ["pytest ended without a test report; if it writes one elsewhere, set `junit`"]
    return []


def _hash_artifacts(watches: list[Watch], cwd: str) -> tuple[tuple[Artifact, ...], list[str]]:
    paths, faults = set(), []
    for watch in watches:
        written = watch.written()
        paths.update(written)
        if not written:
            faults.append(f"this run did not write the artifact {watch.pattern}")
    artifacts = []
    for path in sorted(paths):
        try:
            artifacts.append(Artifact(path, *hash_file(os.path.join(cwd, path))))
        except OSError as error:
            faults.append(f"the artifact {path} cannot be read: {error.strerror}")
    return tuple(artifacts), faults


def _judge(
    ended: process.Ended, tests: Tests | None, faults: list[str], last_output: bytes
) -> tuple[Outcome, str]:
    if ended.how != "exited":
        return ended.how, ended.detail
    status = ended.detail or f"exit {ended.exit_code}"
    if tests and tests.failed:
        return "failed", f"{status}; {tests.failed} of {tests.executed} tests failed"
    if ended.exit_code == 0:
        return ("failed", "; ".join(faults)) if faults else ("passed", "")
    if ended.exit_code in (126, 127):
        return "could-not-start", f"{status}: a program that it runs is missing or not executable"
    if tests is None and (said := _NO_RUNNER.search(last_output)):
        return "could-not-start", said[1].decode(errors="replace")
    return "failed", f"{status}; no tests were found" if tests == Tests() else status
