"""A worker: takes one agent's queued tasks, oldest first, and gives each a turn."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from hpp.app import delegation, roster, rules, stopping
from hpp.app.project import Project
from hpp.app.tasks import TaskStatus, lease_of, prompt_of, status_of, turns_of
from hpp.app.turns import depth_of, may_write, require_depth, take_turn
from hpp.errors import Refusal
from hpp.evidence.process import cancel_on_signals
from hpp.protocol import tasks
from hpp.protocol.frozen import evolve
from hpp.protocol.tasks import Task
from hpp.store import locks
from hpp.store.races import decides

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
    with ExitStack() as lease:
        with project.log.writable(), locks.exclusive(project.lock_path("queue")):
            if not (task := _next(project, agent)):
                return None
            lease.enter_context(locks.exclusive(lease_of(project, task)))
        progress(_status(project, task))
        refusal = _take_turn(project, task, stop)
    close_task(project, task.key, refusal)
    progress(status := _status(project, task))
    return status


@decides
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


def _next(project: Project, agent: str) -> Task | None:
    """The oldest that is queued, and that no running task is in the way of."""
    # Leases first: the log that is read next then shows how every task without one ended.
    leases = Path(project.lock_path("")).glob("task-*")
    held = {path.name for path in leases if locks.is_held(str(path))}
    with project.log.read() as ledger:
        running = [task for name in held if (task := ledger.get(Task, name))]
        for task in ledger.scan(Task, tasks.OPEN):
            if task.agent != agent or not (task.read_only or may_write(project)):
                continue
            state, _ = tasks.standing(task, turns_of(ledger, task), task.key in held)
            if state == "queued" and not any(_clash(project, task, each) for each in running):
                return task
    return None


def _clash(project: Project, task: Task, running: Task) -> bool:
    """One writer to a worktree. A task above this one may be waiting for it, so does not count."""
    if (task.read_only and running.read_only) or running.owner in task.above:
        return False
    one, other = (
        delegation.worktree_around(project, t.folder) or t.folder for t in (task, running)
    )
    return one == other


def _take_turn(project: Project, task: Task, stop: threading.Event) -> str:
    """Returns why the task may not run, if the rules or the folder changed while it waited."""
    with project.log.read() as ledger:
        config = rules.in_force(project, ledger)
        # A cancel that came before the lease asked nobody to stop.
        if (ledger.get(Task, task.key) or task).ended:
            return ""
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
