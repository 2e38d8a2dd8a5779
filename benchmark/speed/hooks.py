"""The target for what runs before every tool call."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from hpp import app

from . import fixtures
from .bench import Bench, Command, Figure, faster, once, settle

_COMMANDS = {
    "plain": "git status --short",
    "compound": "cd src && FOO=1 timeout 60 python -m pytest -q 2>&1 | tail -n 20"
    ' && git add -A && git commit -m "Mend $(date +%F)" || rm -rf build',
}
_SOURCE = "def total(prices, token):\n    return sum(prices) * 1.2\n" * 40


def _hook(bench: Bench, top: Path, tool: str, **given: str) -> Command:
    payload = {
        "hook_event_name": "PreToolUse",
        "session_id": "timed",
        "cwd": str(top),
        "model": "claude-opus-4-1",
        "tool_name": tool,
        "tool_input": given,
    }
    return Command([bench.hpp, "hook", "claude-code"], top, stdin=json.dumps(payload).encode())


def _at_work(bench: Bench, events: int) -> Path:
    top = fixtures.repository(bench, f"hooks-{events}")
    fixtures.history(bench, top, events)
    with app.Project(top, {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "timed"}) as project:
        app.add_work(project, "now", "The work in hand", scope=["src/**"])
        app.start(project, "now", model="claude-opus-4-1")
    settle()
    return top


def hooks(bench: Bench) -> Iterator[Figure]:
    """The reference reads no log for its `policy check`, so it is given none."""
    check = ("policy", "check", "--mode", "audit", "--command")
    for events in (5, 100_000):
        top = _at_work(bench, events)
        plain = _COMMANDS["plain"]
        edit = _hook(bench, top, "Write", file_path=f"{top}/src/new.py", content=_SOURCE)
        note = partial(once, Command([bench.hpp, "event", "append", "a note"], top))
        rows = [("hook, a file edit", edit, plain)]
        for kind, text in _COMMANDS.items():
            rows.append((f"hook, {kind} command", _hook(bench, top, "Bash", command=text), text))
            rows.append((f"policy check, {kind}", Command([bench.hpp, *check, text], top), text))
        rows.append(("hook, after a write to the log", rows[1][1]._replace(before=note), plain))
        for what, ours, text in rows:
            once(ours)
            theirs = Command([bench.reference, *check, text], top)
            yield faster(f"{what}, {events:,} events", bench.time(ours, theirs), times=2)


GROUPS = {"hooks": hooks}
