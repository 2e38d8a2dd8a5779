"""Setting hpp up in a repository."""

import getpass
import os
import re
import shlex
from collections.abc import Mapping
from typing import Any, Protocol, TypedDict

from hpp.app import diagnosis, installing, rules
from hpp.app.checklist import Diagnosis
from hpp.app.installing import Installed
from hpp.app.project import Project
from hpp.app.roster import proposed_agents
from hpp.app.workspaces import Live
from hpp.errors import refuse
from hpp.evidence.detect import detect
from hpp.formats import config_file, documents
from hpp.formats.profile_file import Profile
from hpp.formats.table import split_command
from hpp.protocol import events
from hpp.protocol.config import FILE, Config
from hpp.protocol.frozen import asdict
from hpp.protocol.records import Rules
from hpp.protocol.runs import Check
from hpp.protocol.work import Change, Run
from hpp.repo import ignoring, refs
from hpp.repo.git import git
from hpp.repo.locate import branch
from hpp.repo.snapshot import snapshot
from hpp.store import files
from hpp.store.races import decides

# What a fresh worktree of such a project needs before its checks can run.
_SETUP_BY_LOCK_FILE = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "poetry.lock": "poetry install",
}
# A lock file decides what is built, so one that a check makes is committed and never ignored.
_LOCK_FILE = re.compile(r".*([.-]lock(\.json|\.yaml|b|file)?|/go(\.work)?\.sum|/Package\.resolved)")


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
    lock_files: list[str]
    agents: list[str]
    install: Installed | None
    readiness: list[Diagnosis]
    notes: list[str]
    next: str


def init(
    project: Project,
    *,
    apply: bool = False,
    checks: Mapping[str, str] | None = None,
    approvers: Mapping[str, str] | None = None,
    profile: Profile | None = None,
    try_checks: bool = True,
    dialogue: Dialogue | None = None,
    live: Live = None,
) -> Initialised:
    """Plan or, with `apply`, write and adopt hpp.toml. `approvers` name public key files.

    With no dialogue nothing is asked, committed or generated.
    """
    profile = profile or Profile()
    checks = {**dict(profile.checks), **(checks or {})}
    # Planned first, so that a host or module that would be refused leaves nothing half done.
    wiring = _install(project, profile, apply=False)
    with project.log.read() as ledger:
        adopted = ledger.get(Rules)
    before, notes = _existing_text(project), list[str]()
    asking = dialogue if apply else None
    settings: dict[str, Mapping[str, object]] = {
        "approvers": _approvers(project, before, approvers or {}, asking, notes),
        "hooks": {"mode": profile.policy_mode} if profile.policy_mode else {},
        "agents": {} if before else _agents(project, asking),
    }
    text = _draft(project, before, checks, settings)
    wanted = config_file.parse(text)
    again = _again(project, checks, approvers or {}, profile)
    result = _planned(wanted, text, wiring, notes, again)
    trial = None
    if apply:
        if try_checks and (not adopted or adopted.config.checks != wanted.checks):
            trial = _try(project, wanted, result, dialogue, live)
        if text != before:
            _write(project, text, result)
        in_force = _adopt(project, wanted, trial)
        result["applied"], result["adopted"] = True, in_force == wanted
        result["install"] = _install(project, profile, apply=True)
        _finish(project, in_force, result, dialogue)
    results, wired = trial.results if trial else (), apply and bool(wiring)
    result["readiness"] = list(diagnosis.readiness(project, wanted, results, wired=wired))
    return result


def _planned(
    wanted: Config, text: str, wiring: Installed | None, notes: list[str], again: str
) -> Initialised:
    return {
        "applied": False,
        "adopted": False,
        "committed": False,
        "target": wanted.target,
        "checks": {name: shlex.join(check.run) for name, check in wanted.checks.items()},
        "approvers": list(wanted.approvers),
        "config": text,
        "written": [],
        "trial": [],
        "ignore_lines": [],
        "lock_files": [],
        "agents": [each["name"] for each in wanted.sections.get("agents", [])],
        "install": wiring,
        "readiness": [],
        "notes": notes,
        "next": again,
    }


def _again(
    project: Project, checks: Mapping[str, str], approvers: Mapping[str, str], profile: Profile
) -> str:
    words = ["hpp", "init", "--apply"]
    for flag, values in (
        ("--check", map("=".join, checks.items())),
        ("--approver", map("=".join, approvers.items())),
        ("--host", profile.hosts),
        ("--bundle", [profile.bundle]),
        ("--module", profile.modules),
        ("--policy-mode", [profile.policy_mode]),
    ):
        words += installing.flags(flag, values)
    return shlex.join(words + installing.target_flag(project))


def _install(project: Project, profile: Profile, *, apply: bool) -> Installed | None:
    if not profile.hosts and (profile.bundle or profile.modules):
        raise refuse("usage", "a bundle or a module needs a --host to go into", "hpp init --help")
    if not profile.hosts:
        return None
    return installing.install(
        project, profile.hosts, bundle=profile.bundle, modules=profile.modules, apply=apply
    )


def _agents(project: Project, dialogue: Dialogue | None) -> Mapping[str, object]:
    found = proposed_agents(project.environment)
    question = f"Declare {', '.join(found)} as agents that `hpp run` and `hpp review` may start?"
    return found if found and (not dialogue or dialogue.agrees(question)) else {}


def _write(project: Project, text: str, result: Initialised) -> None:
    path = os.path.realpath(f"{project.here.top}/{FILE}")
    with documents.writing(path):
        files.replace(path, text.encode(), durable=False)
    result["written"].insert(0, FILE)


def _existing_text(project: Project) -> str:
    path = f"{project.here.top}/{FILE}"
    text = documents.read_text(path) if os.path.exists(path) else ""
    config_file.parse(text, path)
    return text


def _draft(
    project: Project,
    before: str,
    given: Mapping[str, str],
    settings: dict[str, Mapping[str, object]],
) -> str:
    here, existing = project.here, config_file.parse(before)
    checks = {name: _check(name, command) for name, command in given.items()}
    if not checks and not existing.checks:
        checks = detect(here.top)
    setups = (
        run for lock, run in _SETUP_BY_LOCK_FILE.items() if os.path.exists(f"{here.top}/{lock}")
    )
    target = refs.default_branch(here) or branch(here) or existing.target
    if not before and (setup := next(setups, "")):
        settings = {**settings, "lanes": {"setup": setup}}
    return config_file.extended(before, target, checks, settings)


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
    given: Mapping[str, str],
    dialogue: Dialogue | None,
    notes: list[str],
) -> dict[str, str]:
    if project.sessions:
        notes.append("No approver was enrolled: that is for a person, outside an agent session.")
        return {}
    if not given and (not dialogue or config_file.parse(before).approvers):
        return {}
    from hpp.attest import keys

    if given or not dialogue:
        return {name: keys.read_public(path) for name, path in given.items()}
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
    from hpp.app.evidence import measure

    here = project.here
    tree = snapshot(here).tree
    run = measure(project, config, here, Change("", tree, ""), "", live)
    result["trial"] = [asdict(each) for each in run.results]
    python = any(re.search(r"pytest|unittest", command) for command in result["checks"].values())
    lines = ignoring.lines_for(here, tree, run.tree_after, ["__pycache__/"] * python)
    result["lock_files"] = [line[1:] for line in lines if _LOCK_FILE.fullmatch(line)]
    result["ignore_lines"] = lines = [line for line in lines if not _LOCK_FILE.fullmatch(line)]
    if lines and (not dialogue or dialogue.agrees(f"Add {', '.join(lines)} to .gitignore?")):
        ignoring.append(here, lines)
        result["written"].append(".gitignore")
    return run


@decides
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
    here, notes, message = project.here, result["notes"], "Set up hpp"
    wiring = [each["path"] for each in result["install"]["changes"]] if result["install"] else []
    paths = installing.uncommitted(project, [*result["written"], *result["lock_files"], *wiring])
    if paths and dialogue and dialogue.agrees(f"Commit {', '.join(paths)}?"):
        git(here, "add", "--", *paths)
        git(here, "commit", "--quiet", "-m", message, "--", *paths)
        result["committed"] = True
    if not in_force.checks:
        notes.append("No test command was found. Name one: hpp init --apply --check tests=COMMAND")
    if not in_force.approvers and not project.sessions:
        notes.append("No approver is enrolled yet. Run `hpp init --apply` again to make a key.")
    if not result["adopted"]:
        notes.append(f"{FILE} is not in force until a person runs `hpp config adopt`.")
    if paths and not result["committed"]:
        result["next"] = installing.commit_command(project, paths, message)
    else:
        result["next"] = "hpp status" if result["adopted"] else "hpp config adopt"
