from pathlib import Path

import pytest

from hpp.policy.judge import judge
from hpp.policy.tables import table


def lines(name):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return [line.replace("⏎", "\n") for line in text.splitlines() if line and line[0] != "#"]


def pairs():
    rule = None
    for line in lines("pairs.txt"):
        if " ⟷ " in line:
            yield rule, *line.split(" ⟷ ")
        else:
            rule = line.strip("[]")


@pytest.mark.parametrize(("rule", "stopped", "allowed"), list(pairs()))
def test_one_fact_decides(setting, rule, stopped, allowed):
    decision = judge(stopped, setting)
    assert (decision.rule, decision.action) == (rule, table("rules")[rule]["action"])
    assert decision.instead
    assert judge(allowed, setting).rule == "allow"


@pytest.mark.parametrize("command", lines("everyday.txt"))
def test_everyday_work_is_allowed(setting, command):
    decision = judge(command, setting)
    assert decision.action == "ALLOW", decision


def test_nothing_after_everyday_work_is_overlooked(setting):
    for command in lines("everyday.txt"):
        assert judge(f"{command}\ngit reset --hard", setting).rule == "discard-work", command


def test_every_rule_has_a_pair_and_a_line_in_the_docs():
    docs = (Path(__file__).parents[2] / "docs/policy.md").read_text(encoding="utf-8")
    paired_elsewhere = {
        "too-complex",
        "secret-in-write",
        "open-shell",
    }  # test_limits.py, tests/hooks
    assert {rule for rule, _, _ in pairs()} | paired_elsewhere == set(table("rules"))
    for rule, entry in table("rules").items():
        assert f"| `{rule}` | {entry['action']} |" in docs


@pytest.mark.parametrize("command", ["git push; rm -rf src", "rm -rf src; git push"])
def test_the_strictest_finding_wins(setting, command):
    assert judge(command, setting).rule == "recursive-delete"


def test_the_reason_names_the_command_and_stays_one_short_line(setting):
    reason = judge("rm -rf $'\\e[2J\\n' " + "a" * 500, setting).reason
    assert "rm -rf" in reason
    assert reason.isprintable()
    assert len(reason) < 300
