"""The flows that can be run, and what one is given to run with."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypedDict

from hpp import text
from hpp.app.project import Project
from hpp.errors import Refusal, Unmet, require
from hpp.formats import flow_file, json_schemas
from hpp.protocol import canonical, graph
from hpp.protocol.frozen import evolve
from hpp.protocol.steps import Flow
from hpp.secrets import scrub, scrub_fields


class Described(TypedDict):
    name: str
    # Empty for a flow that does not ship with hpp.
    module: str
    description: str
    inputs: list[str]
    steps: int
    gates: list[str]
    commands: bool


class Validated(Described):
    valid: bool
    waves: list[list[str]]
    next: str


class Loaded(NamedTuple):
    """`flow` is scrubbed of secrets, and is what a run stores. Only `written` has them."""

    flow: Flow
    written: Flow
    source: str


def list_flows(project: Project | None = None) -> dict[str, list[Described]]:
    own = flow_file.in_project(project.here.top) if project else {}
    found = []
    for name, path in (own | flow_file.shipped()).items():
        try:
            flow = flow_file.load(path)
        except Refusal as refusal:
            flow = Flow(name, (), f"not valid: {refusal}")
        found.append(_described(evolve(flow, name=name), path))
    return {"flows": found}


def validate_flow(project: Project | None, flow: str) -> Validated:
    """Refuses with every fault that can be found without running anything."""
    loaded = flow_file.load(path := _located(project, flow), strict=True)
    waves = graph.waves({step.id: step.after for step in loaded.steps})
    inputs = (f"--input={name}=VALUE" for name in loaded.inputs())
    return {
        **_described(loaded, path),
        "valid": True,
        "waves": [list(wave) for wave in waves],
        "next": shlex.join(["hpp", "flow", "run", flow, *inputs]),
    }


def load(project: Project, name: str) -> Loaded:
    flow = flow_file.load(path := _located(project, name))
    source = "" if _module_of(path) else path
    if source:
        # Anyone can write a gate that asks for nothing, so only hpp's own may raise a flag.
        flow = evolve(flow, gates=tuple(evolve(gate, claim="") for gate in flow.gates))
    return Loaded(canonical.structure(scrubbed(canonical.plain(flow)), Flow), flow, source)


def inputs_for(flow: Flow, given: Mapping[str, Any], fix: str) -> dict[str, Any]:
    """Typed as the flow's state says, and scrubbed. Refuses with every fault."""
    schemas: dict[str, Any] = {name: {} for step in flow.steps for name in step.args}
    schemas |= {name: field.schema for name, field in flow.state.items()}
    inputs = {name: json_schemas.typed(value, schemas.get(name)) for name, value in given.items()}

    def faults() -> Iterator[Unmet]:
        for name, value in inputs.items():
            try:
                if name not in schemas:
                    hint = text.suggestion(name, list(schemas))
                    raise ValueError(f"{flow.name} has no field {name!r}{hint}")
                json_schemas.check(value, schemas[name], name)
                json.dumps(value, allow_nan=False)
            except (ValueError, TypeError) as error:
                yield Unmet("bad-input", str(error), fix)
        for name in flow.inputs():
            if inputs.get(name) in (None, ""):
                yield Unmet("missing-input", f"{flow.name} needs --input {name}=VALUE", fix)

    require(faults())
    return scrub_fields(canonical.plain(inputs))


def scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: scrubbed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [scrubbed(each) for each in value]
    return scrub(value) if isinstance(value, str) else value


def _located(project: Project | None, name: str) -> str:
    return flow_file.locate(name, ".", flow_file.in_project(project.here.top) if project else {})


def _module_of(path: str) -> str:
    return path.split(os.sep)[-3] if path in flow_file.shipped().values() else ""


def _described(flow: Flow, path: str) -> Described:
    return {
        "name": flow.name,
        "module": _module_of(path),
        "description": flow.description,
        "inputs": flow.inputs(),
        "steps": len(flow.steps),
        "gates": [gate.name for gate in flow.gates],
        "commands": any(step.run or step.edits for step in flow.steps),
    }
