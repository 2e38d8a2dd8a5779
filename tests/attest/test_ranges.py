"""Honest histories pass the range check, and the same with one unsigned fact do not."""

import os

import pytest

from hpp.protocol.covering import MOST_VAIN_TRIES
from tests.attest.team import RANGE, Team, changed, judged
from tests.shop import CART, Shop

CART_PATH = "shop/cart.py"


def test_a_squash_merge_verifies_in_a_fresh_clone_and_one_more_byte_does_not(team):
    home = team.home
    home.start().advance("verified")
    assert team.ci().passed == ["A"]
    assert not team.fresh.log.exists()
    before = team.land({3: 33})
    team.land(squash="work")
    home.git("push", "-q", "origin", ":pr")
    later = team.clone()
    assert judged(later, f"{before}..main")["next"] == "hpp attest fetch"
    later.follow("hpp attest fetch")
    assert judged(later, f"{before}..main").passed == ["A"]
    changed(later, {"shop/a.py": "a = 1\n\n"})
    found = judged(later, f"{before}..main")
    assert (found.codes, found["uncovered"]) == (["uncovered"], ["shop/a.py"])


def test_a_stack_that_one_approve_signed(team):
    home = team.home
    for name, line in (("A", 1), ("B", 1)):
        home.start(name)
        changed(home, {line: name})
        home.advance("checked", name)
    home.approve("A", "B")
    assert judged(home)["unpushed"] == ["A", "B"]
    assert team.ci().passed == ["A", "B"]
    assert judged(home)["unpushed"] == []


def test_an_approval_of_uncommitted_bytes_travels(team):
    team.home.start().advance("approved")
    team.home.ok("attest", "push")
    team.home.commit()
    assert team.ci().passed == ["A"]


def test_a_cancelled_item_covers_nothing(team):
    team.home.start().advance("approved").commit()
    assert judged(team.home).passed == ["A"]
    team.home.ok("work", "cancel", "A")
    assert team.ci()["uncovered"] == ["shop/a.py"]


@pytest.mark.parametrize("how", ["merge", "rebase", "squash"])
@pytest.mark.slow
def test_parallel_items_in_one_file_on_a_base_that_moved(team, how):
    home = team.home
    team.signed("A", {1: "a"})
    team.branch("other")
    team.signed("B", {10: "b", "b.py": "b\n"})
    home.git("merge", "-q", "--no-edit", "work")
    team.land({20: "main"})
    home.git(*(("merge", "--no-edit") if how == "merge" else ("rebase",)), "-q", "main")
    if how == "squash":
        home.git("reset", "-q", "--soft", "main")
        home.commit()
    assert team.ci().passed == ["A", "B"]
    changed(home, {15: "unsigned"})
    assert judged(home)["uncovered"] == [CART_PATH]


@pytest.mark.parametrize("upper", [1, 10])
@pytest.mark.slow
def test_the_top_of_a_stack_whose_bottom_was_squashed(team, upper):
    lower = team.signed("A", {1: "a"})
    team.signed("B", {upper: "b"})
    team.land(squash=lower)
    assert "B" in judged(team.home).passed
    team.home.git("rebase", "-q", "--onto", "main", lower)
    assert team.ci().passed == ["B"]


def test_the_top_of_a_stack_does_not_vouch_for_an_unsigned_bottom(team):
    changed(team.home, {"below.py": "x\n"})
    team.signed("B", {1: "b"})
    found = judged(team.home)
    assert (found["uncovered"], [each["id"] for each in found["items"]]) == (["below.py"], ["B"])


def test_half_of_a_signed_change_is_unsigned(team):
    team.signed("A", {"feature.py": "f\n", "guard.py": "g\n"})
    changed(team.home, {"guard.py": None})
    assert not judged(team.home)["valid"]


def test_an_item_that_takes_back_part_of_another(team):
    team.signed("A", {1: "a", "a.py": "a\n"})
    team.signed("B", {1: 1})
    team.land({20: "main"})
    team.home.git("rebase", "-q", "main")
    assert judged(team.home).passed == ["A", "B"]


def test_either_version_of_an_item_that_was_approved_twice(team):
    first = team.signed("A", {1: "a", "a.py": "one\n"})
    changed(team.home, {10: "more"})
    team.sign("A", "main")
    assert judged(team.home).passed == judged(team.home, f"main..{first}").passed == ["A"]


def test_a_change_follows_a_file_that_the_base_renamed(team):
    team.signed("A", {1: "a"})
    team.land({CART_PATH: None, "basket.py": CART})
    team.home.git("rebase", "-q", "main")
    assert [each["paths"] for each in judged(team.home)["items"]] == [["basket.py"]]
    assert judged(team.home)["valid"]


def test_a_conflict_resolved_by_hand_needs_a_new_approval(team):
    home = team.home
    team.signed("A", {1: "a"})
    team.land({1: "main"})
    assert "conflicts" in judged(home)["notes"][0]
    home.git("merge", "-q", "--no-edit", "-X", "ours", "main")
    assert judged(home)["uncovered"] == [CART_PATH]
    team.sign("A", "main")
    assert team.ci().passed == ["A"]


def _link(shop):
    (shop.top / "link").symlink_to("/etc/passwd")


def _submodule(shop):
    shop.git("clone", "-q", ".", "inner")


QUIET = {
    "check.sh": lambda shop: (shop.top / "check.sh").chmod(0o755),
    "README.md": lambda shop: (shop.top / "README.md").unlink(),
    "link": _link,
    "inner": _submodule,
    'odd "\n\\ *name': lambda shop: shop.write('odd "\n\\ *name', ""),
    "shop": lambda shop: (shop.git("rm", "-rq", "shop"), shop.write("shop", "")),
}


@pytest.mark.parametrize("path", QUIET)
@pytest.mark.slow
def test_every_kind_of_change_is_named_until_it_is_signed(team, path):
    team.signed("A", {"a.py": "a\n"})
    team.land({"other.py": ""})
    QUIET[path](team.home)
    team.home.commit()
    assert path in judged(team.home)["uncovered"]
    team.sign("B")
    assert judged(team.home).passed == ["A", "B"]


def test_the_range_cannot_steer_the_comparison(team):
    home = team.home
    signed = team.signed("A", {".gitattributes": "* merge=ours -diff\n"})
    unsigned = changed(home, {1: "unsigned"})
    team.land({20: "main"})
    home.git("config", "merge.ours.driver", "true")
    home.git("replace", unsigned, signed)
    assert judged(home)["uncovered"] == [CART_PATH]


@pytest.mark.parametrize("squashed_with", [None, {10: "b"}, {1: "b"}, {1: 1, "b.py": ""}])
@pytest.mark.slow
def test_an_approval_is_used_up_once_it_has_landed(team, squashed_with):
    home = team.home
    first = team.signed("A", {1: "a", 5: "a"})
    if squashed_with:
        team.signed("B", squashed_with)
    team.land(squash="work")
    team.land({CART_PATH: CART})
    team.branch("again")
    home.git("cherry-pick", first)
    assert judged(home).codes == ["uncovered", "replayed"]
    assert not judged(home, f"main..{first}")["valid"]
    team.sign("A-again")
    assert judged(home).passed == ["A-again"]


def test_a_merge_commit_that_hides_unsigned_bytes_from_all_but_a_rebase(team):
    home = team.home
    changed(home, {1: "a"})
    team.sign()
    changed(home, {"unsigned.py": "x\n"})
    team.land({20: "main"})
    home.git("merge", "-q", "--no-commit", "main")
    changed(home, {"unsigned.py": None})
    found = team.ci()
    assert found.codes == ["rebase-differs"]
    assert "unsigned.py" in found["unmet"][0]["message"]
    squashed = judged(home, "main..HEAD", "--no-rebase")
    assert (squashed.passed, "unsigned.py" in squashed["notes"][0]) == (["A"], True)
    home.follow(found["next"])
    assert team.ci().passed == ["A"]


def test_commits_that_cancel_out_cannot_bring_back_what_the_base_removed(team):
    team.signed("A", {1: "a"})
    changed(team.home, {"README.md": None, "x": ""})
    changed(team.home, {"README.md": "A shop\n", "x": None})
    assert judged(team.home).passed == ["A"]
    team.land({"README.md": None})
    assert judged(team.home).codes == ["rebase-differs"]


def test_a_statement_from_another_repository_covers_nothing(team, tmp_path):
    other = Shop.create(tmp_path / "other", files={"only-here": ""})
    changed(other, {"a.py": "a\n"})
    team.sign(shop=other)
    other.ok("attest", "push", team.remote)
    changed(team.home, {"a.py": "a\n"})
    assert team.ci()["uncovered"] == ["a.py"]
    assert team.fresh.ok("attest", "fetch")["total"] == 1


def test_work_approved_in_a_shallow_clone(team):
    team.land({20: "main"})
    shallow = team.clone("--depth=1")
    shallow.git("switch", "-qc", "work")
    shallow.start().advance("verified")
    assert team.ci(shop=shallow).passed == ["A"]


def test_a_shallow_clone_is_told_what_to_fetch(team):
    team.signed("A", {1: "a"})
    team.ci()
    shallow = team.clone("--depth=1", "--branch=pr")
    found = judged(shallow, "origin/main..HEAD")
    assert found.codes == ["shallow-clone"]
    shallow.follow(found["next"])
    assert judged(shallow, "origin/main..HEAD").passed == ["A"]


@pytest.mark.slow
def test_a_partial_clone_passes_or_is_told_what_to_fetch(team):
    team.signed("A", {1: "a"})
    team.land({20: "main"})
    team.ci()
    team.home.at(team.remote).git("config", "uploadpack.allowFilter", "true")
    partial = team.clone("--filter=blob:none")
    partial.ok("attest", "fetch")
    found = judged(partial, "origin/main..origin/pr")
    assert found.codes == ["partial-clone"]
    partial.follow(found["next"])
    assert judged(partial, "origin/main..origin/pr").passed == ["A"]


@pytest.mark.slow
def test_a_sha256_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    team = Team(tmp_path)
    team.branch().start().advance("verified")
    team.land({20: "main"})
    assert team.ci().passed == ["A"]
    assert team.home.ok("attest", "push")["pushed"] == 0


@pytest.mark.slow
def test_an_old_approval_is_found_under_many_newer_ones_in_the_same_file(team):
    team.signed("A", {1: "a"})
    team.home.git("switch", "-q", "main")
    for number in range(MOST_VAIN_TRIES + 10):
        team.signed(f"later{number}", {20: f"v{number}"})
    team.home.git("rebase", "-q", "main", "work")
    assert judged(team.home).passed == ["A"]


def test_bad_ranges_are_refused_with_the_cause(team):
    home = team.home
    assert judged(home, "HEAD..main").passed == []
    for span, code in {"main": "usage", "..HEAD": "usage", "nope..": "unknown-revision"}.items():
        assert home.refused(*RANGE, span) == [code]
    assert home.refused(*RANGE, "main..HEAD", "--rev", "HEAD") == ["usage"]
    assert home.refused("attest", "verify", "file", "--run-checks") == ["usage"]
    home.git("switch", "-q", "--orphan", "alone")
    home.commit()
    assert home.refused(*RANGE, "main..HEAD") == ["unrelated-history"]


def test_run_checks_runs_the_bases_checks_on_what_would_land(team):
    home = team.home
    lax = home.read("hpp.toml").replace("sh check.sh", "true")
    team.signed("A", {"hpp.toml": lax, "a.py": "a\n"})
    assert [each["outcome"] for each in team.ci("--run-checks")["checks"]] == ["passed"]
    team.land({20: "BROKEN"})
    assert team.ci().passed == ["A"]
    clone = team.fresh
    clone.write("check.sh", "exit 0\n")
    assert judged(clone, "origin/main..origin/pr", "--run-checks").codes == ["check-failed"]
    assert len(clone.git("worktree", "list").splitlines()) == 1


def test_run_checks_starts_nothing_from_an_uncovered_range(team, tmp_path):
    changed(team.home, {"check.sh": f"touch {tmp_path}/ran\n"})
    assert judged(team.home, "main..HEAD", "--run-checks")["checks"] == []
    assert not (tmp_path / "ran").exists()
    team.sign()
    assert judged(team.home, "main..HEAD", "--run-checks").passed == ["A"]
    assert (tmp_path / "ran").exists()


def test_the_summary_is_appended_and_keeps_names_inert(team, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier\n")
    team.signed("A", {"a|<b>.py": ""})
    changed(team.home, {os.fsdecode(b"![x](y)\n::error::\xe9"): ""})
    words = team.home.hpp(*RANGE, "main..HEAD", "--summary", summary)
    assert words.code == 2
    assert not any(line.startswith("::") for line in words.out.splitlines())
    team.home.hpp(*RANGE, "nope..HEAD", "--summary", summary)
    written = summary.read_text()
    assert written.startswith("earlier\n## hpp: refused")
    assert "| A | Do A | me | a&#124;&#60;b&#62;.py |" in written
    assert "### Uncovered paths\n\n- &#33;&#91;x" in written
    assert "could not be checked" in written
    assert team.home.refused(*RANGE, "main..HEAD", "--summary", tmp_path) == ["cannot-write"]
