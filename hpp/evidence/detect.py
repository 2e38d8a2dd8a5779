"""Guessing a project's test command from its files. Nothing is run."""

import json
import os
import re
import shutil
from pathlib import Path

from hpp.evidence import pytest_report
from hpp.protocol.runs import Check

_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "requirements*.txt")
_PYTHON_TESTS = ("test_*.py", "*_test.py")
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}


def detect(top: str) -> dict[str, Check]:
    """The check named "tests", or nothing."""
    for guess in (_python, _node, _cargo, _go, _maven, _gradle, _make):
        if check := guess(Path(top)):
            return {"tests": check}
    return {}


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() and os.access(path, os.R_OK) else ""


def _python(top: Path) -> Check | None:
    tests = _python_tests(top)
    configured = pytest_report.settings(str(top)) is not None or any(
        (top / name).is_file() for name in ("conftest.py", "pytest.ini")
    )
    if not (tests or configured):
        return None
    manifests = [_read(path) for pattern in _PYTHON_MANIFESTS for path in top.glob(pattern)]
    others = ("package.json", "Cargo.toml", "go.mod", "pom.xml", "build.gradle", "build.gradle.kts")
    if not (configured or manifests) and any((top / name).is_file() for name in others):
        return None
    declared = any("pytest" in text for text in manifests)
    python, pytest = _python_commands(top, declared)
    if pytest:
        return Check((*pytest, "-q"))
    sources = [_read(path) for path in tests]
    if configured or declared or not all("unittest" in text for text in sources):
        return Check((*python, "-m", "pytest", "-q"))
    start = tests[0].relative_to(top).parts[:-1][:1]
    if start and not (top / start[0] / "__init__.py").is_file():
        return Check((*python, "-m", "unittest", "discover", "-s", start[0]))
    return Check((*python, "-m", "unittest"))


def _python_tests(top: Path) -> list[Path]:
    for place in ("tests/**/", "test/**/", "testing/**/", "", "*/tests/", "src/**/", "*/"):
        if found := [path for name in _PYTHON_TESTS for path in top.glob(place + name)]:
            return sorted(found)
    return []


def _python_commands(top: Path, declared: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """How to start the project's Python, and its pytest if one is known to be there."""
    for tool in ("uv", "poetry", "pdm"):
        if (top / f"{tool}.lock").is_file() and shutil.which(tool):
            locked = 'name = "pytest"' in _read(top / f"{tool}.lock")
            return (tool, "run", "python"), (tool, "run", "pytest") if locked or declared else ()
    for folder in (".venv", "venv"):
        if (top / folder / "bin/pytest").is_file():
            python = (f"{folder}/bin/python",)
            return python, (*python, "-m", "pytest")
    program = shutil.which("pytest")
    if not program:
        return ("python3",), ()
    # Only `python -m` puts the project's folder on the import path, so prefer it if it is the same.
    if os.path.dirname(shutil.which("python3") or "") == os.path.dirname(program):
        return ("python3",), ("python3", "-m", "pytest")
    return ("python3",), ("pytest",)


def _node(top: Path) -> Check | None:
    try:
        package = json.loads(_read(top / "package.json"))
        script = package["scripts"]["test"].strip()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if re.fullmatch(r"(?:echo [^&;|]*(?:(?:&&|;) *)?)?(?:exit \d+|true|false|:)?", script):
        return None
    tool = str(package.get("packageManager")).partition("@")[0]
    if tool not in ("npm", *_NODE_LOCKS.values()):
        tool = next((name for lock, name in _NODE_LOCKS.items() if (top / lock).is_file()), "npm")
    # `bun test` is Bun's own runner, not the script.
    return Check(("bun", "run", "test") if tool == "bun" else (tool, "test"))


def _cargo(top: Path) -> Check | None:
    if not (top / "Cargo.toml").is_file():
        return None
    workspace = ("--workspace",) if "[workspace" in _read(top / "Cargo.toml") else ()
    return Check(("cargo", "test", *workspace))


def _go(top: Path) -> Check | None:
    # Without -count=1, Go replays cached results.
    return Check(("go", "test", "-count=1", "./...")) if (top / "go.mod").is_file() else None


def _maven(top: Path) -> Check | None:
    if not (top / "pom.xml").is_file():
        return None
    program = "./mvnw" if (top / "mvnw").is_file() else "mvn"
    return Check((program, "--batch-mode", "test"), junit="**/target/surefire-reports/TEST-*.xml")


def _gradle(top: Path) -> Check | None:
    if not any(any(top.glob(name)) for name in ("build.gradle*", "settings.gradle*")):
        return None
    program = "./gradlew" if (top / "gradlew").is_file() else "gradle"
    # Gradle skips tests that are up to date or cached, and hpp would end a daemon with the run.
    run = (program, "--no-daemon", "--no-build-cache", "cleanTest", "test")
    return Check(run, junit="**/build/test-results/**/TEST-*.xml")


def _make(top: Path) -> Check | None:
    text = next(filter(None, (_read(top / n) for n in ("GNUmakefile", "makefile", "Makefile"))), "")
    for targets in re.findall(r"(?m)^([^\t\n#:=][^\n#:=]*):(?!:*=)", text):
        if "test" in targets.split():
            return Check(("make", "test"))
    return None
