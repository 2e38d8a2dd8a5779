"""An agent that speaks any transport: `fake.py DIALECT`. It uses only the standard library.

Its model is the shell command in $FAKE, which gets the prompt on stdin and prints the answer. If
that fails, the agent reports an API error in its own way, and exits with 0 wherever a host does.
An ACP turn first makes the calls to the client that $FAKE_CALLS lists, and says how they went.
"""

import json
import os
import queue
import subprocess
import sys
import threading


def think(prompt):
    done = subprocess.run(["sh", "-c", os.environ["FAKE"]], input=prompt, stdout=-1, text=True)
    return done.stdout, done.returncode != 0


def say(**message):
    print(json.dumps(message), flush=True)


def command():
    said, failed = think(sys.stdin.read())
    print(said, end="")
    sys.exit(failed)


def claude():
    said, failed = think(sys.stdin.read())
    usage = {"input_tokens": 100, "output_tokens": 10}
    models = {os.environ.get("FAKE_MODEL", "claude-opus-4-1"): {"outputTokens": 10}}
    report = {"subtype": "success", "is_error": failed, "result": said, "session_id": "s1"}
    say(**report, usage=usage, modelUsage=models)


def codex():
    said, failed = think(sys.stdin.read())
    say(type="thread.started", thread_id="s1")
    say(type="item.completed", item={"type": "error", "message": "ERROR a harmless warning"})
    if failed:
        return say(type="turn.failed", error={"message": said})
    say(type="item.completed", item={"type": "agent_message", "text": said})
    turns = 1 + ("resume" in sys.argv)
    return say(
        type="turn.completed", usage={"input_tokens": 100 * turns, "output_tokens": 10 * turns}
    )


def gemini():
    said, failed = think(sys.stdin.read())
    model = {"tokens": {"prompt": 100, "candidates": 10}, "roles": {"main": {"totalRequests": 1}}}
    error = {"error": {"message": said}} if failed else {}
    say(session_id="s1", response=said, stats={"models": {"gemini-2.5-pro": model}}, **error)


class Acp:
    def __init__(self):
        self.replies, self.mode, self.loaded = queue.Queue(), os.environ.get("FAKE_MODE", "ask"), 0
        self.prompting = None

    def serve(self):
        print("a banner that is not JSON", flush=True)
        for message in map(json.loads, sys.stdin):
            if "method" not in message:
                self.replies.put(message)
            elif message["method"] == "session/prompt":
                self.prompting = message["id"]
                threading.Thread(target=self.prompt, args=[message], daemon=True).start()
            elif message["method"] == "session/cancel":
                self.send(id=self.prompting, result={"stopReason": "cancelled"})
            else:
                self.send(
                    id=message["id"], result=self.result(message["method"], message["params"])
                )

    def result(self, method, params):
        if method == "initialize":
            able = {"loadSession": "FAKE_FORGETS" not in os.environ}
            return {"protocolVersion": 1, "agentCapabilities": able}
        if method == "session/set_mode":
            self.mode = params["modeId"]
            return {}
        if method == "session/load":
            self.loaded = 1
            self.chunk("a replayed answer")
        offered = os.environ.get("FAKE_MODES", "ask plan yolo").split()
        modes = {
            "currentModeId": self.mode,
            "availableModes": [{"id": m, "name": m} for m in offered],
        }
        return {"sessionId": "s1", "modes": modes}

    def prompt(self, message):
        for method, params in json.loads(os.environ.get("FAKE_CALLS", "[]")):
            self.send(id="call", method=method, params={"sessionId": "s1", **params})
            reply = self.replies.get()
            self.chunk(json.dumps(reply.get("result", "refused")) + "\n")
        os.environ.update(MODE=self.mode, LOADED=str(self.loaded))
        said, failed = think(message["params"]["prompt"][0]["text"])
        if failed:
            return self.send(id=message["id"], error={"code": -32603, "message": said})
        self.chunk(said)
        counts = {"quota": {"token_count": {"input_tokens": 100, "output_tokens": 10}}}
        reason = os.environ.get("FAKE_STOP", "end_turn")
        return self.send(id=message["id"], result={"stopReason": reason, "_meta": counts})

    def chunk(self, text):
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
        self.send(method="session/update", params={"sessionId": "s1", "update": update})

    def send(self, **message):
        say(jsonrpc="2.0", **message)


if __name__ == "__main__":
    if "--version" in sys.argv:
        print("9.9.9 (fake)")
    else:
        dialects = {"command": command, "claude": claude, "codex": codex, "gemini": gemini}
        dialects.get(sys.argv[1], Acp().serve)()
