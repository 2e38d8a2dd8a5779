"""What the projection keeps. Each record has a key, a group to scan by, and a place in it."""

from typing import Literal

from hpp.protocol.actors import Actor
from hpp.protocol.config import Config, Measurement
from hpp.protocol.frozen import Frozen
from hpp.protocol.runs import Tests
from hpp.protocol.work import Change, Run, Spec, Verdict

Ending = Literal["", "cancelled", "not-selected", "withdrawn"]
Effort = Literal["setup", "evidence", "merge"]

# The groups of items. One that waits for a dependency to start is in `waiting_for(that one)`.
OPEN, STARTED, VERIFIED, LANDED, ENDED = "open", "started", "verified", "landed", "ended"


def waiting_for(item: str) -> str:
    return f"after {item}"


def clone_of(worktree: str) -> str:
    """The other clone of a team that a worktree is in, or nothing if it is in this one."""
    return worktree.rpartition(":")[0]


class Record(Frozen):
    """By default a kind of record is one unordered group."""

    @property
    def key(self) -> str:
        return ""

    @property
    def group(self) -> str:
        return ""

    @property
    def place(self) -> int:
        return 0


class Rules(Record):
    config: Config
    # Names the event that adopted them. A signed adoption quotes it, so none can be replayed.
    adopted_in: str
    baseline: Tests | None = None


class Intent(Frozen):
    """Something that was begun and has not come to a good end."""

    effort: Effort
    time: str
    change: Change | None = None
    failure: str = ""
    fix: str = ""
    clone: str = ""


class Checkpoint(Frozen):
    """Work in progress as a commit: the files, and the HEAD that they were lying on."""

    commit: str
    tree: str
    head: str
    shared: bool = False
    base: str = ""


class Measure(Frozen):
    """Whether the tests of one tree mean something. `under` digests the spec and rules it used."""

    kind: Measurement
    tree: str
    under: str
    held: bool
    summary: str
    report_blob: str = ""

    @property
    def slot(self) -> tuple[str, str]:
        return self.kind, self.tree


class Viewing(Frozen):
    lane: str
    change: Change
    spec: str


class Meddling(Frozen):
    checker: Actor
    tree_after: str
    paths: tuple[str, ...]


class Approval(Frozen):
    seq: int
    approver: str
    public_key: str
    change: Change
    spec: str
    # The verdicts that the signature itself gives or sets aside.
    reviewed: bool = False
    overruled: tuple[int, ...] = ()
    config: str = ""


class Item(Record):
    spec: Spec
    number: int
    waits_for: str = ""
    ended: Ending = ""
    recorded: str = "planned"
    # The change with which `recorded` was last reached.
    reached_with: Change | None = None
    holder: Actor | None = None
    makers: tuple[Actor, ...] = ()
    ousted: tuple[Actor, ...] = ()
    # The event that first started it.
    started: int = 0
    worktree: str = ""
    base: str = ""
    head_at_start: str = ""
    skipped: tuple[str, ...] = ()
    ignored_blob: str = ""
    baseline: Tests | None = None
    # Set once the item's bytes are a commit and no longer its worktree.
    commit: str = ""
    pinned: Change | None = None
    checkpoint: Checkpoint | None = None
    intent: Intent | None = None
    last_run_tree: str = ""
    measures: tuple[Measure, ...] = ()
    viewings: tuple[Viewing, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    meddlings: tuple[Meddling, ...] = ()
    deferred: str = ""
    run_command: str = ""
    # Why `hpp run` gave it up, until it is started again, and the last event that said so.
    parked: str = ""
    parked_at: int = 0
    approvals: tuple[Approval, ...] = ()
    # The approval on which it was verified.
    closed_with: int = 0
    contest: str = ""
    merged: str = ""
    replaces: str = ""
    replaced_by: str = ""

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def verified(self) -> bool:
        return self.recorded == "verified"

    @property
    def key(self) -> str:
        return self.spec.id

    @property
    def group(self) -> str:
        if self.ended:
            return ENDED
        if self.verified:
            return LANDED if self.merged or self.replaced_by else VERIFIED
        if self.holder:
            return STARTED
        return waiting_for(self.waits_for) if self.waits_for else OPEN

    @property
    def place(self) -> int:
        return self.number


class Evidence(Record):
    """The newest run on one tree of one item."""

    item: str
    time: str
    run: Run
    failed_before: bool = False

    @staticmethod
    def key_of(item: str, tree: str) -> str:
        return f"{item} {tree}"

    @property
    def key(self) -> str:
        return self.key_of(self.item, self.run.change.tree)


class Landmark(Record):
    """A tree that an item answers for, so that another item's base may move past it."""

    tree: str
    item: str

    @property
    def key(self) -> str:
        return self.tree


class Checkout(Record):
    """A worktree that has had an item. `branch` is set when hpp made both."""

    name: str
    item: str
    lane: str
    branch: str = ""

    @property
    def key(self) -> str:
        return self.name

    @property
    def group(self) -> str:
        return self.lane


class Lane(Record):
    actor: Actor
    seen: str
    released: bool = False
    closed: bool = False
    read_up_to: int = 0
    # The other clone of a team on which it last wrote.
    clone: str = ""

    @property
    def key(self) -> str:
        return self.actor.lane

    @property
    def group(self) -> str:
        return "closed" if self.closed else ""


class Message(Record):
    seq: int
    time: str
    sender: str
    to: str
    text: str
    item: str = ""
    verdict: bool = False

    @property
    def key(self) -> str:
        return str(self.seq)

    @property
    def group(self) -> str:
        return self.to

    @property
    def place(self) -> int:
        return self.seq


class Contest(Record):
    name: str
    candidates: tuple[str, ...]
    winner: str = ""

    @property
    def key(self) -> str:
        return self.name
