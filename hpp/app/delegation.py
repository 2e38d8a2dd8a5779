"""Who may hand what to which agent, and in which folder."""

import os
from pathlib import Path
from typing import NamedTuple

from hpp.app import roster
from hpp.app.checking import AUTO
from hpp.app.project import Project, current_item
from hpp.app.turns import Question, depth_of, require_depth, require_writer
from hpp.errors import refuse
from hpp.protocol.actors import host_of
from hpp.protocol.agents import Agent, limits_in
from hpp.protocol.config import Config
from hpp.protocol.ledger import Ledger
from hpp.protocol.manifest import HOSTS
from hpp.protocol.records import STARTED
from hpp.protocol.routing import Choice, Need
from hpp.protocol.turns import Turn
from hpp.repo.locate import Worktree, worktrees


class Caller(NamedTuple):
    """The turn that this process runs in, with the agents and owners of it and of those above."""

    turn: str
    depth: int
    agents: set[str]
    owners: tuple[str, ...]


def caller_of(project: Project, ledger: Ledger) -> Caller:
    """From the log as well as the environment, so that resetting HPP_DEPTH gains nothing."""
    own = project.environment.get("HPP_TURN", "")
    above: list[Turn] = []
    while turn := ledger.get(Turn, above[-1].parent if above else own):
        above.append(turn)
    agents = {project.environment.get("HPP_AGENT", ""), *(each.actor.agent for each in above)}
    owners = tuple(each.owner for each in above)
    return Caller(own, max(depth_of(project), len(above)), agents, owners)


def delegate(
    project: Project, config: Config, caller: Caller, name: str, need: Need, prompt: str
) -> Choice:
    """The agent of that name or, for `auto`, the one that routing picks. Never the caller."""
    if not prompt.strip():
        raise refuse("empty-prompt", "the prompt is empty", "hpp agent ask --help")
    require_depth(config, caller.depth)
    if need.role == "maker":
        require_writer(project)
    agents = roster.startable(config) if name == AUTO else [roster.usable(config, name)]
    others = [each for each in agents if not _is_caller(project, caller, each)]
    if agents and not others:
        message = f"{agents[0].name} cannot hand work to itself, directly or through another agent"
        raise refuse("self-delegation", message, "hpp agent list")
    roomy = [each for each in others if len(prompt) <= each.max_context]
    if others and not roomy:
        most = max(each.max_context for each in others)
        message = f"the prompt has {len(prompt):,} characters, and `max_context` allows {most:,}"
        raise refuse("prompt-too-long", message, "hpp agent list")
    return roster.pick(config, need, None if name == AUTO else "economy", roomy)


def _is_caller(project: Project, caller: Caller, agent: Agent) -> bool:
    """In a host's own session, the caller is that host with no other model named."""
    hosted = agent.transport in map(host_of, project.sessions) and not caller.turn
    own_models = (HOSTS[agent.transport]["family"],) if hosted else ()
    return agent.name in caller.agents or agent.model.casefold() in own_models


def allowed_folder(project: Project, config: Config, folder: str = "") -> str:
    """The real path of a folder in a worktree or under `run.folders`. By default, this worktree."""
    real = Path(os.path.realpath(folder or project.here.top))
    if not real.is_dir():
        raise refuse("bad-folder", f"{folder}: no such folder", "git worktree list")
    tops = [each.top for each in worktrees(project.here)]
    listed = (os.path.join(tops[0], os.path.expanduser(f)) for f in limits_in(config).folders)
    inside = any(real.is_relative_to(os.path.realpath(each)) for each in (*tops, *listed))
    worktree = worktree_around(project, str(real))
    if not inside or ".git" in real.relative_to(worktree.top if worktree else "/").parts:
        message = (
            f"agents may not be started in {real}: it is not among this repository's files, nor"
            " under one of the `folders` of [run] in hpp.toml"
        )
        raise refuse("folder-not-allowed", message, "hpp config adopt")
    return str(real)


def worktree_around(project: Project, folder: str) -> Worktree | None:
    around = (each for each in worktrees(project.here) if Path(folder).is_relative_to(each.top))
    return max(around, key=lambda each: len(each.top), default=None)


def question_in(
    project: Project, folder: str, agent: Agent, prompt: str, owner: str, *, write: bool
) -> Question:
    """An agent that may write where an item is under way becomes one of that item's makers."""
    worktree = worktree_around(project, folder)
    return Question(
        prompt,
        "maker" if write else "adviser",
        owner,
        "ask",
        worktree or project.here,
        item=item_at(project, worktree) if worktree and write else "",
        folder=folder,
        # A person may take days, and cannot be blamed for what changes meanwhile.
        bound=bool(worktree) and (write or agent.transport != "manual"),
    )


def item_at(project: Project, worktree: Worktree) -> str:
    with project.log.read() as ledger:
        item = current_item(ledger, worktree.name)
    return item.id if item and item.group == STARTED else ""
