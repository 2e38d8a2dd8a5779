"""The last gate: from approved bytes to a verified commit."""

from hpp.app import footing, rules
from hpp.app.assessor import Assessor
from hpp.app.attestations import envelope_of
from hpp.app.progress import ItemStatus, item_status, resume
from hpp.app.project import Project
from hpp.attest.envelope import unseal
from hpp.errors import require
from hpp.protocol import canonical, events, gates
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import item_named
from hpp.protocol.records import Approval
from hpp.protocol.standing import unmet_up_to
from hpp.protocol.statement import Authority
from hpp.repo import history, objects, refs
from hpp.store.races import decides
from hpp.store.writer import Writer


@decides
def verify(project: Project, item: str | None = None) -> ItemStatus:
    """Final. It says that this commit passed every gate, and nothing about later commits."""
    assessor = Assessor(project, trusting=False)
    with project.log.read(fresh=True) as ledger:
        found = project.item(ledger, item)
        assessor.facts(ledger, found)
    with project.log.write() as writer:
        standing = assessor.standing(writer.ledger, item_named(writer.ledger, found.id))
        if work := footing.landed(assessor, writer.ledger, standing):
            standing = footing.as_pinned(assessor, writer.ledger, work)
        facts = standing.facts
        if not facts.item.verified:
            require(unmet_up_to(facts, "verified"))
            _close(assessor, writer, facts)
    closed = item_status(project, found.id)
    closed["next"] = resume(project)["next"]
    return closed


def _close(assessor: Assessor, writer: Writer, facts: Facts) -> None:
    project, item, now = assessor.project, facts.item, facts.bytes
    assert now
    approval = gates.valid_approvals(facts)[-1]
    unseal(envelope_of(project, writer.ledger, approval), facts.config.approvers)
    objects.keep(project.here, now.change.base, now.change.tree)
    refs.protect(project.here, f"verified/{item.id}", now.commit)
    writer.add(events.Verified(now.commit, now.change, approval.seq), item.id, project.caller())
    tips = assessor.targets(facts.config.target).values()
    above = (tip for tip in tips if history.is_ancestor(project.here, now.commit, tip))
    if any(history.landing(project.here, now.change, now.commit, tip) for tip in above):
        writer.add(events.Merged(now.commit, now.change.tree), item.id, project.caller())
    _adopt_brought_rules(project, writer, facts, approval)


def _adopt_brought_rules(
    project: Project, writer: Writer, facts: Facts, approval: Approval
) -> None:
    if approval.config and facts.bytes:
        brought = rules.in_tree(project.here, facts.bytes.commit)
        config = brought and Authority.of(facts.config).over(brought)
        if not config or config == facts.config or canonical.digest(config) != approval.config:
            return
        # A file from an older base must not take back what was adopted since.
        old = rules.readable_in(project.here, facts.bytes.change.base) or facts.config
        if set(rules.differences(old, facts.config)) <= set(rules.differences(old, config)):
            writer.add(events.ConfigAdopted(config), facts.item.id, project.caller())
