"""The ref of a remote that holds a team's log."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from tempfile import TemporaryFile
from threading import Timer
from typing import Literal

from hpp.errors import Refusal
from hpp.repo import remotes
from hpp.repo.git import Call, git, git_text, start
from hpp.repo.locate import Worktree

REF = "refs/hpp/team"
_DRAFT = b"refs/hpp/team-draft"
# Segments share too little for deltas, and harder compression saves a sixth for twice the time.
_IMPORT = ("-c", "pack.compression=1", "fast-import", "--quiet", "--depth=0")
_MOST_PARENTS = 500
_MOST_ASKED_AT_ONCE = 20_000
# Git itself would wait for ever on a remote that has gone silent.
_GLANCE, _PATIENCE, _PATIENCE_FOR_ALL = 3, 120, 3600


def is_on(here: Worktree, remote: str) -> bool:
    """A glance that asks for no password. False also when the remote is slow or out of reach."""
    with TemporaryFile() as said:
        files = dict.fromkeys((1, 2), said.fileno())
        call = start(here, "ls-remote", "--exit-code", "--", remote, REF, files=files)
        return not _wait(call, _GLANCE).code


def _wait(call: Call, seconds: float) -> Call:
    limit = Timer(seconds, call.stop)
    limit.start()
    try:
        return call.wait()
    finally:
        limit.cancel()


def _script(
    parent: str, files: Iterable[tuple[str, bytes]], parents: list[bytes], whole: bool
) -> Iterator[bytes]:
    """For fast-import. The files come first, so that it begins no commit if they stop short."""
    entries = []
    for mark, (path, content) in enumerate(files, 2):
        yield b"blob\nmark :%d\ndata %d\n%b\n" % (mark, len(content), content)
        entries.append(b"M 644 :%d %b\n" % (mark, path.encode()))
    header = b"commit %b\nmark :1\ncommitter hpp <hpp@localhost> %d +0000\ndata 4\nLog\n"
    yield b"reset %b\n" % _DRAFT + (b"from %b\n" % parent.encode() if parent else b"")
    for first in range(0, len(parents) or 1, _MOST_PARENTS):
        yield header % (_DRAFT, time.time())
        yield from (b"merge %b\n" % each for each in parents[first : first + _MOST_PARENTS])
    yield b"deleteall\n" * whole
    yield from entries
    # A branch that is reset to nothing is never written, so no ref is locked or left.
    yield b"\nget-mark :1\nreset %b\n" % _DRAFT


class TeamRef:
    """A `segments.Remote`, for whoever holds this clone's team lock."""

    def __init__(self, here: Worktree, name: str) -> None:
        self._here, self.name = here, name

    def fetch(self, *, whole: bool = False) -> str:
        # Only we write the local copy of the ref, so a lock on it was left by a killed git.
        with suppress(FileNotFoundError):
            os.unlink(f"{self._here.common_dir}/{REF}.lock")
        options = (
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--no-prune",
            "--no-filter",
        )
        call = self._talk(whole, "fetch", *options, "--refmap=", "--", self.name, f"+{REF}:{REF}")
        if not call.code:
            return git_text(self._here, "rev-parse", "--verify", REF)
        if b"couldn't find remote ref" in call.stderr:
            return ""
        raise remotes.failed(call, self.name)

    def read(self, commit: str, paths: Sequence[str]) -> list[bytes | None]:
        asked = "".join(f"{commit}:{path}\n" for path in paths).encode()
        output = git(self._here, "cat-file", "--buffer", "--batch=%(objectsize)", input=asked)
        found: list[bytes | None] = []
        offset = 0
        for _ in paths:
            body = output.index(b"\n", offset) + 1
            size = int(header) if (header := output[offset : body - 1]).isdigit() else -1
            found.append(output[body : body + size] if size >= 0 else None)
            offset = body + size + 1
        return found

    def commit(
        self,
        parent: str,
        files: Iterable[tuple[str, bytes]],
        needed: Iterable[str],
        *,
        whole: bool = False,
    ) -> str:
        script = _script(parent, files, self._present(needed), whole)
        theirs, ours = os.pipe()
        with suppress(BrokenPipeError), open(ours, "wb") as pipe:
            with open(theirs, "rb"):
                call = start(self._here, *_IMPORT, files={0: theirs})
            pipe.writelines(script)
        return call.output().decode().strip()

    def push(
        self, old: str, new: str, *, whole: bool = False
    ) -> tuple[Refusal, Literal["moved", "declined", "unknown"]] | None:
        # A pre-push hook is written for branches, and often runs a whole test suite.
        options = ("--no-verify", "--no-follow-tags", f"--force-with-lease={REF}:{old}")
        call = self._talk(whole, "push", *options, "--", self.name, f"{new}:{REF}")
        if not call.code:
            return None
        failure = remotes.failed(call, self.name)
        # Git says this before it sends anything, so no copy of the push can have arrived.
        if b"(stale info)" in call.stderr:
            return failure, "moved"
        return failure, "declined" if b"rejected]" in call.stderr else "unknown"

    def _present(self, commits: Iterable[str]) -> list[bytes]:
        """An old log may name commits that `git gc` has taken since."""
        named, found = filter(None, commits), dict[bytes, None]()
        form = "--batch-check=%(objectname) %(objecttype)"
        while some := dict.fromkeys(islice(named, _MOST_ASKED_AT_ONCE)):
            asked = "".join(f"{each}\n" for each in some).encode()
            rows = git(self._here, "cat-file", "--buffer", form, input=asked).splitlines()
            found |= dict.fromkeys(row.split()[0] for row in rows if row.endswith(b" commit"))
        return list(found)

    def _talk(self, whole: bool, verb: str, *args: str) -> Call:
        # Into a file: ssh can outlive git, and would keep a pipe open.
        with TemporaryFile() as said:
            files, env = dict.fromkeys((1, 2), said.fileno()), remotes.signing_in()
            call = start(self._here, verb, *remotes.ONLY_THE_REF, *args, env=env, files=files)
            _wait(call, _PATIENCE_FOR_ALL if whole else _PATIENCE)
            said.seek(0)
            call.stderr = said.read() or b"it did not answer"
        return call
