"""The targets for the flow engine."""

import json
from collections.abc import Iterator

from . import fixtures
from .bench import Bench, Command, Figure, settle, shown

_AT_ONCE = 8


def _running(bench: Bench, name: str, steps: list[dict[str, object]], *flags: str) -> Command:
    top = fixtures.repository(bench, name)
    (path := bench.folder / f"{name}.json").write_text(json.dumps({"steps": steps}))
    return Command([bench.hpp, "flow", "run", path, *flags], top, settle)


def _chain(bench: Bench, length: int) -> Command:
    steps: list[dict[str, object]] = [
        {"id": f"s{at}", "run": "true", "after": [f"s{at - 1}"] if at else []}
        for at in range(length)
    ]
    return _running(bench, f"chain-{length}", steps)


def flows(bench: Bench) -> Iterator[Figure]:
    """A chain overlaps nothing. The time of `true` itself is counted against the engine."""
    one, ten = bench.time(_chain(bench, 1), _chain(bench, 10))
    [thousand] = bench.time(_chain(bench, 1000), repeats=1)
    for length, timing in ((10, ten), (1000, thousand)):
        each = (timing.ms - one.ms) / (length - 1)
        what, beside = f"flow run, a chain of {length:,} commands", f"one command {shown(one)}"
        yield Figure(what, shown(timing), beside, f"{each:.1f} ms a step", "under 20 ms", each < 20)
    sleepers: list[dict[str, object]] = [{"id": f"s{n}", "run": "sleep 1"} for n in range(_AT_ONCE)]
    [together] = bench.time(_running(bench, "wide", sleepers, f"--jobs={_AT_ONCE}"), repeats=5)
    what = f"flow run, {_AT_ONCE} steps of one second at once"
    yield Figure(what, shown(together), "", "", "under 1.5 s", together.ms < 1500)


GROUPS = {"flows": flows}
