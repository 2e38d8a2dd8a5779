"""Crashes, full and read-only disks, and a broken index."""

import errno
import itertools
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from hpp.errors import Refusal
from hpp.protocol.records import Lane
from tests.store.rig import Store, add_notes, at_step, crash, exit_code, fork, in_child, saved

BIG = "x" * (1 << 20)
NOBODY = 65534


def refusal_of(work):
    try:
        work()
    except Refusal as refusal:
        return refusal.codes
    return []


@pytest.mark.parametrize("start", ["usual", "new", "torn", "no index"])
def test_a_crash_at_every_step_of_a_write(store, start):
    before, added = list("abcde"), ["f", BIG if start == "usual" else "g"]
    if start == "new":
        before = []
        shutil.rmtree(store.folder)
        store.folder.mkdir()
    elif start == "torn":
        store.log.write_bytes(store.log.read_bytes() + b'{"torn' * 500)
    elif start == "no index":
        store.index.unlink()
    restore, outcomes = saved(store.folder), set()
    for step in itertools.count(1):
        restore()
        finished = crash(step, lambda: store.write(*added))
        seen = store.texts()
        assert seen in (before, before + added), step
        outcomes.add(len(seen))
        store.write("z")
        assert store.texts() == [*seen, "z"]
        assert start != "torn" or b'{"torn' * 500 in store.set_aside()
        if finished:
            break
    assert (seen, len(outcomes)) == (before + added, 2)


@pytest.mark.parametrize("cut_off", [False, True])
def test_a_crash_at_every_step_of_a_repair_hides_nothing(store, cut_off):
    lines = store.lines()
    tail = b"" if cut_off else b"".join(lines[3:])
    store.log.write_bytes(b"".join(lines[:2]) + tail)
    restore = saved(store.folder)

    def repair():
        with store.open() as log:
            log.repair()

    for step in itertools.count(1):
        restore()
        finished = crash(step, repair)
        repair()
        assert store.texts() == ["a", "b"]
        # A second repair may set aside the first one's record, which names the bytes.
        kept = store.set_aside()
        assert kept, step
        assert tail in kept or b"bytes_set_aside" in kept[0], step
        assert tail in [each.read_bytes() for each in (store.folder / "blobs").iterdir()]
        if finished:
            break


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EIO])
def test_a_disk_error_at_every_step_either_refuses_or_records(store, number):
    store.log.write_bytes(store.log.read_bytes() + b'{"torn')
    restore, outcomes = saved(store.folder), set()

    def fail(call):
        if call in ("open", "write", "flush", "fsync", "replace", "mkdir", "truncate"):
            raise OSError(number, os.strerror(number))

    for step in range(1, crash(0, lambda: store.write("f")) + 1):
        restore()
        codes = refusal_of(lambda step=step: at_step(step, fail, lambda: store.write("f")))
        outcomes.add((*codes, "".join(store.texts())))
    assert outcomes == {("store-unwritable", "abcde"), ("abcdef",)}


@pytest.mark.parametrize("limit", [0, 1100, 5000, 33_000, 70_000, 130_000])
def test_a_file_size_limit_loses_nothing_acknowledged(store, limit):
    def write_until_full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        count = 0
        while not (codes := refusal_of(lambda: store.write("x" * 9000))):
            count += 1
        return count, codes, store.texts()

    count, codes, read_when_full = in_child(write_until_full)
    assert codes == ["store-unwritable"]
    store.write("z")
    assert store.texts() == [*"abcde", *["x" * 9000] * count, "z"] == [*read_when_full, "z"]


def on_a_small_disk(folder):
    """Runs with `folder` as a small file system of its own."""
    store, ballast = Store(f"{folder}/store"), Path(folder, "ballast")
    acknowledged = []
    for room in range(200_000, 0, -12_000):
        free = shutil.disk_usage(folder).free
        ballast.write_bytes(b"x" * max(free - room, 0))
        while not (codes := refusal_of(lambda: store.write("x" * 5000))):
            acknowledged.append("x" * 5000)
        assert (codes, store.texts()) == (["store-unwritable"], acknowledged)
        ballast.unlink()
    store.write("z")
    subprocess.run([os.environ["MOUNT"], "-o", "remount,bind,ro", folder], check=True)
    assert store.texts() == [*acknowledged, "z"]
    assert refusal_of(lambda: store.write("y")) == ["store-unwritable"]


def test_a_disk_that_is_really_full_and_then_mounted_read_only(tmp_path):
    unshare, mount = (shutil.which(name, path=os.defpath) for name in ("unshare", "mount"))
    private = [unshare, "-Urm", "sh", "-c"]
    mounting = '"$MOUNT" -t tmpfs -o size=4m none "$0"'
    env = os.environ | {"MOUNT": mount or "", "PYTHONPATH": str(Path(__file__).parents[2])}
    if not unshare or subprocess.run([*private, mounting, tmp_path], env=env).returncode:
        pytest.skip("this system gives no private mounts")
    code = f"from tests.store.test_faults import *; on_a_small_disk({str(tmp_path)!r})"
    command = [*private, f'{mounting} && exec "$@"', tmp_path, sys.executable, "-c", code]
    assert subprocess.run(command, env=env).returncode == 0


@pytest.mark.parametrize("index", ["current", "missing", "corrupt"])
def test_a_store_without_the_right_to_write_can_be_read(index):
    def as_another_user():
        if os.getuid() == 0:
            os.setuid(NOBODY)
        return store.texts(), refusal_of(lambda: store.write("z"))

    # Not under tmp_path, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        store.write("a", "b")
        store.texts()
        if index != "current":
            store.index.unlink() if index == "missing" else store.index.write_bytes(b"?" * 9000)
        for path in [*store.folder.iterdir(), store.folder]:
            path.chmod(0o555)
        assert in_child(as_another_user) == [["a", "b"], ["store-unwritable"]]


def sql(statement):
    def run(path):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    return run


def overwrite(offset, content):
    def run(path):
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(content)

    return run


HARM = {
    "deleted": Path.unlink,
    "deleted with its journal": lambda path: [e.unlink() for e in path.parent.glob("index.*")],
    "emptied": lambda path: os.truncate(path, 0),
    "halved": lambda path: os.truncate(path, 10_000),
    "garbage": overwrite(0, b"garbage!" * 5000),
    **{f"page {n} zeroed": overwrite(4096 * n, bytes(4096)) for n in range(7)},
    "table dropped": sql("DROP TABLE records"),
    "record unreadable": sql("UPDATE records SET doc = '{'"),
    "record altered": sql("UPDATE records SET doc = CAST(replace(doc, '\"2', '\"1') AS BLOB)"),
    "text garbled": sql("UPDATE records SET doc = CAST(x'ff' AS TEXT)"),
    "another version": sql("UPDATE reached SET format = 'old'"),
}


@pytest.mark.parametrize("held_open", [False, True])
@pytest.mark.parametrize("harm", HARM)
def test_a_harmed_index_loses_nothing(store, harm, held_open):
    def use(log):
        with log.read() as ledger:
            assert ledger.get(Lane, "writer").seen.startswith("2")
            assert ledger.count(Lane) == 1
            assert ledger.offsets(None, 0, None)
        add_notes(log, "z")

    def use_anew():
        with store.open() as log:
            use(log)

    def persist(work):
        codes = refusal_of(work)
        assert codes in ([], ["index-damaged"])
        return codes and work()

    ready, go = os.pipe(), os.pipe()

    def other_process():
        with store.open() as log:
            use(log)
            os.write(ready[1], b".")
            os.read(go[0], 1)
            persist(lambda: use(log))

    other = held_open and fork(other_process)
    try:
        if other:
            os.read(ready[0], 1)
        HARM[harm](store.index)
        persist(use_anew)
    finally:
        os.write(go[1], b".")
        for descriptor in (*ready, *go):
            os.close(descriptor)
    assert not other or exit_code(other) == 0
    persist(store.texts)
    assert store.texts() == [*"abcde", *"z" * (3 if held_open else 1)]


@pytest.mark.parametrize("kills", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_random_kills_under_sixteen_writers(store, tmp_path, kills):
    chance, receipts = random.Random(kills), tmp_path / "receipts"

    def writer(name):
        with store.open() as log, open(receipts, "ab", buffering=0) as acknowledged:
            for n in itertools.count():
                padding = "x" * (120_000 if (name + n) % 20 == 0 else 0)
                add_notes(log, f"{name}.{n} 1 {padding}", f"{name}.{n} 2")
                acknowledged.write(f"\n{name}.{n};".encode())

    def lock_holder():
        """Most writers are waiting, so half of the kills go to one that is at work."""
        with suppress(OSError):
            inode = f":{(store.folder / 'lock').stat().st_ino} "
            for row in Path("/proc/locks").read_text().splitlines():
                if inode in row and "->" not in row and int(row.split()[4]) in writers:
                    return int(row.split()[4])
        return None

    writers = [fork(lambda n=n: writer(n)) for n in range(16)]
    try:
        for n in range(16, 16 + kills):
            time.sleep(chance.uniform(0, 0.03))
            victim = (n % 2 and lock_holder()) or chance.choice(writers)
            os.kill(victim, signal.SIGKILL)
            writers.remove(victim)
            assert exit_code(victim) == -signal.SIGKILL
            writers.append(fork(lambda n=n: writer(n)))
    finally:
        for each in writers:
            os.kill(each, signal.SIGKILL)
        codes = {exit_code(each) for each in writers}
    assert codes == {-signal.SIGKILL}
    store.write("z")
    written = [text.split()[0] for text in store.texts()[5:-1]]
    acknowledged = {each[:-1] for each in receipts.read_text().split() if each.endswith(";")}
    assert written[::2] == written[1::2]
    assert len(set(written)) * 2 == len(written)
    assert acknowledged
    assert acknowledged <= set(written)
    print(f"{len(acknowledged)} acknowledged, {len(written) // 2} written,", end=" ")
    print(f"{len(store.set_aside())} torn tails")
