"""Everything that the log can record. `docs/log-format.md` describes each event."""

import importlib
import re
from typing import Any, ClassVar

from hpp.protocol.actors import Actor
from hpp.protocol.config import Config
from hpp.protocol.frozen import Frozen, field
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import Effort, Ending, Measure
from hpp.protocol.runs import Tests
from hpp.protocol.statement import Envelope
from hpp.protocol.work import Change, Review, Run, Spec

TYPES: dict[str, type["Event"]] = {}
_SIDE_MODULES = ("sessions", "turns", "tasks", "flows")


class Event(Frozen):
    """An event's type in the log is its class name in snake case."""

    TYPE: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.TYPE = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
        TYPES[cls.TYPE] = cls


class SideEvent(Event):
    """An event that moves no item through a gate, and so is defined beside its own records."""

    def fold(self, ledger: Ledger, entry: "Entry") -> None:
        raise NotImplementedError


def type_named(name: str) -> type[Event]:
    """Raises KeyError. Side events are imported only when a log has one."""
    for module in () if name in TYPES else _SIDE_MODULES:
        importlib.import_module(f"hpp.protocol.{module}")
    return TYPES[name]


class Entry(Frozen):
    """An event in its place in the log."""

    seq: int
    time: str
    actor: Actor
    item: str
    event: Event
    # In a team, the clone that wrote it, unless that is this one.
    clone: str = ""
    # The id under which this clone held it back, if a hook did.
    held: str = ""

    def worktree(self, name: str) -> str:
        """What this clone calls the writer's worktree. No worktree's own name has a colon."""
        return f"{self.clone}:{name}" if self.clone and ":" not in name else name


class Note(Event):
    text: str = ""
    data: dict[str, Any] = field(default_factory=dict)


class BytesSetAside(Event):
    reason: str
    size: int
    blob: str


class ConfigAdopted(Event):
    """On first use, by a signature, or as part of the verified item that the entry names."""

    config: Config
    envelope: Envelope | None = None


class BaselineMeasured(Event):
    tests: Tests


class WorkAdded(Event):
    spec: Spec
    replaces: str = ""


class WorkEdited(Event):
    spec: Spec


class WorkEnded(Event):
    ending: Ending
    reason: str = ""


class WorkStarted(Event):
    worktree: str
    base: str
    head: str
    branch: str = ""
    skipped: tuple[str, ...] = ()
    ignored_blob: str = ""
    taken_from: str = ""
    # The `hpp run` that drives it, if one does.
    run_command: str = ""


class WorkPinned(Event):
    commit: str
    change: Change


class WorkParked(Event):
    reason: str


class MakerSeen(Event):
    pass


class EffortBegun(Event):
    effort: Effort
    change: Change | None = None


class EffortFailed(Event):
    effort: Effort
    failure: str
    output_blobs: tuple[str, ...] = ()
    fix: str = ""


class WorktreeReady(Event):
    ignored_blob: str


class EvidenceRecorded(Event):
    run: Run


class EvidenceFailed(Event):
    run: Run


class Measured(Event):
    measure: Measure


class ReviewOpened(Event):
    change: Change
    spec: str


class CheckPassed(Event):
    review: Review


class CheckFailed(Event):
    review: Review


class CheckDeferred(Event):
    change: Change
    note: str = ""


class CheckVoided(Event):
    """Files changed while a checker that hpp started was at work."""

    tree_after: str
    paths: tuple[str, ...]


class CheckWithdrawn(Event):
    verdicts: tuple[int, ...]
    note: str = ""


class HumanApproved(Event):
    envelope: Envelope


class Verified(Event):
    commit: str
    change: Change
    approval: int


class Merged(Event):
    commit: str
    tree: str
    run: Run | None = None


class Checkpointed(Event):
    commit: str
    tree: str
    head: str
    note: str = ""
    # In a team: whether it travels, and the base that other clones take the change from.
    shared: bool = False
    base: str = ""


class LaneReleased(Event):
    lane: str
    closed: bool = False


class LeaseRenewed(Event):
    """In a team: the other clones cannot see a heartbeat."""


class MessageSent(Event):
    to: str
    text: str


class MessagesRead(Event):
    up_to: int


class ContestOpened(Event):
    name: str
    candidates: tuple[str, ...]


class WinnerSelected(Event):
    reason: str = ""
