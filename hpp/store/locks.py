"""Operating system locks, which a killed process cannot leave behind."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def exclusive(path: str, patience: float | None = None) -> Iterator[None]:
    """Waits for the lock; with `patience`, raises BlockingIOError after that many seconds."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        if patience is None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        else:
            _poll(descriptor, time.monotonic() + patience)
        yield
    finally:
        os.close(descriptor)


def _poll(descriptor: int, deadline: float) -> None:
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)


@contextmanager
def shared(path: str) -> Iterator[None]:
    """Keeps writers out, and needs no right to write. Without the file nobody has written yet."""
    if not os.path.exists(path):
        yield
        return
    with open(path, "rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def is_held(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
