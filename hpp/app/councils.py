"""A council's sealed result: showing it, checking it against the log, and acting on its plan."""

import json
import os
import shlex
from typing import Any, TypedDict

from hpp import text
from hpp.app import flow_runs, flow_views
from hpp.app.project import Project
from hpp.errors import Unmet, refuse, require
from hpp.formats import documents, flow_file
from hpp.protocol import canonical, events, flow_gates
from hpp.protocol.flows import FlowRun
from hpp.store import files

# The events that make the records of runs and of turns, and need no others to do so.
_OF_RUNS = frozenset(name for name in events.TYPES if name.startswith(("flow_", "turn_")))


class Verified(TypedDict):
    valid: bool
    run: str
    seal: str
    choice: str
    escalate: bool
    dissent: list[dict[str, Any]]


class Plan(TypedDict):
    run: str
    spec: str
    work: list[dict[str, Any]]
    next: str


def list_panels() -> dict[str, Any]:
    flow = flow_file.load(flow_file.shipped()["council"])
    panels = {
        name: [*(f"{role} for each option" for role in [panel.per_option] if role), *panel.roles]
        for name, panel in flow.panels.items()
    }
    return {"panels": panels, "roles": flow.roles}


def council_record(project: Project, run: str | None = None) -> dict[str, Any]:
    """Derived anew from the turns in the log."""
    return _result(flow_runs.replayed(project, run))


def verify_record(project: Project, record: str | None = None) -> Verified:
    """`record` is a file or a run. Refuses unless the log's turns give exactly that result.

    It does not show that the choice is a good one.
    """
    stated = documents.load(record) if record and os.path.isfile(record) else None
    if stated is not None and not (isinstance(stated, dict) and isinstance(stated.get("run"), str)):
        raise documents.bad_file(str(record), "it is not a council's record")
    ledger = project.log.replayed(_OF_RUNS)
    try:
        run = flow_runs.run_named(ledger, stated["run"] if stated else record)
        replay = flow_runs.replay_in(project, ledger, run)
    finally:
        ledger.close()
    derived, tally = canonical.plain(_result(replay)), f"hpp deliberate tally {run.id}"
    if stated and (
        keys := [key for key in derived | stated if derived.get(key) != stated.get(key)]
    ):
        message = f"the log gives another {text.listed(keys)} than {record} has"
        raise refuse("seal-broken", message, tally)
    require(flow_gates.incomplete(replay.schedule))
    if derived["seal"] != run.seal:
        message = f"the turns of {run.id} do not give a result that was sealed"
        raise refuse("seal-broken", message, f"hpp flow resume {run.id}")
    return {
        "valid": True,
        "run": run.id,
        "seal": run.seal,
        "choice": derived["choice"],
        "escalate": derived["escalate"],
        "dissent": derived["dissent"],
    }


def agreed_plan(project: Project, run: str | None = None, *, despite_split: bool = False) -> Plan:
    """Writes the judge's plan as a spec for `hpp run`. A grounded split is a person's to settle."""
    replay = flow_runs.replayed(project, run)
    result, name = _result(replay), replay.run.id
    gates = flow_views.view(project, replay)["gates"].values()
    require(
        [*flow_gates.incomplete(replay.schedule), *(Unmet(**u) for g in gates for u in g["unmet"])]
    )
    if not (plan := result["ruling"] and result["ruling"]["answer"].get("plan")):
        raise refuse("no-plan", f"the ruling of {name} has no plan", f"hpp deliberate tally {name}")
    if result["escalate"]:
        settle = f"hpp deliberate plan {name} --despite-split"
        if not despite_split:
            message = "positions that both cite evidence still oppose each other: a person decides"
            raise refuse("grounded-split", message, settle)
        project.require_person("Settling a council's split", settle)
    work = [_item(row, replay.run) for row in plan]
    path = f"{project.here.store}/plans/{name}.json"
    spec = {"description": f"The plan of {name}, sealed as {result['seal']}", "work": work}
    with project.log.writable():
        files.replace(path, json.dumps(spec, indent=2).encode(), durable=False)
    return {"run": name, "spec": path, "work": work, "next": shlex.join(["hpp", "run", path])}


def _item(row: dict[str, Any], run: FlowRun) -> dict[str, Any]:
    """With the run's number in each id, a judge's plan cannot rewrite an item that exists."""
    mark = f"-c{run.id.rpartition('-')[2]}"
    needs = [name + mark for name in row.get("depends_on", ())]
    return row | {"id": row["id"] + mark, "depends_on": needs}


def _result(replay: flow_runs.Replay) -> dict[str, Any]:
    if result := flow_views.result_of(replay):
        return result
    name = replay.run.id
    raise refuse("no-council", f"{name} is not a council", f"hpp flow status {name}")
