"""Attestations and commits on their way to a remote."""

import subprocess

import pytest

from tests.attest.team import changed, judged

REF = "refs/hpp/attestations"


def hook(top, name, script):
    path = top / "hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_pushes_at_once_lose_nothing(team):
    clones = [team.clone() for _ in range(4)]
    for number, clone in enumerate(clones):
        changed(clone, {f"{number}.py": ""})
        team.sign(f"W{number}", shop=clone)
    # Nobody's push is decided before all have made theirs, so all but one lose the race.
    arrived = team.folder / "arrived"
    arrived.mkdir()
    wait = f'touch {arrived}/$$; until set -- {arrived}/*; [ "$4" ]; do sleep 0.05; done'
    hook(team.remote, "pre-receive", wait)
    running = [clone.spawn("attest", "push") for clone in clones]
    assert [(each.communicate(timeout=100)[1], each.returncode) for each in running] == [
        ("", 0)
    ] * 4
    assert len(list(arrived.iterdir())) > 4
    fresh = team.clone()
    assert fresh.ok("attest", "fetch")["fetched"] == 4
    for number, clone in enumerate(clones):
        fresh.git("pull", "-q", "--no-rebase", "--no-edit", clone.top, "main")
        assert f"W{number}" in judged(fresh, "origin/main..HEAD").passed


def test_pushing_again_adds_nothing_and_mends_a_deleted_ref(team):
    home = team.home
    home.start().advance("verified")
    assert [home.ok("attest", "push")["pushed"] for _ in range(2)] == [1, 0]
    keeper = team.clone()
    assert [keeper.ok("attest", "fetch")["fetched"] for _ in range(2)] == [1, 0]
    assert keeper.git("cat-file", "-t", home.status()["commit"]) == "commit"
    home.git("push", "-q", "origin", f":{REF}")
    assert keeper.ok("attest", "fetch")["total"] == 1
    assert keeper.ok("attest", "push")["pushed"] == 1


@pytest.mark.slow
def test_an_approval_outlives_a_rebase_and_git_gc(team):
    home = team.home
    team.signed("below", {10: "b"})
    home.ok("work", "add", "A", "--title", "Do A")
    home.ok("start", "A", "--model", "opus", "--base", "HEAD")
    home.advance("approved").commit()
    team.land({20: "main"})
    home.git("rebase", "-q", "main")
    home.git("reflog", "expire", "--expire=now", "--all")
    home.git("gc", "-q", "--prune=now")
    assert team.ci().passed == ["A", "below"]


def test_junk_on_the_ref_stops_nobody(team):
    team.signed("A", {1: "a"})
    writer = team.clone()
    junk = ("", "[]", "[" * 100_000, '{"signatures": [{"keyid": []}]}', "x" * (2 << 20))
    changed(writer, {f"{number}.json": content for number, content in enumerate(junk)})
    for named in ("HEAD:README.md", "HEAD"):
        writer.git("push", "-qf", "origin", f"{writer.git('rev-parse', named)}:{REF}")
        assert team.ci().passed == ["A"]


def test_a_remote_that_fails_is_named(team):
    home = team.home
    team.signed("A", {1: "a"})
    hook(team.remote, "pre-receive", "echo only branches here; exit 1")
    refusal = home.hpp("attest", "push")
    assert (refusal.code, "only branches here" in refusal.err) == (2, True)
    assert home.refused("attest", "fetch", team.folder / "none") == ["remote-failed"]
    home.git("remote", "remove", "origin")
    assert home.refused("attest", "push") == ["no-remote"]
    assert judged(home).passed == ["A"]


def pushed(shop, *args):
    """What git and the hook say, or nothing if the push went through."""
    hook(shop.top / ".git", "pre-push", 'exec hpp attest pre-push "$1"')
    done = subprocess.run(["git", "push", *args], cwd=shop.top, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


def test_the_hook_judges_the_pushed_commits_and_only_for_the_target(team):
    home = team.home
    home.start().advance("verified")
    changed(home, {"unsigned.py": ""})
    assert not pushed(home, "origin", "work")
    assert "uncovered: unsigned.py" in pushed(home, "origin", "work:main")
    assert not pushed(home, "origin", "work~:refs/heads/main")
    assert "target-rewritten" in pushed(home, "-f", "origin", "main")
    assert "target-deleted" in pushed(home, "origin", ":main")


@pytest.mark.slow
def test_the_hook_fetches_what_someone_else_approved(team):
    team.signed("A", {1: "a"})
    team.ci()
    assert not pushed(team.clone(), "origin", "origin/pr:refs/heads/main")


def test_the_hook_is_silent_where_hpp_is_not_set_up(team):
    clone = team.clone()
    changed(clone, {"hpp.toml": None})
    line = f"HEAD {clone.git('rev-parse', 'HEAD')} refs/heads/main {'1' * 40}\n"
    assert clone.process("attest", "pre-push", "origin", input=line) == (0, "", "")


def test_a_fetch_that_brings_nothing_says_where_the_approval_is(team):
    team.signed("A", {1: "a"})
    team.home.git("push", "-q", "origin", "work")
    clone = team.clone("--branch", "work")
    asked = judged(clone, "origin/main..HEAD")["next"]
    assert clone.follow(asked)["next"] == ""
    assert "`hpp attest push` in the clone that signed it" in clone.hpp("attest", "fetch").out
    team.home.ok("attest", "push")
    assert clone.follow(clone.follow(asked)["next"])["valid"]
