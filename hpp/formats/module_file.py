"""`module.toml`."""

import json
import re
from typing import NamedTuple

from hpp import data
from hpp.formats import documents
from hpp.formats.table import Table, folded
from hpp.protocol.manifest import HOSTS

FILE = "module.toml"
NAME = r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*"
NAME_RULE = "lower-case letters, digits and single hyphens, 64 at most"
DUTIES: dict[str, list[str]] = json.loads(data.read("manifest/duties.json"))
COVERAGE = ("native", "explicit-command", "unsupported")

_SYSTEMS = ("any", "linux", "macos", "wsl")
_KEYS = (
    *("name", "version", "summary", "claims", "never_claims", "requires", "duties", "rules"),
    *("hosts", "start"),
)


class Manifest(NamedTuple):
    name: str
    version: str
    summary: str
    claims: tuple[str, ...]
    never_claims: tuple[str, ...]
    requires: tuple[str, ...]
    duties: tuple[str, ...]
    rules: tuple[str, ...]
    hosts: dict[str, str]
    start: dict[str, tuple[str, ...]]


def parse(content: bytes, source: str) -> Manifest:
    top = Table(documents.parse(documents.decode(content, source), "toml", source), _KEYS, source)
    if not re.fullmatch(r"\d+\.\d+\.\d+([-+][0-9A-Za-z.-]+)?", version := top.text("version")):
        raise top.error("version", f"expected the form 1.2.3, not {version!r}")
    hosts, start = top.table("hosts", [*map(folded, HOSTS)]), top.table("start", _SYSTEMS)
    for table, key in ((top, "claims"), (start, "any")):
        if not table.texts(key):
            raise table.error(key, "this is missing or empty")
    return Manifest(
        _name(top, "name", top.text("name")),
        version,
        top.text("summary"),
        top.texts("claims"),
        top.texts("never_claims"),
        tuple(_name(top, "requires", each) for each in top.texts("requires")),
        tuple(top.one_of(each, "duties", tuple(DUTIES)) for each in top.texts("duties")),
        tuple(_name(top, "rules", each) for each in top.texts("rules")),
        {host: hosts.choice(folded(host), COVERAGE) for host in HOSTS},
        {system: lines for system in _SYSTEMS if (lines := start.texts(system))},
    )


def _name(top: Table, key: str, value: str) -> str:
    if not re.fullmatch(NAME, value.lower()):
        raise top.error(key, f"{value!r} cannot be a name: use {NAME_RULE}")
    return value.lower()
