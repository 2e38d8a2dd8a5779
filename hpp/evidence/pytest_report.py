"""Getting a JUnit report from pytest with no set-up, however it is started.

PYTEST_ADDOPTS points `--junitxml` at a named pipe outside the tree. A file would keep only the
last report of a wrapper that runs pytest twice; a pipe gives us each.
"""

import configparser
import glob
import os
import shlex
import threading
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

# In the order in which pytest looks, each with the section that makes it count.
_CONFIGS = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_OPTIONS = ("--junitxml", "--junit-xml")
# pytest expands variables in the path and leaves an unset one as it is. This one is set while a
# test runs, so a pytest that a test starts writes elsewhere, and its planned failures do not count.
_PIPE = "report-${PYTEST_CURRENT_TEST}.xml"
_DECLARATION = b"<?xml "


def settings(top: str, chosen: str = "") -> dict[str, Any] | None:
    """The pytest settings in a folder or in its chosen file, or None if none can be read."""
    configs = [(chosen, each) for each in _CONFIGS.values()] if chosen else _CONFIGS.items()
    for name, section in configs:
        with suppress(OSError, ValueError, LookupError, TypeError, configparser.Error):
            text = Path(top, name).read_text(encoding="utf-8")
            if name.endswith(".toml"):
                table = tomllib.loads(text)
                for key in section.split("."):
                    table = table[key]
                return dict(dict(table).get("ini_options", table))
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return dict(parser[section])
    return None


def is_pytest(argv: Sequence[str]) -> bool:
    """Whether the command is plainly pytest, so that a run with no report was cut short."""
    words = ["run", *map(os.path.basename, argv)]
    if {"docker", "podman", "tox", "nox", "hatch", "npm", "pnpm", "yarn", "bun"} & set(words):
        return False
    return any(pair in (("run", "pytest"), ("-m", "pytest")) for pair in pairwise(words))


class Request:
    """What one check asks of pytest. The user's own choice of report, or of none, stands."""

    def __init__(self, argv: Sequence[str], cwd: str, ambient_options: str) -> None:
        # Of the caller's options only the report is kept; any other could narrow the check.
        ambient = _value(_words(ambient_options), _OPTIONS)
        from_outer_hpp = ambient.endswith(_PIPE)
        self.options = [f"--junitxml={ambient}"] if ambient and not from_outer_hpp else []
        config = settings(cwd, _value(argv, ("-c", "--config-file")) if is_pytest(argv) else "")
        words = [*_words((config or {}).get("addopts", "")), *self.options, *argv]
        self.own_glob = glob.escape(os.path.expanduser(os.path.expandvars(_value(words, _OPTIONS))))
        self.declined = any(word.endswith("no:junitxml") for word in words)
        self.reports: list[bytes] = []

    @contextmanager
    def listening(self, scratch: str) -> Iterator[None]:
        """Add the options that send reports to us; they are in `reports` after the block."""
        path = os.path.join(scratch, _PIPE)
        os.mkfifo(path)
        # Naming the plugin keeps its option known when a wrapper goes on to turn it off.
        self.options += ["-p", "junitxml", f"--junitxml={path}"]
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            os.set_blocking(pipe.fileno(), True)
            reader = threading.Thread(target=lambda: self._split(pipe.read()))
            # While we hold it open, the end of one report is not the end of the pipe.
            held = os.open(path, os.O_WRONLY)
            reader.start()
            try:
                yield
            finally:
                os.close(held)
                reader.join()

    def _split(self, received: bytes) -> None:
        self.reports = [_DECLARATION + rest for rest in received.split(_DECLARATION) if rest]


def _words(options: object) -> list[str]:
    if isinstance(options, list):
        return [str(each) for each in options]
    try:
        return shlex.split(str(options))
    except ValueError:
        return []


def _value(words: Sequence[str], spellings: tuple[str, ...]) -> str:
    """The last value that a command line gives to an option."""
    path = ""
    for word, following in pairwise([*words, ""]):
        option, equals, value = word.partition("=")
        if option in spellings:
            path = value if equals else following
    return path
