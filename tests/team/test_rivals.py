"""Another clone writes between the decision to approve, verify or adopt, and its push."""

import shlex
import sys

import pytest

from tests.shop import CHECKER

pytestmark = pytest.mark.slow

NOTE = [("event", "append", "in between")]
WHO = ("--lane", "second", "--model", CHECKER)
FAIL = [("review", "A", *WHO), ("review", "A", *WHO, "--verdict", "fail", "--note", "It is off")]
EDIT = [("work", "edit", "A", "--accept", "it does more")]
CANCEL = [("work", "cancel", "A")]


def raced(team, rival, commands, *args):
    """What the first clone answers, when the rival's commands come just before its first push."""
    hpp = f"{sys.executable} -m hpp"
    script = " && ".join([f"cd {rival.top}", *(f"{hpp} {shlex.join(c)}" for c in commands)])
    once = f"if mkdir {team.folder}/raced; then {script} && touch {team.folder}/won; fi"
    team.before_each("receive", team.first, once)
    answer = team.first.hpp(*args, "--json")
    assert (team.folder / "won").exists(), answer
    return answer.codes if answer.code else []


def count(team, kind):
    """As a new clone finds the log, which checks every event."""
    return [each["type"] for each in team.clone("judge").events()].count(kind)


def committed(team, state):
    one = team.first.start()
    one.write("shop/a.py", "a = 1\n")
    one.commit()
    return one.advance(state)


@pytest.mark.parametrize(
    ("rival", "refusal"),
    [(NOTE, ""), (FAIL, "fail-stands"), (EDIT, "no-verdict"), (CANCEL, "item-closed")],
)
def test_an_approval_is_decided_again(team, rival, refusal):
    approve = ("approve", "A", "--key", committed(team, "checked").key, "--yes")
    assert raced(team, team.clone("two"), rival, *approve)[:1] == [refusal] * bool(refusal)
    assert count(team, "human_approved") == (not refusal)


@pytest.mark.parametrize(
    ("rival", "refusal", "closed"),
    [
        (NOTE, "", 1),
        ([("verify", "A")], "", 1),
        (FAIL, "fail-stands", 0),
        (EDIT, "no-verdict", 0),
        (CANCEL, "item-closed", 0),
    ],
)
def test_closing_is_decided_again(team, rival, refusal, closed):
    committed(team, "approved")
    assert raced(team, team.clone("two"), rival, "verify", "A")[:1] == [refusal] * bool(refusal)
    assert count(team, "verified") == closed


def adopting(shop, check):
    shop.edit("sh check.sh", check, "hpp.toml")
    return "config", "adopt", "--key", str(shop.key), "--yes"


@pytest.mark.parametrize("deed", ["approve", "verify"])
def test_rules_adopted_in_between_apply(team, deed):
    one, two = committed(team, "checked" if deed == "approve" else "approved"), team.clone("two")
    signing = ("--key", one.key, "--yes") * (deed == "approve")
    assert raced(team, two, [adopting(two, "false")], deed, "A", *signing)
    assert count(team, "human_approved" if signing else "verified") == 0


@pytest.mark.parametrize("rival", ["note", "adoption"])
def test_an_adoption_replaces_only_the_rules_that_were_shown(team, rival):
    two = team.clone("two")
    commands = NOTE if rival == "note" else [adopting(two, "sh ./check.sh")]
    codes = raced(team, two, commands, *adopting(team.first, "true"))
    assert codes == ["rules-moved"] * (rival == "adoption")
    assert count(team, "config_adopted") == 2
