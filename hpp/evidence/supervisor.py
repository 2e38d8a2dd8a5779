"""The script that stands between hpp and one foreign program, and ends all that it started.

It has a session of its own, so it outlives a kill of hpp's process group, and it learns of hpp's
end when their socket closes. It starts for every run, so it imports little.
"""

import _signal  # type: ignore[import-not-found]  # `signal` would add 4 ms for its enums.
import marshal
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hpp.evidence.strays import Strays

GRACE_SECONDS = 1
# What SIGKILL cannot end (another user's process, a stuck disk wait) must not hang hpp.
GIVE_UP_SECONDS = 5
PR_SET_CHILD_SUBREAPER = 36
STOP_SIGNALS = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP)


class Orphanage:
    """The program's processes on Linux, where every orphan among them becomes our child."""

    patience = 3600.0

    def look(self) -> None:
        """The kernel keeps track."""

    def living(self) -> list[int]:
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return []
        children: dict[int, list[int]] = {}
        for name in filter(str.isdigit, os.listdir("/proc")):
            try:
                with open(f"/proc/{name}/stat", "rb") as stat:
                    parent = int(stat.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                continue
            children.setdefault(parent, []).append(int(name))
        found = [os.getpid()]
        for pid in found:
            found += children.pop(pid, [])
        return found[1:]


def adopt_orphans() -> bool:
    if sys.platform != "linux":
        return False
    try:
        import ctypes
    except ImportError:
        return False
    return bool(
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    )


def end(processes: "Orphanage | Strays") -> None:
    """Ask every process to end, then force those that are left."""
    began, asked = time.monotonic(), set()
    while (pids := processes.living()) and time.monotonic() - began < GIVE_UP_SECONDS:
        force = time.monotonic() - began > GRACE_SECONDS
        for pid in pids:
            if force or pid not in asked:
                asked.add(pid)
                try:
                    os.kill(pid, _signal.SIGKILL if force else _signal.SIGTERM)
                except OSError:
                    continue
        time.sleep(0.005)


def wait(
    child: int, timeout: float, line: int, wakeup: int, processes: "Orphanage | Strays"
) -> str:
    deadline = time.monotonic() + timeout
    while (left := deadline - time.monotonic()) > 0:
        processes.look()
        ready = select.select([line, wakeup], [], [], min(left, processes.patience))[0]
        signals = os.read(wakeup, 4096) if wakeup in ready else b""
        if line in ready or any(number in STOP_SIGNALS for number in signals):
            return "interrupted"
        while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
            if reaped[0] == child:
                return f"exited {os.waitstatus_to_exitcode(reaped[1])}"
    return "timeout"


def signal_pipe() -> int:
    """A descriptor from which the numbers of our signals can be read."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    _signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (_signal.SIGCHLD, *STOP_SIGNALS):
        _signal.signal(number, lambda *_: None)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    return reader


def supervise(line: int) -> str:
    os.set_inheritable(line, False)
    with open(line, "rb", closefd=False) as orders:
        program, argv, env, timeout, mark, import_path = marshal.load(orders)
    wakeup = signal_pipe()
    processes: Orphanage | Strays = Orphanage()
    if not adopt_orphans():
        sys.path[:] = import_path
        from hpp.evidence import strays

        processes = strays.Strays(mark, session=os.getpid())
    try:
        # A group of its own, so that a script's `kill 0` spares us. Python ignores two signals.
        defaults = (_signal.SIGPIPE, _signal.SIGXFSZ)
        child = os.posix_spawn(program, argv, env, setpgroup=0, setsigdef=defaults)
    except (OSError, ValueError) as error:
        return f"could-not-start {getattr(error, 'strerror', error)}"
    try:
        return wait(child, timeout, line, wakeup, processes)
    finally:
        end(processes)


def main() -> None:
    line = int(sys.argv[1])
    try:
        os.write(line, supervise(line).encode())
    except (EOFError, ConnectionError):
        os._exit(1)  # hpp is gone, so there is nobody to tell.
    os._exit(0)


if __name__ == "__main__":
    main()
