import json
import os
import tomllib

import pytest

from hpp.app.initialising import init
from hpp.app.project import Project
from hpp.attest import keys
from tests.install.wiring import picture
from tests.shop import CLAUDE, Shop

CHECK = ("--check", "tests=sh check.sh")


@pytest.fixture
def bare(tmp_path):
    return Shop.create(tmp_path, init=False)


def ready(result):
    return {each["check"]: each["status"] for each in result["readiness"]}


class Person:
    def __init__(self, agreeing=True, passphrase="open sesame"):
        self.agreeing, self.passphrase, self.asked = agreeing, passphrase, []

    def agrees(self, question):
        self.asked.append(question)
        return self.agreeing

    def new_passphrase(self):
        return self.passphrase


def talk(shop, person, command="sh check.sh"):
    with Project(shop.top) as project:
        return init(project, apply=True, checks={"tests": command}, dialogue=person)


def test_a_plan_writes_and_runs_nothing_and_its_next_does_it_all(bare):
    before, outside = picture(bare.top), bare.at(bare.top.parent)
    flags = ("--check", "tests=touch ran", "--host", "gemini", "--module", "lanes")
    plan = outside.ok("init", "--target", bare.top, *flags, "--approver", f"me={bare.key}.pub")
    assert (picture(bare.top), bare.store.exists()) == (before, False)
    assert ready(plan)["check tests"] == ready(plan)["hooks"] == "not-verified"
    done = outside.follow(f"{plan['next']} --yes")
    assert (bare.read("hpp.toml"), done["approvers"]) == (plan["config"], ["me"])
    assert done["install"]["modules"] == {"gemini": ["lanes"]}
    assert ready(done)["check tests"] == ready(done)["gemini hooks"] == "ok"
    assert all(each["command"] for each in done["readiness"])
    bare.follow(done["next"])
    assert bare.git("status", "-s") == ""


@pytest.mark.parametrize("flag", ["--yes", "--non-interactive"])
def test_unattended_it_commits_nothing_and_makes_no_key(bare, flag):
    head, result = bare.git("rev-parse", "HEAD"), bare.ok("init", "--apply", flag, *CHECK)
    assert (result["adopted"], bare.git("rev-parse", "HEAD")) == (True, head)
    assert (keys.folder().exists(), ready(result)["approvers"]) == (False, "warning")
    log = bare.log.read_bytes()
    assert (bare.ok("init", "--apply", flag)["written"], bare.log.read_bytes()) == ([], log)


def test_it_finds_and_tries_pytest_and_says_why_it_ignores_things(tmp_path):
    files = {"tests/test_a.py": "def test_a():\n    open('out.txt', 'w')\n"}
    shop = Shop.create(tmp_path, init=False, files=files)
    said = shop.hpp("init", "--apply", "--yes").out
    assert "1 passed" in said
    assert "added to .gitignore, since a check may not change the tree" in said
    assert shop.read(".gitignore").split() == ["__pycache__/", "/out.txt"]


def test_a_lock_file_is_committed_and_never_ignored(bare):
    result = talk(bare, Person(passphrase=""), "touch Cargo.lock go.sum out.log")
    assert (result["lock_files"], result["ignore_lines"]) == (
        ["Cargo.lock", "go.sum"],
        ["/out.log"],
    )
    assert "Cargo.lock" in bare.git("ls-files")


def test_a_failing_check_is_kept_and_named(bare):
    result = bare.ok("init", "--apply", "--yes", "--check", "tests=false")
    [line] = [each for each in result["readiness"] if each["check"] == "check tests"]
    assert (line["status"], "until it passes" in line["detail"]) == ("warning", True)


def test_a_person_gets_a_protected_key_and_a_commit_of_only_its_files(bare):
    bare.write("mine.txt", "staged")
    bare.git("add", "mine.txt")
    result = talk(bare, Person())
    assert (result["committed"], bare.git("status", "-s")) == (True, "A  mine.txt")
    assert ready(result)["approvers"] == "ok"
    assert not str(keys.folder()).startswith(str(bare.top))


def test_a_person_who_declines_gets_only_the_rules(bare):
    result = talk(bare, person := Person(agreeing=False), "touch out.log")
    assert (len(person.asked), result["written"], result["approvers"]) == (3, ["hpp.toml"], [])


def test_an_agent_session_does_everything_but_enrol(bare):
    result = bare.ok(
        "init", "--apply", "--yes", *CHECK, "--approver", f"me={bare.key}.pub", env=CLAUDE
    )
    assert (result["adopted"], result["approvers"]) == (True, [])


def test_it_keeps_the_users_file_and_cannot_replace_signed_rules(shop):
    shop.write("hpp.toml", before := "# ours\n" + shop.read("hpp.toml"))
    result = shop.ok("init", "--apply", "--yes", "--check", "lint=true", "--policy-mode", "audit")
    assert set(before.splitlines()) < set(shop.read("hpp.toml").splitlines())
    assert not result["adopted"]
    assert shop.hpp("policy", "check", "--command", "git push -f").code == 2


def test_agents_on_path_are_proposed_and_never_started(bare, tmp_path):
    (folder := tmp_path / "bin").mkdir()
    (folder / "codex").write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    (folder / "codex").chmod(0o755)
    assert bare.ok("init")["agents"] == []
    env = {"PATH": f"{folder}:{os.environ['PATH']}"}
    assert ready(bare.ok("init", "--apply", "--yes", *CHECK, env=env))["agents"] == "ok"
    assert tomllib.loads(bare.read("hpp.toml"))["agents"]["codex"]["transport"] == "codex"
    bare.hpp("doctor", env=env)
    assert not (tmp_path / "started").exists()


def test_a_profile_answers_and_a_flag_outranks_it(bare):
    profile = {
        "schema": "hpp.profile/v1",
        "host": "codex",
        "modules": ["lane-kit"],
        "policy_mode": "audit",
    }
    bare.write("../profile.json", json.dumps(profile))
    plan = bare.ok("init", "--profile", "../profile.json")
    assert plan["install"]["modules"] == {"codex": ["lanes"]}
    assert tomllib.loads(plan["config"])["hooks"] == {"mode": "audit"}
    assert bare.ok("init", "--profile", "../profile.json", "--host=gemini")["install"]["hosts"] == [
        "gemini"
    ]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (("--check", "tests=true && pytest"), "bad-check"),
        (("--approver", "me=README.md"), "bad-key"),
        (("--host", "cursor"), "unknown-host"),
        (("--bundle", "reliable-coding"), "usage"),
        (("--profile", "absent.toml"), "bad-file"),
    ],
)
def test_bad_input_leaves_nothing_behind(bare, flags, code):
    before = picture(bare.top)
    assert bare.refused("init", "--apply", "--yes", *flags) == [code]
    assert picture(bare.top) == before
