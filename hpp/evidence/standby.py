"""A supervisor that is started ahead, since its start is most of what a short command costs."""

import socket
import subprocess
import threading

from hpp.evidence import process

_Started = tuple[subprocess.Popen[bytes], socket.socket]


class Standby:
    """For `process.run(start=...)`, from any thread. Only runs in `folder` are served ahead."""

    def __init__(self, folder: str) -> None:
        self._usual = folder, subprocess.PIPE, False
        self._spare: _Started | None = None
        self._lock = threading.Lock()

    def start(self, cwd: str, stdin: int, merged: bool) -> _Started:
        if (cwd, stdin, merged) != self._usual:
            return process.start_supervisor(cwd, stdin, merged)
        with self._lock:
            taken, self._spare = self._spare, process.start_supervisor(*self._usual)
        return taken or process.start_supervisor(*self._usual)

    def close(self) -> None:
        """If hpp is killed first, the spare ends by itself when its socket closes."""
        if self._spare:
            child, line = self._spare
            with child, line:
                child.kill()
        self._spare = None
