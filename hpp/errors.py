"""The one error that hpp raises on purpose. Anything else is a bug."""

import os
from collections.abc import Iterable
from typing import NamedTuple


class Unmet(NamedTuple):
    """A requirement that does not hold: a stable code, the cause, and the command that mends it."""

    code: str
    message: str
    fix: str


class Refusal(Exception):
    """Bad input, or a gate that does not hold. Nothing was changed."""

    def __init__(self, *unmet: Unmet) -> None:
        super().__init__(*unmet)
        self.unmet = unmet

    def __str__(self) -> str:
        return "; ".join(each.message for each in self.unmet)

    @property
    def codes(self) -> list[str]:
        return [each.code for each in self.unmet]

    def as_json(self) -> dict[str, object]:
        return {"unmet": listing(self.unmet), "next": self.unmet[0].fix}


def refuse(code: str, message: str, fix: str) -> Refusal:
    return Refusal(Unmet(code, message, fix))


def require(unmet: Iterable[Unmet]) -> None:
    """Raise one refusal that carries every unmet requirement, if there is any."""
    if found := tuple(dict.fromkeys(unmet)):
        raise Refusal(*found)


def listing(unmet: Iterable[Unmet]) -> list[dict[str, str]]:
    return [each._asdict() for each in unmet]


def internal(error: Exception) -> Refusal:
    """A bug, as a front end reports it. With HPP_DEBUG set it is raised as it is."""
    if os.environ.get("HPP_DEBUG"):
        raise error
    message = f"internal error: {error!r}. Set HPP_DEBUG=1 to see where"
    return refuse("internal-error", message, "hpp doctor")
