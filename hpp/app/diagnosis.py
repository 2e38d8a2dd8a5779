"""Checking an installation and a repository. Each line is a check that ran."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Literal, TypedDict

from hpp.app import rules
from hpp.app.project import Project
from hpp.attest import keys
from hpp.errors import Refusal, refuse
from hpp.protocol.config import Config
from hpp.repo import refs
from hpp.repo.git import git_text
from hpp.repo.snapshot import snapshot
from hpp.store import files

_OLDEST_GIT = (2, 38)

Level = Literal["ok", "warning", "failed"]


class Diagnosis(TypedDict):
    check: str
    status: Level
    detail: str
    fix: str | None


class Report(TypedDict):
    status: Level
    checks: list[Diagnosis]


def doctor(path: str = ".") -> Report:
    found = [_guarded("git", _git)]
    try:
        with Project(path) as project:
            found += _repository(project)
    except Refusal as refusal:
        found.append(_finding("repository", "warning", refusal))
    levels: tuple[Level, ...] = ("failed", "warning", "ok")
    worst = next(level for level in levels if any(each["status"] == level for each in found))
    return {"status": worst, "checks": found}


def _guarded(name: str, check: Callable[[], str], level: Level = "failed") -> Diagnosis:
    try:
        return {"check": name, "status": "ok", "detail": check(), "fix": None}
    except Refusal as refusal:
        return _finding(name, level, refusal)


def _finding(name: str, level: Level, refusal: Refusal) -> Diagnosis:
    return {"check": name, "status": level, "detail": str(refusal), "fix": refusal.unmet[0].fix}


def _repository(project: Project) -> Iterator[Diagnosis]:
    yield _guarded("files", lambda: f"tree {snapshot(project.here).tree[:12]}")
    yield _guarded("store", lambda: _store(project), "warning")
    yield (log := _guarded("log", lambda: _log(project)))
    if log["status"] != "ok":
        return
    with project.log.read() as ledger:
        config = rules.in_force(project, ledger)
    yield _guarded("rules", lambda: _rules(project, config), "warning")
    yield _guarded("target", lambda: _target(project, config), "warning")
    yield _guarded("checks", lambda: _checks(project, config))
    yield _guarded("approvers", lambda: _approvers(config), "warning")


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
    replayed = project.log.replayed()
    with project.log.read() as ledger:
        rows = zip_longest(ledger.contents(), replayed.contents())
        differs = ledger.position == replayed.position and any(a != b for a, b in rows)
    if differs:
        project.log.drop_index()
        raise refuse(
            "index-damaged", "the index did not match the log, and was dropped", "hpp status"
        )
    tail = f"; {torn} torn bytes await the next write" if torn else ""
    return f"{end.seq} events, chain and signatures intact, index equal to a replay{tail}"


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
        keys.load(path, None)
    except Refusal:
        return names
    message = f"{path} has no passphrase, so any agent that runs as you could sign with it"
    raise refuse("key-unprotected", message, f"ssh-keygen -p -f {path}")
