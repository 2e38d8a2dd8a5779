"""Agents on a log that clones share."""

import pytest

from tests.app.scripted import Crew
from tests.team.rig import Team

pytestmark = pytest.mark.slow


def test_each_clone_has_its_own_queue_and_sessions_and_no_words_travel(tmp_path):
    crew = Crew(tmp_path)
    team = Team(crew.shop)
    first, second = team.first, team.clone("second")
    crew.script(maker="cat $P; grep -q fail $P && exit 1; true")
    for shop, prompt in ((first, "private one"), (second, "private two, fail")):
        assert shop.ok("dispatch", prompt, "--agent", "maker")["id"] == "task-1"
        shop.ok("agent", "session", "new", "s", "--agent", "maker")
        shop.hpp("agent", "ask", "maker", prompt, "--session", "s")
    assert [shop.hpp("worker", "maker", "--drain").code for shop in (first, second)] == [0, 1]
    first.ok("team", "sync")
    assert first.ok("task", "wait", "task-1")["answer"] == "private one"
    (failed,) = second.ok("task", "latest")["turns"]
    assert "private two" in second.ok("agent", "turn", failed)["detail"]
    assert len(first.ok("agent", "session", "history", "s")["history"]) == 1
    assert "private" not in first.log.read_text()


def test_a_run_survives_lost_races_and_leaves_another_clones_item_alone(tmp_path):
    crew = Crew(tmp_path)
    team = Team(crew.shop)
    second = team.clone("second")
    team.lose_every_first_race(crew.shop)
    assert crew.run(crew.spec(a={})) == (0, {"a": "checked"})
    assert crew.calls() == ["maker-a", "checker"]
    crew.script(maker="echo private; false")
    assert crew.run(crew.spec(b={})) == (1, {"b": "parked"})
    assert second.hpp("run", "b", "--json").json["items"][0]["outcome"] == "blocked"
    assert "private" not in second.log.read_text()
