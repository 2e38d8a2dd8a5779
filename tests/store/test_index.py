import random
import sqlite3
from contextlib import closing

from hpp.protocol.records import Checkout, Item
from hpp.store.index import MEMORY, Index

GROUPS = (None, "", "0", "one")


def test_counts_are_those_of_a_scan_as_records_move_and_writes_are_undone():
    picks = random.Random(1)
    with closing(Index(MEMORY)) as index:
        index.create()
        for step in range(300):
            index.begin()
            if step % 100 == 99:
                index.clear()
            index.provisional = picks.random() < 0.2
            for _ in range(3):
                index.put(Checkout(f"w{picks.randrange(12)}", "a", picks.choice(GROUPS[1:])))
            for group in GROUPS:
                assert index.count(Checkout, group) == len(list(index.scan(Checkout, group)))
            others = [each for each in index.scan(Checkout) if each.lane not in ("", "one")]
            assert list(index.scan(Checkout, but=("", "one"))) == others
            assert index.count(Item) == 0
            if not index.provisional and picks.random() < 0.7:
                index.commit("stamp")
            index.rollback()


def test_an_index_of_an_earlier_layout_is_rebuilt(store):
    before = store.texts()
    with closing(sqlite3.connect(store.index)) as db:
        db.executescript("DROP TABLE totals; UPDATE reached SET format = 'earlier'")
    store.write("more")
    assert store.texts() == [*before, "more"]
