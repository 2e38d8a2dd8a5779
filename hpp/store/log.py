"""The one way to read the log, and the one way to write it."""

import errno
import json
import os
import sqlite3
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from hpp.activity import doing, share
from hpp.errors import Refusal, refuse
from hpp.protocol.canonical import sha256
from hpp.store import files, held, index, locks, team
from hpp.store.blobs import Blobs
from hpp.store.chain import Chain, Damage, Position, is_marked
from hpp.store.index import Index
from hpp.store.races import decides

if TYPE_CHECKING:
    from hpp.protocol.actors import Actor
    from hpp.protocol.events import BytesSetAside, Entry, Event
    from hpp.protocol.statement import Unseal
    from hpp.store.segments import Remote
    from hpp.store.shared import Shared
    from hpp.store.writer import Writer

_DISK_SAYS_NO = {
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EFBIG,
    errno.EIO,
    errno.EROFS,
    errno.EACCES,
    errno.EPERM,
}


class Log:
    """For one thread at a time. Any number of these, in any processes, can share a store."""

    def __init__(
        self, store: str, unseal: "Unseal", reach: "Callable[[str], Remote] | None" = None
    ) -> None:
        """`reach` gives a team's remote by its name. Without it, writes in a team are held back."""
        self.store = store
        self.team_lock = f"{store}/locks/team"
        self._reach = reach
        self.blobs = Blobs(store)
        self.chain = Chain(store)
        self._unseal = unseal
        self._lock = f"{store}/lock"
        self._index_path = f"{store}/index.sqlite"
        self._index: Index | None = None
        self._inode = 0

    def close(self) -> None:
        if self._index:
            self._index.close()
        self._index = None

    def drop_index(self) -> None:
        self.close()
        index.remove(self._index_path)

    @contextmanager
    def read(self, *, fresh: bool = False) -> Iterator[Index]:
        """The records as of one moment. Writers are not held up meanwhile.

        Only with `fresh` is a team's remote asked first. If that fails, the next write says why.
        """
        if fresh and self._reach and team.member(self.store).remote:
            with suppress(Refusal), self.shared() as shared:
                shared.pull()
        waiting = held.entries(self.store)
        ledger = self._current() or self._catch_up_to_read()
        with self._using(ledger):
            if waiting:
                self._foresee(ledger, waiting)
            yield ledger

    @contextmanager
    def write(self) -> Iterator["Writer"]:
        """Catch up, let the caller decide, then record all that it added or nothing.

        In a team another clone may write first: the caller must be a function that `decides`.
        """
        with self.deciding() as writer:
            if not writer.member.remote:
                yield writer
                writer.append()
                return
            if not self._reach:
                self._foresee(writer.ledger, held.entries(self.store))
                yield writer
                held.keep(self.store, [entry for entry, _ in writer.finished()])
                return
        with self.shared() as shared, shared.write() as writer:
            yield writer

    @contextmanager
    def deciding(self) -> Iterator["Writer"]:
        """Lock and catch up. What is added is forgotten unless the caller appends it."""
        from hpp.store.writer import Writer

        with self.writable(), locks.exclusive(self._lock):
            ledger = self._current() or self._catch_up()
            with self._using(ledger):
                yield Writer(ledger, self.chain, self.blobs, self._unseal)

    @contextmanager
    def shared(self, remote: str = "") -> Iterator["Shared"]:
        """This clone's turn to talk to its team's remote, or to one that it is about to join."""
        from hpp.store.shared import Shared

        assert self._reach
        with self.writable(), locks.exclusive(self.team_lock):
            member = team.member(self.store)
            if not (remote or member.remote):
                raise refuse("no-team", "this clone is in no team", "hpp team --help")
            if not remote and member.is_copied(self.store):
                message = "this is a copy of another clone, and would be taken for it by the team"
                raise refuse("clone-copied", message, "hpp team join")
            yield Shared(self, self._reach(remote or member.remote))

    def line(self, seq: int) -> bytes:
        """Empty if the log is shorter."""
        with self.read() as ledger:
            found = seq <= ledger.position.seq
            return next(self.chain.lines_at([ledger.offset_of(seq)])) if found else b""

    def become(self, remote: str, clone: str) -> None:
        """Which worktrees are this clone's depends on its name, so the index does too."""
        with self.writable(), locks.exclusive(self._lock):
            if clone != team.member(self.store).clone:
                self.drop_index()
            team.set_member(self.store, remote, clone)

    def cut_back(self, to: Position, reason: str) -> "BytesSetAside":
        """Shorten a copy of a team's log. An event that said so would part it from the remote's."""
        from hpp.protocol.events import BytesSetAside

        with self.writable(), locks.exclusive(self._lock):
            kept = BytesSetAside(reason, *self.blobs.put_pieces(lambda: self.chain.tail(to)))
            self.chain.cut(to)
        return kept

    def _foresee(self, ledger: Index, waiting: list["Entry"]) -> None:
        """Show the held events as if they came next."""
        from hpp.protocol import projection
        from hpp.protocol.frozen import evolve

        ledger.provisional = True
        for seq, entry in enumerate(waiting, ledger.position.seq + 1):
            with suppress(Refusal):
                projection.apply(ledger, evolve(entry, seq=seq), self._unseal)

    @decides
    def record(self, event: "Event", item: str = "", actor: "Actor | None" = None) -> "Entry":
        """Write one event that depends on nothing in the log."""
        with self.write() as writer:
            return writer.add(event, item, actor)

    @contextmanager
    def writable(self) -> Iterator[None]:
        """Turns a full or read-only disk into a refusal."""
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            if isinstance(error, OSError) and error.errno not in _DISK_SAYS_NO:
                raise
            message = f"cannot write to {self.store}: {error}. Nothing was recorded"
            raise refuse("store-unwritable", message, "hpp doctor") from error

    def entry_at(self, offset: int) -> "Entry":
        from hpp.store import lines

        line = next(self.chain.lines_at([offset]))
        return lines.decode(line, self.blobs, team.member(self.store).clone)

    def data_at(self, offsets: Iterable[int]) -> Iterator[Any]:
        """What these events say, as JSON values."""
        from hpp.store import lines

        return (lines.data_in(json.loads(at), self.blobs) for at in self.chain.lines_at(offsets))

    def verify(self) -> tuple[Position, int]:
        """Check every link. Returns the end of the log and the size of a torn tail after it."""
        with locks.shared(self._lock):
            end, _ = self.chain.verify()
            torn = len(b"".join(self.chain.tail(end)).strip())
        with self.read():
            return end, torn

    def replayed(self, only: Container[str] | None = None) -> Index:
        """A projection of the whole log, in memory, that owes nothing to the index.

        With `only`, every link is still checked, but events of other types are passed over.
        """
        ledger = Index(index.MEMORY)
        ledger.create()
        ledger.begin()
        with locks.shared(self._lock):
            self._replay(ledger, only)
        return ledger

    def repair(self) -> "Entry | None":
        """Set aside everything from the first doubtful line on, or a torn tail, and log that."""
        from hpp.store.writer import Writer

        with self.writable(), locks.exclusive(self._lock):
            try:
                ledger, reason = self._current(verified=True) or self._catch_up(), ""
            except Damage as damage:
                ledger, reason = self._rebuilt_up_to(damage)
            with self._using(ledger):
                writer = Writer(ledger, self.chain, self.blobs, self._unseal)
                entry = writer.set_tail_aside(reason)
                # The head steps back last: until then a repair that was cut short still shows.
                writer.append()
                return entry

    def _rebuilt_up_to(self, damage: Damage) -> tuple[Index, str]:
        ledger = self._new_index()
        try:
            self._apply(ledger, damage.intact)
        except Damage as earlier:
            return self._rebuilt_up_to(earlier)
        return ledger, str(damage)

    @contextmanager
    def _using(self, ledger: Index) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not index.is_damage(error):
                raise
            self.drop_index()
            message = "the index was damaged and has been dropped. Nothing is lost: try again"
            raise refuse("index-damaged", message, "hpp status") from error
        finally:
            with suppress(sqlite3.Error):
                ledger.rollback()

    def _opened(self) -> Index | None:
        """The index file, opened anew if it was replaced since."""
        try:
            inode = os.stat(self._index_path).st_ino
        except OSError:
            inode = 0
        if inode != self._inode:
            self.close()
        if inode and not self._index:
            self._index, self._inode = Index(self._index_path), inode
        return self._index

    def _current(self, verified: bool = False) -> Index | None:
        """The index, in a transaction, if the log is as its last writer left it."""
        if verified:
            self.chain.verify()
        try:
            if ledger := self._opened():
                if ledger.begin() == files.log_stamp(self.store):
                    return ledger
                ledger.rollback()
        except sqlite3.Error:
            self.close()
        return None

    def _catch_up_to_read(self) -> Index:
        if os.path.exists(self.chain.path):
            with suppress(OSError, sqlite3.OperationalError), locks.exclusive(self._lock):
                return self._current() or self._catch_up()
        return self.replayed()

    def _catch_up(self) -> Index:
        """Under the lock: bring the index to the end of the log, and begin a transaction."""
        with suppress(sqlite3.DatabaseError):
            if ledger := self._opened():
                ledger.begin()
                return self._saved(ledger)
        return self._saved(self._new_index())

    def _new_index(self) -> Index:
        self.drop_index()
        ledger = self._index = Index(self._index_path)
        ledger.create()
        self._inode = os.stat(self._index_path).st_ino
        ledger.begin()
        return ledger

    def _saved(self, ledger: Index) -> Index:
        try:
            stamp = files.log_stamp(self.store)
            self._replay(ledger)
            ledger.commit(stamp)
        finally:
            ledger.rollback()
        ledger.begin()
        return ledger

    def _replay(self, ledger: Index, only: Container[str] | None = None) -> None:
        end, on_the_way = self.chain.verify(ledger.position)
        if not on_the_way or not ledger.position.seq:
            ledger.clear()
        self._apply(ledger, end, only)

    def _apply(self, ledger: Index, end: Position, only: Container[str] | None = None) -> None:
        from hpp.protocol import projection
        from hpp.store import lines

        whole, start = ledger.position, ledger.position.offset
        own = team.member(self.store).clone
        with doing("replaying the log", lambda: share(start, end.offset)):
            for offset, line in self.chain.lines(start):
                if offset > end.offset:
                    break
                if line and (only is None or lines.may_be(line, only)):
                    try:
                        entry = lines.decode(line, self.blobs, own)
                        projection.apply(ledger, entry, self._unseal)
                    except (ValueError, Refusal) as error:
                        number = self.chain.line_number(offset)
                        why = f"hpp cannot have written this event: {error}"
                        raise Damage(self.chain.path, number, why, whole) from error
                    ledger.note_line(entry.seq, entry.item, start)
                    if is_marked(line):
                        whole = Position(entry.seq, sha256(line), offset)
                start = offset
        ledger.position = end
