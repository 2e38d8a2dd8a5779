"""An agent session made of recorded payloads.

payloads/ holds what Claude Code 2.1.358, Codex 0.177.4 and Gemini CLI 0.72.0 sent to a hook.
"""

import json
import os
from pathlib import Path

from hpp.app.visits import manifest
from hpp.hooks.answers import respond

HOSTS = ("claude-code", "codex", "gemini")
MODELS = {"claude-code": "claude-opus-5-6", "codex": "gpt-6.3-astra", "gemini": "gemini-2.5-pro"}
_IN_GEMINI = {
    "PreToolUse": "BeforeTool",
    "PostToolUse": "AfterTool",
    "Stop": "AfterAgent",
    "PreCompact": "PreCompress",
}


def recorded(host, top):
    text = (Path(__file__).parent / f"payloads/{host}.json").read_text()
    return json.loads(text.replace("$TOP", str(top)).replace("$HOME", os.environ["HOME"]))


def verdict(host, answer):
    """What that host does with an answer before a tool, as measured, and the reason it shows."""
    if host == "gemini" and answer and "decision" in answer:
        assert answer.keys() == {"decision", "reason"}
        assert answer["decision"] == "deny"
        return "deny", answer["reason"]
    said = (answer or {}).get("hookSpecificOutput", {})
    if "permissionDecision" not in said:
        return "run", said.get("additionalContext", "")
    assert answer.keys() == {"hookSpecificOutput"}
    assert said.keys() == {"hookEventName", "permissionDecision", "permissionDecisionReason"}
    assert said["permissionDecision"] in {"claude-code": ("deny", "ask"), "codex": ("deny",)}[host]
    return said["permissionDecision"], said["permissionDecisionReason"]


class Session:
    def __init__(self, shop, host="claude-code", id="one", *, env=None, duties=None, model=None):
        self.shop, self.host, self.id, self.env = shop, host, id, env or {}
        self.duties, self.model = duties or manifest("duties"), model

    @property
    def marks(self):
        """The variables in this session's shell."""
        return {
            "claude-code": {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": self.id},
            "codex": {"CODEX_THREAD_ID": self.id},
            "gemini": {"GEMINI_CLI": "1"},
        }[self.host]

    def payload(self, name, **fields):
        event, dash, rest = name.partition("-")
        name = _IN_GEMINI.get(event, event) + dash + rest if self.host == "gemini" else name
        found = recorded(self.host, self.shop.top)[name] | {"session_id": self.id}
        if self.model and "model" in found:
            found["model"] = self.model
        return found | fields

    def send(self, name, **fields):
        content = json.dumps(self.payload(name, **fields)).encode()
        answer, complaint, code = respond(self.host, content, self.duties, self.env)
        assert (complaint, code) == ("", 0)
        return answer

    def take(self, item="A", *spec, **options):
        """Start an item from this session's shell, and go to its worktree."""
        self.shop = self.shop.start(item, *spec, model=MODELS[self.host], env=self.marks, **options)
        return self

    def brief(self):
        answer = self.send("SessionStart")
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    def shell(self, command):
        return verdict(self.host, self.send("PreToolUse-shell", tool_input={"command": command}))

    def write(self, path, content="new\n"):
        given = {"file_path": str(path), "content": content}
        if self.host == "codex":
            lines = "".join(f"+{line}\n" for line in content.splitlines())
            given = {"command": f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"}
        return verdict(self.host, self.send("PreToolUse-write", tool_input=given))

    def ran(self, command, *, failed=False):
        """What the agent is told after a command. One that failed printed "oops" and gave 3."""
        name, more = "PostToolUse-shell" + "-exit3" * failed, {}
        if failed and self.host == "claude-code":
            name = "PostToolUseFailure-shell-exit3"
        if self.host == "codex":
            item = {"id": "call_1", "exit_code": 3 * failed}
            transcript = Path(os.environ["HOME"], "rollout.jsonl")
            transcript.write_text(json.dumps({"payload": {"item": item}}) + "\n")
            more = {"transcript_path": str(transcript), "tool_use_id": "call_1"}
        answer = self.send(name, tool_input={"command": command}, **more)
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    def stop(self, *, again=False, words="DONE", **fields):
        """Why it is held, or nothing."""
        key = "prompt_response" if self.host == "gemini" else "last_assistant_message"
        answer = self.send("Stop-active" if again else "Stop", **{key: words}, **fields)
        assert not answer or answer == {"decision": "block", "reason": answer["reason"]}
        return answer["reason"] if answer else ""
