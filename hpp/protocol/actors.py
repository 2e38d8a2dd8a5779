"""Who acts: a lane, its model, and the agent sessions that the call came from."""

from collections.abc import Iterable, Mapping

from hpp.protocol.frozen import Frozen
from hpp.protocol.manifest import HOSTS

# How the host of a session is named when all that is known of it is that it speaks MCP.
UNKNOWN_CLIENT = "mcp-"


class Actor(Frozen):
    lane: str = ""
    model: str = ""
    family: str = ""
    # Each is "host:id". There are several when one agent CLI was started from another.
    sessions: tuple[str, ...] = ()
    # The declared agent, when hpp itself started it.
    agent: str = ""
    scripted: bool = False

    def __str__(self) -> str:
        return f"{self.lane or 'no lane'} ({self.model or 'model not declared'})"


def sessions_in(environment: Mapping[str, str]) -> tuple[str, ...]:
    found = []
    for host, row in HOSTS.items():
        ids = [environment[name] for name in row["session_ids"] if environment.get(name)]
        if ids or any(environment.get(name) for name in row["markers"]):
            found.append(f"{host}:{ids[0] if ids else ''}")
    if not found and (agent := environment.get("AI_AGENT")):
        found.append(agent.partition("_")[0].replace(":", "-") + ":")
    if turn := environment.get("HPP_TURN"):
        found.append(f"hpp:{turn}")
    return tuple(found)


def host_of(session: str) -> str:
    return session.partition(":")[0]


def usual_families(sessions: Iterable[str]) -> list[str]:
    """The families that these sessions' hosts run unless they are set up otherwise."""
    return [HOSTS[host]["family"] for host in map(host_of, sessions) if host in HOSTS]


def share_a_session(one: Actor, other: Actor) -> bool:
    """A session with no id cannot be told from any other on its host."""
    return any(
        a == b or (host_of(a) == host_of(b) and (a.endswith(":") or b.endswith(":")))
        for a in one.sessions
        for b in other.sessions
    )


def recognised(sessions: Iterable[str]) -> bool:
    """Whether hpp could tell if one of these sessions had also made the work, through its shell."""
    return any(not each.startswith(UNKNOWN_CLIENT) for each in sessions)
