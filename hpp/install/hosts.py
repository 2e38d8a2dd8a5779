"""What modules become in an agent host's files."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from string import Template
from typing import Any

from hpp import data
from hpp.errors import Refusal
from hpp.formats import documents
from hpp.formats.module_file import DUTIES
from hpp.install import program, slots
from hpp.install.draft import Draft
from hpp.install.modules import File, Module
from hpp.install.record import VENDORED, Choices
from hpp.install.slots import Piece, Slot, as_json
from hpp.protocol.manifest import HOSTS

LAYOUTS: dict[str, dict[str, Any]] = json.loads(data.read("installers/hosts.json"))
# Where a project keeps skills: the folder that hosts share, then each host's own.
FOLDERS = (".agents", *(layout["folder"] for layout in LAYOUTS.values()))

# A hook that times out lets the tool run. Codex allows no more than 3 at the end of a session.
_SECONDS = {"before-tool": 30, "after-tool": 30, "session-end": 3}
_USUAL_SECONDS = 60
_ROOTS = Slot(".codex/config.toml", "block", "writable-root")
_SANDBOX = "sandbox_workspace_write"


def pieces(draft: Draft, host: str, choices: Choices, modules: Sequence[Module]) -> Iterator[Piece]:
    layout, path = LAYOUTS[host], program.search_path(choices.folders)
    duties = duties_on(host, modules)
    for event, group in hook_groups(host, duties, f"{path} hpp").items():
        yield Piece(Slot(layout["hooks"], "hook", f"hooks/{event}"), as_json(group))
    if choices.status_line:
        line = {"type": "command", "command": f"{path} hpp health --line"}
        yield Piece(Slot(layout["hooks"], "setting", "statusLine"), as_json(line))
    server = {"command": "sh", "args": ["-c", f"{path} exec hpp mcp serve"], **layout["server"]}
    if host == "codex":
        yield from _codex_config(draft, choices, server)
    elif choices.mcp:
        yield Piece(Slot(layout["mcp"], "setting", "mcpServers/hpp"), as_json(server))
    for module in modules:
        yield from _files(layout, module)


def duties_on(host: str, modules: Sequence[Module]) -> set[str]:
    native = [each.manifest for each in modules if each.manifest.hosts[host] == "native"]
    return {duty for manifest in native for duty in manifest.duties}


def hook_groups(host: str, duties: Collection[str], hpp: str) -> dict[str, Any]:
    only = "" if set(duties) == DUTIES.keys() else f" --only {','.join(sorted(duties))}"
    needed, groups = {moment for duty in duties for moment in DUTIES[duty]}, {}
    for event, moment in HOSTS[host]["events"].items():
        if moment in needed:
            timeout = _SECONDS.get(moment, _USUAL_SECONDS) * LAYOUTS[host]["timeout_unit"]
            hook = {"type": "command", "command": f"{hpp} hook {host}{only}", "timeout": timeout}
            matcher = {"matcher": "|".join(HOSTS[host]["tools"])} if "tool" in moment else {}
            groups[event] = {**matcher, "hooks": [hook]}
    return groups


def instructions(host: str, modules: Sequence[Module]) -> Iterator[Piece]:
    rules = dict.fromkeys(each.rule(name) for each in modules for name in each.manifest.rules)
    if rules:
        content = "\n".join(["## hpp", "", *rules, ""])
        yield Piece(Slot(LAYOUTS[host]["instructions"], "block", "rules.md"), content)


def _files(layout: dict[str, Any], module: Module) -> Iterator[Piece]:
    for path, file in module.files.items():
        if path.startswith("skills/"):
            yield _whole(f"{layout['folder']}/{path}", file)
        if not module.is_shipped:
            yield _whole(f"{VENDORED}/{module.name}/{path}", file)
    for kind, form in (("commands", layout["command"]), ("lenses", layout["lens"])):
        for name, path in module.paths(kind).items():
            page = module.page(path)
            body = page.body.replace("$ARGUMENTS", layout["arguments"])
            content = Template(data.read(f"installers/{form['template']}")).substitute(
                name=name,
                description=quoted(page.text("description")),
                body=body,
                quoted_body=quoted(body),
            )
            yield Piece(Slot(Template(form["path"]).substitute(name=name), "file"), content)


def _whole(path: str, file: File) -> Piece:
    content = file.content.decode(errors="surrogateescape")
    return Piece(Slot(path, "file"), content, executable=file.executable)


def quoted(value: object) -> str:
    """Text, or a list of it, that is the same value in JSON, YAML and TOML."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def codex_settings(text: str | None) -> dict[str, Any]:
    found: dict[str, Any] = documents.parse((text or "").lstrip("\ufeff"), "toml", _ROOTS.path)
    return found


def writable_roots(settings: dict[str, Any]) -> list[str] | None:
    table = settings.get(_SANDBOX)
    roots = table.get("writable_roots") if isinstance(table, dict) else None
    return roots if isinstance(roots, list) else None


def _codex_config(draft: Draft, choices: Choices, server: dict[str, Any]) -> Iterator[Piece]:
    text = draft.text(_ROOTS.path) or ""
    settings = codex_settings(text)
    yield _roots(text, choices.stores)
    slot = _ROOTS._replace(name="mcp-server")
    if choices.mcp and "hpp" in settings.get("mcp_servers", {}) and not slots.read(text, slot):
        draft.skipped.append(slot)
    elif choices.mcp:
        rows = "".join(f"{key} = {quoted(value)}\n" for key, value in server.items())
        yield Piece(slot, f"[mcp_servers.hpp]\n{rows}")


def _roots(text: str, stores: list[str]) -> Piece:
    """TOML allows a table and a key only once, so this goes inside what the user has of them."""
    key = f"writable_roots = {quoted(stores)}\n"
    forms = (
        Piece(_ROOTS, f"[{_SANDBOX}]\n{key}"),
        Piece(_ROOTS, key, rf"(?m)^\ufeff?\s*\[\s*{_SANDBOX}\s*\].*\n?"),
        Piece(
            _ROOTS,
            "".join(f"{quoted(s)},\n" for s in stores),
            r"(?m)^[^#\n]*?writable_roots\s*=\s*\[",
        ),
        Piece(_ROOTS, f"{_SANDBOX}.{key}", r"\A\ufeff?"),
    )
    for piece in forms:
        with suppress(Refusal):
            trials = (slots.put(each, piece, {}) for each in (text, slots.without(text, _ROOTS)))
            if all(stores[0] in (writable_roots(codex_settings(each)) or ()) for each in trials):
                return piece
    why = f"hpp cannot add a writable root unless {_SANDBOX} is a table with a header of its own"
    raise documents.bad_file(_ROOTS.path, why)
