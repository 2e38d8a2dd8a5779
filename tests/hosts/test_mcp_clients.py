"""Other people's clients: the official Inspector, and the three hosts."""

import json
import subprocess

import pytest

from tests.hosts.model import Shell, Tool, Write, steps
from tests.hosts.rig import FOLDER, MAKERS
from tests.shop import Shop

pytestmark = pytest.mark.slow

INSPECTOR = "@modelcontextprotocol/inspector@2.19.0"


def test_the_inspector_lists_and_calls_the_tools(rig, outer_environment):
    """The Inspector needs Node 22 or newer on PATH."""
    folder = FOLDER / "inspector"
    npm = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", INSPECTOR]
    subprocess.run(npm, env=outer_environment, check=True, capture_output=True)
    shop = Shop.create(rig.folder)

    def inspect(method, *args):
        argv = [folder / "node_modules/.bin/mcp-inspector", "--cli", "hpp", "mcp", "serve"]
        done = rig.run([*argv, "--method", method, *args], shop.top)
        assert done.stdout, done
        return json.loads(done.stdout)

    def call(tool, *args):
        flags = [word for each in args for word in ("--tool-arg", each)]
        return inspect("tools/call", "--tool-name", tool, *flags)["structuredContent"]

    assert {"status", "evidence", "flows"} < {t["name"] for t in inspect("tools/list")["tools"]}
    call("work", "action=add", "item=A", "title=A cart", 'scope=["shop"]')
    call("start", "item=A", "model=opus", "worktree=false")
    shop.write("shop/a.py", "a = 1\n")
    assert call("evidence")["state"] == "evidenced"
    refusal = call("review", "lane=other", "model=gpt-5", "verdict=pass")
    assert [each["code"] for each in refusal["unmet"]] == ["same-session"]
    read = inspect("resources/read", "--uri", "hpp://items/A")
    assert json.loads(read["contents"][0]["text"])["scope"] == ["shop"]


def tool(host, name, **arguments):
    if host == "codex":
        return Tool(name, arguments, "mcp__hpp")
    return Tool(f"mcp_hpp_{name}" if host == "gemini" else f"mcp__hpp__{name}", arguments)


@pytest.mark.parametrize("starts_in_shell", [False, True])
@pytest.mark.parametrize("host", MAKERS)
def test_a_real_host_reaches_evidenced_and_cannot_pass_itself(rig, host, starts_in_shell):
    server = {"command": "hpp", "args": ["mcp", "serve"]}
    listed = json.dumps({"mcpServers": {"hpp": server}})
    codex = '[mcp_servers.hpp]\ncommand = "hpp"\nargs = ["mcp", "serve"]\n'
    # Unless it is required, Codex asks its model before the server is up.
    codex += 'default_tools_approval_mode = "approve"\nrequired = true\n'
    files = {".mcp.json": listed, ".gemini/settings.json": listed, ".codex/config.toml": codex}
    shop = Shop.create(rig.folder, files=files)
    shop.ok("work", "add", "A", "--title", "A cart")
    rig.trust_in_codex(shop.top)
    rig.model.script = steps(
        Shell("hpp start A --model qwen3-coder")
        if starts_in_shell
        else tool(host, "start", item="A"),
        Write(shop.top / "shop/a.py", "a = 1\n"),
        tool(host, "evidence"),
        tool(host, "review", lane="other", model="deepseek-v3", verdict="pass"),
    )
    flags = {"claude-code": ["mcp__hpp"], "codex": ["--add-dir", shop.store], "gemini": []}
    done = rig.agent(host, "Make a cart", shop.top, *flags[host])
    assert done.returncode == 0, done
    assert shop.state() == "evidenced", rig.model.requests[-1].text[-3000:]
    assert "same-session" in rig.model.requests[-1].text
    (maker,) = shop.ok("work", "show", "A")["makers"]
    assert maker["sessions"][0].startswith(f"{host}:")
