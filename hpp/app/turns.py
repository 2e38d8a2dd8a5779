"""The one way that hpp asks an agent anything."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from hpp.agents.contract import Answer, Request
from hpp.app.project import Project
from hpp.app.rules import writing
from hpp.errors import refuse
from hpp.protocol import canonical
from hpp.protocol.actors import Actor
from hpp.protocol.agents import Agent, Role, limits_in
from hpp.protocol.config import Config
from hpp.protocol.events import MakerSeen
from hpp.protocol.families import known_family
from hpp.protocol.frozen import Frozen, evolve, field
from hpp.protocol.ledger import Ledger
from hpp.protocol.manifest import HOSTS
from hpp.protocol.records import clone_of
from hpp.protocol.turns import Turn, TurnBegun, TurnEnded, tokens_of
from hpp.repo.locate import Worktree
from hpp.repo.snapshot import snapshot
from hpp.secrets import scrub
from hpp.store import team
from hpp.store.races import decides

# What tells a program that it runs inside some other agent's session or git hook.
_NOT_INHERITED = {
    *(name for host in HOSTS.values() for name in (*host["markers"], *host["session_ids"])),
    *("AI_AGENT", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CODEX_VERSION"),
    *("GEMINI_CWD", "GEMINI_PROJECT_DIR", "GIT_COMMON_DIR", "GIT_DIR", "GIT_INDEX_FILE"),
    *("GIT_PREFIX", "GIT_WORK_TREE"),
}
# The outcomes whose detail may hold the agent's own words.
_QUOTING = ("answered", "failed", "login-needed")


class Question(Frozen):
    prompt: str
    role: Role
    # What the turn belongs to, such as "item cart", and its step there.
    owner: str
    step: str
    # Whose files the turn is bound to. Any role but a maker has to leave them as they are.
    worktree: Worktree
    lane: str = ""
    item: str = ""
    # Where to start the agent, if not at the top of the worktree.
    folder: str = ""
    saw: tuple[str, ...] = ()
    session: str = ""
    schema: dict[str, Any] | None = None
    # Raises ValueError for an answer that will not do, which then is no success.
    check: Callable[[str], object] | None = None
    # Whether an answer to this very question on this tree, given or awaited, will do.
    reuse: bool = False
    # How many agents stand between a person and this turn, if the environment does not say.
    depth: int | None = None
    # The turn that asked for this one, if the environment does not say.
    parent: str = ""
    # The worktree's tree, if the caller has just seen it.
    tree: str = ""
    # False for a turn that has nothing to do with the worktree's files. It then has no tree.
    bound: bool = True
    # What was said before, for an agent that has no session to go on with.
    history: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)


def depth_of(project: Project) -> int:
    """How many turns this process is inside of."""
    depth = project.environment.get("HPP_DEPTH", "")
    return int(depth) if depth.isdecimal() else int("HPP_TURN" in project.environment)


def require_depth(config: Config, depth: int) -> None:
    if depth >= (most := limits_in(config).depth):
        message = f"agents are already nested {depth} deep, and the limit is {most}"
        raise refuse("too-deep", message, "hpp status")


def may_write(project: Project) -> bool:
    return project.environment.get("HPP_ROLE", "maker") == "maker"


def require_writer(project: Project) -> None:
    if not may_write(project):
        message = "a read-only turn cannot have another agent write for it"
        raise refuse("read-only-caller", message, "hpp status")


def take_turn(
    project: Project,
    config: Config,
    agent: Agent,
    question: Question,
    *,
    cancel: threading.Event | None = None,
    live: Callable[[bytes], None] | None = None,
) -> Turn:
    """Log the turn, run it, and log how it ended. An agent's trouble is the turn's outcome."""
    # Most importers of this module only read turns.
    from hpp.agents import transports

    depth = depth_of(project) if question.depth is None else question.depth
    require_depth(config, depth)
    if question.role == "maker":
        require_writer(project)
    turn = _begun(project, agent.actor(config, question.lane), question)
    with project.log.read() as ledger:
        if question.reuse and (known := _answered(ledger, agent, turn)):
            return known
        before = tokens_of(ledger, question.session)
    _logged(project, TurnBegun(turn), question, turn.actor)
    request, began = _request(project, agent, question, turn, depth), time.monotonic()
    answer = transports.ask(agent, evolve(request, cancel=cancel, live=live))
    if answer.cumulative and answer.session == question.session:
        answer = evolve(
            answer,
            input_tokens=max(answer.input_tokens - before.input_tokens, 0),
            output_tokens=max(answer.output_tokens - before.output_tokens, 0),
        )
    turn = evolve(turn, seconds=round(time.monotonic() - began, 3))
    return _end(project, turn, question, answer)


def own_turn(
    project: Project, actor: Actor, question: Question, work: Callable[[Mapping[str, str]], Answer]
) -> Turn:
    """A turn that starts no agent, such as a flow's command. `work` is given its environment."""
    turn, began = _begun(project, actor, question), time.monotonic()
    answer = work(_environment(project.environment, turn, depth_of(project) + 1))
    turn = evolve(turn, seconds=round(time.monotonic() - began, 3))
    return _end(project, turn, question, answer)


def inject_turn(
    project: Project,
    actor: Actor,
    question: Question,
    text: str,
    provenance: str = "",
    awaiting: Turn | None = None,
) -> Turn:
    """Log an answer that someone brought by hand. It is judged like any other, by its outcome.

    With `awaiting`, it ends the turn that handed the prompt out, and is bound to that turn's tree.
    """
    turn = awaiting or _begun(project, actor, question)
    sessions = tuple(dict.fromkeys([*turn.actor.sessions, *project.sessions]))
    actor = evolve(turn.actor, sessions=sessions)
    turn = evolve(turn, actor=actor, origin="injected", provenance=scrub(provenance))
    answer = Answer("answered", text) if text.strip() else Answer("failed", detail="it is empty")
    return _end(project, turn, question, answer)


def answer_of(project: Project, turn: Turn) -> str:
    return project.log.blobs.get(turn.answer_blob).decode() if turn.answer_blob else ""


def keep_text(project: Project, text: str) -> tuple[str, str]:
    """The digest of the text, and the blob that holds it scrubbed."""
    whole, kept = (each.encode(errors="backslashreplace") for each in (text, scrub(text)))
    with project.log.writable():
        return canonical.sha256(whole), project.log.blobs.put(kept)


def _end(project: Project, turn: Turn, question: Question, answer: Answer) -> Turn:
    turn = _ended(project, turn, question, answer)
    if answer.detail and turn.outcome in _QUOTING and team.member(project.here.store).remote:
        _, blob = keep_text(project, turn.detail)
        turn = evolve(turn, detail=f"`hpp agent turn {turn.id}` says more", detail_blob=blob)
    maker = turn.actor if turn.origin == "injected" else None
    # The turn fails for it, but what that other model wrote is in the files.
    if (served := known_family(turn.model_served)) and served != turn.actor.family:
        maker = evolve(turn.actor, model=turn.model_served, family=served)
    return evolve(turn, seq=_logged(project, TurnEnded(turn), question, maker))


@decides
def _logged(project: Project, event: TurnBegun, question: Question, maker: Actor | None) -> int:
    with writing(project) as writer:
        if maker and question.role == "maker" and question.item:
            writer.add(MakerSeen(), question.item, maker)
        return writer.add(event, question.item, event.turn.actor).seq


def _tree(question: Question) -> str:
    return snapshot(question.worktree).tree if question.bound else ""


def _begun(project: Project, actor: Actor, question: Question) -> Turn:
    name = os.urandom(8).hex()
    return Turn(
        name,
        question.owner,
        question.step,
        evolve(actor, sessions=(f"hpp:{name}",)),
        question.role,
        "run",
        *keep_text(project, question.prompt),
        question.tree or _tree(question),
        question.saw,
        question.parent or project.environment.get("HPP_TURN", ""),
        worktree=question.worktree.name,
    )


def _answered(ledger: Ledger, agent: Agent, wanted: Turn) -> Turn | None:
    def asked(turn: Turn) -> object:
        return turn.step, turn.actor.agent, turn.actor.model, turn.prompt_sha256, turn.tree

    turns = (t for t in ledger.scan(Turn, wanted.owner) if asked(t) == asked(wanted))
    good = ("answered", "awaiting-person") if agent.transport == "manual" else ("answered",)
    return next((t for t in turns if t.outcome in good and not clone_of(t.worktree)), None)


def _request(project: Project, agent: Agent, question: Question, turn: Turn, depth: int) -> Request:
    return Request(
        question.prompt,
        question.folder or question.worktree.top,
        _environment(project.environment, turn, depth + 1) | dict(question.variables),
        question.role != "maker",
        agent.timeout,
        project.here.store,
        question.session,
        question.schema,
        history=question.history,
    )


def _environment(inherited: Mapping[str, str], turn: Turn, depth: int) -> dict[str, str]:
    """HPP_TURN makes the child an agent session to hpp, whatever program it is."""
    return {name: value for name, value in inherited.items() if name not in _NOT_INHERITED} | {
        "HPP_TURN": turn.id,
        "HPP_DEPTH": str(depth),
        "HPP_ROLE": turn.role,
        "HPP_AGENT": turn.actor.agent,
        "HPP_LANE": turn.actor.lane,
        "HPP_MODEL": turn.actor.model,
    }


def _ended(project: Project, turn: Turn, question: Question, answer: Answer) -> Turn:
    digest, blob = keep_text(project, answer.text) if answer.text else ("", "")
    turn = evolve(
        turn,
        outcome=answer.outcome,
        detail=scrub(answer.detail),
        answer_sha256=digest,
        answer_blob=blob,
        tree_after=_tree(question),
        model_served=answer.model_served,
        session=answer.session,
        input_tokens=answer.input_tokens,
        output_tokens=answer.output_tokens,
    )
    if question.role != "maker" and question.bound and turn.tree_after != turn.tree:
        return evolve(turn, outcome="changed-files", detail="files changed during a read-only turn")
    if turn.outcome != "answered":
        return turn
    if known_family(turn.model_served) not in (None, turn.actor.family):
        detail = f"{turn.model_served} answered, which is not of the family {turn.actor.family}"
        return evolve(turn, outcome="failed", detail=detail)
    try:
        if question.check:
            question.check(answer_of(project, turn))
    except ValueError as error:
        return evolve(turn, outcome="invalid-answer", detail=scrub(str(error)))
    return turn
