"""What a control is: one function, run twice, whose two runs differ in one fact."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from typing import NamedTuple, TypeVar

from hpp import text
from hpp.errors import Unmet, refuse, require

from . import controls
from .scratch import Repo
from .stages import Stage, bare

Variant = TypeVar("Variant")
Pair = Callable[[Repo, bool], object]


class Control(NamedTuple):
    """`run(repo, False)` must return, and `run(repo, True)` must be refused with `code`."""

    id: str
    subject: str
    claim: str
    code: str
    stage: Stage
    run: Pair
    # The name of the table whose rows all have this very positive case.
    shares: str = ""


def control(code: str, at: Stage = bare) -> Callable[[Pair], Control]:
    """The function's name is the control's id, and its docstring the claim."""
    return lambda pair: _named(pair, "", code, at, pair)


def variants(
    code: str, at: Stage, table: Mapping[str, Variant], *, one_positive: bool = False
) -> Callable[[Callable[[Repo, bool, Variant], object]], list[Control]]:
    """One control for each row of the table. With no `code`, each row's name is its code.

    `one_positive` is for rows that only matter when `wrong`: the first row's case stands for all.
    """

    def declare(pair: Callable[[Repo, bool, Variant], object]) -> list[Control]:
        def of_row(name: str, row: Variant) -> Control:
            right = next(iter(table.values())) if one_positive else row
            each = _named(
                pair, name, code or name, at, lambda r, w: pair(r, w, row if w else right)
            )
            return each._replace(shares=pair.__name__ * one_positive)

        return [of_row(name, row) for name, row in table.items()]

    return declare


def twins(controls: Iterable[Control]) -> list[list[Control]]:
    """In groups that have one positive case."""
    return [list(group) for _, group in groupby(controls, lambda each: each.shares or each.id)]


def _named(source: Callable[..., object], row: str, code: str, at: Stage, run: Pair) -> Control:
    name, subject = source.__name__, source.__module__.rpartition(".")[2]
    full = f"{name}/{row}" if row else name
    claim = inspect.getdoc(source) or ""
    return Control(full.replace("_", "-"), subject.replace("_", "-"), claim, code, at, run)


def flagged(codes: Iterable[str]) -> None:
    """For a guard that answers where others refuse: what it flagged counts as its refusal."""
    require(Unmet(code, f"flagged as {code}", "") for code in codes)


class Killed(Exception):
    """Ends a command between two of its writes, as a kill would."""


def kill(*_: object) -> None:
    raise Killed


def discover() -> list[Control]:
    modules = pkgutil.iter_modules(controls.__path__)
    return [each for module in modules for each in of_subject(module.name)]


def of_subject(name: str) -> list[Control]:
    found: list[Control] = []
    module = importlib.import_module(f"{controls.__name__}.{name.replace('-', '_')}")
    for value in vars(module).values():
        rows = value if isinstance(value, list) else [value]
        found += [row for row in rows if isinstance(row, Control)]
    return found


def chosen(patterns: Sequence[str], quick: bool = False) -> list[Control]:
    """Those whose id, subject or code fits a pattern. `quick` keeps the first of each subject."""
    every = discover()
    found = [each for each in every if not patterns or any(fits(each, p) for p in patterns)]
    for pattern in patterns:
        if not any(fits(each, pattern) for each in found):
            hint = text.suggestion(pattern, [name for each in every for name in _names(each)])
            message = f"no control, subject or code is called {pattern!r}{hint}"
            raise refuse("usage", message, "hpp benchmark --list")
    return list({each.subject: each for each in found[::-1]}.values())[::-1] if quick else found


def fits(each: Control, pattern: str) -> bool:
    return any(fnmatchcase(name, pattern.strip().casefold()) for name in _names(each))


def _names(each: Control) -> tuple[str, ...]:
    return each.id, each.id.partition("/")[0], each.subject, each.code
