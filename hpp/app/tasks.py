"""Putting tasks on the queue, and following them."""

import time
from collections import deque
from collections.abc import Sequence
from typing import TypedDict, get_args

from hpp.app import delegation, rules, stopping
from hpp.app.checking import AUTO
from hpp.app.project import Project
from hpp.app.turns import answer_of, keep_text
from hpp.errors import refuse
from hpp.protocol import tasks
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger, suggestion
from hpp.protocol.routing import Need
from hpp.protocol.tasks import FINAL, State, Task
from hpp.protocol.turns import Turn
from hpp.repo.snapshot import snapshot
from hpp.store import locks
from hpp.store.races import decides

_POLL_SECONDS = 0.1
_SUMMARY_CHARACTERS = 60


class TaskStatus(TypedDict):
    id: str
    state: State
    why: str
    agent: str
    summary: str
    folder: str
    read_only: bool
    time: str
    depth: int
    # The turn that dispatched it, and its own turns, oldest first.
    parent: str | None
    turns: list[str]
    next: str


class ShownTask(TaskStatus):
    prompt: str
    answer: str | None
    rationale: list[str]
    # Whether secret-shaped text was taken out of the prompt. The agent gets what is stored.
    scrubbed: bool


class Dispatched(ShownTask):
    duplicate: bool


def dispatch_task(
    project: Project,
    prompt: str,
    agent: str = AUTO,
    *,
    folder: str = "",
    read_only: bool = False,
    capabilities: Sequence[str] = (),
    risk: str = "low",
    again: bool = False,
) -> Dispatched:
    """Queue a task. Unless `again`, one that is there already is returned in its place."""
    with project.log.read() as ledger:
        config, caller = rules.in_force(project, ledger), delegation.caller_of(project, ledger)
    need = Need("" if read_only else "maker", tuple(capabilities), risk=risk, wording=prompt)
    choice = delegation.delegate(project, config, caller, agent, need, prompt)
    folder = delegation.allowed_folder(project, config, folder)
    task = Task(
        0,
        choice.agent.name,
        *keep_text(project, prompt),
        folder,
        read_only=read_only,
        parent=caller.turn,
        depth=caller.depth,
        above=caller.owners,
        rationale=choice.rationale if agent == AUTO else (),
    )
    name, duplicate = _queue(project, task, again)
    return {**show_task(project, name), "duplicate": duplicate}


def show_task(project: Project, task: str) -> ShownTask:
    with project.log.read() as ledger:
        found = _named(ledger, task)
        status, turns = status_of(project, ledger, found), turns_of(ledger, found)
    return {
        **status,
        "prompt": prompt_of(project, found),
        "answer": (answer_of(project, turns[-1]) if turns else "") or None,
        "rationale": list(found.rationale),
        "scrubbed": found.prompt_blob != found.prompt_sha256,
    }


def latest_task(project: Project, agent: str = "") -> ShownTask:
    """The newest task that the caller dispatched: not one that such a task's agent passed on."""
    with project.log.read() as ledger:
        task = tasks.newest(ledger, tasks.sent_by(project.environment.get("HPP_TURN", ""), agent))
    if not task:
        message = "no task has been dispatched" + (f" to {agent}" if agent else "")
        raise refuse("no-task", message, "hpp task list")
    return show_task(project, task.key)


def list_tasks(
    project: Project, *, agent: str = "", state: str = "", limit: int = 20
) -> dict[str, list[TaskStatus]]:
    """The newest `limit` of those that fit, oldest first."""
    if state not in ("", *get_args(State)):
        message = f"{state!r} is not one of {', '.join(get_args(State))}"
        raise refuse("usage", message, "hpp task list --help")
    with project.log.read() as ledger:
        after = -1 if agent or state else ledger.count(Task) - limit
        found = ledger.scan(Task, tasks.OPEN if state and state not in FINAL else None, after)
        fitting = (
            task
            for task in found
            if agent in ("", task.agent) and (not state or state_of(project, ledger, task) == state)
        )
        return {"tasks": [status_of(project, ledger, each) for each in deque(fitting, limit)]}


def wait_for_task(project: Project, task: str, timeout: float | None = None) -> ShownTask:
    """Until it has ended, or the time is up."""
    began = time.monotonic()
    while (shown := show_task(project, task))["state"] not in FINAL:
        if timeout is not None and time.monotonic() - began >= timeout:
            break
        time.sleep(_POLL_SECONDS)
    return shown


@decides
def cancel_task(project: Project, task: str) -> ShownTask:
    """A turn under way is ended. What it has written stays."""
    with project.log.write() as writer:
        found = _named(writer.ledger, task)
        state = state_of(project, writer.ledger, found)
        if state in ("done", "failed"):
            raise refuse("task-ended", f"{found.key} has ended", f"hpp task show {found.key}")
        if state != "cancelled":
            writer.add(tasks.TaskEnded(found.key, "cancelled"), actor=project.anonymous())
    if locks.is_held(lease_of(project, found)):
        stopping.ask_to_stop(project, found.key)
    return show_task(project, task)


def lease_of(project: Project, task: Task) -> str:
    """A lock like the one on an item that `hpp run` drives: it ends with the worker's process."""
    return project.lock_path(task.key)


def prompt_of(project: Project, task: Task) -> str:
    return project.log.blobs.get(task.prompt_blob).decode()


def turns_of(ledger: Ledger, task: Task) -> list[Turn]:
    return list(ledger.scan(Turn, task.owner))


def state_of(project: Project, ledger: Ledger, task: Task) -> State:
    return task.ended or _standing(project, task, turns_of(ledger, task))[0]


def status_of(project: Project, ledger: Ledger, task: Task) -> TaskStatus:
    turns = turns_of(ledger, task)
    state, why = _standing(project, task, turns)
    commands = {
        "queued": f"hpp worker {task.agent} --once",
        "running": f"hpp task wait {task.key}",
        "awaiting-person": f"hpp agent turn {turns[-1].id if turns else ''}",
        "failed": f"hpp agent probe {task.agent}",
    }
    return {
        "id": task.key,
        "state": state,
        "why": why,
        "agent": task.agent,
        "summary": " ".join(prompt_of(project, task)[:1000].split())[:_SUMMARY_CHARACTERS],
        "folder": task.folder,
        "read_only": task.read_only,
        "time": task.time,
        "depth": task.depth,
        "parent": task.parent or None,
        "turns": [each.id for each in turns],
        "next": commands.get(state, "hpp task list"),
    }


def _standing(project: Project, task: Task, turns: list[Turn]) -> tuple[State, str]:
    return tasks.standing(task, turns, locks.is_held(lease_of(project, task)))


def _named(ledger: Ledger, name: str) -> Task:
    if task := ledger.get(Task, f"task-{name}" if name.isdecimal() else name):
        return task
    hint = suggestion(ledger, Task, name)
    raise refuse("unknown-task", f"there is no task {name!r}{hint}", "hpp task latest")


@decides
def _queue(project: Project, task: Task, again: bool) -> tuple[str, bool]:
    with rules.writing(project) as writer:
        if not again and (twin := _twin(project, writer.ledger, task)):
            return twin.key, True
        task = evolve(task, number=writer.ledger.count(Task) + 1)
        writer.add(tasks.TaskQueued(task), actor=project.anonymous())
    return task.key, False


def _twin(project: Project, ledger: Ledger, task: Task) -> Task | None:
    """The same errand, if it is still open or the files are as its turn left them."""
    twin = tasks.newest(ledger, task.errand)
    if not twin or (state := state_of(project, ledger, twin)) in ("failed", "cancelled"):
        return None
    left = turns_of(ledger, twin)[-1].tree_after if state == "done" else ""
    worktree = delegation.worktree_around(project, task.folder)
    return None if left and worktree and snapshot(worktree).tree != left else twin
