"""A declared check, and what one run of it showed."""

from typing import Literal

from hpp.protocol.frozen import Frozen

Outcome = Literal["passed", "failed", "could-not-start", "timeout", "interrupted"]


class Check(Frozen):
    run: tuple[str, ...]
    timeout: float = 600
    junit: str = ""
    artifacts: tuple[str, ...] = ()


class Tests(Frozen):
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @property
    def executed(self) -> int:
        return self.passed + self.failed


class Artifact(Frozen):
    path: str
    size: int
    sha256: str


class CheckResult(Frozen):
    name: str
    command: tuple[str, ...]
    outcome: Outcome
    detail: str = ""
    exit_code: int | None = None
    seconds: float = 0
    output_size: int = 0
    output_sha256: str = ""
    output_blob: str = ""
    tests: Tests | None = None
    cases_blob: str = ""
    artifacts: tuple[Artifact, ...] = ()
