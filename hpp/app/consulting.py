"""Listing, probing and asking the declared agents, and bringing a manual agent's answer."""

import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypedDict, cast

from hpp.agents import identity, launch, listening
from hpp.app import delegation, roster, rules, working
from hpp.app.checking import AUTO
from hpp.app.project import Project
from hpp.app.turns import Question, answer_of, inject_turn, take_turn
from hpp.app.workspaces import Live
from hpp.errors import Refusal, refuse, require
from hpp.evidence.process import cancel_on_signals
from hpp.formats.answers import verdict_in
from hpp.protocol import gates
from hpp.protocol.agents import Agent, Permissions, agent_named, agents_in
from hpp.protocol.config import Config
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger, item_named, suggestion
from hpp.protocol.routing import Need
from hpp.protocol.turns import AgentProbe, AgentProbed, Turn
from hpp.repo.locate import worktree_named
from hpp.store import locks

# The reply is not in the prompt, so a program that repeats its input does not pass.
_PROBE = "This is a test of the connection. Reply with the word 'ready' followed directly by 42."
_REPLY = "ready42"
# Claude Code would try a rejected key for three minutes.
_PROBE_VARIABLES = {"CLAUDE_CODE_MAX_RETRIES": "0"}


class Said(TypedDict):
    turn: str
    agent: str
    model: str
    origin: str
    outcome: str
    detail: str
    prompt: str
    answer: str
    prompt_sha256: str
    answer_sha256: str
    tree: str
    seconds: float
    tokens: int
    next: str


def list_agents(project: Project) -> dict[str, Any]:
    """Nothing is started. `probe` is the last result of `probe_agents`."""
    with project.log.read() as ledger:
        config = rules.in_force(project, ledger)
        agents = [_listed(project, ledger, config, each) for each in agents_in(config)]
    used = {each["transport"] for each in agents}
    found = roster.proposed_agents(project.environment)
    return {
        "agents": agents,
        "undeclared": {name: row for name, row in found.items() if row["transport"] not in used},
        "drift": rules.drift(config, project.here.top),
    }


def probe_agents(
    project: Project, names: Sequence[str] = (), timeout: float = 60
) -> dict[str, Any]:
    """One short model call for each agent. A good probe says nothing about any work."""
    with project.log.read() as ledger:
        config = rules.in_force(project, ledger)
    agents = [agent_named(config, name) for name in names] or agents_in(config)
    if not agents:
        raise refuse("no-agent", "hpp.toml declares no agent", "hpp agent list")
    with cancel_on_signals(threading.Event()) as stop, ThreadPoolExecutor(8) as pool:
        probes = list(
            pool.map(lambda a: _probe(project, config, evolve(a, timeout=timeout), stop), agents)
        )
    if stop.is_set():
        raise KeyboardInterrupt
    for probe in probes:
        project.log.record(AgentProbed(probe), actor=project.anonymous())
    ready = all(each.status in ("authenticated", "manual") for each in probes)
    return {"ready": ready, "probes": [_probe_shown(each) for each in probes]}


def ask_agent(
    project: Project,
    agent: str,
    prompt: str,
    *,
    write: bool = False,
    mode: str = "",
    permissions: str = "",
    timeout: float | None = None,
    live: Live = None,
    cancel: threading.Event | None = None,
) -> Said:
    """One turn in this worktree, read-only unless `write`. The agent keeps nothing of it."""
    with project.log.read() as ledger:
        config, caller = rules.in_force(project, ledger), delegation.caller_of(project, ledger)
    need = Need("maker" if write else "", wording=prompt)
    chosen = delegation.delegate(project, config, caller, agent or AUTO, need, prompt).agent
    chosen = adjusted(chosen, mode, permissions, timeout)
    question = delegation.question_in(project, project.here.top, chosen, prompt, "ask", write=write)
    question = evolve(question, depth=caller.depth)
    return said(project, take_turn(project, config, chosen, question, cancel=cancel, live=live))


def show_turn(project: Project, turn: str) -> Said:
    return said(project, _turn_named(project, turn))


def answer_turn(project: Project, turn: str, answer: str, source: str = "") -> Said:
    """End a manual agent's turn with what a person brings. It is logged as injected."""
    awaiting = _turn_named(project, turn)
    with locks.exclusive(project.lock_path("manual-answers")):
        awaiting = _turn_named(project, awaiting.id)
        kind, _, name = awaiting.owner.partition(" ")
        if awaiting.outcome != "awaiting-person":
            message = f"the turn {turn} awaits no answer: it is {awaiting.outcome}"
            raise refuse("not-awaited", message, f"hpp agent turn {awaiting.id}")
        _require_fit(project, awaiting, answer)
        question = _asked_in(project, awaiting)
        ended = inject_turn(project, awaiting.actor, question, answer, source, awaiting)
    if kind == "task":
        working.close_task(project, name)
    return said(project, ended)


def adjusted(agent: Agent, mode: str, permissions: str, timeout: float | None) -> Agent:
    if (mode or permissions) and agent.transport != "acp":
        message = f"modes and permissions are for ACP agents, and {agent.name} is {agent.transport}"
        raise refuse("not-acp", message, "hpp agent list")
    return evolve(
        agent,
        mode=mode or agent.mode,
        permissions=cast(Permissions, permissions) or agent.permissions,
        timeout=timeout or agent.timeout,
    )


def said(project: Project, turn: Turn) -> Said:
    return {
        "turn": turn.id,
        "agent": turn.actor.agent,
        "model": turn.model_served or turn.actor.model,
        "origin": turn.shown_origin,
        "outcome": turn.outcome,
        "detail": project.log.blobs.shown(turn.detail_blob).decode() or turn.detail,
        "prompt": project.log.blobs.shown(turn.prompt_blob).decode(),
        "answer": project.log.blobs.shown(turn.answer_blob).decode(),
        "prompt_sha256": turn.prompt_sha256,
        "answer_sha256": turn.answer_sha256,
        "tree": turn.tree,
        "seconds": turn.seconds,
        "tokens": turn.input_tokens + turn.output_tokens,
        "next": _next_after(turn),
    }


def _next_after(turn: Turn) -> str:
    kind, _, name = turn.owner.partition(" ")
    if turn.outcome == "awaiting-person":
        return f"hpp agent answer {turn.id} -"
    if kind == "item" and turn.role == "checker":
        return f"hpp review {name} --agent {turn.actor.agent}"
    if kind == "item":
        return f"hpp run {name} --maker {turn.actor.agent}"
    if turn.outcome == "changed-files":
        return "git status"
    return "hpp status" if turn.outcome == "answered" else f"hpp agent probe {turn.actor.agent}"


def _turn_named(project: Project, name: str) -> Turn:
    with project.log.read() as ledger:
        if turn := ledger.get(Turn, name):
            return turn
        hint = suggestion(ledger, Turn, name)
    raise refuse("unknown-turn", f"there is no turn {name!r}{hint}", "hpp event list")


def _require_fit(project: Project, turn: Turn, answer: str) -> None:
    """Before anything is logged, so that the person can try again."""
    try:
        if not answer.strip():
            raise ValueError("the answer is empty")
        if turn.role == "checker":
            verdict_in(answer)
    except ValueError as error:
        raise refuse("bad-answer", str(error), f"hpp agent turn {turn.id}") from error
    if turn.role == "checker":
        with project.log.read() as ledger:
            item = item_named(ledger, turn.owner.removeprefix("item "))
        bringer = evolve(turn.actor, sessions=project.sessions)
        require(gates.independence(bringer, item.makers, item.id))


def _asked_in(project: Project, turn: Turn) -> Question:
    """A verdict is bound to its prompt, so a checker's files need not still be there."""
    worktree = worktree_named(project.here, turn.worktree)
    writes = turn.role == "maker" and bool(turn.tree)
    item = delegation.item_at(project, worktree) if worktree and writes else ""
    where = worktree or project.here
    bound = writes and bool(worktree)
    return Question("", turn.role, turn.owner, turn.step, where, item=item, bound=bound)


def _listed(project: Project, ledger: Ledger, config: Config, agent: Agent) -> dict[str, Any]:
    path = identity.path_of(agent, project.here.top, project.environment)
    family, problem = "", "" if path or agent.transport == "manual" else "its program is missing"
    try:
        family = agent.family_in(config)
        roster.usable(config, agent.name)
    except Refusal as refusal:
        problem = str(refusal)
    if "checker" in agent.roles:
        problem = problem or launch.not_read_only(agent)
    probe = ledger.get(AgentProbe, agent.name)
    return {
        **{key: getattr(agent, key) for key in ("name", "transport", "model", "tier", "scripted")},
        "family": family or None,
        "roles": list(agent.roles),
        "capabilities": list(agent.capabilities),
        "path": path or None,
        "problem": problem or None,
        "probe": probe and {**_probe_shown(probe), "time": probe.time},
    }


def _probe_shown(probe: AgentProbe) -> dict[str, Any]:
    program = {key: getattr(probe.program, key) or None for key in ("path", "sha256", "version")}
    return {"agent": probe.agent, "status": probe.status, "detail": probe.detail, **program}


def _probe(project: Project, config: Config, agent: Agent, stop: threading.Event) -> AgentProbe:
    program = identity.program_of(agent, project.here.top, project.environment)
    if agent.transport == "manual":
        return AgentProbe(agent.name, "manual", "a person brings its answers", program)
    question = Question(
        _PROBE, "adviser", "probe", "probe", project.here, bound=False, variables=_PROBE_VARIABLES
    )
    with (
        Project(project.here.top, project.environment) as own,
        tempfile.TemporaryDirectory() as apart,
    ):
        # An agent that cannot be kept from writing is probed away from the user's files.
        if launch.not_read_only(agent):
            question = evolve(question, role="maker", folder=apart)
        try:
            turn = take_turn(own, config, agent, question, cancel=stop)
        except Refusal as refusal:
            return AgentProbe(agent.name, "failed", str(refusal), program)
        answer = answer_of(own, turn)
    if turn.outcome == "answered" and _REPLY in "".join(filter(str.isalnum, answer)).casefold():
        return AgentProbe(agent.name, "authenticated", turn.model_served, program)
    wrong = listening.failure(answer, "it did not give the reply that was asked for")
    outcome, detail = (
        (wrong.outcome, wrong.detail) if turn.outcome == "answered" else (turn.outcome, turn.detail)
    )
    status = outcome if outcome in ("login-needed", "missing", "timeout") else "failed"
    return AgentProbe(agent.name, status, detail, program)
