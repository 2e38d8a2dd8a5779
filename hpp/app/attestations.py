"""An approval as a file that others can check."""

import json
import os
from typing import TYPE_CHECKING, TypedDict

from hpp import text
from hpp.app.project import Project
from hpp.attest.envelope import unseal
from hpp.errors import Unmet, refuse, require
from hpp.formats import documents
from hpp.protocol.config import Config
from hpp.protocol.ledger import Ledger
from hpp.protocol.records import Approval, Item, Rules
from hpp.protocol.statement import Approved, Envelope, predicate_in
from hpp.repo import history, objects, refs
from hpp.repo.git import git_text, start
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


class PublicKey(TypedDict):
    approver: str
    openssh: str
    pem: str


def envelope_of(project: Project, ledger: "Index", approval: Approval) -> Envelope:
    from hpp.protocol.events import HumanApproved

    event = project.log.entry_at(ledger.offset_of(approval.seq)).event
    assert isinstance(event, HumanApproved)
    return event.envelope


def create_attestation(project: Project, item: str | None, output: str) -> Created:
    """Write out the signed approval that holds for the item. Nothing new is signed."""
    from shlex import quote

    from hpp.app.assessor import Assessor
    from hpp.protocol import gates
    from hpp.protocol.standing import unmet_up_to

    with project.log.read() as ledger:
        found = project.item(ledger, item)
        if found.verified:
            approval = next(each for each in found.approvals if each.seq == found.closed_with)
        else:
            facts = Assessor(project).facts(ledger, found)
            require(unmet_up_to(facts, "approved"))
            approval = gates.valid_approvals(facts)[-1]
            _require_outside(found, facts.bytes.folder if facts.bytes else None, output)
        sealed = envelope_of(project, ledger, approval)
    try:
        os.makedirs(os.path.dirname(os.path.abspath(output)), exist_ok=True)
        with open(output, "w", encoding="ascii") as file:
            file.write(json.dumps(sealed) + "\n")
    except OSError as error:
        raise refuse("bad-file", f"cannot write {output}: {error.strerror}", "ls -l") from error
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
    sealed = documents.parse(documents.read_text(path), "json", path)
    with project.log.read() as ledger:
        approver, payload = unseal(sealed, _config(project, ledger).approvers)
        signed = predicate_in(payload, Approved)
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
        "approver": approver,
        "predicate_type": Approved.TYPE,
        "tree": signed.change.tree,
        "change": signed.change.digest,
        "carried": carried,
    }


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
    shallow = git_text(here, "rev-parse", "--is-shallow-repository") == "true"
    return not shallow and history.identity(here, refs.resolve(here, "HEAD")) != signed.repository
