"""That the controls cover what they are said to cover."""

import subprocess
import sys
from collections import Counter

import pytest
from hpp.data.benchmark.control import discover, fits

from tools import guards

CONTROLS = discover()
# Whatever these refuse with is a gate's answer, and never plain bad input.
GATES = [f"hpp/protocol/{name}.py" for name in ("gates", "claims", "cautions", "flow_gates")]
REFERENCE_SUBJECTS = """
    manifest-contract policy-enforcement workgraph-waves lane-collision monitor-freshness
    context-provenance routing-risk-floor event-evidence-gate graph-determinism evidence-attestation
"""


def test_every_refusal_code_has_a_control():
    """Or is listed in tools/guard_lists as plain: it stops no shortcut and protects no work."""
    covered = {each.code for each in CONTROLS}
    bare = {
        path: sorted(codes)
        for path, found in guards.refusal_codes().items()
        if (codes := found - covered - (set() if path in GATES else guards.PLAIN))
    }
    assert bare == {}


def test_the_lists_name_only_what_exists():
    by_module = guards.refusal_codes()
    assert guards.lost_guards() == []
    assert all(by_module[path] for path in GATES)
    assert set() == guards.PLAIN.difference(*by_module.values())


def test_a_suite_written_for_the_reference_finds_its_ten_controls():
    lost = [n for n in REFERENCE_SUBJECTS.split() if not any(fits(c, n) for c in CONTROLS)]
    assert lost == []


def test_each_control_has_a_claim_and_an_id_of_its_own():
    assert [each.id for each in CONTROLS if not each.claim] == []
    assert [name for name, times in Counter(c.id for c in CONTROLS).items() if times > 1] == []


def proof(*args):
    argv = [sys.executable, "-m", "tools.prove", *args]
    return subprocess.run(argv, cwd=guards.ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("control", "code", "said"),
    [("workgraph-waves", 0, "1 of 1 guards caught"), ("monitor-freshness", 1, "MISSED")],
)
def test_the_proof_tells_a_caught_guard_from_a_missed_one(control, code, said):
    done = proof("hpp/protocol/graph.py", "--only", control)
    assert (done.returncode, said in done.stdout) == (code, True), done


@pytest.mark.slow
def test_every_guard_is_caught():
    done = proof()
    assert done.returncode == 0, [line for line in done.stdout.splitlines() if line[0].isupper()]
