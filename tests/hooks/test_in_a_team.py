from tests.hooks.session import Session
from tests.team.rig import Team


def test_hooks_work_offline_and_their_events_travel_with_the_next_sync(tmp_path):
    team = Team.create(tmp_path)
    first, second = team.first, team.clone("second")
    first.start("A", "--scope", "shop", lane="one")
    away = team.remote.top.rename(tmp_path / "away")
    session = Session(first, "codex", "visitor")
    assert "team log as of" in session.brief()
    assert session.write("shop/a.py")[0] == "run"
    assert ["Hold 1" in session.stop(), "Hold 2" in session.stop(again=True)] == [True, True]
    for _ in range(2):
        session.ran("make", failed=True)
    assert "2 times" in session.shell("make")[1]
    away.rename(team.remote.top)
    first.ok("team", "sync")
    second.ok("team", "sync")
    assert [each["type"] for each in second.events()].count("maker_seen") == 1
    assert "lane-territory" in Session(second).write("shop/a.py")[1]
    assert Session(second).shell("make") == ("run", "")
    assert "oops" not in second.log.read_text()
