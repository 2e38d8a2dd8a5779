"""Runs of flows. A run records what it was given; where it stands is derived from its turns."""

from typing import Any

from hpp.protocol.events import Entry, SideEvent
from hpp.protocol.frozen import Frozen, evolve, field
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import Record
from hpp.protocol.steps import Seat, Step


class Seated(Frozen):
    """A seat and who sits in it. An empty one says why."""

    seat: Seat
    agent: str = ""
    model: str = ""
    family: str = ""
    manual: bool = False
    why_empty: str = ""

    def __str__(self) -> str:
        who = self.agent or self.seat.prefer
        return f"the seat {self.seat.name}: {who}" if who else f"the seat {self.seat.name}"


class Brief(Frozen):
    """The definition and the inputs that a run went by, from an event on."""

    since: int
    flow_blob: str
    inputs_blob: str


class FlowRun(Record):
    id: str
    name: str
    # The flow's file, or nothing for a flow that ships with hpp, and the blob of its definition.
    source: str
    flow_blob: str
    worktree: str
    # The files when it was last started or resumed.
    tree: str
    seats: tuple[Seated, ...] = ()
    inputs_blob: str = ""
    # For each thing that hpp can `do`, what its outcome depends on besides the tree.
    basis: dict[str, str] = field(default_factory=dict)
    rounds: int = 0
    # The item whose checker it is.
    item: str = ""
    # How it last came to rest, for listings. Nothing while it runs, or after it was killed.
    rested: str = ""
    phase: str = ""
    blocked: str = ""
    # The one lane that may bring answers by hand, once a lane has.
    writer: str = ""
    seal: str = ""
    archived: bool = False
    began: str = ""
    number: int = 0
    # The event that last started or resumed it.
    sitting: int = 0
    briefs: tuple[Brief, ...] = ()

    @property
    def key(self) -> str:
        return self.id

    @property
    def place(self) -> int:
        return self.number

    @property
    def owner(self) -> str:
        return f"flow {self.id}"

    def asked_at(self, seq: int) -> tuple[str, str]:
        """The blobs of the definition and the inputs behind the turn of that event."""
        brief = next(each for each in reversed(self.briefs) if each.since < seq)
        return brief.flow_blob, brief.inputs_blob

    def seats_of(self, step: Step) -> list[Seated]:
        return [each for each in self.seats if step.asks(each.seat)]


class FlowStarted(SideEvent):
    """For the first time, or again."""

    run: FlowRun

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        run = evolve(self.run, rested="", phase="", seal="", archived=False, sitting=entry.seq)
        before = old.briefs if (old := ledger.get(FlowRun, run.id)) else ()
        briefs = (*before, Brief(entry.seq, run.flow_blob, run.inputs_blob))
        run = evolve(run, worktree=entry.worktree(run.worktree), briefs=briefs)
        ledger.put(evolve(run, began=run.began or entry.time, number=run.number or entry.seq))


class FlowRested(SideEvent):
    run: str
    state: str
    phase: str = ""
    # The digest of a council's result.
    seal: str = ""

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        _amend(ledger, self.run, rested=self.state, phase=self.phase, seal=self.seal)


class FlowBlocked(SideEvent):
    """The other side of a hand-off cannot go on. With no reason, it can again."""

    run: str
    reason: str = ""

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        _amend(ledger, self.run, blocked=self.reason)


class FlowClaimed(SideEvent):
    run: str
    writer: str

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        _amend(ledger, self.run, writer=self.writer)


class FlowArchived(SideEvent):
    run: str

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        _amend(ledger, self.run, archived=True)


def _amend(ledger: Ledger, name: str, **changes: Any) -> None:
    if not (run := ledger.get(FlowRun, name)):
        raise ValueError(f"there is no run {name}")
    ledger.put(evolve(run, **changes))
