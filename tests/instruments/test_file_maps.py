import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpp.formats import times
from hpp.instruments.territories import overlaps
from hpp.protocol import scope

NOON = 1896091200  # 2030-01-31T12:00:00Z


@pytest.mark.parametrize(
    "written",
    [
        NOON,
        f"{NOON}.0",
        NOON * 1000,
        "2030-01-31T12:00:00Z",
        "2030-01-31t13:00:00.000+01:00",
        "20300131T120000Z",
        " 2030-01-31 12:00 UTC ",
        "2030/1/31 12:00:00",
        "31.01.2030 12:00",
        "1/31/2030 12:00:00 PM",
        "Thu, 31 Jan 2030 07:00:00 -0500",
        "January 31st, 2030 at 12:00 pm",
        "31-Jan-2030 12:00",
    ],
)
def test_spellings_of_one_time(written):
    assert times.seconds(written) == NOON


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("01/02/2030 12:00", "day or the month first"),
        ("20300131", "date or a count"),
        *((bad, "not a time") for bad in ("1/31/30", "2030-02-30", "2030-01-31 12:00 CST", True)),
        *((bad, "not a time") for bad in ("9" * 400, "nan", "soon")),
    ],
)
def test_a_doubtful_time_is_refused(written, cause):
    with pytest.raises(ValueError, match=cause):
        times.seconds(written)


def lane(name, *territory, age=0, **more):
    return {"id": name, "territory": territory, "heartbeat_at": NOON - age, **more}


def test_liveness_and_collisions_of_a_lanes_file(desk):
    lanes = [
        lane("wide", "src/", exclusive=True, status="active"),
        lane("api", "src/api", age=301),
        lane("near", "src2"),
        lane("old", "src", age=901),
        lane("future", "src", age=-6),
        lane("closed", "src", status="Closed"),
        lane("reader", "docs", exclusive=False),
        lane("silent", "docs", exclusive=False, heartbeat_at=None),
    ]
    run = "map", "lane", desk.save("l.json", lanes), "--now", "2030-01-31T12:00:00Z"
    found = desk.ok(*run)
    assert [found["liveness"][each["id"]] for each in lanes] == [
        *("alive", "suspect", "alive", "dead", "skew", "dead", "alive", "unknown")
    ]
    assert [(c["lanes"], c["paths"]) for c in found["collisions"]] == [
        (["api", "wide"], ["src", "src/api"])
    ]
    assert desk.ok(*run, "--dead-after", 300)["collisions"] == []
    desk.save("l.json", lanes[::-1])
    assert desk.ok(*run) == found
    desk.save("l.json", [lane("a", heartbeat_at="01/02/2030")])
    assert "lane 1.heartbeat_at: '01/02/2030' could" in desk.complaint(*run)
    desk.save("l.json", [lane(number, "src") for number in range(400)])
    assert "limit" in desk.complaint(*run)


GLOBS = st.sampled_from(
    ["a", "a/b", "a/*/c", "a/b/c.py", "*.py", "/*", "{a,b}/c", "b", "b/**", "**"]
)


@settings(max_examples=40)
@given(st.dictionaries(st.sampled_from("wxyz"), st.lists(GLOBS, max_size=2)))
def test_the_index_finds_what_comparing_every_pair_does(held):
    pairs = itertools.combinations(sorted(held), 2)
    assert list(overlaps(held)) == [(a, b) for a, b in pairs if scope.overlap(held[a], held[b])]


def test_the_four_states_of_a_monitor(desk):
    common = {"target": "api", "type": "http", "cadence": 30, "freshness": 60, "severity": "high"}
    signals = {"a": NOON - 60, "b": NOON - 61, "c": NOON + 5, "d": NOON + 6, "e": None}
    rows = [
        {"id": name, "last_signal": at, "cost": 0.5, "consumer_gate": "closure", **common}
        for name, at in signals.items()
    ]
    run = "map", "monitor", desk.save("m.json", rows), "--now", NOON

    def states(*more):
        return [each["status"] for each in desk.ok(*run, *more)["monitors"]]

    assert states() == ["healthy", "stale", "healthy", "skew", "unknown"]
    assert states("--skew-tolerance", 0)[2] == "skew"


MANIFEST = {
    "protocol_version": "2.1",
    "roles": ["maker", "checker"],
    "loop": {"initial": "a", "transitions": [{"from": "a", "event": "e", "to": "b", "gate": "g"}]},
    "modules": [
        {"id": "m", "requires": ["n"], "capabilities": ["c"], "hosts": {"codex": "native"}},
    ],
    "bundles": {"all": {"modules": ["m"], "capabilities": ["c"]}},
}


@pytest.mark.parametrize(
    ("view", "edge"),
    [
        ("operational", ("state:a", "state:b", "g")),
        ("capability", ("module:m", "host:codex", "native")),
        ("agent", ("role:maker", "role:checker", "hands to")),
        ("evidence", ("gate:g", "state:b", "opens")),
        ("code", ("module:m", "module:n", "requires")),
    ],
)
def test_each_view_of_a_manifest(desk, view, edge):
    found = desk.ok("graph", "--view", view, "--manifest", desk.save("m.json", MANIFEST))
    assert edge in [tuple(each.values()) for each in found["edges"]]


def test_events_are_read_as_lines_or_as_a_list(desk):
    events = [{"type": "work_started", "seq": 1, "data": {}}, {"type": "evidence_recorded"}]
    desk.save("e.jsonl", "\ufeff" + "".join(f"{json.dumps(each)}\r\n" for each in events))
    found = desk.ok("map", "agent", "--events", "e.jsonl")
    assert [node["label"] for node in found["nodes"]] == ["1 work_started", "2 evidence_recorded"]
    assert desk.ok("map", "agent", "--events", desk.save("e.json", events)) == found
