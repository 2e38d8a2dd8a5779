"""Listing, making, checking and packaging modules."""

import glob
import os
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from shlex import quote
from string import Template
from typing import Any, TypedDict

from hpp import data
from hpp.errors import Refusal, Unmet, listing, refuse, require
from hpp.formats import documents, module_file
from hpp.install import json_text, lint, modules
from hpp.install.draft import Draft
from hpp.install.hosts import FOLDERS, LAYOUTS
from hpp.install.modules import SUMS, Module
from hpp.install.record import VENDORED, Record
from hpp.protocol.canonical import sha256
from hpp.repo.locate import locate
from hpp.store import files

_KINDS = ("skills", "commands", "lenses", "flows")


class Linted(TypedDict):
    files: list[str]
    unmet: list[dict[str, str]]


def available(top: str | None) -> list[Module]:
    """Those that hpp ships, then those that a project has installed from elsewhere."""
    own = glob.glob(f"{glob.escape(top)}/{VENDORED}/*/{module_file.FILE}") if top else []
    folders = [*map(modules.shipped_at, modules.shipped()), *map(os.path.dirname, sorted(own))]
    return [*map(modules.load, folders)]


def list_modules(path: str = ".") -> dict[str, Any]:
    top = _top(path)
    record = Draft(top).record if top else Record()
    return {"modules": [_info(m, record) for m in available(top)], "bundles": modules.BUNDLES}


def module_info(name: str, path: str = ".") -> dict[str, Any]:
    """`name` may also be a folder or a zip. `start` is for this operating system."""
    top = _top(path)
    own = f"{top}/{VENDORED}/{name}"
    module = modules.find(own if top and os.path.isdir(own) and not os.path.exists(name) else name)
    return _info(module, Draft(top).record if top else Record())


def _top(path: str) -> str | None:
    with suppress(Refusal):
        return locate(path).top
    return None


def _info(module: Module, record: Record) -> dict[str, Any]:
    start, system = module.manifest.start, _system()
    fitting = (system, "linux" if system == "wsl" else "any", "any")
    return {
        **module.manifest._asdict(),
        **{kind: list(module.paths(kind)) for kind in _KINDS},
        "system": system,
        "start": next(start[each] for each in fitting if each in start),
        "bundles": [name for name, members in modules.BUNDLES.items() if module.name in members],
        "installed": [host for host, had in record.hosts.items() if module.name in had.modules],
        "source": module.source,
    }


def _system() -> str:
    if platform.system() == "Darwin":
        return "macos"
    return "wsl" if "microsoft" in platform.release().lower() else "linux"


def new_module(folder: str) -> dict[str, Any]:
    """A small module that verifies and installs as it is. It is named after its folder."""
    folder = os.path.normpath(folder)
    if not re.fullmatch(module_file.NAME, name := os.path.basename(folder)):
        message = f"{name!r} cannot be a module's name: use {module_file.NAME_RULE}"
        raise refuse("bad-name", message, "hpp module new release-notes")
    if name in modules.shipped() or os.path.lexists(folder):
        why = f"hpp ships a module {name}" if name in modules.shipped() else f"{folder} exists"
        raise refuse("name-taken", why, "hpp module list")
    places = {module_file.FILE: "", "SKILL.md": f"skills/{name}/"}
    with documents.writing(folder):
        for file, place in places.items():
            content = Template(data.read(f"installers/module/{file}")).substitute(name=name)
            files.replace(
                os.path.abspath(f"{folder}/{place}{file}"), content.encode(), durable=False
            )
    return {**seal_module(folder), "next": f"hpp module seal {quote(_as_path(folder))}"}


def _as_path(source: str) -> str:
    return source if "/" in source else f"./{source}"


def seal_module(folder: str) -> dict[str, Any]:
    """Write the checksums of the files as they are now, if they pass the lint."""
    if not os.path.isdir(folder):
        raise refuse("bad-module", f"{folder} is not a folder", "hpp module seal --help")
    module = modules.load(folder)
    require(lint.contents(module))
    with documents.writing(path := os.path.abspath(f"{folder}/{SUMS}")):
        files.replace(path, modules.checksums(module).encode(), durable=False)
    return {
        "name": module.name,
        "files": [path for path in module.files if path != SUMS],
        "next": f"hpp install --host claude-code --module {quote(_as_path(module.source))}",
    }


def verify_modules(names: Sequence[str] = (), path: str = ".") -> dict[str, Any]:
    """Refuses with every fault. Given no names, it takes all that `list_modules` shows."""
    chosen = [*map(modules.find, names)] or available(_top(path))
    require(fault for module in chosen for fault in lint.faults(module))
    return {"valid": True, "modules": [module.name for module in chosen]}


def package_module(name: str, output: str | None = None) -> dict[str, Any]:
    module = modules.find(name)
    require(lint.faults(module))
    output = output or f"{module.name}-{module.manifest.version}.zip"
    content, full = modules.zipped(module), os.path.realpath(output)
    fix = f"hpp module package {quote(name)} --output ../{module.name}.zip"
    if f"{full}/".startswith(f"{os.path.realpath(module.source)}/"):
        raise refuse("bad-output", f"{output} would become one of the module's own files", fix)
    with documents.writing(output):
        if os.path.lexists(output) and not _is_package_of(module, output):
            raise refuse("bad-output", f"{output} exists, and is no package of this module", fix)
        files.replace(full, content, durable=False)
    return {
        "name": module.name,
        "output": output,
        "sha256": sha256(content),
        "next": f"hpp install --host claude-code --module {quote(output)}",
    }


def _is_package_of(module: Module, path: str) -> bool:
    with suppress(Refusal):
        return modules.load(path).name == module.name
    return False


def lint_files(paths: Sequence[str] = (), host: str | None = None) -> Linted:
    """Skills, hook settings, modules, or folders of them. Given none, a project's own."""
    if not paths:
        top = locate(".").top
        paths = [os.path.relpath(p) for each in FOLDERS if os.path.isdir(p := f"{top}/{each}")]
    found = [file for path in paths for file in _lintable(path)]
    if not found:
        raise refuse(
            "nothing-to-lint", "no skill, hook or module is there", "hpp module lint --help"
        )
    faults = (fault for file in found for fault in _faults(file, host))
    return {"files": found, "unmet": listing(faults)}


def _lintable(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(set(folders) - {".git", "node_modules", "worktrees"})
        if module_file.FILE in names:
            folders.clear()
            yield f"{folder}/{module_file.FILE}"
            continue
        for name in sorted(names):
            is_settings = re.fullmatch(r"settings(\.local)?\.json", name) and _host_of(f"{folder}/")
            if is_settings or name.lower() in ("skill.md", "hooks.json"):
                yield f"{folder}/{name}"


def _host_of(path: str) -> str | None:
    folder = os.path.basename(os.path.abspath(os.path.dirname(path)))
    return next((host for host, layout in LAYOUTS.items() if layout["folder"] == folder), None)


def _faults(path: str, host: str | None) -> Iterator[Unmet]:
    folder, name = os.path.split(os.path.abspath(path))
    if name == module_file.FILE:
        return lint.contents(modules.load(os.path.dirname(path)))
    content = documents.read_text(path)

    def found() -> Iterator[lint.Fault]:
        yield from lint.leaks(content.encode())
        if name.lower().endswith(".json"):
            whose = host or _host_of(path) or "claude-code"
            yield from lint.hooks(json_text.value(content, path), whose, os.path.dirname(folder))
            return
        if name != "SKILL.md":
            yield "bad-name", "hosts find a skill only in a file named SKILL.md"
        skill = os.path.basename(folder)
        yield from lint.page(
            content.encode(), path, "skills", skill, lambda link: os.path.exists(f"{folder}/{link}")
        )

    return lint.unmet(path, found())
