"""A turn: one prompt to an agent, and what came of it."""

from typing import Literal

from hpp.protocol.actors import Actor
from hpp.protocol.agents import Role
from hpp.protocol.events import Entry, SideEvent
from hpp.protocol.frozen import Frozen, evolve
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import Record

# Only `answered` is a success. A turn whose process was killed stays `begun`.
Outcome = Literal[
    "begun",
    "answered",
    "failed",
    "login-needed",
    "missing",
    "timeout",
    "interrupted",
    "awaiting-person",
    "invalid-answer",
    "changed-files",
]


class Turn(Record):
    id: str
    # What it belongs to, such as "item cart", and its step there.
    owner: str
    step: str
    actor: Actor
    role: Role
    origin: Literal["run", "injected"]
    # Both digests are of the text as it was. The blobs hold it scrubbed of secrets.
    prompt_sha256: str
    prompt_blob: str
    tree: str
    # The digests of the answers that its prompt quotes.
    saw: tuple[str, ...] = ()
    parent: str = ""
    outcome: Outcome = "begun"
    detail: str = ""
    answer_sha256: str = ""
    answer_blob: str = ""
    tree_after: str = ""
    model_served: str = ""
    session: str = ""
    seconds: float = 0
    input_tokens: int = 0
    output_tokens: int = 0
    # The name of the worktree that `tree` is of.
    worktree: str = ""
    # In a team: `detail` in full. It may quote the agent's output, which must not travel.
    detail_blob: str = ""
    # Where an injected answer came from.
    provenance: str = ""
    # The event that last recorded it.
    seq: int = 0

    @property
    def key(self) -> str:
        return self.id

    @property
    def group(self) -> str:
        return self.owner

    @property
    def place(self) -> int:
        return self.seq

    @property
    def shown_origin(self) -> str:
        return "scripted" if self.actor.scripted else self.origin


class SessionTokens(Record):
    """What a host's session has used so far. Some hosts report only that after a resume."""

    session: str
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def key(self) -> str:
        return self.session


class Conversation(Record):
    """A named session with one agent in one folder. Its history is the turns that it owns."""

    name: str
    agent: str
    folder: str
    mode: str = ""
    closed: bool = False

    @property
    def key(self) -> str:
        return self.name

    @property
    def owner(self) -> str:
        return f"session {self.name}"


class Program(Frozen):
    path: str = ""
    sha256: str = ""
    version: str = ""


class AgentProbe(Record):
    agent: str
    status: Literal["authenticated", "login-needed", "missing", "timeout", "failed", "manual"]
    detail: str
    program: Program
    time: str = ""

    @property
    def key(self) -> str:
        return self.agent


class TurnBegun(SideEvent):
    turn: Turn

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        owner = self.turn.owner
        # Each clone of a team has its own sessions and its own queue, under names of its own.
        if entry.clone and owner.startswith(("session ", "task ")):
            owner = f"{entry.clone}:{owner}"
        worktree = entry.worktree(self.turn.worktree)
        ledger.put(evolve(self.turn, owner=owner, worktree=worktree, seq=entry.seq))


class TurnEnded(TurnBegun):
    def fold(self, ledger: Ledger, entry: Entry) -> None:
        super().fold(ledger, entry)
        if session := self.turn.session:
            before = tokens_of(ledger, session)
            read = before.input_tokens + self.turn.input_tokens
            ledger.put(SessionTokens(session, read, before.output_tokens + self.turn.output_tokens))


class ConversationChanged(SideEvent):
    conversation: Conversation

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        if not entry.clone:
            ledger.put(self.conversation)


class AgentProbed(SideEvent):
    probe: AgentProbe

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        if not entry.clone:
            ledger.put(evolve(self.probe, time=entry.time))


def tokens_of(ledger: Ledger, session: str) -> SessionTokens:
    return ledger.get(SessionTokens, session) or SessionTokens(session)


def trouble_with(turn: Turn) -> str:
    return f"{turn.actor.agent}: {turn.outcome.replace('-', ' ')}: {turn.detail}".rstrip(": ")
