"""The protocol as `manifest/` declares it. Only the packaged copy is ever read."""

import json
from typing import Any

from hpp import data

_PROTOCOL = json.loads(data.read("manifest/protocol.json"))

STATES: list[str] = _PROTOCOL["states"]
TRANSITIONS: list[dict[str, str]] = _PROTOCOL["transitions"]
GATES: dict[str, list[str]] = _PROTOCOL["gates"]
EXIT_CODES: dict[str, int] = _PROTOCOL["exit_codes"]
HOSTS: dict[str, dict[str, Any]] = json.loads(data.read("manifest/hosts.json"))


def reaches(state: str, wanted: str) -> bool:
    return STATES.index(state) >= STATES.index(wanted)
