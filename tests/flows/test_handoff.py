import json
from pathlib import Path

import pytest

from tests.flows.party import WORDS, Party, codes, says, turns, verdict

ANSWERS = {
    "link": "https://team.feishu.cn/docx/abc123",
    "transcript": f"Me: write the notes. Claw: {WORDS}.",
    "summary": f"I wrote the notes in one document. {WORDS}.",
    "review": f"The transcript shows the notes. {WORDS}.\n{verdict()}",
}


@pytest.fixture
def party(tmp_path):
    """No agent is declared, and the kit lies in the repository."""
    party = Party(tmp_path, {})
    run = party.run("claw", "-i", "task=Write the notes")
    assert (run["phase"], run["next"]) == ("partial", "hpp flow kit claw-1")
    party.kit = Path(party.shop.ok("flow", "kit", "--output", "kit")["folder"])
    return party


def fill(party, *keys, **other):
    for key, text in ({key: ANSWERS[key] for key in keys} | other).items():
        party.shop.ok("flow", "fill", party.kit, key, "--text", text)


def test_from_partial_through_blocked_to_ready(party):
    shop = party.shop
    assert shop.git("status", "--porcelain") == ""
    assert "Write the notes" in (party.kit / "prompts/transcript.md").read_text()
    assert all(f"answers/{key}.md" in (party.kit / "START.md").read_text() for key in ANSWERS)
    fill(party, "link", "transcript")
    run = shop.ok("flow", "import", party.kit)
    assert (run["phase"], turns(run)["summary"]["status"]) == ("partial", "waiting")
    assert shop.follow(run["next"])["unfilled"] == ["summary", "review"]
    run = shop.ok("flow", "block", "--reason", "no access")
    assert (run["phase"], codes(run)[0]) == ("blocked", "blocked")
    assert shop.follow(run["next"])["phase"] == "partial"
    shop.write("unrelated.py", "")
    fill(party, "summary", "review")
    log = shop.log.read_bytes()
    checked = shop.ok("flow", "import", party.kit, "--check")
    assert (checked["phase"], shop.log.read_bytes()) == ("ready", log)
    assert shop.follow(checked["next"])["phase"] == party.resume()["phase"] == "ready"
    state = shop.ok("flow", "state")
    assert (state["true_triparty_ready"], state["release_ready"]) == (False, False)


@pytest.mark.parametrize(
    ("wrong", "code"),
    [
        ({"link": "https://feishu.cn.example.com/docx/abc"}, "invalid-answer"),
        ({"summary": "done"}, "too-short"),
        ({"summary": f"TODO(hpp) {WORDS}"}, "unfilled"),
        ({"summary": ANSWERS["transcript"]}, "reused-answer"),
        ({"review": f"Looks good. {WORDS}"}, "invalid-answer"),
        ({"transcript": ""}, "held"),
    ],
)
def test_a_bundle_with_one_fault_is_refused_whole(party, wrong, code):
    fill(party, *ANSWERS, **wrong)
    assert party.shop.refused("flow", "import", party.kit) == [code]


def test_the_other_side_can_block_and_so_does_a_failed_review(party):
    path = party.kit / "bundle.json"
    bundle = json.loads(path.read_text())
    path.write_text(json.dumps(bundle | {"blocked": "the bot is offline"}))
    run = party.shop.ok("flow", "import", party.kit)
    assert (run["phase"], "the bot is offline" in run["unmet"][0]["message"]) == ("blocked", True)
    path.write_text(json.dumps(bundle))
    fill(party, *ANSWERS, review=f"{WORDS}\n{verdict('fail')}")
    run = party.shop.ok("flow", "import", party.kit)
    assert (run["phase"], codes(run, "pack")) == ("blocked", ["not-approved"])


def test_a_review_does_not_carry_over_to_another_transcript(party):
    fill(party, *ANSWERS)
    party.shop.ok("flow", "import", party.kit)
    fill(party, transcript=f"Something else. {WORDS}")
    assert party.shop.refused("flow", "import", party.kit) == ["reused-answer"]


def test_a_kit_for_an_older_prompt_is_refused_and_its_answer_kept(party):
    fill(party, "transcript")
    party.resume("-i", "task=Write other notes")
    assert party.shop.refused("flow", "import", party.kit) == ["stale-answer"]
    assert "transcript" in party.shop.ok("flow", "kit", "--output", party.kit)["unfilled"]
    assert [p.read_text() for p in party.kit.glob("replaced/*")] == [ANSWERS["transcript"]]


def test_a_kit_is_of_one_run_and_reads_nothing_outside_itself(party, tmp_path):
    other = Party(tmp_path / "other", {})
    other.run("claw", "-i", "task=Write the notes")
    assert other.shop.refused("flow", "import", party.kit) == ["other-run"]
    assert party.shop.refused("flow", "kit", "--output", "shop") == ["other-run"]
    (party.kit / "answers/transcript.md").unlink()
    (party.kit / "answers/transcript.md").symlink_to(party.file("private", WORDS))
    assert party.shop.refused("flow", "import", party.kit) == ["outside-kit"]


def test_one_lane_writes_at_a_time(party):
    shop = party.shop
    fill(party, "link")
    shop.ok("flow", "import", party.kit, "--lane", "one")
    assert shop.refused("flow", "import", party.kit, "--lane", "two") == ["other-writer"]
    shop.follow(shop.hpp("flow", "import", party.kit, "--lane", "two", "--json").json["next"])
    shop.ok("flow", "import", party.kit, "--lane", "two")
    assert shop.refused("flow", "import", party.kit, "--lane", "one") == ["other-writer"]


def test_a_projects_own_command_can_be_the_other_side(tmp_path):
    party = Party(tmp_path)
    party.script(says(verdict()))
    steps = [
        {"id": "transcript", "run": "cat"},
        *({"id": key, "run": ["echo", ANSWERS[key]]} for key in ("link", "summary")),
    ]
    run = party.run(party.flow(*steps, include="claw"), "-i", "task=Write the notes")
    assert (run["phase"], party.calls()) == ("ready", ["ant"])
    assert ANSWERS["link"] in party.prompts()[0]
