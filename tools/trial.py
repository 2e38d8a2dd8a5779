"""Runs controls for `tools.prove`, inside its copy of the source.

It is the benchmark's worker with one addition: it either says which of the watched lines each case
ran or raised on, or stops at the first failure.
"""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from hpp.data.benchmark import worker
from hpp.data.benchmark.control import Control, chosen, of_subject

from hpp.instruments.evals import attempt


def _watch(watched: dict[str, list[int]], note: Callable[[tuple[str, str, int]], None]) -> None:
    @cache
    def matters(file: str, code: CodeType) -> bool:
        return not {line for *_, line in code.co_lines()}.isdisjoint(watched[file])

    def step(frame: FrameType, event: str, _: object) -> Any:
        note((event, frame.f_code.co_filename, frame.f_lineno))
        return step

    def enter(frame: FrameType, *_: object) -> Any:
        file = frame.f_code.co_filename
        return step if file in watched and matters(file, frame.f_code) else None

    threading.settrace(enter)
    sys.settrace(enter)


def _named(names: list[str]) -> Iterator[Control]:
    """Lazily: the first is usually enough, and importing every subject takes longer."""
    for subject, name in map(str.split, names):
        yield from (each for each in of_subject(subject) if each.id == name)


def main(only: list[str], watched: dict[str, list[int]]) -> None:
    """With nothing watched, `only` has "subject id", in the order in which to try them."""
    controls = chosen(only) if watched else _named(only)
    seen: set[tuple[str, str, int]] = set()
    if watched:
        for each in controls:
            worker.prepared(Path.cwd(), each.stage)
        _watch(watched, seen.add)
    for each in controls:
        for wrong in (True, False):
            seen.clear()
            outcome = attempt(partial(worker.case, Path.cwd(), each), wrong)
            fault = "" if outcome.status == "pass" else outcome.detail
            named = {"id": each.id, "subject": each.subject, "code": each.code}
            print(json.dumps({**named, "wrong": wrong, "fault": fault, "seen": list(seen)}))
            if fault and not watched:
                return


if __name__ == "__main__":
    main(**json.load(sys.stdin))
