"""Disable each guard in turn, in a scratch copy of the source, and see the benchmark fail."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tools.guards import ROOT, Guard, all_guards, excuse_for

_FOLDERS = ("hpp", "benchmark", "installers", "manifest", "modules", "rules")
# Which control caught each guard last time. It decides only which is tried first.
_HINTS = ROOT / ".cache/prove.json"


@contextmanager
def scratch_copy() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hpp-prove-") as folder:
        for name in _FOLDERS:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, Path(folder, name))
        yield Path(folder)


def benchmark(copy: Path, *args: str) -> Any:
    """The JSON report. Anything but exit 0 with a pass or exit 1 with a failure is an error."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "hpp", "benchmark", "--json", *args],
        env={**os.environ, "PYTHONPATH": str(copy)},
        capture_output=True,
        text=True,
    )
    report = json.loads(done.stdout or "{}")
    if done.returncode != (0 if report.get("gate", {"passed": True})["passed"] else 1):
        raise RuntimeError(f"hpp benchmark exited with {done.returncode}: {done.stdout[-500:]}")
    return report


def failing(copy: Path, ids: Sequence[str] = ()) -> list[dict[str, Any]]:
    controls = benchmark(copy, "-k", "1", *(["--only", *ids] if ids else []))["controls"]
    return [each for each in controls if not (each["positive"] and each["negative"])]


def catcher(copy: Path, guard: Guard, rounds: Sequence[Sequence[str]]) -> dict[str, Any] | None:
    """The first control that fails without the guard, for choice by its negative case alone."""
    file = copy / guard.path
    before = file.read_bytes()
    _replace(file, guard.disabled())
    try:
        failed = next(filter(None, (failing(copy, ids) for ids in rounds if ids)), [])
    finally:
        _replace(file, before)
    return max(failed, key=lambda each: each["positive"], default=None)


def _replace(file: Path, content: bytes) -> None:
    """Python would trust bytecode whose source has the same size and second."""
    file.write_bytes(content)
    for cached in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
        cached.unlink()


def _rounds(guard: Guard, controls: list[dict[str, str]], hint: str | None) -> list[list[str]]:
    """Every control once, the likeliest first."""

    def rank(control: dict[str, str]) -> int:
        return 0 if control["id"] == hint else 1 if control["code"] in guard.codes else 2

    return [[each["id"] for each in controls if rank(each) == level] for level in range(3)]


def prove(guards: list[Guard]) -> int:
    """Returns how many were missed."""
    hints = json.loads(_HINTS.read_text()) if _HINTS.exists() else {}
    _HINTS.parent.mkdir(exist_ok=True)
    missed = 0
    with scratch_copy() as copy:
        if broken := failing(copy):
            sys.exit(f"With every guard in place, {broken[0]['id']} fails already")
        controls = benchmark(copy, "--list")["controls"]
        for guard in guards:
            if control := catcher(copy, guard, _rounds(guard, controls, hints.get(guard.name))):
                hints[guard.name] = control["id"]
                _HINTS.write_text(json.dumps(hints))
                print(f"caught  {guard.name:.140}\n        by {control['id']}: ", end="")
                print(f"{control['runs'][0]['detail']:.100}", flush=True)
            else:
                missed += 1
                print(f"MISSED  {guard.name}", flush=True)
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.prove", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the guards whose name has one of these")
    parser.add_argument("--list", action="store_true", help="name the guards, and disable none")
    given = parser.parse_args()
    chosen = [g for g in all_guards() if any(word in g.name for word in given.words or [""])]
    if not chosen:
        parser.error("no guard's name has any of these words")
    guards = [guard for guard in chosen if not excuse_for(guard)]
    for guard in chosen:
        if why := excuse_for(guard):
            print(f"excused {guard.name:.140}\n        {why}")
    if given.list:
        print(*(guard.name for guard in guards), sep="\n")
        return 0
    missed = prove(guards)
    excused = len(chosen) - len(guards)
    print(f"{len(guards) - missed} of {len(guards)} guards caught, {excused} excused")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
