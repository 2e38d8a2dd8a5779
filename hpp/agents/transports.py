"""One way in to every transport."""

from collections.abc import Callable
from importlib.util import find_spec

from hpp.agents import claude_code, codex, gemini, launch, listening
from hpp.agents.contract import Answer, Request
from hpp.protocol.agents import Agent
from hpp.protocol.frozen import evolve

_HOSTS = {"claude-code": claude_code.ask, "codex": codex.ask, "gemini": gemini.ask}


def ask(agent: Agent, request: Request) -> Answer:
    """No process that the agent started outlives this call."""
    if request.read_only and (why := launch.not_read_only(agent)):
        return Answer("failed", detail=why)
    if why := lacking(agent):
        return Answer("missing", detail=why)
    if not request.session:
        request = evolve(request, prompt=request.history + request.prompt, history="")
    answer = _transport(agent)(agent, request)
    if answer.outcome == "answered" and not answer.text.strip():
        return evolve(answer, outcome="failed", text="", detail="it said nothing")
    if request.live and agent.transport in _HOSTS:
        request.live(answer.text.encode(errors="replace"))
    return answer


def lacking(agent: Agent) -> str:
    """What this installation of hpp lacks to start the agent, if anything."""
    if agent.transport == "acp" and not find_spec("acp"):
        return "the transport acp needs the package agent-client-protocol"
    return ""


def _transport(agent: Agent) -> Callable[[Agent, Request], Answer]:
    if agent.transport == "acp":
        from hpp.agents import acp_turn

        return acp_turn.ask
    return {**_HOSTS, "command": _command, "manual": _manual}[agent.transport]


def _command(agent: Agent, request: Request) -> Answer:
    out = listening.Whole()

    def hear(chunk: bytes) -> None:
        out.add(chunk)
        if request.live and not out.cut:
            request.live(chunk)

    ended, errors = listening.run(agent.run, request, hear)
    answer = listening.trouble(ended, errors.strip() or out.text)
    if out.cut:
        return answer or listening.failure(listening.TOO_LONG)
    return evolve(answer or Answer("answered"), text=out.text)


def _manual(agent: Agent, request: Request) -> Answer:
    turn = request.environment.get("HPP_TURN", "")
    return Answer("awaiting-person", detail=f"`hpp agent turn {turn}` shows its prompt")
