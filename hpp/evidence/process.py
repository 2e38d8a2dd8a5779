"""The one way that hpp runs a foreign program: no shell, no terminal, and no survivors."""

import marshal
import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Literal, NamedTuple

from hpp.evidence import supervisor

Sink = Callable[[bytes], None]

# No pipe holds more, so one read empties it.
_PIPE_BYTES = 1 << 20
_CANCEL_POLL_SECONDS = 0.05


class Ended(NamedTuple):
    """`exit_code` is None unless the program exited, and minus the signal if one ended it."""

    how: Literal["exited", "could-not-start", "timeout", "interrupted"]
    exit_code: int | None
    detail: str
    seconds: float


def run(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    timeout: float,
    stdin: bytes | socket.socket = b"",
    on_output: Sink,
    on_error: Sink | None = None,
    cancel: threading.Event | None = None,
    start: Callable[[str, int, bool], tuple[subprocess.Popen[bytes], socket.socket]] | None = None,
) -> Ended:
    """Run a program, and return when it and every process that it started have ended.

    A socket as `stdin` lets the caller go on talking to the program from another thread.
    `start` may hand over a supervisor that was started ahead of time.
    With no `on_error`, stderr is merged into stdout. In the main thread, SIGINT, SIGTERM and
    SIGHUP set `cancel`; to have them stop runs in other threads, see `cancel_on_signals`.
    """
    began = time.monotonic()
    mark = f"HPP_RUN_{os.urandom(8).hex()}"
    unsent, source = (stdin, subprocess.PIPE) if isinstance(stdin, bytes) else (b"", stdin.fileno())
    with cancel_on_signals(cancel or threading.Event()) as stop:
        try:
            program = _locate(argv, cwd, env)
            order = (program, list(argv), {**env, mark: "1"}, timeout, mark, _import_path())
            child, line = (start or start_supervisor)(cwd, source, on_error is None)
        except (OSError, ValueError) as error:
            return Ended("could-not-start", None, str(error), time.monotonic() - began)
        # The line closes first, so an error in a sink ends the run before we wait for it.
        with child, line:
            sinks = {child.stdout: on_output, child.stderr: on_error}
            pipes = {pipe.fileno(): sink for pipe, sink in sinks.items() if pipe and sink}
            answer = ""
            if not stop.is_set():
                # Codex's sandbox lets a socket be written to, but refuses send and shutdown.
                with suppress(ConnectionError), open(line.fileno(), "wb", closefd=False) as orders:
                    orders.write(marshal.dumps(order))
                answer = _relay(line, pipes, child.stdin, memoryview(unsent), stop)
                if not answer:
                    _end_strays(mark, child.pid)
    seconds = time.monotonic() - began
    return _ended("interrupted" if stop.is_set() else answer, argv[0], timeout, seconds)


@contextmanager
def cancel_on_signals(cancel: threading.Event) -> Iterator[threading.Event]:
    """Make SIGINT, SIGTERM and SIGHUP set the event. Outside the main thread it does nothing."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup it stays ignored.
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    first = threading.Lock()

    def handle(*_: object) -> None:
        # A second signal that arrived inside `set` would wait for ever on the event's lock.
        if first.acquire(blocking=False):
            cancel.set()

    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield cancel
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


def _locate(argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> str:
    if not argv or not argv[0]:
        raise ValueError("the command is empty")
    if not os.path.isdir(cwd):
        raise NotADirectoryError(f"{cwd}: no such folder")
    folder = os.path.join(os.getcwd(), cwd) if not os.path.isabs(cwd) else cwd
    if "/" in argv[0]:
        return os.path.join(folder, argv[0])
    for entry in os.get_exec_path(env):
        if found := shutil.which(os.path.join(folder, entry, argv[0])):
            return found
    raise FileNotFoundError(f"{argv[0]}: no such program on PATH")


def _import_path() -> list[str]:
    """Where we import from, in a form that the program's folder cannot add modules to."""
    package_parent = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    return [*filter(os.path.isabs, map(str, sys.path)), package_parent]


def start_supervisor(
    cwd: str, stdin: int, merged: bool
) -> tuple[subprocess.Popen[bytes], socket.socket]:
    ours, theirs = socket.socketpair()
    with theirs:
        try:
            return subprocess.Popen(
                [sys.executable, "-I", "-S", supervisor.__file__, str(theirs.fileno())],
                bufsize=0,
                cwd=cwd,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merged else subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            ), ours
        except OSError:
            ours.close()
            raise


def _relay(
    line: socket.socket,
    pipes: dict[int, Sink],
    stdin: IO[bytes] | None,
    unsent: memoryview,
    stop: threading.Event,
) -> str:
    """Move input and output until the supervisor answers. The answer is empty if it died."""
    with selectors.PollSelector() as selector:
        if stdin:
            os.set_blocking(stdin.fileno(), False)
            selector.register(stdin, selectors.EVENT_WRITE)
        for descriptor in (*pipes, line.fileno()):
            selector.register(descriptor, selectors.EVENT_READ)
        answer = None
        while True:
            # After the answer one more pass, which does not wait, takes what the pipes still hold.
            last = answer
            for key, _ in selector.select(_CANCEL_POLL_SECONDS if last is None else 0):
                if stdin and key.fileobj is stdin:
                    if not (unsent := _feed(key.fd, unsent)):
                        selector.unregister(stdin)
                        stdin.close()
                elif key.fd not in pipes:
                    answer = _hear(line)
                    selector.unregister(key.fd)
                elif chunk := os.read(key.fd, _PIPE_BYTES):
                    pipes[key.fd](chunk)
                else:
                    selector.unregister(key.fd)
            if last is not None:
                return last
            if stop.is_set():
                with suppress(OSError):
                    os.write(line.fileno(), b".")


def _feed(descriptor: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(descriptor, unsent) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]


def _hear(line: socket.socket) -> str:
    try:
        return line.recv(4096).decode()
    except ConnectionError:
        return ""


def _end_strays(mark: str, session: int) -> None:
    from hpp.evidence.strays import Strays

    supervisor.end(Strays(mark, session))


def _ended(answer: str, program: str, timeout: float, seconds: float) -> Ended:
    match answer.split(" ", 1):
        case ["exited", number]:
            code = int(number)
            killed = f"ended by signal {-code} ({signal.strsignal(-code)})" if code < 0 else ""
            return Ended("exited", code, killed, seconds)
        case ["could-not-start", why]:
            return Ended("could-not-start", None, f"{program}: {why}", seconds)
        case ["timeout"]:
            return Ended("timeout", None, f"still running after {timeout:g} s", seconds)
        case ["interrupted"]:
            return Ended("interrupted", None, "stopped before it finished", seconds)
        case _:
            return Ended("interrupted", None, "its supervisor was killed", seconds)
