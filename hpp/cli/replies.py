"""What a command answers, as JSON for programs and as text for people."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hpp import text
from hpp.cli import question, screen
from hpp.errors import Refusal

if TYPE_CHECKING:
    from hpp.app.witness import Witness

FAILED = 1

_GOOD = ("approved", "verified", "merged", "passed", "alive", "ok")
_DOUBTFUL = ("stale", "deferred", "suspect", "skew", "warning", "interrupted", "timeout")
_BAD = ("needs-fix", "failed", "dead", "could-not-start")
_COLOURS = dict.fromkeys(_GOOD, 32) | dict.fromkeys(_DOUBTFUL, 33) | dict.fromkeys(_BAD, 31)
_NARROWEST_LAST_COLUMN = 30


class Reply:
    """With a witness, the output is remembered for the next call with the same arguments."""

    def __init__(
        self,
        data: object,
        words: str | Callable[[], str] = "",
        code: int = 0,
        witness: "Witness | None" = None,
    ) -> None:
        self.data, self.words, self.code, self.witness = data, words, code, witness

    def say(self, as_json: bool, argv: list[str]) -> None:
        if as_json:
            # Indenting turns the C encoder off, so it is done only for a person's eyes.
            output = json.dumps(self.data, indent=2 if screen()[0] else None) + "\n"
        else:
            output = self.words if isinstance(self.words, str) else self.words()
            output += "\n" if output and not output.endswith("\n") else ""
        if self.witness and not self.code:
            self.witness.remember(question(argv), output)
        sys.stdout.write(output)
        sys.stdout.flush()


def say_refusal(refusal: Refusal, as_json: bool) -> None:
    if as_json:
        print(json.dumps(refusal.as_json()), flush=True)
        return
    for each in refusal.unmet:
        print(text.line(f"hpp: {each.message} [{each.code}]"), file=sys.stderr)
    print(text.line(f"next: {refusal.unmet[0].fix}"), file=sys.stderr)


def lines(*parts: str | None) -> str:
    """One line for each part that is not empty. Nothing in a part can steer the terminal."""
    return "\n".join(text.line(part) for part in parts if part)


def with_next(result: Mapping[str, Any], *parts: str | None, code: int = 0) -> Reply:
    return Reply(result, lines(*parts, f"next: {result['next']}"), code)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. On a terminal the last one wraps, under the row if there is no room."""
    width, colour = screen()
    cells = [
        header,
        *([text.line("-" if c in (None, "") else str(c)) for c in row] for row in rows),
    ]
    sizes = [max(len(row[at]) for row in cells) for at in range(len(header) - 1)]
    indent = sum(sizes) + 2 * len(sizes)
    result = []
    for row in cells:
        first = "".join(
            (_painted(cell) if colour else cell) + " " * (size + 2 - len(cell))
            for cell, size in zip(row, sizes, strict=False)
        )
        if not width or indent + len(row[-1]) <= width:
            result.append(first + row[-1])
        else:
            result.append(_wrapped(first, row[-1], indent, width))
    return "\n".join(result)


def _wrapped(first: str, last: str, indent: int, width: int) -> str:
    import textwrap

    if width - indent < _NARROWEST_LAST_COLUMN:
        first, indent = f"{first.rstrip()}\n    ", 4
    return first + f"\n{' ' * indent}".join(textwrap.wrap(last, max(width - indent, 10)))


def _painted(cell: str) -> str:
    words = cell.split(" ")
    return " ".join(f"\x1b[{_COLOURS[w]}m{w}\x1b[0m" if w in _COLOURS else w for w in words)
