"""What the retrieval and decision evals share: rows of cases, a gate, and a JUnit report."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict, TypeVar

from hpp.errors import Refusal, Unmet
from hpp.instruments import evals
from hpp.protocol.canonical import digest
from hpp.secrets import scrub

T = TypeVar("T")


class CaseResult(TypedDict):
    id: str
    status: evals.Status
    detail: str
    measured: dict[str, Any] | None


class Scored(TypedDict):
    suite_sha256: str
    cases: list[CaseResult]
    metrics: dict[str, Any]
    instrument_failures: int
    passed: bool
    unmet: list[dict[str, str]]


def asked(
    command: Sequence[str], request: object, timeout: float, read: Callable[[Any, str], T]
) -> T:
    """A command's answer. One that `read` refuses has measured nothing."""
    try:
        return read(evals.ask(command, request, timeout=timeout), "its answer")
    except Refusal as refusal:
        raise evals.InstrumentFailure(scrub(str(refusal))) from refusal


def results(ids: Iterable[str], runs: Iterable[Sequence[evals.Outcome]]) -> list[CaseResult]:
    return [
        {"id": name, "status": run.status, "detail": run.detail, "measured": run.value}
        for name, (run,) in zip(ids, runs, strict=True)
    ]


def measured(cases: Iterable[CaseResult]) -> list[dict[str, Any]]:
    return [case["measured"] for case in cases if case["measured"] is not None]


def scored(
    suite: object,
    cases: list[CaseResult],
    metrics: dict[str, Any],
    shortfalls: Iterable[tuple[str, str]],
    max_failures: int,
    rerun: str,
) -> Scored:
    """`shortfalls` are the code and message of each threshold that was missed."""
    failures = len(cases) - len(measured(cases))
    missed = list(shortfalls)
    if failures == len(cases):
        missed = [("nothing-measured", "no case could be measured")]
    elif failures > max_failures:
        message = f"{failures} of {len(cases)} cases could not be measured, and {max_failures} may"
        missed.append(("instrument-failures", message))
    return {
        "suite_sha256": digest(suite),
        "cases": cases,
        "metrics": metrics,
        "instrument_failures": failures,
        "passed": not missed,
        "unmet": [Unmet(code, message, rerun)._asdict() for code, message in missed],
    }


def write_junit(path: str, name: str, result: Scored) -> None:
    """One test for each case.

    A failed test fails a check whatever its exit code. So a miss that the thresholds allow is
    written as skipped, as an expected failure is, and never as passed.
    """
    from hpp.formats import junit_file

    cases = [
        junit_file.Case(
            name,
            case["id"],
            "skipped" if result["passed"] else "failure" if case["status"] == "fail" else "error",
            [case["detail"]] * (case["status"] != "pass"),
        )
        for case in result["cases"]
    ]
    junit_file.write(path, name, cases)
