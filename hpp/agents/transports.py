"""One way in to every transport."""

from hpp.agents.contract import Answer, Request
from hpp.evidence import process
from hpp.evidence.output import Output
from hpp.protocol.agents import Agent
from hpp.protocol.turns import Outcome

_ENDINGS: dict[str, Outcome] = {
    "could-not-start": "missing",
    "timeout": "timeout",
    "interrupted": "interrupted",
}


def ask(agent: Agent, request: Request) -> Answer:
    """No process that the agent started outlives this call."""
    out, err = Output(), Output()
    ended = process.run(
        agent.run,
        cwd=request.folder,
        env=request.environment,
        timeout=request.timeout,
        stdin=request.prompt.encode(errors="backslashreplace"),
        on_output=out.add,
        on_error=err.add,
        cancel=request.cancel,
    )
    text = out.kept().decode(errors="replace")
    if ended.how != "exited":
        return Answer(_ENDINGS[ended.how], text, ended.detail)
    if ended.exit_code:
        said = err.kept()[-500:].decode(errors="replace").strip()
        return Answer("failed", text, f"exit code {ended.exit_code}: {said}")
    return Answer("answered", text) if text.strip() else Answer("failed", detail="it said nothing")
