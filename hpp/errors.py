"""The one error that hpp raises on purpose. Anything else is a bug."""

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
        return {"unmet": [each._asdict() for each in self.unmet], "next": self.unmet[0].fix}


def refuse(code: str, message: str, fix: str) -> Refusal:
    return Refusal(Unmet(code, message, fix))


def require(unmet: Iterable[Unmet]) -> None:
    """Raise one refusal that carries every unmet requirement, if there is any."""
    if found := tuple(dict.fromkeys(unmet)):
        raise Refusal(*found)
