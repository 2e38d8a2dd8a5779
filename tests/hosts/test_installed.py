"""What `hpp install` writes, as the real CLIs read it."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.hosts.model import Shell, steps
from tests.hosts.rig import MAKERS
from tests.install.wiring import doctor, install
from tests.shop import Shop

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
LIST_HOOKS = """
import json, os, subprocess
server = subprocess.Popen(["codex", "app-server"], stdin=-1, stdout=-1, text=True)
for message in (
    {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
    {"method": "initialized"},
    {"id": 2, "method": "hooks/list", "params": {"cwds": [os.getcwd()]}},
):
    print(json.dumps(message), file=server.stdin, flush=True)
print(next(line for line in server.stdout if json.loads(line).get("id") == 2))
server.kill()
"""


def codex_hooks(rig, shop):
    return json.loads(rig.run([sys.executable, "-c", LIST_HOOKS], shop.top).stdout)["result"][
        "data"
    ][0]["hooks"]


def trust(rig, shop):
    """As the user does in Codex's /hooks."""
    rig.trust_in_codex(shop.top)
    for hook in codex_hooks(rig, shop):
        with open(rig.home / ".codex/config.toml", "a") as config:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def installed(rig, host, commit=True, files=None):
    shop = Shop.create(rig.folder, files=files)
    result = install(shop, host, "--mcp")
    if commit:
        shop.follow(result["next"])
    if host == "codex":
        trust(rig, shop)
    return shop


@pytest.mark.parametrize("commit", [True, False], ids=["committed", "uncommitted"])
@pytest.mark.parametrize("host", MAKERS)
def test_hooks_fire_in_a_lane_and_the_agent_can_write_the_log(rig, host, commit):
    shop = installed(rig, host, commit)
    lane = shop.start(
        worktree=True, model={"claude-code": "claude", "codex": "gpt"}.get(host, host)
    )
    rig.model.script = steps(Shell("rm -rf shop"), Shell("hpp work add B --title Later"))
    done = rig.agent(host, "Go", lane.top)
    assert (lane.top / "shop/cart.py").exists()
    assert "recursive-delete" in rig.model.requests[1].text
    assert shop.state("B") == "planned", done


@pytest.mark.parametrize("host", MAKERS)
def test_the_model_is_offered_the_rules_skills_lenses_commands_and_tools(rig, host):
    shop = installed(rig, host)
    rig.model.script = steps()
    if host == "gemini":
        # Headless, it takes no project's subagent, and no command after a session hook's words.
        shutil.copytree(shop.top / ".gemini/agents", rig.home / ".gemini/agents")
        shop.edit('"SessionStart"', '"Notification"', ".gemini/settings.json")
    done = rig.agent(host, f"{'$' if host == 'codex' else '/'}hpp-work zebra crossing", shop.top)
    offered = json.dumps(rig.model.requests[0].body)
    expected = (
        "Another model family reviews your work",
        "hpp-checker",
        "Finds what removed lines were needed for",
        "Follow the skill hpp-maker",
        "zebra crossing",
    )
    assert [each for each in expected if each not in offered] == [], done
    listed = rig.run([MAKERS[host].split()[0], "mcp", "list"], shop.top)
    assert "hpp mcp serve" in listed.stdout + listed.stderr


def test_codex_writes_the_log_of_a_clone_whose_config_names_a_store_that_is_gone(rig):
    first = installed(rig, "codex")
    first.git("clone", "-q", ".", "../clone")
    shutil.rmtree(first.top)
    clone = first.at(rig.folder / "clone")
    install(clone, "codex")
    rig.trust_in_codex(clone.top)
    rig.model.script = steps(Shell("hpp work add B --title Later"))
    done = rig.agent("codex", "Go", clone.top)
    assert clone.state("B") == "planned", done


def test_claude_is_guarded_in_a_lane_whose_committed_settings_have_no_hooks(rig):
    shop = installed(rig, "claude-code", commit=False, files={".claude/settings.json": "{}"})
    lane = shop.start(worktree=True)
    rig.model.script = steps(Shell("rm -rf shop"))
    rig.agent("claude-code", "Go", lane.top)
    assert "recursive-delete" in rig.model.requests[1].text


def test_doctor_and_codex_agree_on_trust(rig):
    shop, env = installed(rig, "codex"), {"HOME": str(rig.home)}
    assert {hook["trustStatus"] for hook in codex_hooks(rig, shop)} == {"trusted"}
    assert doctor(shop, env)["codex trust"]["status"] == "ok"
    shop.edit('"timeout": 3\n', '"timeout": 2\n', ".codex/hooks.json")
    changed = [h["eventName"] for h in codex_hooks(rig, shop) if h["trustStatus"] != "trusted"]
    assert changed == ["sessionEnd"]
    assert doctor(shop, env)["codex trust"]["detail"].startswith("SessionEnd:")


def test_the_plugin_validates_installs_and_guards(rig):
    shop, source = Shop.create(rig.folder), rig.folder / "source"
    for name in (".claude-plugin", "modules"):
        shutil.copytree(ROOT / name, source / name)
    for words in (
        ["validate", source],
        ["validate", source / "modules"],
        ["marketplace", "add", source],
        ["install", "hpp@hpp"],
    ):
        done = rig.run(["claude", "plugin", *words], shop.top)
        assert (done.returncode, "with warnings" in done.stdout) == (0, False), done
    rig.model.script = steps(Shell("rm -rf shop"))
    rig.agent("claude-code", "Go", shop.top)
    assert (shop.top / "shop/cart.py").exists()
    offered = json.dumps(rig.model.requests[-1].body)
    assert all(each in offered for each in ("hpp-maker", "hpp-deletion", "recursive-delete"))
