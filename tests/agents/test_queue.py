"""`hpp dispatch`, `hpp worker` and `hpp task`."""

import json
import signal

import pytest

from tests.agents.fakes import MANUAL
from tests.shop import CLAUDE, Shop, wait_for

# Each agent runs its prompt as a shell script.
AGENTS = "".join(f'[agents.{name}]\nmodel = "o3"\nrun = "sh"\n' for name in "abc")


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "open").mkdir()
    config = AGENTS + '[agents.claude]\ntransport = "claude-code"\n' + MANUAL
    return Shop.create(tmp_path, config=config + '[run]\nfolders = ["../open"]\n')


def send(shop, script, *more, agent="a"):
    return shop.ok("dispatch", script, "--agent", agent, *more)


def work(shop, agent="a", until="--drain"):
    result = shop.hpp("worker", agent, until, "--json")
    return result.code, [each["state"] for each in result.json["tasks"]]


def holding(shop, tmp_path, *flags):
    """A worker in the middle of a task that ends at once when it is tried again."""
    send(shop, f"if mkdir {tmp_path}/up; then sleep 60; fi; echo done")
    running = shop.spawn("worker", "a", *flags, "--json")
    wait_for((tmp_path / "up").exists)
    return running


def test_tasks_are_taken_oldest_first_and_a_failure_shows_in_the_exit_code(shop):
    for script in ("echo one", "echo two; false", "true"):
        send(shop, script)
    send(shop, "echo other", agent="b")
    assert work(shop, until="--once") == (0, ["done"])
    assert work(shop) == (1, ["failed", "failed"])
    assert work(shop) == (0, [])
    assert shop.ok("task", "wait", "task-1")["answer"] == "one\n"
    assert (
        shop.hpp("task", "wait", "2").code == shop.hpp("task", "wait", "4", "--timeout=0").code == 1
    )
    assert [t["id"] for t in shop.ok("task", "list", "--state", "queued")["tasks"]] == ["task-4"]
    assert [t["id"] for t in shop.ok("task", "list", "--limit", "2")["tasks"]] == [
        "task-3",
        "task-4",
    ]
    assert (shop.ok("task", "latest")["id"], shop.ok("task", "latest", "--agent=a")["id"]) == (
        "task-4",
        "task-3",
    )
    assert shop.refused("task", "show", "task-9") == ["unknown-task"]


def test_the_same_dispatch_is_one_task_until_the_files_change(shop):
    def sent(*more):
        task = send(shop, "echo x >> made; echo done", *more)
        return task["id"], task["duplicate"]

    assert [sent(), sent()] == [("task-1", False), ("task-1", True)]
    work(shop)
    assert sent() == ("task-1", True)
    shop.write("made", "")
    assert [sent(), sent("--again")] == [("task-2", False), ("task-3", False)]


@pytest.mark.parametrize(("how", "why"), [(signal.SIGKILL, "died"), (signal.SIGTERM, "stopped")])
def test_the_task_of_a_killed_worker_goes_to_the_next(shop, tmp_path, how, why):
    running = holding(shop, tmp_path)
    assert (shop.ok("task", "latest")["state"], work(shop)) == ("running", (0, []))
    running.send_signal(how)
    running.communicate()
    task = shop.ok("task", "latest")
    assert (task["state"], why in task["why"], running.returncode != 0) == ("queued", True, True)
    assert [each["state"] for each in shop.follow(task["next"])["tasks"]] == ["done"]


def test_one_writer_to_a_worktree_and_a_cancel_ends_its_turn(shop, tmp_path):
    running = holding(shop, tmp_path, "--once")
    send(shop, "echo here", agent="b")
    send(shop, "echo elsewhere", "--folder", "../open", agent="b")
    assert [t["id"] for t in shop.ok("worker", "b", "--drain")["tasks"]] == ["task-3"]
    shop.ok("task", "cancel", "task-1")
    assert [t["state"] for t in json.loads(running.communicate()[0])["tasks"]] == ["cancelled"]
    assert (work(shop), work(shop, "b")) == ((0, []), (0, ["done"]))
    assert shop.refused("task", "cancel", "task-2") == ["task-ended"]


@pytest.mark.slow
def test_competing_workers_do_each_task_once(shop, tmp_path):
    for number in range(30):
        send(shop, f"echo {number} >> {tmp_path}/did; echo ok", "--read-only")
    workers = [shop.spawn("worker", "a", "--drain") for _ in range(6)]
    assert [(each.communicate(), each.returncode)[1] for each in workers] == [0] * 6
    assert sorted(map(int, (tmp_path / "did").read_text().split())) == list(range(30))


@pytest.mark.slow
def test_a_task_that_outlasts_three_workers_fails(shop, tmp_path):
    send(shop, f"touch {tmp_path}/up; sleep 60")
    for _ in range(3):
        running = shop.spawn("worker", "a")
        wait_for((tmp_path / "up").exists)
        running.kill()
        running.communicate()
        (tmp_path / "up").unlink()
    assert (shop.ok("task", "latest")["state"], work(shop)) == ("failed", (0, []))


def test_the_depth_cap_holds_for_nested_calls_whatever_the_environment_says(shop, tmp_path):
    (tmp_path / "inner").write_text("HPP_DEPTH=0 hpp dispatch 'echo c' --agent c --json; true")
    send(shop, f"hpp dispatch --file {tmp_path}/inner --agent b && hpp worker b --once")
    assert work(shop) == (0, ["done"])
    parent, child = shop.ok("task", "latest"), shop.ok("task", "show", "task-2")
    assert (parent["id"], child["depth"], [child["parent"]]) == ("task-1", 1, parent["turns"])
    assert json.loads(child["answer"])["unmet"][0]["code"] == "too-deep"


def test_no_agent_delegates_to_itself_and_no_reader_has_another_write(shop):
    send(shop, "echo ok")
    work(shop)
    inside = {"HPP_TURN": shop.ok("task", "latest")["turns"][0]}
    assert shop.refused("dispatch", "x", "--agent", "a", env=inside) == ["self-delegation"]
    assert shop.ok("dispatch", "x", env=inside)["agent"] == "b"
    assert shop.refused("dispatch", "x", "--agent", "claude", env=CLAUDE) == ["self-delegation"]
    reader = {**inside, "HPP_ROLE": "checker"}
    assert shop.refused("dispatch", "y", env=reader) == ["read-only-caller"]
    assert shop.refused("run", "do a thing", env=reader) == ["read-only-caller"]
    assert shop.ok("dispatch", "y", "--read-only", env=reader)["read_only"]


def test_tasks_run_only_in_allowed_folders(shop, tmp_path):
    (tmp_path / "opener").mkdir()
    (shop.top / "link").symlink_to(tmp_path)
    for folder in ("..", "../opener", "link", ".git/hooks", "../open/.."):
        assert shop.refused("dispatch", "pwd", "--folder", folder) == ["folder-not-allowed"]
    for folder in ("shop", "../open"):
        send(shop, "pwd", "--folder", folder)
    (shop.top / "shop").rename(tmp_path / "moved")
    (shop.top / "shop").symlink_to(tmp_path / "moved")
    assert work(shop) == (1, ["failed", "done"])
    assert shop.ok("task", "latest")["answer"] == f"{tmp_path}/open\n"


def test_a_task_that_writes_on_an_item_makes_its_agent_a_maker(shop):
    shop.start()
    send(shop, "touch peek; echo ok", "--read-only")
    send(shop, "touch made; echo ok")
    assert work(shop) == (1, ["failed", "done"])
    shop.ok("evidence", "run")
    assert shop.refused("review", "--model", "gpt-5", "--verdict", "pass") == ["same-family"]


def test_a_manual_agents_task_ends_with_the_answer(shop, tmp_path):
    send(shop, "Which colour?", "--read-only", agent="web")
    assert work(shop, "web") == (0, ["awaiting-person"])
    turn = shop.follow(shop.ok("task", "latest")["next"])
    (tmp_path / "answer").write_text("Blue")
    shop.write("meanwhile", "")
    assert shop.ok("agent", "answer", turn["turn"], tmp_path / "answer")["origin"] == "injected"
    assert shop.ok("task", "wait", "task-1")["answer"] == "Blue"
