"""A scripted model that speaks the streaming APIs of Anthropic, OpenAI and Google."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Say(NamedTuple):
    text: str


class Shell(NamedTuple):
    command: str


class Write(NamedTuple):
    """A new file, through the host's own edit tool. Claude Code wants an absolute path."""

    path: str
    content: str


class Tool(NamedTuple):
    """Any other tool, by the name that the host gives it."""

    name: str
    arguments: dict
    # Codex keeps the tools of an MCP server in a namespace, mcp__SERVER.
    namespace: str = ""


class Fail(NamedTuple):
    status: int


class Request(NamedTuple):
    host: str
    path: str
    body: dict

    @property
    def text(self):
        """Every string in the conversation: instructions, prompts and tool results."""
        return "\n".join(_strings({k: v for k, v in self.body.items() if k != "tools"}))

    @property
    def turn(self):
        """How many answers of the model the conversation holds already."""
        if self.host == "codex":
            calls = ("function_call", "custom_tool_call")
            items = self.body["input"]
            return sum(i.get("type") in calls or i.get("role") == "assistant" for i in items)
        messages = self.body.get("messages") or self.body["contents"]
        return sum(each["role"] in ("assistant", "model") for each in messages)


def steps(*answers):
    """A script that gives these answers in each conversation, and then says DONE."""
    return lambda request: answers[request.turn] if request.turn < len(answers) else Say("DONE")


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _anthropic(request, answer, number):
    match answer:
        case Shell(command):
            answer = Tool("Bash", {"command": command})
        case Write(path, content):
            answer = Tool("Write", {"file_path": str(path), "content": content})
    if isinstance(answer, Say):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text}
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": answer.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
    message |= {"model": request.body["model"], "usage": usage}
    stop = "end_turn" if isinstance(answer, Say) else "tool_use"
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(request, answer, number):
    if isinstance(answer, Shell):
        answer = Tool("exec_command", {"cmd": answer.command})
    match answer:
        case Say(text):
            item = {"type": "message", "role": "assistant", "id": f"msg_{number}"}
            item["content"] = [{"type": "output_text", "text": text}]
        case Write(path, content):
            added = "".join(f"+{line}\n" for line in content.splitlines())
            item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "apply_patch"}
            item["input"] = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
        case Tool(name, arguments, namespace):
            item = {"type": "function_call", "call_id": f"call_{number}", "name": name}
            item["arguments"] = json.dumps(arguments)
            item |= {"namespace": namespace} if namespace else {}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _google(request, answer, number):
    match answer:
        case Shell(command):
            answer = Tool("run_shell_command", {"command": command})
        case Write(path, content):
            answer = Tool("write_file", {"file_path": str(path), "content": content})
    if isinstance(answer, Say):
        part = {"text": answer.text}
    else:
        part = {"functionCall": {"name": answer.name, "args": answer.arguments}}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


_APIS = {
    "/v1/messages": ("claude-code", _anthropic),
    "/v1/responses": ("codex", _openai),
    ":streamGenerateContent": ("gemini", _google),
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = self.path.partition("?")[0]
        api = next((row for end, row in _APIS.items() if route.endswith(end)), None)
        if not api:
            return self._refuse(404)
        request = Request(api[0], self.path, json.loads(body))
        self.server.requests.append(request)
        answer = self.server.script(request)
        if isinstance(answer, Fail):
            return self._refuse(answer.status)
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in api[1](request, answer, next(self.server.numbers))
        )
        return self._send(200, "text/event-stream", stream)

    def _refuse(self, status):
        error = {"type": "api_error", "code": status, "message": f"scripted {status}"}
        self._send(status, "application/json", json.dumps({"type": "error", "error": error}))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    """Serves on a socket that is listening already, in whatever network that socket was made."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = "http://{}:{}".format(*listener.getsockname())
        self.script, self.requests, self.numbers = steps(), [], itertools.count(1)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
