"""What every transport promises, and what the hosts' recorded outputs come to."""

import json
import os
import shlex
import threading
from pathlib import Path

import psutil
import pytest

from hpp.agents import transports
from hpp.agents.contract import Request
from hpp.protocol.agents import Agent
from hpp.protocol.frozen import evolve
from tests.agents.fakes import MODELS, argv
from tests.shop import wait_for

# One child stays in the process group, and one leaves it.
BREED = "sleep 60 >/dev/null & echo $! > pids; setsid sleep 60 >/dev/null & echo $! >> pids"


@pytest.fixture(params=MODELS)
def agent(request):
    return Agent("fake", request.param, MODELS[request.param], argv(request.param))


@pytest.fixture
def ask(agent, tmp_path):
    def ask(script, prompt="Hello", agent=agent, **more):
        request = Request(prompt, str(tmp_path), {**os.environ, "FAKE": script}, True, 30)
        return transports.ask(agent, evolve(request, **more))

    return ask


def survivors(folder):
    pids = [int(each) for each in (folder / "pids").read_text().split()]
    assert len(pids) == 2
    return [pid for pid in pids if psutil.pid_exists(pid)]


def test_a_prompt_arrives_whole_and_as_text_and_nothing_outlives_the_turn(ask, agent, tmp_path):
    prompt, heard = "$(touch x) `touch x` --help 'é' 🛒\n" * 5000, []
    answer = ask(f"{BREED}; echo ERROR harmless >&2; cat", prompt, live=heard.append)
    assert (answer.outcome, answer.text, b"".join(heard).decode()) == ("answered", prompt, prompt)
    assert (os.listdir(tmp_path), survivors(tmp_path)) == (["pids"], [])
    counted = (0, 0, "") if agent.transport == "command" else (100, 10, "s1")
    assert (answer.input_tokens, answer.output_tokens, answer.session) == counted


@pytest.mark.parametrize(
    ("script", "outcome", "detail"),
    [
        ("echo", "failed", "said nothing"),
        ("echo 429 rate limit; false", "failed", "rate limit"),
        ("echo Please log in; false", "login-needed", "log in"),
        ("kill -9 $PPID", "failed", "signal 9"),
    ],
)
def test_trouble_is_never_an_answer(ask, script, outcome, detail):
    answer = ask(script)
    assert (answer.outcome, detail in answer.detail) == (outcome, True), answer


def test_a_missing_program(ask, agent):
    assert ask("cat", agent=evolve(agent, run=("no-such-agent",))).outcome == "missing"


def test_a_turn_that_takes_too_long(ask):
    assert ask("sleep 60", timeout=0.2).outcome == "timeout"


def test_a_cancelled_turn_leaves_no_process(ask, tmp_path):
    cancel = threading.Event()
    threading.Thread(target=lambda: (wait_for((tmp_path / "up").exists), cancel.set())).start()
    assert ask(f"{BREED}; touch up; sleep 60", cancel=cancel).outcome == "interrupted"
    assert survivors(tmp_path) == []


def test_history_is_told_to_an_agent_without_a_session(ask):
    assert ask("cat", "now", history="before, ").text == "before, now"


@pytest.mark.slow
def test_an_answer_past_the_limit_fails_and_is_not_cut(ask):
    answer = ask("yes | head -c 11000000")
    assert (answer.outcome, "longer than the limit" in answer.detail) == ("failed", True)


def test_a_manual_agent_starts_nothing_and_gives_no_answer(tmp_path):
    request = Request("Hello", str(tmp_path), {}, True, 30)
    answer = transports.ask(Agent("web", "manual", "kimi-k2", ("touch", "x")), request)
    assert (answer.outcome, answer.text, os.listdir(tmp_path)) == ("awaiting-person", "", [])


@pytest.mark.parametrize(
    ("transport", "flags", "outcome"),
    [
        ("claude-code", "--effort high", "answered"),
        ("claude-code", "--allowedTools Bash", "failed"),
        ("codex", "-c model_reasoning_effort=high", "answered"),
        ("codex", "-c sandbox_mode=danger-full-access", "failed"),
        ("gemini", "--yolo", "failed"),
        ("acp", "--yolo", "failed"),
    ],
)
def test_the_users_flags_cannot_switch_read_only_off(tmp_path, transport, flags, outcome):
    agent = Agent("fake", transport, MODELS[transport], (*argv(transport), *flags.split()))
    request = Request("Hello", str(tmp_path), {**os.environ, "FAKE": "cat"}, True, 30)
    assert transports.ask(agent, request).outcome == outcome


def recordings():
    for file in sorted(Path(__file__).with_name("samples").iterdir()):
        for name, sample in json.loads(file.read_text()).items():
            yield pytest.param(file.stem, name, sample, id=f"{file.stem}-{name}")


@pytest.mark.parametrize(("host", "name", "sample"), list(recordings()))
def test_a_recorded_output_is_judged_by_what_it_says_even_with_exit_0(tmp_path, host, name, sample):
    events = sample.get("stdout_jsonl") or filter(None, [sample.get("stdout_json")])
    (tmp_path / "out").write_text("".join(f"{json.dumps(each)}\n" for each in events))
    errors = sample.get("stderr_last_line") or json.dumps(
        sample.get("stderr_trailing_json"), indent=2
    )
    for code in {sample["exit_code"], 0}:
        (tmp_path / "replay").write_text(f"cat out; echo {shlex.quote(errors)} >&2; exit {code}")
        agent = Agent("replay", host, MODELS[host], ("sh", "replay"))
        answer = transports.ask(agent, Request("Hello", str(tmp_path), os.environ, True, 30))
        if name in ("success", "schema", "schema-missing-exit0", "hook-denied"):
            assert (answer.outcome, answer.input_tokens > 0) == ("answered", True)
        elif name in ("401", "no-key") and code:
            assert answer.outcome == "login-needed"
        else:
            assert (answer.outcome in ("failed", "login-needed"), answer.text) == (True, "")
