import shutil

import pytest

from hpp.evidence.detect import detect

TEST = {"tests/test_a.py": "def test_a(): pass"}
UNITTEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass"
JEST = {"package.json": '{"scripts": {"test": "jest"}}'}
LOCKED = 'name = "pytest"'


def command(project, files):
    for name, text in files.items():
        project.write(name, text)
    found = detect(str(project.top))
    return " ".join(found["tests"].run) if found else None


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        (TEST, "python3 -m pytest -q"),
        ({"pyproject.toml": "[tool.pytest.ini_options]"}, "python3 -m pytest -q"),
        ({"pyproject.toml": "[project]"}, None),
        ({"pyproject.toml": "[[["}, None),
        ({**TEST, "uv.lock": LOCKED}, "uv run pytest -q"),
        ({**TEST, "poetry.lock": LOCKED}, "python3 -m pytest -q"),
        ({**TEST, ".venv/bin/pytest": ""}, ".venv/bin/python -m pytest -q"),
        (JEST, "npm test"),
        ({**JEST, "scripts/test_release.py": ""}, "npm test"),
        ({**JEST, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({**JEST, "bun.lock": ""}, "bun run test"),
        ({"package.json": '{"packageManager": "yarn@4", "scripts": {"test": "x"}}'}, "yarn test"),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test\\" && exit 1"}}'}, None),
        ({"package.json": "[]"}, None),
        ({"Cargo.toml": "[package]"}, "cargo test"),
        ({"Cargo.toml": "[workspace]"}, "cargo test --workspace"),
        ({"go.mod": ""}, "go test -count=1 ./..."),
        ({"pom.xml": "", "mvnw": ""}, "./mvnw --batch-mode test"),
        ({"build.gradle.kts": ""}, "gradle --no-daemon --no-build-cache cleanTest test"),
        ({"Makefile": "all:\nlint test: all\n\ttrue"}, "make test"),
        ({"Makefile": ".PHONY: test\ntest := 1\ntest-all:\n"}, None),
    ],
)
def test_the_command_follows_from_the_files(project, files, expected):
    assert command(project, files) == expected


def test_a_locked_tool_is_used_when_it_is_installed(project, monkeypatch):
    project.write("bin/poetry").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.top / "bin"))
    assert command(project, {**TEST, "poetry.lock": LOCKED}) == "poetry run pytest -q"


def test_a_pytest_of_another_python_is_started_by_name(project, monkeypatch):
    project.write("bin/pytest").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.top / "bin"))
    assert command(project, TEST) == "pytest -q"


@pytest.mark.parametrize("package", [{}, {"tests/__init__.py": ""}])
def test_with_no_pytest_a_unittest_command_finds_the_tests(project, monkeypatch, package):
    python = shutil.which("python3")
    monkeypatch.setenv("PATH", "")
    words = command(project, {"tests/test_a.py": UNITTEST, **package}).split()
    result = project.run(python, *words[1:])
    assert b"Ran 1 test" in project.blobs[result.output_blob]
