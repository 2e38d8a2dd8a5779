import re

import pytest

from hpp.errors import Refusal
from hpp.formats.host_sections import read_policy
from hpp.formats.table import Table
from hpp.policy.judge import Setting, judge

DESTROY = {"action": "BLOCK", "reason": "Shared.", "command": "terraform destroy"}
ADDITIONS = {
    "rules": {
        "destroy": {**DESTROY, "instead": "Plan."},
        "prod": {"action": "MANUAL", "reason": "Live.", "pattern": r"^kubectl .*\bprod\b"},
        "softer": {"action": "MANUAL", "reason": "Ask.", "command": "git reset --hard"},
    },
    "block": ["external-push"],
}


@pytest.mark.parametrize(
    ("command", "action", "rule"),
    [
        ("sudo sh -c '/bin/terraform -chdir=a destroy'", "BLOCK", "destroy"),
        ("terraform plan", "ALLOW", "allow"),
        ("echo terraform destroy", "ALLOW", "allow"),
        ("ls && env A=1 /bin/kubectl -n 'prod' get pods", "MANUAL", "prod"),
        ("kubectl get pods; echo prod", "ALLOW", "allow"),
        ("git push origin a", "BLOCK", "external-push"),
        ("git reset --hard", "BLOCK", "discard-work"),
    ],
)
def test_additions_add_and_tighten(command, action, rule):
    decision = judge(command, Setting(additions=ADDITIONS))
    assert (decision.action, decision.rule) == (action, rule)


def read(additions):
    return read_policy(Table({"policy": additions}, ("policy",), "hpp.toml"))


def test_sound_additions_have_no_problems():
    assert read(ADDITIONS) == ADDITIONS


@pytest.mark.parametrize(
    ("additions", "expected"),
    [
        ({"blok": []}, "did you mean block?"),
        ({"block": ["external-psh"]}, "did you mean external-push?"),
        ({"block": [True]}, "expected text"),
        ({"rules": ["a"]}, "expected a table"),
        ({"rules": {"a": 1}}, "expected a table"),
        ({"rules": {"force-push": DESTROY}}, "built in"),
        ({"rules": {"a": {**DESTROY, "action": "ALLOW"}}}, "can only tighten"),
        ({"rules": {"a": {**DESTROY, "pattern": "a"}}}, "not both"),
        ({"rules": {"a": {**DESTROY, "command": " "}}}, "not empty"),
        ({"rules": {"a": {**DESTROY, "insted": ""}}}, "did you mean instead?"),
        ({"rules": {"a": {"action": "BLOCK", "reason": "a", "pattern": "("}}}, "not a regular"),
    ],
)
def test_problems(additions, expected):
    with pytest.raises(Refusal, match=re.escape(expected)):
        read(additions)
