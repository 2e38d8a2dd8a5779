"""A log that lives on a git remote: fetch, decide, push. The local log is a copy of its start.

One process of a clone talks to the remote at a time, and it holds the local log's lock only while
it appends or decides. So hooks and readers never wait for the network.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from itertools import islice, starmap
from shlex import quote
from typing import TYPE_CHECKING

from hpp.activity import doing, share
from hpp.errors import Refusal, Unmet, refuse
from hpp.protocol import leases, travel
from hpp.protocol.canonical import sha256
from hpp.protocol.events import Entry
from hpp.secrets import scrub
from hpp.store import heartbeats, held, lines, segments, team
from hpp.store.chain import is_marked
from hpp.store.races import Overtaken
from hpp.store.segments import LINES, Remote
from hpp.store.writer import Writer

if TYPE_CHECKING:
    from hpp.store.log import Log

# Seconds before each new try: to reach the remote at all, and to learn what became of a push.
_TO_REACH = (0.2, 0.6)
_TO_LEARN = (0, 0.1, 0.2, 0.5, 1, 2, 4, 8)
_MOST_PUSHES = 4
_BYTES_TAKEN_AT_ONCE = 2 << 20


class _Unsound(Exception):
    def __init__(self, why: str, whole_lines: int) -> None:
        super().__init__(why)
        self.whole_lines = whole_lines


def _in_batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    """No command is split, since it is kept whole or not at all. The last batch may be empty."""
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size >= _BYTES_TAKEN_AT_ONCE and is_marked(line):
            yield batch
            batch, size = [], 0
    yield batch


class Shared:
    """For as long as one process holds the clone's turn, which `Log.shared` gives."""

    def __init__(self, log: "Log", remote: Remote) -> None:
        self._log, self._remote = log, remote
        self._tip = ""
        # The remote's lines from the start of the segment numbered `_first`.
        self._first, self._lines = 0, list[bytes]()

    @contextmanager
    def write(self) -> Iterator[Writer]:
        """Raises Overtaken, at the end, if another clone wrote first."""
        self.pull(_TO_REACH)
        with self._log.deciding() as writer:
            writer.add_held()
            yield writer
            added = writer.finished()
        if not added:
            return
        new = [line for _, line in added]
        needed = (commit for entry, _ in added for commit in travel.commits_of(entry.event))
        files = self._files(self._first, self._lines + new, len(self._lines))
        began = time.time()
        if not self._push(self._remote.commit(self._tip, files, needed), writer.start.seq, new):
            return
        try:
            with self._log.writable():
                self._take(lambda local: [local.take(line, entry) for entry, line in added])
                team.note_synced(self._log.store, began)
        except Refusal as refusal:
            message = f"the team's log has this write, but {self._log.store} could not take it"
            raise refuse("store-unwritable", message, "hpp team sync") from refusal

    def fetch(self, pauses: Sequence[float] = (), *, whole: bool = False) -> str:
        try:
            with doing(f"fetching the log from {self._name}") if whole else nullcontext():
                self._tip = self._remote.fetch(whole=whole)
        except Refusal as refusal:
            if not pauses:
                message = f"a team's log can be read offline, but not written: {refusal}"
                raise refuse("team-offline", message, refusal.unmet[0].fix) from refusal
            time.sleep(pauses[0])
            return self.fetch(pauses[1:], whole=whole)
        return self._tip

    def pull(self, pauses: Sequence[float] = (), *, whole: bool = False) -> None:
        """Bring the local log up to the remote's, which must have all that the local one has."""
        began = time.time()
        self.fetch(pauses, whole=whole)
        if (rest := self._after_ours()) is None:
            raise self._rewound()
        with doing("checking the team's log", lambda: f"{self._first * LINES:,} events"):
            for new in _in_batches(rest):
                self._keep(new)
        team.note_synced(self._log.store, began)

    def _keep(self, new: list[bytes]) -> None:
        self._fetch_blobs(new)
        try:
            self._take(lambda local: self._checked(local, new))
        except _Unsound as unsound:
            # What came before the bad line was acknowledged, and must outlive a `--restore`.
            sound = new[: unsound.whole_lines]
            self._take(lambda local: self._checked(local, sound))
            raise self._damaged(unsound) from unsound
        self._lines += new
        full = len(self._lines) // LINES
        self._first, self._lines = self._first + full, self._lines[full * LINES :]

    def has_ours(self) -> bool:
        """After a `fetch`: whether the remote's log begins with the local one."""
        return self._after_ours() is not None

    def _after_ours(self) -> Iterator[bytes] | None:
        with self._log.read() as ledger:
            end = ledger.position
        self._first = max(end.seq - 1, 0) // LINES
        theirs = segments.lines_from(self._remote, self._tip, self._first)
        self._lines = list(islice(theirs, known := end.seq - self._first * LINES))
        same = len(self._lines) == known and (not known or sha256(self._lines[-1]) == end.sha256)
        return theirs if same else None

    def publish(self, needed: Iterable[str]) -> None:
        """After a `fetch`: make the remote's log this clone's. What it was stays as a parent."""
        with self._log.deciding() as writer:
            end, packed = writer.start.offset, 0

        def whole() -> Iterator[bytes]:
            """No lock is needed: in a team, only the holder of the clone's turn appends."""
            nonlocal packed
            for packed, line in self._log.chain.lines():
                if line and packed <= end:
                    yield line

        with doing("packing the log", lambda: share(packed, end)):
            commit = self._remote.commit(self._tip, self._files(0, whole()), needed, whole=True)
        with doing(f"sending the log to {self._name}"):
            failed = self._remote.push(self._tip, commit, whole=True)
        try:
            self.pull(_TO_REACH)
        except Refusal as refusal:
            raise (failed[0] if failed else refusal) from None

    def _push(self, commit: str, after: int, new: list[bytes]) -> bool:
        """False if the lines arrived though the answer did not, and so are here already.

        While the remote has not moved, the same commit goes again: it cannot count twice.
        """
        old, in_doubt, pushes = self._tip, False, 0
        for pause in _TO_LEARN:
            time.sleep(pause)
            if not (failed := self._remote.push(old, commit)):
                return True
            failure, how = failed
            in_doubt |= how == "unknown"
            if how == "moved" and not in_doubt:
                raise Overtaken
            try:
                self.pull()
            except Refusal as refusal:
                if refusal.codes != ["team-offline"]:
                    raise
                continue
            if self._log.line(after + len(new)) == new[-1]:
                return False
            if self._tip != old:
                raise Overtaken
            if (pushes := pushes + 1) == _MOST_PUSHES:
                break
        if in_doubt:
            message = f"this write may yet arrive, so look before you repeat it: {failure}"
            raise refuse("write-unconfirmed", message, "hpp team sync")
        raise refuse("team-refused", f"nothing was recorded: {failure}", "hpp team sync")

    def _checked(self, writer: Writer, new: list[bytes]) -> list[Entry]:
        taken, whole_lines = list[Entry](), 0
        for line in new:
            try:
                taken.append(writer.take(line))
            except (ValueError, Refusal) as error:
                raise _Unsound(str(error), whole_lines) from error
            whole_lines = len(taken) if is_marked(line) else whole_lines
        if whole_lines < len(new):
            raise _Unsound("its last command is not whole", whole_lines)
        return taken

    def _take(self, lines_into: Callable[[Writer], list[Entry]]) -> None:
        store = self._log.store
        with self._log.deciding() as writer:
            taken = lines_into(writer)
            # Both before the append: a crash in between only has the lines fetched again.
            held.forget(store, {each.held for each in taken if each.held})
            self._hear(taken)
            writer.append()

    def _hear(self, taken: list[Entry]) -> None:
        store, foreign = self._log.store, [each for each in taken if each.clone]
        last = {(e.clone, lane): e.time for e in foreign for lane in ("", e.actor.lane)}
        before, now = team.synced(store), time.time()
        for (clone, lane), claimed in last.items():
            at = leases.on_our_clock(datetime.fromisoformat(claimed).timestamp(), before, now)
            heartbeats.hear(store, clone, lane, at)

    def _files(self, first: int, sent: Iterable[bytes], known: int = 0) -> segments.Files:
        """The lines begin with segment `first`, and the remote has the first `known` of them.

        Only the data of large events travels. Output and prompts stay where they were made.
        """
        digests = list[str]()

        def noted(number: int, line: bytes) -> bytes:
            if number >= known and (digest := lines.blob_of(line)):
                digests.append(digest)
            return line

        yield from segments.files_of(first, starmap(noted, enumerate(sent)))
        yield from ((segments.blob_path(each), self._log.blobs.get(each)) for each in digests)

    def _fetch_blobs(self, new: list[bytes]) -> None:
        for digest in filter(None, map(lines.blob_of, new)):
            if content := self._remote.read(self._tip, [segments.blob_path(digest)])[0]:
                self._log.blobs.put(content)

    @property
    def _name(self) -> str:
        return scrub(self._remote.name)

    def _rewound(self) -> Refusal:
        lost = f"the log on {self._name} lacks events that this clone has"
        accept = f"hpp team join {quote(self._name)} --set-aside"
        message = f"{lost}: its ref was rewound or replaced. To accept that, run `{accept}`"
        return Refusal(Unmet("team-rewound", message, "hpp team sync --restore"))

    def _damaged(self, why: _Unsound) -> Refusal:
        """The fix is not `--restore`, which would drop the events of a newer hpp."""
        message = (
            f"the log on {self._name} cannot be read to its end ({why}). Upgrade hpp if another"
            " clone has a newer one; if not, `hpp team sync --restore` drops the rest"
        )
        return refuse("team-damaged", message, "hpp --version")
