"""The state of one judgement: the strictest finding so far, and what the command has done."""

from __future__ import annotations

from hpp import text
from hpp.policy.decision import ACTIONS, Decision, Setting
from hpp.policy.paths import Places
from hpp.policy.tables import table
from hpp.policy.unknown import Unreadable, shown

# Loops, functions and expansions multiply, so the work is counted and not just the input.
_STEPS = 40_000
_CHARACTERS_A_STEP = 500
_LONGEST_SUBJECT = 120


class Inquiry:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.places = Places(setting)
        self.decision = Decision("ALLOW", "allow", "No rule applies.")
        self.branch = setting.branch
        self.files: dict[str, str] = {}
        self.folders: set[str] = set()
        # Each simple command that would run, and each path that would be written or removed.
        self.calls: list[list[str]] = []
        self.changes: dict[str, None] = {}
        # Whether a shell is left waiting for whatever is typed into it.
        self.opens_shell = False
        self.git_config: dict[str, str] = {}
        self.depth = 0
        self._steps = _STEPS

    def spend(self, steps: int = 1, characters: int = 0) -> None:
        self._steps -= steps + characters // _CHARACTERS_A_STEP
        if self._steps < 0:
            raise Unreadable("too-complex")

    def report(self, rule: str, subject: str = "") -> None:
        entry = table("rules").get(rule) or self.setting.additions["rules"][rule]
        action = "BLOCK" if rule in self.setting.additions.get("block", ()) else entry["action"]
        if ACTIONS.index(action) <= ACTIONS.index(self.decision.action):
            return
        reason = entry["reason"]
        if subject:
            cut = "..." if len(subject) > _LONGEST_SUBJECT else ""
            printable = shown(subject[:_LONGEST_SUBJECT]).encode(errors="replace").decode()
            reason += f" ({text.line(printable)}{cut})"
        self.decision = Decision(action, rule, reason, entry.get("instead", ""))

    def touch(self, path: str, access: str) -> None:
        """Judge an access to an absolute path: read, search, write or remove."""
        self.spend(1 + path.count("/") // 8)
        if access in ("write", "remove"):
            self.changes[path] = None
        for rule in self.places.rules(path, access):
            self.report(rule, path)
