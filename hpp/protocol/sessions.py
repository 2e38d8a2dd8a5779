"""What agent sessions did, as their hosts' hooks report it. An event's actor names its session.

What an agent said and what a command printed are blobs, so they stay on this machine.
"""

from hpp.protocol.actors import host_of
from hpp.protocol.events import Entry, SideEvent
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import Record

FAILING, MENDED = "failing", "mended"


class Session(Record):
    name: str
    lane: str = ""
    # How often in a row it was kept from stopping, and the tree on which it was last let go.
    holds: int = 0
    left_tree: str = ""

    @property
    def key(self) -> str:
        return self.name

    @property
    def group(self) -> str:
        return host_of(self.name)


class Handoff(Record):
    """A maker's last words on an item, and what they were true of."""

    item: str
    words_blob: str
    tree: str
    spec: str
    step: str

    @property
    def key(self) -> str:
        return self.item


class Gotcha(Record):
    """A command, and how often it has failed in this clone since it last succeeded."""

    command: str
    failures: int
    error_blob: str
    seq: int

    @property
    def key(self) -> str:
        return self.command

    @property
    def group(self) -> str:
        return FAILING if self.failures else MENDED

    @property
    def place(self) -> int:
        return self.seq


def session_named(ledger: Ledger, name: str) -> Session:
    return ledger.get(Session, name) or Session(name)


def _session(ledger: Ledger, entry: Entry) -> Session:
    return session_named(ledger, "".join(entry.actor.sessions[:1]))


class SessionStarted(SideEvent):
    def fold(self, ledger: Ledger, entry: Entry) -> None:
        ledger.put(evolve(_session(ledger, entry), lane=entry.actor.lane))


class StopHeld(SideEvent):
    unmet: tuple[str, ...]

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        session = _session(ledger, entry)
        ledger.put(evolve(session, holds=session.holds + 1))


class StopAllowed(SideEvent):
    """Ends a run of holds. With anything `unmet`, the session left the work not done."""

    unmet: tuple[str, ...] = ()
    tree: str = ""

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        ledger.put(evolve(_session(ledger, entry), holds=0, left_tree=self.tree))


class HandedOff(SideEvent):
    handoff: Handoff

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        # Another clone keeps both the words and the tree to itself.
        if not entry.clone:
            ledger.put(self.handoff)


class CommandFailed(SideEvent):
    command: str
    error_blob: str

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        before = ledger.get(Gotcha, self.command)
        failures = before.failures + 1 if before else 1
        if not entry.clone:
            ledger.put(Gotcha(self.command, failures, self.error_blob, entry.seq))


class CommandMended(SideEvent):
    command: str

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        if not entry.clone:
            ledger.put(Gotcha(self.command, 0, "", entry.seq))
