"""What counts as evidence, and what the checker is warned of."""

import pytest

from tests.shop import Shop

TESTS = "".join(f"def test_{number}():\n    assert True\n\n\n" for number in range(3))
SKIP = "import pytest\n\n\n@pytest.mark.skip\n"


def warnings(shop):
    return [each["code"] for each in shop.ok("review")["warnings"]]


@pytest.fixture
def tested(tmp_path):
    """With real tests, which `init` has counted."""
    shop = Shop.create(tmp_path, files={"test_cart.py": TESTS}, init=False)
    check = "tests=python -m pytest -q -p no:cacheprovider -p no:hypothesispytest -p no:xdist"
    shop.ok("init", "--apply", "--yes", "--check", check)
    shop.commit()
    return shop.start()


def test_only_declared_checks_count(shop):
    shop.start().write("shop/a.py", "BROKEN\n")
    assert shop.refused("evidence", "run", "A", "--", "touch", "x") == ["usage"]
    shop.write("hpp.toml", shop.read("hpp.toml").replace("sh check.sh", "true"))
    result = shop.hpp("evidence", "run", "--json")
    assert result.codes == ["check-failed"]
    assert "config adopt" in result.json["notes"][0]


def test_with_no_check_the_gate_never_holds(tmp_path):
    shop = Shop.create(tmp_path, init=False)
    shop.ok("init", "--apply", "--yes")
    shop.start().write("shop/a.py", "a = 1\n")
    assert shop.refused("evidence", "run") == ["no-checks"]


def test_a_failing_checks_output_is_shown_and_kept(shop):
    shop.start().write("shop/a.py", "BROKEN \x1b[2J\n")
    live = shop.hpp("evidence", "run")
    assert (live.code, "shop/a.py:1:BROKEN" in live.out, "\x1b" in live.out) == (1, True, False)
    assert "shop/a.py:1:BROKEN" in shop.ok("evidence", "show")["checks"][0]["output"]


@pytest.mark.parametrize(
    ("check", "codes"),
    [
        ("true", []),
        ("false", ["check-failed"]),
        ("no-such-runner", ["check-could-not-run"]),
        ("sh -c 'echo x >> shop/cart.py'", ["run-changed-tree"]),
    ],
)
def test_outcomes_are_told_apart(tmp_path, check, codes):
    shop = Shop.create(tmp_path, check=check).start()
    shop.write("shop/a.py", "a = 1\n")
    result = shop.hpp("evidence", "run", "--json")
    assert (result.code, result.json["state"]) == ((1, "active") if codes else (0, "evidenced"))
    assert not codes or result.codes == codes


def test_the_newest_run_counts_and_a_pass_after_a_failure_is_flagged(tmp_path):
    shop = Shop.create(tmp_path, check=f"test ! -e {tmp_path}/flake").start().advance("checked")
    (tmp_path / "flake").touch()
    shop.fails("evidence", "run")
    assert shop.state() == "active"
    (tmp_path / "flake").unlink()
    assert shop.ok("evidence", "run")["state"] == "checked"
    assert warnings(shop) == ["passed-after-failing", "no-test-report"]


def test_a_skipped_test_is_flagged_and_all_skipped_is_refused(tested):
    tested.write("test_cart.py", SKIP + TESTS)
    assert tested.ok("evidence", "run")["checks"][0]["tests"]["passed"] == 2
    assert warnings(tested) == ["fewer-tests", "newly-skipped", "tests-edited"]
    tested.write("test_cart.py", "import pytest\n\npytestmark = pytest.mark.skip\n" + TESTS)
    assert tested.fails("evidence", "run") == ["no-tests-executed"]


def test_new_tests_alone_raise_no_warning(tested):
    tested.write("test_more.py", TESTS)
    tested.ok("evidence", "run")
    assert warnings(tested) == []


def test_an_edited_check_script_and_a_newly_hidden_file_are_flagged(shop):
    shop.start().write("check.sh", "true\n")
    shop.write("secret/.gitignore", "*\n")
    shop.write("secret/patch.py", "p = 1\n")
    shop.ok("evidence", "run")
    assert warnings(shop) == ["no-test-report", "checks-edited", "new-ignored-paths"]


def test_evidence_verify_notices_a_changed_artifact_and_a_changed_blob(tmp_path):
    build = '[checks.build]\nrun = "cp README.md out.bin"\nartifacts = ["*.bin"]\n'
    shop = Shop.create(tmp_path, config=build, files={".gitignore": "*.bin\n"})
    shop.start().advance("evidenced")
    assert shop.ok("evidence", "verify")["valid"]
    shop.write("out.bin", "another build")
    assert shop.refused("evidence", "verify") == ["artifact-changed"]
    blob = shop.ok("evidence", "run")["checks"][0]["output_blob"]
    (shop.store / "blobs" / blob).write_text("all passed")
    assert shop.refused("evidence", "verify") == ["blob-damaged"]


AGENT = '[agents.r]\nrun = "sh r.sh"\nmodel = "gpt-5"\n'


def test_the_adopter_is_shown_what_changes_in_an_agent(tmp_path):
    shop = Shop.create(tmp_path, config=AGENT)
    shop.edit("sh r.sh", "sh always-pass.sh", "hpp.toml")
    removed, added = shop.ok("config", "adopt", "--key", shop.key, "--yes")["changes"]
    assert (removed[:10], "r.sh" in removed) == ("- agents.r", True)
    assert (added[:10], "always-pass.sh" in added) == ("+ agents.r", True)


def test_an_item_from_an_older_base_does_not_bring_a_removed_agent_back(tmp_path):
    shop = Shop.create(tmp_path, config=AGENT)
    lane = shop.start(worktree=True)
    lane.write("hpp.toml", lane.read("hpp.toml") + "[run]\njobs = 2\n")
    shop.edit(AGENT, "", "hpp.toml")
    shop.ok("config", "adopt", "--key", shop.key, "--yes")
    lane.advance("verified")
    assert shop.ok("agent", "list")["agents"] == []


def test_only_conflict_markers_that_the_change_adds_are_pointed_out(tmp_path):
    conflict = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"
    shop = Shop.create(tmp_path, files={"mended": conflict, "sample": f"A sample\n{conflict}"})
    lane = shop.start(worktree=True, lane="one")
    lane.write("mended", "Heading\n=======\n")
    lane.git("mv", "sample", "moved")
    assert "conflict-markers" not in warnings(lane)
    assert " commit " in shop.hpp("lane", "close", "one", "--json").json["next"]
    lane.write("caf\xe9 menu", conflict)
    assert "warning: adds conflict markers: caf\xe9 menu\n" in lane.hpp("review").out
    assert shop.hpp("lane", "close", "one", "--json").json["next"] == "hpp lane close one --shelve"


def test_adopting_leads_to_committing_the_rules_and_nothing_else(shop):
    shop.write("hpp.toml", shop.read("hpp.toml") + "[run]\njobs = 2\n")
    shop.write("draft.txt", "")
    shop.follow(shop.ok("config", "adopt", "--key", shop.key, "--yes")["next"])
    assert shop.git("status", "--short") == "?? draft.txt"
    shop.edit("jobs = 2", "jobs = 3", "hpp.toml")
    shop.commit()
    assert shop.ok("config", "adopt", "--key", shop.key, "--yes")["next"] == "hpp status"
