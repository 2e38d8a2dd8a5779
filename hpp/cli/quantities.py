"""Arguments that several commands share: numbers, command lines and a context's budget."""

import math
from argparse import ArgumentTypeError

from hpp.cli.parsing import Parser
from hpp.errors import Refusal
from hpp.formats import documents
from hpp.formats.table import Table
from hpp.instruments.context import USUAL_BUDGET


def seconds(word: str) -> float:
    return _between(word, 1e9, "a number of seconds")


def share(word: str) -> float:
    return _between(word, 1, "a number from 0 to 1")


def count(word: str) -> int:
    if not word.isdecimal() or len(word) > 9:
        raise ArgumentTypeError(f"{word!r} is not a whole number")
    return int(word)


def _between(word: str, most: float, what: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not 0 <= number <= most:
        raise ArgumentTypeError(f"{word!r} is not {what}")
    return number


def command(word: str) -> tuple[str, ...]:
    """A JSON list, or a line that is split as a check's is."""
    try:
        value = documents.parse(word, "json", "it") if word.lstrip().startswith("[") else word
        argv = Table({"command": value}, ("command",), "it").command("command")
    except Refusal as refusal:
        raise ArgumentTypeError(str(refusal).removeprefix("it: ")) from refusal
    if not argv:
        raise ArgumentTypeError("the command is empty")
    return argv


def context_options(parser: Parser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="[{source, priority, content}]")
    parser.add_argument("--item", metavar="ID", help="with no FILE, the obvious item")
    parser.add_argument(
        "--budget",
        type=count,
        default=USUAL_BUDGET,
        metavar="N",
        help="in characters (%(default)s)",
    )
