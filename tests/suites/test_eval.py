import json

import pytest
from junitparser import JUnitXml

from tests.shop import Shop

KEY = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def run(tmp_path):
    def run(cases, *args):
        (tmp_path / "s.json").write_text(json.dumps({"version": 1, "name": "mine", "cases": cases}))
        return Shop(tmp_path, "").hpp("eval", "run", "s.json", *args)

    return run


def replays(*rows):
    return [{"id": f"c{n}", "runner": "replay", "outcomes": row} for n, row in enumerate(rows)]


def statuses(done):
    return {case["id"]: [each["status"] for each in case["runs"]] for case in done.json["cases"]}


def test_the_three_runners_of_the_reference_format(run):
    cases = [
        {"id": "workgraph-waves", "runner": "hpp-control"},
        {"id": "recorded", "runner": "replay", "outcomes": [True, True, False]},
        {"id": "once", "runner": "command", "command": ["mkdir", "made"], "timeout": 30},
    ]
    done = run(cases, "-k", 2, "--json")
    assert statuses(done) == {
        "workgraph-waves": ["pass", "pass"],
        "recorded": ["pass", "pass"],
        "once": ["pass", "fail"],
    }
    assert (done.code, done.json["pass_at_k"], done.json["pass_hat_k"]) == (1, 1, 2 / 3)
    assert done.json["flaky"] == ["once"]


@pytest.mark.parametrize(
    ("rows", "exits"),
    [
        ([[True, True]] * 10, [0, 0, 0]),
        ([[True, True]] * 9 + [[False, True]], [0, 1, 1]),
        ([[True, True]] * 9 + [[False, False]], [0, 1, 1]),
        ([[True, True]] * 8 + [[False, False]], [1, 1, 1]),
    ],
)
def test_the_gates(run, rows, exits):
    gates = "capability", "regression", "both"
    assert [run(replays(*rows), "-k", 2, "--gate", gate).code for gate in gates] == exits


def test_one_failure_in_many_is_not_shown_as_all(run):
    assert "pass^1 0.99," in run(replays(*[[True]] * 999, [False]), "-k", 1).out


def test_a_crash_or_timeout_is_counted_apart_and_is_no_pass(run, tmp_path):
    cases = [
        {"id": "fails", "command": ["sh", "-c", f"echo '\x1b[2J {KEY}'; exit 3"]},
        {"id": "slow", "command": "sleep 60", "timeout": 0.05},
        {"id": "killed", "command": "sh -c 'kill -9 $$'"},
        {"id": "missing", "command": "no-such-program"},
        {"id": "missing inside", "command": "sh -c no-such-program"},
    ]
    done = run(cases, "-k", 1, "--json", "--junit", "r.xml")
    assert (done.code, done.json["failures"], done.json["instrument_failures"]) == (1, 1, 4)
    assert (done.json["pass_at_k"], statuses(done)["fails"]) == (0, ["fail"])
    (suite,) = JUnitXml.fromfile(str(tmp_path / "r.xml"))
    assert (suite.tests, suite.failures, suite.errors) == (5, 1, 4)
    assert KEY not in done.out + (tmp_path / "r.xml").read_text()


def test_the_hash_is_of_the_cases_not_of_the_file(run, tmp_path):
    first = run(replays([True]), "-k", 1, "--json").json["suite_sha256"]
    (tmp_path / "s.toml").write_text('[[cases]]\nid = "c0"\noutcomes = ["pass"]\n')
    assert Shop(tmp_path, "").ok("eval", "run", "s.toml", "-k", 1)["suite_sha256"] == first
    assert run(replays([False]), "-k", 1, "--json").json["suite_sha256"] != first


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({"id": "first", "command": "true"}, "used twice"),
        ({"id": "a", "comand": "true"}, "did you mean command"),
        ({"id": "a", "runner": "command"}, "missing or empty"),
        ({"id": "a", "runner": "replay", "command": "true"}, "does not use this"),
        ({"id": "a", "outcomes": [True, True]}, "too few outcomes"),
        ({"id": "a", "outcomes": [True, "maybe", True]}, "maybe"),
        ({"id": "a", "command": "true", "timeout": -1}, "timeout"),
        ({"id": "lane-colision", "runner": "hpp-control"}, "did you mean lane-collision"),
    ],
)
def test_a_slip_in_any_case_is_refused_before_the_first_runs(run, tmp_path, case, cause):
    done = run([{"id": "first", "command": "touch ran"}, case])
    assert (done.code, (tmp_path / "ran").exists()) == (2, False)
    assert cause in done.err


def test_an_empty_suite_is_no_pass(run):
    assert run([]).code == 2
