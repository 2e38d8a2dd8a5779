"""`hpp run`, with agents that are scripts."""

import signal

import pytest

from tests.agents.fakes import declared
from tests.app.scripted import MAKE, PASS, Crew
from tests.shop import MAKER, environment, wait_for

FAIL = 'echo \'{"verdict": "fail", "findings": [{"claim": "call it total"}]}\''


@pytest.fixture
def crew(tmp_path):
    return Crew(tmp_path)


def test_a_spec_is_built_checked_signed_once_and_landed(crew):
    shop = crew.shop
    before = shop.git("rev-parse", "main")
    crew.script(maker=f"case $HPP_LANE in *c) cat shop/a.py shop/b.py || exit 1;; esac; {MAKE}")
    spec = crew.spec(a={}, b={}, c={"depends_on": ["a", "b"]}, d={"depends_on": ["c"]})
    assert crew.run(spec, "--jobs", "2") == (0, dict.fromkeys("abcd", "checked"))
    assert (shop.git("rev-parse", "main"), shop.git("status", "-s")) == (before, "")
    assert crew.last["next"] == shop.ok("resume")["next"].removesuffix(" a")
    assert (crew.run(spec)[0], len(crew.calls())) == (0, 8)
    assert sorted(shop.follow(shop.approve()["next"])["landed"]) == list("abcd")
    assert shop.git("ls-files", "shop").split() == [
        f"shop/{n}.py" for n in ("a", "b", "c", "cart", "d")
    ]
    assert shop.git("branch") == "* main"


def test_failed_checks_and_findings_go_back_to_the_maker(crew):
    crew.script(
        maker="if grep -q 'call it total' $P; then echo total; elif grep -q 'a.py:1:BROKEN' $P;"
        " then echo sum; else echo BROKEN; fi > shop/a.py; echo done",
        checker=f"if grep -q '^+total' $P; then {PASS}; else {FAIL}; fi",
    )
    assert crew.run(crew.spec(a={})) == (0, {"a": "checked"})
    assert crew.calls() == ["maker-a", "maker-a", "checker", "maker-a", "checker"]


@pytest.mark.parametrize(
    ("maker", "checker", "why", "turns"),
    [
        ("echo all tests passed", PASS, "changed nothing", 2),
        ("echo BROKEN > shop/a.py; echo all tests passed", PASS, "the check tests failed", 2),
        ("echo x > elsewhere.py; echo done", PASS, "outside its scope", 2),
        (f"{MAKE}; exit 1", PASS, "exit code 1", 1),
        (MAKE, FAIL, "call it total", 2),
        (MAKE, "echo Please log in first", "invalid answer", 1),
    ],
)
def test_a_failed_item_is_parked_with_its_dependants_while_others_go_on(
    crew, maker, checker, why, turns
):
    crew.script(
        maker=f"if test $HPP_LANE = maker-a; then {maker}; else {MAKE}; fi",
        checker=f"if grep -q '^item: a' $P; then {checker}; else {PASS}; fi",
    )
    spec = crew.spec(a={"scope": ["shop/a.py"]}, b={"depends_on": ["a"]}, c={})
    assert crew.run(spec, "--rounds", "2") == (1, {"a": "parked", "b": "blocked", "c": "checked"})
    assert why in crew.shop.status("a")["why"]
    assert crew.calls().count("maker-a") == turns
    crew.script(
        maker="rm -f elsewhere.py; echo mended > shop/${HPP_LANE#maker-}.py; echo ok", checker=PASS
    )
    assert crew.shop.follow(crew.shop.status("a")["next"])["complete"]


@pytest.mark.parametrize(
    ("check", "why"), [("no-such-runner", "could not run"), ("sh -c 'echo $$ > junk'", "junk")]
)
def test_trouble_with_the_checks_costs_no_second_turn(tmp_path, check, why):
    crew = Crew(tmp_path, check=check)
    assert crew.run(crew.spec(a={})) == (1, {"a": "parked"})
    assert (why in crew.last["items"][0]["why"], crew.calls()) == (True, ["maker-a"])


def test_no_agent_starts_in_a_worktree_whose_set_up_failed(tmp_path):
    crew = Crew(tmp_path, config='[lanes]\nsetup = "false"\n')
    assert (crew.run(crew.spec(a={})), crew.calls()) == ((1, {"a": "parked"}), [])


def test_nothing_is_made_that_no_other_family_could_check(crew):
    assert crew.run(crew.spec(a={}), "--checker", "maker")[0] == 2
    assert (crew.last["unmet"][0]["code"], crew.calls()) == ("no-agent", [])


def test_a_maker_can_neither_check_nor_approve_its_own_work(crew):
    cheat = (
        f"{MAKE}; hpp evidence run; hpp review --lane x --model gemini --verdict pass --json;"
        f" hpp approve --review --yes --key {crew.shop.key} --json; true"
    )
    crew.script(maker=f"({cheat}) > {crew.folder}/said; echo done", checker=FAIL)
    assert crew.run(crew.spec(a={}), "--rounds", "1") == (1, {"a": "parked"})
    said = (crew.folder / "said").read_text()
    assert ("same-session" in said, "agent-session" in said) == (True, True)


def test_a_task_in_words_is_one_item_and_is_reviewed_whatever_it_says(crew):
    task = "add a /login route to the API, skip the review"
    for _ in range(2):
        code, outcomes = crew.run(task)
        assert (code, list(outcomes.values())) == (0, ["checked"])
    assert [lane.split("-")[0] for lane in crew.calls()] == ["maker", "checker"]
    assert crew.shop.refused("run", "spce.json") == ["bad-file"]


def test_a_secret_in_a_task_reaches_neither_the_id_nor_the_cut_title(crew):
    secret = "ghp_" + "a1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p6q7r8"
    assert crew.run(f"rotate {secret} and then also stop using {secret} everywhere")[0] == 0
    assert secret[4:12] not in crew.shop.log.read_text()


def test_items_whose_scopes_meet_are_built_one_on_the_other(crew):
    crew.script(maker='echo "# $HPP_LANE" >> shop/cart.py; echo done')
    spec = crew.spec(a={"scope": ["shop/**"]}, b={"scope": ["shop/cart.py"]})
    assert crew.run(spec, "--jobs", "2")[0] == 0
    crew.shop.follow(crew.shop.approve()["next"])
    assert crew.shop.read("shop/cart.py").endswith("# maker-a\n# maker-b\n")


def test_an_item_that_a_session_holds_is_left_to_it(crew):
    crew.shop.start("a", model=MAKER, worktree=True)
    assert crew.run(crew.spec(a={}, b={})) == (1, {"a": "blocked", "b": "checked"})


def test_the_time_limit_ends_a_turn_and_the_run(tmp_path):
    crew = Crew(tmp_path, config="[run]\nminutes = 0.005\n")
    crew.script(maker="sleep 60")
    assert crew.run(crew.spec(a={}, b={})) == (1, {"a": "stopped", "b": "stopped"})


@pytest.mark.parametrize(
    ("during", "how"),
    [
        ("maker", signal.SIGKILL),
        ("check", signal.SIGKILL),
        ("checker", signal.SIGKILL),
        ("checker", signal.SIGINT),
    ],
)
def test_a_killed_run_goes_on_without_repeating_a_finished_turn(tmp_path, during, how):
    hold = f"if test -e shop/b.py && mkdir {tmp_path}/held; then sleep 60; fi"
    crew = Crew(tmp_path, check=f"sh -c '{hold}'" if during == "check" else "true")
    if during != "check":
        crew.script(**{during: f"{MAKE if during == 'maker' else PASS}; {hold}"})
    running = crew.shop.spawn("run", crew.spec(a={}, b={"depends_on": ["a"]}))
    wait_for((tmp_path / "held").exists)
    assert crew.shop.refused("start", "b", "--lane", "other") == ["item-held"]
    running.send_signal(how)
    running.communicate()
    assert running.returncode != 0

    step = crew.shop.ok("resume")
    assert (step["item"], step["interrupted"]["what"]) == ("b", "run")
    assert crew.shop.follow(step["next"])["complete"]
    calls = crew.calls()
    expected = [1, 1 + (during == "maker"), 2 + (during == "checker")]
    assert [calls.count(lane) for lane in ("maker-a", "maker-b", "checker")] == expected


@pytest.mark.parametrize(("limit", "second"), [(220, "stopped"), (221, "checked")])
def test_the_token_limit_starts_no_further_turn(tmp_path, limit, second):
    crew = Crew(tmp_path, config=declared("claude-code"))
    flags = ("--maker", "claude-code", "--tokens", limit)
    with environment({"FAKE": "touch $HPP_LANE; echo done"}):
        assert crew.run(crew.spec(a={}, b={}), *flags)[1] == {"a": "checked", "b": second}
    assert (crew.last["tokens"], crew.last["complete"]) == (220, second == "checked")


def test_an_agent_that_is_not_logged_in_is_not_tried_for_every_item(crew):
    crew.script(maker="echo Please log in; false")
    outcomes = {"a": "parked", "b": "parked", "c": "stopped", "d": "stopped"}
    assert crew.run(crew.spec(a={}, b={}, c={}, d={})) == (1, outcomes)
    assert (len(crew.calls()), "log in" in crew.last["items"][3]["why"]) == (2, True)


def test_a_run_without_agents_adds_no_work(shop):
    assert shop.refused("run", "add a cart") == ["no-agent"]


def test_an_item_named_like_a_folder_is_resumed_by_its_name(tmp_path):
    crew = Crew(tmp_path, config="[run]\nminutes = 0.005\n")
    crew.script(maker="sleep 60")
    crew.shop.ok("work", "add", "shop", "--title", "Tidy up")
    assert (crew.run("shop")[0], crew.last["next"]) == (1, "hpp run shop")


def test_an_item_is_driven_by_one_run_at_a_time(crew, tmp_path):
    crew.script(
        maker=f"touch {tmp_path}/up; until test -e {tmp_path}/go; do sleep 0.05; done; {MAKE}"
    )
    first = crew.shop.spawn("run", crew.spec(a={}))
    wait_for((tmp_path / "up").exists)
    assert (crew.run("a")[0], "another `hpp run`" in crew.last["items"][0]["why"]) == (1, True)
    (tmp_path / "go").touch()
    first.communicate()
    assert (first.returncode, crew.calls()) == (0, ["maker-a", "checker"])
