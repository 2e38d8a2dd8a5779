"""Hooks and `status` in a team, with a remote that is slow."""

import os
import signal

from hpp.store import locks
from hpp.store import team as membership
from tests.hooks.session import Session
from tests.shop import CHECKER, wait_for
from tests.team.rig import head


def types(shop):
    return [each["type"] for each in shop.events()]


def test_nothing_waits_behind_a_push_that_hangs(team):
    session, go = Session(team.first).take(), team.folder / "go"
    one = session.shop
    one.write("shop/a.py", "a = 1\n")
    team.hook("pre-receive", f"touch {go}.asked; while [ ! -e {go} ]; do sleep 0.05; done")
    pushing = one.spawn("event", "append", "slow")
    try:
        wait_for((team.folder / "go.asked").exists)
        assert "team log as of" in session.brief()
        assert [bool(session.stop()) for _ in range(4)] == [True, True, True, False]
        assert one.ok("status")["as_of"]
        assert pushing.poll() is None
    finally:
        go.touch()
    assert pushing.wait() == 0
    assert (one.ok("team", "sync")["held"], types(team.clone("two")).count("stop_held")) == (0, 3)


def test_a_maker_that_a_hook_saw_travels_ahead_of_the_bytes(team):
    one, two = Session(team.first).take().shop, team.clone("two")
    Session(one, "codex", "helper").write(one.top / "shop/a.py")
    assert (one.ok("team", "status")["held"], "maker_seen" in types(one)) == (1, False)
    one.advance("evidenced")
    head(two)
    assert "same-family" in two.refused("review", "A", "--model", CHECKER, "--verdict", "pass")
    assert two.judge("pass", model="gemini-2.5-pro")["state"] == "checked"


def test_held_events_count_once_if_their_sender_dies_after_the_push(team):
    session = Session(team.first).take()
    session.ran("make", failed=True)
    hook = team.hook("post-receive", f"touch {team.folder}/arrived; sleep 30")
    sender = team.first.spawn("team", "sync", start_new_session=True)
    try:
        wait_for((team.folder / "arrived").exists)
    finally:
        os.killpg(sender.pid, signal.SIGKILL)
        sender.wait()
    hook.unlink()
    assert team.first.ok("team", "status")["held"] == 1
    assert team.first.ok("team", "sync")["held"] == 0
    assert types(team.clone("two")).count("command_failed") == 1


def test_a_hook_starts_a_sync_once_one_is_due(team):
    session, store = Session(team.first).take(), str(team.first.store)
    session.ran("make", failed=True)
    assert team.first.ok("team", "status")["held"] == 1
    membership.sync_due(store, -1)
    session.ran("ls")
    wait_for(lambda: "command_failed" in types(team.first))
    wait_for(lambda: not locks.is_held(f"{store}/locks/team"))


def test_the_work_of_a_session_that_ends_reaches_the_others_unasked(team):
    session, two = Session(team.first).take(), team.clone("two")
    team.first.write("shop/a.py", "half = 1\n")
    session.send("SessionEnd")
    wait_for(lambda: "checkpointed" in types(team.first))
    assert "+half = 1" in two.ok("review", "A")["diff"]
