"""Before an edit: scope, other lanes' territory, secrets, and who is a maker."""

import os
import time

import pytest

from tests.hooks.session import HOSTS, MODELS, Session, verdict
from tests.shop import Shop

every_host = pytest.mark.parametrize("host", HOSTS)
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2


def may_review(shop, model, env=None):
    who = ("--lane", "checker", "--model", model)
    return shop.hpp("review", "A", *who, "--verdict", "pass", env=env).code == 0


@every_host
def test_an_edit_stays_in_scope_until_the_scope_is_widened(shop, host):
    session = Session(shop, host).take("A", "--scope", "shop")
    assert session.write("shop/new.py") == ("run", "")
    action, reason = session.write("shop/../docs/new.md")
    assert (action, "out-of-scope" in reason) == ("deny", True)
    shop.follow(reason[reason.index("hpp work edit") :])
    assert session.write("docs/new.md") == ("run", "")


def test_what_is_no_part_of_the_change_is_in_no_scope(tmp_path):
    shop = Shop.create(tmp_path, files={".gitignore": "*.log\n"})
    session = Session(shop).take("A", "--scope", "shop")
    assert session.write("run.log")[0] == session.write(tmp_path / "notes.md")[0] == "run"
    assert session.write("run.txt")[0] == "deny"


def test_a_stray_change_can_be_undone(shop):
    session = Session(shop).take("A", "--scope", "shop")
    assert session.write("README.md")[0] == "deny"
    shop.write("README.md", "strayed\n")
    assert session.write("README.md", "A shop\n")[0] == "run"


@pytest.mark.parametrize(
    "form",
    [
        "echo x > {}",
        "sed -i s/a/b/ {}",
        "cd shop && rm ../{}",
        "apply_patch <<'E'\n*** Begin Patch\n*** Delete File: {}\n*** End Patch\nE",
    ],
)
def test_files_that_a_command_writes_are_edits(shop, form):
    session = Session(shop).take("A", "--scope", "shop")
    assert session.shell(form.format("shop/cart.py")) == ("run", "")
    assert "out-of-scope" in session.shell(form.format("README.md"))[1]


def test_every_file_of_a_patch_is_judged(shop):
    session = Session(shop, "codex").take("A", "--scope", "shop")
    for to, action in (("shop/b.py", "run"), ("b.py", "deny")):
        patch = f"*** Add File: shop/a.py\n+a\n*** Update File: shop/cart.py\n*** Move to: {to}\n"
        answer = session.send("PreToolUse-edit", tool_input={"command": patch})
        assert verdict("codex", answer)[0] == action


def test_a_live_lane_keeps_its_scope_and_its_worktree_and_a_dead_one_does_not(shop):
    theirs = shop.start("B", "--scope", "lib", model="gpt-5", lane="two", worktree=True)
    session = Session(shop).take("A")
    assert session.write("shop/a.py")[0] == "run"
    assert "the lane two reserves lib/a.py" in session.write("lib/a.py")[1].replace("The", "the")
    assert "worktree of the lane two" in session.write(theirs.top / "lib/a.py")[1]
    assert Session(theirs, "codex").write("lib/a.py")[0] == "run"
    shop.ok("lane", "release", "two")
    assert session.write("lib/a.py")[0] == "run"


def test_a_session_may_edit_in_the_worktree_that_it_started(shop):
    session = Session(shop)
    lane = Session(shop).take("A", "--scope", "shop", worktree=True).shop
    assert session.write(lane.top / "shop/a.py")[0] == "run"
    assert f"edit its files in {lane.top}" in session.write("shop/a.py")[1]


def test_a_session_whose_lane_lost_the_item_may_not_edit(shop):
    old = Session(shop).take("A", lane="old")
    assert old.write("shop/a.py")[0] == "run"
    shop.ok("lane", "release", "old")
    shop.ok("start", "A", "--model", "gpt-5", "--lane", "new")
    assert "lease-lost" in old.write("shop/a.py")[1]
    assert old.stop() == ""


def test_an_agent_started_to_check_may_not_edit(shop):
    shop.start("A")
    assert "read-only-role" in Session(shop, env={"HPP_ROLE": "checker"}).write("a")[1]
    assert Session(shop, env={"HPP_ROLE": "maker"}).write("a")[0] == "run"


@every_host
def test_a_secret_goes_only_into_an_ignored_file(tmp_path, host):
    session = Session(Shop.create(tmp_path, files={".gitignore": ".env\n"}), host)
    action, reason = session.write("settings.py", f"key = '{TOKEN}'\n")
    assert (action, "github-token" in reason, TOKEN in reason) == ("deny", True, False)
    assert session.shell(f"echo {TOKEN} >> README.md")[0] == "deny"
    assert session.write(".env", f"KEY={TOKEN}\n")[0] == "run"
    assert session.write("settings.py", "key = 'ghp_" + "x" * 40 + "'\n")[0] == "run"


def test_a_secret_that_the_file_holds_already_does_not_stop_other_edits(shop):
    shop.write("fixture.py", f"key = '{TOKEN}'\n")
    assert Session(shop).write("fixture.py", f"key = '{TOKEN}'\nmore = 1\n")[0] == "run"
    assert Session(shop).write("copy.py", f"key = '{TOKEN}'\nmore = 1\n")[0] == "deny"


@every_host
@pytest.mark.parametrize("edits", [True, False])
def test_the_family_of_a_session_that_edited_may_not_check(shop, host, edits):
    shop.start("A", model="qwen3").advance("evidenced")
    session = Session(shop, host, "visitor")
    assert (session.write("shop/a.py") if edits else session.shell("cat shop/a.py"))[0] == "run"
    assert may_review(shop, MODELS[host]) != edits


def test_a_maker_is_noted_once_for_each_model_and_never_for_a_refused_edit(shop):
    shop.start("A", "--scope", "shop")

    def noted():
        return [e["actor"]["model"] for e in shop.events() if e["type"] == "maker_seen"]

    assert Session(shop).write("README.md")[0] == "deny"
    assert noted() == []
    for model in ("claude-opus-5-6", "claude-opus-5-6", "deepseek-v3"):
        Session(shop, model=model).write("shop/a.py")
    assert noted() == ["claude-opus-5-6", "deepseek-v3"]


@pytest.mark.parametrize(
    ("command", "when", "is_maker"),
    [("make fix", "during", True), ("make fix", "before", False), ("git diff", "during", False)],
)
def test_a_command_that_changes_files_unseen_makes_a_maker(shop, command, when, is_maker):
    shop.start("A")
    session = Session(shop, "codex", "visitor")
    session.brief()
    if when == "before":
        shop.write("shop/a.py", "a = 1\n")
        time.sleep(0.02)
    assert session.shell(command)[0] == "run"
    if when == "during":
        shop.write("shop/a.py", "a = 1\n")
    session.ran(command)
    shop.advance("evidenced")
    assert may_review(shop, "gpt-5") != is_maker


def test_a_tool_call_is_a_heartbeat_of_the_sessions_own_lane_only(shop):
    session = Session(shop).take("A", lane="one")
    beat = shop.store / "heartbeats/one"
    session.ran("ls")
    os.utime(beat, (1, 1))
    Session(shop, "codex", "other").ran("ls")
    assert beat.stat().st_mtime == 1
    before = shop.log.read_bytes()
    session.ran("ls")
    assert beat.stat().st_mtime > 1
    assert shop.log.read_bytes() == before
