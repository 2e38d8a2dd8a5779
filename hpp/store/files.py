"""Writing files so that a crash leaves either the old content or the new."""

import os
from collections.abc import Iterable
from contextlib import suppress


def replace(path: str, content: bytes | Iterable[bytes], *, durable: bool) -> None:
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
        if durable:
            sync_folder(os.path.dirname(folder))
    draft = f"{path}.{os.urandom(8).hex()}.tmp"
    try:
        with open(draft, "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            if durable:
                file.flush()
                sync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
    if durable:
        sync_folder(folder)


def sync(descriptor: int) -> None:
    import fcntl

    # On macOS a plain fsync stops at the drive's cache.
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full)
            return
    os.fsync(descriptor)


def sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def stamp(*paths: str) -> str:
    """Changes whenever one of the files is written, replaced, made or removed."""
    parts = []
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            parts.append("-")
        else:
            parts.append(f"{status.st_size}:{status.st_ino}:{status.st_ctime_ns}")
    return " ".join(parts)


def log_stamp(store: str) -> str:
    return stamp(f"{store}/events.jsonl", f"{store}/head.json")


def set_time(path: str, at: float | None = None) -> None:
    """An empty file keeps one moment, by default this one, as its modification time."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "ab") as file:
        os.utime(file.fileno(), None if at is None else (at, at))


def time_of(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0
