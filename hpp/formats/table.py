"""Taking typed values out of a user's table, with errors that name the file and the place."""

import math
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hpp import text
from hpp.errors import Refusal
from hpp.formats.documents import bad_file


def folded(key: object) -> str:
    return str(key).strip().casefold().replace("-", "_").replace(" ", "_")


class Table:
    """Keys are matched whatever their letter case. A key that is not in `known` is an error."""

    def __init__(
        self,
        value: object,
        known: Sequence[str],
        source: str,
        place: str = "",
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self.source, self.place = source, place
        if not isinstance(value, dict):
            raise self.error("", f"expected a table with the keys {', '.join(known)}")
        self._values: dict[str, Any] = {}
        for key, each in value.items():
            name = key if key in known else folded(key)
            name = aliases.get(name, name) if aliases else name
            if name not in known:
                hint = text.suggestion(name, tuple(known)) or f" (known: {', '.join(known)})"
                raise self.error("", f"unknown key {key!r}{hint}")
            if name in self._values:
                raise self.error("", f"the key {name} is given twice")
            self._values[name] = each

    def error(self, key: str, why: str) -> Refusal:
        place = self.place_of(key)
        return bad_file(self.source, f"{place}: {why}" if place else why)

    def place_of(self, key: str) -> str:
        return ".".join(filter(None, [self.place, key]))

    def raw(self, key: str) -> Any:
        return self._values.get(key)

    def text(self, key: str, default: str | None = None) -> str:
        value = self.raw(key)
        found = "" if value is None else self.as_text(value, key)
        if not found and default is None:
            raise self.error(key, "this is missing or empty")
        return found or default or ""

    def as_text(self, value: object, key: str) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise self.error(key, f"expected text in quotes, not {value!r:.60}")
        return str(value).strip()

    def items(self, key: str) -> list[Any]:
        """A single value counts as a list of one."""
        value = self.raw(key)
        return value if isinstance(value, list) else [] if value is None else [value]

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(filter(None, (self.as_text(each, key) for each in self.items(key))))

    def choice(self, key: str, options: Sequence[str], default: str | None = None) -> str:
        value = self.text(key, default)
        return value if value == default else self.one_of(value, key, options)

    def one_of(self, value: str, key: str, options: Sequence[str]) -> str:
        if (value := value.casefold()) not in options:
            hint = text.suggestion(value, tuple(options))
            raise self.error(key, f"{value!r} is not one of {', '.join(options)}{hint}")
        return value

    def number(self, key: str, default: float) -> float:
        """A number above zero."""
        value = self.raw(key)
        if value is None:
            return default
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not 0 < number < 1e9:
            raise self.error(key, f"expected a number above 0, not {value!r:.60}")
        return number

    def whole(self, key: str, default: int) -> int:
        if (number := self.number(key, default)) != int(number):
            raise self.error(key, f"expected a whole number, not {number}")
        return int(number)

    def flag(self, key: str) -> bool:
        value = self.raw(key)
        return self.one_of(str(value or False), key, ("true", "false")) == "true"

    def command(self, key: str) -> tuple[str, ...]:
        value = self.raw(key)
        if isinstance(value, list):
            return tuple(
                each if isinstance(each, str) else self.as_text(each, key) for each in value
            )
        try:
            return split_command(self.text(key, ""))
        except ValueError as error:
            raise self.error(key, str(error)) from error

    def named(self, key: str) -> Iterator[tuple[str, Any]]:
        """The entries of a table whose keys are the user's own names."""
        value = self.raw(key) or {}
        if not isinstance(value, dict):
            raise self.error(key, "expected a table of names")
        return ((str(name), each) for name, each in value.items())

    def table(self, key: str, known: Sequence[str]) -> "Table":
        return Table(self.raw(key) or {}, known, self.source, self.place_of(key))


def split_command(line: str) -> tuple[str, ...]:
    """Split like a shell line. Raises ValueError for what only a shell could run.

    Passed on as arguments, `true && pytest` would succeed without running pytest.
    """
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    # A command that was copied from a web page has these between its words.
    lexer.whitespace += "\N{NO-BREAK SPACE}"
    words = list(lexer)
    bare = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "", line.strip(), flags=re.DOTALL)
    if operator := next((mark for mark in "&|;<>`\n" if mark in bare), None):
        wrapped = shlex.join(["sh", "-c", line.strip()])
        raise ValueError(f"{operator!r} needs a shell, and hpp uses none. Write: {wrapped}")
    name, assigns, _ = (words or [""])[0].partition("=")
    return tuple(["env", *words] if assigns and name.isidentifier() else words)
