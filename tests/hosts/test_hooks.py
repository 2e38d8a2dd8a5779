"""The installed hooks, inside the three real CLIs."""

import json

import pytest

from tests.hooks.session import MODELS
from tests.hosts.model import Say, Shell, Tool, Write, steps
from tests.hosts.rig import MAKERS
from tests.shop import Shop

pytestmark = pytest.mark.slow
every_host = pytest.mark.parametrize("host", MAKERS)


def trust_hooks(rig, top):
    """What a person does in Codex's /hooks."""
    rig.trust_in_codex(top)
    calls = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(top)]}},
    ]
    # The server exits when its input ends, so that stays open until the answer is there.
    talk = "{ cat; until grep -qs '\"id\":2' said; do sleep 0.1; done; } | codex app-server > said"
    rig.run(["sh", "-c", talk], rig.folder, input="".join(json.dumps(c) + "\n" for c in calls))
    said = map(json.loads, (rig.folder / "said").read_text().splitlines())
    hooks = next(each for each in said if each.get("id") == 2)["result"]["data"][0]["hooks"]
    with open(rig.home / ".codex/config.toml", "a") as config:
        for hook in hooks:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def installed(rig, host, *, commit=True):
    shop = Shop.create(rig.folder)
    done = rig.run(["hpp", "install", "--host", host, "--no-mcp", "--apply"], shop.top)
    assert done.returncode == 0, done
    if commit:
        shop.commit("Wire hpp in")
    if host == "codex":
        trust_hooks(rig, shop.top)
    return shop


def converse(rig, host, shop, *answers):
    """All that the model had been shown at each of its turns."""
    rig.model.requests.clear()
    rig.model.script = steps(*answers)
    done = rig.agent(host, "Carry on", shop.top)
    assert done.returncode == 0, done
    return [request.text for request in rig.model.requests]


def kinds(shop):
    return [each["type"] for each in shop.events()]


@every_host
def test_a_blocked_command_does_not_run_and_an_allowed_one_does(rig, host):
    shop = installed(rig, host)
    shown = converse(
        rig,
        host,
        shop,
        Shell("touch blocked; git reset --hard"),
        Shell("touch manual; git push nowhere feature"),
        Shell("touch allowed; git reset --soft"),
    )
    assert shop.git("status", "--porcelain") == "?? allowed"
    assert "BLOCK discard-work" in shown[1]
    assert "MANUAL external-push" in shown[2]


@every_host
def test_the_brief_arrives_and_the_stop_gate_holds_and_lets_go(rig, host):
    shop = installed(rig, host)
    shop.start("A", "--accept", "prices end in nine", model=MODELS[host])
    work = Write(shop.top / "shop/a.py", "a = 9\n")
    shown = converse(rig, host, shop, work, Say("Done"), Shell("hpp evidence run A"), Say("Priced"))
    assert 'Criterion: "prices end in nine"' in shown[0]
    assert ["has no fresh evidence" in each for each in shown] == [False, False, True, True]
    assert shop.state() == "evidenced"
    assert {"session_started", "maker_seen", "checkpointed", "handed_off"} <= {*kinds(shop)}
    assert "Priced" in converse(rig, host, shop)[0]


@every_host
def test_a_gate_that_is_never_met_costs_three_holds(rig, host):
    shop = installed(rig, host)
    shop.start("A", model=MODELS[host])
    assert len(converse(rig, host, shop)) == 4
    assert [k for k in kinds(shop) if k.startswith("stop")] == ["stop_held"] * 3 + ["stop_allowed"]


@every_host
@pytest.mark.parametrize("commit", [True, False], ids=["committed", "uncommitted"])
def test_hooks_fire_in_a_lane_worktree(rig, host, commit):
    shop = installed(rig, host, commit=commit)
    lane = shop.start("A", "--scope", "shop", model=MODELS[host], lane="first", worktree=True)
    shown = converse(
        rig,
        host,
        lane,
        Shell("touch shop/blocked; git reset --hard"),
        Write(lane.top / "stray.py", "a = 1\n"),
        Write(lane.top / "shop/a.py", "a = 1\n"),
        Say("Done"),
        Shell("hpp evidence run"),
    )
    assert "Your lane: first" in shown[0]
    assert "BLOCK out-of-scope" in shown[2]
    assert "has no fresh evidence" in shown[4]
    assert (lane.git("status", "--porcelain"), lane.state()) == ("?? shop/a.py", "evidenced")


@every_host
def test_a_failure_that_repeats_is_recalled(rig, host):
    shop = installed(rig, host)
    shown = converse(rig, host, shop, *[Shell("sh -c 'touch tried; exit 3'")] * 2)
    assert ["has failed 2 times" in each for each in shown] == [False, False, True]


def test_codex_cannot_open_a_shell_or_patch_through_one(rig):
    shop = installed(rig, "codex")
    shop.start("A", "--scope", "shop", model="qwen3")
    patch = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: stray.py\n+a\n*** End Patch\nE"
    opening = Tool("exec_command", {"cmd": "bash", "tty": True})
    shown = converse(rig, "codex", shop, opening, Shell(patch))
    assert "MANUAL open-shell" in shown[1]
    assert "BLOCK out-of-scope" in shown[2]
    assert shop.git("status", "--porcelain") == ""
