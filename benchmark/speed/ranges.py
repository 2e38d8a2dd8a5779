"""The range check as CI runs it: in a fresh clone, with few and with many attestations."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from hpp import app
from hpp.app.exchange import SHARED, fetch_attestations
from hpp.attest import envelope, keys
from hpp.protocol import canonical
from hpp.protocol.actors import Actor
from hpp.protocol.statement import Approved, payload_of
from hpp.protocol.work import Change
from hpp.repo import history, shelves
from hpp.repo.git import git_text

from . import fixtures
from .bench import Bench, Command, Figure, shown

_HOT = "registry.txt"
_HOT_LINES = 100


def _commits(top: Path, branch: str, start: str, count: int, hot_line: int) -> None:
    """Each adds a file, and rewrites one line of the file that every item edits."""
    lines = git_text(str(top), "show", f"{start}:{_HOT}").splitlines()
    script = [f"reset refs/heads/{branch}\nfrom {git_text(str(top), 'rev-parse', start)}\n"]
    for number in range(count):
        lines[hot_line] = name = f"{branch} {number}"
        files = {f"{branch}/{number // 100}/{number}.py": name, _HOT: "\n".join(lines)}
        script.append(f"commit refs/heads/{branch}\n")
        script.append(f"committer B <b@example.com> {2_000_000_000 + number} +0000\ndata 0\n")
        script += (f"M 644 inline {p}\ndata {len(c) + 1}\n{c}\n" for p, c in files.items())
    argv = ["git", "fast-import", "--quiet", "--force"]
    subprocess.run(argv, cwd=top, input="".join(script).encode(), check=True)


def _sign(bench: Bench, top: Path, branch: str, start: str) -> None:
    """One item for each commit."""
    key, checker = keys.load(fixtures.key_of(bench), None), Actor("two", "gpt-5", "gpt")
    with app.Project(top) as project:
        here, files = project.here, []
        identity = history.identity(here, start)
        for commit in history.commits(here, branch, start):
            mark = canonical.sha256(commit.id.encode())
            change = Change(commit.parents[0], commit.tree, mark)
            signed = Approved(
                mark[:8], "Some work", mark, change, identity, (), checker, "session", mark,
                {"tests": mark}, mark, mark, "2030-01-01T00:00:00.000Z",
            )  # fmt: skip
            files.append(canonical.encode(envelope.seal(payload_of(signed), key)))
        shelves.add(here, SHARED, shelves.of(here, files, [branch]))


def _clone(bench: Bench, name: str, files: int, landed: int, items: int) -> Path:
    """`landed` items reached main after the branch `pr`, with its `items`, had left it."""
    top, clone = fixtures.repository(bench, name, files), bench.folder / f"{name}-ci"
    (top / _HOT).write_text("".join(f"entry {number}\n" for number in range(_HOT_LINES)))
    fixtures.commit(top)
    fork = git_text(str(top), "rev-parse", "HEAD")
    for branch, count, line in (("main", landed, 0), ("pr", items, _HOT_LINES // 2)):
        _commits(top, branch, fork, count, line)
        _sign(bench, top, branch, fork)
    _commits(top, "unsigned", "pr", 1, _HOT_LINES - 1)
    fixtures.git(top, "clone", "-q", "--no-local", ".", str(clone))
    with app.Project(clone) as project:
        fetch_attestations(project)
    return clone


def ranges(bench: Bench) -> Iterator[Figure]:
    sizes = ((30, 1, 1), (20_000, 1, 1), (30, 1, 100), (30, 1000, 1), (30, 10_000, 1))
    for number, (files, landed, items) in enumerate(sizes):
        clone = _clone(bench, f"range{number}", files, landed, items)
        check = (bench.hpp, "attest", "verify", "--range")
        passing = Command([*check, "origin/main..origin/pr"], clone)
        failing = Command([*check, "origin/main..origin/unsigned"], clone, code=2)
        valid, refused = bench.time(passing, failing, repeats=min(3, bench.repeats))
        what = f"range check: {items} in the range, {landed:,} landed since, {files:,} files"
        yield Figure(what, shown(valid), f"with an unsigned commit {shown(refused)}")


GROUPS = {"ranges": ranges}
