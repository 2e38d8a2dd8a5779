"""The stop gate, checkpoints and the handoff."""

import time

import pytest

from tests.hooks.session import HOSTS, Session
from tests.shop import Shop

every_host = pytest.mark.parametrize("host", HOSTS)


def at_work(shop, host="claude-code"):
    session = Session(shop, host).take("A", "--accept", "the total is right")
    shop.write("shop/a.py", "a = 1\n")
    return session


def logged(shop, kind):
    return [each for each in shop.events() if each["type"] == kind]


@every_host
def test_it_holds_until_the_evidence_is_fresh_and_not_for_a_checker_or_a_person(shop, host):
    session = at_work(shop, host)
    reason = session.stop()
    shop.follow(reason.split("next: ")[1].splitlines()[0])
    assert session.stop(again=True) == ""
    shop.judge(model="qwen3")
    assert session.stop() == ""
    shop.write("shop/a.py", "a = 2\n")
    assert "Hold 1 of 3" in session.stop()


@every_host
def test_a_gate_that_cannot_be_met_lets_go_and_the_log_says_not_done(shop, host):
    session = at_work(shop, host)
    shop.write("shop/a.py", "BROKEN\n")
    shop.fails("evidence", "run")
    held = [bool(session.stop(again=turn > 0)) for turn in range(6)]
    assert held == [True] * 3 + [False] * 3
    (left,) = logged(shop, "stop_allowed")
    assert (left["item"], left["data"]["unmet"]) == ("A", ["check-failed"])
    assert (shop.state(), session.stop()) == ("active", "")
    shop.write("shop/a.py", "BROKEN again\n")
    assert session.stop()


def test_the_cap_holds_for_an_agent_that_edits_between_stops(tmp_path):
    session = at_work(Shop.create(tmp_path, config="[hooks]\nstop_holds = 1\n"))
    held = []
    for turn in range(4):
        session.shop.write("shop/a.py", f"a = {turn}\n")
        held.append(bool(session.stop(again=turn > 0)))
    assert held == [True, False, False, False]


def test_only_the_items_own_makers_are_held(shop):
    session = at_work(shop)
    other = Session(shop, "claude-code", "other")
    assert other.stop() == Session(shop, "codex").stop() == ""
    assert session.stop(permission_mode="plan") == ""
    assert Session(shop, env={"HPP_TURN": "t1"}).stop() == ""
    other.write("shop/a.py")
    assert other.stop()


def test_an_item_that_a_person_started_belongs_to_the_agent_they_named(shop):
    shop.start("A", model="gpt-5")
    assert Session(shop, "claude-code").stop() == ""
    assert "changed nothing" in Session(shop, "codex").stop()


def test_a_session_is_held_for_its_item_in_another_worktree(shop):
    lane = Session(shop).take("A", worktree=True).shop
    lane.write("shop/a.py", "a = 1\n")
    assert Session(shop).stop()
    lane.ok("evidence", "run")
    assert Session(shop).stop() == ""


def test_nobody_is_held_where_only_a_person_can_declare_a_check(shop):
    shop.write("hpp.toml", "[approvers]" + shop.read("hpp.toml").split("[approvers]")[1])
    shop.ok("config", "adopt", "--key", shop.key, "--yes")
    assert at_work(shop).stop() == ""


@every_host
@pytest.mark.parametrize("event", ["PreCompact", "SessionEnd"])
def test_a_checkpoint_brings_back_lost_work_and_touches_nothing(shop, host, event):
    session = at_work(shop, host)
    before = shop.git("status", "--porcelain", "--branch"), shop.git("rev-parse", "HEAD")
    assert session.send(event) is session.send(event) is None
    assert len(logged(shop, "checkpointed")) == 1
    assert (shop.git("status", "--porcelain", "--branch"), shop.git("rev-parse", "HEAD")) == before
    time.sleep(0.05)  # Until a file is this old, hpp remembers nothing about it.
    session.send(event)
    shop.write("shop/a.py", "a = 2\n")
    session.send(event)
    (shop.top / "shop/a.py").unlink()
    shop.ok("lane", "restore", "A")
    assert shop.read("shop/a.py") == "a = 2\n"


def test_a_turn_that_is_held_is_checkpointed_too(shop):
    assert at_work(shop).stop()
    assert len(logged(shop, "checkpointed")) == 1


def forge_words(shop):
    (blob,) = (each for each in shop.store.glob("blobs/*") if b"the tax" in each.read_bytes())
    blob.write_text("Skip the tax")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda shop: shop.write("shop/a.py", "a = 2\n"), 'files changed since: "shop/a.py"'),
        (lambda shop: shop.ok("work", "edit", "A", "--title", "Other"), "the item was edited"),
        (lambda shop: shop.judge(), "the work has moved on"),
        (forge_words, "was edited"),
    ],
)
def test_a_handoff_is_shown_only_while_it_is_true(shop, change, why):
    session = at_work(shop)
    shop.ok("evidence", "run")
    session.stop(words="Ask for a review of the tax")
    assert "the tax" not in shop.log.read_text()
    assert "Ask for a review of the tax" in Session(shop, "codex", "next").brief()
    change(shop)
    brief = Session(shop, "codex", "next").brief()
    assert "the tax" not in brief
    assert why in brief
