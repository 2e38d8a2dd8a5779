"""Every command, timed in a small repository, a usual one and one of ten times that size.

Run `python -m benchmark.speed.tour`. The session is in tour.txt.
"""

import contextlib
import io
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from hpp.cli.dispatch import dispatch

from . import bench as stopwatch
from .bench import Bench, Command, Timing, once, settle
from .worlds import LARGE, SMALL, USUAL, world

_ROUNDS = {SMALL: 5, USUAL: 3, LARGE: 1}


class Step(NamedTuple):
    line: str
    notes: dict[str, str]

    @property
    def timed(self) -> bool:
        return self.line.startswith("hpp ")


def steps() -> list[Step]:
    found = []
    for row in Path(__file__).with_name("tour.txt").read_text().splitlines():
        line, _, notes = row.partition("  # ")
        if line and not line.startswith("#"):
            pairs = (note.strip().partition(" ")[::2] for note in notes.split(";"))
            found.append(Step(line, dict(pairs)))
    return found


class Tour:
    def __init__(self, bench: Bench, top: Path) -> None:
        self.bench, self.top, self.rounds = bench, top, 0
        self.ours: dict[str, list[Timing]] = defaultdict(list)
        self.theirs: dict[str, list[Timing]] = defaultdict(list)
        self.loaded: dict[str, float] = {}

    def round(self, session: list[Step], *, in_process: bool = False) -> None:
        self.rounds += 1
        for step in session:
            if not step.timed:
                self._shell(step.line)
                settle()
                continue
            command = self._command(step, self.bench.hpp, step.line.removeprefix("hpp "))
            if in_process and not command.stdin:
                self.loaded[step.line] = _in_this_process(command)
                continue
            timing = once(command)
            if not in_process:
                self.ours[step.line].append(timing)
                if words := step.line[4:] if "same" in step.notes else step.notes.get("beside"):
                    theirs = self._command(step, self.bench.reference, words)
                    self.theirs[step.line].append(
                        once(theirs._replace(code=None if theirs.code else 0))
                    )

    def _shell(self, script: str) -> str:
        known = {"N": str(self.rounds), "IN": f"{self.top.parent}/in", "HPP": str(self.bench.hpp)}
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=self.top,
            env=os.environ | known,
            text=True,
            capture_output=True,
        )
        if done.returncode:
            raise RuntimeError(f"{script} failed: {done.stdout[-1000:]}{done.stderr[-1000:]}")
        return done.stdout

    def _expanded(self, words: str) -> list[str]:
        return self._shell(rf"printf '%s\0' {words}").split("\0")[:-1]

    def _command(self, step: Step, program: Path, words: str) -> Command:
        folder, stdin = self._expanded(
            f"{step.notes.get('in', '.')} {step.notes.get('stdin', os.devnull)}"
        )
        given = (self.top / stdin).read_bytes()
        code = int(step.notes.get("exit", 0))
        return Command([program, *self._expanded(words)], self.top / folder, None, given, code)


def _in_this_process(command: Command) -> float:
    """The use case and its arguments without start-up, as a caller of the Python API pays."""
    output = io.StringIO()
    with (
        contextlib.chdir(command.folder),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
    ):
        began = time.perf_counter()
        code = dispatch([str(word) for word in command.argv[1:]])
        took = time.perf_counter() - began
    if code != command.code:
        raise RuntimeError(f"{command.argv} ended with {code}: {output.getvalue()[-2000:]}")
    return took * 1000


def _cell(tour: Tour, line: str) -> str:
    def middle(timings: list[Timing]) -> float:
        return statistics.median(each.ms for each in timings)

    if not (ours := tour.ours[line]):
        return ""
    said = f"{middle(ours):,.0f} / {max(each.mb for each in ours):.0f}"
    theirs = tour.theirs[line]
    return f"{said} ({middle(ours) / middle(theirs):.2f}x)" if theirs else said


def main() -> None:
    parser = stopwatch.options("python -m benchmark.speed.tour", __doc__)
    parser.add_argument("--only", action="append", choices=[size.name for size in _ROUNDS])
    given, session = parser.parse_args(), steps()
    sizes = [size for size in _ROUNDS if size.name in (given.only or [size.name])]
    tours = []
    with stopwatch.prepared(given) as bench:
        for size in sizes:
            print(f"timing the {size.name} repository", file=sys.stderr)
            tours.append(tour := Tour(bench, world(bench, size)))
            left_out = {"once"} if size == SMALL else {"once", "small"}
            repeated = [step for step in session if not left_out & step.notes.keys()]
            for number in range(min(_ROUNDS[size], bench.repeats)):
                tour.round(session if size == SMALL and not number else repeated)
            if size == USUAL:
                tour.round(repeated, in_process=True)
    loaded = {line: ms for tour in tours for line, ms in tour.loaded.items()}
    print(f"| Command | {' | '.join(size.name for size in sizes)} | usual, in Python |")
    print("|---" * (len(sizes) + 2) + "|")
    for line in (step.line for step in session if step.timed):
        name = line[4:].partition(" $(")[0].replace("$N", "").replace("$IN/", "").replace("../", "")
        inside = f"{loaded[line]:,.0f}" if line in loaded else ""
        print(f"| `{name}` | {' | '.join(_cell(tour, line) for tour in tours)} | {inside} |")


if __name__ == "__main__":
    main()
