import os
import pty
import select
import shutil
import subprocess

import pytest

from hpp.cli.commands import COMMANDS
from tests.shop import wait_for

# What is typed before the tab, and the line after it.
TYPED = {
    "hpp retr": "hpp retrieval",
    "hpp status ca": "hpp status cart",
    "hpp review cart --lane=fi": "hpp review cart --lane=first",
    "hpp work import READ": "hpp work import README.md",
}


@pytest.fixture
def busy(shop):
    shop.start("cart", lane="first")
    return shop


def test_candidates_come_from_the_parsers_and_the_log(busy, tmp_path):
    def complete(line, where=busy):
        return where.ok("completion", "bash", f"--line={line}")["candidates"]

    assert complete("hpp ") == sorted(COMMANDS)
    assert complete("A=1 hpp map ") == ["agent", "context", "lane", "monitor"]
    assert complete("hpp graph --json --vi") == ["--view"]
    assert complete("hpp graph --view c") == ["capability", "code"]
    assert complete("hpp work add x --title 'a --b' --after 'c") == ["cart"]
    assert complete("hpp lane compete name cart ") == ["cart"]
    assert complete("hpp lane close ") == complete("hpp lane send ") == ["first"]
    assert complete("hpp map lane ") == [":files"]
    assert complete("hpp work add x --title ") == complete("hpp nonsense ") == []
    assert complete("hpp status ", busy.at(tmp_path)) == []


def typed_into(shop, argv, setup):
    """Press tab in a real shell on a terminal. Each completed line is then written to a file."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    env = {**os.environ, "TERM": "dumb" if "fish" in argv[0] else "xterm"}
    lines = shop.top.parent / "lines"
    lines.touch()

    def finished(count):
        while select.select([ours], [], [], 0)[0]:
            os.read(ours, 65536)
        return len(lines.read_text().splitlines()) == count

    shell = subprocess.Popen(["setsid", "--ctty", *argv], cwd=shop.top, env=env, **streams)
    try:
        keys = [f"{setup}; echo >> ../lines\n", *(f"{x}\t >> ../lines\x01echo \n" for x in TYPED)]
        for count, pressed in enumerate(keys, 1):
            os.write(ours, pressed.encode())
            wait_for(lambda count=count: finished(count))
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)
    return lines.read_text().splitlines()[1:]


needs_setsid = pytest.mark.skipif(not shutil.which("setsid"), reason="needs setsid")


@needs_setsid
def test_tab_in_bash(busy):
    setup = 'eval "$(hpp completion bash)"'
    assert typed_into(busy, ["bash", "--norc", "-i"], setup) == list(TYPED.values())


ZSH = "bindkey -e; autoload -U compinit; "


@pytest.mark.slow
@needs_setsid
@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("zsh -f", ZSH + 'compinit -uD; eval "$(hpp completion zsh)"'),
        ("zsh -f", ZSH + "hpp completion zsh > ~/_hpp; fpath+=~; compinit -uD"),
        ("fish --no-config", "hpp completion fish | source"),
    ],
)
def test_tab_in_other_shells(busy, outer_environment, shell, setup):
    name, flag = shell.split()
    program = shutil.which(name, path=outer_environment["PATH"])
    assert program, f"install {name} first: apt-get install zsh fish"
    assert typed_into(busy, [program, flag, "-i"], setup) == list(TYPED.values())
