"""Who is calling. A host tells its MCP servers less than it tells its shell.

Claude Code passes its markers and the id of the session that started the server. Gemini passes a
marker. Codex passes no variable at all, and names its thread and model in each call.
"""

import re
from collections.abc import Mapping
from typing import Any

from hpp.protocol.actors import UNKNOWN_CLIENT
from hpp.protocol.manifest import HOSTS

_CLIENTS = {
    "claude-code": "claude-code",
    "codex-mcp-client": "codex",
    "gemini-cli-mcp-client": "gemini",
}


def environment_of(
    inherited: Mapping[str, str], client: str, meta: Mapping[str, Any], *, judging: bool
) -> dict[str, str]:
    """What that client's own shell would have. It always marks an agent session."""
    found = dict(inherited)
    if judging:
        # The server outlives /clear and /resume, so an inherited id may not be the caller's.
        # With none, the caller counts as every session of its host, and so as any maker there.
        for host in HOSTS.values():
            for name in host["session_ids"]:
                if found.pop(name, ""):
                    found[host["markers"][0]] = "1"
    if client in _CLIENTS:
        found[HOSTS[_CLIENTS[client]]["markers"][0]] = "1"
    elif not found.get("AI_AGENT"):
        found["AI_AGENT"] = UNKNOWN_CLIENT + re.sub(r"[^a-z0-9]+", "-", client.lower())[:40]
    if _CLIENTS.get(client) == "codex":
        turn = meta.get("x-codex-turn-metadata")
        if isinstance(thread := meta.get("threadId"), str):
            found["CODEX_THREAD_ID"] = thread
        if isinstance(turn, dict) and isinstance(model := turn.get("model"), str):
            found.setdefault("HPP_MODEL", model)
    return found
