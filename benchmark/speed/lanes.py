"""The targets for parallel lanes, large specs and `hpp run`."""

import itertools
import multiprocessing
import os
import shutil
import time
from collections.abc import Iterator
from multiprocessing.synchronize import Barrier
from pathlib import Path

from hpp import app

from . import fixtures
from .bench import Bench, Command, Figure, once, settle, shown, within

_WRITERS, _EVENTS_EACH, _LANES = 16, 200, 32
_AGENTS = """
[agents.maker]
run = ["sh", "-c", "echo made > $HPP_LANE.txt; echo done"]
model = "opus"
roles = ["maker"]
[agents.checker]
run = ["echo", '{"verdict": "pass", "findings": []}']
model = "gpt-5"
roles = ["checker"]
"""


def _write(top: Path, lane: int, barrier: Barrier) -> None:
    with app.Project(top) as project:
        app.append_note(project, "warming up", lane=f"lane{lane}")
        barrier.wait()
        for number in range(_EVENTS_EACH):
            app.append_note(project, f"note {number}", lane=f"lane{lane}")
        barrier.wait()


def writers(bench: Bench) -> Iterator[Figure]:
    top, context = fixtures.repository(bench, "writers"), multiprocessing.get_context("spawn")
    barrier = context.Barrier(_WRITERS + 1)
    for lane in range(_WRITERS):
        context.Process(target=_write, args=(top, lane, barrier)).start()
    barrier.wait(120)
    began = time.perf_counter()
    barrier.wait(600)
    rate = _WRITERS * _EVENTS_EACH / (time.perf_counter() - began)
    with app.Project(top) as project:
        whole = app.verify_log(project)["events"] == 1 + _WRITERS * (_EVENTS_EACH + 1)
    with open(top / "probe", "ab", buffering=0) as file:
        began = time.perf_counter()
        for _ in range(1000):
            file.write(b"x" * 250)
            os.fsync(file.fileno())
        disk = f"the disk {1000 / (time.perf_counter() - began):,.0f} fsyncs/s"
    what = f"{_WRITERS} lanes writing through the Python API"
    yield Figure(what, f"{rate:,.0f} events/s", disk, "", "500 events/s", whole and rate >= 500)


def board(bench: Bench) -> Iterator[Figure]:
    top, edits = fixtures.repository(bench, "board", 300), itertools.count()
    with app.Project(top) as project:
        for number in range(_LANES):
            app.add_work(project, f"w{number}", "Work")
        started = [app.start(project, model="opus", worktree=True) for _ in range(_LANES)]
    folders = [Path(each["worktree"] or "") for each in started]

    def edit() -> None:
        for folder in folders:
            (folder / f"{folder.name}.py").write_text(f"value = {next(edits)}\n")
        settle()

    edit()
    ours = Command([bench.hpp, "lane", "board"], top)
    idle = Command(ours.argv, fixtures.repository(bench, "idle"))
    once(ours)
    warm, start_up, status, cold = bench.time(
        ours, idle, Command(["git", "status"], folders[0]), ours._replace(before=edit)
    )
    beside = f"start-up {start_up.ms:.0f} ms, git status {status.ms:.1f} ms"
    for what, timing in (("", warm), (", all just edited", cold)):
        ratio = (timing.ms - start_up.ms) / (_LANES * status.ms)
        said = f"{ratio:.1f}x git status"
        yield Figure(
            f"lane board, {_LANES} lanes{what}", shown(timing), beside, said, "under 5x", ratio < 5
        )


def imports(bench: Bench) -> Iterator[Figure]:
    top = fixtures.repository(bench, "imports")
    for what, chain in (("100,000 items", False), ("a chain 100,000 deep", True)):
        specs = (
            fixtures.spec(bench.folder / f"{n}.json", n, chain=chain) for n in (100_000, 10_000)
        )
        commands = [
            Command(
                [bench.hpp, "work", "import", spec], top, lambda: shutil.rmtree(top / ".git/hpp")
            )
            for spec in specs
        ]
        large, small = bench.time(*commands, repeats=3)
        yield within(f"work import, {what}", large, small, 12, "10,000")


def runs(bench: Bench) -> Iterator[Figure]:
    def timed(items: int) -> Command:
        top = fixtures.repository(bench, f"run-{items}", config=_AGENTS)
        return Command(
            [bench.hpp, "run", fixtures.spec(bench.folder / f"{items}.json", items)], top
        )

    large, small = bench.time(timed(200), timed(20), repeats=1)
    each = small.ms / 20_000
    yield Figure("run, for each of 20 items", f"{each:.2f} s", "", "", "under 0.5 s", each < 0.5)
    yield within("run, 200 items", large, small, 12, "20 items")


GROUPS = {"writers": writers, "board": board, "imports": imports, "runs": runs}
