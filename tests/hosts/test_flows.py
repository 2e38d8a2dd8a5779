"""Flows on the real CLIs: each is killed in the middle of a turn, and then resumed."""

import json
import os
import signal
import threading
from collections import Counter

import pytest

from tests.flows.party import WORDS, codes, turns, verdict
from tests.hosts.model import Say
from tests.shop import Shop

pytestmark = pytest.mark.slow

AGENTS = """
[agents.claude]
transport = "claude-code"
[agents.codex]
transport = "codex"
run = {codex}
[agents.gemini]
transport = "gemini"
model = "gemini-2.5-pro"
"""
RULING = {"choice": "redis", "rationale": "simple", "steelman": "slow", "would_change_if": "load"}


def killed_and_resumed(rig, command, endings, fatal):
    """`endings` maps words of a prompt to its answer. The first prompt with `fatal` gets none."""
    agents = AGENTS.format(codex=json.dumps(["codex", *rig.codex_provider]))
    shop = Shop.create(rig.folder, config=agents)
    pid, killed = rig.folder / "pid", threading.Event()
    shop.edit("line_3 = 3", "line_3 = 33")
    answered = Counter()

    def script(request):
        words = next(words for words in endings if words in request.text)
        if words == fatal and not killed.is_set():
            killed.set()
            os.kill(int(pid.read_text()), signal.SIGKILL)
            return Say("too late")
        answered[request.host, words] += 1
        ending = endings[words]
        return Say(f"{WORDS}, says {request.host}.\n{ending.get(request.host) or ending['all']}")

    rig.model.script = script
    first = rig.run(["sh", "-c", f'echo $$ > {pid}; exec hpp "$@"', "sh", *command], shop.top)
    assert first.returncode == -signal.SIGKILL, first
    assert shop.ok("flow", "status")["status"] == "interrupted"
    second = rig.run(["hpp", "flow", "resume", "--json"], shop.top)
    assert second.returncode == 0, second
    assert set(answered.values()) == {1}
    return shop, json.loads(second.stdout), answered


def test_triparty(rig):
    endings = dict.fromkeys(("Two models reviewed", "Audit another", "two reviewers"), verdict())
    endings = {words: {"all": ending} for words, ending in endings.items()}
    shop, run, answered = killed_and_resumed(
        rig, ["flow", "run", "triparty"], endings, "Two models reviewed"
    )
    assert (len(answered), codes(run, "release")) == (5, [])
    assert {turns(run)[key]["family"] for key in ("review-a", "review-b", "synthesis")} == {
        "claude",
        "gemini",
        "gpt",
    }
    preflight = json.loads(turns(shop.ok("flow", "status", "--answers"))["preflight"]["answer"])
    assert all(each["version"] and each["sha256"] for each in preflight.values())


def test_a_council(rig):
    redis, kafka = (json.dumps({"position": side, "claims": []}) for side in ("redis", "kafka"))
    votes = {"all": redis, "gemini": kafka}
    endings = {"You are the judge": {"all": json.dumps(RULING)}}
    endings |= {"This is round 2": votes, "You sit on a council": votes}
    command = ["deliberate", "run", "Which queue?", "--panel", "balanced", "--jobs", "1"]
    shop, run, answered = killed_and_resumed(rig, command, endings, "This is round 2")
    assert (len(answered), run["council"]["stop"]) == (7, "no-new-evidence")
    assert [each["agent"] for each in shop.ok("deliberate", "verify")["dissent"]] == ["gemini"]


def test_the_three_vendor_chain(rig):
    endings = {"Does the summary stand": {"all": verdict()}}
    endings |= {words: {"all": "Done."} for words in ("gets wrong", "Summarise this")}
    command = ["flow", "run", "three-vendors", "-i", "topic=carts"]
    _, run, answered = killed_and_resumed(rig, command, endings, "gets wrong")
    assert [host for host, _ in answered] == ["claude-code", "codex", "gemini"]
    assert codes(run, "agreed") == []
    assert "says codex" in rig.model.requests[-1].text
