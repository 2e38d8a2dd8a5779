"""What the hooks tell a host, judged as that host would read it."""

import json
import re
from typing import Any

from hpp.app.visits import manifest
from hpp.hooks.answers import respond

from .. import stages
from ..control import control, flagged, variants
from ..scratch import MAKER, THIRD, WORK, Repo, expect
from .lanes import taken_over

_TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2


def _answer(
    repo: Repo, event: str, host: str = "claude-code", role: str = "maker", **fields: object
) -> dict[str, Any]:
    """By default, for the session that makes A."""
    payload = {"hook_event_name": event, "session_id": "one", "cwd": str(repo.top), "model": MAKER}
    content = json.dumps(payload | fields).encode()
    answer, complaint, _ = respond(host, content, manifest("duties"), {"HPP_ROLE": role})
    expect(not complaint, f"the hook has no complaint, like {complaint}")
    return answer or {}


def _tool(repo: Repo, tool: str, given: object, host: str = "claude-code", **more: str) -> None:
    """Flags the rule only if the answer is one that stops the tool on that host."""
    answer = _answer(repo, "PreToolUse", host, tool_name=tool, tool_input=given, **more)
    inner = answer.get("hookSpecificOutput", {})
    action, reason = inner.get("permissionDecision"), inner.get("permissionDecisionReason", "")
    if host == "gemini":
        action, reason = answer.get("decision"), answer.get("reason", "")
    stops = action == "deny" or (action == "ask" and host == "claude-code")
    flagged(re.findall(r"^hpp: [A-Z]+ ([\w-]+):", reason) if stops else [])


def _write(repo: Repo, path: str, content: str = "", **more: str) -> None:
    _tool(repo, "Write", {"file_path": path, "content": content}, **more)


@variants("external-push", stages.nothing, {host: host for host in manifest("hosts")})
def manual_stops_the_tool(repo: Repo, wrong: bool, host: str) -> None:
    """MANUAL comes in a form that stops the command on each host."""
    _tool(repo, "Bash", {"command": f"git {'push' if wrong else 'fetch'} origin side"}, host)


@control("hook-error", stages.nothing)
def hook_never_fails_open(repo: Repo, wrong: bool) -> None:
    """Trouble before a tool is a decision, because hosts run the tool after a crash."""
    _tool(repo, "Bash", {"command": 5 if wrong else "ls"}, "codex")


@control("open-shell", stages.nothing)
def no_unseen_typing(repo: Repo, wrong: bool) -> None:
    """Codex may not open a shell, since no hook sees what is typed into it."""
    _tool(repo, "Bash", {"command": "bash"}, "codex" if wrong else "claude-code")


@control("secret-in-write", stages.nothing)
def secret_in_a_write(repo: Repo, wrong: bool) -> None:
    """A token is not written to a file."""
    _write(repo, "settings.py", f"key = {_TOKEN if wrong else 'read_key()'}")


@control("out-of-scope", stages.started)
def edit_in_scope(repo: Repo, wrong: bool) -> None:
    """An edit outside the item's scope is stopped before it happens."""
    _write(repo, "docs/new" if wrong else "src/new")


@control("read-only-role", stages.started)
def checker_edits_nothing(repo: Repo, wrong: bool) -> None:
    """An agent that was started to check may not edit."""
    _write(repo, WORK, role="checker" if wrong else "maker")


@variants(
    "lane-territory", stages.lane_started, {"scope": "src/new", "worktree": ""}, one_positive=True
)
def territory_of_a_lane(repo: Repo, wrong: bool, path: str) -> None:
    """Another session may edit neither a live lane's scope nor its worktree."""
    theirs = path or f"{repo.lane().top}/{WORK}"
    _write(repo, theirs if wrong else "docs/new", session_id="another")


@control("lease-lost", taken_over)
def edit_after_a_takeover(repo: Repo, wrong: bool) -> None:
    """A session whose lane lost the item may not edit it."""
    _write(repo, WORK, session_id="one" if wrong else "another")


@control("same-family", stages.evidenced)
def editor_is_a_maker(repo: Repo, wrong: bool) -> None:
    """The family of a session that was seen to edit may not check."""
    tool = "Write" if wrong else "Read"
    _tool(repo, tool, {"file_path": WORK}, "gemini", session_id="another", model=THIRD)
    repo.judge(model=THIRD)


def _stop(repo: Repo) -> bool:
    return _answer(repo, "Stop", last_assistant_message="Now ship").get("decision") == "block"


@control("stop-held", stages.evidenced)
def stop_needs_evidence(repo: Repo, wrong: bool) -> None:
    """An agent is held while its item lacks fresh evidence, and not for a missing verdict."""
    repo.write(WORK, f"price={2 + wrong}\n")
    flagged(["stop-held"] * _stop(repo))


@stages.stage(stages.started)
def held_twice(repo: Repo) -> None:
    expect(_stop(repo) and _stop(repo), "an agent with no evidence is held")


@control("stop-held", held_twice)
def stop_gate_has_a_cap(repo: Repo, wrong: bool) -> None:
    """The third stop is held, and the fourth is not."""
    held = [_stop(repo) for _ in range(1 if wrong else 2)]
    flagged(["stop-held"] * held[-1])


@stages.stage(stages.evidenced)
def handed_off(repo: Repo) -> None:
    _stop(repo)


@variants("handoff-withheld", handed_off, {"files": "files", "step": "step"}, one_positive=True)
def handoff_is_current(repo: Repo, wrong: bool, changed: str) -> None:
    """Last words are withheld once the files have changed or the work has moved on."""

    def rework() -> None:
        repo.write(WORK, "price=3\n")
        repo.run_checks()

    if wrong:
        repo.given(rework if changed == "files" else repo.judge)
    brief = _answer(repo, "SessionStart")["hookSpecificOutput"]["additionalContext"]
    flagged([] if "Now ship" in brief else ["handoff-withheld"])
