"""`hpp agent`: list, probe, ask, sessions, and the answers that a person brings."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agents.fakes import MANUAL, declared
from tests.shop import CLAUDE, Shop, wait_for

PASS = '{"verdict": "pass", "findings": []}'


@pytest.fixture
def shop(tmp_path):
    return Shop.create(tmp_path, config=declared("claude-code", "codex", "acp", "command") + MANUAL)


def ask(shop, agent, script, *more, prompt="Hello", **env):
    return shop.hpp("agent", "ask", agent, prompt, *more, "--json", env={"FAKE": script, **env})


def test_a_probe_tells_five_conditions_apart_and_records_the_program(tmp_path):
    scripts = {
        "authenticated": "echo Ready 42.",
        "login-needed": "echo Please log in first",
        "timeout": "sleep 60",
        "failed": "cat",
    }
    agents = "".join(
        f'[agents.{name}]\nmodel = "o3"\nrun = ["sh", "-c", "{script}"]\n'
        for name, script in scripts.items()
    )
    agents += '[agents.missing]\ntransport = "gemini"\n' + declared("codex") + MANUAL
    shop = Shop.create(tmp_path, config=agents)
    quick = shop.hpp("agent", "probe", "timeout", "--timeout", "1", "--json")
    rest = shop.hpp(
        "agent", "probe", "authenticated", "login-needed", "failed", "missing", "--json"
    )
    assert (quick.code, rest.code) == (1, 1)
    assert all(p["agent"] == p["status"] for p in quick.json["probes"] + rest.json["probes"])
    shop.ok("agent", "probe", "codex", "web", env={"FAKE": "echo ready42"})
    listed = {each["name"]: each for each in shop.ok("agent", "list")["agents"]}
    digest = hashlib.sha256(Path(sys.executable).read_bytes()).hexdigest()
    assert [listed["codex"]["probe"][key] for key in ("version", "sha256")] == [
        "9.9.9 (fake)",
        digest,
    ]
    assert listed["missing"]["problem"] == "its program is missing"


def test_an_answer_goes_to_stdout_as_text_and_is_logged_without_secrets(shop):
    token = "ghp_" + "a1B2" * 9
    env = {"FAKE": "printf 'a\\033[2Jb'; cat >&2"}
    assert shop.hpp("agent", "ask", "command", f"Use {token}", env=env)[:2] == (0, "ab\n")
    turn = shop.events()[-1]["data"]["turn"]
    assert turn["prompt_sha256"] == hashlib.sha256(f"Use {token}".encode()).hexdigest()
    assert turn["tree"] == shop.git("rev-parse", "HEAD^{tree}")
    assert token not in shop.ok("agent", "turn", turn["id"])["prompt"]


def test_a_turn_ends_while_hpps_own_input_stays_open(shop):
    running = shop.spawn("agent", "ask", "codex", "Hi", env={"FAKE": "cat"}, stdin=subprocess.PIPE)
    assert running.wait(60) == 0
    assert running.communicate()[0] == "Hi\n"


def test_asking_is_read_only_unless_told_and_a_writer_becomes_a_maker(shop):
    shop.start()
    assert ask(shop, "codex", "touch a; echo ok").json["outcome"] == "changed-files"
    (shop.top / "a").unlink()
    assert ask(shop, "codex", "touch a; echo ok", "--write").code == 0
    shop.ok("evidence", "run")
    assert shop.refused("review", "--model", "o3", "--verdict", "pass") == ["same-family"]


def test_a_model_of_another_family_that_was_served_counts_as_a_maker(shop):
    shop.start()
    said = ask(shop, "claude-code", "touch a; echo ok", "--write", FAKE_MODEL="glm-4.6").json
    assert (said["outcome"], said["model"]) == ("failed", "glm-4.6")
    shop.ok("evidence", "run")
    assert shop.refused("review", "--model", "glm-4", "--verdict", "pass") == ["same-family"]


def test_bad_requests_start_nothing(shop):
    for args, code in {
        ("codx", "Hi"): "unknown-agent",
        ("codex", " "): "empty-prompt",
        ("codex",): "usage",
        ("codex", "x" * 400_001): "prompt-too-long",
        ("codex", "Hi", "--mode", "plan"): "not-acp",
        ("codex", "Hi", "--session", "none"): "no-session",
    }.items():
        assert shop.refused("agent", "ask", *args) == [code]


def test_a_session_goes_on_in_the_host_and_counts_each_token_once(shop):
    shop.ok("agent", "session", "new", "s", "--agent", "codex")
    said = [ask(shop, "codex", "cat", "--session", "s", prompt=p).json for p in ("one", "two")]
    assert [(each["answer"], each["tokens"]) for each in said] == [("one", 110), ("two", 110)]
    assert ask(shop, "auto", "echo no such session; false", "--session", "s").code == 1
    again = ask(shop, "auto", "cat", "--session", "s", prompt="three").json["answer"]
    assert all(word in again for word in ("one", "two", "three"))


def test_a_session_keeps_its_history_when_closed_and_belongs_to_one_agent(shop):
    session = ("agent", "session")
    for _ in range(2):
        shop.ok(*session, "new", "s", "--agent", "command")
    ask(shop, "command", "echo blue", "--session", "s", prompt="Pick a colour")
    assert shop.refused(*session, "new", "s", "--agent", "codex") == ["session-taken"]
    assert shop.refused("agent", "ask", "codex", "Hi", "--session", "s") == ["session-taken"]
    shop.ok(*session, "close", "s")
    closed = ask(shop, "command", "cat", "--session", "s")
    assert closed.codes == ["session-closed"]
    assert [t["answer"] for t in shop.ok(*session, "history", "s")["history"]] == ["blue\n"]
    shop.follow(closed.json["next"])
    assert ask(shop, "command", "grep -c blue", "--session", "s").json["answer"] == "1\n"
    assert [(s["state"], s["turns"]) for s in shop.ok(*session, "list")["sessions"]] == [
        ("idle", 2)
    ]


def test_an_acp_session_is_cancelled_from_elsewhere_and_keeps_its_mode(shop, tmp_path):
    session = ("agent", "session")
    shop.ok(*session, "new", "s", "--agent", "acp")
    shop.ok(*session, "mode", "s", "plan")
    env = {"FAKE": f"touch {tmp_path}/up; sleep 60"}
    running = shop.spawn("agent", "ask", "acp", "Hi", "--session", "s", "--json", env=env)
    wait_for((tmp_path / "up").exists)
    assert shop.ok(*session, "cancel", "s")["state"] == "busy"
    said = json.loads(running.communicate()[0])
    assert (running.returncode, said["detail"]) == (1, "it stopped when asked")
    assert ask(shop, "acp", "echo $MODE $LOADED", "--session", "s").json["answer"] == "plan 1\n"


def test_a_manual_checkers_verdict_counts_as_declared_and_never_comes_from_the_maker(
    shop, tmp_path
):
    shop.start(env=CLAUDE).advance("evidenced")
    waiting = [shop.hpp("review", "--agent", "web", "--json").json for _ in range(2)]
    assert (waiting[0]["verdict"], waiting[0]["turns"]) == ("deferred", waiting[1]["turns"])
    assert "+a = 1" in shop.follow(waiting[0]["next"])["prompt"]
    answer = ("agent", "answer", *waiting[0]["turns"], tmp_path / "answer")
    (tmp_path / "answer").write_text("Looks fine")
    assert shop.refused(*answer) == ["bad-answer"]
    (tmp_path / "answer").write_text(PASS)
    assert shop.refused(*answer, env=CLAUDE) == ["same-session"]
    assert shop.follow(shop.ok(*answer)["next"])["state"] == "checked"
    assert shop.ok("work", "show")["verdicts"][0]["origin"] == "declared"
    assert shop.refused(*answer) == ["not-awaited"]
    shop.write("shop/a.py", "a = 2\n")
    shop.ok("evidence", "run")
    assert shop.hpp("review", "--agent", "web", "--json").json["verdict"] == "deferred"


def test_a_run_waits_for_a_manual_maker(shop, tmp_path):
    shop.ok("work", "add", "a", "--title", "Do a")
    assert shop.hpp("run", "a", "--maker", "web").code == 1
    status = shop.status("a")
    shop.at(status["worktree"]).write("a.py", "a = 1\n")
    (tmp_path / "answer").write_text("Done")
    said = shop.ok("agent", "answer", status["why"].split("`")[-2].split()[-1], tmp_path / "answer")
    assert shop.ok(*said["next"].split()[1:], env={"FAKE": f"echo '{PASS}'"})["complete"]
