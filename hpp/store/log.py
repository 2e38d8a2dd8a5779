"""The one way to read the log, and the one way to write it."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from hpp.errors import Refusal, refuse
from hpp.protocol.canonical import sha256
from hpp.store import files, index, locks
from hpp.store.blobs import Blobs
from hpp.store.chain import Chain, Damage, Position, is_marked
from hpp.store.index import Index
from hpp.store.races import decides

if TYPE_CHECKING:
    from hpp.protocol.actors import Actor
    from hpp.protocol.events import Entry, Event
    from hpp.protocol.statement import Unseal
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

    def __init__(self, store: str, unseal: "Unseal") -> None:
        self.store = store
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
        """The records as of one moment. Writers are not held up meanwhile."""
        ledger = self._current() or self._catch_up_to_read()
        with self._using(ledger):
            yield ledger

    @contextmanager
    def write(self) -> Iterator["Writer"]:
        """Lock, catch up, let the caller decide, then append all that it added or nothing."""
        from hpp.store.writer import Writer

        with self.writable(), locks.exclusive(self._lock):
            ledger = self._current() or self._catch_up()
            with self._using(ledger):
                writer = Writer(ledger, self.chain, self.blobs, self._unseal)
                yield writer
                writer.append()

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

        return lines.decode(next(self.chain.lines_at([offset])), self.blobs)

    def verify(self) -> tuple[Position, int]:
        """Check every link. Returns the end of the log and the size of a torn tail after it."""
        with locks.shared(self._lock):
            end, _ = self.chain.verify()
            torn = len(self.chain.tail(end).strip())
        with self.read():
            return end, torn

    def replayed(self) -> Index:
        """A projection of the whole log, in memory, that owes nothing to the index."""
        ledger = Index(index.MEMORY)
        ledger.create()
        ledger.begin()
        with locks.shared(self._lock):
            self._replay(ledger)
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

    def _replay(self, ledger: Index) -> None:
        end, on_the_way = self.chain.verify(ledger.position)
        if not on_the_way or not ledger.position.seq:
            ledger.clear()
        self._apply(ledger, end)

    def _apply(self, ledger: Index, end: Position) -> None:
        from hpp.protocol import projection
        from hpp.store import lines

        whole, start = ledger.position, ledger.position.offset
        for offset, line in self.chain.lines(start):
            if offset > end.offset:
                break
            if line:
                try:
                    entry = lines.decode(line, self.blobs)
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
