"""A user's own suite, each case k times."""

import time
from collections.abc import Iterator
from typing import TypedDict

from hpp.errors import Refusal, refuse
from hpp.formats import documents, suite_file
from hpp.formats.suite_file import Case
from hpp.instruments import evals
from hpp.instruments.evals import Outcome, Progress


class CaseResult(TypedDict):
    id: str
    runner: str
    runs: list[evals.Run]


class Evaluated(evals.Report):
    name: str
    cases: list[CaseResult]


def run_suite(path: str, k: int = 3, *, gate: str = "both", progress: Progress = None) -> Evaluated:
    """A command runs in the current folder, and passes by exiting with 0."""
    if gate not in evals.GATES:
        raise refuse("usage", f"a gate is one of {', '.join(evals.GATES)}", "hpp eval run --help")
    began, suite = time.monotonic(), suite_file.load(path)
    _check_runnable(path, suite.cases, k)
    cases: list[CaseResult] = []
    for case in suite.cases:
        runs: list[evals.Run] = []
        for outcome in _outcomes(case, k):
            runs.append(
                {"status": outcome.status, "detail": outcome.detail, "seconds": outcome.seconds}
            )
            if progress:
                progress(len(cases) * k + len(runs), len(suite.cases) * k)
        cases.append({"id": case.id, "runner": case.runner, "runs": runs})
    rows = [(case["id"], case["runs"]) for case in cases]
    return {"name": suite.name, **evals.report(rows, k, gate, suite.sha256, began), "cases": cases}


def _check_runnable(path: str, cases: list[Case], k: int) -> None:
    """Before anything runs, so that a slip in the last case costs no time."""
    for case in cases:
        if 0 < len(case.outcomes) < k:
            why = f"{case.id} has too few outcomes to replay: {len(case.outcomes)}, and -k is {k}"
            raise documents.bad_file(path, why)
    try:
        if controls := [case.control for case in cases if case.control]:
            from hpp.app.benchmarking import list_controls

            list_controls(controls)
    except Refusal as refusal:
        raise documents.bad_file(path, str(refusal)) from refusal


def _outcomes(case: Case, k: int) -> Iterator[Outcome]:
    if case.command:
        yield from (evals.attempt(_command, case) for _ in range(k))
    elif case.outcomes:
        failed = Outcome("fail", "recorded as failed")
        yield from (Outcome("pass") if passed else failed for passed in case.outcomes[:k])
    else:
        from hpp.app.benchmarking import benchmark

        controls = benchmark(k, only=[case.control])["controls"]
        for runs in zip(*(each["runs"] for each in controls), strict=True):
            outcomes = (Outcome(run["status"], run["detail"], None, run["seconds"]) for run in runs)
            yield max(outcomes, key=evals.gravity)


def _command(case: Case) -> Outcome:
    finished = evals.execute(case.command, timeout=case.timeout)
    return Outcome("fail", evals.exit_detail(finished)) if finished.exit_code else Outcome("pass")
