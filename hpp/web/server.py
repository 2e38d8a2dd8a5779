"""Listening on loopback."""

import errno
import secrets
import socket
from collections.abc import Sequence
from types import FrameType

import uvicorn

from hpp.app.project import Project
from hpp.errors import refuse
from hpp.web.guard import Guard
from hpp.web.live import Watch
from hpp.web.routes import application

USUAL_PORT = 7477
_ADDRESS = "127.0.0.1"


class Dashboard(uvicorn.Server):
    """Listens from the moment it is made. Its token is good for this process alone."""

    def __init__(self, project: Project, port: int | None, results: Sequence[str]) -> None:
        self._listener, self._watch = _listen(port), Watch(project)
        self.token = secrets.token_urlsafe(32)
        self.url = "http://{}:{}/".format(*self._listener.getsockname())
        # A browser sends no fragment to anyone.
        self.link = f"{self.url}#token={self.token}"
        app = Guard(application(project.here.top, results, self._watch), self.token)
        quiet = {"log_config": None, "log_level": "error", "access_log": False}
        bare = {"lifespan": "off", "ws": "none", "proxy_headers": False, "server_header": False}
        super().__init__(uvicorn.Config(app, **quiet, **bare))  # type: ignore[arg-type]

    def until_stopped(self) -> None:
        self.run([self._listener])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._watch.closing = True
        super().handle_exit(sig, frame)


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((_ADDRESS, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(0)
        message = f"cannot listen on port {port or USUAL_PORT}: {error.strerror}"
        raise refuse("port-unavailable", message, "hpp serve --port 0") from error
    # Without this, a body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
