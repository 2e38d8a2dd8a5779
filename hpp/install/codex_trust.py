"""Whether Codex would run hpp's hooks, read from the user's config without starting Codex."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from shlex import quote
from typing import Any

from hpp.errors import refuse
from hpp.formats import documents
from hpp.install.slots import OUR_HOOK, commands_in
from hpp.protocol.canonical import sha256


def user_config(environment: Mapping[str, str]) -> dict[str, Any]:
    home = environment.get("CODEX_HOME") or f"{environment.get('HOME', '')}/.codex"
    found: dict[str, Any] = (
        documents.load(path) if os.path.isfile(path := f"{home}/config.toml") else {}
    )
    return found


def setting(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def require_trust(
    config: dict[str, Any], top: str, file: str, events: dict[str, list[Any]]
) -> None:
    untrusted = list(_skipped(config, f"{top}/{file}", events))
    if setting(config, "projects", top, "trust_level") != "trusted":
        untrusted.insert(0, "this project")
    if untrusted:
        why = f"{', '.join(untrusted)}: untrusted or changed, so Codex skips them. See its /hooks"
        raise refuse("hooks-untrusted", why, f"codex -C {quote(top)}")


def _skipped(config: dict[str, Any], path: str, events: dict[str, list[Any]]) -> Iterator[str]:
    """The events in the hooks file at `path` whose hook is untrusted, changed since, or off."""
    for event, groups in events.items():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", event).lower()
        for at, group in enumerate(groups):
            for place, command in enumerate(commands_in(group)):
                state = setting(config, "hooks", "state", f"{path}:{name}:{at}:{place}")
                trusted = setting(state, "trusted_hash") == hash_of(name, group, place)
                if OUR_HOOK.search(command) and (not trusted or state.get("enabled") is False):
                    yield event


def hash_of(event: str, group: dict[str, Any], place: int) -> str:
    identity = {
        "event_name": event,
        "hooks": [{"async": False, "timeout": 600, **group["hooks"][place]}],
        **({"matcher": group["matcher"]} if group.get("matcher") else {}),
    }
    encoded = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(encoded.encode(errors='replace'))}"
