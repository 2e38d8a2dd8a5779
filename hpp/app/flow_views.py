"""Where runs stand. All but the listings is derived from the turns each time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from hpp import text
from hpp.app import flow_runs
from hpp.app.flow_runs import Replay
from hpp.app.project import Project
from hpp.errors import Unmet, listing, refuse, require
from hpp.protocol import council, flow_gates
from hpp.protocol.expressions import within
from hpp.protocol.flows import FlowArchived, FlowRested, FlowRun
from hpp.protocol.frozen import evolve
from hpp.protocol.replies import Reply
from hpp.protocol.schedule import Schedule
from hpp.protocol.steps import RELEASE
from hpp.protocol.turns import Turn
from hpp.store.races import decides

STATE_SCHEMA = "hpp.flow-state/v1"


class Run(TypedDict):
    id: str
    flow: str
    # running, interrupted, complete, waiting (for an answer by hand), partial or blocked.
    status: str
    # The flow's own word for where it is, or else the status.
    phase: str
    # It is complete, its first gate holds, and no gate lacks an approval.
    ok: bool
    began: str
    tree: str
    stale: bool
    missing: list[str]
    seats: list[dict[str, Any]]
    steps: list[dict[str, Any]]
    state: dict[str, Any]
    gates: dict[str, dict[str, Any]]
    unmet: list[dict[str, str]]
    council: dict[str, Any] | None
    next: str


def flow_status(
    project: Project, run: str | None = None, *, answers: bool = False, gate: str | None = None
) -> Run:
    """With `gate`, refuses unless that gate holds. Every flow has the gate `complete`."""
    replay = flow_runs.replayed(project, run)
    found = view(project, replay, answers=answers)
    gates = {"complete": {"unmet": found["unmet"]}} | found["gates"]
    if gate is not None and gate not in gates:
        message = f"{found['flow']} has no gate {gate!r}. It has {text.listed(list(gates))}"
        raise refuse("unknown-gate", message, f"hpp flow status {found['id']}")
    require(Unmet(**each) for each in (gates[gate]["unmet"] if gate is not None else ()))
    return found


def view(project: Project, replay: Replay, *, answers: bool = False) -> Run:
    schedule, run, tree = replay.schedule, replay.run, flow_runs.present_tree(project, replay)
    unmet, gates = list(flow_gates.incomplete(schedule)), _gates(project, replay, tree)
    status = _status(schedule)
    if flow_runs.is_running(project, run.id):
        status = "running"
    elif unmet and run.rested in ("", "interrupted"):
        status = "interrupted"
    doubts = [each for lacks in gates.values() for each in lacks]
    objections = [each for each in doubts if each.code == flow_gates.NOT_APPROVED]
    lacking = [*unmet, *next(iter(gates.values()), ()), *objections]
    result = result_of(replay)
    return {
        "id": run.id,
        "flow": run.name,
        "status": status,
        "phase": _phase(schedule, gates) or status,
        "ok": not lacking,
        "began": run.began,
        "tree": replay.transcript.tree,
        "stale": tree != replay.transcript.tree,
        "missing": list(_missing(schedule)),
        "seats": [
            {"name": s.seat.name, "role": s.seat.role, "agent": s.agent, "model": s.model}
            | {"family": s.family, "manual": s.manual}
            for s in run.seats
        ],
        "steps": [
            {"id": name, "status": course.status, "stop": course.stop}
            | {"turns": [_turn(each, answers) for one in course.rounds() for each in one]}
            for name, course in schedule.courses.items()
        ],
        "state": schedule.state(),
        "gates": {
            name: {"holds": not lacks, "unmet": listing(lacks)} for name, lacks in gates.items()
        },
        "unmet": listing(unmet),
        "council": result,
        "next": _next(schedule, status, lacking, doubts, result),
    }


def result_of(replay: Replay) -> dict[str, Any] | None:
    return council.result_of(replay.schedule, replay.transcript.tree) if replay.flow.votes else None


def rest(project: Project, name: str, *, interrupted: bool = False) -> Replay:
    """Log where the run has got to, for the listings, and seal a council's result."""
    replay = flow_runs.replayed(project, name)
    schedule = replay.schedule
    status = _status(schedule)
    status = "interrupted" if interrupted and status != "complete" else status
    phase = _phase(schedule, _gates(project, replay, replay.transcript.tree))
    seal = result["seal"] if (result := result_of(replay)) else ""
    project.log.record(FlowRested(name, status, phase, seal), actor=project.anonymous())
    schedule.run = evolve(schedule.run, rested=status, phase=phase, seal=seal)
    return replay


def flow_state(project: Project, run: str | None = None) -> dict[str, Any]:
    """state.json, as `manifest/schemas/state.json` describes it."""
    replay = flow_runs.replayed(project, run)
    return state_of(replay, view(project, replay))


def state_of(replay: Replay, found: Run) -> dict[str, Any]:
    gates, claimed = found["gates"], [gate for gate in replay.flow.gates if gate.claim]
    shown = {key: value for key, value in found.items() if key not in ("state", "council", "steps")}
    return {
        "schema": STATE_SCHEMA,
        **shown,
        "artifacts": [turn for step in found["steps"] for turn in step["turns"]],
        "true_triparty_ready": False,
        "release_ready": bool(claimed) and RELEASE in gates and gates[RELEASE]["holds"],
        **{gate.claim: gates[gate.name]["holds"] for gate in claimed},
    }


def list_runs(project: Project, archived: bool = False) -> dict[str, list[dict[str, Any]]]:
    """Newest first, each as it last came to rest. `archived` includes those that are."""
    with project.log.read() as ledger:
        runs = [run for run in ledger.scan(FlowRun) if archived or not run.archived]
    return {"runs": [_row(project, run) for run in reversed(runs)]}


def run_stats(project: Project) -> dict[str, list[dict[str, Any]]]:
    """For each flow, over all of its runs. Only turns that asked an agent are counted."""
    rows: dict[str, list[dict[str, Any]]] = {}
    turns: dict[str, list[Turn]] = {}
    with project.log.read() as ledger:
        for run in ledger.scan(FlowRun):
            rows.setdefault(run.name, []).append(_row(project, run))
            asked = ledger.scan(Turn, run.owner)
            turns.setdefault(run.name, []).extend(
                t for t in asked if t.actor.agent or t.origin == "injected"
            )
    return {
        "flows": [
            {
                "flow": name,
                "runs": len(rows[name]),
                "phases": dict(Counter(row["phase"] for row in rows[name])),
                "turns": len(own),
                "failed": sum(turn.outcome != "answered" for turn in own),
                "injected": sum(turn.origin == "injected" for turn in own),
                "seconds": round(sum(turn.seconds for turn in own), 1),
                "tokens": sum(turn.input_tokens + turn.output_tokens for turn in own),
            }
            for name, own in turns.items()
        ]
    }


@decides
def archive_runs(
    project: Project, runs: Sequence[str] = (), *, keep: int | None = None
) -> dict[str, Any]:
    """Takes runs out of the listing and deletes nothing. `keep` spares only the newest so many."""
    with project.log.write() as writer:
        chosen = [flow_runs.run_named(writer.ledger, name).id for name in runs]
        if running := [name for name in chosen if flow_runs.is_running(project, name)]:
            message = f"{running[0]} is running"
            raise refuse("already-running", message, f"hpp flow status {running[0]}")
        if keep is not None:
            older = [run.id for run in writer.ledger.scan(FlowRun) if not run.archived][::-1][keep:]
            chosen += [name for name in older if not flow_runs.is_running(project, name)]
        for name in (archived := list(dict.fromkeys(chosen))):
            writer.add(FlowArchived(name), actor=project.anonymous())
    return {"archived": archived, "next": "hpp flow runs --all"}


def diff_runs(project: Project, first: str, second: str) -> dict[str, Any]:
    """Every field in which two runs differ. One that a run lacks is null there."""
    replays = [flow_runs.replayed(project, name) for name in (first, second)]
    one, other = (dict(_leaves("", _fields(replay))) for replay in replays)
    differences = [
        {"field": name, "a": one.get(name), "b": other.get(name)}
        for name in one | other
        if repr(one.get(name)) != repr(other.get(name))
    ]
    a, b = (replay.run.id for replay in replays)
    return {"a": a, "b": b, "same": not differences, "differences": differences}


def _fields(replay: Replay) -> dict[str, Any]:
    schedule, result = replay.schedule, result_of(replay) or {}
    return {
        "flow": replay.run.name,
        "definition": replay.run.flow_blob,
        "tree": replay.transcript.tree,
        "status": _status(schedule),
        "seats": {each.seat.name: f"{each.agent} {each.model}" for each in replay.run.seats},
        "state": schedule.inputs | schedule.state(),
        "steps": {name: course.status for name, course in schedule.courses.items()},
        "answers": {
            reply.slot.key: reply.value
            for reply in schedule.replies()
            # What a step writes is compared as state.
            if reply.slot.step.do != "files" and not reply.slot.step.writes
        },
        "council": {key: result.get(key) for key in ("choice", "stop", "escalate")},
    }


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list) and value:
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{name}.{key}" if name else str(key), each)
    elif value not in ({}, []):
        yield name, value


def _gates(project: Project, replay: Replay, tree: str) -> dict[str, list[Unmet]]:
    schedule, gates = replay.schedule, replay.flow.gates
    releases = any(gate.name == RELEASE for gate in gates)
    alike = flow_runs.turns_alike(project, replay.run) if releases else ()
    earlier = list(flow_gates.replaced(schedule, replay.transcript, alike))
    return {gate.name: flow_gates.unmet(gate, schedule, tree, earlier) for gate in gates}


def _phase(schedule: Schedule, gates: dict[str, list[Unmet]]) -> str:
    return schedule.phase({name: not lacks for name, lacks in gates.items()})


def _status(schedule: Schedule) -> str:
    codes = {each.code for each in flow_gates.incomplete(schedule)}
    if "blocked" in codes or not codes:
        return "blocked" if codes else "complete"
    return "waiting" if codes - {"held"} == {"awaiting-answer"} else "partial"


def _missing(schedule: Schedule) -> Iterator[str]:
    replies = list(schedule.replies())
    for seated in schedule.run.seats:
        own = [reply for reply in replies if reply.slot.seated == seated]
        unseated = not (own or seated.agent or seated.manual)
        if unseated or any(reply.status in ("failed", "missing") for reply in own):
            yield str(seated)


def _turn(reply: Reply, with_answer: bool) -> dict[str, Any]:
    turn, seated = reply.turn, reply.slot.seated
    who = turn.actor if turn else seated
    verdict = within(reply.value, ("verdict",)) if reply.slot.step.output == "verdict" else None
    return {
        "key": reply.slot.key,
        "seat": seated.seat.name if seated else "",
        "status": reply.status,
        "why": reply.why,
        "agent": who.agent if who else "",
        "model": (turn and turn.model_served) or (who.model if who else ""),
        "family": who.family if who else "",
        "origin": turn.shown_origin if turn else "",
        "provenance": turn.provenance if turn else "",
        "verdict": verdict,
        "seconds": turn.seconds if turn else 0,
        "answer_sha256": turn.answer_sha256 if turn else "",
        "saw": list(turn.saw) if turn else [],
    } | ({"answer": reply.text} if with_answer else {})


def _next(
    schedule: Schedule,
    status: str,
    lacking: list[Unmet],
    doubts: list[Unmet],
    result: dict[str, Any] | None,
) -> str:
    name = schedule.run.id
    if status == "running":
        return f"hpp flow status {name}"
    if status != "blocked" and any(reply.status == "pending" for reply in schedule.replies()):
        return f"hpp flow resume {name}"
    if mendable := [*lacking, *(each for each in doubts if each.code == "tree-changed")]:
        return mendable[0].fix
    if within(result, ("ruling", "answer", "plan")) and not within(result, ("escalate",)):
        return f"hpp deliberate plan {name}"
    by_hand = any(each.manual for each in schedule.run.seats)
    return f"hpp flow export {name}" if by_hand else f"hpp flow status {name} --answers"


def _row(project: Project, run: FlowRun) -> dict[str, Any]:
    running = not run.rested and flow_runs.is_running(project, run.id)
    status = run.rested or ("running" if running else "interrupted")
    return {"id": run.id, "flow": run.name, "status": status, "phase": run.phase or status} | {
        "began": run.began,
        "item": run.item,
        "archived": run.archived,
    }
