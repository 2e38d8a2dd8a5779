"""Gemini CLI, headless."""

import tempfile
from pathlib import Path
from typing import Any

from hpp.agents import launch, listening
from hpp.agents.contract import Answer, Request
from hpp.agents.reports import parsed, part, total, words
from hpp.protocol.agents import Agent
from hpp.protocol.frozen import evolve

# No approval mode is read-only when headless: the model can leave plan mode for yolo by itself.
_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 900
[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 950
"""
_TRUST = "GEMINI_CLI_TRUST_WORKSPACE"
_NO_LOGIN = 41
_MOST_INPUT = 8 << 20


def ask(agent: Agent, request: Request) -> Answer:
    prompt = launch.as_text(request.prompt)
    if len(prompt.encode(errors="backslashreplace")) > _MOST_INPUT:
        return listening.failure("Gemini CLI would cut this prompt at 8 MiB")
    # Trust would start the hooks and MCP servers of the very change that is being checked.
    environment = {name: value for name, value in request.environment.items() if name != _TRUST}
    environment |= {} if request.read_only else {_TRUST: "true"}
    out = listening.Whole()
    with tempfile.TemporaryDirectory(prefix="hpp-gemini-") as scratch:
        # Gemini splits the path at commas, and goes on without a policy that it does not find.
        if "," in scratch:
            return listening.failure("Gemini CLI cannot read a policy from a TMPDIR with a comma")
        argv = _command(agent, request, Path(scratch, "read-only.toml"))
        given = evolve(request, prompt=prompt, environment=environment)
        ended, errors = listening.run(argv, given, out.add)
    if out.cut:
        return listening.failure(listening.TOO_LONG)
    report = parsed(out.text) or parsed(errors)
    complaint = words(report.get("error"), "message")
    answer = listening.trouble(ended, complaint or errors) or _answer(report, complaint)
    if ended.exit_code == _NO_LOGIN or part(report, "error").get("code") == 401:
        answer = evolve(answer, outcome="login-needed")
    models = part(report, "stats", "models")
    tokens = [part(each, "tokens") for each in models.values()]
    return evolve(
        answer,
        model_served=next((m for m in reversed(models) if part(models[m], "roles", "main")), ""),
        session=words(report, "session_id"),
        input_tokens=sum(total(each, "prompt") for each in tokens),
        output_tokens=sum(total(each, "candidates", "thoughts") for each in tokens),
    )


def _command(agent: Agent, request: Request, policy: Path) -> list[str]:
    start, flags = launch.split_run(agent)
    argv = [*start, *flags, "-o", "json", *launch.model_flags(agent, "-m")]
    argv += ["--resume", request.session] if request.session else []
    if not request.read_only:
        return [*argv, "--approval-mode", "yolo"]
    policy.write_text(_POLICY)
    # `--admin-policy` outranks the user's rules, but is dropped on a machine with system policies.
    policies = ["--admin-policy", str(policy), "--policy", str(policy)]
    return [*argv, "--skip-trust", "--approval-mode", "default", *policies]


def _answer(report: dict[str, Any], complaint: str) -> Answer:
    if report.get("error") or not report:
        return listening.failure(complaint or "it printed no result")
    return Answer("answered", words(report, "response"))
