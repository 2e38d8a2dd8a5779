"""Starting a run of a flow, and going on with one."""

import shlex
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import count
from typing import Any

from hpp import text
from hpp.app import flow_catalog, flow_runs, flow_views, rules
from hpp.app.flow_catalog import Loaded
from hpp.app.flow_engine import Asker, Engine, Progress
from hpp.app.flow_seating import Seating, panel_of, panel_seats
from hpp.app.flow_views import Run
from hpp.app.flow_work import Builtins
from hpp.app.project import Project
from hpp.app.turns import depth_of, require_depth, require_writer
from hpp.errors import refuse
from hpp.evidence.process import cancel_on_signals
from hpp.evidence.standby import Standby
from hpp.formats.flow_file import MOST_ROUNDS
from hpp.protocol import canonical
from hpp.protocol.flows import FlowRun, FlowStarted
from hpp.protocol.frozen import Frozen, evolve
from hpp.protocol.ledger import Ledger
from hpp.protocol.steps import Seat
from hpp.repo.locate import Worktree, worktree_named
from hpp.repo.snapshot import snapshot
from hpp.store.races import decides


class Sitting(Frozen):
    """All that one start or resumption goes by."""

    loaded: Loaded
    inputs: dict[str, Any]
    panel: Sequence[Seat]
    worktree: Worktree
    wishes: Mapping[str, str]
    rounds: int = 0
    earlier: FlowRun | None = None
    redo: Collection[str] = ()
    item: str = ""
    other_than: Sequence[str] = ()


def run_flow(
    project: Project,
    flow: str,
    inputs: Mapping[str, Any] | None = None,
    *,
    seats: Mapping[str, str] | None = None,
    panel: str = "",
    roles: Sequence[str] = (),
    size: int = 0,
    rounds: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Run:
    """Returns when nothing more can be asked. A step's failure is in the result, not raised."""
    if rounds > MOST_ROUNDS:
        raise refuse("usage", f"the most rounds are {MOST_ROUNDS}", "hpp flow run --help")
    loaded = flow_catalog.load(project, flow)
    fix = shlex.join(["hpp", "flow", "validate", flow])
    given = flow_catalog.inputs_for(loaded.flow, inputs or {}, fix)
    chosen = panel_of(loaded.flow, panel, roles)
    on_panel = panel_seats(loaded.flow, chosen, given, size)
    sitting = Sitting(loaded, given, on_panel, project.here, seats or {}, rounds or chosen.rounds)
    return flow_views.view(project, sit(project, sitting, jobs, progress, cancel))


def resume_flow(
    project: Project,
    run: str | None = None,
    inputs: Mapping[str, Any] | None = None,
    *,
    seats: Mapping[str, str] | None = None,
    redo: Collection[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> Run:
    """Reads the flow's file again. Reuses a turn whose step, inputs and tree are unchanged."""
    with project.log.read(fresh=True) as ledger:
        old = flow_runs.run_named(ledger, run)
    status = f"hpp flow status {old.id}"
    if old.item:
        message = f"{old.id} is the checker of {old.item}, and goes on as its review"
        raise refuse("wrong-command", message, f"hpp review {old.item} --agent council")
    if not (worktree := worktree_named(project.here, old.worktree)):
        raise refuse("worktree-gone", f"the worktree of {old.id} is gone", status)
    loaded = flow_catalog.load(project, old.source or old.name)
    flow = loaded.flow
    for name in set(redo) - flow.by_id.keys():
        hint = text.suggestion(name, list(flow.by_id))
        raise refuse("unknown-step", f"there is no step {name!r}{hint}", status)
    known = {*flow.state, *(name for step in flow.steps for name in step.args)}
    kept = {k: v for k, v in flow_runs.stored(project, old.inputs_blob).items() if k in known}
    given = flow_catalog.inputs_for(flow, kept | dict(inputs or {}), status)
    panel = [each.seat for each in old.seats if each.seat.on_panel] or panel_seats(
        flow, panel_of(flow, "", ()), given, 0
    )
    sitting = Sitting(loaded, given, panel, worktree, seats or {}, old.rounds, old, redo)
    return flow_views.view(project, sit(project, sitting, jobs, progress, cancel))


def sit(
    project: Project,
    sitting: Sitting,
    jobs: int | None = None,
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
) -> flow_runs.Replay:
    flow, config = sitting.loaded.flow, flow_runs.config_of(project)
    require_depth(config, depth_of(project))
    if any(step.edits for step in flow.steps):
        require_writer(project)
    seating = Seating(project, config, flow, sitting.other_than)
    builtins = Builtins(config, sitting.worktree, seating.agents, project.environment)
    run = _prepared(project, sitting, seating, builtins)
    with ExitStack() as stack:
        stop = stack.enter_context(cancel_on_signals(cancel or threading.Event()))
        name = _begin(project, run, stack)
        (progress := progress or (lambda *_: None))(name, "started")
        standby = stack.enter_context(closing(Standby(sitting.worktree.top)))
        asker = Asker(builtins, sitting.loaded.written, f"flow {name}", progress, stop, standby)
        Engine(flow_runs.replayed(project, name), asker, jobs or flow.jobs, sitting.redo).drive()
        return flow_views.rest(project, name, interrupted=stop.is_set())


def _prepared(project: Project, sitting: Sitting, seating: Seating, builtins: Builtins) -> FlowRun:
    flow, old = sitting.loaded.flow, sitting.earlier
    seats = seating.fill([*sitting.panel, *flow.seats], sitting.wishes, old.seats if old else ())
    tree = snapshot(sitting.worktree).tree if flow.bound else ""
    basis = builtins.basis(flow, sitting.inputs, tree, old)
    with project.log.writable():
        blobs = [project.log.blobs.put(canonical.encode(each)) for each in (flow, sitting.inputs)]
    return FlowRun(
        old.id if old else "",
        flow.name,
        sitting.loaded.source,
        blobs[0],
        sitting.worktree.name,
        tree,
        seats,
        blobs[1],
        basis,
        sitting.rounds,
        sitting.item,
    )


@decides
def _begin(project: Project, run: FlowRun, stack: ExitStack) -> str:
    """Take the run's lock, then log the start: a started run with a free lock has been killed."""
    with ExitStack() as lock:
        if run.id:
            lock.enter_context(flow_runs.sole_writer(project, run.id))
        with rules.writing(project) as writer:
            if now := writer.ledger.get(FlowRun, run.id):
                run = evolve(run, number=now.number, began=now.began)
                run = evolve(run, blocked=now.blocked, writer=now.writer)
            else:
                run = evolve(run, id=_free_id(writer.ledger, run.name))
                lock.enter_context(flow_runs.sole_writer(project, run.id))
            writer.add(FlowStarted(run), actor=project.anonymous())
        stack.push(lock.pop_all())
    return run.id


def _free_id(ledger: Ledger, name: str) -> str:
    ids = (f"{name}-{number}" for number in count(ledger.count(FlowRun) + 1))
    return next(each for each in ids if not ledger.get(FlowRun, each))
