"""Checking an installation and a repository. Each line is a check that ran."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from typing import TypedDict

from hpp.app import rules
from hpp.app.checklist import Diagnosis, Level, checked, refused, unverified
from hpp.app.project import Project
from hpp.attest import keys
from hpp.errors import Refusal, refuse
from hpp.protocol.agents import agents_in
from hpp.protocol.config import Config
from hpp.protocol.runs import CheckResult
from hpp.repo import refs
from hpp.repo.git import git_text
from hpp.repo.snapshot import snapshot
from hpp.store import files

_OLDEST_GIT = (2, 38)
# A replay takes about a second for this many events.
MOST_REPLAYED = 10_000


class Report(TypedDict):
    status: Level
    checks: list[Diagnosis]


def doctor(path: str = ".", *, most_replayed: float = MOST_REPLAYED) -> Report:
    """It starts no agent, but it does run the hook commands in the project's settings."""
    found = [checked("git", _git, command="git version")]
    try:
        with Project(path) as project:
            found += _repository(project, most_replayed)
    except Refusal as refusal:
        found.append(refused("repository", refusal, "warning"))
    levels: tuple[Level, ...] = ("failed", "warning", "ok")
    worst = next(level for level in levels if any(each["status"] == level for each in found))
    return {"status": worst, "checks": found}


def readiness(
    project: Project, config: Config, trial: tuple[CheckResult, ...], *, wired: bool
) -> Iterator[Diagnosis]:
    """What `hpp init` can say of these rules. With `wired`, the hooks are tried."""
    yield checked("git", _git, command="git version")
    yield from _settings(project, config)
    tried = {each.name: each for each in trial}
    for name, check in config.checks.items():
        line, command = f"check {name}", shlex.join(check.run)
        if name in tried:
            yield checked(line, partial(_passed, tried[name]), "warning", command)
        else:
            yield unverified(line, "it was not run", command)
    if wired:
        yield from _wiring(project, config)
    else:
        yield unverified("hooks", "none was tried", "hpp doctor")
    yield unverified("guards", "the controls were not run", "hpp benchmark -k 3")


def _repository(project: Project, most_replayed: float) -> Iterator[Diagnosis]:
    yield checked("files", lambda: f"tree {snapshot(project.here).tree[:12]}")
    yield checked("store", lambda: _store(project), "warning")
    yield (log := checked("log", lambda: _log(project), command="hpp event verify"))
    if log["status"] != "ok":
        return
    with project.log.read() as ledger:
        events = ledger.position.seq
    if events > most_replayed:
        yield unverified("index", "a log this long is not replayed", "hpp doctor --replay")
    else:
        yield (index := checked("index", lambda: _index(project), command="hpp doctor"))
        if index["status"] != "ok":
            return
    try:
        with project.log.read() as ledger:
            config = rules.in_force(project, ledger)
    except Refusal as refusal:
        yield refused("repository", refusal, "warning")
        yield from _wiring(project, None)
    else:
        yield checked("rules", lambda: _rules(project, config), "warning")
        yield from _settings(project, config)
        yield from _wiring(project, config)


def _settings(project: Project, config: Config) -> Iterator[Diagnosis]:
    listing = shlex.join(["git", "branch", "--all", "--list", config.target])
    yield checked("target", lambda: _target(project, config), "warning", listing)
    yield checked("checks", lambda: _checks(project, config))
    yield checked("approvers", lambda: _approvers(config), "warning")
    if config.sections.get("agents"):
        yield checked("agents", lambda: _agents(project, config), "warning", "hpp agent list")


def _wiring(project: Project, config: Config | None) -> Iterator[Diagnosis]:
    from hpp.app.wiring_checks import diagnoses

    return diagnoses(project, config)


def _passed(result: CheckResult) -> str:
    if result.outcome == "passed" and not (result.tests and not result.tests.executed):
        return "it passed"
    how = "it executed no test" if result.outcome == "passed" else result.detail or result.outcome
    message = f"{how}. No item can be evidenced until it passes"
    raise refuse("check-failed", message, shlex.join(result.command))


def _agents(project: Project, config: Config) -> str:
    from hpp.agents.identity import path_of

    agents, top = [a for a in agents_in(config) if a.transport != "manual"], project.here.top
    if lost := [each.name for each in agents if not path_of(each, top, project.environment)]:
        raise refuse(
            "agent-missing", f"no program was found for {', '.join(lost)}", "hpp agent list"
        )
    return f"the programs of all {len(agents)} were found; none was started"


def _git() -> str:
    version = git_text("/", "version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        message = f"{version} cannot merge trees without a worktree"
        raise refuse("git-too-old", message, "install git 2.38 or newer")
    return version


def _store(project: Project) -> str:
    probe = f"{project.here.store}/cache/probe"
    with project.log.writable():
        files.replace(probe, b"probe", durable=True)
        os.unlink(probe)
    return f"{project.here.store} can be written"


def _log(project: Project) -> str:
    end, torn = project.log.verify()
    tail = f"; {torn} torn bytes await the next write" if torn else ""
    return f"{end.seq} events, and the chain is intact{tail}"


def _index(project: Project) -> str:
    replayed = project.log.replayed()
    with project.log.read() as ledger:
        rows = zip_longest(ledger.contents(), replayed.contents())
        differs = sum(a != b for a, b in rows) and ledger.position == replayed.position
    if differs:
        project.log.drop_index()
        raise refuse(
            "index-damaged", "the index did not match the log, and was dropped", "hpp status"
        )
    return "equal to a replay of the log, whose signatures are good"


def _rules(project: Project, config: Config) -> str:
    if why := rules.drift(config, project.here.top):
        raise refuse("rules-differ", why, "hpp config adopt")
    return "the adopted rules are in force"


def _target(project: Project, config: Config) -> str:
    if not refs.targets(project.here, config.target):
        raise refuse("no-target", f"the branch {config.target} has no commit", "git branch --all")
    return config.target


def _checks(project: Project, config: Config) -> str:
    if not config.checks:
        raise refuse("no-checks", "no check is declared", "hpp init --apply")
    for name, check in config.checks.items():
        program = check.run[0]
        if not shutil.which(os.path.join(project.here.top, program) if "/" in program else program):
            message = f"the check {name} needs {program}, which is not found or not executable"
            raise refuse("check-could-not-run", message, f"command -v {program}")
    return f"the programs of {', '.join(config.checks)} were found"


def _approvers(config: Config) -> str:
    if not config.approvers:
        raise refuse("no-approvers", "no approver is enrolled", "hpp init --apply")
    names = ", ".join(config.approvers)
    try:
        path = keys.find(set(config.approvers.values()))
    except Refusal:
        return names
    if not keys.is_unprotected(path):
        return names
    message = f"{path} has no passphrase, so any agent that runs as you could sign with it"
    raise refuse("key-unprotected", message, f"ssh-keygen -p -f {path}")
