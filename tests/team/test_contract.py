"""What a log promises, whether it is a local file or a ref of a remote."""

import json

import pytest

from hpp import app
from hpp.errors import Refusal
from hpp.protocol.events import Note
from hpp.store.races import decides
from tests.shop import MAKER, Shop
from tests.store.rig import Store, exit_code, fork
from tests.team.rig import Team


@pytest.fixture(params=["local", "team"])
def pair(request, tmp_path):
    """Two places that write to one log."""
    one = Shop.create(tmp_path)
    if request.param == "team":
        return one, Team(one).clone("two")
    one.git("worktree", "add", "-q", "../two")
    return one, one.at(tmp_path / "two")


def seen_by(shop):
    with app.Project(shop.top) as project, project.log.read(fresh=True):
        pass
    return Store(shop.store).texts()


def write(shop, decision):
    @decides
    def once(project):
        with project.log.write() as writer:
            decision(writer)

    with app.Project(shop.top) as project:
        once(project)


def test_a_command_is_recorded_whole_or_not_at_all(pair):
    one, two = pair

    def half_done(writer):
        writer.add(Note("lost"))
        raise Refusal

    with pytest.raises(Refusal):
        write(one, half_done)
    write(one, lambda writer: [writer.add(Note(str(n))) for n in range(250)])
    write(two, lambda writer: writer.add(Note("x" * (2 << 20))))
    assert seen_by(one) == seen_by(two) == [*map(str, range(250)), "x" * (2 << 20)]
    assert one.log.read_bytes() == two.log.read_bytes()


def test_each_decision_sees_every_write_before_it(pair):
    def count(writer):
        writer.add(Note(str(writer.ledger.position.seq + 1)))

    writers = [fork(lambda s=s: [write(s, count) for _ in range(3)]) for s in pair * 2]
    assert [exit_code(each) for each in writers] == [0] * 4
    assert seen_by(pair[0]) == seen_by(pair[1]) == [str(n) for n in range(2, 14)]


def test_a_claim_has_one_winner(pair):
    pair[0].ok("work", "add", "A", "--title", "A")
    claim = ("start", "A", "--model", MAKER, "--json", "--lane")
    running = [shop.spawn(*claim, f"lane{n}") for n, shop in enumerate(pair)]
    answers = [json.loads(each.communicate()[0]) for each in running]
    assert sorted(each.returncode for each in running) == [0, 2]
    assert "item-held" in [each["unmet"][0]["code"] for each in answers]


def test_a_torn_tail_and_a_lost_index_lose_nothing(pair):
    one, two = pair
    one.ok("event", "append", "a")
    with one.log.open("ab") as log:
        log.write(b'{"torn' * 200)
    two.ok("event", "append", "b")
    Store(one.store).index.unlink()
    one.ok("event", "append", "c")
    assert seen_by(one) == seen_by(two) == ["a", "b", "c"]
    assert one.ok("event", "verify")["torn_bytes"] == 0


def test_an_edited_line_is_named_and_repair_keeps_it(pair):
    one, _ = pair
    one.ok("event", "append", "a")
    one.log.write_bytes(one.log.read_bytes().replace(b'"a"', b'"x"'))
    assert one.refused("event", "append", "b") == ["log-damaged"]
    with open(one.ok("event", "repair")["kept_in"], "rb") as kept:
        assert b'"x"' in kept.read()
    one.ok("event", "append", "b")
    assert seen_by(pair[1])[-1] == "b"
