"""Running the control suite in processes that can reach nothing of the caller's."""

import json
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hpp
from hpp.evidence import process
from hpp.repo.git import git_text
from hpp.secrets import scrub

# With git, all that a control can find on its PATH: so it can start no agent CLI.
_PROGRAMS = ("sh", "env", "cat", "sleep")
# What this very interpreter may need in order to start.
_INHERITED = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE")
_GIT_CONFIG = """\
[user]
name = hpp benchmark
email = benchmark@example.invalid
[maintenance]
auto = false
"""
_MEMORY, _ROOM_NEEDED = "/dev/shm", 48 << 20
_MOST_WORKERS = 8
# Each case has a limit of its own, so this only ends a worker that hangs outside one.
_WORKER_SECONDS = 24 * 3600


def run(order: Mapping[str, object], receive: Callable[[dict[str, Any]], None]) -> str:
    """Give each answer of `benchmark/worker.py` to `receive`. Returns why a worker died, if so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # One more than the cores, since some cases wait for a lock or a timeout.
    count = min((cores or 1) + 1, _MOST_WORKERS) if order["k"] else 1
    one_at_a_time, stop = threading.Lock(), threading.Event()

    def answered(line: bytes) -> None:
        with one_at_a_time:
            receive(json.loads(line))

    with (
        process.cancel_on_signals(stop),
        scratch_folder() as scratch,
        ThreadPoolExecutor(count) as pool,
    ):
        env = environment(scratch)
        workers = [pool.submit(_work, scratch, env, order, answered, stop) for _ in range(count)]
        deaths = [worker.result() for worker in workers]
    if stop.is_set():
        raise KeyboardInterrupt
    return max(deaths)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """In memory if possible: the log syncs every write, which a disk makes slow."""
    usable = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > _ROOM_NEEDED
    # Containers often mount it noexec, where git would pass over a control's hook.
    usable = usable and not os.statvfs(_MEMORY).f_flag & getattr(os, "ST_NOEXEC", 0)
    place = _MEMORY if usable and "TMPDIR" not in os.environ else None
    with tempfile.TemporaryDirectory(prefix="hpp-benchmark-", dir=place) as folder:
        yield Path(folder).resolve()


def environment(scratch: Path) -> dict[str, str]:
    home, programs, temp = scratch / "home", scratch / "bin", scratch / "tmp"
    for folder in (home, programs, temp):
        folder.mkdir()
    (home / ".gitconfig").write_text(_GIT_CONFIG)
    # The git on the caller's PATH may be a shim that needs the caller's HOME.
    first = git_text(str(scratch), "--exec-path")
    search = os.pathsep.join([first, os.defpath, *os.get_exec_path()])
    for name in ("git", *_PROGRAMS):
        if found := shutil.which(name, path=search):
            (programs / name).symlink_to(os.path.abspath(found))
    this_hpp = str(Path(hpp.__file__).absolute().parents[1])
    # `python -m hpp` puts the caller's folder first, whose files must not stand in for modules.
    libraries = [each for each in sys.path if os.path.isabs(each) and each != os.getcwd()]
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "HOME": str(home),
        "PATH": str(programs),
        "TMPDIR": str(temp),
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTHONPATH": os.pathsep.join([*libraries, this_hpp]),
        "PYTHONUTF8": "1",
    }


def _work(
    scratch: Path,
    env: Mapping[str, str],
    order: Mapping[str, object],
    answered: Callable[[bytes], None],
    stop: threading.Event,
) -> str:
    unfinished, said = bytearray(), bytearray()

    def on_output(chunk: bytes) -> None:
        *lines, unfinished[:] = (bytes(unfinished) + chunk).split(b"\n")
        for line in lines:
            answered(line)

    ended = process.run(
        [sys.executable, "-P", "-m", "hpp.data.benchmark.worker"],
        cwd=str(scratch),
        env=env,
        timeout=_WORKER_SECONDS,
        stdin=json.dumps(order).encode(),
        on_output=on_output,
        on_error=said.extend,
        cancel=stop,
    )
    last = said.decode(errors="replace").strip().rpartition("\n")[2]
    return "" if ended.exit_code == 0 else scrub(ended.detail or last or f"exit {ended.exit_code}")
