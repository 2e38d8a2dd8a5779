"""Wiring hpp into agent hosts, git and CI, and taking it out again."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from importlib.util import find_spec
from typing import NamedTuple, TypedDict

from hpp import text
from hpp.app import rules
from hpp.app.project import Project, current_item
from hpp.errors import Refusal, refuse, require
from hpp.install import ci, lint, program
from hpp.install import hosts as wiring
from hpp.install import modules as packs
from hpp.install.draft import Draft, Edit
from hpp.install.git_hook import HookDraft
from hpp.install.modules import Module
from hpp.install.record import VENDORED, Choices
from hpp.install.slots import Slot
from hpp.protocol.config import Config
from hpp.protocol.records import STARTED
from hpp.repo import refs
from hpp.repo.git import git, records
from hpp.repo.locate import worktrees
from hpp.store import locks

HOSTS = (*wiring.LAYOUTS, "git", "github", "gitlab")
USUAL_BUNDLE = "reliable-coding"

_ALIASES = {"claude": "claude-code", "gemini-cli": "gemini", "codex-cli": "codex"}


class Installed(TypedDict):
    applied: bool
    hosts: list[str]
    modules: dict[str, list[str]]
    changes: list[Edit]
    # What the user had there, or has edited since, and hpp left alone.
    skipped: list[str]
    notes: list[str]
    next: str


class Wish(NamedTuple):
    """None leaves a choice as it was."""

    modules: list[Module]
    bundled: list[Module]
    source: str | None
    mcp: bool | None
    status_line: bool | None


def install(
    project: Project,
    hosts: Sequence[str],
    *,
    bundle: str | None = None,
    modules: Sequence[str] = (),
    source: str | None = None,
    mcp: bool | None = None,
    status_line: bool | None = None,
    apply: bool = False,
) -> Installed:
    """Add modules to those that the hosts have, and bring all of them up to date."""
    bundled = [packs.find(name) for name in packs.bundle(bundle)] if bundle else []
    wish = Wish([*map(packs.find, modules)], bundled, source, mcp, status_line)
    again = [*flags("--bundle", [bundle]), *flags("--module", modules)]
    again += flags("--source", [source])
    for flag, choice in (("mcp", mcp), ("status-line", status_line)):
        again += [] if choice is None else [f"--{flag}" if choice else f"--no-{flag}"]
    with _alone(project, apply):
        job = _Job(project, hosts)
        for host in job.hosts:
            job.add(host, wish)
        return job.finish("install", again, apply)


def uninstall(
    project: Project, hosts: Sequence[str], *, modules: Sequence[str] = (), apply: bool = False
) -> Installed:
    """Take out those modules or, given none, all that hpp put there."""
    with _alone(project, apply):
        job = _Job(project, hosts)
        for host in job.hosts:
            job.remove(host, [name.strip().lower() for name in modules])
        return job.finish("uninstall", flags("--module", modules), apply)


def host_named(word: str) -> str:
    name = word.strip().lower().replace("_", "-")
    if (name := _ALIASES.get(name, name)) in HOSTS:
        return name
    hint = text.suggestion(name, HOSTS) or f" (known: {', '.join(HOSTS)})"
    raise refuse("unknown-host", f"there is no host {word!r}{hint}", "hpp install --help")


def installed_module(top: str, name: str) -> Module:
    vendored = f"{top}/{VENDORED}/{name}"
    if name in packs.shipped() or os.path.isdir(vendored):
        return packs.load(packs.shipped_at(name) if name in packs.shipped() else vendored)
    message = f"the module {name} is neither shipped with this hpp nor installed in {VENDORED}"
    raise refuse("unknown-module", message, "hpp module list")


def commit_command(project: Project, paths: Sequence[str], message: str) -> str:
    in_top, files = f"git -C {shlex.quote(project.here.top)}", shlex.join(paths)
    return f"{in_top} add {files} && {in_top} commit -m {shlex.quote(message)} {files}"


def uncommitted(project: Project, paths: Sequence[str]) -> list[str]:
    """Those that git would commit. A top folder with no other change stands for its files."""
    if not paths:
        return []
    listing = git(project.here, "status", "-z", "--no-renames", "--untracked-files=all")
    dirty = {os.fsdecode(row[3:]) for row in records(listing) if row[:2] != b"AD"}
    crowded = {path.partition("/")[0] for path in dirty.difference(paths)}
    tops = ((path, path.partition("/")[0]) for path in paths if path in dirty)
    return list(dict.fromkeys(path if top in crowded else top for path, top in tops))


def flags(flag: str, values: Iterable[str | None]) -> list[str]:
    return [word for value in values if value for word in (flag, value)]


def target_flag(project: Project) -> list[str]:
    top = project.here.top
    return [] if f"{os.getcwd()}/".startswith(f"{top}/") else ["--target", top]


def _alone(project: Project, apply: bool) -> AbstractContextManager[None]:
    if not apply:
        return nullcontext()
    with project.log.writable():
        os.makedirs(project.lock_path(""), exist_ok=True)
    return locks.exclusive(project.lock_path("install"))


class _Job:
    def __init__(self, project: Project, hosts: Sequence[str]) -> None:
        self._project, self._top = project, project.here.top
        self.hosts = list(dict.fromkeys(map(host_named, hosts)))
        self._files = Draft(self._top)
        self._hook = HookDraft(project.here) if "git" in self.hosts else None
        self._given: dict[str, Module] = {}
        self._notes: list[str] = []

    def _draft(self, host: str) -> Draft:
        return self._hook if self._hook and host == "git" else self._files

    def _module(self, name: str) -> Module:
        if name not in self._given:
            self._given[name] = installed_module(self._top, name)
        return self._given[name]

    @cached_property
    def _target(self) -> str:
        config = rules.in_folder(self._top)
        return (
            config.target if config else refs.default_branch(self._project.here) or Config().target
        )

    def add(self, host: str, wish: Wish) -> None:
        is_new = host not in self._draft(host).record.hosts
        choices = self._draft(host).record.hosts.setdefault(host, Choices())
        if host in ("github", "gitlab"):
            self._add_job(host, choices, wish.source)
            return
        choices.folders = program.folders(choices.folders, self._project.environment)
        if self._hook and host == "git":
            self._hook.install(choices.folders)
            self._notes.append(f"Only approved work can be pushed to {self._target} from here.")
            return
        if is_new and not wish.modules and not wish.bundled:
            wish = wish._replace(bundled=[*map(packs.find, packs.bundle(USUAL_BUNDLE))])
        self._choose(host, choices, wish)
        choices.mcp = self._wants_mcp(wish.mcp, None if is_new else choices.mcp)
        if wish.status_line is not None and host == "claude-code":
            choices.status_line = wish.status_line
        if host == "codex":
            choices.stores = sorted({*choices.stores, self._project.here.store})
        self._wire(host, choices)
        if wiring.duties_on(host, [*map(self._module, choices.modules)]):
            self._notes.append(f"Hooks run: {program.search_path(choices.folders)} hpp hook HOST")
            self._notes.append(wiring.LAYOUTS[host]["then"])

    def _wants_mcp(self, asked: bool | None, before: bool | None) -> bool:
        if (choice := before if asked is None else asked) is not None:
            return choice
        if not (has_extra := bool(find_spec("mcp"))):
            self._notes.append(
                "No MCP server is registered: install hpp's extra `mcp`, then add --mcp."
            )
        return has_extra

    def _choose(self, host: str, choices: Choices, wish: Wish) -> None:
        for module in wish.modules:
            if not module.is_shipped and module.name in packs.shipped():
                message = f"{module.source} has the name of {module.name}, a module that hpp ships"
                raise refuse("name-taken", message, "hpp module list")
        self._given |= {module.name: module for module in [*wish.bundled, *wish.modules]}
        names = [*choices.modules, *(each.name for each in [*wish.bundled, *wish.modules])]
        for name in names:
            manifest = self._module(name).manifest
            names += [each for each in manifest.requires if each not in names]
            if manifest.hosts[host] == "unsupported":
                message = f"the module {name} does not work in {host}"
                raise refuse("host-unsupported", message, f"hpp module info {name}")
        choices.modules = sorted(set(names))

    def _wire(self, host: str, choices: Choices) -> None:
        draft, modules = self._files, [*map(self._module, choices.modules)]
        # What hpp ships was linted before it was sealed.
        checks = ((packs.damage if each.is_shipped else lint.faults)(each) for each in modules)
        require(fault for faults in checks for fault in faults)
        require(lint.clashes(modules))
        # Hosts whose instructions are one file, through a link, share one block.
        file = draft.real(wiring.LAYOUTS[host]["instructions"])
        readers = [
            chosen.modules
            for other, chosen in draft.record.hosts.items()
            if other in wiring.LAYOUTS and draft.real(wiring.LAYOUTS[other]["instructions"]) == file
        ]
        ruling = [*map(self._module, sorted({name for names in readers for name in names}))]
        pieces = [*wiring.pieces(draft, host, choices, modules), *wiring.instructions(host, ruling)]
        draft.settle(host, pieces)
        if host == "codex":
            wiring.codex_settings(draft.text(wiring.LAYOUTS[host]["mcp"]))

    def _add_job(self, host: str, choices: Choices, source: str | None) -> None:
        draft = self._files
        given = ci.checked_source(draft, source) if source else ""
        choices.source = origin = given or choices.source or ci.own_source()
        is_github = host == "github"
        job = (
            ci.github(self._target, origin) if is_github else ci.gitlab(draft, self._target, origin)
        )
        draft.settle(host, [job])
        if not origin:
            self._notes.append(
                "hpp is not on PyPI. The job fails until the CI variable HPP_SOURCE, or --source,"
                " gives a git URL or a wheel of it."
            )
        self._notes.append(f"Protect {self._target}, and require this job: only then is it a gate.")

    def remove(self, host: str, names: Sequence[str]) -> None:
        draft = self._draft(host)
        if not (choices := draft.record.hosts.get(host)):
            self._notes.append(f"hpp is not installed for {host}.")
            return
        for name in names:
            if name not in choices.modules:
                hint = text.suggestion(name, choices.modules)
                message = f"the module {name!r} is not installed for {host}{hint}"
                raise refuse("unknown-module", message, "hpp module list")
        choices.modules = [each for each in choices.modules if names and each not in names]
        for name in choices.modules:
            if needed := set(names) & set(self._module(name).manifest.requires):
                fix = shlex.join(
                    ["hpp", "uninstall", "--host", host, *flags("--module", [name, *names])]
                )
                raise refuse("module-needed", f"{name} needs {min(needed)}", fix)
        if choices.modules:
            self._wire(host, choices)
            return
        del draft.record.hosts[host]
        if isinstance(draft, HookDraft):
            draft.uninstall()
            return
        draft.settle(host, [])

    def finish(self, verb: str, options: list[str], apply: bool) -> Installed:
        drafts = [self._files, *([self._hook] if self._hook else [])]
        changes: list[Edit] = [
            {"path": self._shown(draft, Slot(edit["path"], "file")), "action": edit["action"]}
            for draft in drafts
            for edit in draft.edits()
        ]
        again = ["hpp", verb, *flags("--host", self.hosts), *options]
        again += [*target_flag(self._project), "--apply"]
        then = shlex.join(again) if changes else ""
        if apply:
            for draft in drafts:
                draft.write()
            message = "Wire hpp in" if verb == "install" else "Take hpp's wiring out"
            paths = uncommitted(self._project, [edit["path"] for edit in changes])
            then = commit_command(self._project, paths, message) if paths else ""
        self._notes += self._on_work_under_way()
        chosen = self._files.record.hosts
        return {
            "applied": apply,
            "hosts": self.hosts,
            "modules": {host: chosen[host].modules for host in self.hosts if host in chosen},
            "changes": changes,
            "skipped": [self._shown(draft, slot) for draft in drafts for slot in draft.skipped],
            "notes": list(dict.fromkeys([*self._notes, *self._on_worktrees()])),
            "next": then or "hpp doctor",
        }

    def _on_work_under_way(self) -> Iterator[str]:
        item = None
        # A damaged log must not keep anyone from taking the hooks out.
        with suppress(Refusal), self._project.log.read() as ledger:
            item = current_item(ledger, self._project.here.name)
        if self._files.edits() and item and item.group == STARTED and not item.pinned:
            yield (
                f"{item.id} is under way here, so these files count as part of its change,"
                " committed or not."
            )

    def _on_worktrees(self) -> Iterator[str]:
        if self._files.edits() and len(worktrees(self._project.here)) > 1:
            yield "The other worktrees get this when they take in the commit that holds it."

    def _shown(self, draft: Draft, slot: Slot) -> str:
        path = f"{draft.top}/{slot.path}".removeprefix(f"{self._top}/")
        return f"{path} ({slot.name})" if slot.name else path
