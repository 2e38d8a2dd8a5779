import json
import os
import shutil
import subprocess
import tomllib

import pytest

from hpp.install.modules import shipped
from tests.install.wiring import AGENT_HOSTS, HOOK_FILES, doctor, install, picture, uninstall
from tests.shop import Shop

EVERY = "claude-code,codex,gemini,git,github,gitlab"
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./mine.sh"}]}
THEIRS = {
    ".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [THEIR_HOOK]}, "env": {"A": "é"}}),
    ".gemini/settings.json": '{\r\n\t// mine\r\n\t"mcpServers": {}\r\n}',
    ".codex/config.toml": '# mine\n[sandbox_workspace_write]\nwritable_roots = ["/data"]',
    ".gitlab-ci.yml": "stages: [build]\nbuild:\n  script: !reference [.a, b]\n",
    "CLAUDE.md": "# Ours\r\nBe brief.",
    "AGENTS.md": "",
}


def hooks(shop, host="claude-code"):
    return json.loads(shop.read(HOOK_FILES[host]))["hooks"]


@pytest.mark.parametrize("files", [{}, THEIRS], ids=["bare", "furnished"])
def test_plan_install_twice_and_uninstall(tmp_path, files):
    shop = Shop.create(tmp_path, files=files, init=False)
    if files:
        (shop.top / ".claude/settings.json").chmod(0o600)
        (shop.top / ".claude/skills").mkdir()
    before = picture(shop.top)
    plan = shop.ok("install", "--host", EVERY)
    assert (picture(shop.top), shop.store.exists()) == (before, False)
    assert shop.follow(plan["next"])["changes"] == plan["changes"]
    after = picture(shop.top)
    touched = {p for p in after if after[p] != before.get(p) and after[p][1] is not None}
    assert touched == {each["path"] for each in plan["changes"]}
    assert (install(shop, EVERY)["changes"], picture(shop.top)) == ([], after)
    plan = shop.ok("uninstall", "--host", EVERY)
    assert picture(shop.top) == after
    shop.follow(plan["next"])
    assert picture(shop.top) == before


def test_the_users_settings_stay_beside_ours(tmp_path):
    shop = Shop.create(tmp_path, files=THEIRS)
    install(shop, EVERY, "--mcp")
    assert hooks(shop)["PreToolUse"][0] == THEIR_HOOK
    codex = tomllib.loads(shop.read(".codex/config.toml"))
    assert codex["sandbox_workspace_write"]["writable_roots"] == [str(shop.store), "/data"]
    assert codex["mcp_servers"]["hpp"]["args"][1].endswith("hpp mcp serve")
    assert "hpp evidence run" in shop.read("CLAUDE.md")


@pytest.mark.parametrize(
    "config",
    [
        "[sandbox_workspace_write] # mine\nnetwork_access = true\n[other]\n",
        "sandbox_workspace_write.network_access = true\n[other]\n",
        "sandbox_workspace_write.writable_roots = []\n",
        "\ufeff[sandbox_workspace_write]\r\n# writable_roots = [\r\nwritable_roots = [\r\n]\r\n",
        '[mcp_servers.hpp]\ncommand = "mine"\n',
    ],
)
def test_the_writable_root_joins_any_codex_config(tmp_path, config):
    shop = Shop.create(tmp_path, files={".codex/config.toml": config}, init=False)
    before = picture(shop.top)
    install(shop, "codex", "--mcp")
    found = tomllib.loads(shop.read(".codex/config.toml").lstrip("\ufeff"))
    assert str(shop.store) in found["sandbox_workspace_write"]["writable_roots"]
    assert shop.store.is_dir()
    assert install(shop, "codex")["changes"] == []
    uninstall(shop, "codex")
    assert picture(shop.top) == before


def test_what_the_user_edits_is_neither_replaced_nor_removed(shop):
    install(shop)
    skill, settings = ".claude/skills/hpp-maker/SKILL.md", HOOK_FILES["claude-code"]
    shop.edit("Write a test", "Write two tests", skill)
    shop.edit("Do neither", "Never do either", "CLAUDE.md")
    edited = json.loads(shop.read(settings)) | {"model": "opus"}
    edited["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 5
    shop.write(settings, json.dumps(edited, sort_keys=True))
    skipped = {skill, "CLAUDE.md (rules.md)", f"{settings} (hooks/Stop)"}
    again = install(shop)
    assert (again["changes"], set(again["skipped"])) == ([], skipped)
    assert set(uninstall(shop)["skipped"]) == skipped
    assert "two tests" in shop.read(skill)
    assert "Never do either" in shop.read("CLAUDE.md")
    stop = {"Stop": edited["hooks"]["Stop"]}
    assert json.loads(shop.read(settings)) == {"hooks": stop, "model": "opus"}


def test_a_file_of_the_users_with_our_name_is_not_taken(shop):
    shop.write(".claude/commands/hpp-status.md", "mine")
    shop.write(".claude/settings.json", '{"statusLine": {"command": "mine"}}')
    before = picture(shop.top)
    assert len(install(shop, "claude-code", "--status-line")["skipped"]) == 2
    uninstall(shop)
    assert picture(shop.top) == before


def test_another_clone_changes_nothing_and_can_undo_it_all(tmp_path):
    shop = Shop.create(tmp_path, files={"CLAUDE.md": "Ours", ".claude/settings.json": "{ }"})
    first = shop.git("rev-parse", "HEAD")
    shop.follow(install(shop, "claude-code,gemini")["next"])
    shop.git("clone", "-q", ".", "../clone")
    clone = shop.at(tmp_path / "clone")
    assert install(clone, "claude-code,gemini")["changes"] == []
    clone.follow(uninstall(clone, "claude-code,gemini")["next"])
    assert (clone.git("diff", first), clone.git("status", "-s")) == ("", "")


def test_the_commit_that_it_offers_leaves_the_users_work_out(shop):
    shop.write(".claude/notes.md", "mine")
    shop.follow(install(shop)["next"])
    assert shop.git("status", "-s") == "?? .claude/notes.md"


def test_instructions_that_are_one_file_get_one_block(shop):
    shop.write("AGENTS.md", "Ours\n")
    (shop.top / "CLAUDE.md").symlink_to("AGENTS.md")
    before = picture(shop.top)
    install(shop, "codex", "--module", "lanes")
    install(shop, "claude-code", "--module", "gotchas")
    assert install(shop, "codex")["changes"] == []
    uninstall(shop, "claude-code")
    assert shop.read("CLAUDE.md").count("hpp lane board") == 1
    uninstall(shop, "codex")
    assert picture(shop.top) == before


@pytest.mark.parametrize("name", shipped())
def test_each_module_installs_alone(tmp_path, name):
    shop = Shop.create(tmp_path, init=False)
    before, info = picture(shop.top), shop.ok("module", "info", name)
    hosts = ",".join(h for h in AGENT_HOSTS if info["hosts"][h] != "unsupported")
    assert name in install(shop, hosts, "--module", name, "--no-mcp")["modules"]["codex"]
    assert (shop.top / HOOK_FILES["codex"]).exists() == bool(info["duties"])
    for path in shop.top.glob(".*/*/*.toml"):
        assert tomllib.loads(path.read_text())["description"]
    assert info["skills"] == [] or shop.hpp("module", "lint").code == 0
    uninstall(shop, hosts)
    assert picture(shop.top) == before


def test_hooks_do_only_what_the_installed_modules_ask(shop):
    install(shop, "gemini", "--module", "health")
    [[hook]] = [group["hooks"] for groups in hooks(shop, "gemini").values() for group in groups]
    assert hook["command"].endswith("hpp hook gemini --only health")
    assert hook["timeout"] == 60_000
    before = picture(shop.top)
    install(shop, "gemini", "--bundle", "reliable-coding")
    assert hooks(shop, "gemini")["BeforeTool"][0]["hooks"][0]["command"].endswith("hook gemini")
    uninstall(shop, "gemini", "--module", "operator,lanes,continuity,gotchas,forge")
    assert picture(shop.top) == before


def test_the_installed_commands_need_no_hpp_on_path(shop, programs):
    install(shop, "claude-code", "--status-line")
    line = json.loads(shop.read(HOOK_FILES["claude-code"]))["statusLine"]["command"]
    env = {**os.environ, "PATH": str(programs)}
    done = subprocess.run(["sh", "-c", line], cwd=shop.top, env=env, capture_output=True)
    assert done.stdout.startswith(b"hpp: ")


@pytest.mark.parametrize("how", ["committed", "uncommitted", "ignored"])
def test_a_lanes_worktree_has_the_hooks_and_they_are_no_part_of_its_change(shop, how):
    if how == "ignored":
        shop.write(".gitignore", ".claude\n.codex\n.gemini\n.hpp\n")
        shop.commit()
    result = install(shop, ",".join(AGENT_HOSTS))
    if how != "uncommitted":
        shop.follow(result["next"])
    lane = shop.start("A", "--scope", "shop", worktree=True)
    assert all(lane.read(path) == shop.read(path) for path in HOOK_FILES.values())
    assert lane.git("status", "-s") == ""
    lane.advance("evidenced")
    assert "ignored" not in lane.hpp("review", "A", "--lane", "c", "--model", "gpt-5").out
    lane.advance("verified")


@pytest.mark.parametrize(
    ("files", "flags", "code"),
    [
        ({}, ["--host", "cursor"], "unknown-host"),
        ({}, ["--host", "codex", "--bundle", "reliable"], "unknown-bundle"),
        ({}, ["--host", "codex", "--module", "operater"], "unknown-module"),
        ({}, [], "usage"),
        ({".gemini/settings.json": "{oops"}, ["--host", "codex,gemini"], "bad-file"),
        ({".codex/config.toml": "sandbox_workspace_write = {}"}, ["--host", "codex"], "bad-file"),
        ({"GEMINI.md": "<!-- hpp:begin rules.md -->\nmine"}, ["--host", "gemini"], "bad-file"),
        ({".hpp/installed.json": "<<<<<<< HEAD"}, ["--host", "gemini"], "bad-file"),
        ({".gemini": "a file"}, ["--host", "claude-code,gemini"], "cannot-write"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(tmp_path, files, flags, code):
    shop = Shop.create(tmp_path, files=files, init=False)
    before = picture(shop.top)
    assert shop.refused("install", *flags, "--apply") == [code]
    assert picture(shop.top) == before


def test_nothing_outside_the_repository_is_touched(shop, home):
    (home / "dotfiles").mkdir()
    (shop.top / ".claude").symlink_to(home / "dotfiles")
    assert shop.refused("install", "--host", "claude-code", "--apply") == ["outside-repository"]
    install(shop, "gemini")
    shutil.copy(shop.top / ".gemini/commands/hpp-work.toml", shop.top.parent / "theirs")
    shop.edit(".gemini/commands/hpp-work.toml", "../theirs", ".hpp/installed.json")
    assert shop.refused("uninstall", "--host", "gemini", "--apply") == ["outside-repository"]
    assert list((home / "dotfiles").iterdir()) == []


def test_an_install_that_was_cut_short_is_finished_by_the_next(shop):
    install(shop)
    whole = picture(shop.top)
    for path in (".hpp/installed.json", "CLAUDE.md"):
        (shop.top / path).unlink()
    assert install(shop)["skipped"] == []
    assert picture(shop.top).keys() == whole.keys()
    assert doctor(shop)["claude-code hooks"]["status"] == "ok"
