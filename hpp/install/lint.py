"""Mistakes in skills, hooks and modules that make a host skip them without a word."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from shlex import quote
from typing import Any
from urllib.parse import unquote

from hpp import secrets, text
from hpp.errors import Refusal, Unmet
from hpp.formats import front_matter
from hpp.formats.documents import edit_command
from hpp.formats.module_file import FILE, NAME, NAME_RULE
from hpp.install import modules
from hpp.install.modules import Module
from hpp.protocol.manifest import HOSTS

Fault = tuple[str, str]

_MOST_DESCRIPTION = 1024
_MOST_LINES = 500
_READING_TOOLS = {"Read", "Grep", "Glob"}
# Beyond those that hpp itself answers.
_MORE_EVENTS = {
    "claude-code": """UserPromptSubmit UserPromptExpansion PermissionRequest PermissionDenied Setup
        Notification SubagentStart SubagentStop StopFailure PostCompact PostToolBatch TeammateIdle
        TaskCreated TaskCompleted ConfigChange CwdChanged FileChanged InstructionsLoaded
        WorktreeCreate WorktreeRemove Elicitation ElicitationResult MessageDisplay""",
    "codex": "UserPromptSubmit PermissionRequest PostCompact SubagentStart SubagentStop",
    "gemini": "BeforeAgent BeforeModel AfterModel BeforeToolSelection Notification",
}
_GEMINI_SWITCHES = ("enabled", "disabled", "notifications")


def unmet(source: str, found: Iterator[Fault]) -> Iterator[Unmet]:
    try:
        for code, why in found:
            yield Unmet(code, f"{source}: {why}", edit_command(source))
    except Refusal as refusal:
        yield from refusal.unmet


def page(
    content: bytes, source: str, kind: str, name: str, exists: Callable[[str], bool]
) -> Iterator[Fault]:
    """`name` is the skill's folder, or the file's stem. `exists` judges a link from the page."""
    found = front_matter.parse(content, source)
    if not re.fullmatch(NAME, name):
        yield "bad-name", f"{name!r} cannot be a name: use {NAME_RULE}"
    if kind != "commands" and found.text("name") != name:
        yield "bad-name", f"its header must say `name: {name}`"
    if not 0 < len(found.text("description")) <= _MOST_DESCRIPTION:
        yield "bad-description", f"it needs a description of 1 to {_MOST_DESCRIPTION} characters"
    if not 0 < len(found.body.splitlines()) <= _MOST_LINES:
        yield "bad-body", f"it needs from 1 to {_MOST_LINES} lines below its header"
    tools = set(re.findall(r"\w+", str(found.fields.get("tools") or "")))
    if kind == "lenses" and (not tools or tools - _READING_TOOLS):
        yield "lens-writes", "a lens only reads: its header must say `tools: Read, Grep, Glob`"
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", found.body)
    for link in re.findall(r"\]\(([^)\s:#]+)[)#\s]", prose) if kind == "skills" else ():
        if not exists(unquote(link)):
            yield "broken-link", f"it links to {link}, which is not there"


def leaks(content: bytes) -> Iterator[Fault]:
    if kinds := secrets.find(content.decode(errors="replace")):
        yield "secret", f"it holds what looks like a secret: {', '.join(kinds)}"


def hooks(settings: Any, host: str, top: str) -> Iterator[Fault]:
    events = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(events, dict):
        yield "bad-hook", "it must be an object, whose `hooks` is an object of events"
        return
    known = (*HOSTS[host]["events"], *_MORE_EVENTS[host].split())
    for event, groups in events.items():
        if host == "gemini" and event in _GEMINI_SWITCHES:
            continue
        if event not in known:
            yield "unknown-event", f"{host} has no event {event}{_event_hint(host, event, known)}"
        for group in groups if isinstance(groups, list) else [None]:
            for code, why in _group(group, host, top):
                yield code, f"{event}: {why}"


def _event_hint(host: str, event: str, known: Sequence[str]) -> str:
    moments = {row["events"].get(event) for row in HOSTS.values()}
    same = [name for name, moment in HOSTS[host]["events"].items() if moment in moments]
    return f" (did you mean {same[0]}?)" if same else text.suggestion(event, tuple(known))


def _group(group: Any, host: str, top: str) -> Iterator[Fault]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(handlers, list) or not all(isinstance(each, dict) for each in handlers):
        yield "bad-hook", 'expected a list of {"matcher": ..., "hooks": [{"type": ...}]}'
        return
    matcher = str(group.get("matcher") or "")
    try:
        re.compile("" if matcher == "*" else matcher)
    except re.error as error:
        yield "bad-matcher", f"the matcher is no regular expression: {error}"
    # Codex also answers to Claude Code's names for its edit tools.
    own = {*HOSTS[host]["tools"], *(HOSTS["claude-code"]["tools"] if host == "codex" else ())}
    foreign = {tool for row in HOSTS.values() for tool in row["tools"]} - own
    if set(matcher.split("|")) <= foreign:
        yield "bad-matcher", f"{matcher} names another host's tools, so it never fires in {host}"
    for handler in handlers:
        yield from _handler(handler, host, top)


def _handler(handler: dict[str, Any], host: str, top: str) -> Iterator[Fault]:
    timeout, command = handler.get("timeout"), handler.get("command")
    if timeout is not None and (type(timeout) not in (int, float) or timeout <= 0):
        yield "bad-timeout", "the timeout must be a number above 0"
    elif timeout and (timeout < 100 if host == "gemini" else timeout > 3600):
        unit = "milliseconds" if host == "gemini" else "seconds"
        yield "bad-timeout", f"{host} reads the timeout {timeout} as {unit}"
    if handler.get("type") not in (None, "command"):
        return
    if not handler.get("type") or not isinstance(command, str) or not command.strip():
        yield "bad-hook", 'a hook needs "type": "command" and a command'
        return
    words = re.sub(
        r"\$\{?(CLAUDE|GEMINI)_PROJECT_DIR\}?", ".", re.sub("[\"']", "", command)
    ).split()
    for place, word in enumerate(words[:2]):
        is_script = not place or re.search(r"\.(sh|py|js|mjs|ts|rb)$", word)
        if is_script and re.fullmatch(r"[\w.-]+(/[\w.-]+)+", word):
            if not os.path.isfile(path := os.path.join(top, word)):
                yield "missing-script", f"{word} is not there"
            elif not place and not os.access(path, os.X_OK):
                yield "missing-script", f"{word} is not executable, so the tool runs unguarded"


def contents(module: Module) -> Iterator[Unmet]:
    for path, file in module.files.items():
        yield from unmet(f"{module.source}/{path}", leaks(file.content))
    for kind in ("skills", "commands", "lenses"):
        for name, path in module.paths(kind).items():
            yield from unmet(f"{module.source}/{path}", _page_in(module, kind, name, path))
    yield from unmet(f"{module.source}/{FILE}", _declarations(module))
    yield from clashes([module])


def _page_in(module: Module, kind: str, name: str, path: str) -> Iterator[Fault]:
    def exists(link: str) -> bool:
        wanted = os.path.normpath(f"{os.path.dirname(path)}/{link}")
        return any(f"{each}/".startswith(f"{wanted}/") for each in module.files)

    return page(module.files[path].content, f"{module.source}/{path}", kind, name, exists)


def _declarations(module: Module) -> Iterator[Fault]:
    folders = {path.split("/")[1] for path in module.files if path.startswith("skills/")}
    for name in sorted(folders - module.paths("skills").keys()):
        yield "bad-name", f"skills/{name} must be a folder with a SKILL.md"
    for name in module.manifest.rules:
        if re.search(r"hpp:(begin|end)", module.rule(name)):
            yield "bad-body", f"the rule {name} holds a marker of hpp's instruction block"


def faults(module: Module) -> Iterator[Unmet]:
    """All that keeps a module from being installed."""
    yield from modules.damage(module)
    yield from contents(module)


def clashes(chosen: Sequence[Module]) -> Iterator[Unmet]:
    """Hosts give skills and commands one set of names."""
    first: dict[tuple[bool, str], str] = {}
    for module in chosen:
        for kind in ("skills", "commands", "lenses"):
            for name, path in module.paths(kind).items():
                place = f"{module.source}/{path}"
                if (other := first.setdefault((kind == "lenses", name), place)) != place:
                    fix = f"hpp module info {quote(module.source)}"
                    yield Unmet("name-taken", f"{place} has the name of {other}", fix)
