"""Stacking, rebasing and carry-over: what counts as an item's own change."""

import pytest

from tests.shop import MAKER


def paths(shop, item="A"):
    return shop.ok("review", item)["paths"]


def move_main(shop, old="line_20 = 20", new="line_20 = 'upstream'"):
    branch = shop.git("branch", "--show-current")
    shop.git("checkout", "-q", "main")
    shop.edit(old, new)
    commit = shop.commit("Upstream")
    shop.git("checkout", "-q", branch)
    return commit


@pytest.fixture
def approved(shop):
    """On a branch, with the first line of the cart changed."""
    shop.git("checkout", "-q", "-b", "feature")
    shop.start()
    shop.edit("line_1 = 1\n", "line_1 = 'mine'\n")
    shop.advance("approved").commit()
    return shop


@pytest.fixture
def remote(shop, tmp_path):
    """A colleague's clone of the shop's origin."""
    shop.git("clone", "-q", "--bare", ".", tmp_path / "origin.git")
    shop.git("remote", "add", "origin", tmp_path / "origin.git")
    shop.git("push", "-q", "-u", "origin", "main")
    shop.git("clone", "-q", tmp_path / "origin.git", tmp_path / "colleague")
    return shop.at(tmp_path / "colleague")


@pytest.mark.parametrize("update", [["rebase", "main"], ["merge", "--no-edit", "main"]])
def test_verdict_and_approval_carry_over_and_the_checks_run_again(approved, update, tmp_path):
    approved.ok("attest", "create", "--output", tmp_path / "a.json")
    upstream = move_main(approved)
    assert approved.state() == "approved"
    approved.git(*update)
    status = approved.status()
    assert (status["state"], status["base"]) == ("active", upstream)
    assert approved.follow(status["next"])["state"] == "approved"
    assert approved.ok("attest", "verify", tmp_path / "a.json")["carried"]
    assert approved.ok("verify")["state"] == "verified"


def test_one_more_byte_during_the_rebase_does_not_carry(approved):
    move_main(approved)
    approved.git("rebase", "main")
    approved.edit("line_10 = 10", "line_10 = 11")
    approved.git("commit", "-qa", "--amend", "--no-edit")
    assert approved.ok("evidence", "run")["state"] == "evidenced"


def test_a_conflict_resolved_by_hand_needs_a_new_review(approved):
    move_main(approved, "line_1 = 1\n", "line_1 = 'theirs'\n")
    approved.git("rebase", "-X", "theirs", "main")
    assert approved.ok("evidence", "run")["state"] == "evidenced"
    assert "-line_1 = 'theirs'" in approved.ok("review")["since_last_verdict"]


def test_a_fail_carries_over_too(approved):
    approved.judge("fail")
    move_main(approved)
    approved.git("rebase", "main")
    assert approved.ok("evidence", "run")["needs_fix"]


def test_the_base_passes_pulled_commits(shop, remote):
    shop.start()
    shop.write("shop/a.py", "a = 1\n")
    shop.commit()
    remote.write("theirs.py", "t = 1\n")
    remote.commit()
    remote.git("push", "-q")
    shop.git("pull", "-q", "--rebase")
    assert paths(shop) == ["shop/a.py"]


@pytest.mark.parametrize("reflog", [True, False])
def test_the_base_never_passes_pushed_commits_of_the_item(shop, remote, reflog):
    shop.start()
    shop.write("shop/first.py", "a = 1\n")
    shop.commit()
    shop.git("push", "-q")
    shop.write("shop/second.py", "a = 1\n")
    if not reflog:
        shop.git("reflog", "expire", "--expire=now", "--all")
    assert paths(shop) == ["shop/first.py", "shop/second.py"]


@pytest.mark.parametrize("branch_first", [True, False])
def test_the_base_never_passes_own_commits_that_reached_the_target(shop, branch_first):
    shop.start()
    if branch_first:
        shop.git("checkout", "-q", "-b", "feature")
    shop.write("shop/first.py", "a = 1\n")
    shop.commit()
    shop.git(*(["branch", "-f", "main"] if branch_first else ["checkout", "-q", "-b", "feature"]))
    shop.write("shop/second.py", "a = 1\n")
    assert paths(shop) == ["shop/first.py", "shop/second.py"]


def test_commits_made_on_a_branch_before_the_start_count_unless_base_skips_them(shop):
    shop.git("checkout", "-q", "-b", "feature")
    shop.write("early.py", "e = 1\n")
    early = shop.commit()
    shop.start()
    shop.write("late.py", "l = 1\n")
    assert paths(shop) == ["early.py", "late.py"]
    shop.ok("start", "A", "--base", early)
    shown = shop.ok("review", "A")
    assert shown["paths"] == ["late.py"]
    assert [each["code"] for each in shown["warnings"]] == ["skipped-commits"]
    assert early[:12] in shown["warnings"][0]["message"]


def test_items_stack_in_one_checkout_and_one_approve_signs_them(shop):
    shop.start().advance("checked")
    shop.ok("work", "add", "B", "--title", "b", "--after", "A")
    result = shop.hpp("start", "B", "--model", MAKER, "--json")
    assert "earlier-item-uncommitted" in result.codes
    shop.follow(result.json["next"])
    shop.ok("start", "B", "--model", MAKER)
    shop.advance("checked", "B").commit()
    assert (shop.state("A"), paths(shop, "B")) == ("checked", ["shop/b.py"])
    assert [each["state"] for each in shop.approve()["items"]] == ["approved", "approved"]
    assert shop.refused("verify", "B") == ["dependency-unverified"]
    first = shop.follow(shop.ok("resume")["next"])
    assert first["commit"] == shop.git("rev-parse", "HEAD~")
    assert shop.follow(first["next"])["state"] == "verified"


def test_a_dependency_must_be_checked_and_in_the_base(shop):
    lane = shop.start(worktree=True).advance("evidenced")
    shop.ok("work", "add", "B", "--title", "b", "--after", "A")
    assert shop.refused("start", "B", "--model", MAKER) == ["dependency-unchecked"]
    lane.advance("checked").commit()
    assert shop.refused("start", "B", "--model", MAKER) == ["dependency-not-in-base"]
    started = shop.follow(shop.status("B")["next"])
    assert shop.at(started["worktree"]).read("shop/a.py") == "a = 1\n"


def test_a_rebased_stack_keeps_each_items_change(approved):
    approved.start("B").advance("approved", "B").commit()
    move_main(approved)
    approved.git("rebase", "main")
    assert paths(approved, "B") == ["shop/b.py"]
    assert approved.ok("evidence", "run", "B")["state"] == "approved"
    approved.git("reflog", "expire", "--expire-unreachable=now", "--all")
    approved.git("gc", "-q", "--prune=now")
    commit = approved.ok("verify", "A")["commit"]
    assert "'mine'" in approved.git("show", f"{commit}:shop/cart.py")


def test_the_next_item_on_a_branch_starts_above_the_verified_one(approved):
    approved.ok("verify")
    move_main(approved)
    approved.git("rebase", "main")
    approved.start("B").write("shop/b.py", "b = 1\n")
    assert paths(approved, "B") == ["shop/b.py"]


def test_a_pinned_item_is_checked_and_reworked_apart_from_what_lies_on_it(shop):
    shop.start().write("shop/a.py", "a = 1\n")
    shop.commit()
    shop.start("B").write("shop/b.py", "BROKEN\n")
    assert shop.ok("evidence", "run", "A")["state"] == "evidenced"
    assert len(shop.git("worktree", "list").splitlines()) == 1
    again = shop.at(shop.follow(shop.judge("fail")["next"])["worktree"])
    again.write("shop/a.py", "a = 2\n")
    assert again.advance("checked").ok("review", "A")["paths"] == ["shop/a.py"]
    assert shop.read("shop/b.py") == "BROKEN\n"
