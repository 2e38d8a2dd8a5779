"""The projection in SQLite. Everything here can be rebuilt from the log."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import cast
from zlib import crc32

from hpp import __version__
from hpp.protocol import canonical
from hpp.protocol.ledger import R
from hpp.protocol.records import Record
from hpp.store.chain import Position

MEMORY = ":memory:"

# Raise the number when a record or the fold changes, so that older indexes are rebuilt.
_FORMAT = f"{__version__}/5"
_MOST_CACHED = 20_000
_DAMAGED = "a record in the index is damaged"
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS reached (format, stamp, seq, sha256, offset);
    CREATE TABLE IF NOT EXISTS records (kind TEXT, key TEXT, grp TEXT, place INTEGER, doc BLOB);
    CREATE UNIQUE INDEX IF NOT EXISTS by_key ON records (kind, key);
    CREATE INDEX IF NOT EXISTS by_group ON records (kind, grp, place, key);
    CREATE TABLE IF NOT EXISTS lines (seq INTEGER PRIMARY KEY, item TEXT, offset INTEGER);
    CREATE INDEX IF NOT EXISTS by_item ON lines (item, seq) WHERE item != '';

    -- Counting rows takes time in proportion to their number. The group 0 is a whole kind.
    CREATE TABLE IF NOT EXISTS totals (kind, grp, n, PRIMARY KEY (kind, grp)) WITHOUT ROWID;
    CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON records BEGIN
        INSERT INTO totals VALUES (new.kind, 0, 1), (new.kind, new.grp, 1)
        ON CONFLICT (kind, grp) DO UPDATE SET n = n + 1;
    END;
    CREATE TRIGGER IF NOT EXISTS moved AFTER UPDATE ON records WHEN old.grp != new.grp BEGIN
        INSERT INTO totals VALUES (old.kind, old.grp, -1), (new.kind, new.grp, 1)
        ON CONFLICT (kind, grp) DO UPDATE SET n = n + excluded.n;
    END;
"""
_PUT = """
    INSERT INTO records VALUES (?,?,?,?,?) ON CONFLICT (kind, key)
    DO UPDATE SET grp = excluded.grp, place = excluded.place, doc = excluded.doc
"""


def remove(path: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            os.unlink(path + suffix)


def _text(value: str) -> str:
    """SQLite takes only valid Unicode, which a folder's name or a typed id need not be."""
    return value if value.isascii() else value.encode(errors="backslashreplace").decode()


class Index:
    """A `Ledger`. Use it between `begin` and `commit` or `rollback`."""

    def __init__(self, path: str) -> None:
        self._db = sqlite3.connect(path, isolation_level=None, timeout=60, check_same_thread=False)
        self._cached: dict[tuple[str, str], Record | None] = {}
        self._unwritten: dict[tuple[str, str], Record] = {}
        # The kinds and groups that unwritten records are in, or were put in on the way.
        self._joined: set[tuple[str, str]] = set()
        self._new_lines: list[tuple[int, str, int]] = []
        self.position = Position()
        # Until the transaction ends, what is put stays in memory, and so blocks no writer.
        self.provisional = False

    def create(self) -> None:
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def begin(self) -> str | None:
        """Returns the stamp of the log that these records were projected from."""
        # A power cut may then lose the last commits, which the stamp shows, but tears none.
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("BEGIN")
        row = self._db.execute("SELECT * FROM reached WHERE format = ?", [_FORMAT]).fetchone()
        self.position = Position(*row[2:]) if row else Position()
        return row[1] if row else None

    def commit(self, stamp: str) -> None:
        self._flush()
        self._db.execute("DELETE FROM reached")
        self._db.execute("INSERT INTO reached VALUES (?,?,?,?,?)", [_FORMAT, stamp, *self.position])
        self._db.execute("COMMIT")
        self._cached.clear()

    def rollback(self) -> None:
        self.provisional = False
        self._db.rollback()
        self._cached.clear()
        self._unwritten.clear()
        self._joined.clear()
        self._new_lines.clear()

    def clear(self) -> None:
        for table in ("totals", "records", "lines"):
            self._db.execute(f"DELETE FROM {table}")
        self.position = Position()

    def get(self, kind: type[R], key: str = "") -> R | None:
        address = kind.__name__, _text(key)
        if address not in self._cached:
            if len(self._cached) > _MOST_CACHED and not self._unwritten:
                self._cached.clear()
            self._cached[address] = self._stored(kind, key)
        return cast("R | None", self._cached[address])

    def put(self, record: Record) -> None:
        address = type(record).__name__, _text(record.key)
        self._cached[address] = self._unwritten[address] = record
        self._joined.add((address[0], record.group))
        if len(self._cached) > _MOST_CACHED and not self.provisional:
            # A write this large goes all over the indexes, which the usual 2 MB do not hold.
            self._db.execute("PRAGMA cache_size = -32000")
            self._flush()
            self._cached.clear()

    def scan(
        self, kind: type[R], group: str | None = None, after: int = -1, but: tuple[str, ...] = ()
    ) -> Iterator[R]:
        """The records of the groups in `but` are passed over unread."""
        # A replay asks for an empty group at each start, which must not write every record anew.
        if self._unwritten and group is not None and self._is_empty(kind, group):
            return iter(())
        rest = f"AND place > {after:d}{' AND grp != ?' * len(but)} ORDER BY place, key"
        rows = self._select(kind, group, rest, *map(_text, but))
        stored = (_decode(doc, kind) for (doc,) in rows)
        if not (newer := self._newer(kind)):
            return stored
        kept = [each for each in stored if each.key not in newer]
        kept += (r for r in newer.values() if group in (None, r.group) and r.place > after)
        kept.sort(key=lambda each: (each.place, each.key))
        return (each for each in kept if each.group not in but)

    def count(self, kind: type[Record], group: str | None = None) -> int:
        self._flush()
        query = "SELECT total(n) FROM totals WHERE kind = ? AND grp = ?"
        address = kind.__name__, 0 if group is None else _text(group)
        total = int(self._db.execute(query, address).fetchone()[0])
        for key, record in self._newer(kind).items():
            before = self._stored(kind, key)
            total += group in (None, record.group)
            total -= before is not None and group in (None, before.group)
        return total

    def _is_empty(self, kind: type[Record], group: str) -> bool:
        query, name = "SELECT 1 FROM records WHERE kind = ? AND grp = ? LIMIT 1", kind.__name__
        joined = (name, group) in self._joined
        return not joined and not self._db.execute(query, (name, _text(group))).fetchone()

    def _newer(self, kind: type[R]) -> dict[str, R]:
        return {each.key: each for each in self._unwritten.values() if isinstance(each, kind)}

    def _stored(self, kind: type[R], key: str) -> R | None:
        query = "SELECT doc FROM records WHERE kind = ? AND key = ?"
        row = self._db.execute(query, (kind.__name__, _text(key))).fetchone()
        return _decode(row[0], kind) if row else None

    def keys_near(self, kind: type[Record], key: str) -> list[str]:
        query = "SELECT key FROM records WHERE kind = ? AND key {} ? ORDER BY key {} LIMIT 500"
        return [
            found
            for side in (query.format("<", "DESC"), query.format(">=", "ASC"))
            for (found,) in self._db.execute(side, [kind.__name__, _text(key)])
        ]

    def note_line(self, seq: int, item: str, offset: int) -> None:
        self._new_lines.append((seq, _text(item), offset))
        if len(self._new_lines) > _MOST_CACHED:
            self._flush()

    def offsets(self, item: str | None, after: int, last: int | None) -> list[int]:
        """Where the lines past event `after` begin, oldest first; only the `last` few if given."""
        of_item = "" if item is None else "AND item = :item AND item != ''"
        query = f"SELECT offset FROM lines WHERE seq > :after {of_item} ORDER BY seq DESC LIMIT :n"
        values = {"after": after, "item": _text(item or ""), "n": -1 if last is None else last}
        return [offset for (offset,) in self._db.execute(query, values)][::-1]

    def offset_of(self, seq: int) -> int:
        return int(self._db.execute("SELECT offset FROM lines WHERE seq = ?", [seq]).fetchone()[0])

    def contents(self) -> Iterator[tuple[object, ...]]:
        """Every row in a fixed order, to compare two indexes by."""
        self._flush()
        yield from self._db.execute("SELECT * FROM records ORDER BY kind, key")
        yield from self._db.execute("SELECT * FROM totals WHERE n != 0 ORDER BY kind, grp")
        yield from self._db.execute("SELECT seq, item FROM lines ORDER BY seq")

    def _select(
        self, kind: type[Record], group: str | None, rest: str, *values: str
    ) -> sqlite3.Cursor:
        self._flush()
        if group is not None:
            query = f"SELECT doc FROM records WHERE kind = ? AND grp = ? {rest}"
            return self._db.execute(query, [kind.__name__, _text(group), *values])
        # No index has this order. Sorting whole records would copy them all to a temporary file.
        ids = f"SELECT rowid AS id FROM records WHERE kind = ? {rest}"
        query = f"SELECT (SELECT doc FROM records WHERE rowid = id) FROM ({ids})"
        return self._db.execute(query, [kind.__name__, *values])

    def _flush(self) -> None:
        if self._unwritten and not self.provisional:
            rows = (
                (*address, _text(record.group), record.place, _encode(record))
                for address, record in self._unwritten.items()
            )
            self._db.executemany(_PUT, rows)
            self._unwritten.clear()
            self._joined.clear()
        if self._new_lines:
            self._db.executemany("INSERT INTO lines VALUES (?,?,?)", self._new_lines)
            self._new_lines.clear()


def _encode(record: Record) -> bytes:
    """SQLite checks the shape of its pages, and not what is in them."""
    body = canonical.encode(record)
    return crc32(body).to_bytes(4) + body


def _body(doc: bytes) -> bytes:
    if isinstance(doc, bytes) and crc32(body := doc[4:]).to_bytes(4) == doc[:4]:
        return body
    raise sqlite3.DatabaseError(_DAMAGED)


def _decode(doc: bytes, kind: type[R]) -> R:
    try:
        return canonical.decode(_body(doc), kind)
    except ValueError:
        raise sqlite3.DatabaseError(_DAMAGED) from None


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """Our queries never vary, so a general error means a lost table, or text that is no text."""
    return type(error) is sqlite3.DatabaseError or (
        isinstance(error, sqlite3.OperationalError)
        and getattr(error, "sqlite_errorname", "SQLITE_ERROR") == "SQLITE_ERROR"
    )
