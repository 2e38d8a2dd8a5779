"""Agents that hpp starts: only a real answer counts, and none gets more than it was given."""

import json
import os
from collections.abc import Callable, Mapping

from hpp import app
from hpp.agents import transports
from hpp.agents.contract import Request
from hpp.app import checking, consulting, running, tasks, working
from hpp.app.flowing import run_flow
from hpp.app.prompts import review_prompts
from hpp.app.routing import route
from hpp.app.turns import Question, take_turn
from hpp.protocol.agents import Agent, Transport, agent_named
from hpp.protocol.ledger import config_in

from .. import stages
from ..control import control, flagged, variants
from ..scratch import CHECK, CHECKER, MAKER, THIRD, WORK, Repo, expect

_PASS = """echo '{"verdict": "pass", "findings": []}'"""
# Each agent does what its caller's SCRIPT says.
_AGENTS = "".join(
    f'[agents.{name}]\nmodel = "{model}"\nrun = ["sh", "-c", "eval \\"$SCRIPT\\"", "{twin}"]\n'
    for name, model, twin in (
        ("gpt", CHECKER, "1"),
        ("sibling", "claude-sonnet-4", "2"),
        ("left", THIRD, "3"),
        ("right", "qwen3", "3"),
    )
)
_MANUAL = '[agents.web]\ntransport = "manual"\nmodel = "kimi-k2"\n'
_AGENTS += _MANUAL
_AGENTS += f'[agents.builder]\nrun = "true"\nmodel = "{MAKER}"\nroles = ["maker"]\n'


@stages.stage(stages.evidenced)
def staffed(repo: Repo) -> None:
    repo.adopt(CHECK + _AGENTS)


def _scripted(repo: Repo, script: str) -> app.Project:
    return repo.caller({"PATH": os.environ["PATH"], "SCRIPT": script})


@control("no-agent", at=stages.nothing)
def routing_risk_floor(repo: Repo, wrong: bool) -> None:
    """High risk is never given to a lower tier, even when there is no other."""
    providers = repo.write("providers.json", '[{"id": "small", "tiers": ["economy"]}]')
    route(None, risk="high" if wrong else "low", providers=providers)


_API_ERRORS: dict[str, tuple[Transport, object, object]] = {
    "claude-code": (
        "claude-code",
        {"subtype": "success", "is_error": False, "result": "Done"},
        {"subtype": "success", "is_error": True, "result": "API Error: 429"},
    ),
    "gemini": ("gemini", {"response": "Done"}, {"response": "Do", "error": {"message": "429"}}),
    "empty": ("gemini", {"response": "Done"}, {"response": ""}),
}


@variants("failed", stages.nothing, _API_ERRORS)
def error_inside_exit_0(repo: Repo, wrong: bool, row: tuple[Transport, object, object]) -> None:
    """A host that exits with 0 has still failed if it reports an error, or says nothing."""
    script = repo.write(
        "replay", f"echo ERROR retrying >&2; echo '{json.dumps(row[2] if wrong else row[1])}'"
    )
    _ask(repo, Agent("host", row[0], MAKER, ("sh", script)))


@control("failed", at=stages.nothing)
def flag_that_lets_a_checker_write(repo: Repo, wrong: bool) -> None:
    """No flag of the user's can switch read-only off."""
    script = repo.write("replay", """echo '{"response": "Done"}'""")
    _ask(repo, Agent("host", "gemini", THIRD, ("sh", script, "--yolo")), read_only=wrong)


def _ask(repo: Repo, agent: Agent, read_only: bool = True) -> None:
    request = Request("Hello", str(repo.top), os.environ, read_only, 60)
    flagged({transports.ask(agent, request).outcome} - {"answered"})


@variants(
    "review-deferred",
    staffed,
    {"prose": "echo REJECT: do not merge", "edit": f": > src/new; {_PASS}"},
    one_positive=True,
)
def started_checker(repo: Repo, wrong: bool, script: str) -> None:
    """A started checker's pass needs a typed verdict, and files that it left as they were."""
    judged = checking.review_with_agent(_scripted(repo, script if wrong else _PASS), "A", "gpt")
    flagged(["review-deferred"] * (judged["verdict"] == "deferred"))
    repo.require("checked", judged)


@variants(
    "",
    staffed,
    {"same-family": "sibling", "one-command-two-families": "left", "wrong-role": "builder"},
    one_positive=True,
)
def unfit_checker(repo: Repo, wrong: bool, name: str) -> None:
    """hpp starts no checker of the maker's family, or whose family cannot be what is declared."""
    checking.review_with_agent(repo.person, "A", name if wrong else "web")


@stages.stage(staffed)
def _awaited(repo: Repo) -> None:
    repo.write("../turn", checking.review_with_agent(repo.person, "A", "web")["turns"][0])


@control("same-session", at=_awaited)
def maker_brings_the_verdict(repo: Repo, wrong: bool) -> None:
    """A maker cannot answer for a manual checker."""
    turn, caller = (repo.folder / "turn").read_text(), repo.maker if wrong else repo.person
    consulting.answer_turn(caller, turn, '{"verdict": "pass"}')


@control("not-awaited", at=_awaited)
def second_answer(repo: Repo, wrong: bool) -> None:
    """An answer that was brought cannot be replaced."""
    for verdict in ("fail", "pass")[not wrong :]:
        answer = json.dumps({"verdict": verdict})
        consulting.answer_turn(repo.person, (repo.folder / "turn").read_text(), answer)


_CALLERS = {
    "self-delegation": {"HPP_AGENT": "gpt"},
    "too-deep": {"HPP_DEPTH": "2"},
    "read-only-caller": {"HPP_ROLE": "checker"},
}


@variants("", staffed, _CALLERS, one_positive=True)
def delegation(repo: Repo, wrong: bool, fact: Mapping[str, str]) -> None:
    """An agent cannot hand work to itself, past the depth cap, or to get round being read-only."""
    inside = {"HPP_AGENT": "sibling", "HPP_DEPTH": "1", "HPP_ROLE": "maker"}
    tasks.dispatch_task(repo.caller({**inside, **(fact if wrong else {})}), "Do it", "gpt")


@control("folder-not-allowed", at=staffed)
def task_outside_the_repository(repo: Repo, wrong: bool) -> None:
    """A task runs only in the repository, or in a folder that the rules list."""
    tasks.dispatch_task(
        repo.person, "Do it", "gpt", folder=f"{repo.top}/{'..' if wrong else 'src'}"
    )


@control("duplicate", at=staffed)
def same_dispatch_twice(repo: Repo, wrong: bool) -> None:
    """The same dispatch twice is one task."""
    first = tasks.dispatch_task(repo.person, "Do it", "gpt")
    second = tasks.dispatch_task(repo.person, "Do it" if wrong else "Do that", "gpt")
    flagged(["duplicate"] * (first["id"] == second["id"]))


@control("same-family", at=staffed)
def writer_is_a_maker(repo: Repo, wrong: bool) -> None:
    """A family that was given a turn to write in an item's worktree cannot check that item."""
    consulting.ask_agent(repo.person, "web", "Do it", write=wrong)
    repo.judge(model="kimi-k2")


def _turn(project: app.Project) -> None:
    with project.log.read() as ledger:
        config = config_in(ledger)
    question = Question("Do it", "maker", "ask", "ask", project.here, bound=False)
    take_turn(project, config, agent_named(config, "web"), question)


_STARTS: dict[str, Callable[[app.Project], object]] = {
    "turn": _turn,
    "run": lambda project: running.run(project, "A"),
}
_WORKER = {"worker": lambda project: working.work_queue(project, "gpt", once=True)}


@variants("too-deep", staffed, _STARTS | _WORKER)
def nested_start(repo: Repo, wrong: bool, start: Callable[[app.Project], object]) -> None:
    """Past the depth cap, nothing starts an agent."""
    start(repo.caller({"HPP_DEPTH": "2" if wrong else "1"}))


@variants("read-only-caller", staffed, _STARTS)
def start_by_a_reader(repo: Repo, wrong: bool, start: Callable[[app.Project], object]) -> None:
    """A read-only turn starts no agent that writes."""
    start(repo.caller({"HPP_ROLE": "checker" if wrong else "maker"}))


@control("no-evidence", at=staffed)
def checker_before_evidence(repo: Repo, wrong: bool) -> None:
    """No checker is started on bytes that the checks have not passed."""
    repo.write(WORK, "price=3\n" if wrong else "price=2\n")
    checking.review_with_agent(repo.person, "A", "web")


@control("origin-not-run", at=staffed)
def manual_checker(repo: Repo, wrong: bool) -> None:
    """A manual agent is not a checker that hpp started."""
    repo.given(lambda: repo.adopt(CHECK + _AGENTS + '[require]\norigin = "run"\n' * wrong))
    checking.review_with_agent(repo.person, "A", "web")


@control("diff-too-large", at=staffed)
def diff_past_the_limit(repo: Repo, wrong: bool) -> None:
    """A diff that no number of prompts could hold is refused, never cut."""
    shown = app.show_review(repo.person, "A")
    shown["diff"] = "+x\n" * (100_000 if wrong else 5_000)
    review_prompts(shown, 8_000)


@control("item-closed", at=staffed)
def cancelled_before_the_review(repo: Repo, wrong: bool) -> None:
    """No checker is asked about an item that was cancelled a moment before."""
    caller = repo.overtaken(lambda: app.cancel_work(repo.person, "A" if wrong else "B"))
    checking.review_with_agent(caller, "A", "web")


@stages.stage(_awaited)
def _brought(repo: Repo) -> None:
    consulting.answer_turn(repo.person, (repo.folder / "turn").read_text(), '{"verdict": "pass"}')


@control("same-family", at=_brought)
def kin_joins_during_the_review(repo: Repo, wrong: bool) -> None:
    """No verdict is recorded for a checker whose family has joined the makers since it began."""

    def join() -> None:
        app.start(repo.person, "A", lane="one", model="kimi-k2" if wrong else THIRD)

    checking.review_with_agent(repo.overtaken(join, write=2), "A", "web")


@stages.stage(stages.planned)
def _by_hand(repo: Repo) -> None:
    repo.adopt(CHECK + _MANUAL)


@control("no-agent", at=_by_hand)
def probing_nobody(repo: Repo, wrong: bool) -> None:
    """A project with no agent is not reported ready."""
    if wrong:
        repo.given(repo.adopt)
    consulting.probe_agents(repo.person)


@control("failed", at=_by_hand)
def cap_lowered_over_a_task(repo: Repo, wrong: bool) -> None:
    """A queued task that is past the depth cap by now fails, and its worker goes on."""

    def queue() -> None:
        tasks.dispatch_task(repo.caller({"HPP_DEPTH": "1"}), "Do it", "web")
        if wrong:
            repo.adopt(f"{CHECK}{_MANUAL}[run]\ndepth = 1\n")

    # A task names its folder in full, so one that is to run cannot come from a copy.
    if wrong:
        repo.given(queue)
    else:
        queue()
    (task,) = working.work_queue(repo.person, "web", once=True)["tasks"]
    flagged(["failed"] * (task["state"] == "failed" and "nested" in task["why"]))
    expect(task["state"] == "awaiting-person", "the task was given its turn")


@control("wrong-role", at=staffed)
def maker_in_a_reviewers_seat(repo: Repo, wrong: bool) -> None:
    """An agent takes no seat in a flow that its declared roles do not allow."""
    flow = {"seats": {"a": {}}, "steps": [{"id": "one", "seat": "a", "prompt": "Review it"}]}
    path = repo.write("../flow.json", json.dumps(flow))
    run_flow(repo.person, path, seats={"a": "builder" if wrong else "web"})


@stages.stage(staffed)
def _meddled(repo: Repo) -> None:
    checking.review_with_agent(_scripted(repo, f": > src/new; {_PASS}"), "A", "gpt")
    repo.run_checks()


@control("same-family", at=_meddled)
def checker_that_edited_is_a_maker(repo: Repo, wrong: bool) -> None:
    """While the files are as a checker left them, its family cannot pass them."""
    repo.judge(lane="second", model=CHECKER if wrong else THIRD)
