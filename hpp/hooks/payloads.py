"""Reading a host's payload. Unknown fields and values are passed over."""

from __future__ import annotations

import json

from hpp.app.visits import manifest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "dir_path", "path")
_TEXT_KEYS = ("content", "new_string", "new_source")
_TRANSCRIPT_TAIL = 1 << 20


class Payload:
    def __init__(self, content: bytes) -> None:
        """Raises ValueError for what is no JSON object."""
        fields = json.loads(content.decode("utf-8-sig", "replace"))
        if not isinstance(fields, dict):
            raise ValueError("it is not a JSON object")
        self.fields: dict[str, Any] = fields
        self.name = self.text("hook_event_name")
        self.event = _meaning("events", self.name)
        if not self.name and not fields.get("tool_name"):
            raise ValueError("it names no event")
        if not self.name:
            self.event = "before-tool"
        self.tool = _meaning("tools", self.text("tool_name"))

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    @property
    def input(self) -> dict[str, Any]:
        if not isinstance(given := self.fields.get("tool_input"), dict):
            raise ValueError("the payload has no tool_input")
        return given

    @property
    def command(self) -> str:
        given = self.input.get("command")
        if isinstance(given, list):
            import shlex

            return shlex.join(given)
        if not isinstance(given, str):
            raise ValueError("the payload has no command")
        return given

    @property
    def call(self) -> str:
        """The same before and after one call. Gemini gives no id."""
        return self.text("tool_use_id") or self.command

    @property
    def path(self) -> str:
        return next((self.input[key] for key in _PATH_KEYS if self.input.get(key)), "")

    @property
    def written(self) -> dict[str, str]:
        """The new text for each file that an edit tool names."""
        if self.tool == "patch":
            from hpp.policy.patches import added_by

            return added_by(self.command)
        if not self.path:
            raise ValueError("the payload names no file")
        edits = [self.input, *self.input.get("edits", [])]
        return {self.path: "\n".join(e[key] for e in edits for key in _TEXT_KEYS if e.get(key))}

    @property
    def last_words(self) -> str:
        return self.text("last_assistant_message") or self.text("prompt_response")

    def outcome(self) -> tuple[int, str] | None:
        """The exit code and output of a command that has run, or None if the host does not say."""
        import re

        response = self.fields.get("tool_response")
        if self.fields.get("is_interrupt"):
            return None
        if error := self.text("error"):
            found = re.match(r"Exit code (\d+)\s*", error)
            return (int(found[1]), error[found.end() :]) if found else None
        if isinstance(response, str):
            return next(((code, response) for code in self._codes_in_transcript()), None)
        if not isinstance(response, dict) or self.input.get("run_in_background"):
            return None
        codes = re.findall(r"(?m)^Exit Code: (\d+)$", str(response.get("llmContent")))
        return int(codes[-1]) if codes else 0, str(response.get("returnDisplay", ""))

    def _codes_in_transcript(self) -> Iterator[int]:
        """Codex leaves the exit code out of the payload, but has just written it down."""
        try:
            with open(self.text("transcript_path"), "rb") as file:
                file.seek(max(0, file.seek(0, 2) - _TRANSCRIPT_TAIL))
                lines = [line for line in file if b'"exit_code"' in line]
            item = json.loads(lines[-1])["payload"]["item"]
            if item["id"] == self.call:
                yield int(item["exit_code"])
        except (OSError, ValueError, LookupError, TypeError):
            return


def _meaning(kind: str, name: str) -> str:
    """Any host's name is understood, so that a hook wired under the wrong host still guards."""
    return next((row[kind][name] for row in manifest("hosts").values() if name in row[kind]), "")
