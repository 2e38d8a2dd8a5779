"""Reads arguments as getopt_long and git do: any order, bundles, abbreviations and `--no-`.

A grammar lists options such as `f|force`, `o|output=` (takes a value) and `t|track=?` (takes one
only if attached). An option goes by its last name. An unlisted one is taken to have no value.
"""

from __future__ import annotations

from functools import cache

from hpp.policy.paths import fits
from hpp.policy.tables import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from hpp.policy.tables import Entry


class Options:
    def __init__(self) -> None:
        self.given: dict[str, list[str]] = {}
        self.operands: list[str] = []
        self.after_dashes = 0

    def has(self, *wanted: str) -> bool:
        return any(name in self.given for name in wanted)

    def values(self, *wanted: str) -> list[str]:
        return [value for name in wanted for value in self.given.get(name, ())]

    def meet(self, case: Entry) -> bool:
        """Whether every condition of a case in the tables holds."""
        return (
            ("any" not in case or self.has(*names(case, "any")))
            and all(map(self.has, names(case, "all")))
            and not self.has(*names(case, "none"))
            and len(self.operands) >= case.get("operands", 0)
            and len(self.operands) <= case.get("most", len(self.operands))
            and self.after_dashes >= case.get("paths", 0)
            and all(self._says(each, case.get("within", 3)) for each in case.get("says", ()))
            and all(
                not set(self.values(name)).isdisjoint(values.split())
                for name, values in case.get("values", {}).items()
            )
        )

    def _says(self, patterns: str, within: int) -> bool:
        words = self.operands[:within]
        return any(fits(word, pattern) for word in words for pattern in patterns.split())


@cache
def _compiled(grammar: str) -> dict[str, tuple[str, str]]:
    spellings = {}
    for option in [*grammar.split(), "help"]:
        listed, equals, optional = option.partition("=")
        aliases = listed.split("|")
        for alias in aliases:
            spellings[alias] = (aliases[-1], equals + optional)
    return spellings


def parse(arguments: list[str], grammar: str, leading: int | None = None) -> Options:
    """With `leading`, the options end at the operand that follows that many others."""
    spellings = _compiled(grammar)
    options = Options()
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            tail = list(rest)
            options.operands += tail
            options.after_dashes = len(tail)
        elif argument.startswith("--"):
            _long(argument[2:], rest, spellings, options)
        elif argument.startswith("-") and argument != "-":
            _bundle(argument[1:], rest, spellings, options)
        else:
            options.operands.append(argument)
            if leading is not None and len(options.operands) > leading:
                options.operands += rest
    return options


def _completed(name: str, spellings: dict[str, tuple[str, str]]) -> tuple[str, str] | None:
    """Of several options that an abbreviation fits, the first listed is taken."""
    if len(name) > 1 and name in spellings:
        return spellings[name]
    fitting = (v for k, v in spellings.items() if name and len(k) > 1 and k.startswith(name))
    return next(fitting, None)


def _long(
    text: str, rest: Iterator[str], spellings: dict[str, tuple[str, str]], options: Options
) -> None:
    spelled, equals, value = text.partition("=")
    found = _completed(spelled, spellings)
    if not found and spelled.startswith("no-") and (undone := _completed(spelled[3:], spellings)):
        options.given.pop(undone[0], None)
        found = (f"no-{undone[0]}", "")
    name, takes = found or (spelled, "")
    options.given.pop(f"no-{name}", None)
    options.given.setdefault(name, []).append(
        next(rest, "") if takes == "=" and not equals else value
    )


def _bundle(
    letters: str, rest: Iterator[str], spellings: dict[str, tuple[str, str]], options: Options
) -> None:
    for at, letter in enumerate(letters, 1):
        name, takes = spellings.get(letter, (letter, ""))
        if takes:
            value = letters[at:] or (next(rest, "") if takes == "=" else "")
            options.given.setdefault(name, []).append(value)
            return
        options.given.setdefault(name, [""])
