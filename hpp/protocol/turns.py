"""A turn: one prompt to an agent, and what came of it."""

from typing import Literal

from attrs import evolve, frozen

from hpp.protocol.actors import Actor
from hpp.protocol.agents import Role
from hpp.protocol.events import Entry, SideEvent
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


@frozen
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


@frozen
class TurnBegun(SideEvent):
    turn: Turn

    def fold(self, ledger: Ledger, entry: Entry) -> None:
        ledger.put(evolve(self.turn, seq=entry.seq))


@frozen
class TurnEnded(TurnBegun):
    pass
