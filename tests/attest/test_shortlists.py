"""A long past adds no signatures to check, and what is left unread changes no result."""

import base64
import cProfile
import json
import pstats

import pytest

from hpp import app
from hpp.app import amendments, exchange, ranges
from hpp.repo import shelves
from tests.attest.team import changed, judged
from tests.shop import CART


def work_of(shop, job):
    """How many signatures a job checks, and how many events it reads in full."""
    with app.Project(shop.top) as project, cProfile.Profile() as profile:
        job(project)
    calls = {name: row[0] for (_, _, name), row in pstats.Stats(profile).stats.items()}
    return calls.get("_signed_bytes", 0), calls.get("entry_at", 0)


def test_work_does_not_grow_with_what_has_landed(team):
    home = team.branch("main")

    def check(project):
        assert ranges.verify_range(project, "HEAD~..HEAD")["valid"]

    def costs(name):
        home.start(name).advance("verified", name)
        key = str(team.key("me"))
        return [
            work_of(home, check),
            work_of(home, exchange.push_attestations),
            work_of(home, lambda project: amendments.countersign(project, name, key=key)),
        ]

    first = costs("A")
    for number in range(3):
        team.signed(f"old{number}", {f"{number}.py": ""})
    home.ok("attest", "push")
    assert costs("B") == first == [(1, 1), (0, 1), (2, 1)]
    changed(home, {"unsigned.py": ""})
    assert work_of(home, lambda project: ranges.verify_range(project, "HEAD~..HEAD"))[0] == 7


def test_a_rebased_edit_is_found_among_those_to_the_same_file(team):
    for number in range(3):
        team.signed(f"other{number}", {f"{number}.py": ""})
    home = team.branch()
    team.signed("A", {1: "a"})
    team.land({20: "main"})
    home.git("rebase", "-q", "main")
    assert judged(home).passed == ["A"]
    assert work_of(home, lambda project: ranges.verify_range(project, "main..HEAD"))[0] == 1


def test_an_approval_that_landed_under_its_undoing_is_used_up(team):
    home = team.home
    team.signed("other", {"c.py": "c"})
    team.branch()
    lower = team.signed("A", {1: "a", "a.py": "a"})
    team.signed("undo", {"shop/cart.py": CART})
    assert judged(home, f"main..{lower}").passed == ["A"]
    team.land(squash="work")
    team.land({"a.py": None})
    assert "replayed" in judged(home, f"main..{lower}").codes


def test_a_shelf_too_big_for_one_read_comes_whole_and_in_order(team):
    files = [b"%d" % number + b"\n" * (shelves.MOST_BYTES - 9) for number in range(40)]
    with app.Project(team.home.top) as project:
        shelf = shelves.of(project.here, files, [])
        read = [
            shelves.id_of(each, shelf.commit) for each in shelves.read(project.here, shelf.blobs)
        ]
    assert (len(read), read) == (40, sorted(shelf.blobs))


def test_claims_that_nobody_signed_cover_nothing_and_stop_nobody(team):
    home = team.home
    team.signed("other", {"other.py": ""})
    team.branch()
    signed = team.signed("A", {1: "a"})
    changed(home, {"unsigned.py": ""})
    base, tree = home.git("rev-parse", "HEAD~", "HEAD^{tree}").split()
    with app.Project(home.top) as project:
        real = exchange.Statements(project).signed_by([team.public("me")])[0].content
        sealed, files = json.loads(real), []
        statement = json.loads(base64.b64decode(sealed["payload"]))
        for claimed in (tree, base, "0" * len(tree), f"{tree}\n--all", "\ud800", [], None):
            statement["predicate"] |= {"item": "B", "change": {"base": base, "tree": claimed}}
            payload = base64.b64encode(json.dumps(statement).encode()).decode()
            files.append(json.dumps(sealed | {"payload": payload}).encode())
        shelves.add(project.here, exchange.SHARED, shelves.of(project.here, files, []))
    assert judged(home, f"main..{signed}").passed == ["A"]
    assert judged(home)["uncovered"] == ["unsigned.py"]


@pytest.mark.slow
def test_a_refusal_reads_only_the_newest_of_what_has_landed(team):
    home = team.branch("main")
    first = team.signed("first", {"first.py": ""})
    for number in range(205):
        team.signed(f"old{number}", {1: f"v{number}"})
    changed(home, {"first.py": None})
    team.branch()
    changed(home, {1: "unsigned"})
    assert judged(home)["uncovered"] == ["shop/cart.py"]
    assert work_of(home, lambda project: ranges.verify_range(project, "main..HEAD"))[0] == 200
    team.branch("again").git("cherry-pick", first)
    assert judged(home)["uncovered"] == ["first.py"]
    assert len(judged(home, f"{first}..main~").passed) == 205
