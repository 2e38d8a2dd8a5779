"""A profile: the answers to `hpp init`, kept in a file."""

from typing import NamedTuple

from hpp.formats import documents
from hpp.formats.table import Table

MODES = ("enforce", "audit")

# The last four are in the profiles that House Party Protocol writes, and change nothing here.
_KEYS = (
    *("host", "bundle", "modules", "policy_mode", "checks"),
    *("schema", "product_version", "protocol_version", "decision_advisor"),
)
# Its modules, as hpp names them. The others have no counterpart, and are refused by name.
_KITS = {
    "operator-kit": "operator",
    "lane-kit": "lanes",
    "continuity-kit": "continuity",
    "gotcha-memory": "gotchas",
    "health-kit": "health",
    "kit-forge": "forge",
    "claude-dev-kit": "authoring",
}


class Profile(NamedTuple):
    hosts: tuple[str, ...] = ()
    bundle: str = ""
    modules: tuple[str, ...] = ()
    policy_mode: str = ""
    checks: tuple[tuple[str, str], ...] = ()


def load(path: str) -> Profile:
    top = Table(documents.load(path), _KEYS, path, aliases={"hosts": "host"})
    return Profile(
        top.texts("host"),
        top.text("bundle", ""),
        tuple(_KITS.get(name.lower(), name) for name in top.texts("modules")),
        top.choice("policy_mode", MODES, ""),
        tuple((name, top.as_text(run, f"checks.{name}")) for name, run in top.named("checks")),
    )
