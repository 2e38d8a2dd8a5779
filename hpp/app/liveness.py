"""Heartbeats, and the leases that they keep. A heartbeat is a file's time, never an event."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime

from hpp.app.project import Project
from hpp.errors import refuse
from hpp.protocol import leases, scope
from hpp.protocol.config import Lanes
from hpp.protocol.ledger import Ledger, config_in
from hpp.protocol.records import STARTED, Item, Lane, clone_of
from hpp.store import heartbeats, locks


def last_seen(project: Project, lane: Lane, clone: str = "") -> float:
    """Every event that a lane writes counts as a heartbeat too.

    Given another clone, only what the lane did there counts: its name may be in use here as well.
    """
    store, where = project.here.store, clone or lane.clone
    heard = heartbeats.heard(store, where, lane.key) if where else 0
    written = heard or datetime.fromisoformat(lane.seen).timestamp()
    return written if clone else max(written, heartbeats.last(store, lane.key))


def of_lane(
    project: Project, ledger: Ledger, lane: Lane, now: float | None = None, clone: str = ""
) -> leases.Liveness:
    if lane.released:
        return "dead"
    at = time.time() if now is None else now
    return leases.liveness(last_seen(project, lane, clone), at, config_in(ledger).lanes)


def holds(project: Project, ledger: Ledger, item: Item, now: float | None = None) -> bool:
    """Checks that take longer than a lease do not cost a lane its item."""
    lane = ledger.get(Lane, item.holder.lane) if item.holder else None
    if lane and leases.holds_lease(of_lane(project, ledger, lane, now, clone_of(item.worktree))):
        return True
    return now is None and at_work(project, item)


@contextmanager
def alone(project: Project, lock: str, what: str, status: str) -> Iterator[None]:
    """Refuses where another process holds the lock, after the moment that a mere look takes."""
    with ExitStack() as stack:
        try:
            with project.log.writable():
                stack.enter_context(locks.exclusive(lock, patience=0.3))
        except BlockingIOError:
            message = f"another hpp process is working on {what}"
            raise refuse("already-running", message, status) from None
        yield


def drive_lock(project: Project, item: str) -> str:
    """Held by the `hpp run` that drives an item, even while its maker calls hpp."""
    return project.lock_path(f"run-{item}")


def is_driven(project: Project, item: Item) -> bool:
    if not item.holder or not item.holder.agent:
        return False
    clone = clone_of(item.worktree)
    return _heard_lately(project, clone) if clone else locks.is_held(drive_lock(project, item.id))


def is_running(project: Project, item: Item) -> bool:
    """Whether the set-up, the checks or the merge that was begun is still going on."""
    if item.intent and item.intent.clone:
        return not item.intent.failure and _heard_lately(project, item.intent.clone)
    return bool(item.intent) and locks.is_held(project.effort_lock(item.id))


def _heard_lately(project: Project, clone: str) -> bool:
    """Another machine's locks cannot be seen, so this is a guess, and decides no lease."""
    return time.time() - heartbeats.heard(project.here.store, clone) < Lanes().suspect_after


def at_work(project: Project, item: Item) -> bool:
    """Whether a process on this machine is working on it."""
    running = item.intent and not item.intent.clone and is_running(project, item)
    return bool(running) or (not clone_of(item.worktree) and is_driven(project, item))


def in_the_way(project: Project, ledger: Ledger, item: Item) -> tuple[Item, ...]:
    """The item itself and those whose scope meets its own, if their lanes still hold them."""
    others = ledger.scan(Item, STARTED) if item.spec.scope else ()
    near = [i for i in others if i.id != item.id and scope.overlap(item.spec.scope, i.spec.scope)]
    return tuple(each for each in [item, *near] if holds(project, ledger, each))
