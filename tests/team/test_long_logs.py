"""A log that is taken in many batches, and what a terminal shows of slow work."""

import json
import os
import pty
import signal
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import pytest

from hpp import app
from hpp.protocol.events import Note
from hpp.store import locks
from tests.shop import wait_for
from tests.team.rig import Team, head

MEGABYTE = 1 << 20


def grow(shop, commands, events, size):
    with app.Project(shop.top) as project:
        for _ in range(commands):
            with project.log.write() as writer:
                for _ in range(events):
                    writer.add(Note("x" * size))


def peak_of(shop, *args):
    tracemalloc.start()
    try:
        shop.ok(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_a_log_moves_without_being_held_in_memory(shop):
    grow(shop, 800, 100, 500)
    team, third = Team(shop, enable=False), shop.log.stat().st_size / 3
    assert peak_of(shop, "team", "enable") < third
    two = team.clone("two", join=False)
    assert peak_of(two, "team", "join") < third
    assert two.log.read_bytes() == shop.log.read_bytes()


def test_a_bad_line_in_a_later_batch_keeps_the_whole_commands_before_it(shop):
    grow(shop, 3, 70, MEGABYTE // 50)
    team = Team(shop)
    assert head(team.clone("sound")) == head(shop)
    team.commit_files({"log/00/00/02.jsonl": lambda lines: lines.replace("xx", "yy", 1)})
    two = team.clone("two", join=False)
    assert two.hpp("team", "join", "--json").codes == ["team-damaged"]
    assert two.ok("event", "verify")["events"] == 141


def test_an_enabling_that_stops_short_leaves_a_local_log_and_no_ref(shop):
    grow(shop, 1, 1, 2 * MEGABYTE)
    team, (blob,) = Team(shop, enable=False), (shop.store / "blobs").iterdir()
    content = blob.read_bytes()
    blob.write_bytes(b"edited")
    assert shop.refused("team", "enable")
    assert shop.ok("team", "status")["remote"] is None
    assert shop.git("for-each-ref", "refs/hpp/team*") == ""
    blob.write_bytes(content)
    shop.ok("team", "enable")
    assert head(team.clone("two")) == head(shop)


def test_slow_work_is_shown_on_a_terminal_and_the_answer_stays_clean(shop):
    """The check waits for the log's lock, which it needs to rebuild the index."""
    shop.write("unsigned.py", "")
    shop.commit()
    (shop.store / "index.sqlite").unlink()
    argv = [sys.executable, "-m", "hpp", "attest", "verify", "--range", "HEAD~..HEAD", "--json"]
    (near, far), shown = pty.openpty(), bytearray()
    os.set_blocking(near, False)

    def is_shown():
        with suppress(BlockingIOError):
            shown.extend(os.read(near, 65536))
        return b"checking the range" in shown

    options = {"cwd": shop.top, "stderr": far, "env": os.environ | {"TERM": "xterm"}}
    with locks.exclusive(f"{shop.store}/lock"):
        running = subprocess.Popen(argv, stdout=subprocess.PIPE, **options)
        wait_for(is_shown)
    assert json.loads(running.communicate()[0])["uncovered"] == ["unsigned.py"]
    os.close(near)
    os.close(far)


@pytest.mark.parametrize(("hook", "remote"), [("pre-receive", None), ("post-receive", "origin")])
def test_an_interrupted_enabling_stays_in_the_team_if_its_log_arrived(shop, hook, remote):
    team = Team(shop, enable=False)
    reached = team.folder / "reached"
    script = team.hook(hook, f"touch {reached}; sleep 60; exit 1")
    enabling = shop.spawn("team", "enable", start_new_session=True)
    wait_for(reached.exists)
    os.killpg(enabling.pid, signal.SIGINT)
    enabling.communicate()
    script.unlink()
    assert shop.ok("team", "status")["remote"] == remote
    shop.ok("event", "append", "written meanwhile")
    shop.ok("team", "enable")
    assert head(team.clone("two")) == head(shop)
