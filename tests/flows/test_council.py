import json

import pytest

from tests.flows.party import WORDS, Party, by_prompt, codes, ruling, says, statuses, verdict, vote
from tests.shop import CLAUDE

JUDGE = "You are the judge"
PLAN = [
    {"id": "A", "title": "Add a queue", "acceptance": ["it queues"]},
    {"id": "use", "title": "Use it", "acceptance": ["it is used"], "depends_on": ["A"]},
]


def seat(party, judge=None, **votes):
    cases = {JUDGE: judge or ruling("redis")}
    party.script(**{n: by_prompt(votes.get(n, vote("Redis")), cases) for n in party.names})


def hold(party, *flags):
    return party.hpp("deliberate", "run", "Which queue?", "--panel", "balanced", *flags)


def moving(first, later):
    return by_prompt(first, {"This is round": later})


@pytest.mark.parametrize(
    ("gem", "flags", "stop", "rounds"),
    [
        (vote("redis."), [], "convergence", 1),
        (moving(vote("kafka"), vote("redis", "README.md:1")), [], "grounded-convergence", 2),
        (moving(vote("kafka"), vote("redis", "no/such.py")), [], "convergence", 2),
        (vote("kafka"), [], "no-new-evidence", 2),
        (moving(vote("kafka"), vote("kafka", "README.md")), ["--rounds", 2], "max-rounds", 2),
        ("yes | head -c 200000;" + vote("kafka"), [], "paused-budget", 1),
    ],
)
def test_a_council_says_why_it_stopped(party, gem, flags, stop, rounds):
    seat(party, gem=gem)
    result = hold(party, *flags)["council"]
    assert (result["stop"], len(result["rounds"]), result["choice"]) == (stop, rounds, "redis")


def test_the_first_round_is_blind_even_one_seat_at_a_time(party):
    seat(party, gem=vote("kafka"))
    result = hold(party, "--jobs", 1)["council"]
    assert [prompt.count(WORDS) for prompt in party.prompts()] == [0, 0, 0, 3, 3, 3, 3]
    assert [len(each["saw"]) for votes in result["rounds"] for each in votes] == [0] * 3 + [3] * 3


def test_the_quorum(party):
    seat(party, gem="exit 1")
    run = hold(party)
    assert (run["ok"], run["council"]["absent"]) == (True, ["positions.neutral-2"])
    calls = party.calls()
    assert party.resume()["council"] == run["council"]
    assert party.calls() == calls
    seat(party, gem="exit 1", oai="exit 1")
    run = hold(party)
    assert (run["ok"], run["council"]["stop"], run["council"]["choice"]) == (
        False,
        "not-judged",
        "",
    )
    assert "no-quorum" in codes(run)
    assert "no-quorum" in party.shop.refused("deliberate", "verify")


def test_two_families_have_to_be_seated_and_to_answer(party):
    shop, one = party.shop, ["--seat", "neutral=ant", "--seat", "neutral-2=ant"]
    asking = "deliberate", "run", "Which?", "--panel", "balanced"
    assert shop.refused(*asking, *one, "--seat", "neutral-3=ant") == ["too-few-families"]
    seat(party, gem="exit 1")
    assert "no-quorum" in codes(hold(party, *one, "--seat", "neutral-3=gem"))
    assert hold(party, *one, "--seat", "neutral-3=oai")["ok"]


def test_dissent_is_sealed_and_derived_again_from_the_log(party):
    shop, evidence = party.shop, party.file("load.txt", "9,000 a second")
    seat(party, gem=vote("kafka", "load"))
    hold(party, "--evidence", f"load={evidence}", "--option", "redis", "--option", "kafka")
    assert "9,000 a second" in party.prompts()[0]
    record = shop.ok("deliberate", "record")
    assert [(v["agent"], v["position"], v["sources"]) for v in record["dissent"]] == [
        ("gem", "kafka", ["load"])
    ]
    assert "dissent: neutral-2" in shop.hpp("deliberate", "tally").out
    shop.write("later.py", "")
    assert shop.ok("deliberate", "verify", party.file("r.json", record))["seal"] == record["seal"]
    forged = party.file("r.json", record | {"dissent": []})
    assert shop.refused("deliberate", "verify", forged) == ["seal-broken"]
    (shop.store / "blobs" / record["dissent"][0]["answer_sha256"]).write_text("redis")
    assert "answer-damaged" in shop.refused("deliberate", "verify", "council-1")


def test_verify_checks_the_links_of_the_events_that_it_passes_over(party):
    shop = party.shop
    shop.ok("work", "add", "A", "--title", "Elsewhere")
    seat(party)
    hold(party)
    assert shop.ok("deliberate", "verify")["valid"]
    shop.log.write_bytes(shop.log.read_bytes().replace(b"Elsewhere", b"Somewhere"))
    assert shop.refused("deliberate", "verify") == ["log-damaged"]


def test_a_position_has_to_be_one_of_the_options(party):
    seat(party, ruling("sqs"))
    run = hold(party, "--option", "redis", "--option", "kafka")
    assert (statuses(run)["positions"], statuses(run)["ruling"]) == ("done", "failed")


@pytest.mark.parametrize(
    ("protocol", "turns"),
    [
        ("council", 5),
        ("fan-out", 4),
        ("deliberation", 4),
        ("debate", 3),
        ("pipeline", 6),
        ("ensemble", 9),
        ("decision", 12),
    ],
)
def test_each_protocol_ends_in_a_sealed_result(party, protocol, turns):
    cases = {
        JUDGE: ruling("accept", objections=["it costs more"]),
        "one typed act": says(json.dumps({"acts": [{"act": "frame", "text": "cost"}]})),
        "Reduce the contributions": says(json.dumps({"options": ["accept", "wait"]})),
        "settle the question": says(verdict("fail")),
    }
    party.script(by_prompt(vote("accept"), cases))
    run = party.hpp("deliberate", "run", "Shall we?", "--protocol", protocol)
    assert (run["ok"], len(party.calls())) == (True, turns)
    assert party.shop.ok("deliberate", "verify")["choice"] == "accept"


def test_an_ensemble_that_passes_its_critique_is_not_refined(party):
    cases = {JUDGE: ruling("a"), "settle the question": says(verdict())}
    party.script(by_prompt(vote("a"), cases))
    run = party.hpp("deliberate", "run", "Shall we?", "--protocol", "ensemble")
    assert (run["ok"], len(party.calls())) == (True, 6)
    assert run["state"]["merged"] in party.prompts()[-1]


def test_panels_roles_and_sizes(party):
    def seats(*flags):
        run = party.hpp("deliberate", "run", "Which?", "--protocol", "fan-out", *flags)
        return [each["name"] for each in run["seats"]][:-1]

    seat(party)
    assert seats("--panel", "Devil_Advocate") == ["skeptic", "skeptic-2", "architect", "maintainer"]
    options = "--option", "redis", "--option", "kafka"
    assert seats("--panel", "design", *options) == ["proponent", "proponent-2", "dissent"]
    own = party.file("lawyer.md", "You read licences.")
    assert seats("--role", own, "--role", "dx", "--size", 3) == ["lawyer", "dx", "lawyer-2"]
    assert sum("You read licences." in prompt for prompt in party.prompts()) == 2
    assert party.shop.refused("deliberate", "run", "?", "--panel", "nope") == ["unknown-panel"]
    assert len(party.shop.ok("deliberate", "panels")["roles"]) == 11


def test_the_agreed_plan_goes_to_hpp_run_and_rewrites_no_item(party):
    shop = party.shop
    shop.ok("work", "add", "A", "--title", "Mine")
    seat(party, ruling("redis", plan=PLAN))
    plan = shop.follow(hold(party)["next"])
    making = 'echo "x = 1" > shop/$HPP_TURN.py; echo done'
    party.script(f"if [ $HPP_ROLE = maker ]; then {making}; else {says(verdict())}\nfi")
    driven = shop.follow(plan["next"])
    assert [(i["id"], i["state"]) for i in driven["items"]] == [
        ("A-c1", "checked"),
        ("use-c1", "checked"),
    ]
    assert shop.ok("work", "show", "A")["title"] == "Mine"


def test_a_grounded_split_is_for_a_person_to_settle(party):
    grounded = {"ant": vote("redis", "README.md"), "gem": vote("kafka", "check.sh")}
    seat(party, ruling("redis", plan=PLAN), **grounded)
    assert hold(party)["council"]["escalate"]
    assert party.shop.refused("deliberate", "plan") == ["grounded-split"]
    settle = "deliberate", "plan", "--despite-split"
    assert party.shop.refused(*settle, env=CLAUDE) == ["agent-session"]
    assert len(party.shop.ok(*settle)["work"]) == 2


@pytest.mark.parametrize(
    ("scripts", "recorded"),
    [
        ({}, "pass"),
        ({"oai": says(verdict("fail", {"severity": "low", "claim": "off by one"}))}, "fail"),
        ({"oai": says(verdict("fail")), "gem": "exit 1"}, "fail"),
        ({"oai": "exit 1"}, "deferred"),
    ],
)
def test_a_council_as_checker_has_no_maker_in_it_and_the_stricter_verdict_wins(
    party, scripts, recorded
):
    party.shop.start("A").advance("evidenced")
    party.script(**scripts)
    judged = party.shop.hpp("review", "A", "--agent", "council", "--json").json
    assert (judged["verdict"], judged["state"] == "checked") == (recorded, recorded == "pass")
    assert sorted(party.calls()) == ["gem", "gem", "oai"]
    assert party.shop.refused("flow", "kit") == ["wrong-command"]


def test_a_seat_that_edits_the_work_cannot_then_pass_it(party):
    shop = party.shop.start("A").advance("evidenced")
    party.script(oai="touch shop/own.py;" + says(verdict()))
    assert shop.hpp("review", "A", "--agent", "council", "--json").json["verdict"] == "deferred"
    shop.advance("evidenced")
    assert "same-family" in shop.refused("review", "A", "--agent", "oai")


def test_a_council_as_checker_needs_two_families_besides_the_makers(tmp_path):
    shop = Party(tmp_path, {"ant": "opus", "oai": "gpt-5"}).shop.start("A")
    assert "too-few-families" not in shop.refused("review", "A", "--agent", "council")
    shop.advance("evidenced")
    assert shop.refused("review", "A", "--agent", "council") == ["too-few-families"]


def test_hpp_run_takes_a_council_as_its_checker(party):
    party.script(ant='echo "x = 1" > shop/x.py; echo done')
    driven = party.shop.ok("run", "Add an x", "--maker", "ant", "--checker", "council:release-gate")
    assert (driven["complete"], sorted(party.calls())) == (True, ["ant", "gem", "oai"])
