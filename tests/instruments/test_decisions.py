import hashlib
import json

import pytest

from hpp.evidence import junit

LEVELS = ["low", "medium", "high"]
QUESTION = {"id": "risk", "kind": "choice", "options": LEVELS, "ladder": LEVELS}


def record(value="high", confidence=0.9, state="drop a table", **more):
    status = "recommendation" if value else "abstention"
    return {
        "schema": "hpp.decision/v1",
        "question": QUESTION,
        "state_sha256": hashlib.sha256(state.encode()).hexdigest(),
        "method": "external-model",
        "authority": "advisory",
        "direction": "raise-only",
        "outcome": {"status": status, "value": value, "confidence": confidence},
        "provider": {"id": "vendor", "model_served": "model-2030-01"},
        "declared": "medium",
        **more,
    }


def suite(*records):
    cases = [
        {"id": f"c{number}", "state": "drop a table", "expected": "high", "record": each}
        for number, each in enumerate(records)
    ]
    return {"question": QUESTION, "confidence_floor": 0.8, "cases": cases}


@pytest.mark.parametrize(
    ("document", "effective"),
    [
        (record("high"), "high"),
        (record("low"), "medium"),
        (record(None), "medium"),
        (record("high", direction="informational"), "medium"),
        (record("low", declared=None), None),
        (record("HIGH", question={**QUESTION, "ladder": True}), "high"),
        (record("high", question={**QUESTION, "ladder": LEVELS[::-1]}), "medium"),
    ],
)
def test_advice_can_only_raise(desk, document, effective):
    assert desk.ok("decide", "validate", desk.save("d.json", document))["effective"] == effective


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (record(authority="binding"), "authority"),
        (record("hgih"), "did you mean high"),
        (record(confidence=1.5), "from 0 to 1"),
        (record(provider={"id": "v", "model_served": "model-latest"}), "alias"),
        (record(provider=None), "model_served"),
        (record(question={**QUESTION, "ladder": None}), "rising order"),
        (record(outcome={"status": "abstention", "value": "low"}), "no other outcome"),
        (record(outcome={"value": "low", "probabilities": {"low": 1, "high": 1}}), "add up to 2"),
    ],
)
def test_a_bad_record_is_refused(desk, document, cause):
    assert cause in desk.complaint("decide", "validate", desk.save("d.json", document))


def test_coverage_accuracy_and_the_curve(desk):
    desk.save("s.json", suite(record(), record(), record("low", 0.3), record(None)))
    run = "decide", "eval", "s.json", "--junit", "r.xml"
    metrics = desk.ok(*run, "--min-selective-accuracy", 0.6)["metrics"]
    assert (metrics["coverage"], metrics["selective_accuracy"]) == (0.75, 2 / 3)
    assert metrics["curve"][4] == {"confidence": 0.4, "coverage": 0.5, "selective_accuracy": 1}
    assert desk.fails(*run, "--min-coverage", 0.8) == ["low-accuracy", "low-coverage"]
    statuses = [status for _, status in junit.parse(desk.read("r.xml").encode())]
    assert statuses == ["passed", "passed", "failed", "failed"]


@pytest.mark.parametrize(
    ("records", "unmet"),
    [
        ([record(), record("low", 0.8)], "confident-errors"),
        ([record(None)], "nothing-decided"),
        ([record(), record(state="another state")], "instrument-failures"),
        ([record(), record(question={**QUESTION, "id": "size"})], "instrument-failures"),
        ([record(), record(outcome={"status": "instrument-failure"})], "instrument-failures"),
    ],
)
def test_each_way_to_fail(desk, records, unmet):
    desk.save("s.json", suite(*records))
    assert desk.fails("decide", "eval", "s.json", "--min-selective-accuracy", 0.5) == [unmet]


def test_a_decider_is_given_the_question_and_the_state_but_not_the_answer(desk):
    desk.save("s.json", suite(None))
    run = "decide", "eval", "s.json", "--decider-command", "sh d.sh"
    desk.save("d.sh", """cat > asked; echo '{"value": "high"}'""")
    assert desk.ok(*run)["metrics"]["selective_accuracy"] == 1
    assert json.loads(desk.read("asked")) == {"question": QUESTION, "state": "drop a table"}
    desk.save("d.sh", """echo '{"value": "huge"}'""")
    assert desk.fails(*run) == ["nothing-measured"]
