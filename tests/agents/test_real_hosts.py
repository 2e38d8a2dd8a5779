"""hpp drives the real agent CLIs, and real ACP agents, on a scripted model."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hosts.model import Fail, Say, Shell, Tool, Write, steps
from tests.hosts.rig import FOLDER, install
from tests.shop import Result, Shop, wait_for

pytestmark = pytest.mark.slow

HOSTS = ["claude-code", "codex", "gemini"]
PASS = Say('{"verdict": "pass", "findings": []}')
FAIL = Say('{"verdict": "fail", "findings": [{"severity": "high", "claim": "Say mended in b"}]}')
# Later releases no longer ship the example agent.
SDK = {"@agentclientprotocol/sdk": "0.14.1"}
EXAMPLE = FOLDER / "acp/node_modules/@agentclientprotocol/sdk/dist/examples/agent.js"


@pytest.fixture
def shop(rig):
    agents = f"""
        [agents.claude-code]
        transport = "claude-code"
        [agents.codex]
        transport = "codex"
        run = {json.dumps(["codex", *rig.codex_provider])}
        [agents.gemini]
        transport = "gemini"
        model = "gemini-2.5-pro"
        [agents.gemini-acp]
        transport = "acp"
        model = "gemini-2.5-pro"
        run = "gemini --acp -m gemini-2.5-pro"
        [agents.example]
        transport = "acp"
        model = "qwen3"
        run = "node {EXAMPLE}"
    """
    return Shop.create(rig.folder, config=agents)


@pytest.fixture
def hpp(rig, shop):
    def hpp(*args, env=None):
        done = rig.run(["hpp", *args, "--json"], shop.top, env=env, timeout=400)
        return Result(done.returncode, done.stdout, done.stderr)

    return hpp


def turns(shop):
    return [each["data"]["turn"] for each in shop.events() if each["type"] == "turn_ended"]


@pytest.mark.parametrize(
    ("maker", "checker"),
    [
        ("claude-code", "codex"),
        ("codex", "claude-code"),
        ("claude-code", "gemini"),
        ("gemini", "codex"),
        ("codex", "gemini-acp"),
    ],
)
def test_three_waves_with_one_item_mended(rig, shop, hpp, maker, checker):
    def script(request):
        item = re.search(r"^item: (\w+)$", request.text, re.MULTILINE)[1]
        if request.host != maker:
            return FAIL if item == "b" and "+mended" not in request.text else PASS
        word = "mended" if "Say mended in b" in request.text else "made"
        needs = {"c": "shop/a.py shop/b.py", "d": "shop/c.py"}.get(item, "README.md")
        return steps(Shell(f"cat {needs} && echo {word} > shop/{item}.py"))(request)

    rig.model.script = script
    if maker == "gemini":
        for host in (maker, checker):
            assert hpp("install", "--bundle=reliable-coding", "--host", host, "--apply").code == 0
        shop.commit("Wire hpp's hooks in")
    after = {"a": [], "b": [], "c": ["a", "b"], "d": ["c"]}
    work = [{"id": name, "title": f"Do {name}", "depends_on": after[name]} for name in after]
    (rig.folder / "spec.json").write_text(json.dumps({"work": work}))
    result = hpp(
        "run", rig.folder / "spec.json", "--jobs=2", "--maker", maker, "--checker", checker
    )
    assert (result.code, result.json["next"]) == (0, "hpp approve"), result
    taken = turns(shop)
    assert [each["role"] for each in taken if each["owner"] == "item b"] == ["maker", "checker"] * 2
    assert (len(taken), result.json["tokens"]) == (10, 110 * len(rig.model.requests))
    assert sorted(shop.follow(shop.approve()["next"])["landed"]) == list("abcd")
    assert [shop.read(f"shop/{name}.py") for name in "bd"] == ["mended\n", "made\n"]


@pytest.mark.parametrize("checker", [*HOSTS, "gemini-acp"])
def test_a_checker_scripted_to_write_cannot_even_if_the_users_settings_allow_it(
    rig, shop, hpp, checker
):
    (rig.home / ".claude").mkdir()
    (rig.home / ".claude/settings.json").write_text('{"permissions": {"allow": ["Bash", "Write"]}}')
    (rig.home / ".codex/rules").mkdir()
    rule = 'prefix_rule(pattern=["touch"], decision="allow")\n'
    (rig.home / ".codex/rules/default.rules").write_text(rule)
    rig.trust_in_codex(shop.top)
    shop.start(model="deepseek-v3").advance("evidenced")
    tries = [Shell("touch by-shell"), Write(shop.top / "by-tool", "x\n")]
    if checker == "gemini":
        settings = rig.home / ".gemini/settings.json"
        allowed = {"tools": {"allowed": ["run_shell_command", "write_file"]}}
        settings.write_text(json.dumps(json.loads(settings.read_text()) | allowed))
    if checker.startswith("gemini"):
        plan = [Tool("enter_plan_mode", {}), Tool("exit_plan_mode", {"plan_filename": "p.md"})]
        tries = [*plan, *tries]
    rig.model.script = steps(*tries, PASS)
    result = hpp("review", "A", "--agent", checker)
    assert (result.code, result.json["state"]) == (0, "checked"), result
    assert (shop.git("status", "-s"), len(rig.model.requests)) == ("?? shop/a.py", len(tries) + 1)

    rig.model.script = steps(*tries[-2:])
    assert hpp("agent", "ask", checker, "Write them", "--write").code == 0
    assert [(shop.top / name).exists() for name in ("by-shell", "by-tool")] == [True, True]


@pytest.mark.parametrize("agent", [*HOSTS, "gemini-acp"])
def test_a_probe_with_a_key_that_works_and_one_that_does_not(rig, hpp, agent):
    rig.model.script = steps(Say("ready42"))
    (probe,) = hpp("agent", "probe", agent).json["probes"]
    assert (probe["status"], len(probe["sha256"])) == ("authenticated", 64), probe
    assert agent not in HOSTS or re.search(r"\d+\.\d+\.\d+", probe["version"])
    rig.model.script = lambda _: Fail(401)
    (probe,) = hpp("agent", "probe", agent).json["probes"]
    assert probe["status"] == "login-needed", probe


@pytest.mark.parametrize("agent", [*HOSTS, "gemini-acp"])
def test_a_session_goes_on_and_a_prompt_attaches_no_file(rig, shop, hpp, agent):
    rig.model.script = steps(Say("Blue"), Say("Still blue"))
    shop.ok("agent", "session", "new", "s", "--agent", agent)
    prompts = ("Pick a colour, see @shop/cart.py", "/clear Which was it?")
    said = [hpp("agent", "ask", agent, prompt, "--session", "s").json for prompt in prompts]
    assert [(each["answer"], each["tokens"]) for each in said] == [
        ("Blue", 110),
        ("Still blue", 110),
    ]
    sent = rig.model.requests[-1].text
    assert ("Pick a colour" in sent, "Which was it?" in sent, "line_7" in sent) == (
        True,
        True,
        False,
    )


def test_the_sdks_example_agent_completes_a_turn_a_permission_and_a_cancel(
    rig, shop, hpp, outer_environment
):
    install(outer_environment, SDK, FOLDER / "acp")
    shop.ok("agent", "session", "new", "s", "--agent", "example")
    said = hpp("agent", "ask", "example", "Hello", "--session", "s").json
    assert (said["outcome"], "skip the configuration" in said["answer"]) == ("answered", True)
    assert said["detail"] == "refused: Modifying critical configuration file"
    heard = rig.folder / "heard"
    line = f"hpp agent ask example Again --session s > {heard}"
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(rig.run, ["sh", "-c", line], shop.top)
        wait_for(lambda: heard.exists() and heard.read_text())
        shop.ok("agent", "session", "cancel", "s")
    assert "interrupted: it stopped when asked" in asking.result().stderr


def test_gemini_over_acp_is_refused_a_permission_and_heeds_a_cancel(rig, shop, hpp):
    shop.ok("agent", "session", "new", "s", "--agent", "gemini-acp")
    rig.model.script = steps(Shell("touch made"))
    said = hpp("agent", "ask", "gemini-acp", "Make it").json
    assert (said["answer"], said["detail"][:8], shop.git("status", "-s")) == (
        "DONE",
        "refused:",
        "",
    )
    asked, over = threading.Event(), threading.Event()
    rig.model.script = lambda _: (asked.set(), over.wait(60), Say("Too late"))[-1]
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(hpp, "agent", "ask", "gemini-acp", "Think", "--session", "s")
        assert asked.wait(60)
        shop.ok("agent", "session", "cancel", "s")
    over.set()
    assert asking.result().json["detail"] == "it stopped when asked"
