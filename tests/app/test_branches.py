"""One checkout, with a branch for each item."""

import pytest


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
