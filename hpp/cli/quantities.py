"""Types for arguments that are numbers and commands."""

import math
from argparse import ArgumentTypeError

from hpp.errors import Refusal
from hpp.formats import documents
from hpp.formats.table import Table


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
