"""The tools. Each docstring is what a model reads, and each body is one call of `hpp.app`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from hpp.app import (
    browsing,
    checking,
    checkpoints,
    diagnosis,
    messages,
    overview,
    planning,
    progress,
    reviews,
    running,
    starting,
    tasks,
)
from hpp.app import evidence as evidences
from hpp.app.project import Project
from hpp.errors import refuse
from hpp.formats import findings_file
from hpp.mcp.calls import Call, Tool

Item = Annotated[str | None, Field(description="An item's id; may be left out where it is obvious")]
Lane = Annotated[str, Field(description="Your lane's name")]
Model = Annotated[str | None, Field(description="Your own model's id, truthfully")]
Count = Annotated[int | None, Field(gt=0, lt=10**9)]
Texts = list[str] | None
State = Literal["planned", "active", "evidenced", "checked", "approved", "verified", "cancelled"]
_FINDING = {
    "type": "object",
    "properties": {
        "claim": {"type": "string"},
        "severity": {"type": "string", "enum": ["high", "medium", "low"]},
        "file": {"type": "string"},
        "line": {"type": "integer"},
    },
    "required": ["claim"],
}
Findings = Annotated[list[Any] | None, Field(json_schema_extra={"items": _FINDING})]

# A host cuts off a long result, or spends its context on it.
_ROWS, _EVENTS, _OUTPUT_CHARACTERS = 100, 30, 8000


def status(project: Project, _: Call, item: str | None = None) -> object:
    """Where the work stands, why, and the next command. With `item`, that item alone."""
    return progress.status(project) if item is None else progress.item_status(project, item)


def resume(project: Project, _: Call, item: Item = None) -> object:
    """The one thing to do next, with the item's criteria, scope and findings. Call it first."""
    return progress.resume(project, item)


def work(
    project: Project,
    _: Call,
    action: Literal["list", "ready", "show", "add", "edit"] = "list",
    item: Item = None,
    title: str | None = None,
    accept: Annotated[Texts, Field(description="Acceptance criteria")] = None,
    after: Annotated[Texts, Field(description="Items that come first")] = None,
    scope: Annotated[Texts, Field(description="Globs of the files it may change")] = None,
    state: State | None = None,
    offset: Annotated[int, Field(ge=0)] = 0,
) -> object:
    """List items (by `state`, 100 from `offset`), list those ready to start, or show, add or edit
    one. An edit voids the item's verdicts."""
    if action in ("add", "edit"):
        if item is None:
            raise refuse("usage", f"{action} needs an item", f"hpp work {action} --help")
        if action == "edit":
            return planning.edit_work(
                project, item, title=title, accept=accept, after=after, scope=scope
            )
        return planning.add_work(
            project, item, title or "", accept=accept or (), after=after or (), scope=scope or ()
        )
    _only_with(
        "the action add or edit", "work", title=title, accept=accept, after=after, scope=scope
    )
    if action == "show" or item:
        shown = browsing.show_work(project, item)
        names = ("seq", "time", "type", "actor")
        return {
            **shown,
            "timeline": [{n: e[n] for n in names} for e in shown["timeline"][-_EVENTS:]],
        }
    items = browsing.list_work(project, state=state, ready=action == "ready")
    return {"items": items[offset : offset + _ROWS], "total": len(items)}


def start(
    project: Project,
    call: Call,
    item: Annotated[str | None, Field(description="Leave out to take the next ready one")] = None,
    model: Model = None,
    lane: Lane = "",
    worktree: Annotated[bool, Field(description="Work in a new worktree")] = False,
) -> object:
    """Claim an item. Then edit only inside its scope, in the `worktree` that the result names."""
    return starting.start(
        project, item, model=model, lane=lane, worktree=worktree, live=call.live, cancel=call.cancel
    )


def checkpoint(
    project: Project, call: Call, item: Item = None, note: str = "", lane: Lane = ""
) -> object:
    """Save the work so that it cannot be lost, run the checks, and offer it for review."""
    ran = checkpoints.checkpoint(
        project, item, lane=lane, note=note, live=call.live, cancel=call.cancel
    )
    return _with_failures(project, ran)


def evidence(
    project: Project,
    call: Call,
    item: Item = None,
    action: Literal["run", "show", "verify"] = "run",
    lane: Lane = "",
) -> object:
    """Run the project's declared checks on the item's files and record the result; `passed` says
    whether it is now evidenced. Or show the last run's output, or verify that it still holds."""
    if action == "verify":
        return evidences.verify_evidence(project, item)
    if action == "show":
        return _output_tails(project, item)
    ran = evidences.run_evidence(project, item, lane=lane, live=call.live, cancel=call.cancel)
    return _with_failures(project, ran)


def review(
    project: Project,
    call: Call,
    item: Item = None,
    lane: Lane = "",
    model: Model = None,
    verdict: Literal["pass", "fail", "withdraw", "unavailable"] | None = None,
    note: str = "",
    findings: Findings = None,
    agent: Annotated[str | None, Field(description="A declared checker, or auto")] = None,
) -> object:
    """Check another's work: call once to see the diff and evidence, then again with a `verdict`.
    You cannot judge work that you or your model's family made: give `agent` to have hpp start an
    independent checker. Only a person can approve, in their own terminal."""
    if agent:
        given = {"lane": lane, "model": model, "verdict": verdict, "note": note}
        _only_with("no agent", "review", findings=findings, **given)
        return checking.review_with_agent(project, item, agent, cancel=call.cancel)
    if verdict in ("pass", "fail"):
        found = findings_file.read(findings or [], "findings")[1]
        return reviews.review(
            project, item, verdict, lane=lane, model=model, note=note, findings=found
        )
    _only_with("the verdict pass or fail", "review", findings=findings)
    if verdict == "withdraw":
        return reviews.withdraw_review(project, item, lane=lane, model=model, note=note)
    if verdict == "unavailable":
        return reviews.defer_review(project, item, lane=lane, note=note)
    _only_with("a verdict", "review", note=note)
    return reviews.show_review(project, item, lane=lane, model=model)


def board(project: Project, _: Call) -> object:
    """Every lane: whether it is alive, what it holds, what it may review, and any collisions."""
    return overview.board(project)


def inbox(project: Project, _: Call, lane: Lane = "", every: bool = False) -> object:
    """Read your lane's new messages and verdicts, or `every` one."""
    return messages.inbox(project, lane, every=every)


def send(project: Project, _: Call, to: str, text: str, lane: Lane = "") -> object:
    """Send a message to another lane."""
    return messages.send(project, to, text, lane=lane)


def dispatch(
    project: Project,
    _: Call,
    prompt: str,
    agent: str = checking.AUTO,
    read_only: bool = False,
    again: Annotated[bool, Field(description="Even if the same task is there already")] = False,
) -> object:
    """Queue a task for another declared agent. A worker takes it; `latest` has the answer."""
    return tasks.dispatch_task(project, prompt, agent, read_only=read_only, again=again)


def latest(project: Project, _: Call, agent: str = "", task: str | None = None) -> object:
    """The state and answer of the newest task that you dispatched (to `agent`), or of `task`."""
    return tasks.show_task(project, task) if task else tasks.latest_task(project, agent)


def run(
    project: Project,
    call: Call,
    work: Annotated[str | None, Field(description="An id, a spec file or a task in words")] = None,
    jobs: Count = None,
    maker: str | None = None,
    checker: str = checking.AUTO,
    minutes: Count = None,
    tokens: Count = None,
) -> object:
    """Have the declared agents build and check `work`, or every open item, up to the human gate.
    It takes long and spends their tokens."""
    return running.run(
        project,
        work,
        jobs=jobs,
        maker=maker,
        checker=checker,
        minutes=minutes,
        tokens=tokens,
        progress=call.progress,
        cancel=call.cancel,
    )


def flows(
    project: Project,
    call: Call,
    action: Literal["list", "run", "runs", "show", "resume"] = "list",
    name: Annotated[str | None, Field(description="A flow to run, or a run's id")] = None,
    inputs: dict[str, Any] | None = None,
) -> object:
    """Flows put a question to several agents, as a council or a three-party review does. List them
    or run one that ships with hpp; list the runs, show one with every answer, or resume it."""
    from hpp.app import flow_catalog, flow_views, shipped_flows

    if action == "run":
        return shipped_flows.run_shipped(project, name or "", inputs, call.progress, call.cancel)
    if action == "resume":
        return shipped_flows.resume_shipped(project, name, inputs, call.progress, call.cancel)
    _only_with("the action run or resume", "flow", inputs=inputs)
    if action == "show":
        return flow_views.flow_status(project, name, answers=True)
    if action == "runs":
        return {"runs": flow_views.list_runs(project)["runs"][:_ROWS]}
    return flow_catalog.list_flows(project)


def skill_search(project: Project, _: Call, query: str = "") -> object:
    """Find skills, which are instructions for one kind of task, by a few words."""
    from hpp.app.skills import search_skills

    return search_skills(project, query)


def skill_load(project: Project, _: Call, name: str) -> object:
    """The whole text of a skill."""
    from hpp.app.skills import load_skill

    return load_skill(project, name)


def doctor(project: Project, _: Call) -> object:
    """Check the installation and the repository. Each fault comes with its fix."""
    return diagnosis.doctor(project.here.top)


def _only_with(what: str, command: str, **given: object) -> None:
    """An argument that would be ignored is refused, lest the caller think it was recorded."""
    if names := [name for name, value in given.items() if value]:
        message = f"{', '.join(names)} can be given only with {what}"
        raise refuse("usage", message, f"hpp {command} --help")


def _output_tails(project: Project, item: str | None) -> evidences.Shown:
    shown = evidences.show_evidence(project, item)
    for check in shown["checks"]:
        check["output"] = check["output"][-_OUTPUT_CHARACTERS:]
    return shown


def _with_failures(project: Project, ran: Mapping[str, Any]) -> object:
    """The command line prints a check's output as it runs, which a tool cannot."""
    failed = any(check["outcome"] != "passed" for check in ran["checks"])
    return {**ran, "checks": _output_tails(project, ran["id"])["checks"]} if failed else ran


_READING = (status, resume, board, latest, skill_search, skill_load, doctor)
_WRITING = (work, start, checkpoint, evidence, review, inbox, send, dispatch, run, flows)
TOOLS = {each.__name__: Tool.of(each, read_only=each in _READING) for each in _READING + _WRITING}
