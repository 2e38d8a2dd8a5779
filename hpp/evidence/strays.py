"""Finding a run's processes where the kernel does not hand us its orphans, as on macOS.

A process escapes if it drops the run's mark from its environment, leaves the run's session and
loses its parent, all between two looks.
"""

import os
from contextlib import suppress

import psutil


class Strays:
    """The processes that carry a mark or are in a session, and those seen to descend from one."""

    patience = 0.2

    def __init__(self, mark: str, session: int) -> None:
        self._mark = mark
        self._session = session
        self._ours: set[psutil.Process] = set()

    def look(self) -> None:
        with suppress(psutil.Error):
            self._ours.update(psutil.Process(self._session).children(recursive=True))

    def living(self) -> list[int]:
        children: dict[int, list[psutil.Process]] = {}
        found = []
        for pid in set(psutil.pids()) - {os.getpid()}:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.status() != psutil.STATUS_ZOMBIE:
                    children.setdefault(process.ppid(), []).append(process)
                    if self._is_ours(process):
                        found.append(process)
        for process in found:
            found += children.pop(process.pid, [])
        self._ours = set(found)
        return [process.pid for process in self._ours]

    def _is_ours(self, process: psutil.Process) -> bool:
        return (
            process in self._ours
            or os.getsid(process.pid) == self._session
            or self._mark in process.environ()
        )
