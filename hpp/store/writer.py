"""The events of one command, from the decision to the disk."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime

from hpp.protocol import canonical, projection
from hpp.protocol.actors import Actor
from hpp.protocol.events import BytesSetAside, Entry, Event
from hpp.protocol.statement import Unseal
from hpp.store import files, lines
from hpp.store.blobs import Blobs
from hpp.store.chain import Chain, Position, mark
from hpp.store.index import Index


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Writer:
    """`ledger` shows each added event at once, so that later decisions see it."""

    def __init__(self, ledger: Index, chain: Chain, blobs: Blobs, unseal: Unseal) -> None:
        self.ledger = ledger
        self.start = ledger.position
        self._chain, self._blobs, self._unseal = chain, blobs, unseal
        self._time = timestamp()
        self._lines: list[tuple[str, bytes]] = []
        self._tail_seen = False

    def add(self, event: Event, item: str = "", actor: Actor | None = None) -> Entry:
        if not self._tail_seen:
            self.set_tail_aside()
        actor = actor or Actor()
        after = self.ledger.position
        line = lines.encode(after, self._time, actor, item, event, self._blobs)
        entry = Entry(after.seq + 1, self._time, actor, item, event)
        projection.apply(self.ledger, entry, self._unseal)
        self._lines.append((item, line))
        self.ledger.position = Position(entry.seq, canonical.sha256(line), after.offset)
        return entry

    def set_tail_aside(self, damage: str = "") -> Entry | None:
        """Keep, as a blob, whatever follows the last whole command."""
        self._tail_seen = True
        tail = self._chain.tail(self.start)
        if not damage and not tail.strip():
            return None
        reason = damage or "a write was cut short"
        return self.add(BytesSetAside(reason, len(tail), self._blobs.put(tail)))

    def append(self) -> None:
        """Make the events durable, then bring the head record and the index up to them."""
        if not self._lines:
            return
        item, last = self._lines.pop()
        self._lines.append((item, last := mark(last)))
        offset = self._chain.append(self.start, (line for _, line in self._lines))
        end = offset + sum(len(line) + 1 for _, line in self._lines)
        self.ledger.position = Position(self.ledger.position.seq, canonical.sha256(last), end)
        # The events are safe now. If the rest lags, the next command catches up.
        with suppress(OSError, sqlite3.Error):
            self._chain.set_head(self.ledger.position)
            for seq, (item, line) in enumerate(self._lines, self.start.seq + 1):
                self.ledger.note_line(seq, item, offset)
                offset += len(line) + 1
            self.ledger.commit(files.log_stamp(self._chain.store))
