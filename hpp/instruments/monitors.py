"""Whether a monitor's last signal is recent enough to trust. Nothing here probes anything."""

from typing import Literal

from hpp.protocol.leases import SKEW_TOLERANCE

Health = Literal["healthy", "stale", "skew", "unknown"]


def health(
    last_signal: float | None, now: float, freshness: float, skew_tolerance: float = SKEW_TOLERANCE
) -> Health:
    """Times are in seconds. A signal from the future would otherwise stay fresh for too long."""
    if last_signal is None:
        return "unknown"
    age = now - last_signal
    if age < -skew_tolerance:
        return "skew"
    return "healthy" if age <= freshness else "stale"
