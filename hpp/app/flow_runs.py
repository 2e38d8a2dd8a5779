"""A run as the log has it: finding it, replaying it, and being its only writer."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

from hpp import text
from hpp.app import liveness, rules
from hpp.app.project import Project
from hpp.app.turns import answer_of
from hpp.errors import refuse
from hpp.formats import step_answers
from hpp.protocol import canonical
from hpp.protocol.config import Config
from hpp.protocol.flows import FlowRun
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import clone_of
from hpp.protocol.replies import Transcript
from hpp.protocol.schedule import Schedule
from hpp.protocol.steps import Flow
from hpp.protocol.turns import Turn
from hpp.repo.locate import worktree_named
from hpp.repo.snapshot import snapshot
from hpp.store import locks


class Replay(NamedTuple):
    """A run's turns, and its schedule as far as they take it."""

    schedule: Schedule
    transcript: Transcript

    @property
    def run(self) -> FlowRun:
        return self.schedule.run

    @property
    def flow(self) -> Flow:
        return self.schedule.flow


def run_named(ledger: Ledger, name: str | None) -> FlowRun:
    """By its id. A flow's name stands for its newest run, and no name for the newest of all."""
    if name and (run := ledger.get(FlowRun, name)):
        if clone_of(run.worktree):
            message = f"{name} ran in another clone, and its prompts and answers stay there"
            raise refuse("other-clone", message, "hpp flow runs")
        return run
    runs = [run for run in ledger.scan(FlowRun) if not clone_of(run.worktree)]
    if fitting := [run for run in runs if name in (None, run.name) and not run.archived]:
        return fitting[-1]
    if name is None:
        raise refuse("unknown-run", "there is no run of a flow", "hpp flow list")
    hint = text.suggestion(name, [run.id for run in runs])
    raise refuse("unknown-run", f"there is no run {name!r}{hint}", "hpp flow runs --all")


def replayed(project: Project, name: str | None) -> Replay:
    with project.log.read() as ledger:
        return replay_in(project, ledger, run_named(ledger, name))


def replay_in(project: Project, ledger: Ledger, run: FlowRun) -> Replay:
    flow = canonical.structure(stored(project, run.flow_blob), Flow)
    turns = list(ledger.scan(Turn, run.owner))
    return replay_of(project, flow, run, stored(project, run.inputs_blob), turns)


def replay_of(
    project: Project,
    flow: Flow,
    run: FlowRun,
    inputs: dict[str, Any],
    turns: Sequence[Turn],
    unlogged: Mapping[str, str] | None = None,
) -> Replay:
    """`unlogged` has the answers of turns that are only being tried, by their ids."""

    def text_of(turn: Turn) -> str:
        return (unlogged or {}).get(turn.id) or answer_of(project, turn)

    transcript = Transcript(run, turns, text_of, partial(step_answers.read, flow))
    return Replay(Schedule(flow, run, inputs, step_answers.closing).replay(transcript), transcript)


def turns_alike(project: Project, run: FlowRun) -> list[Turn]:
    """Those of any run that were asked under the definition and the inputs that this one has."""
    asked = run.flow_blob, run.inputs_blob
    with project.log.read() as ledger:
        return [
            turn
            for other in ledger.scan(FlowRun)
            if any((each.flow_blob, each.inputs_blob) == asked for each in other.briefs)
            for turn in ledger.scan(Turn, other.owner)
            if other.asked_at(turn.seq) == asked
        ]


def stored(project: Project, blob: str) -> Any:
    return json.loads(project.log.blobs.get(blob))


def config_of(project: Project) -> Config:
    with project.log.read() as ledger:
        return rules.in_force(project, ledger)


def present_tree(project: Project, replay: Replay) -> str:
    """That of the run's own worktree, never the caller's. Empty when there is none to compare."""
    worktree = worktree_named(project.here, replay.run.worktree) if replay.flow.bound else None
    return snapshot(worktree).tree if worktree else ""


def is_running(project: Project, run: str) -> bool:
    return locks.is_held(project.flow_lock(run))


def sole_writer(project: Project, run: str) -> AbstractContextManager[None]:
    return liveness.alone(project, project.flow_lock(run), run, f"hpp flow status {run}")
