"""Running the checks in a copy of the project, and telling whether they notice a mutant."""

import os
import re
import shutil
import threading
from collections.abc import Callable, Mapping
from typing import Literal

from hpp.evidence import python_source, redirect
from hpp.evidence.check import run_check
from hpp.protocol.frozen import evolve
from hpp.protocol.runs import Check, CheckResult

Fate = Literal["killed", "survived", "invalid", "not-run"]

# These read the code without running it, so their objection says nothing about the tests.
_STATIC_NAME = re.compile(r"lint(ers?|ing)?|format(ting)?|fmt|style|typ(es?|ing|e[-_]?check)")
_STATIC_TOOL = re.compile(
    r"ruff|mypy|(based)?pyright|flake8|pylint|black|isort|pre-commit|eslint|prettier|biome|tsc"
    r"|clippy|rustfmt|gofmt|golangci-lint|shellcheck|lint"
)
# How compilers and interpreters say that they could not read a program.
_NOT_COMPILED = re.compile(
    rb"\bSyntaxError\b|[Ss]yntax error|error: could not compile|\[(build|setup) failed\]"
    rb"|error (TS|CS)\d+|COMPILATION ERROR|Compilation failed|:\d+(:\d+)?: (fatal )?error: "
    rb"|Transform failed|Parse error"
)
_CRASHED = re.compile(rb"Traceback \(most recent|while loading conftest|Fatal Python error")
# A mutant can loop for ever. It gets this many times as long as the clean run, and this much more.
_SLOWDOWN, _SLACK_SECONDS = 10, 10


def compile_error(path: str, content: bytes) -> str:
    try:
        if path.endswith(".py"):
            python_source.parse(content)
    except ValueError as error:
        return str(error)
    return ""


class Trials:
    """`control` comes first: it shows which checks run tests, and how long they take."""

    def __init__(
        self, checks: Mapping[str, Check], original: str, copy: str, cancel: threading.Event
    ) -> None:
        self._copy, self._cancel = copy, cancel
        hooks = f"{copy}.python"
        os.mkdir(hooks)
        shutil.copy(redirect.__file__, f"{hooks}/sitecustomize.py")
        path = os.pathsep.join(filter(None, [hooks, os.environ.get("PYTHONPATH")]))
        prefix = ("env", f"PYTHONPATH={path}", f"HPP_ORIGINAL={original}", f"HPP_COPY={copy}")
        named = re.compile(re.escape(original) + r"(?![\w.-])")
        self._checks = {
            name: evolve(check, run=(*prefix, *(named.sub(lambda _: copy, w) for w in check.run)))
            for name, check in checks.items()
            if not _is_static(name, check)
        }
        self._clean: dict[str, CheckResult] = {}
        self._clean_complaints: dict[str, int] = {}

    def control(self, live: Callable[[bytes], None]) -> str:
        """Why the checks do not pass with no mutant, if they do not."""
        for name, check in self._checks.items():
            result, output = self._run(name, check)
            if result.outcome != "passed":
                live(output)
                return f"the check {name} {result.outcome.replace('-', ' ')}: {result.detail}"
            if result.tests and not result.tests.executed:
                return f"the check {name} executed no test"
            self._clean[name] = result
            self._clean_complaints[name] = len(_NOT_COMPILED.findall(output))
        return "" if self._checks else "every check is a linter or a type checker"

    def judge(self, *, compiles: bool) -> tuple[Fate, str]:
        """Run the checks on the copy as it is. `compiles`: the mutant is known to."""
        for name, check in self._checks.items():
            clean = self._clean[name]
            limit = min(check.timeout, _SLOWDOWN * clean.seconds + _SLACK_SECONDS)
            result, output = self._run(name, evolve(check, timeout=limit))
            said = f"{name}: {result.detail}"
            if result.outcome == "timeout":
                # Under a limit this close, a busy machine would look like an endless loop.
                return ("killed" if limit > 3 * clean.seconds else "not-run"), said
            if result.outcome == "failed" and (fate := self._failure(result, output, compiles)):
                return fate, f"it does not build ({said})" if fate == "invalid" else said
            if result.outcome not in ("passed", "failed"):
                return "not-run", said
        return "survived", ""

    def _failure(self, result: CheckResult, output: bytes, compiles: bool) -> Fate | None:
        """None when every test passed and something else objected, such as a coverage floor."""
        complaints = len(_NOT_COMPILED.findall(output))
        if not compiles and complaints > self._clean_complaints[result.name]:
            return "invalid"
        if not self._clean[result.name].tests or (result.tests and result.tests.failed):
            return "killed"
        if result.tests and result.tests.executed:
            return None
        # No test ran: the code crashed as it was loaded, or an earlier step stopped the check.
        if compiles:
            return "killed" if _CRASHED.search(output) else "not-run"
        return "invalid"

    def _run(self, name: str, check: Check) -> tuple[CheckResult, bytes]:
        kept: list[bytes] = []

        def keep(content: bytes) -> str:
            kept.append(content)
            return str(len(kept) - 1)

        result = run_check(name, check, self._copy, keep=keep, cancel=self._cancel)
        return result, kept[int(result.output_blob)]


def _is_static(name: str, check: Check) -> bool:
    if check.junit or _STATIC_NAME.fullmatch(name.casefold()):
        return not check.junit
    # As far in as `uv run ruff` or `python -m mypy`. `make lint test` does both, and is run.
    words = [os.path.basename(word) for word in check.run]
    return any(map(_STATIC_TOOL.fullmatch, words[:3])) and not {"test", "pytest"} & set(words)
