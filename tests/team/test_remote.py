"""Joining a team, and what a remote can do wrong."""

import shutil
import sys
import time

import pytest

from hpp import app
from hpp.protocol.events import Note
from tests.hooks.session import Session
from tests.shop import CLAUDE, MAKER, Shop
from tests.store.rig import Store
from tests.team.rig import REF, Team, head, notes

SEGMENT = "log/00/00/00.jsonl"


def test_an_existing_log_moves_over_whole(shop):
    shop.start(worktree=True).advance("verified")
    shop.start("B", worktree=True).advance("evidenced", "B")
    before = shop.log.read_bytes()
    team = Team(shop, enable=False)
    assert shop.refused("team", "enable", env=CLAUDE) == ["agent-session"]
    assert shop.refused("team", "sync") == shop.refused("team", "join") == ["no-team"]
    shop.ok("team", "enable", "origin")
    two = team.clone("two")
    assert two.log.read_bytes().startswith(before)
    assert (two.state("A"), two.state("B")) == ("verified", "evidenced")
    assert two.ok("lane", "merge", "A")["merged"] == two.git("rev-parse", "main")


def test_a_fresh_clone_is_led_to_join_before_its_first_item(tmp_path):
    team, add = Team(Shop.create(tmp_path), enable=False), ("work", "add", "A", "--title", "a")
    team.clone("early", join=False).ok(*add)
    team.first.ok("team", "enable")
    fresh, asked = team.clone("fresh", join=False), tmp_path / "asked"
    team.before_each("upload", fresh, f"touch {asked}")
    assert "hpp team join" in fresh.ok("status")["why"]
    Session(fresh).brief()
    assert not asked.exists()
    spec = tmp_path / "spec.json"
    spec.write_text('{"work": [{"id": "B", "title": "b", "acceptance": ["it works"]}]}')
    assert fresh.refused("work", "import", spec) == ["team-exists"]
    refused = fresh.hpp(*add, "--json")
    assert refused.codes == ["team-exists"]
    fresh.follow(refused.json["next"])
    fresh.ok(*add)
    assert head(fresh) == head(team.first)


def test_a_log_of_ones_own_is_never_dropped_unasked(team):
    two, three = team.clone("two", join=False), team.clone("three", join=False)
    three.ok("init", "--apply", "--yes", "--no-trial")
    two.git("remote", "set-url", "origin", team.folder / "out-of-reach")
    two.ok("work", "add", "mine", "--title", "Mine")
    two.git("remote", "set-url", "origin", team.remote.top)
    own = two.log.read_bytes()
    assert two.refused("team", "enable") == ["team-exists"]
    assert two.refused("team", "join") == ["own-log"]
    assert two.refused("team", "join", "--set-aside", env=CLAUDE) == ["agent-session"]
    (note,) = two.ok("team", "join", "--set-aside")["notes"]
    with open(note.split()[-1], "rb") as kept:
        assert kept.read() == own
    assert three.ok("team", "join", env=CLAUDE)["head_sha256"] == head(two) == head(team.first)


def test_joining_names_approvers_whom_the_target_branch_does_not(team):
    one = team.first
    assert team.clone("two", join=False).ok("team", "join")["notes"] == []
    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGJiYmJiYmJiYmJiYmJiYmJiYmJiYmJiYmJiYmJiYmJi"
    one.write("hpp.toml", one.read("hpp.toml") + f'other = "{key}"\n')
    one.ok("config", "adopt", "--key", one.key, "--yes")
    assert "include other" in team.clone("three", join=False).ok("team", "join")["notes"][0]


def test_a_write_touches_only_the_last_segment(team):
    with app.Project(team.first.top) as project, project.log.write() as writer:
        for _ in range(298):
            writer.add(Note())
    for segment in ("02", "03"):
        team.first.ok("event", "append", "one more")
        changed = team.remote.git("diff-tree", "-r", "--name-only", f"{REF}^", REF)
        assert changed == f"log/00/00/{segment}.jsonl"
    assert head(team.clone("two")) == head(team.first)


def test_a_lost_race_is_decided_again(team):
    one, two = team.first, team.clone("two")
    one.ok("work", "add", "A", "--title", "A")
    one.ok("work", "add", "B", "--title", "B")
    rival = f"cd {two.top} && {sys.executable} -m hpp start A --model {MAKER}"
    team.before_each("receive", one, f"if mkdir {team.folder}/raced; then {rival}; fi")
    with app.Project(one.top) as project:
        assert app.start(project, model=MAKER)["id"] == "B"
    assert [e["item"] for e in one.events() if e["type"] == "work_started"] == ["A", "B"]


def test_a_push_whose_answer_was_lost_counts_once(team):
    team.hook("reference-transaction", '[ "$1" != committed ] || kill -9 $PPID')
    assert team.first.ok("event", "append", "once")["seq"] == 2
    assert notes(team.first) == notes(team.clone("two")) == ["once"]


def test_a_push_that_never_arrived_goes_again(team):
    team.before_each("receive", team.first, f"! mkdir {team.folder}/dropped")
    team.first.ok("event", "append", "once")
    assert notes(team.clone("two")) == ["once"]


def test_a_remote_that_says_no_is_told_from_one_that_says_nothing(team):
    team.hook("pre-receive", "echo closed for the day; exit 1")
    said = team.first.hpp("event", "append", "x", "--json")
    assert (said.codes, "closed for the day" in said.out) == (["team-refused"], True)
    team.hook("pre-receive", "kill -9 $PPID")
    assert team.first.refused("event", "append", "x") == ["write-unconfirmed"]
    assert team.first.ok("team", "sync")["events"] == 1


@pytest.mark.slow
def test_a_remote_that_hangs_is_given_up(team):
    hang = f"if mkdir {team.folder}/hung; then sleep 150; exit 1; fi"
    team.before_each("upload", team.first, hang)
    began = time.monotonic()
    team.first.ok("event", "append", "at the second try")
    assert 120 < time.monotonic() - began < 150


def test_offline_reads_say_how_old_they_are_and_writes_are_refused(team):
    one = team.first.start()
    as_of = one.ok("team", "status")["as_of"]
    away = team.remote.top.rename(team.folder / "away")
    assert one.ok("status")["as_of"] == one.ok("resume")["as_of"] == as_of
    assert f"as of {as_of}" in one.hpp("status").out
    assert one.ok("lane", "inbox")["messages"] == []
    assert one.refused("event", "append", "x") == ["team-offline"]
    away.rename(team.remote.top)
    one.ok("event", "append", "x")


@pytest.mark.parametrize("how", ["rewound", "deleted", "forked"])
def test_a_ref_that_lost_events_is_refused_until_a_person_mends_it(team, how):
    one, two, old = team.first, team.clone("two"), team.tip()
    one.ok("event", "append", "kept")
    team.remote.git("update-ref", *(["-d", REF] if how == "deleted" else [REF, old]))
    if how == "forked":
        two.ok("event", "append", "on the fork")
    assert one.refused("event", "append", "x") == one.refused("team", "sync") == ["team-rewound"]
    assert one.refused("team", "sync", "--restore", env=CLAUDE) == ["agent-session"]
    one.ok("team", "sync", "--restore")
    if how == "forked":
        assert two.refused("team", "sync") == ["team-rewound"]
        assert two.refused("team", "join") == ["own-log"]
        two.ok("team", "join", "--set-aside")
    assert (head(two), notes(two)) == (head(one), ["kept"])


@pytest.mark.parametrize("kind", ["note", "garbage", "unearned", "unfinished"])
def test_lines_from_the_remote_are_checked_before_they_are_kept(team, kind):
    one, two = team.first.start(), team.clone("two")
    two.ok("event", "append", "sound")
    forged = Store(shutil.copytree(two.store, team.folder / "forged"))
    fields = {
        "unearned": {"type": "human_approved", "item": "A", "data": {"envelope": {}}},
        "unfinished": {"whole": False},
    }
    forged.forge(**{"type": "note", "data": {"text": "by hand"}} | fields.get(kind, {}))
    line = "garbage\n" if kind == "garbage" else forged.lines()[-1].decode()
    team.commit_files({SEGMENT: lambda before: before + line})
    if kind != "note":
        assert one.hpp("team", "sync", "--json").codes == ["team-damaged"]
        one.ok("team", "sync", "--restore")
    assert notes(team.clone("three")) == ["sound", "by hand"][: 2 if kind == "note" else 1]


def test_a_damaged_copy_is_mended_from_the_remote(team):
    one = team.first
    one.ok("event", "append", "a")
    whole = one.log.read_bytes()
    one.log.unlink()
    assert one.refused("status") == ["log-damaged"]
    one.ok("event", "repair")
    assert one.log.read_bytes() == whole


def test_a_copied_clone_is_not_taken_for_the_original(team):
    one = team.first.start(lane="one")
    copy = one.at(shutil.copytree(one.top, team.folder / "copy"))
    moved = one.at(one.top.rename(team.folder / "moved"))
    assert moved.ok("start", "A", "--lane", "one")["lane"] == "one"
    assert copy.refused("start", "A", "--lane", "one") == ["clone-copied"]
    copy.ok("team", "join")
    assert copy.refused("start", "A", "--lane", "one") == ["item-held"]


def test_a_lock_that_a_killed_fetch_left_needs_no_repair(team):
    two = team.clone("two")
    team.first.ok("event", "append", "a")
    (two.top / ".git" / f"{REF}.lock").touch()
    assert head(two) == head(team.first)


def test_leaving_keeps_the_log_and_the_clones_own_items(team):
    two = team.clone("two").start()
    tip = team.tip()
    assert two.ok("team", "leave")["remote"] is None
    two.advance("approved")
    assert ("as_of" in two.ok("status"), team.tip()) == (False, tip)
