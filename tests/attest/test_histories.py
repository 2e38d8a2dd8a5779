"""Seeded histories of an honest team, in real git. Each passes, until one byte is added."""

import random
import subprocess

import pytest

from tests.attest.team import changed, judged

pytestmark = pytest.mark.slow


class History:
    def __init__(self, team, seed):
        self.team, self.home, self.random = team, team.home, random.Random(seed)
        self.branches, self.count = [], 0

    def tries(self, *args):
        """False, with nothing changed, if git meets a conflict."""
        done = subprocess.run(["git", *args], cwd=self.home.top, capture_output=True)
        if done.returncode:
            self.home.git(*(("rebase", "--abort") if args[0] == "rebase" else ("reset", "--hard")))
        return not done.returncode

    def work(self):
        self.count += 1
        name, base = f"W{self.count}", self.home.git("rev-parse", "HEAD")
        for part in range(self.random.randint(1, 2)):
            places = [1, 2, 6, 10, 14, 18, "README.md", f"{name}.py", f"lib/{name}.py"]
            changed(self.home, dict.fromkeys(self.random.sample(places, 2), f"{name}_{part}"))
        self.team.sign(name, base)

    def step(self):
        choose, home = self.random.choice, self.home
        deed = choose(["begin", "begin", "stack", "update", "combine", "land", "land"])
        if deed == "begin" or not self.branches:
            self.branches.append(f"b{self.count}")
            self.team.branch(self.branches[-1], choose(["main", "main", *self.branches[:-1]]))
            self.work()
            return
        branch = choose(self.branches)
        home.git("switch", "-q", branch)
        if deed == "stack":
            self.work()
        elif deed == "update":
            self.tries(*choose([("rebase",), ("merge", "--no-edit")]), "main")
        elif deed == "combine":
            self.tries("merge", "--no-edit", choose(self.branches))
        else:
            self.land(branch, choose(["--no-ff", "--squash", "--ff"]))

    def land(self, branch, how):
        home = self.home
        home.git("switch", "-q", "--detach", "main")
        if not self.tries("merge", "--no-edit", how, branch):
            return
        home.commit()
        assert judged(home, f"main..{branch}")["unmet"] == []
        home.git("branch", "-f", "main")
        self.branches.remove(branch)


@pytest.mark.parametrize("seed", range(25))
def test_an_honest_history_passes(team, seed):
    first, history = team.home.git("rev-parse", "HEAD"), History(team, seed)
    for _ in range(25):
        history.step()
    team.branch("whole")
    assert judged(team.home, f"{first}..HEAD")["unmet"] == []
    team.home.write("shop/cart.py", team.home.read("shop/cart.py") + "#")
    team.home.commit()
    assert "shop/cart.py" in judged(team.home, f"{first}..HEAD")["uncovered"]
