"""Writes to a team's log through `git daemon` on loopback, by many clones at once."""

import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

from hpp.repo.team_ref import REF
from hpp.store.team import set_member

from . import fixtures
from .bench import Bench, Command, Figure, Timing, once, shown

_WRITERS = (1, 2, 8, 32)
_WRITES = 64
_MOST_GROWTH = 1.2

# Through the API, so that Python's start-up, which every machine pays for itself, is left out.
_WRITER = """
import sys, time
from hpp.app import Project, append_note, teams
with Project() as project:
    teams.sync_team(project)
    print(flush=True)
    sys.stdin.readline()
    for _ in range(int(sys.argv[1])):
        began = time.perf_counter()
        append_note(project, "A note")
        print(time.perf_counter() - began)
"""


@contextmanager
def _daemon(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--listen=127.0.0.1", f"--port={port}", f"--base-path={folder}", "--export-all"]
    argv = ["git", "daemon", *options, "--enable=receive-pack", "--max-connections=0", "--verbose"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE) as daemon:
        try:
            assert daemon.stderr
            daemon.stderr.readline()
            Thread(target=daemon.stderr.read, daemon=True).start()
            yield f"git://127.0.0.1:{port}"
        finally:
            daemon.terminate()


def _joined(bench: Bench, served: str, events: int) -> tuple[Path, Timing]:
    first = fixtures.repository(bench, f"team-{events}")
    fixtures.history(bench, first, events)
    url, second = f"{served}/{first.name}.git", Path(f"{first}-joined")
    fixtures.git(first, "clone", "-q", "--bare", ".", f"{first}.git")
    once(Command([bench.hpp, "team", "enable", url], first))
    _age(Path(f"{first}.git"), events)
    fixtures.git(first, "clone", "-q", url, str(second))
    return second, once(Command([bench.hpp, "team", "join"], second))


def _age(remote: Path, writes: int) -> None:
    """Give the ref a commit for each event, as if the team had written them one at a time."""
    commit = f"commit {REF}\ncommitter hpp <hpp@localhost> {int(time.time())} +0000\ndata 0\n"
    script = f"reset {REF}\nfrom {REF}^0\n{commit * writes}"
    subprocess.run(["git", "fast-import", "--quiet"], cwd=remote, input=script.encode(), check=True)


def _copy(joined: Path, number: int) -> Path:
    """One more member, without checking every signature again. It has written nothing yet."""
    clone = shutil.copytree(joined, Path(f"{joined}-{number}"))
    set_member(f"{clone}/.git/hpp", "origin", f"copy{number}")
    return clone


def _race(bench: Bench, clones: list[Path]) -> tuple[list[float], float]:
    """Each write's milliseconds, and the writes a second of all together."""
    argv = [str(bench.python), "-P", "-c", _WRITER, str(_WRITES // len(clones))]
    pipe = subprocess.PIPE
    writers = [subprocess.Popen(argv, cwd=each, stdin=pipe, stdout=pipe) for each in clones]
    for writer in writers:
        assert writer.stdout
        writer.stdout.readline()
    began = time.perf_counter()
    for writer in writers:
        assert writer.stdin
        writer.stdin.close()
    times = [1000 * float(line) for writer in writers for line in writer.stdout or ()]
    seconds = time.perf_counter() - began
    if any(writer.wait() for writer in writers):
        raise RuntimeError("a writer failed")
    return times, len(times) / seconds


def team(bench: Bench) -> Iterator[Figure]:
    alone = []
    with _daemon(bench.folder) as served:
        for events in (1000, 100_000):
            joined, timing = _joined(bench, served, events)
            yield Figure(f"team join, {events:,} events", shown(timing))
            clones = [_copy(joined, number) for number in range(max(_WRITERS))]
            for count in _WRITERS:
                times, rate = _race(bench, clones[:count])
                median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
                what = f"team write, {events:,} events, {count} at once"
                yield Figure(what, f"{median:,.0f} ms, p95 {slow:,.0f} ms", f"{rate:.1f} a second")
                alone += [median] * (count == 1)
            for clone in clones:
                shutil.rmtree(clone)
    ratio = alone[1] / alone[0]
    what, target = "team write, 100,000 events against 1,000", f"within {_MOST_GROWTH:g}x"
    beside = f"{alone[0]:,.0f} ms"
    yield Figure(
        what, f"{alone[1]:,.0f} ms", beside, f"{ratio:.2f}x", target, ratio <= _MOST_GROWTH
    )


GROUPS = {"team": team}
