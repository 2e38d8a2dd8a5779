"""Who may sign, and how that changes: in a log, and in a range."""

import pytest

from tests.attest.team import Team, changed, follow_signing, judged
from tests.shop import Shop

TWO = '[[require.signers]]\npaths = ["pay"]\ncount = 2\n'
NAMED = '[[require.signers]]\npaths = ["pay"]\nnames = ["bob"]\n'


def enrol(team, name):
    team.home.edit("[approvers]\n", f"[approvers]\n{team.line(name)}", "hpp.toml")


def adopting(team, name="me"):
    return "config", "adopt", "--key", team.key(name), "--yes"


def adopted(team, name="me"):
    team.home.ok(*adopting(team, name))
    return team.home.commit("Change the rules")


def test_a_range_gains_nothing_by_adding_its_own_approver(team):
    enrol(team, "eve")
    team.signed("A", {"a.py": "a\n"}, key="eve")
    found = team.ci()
    assert found.codes == ["approvers-changed", "uncovered"]
    assert found["uncovered"] == ["a.py", "hpp.toml"]
    team.sign("A")
    assert judged(team.home).codes == ["approvers-changed"]


@pytest.mark.parametrize("rules", [None, "not toml", 'target = "work"\n'])
def test_a_range_cannot_do_away_with_the_rules(team, rules):
    team.signed("A", {"hpp.toml": rules})
    assert judged(team.home)["uncovered"] == ["hpp.toml"]


def test_a_changed_check_needs_a_signature(team):
    team.home.edit("sh check.sh", "true", "hpp.toml")
    team.home.commit()
    found = team.ci()
    assert found["uncovered"] == ["hpp.toml"]
    follow_signing(team.home, "hpp attest sign hpp.toml", team.key("me"))
    assert team.ci().passed == ["hpp.toml"]


def test_a_signed_enrolment_counts_within_its_own_range(team):
    enrol(team, "bob")
    adopted(team)
    team.signed("A", {"a.py": "a\n"}, key="bob")
    assert team.ci().passed == ["A", "hpp.toml"]


def test_a_newcomer_adopts_in_their_own_clone_once_the_enrolment_has_landed(team):
    bobs = team.clone(key="bob")
    bobs.ok("work", "add", "earlier", "--title", "Begin the log")
    enrol(team, "bob")
    adopted(team)
    team.ci()
    bobs.git("pull", "-q", "origin", "pr")
    assert bobs.refused(*adopting(team, "bob")) == ["not-an-approver"]
    team.land(squash="work")
    bobs.git("fetch", "-q")
    refusal = bobs.hpp(*adopting(team, "bob"), "--json")
    assert refusal.codes == ["not-an-approver"]
    bobs.follow(refusal.json["next"])
    assert bobs.ok(*adopting(team, "bob"))["signed_by"] == "bob"
    bobs.start().advance("verified")
    bobs.ok("event", "verify")


def test_rotation_and_the_approvers_of_an_attestations_time(team, tmp_path):
    home, file = team.home, tmp_path / "A.json"
    first = home.git("rev-parse", "main")
    home.start().advance("verified")
    home.ok("attest", "create", "A", "--output", file)
    landed = team.land(squash="work")
    team.branch("rotate")
    home.edit(team.public("me"), team.public("new"), "hpp.toml")
    assert home.refused(*adopting(team, "new")) == ["not-an-approver"]
    adopted(team)
    assert team.ci().passed == ["hpp.toml"]
    team.land(squash="rotate")
    team.branch("after")
    team.signed("B", {"b.py": "b\n"})
    assert team.ci()["uncovered"] == ["b.py"]
    assert judged(team.fresh, f"{first}..{landed}").passed == ["A"]
    assert judged(team.fresh, f"{first}..main").passed == ["A", "hpp.toml"]
    for clone in (home, team.fresh):
        assert clone.ok("attest", "verify", file, "--rev", landed)["former"]
    team.sign("B", key="new")
    assert judged(home).passed == ["B"]


def test_work_in_flight_is_signed_again_after_a_rotation(team):
    home = team.home
    home.start().advance("verified")
    team.branch("rotate")
    home.edit(team.public("me"), team.public("new"), "hpp.toml")
    adopted(team)
    team.land(squash="rotate")
    found = judged(home, "main..work")
    assert found["next"] == "hpp attest sign A"
    follow_signing(home, found["next"], team.key("new"))
    assert judged(home, "main..work").passed == ["A"]


def test_a_revoked_key_cannot_replay_its_enrolment(team):
    home = team.home
    enrol(team, "bob")
    enrolment = adopted(team)
    team.land(squash="work")
    team.branch("revoke")
    home.edit(team.line("bob"), "", "hpp.toml")
    adopted(team)
    assert judged(home).passed == ["hpp.toml"]
    team.land(squash="revoke")
    team.branch("back")
    home.git("cherry-pick", enrolment)
    assert "approvers-changed" in team.ci().codes
    team.fresh.ok("work", "add", "A", "--title", "Begin the log")
    team.fresh.git("merge", "-q", "origin/pr")
    assert team.fresh.refused(*adopting(team, "bob")) == ["not-an-approver"]
    home.ok(*adopting(team))
    assert judged(home).passed == ["hpp.toml"]


@pytest.mark.parametrize(("rule", "code"), [(TWO, "too-few-signers"), (NAMED, "signer-missing")])
@pytest.mark.slow
def test_some_paths_need_more_signers(tmp_path, rule, code):
    team = Team(tmp_path, "bob", rules=rule)
    home = team.branch()
    team.signed("free", {"free.py": ""})
    assert judged(home).passed == ["free"]
    home.ok("work", "add", "B", "--title", "Pay")
    home.ok("start", "B", "--model", "opus", "--base", "HEAD")
    changed(home, {"pay/card.py": ""})
    home.advance("checked", "B").approve("B")
    assert home.refused("verify", "B") == [code]
    found = team.ci()
    assert (found.codes, found["uncovered"]) == ([code], ["pay/card.py"])
    bobs = team.fresh
    signed = follow_signing(bobs, found["next"], team.key("bob"))
    assert "pay/card.py" in signed["shown"]["diff"]
    bobs.follow(signed["next"])
    assert ["bob", "me"] in [each["approvers"] for each in team.ci()["items"]]
    home.ok("approve", "B", "--key", team.key("bob"), "--yes")
    home.ok("verify", "B")
    both, one = tmp_path / "both.json", tmp_path / "one.json"
    home.ok("attest", "create", "B", "--output", both)
    assert home.ok("attest", "verify", both)["approvers"] == ["bob", "me"]
    one.write_text(both.read_text().splitlines()[1] + "\n")
    assert bobs.refused("attest", "verify", one, "--rev", "origin/pr") == [code]


def test_one_key_under_two_names_is_one_signer(tmp_path):
    team = Team(tmp_path, "bob", rules=TWO)
    team.branch()
    team.land({"hpp.toml": team.home.read("hpp.toml").replace(*map(team.public, ("bob", "me")))})
    team.signed("A", {"pay/card.py": ""})
    team.sign("A")
    assert judged(team.home).codes == ["too-few-signers"]


@pytest.mark.slow
def test_one_of_two_approvers_cannot_drop_the_rule(tmp_path):
    team = Team(tmp_path, "bob", rules=TWO)
    home = team.branch()
    home.edit(TWO, "", "hpp.toml")
    refusal = home.hpp(*adopting(team), "--json")
    assert refusal.codes == ["too-few-signers"]
    follow_signing(home, refusal.json["next"], team.key("me"))
    home.commit()
    team.signed("A", {"pay/card.py": ""})
    assert team.ci()["uncovered"] == ["hpp.toml", "pay/card.py"]
    bobs = team.fresh
    bobs.git("switch", "-q", "pr")
    bobs.follow(follow_signing(bobs, "hpp attest sign hpp.toml", team.key("bob"))["next"])
    assert team.ci().passed == ["A", "hpp.toml"]
    assert home.ok(*adopting(team))["adopted"]
    home.ok("event", "verify")


@pytest.mark.slow
def test_two_approvers_change_the_rules_on_a_target_with_no_remote(tmp_path):
    team = Team(tmp_path, "bob", rules=TWO)
    team.home.git("remote", "remove", "origin")
    team.home.edit(TWO, "", "hpp.toml")
    team.home.commit()
    follow_signing(team.home, "hpp attest sign hpp.toml", team.key("bob"))
    assert team.home.ok(*adopting(team))["adopted"]


def test_a_rule_for_hpp_toml_holds_for_any_change_to_it(tmp_path):
    team = Team(tmp_path, "bob", rules=TWO.replace("pay", "hpp.toml"))
    home, other = team.branch(), team.clone()
    other.ok("work", "add", "A", "--title", "Begin the log")
    home.edit("sh check.sh", "true", "hpp.toml")
    assert home.refused(*adopting(team)) == ["too-few-signers"]
    follow_signing(home, "hpp attest sign hpp.toml", team.key("bob"))
    adopted(team)
    assert judged(home).passed == ["hpp.toml"]
    team.land(squash="work")
    other.git("pull", "-q")
    assert other.ok(*adopting(team))["adopted"]


def test_the_base_can_demand_a_checker_that_hpp_started(tmp_path):
    team = Team(tmp_path, rules='[require]\norigin = "run"\n')
    team.branch()
    team.signed("A", {1: "a"})
    assert judged(team.home).codes == ["origin-not-run"]
    team.sign("A", origin="run")
    assert judged(team.home).passed == ["A"]


def test_signing_is_for_a_person_who_agrees(team):
    team.signed("A", {1: "a"})
    sign, key = ("attest", "sign"), ("--key", team.key("me"))
    assert team.home.refused(*sign, "A", *key, "--yes", env={"CLAUDECODE": "1"}) == [
        "agent-session"
    ]
    assert team.home.refused(*sign, "B", *key, "--yes") == ["not-approved"]
    assert team.home.refused(*sign, "hpp.toml", *key, "--yes") == ["empty-change"]
    assert team.home.refused(*sign, "A", "--key", team.key("eve"), "--yes") == ["not-an-approver"]
    declined = team.home.process(*sign, "A", *key, "--json", input="n\n")
    assert (declined.codes, "+line_1 = a" in declined.err) == (["declined"], True)


def test_first_use_trusts_only_the_range_that_sets_hpp_up(tmp_path):
    home = Shop.create(tmp_path, init=False)
    home.git("branch", "old")
    home.git("switch", "-qc", "work")
    changed(home, {"before.py": ""})
    assert judged(home).codes == ["no-approvers"]
    approver = f"me={home.key}.pub"
    home.ok("init", "--apply", "--yes", "--check", "tests=true", "--approver", approver)
    home.commit("Set up hpp")
    assert "on trust" in judged(home)["notes"][0]
    changed(home, {"after.py": ""})
    assert judged(home)["uncovered"] == ["after.py"]
    home.git("branch", "-f", "main", "HEAD~")
    home.git("switch", "-qc", "backport", "old")
    own = Shop.create(tmp_path / "other").read("hpp.toml")
    changed(home, {"hpp.toml": own, "unsigned.py": ""})
    assert judged(home, "old..HEAD")["uncovered"] == ["hpp.toml", "unsigned.py"]


@pytest.mark.slow
def test_when_the_only_key_is_lost(team):
    """The steps of docs/trust.md."""
    home = team.home
    home.start().advance("checked").commit()
    team.branch("recover")
    home.edit(team.public("me"), team.public("new"), "hpp.toml")
    home.commit()
    assert "approvers-changed" in judged(home).codes
    team.land(squash="recover")
    home.git("switch", "-q", "work")
    home.git("rebase", "-q", "main")
    home.store.rename(home.store.with_name("hpp-before"))
    home = Shop(home.top, team.key("new"))
    home.start().advance("verified")
    assert team.ci().passed == ["A"]


@pytest.mark.parametrize("knows_of_it", [True, False])
def test_an_items_rules_do_not_take_back_what_was_adopted_since_its_base(shop, knows_of_it):
    lane = shop.start(worktree=True)
    for place in (shop, lane) if knows_of_it else (shop,):
        place.write("hpp.toml", place.read("hpp.toml") + '[checks.lint]\nrun = "true"\n')
    shop.ok("config", "adopt", "--key", shop.key, "--yes")
    lane.write("hpp.toml", lane.read("hpp.toml") + '[checks.types]\nrun = "true"\n')
    lane.advance("verified")
    shop.start("B")
    checks = {each["name"] for each in shop.hpp("evidence", "run", "B", "--json").json["checks"]}
    assert checks == {"tests", "lint", *["types"] * knows_of_it}
