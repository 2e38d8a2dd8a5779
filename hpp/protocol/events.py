"""Everything that the log can record. `docs/log-format.md` describes each event."""

import importlib
import re
from typing import Any

from attrs import Factory

from hpp.protocol.actors import Actor
from hpp.protocol.config import Config
from hpp.protocol.frozen import frozen
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import Effort, Ending, Measure
from hpp.protocol.runs import Tests
from hpp.protocol.statement import Envelope
from hpp.protocol.work import Change, Review, Run, Spec

TYPES: dict[str, type["Event"]] = {}
_SIDE_MODULES = ("sessions", "turns", "tasks", "flows")


class Event:
    """An event's type in the log is its class name in snake case."""

    __slots__ = ()
    TYPE: str

    def __init_subclass__(cls) -> None:
        cls.TYPE = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
        TYPES[cls.TYPE] = cls


class SideEvent(Event):
    """An event that moves no item through a gate, and so is defined beside its own records."""

    __slots__ = ()

    def fold(self, ledger: Ledger, entry: "Entry") -> None:
        raise NotImplementedError


def type_named(name: str) -> type[Event]:
    """Raises KeyError. Side events load only when a log has one: each class is slow to build."""
    for module in () if name in TYPES else _SIDE_MODULES:
        importlib.import_module(f"hpp.protocol.{module}")
    return TYPES[name]


@frozen
class Entry:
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


@frozen
class Note(Event):
    text: str = ""
    data: dict[str, Any] = Factory(dict)


@frozen
class BytesSetAside(Event):
    reason: str
    size: int
    blob: str


@frozen
class ConfigAdopted(Event):
    """On first use, by a signature, or as part of the verified item that the entry names."""

    config: Config
    envelope: Envelope | None = None


@frozen
class BaselineMeasured(Event):
    tests: Tests


@frozen
class WorkAdded(Event):
    spec: Spec
    replaces: str = ""


@frozen
class WorkEdited(Event):
    spec: Spec


@frozen
class WorkEnded(Event):
    ending: Ending
    reason: str = ""


@frozen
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


@frozen
class WorkPinned(Event):
    commit: str
    change: Change


@frozen
class WorkParked(Event):
    reason: str


@frozen
class MakerSeen(Event):
    pass


@frozen
class EffortBegun(Event):
    effort: Effort
    change: Change | None = None


@frozen
class EffortFailed(Event):
    effort: Effort
    failure: str
    output_blobs: tuple[str, ...] = ()
    fix: str = ""


@frozen
class WorktreeReady(Event):
    ignored_blob: str


@frozen
class EvidenceRecorded(Event):
    run: Run


@frozen
class EvidenceFailed(Event):
    run: Run


@frozen
class Measured(Event):
    measure: Measure


@frozen
class ReviewOpened(Event):
    change: Change
    spec: str


@frozen
class CheckPassed(Event):
    review: Review


@frozen
class CheckFailed(Event):
    review: Review


@frozen
class CheckDeferred(Event):
    change: Change
    note: str = ""


@frozen
class CheckVoided(Event):
    """Files changed while a checker that hpp started was at work."""

    tree_after: str
    paths: tuple[str, ...]


@frozen
class CheckWithdrawn(Event):
    verdicts: tuple[int, ...]
    note: str = ""


@frozen
class HumanApproved(Event):
    envelope: Envelope


@frozen
class Verified(Event):
    commit: str
    change: Change
    approval: int


@frozen
class Merged(Event):
    commit: str
    tree: str
    run: Run | None = None


@frozen
class Checkpointed(Event):
    commit: str
    tree: str
    head: str
    note: str = ""
    # In a team: whether it travels, and the base that other clones take the change from.
    shared: bool = False
    base: str = ""


@frozen
class LaneReleased(Event):
    lane: str
    closed: bool = False


@frozen
class LeaseRenewed(Event):
    """In a team: the other clones cannot see a heartbeat."""


@frozen
class MessageSent(Event):
    to: str
    text: str


@frozen
class MessagesRead(Event):
    up_to: int


@frozen
class ContestOpened(Event):
    name: str
    candidates: tuple[str, ...]


@frozen
class WinnerSelected(Event):
    reason: str = ""
