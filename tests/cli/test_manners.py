"""How the command line treats a person: help, slips, pipes, terminals and Ctrl-C."""

import fcntl
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from hpp.cli.commands import COMMANDS
from tests.shop import Shop, wait_for


def on_a_terminal(shop, *args, columns=80, env=None):
    near, far = pty.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    argv, shown = [sys.executable, "-m", "hpp", *args], b""
    subprocess.run(argv, cwd=shop.top, stdout=far, env={**os.environ, **(env or {})}, check=True)
    os.close(far)
    with open(near, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(65536):
            shown += chunk
    return shown.decode()


def test_help_fits_one_screen_and_names_every_command(shop):
    lines = shop.hpp("--help").out.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert set(COMMANDS) <= set(" ".join(lines).replace(",", "").split())
    assert lines[2].split()[0] == "status"


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("stauts", "did you mean status"),
        ("work ad", "did you mean add"),
        ("status --al", "did you mean --all"),
        ("status crat", "did you mean cart"),
        ("evidence", "name a command: run"),
    ],
)
def test_a_slip_gets_a_suggestion(shop, typed, said):
    shop.ok("work", "add", "cart", "--title", "Cart")
    result = shop.hpp(*typed.split())
    assert (result.code, result.out) == (2, "")
    assert said in result.err


def test_colour_and_width_follow_the_terminal(shop):
    shop.start().advance("approved")
    assert "\x1b[" in on_a_terminal(shop, "status")
    assert "\x1b[" not in shop.process("status").out
    narrow = on_a_terminal(shop, "status", columns=40, env={"NO_COLOR": "1"})
    assert "\x1b[" not in narrow
    assert max(len(line) for line in narrow.splitlines() if not line.startswith("next:")) <= 40


def test_a_closed_pipe_ends_quietly(shop):
    running = shop.spawn("event", "list")
    running.stdout.close()
    assert (running.stderr.read(), running.wait()) == ("", 141)
    running.stderr.close()


def test_ctrl_c_during_the_checks_is_recorded_and_resumed(tmp_path):
    shop = Shop.create(tmp_path, check="sh -c 'test -e ../began || (touch ../began; sleep 60)'")
    shop.start().write("shop/a.py", "a = 1\n")
    running = shop.spawn("evidence", "run", start_new_session=True)
    wait_for((tmp_path / "began").exists)
    os.killpg(running.pid, signal.SIGINT)
    assert "Traceback" not in running.communicate(timeout=20)[1]
    assert running.returncode != 0
    step = shop.ok("resume")
    assert step["interrupted"]["what"] == "evidence"
    assert shop.follow(step["next"])["state"] == "evidenced"


def test_the_demo_shows_each_refusal_and_touches_nothing_of_the_callers(shop, home):
    before = shop.log.read_bytes(), sorted(home.rglob("*"))
    shown = shop.process("demo", env={"CLAUDECODE": "1"})
    assert shown.code == 0, shown
    for words in ("failed", "same-family", "stale", "is verified", "scripted"):
        assert words in shown.out
    assert (shop.log.read_bytes(), sorted(home.rglob("*"))) == before
