"""A real repository with a small project in it, driven through hpp's command line."""

import contextlib
import io
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from hpp.attest import keys
from hpp.cli.dispatch import dispatch

# The check passes unless a file says BROKEN. It is a shell script because pytest starts slowly.
CHECK = "if grep -rn --include='*.py' BROKEN .; then exit 1; fi; echo all well\n"
CART = "".join(f"line_{number} = {number}\n" for number in range(1, 21))

MAKER = "claude-opus-4-1"
CHECKER = "gpt-5"
CLAUDE = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": "one"}
CODEX = {"CODEX_THREAD_ID": "two"}


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def codes(self):
        return [each["code"] for each in self.json["unmet"]]


@contextlib.contextmanager
def environment(extra):
    before = dict(os.environ)
    os.environ.update(extra or {})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


class Shop:
    """One worktree. `at` gives another worktree of the same repository."""

    def __init__(self, top, key):
        self.top, self.key = Path(top), Path(key)

    @classmethod
    def create(cls, folder, *, config="", check="sh check.sh", files=None, init=True):
        shop = cls(folder / "shop", folder / "key")
        shop.top.mkdir(parents=True)
        public = keys.create(shop.key, "")
        shop.git("init", "-q")
        start = {"check.sh": CHECK, "shop/cart.py": CART, "README.md": "A shop\n"}
        for path, content in (start | (files or {})).items():
            shop.write(path, content)
        if init:
            rules = f'[checks.tests]\nrun = {json.dumps(check)}\n[approvers]\nme = "{public}"\n'
            shop.write("hpp.toml", f'target = "main"\n{rules}{config}')
        shop.commit("Open the shop")
        if init:
            shop.ok("init", "--apply", "--yes", "--no-trial")
        return shop

    def at(self, folder):
        return Shop(folder, self.key)

    @property
    def store(self):
        return Path(self.git("rev-parse", "--path-format=absolute", "--git-common-dir")) / "hpp"

    @property
    def log(self):
        return self.store / "events.jsonl"

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.top, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout.strip()

    def write(self, path, content):
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        (self.top / path).write_text(content)

    def read(self, path):
        return (self.top / path).read_text()

    def edit(self, old, new, path="shop/cart.py"):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def hpp(self, *args, env=None):
        """Run a command in this process, which is quicker than `spawn` and otherwise the same."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.top),
            environment({"HPP_DEBUG": "1", **(env or {})}),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            try:
                code = dispatch([str(each) for each in args])
            except SystemExit as exit:
                code = exit.code
        return Result(code, out.getvalue(), err.getvalue())

    def spawn(self, *args, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "text": True, **options}
        return subprocess.Popen(
            [sys.executable, "-m", "hpp", *map(str, args)],
            cwd=self.top,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **options,
        )

    def process(self, *args, env=None, input=""):
        running = self.spawn(*args, env=env, stdin=subprocess.PIPE, start_new_session=True)
        out, err = running.communicate(input, timeout=120)
        return Result(running.returncode, out, err)

    def ok(self, *args, env=None):
        result = self.hpp(*args, "--json", env=env)
        assert result.code == 0, result
        return result.json

    def refused(self, *args, env=None):
        """The codes of a refusal, which must leave the log as it was."""
        before = self.log.read_bytes() if self.log.exists() else b""
        result = self.hpp(*args, "--json", env=env)
        assert result.code == 2, result
        assert (self.log.read_bytes() if self.log.exists() else b"") == before
        return result.codes

    def fails(self, *args, env=None):
        """The unmet codes of a measurement that ran and did not pass."""
        result = self.hpp(*args, "--json", env=env)
        assert result.code == 1, result
        return result.codes

    def follow(self, command):
        """Run a printed `next` as a shell would."""
        if command.startswith("hpp ") and "&&" not in command:
            return self.ok(*shlex.split(command)[1:])
        return subprocess.run(["sh", "-c", command], cwd=self.top, check=True, capture_output=True)

    def status(self, item="A"):
        return self.ok("status", item)

    def state(self, item="A"):
        return self.status(item)["state"]

    def events(self, *args):
        return self.ok("event", "list", *args)["events"]

    def start(self, item="A", *spec, model=MAKER, lane=None, worktree=False, env=None):
        """Add and start an item. Returns its worktree."""
        self.ok("work", "add", item, "--title", f"Do {item}", *spec)
        flags = [*(["--lane", lane] if lane else []), *(["--worktree"] if worktree else [])]
        return self.at(self.ok("start", item, "--model", model, *flags, env=env)["worktree"])

    def judge(self, verdict="pass", item="A", *more, lane="checker", model=CHECKER, env=None):
        who = ("--lane", lane, "--model", model)
        self.ok("review", item, *who, env=env)
        return self.ok("review", item, *who, "--verdict", verdict, *more, env=env)

    def approve(self, *args):
        return self.ok("approve", *args, "--key", self.key, "--yes")

    def advance(self, state, item="A"):
        """Take a started item to a state, doing some work if it has none."""
        if any(each["code"] == "empty-change" for each in self.status(item)["unmet"]):
            self.write(f"shop/{item.lower()}.py", f"{item.lower()} = 1\n")
        steps = {
            "evidenced": lambda: self.ok("evidence", "run", item),
            "checked": lambda: self.judge("pass", item),
            "approved": lambda: self.approve(item),
            "verified": lambda: (
                self.git("status", "-s") and self.commit(),
                self.ok("verify", item),
            ),
        }
        for reached, step in steps.items():
            step()
            if reached == state:
                break
        assert self.state(item) == state
        return self
