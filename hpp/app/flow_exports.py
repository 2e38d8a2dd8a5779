"""A run or an item, written out for someone who does not have the log."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypedDict

from hpp import __version__, text
from hpp.app import flow_runs, flow_views
from hpp.app.assessor import Assessor
from hpp.app.dossier import dossier
from hpp.app.evidence import show_evidence
from hpp.app.flow_catalog import scrubbed
from hpp.app.journal import list_events
from hpp.app.progress import item_status
from hpp.app.project import Project
from hpp.errors import Refusal
from hpp.formats import parcel
from hpp.protocol import canonical
from hpp.protocol.flows import FlowRun
from hpp.protocol.records import Item
from hpp.protocol.turns import Turn
from hpp.secrets import scrub


class Exported(TypedDict):
    id: str
    kind: str
    output: str
    files: int
    sha256: str
    next: str


def export(project: Project, name: str | None = None, output: str | None = None) -> Exported:
    """`name` is a run's or an item's. By default it goes to a new folder of that name."""
    with project.log.read() as ledger:
        is_item = name and not ledger.get(FlowRun, name) and ledger.get(Item, name)
        name = name if name and is_item else flow_runs.run_named(ledger, name).id
        owner = f"item {name}" if is_item else f"flow {name}"
        turns = list(ledger.scan(Turn, owner))
    texts = (_item_files if is_item else _run_files)(project, name) | _turn_files(project, turns)
    files = {path: _bytes(content) for path, content in texts.items()}
    output, kind = output or f"{name}-export", "item" if is_item else "run"
    files |= {} if parcel.is_archive(output) else parcel.SELF_IGNORING
    digest = parcel.write(files, output, {"kind": kind, "id": name, "hpp": __version__})
    output = os.path.abspath(output)
    return {
        "id": name,
        "kind": kind,
        "output": output,
        "files": len(files),
        "sha256": digest,
        "next": shlex.join(["hpp", "flow", "verify", output, "--sha256", digest]),
    }


def _bytes(content: object) -> bytes:
    if isinstance(content, str):
        return scrub(content).encode(errors="backslashreplace")
    return json.dumps(scrubbed(canonical.plain(content)), indent=2).encode() + b"\n"


def _turn_files(project: Project, turns: list[Turn]) -> dict[str, object]:
    """Every turn, the failed and the replaced too."""
    files: dict[str, object] = {"turns.json": turns}
    for number, turn in enumerate(turns, 1):
        stem = f"turns/{number:03}-" + re.sub(r"[^\w.@-]+", "-", turn.step.partition("#")[0])
        for part, blob in (("prompt", turn.prompt_blob), ("answer", turn.answer_blob)):
            if content := project.log.blobs.shown(blob):
                files[f"{stem}.{part}.txt"] = content.decode(errors="replace")
    return files


def _run_files(project: Project, name: str) -> dict[str, object]:
    replay = flow_runs.replayed(project, name)
    run = flow_views.view(project, replay, answers=True)
    files: dict[str, object] = {
        "report.md": "\n\n".join(_run_report(run)) + "\n",
        "state.json": flow_views.state_of(replay, flow_views.view(project, replay)),
        "flow.json": replay.flow,
        "fields.json": replay.schedule.inputs | run["state"],
    }
    return files | ({"council.json": run["council"]} if run["council"] else {})


def _run_report(run: flow_views.Run) -> Iterator[str]:
    yield f"# {_inert(run['id'])}: {_inert(run['phase'])}"
    yield f"Begun {run['began']}, on the tree {run['tree'] or 'none'}."
    if run["stale"]:
        yield "The files have changed since."
    if run["missing"]:
        yield f"**A partial result.** Missing: {_inert('; '.join(run['missing']))}."
    for name, gate in ({"complete": {"unmet": run["unmet"]}} | run["gates"]).items():
        yield f"## The gate {_inert(name)} {'does not hold' if gate['unmet'] else 'holds'}"
        yield from _listed(each["message"] for each in gate["unmet"])
    if result := run["council"]:
        yield f"## Choice: {_inert(result['choice'] or 'none')}"
        yield f"Stopped for: {result['stop'] or 'not yet'}. Seal: {result['seal']}."
        yield from _listed(f"dissent by {v['seat']}: {v['position']}" for v in result["dissent"])
    turns = [turn for step in run["steps"] for turn in step["turns"]]
    yield "## Turns"
    yield _table(("key", "status", "agent", "model", "family", "origin", "verdict"), turns)
    for turn in (each for each in turns if each["answer"] and each["seat"]):
        yield f"### {_inert(turn['key'])}"
        yield from _listed(filter(None, [turn["provenance"]]))
        yield _fenced(turn["answer"])


def _item_files(project: Project, name: str) -> dict[str, object]:
    assessor = Assessor(project)
    status = item_status(project, name, assessor=assessor)
    with project.log.read() as ledger:
        facts = assessor.facts(ledger, project.item(ledger, name))
        shown = dossier(assessor, ledger, facts, with_diff=True) if facts.bytes else None
    files: dict[str, object] = {"status.json": status, "events.json": list_events(project, name)}
    with suppress(Refusal):
        files["evidence.json"] = show_evidence(project, name)
    report = [f"# {_inert(name)}: {status['state']}", _inert(facts.item.spec.title)]
    report += _listed(each.text for each in facts.item.spec.acceptance)
    report += _listed(f"not yet: {each['message']}" for each in status["unmet"])
    if shown:
        files["change.diff"] = shown["diff"] or ""
        verdicts = [each["checker"] | each for each in shown["verdicts"]]
        report += [
            f"Tree {shown['tree']} on the base {shown['base']}. Change digest {shown['change']}.",
            *("## Change", _fenced(shown["summary"])),
            *("## Makers", _table(("lane", "model", "family"), shown["makers"])),
            *("## Checks", _table(("name", "outcome", "tests"), shown["checks"])),
            *("## Verdicts", _table(("verdict", "lane", "model", "origin", "note"), verdicts)),
            *_listed(f"{f['severity']}: {f['claim']}" for v in verdicts for f in v["findings"]),
            *_listed(f"warning: {each['message']}" for each in shown["warnings"]),
        ]
    return files | {"report.md": "\n\n".join(report) + "\n"}


def _fenced(content: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", content)), default=0))
    return f"{fence}text\n{text.block(content.rstrip())}\n{fence}"


def _inert(value: object) -> str:
    """Scrubbed first, because escaping would hide a secret's shape."""
    return text.markdown(scrub(str(value)))


def _listed(lines: Iterable[str]) -> list[str]:
    return list(filter(None, ["\n".join(f"- {_inert(line)}" for line in lines)]))


def _table(keys: tuple[str, ...], rows: Iterable[Mapping[str, Any]]) -> str:
    return text.markdown_table(keys, *([scrub(str(row[k] or "")) for k in keys] for row in rows))
