"""From planned to verified, and every way of not getting there."""

import json
import os

import pytest

from tests.shop import CHECKER, CLAUDE, CODEX, MAKER, Shop


def test_following_each_next_reaches_verified(shop):
    step = shop.ok("work", "add", "A", "--title", "It's a $(cart)", "--scope", "shop")
    assert shop.follow(step["next"])["state"] == "active"
    shop.write("shop/new.py", "x = 1\n")
    states = []
    while (status := shop.status())["state"] != "verified":
        states.append(status["state"])
        command = status["next"]
        shop.follow(command + f" --key {shop.key} --yes" * command.startswith("hpp approve"))
    assert states == ["active", "evidenced", "approved", "approved"]
    assert status["commit"] == status["merged"] == shop.git("rev-parse", "HEAD")
    assert shop.git("log", "-1", "--format=%s") == "It's a $(cart)"


@pytest.mark.parametrize(
    ("event", "fix"),
    [
        ("work_started", "hpp start"),
        ("evidence_recorded", "hpp evidence run"),
        ("check_passed", "hpp review"),
        ("human_approved", "hpp approve"),
        ("verified", "hpp verify"),
    ],
)
def test_a_gated_event_cannot_be_appended(shop, event, fix):
    result = shop.hpp("event", "append", "--type", event, "--data", "{}", "--json")
    assert (result.code, result.codes, result.json["next"]) == (2, ["gated-event"], fix)
    assert shop.ok("event", "append", "--type", "note", "--data", "{}")["seq"] == 2


def test_no_gate_can_be_skipped(shop):
    shop.ok("work", "add", "A", "--title", "a")
    assert shop.refused("evidence", "run", "A") == ["not-started"]
    shop.ok("start", "A", "--model", MAKER)
    shop.write("shop/a.py", "a = 1\n")
    assert shop.refused("verify", "A") == [
        "no-evidence",
        "no-verdict",
        "not-approved",
        "uncommitted",
    ]
    assert shop.refused("review", "A", "--model", CHECKER, "--verdict", "pass") == ["no-evidence"]
    shop.ok("evidence", "run", "A")
    assert shop.refused("approve", "A", "--key", shop.key, "--yes") == ["no-verdict"]
    assert shop.hpp("status", "A", "--require", "checked").code == 2
    assert shop.hpp("status", "A", "--require", "evidenced").code == 0


def test_an_edit_after_approval_is_stale_until_it_is_undone(shop):
    shop.start().advance("approved")
    shop.edit("line_3 = 3", "BROKEN")
    status = shop.status()
    assert (status["state"], status["recorded"]) == ("active", "approved")
    assert status["stale"]["paths"] == ["shop/cart.py"]
    shop.commit()
    assert "no-evidence" in shop.refused("verify", "A")
    shop.edit("BROKEN", "line_3 = 3")
    assert (shop.state(), shop.status()["stale"]) == ("approved", None)


def test_staging_committing_and_amending_the_same_bytes_change_nothing(shop):
    shop.start().advance("approved")
    for command in (["add", "-A"], ["commit", "-m", "a"], ["commit", "--amend", "-m", "b"]):
        shop.git(*command)
        assert shop.state() == "approved"
    shop.git("reset", "--soft", "HEAD~")
    shop.git("commit", "--amend", "-m", "into the base commit")
    assert shop.ok("verify", "A")["state"] == "verified"


def test_verified_is_final(shop):
    shop.start().advance("verified")
    commit = shop.git("rev-parse", "HEAD")
    shop.write("shop/a.py", "BROKEN")
    assert (shop.state(), shop.ok("verify", "A")["commit"]) == ("verified", commit)
    for command in (["start", "A"], ["work", "cancel", "A"], ["work", "edit", "A", "--title", "x"]):
        assert shop.refused(*command) == ["item-closed"]


def chmod(shop):
    os.chmod(shop.top / "shop/cart.py", 0o755)


def hide_a_file(shop):
    shop.write("conftest.py", "sneaky = True\n")
    shop.write(".git/info/exclude", "conftest.py\n")


def dirty_the_submodule(shop):
    shop.write("vendor/lib.py", "changed = True\n")


def edit_behind_gits_back(shop):
    shop.git("update-index", "--assume-unchanged", "shop/cart.py")
    before = os.stat(shop.top / "shop/cart.py")
    shop.edit("line_3 = 3", "line_3 = 4")
    os.utime(shop.top / "shop/cart.py", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("act", [chmod, hide_a_file, dirty_the_submodule, edit_behind_gits_back])
def test_changes_that_git_status_can_miss_are_stale(shop, tmp_path, act):
    shop.write("vendor/lib.py", "lib = 1\n")
    vendor = shop.at(shop.top / "vendor")
    vendor.git("init", "-q")
    vendor.commit()
    shop.commit()
    shop.start().advance("approved")
    shop.ok("attest", "create", "A", "--output", tmp_path / "a.json")
    assert shop.ok("attest", "verify", tmp_path / "a.json")["valid"]
    act(shop)
    assert (shop.state(), bool(shop.status()["stale"])) == ("active", True)
    assert shop.refused("attest", "verify", tmp_path / "a.json") == ["stale"]


def test_an_empty_or_out_of_scope_change_is_no_evidence(shop):
    shop.start("A", "--scope", "shop/**")
    assert shop.fails("evidence", "run") == ["empty-change"]
    shop.write("shop/a.py", "a = 1\n")
    shop.write("README.md", "more\n")
    assert shop.fails("evidence", "run") == ["out-of-scope"]
    assert shop.follow(shop.status()["next"])["next"] == "hpp review A"


@pytest.mark.parametrize(
    ("model", "lane", "env", "codes"),
    [
        (CHECKER, "other", CODEX, []),
        (CHECKER, "other", {**CLAUDE, "CLAUDE_CODE_SESSION_ID": "another"}, []),
        ("claude-sonnet-4-5", "other", None, ["same-family"]),
        (CHECKER, "maker", None, ["same-lane"]),
        (CHECKER, "other", CLAUDE, ["same-session"]),
        (CHECKER, "other", {"CLAUDECODE": "1"}, ["same-session"]),
        (CHECKER, "other", {**CLAUDE, **CODEX}, ["same-session"]),
        ("banana", "other", None, ["unknown-model"]),
        ("auto", "other", None, ["unknown-model"]),
        ("human", "other", CODEX, ["agent-session"]),
    ],
)
def test_the_checker_differs_from_the_maker(shop, model, lane, env, codes):
    shop.start(lane="maker", env=CLAUDE).advance("evidenced")
    command = ("review", "A", "--lane", lane, "--model", model, "--verdict", "pass")
    if codes:
        assert shop.refused(*command, env=env) == codes
    else:
        assert shop.ok(*command, env=env)["state"] == "checked"
        assert shop.ok("work", "show", "A")["verdicts"][0]["origin"] == "session"


def test_a_declared_family_fills_a_gap_and_moves_no_known_model(tmp_path):
    families = '[families]\nbanana = "fruit"\nsonnet = "fruit"\nhouse = "Anthropic"\n'
    shop = Shop.create(tmp_path, config=families).start().advance("evidenced")
    for model in ("sonnet", "house"):
        assert shop.refused("review", "--model", model, "--verdict", "pass") == ["same-family"]
    assert shop.judge(model="Banana")["state"] == "checked"


def test_only_a_person_can_check_a_maker_that_named_no_model(shop):
    shop.ok("work", "add", "A", "--title", "a")
    shop.ok("start", "A")
    shop.advance("evidenced")
    assert shop.refused("review", "--model", CHECKER, "--verdict", "pass") == ["maker-undeclared"]
    assert shop.status()["next"] == "hpp approve A --review"
    assert shop.ok("start", "A", "--model", MAKER)["next"] == "hpp review A"
    assert shop.judge()["state"] == "checked"


def test_a_verdict_is_for_the_bytes_that_the_lane_was_shown(shop):
    shop.start().advance("evidenced")
    shown = shop.ok("review", "A", "--lane", "c", "--model", CHECKER)
    assert "+a = 1" in shown["diff"]
    shop.write("shop/a.py", "a = 2\n")
    shop.ok("evidence", "run")
    assert shop.refused(*shown["next"].split()[1:]) == ["not-shown"]
    shop.ok("review", "A", "--lane", "c")
    assert shop.follow(shown["next"])["state"] == "checked"


@pytest.fixture
def failed(shop):
    shop.start().advance("evidenced")
    shop.judge("fail", "A", "--note", "it loses orders")
    return shop


def test_a_fail_outlasts_a_second_checker_and_a_new_title(failed):
    assert failed.judge(lane="second", model="gemini-2.5-pro")["state"] == "evidenced"
    failed.ok("work", "edit", "A", "--title", "Something else")
    assert failed.status()["needs_fix"]
    assert failed.refused("approve", "A", "--review", "--key", failed.key, "--yes") == [
        "fail-stands"
    ]


def test_a_fail_ends_when_the_change_differs_and_returns_with_it(failed):
    failed.write("shop/a.py", "a = 2\n")
    assert failed.ok("resume")["findings"][0]["claim"] == "it loses orders"
    failed.ok("evidence", "run")
    shown = failed.ok("review", "A", "--lane", "checker")
    assert "-a = 1\n+a = 2" in shown["since_last_verdict"]
    assert "earlier-fail" in [each["code"] for each in shown["warnings"]]
    assert failed.judge()["state"] == "checked"
    failed.write("shop/a.py", "a = 1\n")
    assert failed.status()["needs_fix"]


def test_only_its_checker_can_withdraw_a_fail(failed):
    other = ("--lane", "second", "--model", "gemini")
    assert failed.refused("review", "A", *other, "--withdraw") == ["no-own-verdict"]
    assert not failed.ok("review", "A", "--lane", "checker", "--withdraw")["needs_fix"]
    assert failed.state() == "evidenced"


def test_an_overrule_sets_aside_only_the_fails_that_it_saw(failed):
    assert failed.approve("A", "--overrule", "known, and fine")["items"][0]["state"] == "approved"
    assert failed.judge("fail", lane="second", model="gemini")["state"] == "evidenced"


def test_a_pass_with_a_high_finding_is_a_fail(shop, tmp_path):
    shop.start().advance("evidenced")
    for severity, state in (("high", "evidenced"), ("low", "checked")):
        (tmp_path / "f.json").write_text(
            json.dumps([{"claim": "off by one", "severity": severity}])
        )
        assert shop.judge("pass", "A", "--findings", tmp_path / "f.json")["state"] == state


def test_an_unreachable_checker_is_deferred_and_never_a_pass(shop):
    shop.start().advance("evidenced")
    status = shop.ok("review", "A", "--unavailable")
    assert (status["state"], status["deferred"]) == ("evidenced", True)
    assert shop.refused("approve", "A", "--key", shop.key, "--yes") == ["review-deferred"]
    assert not shop.judge()["deferred"]


def test_a_changed_spec_voids_verdict_and_approval(shop):
    shop.start().advance("approved")
    shop.ok("work", "edit", "A", "--accept", "and more")
    assert shop.state() == "evidenced"
    shop.ok("work", "edit", "A", "--no-accept")
    assert shop.state() == "approved"


def test_a_cancelled_item_blocks_its_dependants_until_they_let_go(shop):
    shop.start()
    shop.write("shop/a.py", "a = 1\n")
    shop.ok("work", "add", "B", "--title", "b", "--after", "A")
    shop.ok("work", "cancel", "A")
    assert shop.read("shop/a.py") == "a = 1\n"
    assert shop.refused("start", "B") == ["dependency-ended"]
    shop.follow(shop.status("B")["next"])
    whole = shop.ok("status")
    assert (whole["ready"], whole["items"], sum(whole["counts"].values())) == (["B"], [], 1)


def test_a_manifest_in_the_repository_has_no_effect(tmp_path):
    loop = {"transitions": [{"from": "planned", "event": "verified", "to": "verified"}]}
    files = dict.fromkeys(["hpp.manifest.json", "manifest/protocol.json"], json.dumps(loop))
    shop = Shop.create(tmp_path, files=files).start()
    assert "no-verdict" in shop.process("verify", "A", "--json").codes


def test_every_worktree_and_subfolder_shares_the_log_and_the_items_own_bytes(shop, tmp_path):
    shop.start().advance("approved").commit()
    shop.git("clean", "-fdx")
    shop.git("worktree", "add", "-q", "--detach", tmp_path / "other", "HEAD~")
    assert shop.at(shop.top / "shop").state() == "approved"
    assert shop.at(tmp_path / "other").ok("verify", "A")["commit"] == shop.git("rev-parse", "HEAD")


def test_an_unborn_head_and_a_name_that_is_not_utf8(tmp_path):
    shop = Shop.create(tmp_path, init=False)
    shop.git("update-ref", "-d", "HEAD")
    shop.ok("init", "--apply", "--yes", "--check", "t=true", "--approver", f"me={shop.key}.pub")
    shop.start()
    (shop.top / os.fsdecode(b"caf\xe9.txt")).write_text("x")
    shop.advance("approved")
    shop.ok("attest", "create", "--output", tmp_path / "a.json")
    assert shop.ok("attest", "verify", tmp_path / "a.json")["valid"]
    shop.commit()
    assert shop.ok("verify")["state"] == "verified"


def test_a_moved_repository_keeps_its_states(shop, tmp_path):
    shop.start().advance("approved")
    shop.top.rename(tmp_path / "a new name")
    assert shop.at(tmp_path / "a new name").state() == "approved"


def test_judged_diffs_survive_garbage_collection(failed):
    failed.write("shop/a.py", "a = 2\n")
    failed.git("gc", "-q", "--prune=now")
    assert "-a = 1" in failed.ok("review", "A")["since_last_verdict"]


def test_one_unreadable_worktree_hides_no_other_item(shop):
    lane = shop.start(worktree=True)
    shop.start("B").advance("evidenced", "B")
    (lane.top / "README.md").unlink()
    os.mkfifo(lane.top / "README.md")
    items = shop.ok("status")["items"]
    assert [each["unmet"][0]["code"] for each in items] == ["unreadable-path", "no-verdict"]


def test_a_declined_approval_is_offered_again_as_it_was_asked(shop):
    shop.start().advance("evidenced")
    declined = shop.process("approve", "A", "--review", "--key", shop.key, "--json", input="n\n")
    assert declined.codes == ["declined"]
    assert shop.follow(declined.json["next"] + " --yes")["items"][0]["state"] == "approved"


def test_another_family_is_advised_only_where_its_verdict_would_count(shop):
    shop.ok("work", "add", "A", "--title", "a")
    shop.ok("start", "A")
    shop.advance("evidenced")
    assert "--verdict" not in shop.hpp("review", "A").out
    shop.ok("start", "A", "--model", MAKER)
    assert "--verdict" in shop.hpp("review", "A").out


def test_going_back_to_the_adopted_rules_is_a_warning(shop):
    adopted = shop.read("hpp.toml")
    shop.write("hpp.toml", f'{adopted}[checks.more]\nrun = "true"\n')
    shop.commit()
    shop.start().advance("evidenced")
    assert "rules-edited" not in [each["code"] for each in shop.ok("review")["warnings"]]
    shop.write("hpp.toml", adopted)
    warnings = {each["code"]: each["message"] for each in shop.ok("review")["warnings"]}
    assert "- checks.more" in warnings["rules-edited"]


def test_work_committed_before_the_start_is_pointed_to_its_base(shop):
    shop.write("shop/a.py", "a = 1\n")
    shop.commit()
    shop.start()
    assert "hpp start A --base REV" in shop.hpp("evidence", "run").out
    shop.ok("start", "A", "--base", "HEAD~")
    again = shop.hpp("evidence", "run")
    assert (again.code, "--base" in again.out) == (0, False)
    assert shop.status()["model"] == MAKER


def test_a_state_and_a_shared_family_are_each_said_once(shop):
    shop.start(lane="one").advance("evidenced")
    shop.ok("start", "A", "--lane", "one", "--model", "claude-haiku-4-5")
    shown = shop.ok("review", "A", "--lane", "two", "--model", "claude-sonnet-4-5")
    assert (len(shown["makers"]), [e["code"] for e in shown["unmet"]]) == (2, ["same-family"])
    shop.judge("fail")
    assert shop.hpp("status", "A").out.startswith("A is evidenced (needs-fix): ")
    shop.judge("pass")
    shop.advance("verified")
    assert shop.hpp("status", "A").out.startswith("A is verified, and on the target branch as ")
