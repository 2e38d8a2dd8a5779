"""`hpp review --agent`: only a well-formed verdict on unchanged files counts."""

import json

import pytest

from tests.app.scripted import PASS, Crew, says
from tests.shop import CLAUDE, Shop


@pytest.fixture
def crew(tmp_path):
    crew = Crew(tmp_path)
    crew.shop.start("A", "--accept", "totals add up", env=CLAUDE).advance("evidenced")
    return crew


def verdict(said, *findings):
    return json.dumps({"verdict": said, "findings": findings})


@pytest.mark.parametrize(
    ("script", "recorded"),
    [
        (PASS, "pass"),
        (says(f"No P0/P1 findings. LGTM, step1 is fine.\n```json\n{verdict('PASS')}\n```"), "pass"),
        (f"echo ERROR harmless >&2; {PASS}", "pass"),
        (says(verdict("pass", {"severity": "nit", "claim": "a typo", "extra": 1})), "pass"),
        (says(verdict("pass", {"severity": "P0", "claim": "data loss in save()"})), "fail"),
        (says(verdict("pass", "P0: data loss in save(). Elsewhere no P0 and no P1.")), "fail"),
        (says(f"I would say {verdict('pass')}, but:\n{verdict('fail')}"), "fail"),
        ("cat $P", "deferred"),
        ("true", "deferred"),
        (says("REJECT: this is broken, do not merge"), "deferred"),
        (says("Please log in first"), "deferred"),
        (says(f"{verdict('pass')}\nOn second thoughts, no."), "deferred"),
        (says('{"verdict": "fail", "verdict": "pass"}'), "deferred"),
        (says(f'{{"verdict": "fail", "quoted": {verdict("pass")}'), "deferred"),
        (f"{PASS}; exit 1", "deferred"),
    ],
)
def test_what_a_checker_says(crew, script, recorded):
    crew.script(checker=script)
    result = crew.shop.hpp("review", "A", "--agent", "checker", "--json")
    assert (result.json["verdict"], result.code) == (recorded, int(recorded != "pass"))
    assert result.json["state"] == ("checked" if recorded == "pass" else "evidenced")


def test_the_checker_is_shown_everything_and_none_of_the_makers_session(crew):
    crew.script(checker=f'test -z "$CLAUDECODE$CLAUDE_CODE_SESSION_ID" && {PASS}')
    assert crew.shop.ok("review", "--agent", "auto", env=CLAUDE)["state"] == "checked"
    (prompt,) = crew.prompts("checker")
    for expected in ("totals add up", "+a = 1", "tests: passed", "gave no test report"):
        assert expected in prompt
    assert crew.shop.ok("work", "show")["verdicts"][0]["origin"] == "run"


def test_a_checker_that_changes_files_loses_its_verdict_and_cannot_pass_them(crew):
    shop = crew.shop
    crew.script(checker=f"echo 'a = 2' > shop/a.py; {PASS}")
    result = shop.hpp("review", "--agent", "checker", "--json")
    assert (result.code, result.json["verdict"], result.json["state"]) == (1, "deferred", "active")
    shop.ok("evidence", "run")
    assert shop.refused("review", "--model", "o3", "--verdict", "pass") == ["same-family"]
    shop.write("shop/a.py", "a = 1\n")
    crew.script(checker=PASS)
    assert shop.ok("review", "--agent", "checker")["state"] == "checked"


def test_a_fail_is_not_shed_by_asking_again_or_speaking_for_the_checker(crew):
    crew.script(checker=says(verdict("fail")))
    crew.shop.hpp("review", "--agent", "checker")
    crew.script(checker=PASS)
    assert crew.shop.ok("review", "--agent", "checker")["needs_fix"]
    assert crew.shop.refused("review", "--lane", "checker", "--withdraw") == ["no-own-verdict"]


@pytest.mark.parametrize(("last", "state"), [("fine", "checked"), ("BAD", "evidenced")])
def test_a_large_diff_is_judged_whole_in_parts(tmp_path, last, state):
    crew = Crew(tmp_path, checker_options="max_context = 12000\n")
    lines = [f"value_{number} = {number}" for number in range(1500)] + [last]
    crew.shop.start().write("shop/big.py", "\n".join(lines) + "\n")
    crew.shop.ok("evidence", "run")
    crew.script(checker=f"if grep -q BAD $P; then echo '{verdict('fail')}'; else {PASS}; fi")
    assert crew.shop.hpp("review", "--agent", "checker", "--json").json["state"] == state
    prompts = crew.prompts("checker")
    assert (len(prompts) > 2, max(map(len, prompts)) <= 12000) == (True, True)
    shown = {line for prompt in prompts for line in prompt.splitlines()}
    assert {f"+{line}" for line in lines} <= shown


@pytest.mark.parametrize(
    ("first", "recorded"),
    [
        (verdict("fail"), "fail"),
        (verdict("pass", "P0: data loss"), "fail"),
        (verdict("pass"), "deferred"),
    ],
)
def test_a_part_that_failed_is_not_lost_when_a_later_part_has_no_answer(tmp_path, first, recorded):
    crew = Crew(tmp_path, checker_options="max_context = 12000\n")
    crew.shop.start().write("shop/big.py", "".join(f"value_{n} = {n}\n" for n in range(1500)))
    crew.shop.ok("evidence", "run")
    crew.script(checker=f"grep -q 'part 1 of' $P && echo '{first}'")
    assert crew.shop.hpp("review", "--agent", "checker", "--json").json["verdict"] == recorded


@pytest.mark.parametrize(
    ("second", "codes"), [("true", ["one-command-two-families"]), ("true x", [])]
)
def test_one_command_is_not_two_families(tmp_path, second, codes):
    agents = (
        f'[agents.a]\nrun = "true"\nmodel = "opus"\n[agents.b]\nrun = "{second}"\nmodel = "o3"\n'
    )
    shop = Shop.create(tmp_path, config=agents).start().advance("evidenced")
    result = shop.hpp("review", "--agent", "b", "--json")
    assert (result.codes if result.code == 2 else []) == codes


def test_a_project_can_demand_a_checker_that_hpp_started(tmp_path):
    shop = Crew(tmp_path, config='[require]\norigin = "run"\n').shop.start().advance("evidenced")
    assert shop.refused("review", "--model", "gemini", "--verdict", "pass") == ["origin-not-run"]
    assert shop.refused("approve", "--review", "--key", shop.key, "--yes") == ["origin-not-run"]
    assert shop.follow(shop.status()["next"])["state"] == "checked"
