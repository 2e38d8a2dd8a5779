"""Marks that stand, inside a word or a stream, for text that only running the command gives."""

UNKNOWN = "\0"
FETCHED = "\1"  # It comes from the network.
LISTED = "\2"  # Any number of names, such as those that `find` or `xargs` supplies.
MARKS = UNKNOWN + FETCHED + LISTED


class Unreadable(Exception):
    """The command cannot be followed to its end. The argument is the id of the rule to apply."""


def known(text: str) -> bool:
    return UNKNOWN not in text and FETCHED not in text and LISTED not in text


def derived(*sources: str) -> str:
    """The mark for text that is computed from these."""
    return FETCHED if any(FETCHED in each for each in sources) else UNKNOWN


def shown(text: str) -> str:
    return text.translate(dict.fromkeys(map(ord, MARKS), "..."))
