"""The whole loop in a scratch repository, through the real commands as real processes."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hpp.attest import keys
from hpp.cli import demo_shop as shop
from hpp.cli import screen
from hpp.cli.parsing import Arguments, Parser
from hpp.cli.replies import FAILED, Reply
from hpp.errors import refuse

_GIT_CONFIG = "[user]\nname = Demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n"


def define_demo(parser: Parser) -> None:
    parser.runs(_demo, "hpp demo").flag("--keep", "leave the scratch repository to look around in")


class _Surprise(Exception):
    """A command did not end as the story needs, so the rest would mean nothing."""


class _Stage:
    """Its own HOME and PATH keep the user's keys, git config and agents out of reach."""

    def __init__(self, folder: Path, quiet: bool) -> None:
        self.top, self.steps, self._quiet = folder / "shop", list[dict[str, object]](), quiet
        programs = folder / "bin"
        for each in (self.top / "agents", programs):
            each.mkdir(parents=True)
        for name in ("git", "sh", "env"):
            if not (found := shutil.which(name)):
                raise refuse("git-missing", f"{name} is not on PATH", "hpp doctor")
            (programs / name).symlink_to(found)
        for name, words in (("python", ""), ("hpp", "-P -m hpp")):
            (programs / name).write_text(
                f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"\n'
            )
            (programs / name).chmod(0o755)
        (folder / ".gitconfig").write_text(_GIT_CONFIG)
        keys.create(folder / ".config/hpp/keys/approver", "")
        inherited = {n: v for n, v in os.environ.items() if n in ("PYTHONPATH", "LD_LIBRARY_PATH")}
        own = {"HOME": str(folder), "PATH": str(programs), "GIT_CONFIG_NOSYSTEM": "1"}
        self._environment = inherited | own | {"LANG": "C.UTF-8"}

    def say(self, words: str) -> None:
        self._show(f"\n\x1b[1m# {words}\x1b[0m" if screen()[1] else f"\n# {words}")

    def write(self, name: str, content: str) -> None:
        (self.top / name).write_text(content)

    def do(self, command: str, code: int = 0, *, says: str = "", shown: bool = True) -> None:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=self.top,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        expected = done.returncode == code and says in done.stdout
        self.steps.append({"command": command, "exit_code": done.returncode, "output": done.stdout})
        if shown or not expected:
            indented = "".join(f"  {line}\n" for line in done.stdout.splitlines() if line)
            self._show(f"$ {command}\n{indented}".rstrip())
        if not expected:
            raise _Surprise(f"`{command}` should have exited with {code}, saying {says!r}")

    def _show(self, words: str) -> None:
        if not self._quiet:
            print(words, flush=True)


def _demo(given: Arguments) -> Reply:
    folder = Path(tempfile.mkdtemp(prefix="hpp-demo-")).resolve()
    try:
        stage, problem = _Stage(folder, quiet=given.json), None
        try:
            for act in (_set_up, _by_hand, _with_agents):
                act(stage)
        except _Surprise as surprise:
            problem = str(surprise)
    finally:
        if not given.keep:
            shutil.rmtree(folder, ignore_errors=True)
    kept = str(stage.top) if given.keep else None
    ending = problem or "Three items are verified. In your own repository, start with `hpp init`."
    words = f"\n{ending}" + (f"\nThe scratch repository is {kept}" if kept else "")
    result = {"ok": not problem, "problem": problem, "steps": stage.steps, "kept": kept}
    return Reply(result, words, FAILED if problem else 0)


def _set_up(stage: _Stage) -> None:
    stage.say("A small shop with real tests, in a scratch repository with a throw-away key.")
    stage.write("cart.py", shop.CART)
    stage.write("test_cart.py", shop.CART_TESTS)
    stage.write("agents/maker.py", shop.MAKER)
    stage.write("agents/checker.py", shop.CHECKER)
    stage.write("hpp.toml", f'target = "main"\n{shop.AGENTS}')
    stage.do("git init -q && git add -A && git commit -qm 'Open the shop'", shown=False)
    key = "../.config/hpp/keys/approver.pub"
    stage.do(f"hpp init --apply --yes --check 'tests=python -m unittest -q' --approver me={key}")
    stage.do("git add -A && git commit -qm 'Set up hpp'")


def _by_hand(stage: _Stage) -> None:
    stage.say("Claude takes an item.")
    stage.do("hpp work add discount --title 'Give a percentage off' --scope '*.py'")
    stage.do("hpp start discount --model claude-opus-4-1")
    stage.say("It says that it is done. hpp runs the tests itself, and they fail.")
    stage.write("test_discount.py", shop.DISCOUNT_TESTS)
    stage.write("cart.py", shop.CART + shop.WRONG_DISCOUNT)
    stage.do("hpp evidence run discount", 1, says="the check tests failed")
    stage.say("It mends the bug.")
    stage.write("cart.py", shop.CART + shop.DISCOUNT)
    stage.do("hpp evidence run discount")
    stage.say("Another Claude model may not check the work. A model of another family may.")
    review = "hpp review discount --lane second --model"
    stage.do(f"{review} claude-sonnet-4-5 --verdict pass", 2, says="same-family")
    stage.do(f"{review} gpt-5", says="+def discounted")
    stage.do(f"{review} gpt-5 --verdict pass")
    stage.say("A person signs these very bytes.")
    stage.do("hpp approve discount --yes")
    stage.say("One more edit after the approval, and the item cannot be closed.")
    stage.write("cart.py", shop.CART + shop.DISCOUNT.replace("100 -", "100 +"))
    stage.do("git add -A && git commit -qm 'Give a percentage off'")
    stage.do("hpp status", says="changed since it was approved")
    stage.do("hpp verify discount", 2, says="not-approved")
    stage.say("With the edit undone, the approval holds again.")
    stage.write("cart.py", shop.CART + shop.DISCOUNT)
    stage.do("git commit -qa --amend --no-edit")
    stage.do("hpp verify discount", says="is verified")


def _with_agents(stage: _Stage) -> None:
    stage.say("hpp can drive the agents too. These two are scripts, and the log says so.")
    stage.write("../spec.md", shop.SPEC)
    stage.do("hpp run ../spec.md", says="scripted-checker failed it")
    stage.say("One approval signs the stack, and one command lands it.")
    stage.do("hpp approve --yes", says="stands in for a model")
    stage.do("hpp lane merge --all", says="landed tax, receipt")
    stage.do("hpp status --all --require verified")
    stage.do("hpp event verify", says="intact")
