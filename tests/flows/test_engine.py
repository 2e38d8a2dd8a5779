"""Running, resuming and comparing flows of commands and scripted agents."""

import json
import os
import signal

import psutil
import pytest

from tests.flows.party import Party, by_prompt, codes, says, statuses, turns, verdict
from tests.shop import wait_for

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def sh(script):
    return ["sh", "-c", script]


def chain(party, last="three {{b}}"):
    return party.flow(
        {"id": "one", "agent": "ant", "prompt": "one {{topic}}", "writes": "a"},
        {"id": "two", "agent": "oai", "prompt": "two {{a}}", "writes": "b"},
        {"id": "three", "agent": "gem", "prompt": last},
        state={"topic": "string", "a": "string", "b": "string"},
    )


def test_an_answer_is_passed_on_and_never_expanded_again(party):
    party.script(ant="echo '{{topic}} $(touch pwned)'")
    run = party.run(chain(party), "-i", "topic={{a}}")
    assert (run["status"], party.calls()) == ("complete", ["ant", "oai", "gem"])
    assert party.prompts()[:2] == ["one {{a}}", "two {{topic}} $(touch pwned)"]


@pytest.mark.parametrize(
    ("change", "asked_again"),
    [
        (lambda party: None, []),
        (lambda party: party.shop.commit(), []),
        (lambda party: chain(party, "another {{b}}"), ["gem"]),
        (lambda party: ["-i", "topic=other"], ["ant", "oai", "gem"]),
        (lambda party: ["--redo", "two"], ["oai", "gem"]),
        (lambda party: ["--seat", "gem=ant"], ["ant"]),
        (lambda party: party.shop.write("new.py", ""), ["ant", "oai", "gem"]),
    ],
)
def test_resuming_reuses_a_turn_only_if_step_inputs_and_tree_are_unchanged(
    party, change, asked_again
):
    party.run(chain(party), "-i", "topic=carts")
    flags = change(party)
    assert party.resume(*(flags if isinstance(flags, list) else []))["ok"]
    assert party.calls()[3:] == asked_again


def test_after_kill_9_only_the_unfinished_turn_is_asked_again(party):
    party.script(oai="sleep 60")
    live = party.kill_at(2, "flow", "run", chain(party), "-i", "topic=carts")
    assert (live["status"], turns(live)["one"]["status"]) == ("running", "done")
    dead = party.shop.ok("flow", "status")
    assert (dead["status"], dead["next"]) == ("interrupted", "hpp flow resume flow-1")
    party.script(says())
    assert party.shop.follow(dead["next"])["status"] == "complete"
    assert party.calls() == ["ant", "oai", "oai", "gem"]


def test_a_run_has_one_writer_and_stops_on_a_signal(party):
    party.script(ant="sleep 60")
    running = party.shop.spawn("flow", "run", chain(party), "-i", "topic=x", "--json")
    wait_for(party.calls)
    assert party.shop.refused("flow", "resume") == ["already-running"]
    assert party.shop.refused("flow", "archive", "flow-1") == ["already-running"]
    running.send_signal(signal.SIGINT)
    out, _ = running.communicate(timeout=20)
    assert (running.returncode, json.loads(out)["status"]) == (1, "interrupted")
    assert party.calls() == ["ant"]


@pytest.mark.parametrize(("jobs", "status"), [(3, "complete"), (2, "partial")])
def test_independent_steps_run_at_once_up_to_jobs(party, jobs, status):
    meet = "cd {}; touch $HPP_TURN.in; until set -- *.in; [ $# = 3 ]; do sleep 0.02; done"
    step = {"run": sh(meet.format(party.folder)), "timeout": 20 if jobs == 3 else 0.5}
    flow = party.flow(*({"id": name, **step} for name in "abc"))
    assert party.run(flow, "--jobs", jobs)["status"] == status


def test_no_process_outlives_a_run(party):
    before = set(psutil.Process().children(recursive=True))
    party.run(party.flow({"id": "a", "run": sh("sleep 60 &")}, {"id": "b", "run": "true"}))
    assert set(psutil.Process().children(recursive=True)) <= before


def test_typed_state_when_and_for_each(party):
    flow = party.flow(
        {"id": "scan", "run": ["echo", '{"files": ["a", "b"], "n": 2}'], "output": "json"}
        | {"writes": ["files", "n"]},
        {"id": "each", "run": "cat", "for_each": "files", "prompt": "{{index}}:{{item}}"}
        | {"writes": "notes"},
        {"id": "many", "run": "true", "when": "n > limit"},
        {"id": "after-many", "run": "true", "after": "many"},
        {"id": "few", "run": "true", "when": "length(notes) <= limit"},
        state={"files": "array", "n": "integer", "notes": {"merge": "array_append"}}
        | {"limit": {"type": "integer", "default": 1}},
    )
    run = party.run(flow, "-i", "limit=5")
    assert run["state"] == {"files": ["a", "b"], "n": 2, "notes": ["0:a", "1:b"], "limit": 5}
    skipped = [name for name, status in statuses(run).items() if status == "skipped"]
    assert (run["ok"], skipped) == (True, ["many", "after-many"])
    assert statuses(party.run(flow))["few"] == "skipped"
    assert party.shop.refused("flow", "run", flow, "-i", "limit=x", "-i", "limt=1") == [
        "bad-input",
        "bad-input",
    ]


@pytest.mark.parametrize(
    ("answer", "ok"),
    [('Sure:\n```json\n{"n": 3}\n```', True), ('{"n": "3"}', False), ("{}", False), ("3", False)],
)
def test_json_is_checked_against_the_schema(party, answer, ok):
    party.script(says(answer))
    schema = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
    step = {"id": "a", "agent": "ant", "prompt": "count", "schema": schema, "writes": "n"}
    run = party.run(party.flow(step, state={"n": "integer"}))
    assert (run["ok"], run["state"]["n"]) == (ok, 3 if ok else None)


@pytest.mark.parametrize(("retries", "ok"), [(2, True), (1, False)])
def test_retries(party, retries, ok):
    party.script(f"[ $(grep -c . {party.folder}/calls) = 3 ] && echo fine")
    run = party.run(party.flow({"id": "a", "agent": "ant", "prompt": "p", "retries": retries}))
    assert (run["ok"], len(party.calls())) == (ok, retries + 1)


@pytest.mark.parametrize(
    ("policy", "follower", "other"),
    [("skip", "held", "done"), ("continue", "done", "done"), ("stop", "held", "open")],
)
def test_error_policy(party, policy, follower, other):
    flow = party.flow(
        {"id": "bad", "run": sh("echo no luck >&2; exit 3"), "on_error": policy},
        {"id": "other", "run": "true"},
        {"id": "follower", "run": "true", "after": "bad"},
    )
    run = party.run(flow, "--jobs", 1)
    assert statuses(run) == {"bad": "failed", "other": other, "follower": follower}
    assert not run["ok"]
    assert "exit code 3: no luck" in run["unmet"][0]["message"]


@pytest.mark.parametrize("edits", [True, False])
def test_only_a_step_that_says_so_may_edit(party, edits):
    flow = party.flow(
        {"id": "before", "agent": "ant", "prompt": "look"},
        {"id": "write", "run": sh("echo x >> made"), "edits": edits, "after": "before"},
        {"id": "later", "agent": "oai", "prompt": "look", "after": "write"},
    )
    run = party.run(flow)
    assert (run["ok"], run["stale"]) == (edits, not edits)
    if edits:
        assert party.resume()["ok"]
        assert (party.calls(), party.shop.read("made")) == (["ant", "oai"], "x\n")
    else:
        assert "edits: true" in run["unmet"][0]["message"]


def test_a_step_that_edits_runs_alone(party):
    readers = ({"id": name, "run": "sleep 0.1"} for name in "ab")
    assert party.run(party.flow(*readers, {"id": "w", "run": "touch made", "edits": True}))["ok"]


def test_who_may_start_a_step_that_edits(tmp_path):
    party = Party(tmp_path, options='roles = ["checker"]\n')
    shop, step = party.shop, {"id": "a", "agent": "ant", "prompt": "p"}
    assert party.run(party.flow(step))["ok"]
    assert shop.refused("flow", "resume", env={"HPP_DEPTH": "2"}) == ["too-deep"]
    editing = "flow", "run", party.flow(step | {"edits": True})
    assert shop.refused(*editing) == ["wrong-role"]
    assert shop.refused(*editing, env={"HPP_ROLE": "checker"}) == ["read-only-caller"]


def test_a_run_stays_with_its_own_worktree(party):
    lane = party.shop.start("A", worktree=True)
    lane.ok("flow", "run", party.flow({"id": "a", "run": "true"}))
    party.shop.write("elsewhere.py", "")
    assert not party.resume()["stale"]
    party.shop.git("worktree", "remove", "--force", lane.top)
    assert party.shop.refused("flow", "resume") == ["worktree-gone"]
    assert party.shop.ok("flow", "status")["stale"]


def test_a_prompt_that_does_not_fit_is_not_sent(tmp_path):
    party = Party(tmp_path, options="max_context = 30\n")
    run = party.run(chain(party), "-i", "topic=" + "long " * 9)
    assert (party.calls(), "max_context" in run["unmet"][0]["message"]) == ([], True)


def test_secrets_reach_a_command_and_not_the_store(party):
    step = {"id": "a", "run": sh(f"echo {SECRET} > {party.folder}/got; echo {SECRET}")}
    party.run(party.flow(step | {"prompt": "{{x}}"}, state={"x": "string"}), "-i", f"x={SECRET}")
    assert (party.folder / "got").read_text().strip() == SECRET
    stored = [path.read_bytes() for path in party.shop.store.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in content for content in stored)


def test_a_project_has_flows_of_its_own(shop):
    shop.write(".hpp/flows/mine.toml", '[steps.a]\nrun = "echo hello"\n')
    assert shop.ok("flow", "run", "mine")["id"] == "mine-1"
    assert {"mine", "triparty"} <= {each["name"] for each in shop.ok("flow", "list")["flows"]}


def test_diff_names_each_field_that_differs(party):
    party.script("echo same")
    for topic in ("x", "x", "y"):
        party.script(gem=f"echo about {topic}")
        party.run(chain(party), "-i", f"topic={topic}")
    assert party.shop.ok("flow", "diff", "flow-1", "flow-2")["same"]
    assert party.shop.ok("flow", "diff", "flow-1", "flow-3")["differences"] == [
        {"field": "state.topic", "a": "x", "b": "y"},
        {"field": "answers.three", "a": "about x", "b": "about y"},
    ]
    assert "  + about y" in party.shop.hpp("flow", "diff", "flow-1", "flow-3").out


def test_runs_are_listed_summed_up_and_archived(party):
    shop, flow = party.shop, party.flow({"id": "a", "agent": "ant", "prompt": "p"})
    for script in ("echo fine", "exit 1", "echo fine"):
        party.script(script)
        party.run(flow)
    assert shop.ok("flow", "archive", "--keep", "2")["archived"] == ["flow-1"]
    shop.ok("flow", "archive", "flow-3")
    assert [(r["id"], r["phase"]) for r in shop.ok("flow", "runs")["runs"]] == [
        ("flow-2", "partial")
    ]
    assert len(shop.ok("flow", "runs", "--all")["runs"]) == 3
    [row] = shop.ok("flow", "stats")["flows"]
    assert (row["phases"], row["turns"], row["failed"]) == ({"complete": 2, "partial": 1}, 3, 1)
    before = shop.ok("flow", "status", "flow-1", "--answers")
    (shop.store / "index.sqlite").unlink()
    assert shop.ok("flow", "status", "flow-1", "--answers") == before
    assert shop.refused("flow", "status", "flow-9") == ["unknown-run"]


def test_an_answer_cannot_steer_the_terminal(party):
    party.script(r"printf 'a\033[2Jb'")
    party.run(chain(party), "-i", "topic=x")
    shown = party.shop.hpp("flow", "status", "--answers").out
    assert ("\x1b" in shown, "a\\x1b[2Jb" in shown) == (False, True)


@pytest.mark.parametrize(
    ("work", "said", "unmet"),
    [("1", "pass", []), ("1", "fail", ["not-approved"]), ("BROKEN", "pass", ["step-failed"])],
)
def test_work_review_verify(party, work, said, unmet):
    making = {"Do this task": f"echo 'tax = {work}' > shop/tax.py; echo made"}
    party.script(by_prompt(says(verdict(said)), making))
    run = party.run("work-review-verify", "-i", "task=Add a tax")
    assert (codes(run, "accept"), party.calls()) == (unmet, ["ant", "gem"])
    assert f"+tax = {work}" in party.prompts()[1]


def test_work_that_changes_nothing_is_not_accepted(party):
    run = party.run("work-review-verify", "-i", "task=Add a tax")
    assert (statuses(run)["change"], party.calls()) == ("failed", ["ant"])


def test_an_agent_that_edits_an_items_worktree_cannot_then_check_it(party):
    shop = party.shop.start("A")
    party.script(oai="echo 'tax = 1' > shop/tax.py; echo made")
    party.run(party.flow({"id": "a", "agent": "oai", "prompt": "Add a tax", "edits": True}))
    shop.advance("evidenced")
    assert shop.refused("review", "A", "--agent", "oai") == ["same-family"]
    assert shop.ok("review", "A", "--agent", "gem")["state"] == "checked"


EXPERIENCE = """\
name: review chain
version: 0.1.0
state:
  schema:
    summary: {type: string}
    score: {type: number}
    notes: {type: array, merge: array_append}
    parts: {type: array}
graph:
  nodes:
    - id: sum
      kind: cli-agent
      provider: claude-code
      prompt: "Summarise {{topic}}"
      args: {topic: carts}
      writes: [summary]
      timeout_ms: 60000
    - id: rate
      kind: cli-agent
      provider: claude-code
      reads: [summary]
      prompt: "Rate {{summary}}"
      output_format: json
      schema: {type: object, required: [score], properties: {score: {type: number, minimum: 1}}}
      writes: [score, parts]
      on_error: {policy: retry, attempts: 2, base_ms: 1}
    - {id: low, kind: cli-agent, provider: claude-code, prompt: Low}
    - id: each
      kind: cli-agent
      provider: claude-code
      prompt: "Part {{$item}}"
      for_each: {source: $.parts}
      writes: [notes]
  edges:
    - {from: sum, to: rate}
    - {from: rate, to: low, when: "$.score < 5"}
    - {from: rate, to: each}
"""
# Stands in for Claude Code, and answers with the prompt unless it is to rate.
CLAUDE = r"""#!/bin/sh
said=$(head -n 1)
case $said in Rate*) said='{\"score\": 7, \"parts\": [\"p\", \"q\"]}';; esac
printf '{"is_error": false, "result": "%s"}' "$said"
"""


def test_an_experience_file_runs_as_it_is(party, monkeypatch):
    party.file("bin/claude", CLAUDE).chmod(0o755)
    monkeypatch.setenv("PATH", str(party.folder / "bin"), prepend=":")
    path = party.file("review/experience.yaml", EXPERIENCE)
    run = party.run(path.parent, "--args", '{"topic": "taxes"}')
    assert (run["ok"], statuses(run)["low"]) == (True, "skipped")
    assert run["state"] == {
        "summary": "Summarise taxes",
        "score": 7,
        "parts": ["p", "q"],
        "notes": ["Part p", "Part q"],
    }


@pytest.mark.parametrize(("inside", "ok"), [("", True), ("<skipped/>", False)])
def test_the_checks_step_needs_an_executed_test_as_evidence_does(tmp_path, inside, ok):
    report = f"<testsuite><testcase name='a'>{inside}</testcase></testsuite>"
    party = Party(tmp_path, files={"check.sh": f'echo "{report}" > r.xml', ".gitignore": "r.xml"})
    party.shop.edit("[checks.tests]\n", '[checks.tests]\njunit = "r.xml"\n', "hpp.toml")
    party.shop.ok("config", "adopt", "--key", party.shop.key, "--yes")
    assert party.run(party.flow({"id": "verify", "do": "checks"}))["ok"] == ok


@pytest.mark.parametrize("value", ["hunter22", "my old horse", "73914628"])
def test_an_input_is_a_secret_by_its_name_too(party, value):
    step = {"id": "a", "run": "cat", "prompt": "{{db_password}} {{colour}}"}
    flow = party.flow(step, state={"db_password": {}, "colour": {}})
    run = party.run(flow, "-i", f"db_password={value}", "-i", "colour=maroon22")
    assert run["state"] == {"db_password": "[secret]", "colour": "maroon22"}
    kept = [party.shop.log, *(party.shop.store / "blobs").iterdir()]
    assert not any(value in path.read_text() for path in kept)


def test_hpp_resume_names_a_run_once_it_is_interrupted(party):
    shop = party.shop
    party.script(ant="sleep 60")
    running = shop.spawn("flow", "run", chain(party), "-i", "topic=x", start_new_session=True)
    wait_for(party.calls)
    assert shop.process("resume").json["interrupted_flows"] == []
    os.killpg(running.pid, signal.SIGKILL)
    running.communicate()
    assert shop.process("resume").json["next"] == "hpp flow resume flow-1"
    shop.ok("work", "add", "A", "--title", "a")
    step = shop.ok("resume")
    assert step["next"] == "hpp start A"
    party.script(says())
    shop.follow(step["interrupted_flows"][0]["next"])
    assert shop.ok("resume")["interrupted_flows"] == []
