"""When each lane last showed life: the modification time of one empty file per lane."""

import os


def beat(store: str, lane: str) -> None:
    os.makedirs(f"{store}/heartbeats", exist_ok=True)
    with open(f"{store}/heartbeats/{lane}", "ab") as file:
        os.utime(file.fileno())


def last(store: str, lane: str) -> float:
    try:
        return os.stat(f"{store}/heartbeats/{lane}").st_mtime
    except OSError:
        return 0
