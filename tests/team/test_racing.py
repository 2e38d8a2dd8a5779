"""Clones race for items through a real `git daemon`, while they and it are being killed."""

import itertools
import json
import os
import random
import signal
import time
from contextlib import closing

import pytest

from hpp import app
from hpp.errors import Refusal
from tests.shop import MAKER
from tests.store.rig import exit_code, fork
from tests.team.rig import Daemon, head


def claim_until_none_is_left(shop, name, receipts):
    os.setsid()
    with app.Project(shop.top) as project, open(receipts, "ab", buffering=0) as acknowledged:
        for number in itertools.count():
            try:
                won = app.start(project, model=MAKER, lane=f"{name}-{number}")
            except Refusal as refusal:
                if "nothing-ready" in refusal.codes:
                    return
                if refusal.codes not in (["team-offline"], ["write-unconfirmed"]):
                    raise
            else:
                acknowledged.write(f"{won['id']} {name}-{number}\n".encode())


@pytest.mark.parametrize(
    ("clones", "items", "kills", "restarts"),
    [(3, 12, 3, 1), pytest.param(8, 200, 60, 5, marks=pytest.mark.slow)],
)
def test_every_item_has_one_holder(team, clones, items, kills, restarts):
    chance, receipts = random.Random(items), team.folder / "receipts"
    spec = {"work": [{"id": f"item{n}", "title": "Work"} for n in range(items)]}
    (team.folder / "spec.json").write_text(json.dumps(spec))
    team.first.ok("work", "import", team.folder / "spec.json")
    receipts.touch()

    def begin(place, life):
        return fork(lambda: claim_until_none_is_left(shops[place], f"c{place}-{life}", receipts))

    def reach(claims):
        deadline = time.monotonic() + 300
        while max(shop.log.read_bytes().count(b'"work_started"') for shop in shops) < claims:
            assert time.monotonic() < deadline
            time.sleep(chance.uniform(0, 0.1))

    with closing(Daemon(team.folder)) as daemon:
        shops = [team.clone(f"clone{n}", url=daemon.url) for n in range(clones)]
        running, codes = [begin(place, 0) for place in range(clones)], []
        try:
            for kill in range(1, kills + 1):
                reach(0.7 * items * kill / kills)
                place = chance.randrange(clones)
                # With its git, or alone: then that git's push may still arrive.
                (os.killpg if kill % 2 else os.kill)(running[place], signal.SIGKILL)
                codes.append(exit_code(running[place]))
                running[place] = begin(place, kill)
                if kill % (kills // restarts) == 1:
                    daemon.close()
                    time.sleep(chance.uniform(0.1, 1.5))
                    daemon.start()
            while running:
                assert exit_code(running.pop()) == 0
        finally:
            for each in running:
                os.kill(each, signal.SIGKILL)
                exit_code(each)
        assert len({head(shop) for shop in [*shops, team.first]}) == 1
    assert set(codes) - {0} == {-signal.SIGKILL}
    starts = [each for each in shops[0].events() if each["type"] == "work_started"]
    assert sorted(each["item"] for each in starts) == sorted(each["id"] for each in spec["work"])
    acknowledged = receipts.read_text().splitlines()
    assert acknowledged
    assert set(acknowledged) <= {f"{each['item']} {each['actor']['lane']}" for each in starts}
    assert all(shop.ok("event", "verify")["status"] == "intact" for shop in shops)
    print(f"{len(acknowledged)} of {items} claims acknowledged, {codes.count(-9)} kills")
