"""Signing outside the log: a change to hpp.toml, or an approval that another person gave."""

import json
import os
from collections.abc import Callable, Iterator
from typing import TypedDict

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hpp.app import exchange, rules
from hpp.app.project import Project
from hpp.app.signing import key_among
from hpp.attest import envelope, keys
from hpp.errors import refuse, require
from hpp.protocol import canonical, succession
from hpp.protocol.config import FILE, Config
from hpp.protocol.frozen import evolve
from hpp.protocol.records import Rules
from hpp.protocol.statement import Adopted, Amended, Approved, Authority, Envelope, payload_of
from hpp.protocol.work import Change
from hpp.repo import history, objects, refs
from hpp.repo.git import git, git_text, records
from hpp.repo.locate import Worktree
from hpp.store.writer import timestamp

_MOST_VERSIONS_TRIED = 50


class Proposal(TypedDict):
    id: str
    title: str
    signed_by: list[str]
    warnings: list[str]
    diff: str


class Countersigned(TypedDict):
    approver: str
    shown: Proposal
    next: str


class Amendment:
    """The change from a commit's hpp.toml, whose rules are `old`, to the given content.

    The commit is the last with the adopted rules or, for the `whole` change, the target's.
    """

    def __init__(self, here: Worktree, content: bytes, adopted: Config, *, whole: bool) -> None:
        self._here, self._adopted = here, adopted
        self._wanted = rules.parsed(content, FILE)
        head = refs.resolve(here, "HEAD")
        base = history.merge_base(here, head, _published(here, adopted)) or head
        if head and not whole:
            base = self._last_with_adopted_rules(head, base) or base
        self.old = rules.readable_in(here, base)
        self.change = _with_file(here, base, content) if self.old else None

    def _last_with_adopted_rules(self, head: str, fork: str) -> str | None:
        # On the target branch itself, the new file may have been committed before its adoption.
        stop = "" if rules.readable_in(self._here, fork) == self._wanted else fork
        versions = history.commits(self._here, head, stop, paths=[FILE])[:_MOST_VERSIONS_TRIED]
        return next(
            (v.id for v in versions if rules.readable_in(self._here, v.id) == self._adopted), None
        )

    def sign(self, private: Ed25519PrivateKey) -> None:
        if not self.change or not self.old:
            return
        repository = history.identity(self._here, self.change.base)
        after, old, adopted = map(Authority.of, (self._wanted, self.old, self._adopted))
        # An adoption that is not committed yet leaves the log ahead of the file.
        for before in [old] if old == adopted else [old, adopted]:
            if keys.public_of(private) in before.approvers.values():
                statement = Amended(self.change, repository, before, after, timestamp())
                sealed = envelope.seal(payload_of(statement), private)
                exchange.keep(self._here, sealed, self.change)


def _published(here: Worktree, config: Config) -> list[str]:
    """The target branch as the remotes have it, if any does."""
    tips = refs.targets(here, config.target)
    return refs.published(tips) or [*tips.values()]


def sealed_adoption(
    project: Project, old: Rules, new: Config, key: str | None, ask: keys.AskPassphrase | None
) -> tuple[str, Ed25519PrivateKey, Envelope]:
    """A newcomer can adopt what the target has, and only that: an old amendment revives nobody."""
    here, last = project.here, Authority.of(new)
    landed = last in (
        Authority.of(rules.readable_in(here, c)) for c in _published(here, old.config)
    )
    able = [new, old.config] if landed else [old.config]
    signer, private = key_among(able, key, ask)
    amendments = _amendments_from(project, old.config) if last != Authority.of(old.config) else ()
    public, fix = keys.public_of(private), f"hpp attest sign {FILE}"
    require(succession.short_of_adopting(old.config, new, public, amendments, envelope.unseal, fix))
    if last == Authority.of(old.config) and last.signers and not _is_published(here, new):
        signers = {public, *_signers_of(project, old.config, new)}
        require(succession.short_of(last, [FILE], signers, fix))
    statement = Adopted(canonical.digest(new), old.adopted_in, amendments)
    return signer, private, envelope.seal(payload_of(statement), private)


def _is_published(here: Worktree, config: Config) -> bool:
    tips = refs.published(refs.targets(here, config.target))
    return any(rules.readable_in(here, tip) == config for tip in tips)


def _signers_of(project: Project, old: Config, new: Config) -> Iterator[str]:
    statements = exchange.Statements(project)
    for statement, key, *_ in statements.signed_by(old.approvers.values(), exchange.AMENDMENTS):
        tree = statement.change.tree
        if isinstance(statement, Amended) and rules.readable_in(project.here, tree) == new:
            yield key


def _amendments_from(project: Project, config: Config) -> tuple[Envelope, ...]:
    statements, reached = exchange.Statements(project), [Authority.of(config)]
    found = []
    for authority in reached:
        signed = statements.signed_by(authority.approvers.values(), exchange.AMENDMENTS)
        for statement, _, _, content in signed:
            if isinstance(statement, Amended) and statement.before == authority != statement.after:
                found.append(json.loads(content))
                reached += [statement.after] * (statement.after not in reached)
    return tuple(found)


def _with_file(here: Worktree, base: str, content: bytes) -> Change | None:
    blob = git(here, "hash-object", "-w", "--stdin", f"--path={FILE}", input=content).strip()
    ending = b"\t" + os.fsencode(FILE)
    entries = [
        b"%b %b%b" % (entry.rpartition(b" ")[0], blob, ending) if entry.endswith(ending) else entry
        for entry in records(git(here, "ls-tree", "-z", base))
    ]
    tree = git_text(here, "mktree", "-z", "--missing", input=b"\0".join([*entries, b""]))
    change, changed = history.change_between(here, base, tree)
    return change if changed else None


def countersign(
    project: Project,
    item: str,
    *,
    key: str | None = None,
    confirm: Callable[[Proposal], bool] | None = None,
    passphrase: Callable[[str], str] | None = None,
) -> Countersigned:
    """Add a signature to an item's newest approval or, for `hpp.toml`, to this worktree's file.

    It needs no log, and writes to none: it is for other clones' range checks.
    """
    again, here = f"hpp attest sign {item}", project.here
    project.require_person("Signing", again)
    with project.log.read() as ledger:
        config = rules.in_force(project, ledger)
    if item == FILE:
        content = rules.content_in(here.top)
        amendment = Amendment(here, content, config, whole=True)
        if not amendment.change:
            amendment = Amendment(here, content, config, whole=False)
        if not amendment.change or not amendment.old:
            raise refuse("empty-change", f"{FILE} is as the target branch has it", "hpp status")
        able = [amendment.old, config]
        shown = _proposal(here, amendment.change, FILE, "New rules", [], [])
    else:
        able, (approved, names) = [config], _newest(project, item, config)
        shown = _proposal(here, approved.change, item, approved.title, names, [*approved.warnings])
    if confirm and not confirm(shown):
        raise refuse("declined", "nothing was signed", again)
    approver, private = key_among(able, key, passphrase)
    if item == FILE:
        amendment.sign(private)
    else:
        sealed = envelope.seal(payload_of(evolve(approved, time=timestamp())), private)
        exchange.keep(here, sealed, approved.change)
    return {"approver": approver, "shown": shown, "next": "hpp attest push"}


def _newest(project: Project, item: str, config: Config) -> tuple[Approved, list[str]]:
    """A former approver's statement is offered only if this log took it while they were one."""
    statements, only = exchange.Statements(project), frozenset([item])
    names = {public: name for name, public in config.approvers.items()}
    former = {
        (each.approval.public_key, each.approval.change): each.approval.approver
        for each in statements.logged(only)
    }
    found = [
        (statement, name)
        for statement, key, *_ in statements.signed_by([*names, *(key for key, _ in former)], only)
        if isinstance(statement, Approved) and statement.item == item
        if (name := names.get(key) or former.get((key, statement.change)))
    ]
    if not found:
        message = f"this clone has no approval of {item!r} to add a signature to"
        raise refuse("not-approved", message, "hpp attest fetch")
    newest = max((statement for statement, _ in found), key=lambda each: each.time)
    return newest, sorted({name for each, name in found if each.change == newest.change})


def _proposal(
    here: Worktree, change: Change, name: str, title: str, signers: list[str], warnings: list[str]
) -> Proposal:
    diff = objects.diff(here, change.base, change.tree)
    return {"id": name, "title": title, "signed_by": signers, "warnings": warnings, "diff": diff}
