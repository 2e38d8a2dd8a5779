"""`[policy]`, `[hooks]` and `[health]` in hpp.toml."""

from typing import Any
from urllib.parse import urlsplit

from hpp.formats.table import Table

_MOST_STOP_HOLDS = 7  # Claude Code overrides the ninth hold, and loses the agent's answer with it.
_MOST_PROBES = 50
_MOST_PROBE_SECONDS = 20


def read_policy(top: Table) -> dict[str, Any]:
    """Only the shape is checked here. `hpp.policy` knows the rules, and judges the content."""
    table = top.table("policy", ("block", "rules"))
    rules = {}
    for name, value in table.named("rules"):
        keys = ("action", "command", "pattern", "reason", "instead")
        rule = Table(value, keys, top.source, f"policy.rules.{name}")
        rules[name] = {key: rule.text(key, "") for key in keys if rule.raw(key) is not None}
        rules[name]["action"] = rule.text("action").upper()
    found = {"block": list(table.texts("block")), "rules": rules}
    from hpp.policy.additions import problems

    if wrong := problems(found):
        raise top.error("", "; ".join(wrong))
    return found


def read_hooks(top: Table) -> dict[str, Any]:
    table = top.table("hooks", ("mode", "stop_holds"))
    found: dict[str, Any] = {"mode": table.choice("mode", ("enforce", "audit"), "enforce")}
    if table.raw("stop_holds") is not None:
        counts = tuple(map(str, range(_MOST_STOP_HOLDS + 1)))
        found["stop_holds"] = int(table.choice("stop_holds", counts))
    return found


def read_health(top: Table) -> dict[str, Any]:
    probes = {name: _probe(top, name, value) for name, value in top.named("health")}
    if len(probes) > _MOST_PROBES:
        raise top.error("health", f"at most {_MOST_PROBES} probes can be declared")
    return probes


def _probe(top: Table, name: str, value: object) -> dict[str, Any]:
    table = Table(value, ("url", "run", "timeout", "fresh_for"), top.source, f"health.{name}")
    url, run = table.text("url", ""), table.command("run")
    if bool(url) == bool(run):
        raise table.error("", "give either url or run")
    try:
        parts = urlsplit(url)
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
            raise ValueError("expected an address that starts with http:// or https://")
        if parts.username:
            raise ValueError("a user name or password in it would be kept in the log")
    except ValueError as error:
        raise table.error("url", str(error)) from error
    if (timeout := table.number("timeout", 3)) > _MOST_PROBE_SECONDS:
        raise table.error("timeout", f"a session waits for this: at most {_MOST_PROBE_SECONDS}")
    fresh_for = table.number("fresh_for", 300)
    return {"url": url, "run": list(run), "timeout": timeout, "fresh_for": fresh_for}
