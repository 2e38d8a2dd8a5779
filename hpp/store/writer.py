"""The events of one command, from the decision to the disk."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from hpp.errors import Refusal
from hpp.protocol import canonical, projection
from hpp.protocol.actors import Actor
from hpp.protocol.events import BytesSetAside, Entry, Event
from hpp.protocol.frozen import asdict
from hpp.protocol.statement import Unseal
from hpp.store import files, held, lines, team
from hpp.store.blobs import Blobs
from hpp.store.chain import Chain, Position, follows, mark
from hpp.store.index import Index


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _well_typed(event: Event) -> Event:
    """As a replay would read it. Raises ValueError if none could."""
    try:
        # Only to check: the round trip would turn a whole number into a float, and so a digest.
        canonical.structure(asdict(event), type(event))
    except (TypeError, ValueError):
        return canonical.coerce(canonical.plain(event), type(event))
    return event


class Writer:
    """`ledger` shows each added event at once, so that later decisions see it."""

    def __init__(self, ledger: Index, chain: Chain, blobs: Blobs, unseal: Unseal) -> None:
        self.ledger = ledger
        self.start = ledger.position
        self.member = team.member(chain.store)
        self._chain, self._blobs, self._unseal = chain, blobs, unseal
        self._time = timestamp()
        self._added: list[tuple[Entry, bytes]] = []
        # In a team, a torn tail is a part of what the remote has whole.
        self._tail_seen = bool(self.member.remote)

    def add(
        self, event: Event, item: str = "", actor: Actor | None = None, hold: str = ""
    ) -> Entry:
        if not self._tail_seen:
            self.set_tail_aside()
        after, actor, own = self.ledger.position, actor or Actor(), self.member.clone
        event = _well_typed(event)
        line = lines.encode(after, self._time, actor, item, event, self._blobs, own, hold)
        return self.take(line, Entry(after.seq + 1, self._time, actor, item, event, held=hold))

    def take(self, line: bytes, entry: Entry | None = None) -> Entry:
        """Add a line as it is. Without its entry it is checked, which may raise ValueError."""
        after = self.ledger.position
        if not entry and not follows(line, after):
            raise ValueError("a line does not link to the one before")
        entry = entry or lines.decode(line, self._blobs, self.member.clone)
        projection.apply(self.ledger, entry, self._unseal)
        self._added.append((entry, line))
        self.ledger.position = Position(after.seq + 1, canonical.sha256(line), after.offset)
        return entry

    def add_held(self) -> None:
        """Add what hooks held back. What no longer applies, as its item has closed, is dropped."""
        for entry in held.entries(self._chain.store):
            try:
                self.add(entry.event, entry.item, entry.actor, entry.held)
            except Refusal:
                held.forget(self._chain.store, [entry.held])

    def set_tail_aside(self, damage: str = "") -> Entry | None:
        """Keep, as a blob, whatever follows the last whole command."""
        self._tail_seen = True
        tail = partial(self._chain.tail, self.start)
        if not damage and not any(map(bytes.strip, tail())):
            return None
        reason = damage or "a write was cut short"
        return self.add(BytesSetAside(reason, *self._blobs.put_pieces(tail)))

    def finished(self) -> list[tuple[Entry, bytes]]:
        """Each added event with its line, the last marked as the end of the command."""
        if self._added:
            entry, last = self._added.pop()
            self._added.append((entry, mark(last)))
        return self._added

    def append(self) -> None:
        """Make the events durable, then bring the head record and the index up to them."""
        if not (added := self.finished()):
            return
        offset = self._chain.append(self.start, (line for _, line in added))
        end = offset + sum(len(line) + 1 for _, line in added)
        last = canonical.sha256(added[-1][1])
        self.ledger.position = Position(self.ledger.position.seq, last, end)
        # The events are safe now. If the rest lags, the next command catches up.
        with suppress(OSError, sqlite3.Error):
            self._chain.set_head(self.ledger.position)
            for entry, line in added:
                self.ledger.note_line(entry.seq, entry.item, offset)
                offset += len(line) + 1
            self.ledger.commit(files.log_stamp(self._chain.store))
