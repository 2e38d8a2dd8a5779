"""Whether a lane still holds what it claimed."""

from typing import Literal

from hpp.protocol.config import Lanes

Liveness = Literal["alive", "suspect", "dead", "skew"]

SKEW_TOLERANCE = 5


def liveness(last_seen: float, now: float, limits: Lanes) -> Liveness:
    age = now - last_seen
    if age < -SKEW_TOLERANCE:
        return "skew"
    if age > limits.dead_after:
        return "dead"
    return "suspect" if age > limits.suspect_after else "alive"


def holds_lease(state: Liveness) -> bool:
    """A heartbeat from the future would otherwise hold an item for as long as it liked."""
    return state in ("alive", "suspect")
