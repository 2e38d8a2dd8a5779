"""Whether a lane still holds what it claimed."""

from typing import Literal

from hpp.protocol.config import Lanes

Liveness = Literal["alive", "suspect", "dead", "skew"]

SKEW_TOLERANCE = 5
# How far behind ours the clock of another machine is always allowed to be.
SKEW_ALLOWANCE = 300


def liveness(last_seen: float, now: float, limits: Lanes) -> Liveness:
    age = now - last_seen
    if age < -SKEW_TOLERANCE:
        return "skew"
    if age > limits.dead_after:
        return "dead"
    return "suspect" if age > limits.suspect_after else "alive"


def on_our_clock(claimed: float, last_sync: float, now: float) -> float:
    """When another machine wrote an event that has just arrived, erring on the late side.

    Whatever its clock claims, that was after our last sync and before now.
    """
    return min(now, max(last_sync, claimed + SKEW_ALLOWANCE))


def holds_lease(state: Liveness) -> bool:
    """A heartbeat from the future would otherwise hold an item for as long as it liked."""
    return state in ("alive", "suspect")
