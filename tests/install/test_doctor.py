import json
import sqlite3
from pathlib import Path

import pytest

from hpp import app
from hpp.install import codex_trust
from tests.install.wiring import AGENT_HOSTS, HOOK_FILES, doctor, install
from tests.shop import Shop

SETTINGS = HOOK_FILES["claude-code"]


def test_a_sound_repository_passes_and_says_what_it_could_not_try(shop):
    result = shop.hpp("doctor", "--json")
    states = {each["check"]: each["status"] for each in result.json["checks"]}
    assert (result.code, states.pop("hooks"), set(states.values())) == (0, "not-verified", {"ok"})
    assert "not verified" in shop.hpp("doctor").out


def test_outside_a_repository_or_before_init_it_warns(tmp_path):
    shop = Shop.create(tmp_path, init=False)
    install(shop, "git")
    assert doctor(shop)["repository"]["fix"] == "hpp init --apply"
    assert doctor(shop.at(tmp_path))["repository"]["fix"] == "git init"
    assert shop.hpp("doctor").code == 1


def test_it_finds_a_missing_program_drifted_rules_and_a_damaged_log(tmp_path):
    agent = '[agents.a]\nrun = "absent-agent"\nmodel = "gpt-5"\n'
    shop = Shop.create(tmp_path, check="absent-runner", config=agent)
    shop.edit('"main"', '"trunk"', "hpp.toml")
    found = doctor(shop)
    assert [found[k]["status"] for k in ("checks", "rules", "agents")] == [
        "failed",
        *["warning"] * 2,
    ]
    shop.log.write_bytes(shop.log.read_bytes().replace(b"absent-runner", b"absent-runnor"))
    assert (doctor(shop)["log"]["status"], shop.hpp("doctor").code) == ("failed", 2)


def test_it_drops_an_index_that_differs_from_the_log(shop):
    shop.ok("work", "add", "A", "--title", "Do A")
    index = sqlite3.connect(next(shop.store.rglob("index.sqlite")))
    index.execute("DELETE FROM records WHERE instr(doc, 'Do A')")
    index.commit()
    index.close()
    unreplayed = app.doctor(str(shop.top), most_replayed=1)["checks"]
    assert [each["status"] for each in unreplayed if each["check"] == "index"] == ["not-verified"]
    assert [doctor(shop)["index"]["status"] for _ in range(2)] == ["failed", "ok"]


def test_it_warns_of_a_key_that_any_agent_could_use(shop, home):
    (home / ".ssh").mkdir()
    for suffix in ("", ".pub"):
        (home / f".ssh/id_ed25519{suffix}").write_bytes(Path(f"{shop.key}{suffix}").read_bytes())
    assert "no passphrase" in doctor(shop)["approvers"]["detail"]


def test_it_runs_each_hosts_hook_and_records_nothing(shop):
    install(shop, ",".join(AGENT_HOSTS))
    shop.start()
    log, found = shop.log.read_bytes(), doctor(shop)
    for host in AGENT_HOSTS:
        line = found[f"{host} hooks"]
        assert (line["status"], "denied `git push --force`" in line["detail"]) == ("ok", True)
        assert line["command"].endswith(f"hpp hook {host}")
    assert shop.log.read_bytes() == log


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (" hpp hook", " /gone/hpp hook", "deny `git push --force`: exit code 127"),
        (" hpp hook", " python /gone/hpp.py hook", "denies what is harmless"),
        (" hpp hook", " true hpp hook", "to deny `git push --force`"),
        ("hook claude-code", "hook gemini", "to deny `git push --force`"),
        ("hook claude-code", "hook claude-code --only brief", "to deny `git push --force`"),
        ('"Bash|', '"', "leaves Bash out"),
        ('"Stop"', '"Halt"', "no hook of hpp's for Stop"),
        ('{\n  "hooks"', '{"disableAllHooks": true, "hooks"', "turns hooks off"),
        ('{\n  "hooks"', "{hooks", "not valid JSON"),
    ],
)
def test_it_fails_a_hook_that_would_not_guard_or_would_lock_out(shop, old, new, said):
    install(shop)
    shop.edit(old, new, SETTINGS)
    line = doctor(shop)["claude-code hooks"]
    assert (line["status"], said in line["detail"]) == ("failed", True), line


def test_its_fix_brings_lost_hooks_back(shop):
    install(shop)
    (shop.top / SETTINGS).unlink()
    shop.follow(doctor(shop)["claude-code hooks"]["fix"])
    assert shop.hpp("doctor").code == 0


def test_without_the_policy_or_in_audit_mode_it_still_proves_that_the_hook_runs(tmp_path):
    shop = Shop.create(tmp_path, config='[hooks]\nmode = "audit"\n')
    install(shop)
    install(shop, "gemini", "--module", "gotchas")
    found = doctor(shop)
    for line in (found["claude-code hooks"], found["gemini hooks"]):
        assert (line["status"], "a broken payload" in line["detail"]) == ("ok", True)


def test_it_names_a_worktree_without_hooks(shop):
    lane = shop.start(worktree=True)
    install(shop)
    assert str(lane.top) in doctor(shop)["claude-code worktrees"]["detail"]


def test_it_reports_codex_hooks_until_they_are_trusted(shop, home):
    install(shop, "codex", "--module", "health")
    assert "this project" in doctor(shop)["codex trust"]["detail"]
    config = home / ".codex/config.toml"
    config.parent.mkdir()
    config.write_text(f'[projects."{shop.top}"]\ntrust_level = "trusted"\n')
    assert doctor(shop)["codex trust"]["detail"].startswith("SessionStart: untrusted")
    [group] = json.loads(shop.read(HOOK_FILES["codex"]))["hooks"]["SessionStart"]
    digest = codex_trust.hash_of("session_start", group, 0)
    key = f"{shop.top}/.codex/hooks.json:session_start:0:0"
    config.write_text(f'{config.read_text()}[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n')
    assert doctor(shop)["codex trust"]["status"] == "ok"
    shop.edit('"timeout": 60', '"timeout": 61', HOOK_FILES["codex"])
    assert doctor(shop)["codex trust"]["status"] == "warning"


def test_a_lane_with_older_settings_gets_local_hooks_or_is_named(tmp_path):
    shop = Shop.create(tmp_path, files={SETTINGS: "{}", HOOK_FILES["gemini"]: "{}"})
    install(shop, "claude-code,gemini")
    lane, found = shop.start(worktree=True), doctor(shop)
    local = json.loads(lane.read(".claude/settings.local.json"))
    assert (local, lane.git("status", "-s")) == (json.loads(shop.read(SETTINGS)), "")
    assert found["claude-code worktrees"]["status"] == "ok"
    assert found["gemini worktrees"]["status"] == "warning"
