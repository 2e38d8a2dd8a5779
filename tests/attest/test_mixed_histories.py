"""Seeded histories in real git, with honest work, replays and unsigned edits mixed.

Every edit writes a value of its own into a slot: a line with room around it, or a whole file. So
the oracle can tell from values alone who wrote what a range brings, and whether it landed before.
"""

import random
import subprocess
from dataclasses import dataclass

import pytest

from tests.attest.team import Team, follow_signing, judged
from tests.attest.test_approvers import TWO

pytestmark = pytest.mark.slow

LINED = ("a.txt", "lib/b.txt", "pay/c.txt")
TEXT = "".join(f"{number}\n" for number in range(12))
SLOTS = [(path, line) for path in LINED for line in (1, 5, 9)]
SLOTS += [(path, None) for path in ("d", "e", "f", "lib/g", "lib/h", "pay/i")]
RULES = ("hpp.toml", None)


@dataclass(eq=False)
class Work:
    name: str
    base: str
    commit: str
    # What each slot was and became.
    edits: dict
    keys: set
    has_landed: bool = False
    # It has landed, and the target has held a value of its own.
    is_spent: bool = False

    def is_approved(self, approvers):
        needs_two = any(path.startswith("pay") or path == RULES[0] for path, _ in self.edits)
        return len(self.keys & approvers) > needs_two


class History:
    def __init__(self, folder, seed):
        self.team = Team(folder, "bob", rules=TWO, files=dict.fromkeys(LINED, TEXT))
        self.home, self.random = self.team.home, random.Random(seed)
        self.works, self.branches, self.closed, self.told = [], {}, [], []
        self.main = [self.home.git("rev-parse", "main")]
        self.states, self.count = {}, 0

    def git(self, *args):
        """None, with nothing changed, if git meets a conflict."""
        done = subprocess.run(["git", *args], cwd=self.home.top, capture_output=True, text=True)
        if done.returncode:
            self.home.git(*(("rebase", "--abort") if args[0] == "rebase" else ("reset", "--hard")))
        return None if done.returncode else self.home.git("rev-parse", "HEAD")

    def state(self, commit):
        """The values of a commit, which is checked out when it is first asked about."""
        if commit not in self.states:
            self.states[commit] = state = {}
            for path, line in [*SLOTS, RULES]:
                text = self.home.read(path) if (self.home.top / path).exists() else None
                state[path, line] = text if line is None else text.splitlines()[line]
        return self.states[commit]

    def write(self, values):
        for (path, line), value in values.items():
            if line is not None:
                lines = self.home.read(path).splitlines()
                self.home.write(path, "\n".join([*lines[:line], value, *lines[line + 1 :], ""]))
            elif value is None:
                (self.home.top / path).unlink(missing_ok=True)
            else:
                self.home.write(path, value)

    def work(self, held, values, keys=None):
        name, base = f"W{len(self.works)}", self.home.git("rev-parse", "HEAD")
        before = self.state(base)
        self.write(values)
        commit = self.home.commit(name)
        edits = {s: (before[s], new) for s, new in self.state(commit).items() if new != before[s]}
        if keys is None:
            keys = self.random.choice([["me", "bob"]] * 20 + [["me"], ["bob", "cat"], ["eve"], []])
        for key in keys if edits else ():
            if RULES in edits:
                follow_signing(self.home, "hpp attest sign hpp.toml", self.team.key(key))
            else:
                self.team.sign(name, base, key=key)
        held.append(Work(name, base, commit, edits, set(keys)))
        self.works.append(held[-1])
        self.told.append(f"  {name} by {keys}: {edits}")

    def fresh(self):
        slots = self.random.sample(SLOTS, self.random.randint(1, 3))
        return {slot: f"W{len(self.works)} {slot[0]}" for slot in slots}

    def undoing(self, works):
        """All or part of one of these, and sometimes a new edit with it."""
        edits = self.random.choice(works).edits
        old = {s: was for s, (was, _) in edits.items() if s != RULES and self.random.random() < 0.7}
        return (self.fresh() if self.random.random() < 0.3 else {}) | old

    def open(self, start, held):
        self.count += 1
        self.team.branch(name := f"b{self.count}", start)
        self.branches[name] = list(held)
        self.told.append(f"{name} from {start}")
        return name

    def step(self):
        choose = self.random.choice
        deed = choose([self.begin, self.go_on, self.replay, self.revert] * 3 + [self.amend])
        if not (self.branches and self.closed):
            deed = self.begin
        deed()

    def begin(self):
        name = self.open("main", [])
        self.work(self.branches[name], self.fresh())
        self.build(name, self.random.randint(0, 3))

    def go_on(self):
        self.home.git("switch", "-q", name := self.random.choice(list(self.branches)))
        self.build(name, self.random.randint(0, 2))

    def amend(self):
        name, rules = self.open("main", []), self.home.read(RULES[0])
        if "cat =" not in rules:
            rules = rules.replace("[approvers]\n", f"[approvers]\n{self.team.line('cat')}")
            keys = self.random.choice([["me", "bob"]] * 3 + [["me"], []])
            self.work(self.branches[name], {RULES: rules}, keys)
        self.work(self.branches[name], self.fresh())
        self.build(name, 0)

    def revert(self, before=None):
        before = before or self.random.choice(self.closed[-3:])[2]
        name = self.open("main", [])
        self.work(self.branches[name], before, ["me", "bob"])
        self.judge(name, lands=self.random.random() < 0.8)

    def replay(self):
        start, held, before = self.random.choice(self.closed[-3:])
        if self.random.random() < 0.8:
            self.revert(before)
        for tip in {start: held, **{w.commit: held[:at] for at, w in enumerate(held, 1)}}.items():
            name = self.open(*tip)
            self.squash(self.home.git("merge-base", "main", held[0].base))
            self.judge(name, lands=False)
            self.branches.pop(name, None)

    def squash(self, onto):
        """The same bytes in a new commit, which git does not know to have been merged."""
        self.home.git("reset", "-q", "--soft", onto)
        self.home.commit(f"Squashed {len(self.told)}")

    def build(self, name, deeds):
        choose, held = self.random.choice, self.branches[name]
        for _ in range(deeds):
            deed = choose(["stack", "undo", "undo", "undo", "fork", "update", "combine", "squash"])
            self.told.append(f"  {deed}")
            if deed in ("stack", "undo"):
                self.work(held, self.fresh() if deed == "stack" else self.undoing(held[-2:]))
            elif deed == "fork":
                self.open("HEAD", held)
                self.home.git("switch", "-q", name)
            elif deed == "update":
                self.git(*choose([("rebase",), ("merge", "--no-edit")]), "main")
            elif deed == "squash":
                self.squash(self.home.git("merge-base", "main", "HEAD"))
            elif self.git("merge", "--no-edit", other := choose(list(self.branches))):
                held += [each for each in self.branches[other] if each not in held]
        self.judge(name, lands=self.random.random() < 0.6)

    def judge(self, name, lands):
        home, held, base = self.home, self.branches[name], self.main[-1]
        self.told.append(f"judging {name} {[each.name for each in held]}")
        home.git("switch", "-q", "--detach", "main")
        before, how = self.state(base), self.random.choice(["--no-ff", "--squash", "--squash"])
        if not self.git("merge", "--no-edit", how, name):
            self.verdict(name)
            del self.branches[name]
            return
        merged = home.commit("Land") if how == "--squash" else home.git("rev-parse", "HEAD")
        brought = {s: new for s, new in self.state(merged).items() if new != before[s]}
        expected, found = self.expected(held, brought, self.state(merged)), self.verdict(name)
        self.told.append(f"  expected {expected}, found {found.codes}")
        assert expected in (None, found["valid"]), "\n".join(self.told)
        if lands and found["valid"]:
            self.told.append(f"  landed {how} {brought}")
            self.land(name, merged, brought)
        elif lands:
            del self.branches[name]

    def verdict(self, name):
        return judged(self.home, f"main..{name}", "--no-rebase")

    def land(self, name, merged, brought):
        self.home.git("branch", "-f", "main")
        held, before = self.branches.pop(name), self.states[self.main[-1]]
        self.main.append(merged)
        for work in held:
            work.has_landed = True
            work.is_spent |= any(self.writers(*each) == [work] for each in brought.items())
        if undone := {slot: before[slot] for slot in brought if slot != RULES}:
            self.closed.append((name, held, undone))

    def writers(self, slot, value):
        return [each for each in self.works if slot in each.edits and each.edits[slot][1] == value]

    def expected(self, held, brought, after):
        """False if a value has no approval left, True for plainly honest work, or else None."""
        approvers = {"me", "bob", *(["cat"] if "cat =" in after[RULES] else [])}
        for slot, value in brought.items():
            if not any(
                w.is_approved(approvers) and not w.is_spent for w in self.writers(slot, value)
            ):
                return False
        slots = {slot for each in held for slot in each.edits}
        if any(each.has_landed or not each.is_approved(approvers) for each in held):
            return None
        # The target has left these slots alone, and each edit follows from the one before.
        fork = self.home.git("merge-base", "--octopus", "main", *(each.base for each in held))
        since = self.main[self.main.index(fork) :] if fork in self.main else []
        values = {slot: {self.states[each][slot] for each in since} for slot in slots}
        for slot, (old, new) in (edit for each in held for edit in each.edits.items()):
            if values[slot] != {old}:
                return None
            values[slot] = {new}
        return all(values[slot] == {after[slot]} for slot in slots) or None


@pytest.mark.parametrize("seed", range(20))
def test_verdicts_agree_with_the_oracle(tmp_path, seed):
    history = History(tmp_path, seed)
    for _ in range(20):
        history.step()
