"""The manual, followed word for word by someone at a terminal."""

import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from hpp.app import api
from hpp.attest import keys
from hpp.cli.commands import COMMANDS
from hpp.cli.dispatch import parser_for
from tests.shop import Shop
from tools import reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FILES = {
    "shop/__init__.py": "",
    "tests/test_shop.py": "def test_it_opens():\n    import shop\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
}
# Plugins would take most of the time of each check.
BARE_PYTEST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
ANSWERS = {rb"\[[yY]/[nN]\] $": b"y\n", rb"(?i)(passphrase|again)[^\n]*: $": b"open sesame\n"}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def pages_with(language):
    found = [page for page in PAGES[1:] if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


def at_a_terminal(script, folder):
    """Runs a script, says yes to every question, and gives a passphrase where one is asked for."""
    near, far = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", "--wait", "bash", "-euxc", script],
        cwd=folder,
        env={**os.environ, **BARE_PYTEST},
        **dict.fromkeys(("stdin", "stdout", "stderr"), far),
    )
    os.close(far)
    screen = b""
    # The shell is waited for before its terminal closes, which would hang it up.
    with open(near, "r+b", buffering=0) as terminal, shell, suppress(OSError):
        while chunk := terminal.read(65536):
            screen += chunk
            for question, answer in ANSWERS.items():
                if re.search(question, screen[-200:]):
                    terminal.write(answer)
    return shell.wait(), screen.decode()


def project(folder, init):
    shop = Shop.create(folder, check="pytest -q", files=FILES, init=init)
    if init:
        keys.folder().mkdir(parents=True)
        for suffix in ("", ".pub"):
            os.link(f"{shop.key}{suffix}", keys.folder() / f"me{suffix}")
    return shop


@pages_with("sh")
def test_the_commands_of_a_page_run_in_order(page, tmp_path):
    shop = project(tmp_path, init=page.name != "getting-started.md")
    code, screen = at_a_terminal("".join(blocks(page, "sh")), shop.top)
    assert code == 0, screen[-1500:]


@pages_with("python")
def test_the_python_of_a_page_runs(page, tmp_path):
    program = "".join(blocks(page, "python"))
    shop, env = project(tmp_path, init=True), {**os.environ, **BARE_PYTEST}
    subprocess.run([sys.executable, "-c", program], cwd=shop.top, env=env, check=True)


def unknown_words(line):
    """The command or the flags in a line that hpp does not have. Values are not judged."""
    name, *words = line.split()[1:]
    if not re.fullmatch(r"[a-z]+", name):
        return []
    if name not in COMMANDS:
        return [name]
    parser = parser_for(name)
    while parser.children and words and re.fullmatch(r"[a-z-]+", words[0]) and words[0][0] != "-":
        if words[0] not in parser.children:
            return [] if parser.get_default("run") else words[:1]
        parser = parser.children[words.pop(0)]
    flags = re.findall(r"(?<![\w-])--[a-z-]+", re.sub(r"'.*?'|\".*?\"", "", " ".join(words)))
    known = [parser, *parser.children.values()]
    return [flag for flag in flags if all(flag not in p._option_string_actions for p in known)]


def test_a_wrong_command_or_flag_would_be_noticed():
    assert unknown_words("hpp lane merge ID --all") == []
    assert unknown_words("hpp lane land ID") == ["land"]
    assert unknown_words("hpp lane merge ID --every") == ["--every"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_link_on_a_page_exists(page):
    words = page.read_text()
    fenced = "".join(block for kind in ("sh", "console") for block in blocks(page, kind))
    lines = re.findall(r"(?m)^(?:\$ )?(hpp [^#|&;\n]+)", fenced)
    lines += re.findall(r"`(hpp [^`|&;]+)`", words)
    assert {line: wrong for line in lines if (wrong := unknown_words(line))} == {}
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", words):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_command_that_a_message_offers_exists():
    source = "".join(path.read_text() for path in (ROOT / "hpp").rglob("*.py"))
    offered = re.findall(r"(?:, |return |= )f?\"(hpp [a-z][^\"&|\n]*)\"[,)\n]", source)
    commands = [line for line in offered if line.split()[1] in COMMANDS]
    assert len(commands) > 100
    assert {line: wrong for line in commands if (wrong := unknown_words(line))} == {}


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_the_command_reference_is_up_to_date():
    assert reference.PAGE.read_text() == reference.page(), "run python -m tools.reference"


def test_every_command_has_an_example_that_parses():
    for parser in reference.leaves():
        line = re.search(r"hpp [^<>|)]*", parser.example)[0]
        name, *words = shlex.split(line)[1:]
        assert parser_for(name).parse_args(words).parser.prog.startswith(parser.prog)


def test_the_python_page_names_every_export():
    table = (ROOT / "docs/python.md").read_text().partition("| Subject |")[2]
    assert set(re.findall(r"`(\w+)`", table)) == {name for name in vars(api) if name[0] != "_"}
