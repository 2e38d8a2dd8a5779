"""Signing outside the log: a change to hpp.toml, or an approval that another person gave."""

import os
from collections.abc import Callable
from typing import TypedDict

from attrs import evolve
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hpp.app import exchange, rules
from hpp.app.project import Project
from hpp.app.signing import signing_key
from hpp.attest import envelope, keys
from hpp.errors import refuse
from hpp.protocol.config import FILE, Config
from hpp.protocol.statement import Amended, Approved, Authority, payload_of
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
        tips = refs.targets(here, adopted.target)
        published = [commit for ref, commit in tips.items() if ref.startswith("refs/remotes/")]
        base = history.merge_base(here, head, published or tips.values()) or head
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
        # A key that an earlier, uncommitted adoption enrolled carries on from that one.
        is_old = keys.public_of(private) in self.old.approvers.values()
        statement = Amended(
            self.change,
            history.identity(self._here, self.change.base),
            Authority.of(self.old if is_old else self._adopted),
            Authority.of(self._wanted),
            timestamp(),
        )
        exchange.keep(self._here, envelope.seal(payload_of(statement), private), self.change)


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
        amendment = Amendment(here, rules.content_in(here.top), config, whole=True)
        if not amendment.change or not amendment.old:
            raise refuse("empty-change", f"{FILE} is as the target branch has it", "hpp status")
        config = amendment.old
        shown = _proposal(here, amendment.change, FILE, "New rules", [], [])
    else:
        approved, names = _newest(project, item, config)
        shown = _proposal(here, approved.change, item, approved.title, names, [*approved.warnings])
    if confirm and not confirm(shown):
        raise refuse("declined", "nothing was signed", again)
    approver, private = signing_key(config, key, passphrase)
    if item == FILE:
        amendment.sign(private)
    else:
        sealed = envelope.seal(payload_of(evolve(approved, time=timestamp())), private)
        exchange.keep(here, sealed, approved.change)
    return {"approver": approver, "shown": shown, "next": "hpp attest push"}


def _newest(project: Project, item: str, config: Config) -> tuple[Approved, list[str]]:
    """A former approver's statement is offered only if this log took it while they were one."""
    statements = exchange.Statements(project)
    names = {public: name for name, public in config.approvers.items()}
    former = {
        (each.approval.public_key, each.approval.change): each.approval.approver
        for each in statements.logged
    }
    found = [
        (statement, name)
        for statement, key, _ in statements.signed_by([*names, *(key for key, _ in former)])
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
    diff = objects.patch(here, change.base, change.tree).decode(errors="backslashreplace")
    return {"id": name, "title": title, "signed_by": signers, "warnings": warnings, "diff": diff}
