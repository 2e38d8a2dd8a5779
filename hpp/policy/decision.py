"""What the policy is told, and what it answers."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

ACTIONS = ("ALLOW", "MANUAL", "BLOCK")


class Decision:
    """An action, the id of the rule behind it, why, and the safe way to the same end."""

    __slots__ = ("action", "instead", "reason", "rule")

    def __init__(self, action: str, rule: str, reason: str, instead: str = "") -> None:
        self.action = action
        self.rule = rule
        self.reason = reason
        self.instead = instead

    def __str__(self) -> str:
        return f"{self.action} {self.rule}: {self.reason} {self.instead}".rstrip()

    def __repr__(self) -> str:
        return f"Decision({self.action!r}, {self.rule!r}, {self.reason!r}, {self.instead!r})"


class Setting:
    """Facts from the caller. `additions` must be free of `additions.problems`."""

    def __init__(
        self,
        *,
        cwd: str | None = None,
        top: str | None = None,
        home: str | None = None,
        config_home: str | None = None,
        temp: str | None = None,
        store: str | None = None,
        target: str | None = None,
        branch: str | None = None,
        additions: Mapping[str, Any] | None = None,
    ) -> None:
        self.cwd = os.path.abspath(cwd or ".")
        self.top = os.path.abspath(top or self.cwd)
        self.home = os.path.abspath(home or os.path.expanduser("~"))
        self.config_home = os.path.abspath(
            config_home or os.environ.get("XDG_CONFIG_HOME") or f"{self.home}/.config"
        )
        self.temp = os.path.abspath(temp or os.environ.get("TMPDIR") or "/tmp")
        self.store = os.path.abspath(store or f"{self.top}/.git/hpp")
        self.targets = (target,) if target else ("main", "master")
        self.branch = branch
        self.additions = additions or {}
