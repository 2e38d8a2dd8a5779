"""A person's signature on the bytes that they were shown."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypedDict

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hpp.app import rules
from hpp.app.assessor import Assessor
from hpp.app.dossier import Dossier, dossier
from hpp.app.progress import ItemStatus, describe
from hpp.app.project import Project
from hpp.app.signing import require_approvers, signing_key
from hpp.attest import envelope
from hpp.errors import Unmet, refuse, require
from hpp.protocol import canonical, gates
from hpp.protocol.actors import Actor
from hpp.protocol.config import FILE
from hpp.protocol.events import HumanApproved
from hpp.protocol.families import HUMAN
from hpp.protocol.frozen import evolve
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import Ledger, config_in, item_named
from hpp.protocol.records import Item
from hpp.protocol.standing import under_way, unmet_up_to
from hpp.protocol.statement import Approved, Authority, payload_of
from hpp.repo import history, refs
from hpp.secrets import scrub
from hpp.store.races import decides
from hpp.store.writer import timestamp


class Approvals(TypedDict):
    approver: str
    items: list[ItemStatus]
    shown: list[Dossier]
    next: str


class _Signer(NamedTuple):
    name: str
    key: Ed25519PrivateKey
    review: bool
    overrule: str | None


def approve(
    project: Project,
    items: Sequence[str] = (),
    *,
    key: str | None = None,
    review: bool = False,
    overrule: str | None = None,
    confirm: Callable[[list[Dossier]], bool] | None = None,
    passphrase: Callable[[str], str] | None = None,
) -> Approvals:
    """Sign the items, or all that are checked, or none of them. Every byte is read again.

    With `review` the person is the checker too. `overrule` sets standing fails aside, and is
    the person's own pass where no checker gave one.
    """
    options = {"--key": key, "--overrule": overrule}
    flags = [f"{name}={value}" for name, value in options.items() if value is not None]
    again = shlex.join(["hpp", "approve", *items, *["--review"] * review, *flags])
    project.require_person("Approving", again)
    if overrule is not None and not overrule.strip():
        raise refuse("no-reason", "--overrule needs a reason", "hpp approve --help")
    assessor = Assessor(project, exact=True)
    with project.log.read(fresh=True) as ledger:
        config = config_in(ledger)
        chosen = [assessor.facts(ledger, each) for each in _chosen(assessor, ledger, items, review)]
        require(unmet for facts in chosen for unmet in _unmet(facts, review, overrule))
        require_approvers(config)
        shown = [_shown(assessor, ledger, facts, review) for facts in chosen]
        configs = [_brought_rules(project, facts) for facts in chosen]
    if confirm and not confirm(shown):
        raise refuse("declined", "nothing was signed", again)
    approver, private = signing_key(config, key, passphrase)
    signer = _Signer(approver, private, review, overrule)
    _sign(assessor, signer, list(zip(chosen, shown, configs, strict=True)))
    after = Assessor(project)
    with project.log.read() as ledger:
        signed = [describe(after, ledger, item_named(ledger, each["id"])) for each in shown]
    return {"approver": approver, "items": signed, "shown": shown, "next": signed[0]["next"]}


@decides
def _sign(assessor: Assessor, signer: _Signer, stack: list[tuple[Facts, Dossier, str]]) -> None:
    project = assessor.project
    repository = history.identity(project.here, stack[0][1]["base"])
    with project.log.write() as writer:
        for facts, seen, brought in stack:
            # The files are as they were shown; the log may have moved, by a new fail for one.
            latest = assessor.facts(writer.ledger, item_named(writer.ledger, facts.item.id))
            require(_unmet(latest, signer.review, signer.overrule))
            if (latest.item.spec, latest.item.verdicts) != (facts.item.spec, facts.item.verdicts):
                message = f"the spec or a verdict of {facts.item.id} changed after it was shown"
                raise refuse("not-shown", message, f"hpp approve {facts.item.id}")
            predicate = _predicate(facts, seen, signer, repository, writer.ledger.position.sha256)
            sealed = envelope.seal(payload_of(evolve(predicate, config=brought)), signer.key)
            writer.add(HumanApproved(sealed), facts.item.id)
            if seen["base"]:  # A rebase may leave nothing else that keeps it for other clones.
                refs.protect(project.here, f"approved/{facts.item.id}", seen["base"])


def _chosen(assessor: Assessor, ledger: Ledger, names: Sequence[str], review: bool) -> list[Item]:
    if names:
        return [item_named(ledger, name) for name in dict.fromkeys(names)]
    wanted = ("evidenced", "checked") if review else ("checked",)
    waiting = [each.facts.item for each in assessor.all_at(ledger, *wanted)]
    return waiting or [assessor.project.item(ledger, None)]


def _unmet(facts: Facts, review: bool, overrule: str | None) -> Iterator[Unmet]:
    item = facts.item
    yield from unmet_up_to(facts, "evidenced")
    if any(under_way(item)) or not facts.bytes:
        return
    overruling = overrule is not None and bool(gates.standing_fails(facts))
    is_checker = _is_checker(facts, review, overrule)
    for unmet in gates.read_only_checker(facts):
        if not (overruling if unmet.code == "fail-stands" else is_checker):
            yield unmet
    if is_checker:
        yield from gates.origin_allowed(facts, "declared")
        yield from gates.independence(Actor(model=HUMAN, family=HUMAN), item.makers, item.id)


def _is_checker(facts: Facts, review: bool, overrule: str | None) -> bool:
    if gates.valid_passes(facts):
        return False
    reviewed_before = any(approval.reviewed for approval in gates.valid_approvals(facts))
    return review or reviewed_before or (overrule is not None and bool(gates.standing_fails(facts)))


def _brought_rules(project: Project, facts: Facts) -> str:
    """The digest of the rules that this change would put in force. A broken file is refused."""
    if not facts.bytes or FILE not in facts.bytes.paths:
        return ""
    brought = rules.in_tree(project.here, facts.bytes.change.tree)
    return canonical.digest(Authority.of(facts.config).over(brought)) if brought else ""


def _shown(assessor: Assessor, ledger: Ledger, facts: Facts, review: bool) -> Dossier:
    shown = dossier(assessor, ledger, facts, with_diff=review or not gates.valid_passes(facts))
    if FILE in shown["paths"]:
        here = assessor.project.here
        old, new = (Authority.of(rules.readable_in(here, shown[end])) for end in ("base", "tree"))
        if new not in (old, Authority.of(facts.config)):
            message = (
                f"{FILE} changes who may sign. Approving does not put that in force, and a range"
                " check refuses it: that takes `hpp config adopt`"
            )
            shown["warnings"].append({"code": "approvers-changed", "message": message})
    return shown


def _predicate(
    facts: Facts,
    seen: Dossier,
    signer: _Signer,
    repository: str,
    log_head: str,
) -> Approved:
    item, now, evidence = facts.item, facts.bytes, facts.evidence
    assert now and evidence
    passes = gates.valid_passes(facts)
    overruled = tuple(fail.seq for fail in gates.standing_fails(facts))
    return Approved(
        item=item.id,
        title=item.spec.title,
        spec=item.spec.digest,
        change=now.change,
        repository=repository,
        makers=item.makers,
        checker=passes[-1].checker if passes else Actor(signer.name, HUMAN, HUMAN),
        origin=passes[-1].review.origin if passes else "declared",
        evidence=canonical.digest(evidence.run),
        outputs={result.name: result.output_sha256 for result in evidence.run.results},
        ignore_rules=evidence.run.ignore_rules,
        log_head=log_head,
        time=timestamp(),
        warnings=tuple(warning["message"] for warning in seen["warnings"]),
        reviewed=_is_checker(facts, signer.review, signer.overrule),
        overruled=overruled,
        overrule_reason=scrub(signer.overrule or "") if overruled else "",
    )
