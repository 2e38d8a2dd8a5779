"""What every transport is given, and what it gives back."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from hpp.protocol.frozen import Frozen
from hpp.protocol.turns import Outcome


class Request(Frozen):
    prompt: str
    folder: str
    # The child's whole environment.
    environment: Mapping[str, str]
    read_only: bool
    timeout: float
    # hpp's store, which a maker in a sandbox has to be able to write.
    store: str = ""
    # The host's id of a session to go on with.
    session: str = ""
    # A JSON Schema for the answer, where the host can be told one. The caller still checks.
    schema: dict[str, Any] | None = None
    cancel: threading.Event | None = None
    # Is given the answer's text as it comes.
    live: Callable[[bytes], None] | None = None
    # What was said before, for an agent that has no session to go on with.
    history: str = ""


class Answer(Frozen):
    """`answered` only when the agent finished and said something. Trouble is never raised."""

    outcome: Outcome
    text: str = ""
    detail: str = ""
    model_served: str = ""
    session: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    # Whether the counts are those of the whole session so far.
    cumulative: bool = False
