import json
import re
import shlex
import zipfile
from pathlib import Path

import pytest

from hpp import __version__, data
from hpp.app.project import Project
from hpp.app.skills import load_skill, search_skills
from hpp.cli.dispatch import parser_for
from hpp.errors import Refusal
from hpp.install import hosts, modules
from tests.install.wiring import install, picture, uninstall

SKILL = "notes/skills/notes/SKILL.md"


@pytest.fixture
def forge(shop):
    shop.ok("module", "new", "notes")
    return shop


def test_every_shipped_module_verifies(shop):
    listed = shop.ok("module", "list")
    assert shop.ok("module", "verify")["modules"] == [each["name"] for each in listed["modules"]]
    assert set(listed["bundles"]["reliable-coding"]) < set(modules.shipped())


@pytest.mark.parametrize("name", [*modules.bundle("reliable-coding"), "authoring"])
def test_the_commands_that_a_module_teaches_exist(name):
    module = modules.find(name)
    pages = [file.content.decode() for file in module.files.values()]
    words = " ".join([*pages, *map(module.rule, module.manifest.rules)])
    lines = [*re.findall(r"`(hpp [^`]+)`", words), *module.manifest.start["any"]]
    for _, command, *rest in map(shlex.split, lines):
        if rest != ["--help"]:
            assert parser_for(command).parse_args(rest).run


def test_the_plugin_has_what_an_install_would_write():
    root = Path(data.ROOT)
    [entry] = json.loads((root / ".claude-plugin/marketplace.json").read_text())["plugins"]
    folder = root / entry["source"]
    plugin = json.loads((folder / ".claude-plugin/plugin.json").read_text())
    chosen = [*map(modules.find, [*modules.bundle("reliable-coding"), "authoring"])]
    groups = hosts.hook_groups("claude-code", hosts.duties_on("claude-code", chosen), "hpp")
    assert plugin["hooks"] == {event: [group] for event, group in groups.items()}
    for kind in ("skills", "commands"):
        assert plugin[kind] == [f"./{m.name}/{kind}" for m in chosen if m.paths(kind)]
    assert plugin["agents"] == [
        f"./{m.name}/{p}" for m in chosen for p in m.paths("lenses").values()
    ]
    assert plugin["version"] == __version__


def test_a_module_goes_from_new_to_a_zip_and_into_a_host(forge):
    forge.write("notes/skills/notes/run.sh", "#!/bin/sh\n")
    (forge.top / "notes/skills/notes/run.sh").chmod(0o755)
    forge.write("notes/rules/short.md", "- Be short.\n")
    forge.edit("rules = []", 'rules = ["short"]', "notes/module.toml")
    forge.edit("requires = []", 'requires = ["gotchas"]', "notes/module.toml")
    forge.ok("module", "seal", "notes")
    made = forge.ok("module", "package", "notes")
    assert forge.ok("module", "package", "notes")["sha256"] == made["sha256"]
    before = picture(forge.top)
    assert install(forge, "codex", "--module", made["output"])["modules"] == {
        "codex": ["gotchas", "notes"]
    }
    assert (forge.top / ".codex/skills/notes/run.sh").stat().st_mode & 0o100
    assert "Be short" in forge.read("AGENTS.md")
    assert install(forge, "codex")["changes"] == []
    assert forge.ok("module", "info", "notes")["installed"] == ["codex"]
    assert forge.refused("uninstall", "--host", "codex", "--module", "gotchas") == ["module-needed"]
    uninstall(forge, "codex")
    assert picture(forge.top) == before


def test_a_newer_version_replaces_and_removes_the_older_ones_files(forge):
    forge.write("notes/commands/old.md", '---\ndescription: Old\n---\nSay "$ARGUMENTS" \\ 😀\n')
    forge.ok("module", "seal", "notes")
    install(forge, "gemini", "--module", "./notes")
    assert '"Say \\"{{args}}\\" \\\\ 😀"' in forge.read(".gemini/commands/old.toml")
    (forge.top / "notes/commands/old.md").unlink()
    forge.edit("Write the steps", "List the changes", SKILL)
    forge.ok("module", "seal", "notes")
    install(forge, "gemini", "--module", "./notes")
    assert "List the changes" in forge.read(".gemini/skills/notes/SKILL.md")
    assert not (forge.top / ".gemini/commands").exists()


@pytest.mark.parametrize(
    ("path", "content", "code"),
    [
        (SKILL, "---\nname: notes\ndescription: Other\n---\nSteps\n", "module-changed"),
        ("notes/extra.txt", "more", "module-changed"),
        (SKILL, None, "module-changed"),
        ("notes/CHECKSUMS.txt", "", "module-unsealed"),
        ("notes/module.toml", None, "bad-module"),
    ],
)
def test_what_differs_from_its_checksums_is_refused_everywhere(forge, path, content, code):
    assert forge.ok("module", "verify", "notes")["valid"]
    (forge.top / path).unlink() if content is None else forge.write(path, content)
    for command in (
        ["module", "verify"],
        ["module", "package"],
        ["install", "--host=codex", "--module"],
    ):
        assert forge.refused(*command, "notes") == [code]


@pytest.mark.parametrize("name", ["../out", "/out", "skills/../../out", ".git/hooks/x", "a\nb"])
def test_a_zip_cannot_name_a_path_outside_itself(forge, name):
    output = forge.ok("module", "package", "notes")["output"]
    with zipfile.ZipFile(forge.top / output, "a") as archive:
        archive.writestr(name, "x")
    assert forge.refused("module", "verify", output) == ["bad-module"]


def test_links_unsupported_hosts_and_taken_names_are_refused(forge):
    forge.edit('codex = "native"', 'codex = "unsupported"', "notes/module.toml")
    forge.write("notes/commands/hpp-maker.md", "---\ndescription: Mine\n---\nGo\n")
    forge.ok("module", "seal", "notes")
    assert forge.refused("install", "--host=codex", "--module=notes") == ["host-unsupported"]
    assert forge.refused("install", "--host=gemini", "--module=notes,operator") == ["name-taken"]
    assert forge.refused("module", "new", "notes") == ["name-taken"]
    assert forge.refused("module", "package", "notes", "--output", "README.md") == ["bad-output"]
    (forge.top / "notes/key").symlink_to(forge.key)
    assert forge.refused("module", "seal", "notes") == ["bad-module"]


@pytest.mark.parametrize(
    ("path", "old", "new", "code"),
    [
        (SKILL, "name: notes", "name: other", "bad-name"),
        (SKILL, "description:", "summary:", "bad-description"),
        (SKILL, "description: Say", "description: Use when: say", "bad-file"),
        (SKILL, "---\nname", "name", "bad-file"),
        (SKILL, "the steps", "[the steps](steps.md)", "broken-link"),
        (SKILL, "the steps", "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0iL3oR5", "secret"),
        ("notes/module.toml", "summary", "sumary", "bad-file"),
        ("notes/module.toml", "duties = []", 'duties = ["polcy"]', "bad-file"),
        ("notes/module.toml", "rules = []", 'rules = ["absent"]', "bad-file"),
    ],
)
def test_a_module_with_a_fault_cannot_be_sealed(forge, path, old, new, code):
    assert forge.ok("module", "lint", path)["unmet"] == []
    forge.edit(old, new, path)
    assert forge.refused("module", "seal", "notes") == [code]
    assert forge.hpp("module", "lint", path, "--json").codes == [code]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("BeforeTool", "PreToolUse", "unknown-event"),
        ("run_shell_command", "Bash", "bad-matcher"),
        ("run_shell_command", "(", "bad-matcher"),
        ("5000", "5", "bad-timeout"),
        ("sh ./check.sh", "./check.sh", "missing-script"),
        ("sh ./check.sh", "python3 $GEMINI_PROJECT_DIR/gone.py", "missing-script"),
        ('"type": "command", ', "", "bad-hook"),
        ('"hooks": [', '"hook": [', "bad-hook"),
    ],
)
def test_the_lint_finds_hooks_that_would_not_guard(shop, old, new, code):
    hook = {"type": "command", "command": "sh ./check.sh", "timeout": 5000}
    group = {"matcher": "run_shell_command", "hooks": [hook]}
    shop.write(".gemini/settings.json", json.dumps({"hooks": {"BeforeTool": [group]}}))
    assert shop.ok("module", "lint")["files"] == [".gemini/settings.json"]
    shop.edit(old, new, ".gemini/settings.json")
    assert shop.fails("module", "lint") == [code]


def test_skills_are_found_by_meaningful_words_and_loaded(shop):
    shop.write(".agents/skills/deploy/SKILL.md", "---\ndescription: Ship to staging\n---\nRun it\n")
    shop.write(".agents/skills/broken/SKILL.md", "no header")
    with Project(shop.top) as project:
        for query, name in (("restoring checkpoints", "hpp-handoff"), ("STAGING", "deploy")):
            assert search_skills(project, query)["skills"][0]["name"] == name
        assert search_skills(project, "zebra") == {"skills": []}
        assert len(search_skills(project, limit=2)["skills"]) == 2
        assert load_skill(project, "deploy")["text"] == "Run it"
        assert load_skill(project, "hpp-maker")["module"] == "operator"
        with pytest.raises(Refusal, match="no skill"):
            load_skill(project, "../../README")
