"""One item on its way through several clones."""

import ast
import time
from pathlib import Path

import pytest

import hpp
from hpp import app
from hpp.attest import keys
from hpp.protocol import leases
from tests.flows.party import says, verdict
from tests.shop import CHECKER, CLAUDE, MAKER, Shop, wait_for
from tests.store.rig import Store
from tests.team.rig import Team, head

TOKEN = "ghp_" + "q7Zr2LmX9vKd4TnB8wYc3HsJ6pFg1AeU5oRi"
HOUR = 3600
AGENT = '[agents.r]\nrun = "sh r.sh"\nmodel = "gpt-5"\nroles = ["checker"]\n'


def on_the_remote(team, text):
    listing = team.remote.git("cat-file", "--batch-all-objects", "--batch-check")
    blobs = [row.split()[0] for row in listing.splitlines() if " blob " in row]
    return any(text in team.remote.git("cat-file", "blob", each) for each in blobs)


def test_three_clones_land_an_item_and_a_fourth_verifies_it(team):
    maker, checker, approver = team.first, team.clone("checker"), team.clone("approver")
    lane = maker.start(worktree=True, env=CLAUDE)
    lane.edit("line_1 = 1", "line_1 = 100")
    lane.commit()
    lane.ok("evidence", "run", env=CLAUDE)
    assert [each["id"] for each in checker.ok("lane", "queue", "--model", CHECKER)["items"]] == [
        "A"
    ]
    assert "+line_1 = 100" in checker.ok("review", "A")["diff"]
    assert "same-family" in checker.refused("review", "A", "--model", MAKER, "--verdict", "pass")
    checker.judge("pass")
    approver.approve("A")
    commit = approver.ok("verify", "A")["commit"]
    approver.ok("attest", "push")
    base = approver.git("rev-parse", "main")
    approver.git("merge", "--squash", commit)
    squashed = approver.commit("Squashed")
    approver.write("README.md", approver.read("README.md") + "x")
    approver.git("commit", "-qam", "One more byte")
    approver.git("push", "-q", "origin", f"{squashed}:refs/heads/main", "HEAD:refs/heads/more")

    fresh = team.clone("fresh", join=False)
    fresh.ok("attest", "fetch")
    fresh.ok("attest", "verify", "--range", f"{base}..main")
    assert fresh.refused("attest", "verify", "--range", f"{base}..origin/more")
    maker.git("pull", "-q", "origin", "main")
    maker.ok("lane", "close", maker.status()["lane"])
    assert head(checker) == head(maker)
    assert (checker.status()["merged"], checker.state()) == (squashed, "verified")


def test_the_context_of_an_item_that_failed_elsewhere_says_where_its_output_is(team):
    one, two = team.first.start(), team.clone("two")
    one.write("shop/a.py", "BROKEN\n")
    one.fails("evidence", "run")
    two.ok("team", "sync")
    assert "stay on the clone" in two.ok("context", "compile", "--item", "A")["text"]


def test_a_checkpoint_that_stays_on_its_clone_says_so(team):
    one = team.first.start()
    one.write("shop/a.py", f"token = '{TOKEN}'\n")
    assert "cannot see this work" in one.hpp("lane", "checkpoint", "--no-checks").out


def test_uncommitted_work_is_reviewed_elsewhere_and_closed_once_it_is_a_commit(team):
    one, two = team.first.start(), team.clone("two")
    assert (two.status()["stale"], two.refused("review", "A")) == (None, ["not-shared"])
    one.advance("evidenced")
    two.judge("fail", "A", "--note", "not yet")
    assert "not yet" in one.ok("lane", "inbox")["messages"][0]["text"]
    one.write("shop/a.py", "a = 2\n")
    one.ok("evidence", "run")
    assert "+a = 2" in two.ok("review", "A")["since_last_verdict"]
    assert two.ok("evidence", "run", "A")["passed"]
    two.judge("pass")
    two.approve("A")
    refusal = two.hpp("verify", "A", "--json")
    assert (refusal.codes, refusal.json["next"]) == (["uncommitted"], "hpp team sync")
    commit = one.commit()
    one.ok("team", "sync")
    assert one.state() == "approved"
    assert two.ok("verify", "A")["commit"] == commit


def test_another_clone_has_an_agent_check_the_work_and_builds_on_it(tmp_path):
    script = f"grep -q 'a = 1' shop/a.py && {says(verdict())}"
    team = Team.create(tmp_path, config=AGENT, files={"r.sh": script})
    one, two = team.first.start().advance("evidenced"), team.clone("two")
    assert two.ok("review", "A", "--agent", "r")["state"] == "checked"
    two.ok("work", "add", "B", "--title", "B", "--after", "A")
    start = ("start", "B", "--model", MAKER, "--worktree")
    assert two.refused(*start) == ["dependency-not-in-base"]
    one.commit()
    one.ok("team", "sync")
    assert two.at(two.ok(*start)["worktree"]).read("shop/a.py") == "a = 1\n"


def test_a_verdict_is_for_the_bytes_that_were_shown(team):
    one, two = team.first.start().advance("evidenced"), team.clone("two")
    who = ("review", "A", "--lane", "checker", "--model", CHECKER)
    two.ok(*who)
    one.write("shop/a.py", "a = 2\n")
    one.ok("evidence", "run")
    refusal = two.hpp(*who, "--verdict", "pass", "--json")
    assert (refusal.code, two.state()) == (2, "evidenced")
    assert two.judge("pass")["state"] == "checked"


def test_worktrees_and_lanes_of_one_name_are_not_confused(team):
    one, two = team.first.start(lane="same").advance("evidenced"), team.clone("two")
    assert two.refused("start", "A", "--model", MAKER, "--lane", "same") == ["item-held"]
    two.start("B", lane="same").advance("evidenced", "B")
    head(one)
    for shop, own, other in ((one, "A", "B"), (two, "B", "A")):
        assert (shop.ok("resume")["item"], shop.state(other)) == (own, "evidenced")
        assert (shop.status(own)["worktree"], shop.status(other)["worktree"]) == (
            str(shop.top),
            None,
        )


def test_a_takeover_brings_the_work_and_shuts_the_old_clone_out(team):
    lane, two = team.first.start(lane="one", worktree=True), team.clone("two")
    lane.write("shop/a.py", "half = 1\n")
    lane.ok("lane", "checkpoint")
    two.write("mine.txt", "untouched")
    two.ok("lane", "release", "one")
    taken = two.ok("start", "A", "--model", CHECKER, "--lane", "one")
    assert (taken["taken_from"], two.at(taken["worktree"]).read("shop/a.py")) == (
        "one",
        "half = 1\n",
    )
    assert two.git("status", "-s") == "?? mine.txt"
    head(lane)
    assert lane.refused("evidence", "run", "A") == ["lease-lost"]
    assert lane.refused("lane", "checkpoint", "A") == ["lease-lost"]
    assert two.ok("evidence", "run", "A")["passed"]


@pytest.mark.parametrize(
    ("claimed", "last_sync", "seen"),
    [
        (-10, -HOUR, 0),  # a clock that is nearly right
        (+HOUR, -HOUR, 0),  # one far ahead holds nothing for longer
        (-HOUR, -60, -60),  # one far behind loses nothing to a clone that keeps in sync
        (-9 * HOUR, -99 * HOUR, -9 * HOUR + 300),  # a lane that died long ago
    ],
)
def test_another_machines_time_is_put_on_our_clock(claimed, last_sync, seen):
    assert leases.on_our_clock(claimed, last_sync, now=0) == seen


@pytest.mark.parametrize("offset", [-HOUR, HOUR])
def test_a_lease_holds_and_ends_whatever_the_holders_clock_says(team, offset):
    one, two = team.first, team.clone("two")
    one.ok("work", "add", "A", "--title", "A")
    head(two)
    base, forged = one.git("rev-parse", "HEAD"), Store(one.store)
    when = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(time.time() + offset))
    data = {"base": base, "head": base, "worktree": ""}
    forged.forge(type="work_started", item="A", actor={"lane": "far"}, data=data, time=when)
    team.commit_files({"log/00/00/00.jsonl": lambda _: forged.log.read_text()})
    assert two.hpp("start", "A", "--model", MAKER, "--json").codes == ["item-held"]
    later = two.ok("lane", "board", "--now", int(time.time()) + 1900)
    assert [each["liveness"] for each in later["lanes"]] == ["dead"]


@pytest.mark.parametrize("running", [True, False])
def test_a_long_check_keeps_its_lease_on_other_clones(tmp_path, running):
    check = f"sh -c 'while [ ! -e {tmp_path}/go ]; do sleep 0.1; done'"
    team = Team.create(tmp_path, check=check, config="[lanes]\nsuspect_after = 3\ndead_after = 6\n")
    one, two = team.first.start(lane="one"), team.clone("two")
    one.write("shop/a.py", "a = 1\n")
    checks = running and one.spawn("evidence", "run")
    try:
        if running:
            wait_for(lambda: b"lease_renewed" in one.log.read_bytes())
        else:
            time.sleep(1)
            head(one)
        head(two)
        assert (b"lease_renewed" in two.log.read_bytes()) == running
        assert two.status()["running"] == ("evidence" if running else None)
    finally:
        (tmp_path / "go").touch()
        assert not checks or checks.wait() == 0


def test_output_and_secrets_stay_on_their_clone(tmp_path):
    team = Team.create(tmp_path, check="sh -c 'echo for my eyes | tr a-z A-Z'")
    one, two = team.first.start().advance("evidenced"), team.clone("two")
    assert "FOR MY EYES" in one.ok("evidence", "show")["checks"][0]["output"]
    assert "stay on the clone" in two.ok("evidence", "show", "A")["checks"][0]["output"]
    assert two.refused("evidence", "verify", "A") == ["blob-elsewhere"]
    for path, content in (("token.txt", TOKEN), (".env", "PIN=tell-nobody")):
        one.write(path, content + "\n")
        assert "cannot see this work" in one.ok("evidence", "run")["notes"][0]
        (one.top / path).unlink()
    one.write("shop/a.py", "harmless = 1\n")
    assert one.ok("evidence", "run")["notes"] == []
    found = [on_the_remote(team, each) for each in ("harmless", "FOR MY", TOKEN, "tell-nobody")]
    assert found == [True, False, False, False]


def test_lost_races_repeat_no_check_no_agent_and_no_passphrase(tmp_path):
    tally = tmp_path / "tally"
    answer = f"cat > /dev/null; echo agent >> {tally}; {says(verdict())}"
    files = {"r.sh": answer, "check.sh": f"echo check >> {tally}"}
    one = Shop.create(tmp_path, config=AGENT, files=files)
    locked = tmp_path / "locked"
    one.write(
        "hpp.toml",
        one.read("hpp.toml").replace("me =", f'you = "{keys.create(locked, "pw")}"\nme ='),
    )
    team = Team(one)
    races = team.lose_every_first_race(one)
    one.ok("config", "adopt", "--key", one.key, "--yes")
    one.commit()
    lane = one.start(worktree=True).advance("evidenced")
    lane.ok("review", "A", "--agent", "r")
    asked = []
    with app.Project(lane.top) as project:
        app.approve(project, ["A"], key=str(locked), passphrase=lambda p: asked.append(p) or "pw")
    lane.commit()
    lane.ok("verify")
    assert one.ok("lane", "merge", "A")["merged"]
    assert (tally.read_text().split(), len(asked)) == (["check", "agent", "check"], 1)
    writes = one.log.read_bytes().count(b'"whole":true') - 1
    assert len(races.read_text()) == writes


def test_every_write_in_the_source_can_be_decided_again():
    """Hooks hold their writes back, and so run no race."""
    exempt = {"rules.writing", "editing", "leaving", "briefing", "gotchas", "watching"}
    bare = []
    for path in Path(hpp.__file__).with_name("app").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if (
                not isinstance(node, ast.FunctionDef)
                or {path.stem, f"{path.stem}.{node.name}"} & exempt
            ):
                continue
            opened = [
                ast.unparse(e.context_expr) for e in ast.walk(node) if isinstance(e, ast.withitem)
            ]
            writes = sum(each.endswith(("log.write()", "writing(project)")) for each in opened)
            if writes != ("decides" in map(ast.unparse, node.decorator_list)):
                bare.append(f"{path.stem}.{node.name}")
    assert bare == []


@pytest.mark.parametrize("worktree", [True, False])
def test_another_clones_verified_item_is_open_until_it_lands(team, worktree):
    team.first.git("checkout", "-qb", "feature")
    team.first.start(worktree=worktree).advance("approved").commit()
    team.first.ok("team", "sync")
    other = team.clone("other")
    other.ok("verify", "A")
    waiting = other.ok("status")
    assert waiting["why"].endswith("not merged yet")
    other.follow(waiting["next"])
    assert other.ok("status")["why"] == "no work is open"
