"""Codex CLI, headless."""

import json
import tempfile
from pathlib import Path
from typing import Any

from hpp.agents import launch, listening
from hpp.agents.contract import Answer, Request
from hpp.agents.reports import parsed, part, total, words
from hpp.protocol.agents import Agent
from hpp.protocol.frozen import evolve

# A user's rule or MCP server can write from inside the read-only sandbox, so both are left out.
_READ_ONLY = "-s read-only --ignore-rules --ignore-user-config -c approval_policy=never"
_MAKER = "-s workspace-write -c approval_policy=never"
_STRICT_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "enum"),
    *("title", "description"),
}


class _Events:
    """Items of type `error` are warnings. Only `turn.failed` is a failure."""

    def __init__(self) -> None:
        self.answer, self.finished = Answer("answered"), False
        self.session, self.complaint = "", ""
        self.usage: dict[str, Any] = {}

    def hear(self, line: listening.Whole) -> None:
        if line.cut:
            # It may have been the answer. If it was a tool's output, the answer is still to come.
            self.answer = listening.failure(listening.TOO_LONG)
            return
        event = parsed(line.text)
        match event.get("type"):
            case "thread.started":
                self.session = words(event, "thread_id")
            case "item.completed" if words(event.get("item"), "type") == "agent_message":
                self.answer = Answer("answered", words(event["item"], "text"))
            case "turn.completed":
                self.finished, self.usage = True, part(event, "usage")
            case "turn.failed":
                self.complaint = words(event.get("error"), "message") or "the turn failed"


def ask(agent: Agent, request: Request) -> Answer:
    events = _Events()
    lines = listening.Lines(events.hear)
    with tempfile.TemporaryDirectory(prefix="hpp-codex-") as scratch:
        ended, errors = listening.run(_command(agent, request, Path(scratch)), request, lines.add)
    lines.add(b"\n")
    answer = listening.trouble(ended, events.complaint or errors)
    if not answer and (events.complaint or not events.finished):
        answer = listening.failure(events.complaint or "it ended before its turn did")
    return evolve(
        answer or events.answer,
        session=events.session,
        input_tokens=total(events.usage, "input_tokens"),
        output_tokens=total(events.usage, "output_tokens"),
        cumulative=True,
    )


def _command(agent: Agent, request: Request, scratch: Path) -> list[str]:
    start, flags = launch.split_run(agent)
    argv = [*start, "exec", *flags, "--json", *launch.model_flags(agent, "-m")]
    argv += (_READ_ONLY if request.read_only else _MAKER).split()
    if request.store and not request.read_only:
        argv += ["--add-dir", request.store]
    folder = Path(request.folder)
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        argv.append("--skip-git-repo-check")
    if request.schema and request.schema.get("type") == "object" and _strict(request.schema):
        (scratch / "schema.json").write_text(json.dumps(request.schema))
        argv += ["--output-schema", str(scratch / "schema.json")]
    return [*argv, *(["resume", request.session] if request.session else []), "-"]


def _strict(schema: object) -> bool:
    """Codex sends a schema in strict mode, where the API rejects open objects and optional keys."""
    if not isinstance(schema, dict) or "type" not in schema or set(schema) - _STRICT_KEYWORDS:
        return False
    if "array" in schema["type"]:
        return _strict(schema.get("items"))
    properties = part(schema, "properties")
    return "object" not in schema["type"] or (
        schema.get("additionalProperties") is False
        and set(schema.get("required", ())) == set(properties)
        and all(map(_strict, properties.values()))
    )
