"""The MCP server, the JSON API and the dashboard, at 100,000 events and 10,000 items.

Each time is a whole round trip as a client sees it, so the server's own share is smaller.
"""

import http.client
import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

from hpp import app

from . import fixtures
from .bench import Bench, Command, Figure, settle, shown

_STATUS_MS, _LIVE_MS, _STATUS_CALLS = 10, 1000, 201
_AGENTS = {"maker": "opus", "checker": "gpt-5", "third": "gemini-2.5-pro"}
_AGENT = """
if [ "$1" = maker ]; then echo "made = 1" > "$HPP_LANE.py"; fi
echo '{"verdict": "pass", "findings": []}'
"""
_ROUTES = """
    status/now status?all resume board work waves recent items/now items/now/evidence events health
    runs tasks benchmark page/board page/work page/work?search=number+99 page/item/now
    page/item/old5 page/runs page/benchmark
"""


def _repository(bench: Bench) -> Path:
    top, script = bench.folder / "served", bench.folder / "agent.sh"
    if not top.exists():
        script.write_text(_AGENT)
        agents = "".join(
            f'[agents.{name}]\nrun = ["sh", "{script}", "{name}"]\nmodel = "{model}"\n'
            f'roles = ["{"maker" if name == "maker" else "checker"}"]\n'
            for name, model in _AGENTS.items()
        )
        fixtures.repository(bench, top.name, config=agents)
        fixtures.history(bench, top, 100_000)
        fixtures.approved_item(bench, top)
    settle()
    return top


def _ms(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def _figure(what: str, times: list[float], most: float = 0) -> Figure:
    median, target = statistics.median(times), f"under {most:,} ms" if most else ""
    met = median < most if most else None
    return Figure(what, f"{median:,.1f} ms", f"slowest {max(times):,.0f} ms", "", target, met)


def _status(what: str, server: int, ask: Callable[[], object]) -> Figure:
    """Beside the time, what the server and its git calls used of the processor."""
    ask()
    before = sum(psutil.Process(server).cpu_times()[:4])
    times = [_ms(ask) for _ in range(_STATUS_CALLS)]
    used = (sum(psutil.Process(server).cpu_times()[:4]) - before) * 1000 / _STATUS_CALLS
    figure = _figure(f"{what}, 100,000 events", times, _STATUS_MS)
    return figure._replace(beside=f"{used:.1f} ms of CPU")


@contextmanager
def _running(bench: Bench, top: Path, *args: str) -> Iterator[subprocess.Popen[bytes]]:
    pipe = subprocess.PIPE
    with subprocess.Popen([bench.hpp, *args], cwd=top, stdin=pipe, stdout=pipe) as server:
        try:
            yield server
        finally:
            server.terminate()


class _Http:
    def __init__(self, address: dict[str, str]) -> None:
        self._line = http.client.HTTPConnection(urlsplit(address["url"]).netloc)
        self._headers = {"Authorization": f"Bearer {address['token']}"}

    def get(self, path: str) -> bytes:
        self._line.request("GET", f"/{path}", headers=self._headers)
        response = self._line.getresponse()
        if response.status != 200:
            raise RuntimeError(f"/{path} answered {response.read()!r}")
        return response.read()

    def follow(self, page: str, words: str) -> None:
        """As the dashboard's script does, until the page has these words."""
        mark = ""
        while True:
            mark = json.loads(self.get(f"changes?mark={mark}"))["mark"]
            if words.encode() in self.get(page):
                return
            time.sleep(0.1)


def web(bench: Bench) -> Iterator[Figure]:
    top = _repository(bench)
    with _running(bench, top, "serve", "--port", "0", "--json") as server:
        assert server.stdout
        client = _Http(json.loads(server.stdout.readline()))
        yield _status("HTTP /status", server.pid, partial(client.get, "status"))
        for path in _ROUTES.split():
            times = [_ms(partial(client.get, path)) for _ in range(min(bench.repeats, 5))]
            yield _figure(f"HTTP /{path}", times)
        yield from _live(bench, top, client)
    (timing,) = bench.time(Command([bench.hpp, "report", "--html", "../r.html"], top), repeats=1)
    size = (bench.folder / "r.html").stat().st_size
    yield Figure("report --html, 10,000 items", shown(timing), f"a file of {size / 2**20:.1f} MB")


def _live(bench: Bench, top: Path, client: _Http) -> Iterator[Figure]:
    with app.Project(top) as project, ThreadPoolExecutor(1) as pool:

        def add(name: str) -> object:
            return app.add_work(project, name, name)

        def edit(words: str) -> object:
            return (top / "now.py").write_text(f"# {words}\n")

        numbers = itertools.count()
        for what, page, change in (
            ("a new event reaches the board", "page/board", add),
            ("a new event reaches the work graph", "page/work?state=planned", add),
            ("an edited file reaches its item's page", "page/item/now", edit),
        ):
            times = []
            for _ in range(bench.repeats):
                arrival = pool.submit(client.follow, page, words := f"fresh{next(numbers)}x")
                time.sleep(0.5)
                change(words)
                times.append(_ms(arrival.result))
            yield _figure(what, times, _LIVE_MS)


class _Mcp:
    def __init__(self, server: subprocess.Popen[bytes]) -> None:
        self._server, self._numbers = server, itertools.count(1)
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
        self.ask("initialize", **hello, clientInfo={"name": "bench", "version": "1"})
        self._send({"method": "notifications/initialized"})

    def _send(self, message: dict[str, Any]) -> None:
        assert self._server.stdin
        self._server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._server.stdin.flush()

    def ask(self, method: str, **params: object) -> None:
        assert self._server.stdout
        self._send({"id": next(self._numbers), "method": method, "params": params})
        answer = json.loads(self._server.stdout.readline())
        if "error" in answer or answer["result"].get("isError"):
            raise RuntimeError(f"{params} answered {answer}")

    def call(self, tool: str, arguments: dict[str, Any]) -> None:
        self.ask("tools/call", name=tool, arguments=arguments)


def _round(name: str) -> list[tuple[str, dict[str, Any]]]:
    """The tools, in an order in which each succeeds. Checks and agents do next to nothing."""
    item = {"item": name}
    return [
        ("work", {"action": "add", "title": "Timed", **item}),
        ("work", {"action": "list"}),
        ("start", {"model": "opus", "lane": "timed", **item}),
        ("resume", {}),
        ("checkpoint", item),
        ("evidence", item),
        ("review", {"agent": "checker", **item}),
        ("board", {}),
        ("send", {"to": "timed", "text": "Hello"}),
        ("inbox", {"lane": "timed"}),
        ("dispatch", {"prompt": f"Look at {name}", "agent": "maker"}),
        ("latest", {}),
        ("run", {"work": f"Build {name} too"}),
        ("flows", {"action": "list"}),
        ("flows", {"action": "run", "name": "council-review", "inputs": {"material": name}}),
        ("skill_search", {"query": "review"}),
        ("skill_load", {"name": "hpp-maker"}),
    ]


def mcp(bench: Bench) -> Iterator[Figure]:
    top, began = _repository(bench), time.perf_counter()
    with _running(bench, top, "mcp", "serve") as server:
        client = _Mcp(server)
        yield _figure("MCP start-up and handshake", [(time.perf_counter() - began) * 1000])
        yield _status("MCP status", server.pid, partial(client.call, "status", {}))
        rows: dict[str, list[float]] = {}
        for name in ("first", "second", "third"):
            fixtures.commit(top)
            for tool, arguments in _round(name):
                if tool == "checkpoint":
                    (top / f"{name}.py").write_text("new = 1\n")
                what = f"MCP {tool} {arguments.get('action', '')}".rstrip()
                rows.setdefault(what, []).append(_ms(partial(client.call, tool, arguments)))
            for uri in ("hpp://health", "hpp://items", "hpp://items/now"):
                read = partial(client.ask, "resources/read", uri=uri)
                rows.setdefault(f"MCP {uri}", []).append(_ms(read))
        yield from itertools.starmap(_figure, rows.items())
        yield _figure("MCP doctor", [_ms(partial(client.call, "doctor", {}))])


GROUPS = {"web": web, "mcp": mcp}
