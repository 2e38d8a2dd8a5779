"""A store with no repository around it, and real processes that can be killed at any step."""

import contextlib
import hashlib
import json
import os
import select
import shutil
import signal
import sys
import traceback
from pathlib import Path

from hpp.attest.envelope import unseal
from hpp.protocol.actors import Actor
from hpp.protocol.events import Note
from hpp.store.log import Log

# The calls into C that can change a file, a lock, the index or a repository.
STEPS = """
    open write flush close fsync truncate replace rename link symlink unlink remove mkdir rmdir
    utime flock connect execute executemany executescript posix_spawnp fork_exec waitpid
"""


class Store:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.log, self.head = self.folder / "events.jsonl", self.folder / "head.json"
        self.index = self.folder / "index.sqlite"

    def open(self):
        return contextlib.closing(Log(str(self.folder), unseal))

    def write(self, *texts):
        with self.open() as log:
            add_notes(log, *texts)

    def events(self):
        """Through the index, which must equal a replay."""
        with self.open() as log, contextlib.closing(log.replayed()) as replayed:
            log.verify()
            with log.read() as ledger:
                assert list(ledger.contents()) == list(replayed.contents())
                return [log.entry_at(each).event for each in ledger.offsets(None, 0, None)]

    def texts(self):
        return [each.text for each in self.events() if isinstance(each, Note)]

    def set_aside(self):
        with self.open() as log:
            return [log.blobs.get(e.blob) for e in self.events() if not isinstance(e, Note)]

    def lines(self):
        return self.log.read_bytes().splitlines(keepends=True)

    def forge(self, **fields):
        """Append a line whose link is right, as someone who has read the format could."""
        last = self.lines()[-1].strip()
        link = {"seq": json.loads(last)["seq"] + 1, "prev_sha256": hashlib.sha256(last).hexdigest()}
        usual = {"v": 1, "time": "2030-01-01T00:00:00.000Z", "actor": {}, "item": "", "whole": True}
        line = json.dumps(usual | link | fields, sort_keys=True, separators=(",", ":"))
        with self.log.open("a") as file:
            file.write(line + "\n")


def add_notes(log, *texts):
    with log.write() as writer:
        for text in texts:
            writer.add(Note(text), actor=Actor("writer"))


def saved(folder):
    """Returns a function that puts the folder back as it is now."""
    backup = shutil.copytree(folder, f"{folder}.saved", symlinks=True)

    def restore():
        shutil.rmtree(folder)
        shutil.copytree(backup, folder, symlinks=True)

    return restore


def fork(work):
    """Run `work` in a new process, which starts at once because it needs no imports."""
    if pid := os.fork():
        return pid
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def in_child(work):
    """What `work` returns, or None if it was killed. Waits for any git that it left running."""
    reader, writer = os.pipe()
    os.set_inheritable(writer, True)
    pid = fork(lambda: os.write(writer, json.dumps([work()]).encode()))
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert select.select([pipe], [], [], 120)[0]
        answer = pipe.read()
    assert exit_code(pid) == (0 if answer else -signal.SIGKILL)
    return json.loads(answer)[0] if answer else None


def at_step(number, fault, work):
    """Call `fault` just before a step of `work`. Returns how many steps there were."""
    names, count = set(STEPS.split()), 0

    def watch(_frame, event, function):
        nonlocal count
        if event == "c_call" and function.__name__ in names:
            count += 1
            if count == number:
                fault(function.__name__)

    sys.setprofile(watch)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def crash(number, work):
    """kill -9 before a step. None if that happened; else how many steps `work` took."""
    return in_child(lambda: at_step(number, lambda _: os.kill(os.getpid(), signal.SIGKILL), work))
