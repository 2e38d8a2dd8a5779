import pytest

from hpp.policy.judge import Setting, judge, judge_path


@pytest.mark.parametrize(
    ("path", "access", "rule"),
    [
        (".git/hpp/events.jsonl", "write", "write-store"),
        (".git/hpp/events.jsonl", "read", "allow"),
        ("src/../.git/refs/hpp/a", "write", "write-store"),
        (".GIT/HPP/a", "write", "write-store"),
        ("hpp/store/log.py", "write", "allow"),
        ("/home/me/.xdg/hpp/keys/me", "read", "read-key"),
        ("/home/me/.xdg/hpp/keys/me.pub", "read", "allow"),
        ("~/.ssh/work", "read", "read-key"),
        ("~/.ssh/known_hosts", "read", "allow"),
        (".claude/settings.local.json", "write", "hook-wiring"),
        (".claude/settings.local.json", "read", "allow"),
        (".claude/skills/a.md", "write", "allow"),
        ("~/.codex/hooks.json", "write", "hook-wiring"),
        (".git/hooks/pre-push", "write", "hook-wiring"),
        ("", "write", "allow"),
        ("a\0\ud800", "write", "allow"),
    ],
)
def test_file_tools(setting, path, access, rule):
    assert judge_path(path, access, setting).rule == rule


@pytest.mark.parametrize(
    ("target", "branch", "command", "rule"),
    [
        ("trunk", "trunk", "git push", "main-push"),
        ("trunk", "trunk", "git push origin HEAD", "main-push"),
        ("trunk", "trunk", "git push --tags", "external-push"),
        ("trunk", "trunk", "git checkout -b a && git push", "external-push"),
        ("trunk", "a", "git push", "external-push"),
        ("trunk", "a", "git push origin main", "external-push"),
        (None, None, "git push origin master", "main-push"),
        (None, None, "git push", "external-push"),
    ],
)
def test_pushes_depend_on_the_branches(target, branch, command, rule):
    assert judge(command, Setting(target=target, branch=branch)).rule == rule


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/src").mkdir(parents=True)
    (tmp_path / "project/a.py").touch()
    return Setting(cwd=f"{tmp_path}/project", temp=str(tmp_path), store=f"{tmp_path}/main/.git/hpp")


@pytest.mark.parametrize(
    ("stopped", "allowed"),
    [
        ("rm -rf src", "rm -rf a.py"),
        ("rm -rf ../project", "rm -rf ../other"),
        ("rm -rf ../pro*", "rm -rf ../other*"),
        ("rm -rf ../main/src", "rm -rf ../other/src"),
        ("touch ../main/.git/hpp/a", "touch ../other/.git/hpp/a"),
        ("mkdir -p src; rm -rf src", "mkdir -p new; rm -rf new"),
        ("git checkout a.py", "git checkout b.py"),
    ],
)
def test_a_project_in_a_temp_folder_is_not_scratch(project, stopped, allowed):
    assert judge(stopped, project).action == "BLOCK"
    assert judge(allowed, project).action == "ALLOW"


def test_links_are_followed(project, tmp_path):
    (tmp_path / "project/log").symlink_to(project.store)
    (tmp_path / "project/dist").symlink_to("src")
    assert judge_path("log/events.jsonl", "write", project).rule == "write-store"
    assert judge("rm -rf dist/", project).rule == "recursive-delete"
    assert judge("rm -rf dist", project).rule == "allow"
