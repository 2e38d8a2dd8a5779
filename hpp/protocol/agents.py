"""The agents that a project declares, and the limits on driving them."""

from typing import Literal

from hpp import text
from hpp.errors import refuse
from hpp.protocol import canonical
from hpp.protocol.actors import Actor
from hpp.protocol.config import Config
from hpp.protocol.families import family_of
from hpp.protocol.frozen import Frozen

Transport = Literal["claude-code", "codex", "gemini", "acp", "command", "manual"]
Role = Literal["maker", "checker", "adviser"]
Permissions = Literal["reads", "all", "none"]


class Agent(Frozen):
    name: str
    transport: Transport
    model: str
    # The whole command for `command` and `acp`. For a host, what to start in place of its CLI.
    run: tuple[str, ...] = ()
    # Only for a model that the family table does not know.
    family: str = ""
    # With none given an agent is trusted with anything, and chosen after cheaper ones.
    tier: str = "frontier"
    capabilities: tuple[str, ...] = ()
    roles: tuple[Role, ...] = ("maker", "checker", "adviser")
    timeout: float = 1800
    # The longest prompt that it takes, in characters.
    max_context: int = 400_000
    # For `acp`: the agent's own mode, and which requests hpp grants when it is not a maker.
    mode: str = ""
    permissions: Permissions = "reads"
    # A stand-in for a model. The log and the attestation say so.
    scripted: bool = False

    def actor(self, config: Config, lane: str, sessions: tuple[str, ...] = ()) -> Actor:
        return Actor(lane, self.model, self.family_in(config), sessions, self.name, self.scripted)

    def family_in(self, config: Config) -> str:
        own = {self.model: self.family} if self.family else {}
        return family_of(self.model, config.families | own)


class Limits(Frozen):
    """`[run]` in hpp.toml. A limit of 0 is none."""

    jobs: int = 1
    policy: str = "economy"
    rounds: int = 3
    minutes: float = 0
    tokens: int = 0
    # How many agents may stand between a person and a turn, the turn's own included.
    depth: int = 2
    # Where queued tasks may run, besides this repository's worktrees.
    folders: tuple[str, ...] = ()


def agents_in(config: Config) -> list[Agent]:
    return [canonical.structure(each, Agent) for each in config.sections.get("agents", [])]


def agent_named(config: Config, name: str) -> Agent:
    agents = {agent.name: agent for agent in agents_in(config)}
    if name in agents:
        return agents[name]
    message = f"the adopted rules declare no agent {name!r}{text.suggestion(name, tuple(agents))}"
    raise refuse("unknown-agent", message, "hpp agent list")


def limits_in(config: Config) -> Limits:
    return canonical.structure(config.sections.get("run", {}), Limits)
