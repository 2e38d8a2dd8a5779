"""A worker: takes one agent's queued tasks, oldest first, and gives each a turn."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from attrs import evolve

from hpp.app import delegation, roster, rules, stopping
from hpp.app.project import Project
from hpp.app.tasks import TaskStatus, is_local, lease_of, prompt_of, state_of, status_of, turns_of
from hpp.app.turns import depth_of, may_write, require_depth, take_turn
from hpp.errors import Refusal
from hpp.evidence.process import cancel_on_signals
from hpp.protocol import tasks
from hpp.protocol.ledger import Ledger
from hpp.protocol.tasks import Task
from hpp.store import locks

_IDLE_SECONDS = 0.3


def work_queue(
    project: Project,
    agent: str,
    *,
    once: bool = False,
    drain: bool = False,
    progress: Callable[[TaskStatus], None] | None = None,
    cancel: threading.Event | None = None,
) -> dict[str, list[TaskStatus]]:
    """Until stopped; with `drain`, until no task can be taken; with `once`, one task at most."""
    with project.log.read() as ledger:
        config = rules.in_force(project, ledger)
    roster.usable(config, agent)
    require_depth(config, depth_of(project))
    taken: list[TaskStatus] = []
    with cancel_on_signals(cancel or threading.Event()) as stop:
        while not stop.is_set():
            status = _work_on_next(project, agent, stop, progress or (lambda _: None))
            taken += [status] if status else []
            if once or (drain and not status):
                break
            if not status:
                stop.wait(_IDLE_SECONDS)
    return {"tasks": taken}


def _work_on_next(
    project: Project, agent: str, stop: threading.Event, progress: Callable[[TaskStatus], None]
) -> TaskStatus | None:
    with project.log.read() as ledger:
        if not _next(project, ledger, agent):
            return None
    with ExitStack() as lease:
        with project.log.write() as writer:
            if not (task := _next(project, writer.ledger, agent)):
                return None
            # Only a reader's glance can be in the way: workers take leases under the log's lock.
            lease.enter_context(locks.exclusive(lease_of(project, task)))
        progress(_status(project, task))
        refusal = _take_turn(project, task, stop)
    close_task(project, task.key, refusal)
    progress(status := _status(project, task))
    return status


def close_task(project: Project, name: str, refusal: str = "") -> None:
    """Take a task off the queue, if it has come to an end."""
    with project.log.write() as writer:
        task = writer.ledger.get(Task, name)
        assert task
        state, why = tasks.standing(task, turns_of(writer.ledger, task), False)
        state, why = ("failed", refusal) if refusal else (state, why)
        if state in tasks.FINAL and not task.ended:
            writer.add(tasks.TaskEnded(name, state, why), actor=project.anonymous())
    if state in tasks.FINAL:
        Path(lease_of(project, task)).unlink(missing_ok=True)


def _status(project: Project, task: Task) -> TaskStatus:
    with project.log.read() as ledger:
        return status_of(project, ledger, ledger.get(Task, task.key) or task)


def _next(project: Project, ledger: Ledger, agent: str) -> Task | None:
    """The oldest that is queued, and that no running task is in the way of."""
    held = (path.name for path in Path(project.lock_path("")).glob("task-*"))
    leased = filter(None, (ledger.get(Task, name) for name in held))
    running = [task for task in leased if locks.is_held(lease_of(project, task))]
    for task in ledger.scan(Task, tasks.OPEN):
        fit = task.agent == agent and (task.read_only or may_write(project))
        if not fit or not is_local(project, task):
            continue
        free = not any(_clash(project, task, other) for other in running)
        if free and state_of(project, ledger, task) == "queued":
            return task
    return None


def _clash(project: Project, task: Task, running: Task) -> bool:
    """One writer to a worktree. A task above this one may be waiting for it, so does not count."""
    if (task.read_only and running.read_only) or running.owner in task.above:
        return False
    one, other = (delegation.worktree_of(project, t.folder) or t.folder for t in (task, running))
    return one == other


def _take_turn(project: Project, task: Task, stop: threading.Event) -> str:
    """Returns why the task may not run, if the rules or the folder changed while it waited."""
    with project.log.read() as ledger:
        config = rules.in_force(project, ledger)
    agent = roster.usable(config, task.agent)
    depth = max(task.depth, depth_of(project))
    try:
        require_depth(config, depth)
        folder = delegation.allowed_folder(project, config, task.folder)
    except Refusal as refusal:
        return str(refusal)
    prompt, write = prompt_of(project, task), not task.read_only
    question = delegation.question_in(project, folder, agent, prompt, task.owner, write=write)
    question = evolve(question, depth=depth, parent=task.parent, variables={"HPP_TASK": task.key})
    with stopping.stoppable(project, task.key, stop) as cancel:
        take_turn(project, config, agent, question, cancel=cancel)
    return ""
