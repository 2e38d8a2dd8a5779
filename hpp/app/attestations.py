"""An approval as a file that others can check."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypedDict

from hpp import text
from hpp.app.project import Project
from hpp.attest.envelope import claim_of, unseal
from hpp.errors import Refusal, Unmet, refuse, require
from hpp.formats import documents
from hpp.protocol.config import Config
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import Approval, Item, Rules
from hpp.protocol.statement import Approved, Envelope, predicate_in
from hpp.protocol.work import Change
from hpp.repo import history, objects, refs
from hpp.repo.git import start
from hpp.repo.snapshot import locally_hidden, snapshot

if TYPE_CHECKING:
    from hpp.store.index import Index


class Created(TypedDict):
    id: str
    output: str
    predicate_type: str
    tree: str
    change: str
    next: str


class Attested(TypedDict):
    valid: bool
    id: str
    approver: str
    predicate_type: str
    tree: str
    change: str
    # True when the tree is the signed change carried over to a newer base.
    carried: bool
    approvers: list[str]
    # True when it holds by the approvers and rules of its time, and not by today's.
    former: bool


class PublicKey(TypedDict):
    approver: str
    openssh: str
    pem: str


def envelope_of(project: Project, ledger: "Index", approval: Approval) -> Envelope:
    from hpp.protocol.events import HumanApproved

    event = project.log.entry_at(ledger.offset_of(approval.seq)).event
    assert isinstance(event, HumanApproved)
    return event.envelope


def closing_approvals(project: Project, item: Item) -> list[Approval]:
    """The approval on which an item was verified, last, after others of the same change."""
    closing, final = next(a for a in item.approvals if a.seq == item.closed_with), item.pinned
    assert final
    others = [
        each
        for each in item.approvals
        if each is not closing and each.spec == closing.spec
        if _is_same(project, each.change, final)
    ]
    return [*others, closing]


def _is_same(project: Project, signed: Change, change: Change) -> bool:
    return (
        signed == change or history.carried_tree(project.here, signed, change.base) == change.tree
    )


def create_attestation(project: Project, item: str | None, output: str) -> Created:
    """Write out the approvals that hold for the item, one envelope a line. Nothing is signed."""
    from shlex import quote

    from hpp.app.assessor import Assessor
    from hpp.protocol import gates
    from hpp.protocol.standing import unmet_up_to

    with project.log.read(fresh=True) as ledger:
        found = project.item(ledger, item)
        if found.verified:
            approvals = closing_approvals(project, found)
        else:
            facts = Assessor(project).facts(ledger, found)
            require(unmet_up_to(facts, "approved"))
            approvals = gates.valid_approvals(facts)
            _require_outside(found, facts.bytes.folder if facts.bytes else None, output)
        approval, last_by_key = approvals[-1], {each.public_key: each for each in approvals}
        newest_first = sorted(last_by_key.values(), key=lambda each: -each.seq)
        sealed = [envelope_of(project, ledger, each) for each in newest_first]
    documents.write_text(output, "".join(json.dumps(each) + "\n" for each in sealed))
    return {
        "id": found.id,
        "output": output,
        "predicate_type": Approved.TYPE,
        "tree": approval.change.tree,
        "change": approval.change.digest,
        "next": f"hpp attest verify {quote(output)}",
    }


def _require_outside(item: Item, folder: str | None, output: str) -> None:
    path = os.path.realpath(output)
    if not folder or not path.startswith(f"{folder}/") or path.startswith(f"{folder}/.git/"):
        return
    if start(folder, "check-ignore", "-q", path, env={"GIT_LITERAL_PATHSPECS": "0"}).wait().code:
        message = f"writing {output} would change the bytes of {item.id}, and undo its approval"
        fix = f"hpp attest create {item.id} --output ../{item.id}.attestation.json"
        raise refuse("output-in-tree", message, fix)


def verify_attestation(project: Project, path: str, *, rev: str | None = None) -> Attested:
    """Refuses unless an enrolled approver signed exactly this worktree's files, or `rev`'s.

    It needs no log. It does not run the checks, and cannot see files that .gitignore hides.
    """
    here = project.here
    sealed = _envelopes(path)
    with project.log.read() as ledger:
        try:
            former, (signed, names) = False, _signers(project, sealed, _config(project, ledger))
        except Refusal:
            if not (earlier := _of_its_time(project, ledger, sealed, rev)):
                raise
            former, (signed, names) = True, earlier
        tree, unmet = _tree_of(project, rev, signed)
        paths = _differences(project, signed, tree, None if rev else path)
        carried = bool(paths) and _carries(project, ledger, signed, tree)
    if paths and not carried:
        message = f"these are not the bytes that were signed: {text.listed(paths)}"
        unmet.append(Unmet("stale", message, f"hpp status {signed.item}"))
    base = signed.change.base
    if base and not refs.resolve(here, base) and _is_another_repository(project, signed):
        unmet.append(Unmet("other-repository", "this was signed in another repository", "git log"))
    require(unmet)
    return {
        "valid": True,
        "id": signed.item,
        "approver": names[0],
        "predicate_type": Approved.TYPE,
        "tree": signed.change.tree,
        "change": signed.change.digest,
        "carried": carried,
        "approvers": names,
        "former": former,
    }


def _envelopes(path: str) -> list[Envelope]:
    """One envelope, laid out in any way, or several with a line each."""
    content = documents.read_text(path)
    rows = [row.strip() for row in content.splitlines() if row.strip()]
    several = rows and all(row[0] + row[-1] == "{}" for row in rows)
    return [documents.parse(each, "json", path) for each in (rows if several else [content])]


def _signers(
    project: Project, sealed: list[Envelope], config: Config
) -> tuple[Approved, list[str]]:
    """The first statement that an approver signed, and all who signed that same change."""
    opened, refusals = [], []
    for envelope in sealed:
        try:
            name, payload = unseal(envelope, config.approvers)
            opened.append((name, predicate_in(payload, Approved)))
        except Refusal as refusal:
            refusals.append(refusal)
    if not opened:
        raise refusals[0]
    signed = opened[0][1]
    names = [name for name, each in opened if _is_same(project, each.change, signed.change)]
    if config.require.signers:
        from hpp.protocol.gates import enough_signers

        paths, keys = _signed_paths(project, signed), {config.approvers[name] for name in names}
        require(enough_signers(config, paths, keys, f"hpp approve {signed.item}"))
    return signed, list(dict.fromkeys(names))


def _signed_paths(project: Project, signed: Approved) -> list[str]:
    here, change = project.here, signed.change
    if not all(objects.exists(here, each) for each in (change.base, change.tree) if each):
        message = "the rules depend on the changed paths, and the signed commits are not here"
        raise refuse("not-fetched", message, "hpp attest fetch")
    return [entry.path for entry in objects.changes(here, change.base, change.tree)]


def _of_its_time(
    project: Project, ledger: "Index", sealed: list[Envelope], rev: str | None
) -> tuple[Approved, list[str]] | None:
    """A statement's own time proves nothing, so the log or the target branch must vouch for it."""
    for config in _rules_of_its_time(project, ledger, sealed, rev):
        with suppress(Refusal):
            return _signers(project, sealed, config)
    return None


def _rules_of_its_time(
    project: Project, ledger: "Index", sealed: list[Envelope], rev: str | None
) -> Iterator[Config]:
    from hpp.app import rules

    here = project.here
    if not (claimed := claim_of(sealed[0])):
        return
    if (item := ledger.get(Item, claimed.item)) and item.verified:
        closing = closing_approvals(project, item)
        recorded = [envelope_of(project, ledger, each) for each in closing]
        if all(each in recorded for each in sealed):
            yield Config(approvers={each.approver: each.public_key for each in closing})
    if not rev or (claimed.change.base and not refs.resolve(here, claimed.change.base)):
        return
    for tip in refs.targets(here, _config(project, ledger).target).values():
        before = _before_arrival(project, claimed.change, tip)
        if before and (config := rules.readable_in(here, before)):
            yield config


def _before_arrival(project: Project, change: Change, tip: str) -> str | None:
    """Where the target branch stood just before it took in a commit with the signed tree."""
    commits = {each.id: each for each in history.commits(project.here, tip, change.base)}
    found, commit = None, commits.get(tip)
    while commit and commit.parents:
        merged = [commits[each].tree for each in commit.parents[1:] if each in commits]
        if change.tree in (commit.tree, *merged):
            found = commit.parents[0]
        commit = commits.get(commit.parents[0])
    return found


def public_key(project: Project, approver: str | None = None) -> PublicKey:
    from hpp.app.signing import require_approvers
    from hpp.attest import keys

    with project.log.read() as ledger:
        config = _config(project, ledger)
    require_approvers(config)
    names = list(config.approvers)
    name = names[0] if approver is None and len(names) == 1 else approver
    if name not in names:
        message = f"name one of the approvers: {text.listed(names)}"
        raise refuse("not-an-approver", message, f"hpp attest key {names[0]}")
    line = config.approvers[name]
    return {"approver": name, "openssh": line, "pem": keys.pem(line)}


def _config(project: Project, ledger: Ledger) -> Config:
    if adopted := ledger.get(Rules):
        return adopted.config
    from hpp.app.rules import in_force

    return in_force(project, ledger)


def _tree_of(project: Project, rev: str | None, signed: Approved) -> tuple[str, list[Unmet]]:
    if rev is not None:
        if tree := refs.resolve(project.here, rev, "tree"):
            return tree, []
        raise refuse("unknown-revision", f"{rev!r} names no commit", "git log --oneline")
    tree, rules = snapshot(project.here)
    if rules != signed.ignore_rules and (hidden := locally_hidden(project.here)):
        message = f"git's local ignore rules have changed, and now hide {text.listed(hidden)}"
        return tree, [Unmet("stale", message, "git status --ignored")]
    return tree, []


def _differences(project: Project, signed: Approved, tree: str, own_file: str | None) -> list[str]:
    """The attestation's own file may lie in the worktree that it is checked against."""
    here, wanted = project.here, signed.change.tree
    if tree == wanted:
        return []
    if not objects.exists(here, wanted):
        return [f"the tree is {tree[:12]}, not {wanted[:12]}"]
    own = own_file and os.path.relpath(os.path.realpath(own_file), here.top)
    entries = objects.changes(here, wanted, tree)
    return [each.path for each in entries if each.path != own or int(each.old_mode)]


def _carries(project: Project, ledger: Ledger, signed: Approved, tree: str) -> bool:
    """Only the log knows an item's newer base; any other would let unsigned commits ride along."""
    from hpp.app.assessor import Assessor

    item = ledger.get(Item, signed.item)
    now = item and Assessor(project).facts(ledger, item).bytes
    change = now.change if now else item and item.pinned
    if not change or change.tree != tree or change.base == signed.change.base:
        return False
    return history.carried_tree(project.here, signed.change, change.base) == tree


def _is_another_repository(project: Project, signed: Approved) -> bool:
    here = project.here
    shallow = history.is_shallow(here)
    return not shallow and history.identity(here, refs.resolve(here, "HEAD")) != signed.repository
