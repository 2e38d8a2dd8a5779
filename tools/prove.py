"""Disable each guard in turn, in a scratch copy of the source, and see the benchmark fail.

One traced run with every guard in place builds the stages, and shows which controls meet which
guard. Only those are run without it, the likeliest first.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hpp.app import benchmark_workers
from tools.guards import ROOT, Guard, all_guards, lost_guards

_FOLDERS = ("hpp", "benchmark", "installers", "manifest", "modules", "rules", "tools")

# One case as `tools.trial` reports it.
Case = dict[str, Any]


def copy_source(folder: Path) -> None:
    for name in _FOLDERS:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name)


@contextmanager
def without(guard: Guard, copy: Path) -> Iterator[None]:
    def replace(content: bytes) -> None:
        file.write_bytes(content)
        # Python would trust bytecode whose source has the same size and second.
        for cached in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
            cached.unlink()

    file = copy / guard.path
    before = file.read_bytes()
    replace(guard.disabled())
    try:
        yield
    finally:
        replace(before)


class Proof:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self._copy = scratch, scratch / "source"
        copy_source(self._copy)
        self._env = benchmark_workers.environment(scratch)
        self._own = threading.local()
        self._cases: list[Case] = []

    def trace(self, guards: Sequence[Guard], only: Sequence[str]) -> list[Case]:
        """Returns the cases that fail with every guard in place. Their controls are not used."""
        watched: dict[str, list[int]] = {}
        for guard in guards:
            watched.setdefault(str(self._copy / guard.path), []).extend(guard.lines)
        cases = self._run(self._copy, only, watched)
        broken = {case["id"]: case for case in cases if case["fault"]}
        self._cases = [
            case | {"seen": set(map(tuple, case["seen"]))}
            for case in cases
            if case["id"] not in broken
        ]
        return list(broken.values())

    def catcher(self, guard: Guard) -> Case | None:
        """Each thread that calls this has a copy of its own."""
        if not (suspects := self._suspects(guard)):
            return None
        if not hasattr(self._own, "copy"):
            name = self._scratch / f"source-{threading.get_ident()}"
            self._own.copy = shutil.copytree(self._copy, name)
        with without(guard, self._own.copy):
            cases = self._run(self._own.copy, suspects, {})
        return next((case for case in cases if case["fault"]), None)

    def _suspects(self, guard: Guard) -> list[str]:
        """Those with the guard's code count too, because a child process is not traced."""
        file, event = str(self._copy / guard.path), "exception" if guard.only_raises else "line"
        marks = {(event, file, line) for line in guard.lines}
        met = {(case["id"], case["wrong"]) for case in self._cases if marks & case["seen"]}

        def signs(case: Case) -> tuple[bool, bool, bool]:
            negative, positive = ((case["id"], wrong) in met for wrong in (True, False))
            has_code = case["code"] in guard.codes
            return (
                negative and has_code,
                negative and not positive,
                negative or positive or has_code,
            )

        ranked = sorted(self._cases, key=signs, reverse=True)
        return [f"{c['subject']} {c['id']}" for c in ranked if c["wrong"] and any(signs(c))]

    def _run(self, copy: Path, only: Sequence[str], watched: dict[str, list[int]]) -> list[Case]:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "tools.trial"],
            input=json.dumps({"only": only, "watched": watched}),
            cwd=self._scratch,
            env=self._env | {"PYTHONPATH": str(copy)},
            stdout=subprocess.PIPE,
            text=True,
        )
        if done.returncode == -signal.SIGALRM and not watched:
            return [{"id": "a timeout", "fault": "the case never ended"}]
        done.check_returncode()
        return list(map(json.loads, done.stdout.splitlines()))


def prove(guards: list[Guard], only: Sequence[str], jobs: int) -> bool:
    caught = 0
    with benchmark_workers.scratch_folder() as scratch, ThreadPoolExecutor(jobs) as pool:
        proof = Proof(scratch)
        for case in (broken := proof.trace(guards, only)):
            print(f"BROKEN  {case['id']} fails with every guard in place: {case['fault']}")
        for guard, found in zip(guards, pool.map(proof.catcher, guards), strict=True):
            if found:
                caught += 1
                print(f"caught  {guard.name:.140}\n        by {found['id']}: {found['fault']:.100}")
            else:
                print(f"MISSED  {guard.name}")
            sys.stdout.flush()
    print(f"{caught} of {len(guards)} guards caught")
    return caught == len(guards) and not broken


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.prove", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the guards whose name has one of these")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="only these controls")
    parser.add_argument("--list", action="store_true", help="name the guards, and disable none")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="guards tried at once")
    given = parser.parse_args()

    def wanted(name: str) -> bool:
        return any(word in name for word in given.words or [""])

    for name in (lost := list(filter(wanted, lost_guards()))):
        print(f"LOST    {name} is in tools/guard_lists, and not in the source")
    guards = [guard for guard in all_guards() if wanted(guard.name)]
    if not guards:
        parser.error("there is no such guard to disable")
    if given.list:
        print(*(guard.name for guard in guards), sep="\n")
        return 0
    return 0 if prove(guards, given.only, given.jobs) and not lost else 1


if __name__ == "__main__":
    sys.exit(main())
