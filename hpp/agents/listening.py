"""Running an agent's program, and hearing it out in bounded memory."""

import re
import socket
from collections.abc import Callable, Sequence

from hpp.agents.contract import Answer, Request
from hpp.evidence import process
from hpp.evidence.output import KEPT_BYTES, Output
from hpp.protocol.turns import Outcome

TOO_LONG = f"its answer is longer than the limit of {KEPT_BYTES >> 20} MiB"

_ENDINGS: dict[str, Outcome] = {
    "could-not-start": "missing",
    "timeout": "timeout",
    "interrupted": "interrupted",
}
_LOGIN = re.compile(
    r"\b(401|unauthori[sz]ed|unauthenticated|not (logged|signed) in|(please|must) (log|sign) ?in"
    r"|(login|authentication) (is )?(required|failed)|(invalid|missing|no) api.?key"
    r"|missing environment variable)\b",
    re.IGNORECASE,
)
_DETAIL_CHARACTERS = 500


class Whole:
    """A stream's bytes as they were, unless there are too many."""

    def __init__(self) -> None:
        self.cut = False
        self._bytes = bytearray()

    def add(self, chunk: bytes) -> None:
        self.cut = self.cut or len(self._bytes) + len(chunk) > KEPT_BYTES
        if not self.cut:
            self._bytes += chunk

    @property
    def size(self) -> int:
        return len(self._bytes)

    @property
    def text(self) -> str:
        return self._bytes.decode(errors="replace")


class Lines:
    """Passes a stream on line by line."""

    def __init__(self, on_line: Callable[[Whole], None]) -> None:
        self._on_line, self._line = on_line, Whole()

    def add(self, chunk: bytes) -> None:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._line.add(end)
            self._on_line(self._line)
            self._line = Whole()
        self._line.add(rest)


def run(
    argv: Sequence[str],
    request: Request,
    on_output: process.Sink,
    stdin: socket.socket | None = None,
) -> tuple[process.Ended, str]:
    """Returns how it ended, and its stderr. Its input is the prompt, unless another is given."""
    errors = Output()
    ended = process.run(
        argv,
        cwd=request.folder,
        env=request.environment,
        timeout=request.timeout,
        stdin=stdin or request.prompt.encode(errors="backslashreplace"),
        on_output=on_output,
        on_error=errors.add,
        cancel=request.cancel,
    )
    return ended, errors.kept().decode(errors="replace")


def trouble(ended: process.Ended, said: str) -> Answer | None:
    """What went wrong, if the program did not exit with 0."""
    if ended.how != "exited":
        return Answer(_ENDINGS[ended.how], detail=ended.detail)
    if not ended.exit_code:
        return None
    return failure(said, ended.detail or f"exit code {ended.exit_code}")


def failure(said: str, how: str = "") -> Answer:
    words = re.sub(r"\x1b\[[0-9;]*m", "", said).strip()[-_DETAIL_CHARACTERS:]
    outcome: Outcome = "login-needed" if asks_for_login(words) else "failed"
    return Answer(outcome, detail=": ".join(filter(None, [how, words])))


def asks_for_login(words: str) -> bool:
    return bool(_LOGIN.search(words))
