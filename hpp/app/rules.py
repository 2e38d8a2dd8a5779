"""The rules in force: those that the log last adopted."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypedDict

from hpp.app.project import Project
from hpp.errors import Refusal, refuse
from hpp.formats import config_file, documents
from hpp.protocol import canonical
from hpp.protocol.config import FILE, Config
from hpp.protocol.events import ConfigAdopted
from hpp.protocol.frozen import evolve
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import Rules
from hpp.repo import objects, refs
from hpp.repo.locate import Worktree
from hpp.store.races import decides
from hpp.store.writer import Writer


class Adoption(TypedDict):
    adopted: bool
    changes: list[str]
    signed_by: str | None
    next: str


def in_folder(top: str) -> Config | None:
    path = f"{top}/{FILE}"
    return config_file.parse(documents.read_text(path), path) if os.path.lexists(path) else None


def in_tree(worktree: Worktree, treeish: str) -> Config | None:
    content = objects.read(worktree, treeish, FILE)
    return None if content is None else parsed(content, f"{treeish[:12]}:{FILE}")


def readable_in(worktree: Worktree, treeish: str) -> Config | None:
    """For history, where a broken file is no rules at all."""
    try:
        return in_tree(worktree, treeish)
    except Refusal:
        return None


def parsed(content: bytes, source: str) -> Config:
    return config_file.parse(documents.decode(content, source), source)


def content_in(top: str) -> bytes:
    """The working file's very bytes, for signing. Refuses one that is missing or broken."""
    if not in_folder(top):
        raise refuse("not-initialised", f"there is no {FILE} here", "hpp init --apply")
    with open(f"{top}/{FILE}", "rb") as file:
        return file.read()


def on_target(here: Worktree) -> Config | None:
    """The rules committed on the target branch.

    The usual branch is asked which one is the target before the working file is, because that
    file may be part of the very change that is to be judged.
    """

    def on(branch: str | None) -> Config | None:
        tips = refs.targets(here, branch).values() if branch else ()
        return next(filter(None, (in_tree(here, tip) for tip in tips)), None)

    default = refs.default_branch(here)
    if found := on(default):
        return found if found.target == default else on(found.target) or found
    working = in_folder(here.top)
    return on(working.target) if working else None


def in_force(project: Project, ledger: Ledger) -> Config:
    """The adopted rules or, in a clone that has no log yet, those of the target branch."""
    if rules := ledger.get(Rules):
        return rules.config
    if config := on_target(project.here):
        return config
    raise refuse("not-initialised", "hpp is not set up in this repository", "hpp init --apply")


@contextmanager
def writing(project: Project) -> Iterator[Writer]:
    """A write to the log, whose first in a fresh clone adopts the target branch's rules."""
    with project.log.write() as writer:
        if not writer.ledger.get(Rules):
            writer.add(ConfigAdopted(in_force(project, writer.ledger)), actor=project.caller())
        yield writer


def drift(adopted: Config, top: str) -> str | None:
    """Why the hpp.toml in a folder is not what applies, if it is not."""
    try:
        if in_folder(top) in (None, adopted):
            return None
    except Refusal as refusal:
        return f"{refusal}. The adopted rules apply"
    return f"{FILE} differs from the adopted rules, which apply until `hpp config adopt`"


def differences(old: Config, new: Config) -> list[str]:
    def settings(config: Config) -> dict[str, str]:
        flat = {"target": config.target}
        plain = canonical.plain(config)
        for section, values in (plain.pop("sections", {}) | plain).items():
            named = {each["name"]: each for each in values} if section == "agents" else values
            for name, value in named.items() if isinstance(named, dict) else ():
                flat[f"{section}.{name}"] = canonical.encode(value).decode()
        return flat

    before, after = settings(old), settings(new)
    removed = [f"- {name} = {value}" for name, value in before.items() if after.get(name) != value]
    added = [f"+ {name} = {value}" for name, value in after.items() if before.get(name) != value]
    return removed + added


def first_use(project: Project, wanted: Config) -> Config:
    """What a log with no approvers may adopt unsigned."""
    committed = on_target(project.here)
    if committed and committed.approvers:
        return committed
    return evolve(wanted, approvers={}) if project.sessions else wanted


def adopt(
    project: Project,
    *,
    key: str | None = None,
    confirm: Callable[[list[str]], bool] | None = None,
    passphrase: Callable[[str], str] | None = None,
) -> Adoption:
    """Put this worktree's hpp.toml in force. Once there are approvers, one of them must sign."""
    from hpp.app.amendments import Amendment, sealed_adoption

    project.require_person("Adopting rules", "hpp config adopt")
    content = content_in(project.here.top)
    wanted = parsed(content, FILE)
    rules = _rules_to_replace(project, wanted)
    before = rules.config if rules else Config()
    if rules and before == wanted:
        return {"adopted": False, "changes": [], "signed_by": None, "next": "hpp status"}
    if before.approvers and not wanted.approvers:
        message = f"{FILE} has no approver left, and the next rules would need no signature"
        raise refuse("no-approvers", message, "hpp doctor")
    amendment = Amendment(project.here, content, before, whole=False)
    # The signature also covers the change from the committed file, which may say something else.
    committed = differences(amendment.old or before, wanted)
    changes = list(dict.fromkeys(differences(before, wanted) + committed))
    if confirm and not confirm(changes):
        raise refuse("declined", "nothing was adopted", "hpp config adopt")
    signer = sealed = None
    if rules and before.approvers:
        signer, private, sealed = sealed_adoption(project, rules, wanted, key, passphrase)
    _replace(project, rules, ConfigAdopted(wanted, sealed))
    if sealed:
        amendment.sign(private)
    return {"adopted": True, "changes": changes, "signed_by": signer, "next": _then(project)}


def _then(project: Project) -> str:
    """Other clones and CI go by the committed file."""
    from hpp.app.installing import commit_command, uncommitted

    paths = uncommitted(project, [FILE])
    return commit_command(project, paths, "Change hpp's rules") if paths else "hpp status"


@decides
def _replace(project: Project, rules: Rules | None, adoption: ConfigAdopted) -> None:
    with project.log.write() as writer:
        now = writer.ledger.get(Rules)
        if (now and now.adopted_in) != (rules and rules.adopted_in):
            raise refuse("rules-moved", "other rules were adopted meanwhile", "hpp config adopt")
        writer.add(adoption)


@decides
def _rules_to_replace(project: Project, wanted: Config) -> Rules | None:
    """A log with no approvers first takes those of the target branch."""
    with project.log.write() as writer:
        rules = writer.ledger.get(Rules)
        if (
            not (rules and rules.config.approvers)
            and (first := first_use(project, wanted)) != wanted
        ):
            writer.add(ConfigAdopted(first))
        return writer.ledger.get(Rules)
