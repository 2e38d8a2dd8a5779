"""House Party Protocol's `hpp.manifest.json` and event log. They are drawn and never obeyed."""

from typing import NamedTuple

from hpp.formats import documents, fields
from hpp.formats.table import Table

_TOP_KEYS = """
    schema name description protocol_version product_version hosts roles exit_codes maps routing
    installer invariants loop modules hook_capabilities hooks monitors bundles
"""
_MODULE_KEYS = "id version path description requires integrates_with capabilities hosts components"
_HOOK_KEYS = ("id", "module", "script", "events", "capabilities", "exit_policy")
_STEP_KEYS = ("from", "event", "to", "gate")
_EVENT_KEYS = ("type", "seq", "id", "data", "prev_sha256")


class Module(NamedTuple):
    id: str
    requires: tuple[str, ...]
    integrates_with: tuple[str, ...]
    capabilities: tuple[str, ...]
    components: tuple[str, ...]
    # How each host supports it.
    hosts: dict[str, str]


class Manifest(NamedTuple):
    roles: tuple[str, ...]
    transitions: list[dict[str, str]]
    modules: list[Module]
    # Each hook's id and module.
    hooks: list[tuple[str, str]]
    bundles: dict[str, tuple[str, ...]]


def load(path: str) -> Manifest:
    top = Table(documents.load(path), _TOP_KEYS.split(), path)
    steps = top.table("loop", ("initial", "transitions")).items("transitions")
    modules = fields.numbered(top.items("modules"), "module", _MODULE_KEYS.split(), path)
    hooks = fields.numbered(top.items("hooks"), "hook", _HOOK_KEYS, path)
    bundle_keys = ("modules", "capabilities", "description")
    return Manifest(
        top.texts("roles"),
        [
            {key: step.text(key) for key in _STEP_KEYS}
            for step in fields.numbered(steps, "transition", _STEP_KEYS, path)
        ],
        [_module(row) for row in modules],
        [(hook.text("id"), hook.text("module")) for hook in hooks],
        {
            name: Table(value, bundle_keys, path, f"bundles.{name}").texts("modules")
            for name, value in top.named("bundles")
        },
    )


def _module(row: Table) -> Module:
    return Module(
        row.text("id"),
        row.texts("requires"),
        row.texts("integrates_with"),
        row.texts("capabilities"),
        row.texts("components"),
        {host: row.as_text(support, "hosts") for host, support in row.named("hosts")},
    )


def event_types(path: str) -> list[str]:
    """From one event a line, or from a JSON list of events."""
    text = documents.read_text(path)
    if text.lstrip().startswith("["):
        events = documents.parse(text, "json", path)
    else:
        numbered = enumerate(text.split("\n"), 1)
        events = [documents.parse(x, "json", f"{path}:{n}") for n, x in numbered if x.strip()]
    return [
        Table(event, _EVENT_KEYS, path, f"event {number}").text("type")
        for number, event in enumerate(events, 1)
    ]
