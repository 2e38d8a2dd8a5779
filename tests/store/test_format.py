"""What earlier versions wrote still opens, and the manual names all that this one writes."""

import json
import re
import shutil
from pathlib import Path

import pytest

from hpp import app
from hpp.protocol import canonical, events
from hpp.protocol.records import Record
from hpp.protocol.steps import Flow, Step
from tests.shop import Shop
from tests.store.keepsake import WRITTEN, settled
from tests.store.rig import Store

VERSIONS = sorted(each.name for each in WRITTEN.iterdir() if each.is_dir())


@pytest.fixture(params=VERSIONS)
def old(request, tmp_path):
    folder = WRITTEN / request.param
    shop = Shop(tmp_path, "")
    shop.git("init", "-q")
    shop.git("pull", "-q", folder / "repository.bundle", "main")
    shop.git("fetch", "-q", folder / "repository.bundle", "refs/hpp/*:refs/hpp/*")
    shutil.copytree(folder / "store", shop.store)
    return shop, folder, json.loads((folder / "expected.json").read_text())


def test_an_old_log_opens_whole_and_takes_more(old):
    shop, folder, expected = old
    lines = (folder / "store/events.jsonl").read_bytes().splitlines()
    assert shop.ok("event", "verify")["events"] == len(lines)
    assert settled(shop) == expected["items"]
    read = [canonical.plain(each) for each in Store(shop.store).events()]
    assert read == [json.loads(each)["data"] for each in lines]
    assert shop.ok("event", "append", "still open")["seq"] == len(lines) + 1


def test_the_index_gives_back_the_records_that_it_was_given(old):
    with Store(old[0].store).open() as log, log.read() as ledger:
        records = [each for kind in Record.__subclasses__() for each in ledger.scan(kind)]
    assert records
    assert records == [canonical.structure(canonical.plain(r), type(r)) for r in records]


def test_an_old_attestation_holds_for_its_commit_alone(old):
    shop, folder, expected = old
    verify = ("attest", "verify", folder / "attestation.json", "--rev")
    assert shop.ok(*verify, expected["commit"])
    assert shop.refused(*verify, expected["commit"] + "^")


def test_the_manual_has_every_event_with_its_fields():
    page = (Path(__file__).parents[2] / "docs/log-format.md").read_text().partition("## Events")[2]
    rows = re.findall(r"(?m)^\| `(\w+)` \|([^|]*)\|", page)
    with pytest.raises(KeyError):
        events.type_named("so that every module of events is loaded")
    assert {name: re.findall(r"`(\w+)`", cell) for name, cell in rows} == {
        name: list(kind.__struct_fields__)
        for name, kind in events.TYPES.items()
        if kind is not events.SideEvent
    }


class Name(str):
    """As tomlkit and numpy give."""


def test_loosely_typed_values_from_the_python_api_are_read_and_still_taken(shop):
    shop.start().advance("evidenced")
    with app.Project(shop.top) as project:
        app.add_work(project, Name("new"), "New", tier=None)
        found = app.Finding("It is off", file=None, line=2.5, code=404)
        app.review(project, "A", "fail", lane="second", model="gpt-5", findings=[found])
    store = Store(shop.store)
    review = json.loads(store.lines()[-1])["data"]["review"]
    assert review["findings"] == [{"claim": "It is off", "code": "404", "line": 2}]

    # 0.1.0 wrote them as they were given.
    store.forge(
        type="work_added", item="old", data={"spec": {"id": "old", "title": "", "tier": None}}
    )
    loose = review | {"findings": [canonical.plain(found)]}
    store.forge(type="check_failed", item="A", actor={"lane": "third"}, data={"review": loose})
    assert canonical.plain(store.events()[-1]) == {"review": review}
    assert shop.ok("work", "show", "old")["tier"] is None

    store.forge(type="check_failed", item="A", data={"review": review | {"findings": 5}})
    assert shop.refused("status") == ["log-damaged"]


@pytest.mark.parametrize("backoff", [2, 0.5])
def test_a_flow_is_stored_as_it_was_read(backoff):
    flow = Flow("ask", (Step("ask", backoff=backoff),))
    assert canonical.encode(canonical.structure(canonical.plain(flow), Flow)) == canonical.encode(
        flow
    )
