"""What `hpp flow validate` finds, and the two small languages."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpp.app.flow_catalog import validate_flow
from hpp.errors import Refusal
from hpp.formats import flow_file
from hpp.protocol import canonical
from hpp.protocol.expressions import evaluate, render, within
from hpp.protocol.steps import Flow

GOOD = {"id": "a", "agent": "x", "prompt": "{{topic}}"}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"prompt": "{{topik}}"}, "no field 'topik' (did you mean topic?)"),
        ({"prompt": "{{steps.b.answer}}"}, "no step 'b'"),
        ({"promt": "x"}, "did you mean prompt?"),
        ({"after": "a"}, "wait for each other"),
        ({"writes": "nothing"}, "no field 'nothing'"),
        ({"when": "topic =="}, "it ends where a value should follow"),
        ({"agent": None}, "needs one of seat, agent"),
        ({"run": "echo {{topic}}"}, "nothing is filled into a command line"),
        ({"run": "true && false"}, "needs a shell"),
        ({"schema": {"type": "thing"}}, "not a JSON Schema"),
        ({"schema": {"$ref": "other.json"}}, "fetches nothing"),
        ({"retries": 21}, "from 0 to 20"),
        ({"rounds": 2}, "needs a `revise` prompt"),
    ],
)
def test_a_fault_is_named_before_anything_runs(tmp_path, change, said):
    path = tmp_path / "flow.json"
    path.write_text(json.dumps({"state": {"topic": "string"}, "steps": [GOOD]}))
    assert validate_flow(None, str(path))["inputs"] == ["topic"]
    path.write_text(json.dumps({"state": {"topic": "string"}, "steps": [GOOD | change]}))
    with pytest.raises(Refusal) as refusal:
        validate_flow(None, str(path))
    assert said in str(refusal.value)


def test_yaml_and_toml_say_the_same(tmp_path):
    (tmp_path / "f.yaml").write_text(
        "\ufeffSteps:\r\n  - {ID: a, run: echo 1, retries: 2, edits: true, timeout: 1.5}\r\n"
    )
    (tmp_path / "f.toml").write_text(
        '[steps.a]\nrun = ["echo", "1"]\nretries = 2\nedits = true\ntimeout = 1.5\n'
    )
    assert flow_file.load(f"{tmp_path}/f.yaml") == flow_file.load(f"{tmp_path}/f.toml")


def test_files_that_include_each_other_are_refused(tmp_path):
    (tmp_path / "f.yaml").write_text("include: f.yaml\n")
    with pytest.raises(Refusal, match="include each other"):
        flow_file.load(f"{tmp_path}/f.yaml")


@pytest.mark.parametrize("name", flow_file.shipped())
def test_a_shipped_flow_loads_under_its_own_name_and_survives_the_store(name):
    flow = flow_file.load(flow_file.shipped()[name], strict=True)
    assert flow_file.load(flow_file.shipped()[name]) == flow
    assert (flow.name, canonical.structure(canonical.plain(flow), Flow)) == (name, flow)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("n > 1 and not gone", True),
        ("$.n == 3 || $.list[1] == 'b'", True),
        ("'c' in list or length(list) != 2", False),
        ("gone < 1", False),
        ("!(n >= 2 && true)", False),
    ],
)
def test_conditions(expression, value):
    state = {"n": 2, "list": ["a", "b"]}
    assert evaluate(expression, lambda path: within(state, path)) is value


@given(st.lists(st.sampled_from(["{{", "}}", "a", "b", "\\", "1", " "])).map("".join))
def test_a_value_is_put_in_as_it_is(value):
    assert render(r"<{{a}}> \{{a}}", lambda path: value) == f"<{value}> {{{{a}}}}"
