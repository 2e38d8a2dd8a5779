"""The two installations under test, and the stopwatch."""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

REFERENCE = "house-party-protocol==2.11.1"
CHECKOUT = Path(__file__).parents[2]


class Command(NamedTuple):
    argv: Sequence[str | Path]
    folder: Path
    # Runs before each timing, off the clock.
    before: Callable[[], object] | None = None
    stdin: bytes = b""
    # None is 0 or 1: a measurement, whether or not it passes.
    code: int | None = 0


class Timing(NamedTuple):
    ms: float
    mb: float


class Figure(NamedTuple):
    """`met` is None for a figure that has no target."""

    what: str
    ours: str
    beside: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


class Bench:
    """hpp from a wheel of this checkout, and the reference, each in an environment of its own."""

    def __init__(self, folder: Path, environments: Path, repeats: int) -> None:
        self.folder, self.repeats = folder, repeats
        self.python = _environment(environments / "hpp", f"{CHECKOUT}[mcp,web]")
        self.hpp = self.python.with_name("hpp")
        self.reference = _environment(environments / "reference", REFERENCE).with_name("hpp")
        (folder / ".gitconfig").write_text(
            "[user]\nname = Bench\nemail = bench@example.com\n[init]\ndefaultBranch = main\n"
            "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        )
        own = {"HOME": str(folder), "PATH": os.defpath, "LANG": "C.UTF-8"}
        # The fixtures are made in this process, so it leaves the caller's settings behind too.
        os.environ.clear()
        os.environ.update(own, GIT_CONFIG_NOSYSTEM="1")

    def time(self, *commands: Command, repeats: int | None = None) -> list[Timing]:
        """Medians. The commands take turns, so that drift in the machine's speed hits all alike."""
        rounds = [[once(each) for each in commands] for _ in range(repeats or self.repeats)]
        return [
            Timing(statistics.median(t.ms for t in column), max(t.mb for t in column))
            for column in zip(*rounds, strict=True)
        ]


def options(program: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument("--repeats", type=int, default=11)
    parser.add_argument("--environments", type=Path, help="keep the installations here")
    return parser


@contextmanager
def prepared(given: argparse.Namespace) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="hpp-speed-") as scratch:
        folder = Path(scratch).resolve()
        bench = Bench(folder, (given.environments or folder).resolve(), given.repeats)
        print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
        yield bench


# A child's peak memory starts from its parent's, so a small process starts it and holds the clock.
_STOPWATCH = """
import os, sys, time
began = time.perf_counter()
output = [(os.POSIX_SPAWN_DUP2, 2, 1)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=output)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - began, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


def once(command: Command) -> Timing:
    if command.before:
        command.before()
    argv = [sys.executable, "-I", "-S", "-c", _STOPWATCH, *command.argv]
    done = subprocess.run(argv, cwd=command.folder, input=command.stdin, capture_output=True)
    seconds, peak, code = done.stdout.split() or (b"0", b"0", b"-1")
    if int(code) not in ((0, 1) if command.code is None else (command.code,)):
        raise RuntimeError(f"{command.argv} exited with {code!r}: {done.stderr[-2000:]!r}")
    return Timing(
        float(seconds) * 1000, int(peak) / (1 << (20 if sys.platform == "darwin" else 10))
    )


def settle() -> None:
    """Until a file is this old, hpp remembers nothing about it."""
    time.sleep(0.05)


def shown(timing: Timing) -> str:
    return f"{timing.ms:,.0f} ms, {timing.mb:.0f} MB"


def faster(what: str, timings: Sequence[Timing], times: float) -> Figure:
    """`timings` are ours, then the reference's."""
    ours, theirs = timings
    ratio = theirs.ms / ours.ms
    target = f"{times:g}x faster" if times >= 1 else f"within {1 / times:.1f}x"
    said = f"{ratio:.1f}x faster" if ratio >= 1 else f"{1 / ratio:.2f}x the time"
    return Figure(what, shown(ours), f"reference {shown(theirs)}", said, target, ratio >= times)


def within(what: str, large: Timing, small: Timing, times: float, other: str) -> Figure:
    ratio = large.ms / small.ms
    beside = f"{other} {shown(small)}"
    return Figure(what, shown(large), beside, f"{ratio:.2f}x", f"within {times:g}x", ratio <= times)


def _environment(folder: Path, requirement: str) -> Path:
    python = folder / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [str(python), "-m", "pip", "install", "--quiet", requirement]
    subprocess.run(install, check=True, stdout=sys.stderr)
    return python
