"""Merging verified work, and closing lanes."""

import pytest

from tests.shop import MAKER, Shop, wait_for

# Passes while at most one of two files exists, so two items can pass alone and fail together.
EITHER = "sh -c '! (test -e shop/a.py && test -e shop/b.py)'"


def tip(shop):
    return shop.git("rev-parse", "main")


def test_three_lanes_and_a_dependant_land_with_one_review_and_signature_each(shop):
    lanes = {name: shop.start(name, worktree=True) for name in "ABC"}
    lanes["A"].edit("line_1 = 1\n", "line_1 = 'a'\n")
    lanes["B"].edit("line_20 = 20", "line_20 = 'b'")
    for name, lane in lanes.items():
        lane.advance("checked", name).commit()
    last = shop.start("D", "--after", "A", "--after", "B", "--after", "C", worktree=True)
    assert "'a'" in last.read("shop/cart.py")
    last.advance("checked", "D").commit()
    assert len(shop.approve()["items"]) == 4
    for name in "ABCD":
        shop.ok("verify", name)
    assert set(shop.refused("lane", "merge", "D")) == {"dependency-unmerged"}
    while (command := shop.ok("resume")["next"]).startswith("hpp lane merge"):
        assert shop.follow(command)["merged"] == tip(shop)
    assert shop.git("diff", "main", "hpp/D") == shop.git("status", "--short") == ""
    kinds = [event["type"] for event in shop.events()]
    assert [kinds.count(kind) for kind in ("check_passed", "human_approved", "merged")] == [4, 4, 4]
    for name in "ABCD":
        shop.ok("lane", "close", f"claude-{name}")
    assert (shop.git("branch"), shop.ok("lane", "board")["collisions"]) == ("* main", [])
    assert not lanes["A"].top.parent.exists()
    shop.git("fsck", "--strict")


def test_only_a_verified_item_lands(shop):
    shop.start(worktree=True).advance("approved").commit()
    assert shop.refused("lane", "merge", "A") == ["not-verified"]
    shop.ok("verify", "A")
    assert shop.ok("lane", "merge", "A")["merged"] == tip(shop)


def test_only_the_verified_commit_lands_whatever_its_branch_has_gained(shop):
    lane = shop.start(worktree=True).advance("verified")
    lane.write("later.py", "BROKEN\n")
    lane.commit()
    shop.ok("lane", "merge", "A")
    assert not (shop.top / "later.py").exists()
    assert shop.refused("lane", "close", "claude-A") == ["unmerged-work"]


def test_an_item_stacked_on_unapproved_work_lands_without_it(shop):
    lane = shop.start(worktree=True)
    lane.write("unapproved.py", "u = 1\n")
    below = lane.commit()
    lane.start("B").advance("verified", "B")
    shop.ok("lane", "merge", "B")
    assert shop.git("diff", "--name-only", "main~", "main") == "shop/b.py"
    assert below not in shop.git("rev-list", "main")


def test_items_that_fail_together_do_not_land_together(tmp_path):
    shop = Shop.create(tmp_path, check=EITHER)
    for name in "AB":
        shop.start(name, worktree=True).advance("verified", name)
    green = shop.ok("lane", "merge", "A")["merged"]
    result = shop.hpp("lane", "merge", "B", "--json")
    assert (result.code, result.codes, tip(shop)) == (2, ["check-failed"], green)
    assert shop.status("B")["next"] == result.json["next"] == "hpp lane redo B"
    assert len(shop.git("worktree", "list").splitlines()) == 3


def test_a_conflict_is_resolved_as_a_new_item_with_a_new_review(shop):
    for name in "AB":
        lane = shop.start(name, worktree=True)
        lane.edit("line_1 = 1\n", f"line_1 = '{name}'\n")
        lane.advance("verified", name)
    shop.ok("work", "add", "C", "--title", "c", "--after", "B")
    green = shop.ok("lane", "merge", "A")["merged"]
    result = shop.hpp("lane", "merge", "B", "--json")
    assert (result.codes, tip(shop)) == (["merge-conflict"], green)
    assert shop.ok("resume", "B")["next"] == result.json["next"]
    redone = shop.follow(result.json["next"])
    assert redone["conflicts"] == ["shop/cart.py"]
    again = shop.at(redone["worktree"])
    assert "<<<<<<<" in again.read("shop/cart.py")
    again.write("shop/cart.py", shop.read("shop/cart.py").replace("'A'", "'AB'"))
    assert again.ok("evidence", "run")["state"] == "evidenced"
    assert "+line_1 = 'AB'" in again.ok("review")["since_last_verdict"]
    assert shop.refused("start", "C", "--model", MAKER) == ["dependency-unchecked"]
    again.advance("verified", "B-2")
    shop.ok("lane", "merge", "B-2")
    assert shop.ok("start", "C", "--model", MAKER)["base"] == tip(shop)
    assert len(shop.ok("lane", "close", "claude-B")["removed_worktrees"]) == 2


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_target_that_moves_during_the_checks_is_not_overwritten(tmp_path, checked_out):
    hold = f"test ! -e {tmp_path}/hold || (touch {tmp_path}/began; while test -e {tmp_path}/hold"
    shop = Shop.create(tmp_path, check=f"sh -c '{hold}; do sleep 0.02; done)'")
    shop.start(worktree=True).advance("verified")
    (tmp_path / "hold").touch()
    merging = shop.spawn("lane", "merge", "A", "--json")
    wait_for((tmp_path / "began").exists)
    shop.write("other.py", "o = 1\n")
    moved = shop.commit()
    if not checked_out:
        shop.git("checkout", "-q", "--detach")
    (tmp_path / "hold").unlink()
    assert "target-moved" in merging.communicate()[0]
    assert tip(shop) == moved
    assert shop.follow(shop.status()["next"])["merged"] == tip(shop) != moved


def test_landing_keeps_uncommitted_work_in_the_target_checkout(shop):
    shop.start(worktree=True).advance("verified")
    shop.write("shop/a.py", "mine\n")
    shop.write("README.md", "also mine\n")
    assert shop.hpp("lane", "merge", "A", "--json").codes == ["target-busy"]
    assert shop.read("shop/a.py") == "mine\n"
    (shop.top / "shop/a.py").unlink()
    shop.ok("lane", "merge", "A")
    assert (shop.read("shop/a.py"), shop.read("README.md")) == ("a = 1\n", "also mine\n")


def test_an_item_in_the_target_checkout_is_not_charged_with_what_lands_under_it(shop):
    shop.start("B").advance("checked", "B")
    shop.start(worktree=True).advance("verified")
    shop.ok("lane", "merge", "A")
    assert shop.ok("evidence", "run", "B")["state"] == "checked"


def test_close_refuses_dirty_and_unmerged_work_and_accepts_a_squash(shop):
    lane = shop.start(lane="one", worktree=True).advance("verified")
    assert set(shop.refused("lane", "close", "one")) == {"unmerged-work"}
    shop.write("other.py", "o = 1\n")
    shop.commit()
    shop.git("merge", "--squash", "hpp/A")
    squash = shop.commit("Squashed")
    shop.write("shop/a.py", "edited since\n")
    shop.commit()
    assert shop.status()["merged"] == squash
    lane.write("scratch.txt", "an idea\n")
    assert shop.refused("lane", "close", "one") == ["dirty-worktree"]
    (lane.top / "scratch.txt").unlink()
    assert shop.ok("lane", "close", "one")["removed_worktrees"] == [str(lane.top)]
    assert shop.events("A")[-1]["data"]["commit"] == squash


def test_shelved_work_comes_back(shop):
    lane = shop.start(lane="one", worktree=True)
    lane.write("committed.py", "c = 1\n")
    lane.commit()
    lane.write("loose.py", "l = 1\n")
    shop.ok("lane", "close", "one", "--shelve")
    assert not lane.top.exists()
    back = shop.at(shop.follow(shop.status()["next"])["worktree"])
    assert back.ok("review", "A")["paths"] == ["committed.py", "loose.py"]


@pytest.mark.parametrize("verified_first", [True, False])
@pytest.mark.parametrize("strategy", ["ort", "ours"])
def test_a_merge_that_kept_nothing_of_an_item_did_not_land_it(shop, strategy, verified_first):
    lane = shop.start(worktree=True).advance("approved")
    commit = lane.commit()
    if verified_first:
        assert "not on the target branch yet" in lane.hpp("verify").out
    shop.git("merge", "--no-ff", "-s", strategy, "-m", "Merge", commit)
    assert shop.ok("verify", "A")["merged"] == (None if strategy == "ours" else commit)
    shop.ok("lane", "merge", "A")
    assert shop.read("shop/a.py") == "a = 1\n"
