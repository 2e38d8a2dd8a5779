"""An OpenExpertise `experience.yaml` of `cli-agent` nodes, in the keys of our own flow files."""

import os
from typing import Any

from hpp import text
from hpp.formats import fields
from hpp.formats.table import Table, folded

_LABELS = ("version", "phases", "meta", "author", "license", "tags", "$schema")
_TOP_KEYS = ("name", "description", "state", "graph", "runtime", *_LABELS)
_SAME_KEYS = ("id", "provider", "model", "prompt", "args", "writes", "schema", "extra_args")
_NODE_KEYS = (
    *_SAME_KEYS,
    *("kind", "reads", "workdir", "output_format", "timeout_ms", "on_error", "for_each"),
    *("allow_file_edits", "phase", "description"),
)


def is_experience(document: object) -> bool:
    return isinstance(document, dict) and "graph" in map(folded, document)


def as_flow(document: object, source: str) -> dict[str, Any]:
    top = Table(document, _TOP_KEYS, source)
    graph = top.table("graph", ("nodes", "edges", "pipelines", "loops"))
    for key in ("pipelines", "loops"):
        if graph.raw(key):
            raise graph.error(key, "hpp runs nodes and edges only")
    steps = [_step(node, number, source) for number, node in enumerate(graph.items("nodes"), 1)]
    by_id = {step["id"]: step for step in steps}
    for edge in fields.numbered(graph.items("edges"), "edge", ("from", "to", "when"), source):
        if not (step := by_id.get(name := edge.text("to"))):
            raise edge.error("to", f"there is no node {name!r}{text.suggestion(name, list(by_id))}")
        step["after"].append(edge.text("from"))
        if condition := edge.text("when", ""):
            step["when"] = " && ".join(filter(None, [step.get("when"), f"({condition})"]))
    return {
        "name": top.raw("name"),
        "description": top.raw("description"),
        "state": top.table("state", ("schema", "store")).raw("schema"),
        "jobs": top.table("runtime", ("concurrency",)).raw("concurrency"),
        "steps": steps,
    }


def _step(value: object, number: int, source: str) -> dict[str, Any]:
    place = f"node {number}"
    kinds = [v for k, v in value.items() if folded(k) == "kind"] if isinstance(value, dict) else []
    if kinds and folded(kinds[0]) != "cli_agent":
        why = f"hpp runs cli-agent nodes, and this one is {kinds[0]!r}"
        raise Table({}, (), source, place).error("kind", why)
    node = Table(value, _NODE_KEYS, source, place, {"working_dir": "workdir"})
    node.text("provider")
    home = os.path.dirname(os.path.abspath(source))
    step = {key: node.raw(key) for key in _SAME_KEYS} | {
        "id": node.text("id"),
        "after": [],
        "output": node.choice("output_format", ("text", "json"), ""),
        "timeout": node.number("timeout_ms", 600_000) / 1000,
        "edits": node.raw("allow_file_edits"),
        "folder": os.path.normpath(os.path.join(home, node.text("workdir", "."))),
    }
    if step["output"] == "text":
        step["schema"] = None
    if node.raw("for_each"):
        fan = node.table("for_each", ("source", "concurrency"))
        step |= {"for_each": fan.text("source"), "jobs": fan.whole("concurrency", 1)}
    return step | _on_error(node)


def _on_error(node: Table) -> dict[str, Any]:
    given = node.raw("on_error") or {}
    written = {"policy": given} if isinstance(given, str) else given
    keys = ("policy", "attempts", "backoff", "base_ms")
    table = Table(written, keys, node.source, node.place_of("on_error"))
    policy = table.choice("policy", ("skip", "fail_run", "retry"), "skip")
    if policy != "retry":
        return {"on_error": "stop" if policy == "fail_run" else "skip"}
    wait = fields.amount(table, "base_ms")
    return {
        "retries": table.whole("attempts", 3) - 1,
        "backoff": 0.1 if wait is None else wait / 1e3,
    }
