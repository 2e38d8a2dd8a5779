"""The targets for status, resume, writes, the log and attestations."""

import itertools
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from hpp import app

from . import fixtures
from .bench import Bench, Command, Figure, faster, once, settle, shown, within

_MOST_MEGABYTES = 60


def _with_log(bench: Bench, events: int) -> Path:
    top = bench.folder / f"log-{events}"
    if not top.exists():
        fixtures.repository(bench, top.name)
        fixtures.history(bench, top, events)
        fixtures.approved_item(bench, top)
        fixtures.reference_log(bench, top, min(events, 100_000) or 5)
        settle()
    return top


def small(bench: Bench) -> Iterator[Figure]:
    top, edits = _with_log(bench, 0), itertools.count()

    def edit() -> None:
        (top / "now.py").write_text(f"new = {next(edits)}\n")

    for name in ("status", "resume"):
        ours, theirs = Command([bench.hpp, name], top), Command([bench.reference, name], top)
        settle()
        once(ours)
        yield faster(f"{name}, small log", bench.time(ours, theirs), times=2)
        after_edit = bench.time(ours._replace(before=edit), theirs)
        yield faster(f"{name}, first call after an edit", after_edit, times=1 / 1.5)


def long_log(bench: Bench) -> Iterator[Figure]:
    top = _with_log(bench, 100_000)
    for name in ("status", "resume"):
        ours, theirs = Command([bench.hpp, name], top), Command([bench.reference, name], top)
        once(ours)
        yield faster(f"{name}, 100,000 events", bench.time(ours, theirs, repeats=5), times=25)

    verify = ("event", "verify")
    mine, other = bench.time(
        *(Command([hpp, *verify], top) for hpp in (bench.hpp, bench.reference))
    )
    sizes = (
        (top / ".git/hpp/events.jsonl").stat().st_size,
        (top / ".hpp/events.jsonl").stat().st_size,
    )
    per_byte = other._replace(ms=other.ms * sizes[0] / sizes[1])
    what = f"event verify, 100,000 events, per byte ({sizes[0] >> 20} MB and {sizes[1] >> 20} MB)"
    yield faster(what, (mine, per_byte), 2)._replace(beside=f"reference {shown(other)}")
    yield from _writes(bench, top)


def _writes(bench: Bench, top: Path) -> Iterator[Figure]:
    log = top / ".hpp/events.jsonl"
    size, empty = log.stat().st_size, _with_log(bench, 0)
    append = [str(bench.reference), "event", "append", "--type", "reopened", "--data", "{}"]
    (theirs,) = bench.time(Command(append, top, lambda: os.truncate(log, size)), repeats=5)
    long, short = _loop(bench, top), _loop(bench, empty)
    timings = bench.time(*long.values(), *short.values())
    for at, name in enumerate(long):
        yield faster(f"{name}, 100,000 events", (timings[at], theirs), 10)
        yield within(
            f"{name}, 100,000 events", timings[at], timings[at + len(long)], 1.2, "short log"
        )


def _loop(bench: Bench, top: Path) -> dict[str, Command]:
    """The writes that take an item from planned to verified. Each round has an item of its own."""
    numbers = itertools.count()
    adding: list[str | Path] = [bench.hpp, "work", "add", "--title", "Timed", "ID"]

    def rename() -> None:
        adding[-1] = f"timed{next(numbers)}"

    fixtures.commit(top)
    return {
        "event append": Command([bench.hpp, "event", "append", "a note"], top),
        "work add": Command(adding, top, rename),
        "start": Command([bench.hpp, "start", "--next", "--model", "opus"], top),
        "evidence run": Command(
            [bench.hpp, "evidence", "run"], top, lambda: (top / adding[-1]).touch()
        ),
        "review": Command([bench.hpp, "review", "--model", "o3", "--verdict", "pass"], top),
        "approve": Command([bench.hpp, "approve", "--yes"], top),
        "verify": Command([bench.hpp, "verify"], top, lambda: fixtures.commit(top)),
    }


def longest_log(bench: Bench) -> Iterator[Figure]:
    tops = _with_log(bench, 1_000_000), _with_log(bench, 100_000)
    for name in ("status", "resume"):
        commands = [Command([bench.hpp, name], top) for top in tops]
        bench.time(*commands, repeats=1)
        large, usual = bench.time(*commands)
        figure = within(f"{name}, 1,000,000 events", large, usual, 1.2, "100,000 events")
        met = figure.met and large.mb < _MOST_MEGABYTES
        yield figure._replace(target=f"{figure.target}, under {_MOST_MEGABYTES} MB", met=met)
    note = [str(bench.hpp), "event", "append", "a note"]
    noted = [Command([bench.hpp, "status"], top, partial(once, Command(note, top))) for top in tops]
    large, usual = bench.time(*noted)
    yield within("status after a write, 1,000,000 events", large, usual, 1.2, "100,000 events")


def attestation(bench: Bench) -> Iterator[Figure]:
    top = fixtures.repository(bench, "files", 20_000)
    fixtures.approved_item(bench, top)
    ours, theirs = bench.folder / "ours.json", top / ".hpp/theirs.json"
    theirs.parent.mkdir()
    with app.Project(top) as project:
        app.create_attestation(project, "now", str(ours))
    actors = ("--maker", "a", "--checker", "b", "--session", "s", "--verdict", "approved")
    create = ("attest", "create", "--repo", ".", "--spec", "now.py", *actors, "--output")
    once(Command([bench.reference, *create, theirs], top))
    commands = (
        Command([bench.hpp, "attest", "verify", ours], top),
        Command([bench.reference, "attest", "verify", theirs, "--repo", "."], top),
    )
    settle()
    bench.time(*commands, repeats=1)
    yield faster("attest verify, 20,000 files, warm", bench.time(*commands), times=3)


GROUPS = {
    "small": small,
    "long-log": long_log,
    "longest-log": longest_log,
    "attestation": attestation,
}
