"""Stopping a turn that another process of this machine runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hpp.app.project import Project

_POLL_SECONDS = 0.05


def ask_to_stop(project: Project, name: str) -> None:
    with project.log.writable():
        _flag(project, name).touch()


def forget_stop(project: Project, name: str) -> None:
    _flag(project, name).unlink(missing_ok=True)


@contextmanager
def stoppable(project: Project, name: str, outer: threading.Event) -> Iterator[threading.Event]:
    """An event that `outer` sets, and `ask_to_stop`. A signal that sets it sets `outer` too."""
    own, over, flag = threading.Event(), threading.Event(), _flag(project, name)

    def watch() -> None:
        while not over.wait(_POLL_SECONDS):
            if outer.is_set() or flag.exists():
                own.set()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield own
    finally:
        over.set()
        watcher.join()
        if own.is_set() and not flag.exists():
            outer.set()
        forget_stop(project, name)


def _flag(project: Project, name: str) -> Path:
    return Path(project.lock_path(f"stop-{name}"))
