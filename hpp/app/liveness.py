"""Heartbeats, and the leases that they keep. A heartbeat is a file's time, never an event."""

import time
from datetime import datetime

from hpp.app.project import Project
from hpp.protocol import leases
from hpp.protocol.ledger import Ledger, config_in
from hpp.protocol.records import STARTED, Item, Lane
from hpp.store import heartbeats, locks


def last_seen(project: Project, lane: Lane) -> float:
    """Every event that a lane writes counts as a heartbeat too."""
    written = datetime.fromisoformat(lane.seen).timestamp()
    return max(written, heartbeats.last(project.here.store, lane.key))


def of_lane(
    project: Project, ledger: Ledger, lane: Lane, now: float | None = None
) -> leases.Liveness:
    if lane.released:
        return "dead"
    at = time.time() if now is None else now
    return leases.liveness(last_seen(project, lane), at, config_in(ledger).lanes)


def holds(project: Project, ledger: Ledger, item: Item, now: float | None = None) -> bool:
    """Checks that take longer than a lease do not cost a lane its item."""
    lane = ledger.get(Lane, item.holder.lane) if item.holder else None
    if lane and leases.holds_lease(of_lane(project, ledger, lane, now)):
        return True
    return now is None and bool(item.intent) and locks.is_held(project.effort_lock(item.id))


def held_items(project: Project, ledger: Ledger) -> tuple[Item, ...]:
    return tuple(item for item in ledger.scan(Item, STARTED) if holds(project, ledger, item))
