"""`hpp hook` and `hpp policy check`, which run before every tool call and cannot afford argparse.

Only arguments in their plain form are taken here. All else goes the usual way, and ends up in the
same functions.
"""

from __future__ import annotations

import json
import os
import sys

from hpp import text
from hpp.app.visits import manifest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from hpp.app.guarding import Judgement

MODES = ("enforce", "audit")
_EXIT_CODES = {"ALLOW": 0, "MANUAL": 1, "BLOCK": 2}


def answer(argv: list[str]) -> int | None:
    """The exit code, with all output flushed, or None if nothing was done."""
    match argv:
        case ["hook", host] if host in manifest("hosts"):
            return run_hook(host, manifest("duties"))
        case ["hook", host, "--only", listed] if host in manifest("hosts"):
            duties = set(listed.split(","))
            return run_hook(host, duties) if duties <= manifest("duties").keys() else None
        case ["policy", "check", *rest]:
            return _check(rest)
    return None


def run_hook(host: str, duties: Collection[str]) -> int:
    from hpp.hooks.answers import respond

    said, complaint, code = respond(host, sys.stdin.buffer.read(), duties, os.environ)
    if said:
        print(json.dumps(said), flush=True)
    if complaint:
        print(complaint, file=sys.stderr, flush=True)
    return code


def _check(words: list[str]) -> int | None:
    from hpp.app.guarding import check_command

    pairs = [word for word in words if word != "--json"]
    given = dict(zip(pairs[::2], pairs[1::2], strict=False))
    is_plain = 2 * len(given) == len(pairs) and given.keys() <= {"--mode", "--command"}
    command, mode = given.get("--command", "-"), given.get("--mode", MODES[0])
    if not is_plain or command.startswith("-") or mode not in MODES:
        return None
    try:
        data, shown, code = ruling(check_command(command), mode)
        print(json.dumps(data) if "--json" in words else shown, flush=True)
    except Exception:
        # The slow way meets the same trouble, and explains it.
        return None
    return code


def ruling(found: Judgement, mode: str) -> tuple[object, str, int]:
    """The JSON, the text and the exit code of `hpp policy check`."""
    lines = [f"{found['action']} {found['rule']}: {found['reason']}"]
    lines += [f"instead: {found['instead']}"] if found["instead"] else []
    code = _EXIT_CODES[found["action"]] if mode == "enforce" else 0
    return {**found, "mode": mode}, "\n".join(map(text.line, lines)), code
