"""`hpp mcp serve` as a real process."""

import json
import os
import sys

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.app.scripted import PASS, Crew, says
from tests.mcp.wire import Wire
from tests.shop import CLAUDE, CODEX, wait_for

TOOLS = """
    status resume work start checkpoint evidence review board inbox send dispatch latest run flows
    skill_search skill_load doctor
"""


def test_the_official_client_takes_an_item_to_evidenced_through_mcp_alone(shop):
    command = {"command": sys.executable, "args": ["-m", "hpp", "mcp", "serve"]}

    async def session():
        server = StdioServerParameters(**command, cwd=shop.top, env=dict(os.environ))
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result
                return result.structured_content

            assert {each.name for each in (await client.list_tools()).tools} == {*TOOLS.split()}
            await call("work", action="add", item="A", title="A cart", scope=["shop"])
            assert (await call("resume"))["next"] == "hpp start A"
            lane = shop.at((await call("start", model="opus", worktree=True))["worktree"])
            lane.write("shop/a.py", "BROKEN\n")
            ran = await call("evidence")
            assert (ran["passed"], ran["state"]) == (False, "active")
            assert "a.py:1:BROKEN" in ran["checks"][0]["output"]
            lane.write("shop/a.py", "a = 1\n")
            assert (await call("checkpoint", note="done"))["state"] == "evidenced"
            assert (await call("evidence", action="verify"))["valid"]
            assert await call("status") == shop.ok("status")

            async def read(uri):
                return json.loads((await client.read_resource(uri)).contents[0].text)

            listed = (await client.list_resources()).resources
            assert [each.uri for each in listed] == ["hpp://health", "hpp://items"]
            assert (await read("hpp://health"))["counts"]["evidenced"] == 1
            assert await call("doctor") == shop.hpp("doctor", "--json").json
            assert [each["id"] for each in (await read("hpp://items"))["items"]] == ["A"]
            assert (await read("hpp://items/A"))["scope"] == ["shop"]

    anyio.run(session)
    assert shop.state() == "evidenced"


def test_refusals_are_structured_and_record_nothing(shop):
    shop.start("A").advance("checked")
    before = shop.log.read_bytes()
    with Wire(shop) as wire:
        assert wire.call("status", item="a") == (True, shop.hpp("status", "a", "--json").json)
        for name in ("approve", "verify", "adopt", "init", "enrol"):
            assert wire.refused(name, item="A") == ["usage"]
        assert wire.refused("review", model="human", verdict="pass") == ["agent-session"]
        assert wire.refused("review", model="o3", verdict="approve") == ["usage"]
        assert wire.refused("review", model="o3", findings=[{"claim": "lost"}]) == ["usage"]
        assert wire.refused("review", model="o3", verdict="fail", findings=[{"x": 1}]) == [
            "bad-file"
        ]
        assert "did you mean item?" in wire.call("status", iten="A")[1]["unmet"][0]["message"]
        assert wire.refused("start", item=["A"], worktree="perhaps") == ["usage", "usage"]
        assert wire.refused("work", title="No action") == ["usage"]
        assert wire.refused("skill_load", name="../../etc/hostname") == ["unknown-skill"]
        assert wire.refused("latest") == ["no-task"]
        error = wire.ask("resources/read", uri="hpp://items/B")["error"]
        assert error["data"]["unmet"][0]["code"] == "unknown-item"
        assert wire.ok("status", item=None)["counts"]["checked"] == 1
    assert shop.log.read_bytes() == before


@pytest.mark.slow
def test_outside_a_repository_tools_refuse_and_target_names_one(shop, tmp_path):
    with Wire(shop.at(tmp_path)) as wire:
        assert wire.refused("status") == ["not-a-repository"]
    with Wire(shop.at(tmp_path), args=["--target", "shop"]) as wire:
        assert wire.ok("status") == shop.ok("status")


# What the maker's shell has; then what the same session's MCP server is told.
HOSTS = {
    "claude-code": (CLAUDE, CLAUDE | {"CLAUDE_CODE_SESSION_ID": "before /clear"}, {}),
    "codex-mcp-client": (CODEX, {}, {"threadId": "two"}),
    "gemini-cli-mcp-client": ({"GEMINI_CLI": "1"}, {"GEMINI_CLI": "1"}, {}),
}


@pytest.mark.parametrize("client", HOSTS)
def test_a_maker_cannot_pass_its_own_work_whatever_it_declares(shop, client):
    shell, env, meta = HOSTS[client]
    other = {"AI_AGENT": "other"}
    shop.start("A", worktree=True, env=shell).advance("evidenced")
    shop.start("B", worktree=True, env=other).advance("evidenced", "B")
    claim = {"lane": "second", "model": "qwen3-coder", "verdict": "pass"}
    with Wire(shop, client, env) as wire:
        assert wire.refused("review", meta, item="A", **claim) == ["same-session"]
        assert wire.ok("review", meta, item="B", **claim)["state"] == "checked"
    assert shop.ok("work", "show", "B")["verdicts"][0]["origin"] == "session"


def test_an_unknown_client_stays_the_maker_after_a_restart_and_proves_no_session(shop):
    shop.ok("work", "add", "A", "--title", "A")
    with Wire(shop, "Some Editor") as wire:
        wire.ok("start", model="opus", lane="first")
    shop.advance("evidenced")
    claim = {"lane": "second", "model": "gpt-5"}
    with Wire(shop, "Some Editor") as maker, Wire(shop, "another") as checker:
        assert maker.refused("review", verdict="pass", **claim) == ["same-session"]
        assert "+a = 1" in checker.ok("review", **claim)["diff"]
        finding = {"claim": "It is one", "severity": "high", "file": "shop/a.py", "line": 1}
        assert checker.ok("review", verdict="pass", findings=[finding], **claim)["needs_fix"]
        checker.ok("send", to="first", text="Sorry")
        told = [each["text"] for each in maker.ok("inbox", lane="first")["messages"]]
        assert ("It is one" in told[0], told[1:]) == (True, ["Sorry"])
        assert [lane["unread"] for lane in maker.ok("board")["lanes"]] == [0, 0]
    assert shop.ok("work", "show", "A")["verdicts"][0]["origin"] == "declared"


def test_agents_tasks_flows_and_skills(tmp_path):
    third = f'[agents.third]\nrun = ["sh", "{tmp_path}/third.sh"]\nmodel = "gemini-2.5-pro"\n'
    crew = Crew(tmp_path, config=f'{third}roles = ["checker"]\n')
    crew.script(third=PASS)
    (tmp_path / "own.json").write_text('{"steps": [{"id": "a", "run": "touch ran"}]}')
    with Wire(crew.shop, "claude-code", CLAUDE) as wire:
        assert wire.ok("run", work=str(crew.spec(A={})))["items"][0]["outcome"] == "checked"
        crew.shop.start("B").advance("evidenced", "B")
        assert wire.ok("review", item="B", agent="auto")["state"] == "checked"

        crew.script(checker=says("Forty-two"))
        queued = wire.ok("dispatch", prompt="How many?", agent="checker", read_only=True)
        crew.shop.ok("worker", "checker", "--once")
        answered = wire.ok("latest")
        assert (answered["id"], answered["answer"].strip()) == (queued["id"], "Forty-two")

        assert wire.refused("flows", action="run", name="../own.json") == ["flow-not-shipped"]
        own = crew.shop.hpp("flow", "run", "../own.json", "--json").json["id"]
        assert wire.refused("flows", action="resume", name=own) == ["flow-not-shipped"]
        flow = next(each for each in wire.ok("flows")["flows"] if not each["commands"])
        inputs = dict.fromkeys(flow["inputs"], "Which way?")
        run = wire.ok("flows", action="run", name=flow["name"], inputs=inputs)["id"]
        assert [each["id"] for each in wire.ok("flows", action="runs")["runs"]] == [run, own]
        assert wire.ok("flows", action="resume", name=run)["id"] == run
        assert wire.ok("flows", action="show", name=run)["flow"] == flow["name"]

        best = wire.ok("skill_search", query="review")["skills"][0]["name"]
        assert "review" in wire.ok("skill_load", name=best)["text"].lower()


def hanging(folder):
    """A script that prints, leaves a child in a session of its own, and never ends."""
    noting = f"echo $$ $! > {folder}/p; mv {folder}/p {folder}/pids"
    return f"setsid sleep 600 & {noting}; echo 3 of 9; sleep 600"


def processes(folder):
    wait_for((folder / "pids").exists)
    found = [psutil.Process(int(each)) for each in (folder / "pids").read_text().split()]
    (folder / "pids").unlink()
    return found


def have_ended(found):
    return not psutil.wait_procs(found, timeout=20)[1]


def test_long_calls_report_progress_and_cancelling_ends_every_process(tmp_path):
    (tmp_path / "hang.sh").write_text(hanging(tmp_path))
    script = f"sh {tmp_path}/hang.sh"
    crew = Crew(tmp_path, check=script, config=f'[lanes]\nsetup = "{script}"\n')
    crew.shop.start("A").write("shop/a.py", "a = 1\n")
    for name in "BC":
        crew.shop.ok("work", "add", name, "--title", name)
    with Wire(crew.shop) as wire:
        for tool, arguments in {
            "evidence": {"item": "A"},
            "start": {"item": "B", "model": "opus", "worktree": True},
        }.items():
            asked = {"name": tool, "arguments": arguments, "_meta": {"progressToken": tool}}
            number = wire.begin("tools/call", **asked)
            started = processes(tmp_path)
            while (heard := wire.hear()["params"])["message"] != "3 of 9":
                assert heard["progressToken"] == tool
            assert wire.ok("status", item=arguments["item"])["running"]
            wire.tell("notifications/cancelled", requestId=number)
            assert have_ended(started)
            wait_for(lambda item=arguments["item"]: not wire.ok("status", item=item)["running"])
        assert wire.ok("status", item="A")["unmet"][0]["code"] == "check-interrupted"


@pytest.mark.parametrize(
    "ending",
    ["cancel", *(pytest.param(each, marks=pytest.mark.slow) for each in ("close", "kill"))],
)
def test_a_run_leaves_no_agent_behind(tmp_path, ending):
    crew = Crew(tmp_path)
    crew.script(maker=hanging(tmp_path))
    with Wire(crew.shop) as wire:
        number = wire.begin("tools/call", name="run", arguments={"work": "Add a cart"})
        started = processes(tmp_path)
        if ending == "cancel":
            wire.tell("notifications/cancelled", requestId=number)
            assert have_ended(started)
        elif ending == "kill":
            wire.process.kill()
    assert have_ended(started)
    assert crew.shop.ok("resume")["interrupted"]["what"] == "run"
