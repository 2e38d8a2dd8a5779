"""One checkout, with a branch for each item."""

import pytest

from tests.attest.team import Team, changed, judged


@pytest.fixture
def switched(shop):
    """A is checked on its branch, and the checkout has moved to a new one."""
    shop.git("switch", "-qc", "a")
    shop.start().advance("checked").commit()
    shop.git("switch", "-qc", "b", "main")
    return shop


@pytest.mark.parametrize("begun", ["", "edited", "committed"])
def test_an_item_keeps_its_work_when_the_next_starts_on_another_branch(switched, begun):
    shop = switched
    if begun:
        shop.write("shop/b.py", "b = 1\n")
    if begun == "committed":
        shop.commit()
    shop.start("B")
    assert (shop.state(), shop.status()["commit"]) == ("checked", shop.git("rev-parse", "a"))
    assert shop.status("B")["base"] == shop.git("rev-parse", "main")
    shop.advance("checked", "B").commit()
    shop.git("switch", "-q", "a")
    shop.ok("start", "A", "--model", "opus")
    assert shop.status("B")["commit"] == shop.git("rev-parse", "b")
    shop.approve("A", "B")
    for name in "AB":
        assert shop.ok("verify", name)["commit"] == shop.git("rev-parse", name.lower())


def test_next_leads_back_to_the_items_branch(switched):
    switched.follow(switched.ok("resume")["next"])
    assert switched.state() == "checked"


def test_a_backup_branch_does_not_stand_in_for_work_that_went_on(switched):
    shop = switched
    shop.write("shop/a.py", "a = 2\n")
    commit = shop.commit()
    shop.start("B")
    assert (shop.state(), shop.status()["commit"]) == ("active", commit)


@pytest.mark.parametrize("line", [1, 10])
def test_an_item_after_the_target_was_merged_into_verified_work(tmp_path, line):
    team = Team(tmp_path)
    home = team.branch().start()
    changed(home, {1: "a"})
    home.advance("verified")
    team.land({line: "main", "main.py": ""})
    home.git("merge", "-q", "--no-edit", "-X", "ours", "main")
    home.start("B").write("b.py", "")
    conflicted = ["shop/cart.py"] * (line == 1)
    assert home.ok("review", "B")["paths"] == ["b.py", *conflicted]
    home.advance("verified", "B")
    assert judged(home)["valid"]


@pytest.mark.parametrize(
    ("how", "before", "first"),
    [("--squash", True, "start"), ("--squash", False, "verify"), ("--no-ff", True, "verify")],
)
def test_an_item_that_was_merged_before_it_was_verified(tmp_path, how, before, first):
    team = Team(tmp_path)
    home = team.branch()
    approved = home.start().advance("approved").commit()
    host = team.clone()
    changed(host, {"other.py": ""} if before else {})
    host.git("fetch", "-q", home.top, "work")
    host.git("merge", "-q", "--no-commit", how, "FETCH_HEAD")
    host.commit()
    changed(host, {"later.py": ""})
    host.git("push", "-q")
    home.git("switch", "-q", "main")
    home.git("pull", "-q")
    home.git("branch", "-qD", "work")
    if first == "start":
        home.start("B")
    closed = home.follow(home.status()["next"])
    assert (closed["state"], closed["commit"], bool(closed["merged"])) == (
        "verified",
        approved,
        True,
    )


def test_an_edit_on_top_of_approved_work_is_stale_even_once_pushed(tmp_path):
    home = Team(tmp_path).home
    home.start().advance("approved").commit()
    home.git("commit", "-q", "--amend", "-m", "The same bytes")
    changed(home, {"more.py": ""})
    home.git("push", "-q")
    assert "not-approved" in home.refused("verify", "A")


def warnings(shop, item):
    return {each["code"] for each in shop.ok("review", item)["warnings"]}


@pytest.mark.parametrize("same", [True, False])
def test_a_fail_is_shown_again_when_its_change_returns_as_another_item(shop, same):
    shop.start().advance("evidenced").judge("fail")
    shop.ok("work", "cancel", "A")
    shop.start("B").write("shop/a.py", "a = 1\n" if same else "a = 2\n")
    assert ("earlier-fail" in warnings(shop, "B")) == same


def test_the_approver_is_told_of_cancelled_work_below(shop):
    shop.start().advance("checked").commit()
    shop.start("B").write("b.py", "")
    assert "unchecked-base" not in warnings(shop, "B")
    shop.ok("work", "cancel", "A")
    assert "unchecked-base" in warnings(shop, "B")
