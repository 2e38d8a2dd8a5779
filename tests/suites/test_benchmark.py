"""`hpp benchmark`, whole, and in copies of the source in which something is wrong."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest
from hpp.data.benchmark.control import discover
from junitparser import JUnitXml

from tests.shop import CLAUDE, CODEX, Shop, wait_for
from tools import guards, prove

ONE = "benchmark", "-k", 1, "--only"

ODD_CONTROLS = """
import os, time
from hpp.errors import refuse
from .. import stages
from ..control import control

def declare(function):
    return control("wanted", at=stages.nothing)(function)

def sound(wrong):
    if wrong:
        raise refuse("wanted", "no", "")

@declare
def holds(repo, wrong):
    sound(wrong)

@declare
def lets_through(repo, wrong):
    pass

@declare
def other_code(repo, wrong):
    if wrong:
        raise refuse("other", "a | <b>\\x1b[2J", "")

@declare
def refuses_both(repo, wrong):
    sound(True)

@declare
def refused_in_set_up(repo, wrong):
    repo.given(lambda: sound(wrong))

@declare
def crashes(repo, wrong):
    sound(wrong)
    1 / 0

@declare
def flaky(repo, wrong):
    try:
        os.mkdir(repo.folder.parent / f"once-{wrong}")
    except FileExistsError:
        sound(wrong)

@stages.stage(stages.nothing)
def unreachable(repo):
    sound(True)

@control("wanted", at=unreachable)
def no_stage(repo, wrong):
    sound(wrong)
"""


@pytest.fixture
def nowhere(tmp_path):
    return Shop(tmp_path, "")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    prove.copy_source(folder := tmp_path_factory.mktemp("source"))
    (folder / "benchmark/controls/odd.py").write_text(ODD_CONTROLS)
    (folder / "benchmark/controls/fatal.py").write_text(
        "import os, time\nfrom .odd import declare\n"
        "@declare\ndef dies(repo, wrong): os._exit(9)\n"
        "@declare\ndef hangs(repo, wrong): repo.write('pid', str(os.getpid())); time.sleep(99)\n"
    )
    return folder


@pytest.fixture
def altered(nowhere, source):
    return lambda *args: nowhere.process(*args, env={"PYTHONPATH": str(source)})


def test_the_report(nowhere):
    report = nowhere.ok("benchmark", "-k", 2, "--only", "held-item,CYCLE", "monitor-*/stale")
    by_id = {each["id"]: each for each in report["controls"]}
    assert {"held-item", "workgraph-waves", "monitor-freshness/stale"} <= by_id.keys()
    assert "lane-collision" not in by_id
    held = by_id["held-item"]
    assert (held["positive"], held["negative"]) == (True, True)
    assert [(run["positive"]["codes"], run["negative"]["codes"]) for run in held["runs"]] == [
        ([], ["item-held"])
    ] * 2
    assert (report["k"], report["pass_at_k"], report["pass_hat_k"]) == (2, 1, 1)
    assert (report["gate"]["passed"], report["flaky"]) == (True, [])
    assert re.fullmatch("[0-9a-f]{64}", report["suite_sha256"])
    assert report["platform"]["python"] == sys.version.split()[0]


def test_each_way_to_fail_is_told_apart(altered, nowhere):
    done = altered("benchmark", "-k", 2, "--only", "odd", "--json", "--junit", "out/b.xml")
    assert done.code == 1
    report = done.json
    assert {c["id"]: (c["positive"], c["negative"]) for c in report["controls"]} == {
        "holds": (True, True),
        "lets-through": (True, False),
        "other-code": (True, False),
        "refuses-both": (False, True),
        "refused-in-set-up": (True, False),
        "crashes": (False, True),
        "flaky": (True, False),
        "no-stage": (False, False),
    }
    assert (report["pass_at_k"], report["pass_hat_k"], report["flaky"]) == (2 / 8, 1 / 8, ["flaky"])
    assert (report["passes"], report["failures"], report["instrument_failures"]) == (3, 9, 4)
    assert report["suite_sha256"] != nowhere.ok(*ONE, "workgraph-waves")["suite_sha256"]
    (suite,) = JUnitXml.fromfile(str(nowhere.top / "out/b.xml"))
    assert (suite.tests, suite.failures, suite.errors) == (8, 5, 2)
    assert [case.name for case in suite if case.is_passed] == ["holds"]


def test_the_table_and_markdown_name_what_failed(altered):
    table = altered(*ONE, "holds", "other-code").out
    assert re.search(r"holds +\+ +\+ +wanted\nother-code +\+ +x +wanted", table)
    assert "next: hpp benchmark --only other-code\n" in table
    markdown = altered(*ONE, "holds", "other-code", "--markdown")
    assert markdown.code == 1
    assert markdown.out.startswith("## hpp benchmark failed")
    assert "<b>" not in markdown.out
    assert "\x1b" not in table + markdown.out


def test_a_dead_worker_is_no_pass(altered):
    done = altered(*ONE, "dies", "--json")
    assert (done.code, done.json["instrument_failures"]) == (1, 1)
    assert "worker died" in done.json["controls"][0]["runs"][0]["detail"]


def test_an_interrupt_leaves_nothing_behind(nowhere, source):
    (temp := nowhere.top / "temp").mkdir()
    running = nowhere.spawn(*ONE, "hangs", env={"PYTHONPATH": str(source), "TMPDIR": str(temp)})
    worker = wait_for(lambda: "".join(each.read_text() for each in temp.glob("*/case-*/repo/pid")))
    running.send_signal(signal.SIGTERM)
    running.communicate(timeout=30)
    assert (running.returncode, list(temp.iterdir())) == (130, [])
    with pytest.raises(ProcessLookupError):
        os.kill(int(worker), 0)


@pytest.mark.parametrize(
    ("words", "control"),
    [
        ("independence: yield Unmet('same-family'", "sibling-model"),
        ("unseal: key.verify", "edited-attestation"),
        ("fresh_evidence: yield from run_passed", "failing-check"),
    ],
)
def test_it_fails_without_a_core_guard(altered, source, words, control):
    (guard,) = [each for each in guards.all_guards() if words in each.name]
    with prove.without(guard, source):
        done = altered(*ONE, control, "--json")
    assert (done.code, done.json["controls"][0]["negative"]) == (1, False)


def test_the_caller_has_no_part_in_it(shop, home):
    """Neither its session, its repository, its git set-up nor its files, and none is changed."""

    def outcomes(done):
        return [(c["id"], c["positive"], c["negative"]) for c in done.json["controls"]]

    def files():
        every = [*shop.top.parent.rglob("*"), *home.rglob("*")]
        return {path: path.lstat().st_ctime_ns for path in every}

    chosen = *ONE, "agent-may-not/approve", "makers-own-session", "merging-a-conflict", "--json"
    plain = shop.process(*chosen)
    shop.write("tomllib.py", "raise SystemExit('the caller has a module of this name')")
    with open(home / ".gitconfig", "a") as config:
        config.write("[commit]\ngpgSign = true\n[gpg]\nprogram = false\n")
    hook = {"GIT_DIR": f"{shop.top}/.git", "GIT_INDEX_FILE": f"{shop.top}/.git/index"}
    before = files()
    inside = shop.process(*chosen, env=CLAUDE | CODEX | hook | {"HPP_LANE": "one"})
    assert (plain.code, inside.code, outcomes(inside)) == (0, 0, outcomes(plain))
    assert files() == before


def test_the_self_test_runs_a_control_of_each_subject(nowhere):
    report = nowhere.ok("--self-test")
    subjects = dict.fromkeys(each.subject for each in discover())
    assert ([each["subject"] for each in report["controls"]], report["k"]) == ([*subjects], 1)


def test_a_terminal_is_shown_progress(nowhere):
    ours, theirs = pty.openpty()
    argv = [sys.executable, "-m", "hpp", *map(str, ONE), "workgraph-waves", "--json"]
    env = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=theirs, env=env) as running:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
        assert json.load(running.stdout)["gate"]["passed"]
    assert b"100%" in shown


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--only", "held-itme"], "did you mean held-item"),
        (["--only", ""], "no control"),
        (["-k", 0], "-k"),
        (["-k", 1001], "limit"),
        (["--junit", "."], "cannot write"),
    ],
)
def test_bad_input_is_refused_before_the_run(nowhere, args, cause):
    done = nowhere.hpp("benchmark", *args)
    assert done.code == 2
    assert cause in done.err
