"""What each host is told, in the form that it understands."""

import json
import shutil
import subprocess
import sys

import pytest

from hpp.app.visits import manifest
from hpp.hooks.answers import respond
from tests.hooks.session import HOSTS, Session, recorded, verdict
from tests.shop import Shop

every_host = pytest.mark.parametrize("host", HOSTS)


@every_host
def test_every_recorded_payload_is_answered_and_no_tool_is_stopped(shop, host):
    shop.start("A", model=manifest("hosts")[host]["family"])
    for name, payload in recorded(host, shop.top).items():
        content = json.dumps(payload | {"session_id": "one"}).encode()
        answer, complaint, code = respond(host, content, manifest("duties"), {})
        assert (complaint, code) == ("", 0), name
        assert bool(answer) == name.startswith(("SessionStart", "Stop", "AfterAgent")), name
    assert shop.ok("event", "verify")


@every_host
def test_the_process_prints_nothing_to_allow_and_one_answer_to_deny(shop, host):
    def run(command, *flags):
        payload = Session(shop, host).payload("PreToolUse-shell", tool_input={"command": command})
        return shop.process("hook", host, *flags, input=json.dumps(payload))

    assert run("git reset --soft") == (0, "", "")
    for flags in ((), ("--only=policy", "--json")):
        denied = run("git reset --hard", *flags)
        assert (denied.code, verdict(host, denied.json)[0]) == (0, "deny")


@every_host
def test_manual_asks_only_where_the_host_can_ask(shop, host):
    action, reason = Session(shop, host).shell("git push origin feature")
    assert "external-push" in reason
    assert action == ("ask" if host == "claude-code" else "deny")
    assert ("their own terminal" in reason) == (action == "deny")


@every_host
def test_prose_in_a_heredoc_runs_unless_a_shell_gets_it(shop, host):
    session = Session(shop, host)
    assert session.shell("cat <<E\ngit reset --hard\nE") == ("run", "")
    assert session.shell("bash <<E\ngit reset --hard\nE")[0] == "deny"


@every_host
def test_an_open_shell_is_stopped_only_where_typing_is_unseen(shop, host):
    session = Session(shop, host)
    assert session.shell("bash -i")[0] == ("deny" if host == "codex" else "run")
    assert session.shell("bash check.sh")[0] == session.shell("echo ls | bash")[0] == "run"


@every_host
def test_unknown_fields_and_values_change_no_verdict(shop, host):
    odd = {"permission_mode": "brand-new", "model": {"id": 1}, "session_id": None, "more": [1]}
    for command, action in (("ls", "run"), ("rm -rf shop", "deny")):
        given = {"command": command, "novel": True}
        answer = Session(shop, host).send("PreToolUse-shell", tool_input=given, **odd)
        assert verdict(host, answer)[0] == action
    assert Session(shop, host).send("Stop", hook_event_name="NotInventedYet") is None


@every_host
@pytest.mark.parametrize("content", [b"", b"not json", b"[]", b"{}", b"[" * 100_000])
def test_an_unreadable_payload_denies_in_both_ways(host, content):
    answer, complaint, code = respond(host, content, manifest("duties"), {})
    assert (code, verdict(host, answer)) == (2, ("deny", complaint))


@every_host
def test_trouble_before_a_tool_is_a_decision_and_at_stop_holds_nobody(shop, host):
    session = Session(shop, host).take()
    assert verdict(host, session.send("PreToolUse-shell", tool_input={"command": 5}))[0] != "run"
    assert session.shell("ls")[0] == "run"
    shop.log.write_text(shop.log.read_text().replace("Do A", "Do something else"))
    action, reason = session.shell("ls")
    assert action != "run"
    assert "hpp event repair" in reason
    assert session.shell("git reset --hard")[0] == "deny"
    answer, complaint, code = respond(host, json.dumps(session.payload("Stop")).encode(), (), {})
    assert (answer, code) == (None, 1)
    assert "hpp event repair" in complaint


@every_host
def test_file_tools_cannot_reach_the_store_or_the_wiring(shop, host):
    session = Session(shop, host)
    assert session.write("notes/events.jsonl") == ("run", "")
    assert "BLOCK write-store" in session.write(".git/hpp/events.jsonl")[1]
    assert "MANUAL hook-wiring" in session.write(shop.top / ".codex/hooks.json")[1]


@pytest.mark.parametrize(("host", "tool"), [("claude-code", "Read"), ("gemini", "read_file")])
def test_file_tools_cannot_read_an_approver_key(shop, home, host, tool):
    for name, action in (("approver", "deny"), ("approver.pub", "run")):
        given = {"file_path": f"{home}/.config/hpp/keys/{name}"}
        answer = Session(shop, host).send("PreToolUse-write", tool_name=tool, tool_input=given)
        assert verdict(host, answer)[0] == action


def test_a_command_is_judged_in_the_folder_that_gemini_names(shop):
    for folder, action in (("shop", "run"), (".git/hpp", "deny")):
        given = {"command": "rm events.jsonl", "dir_path": folder}
        answer = Session(shop, "gemini").send("PreToolUse-shell", tool_input=given)
        assert verdict("gemini", answer)[0] == action


def test_without_hpp_the_policy_holds_and_nothing_is_written(tmp_path):
    session = Session(Shop.create(tmp_path, init=False))
    assert (session.brief(), session.stop(), session.write("a")) == ("", "", ("run", ""))
    assert session.ran("make", failed=True) == ""
    assert session.shell("git reset --hard")[0] == "deny"
    assert not session.shop.store.exists()
    shutil.rmtree(session.shop.top / ".git")
    assert [session.shell(each)[0] for each in ("ls", "git reset --hard")] == ["run", "deny"]


def test_only_the_installed_duties_are_done(shop):
    assert Session(shop, duties={"gotchas"}).shell("git reset --hard")[0] == "run"
    assert Session(shop, duties={"policy"}).shell("git reset --hard")[0] == "deny"
    assert Session(shop, duties={"policy"}).take().stop() == ""
    assert "did you mean policy" in shop.hpp("hook", "codex", "--only", "polcy").err


def test_audit_mode_tells_and_stops_nothing_once_it_is_adopted(shop):
    session = Session(shop).take()
    shop.write("hpp.toml", shop.read("hpp.toml") + '[hooks]\nmode = "audit"\n')
    assert session.shell("git reset --hard")[0] == "deny"
    shop.ok("config", "adopt", "--key", shop.key, "--yes")
    action, note = session.shell("git reset --hard")
    assert (action, session.stop()) == ("run", "")
    assert "discard-work" in note


def test_a_projects_rules_hold_in_a_clone_that_has_no_log(tmp_path):
    rule = '[policy.rules.no-ship]\naction = "block"\ncommand = "make ship"\nreason = "Shared."\n'
    shop = Shop.create(tmp_path, config=rule)
    shop.git("clone", "-q", ".", "../clone")
    for each in (shop, shop.at(tmp_path / "clone")):
        assert [Session(each).shell(c)[0] for c in ("make", "make -j2 ship")] == ["run", "deny"]
        assert each.hpp("policy", "check", "--command", "make ship").code == 2


@pytest.mark.parametrize(
    ("command", "action", "code"),
    [("ls", "ALLOW", 0), ("git push origin x", "MANUAL", 1), ("git push -f", "BLOCK", 2)],
)
def test_policy_check_answers_alike_on_the_quick_and_the_usual_way(shop, command, action, code):
    quick = shop.process("policy", "check", "--mode", "enforce", "--command", command, "--json")
    assert (quick.json["action"], quick.code) == (action, code)
    assert shop.hpp("policy", "check", f"--command={command}", "--json").json == quick.json
    piped = shop.process("policy", "check", "--mode", "audit", "--command", "-", input=command)
    assert (piped.code, piped.out.split()[:2]) == (0, [action, f"{quick.json['rule']}:"])


def test_a_tool_call_by_a_known_maker_loads_nothing_heavy(shop):
    session = Session(shop).take("A", "--scope", "shop")
    assert session.write("shop/new.py")[0] == "run"
    shop.ok("event", "append", "a note bears on no hook")
    for payload in (
        session.payload("PreToolUse-shell"),
        session.payload("PreToolUse-write", tool_input={"file_path": "shop/a", "content": "a"}),
        session.payload("PostToolUse-shell"),
    ):
        argv = [sys.executable, "-X", "importtime", "-m", "hpp", "hook", "claude-code"]
        done = subprocess.run(argv, input=json.dumps(payload), text=True, capture_output=True)
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert (done.returncode, done.stdout) == (0, "")
        assert "hpp.hooks.answers" in loaded
        assert not loaded & {"argparse", "msgspec", "sqlite3", "subprocess", "rich"}
