"""Setting hpp up in a repository."""

import getpass
import os
import re
import shlex
from collections.abc import Mapping
from typing import Any, Protocol, TypedDict

from attrs import asdict

from hpp.app import rules
from hpp.app.evidence import measure
from hpp.app.project import Project
from hpp.app.workspaces import Live
from hpp.attest import keys
from hpp.errors import refuse
from hpp.evidence.detect import detect
from hpp.formats import config_file, documents
from hpp.formats.table import split_command
from hpp.protocol import events
from hpp.protocol.config import FILE, Config
from hpp.protocol.records import Rules
from hpp.protocol.runs import Check
from hpp.protocol.work import Change, Run
from hpp.repo import ignoring, refs
from hpp.repo.git import git
from hpp.repo.locate import branch
from hpp.repo.snapshot import snapshot

# What a fresh worktree of such a project needs before its checks can run.
_SETUP_BY_LOCK_FILE = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "poetry.lock": "poetry install",
}


class Dialogue(Protocol):
    def agrees(self, question: str) -> bool: ...

    def new_passphrase(self) -> str:
        """Empty when the person gives none, and then no key is made."""


class Initialised(TypedDict):
    applied: bool
    adopted: bool
    committed: bool
    target: str
    checks: dict[str, str]
    approvers: list[str]
    config: str
    written: list[str]
    trial: list[dict[str, Any]]
    ignore_lines: list[str]
    notes: list[str]
    next: str


def init(
    project: Project,
    *,
    apply: bool = False,
    checks: Mapping[str, str] | None = None,
    approvers: Mapping[str, str] | None = None,
    try_checks: bool = True,
    dialogue: Dialogue | None = None,
    live: Live = None,
) -> Initialised:
    """Plan or, with `apply`, write and adopt hpp.toml. `approvers` name public key files.

    With no dialogue nothing is asked, committed or generated.
    """
    notes: list[str] = []
    with project.log.read() as ledger:
        adopted = ledger.get(Rules)
    before = _existing_text(project)
    public = _approvers(project, before, approvers or {}, dialogue if apply else None, notes)
    text = _draft(project, before, checks or {}, public)
    wanted = config_file.parse(text)
    result: Initialised = {
        "applied": apply,
        "adopted": False,
        "committed": False,
        "target": wanted.target,
        "checks": {name: shlex.join(check.run) for name, check in wanted.checks.items()},
        "approvers": list(wanted.approvers),
        "config": text,
        "written": [],
        "trial": [],
        "ignore_lines": [],
        "notes": notes,
        "next": _again(checks or {}, approvers or {}),
    }
    if not apply:
        return result
    is_new = not adopted or adopted.config.checks != wanted.checks
    trial = _try(project, wanted, result, dialogue, live) if try_checks and is_new else None
    if text != before:
        with open(f"{project.here.top}/{FILE}", "w", encoding="utf-8", newline="") as file:
            file.write(text)
        result["written"].insert(0, FILE)
    in_force = _adopt(project, wanted, trial)
    result["adopted"] = in_force == wanted
    _finish(project, in_force, result, dialogue)
    return result


def _again(checks: Mapping[str, str], approvers: Mapping[str, str]) -> str:
    words = ["hpp", "init", "--apply"]
    for flag, given in (("--check", checks), ("--approver", approvers)):
        for name, value in given.items():
            words += [flag, f"{name}={value}"]
    return shlex.join(words)


def _existing_text(project: Project) -> str:
    path = f"{project.here.top}/{FILE}"
    text = documents.read_text(path) if os.path.exists(path) else ""
    config_file.parse(text, path)
    return text


def _draft(project: Project, before: str, given: Mapping[str, str], public: dict[str, str]) -> str:
    here, existing = project.here, config_file.parse(before)
    checks = {name: _check(name, command) for name, command in given.items()}
    if not checks and not existing.checks:
        checks = detect(here.top)
    setups = (
        run for lock, run in _SETUP_BY_LOCK_FILE.items() if os.path.exists(f"{here.top}/{lock}")
    )
    target = refs.default_branch(here) or branch(here) or existing.target
    return config_file.extended(before, target, checks, public, "" if before else next(setups, ""))


def _check(name: str, command: str) -> Check:
    try:
        if argv := split_command(command):
            return Check(argv)
        raise ValueError("the command is empty")
    except ValueError as error:
        raise refuse("bad-check", f"--check {name}: {error}", "hpp init --help") from error


def _approvers(
    project: Project,
    before: str,
    files: Mapping[str, str],
    dialogue: Dialogue | None,
    notes: list[str],
) -> dict[str, str]:
    if project.sessions:
        notes.append("No approver was enrolled: that is for a person, outside an agent session.")
        return {}
    if files or not dialogue or config_file.parse(before).approvers:
        return {name: keys.read_public(path) for name, path in files.items()}
    name = re.sub(r"\W", "_", getpass.getuser())
    own = keys.folder() / "approver"
    if own.exists():
        use = dialogue.agrees(f"Enrol your key {own} as the approver?")
        return {name: keys.read_public(f"{own}.pub")} if use else {}
    if dialogue.agrees(f"Make a signing key in {own}?") and (secret := dialogue.new_passphrase()):
        return {name: keys.create(own, secret)}
    return {}


def _try(
    project: Project, config: Config, result: Initialised, dialogue: Dialogue | None, live: Live
) -> Run:
    here = project.here
    tree = snapshot(here).tree
    run = measure(project, config, here, Change("", tree, ""), "", live)
    result["trial"] = [asdict(each) for each in run.results]
    python = any(re.search(r"pytest|unittest", command) for command in result["checks"].values())
    lines = ignoring.lines_for(here, tree, run.tree_after, ["__pycache__/"] * python)
    result["ignore_lines"] = lines
    if lines and (not dialogue or dialogue.agrees(f"Add {', '.join(lines)} to .gitignore?")):
        ignoring.append(here, lines)
        result["written"].append(".gitignore")
    return run


def _adopt(project: Project, wanted: Config, trial: Run | None) -> Config:
    """Rules that are already in force give way only where `hpp config adopt` would not sign."""
    with project.log.write() as writer:
        adopted = writer.ledger.get(Rules)
        if adopted and (adopted.config.approvers or project.sessions):
            return adopted.config
        config = rules.first_use(project, wanted)
        if not adopted or adopted.config != config:
            writer.add(events.ConfigAdopted(config), actor=project.caller())
        if trial and trial.tests and config.checks == wanted.checks:
            writer.add(events.BaselineMeasured(trial.tests), actor=project.caller())
    return config


def _finish(
    project: Project, in_force: Config, result: Initialised, dialogue: Dialogue | None
) -> None:
    here, written, notes = project.here, result["written"], result["notes"]
    message = "Set up hpp"
    if written and dialogue and dialogue.agrees(f"Commit {' and '.join(written)}?"):
        git(here, "add", "--", *written)
        git(here, "commit", "--quiet", "-m", message, "--", *written)
        result["committed"] = True
    if not in_force.checks:
        notes.append("No test command was found. Name one: hpp init --apply --check tests=COMMAND")
    if not in_force.approvers and not project.sessions:
        notes.append("No approver is enrolled yet. Run `hpp init --apply` again to make a key.")
    if not result["adopted"]:
        notes.append(f"{FILE} is not in force until a person runs `hpp config adopt`.")
    if written and not result["committed"]:
        in_top, files = f"git -C {shlex.quote(here.top)}", " ".join(written)
        result["next"] = f"{in_top} add {files} && {in_top} commit -m '{message}' {files}"
    else:
        result["next"] = "hpp status" if result["adopted"] else "hpp config adopt"
