"""The declared agents, as they may be used."""

import os
import shutil
from collections.abc import Mapping, Sequence

from hpp.agents import transports
from hpp.agents.launch import PROGRAMS
from hpp.errors import refuse
from hpp.protocol.agents import Agent, agent_named, agents_in, limits_in
from hpp.protocol.config import Config
from hpp.protocol.frozen import evolve
from hpp.protocol.manifest import HOSTS
from hpp.protocol.routing import Choice, Need, choose


def usable(config: Config, name: str) -> Agent:
    """A family is declared and cannot be proved, but one command is surely not two of them."""
    agent = agent_named(config, name)
    family = agent.family_in(config)
    if why := transports.lacking(agent):
        from hpp.extras import install_command

        raise refuse("missing-extra", f"{name}: {why}", install_command("acp"))
    for other in agents_in(config) if agent.transport in ("command", "acp") else ():
        if other.run and _command(other) == _command(agent) and other.family_in(config) != family:
            message = f"{name} and {other.name} are one command, declared as two model families"
            raise refuse("one-command-two-families", message, "hpp agent list")
    return agent


def pick(
    config: Config, need: Need, policy: str | None = None, among: Sequence[Agent] | None = None
) -> Choice:
    """Among the agents that hpp can start, unless others are given."""
    agents = startable(config) if among is None else among
    families = {agent.name: agent.family_in(config) for agent in agents}
    choice = choose(agents, families, need, policy or limits_in(config).policy)
    usable(config, choice.agent.name)
    return choice


def startable(config: Config) -> list[Agent]:
    return [agent for agent in agents_in(config) if agent.transport != "manual"]


def with_flags(agent: Agent, flags: Sequence[str]) -> Agent:
    """They count as part of `run`, so they cannot switch read-only off either."""
    if not flags or agent.transport == "manual":
        return agent
    return evolve(agent, run=(*(agent.run or [PROGRAMS[agent.transport]]), *flags))


def proposed_agents(environment: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The `[agents.NAME]` tables for the CLIs on PATH. None of them is started."""
    return {
        program: {"transport": host, "model": HOSTS[host]["family"]}
        for host, program in PROGRAMS.items()
        if shutil.which(program, path=environment.get("PATH", ""))
    }


def _command(agent: Agent) -> list[str]:
    program, *arguments = agent.run
    found = shutil.which(program) if "/" not in program else program
    return [os.path.realpath(found) if found else program, *map(os.path.normpath, arguments)]
