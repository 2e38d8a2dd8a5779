"""Claude Code, headless."""

import json
from typing import Any

from hpp.agents import launch, listening
from hpp.agents.contract import Answer, Request
from hpp.agents.reports import parsed, part, total, words
from hpp.protocol.agents import Agent
from hpp.protocol.frozen import evolve

# A permission mode alone gives way to the user's settings. `--tools` takes the tools away.
_READ_ONLY = "--restricted --tools Read,Grep,Glob --strict-mcp-config --permission-mode dontAsk"
_MAKER = "--permission-mode acceptEdits --allowedTools Bash"
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def ask(agent: Agent, request: Request) -> Answer:
    out = listening.Whole()
    inert = evolve(request, prompt=launch.as_text(request.prompt))
    ended, errors = listening.run(_command(agent, request), inert, out.add)
    report = parsed(out.text)
    if out.cut:
        return listening.failure(listening.TOO_LONG)
    answer = listening.trouble(ended, _complaint(report) or errors) or _answer(report)
    models = part(report, "modelUsage")
    return evolve(
        answer,
        model_served=max(models, key=lambda m: total(models[m], "outputTokens"), default=""),
        session=words(report, "session_id"),
        input_tokens=total(report.get("usage"), *_INPUT),
        output_tokens=total(report.get("usage"), "output_tokens"),
    )


def _command(agent: Agent, request: Request) -> list[str]:
    start, flags = launch.split_run(agent)
    argv = [*start, *flags, "-p", "--output-format", "json"]
    argv += (_READ_ONLY if request.read_only else _MAKER).split()
    # The schema becomes a tool's input, which has to be an object.
    if request.schema and request.schema.get("type") == "object":
        argv += ["--json-schema", json.dumps(request.schema)]
    if request.session:
        argv += ["--resume", request.session]
    return argv + launch.model_flags(agent, "--model")


def _answer(report: dict[str, Any]) -> Answer:
    # `subtype` says "success" even after an API error.
    if report.get("is_error") is not False:
        return listening.failure(_complaint(report) or "it printed no result")
    if (value := report.get("structured_output")) is not None:
        return Answer("answered", json.dumps(value, ensure_ascii=False))
    return Answer("answered", words(report, "result"))


def _complaint(report: dict[str, Any]) -> str:
    errors = report.get("errors")
    return "; ".join(map(str, errors)) if isinstance(errors, list) else words(report, "result")
