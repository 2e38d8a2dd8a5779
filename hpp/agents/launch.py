"""What an agent is started with besides hpp's own flags: the user's flags, and the prompt."""

import os
import re
from collections.abc import Iterator

from hpp.protocol.agents import Agent
from hpp.protocol.manifest import HOSTS

PROGRAMS = {"claude-code": "claude", "codex": "codex", "gemini": "gemini"}

# The flags known to leave a turn read-only, each with the pattern of its value if it takes one.
_CODEX_SETTINGS = (
    r"(model_\w+|openai_base_url|service_tier|analytics|check_for_update_on_startup)\s*[.=].*"
)
_HARMLESS: dict[str, dict[str, str]] = {
    "claude-code": {
        **dict.fromkeys(("--effort", "--fallback-model", "--max-turns", "--max-budget-usd"), ".*"),
        **dict.fromkeys(("--append-system-prompt", "--system-prompt"), ".*"),
        **dict.fromkeys(("--bare", "--no-session-persistence"), ""),
    },
    "codex": {
        **dict.fromkeys(("-c", "--config"), _CODEX_SETTINGS),
        **dict.fromkeys(("--oss", "--ephemeral"), ""),
        "--local-provider": ".*",
    },
    "gemini": {"--include-directories": ".*"},
}
# An ACP agent in such a mode acts without asking, so hpp has nothing to refuse.
_UNASKED = re.compile(r"yolo|bypass|danger|accept.?edit|full.?access|auto(?!.?update)|write", re.I)


def split_run(agent: Agent) -> tuple[list[str], list[str]]:
    """What starts the CLI, such as `npx -y @openai/codex`, and the user's own flags for it."""
    name = PROGRAMS[agent.transport]
    words = list(agent.run or [name])
    named = next((at for at, word in enumerate(words) if name in os.path.basename(word)), 0)
    flags = (at for at, word in enumerate(words) if at > named and word.startswith("-"))
    first = next(flags, len(words))
    return words[:first], words[first:]


def not_read_only(agent: Agent) -> str:
    """Why this agent cannot be given a read-only turn, if it cannot."""
    doubtful: list[str] = []
    if agent.transport in PROGRAMS:
        doubtful = list(_doubtful(split_run(agent)[1], _HARMLESS[agent.transport]))
    elif agent.transport == "acp":
        settings = [word for word in agent.run[1:] if "/" not in word]
        doubtful = list(filter(acts_unasked, [agent.mode, *settings]))
    if not doubtful:
        return ""
    return (
        f"{doubtful[0]} could let a read-only turn write. Take it out, or keep it for an agent"
        ' with roles = ["maker"]'
    )


def acts_unasked(mode: str) -> bool:
    return bool(_UNASKED.search(mode))


def _doubtful(flags: list[str], harmless: dict[str, str]) -> Iterator[str]:
    words = iter(flags)
    for word in words:
        flag, joined, value = word.partition("=")
        if flag not in harmless:
            yield flag
        elif harmless[flag]:
            value = value if joined else next(words, "")
            if not re.fullmatch(harmless[flag], value, re.DOTALL):
                yield f"{flag} {value.partition('=')[0]}"


def model_flags(agent: Agent, flag: str) -> list[str]:
    """The host's family as the model leaves the choice to the host."""
    return [] if agent.model.casefold() == HOSTS[agent.transport]["family"] else [flag, agent.model]


def as_text(prompt: str) -> str:
    """For hosts that would attach the file that `@path` names, and run a leading `/command`."""
    if "@" in prompt:
        note = "Each at sign in this message has a backslash added before it. Read it without."
        return f"{note}\n\n" + prompt.replace("@", "\\@")
    return f"Message:\n{prompt}" if prompt.lstrip("\ufeff \t\r\n").startswith("/") else prompt
