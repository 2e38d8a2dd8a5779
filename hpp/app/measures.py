"""Recording what a measurement of an item's tests showed."""

from collections.abc import Mapping
from typing import Any

from hpp.app.assessor import Assessor
from hpp.app.progress import item_status
from hpp.app.project import Project
from hpp.errors import require
from hpp.protocol import canonical, events, gates
from hpp.protocol.actors import Actor
from hpp.protocol.config import Measurement
from hpp.protocol.gates import Facts
from hpp.protocol.ledger import item_named
from hpp.protocol.records import Measure
from hpp.protocol.standing import under_way
from hpp.store.races import decides


def subject(assessor: Assessor, item: str | None, lane: str) -> tuple[Facts, Actor]:
    """An item that has bytes and checks to run on them, and who is asking."""
    project = assessor.project
    with project.log.read(fresh=True) as ledger:
        found = project.item(ledger, item)
        require(under_way(found))
        actor = project.worker_on(ledger, found, lane)
        facts = assessor.facts(ledger, found)
    require(gates.checks_declared(facts.config) if facts.bytes else gates.fresh_evidence(facts))
    return facts, actor


def measure_of(
    project: Project, facts: Facts, kind: Measurement, report: Mapping[str, Any]
) -> Measure:
    assert facts.bytes
    with project.log.writable():
        blob = project.log.blobs.put(canonical.encode(report))
    under = gates.measured_under(facts.item, facts.config)
    return Measure(kind, facts.bytes.change.tree, under, report["held"], report["summary"], blob)


@decides
def record(project: Project, item: str, measure: Measure, actor: Actor) -> None:
    with project.log.write() as writer:
        require(under_way(item_named(writer.ledger, item)))
        writer.add(events.Measured(measure), item, actor)


def next_step(project: Project, item: str) -> str:
    return item_status(project, item, assessor=Assessor(project))["next"]
