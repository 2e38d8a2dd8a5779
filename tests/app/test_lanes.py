"""Parallel lanes: claims, leases, checkpoints, the board, messages and contests."""

import multiprocessing
import os
import shutil
import time

import pytest

from hpp import app
from hpp.app.assessor import Assessor
from hpp.repo.locate import locate
from tests.shop import CHECKER, CLAUDE, CODEX, MAKER, Shop, wait_for


def racer(top, number, rounds, barrier, results):
    with app.Project(top) as project:
        for round in range(rounds):
            barrier.wait()
            try:
                app.start(project, f"R{round}", model=MAKER, lane=f"lane{number}")
                results.put((round, f"lane{number}", None))
            except app.Refusal as refusal:
                results.put((round, f"lane{number}", refusal.unmet))


@pytest.mark.parametrize(
    ("racers", "rounds"), [(8, 3), pytest.param(16, 100, marks=pytest.mark.slow)]
)
def test_a_claim_has_one_winner_and_the_losers_are_told_who(shop, racers, rounds):
    for round in range(rounds):
        shop.ok("work", "add", f"R{round}", "--title", "race")
    spawn = multiprocessing.get_context("fork")
    barrier, results = spawn.Barrier(racers), spawn.Queue()
    for number in range(racers):
        spawn.Process(target=racer, args=(shop.top, number, rounds, barrier, results)).start()
    outcomes = [results.get(timeout=120) for _ in range(racers * rounds)]
    for round in range(rounds):
        (winner,) = [lane for at, lane, unmet in outcomes if at == round and not unmet]
        losses = [unmet for at, _, unmet in outcomes if at == round and unmet]
        assert all(u[0].code == "item-held" and f"{winner} (" in u[0].message for u in losses)
    assert shop.ok("event", "verify")["status"] == "intact"


def test_sessions_that_ask_for_the_next_item_at_once_each_get_their_own(shop):
    for name in "ABC":
        shop.ok("work", "add", name, "--title", name)
    running = [
        shop.spawn("start", "--next", "--worktree", "--model", MAKER, "--json") for _ in range(4)
    ]
    assert sorted(each.wait() for each in running) == [0, 0, 0, 2]
    items = shop.ok("status")["items"]
    assert len({each["worktree"] for each in items} | {each["lane"] for each in items}) == 6


def test_a_new_worktree_gets_its_set_up_and_only_ignored_local_files(tmp_path):
    lanes = '[lanes]\nsetup = "sh -c \'echo $HPP_ITEM >> ran\'"\ncopy = [".env", "notes.txt"]\n'
    shop = Shop.create(tmp_path, config=lanes, files={".gitignore": ".env\nran\n"})
    shop.write(".env", "PORT=1\n")
    shop.write("notes.txt", "not ignored\n")
    lane = shop.start(worktree=True)
    lane.ok("start", "A")
    assert (lane.read(".env"), lane.read("ran")) == ("PORT=1\n", "A\n")
    assert not (lane.top / "notes.txt").exists()
    assert lane.git("branch", "--show-current") == "hpp/A"
    assert lane.git("status", "--short") == ""


def test_a_failed_set_up_is_reported_and_can_be_run_again(tmp_path):
    shop = Shop.create(tmp_path, config=f'[lanes]\nsetup = "test -e {tmp_path}/network"\n')
    shop.ok("work", "add", "A", "--title", "a")
    result = shop.hpp("start", "A", "--model", MAKER, "--worktree", "--json")
    assert (result.code, bool(result.json["setup_failed"])) == (1, True)
    (tmp_path / "network").touch()
    again = shop.follow(shop.ok("resume")["next"])
    assert (again["setup_failed"], again["worktree"]) == (None, result.json["worktree"])
    assert again["model"] == MAKER


def test_a_worktree_made_by_someone_else_is_adopted_and_never_removed(shop, tmp_path):
    shop.git("worktree", "add", "-q", "-b", "theirs", tmp_path / "their place")
    theirs = shop.at(tmp_path / "their place")
    assert theirs.start(lane="one").top == theirs.top
    theirs.advance("verified")
    shop.ok("lane", "merge", "A")
    assert shop.ok("lane", "close", "one")["removed_worktrees"] == []
    assert theirs.read("shop/a.py") == "a = 1\n"


def test_a_live_lane_reserves_its_scope(shop):
    shop.start("A", "--scope", "shop/**", lane="one", worktree=True)
    shop.ok("work", "add", "B", "--title", "b", "--scope", "shop/cart.py")
    shop.ok("work", "add", "C", "--title", "c", "--scope", "shopping/**")
    second = ("--lane", "two", "--model", CHECKER, "--worktree")
    assert shop.refused("start", "B", *second) == ["scope-reserved"]
    assert shop.ok("start", "--next", *second)["id"] == "C"
    shop.ok("lane", "release", "one")
    assert shop.ok("start", "B", *second)["state"] == "active"


@pytest.mark.parametrize(
    ("later", "liveness"), [(0, "alive"), (700, "suspect"), (1900, "dead"), (-60, "skew")]
)
def test_liveness_follows_the_clock(shop, later, liveness):
    shop.start(lane="one").advance("evidenced")
    (lane,) = shop.ok("lane", "board", "--now", int(time.time() + later))["lanes"]
    assert (lane["liveness"], lane["items"][0]["state"]) == (liveness, "evidenced")


def test_a_heartbeat_renews_a_lease_unless_it_is_from_the_future(shop):
    shop.start(lane="one")
    events = len(shop.events())
    shop.ok("lane", "heartbeat")
    assert len(shop.events()) == events
    taking = ("start", "A", "--lane", "two", "--model", CHECKER)
    assert shop.refused(*taking) == ["item-held"]
    os.utime(shop.store / "heartbeats/one", (0, time.time() + 3600))
    assert shop.ok(*taking)["taken_from"] == "one"


@pytest.mark.parametrize("moves", [True, False])
def test_a_killed_lane_is_taken_over_with_its_work(tmp_path, moves):
    check = f"sh -c 'test -e {tmp_path}/go || (touch {tmp_path}/began; sleep 60)'"
    shop = Shop.create(tmp_path, check=check, config="[lanes]\ndead_after = 0.05\n")
    old = shop.start(lane="one", worktree=True, env=CLAUDE)
    old.write("shop/committed.py", "c = 1\n")
    old.commit()
    old.edit("line_2 = 2\n", "line_2 = 'half done'\n")
    old.write("shop/untracked.py", "u = 1\n")
    (old.top / "README.md").unlink()
    running = old.spawn("evidence", "run", env=CLAUDE)
    wait_for((tmp_path / "began").exists)
    taking = ("start", "A", "--lane", "two", "--model", CHECKER, *["--worktree"] * moves)
    assert shop.refused(*taking) == ["item-held"]
    running.kill()
    running.communicate()
    (tmp_path / "go").touch()
    time.sleep(0.05)

    new = shop.at(shop.ok(*taking, env=CODEX)["worktree"])
    assert (new.top != old.top) == moves
    assert new.git("status", "--short").split() == old.git("status", "--short").split()
    assert (new.read("shop/committed.py"), new.read("shop/untracked.py")) == ("c = 1\n", "u = 1\n")
    assert "half done" in shop.git("show", "refs/hpp/checkpoints/A:shop/cart.py")
    assert old.refused("lane", "checkpoint", "A", env=CLAUDE) == ["lease-lost"]
    assert new.refused("evidence", "run", "A", "--lane", "one") == ["lease-lost"]
    assert new.ok("evidence", "run", env=CODEX)["passed"]
    for model in (MAKER, CHECKER):
        assert new.refused("review", "--model", model, "--verdict", "pass") == ["same-family"]
    assert new.judge(model="gemini")["state"] == "checked"


def test_an_agent_cannot_release_another_lane(shop):
    shop.start(lane="one", env=CLAUDE)
    assert shop.refused("lane", "release", "one", env=CODEX) == ["agent-session"]
    assert shop.ok("lane", "release", "one", env=CLAUDE)["lane"] == "one"


def test_a_checkpoint_leaves_index_and_branch_alone_and_can_be_restored(shop):
    shop.start(lane="one")
    shop.write("shop/staged.py", "s = 1\n")
    shop.git("add", "shop/staged.py")
    shop.write("shop/loose.py", "l = 1\n")
    before = (shop.top / ".git/index").read_bytes(), shop.git("rev-parse", "HEAD")
    assert shop.ok("lane", "checkpoint", "--note", "half way")["state"] == "evidenced"
    assert ((shop.top / ".git/index").read_bytes(), shop.git("rev-parse", "HEAD")) == before
    shop.git("reset", "-q", "--hard")
    shop.git("clean", "-qfd")
    shop.git("gc", "-q", "--prune=now")
    shop.write("shop/later.py", "l = 2\n")
    shop.ok("lane", "restore")
    assert (shop.state(), (shop.top / "shop/later.py").exists()) == ("evidenced", False)
    shop.ok("lane", "restore")
    assert shop.read("shop/later.py") == "l = 2\n"


def test_a_deleted_worktree_is_stale_and_comes_back_from_its_checkpoint(shop):
    lane = shop.start(worktree=True).advance("checked")
    lane.ok("lane", "checkpoint", "--no-checks")
    shutil.rmtree(lane.top)
    status = shop.status()
    assert (status["state"], status["unmet"][0]["code"]) == ("active", "bytes-gone")
    assert status["stale"]
    assert shop.follow(status["next"])["state"] == "checked"


def test_the_board_follows_a_review(shop):
    def board():
        return {lane["lane"]: lane for lane in shop.ok("lane", "board")["lanes"]}

    one = shop.start(lane="one", worktree=True).advance("evidenced")
    shop.start("B", lane="two", model=CHECKER, worktree=True).advance("evidenced", "B")
    assert [board()[name]["may_review"] for name in ("one", "two")] == [["B"], ["A"]]
    assert shop.ok("lane", "queue", "--model", "sonnet")["items"][0]["id"] == "B"
    shop.follow(shop.ok("lane", "queue", "--lane", "two")["next"])
    assert board()["one"]["items"][0]["under_review"] == ["two"]
    shop.ok("review", "A", "--lane", "two", "--verdict", "fail", "--note", "no tests")
    assert (board()["one"]["unseen_verdicts"], board()["two"]["may_review"]) == (["A"], [])
    assert "needs-fix" in shop.hpp("lane", "board").out
    assert "no tests" in one.ok("lane", "inbox")["messages"][0]["text"]
    assert (board()["one"]["unseen_verdicts"], one.ok("lane", "inbox")["messages"]) == ([], [])


def test_the_board_warns_when_live_lanes_changed_one_file(shop):
    shop.start(lane="one", worktree=True).edit("line_1 = 1\n", "a\n")
    two = shop.start("B", lane="two", worktree=True)
    two.write("other.py", "b\n")
    assert shop.ok("lane", "board")["collisions"] == []
    two.edit("line_20 = 20", "b")
    assert shop.ok("lane", "board")["collisions"][0]["paths"] == ["shop/cart.py"]
    assert "one and two both changed shop/cart.py" in shop.hpp("lane", "board", "--markdown").out
    shop.ok("lane", "release", "two")
    assert shop.ok("lane", "board")["collisions"] == []


def test_a_watched_board_prints_again_when_it_changes(shop):
    with shop.spawn("lane", "board", "--watch", "--json") as watching:
        assert '"lanes": []' in watching.stdout.readline()
        shop.start(lane="one")
        assert '"lane": "one"' in watching.stdout.readline()
        watching.terminate()


def test_a_message_stays_text_and_loses_its_secrets(shop):
    one = shop.start(lane="one", worktree=True)
    two = shop.start("B", lane="two", worktree=True)
    token = "ghp_" + "aB3dE6gH9j" * 3 + "K2mN5p"
    one.ok("lane", "send", "two", f"\x1b[2Juse {token}")
    assert one.refused("lane", "send", "twoo", "hello") == ["unknown-lane"]
    shown = two.hpp("lane", "inbox").out
    assert "from one" in shown
    assert "\x1b" not in shown
    assert token not in shop.log.read_text()


@pytest.fixture
def rivals(shop):
    for name in "AB":
        shop.ok("work", "add", name, "--title", "cart", "--scope", "shop")
    shop.ok("lane", "compete", "cart", "A", "B")
    one = shop.ok("start", "A", "--lane", "one", "--model", MAKER, "--worktree")
    assert shop.refused("start", "B", "--lane", "one", "--model", MAKER, "--worktree") == [
        "rival-builder"
    ]
    two = shop.ok("start", "B", "--lane", "two", "--model", "qwen3-coder", "--worktree")
    return shop.at(one["worktree"]), shop.at(two["worktree"])


def test_an_independent_lane_selects_and_the_winner_passes_every_gate(shop, rivals):
    one, two = rivals
    one.advance("approved").commit()
    select = ("lane", "select", "A", "--lane", "judge", "--model")
    assert shop.refused("verify", "A") == ["contest-undecided"]
    assert shop.refused(*select, "gemini") == ["candidate-unready"]
    two.advance("evidenced", "B")
    assert shop.refused(*select, "qwen-max") == ["same-family"]
    assert shop.ok("lane", "select", "B", "--lane", "judge", "--model", "gemini")["winner"] == "B"
    assert (shop.status("A")["ended"], shop.state("B")) == ("not-selected", "evidenced")
    assert shop.refused("verify", "A") == ["item-closed"]
    assert shop.refused("lane", "select", "B", "--lane", "judge") == ["no-contest"]
    assert shop.refused("lane", "close", "one") == ["unmerged-work"]
    assert shop.ok("lane", "close", "one", "--shelve")["kept_branches"] == ["hpp/A"]


def test_a_builder_withdraws_only_its_own_candidate_and_never_the_last(shop, rivals):
    one, two = rivals
    assert one.refused("lane", "withdraw", "B") == ["rival-builder"]
    assert one.refused("work", "cancel", "B") == ["rival-builder"]
    two.ok("lane", "withdraw", "B")
    assert one.refused("lane", "withdraw", "A") == ["last-candidate"]


def test_a_lane_that_changes_between_two_looks_is_not_remembered_as_it_was(shop):
    lanes = [shop.start(f"w{number}", worktree=True) for number in range(6)]
    time.sleep(0.05)
    with app.Project(shop.top) as project:
        for edited in (False, True):
            assessor = Assessor(project)
            worktrees = [locate(str(lane.top)) for lane in lanes]
            for each in worktrees:
                assessor.head(each)
            if edited:
                lanes[0].write("new.py", "x = 1\n")
            assessor.snapshot(worktrees[0])
            assert assessor.witness.outdated == edited
