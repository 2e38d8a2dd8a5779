"""Approvals that landed squashed together with a later one, which took part of them back."""

import pytest

from tests.attest.team import Team, judged
from tests.attest.test_approvers import TWO
from tests.shop import CART


def test_a_stack_that_undoes_part_of_itself_lands_once(team):
    team.signed("A", {1: "a", "a.py": "a"})
    team.signed("undo", {"shop/cart.py": CART})
    team.land({"a.py": "a", "other.py": ""}, squash="work")
    team.land({"a.py": None})
    assert "replayed" in judged(team.home).codes
    team.branch("again", "work~2")
    team.signed("B", {1: "b", "b.py": "b"})
    team.signed("undo-b", {"shop/cart.py": CART})
    team.land({20: "main"})
    assert judged(team.home).passed == ["B", "undo-b"]


@pytest.mark.parametrize("landed", [False, True])
def test_a_used_up_approval_is_no_second_signature(tmp_path, landed):
    team, edits = Team(tmp_path, "bob", rules=TWO), {1: "a", "pay/card.py": "a"}
    team.branch()
    team.signed("A", edits, key="bob")
    team.signed("undo", {"shop/cart.py": CART})
    team.land({"pay/card.py": "a"} if landed else {}, squash="work" if landed else None)
    team.land({"pay/card.py": None} if landed else {"other.py": ""})
    team.branch("again")
    team.signed("A", edits)
    assert judged(team.home).codes == ["too-few-signers"] * landed


def test_a_revert_is_not_undone_by_what_it_reverts(team):
    team.signed("A", {1: "a"})
    team.land(squash="work")
    home = team.branch("revert")
    team.signed("R", {"shop/cart.py": CART})
    team.land({20: "main"})
    assert judged(home).passed == ["R"]
    team.land(squash="revert")
    team.land({1: "a"})
    assert "replayed" in judged(home).codes


@pytest.mark.parametrize("tip", ["work", "work~", "work~2"])
def test_an_undoing_that_was_itself_edited_uses_the_approval_up(team, tip):
    team.signed("A", {1: "a", "a.py": "a"})
    team.signed("undo", {"shop/cart.py": CART, "scratch.py": ""})
    team.signed("tidy", {"scratch.py": None})
    assert judged(team.home, f"main..{tip}")["valid"]
    team.land(squash="work")
    team.land({"a.py": None})
    assert "replayed" in judged(team.home, f"main..{tip}").codes


@pytest.mark.parametrize("other", ["the same change", "a change and its revert"])
def test_half_signed_work_elsewhere_stops_no_range_that_can_do_without_it(tmp_path, other):
    team = Team(tmp_path, "bob", rules=TWO, files={"pay/cart.py": CART})
    edits = {"pay/cart.py": CART.replace("= 1\n", "= a\n"), "a.py": "a"}
    team.branch()
    team.signed("A", edits)
    team.signed("undo", {"pay/cart.py": CART})
    team.sign("undo", key="bob")
    team.branch("elsewhere")
    if other == "the same change":
        team.signed("B", edits)
    else:
        team.signed("B", {"pay/cart.py": CART + "b\n"})
        team.signed("undo-b", {"pay/cart.py": CART})
    team.land({"other.py": ""})
    team.branch("pr").git("merge", "-q", "--squash", "work")
    team.home.commit()
    assert "too-few-signers" in judged(team.home).codes
    team.sign("A", "work~2", "work~", key="bob")
    assert judged(team.home).passed == ["A", "undo"]


def test_a_new_approval_of_the_undoing_does_not_revive_what_it_undid(team):
    lower = team.signed("A", {1: "a", "a.py": "a"})
    team.signed("undo", undoing := {"shop/cart.py": CART, "b.py": "b"})
    team.land(squash="work")
    team.land({"a.py": None, "b.py": None})
    team.branch("again").git("cherry-pick", lower)
    team.signed("undo-again", undoing)
    assert "replayed" in judged(team.home).codes
    team.sign("A-again", "HEAD~2", "HEAD~")
    assert judged(team.home).passed == ["A-again", "undo-again"]
