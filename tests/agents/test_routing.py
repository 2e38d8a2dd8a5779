"""`hpp route`, on the declared agents and on request and provider files."""

import json

import pytest

from tests.shop import Shop

PROVIDERS = [
    {"id": "small", "tiers": ["economy"], "stages": ["build"], "max_context": 8000},
    {"id": "big", "tiers": ["frontier"], "stages": ["build", "review"], "max_context": 200000},
]


@pytest.fixture
def route(tmp_path):
    def route(*flags, providers=PROVIDERS, **asked):
        request = {"stage": "build", "risk": "low", "complexity": "low", "context": 0} | asked
        (tmp_path / "r.json").write_text(json.dumps(request))
        (tmp_path / "p.json").write_text(json.dumps(providers))
        files = ("--request", "r.json", "--providers", "p.json")
        return Shop(tmp_path, "").hpp("route", *files, *flags, "--json")

    return route


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({}, ("economy", "small", False)),
        ({"stage": "review"}, ("economy", "big", True)),
        ({"risk": "Medium"}, ("balanced", "big", True)),
        ({"context": 8000}, ("economy", "small", False)),
        ({"context": 8001}, ("balanced", "big", True)),
        ({"context": 16001}, ("frontier", "big", False)),
        ({"complexity": "high"}, ("frontier", "big", False)),
    ],
)
def test_the_floor_and_the_fallback(route, asked, expected):
    found = route(**asked).json
    assert (found["requested_tier"], found["selection"]["provider"], found["fallback"]) == expected


def test_it_never_falls_back_downward_and_bad_files_are_named(route):
    assert route(risk="high", providers=PROVIDERS[:1]).codes == ["no-agent"]
    assert route("--policy", "balanced", providers=PROVIDERS[:1]).codes == ["no-agent"]
    for bad in ({"risk": "hihg"}, {"rsik": "high"}, {"context": -1}, {"providers": PROVIDERS * 2}):
        assert route(**bad).codes == ["bad-file"]


@pytest.mark.parametrize(
    ("risk", "council", "expected"),
    [
        ("low", {"choice": "low"}, "low"),
        ("low", {"choice": "medium"}, "medium"),
        ("high", {"choice": "low"}, "high"),
        ("low", {"choice": "low", "escalate": True}, "high"),
    ],
)
def test_advice_can_only_raise_the_risk(route, tmp_path, risk, council, expected):
    (tmp_path / "c.json").write_text(json.dumps({**council, "seal": ""}))
    assert route("--deliberation", "c.json", risk=risk).json["risk"] == expected


def test_declared_agents_by_capability_wording_and_family(tmp_path):
    agents = (
        '[agents.cheap]\ntransport = "gemini"\ntier = "economy"\ncapabilities = ["docs"]\n'
        '[agents.mid]\ntransport = "codex"\ntier = "balanced"\ncapabilities = ["sql"]\n'
        '[agents.top]\ntransport = "claude-code"\nroles = ["checker"]\n'
    )
    shop = Shop.create(tmp_path, config=agents)
    for args, name in {
        (): "cheap",
        ("Tune the SQL",): "mid",
        ("--needs", "sql"): "mid",
        ("Write docs, @cheap", "--risk", "high"): "top",
        ("--policy", "balanced", "--maker-family", "gpt-5"): "top",
    }.items():
        assert shop.ok("route", *args)["agent"] == name
    assert shop.refused("route", "--role", "maker", "--risk", "high") == ["no-agent"]
    assert shop.refused("dispatch", "Hi", "--agent", "cheap", "--risk", "high") == ["no-agent"]
