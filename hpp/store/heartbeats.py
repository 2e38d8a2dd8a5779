"""When each lane last showed life: the modification time of one empty file per lane."""

from hpp.store import files


def beat(store: str, lane: str) -> None:
    files.set_time(f"{store}/heartbeats/{lane}")


def last(store: str, lane: str) -> float:
    return files.time_of(f"{store}/heartbeats/{lane}")


def hear(store: str, clone: str, lane: str, at: float) -> None:
    """Note, by this machine's clock, when another clone or one of its lanes last wrote."""
    files.set_time(_heard(store, clone, lane), max(at, heard(store, clone, lane)))


def heard(store: str, clone: str, lane: str = "") -> float:
    return files.time_of(_heard(store, clone, lane))


def _heard(store: str, clone: str, lane: str) -> str:
    from hashlib import sha256

    # Both names come from another machine, and are not to be trusted as a path.
    return f"{store}/team/heard/{sha256(ascii((clone, lane)).encode()).hexdigest()[:32]}"
