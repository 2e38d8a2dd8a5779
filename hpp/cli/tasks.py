from collections.abc import Mapping
from typing import Any, get_args

from hpp import text
from hpp.app import tasks
from hpp.app.project import Project
from hpp.app.working import work_queue
from hpp.cli import quantities, terminal
from hpp.cli.asking import add_need, add_prompt, prompt_in
from hpp.cli.parsing import Arguments, Parser, positive
from hpp.cli.replies import FAILED, Reply, lines, table
from hpp.protocol.tasks import State


def define_dispatch(parser: Parser) -> None:
    parser.runs(_dispatch, 'hpp dispatch "Rename total to subtotal" --agent codex')
    add_prompt(parser)
    parser.add_argument("--agent", default="auto", metavar="NAME", help="by default, routing picks")
    parser.add_argument("--folder", default="", metavar="DIR", help="by default, this worktree")
    add_need(parser)
    parser.flag("--read-only", "the agent may not change files")
    parser.flag("--again", "queue it even if it is a duplicate")
    parser.flag("--wait", "wait until a worker has ended it")


def define_worker(parser: Parser) -> None:
    parser.runs(_worker, "hpp worker codex --once")
    parser.add_argument("agent", metavar="AGENT")
    until = parser.add_mutually_exclusive_group()
    until.add_argument("--once", action="store_true", help="take one task at most")
    until.add_argument("--drain", action="store_true", help="stop when there is none to take")


def define_task(parser: Parser) -> None:
    listing = parser.command("list", "List the newest tasks", _list, "hpp task list")
    listing.add_argument("--state", default="", type=str.lower, choices=get_args(State))
    listing.add_argument("--limit", default=20, type=positive, metavar="N")
    latest = parser.command(
        "latest", "Show the task that you sent last", _latest, "hpp task latest"
    )
    for each in (listing, latest):
        each.add_argument("--agent", default="", metavar="NAME")
    show = parser.command("show", "Show a task and its answer", _show, "hpp task show task-1")
    wait = parser.command("wait", "Wait until a task has ended", _wait, "hpp task wait task-1")
    wait.add_argument("--timeout", type=quantities.seconds, metavar="SECONDS")
    cancel = parser.command("cancel", "End a task early", _cancel, "hpp task cancel task-1")
    for each in (show, wait, cancel):
        each.add_argument("task", metavar="TASK")


def _dispatch(given: Arguments) -> Reply:
    names = ("folder", "read_only", "capabilities", "risk", "again")
    with Project() as project:
        options = {name: getattr(given, name) for name in names}
        task = tasks.dispatch_task(project, prompt_in(given), given.agent, **options)
        notes = [
            "it is a duplicate, so nothing was queued: --again would" * task["duplicate"],
            "secret-shaped text was taken out of the prompt" * task["scrubbed"],
        ]
        if not given.wait:
            return _shown(task, *notes, *task["rationale"][-1:])
        terminal.tell(lines(_headline(task)))
        ended = tasks.wait_for_task(project, task["id"])
    return _shown({**task, **ended}, *notes, good=ended["state"] == "done")


def _worker(given: Arguments) -> Reply:
    with Project() as project:
        taken = work_queue(
            project,
            given.agent,
            once=given.once,
            drain=given.drain,
            progress=lambda task: terminal.tell(lines(_headline(task))),
        )
    unfinished = any(each["state"] in ("failed", "queued") for each in taken["tasks"])
    return Reply(taken, _table(taken["tasks"]) or "no task could be taken", FAILED * unfinished)


def _list(given: Arguments) -> Reply:
    with Project() as project:
        found = tasks.list_tasks(project, agent=given.agent, state=given.state, limit=given.limit)
    return Reply(found, _table(found["tasks"]) or "no tasks")


def _latest(given: Arguments) -> Reply:
    with Project() as project:
        task = tasks.latest_task(project, given.agent)
    return _shown(task, f"asked: {task['summary']}")


def _show(given: Arguments) -> Reply:
    with Project() as project:
        task = tasks.show_task(project, given.task)
    return _shown(task, f"asked: {task['summary']}")


def _wait(given: Arguments) -> Reply:
    with Project() as project:
        task = tasks.wait_for_task(project, given.task, given.timeout)
    return _shown(task, good=task["state"] == "done")


def _cancel(given: Arguments) -> Reply:
    with Project() as project:
        return _shown(tasks.cancel_task(project, given.task))


def _headline(task: Mapping[str, Any]) -> str:
    return f"{task['id']} for {task['agent']}: {task['state']}" + (
        f" ({task['why']})" if task["why"] else ""
    )


def _shown(task: Mapping[str, Any], *notes: str, good: bool = True) -> Reply:
    answer = text.block(task["answer"] or "").rstrip()
    parts = lines(_headline(task), *notes), answer, lines(f"next: {task['next']}")
    return Reply(
        task, ("\n\n" if answer else "\n").join(filter(None, parts)), 0 if good else FAILED
    )


def _table(found: list[tasks.TaskStatus]) -> str:
    def state(task: tasks.TaskStatus) -> str:
        return (
            f"queued: {task['why']}" if task["state"] == "queued" and task["why"] else task["state"]
        )

    rows = [(each["id"], each["agent"], state(each), each["summary"]) for each in found]
    return table(("TASK", "AGENT", "STATE", "PROMPT"), rows) if rows else ""
