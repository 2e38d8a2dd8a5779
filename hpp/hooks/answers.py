"""One entry for every event of every host. To allow is to say nothing."""

from __future__ import annotations

import os
from contextlib import suppress

from hpp import text
from hpp.app import guarding, watching
from hpp.app.visits import Visit, manifest
from hpp.hooks.payloads import Payload
from hpp.policy.decision import Decision, Setting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping
    from typing import Any, TypeAlias

    Answer: TypeAlias = dict[str, Any] | None

_CANNOT_ASK = (
    "This host cannot ask for confirmation. To approve it, the user runs it in their own terminal."
)


def respond(
    host: str, content: bytes, duties: Collection[str], environment: Mapping[str, str]
) -> tuple[Answer, str, int]:
    """The JSON for stdout, a complaint for stderr, and the exit code.

    Hosts run a tool when its hook crashes, so trouble before a tool becomes a decision.
    """
    try:
        payload = Payload(content)
    except (ValueError, RecursionError) as error:
        why = f"hpp: the hook's payload cannot be read: {error}"
        return _permission(host, "deny", why), why, 2
    if not payload.event:
        return None, "", 0
    try:
        cwd, model = payload.text("cwd") or os.getcwd(), payload.text("model")
        visit = Visit(cwd, host, payload.text("session_id"), model, duties, environment)
        if payload.event == "before-tool":
            return _before_tool(host, visit, payload), "", 0
        if not visit.outlook:
            return None, "", 0
        answer = _EVENTS[payload.event](visit, payload)
        watching.share(visit)
        return answer, "", 0
    except Exception as error:
        why, fix = _trouble(error)
        if payload.event == "before-tool":
            reason = f"hpp could not judge this call: {why}."
            ruling = _blocked_anyway(payload) or Decision("MANUAL", "hook-error", reason, fix)
            return _ruling(host, ruling), "", 0
        # Exit code 2 would hold the agent at Stop, with no cap.
        return None, f"hpp: {why}. {fix}", 1


def _trouble(error: Exception) -> tuple[str, str]:
    from hpp.errors import Refusal

    if isinstance(error, Refusal):
        return text.line(str(error)), f"The user can mend that with: {error.unmet[0].fix}"
    return text.line(repr(error)), "`hpp doctor` checks the installation."


def _blocked_anyway(payload: Payload) -> Decision | None:
    """A broken log must not soften what the built-in rules block to a question."""
    with suppress(Exception):
        from hpp.policy.judge import judge

        found = judge(payload.command, Setting(cwd=payload.text("cwd")))
        return found if found.action == "BLOCK" else None
    return None


def _before_tool(host: str, visit: Visit, payload: Payload) -> Answer:
    ruling, note = None, ""
    if payload.tool == "shell":
        folder = payload.input.get("dir_path") or ""
        ruling = guarding.before_command(visit, payload.command, folder)
        watching.command_begins(visit, payload.call)
        if "gotchas" in visit.duties and not visit.started_by_hpp:
            note = watching.gotcha(visit, payload.command)
    elif payload.tool in ("write", "patch"):
        ruling = guarding.before_write(visit, payload.written)
    elif payload.tool and payload.path:
        access = "search" if payload.tool == "search" else "read"
        ruling = guarding.before_read(visit, payload.path, access)  # type: ignore[arg-type]
    if ruling and visit.enforcing:
        return _ruling(host, ruling)
    if ruling:
        note = f"In audit mode this is let through. {ruling}"
    return _context(payload, note and f"hpp: {note}") if visit.host["context_before_tool"] else None


def _ruling(host: str, decision: Decision) -> Answer:
    if decision.action == "BLOCK":
        return _permission(host, "deny", f"hpp: {decision}")
    if manifest("hosts")[host]["asks"]:
        return _permission(host, "ask", f"hpp: {decision}")
    return _permission(host, "deny", f"hpp: {decision} {_CANNOT_ASK}")


def _permission(host: str, word: str, reason: str) -> Answer:
    """Codex runs the tool if the answer has one key too many."""
    if manifest("hosts")[host]["denies_with"] == "decision":
        return {"decision": word, "reason": reason}
    said = {"permissionDecision": word, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **said}}


def _context(payload: Payload, words: str) -> Answer:
    if not words:
        return None
    return {"hookSpecificOutput": {"hookEventName": payload.name, "additionalContext": words}}


def _after_tool(visit: Visit, payload: Payload) -> Answer:
    if "presence" in visit.duties:
        watching.beat(visit)
    if payload.tool != "shell":
        return None
    watching.command_ended(visit, payload.call, payload.command)
    if "gotchas" not in visit.duties or visit.started_by_hpp or not (outcome := payload.outcome()):
        return None
    note = watching.note_outcome(visit, payload.command, *outcome)
    return _context(payload, note and f"hpp: {note} Find the cause before you run it again.")


def _session_start(visit: Visit, payload: Payload) -> Answer:
    from hpp.app import briefing

    watching.look_around(visit)
    if visit.started_by_hpp:
        return None
    lane = briefing.register(visit) if "presence" in visit.duties else ""
    return _context(payload, briefing.brief(visit, lane))


def _stop(visit: Visit, payload: Payload) -> Answer:
    if not visit.own_posts():
        return None
    from hpp.app import leaving

    # In plan mode the agent may run nothing, and so could not pass the gate.
    may_act = payload.text("permission_mode") != "plan"
    reason = leaving.hold(visit, payload.fields.get("stop_hook_active") is True) if may_act else ""
    leaving.save(visit, "" if reason else payload.last_words)
    return {"decision": "block", "reason": reason} if reason else None


def _leave(visit: Visit, _: Payload) -> Answer:
    if "checkpoints" in visit.duties and visit.own_posts() and not watching.is_saved(visit):
        from hpp.app import leaving

        leaving.save(visit)
    return None


_EVENTS = {
    "session-start": _session_start,
    "after-tool": _after_tool,
    "stop": _stop,
    "compact": _leave,
    "session-end": _leave,
}
