"""The lines of `hpp doctor` and of init's readiness list."""

from collections.abc import Callable
from typing import Literal, TypedDict

from hpp.errors import Refusal

Level = Literal["ok", "not-verified", "warning", "failed"]


class Diagnosis(TypedDict):
    check: str
    status: Level
    detail: str
    # What ran or, for a line that is not verified, what would verify it.
    command: str
    fix: str | None


def checked(
    name: str, check: Callable[[], str], level: Level = "failed", command: str = "hpp doctor"
) -> Diagnosis:
    """`check` returns what it saw, or refuses."""
    try:
        return {"check": name, "status": "ok", "detail": check(), "command": command, "fix": None}
    except Refusal as refusal:
        return refused(name, refusal, level, command)


def refused(name: str, refusal: Refusal, level: Level, command: str = "hpp doctor") -> Diagnosis:
    detail, fix = str(refusal), refusal.unmet[0].fix
    return {"check": name, "status": level, "detail": detail, "command": command, "fix": fix}


def unverified(name: str, why: str, command: str) -> Diagnosis:
    return {"check": name, "status": "not-verified", "detail": why, "command": command, "fix": None}
