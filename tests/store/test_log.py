import json

import pytest

from hpp.errors import Refusal
from hpp.protocol import canonical
from hpp.protocol.actors import Actor
from hpp.protocol.events import Note, WorkAdded
from hpp.protocol.work import Criterion, Spec
from hpp.store import lines
from hpp.store.chain import Position, mark
from tests.store.rig import Store, exit_code, fork, saved


def test_golden_bytes():
    spec = Spec("a", "Caf\xe9 \U0001f6d2\n\udcff", (Criterion("adds"),), ("shop/**",))
    line = lines.encode(Position(), "T", Actor("lane"), "a", WorkAdded(spec), None)
    assert mark(line) == (
        rb'{"actor":{"lane":"lane"},"data":{"spec":{"acceptance":[{"text":"adds"}],"id":"a",'
        rb'"scope":["shop/**"],"title":"Caf\u00e9 \ud83d\uded2\n\udcff"}},"item":"a","prev_sha256":'
        rb'"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",'
        rb'"seq":1,"time":"T","type":"work_added","v":1,"whole":true}'
    )
    assert (
        canonical.encode({"b": [1.5, 600.0, None], "a": True}) == b'{"a":true,"b":[1.5,600.0,null]}'
    )
    assert (
        canonical.digest([]) == "4f53cda18c2baa0c0354bb5f9a3ecbe5ed12ab4d8e11ba873c2f11161202b945"
    )


def test_appends_at_once_all_land_even_in_a_new_store(tmp_path):
    store = Store(tmp_path / "new")
    writers = [fork(lambda n=n: [store.write(f"{n} {i}") for i in range(5)]) for n in range(16)]
    assert [exit_code(each) for each in writers] == [0] * 16
    assert sorted(store.texts()) == sorted(f"{n} {i}" for n in range(16) for i in range(5))


def test_an_event_that_could_not_be_read_back_is_not_written(store):
    before = store.texts()
    with store.open() as log:
        log.record(Note("5"))
        with pytest.raises(ValueError, match="Expected `object`"):
            log.record(Note(data=5))
    assert store.texts() == [*before, "5"]


def test_a_command_that_refuses_writes_nothing(store):
    def half_done():
        with store.open() as log, log.write() as writer:
            writer.add(Note("lost"))
            raise Refusal

    with pytest.raises(Refusal):
        half_done()
    assert store.texts() == list("abcde")


DAMAGE = {
    "first edited": (lambda a: [a[0].replace(b'"a"', b'"x"'), *a[1:]], 1, ""),
    "edited": (lambda a: [*a[:2], a[2].replace(b'"c"', b'"x"'), *a[3:]], 3, "ab"),
    "last edited": (lambda a: [*a[:4], a[4].replace(b'"e"', b'"x"')], 5, "abcd"),
    "last unmarked": (lambda a: [*a[:4], a[4].replace(b"true", b"false")], 5, "abcd"),
    "missing": (lambda a: a[:2] + a[3:], 3, "ab"),
    "reordered": (lambda a: [a[0], a[2], a[1], *a[3:]], 2, "a"),
    "repeated": (lambda a: [*a, a[4]], 6, "abcde"),
    "garbage": (lambda a: [*a[:2], b"\xff\0\n", *a[2:]], 3, "ab"),
    "tail cut off": (lambda a: a[:3], 4, "abc"),
    "emptied": (lambda a: [], 1, ""),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_names_its_line_and_repair_keeps_every_byte(store, kind):
    change, line, kept = DAMAGE[kind]
    damaged = b"".join(change(store.lines()))
    store.log.write_bytes(damaged)
    with store.open() as log:
        for attempt in (log.verify, log.read().__enter__, log.write().__enter__):
            with pytest.raises(Refusal, match=f", line {line}: ") as refusal:
                attempt()
            assert refusal.value.codes == ["log-damaged"]
        assert store.log.read_bytes() == damaged
        log.repair()
        assert log.repair() is None
    assert b"".join(store.lines()[:-1] + store.set_aside()) == damaged
    store.write("z")
    assert store.texts() == [*kept, "z"]


def test_a_deleted_log_is_not_an_empty_one(store):
    store.log.unlink()
    with pytest.raises(Refusal, match="5 events were written"):
        store.write("z")


@pytest.mark.parametrize(
    "resave",
    [
        lambda log: b"\xef\xbb\xbf" + log,
        lambda log: log.replace(b"\n", b"\r\n"),
        lambda log: log.replace(b"\n", b"\n\n"),
        lambda log: log.replace(b"\n", b" \n") + b" ",
        lambda log: log.rstrip(),
    ],
)
def test_a_log_as_an_editor_saves_it_is_the_same_log(store, resave):
    store.log.write_bytes(resave(store.log.read_bytes()))
    assert store.texts() == list("abcde")
    store.write("z")
    assert (store.texts(), store.set_aside()) == (list("abcdez"), [])


def test_the_last_command_cut_at_every_byte(store):
    before, head = store.log.read_bytes(), store.head.read_bytes()
    store.write("caf\xe9", "g")
    command, acknowledged = store.log.read_bytes()[len(before) :], store.head.read_bytes()
    with store.open() as log:
        for size in range(1, len(command) - 1):
            store.log.write_bytes(before + command[:size])
            store.head.write_bytes(acknowledged)
            with pytest.raises(Refusal, match=r"line [678]: "):
                log.verify()
            store.head.write_bytes(head)
            assert log.verify()[0].seq == 5
            store.write("z")
            aside, note = map(json.loads, store.lines()[5:])
            assert log.blobs.get(aside["data"]["blob"]) == command[:size]
            assert (note["data"], log.verify()[0].seq) == ({"text": "z"}, 7)


@pytest.mark.parametrize("head", [None, b"", b"\0" * 128, b'{"seq":1e999}', b"[" * 5000])
def test_a_lost_head_record_loses_nothing(store, head):
    store.head.unlink() if head is None else store.head.write_bytes(head)
    store.write("z")
    assert store.texts() == list("abcdez")
    store.log.write_bytes(b"".join(store.lines()[:-1]))
    with pytest.raises(Refusal, match="cut off"):
        store.texts()


def test_a_newer_format_is_refused_and_never_repaired_away(store):
    store.forge(type="note", data={}, v=2)
    before = store.log.read_bytes()
    with store.open() as log:
        for attempt in (log.verify, log.repair, lambda: store.write("z")):
            with pytest.raises(Refusal, match="line 6") as refusal:
                attempt()
            assert refusal.value.codes == ["log-too-new"]
    assert store.log.read_bytes() == before


def test_a_large_event_is_a_blob_that_is_checked(store):
    store.write("x" * (3 << 20))
    assert max(map(len, store.lines())) < 1 << 20
    assert store.texts()[-1] == "x" * (3 << 20)
    (blob,) = (store.folder / "blobs").iterdir()
    blob.write_bytes(b'{"text":"y"}')
    with pytest.raises(Refusal, match="missing or was edited"):
        store.texts()


def test_a_well_chained_forgery_earns_nothing(shop):
    shop.start().advance("approved").commit()
    shop.start("B").advance("checked", "B")
    (approval,) = (each for each in shop.events() if each["type"] == "human_approved")
    change = shop.events("B")[-1]["data"]["review"]["change"]
    rules, envelope = shop.events()[0]["data"]["config"], approval["data"]["envelope"]
    unsigned = envelope | {"signatures": [envelope["signatures"][0] | {"sig": "A" * 86 + "=="}]}
    verified = {"commit": shop.commit(), "change": change, "approval": approval["seq"]}
    store = Store(shop.store)
    restore = saved(store.folder)
    for kind, item, data in [
        ("verified", "B", verified),
        ("verified", "A", verified),
        ("merged", "B", {"commit": verified["commit"], "tree": change["tree"]}),
        ("human_approved", "B", {"envelope": envelope}),
        ("human_approved", "A", {"envelope": unsigned}),
        ("config_adopted", "", {"config": rules | {"checks": {}}}),
        ("config_adopted", "", {"config": rules | {"checks": {}}, "envelope": envelope}),
    ]:
        restore()
        store.forge(type=kind, item=item, data=data)
        assert shop.refused("status") == shop.refused("event", "verify") == ["log-damaged"], kind
        assert shop.ok("event", "repair")["removed_bytes"]
        assert (shop.state("A"), shop.state("B")) == ("approved", "checked")
    store.forge(type="note", data={"text": "well chained"})
    assert shop.ok("event", "verify")["status"] == "intact"
