"""An MCP client that is only JSON lines, so that a test can say what each host says."""

import itertools
import json
import subprocess


class Wire:
    def __init__(self, shop, client="test", env=None, args=()):
        self.process = shop.spawn("mcp", "serve", *args, env=env, stdin=subprocess.PIPE)
        self.notices, self._numbers = [], itertools.count(1)
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
        self.ask("initialize", **hello, clientInfo={"name": client, "version": "1"})
        self.tell("notifications/initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=30)

    def tell(self, method, number=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        print(
            json.dumps(message | ({"id": number} if number else {})),
            file=self.process.stdin,
            flush=True,
        )

    def begin(self, method, **params):
        self.tell(method, number := next(self._numbers), **params)
        return number

    def hear(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        return json.loads(line)

    def ask(self, method, **params):
        number = self.begin(method, **params)
        while (message := self.hear()).get("id") != number:
            self.notices.append(message)
        return message

    def call(self, tool, meta=None, /, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments, _meta=meta or {})["result"]
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result["isError"], result["structuredContent"]

    def ok(self, *args, **arguments):
        refused, value = self.call(*args, **arguments)
        assert not refused, value
        return value

    def refused(self, *args, **arguments):
        refused, value = self.call(*args, **arguments)
        assert refused, value
        return [each["code"] for each in value["unmet"]]
