"""Whether this installation's guards work: each control's pair of cases, k times."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from hpp import data
from hpp.app import benchmark_workers
from hpp.errors import Refusal, Unmet
from hpp.instruments import evals
from hpp.instruments.evals import Outcome, Progress, Status
from hpp.protocol import canonical


class Listed(TypedDict):
    id: str
    subject: str
    claim: str
    # What the negative case has to be refused with.
    code: str


class Case(TypedDict):
    status: Status
    codes: list[str]
    detail: str


class PairRun(evals.Run):
    positive: Case
    negative: Case


class ControlResult(Listed):
    # Whether that case did what it must in every run.
    positive: bool
    negative: bool
    runs: list[PairRun]


class Benchmarked(evals.Report):
    controls: list[ControlResult]


def list_controls(only: Sequence[str] = (), *, quick: bool = False) -> list[Listed]:
    return _run(0, only, quick, None)[0]


def benchmark(
    k: int = 3, *, only: Sequence[str] = (), quick: bool = False, progress: Progress = None
) -> Benchmarked:
    """The gate passes if every case of every run did. `only` takes ids, subjects, codes and globs.

    It needs no project, and reads none. It does not show that a project's own tests are any good.
    """
    began = time.monotonic()
    plan, runs = _run(k, only, quick, progress)
    controls: list[ControlResult] = [
        {
            **each,
            "positive": all(run["positive"]["status"] == "pass" for run in own),
            "negative": all(run["negative"]["status"] == "pass" for run in own),
            "runs": own,
        }
        for each, own in zip(plan, runs, strict=True)
    ]
    rows = [(each["id"], each["runs"]) for each in controls]
    return {**evals.report(rows, k, "both", _suite_sha256(), began), "controls": controls}


def _run(
    k: int, only: Sequence[str], quick: bool, progress: Progress
) -> tuple[list[Listed], list[list[PairRun]]]:
    plan: list[Listed] = []
    done: dict[tuple[str, int], PairRun] = {}

    def receive(answer: dict[str, Any]) -> None:
        if "unmet" in answer:
            raise Refusal(*(Unmet(*each) for each in answer["unmet"]))
        if "plan" in answer:
            plan[:] = answer["plan"]
        else:
            done[answer["id"], answer["run"]] = _pair(*(Outcome(*each) for each in answer["pair"]))
        if progress:
            progress(len(done), len(plan) * k)

    death = benchmark_workers.run({"k": k, "only": list(only), "quick": quick}, receive)
    if not plan:
        raise RuntimeError(f"the control suite did not load: {death}")
    lost = Outcome("instrument-failure", f"its worker died: {death}")
    return plan, [
        [done.get((each["id"], run)) or _pair(lost, lost) for run in range(k)] for each in plan
    ]


def _pair(positive: Outcome, negative: Outcome) -> PairRun:
    def case(outcome: Outcome) -> Case:
        return {"status": outcome.status, "codes": outcome.value or [], "detail": outcome.detail}

    side, worst = max(
        [("negative", negative), ("positive", positive)], key=lambda each: evals.gravity(each[1])
    )
    return {
        "status": worst.status,
        "detail": f"{side} case: {worst.detail}" if worst.detail else "",
        "seconds": round(positive.seconds + negative.seconds, 3),
        "positive": case(positive),
        "negative": case(negative),
    }


def _suite_sha256() -> str:
    folder = Path(data.ROOT, "benchmark")
    files = [*folder.glob("*.py"), *folder.glob("controls/*.py")]
    return canonical.digest(
        {each.relative_to(folder).as_posix(): canonical.sha256(each.read_bytes()) for each in files}
    )
