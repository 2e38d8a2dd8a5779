"""Picking up after an interruption, and never being told yesterday's answer."""

import signal
import time

import pytest

from hpp import app
from tests.shop import Shop, wait_for


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_an_interrupted_run_is_named_and_its_next_runs_as_printed(tmp_path, how):
    check = f"sh -c 'test ! -e {tmp_path}/hold || (touch {tmp_path}/began; sleep 60)'"
    shop = Shop.create(tmp_path, check=check).start().advance("evidenced")
    (tmp_path / "hold").touch()
    running = shop.spawn("evidence", "run")
    wait_for((tmp_path / "began").exists)
    assert shop.process("status", "A", "--json").json["running"] == "evidence"
    assert shop.refused("evidence", "run") == ["already-running"]
    running.send_signal(how)
    running.communicate()
    (tmp_path / "hold").unlink()

    assert shop.process("status", "A", "--json").json["running"] is None
    step = shop.process("resume").json
    assert (step["item"], step["state"], step["interrupted"]["what"]) == ("A", "active", "evidence")
    assert shop.follow(step["next"])["state"] == "evidenced"
    (failure,) = [each for each in shop.events() if each["type"] == "evidence_failed"]
    assert failure["data"]["run"]["results"][0]["outcome"] == "interrupted"


def remembered_state(shop):
    """Ask twice, once the files are old enough for an answer to be remembered."""
    time.sleep(0.03)
    first, second = (shop.process("status", "A", "--json") for _ in range(2))
    assert first == second
    return first.json["state"], first.json["next"].split()[:2]


def test_a_remembered_answer_follows_files_log_and_refs(shop):
    lane = shop.start(worktree=True).advance("checked")
    assert remembered_state(shop) == ("checked", ["hpp", "approve"])
    lane.write("shop/a.py", "a = 2\n")
    assert remembered_state(shop) == ("active", ["hpp", "evidence"])
    lane.write("shop/a.py", "a = 1\n")
    shop.approve("A")
    assert remembered_state(shop) == ("approved", ["git", "-C"])
    lane.commit()
    assert remembered_state(shop) == ("approved", ["hpp", "verify"])
    shop.ok("verify", "A")
    assert remembered_state(shop) == ("verified", ["hpp", "lane"])
    shop.git("update-ref", "refs/heads/main", "hpp/A")
    assert remembered_state(shop) == ("verified", ["hpp", "status"])
    shop.log.write_bytes(shop.log.read_bytes().replace(b"Do A", b"Do B"))
    assert shop.process("status", "A", "--json").codes == ["log-damaged"]


def test_a_repeated_status_imports_nothing_heavy(shop):
    shop.start().advance("approved")
    time.sleep(0.03)
    timed = {"PYTHONPROFILEIMPORTTIME": "1"}
    first, second = (shop.process("status", env=timed) for _ in range(2))
    assert first.out == second.out
    assert " msgspec\n" in first.err
    for heavy in ("msgspec", "sqlite3", "argparse", "cryptography", "subprocess"):
        assert f" {heavy}\n" not in second.err


def test_resume_leads_from_an_empty_repository_to_the_first_item(tmp_path):
    shop = Shop.create(tmp_path, init=False)
    assert shop.ok("resume")["next"] == "hpp init --apply"
    assert shop.refused("work", "add", "A", "--title", "a") == ["not-initialised"]
    shop.ok("init", "--apply", "--yes")
    assert shop.ok("resume")["item"] is None
    shop.ok("work", "add", "A", "--title", "a", "--accept", "it works")
    step = shop.ok("resume")
    assert (step["next"], step["acceptance"], step["ready"]) == ("hpp start A", ["it works"], ["A"])


def test_the_python_api_answers_as_the_command_line_does(shop):
    shop.start().advance("checked")
    with app.Project(shop.top / "shop") as project:
        assert app.status(project) == app.status(project) == shop.ok("status")
        with pytest.raises(app.Refusal) as refusal:
            app.verify(project, "A")
    assert refusal.value.codes == ["not-approved", "uncommitted"]
