"""The repositories and input files on which every command is timed."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from hpp import app
from hpp.attest import keys

from . import fixtures
from .bench import Bench, settle


class Size(NamedTuple):
    name: str
    events: int
    files: int
    lanes: int
    diff: int
    # In each input file.
    rows: int


SMALL = Size("small", 0, 30, 0, 10, 5)
USUAL = Size("usual", 100_000, 5_000, 3, 5_000, 100)
LARGE = Size("large", 1_000_000, 50_000, 32, 50_000, 1_000)

_MODELS = {"opus": "claude-opus-4-1", "gpt": "gpt-5", "gemini": "gemini-2.5-pro"}


def world(bench: Bench, size: Size) -> Path:
    """The checkout. Its input files are in `in`, beside it."""
    inputs = bench.folder / size.name / "in"
    inputs.mkdir(parents=True)
    second = keys.create(inputs.with_name("second"), "")
    agents = "".join(
        f'[agents.{name}]\nrun = ["sh", "{inputs}/agent.sh", "{name}"]\nmodel = "{model}"\n'
        for name, model in _MODELS.items()
    )
    manual = '[agents.web]\ntransport = "manual"\nmodel = "qwen3"\n'
    top = fixtures.repository(
        bench, f"{size.name}/top", size.files, f'second = "{second}"\n{agents}{manual}'
    )
    shutil.copytree(top / "src", top / "node_modules")
    shutil.copy(Path(__file__).with_name("agent.sh"), inputs)
    for name, content in _inputs(size, top).items():
        (inputs / name).write_text(content if isinstance(content, str) else json.dumps(content))
    fixtures.spec(inputs / "spec.json", size.rows * 10)
    fixtures.history(bench, top, size.events)
    fixtures.reference_log(bench, top, size.events or 5)
    with app.Project(top) as project:
        for name in (f"lane{number}" for number in range(size.lanes)):
            app.add_work(project, name, "Work on the side", scope=[f"{name}.py"])
            app.start(project, name, model="opus", worktree=True)
            (top.parent / f"top-lanes/{name}/{name}.py").write_text("half = 1\n")
        settle()
        app.status(project)
    return top


def _inputs(size: Size, top: Path) -> dict[str, Any]:
    ids = [f"row{number}" for number in range(size.rows)]
    digest = hashlib.sha256(b"state").hexdigest()
    question = {
        "id": "risk",
        "kind": "choice",
        "options": ["low", "high"],
        "ladder": True,
        "instructions": "How risky?",
    }
    record = {
        "schema": "hpp.decision/v1",
        "question": question,
        "state_sha256": digest,
        "method": "regex",
        "authority": "advisory",
        "direction": "raise-only",
        "outcome": {"status": "recommendation", "value": "high", "confidence": None},
        "provider": {"id": "local", "model_served": "rules-1"},
        "declared": "low",
    }
    finding = {
        "code": "OFF_BY_ONE",
        "severity": "low",
        "line": 1,
        "claim": "It is off",
        "evidence": ["seen"],
    }
    monitor = {
        "target": "api",
        "type": "http",
        "cadence": 60,
        "freshness": 120,
        "last_signal": 990,
        "severity": "low",
        "cost": "low",
        "consumer_gate": "scope",
    }
    tool = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "session_id": "timed"}
    return {
        "change.txt": "".join(f"line {number} of the change\n" for number in range(size.diff)),
        "payload.json": {"hook_event_name": "PreToolUse", "cwd": str(top), **tool},
        "answer.md": "I was asked to draft the notes, and they are in the linked document.\n",
        "ask.yaml": "name: ask\nsteps:\n  - {id: ask, agent: gpt, prompt: Is it right?}\n",
        "request.json": {"stage": "build", "risk": "low", "complexity": "low", "context": 200},
        "providers.json": [
            {"id": name, "tiers": ["balanced"], "stages": ["build"], "max_context": 8000}
            for name in ids
        ],
        "blocks.json": [
            {"source": name, "priority": 1, "content": "A fact. " * 20} for name in ids
        ],
        "findings.json": {
            "schema": "hpp.findings/v1",
            "lens": "deletion",
            "subject_sha256": digest,
            "inspected": ids,
            "findings": [{**finding, "file": name} for name in ids],
        },
        "cited.md": "".join(f"It took 3 days [ID:{name}].\n" for name in ids),
        "sources.json": [{"id": name, "text": "It took 3 days."} for name in ids],
        "retrieval.json": {
            "schema": "hpp.retrieval-suite/v1",
            "version": "1",
            "k": 5,
            "cases": [
                {"id": name, "query": name, "relevant": ids[:2], "results": ids[:10]}
                for name in ids
            ],
        },
        "decision.json": record,
        "decisions.json": {
            "schema": "hpp.decision-suite/v1",
            "question": question,
            "confidence_floor": 0.8,
            "cases": [
                {"id": name, "state": "state", "expected": "high", "record": record} for name in ids
            ],
        },
        "suite.json": {
            "version": "1",
            "name": "replayed",
            "cases": [{"id": name, "runner": "replay", "outcomes": [True] * 3} for name in ids],
        },
        "lanes.json": [
            {"id": name, "territory": [f"src/{name}"], "exclusive": True, "heartbeat_at": 990}
            for name in ids
        ],
        "monitors.json": [{"id": name, **monitor} for name in ids],
    }
