"""Looking through the work graph."""

from collections.abc import Iterator
from typing import Any, TypedDict

from hpp.app.assessor import Assessor
from hpp.app.dossier import verdict_summary
from hpp.app.journal import list_events
from hpp.app.progress import ItemStatus, describe, ready_items
from hpp.app.project import Project
from hpp.protocol.frozen import asdict
from hpp.protocol.manifest import STATES
from hpp.protocol.records import LANDED, STARTED, VERIFIED, Item
from hpp.store.index import Index


class Listed(TypedDict):
    id: str
    title: str
    state: str
    ended: str | None
    depends_on: list[str]
    scope: list[str]
    tier: str | None


class Detail(ItemStatus):
    acceptance: list[dict[str, str]]
    scope: list[str]
    depends_on: list[str]
    tier: str | None
    spec_sha256: str
    makers: list[dict[str, Any]]
    verdicts: list[dict[str, Any]]
    approvals: list[dict[str, Any]]
    timeline: list[dict[str, Any]]


def list_work(project: Project, *, state: str | None = None, ready: bool = False) -> list[Listed]:
    assessor = Assessor(project)
    with project.log.read() as ledger:
        items = ready_items(assessor, ledger) if ready else _may_be(ledger, state)
        rows = (_listed(item, assessor.standing(ledger, item).state) for item in items)
        return [row for row in rows if state is None or (row["ended"] or row["state"]) == state]


def _may_be(ledger: Index, state: str | None) -> Iterator[Item]:
    """Leaves out what cannot be in the state. An item under way costs a look at its files."""
    if state in STATES[1:-1]:
        return ledger.scan(Item, STARTED)
    closed = () if state == "verified" else (VERIFIED, LANDED)
    return ledger.scan(Item, but=() if state is None else (STARTED, *closed))


def show_work(
    project: Project, item: str | None = None, *, assessor: Assessor | None = None
) -> Detail:
    with project.log.read() as ledger:
        found = project.item(ledger, item)
        status = describe(assessor or Assessor(project), ledger, found)
    spec = found.spec
    return {
        **status,
        "acceptance": [asdict(each) for each in spec.acceptance],
        "scope": list(spec.scope),
        "depends_on": list(spec.depends_on),
        "tier": spec.tier or None,
        "spec_sha256": spec.digest,
        "makers": [asdict(maker) for maker in found.makers],
        "verdicts": [verdict_summary(each) for each in found.verdicts if not each.withdrawn],
        "approvals": [{"approver": a.approver, "change": a.change.digest} for a in found.approvals],
        "timeline": list_events(project, found.id),
    }


def _listed(item: Item, state: str) -> Listed:
    spec = item.spec
    return {
        "id": spec.id,
        "title": spec.title,
        "state": state,
        "ended": item.ended or None,
        "depends_on": list(spec.depends_on),
        "scope": list(spec.scope),
        "tier": spec.tier or None,
    }
