"""The one engine for suites: run each case k times, and count what held.

A run passes, fails, or is an instrument failure: a crash or timeout, which says nothing about
what was to be measured. It is counted apart from the failures, and is never a pass.
"""

import json
import os
import platform
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar

from hpp import __version__
from hpp.errors import Refusal
from hpp.evidence.output import KEPT_BYTES, Output
from hpp.formats import documents
from hpp.secrets import scrub

Status = Literal["pass", "fail", "instrument-failure"]
Case = TypeVar("Case")
# Told how many runs are done, and how many there are.
Progress = Callable[[int, int], None] | None

GATES = ("capability", "regression", "both")
_CAPABLE = 0.9

_DETAIL_CHARACTERS = 300
# What a shell answers for a program that is not executable, or not there.
_NOT_STARTED = (126, 127)


class InstrumentFailure(Exception):
    """Raised by a trial that could not measure. The message says why."""


class Outcome(NamedTuple):
    """`value` is whatever the trial wants to keep, such as a score or an answer."""

    status: Status
    detail: str = ""
    value: Any = None
    seconds: float = 0.0


class Metrics(TypedDict):
    pass_at_k: float
    pass_hat_k: float
    flaky: list[str]
    passes: int
    failures: int
    instrument_failures: int


class Platform(TypedDict):
    hpp: str
    python: str
    system: str
    machine: str


class Run(TypedDict):
    status: Status
    detail: str
    seconds: float


class Gate(TypedDict):
    name: str
    passed: bool


class Report(Metrics):
    k: int
    gate: Gate
    suite_sha256: str
    platform: Platform
    seconds: float


class Finished(NamedTuple):
    exit_code: int
    stdout: bytes
    # The end of what the command printed, scrubbed, for a person to read.
    last_words: str


def attempt(trial: Callable[[Case], Outcome], case: Case) -> Outcome:
    began = time.monotonic()
    try:
        outcome = trial(case)
    except InstrumentFailure as failure:
        outcome = Outcome("instrument-failure", str(failure))
    return outcome._replace(seconds=round(time.monotonic() - began, 3))


def repeat(
    cases: Iterable[Case], trial: Callable[[Case], Outcome], k: int = 1
) -> list[list[Outcome]]:
    """The k outcomes of each case, in the order of the cases."""
    return [[attempt(trial, case) for _ in range(k)] for case in cases]


def metrics(runs: Iterable[tuple[str, Sequence[Status]]]) -> Metrics:
    """pass@k is the share of cases that passed at least once, pass^k of those that always did.

    A case is flaky if it both passed and failed. With no case or no run, both shares are 0.
    """
    cases = list(runs)
    every = [status for _, statuses in cases for status in statuses]
    size = len(cases) or 1
    return Metrics(
        pass_at_k=sum("pass" in statuses for _, statuses in cases) / size,
        pass_hat_k=sum(set(statuses) == {"pass"} for _, statuses in cases) / size,
        flaky=[name for name, statuses in cases if {"pass", "fail"} <= set(statuses)],
        passes=every.count("pass"),
        failures=every.count("fail"),
        instrument_failures=every.count("instrument-failure"),
    )


def gravity(outcome: Outcome) -> int:
    """For telling the worst of several outcomes. A failure says more than a crash."""
    return ("pass", "instrument-failure", "fail").index(outcome.status)


def report(
    cases: Iterable[tuple[str, Iterable[Run]]], k: int, gate: str, suite_sha256: str, began: float
) -> Report:
    """`capability` needs pass@k of 0.9, `regression` pass^k of 1. `began` is a monotonic time."""
    found = metrics((name, [run["status"] for run in runs]) for name, runs in cases)
    passed = found["pass_at_k"] >= _CAPABLE if gate == "capability" else found["pass_hat_k"] == 1
    return {
        "k": k,
        "gate": {"name": gate, "passed": passed},
        **found,
        "suite_sha256": suite_sha256,
        "platform": this_platform(),
        "seconds": round(time.monotonic() - began, 3),
    }


def this_platform() -> Platform:
    return Platform(
        hpp=__version__,
        python=platform.python_version(),
        system=platform.system(),
        machine=platform.machine(),
    )


def execute(argv: Sequence[str], *, timeout: float, cwd: str = ".", stdin: bytes = b"") -> Finished:
    """Run a case's command. One that does not start, times out or dies is an InstrumentFailure."""
    from hpp.evidence import process

    stdout, everything, stop = bytearray(), Output(), threading.Event()

    def receive(chunk: bytes) -> None:
        stdout.extend(chunk[: KEPT_BYTES + 1 - len(stdout)])
        everything.add(chunk)

    ended = process.run(
        argv,
        cwd=cwd,
        env=os.environ,
        timeout=timeout,
        stdin=stdin,
        on_output=receive,
        on_error=everything.add,
        cancel=stop,
    )
    if stop.is_set():
        raise KeyboardInterrupt
    if ended.exit_code is None or ended.exit_code < 0:
        raise InstrumentFailure(scrub(ended.detail))
    said = everything.kept()[-4 * _DETAIL_CHARACTERS :].decode(errors="replace").strip()
    finished = Finished(ended.exit_code, bytes(stdout), said[-_DETAIL_CHARACTERS:])
    if ended.exit_code in _NOT_STARTED:
        raise InstrumentFailure(exit_detail(finished))
    return finished


def exit_detail(finished: Finished) -> str:
    return ": ".join([f"exit {finished.exit_code}", *finished.last_words.splitlines()[-1:]])


def ask(argv: Sequence[str], request: object, *, timeout: float, cwd: str = ".") -> Any:
    """Give a command JSON on stdin, and return the JSON that it prints.

    Anything but exit 0 with valid JSON is an InstrumentFailure.
    """
    finished = execute(argv, timeout=timeout, cwd=cwd, stdin=f"{json.dumps(request)}\n".encode())
    if finished.exit_code:
        raise InstrumentFailure(exit_detail(finished))
    if len(finished.stdout) > KEPT_BYTES:
        raise InstrumentFailure(f"its answer is larger than the limit of {KEPT_BYTES >> 20} MiB")
    try:
        return documents.parse(
            documents.decode(finished.stdout, "its answer"), "json", "its answer"
        )
    except Refusal as refusal:
        raise InstrumentFailure(scrub(str(refusal))) from refusal
