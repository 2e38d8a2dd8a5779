import hashlib
import json

import jsonschema
import pytest

from tests.flows.party import MODELS, WORDS, Party, by_prompt, codes, says, turns, verdict

SLOTS = {"review-a": "opus", "review-b": "gemini", "audit-a": "opus", "audit-b": "gemini"}
SLOTS["synthesis"] = "gpt-5"
BY_HAND = ("--seat", "a=manual", "--seat", "b=manual", "--seat", "chair=manual")


def state(party):
    found = party.shop.ok("flow", "state")
    jsonschema.validate(found, party.shop.ok("flow", "state", "--schema"))
    return found["phase"], found["true_triparty_ready"], found["release_ready"]


def injecting(party, key, text=None, model=None):
    path = party.file("answer.md", text or f"{WORDS} for {key}.\n{verdict()}")
    return "flow", "inject", "triparty", key, path, "--model", model or SLOTS[key]


def test_three_families_pass_both_gates_until_a_file_changes(party):
    shop = party.shop
    shop.edit("line_3 = 3", "line_3 = 33")
    run = party.run("triparty")
    assert state(party) == ("merged_ready", True, True)
    assert {s["name"]: s["agent"] for s in run["seats"]} == {"a": "ant", "b": "gem", "chair": "oai"}
    review, audit = party.prompts("ant")
    assert "+line_3 = 33" in review
    assert (WORDS in review, "as gem" in audit, "as ant" in audit) == (False, True, False)
    assert turns(run)["audit-a"]["saw"] == [turns(run)["review-b"]["answer_sha256"]]
    preflight = json.loads(turns(shop.ok("flow", "status", "--answers"))["preflight"]["answer"])
    with open(preflight["a"]["path"], "rb") as program:
        assert preflight["a"]["sha256"] == hashlib.sha256(program.read()).hexdigest()
    shop.commit()
    assert party.resume()["ok"]
    assert len(party.calls()) == 5
    shop.write("late.py", "")
    assert shop.refused("flow", "status", "--require", "release") == ["tree-changed"]
    assert state(party) == ("merged_ready", True, False)
    (shop.top / "late.py").unlink()
    shop.ok("flow", "status", "--require", "release")


@pytest.mark.parametrize("ending", [verdict("fail"), verdict("pass", {"severity": "high"})])
def test_one_objection_merges_and_does_not_release(party, ending):
    party.script(gem=by_prompt(says(verdict()), {"two reviewers": says(ending)}))
    run = party.run("triparty")
    assert (run["ok"], codes(run, "merge"), codes(run, "release")) == (False, [], ["not-approved"])


@pytest.mark.parametrize("prompt", ["two reviewers", "Audit another"])
def test_a_fail_stands_until_the_files_or_the_inputs_differ(party, prompt):
    party.script(gem=by_prompt(says(verdict()), {prompt: says(verdict("fail"))}))
    party.run("triparty")
    party.script(says(verdict()))
    redone = party.resume("--redo", "review-a", "--redo", "review-b")
    assert {turn["verdict"] for turn in turns(redone).values()} == {None, "pass"}
    assert (codes(redone, "merge"), codes(redone, "release")) == ([], ["not-approved"])
    assert party.resume("--input", "context=That case cannot occur")["ok"]
    again = party.run("triparty")
    assert "in triparty-1" in again["gates"]["release"]["unmet"][0]["message"]
    assert state(party) == ("merged_ready", True, False)
    party.shop.write("mended.py", "")
    assert party.resume()["ok"]


def test_scripted_agents_never_release(tmp_path):
    run = Party(tmp_path, options="scripted = true\n").run("triparty")
    assert (codes(run, "merge"), set(codes(run, "release"))) == ([], {"scripted"})


@pytest.mark.parametrize("script", ["echo Please log in >&2; exit 1", "echo LGTM", "cat $P"])
def test_a_party_that_does_not_answer_is_named_and_can_come_back(party, script):
    party.script(gem=script)
    run = party.run("triparty")
    assert (run["status"], run["missing"]) == ("partial", ["the seat b: gem"])
    assert state(party) == ("review_partial", False, False)
    party.script(says(verdict()))
    party.resume()
    assert (state(party), party.calls().count("ant")) == (("merged_ready", True, True), 2)


def test_with_two_families_the_third_party_is_missing_and_can_be_injected(tmp_path):
    party = Party(tmp_path, {"ant": "opus", "son": "sonnet", "oai": "gpt-5"})
    assert party.run("triparty")["missing"] == ["the seat b: gemini"]
    party.shop.ok(*injecting(party, "review-b"), "--source", "the web app")
    party.shop.ok(*injecting(party, "audit-b"))
    run = party.resume()
    assert state(party) == ("merged_ready", True, False)
    assert codes(run, "release") == ["injected", "injected"]
    assert turns(run)["review-b"]["provenance"] == f"the web app; {party.folder}/answer.md"


def test_an_answer_saved_in_the_repository_is_moved_aside_before_resuming(party):
    party.run("triparty", "--seat", "b=manual")
    party.shop.write("mine.md", f"{WORDS}\n{verdict()}")
    run = party.shop.ok("flow", "inject", "triparty", "review-b", "mine.md", "--model", "gemini")
    party.shop.follow(run["next"] + " || true")
    assert turns(party.shop.ok("flow", "status"))["audit-a"]["status"] == "done"
    assert party.calls() == ["ant", "ant"]


def test_one_family_cannot_have_two_seats(party):
    assert party.shop.refused("flow", "run", "triparty", "--seat", "a=oai", "--seat", "b=oai") == [
        "same-family"
    ]
    run = party.run("triparty", "--seat", "a=oai")
    assert {each["model"] for each in run["seats"]} == set(MODELS.values())


def test_a_family_that_was_injected_cannot_then_answer_for_another_seat(party):
    party.run("triparty", "--seat", "b=manual")
    for key in ("review-b", "audit-b"):
        party.shop.ok(*injecting(party, key, model="gpt-5"))
    assert codes(party.resume(), "merge") == ["same-family"]


def test_what_inject_refuses(party):
    shop = party.shop
    party.run("triparty", *BY_HAND)
    assert shop.refused(*injecting(party, "audit-a")) == ["held"]
    assert shop.refused(*injecting(party, "review-a", "x")) == ["too-short"]
    assert shop.refused(*injecting(party, "review-a", "x"), "--verdict", "pass") == ["too-short"]
    assert shop.refused(*injecting(party, "review-a", WORDS)) == ["invalid-answer"]
    assert shop.refused(*injecting(party, "review-a", "x" * (5 << 20) + "x")) == ["too-large"]
    assert shop.refused(*injecting(party, "review-a", model="banana")) == ["unknown-model"]
    assert shop.refused(*injecting(party, "review-a")[:-2]) == ["unknown-model"]
    assert shop.refused(*injecting(party, "review-a"), "--verdict", "fail") == ["bad-verdict"]
    assert shop.refused(*injecting(party, "change", model="opus")) == ["unknown-step"]
    shop.ok(*injecting(party, "review-a", WORDS), "--verdict", "pass")
    same = injecting(party, "review-b", WORDS)
    assert shop.refused(*same, "--verdict", "pass") == ["reused-answer"]
    assert shop.refused(*injecting(party, "review-b", model="sonnet")) == ["same-family"]
    for key in SLOTS:
        shop.ok(*injecting(party, key))
    assert (state(party), party.calls()) == (("merged_ready", True, False), [])


def test_a_review_swapped_after_its_audit_has_to_be_audited_again(party):
    party.run("triparty")
    run = party.shop.ok(*injecting(party, "review-b", f"{WORDS}. REJECT.\n{verdict('fail')}"))
    assert codes(run, "merge") == ["stale-answer", "held"]
    assert not state(party)[1]
    party.resume()
    assert party.calls()[5:] == ["ant", "oai"]
    run = party.resume("--redo", "review-b")
    assert codes(run, "release") == []


def test_an_edited_artifact_fails_the_merge_gate(party):
    digest = turns(party.run("triparty"))["review-a"]["answer_sha256"]
    (party.shop.store / "blobs" / digest).write_text(f"{WORDS}\n{verdict()}")
    assert "answer-damaged" in party.shop.refused("flow", "status", "--require", "merge")


def test_a_flow_of_ones_own_cannot_claim_three_parties(party):
    gates = {"merge": {"claim": "true_triparty_ready"}, "release": {}}
    party.run(party.flow({"id": "a", "run": "true"}, name="triparty", gates=gates))
    assert state(party) == ("complete", False, False)


def test_gates_see_a_review_that_was_not_blind_and_an_audit_that_read_nothing(party):
    steps = [
        {"id": "review-b", "prompt": "{{steps.review-a.answer}}"},
        {"id": "audit-b", "prompt": "Audit it"},
    ]
    run = party.run(party.flow(*steps, include="triparty"))
    assert codes(run, "merge") == ["not-blind", "unbound-audit"]


def test_an_empty_diff_is_pointed_out(party):
    empty = party.shop.hpp("flow", "run", "triparty").out
    assert ("is empty, so the files are judged" in empty, "context =" in empty) == (True, False)
    party.shop.write("new.py", "")
    assert "is empty" not in party.shop.hpp("flow", "resume").out
