"""hpp is killed before a step of a command. The same command, run again, must finish the job.

A git that hpp had started runs to its end, as it does when only hpp is killed.
"""

import random

import pytest

from tests.shop import MAKER, Shop
from tests.store.rig import crash, saved


def starting(shop):
    shop.ok("work", "add", "A", "--title", "A")

    def done():
        lane = shop.at(shop.status()["worktree"])
        assert lane.read("shop/cart.py") == shop.read("shop/cart.py")
        assert (lane.git("status", "-s"), shop.status()["interrupted"]) == ("", None)
        assert len(shop.git("worktree", "list").splitlines()) == 2
        assert "locked" not in shop.git("worktree", "list")

    return ("start", "A", "--model", MAKER, "--lane", "one", "--worktree"), done


def checkpointing(shop):
    lane = shop.start(lane="one", worktree=True)
    lane.write("shop/a.py", "a = 1\n")

    def done():
        assert shop.git("show", "refs/hpp/checkpoints/A:shop/a.py") == "a = 1"
        assert (lane.git("status", "-s"), shop.state()) == ("?? shop/a.py", "evidenced")

    return ("lane", "checkpoint", "A"), done


def verifying(shop):
    commit = shop.start(lane="one", worktree=True).advance("approved").commit()

    def done():
        assert (shop.state(), shop.git("rev-parse", "refs/hpp/verified/A")) == ("verified", commit)

    return ("verify", "A"), done


def merging(shop):
    shop.start(lane="one", worktree=True).advance("verified")
    shop.write("README.md", "The target moved\n")
    shop.commit()

    def done():
        # Killed after the target moved, it is found there like work that was merged elsewhere.
        assert shop.status()["merged"] in shop.git("rev-parse", "main", "main^2").split()
        assert (shop.read("shop/a.py"), shop.git("status", "-s")) == ("a = 1\n", "")
        assert len(shop.git("rev-list", "--merges", "main").split()) == 1
        assert len(shop.git("worktree", "list").splitlines()) == 2

    return ("lane", "merge", "A"), done


def closing(shop):
    lane = shop.start(lane="one", worktree=True).advance("verified")
    shop.ok("lane", "merge", "A")

    def done():
        assert (lane.top.exists(), shop.git("branch", "--list", "hpp/*")) == (False, "")
        assert shop.read("shop/a.py") == "a = 1\n"

    return ("lane", "close", "one"), done


def shelving(shop):
    lane = shop.start(lane="one", worktree=True)
    lane.write("shop/a.py", "a = 1\n")

    def done():
        assert shop.git("show", "refs/hpp/checkpoints/A:shop/a.py") == "a = 1"
        assert not lane.top.exists()

    return ("lane", "close", "one", "--shelve"), done


@pytest.mark.parametrize("sample", [3, pytest.param(None, marks=pytest.mark.slow)])
@pytest.mark.parametrize("effect", [starting, checkpointing, verifying, merging, closing, shelving])
def test_a_crash_at_a_step_of_a_git_effect(tmp_path, monkeypatch, effect, sample):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    shop = Shop.create(tmp_path / "all")
    command, done = effect(shop)
    restore = saved(tmp_path / "all")
    # Once here first, so that imports are not among the steps.
    shop.ok(*command)
    done()
    restore()
    steps = range(1, crash(0, lambda: shop.ok(*command)) + 1)
    for step in random.Random(0).sample(steps, sample) if sample else steps:
        restore()
        print(f"step {step} of {len(steps)}")
        crash(step, lambda: shop.ok(*command))
        shop.ok("resume")
        shop.ok(*command)
        done()
        assert shop.ok("event", "verify")["status"] == "intact"
        shop.git("fsck", "--connectivity-only")
