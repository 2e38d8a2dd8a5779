"""Deciding again when another clone wrote to a team's log first."""

import time
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from hpp.errors import Refusal, Unmet, refuse

P = ParamSpec("P")
T = TypeVar("T")

_PATIENCE = 600
# The longest pause, in attempts' worth of time. About as many writers can then take turns.
_WIDEST = 64


class Overtaken(Refusal):
    """The events were decided on a log that has grown since. None of them was recorded."""

    def __init__(self) -> None:
        super().__init__(Unmet("log-moved", "another clone wrote first", "hpp team sync"))


def decides(function: Callable[P, T]) -> Callable[P, T]:
    """Run the function again whenever its `log.write()` loses a race.

    So it makes one write, and before that does nothing that may not happen twice: it runs no
    check, and asks no agent and no person. With a local log it runs once.
    """

    @wraps(function)
    def persisting(*args: P.args, **options: P.kwargs) -> T:
        deadline, width = time.monotonic() + _PATIENCE, 1
        while (began := time.monotonic()) < deadline:
            try:
                return function(*args, **options)
            except Overtaken:
                from random import SystemRandom

                width = min(4 * width, _WIDEST)
                time.sleep(SystemRandom().uniform(0, width * min(time.monotonic() - began, 2)))
        message = f"other clones kept writing first for {_PATIENCE} seconds. Nothing was recorded"
        raise refuse("team-busy", message, "hpp team sync")

    return persisting
