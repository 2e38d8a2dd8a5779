"""Writes tests/store/written/VERSION, which every later version must open whole.

Run it once for each release: `pytest -m slow tests/store/keepsake.py`. Never rewrite an old one.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from hpp import __version__
from tests.flows.party import MODELS, says, verdict
from tests.hooks.session import Session
from tests.shop import MAKER, Shop
from tests.team.rig import Team

WRITTEN = Path(__file__).with_name("written")
SCRIPT = {f"{name}.sh": f"cat > /dev/null; {says(verdict())}" for name in MODELS}
AGENTS = "".join(
    f'[agents.{name}]\nrun = "sh {name}.sh"\nmodel = "{model}"\n' for name, model in MODELS.items()
)


def the_loop(shop):
    lane = shop.start(
        "cart", "--accept", "Adds up", "--scope", "shop/**", worktree=True, lane="one"
    )
    lane.write("shop/sum.py", "BROKEN = 1\n")
    lane.fails("lane", "checkpoint", "--note", "first cut")
    lane.write("shop/sum.py", "total = 1\n")
    lane.ok("evidence", "run")
    lane.ok("review", "cart", "--unavailable")
    lane.judge("fail", "cart", "--note", "Caf\xe9 \U0001f6d2 is not counted")
    lane.judge("pass", "cart")
    shop.ok("lane", "send", "one", "Looks good")
    lane.ok("lane", "inbox")
    lane.approve("cart")
    lane.commit()
    lane.ok("verify", "cart")
    shop.ok("lane", "merge", "cart")
    shop.ok("lane", "close", "one")


def the_side_roads(shop):
    shop.ok("work", "add", "tax", "--title", "Tax", "--after", "cart")
    shop.ok("work", "edit", "tax", "--title", "Sales tax")
    rivals = ("menu-a", "menu-b")
    for name in rivals:
        shop.ok("work", "add", name, "--title", "Menu")
    shop.ok("lane", "compete", "menu", *rivals)
    for name in rivals:
        place = shop.ok("start", name, "--model", MAKER, "--lane", name, "--worktree")["worktree"]
        shop.at(place).advance("evidenced", name)
    shop.ok("lane", "select", "menu-a", "--lane", "judge", "--model", "gemini-2.5-pro")
    shop.write("hpp.toml", shop.read("hpp.toml") + "[lanes]\ndead_after = 3600\n")
    shop.ok("config", "adopt", "--key", shop.key, "--yes")
    shop.commit()
    shop.start("below").advance("checked", "below").commit()
    shop.start("above")
    with shop.log.open("ab") as log:
        log.write(b'{"torn')
    shop.ok("event", "append", "a note")


def the_agents(shop):
    shop.ok("dispatch", "Say something", "--agent", "gem")
    shop.ok("worker", "gem", "--drain")
    assert shop.hpp("agent", "probe", "gem", "--json").json["probes"]
    shop.advance("evidenced", "above").ok("review", "above", "--agent", "oai")
    shop.ok("flow", "run", "triparty")
    shop.ok("flow", "archive", shop.ok("flow", "status")["id"])


def the_team(shop):
    session = Session(Team(shop).clone("second")).take("far")
    session.brief()
    session.shop.write("shop/far.py", "far = 1\n")
    Session(session.shop, "codex", "helper").write(session.shop.top / "shop/far.py")
    session.ran("make", failed=True)
    session.ran("make")
    session.stop()
    session.shop.ok("lane", "checkpoint", env=session.marks)
    session.stop(words="The sum is done")
    session.shop.ok("team", "sync")
    shop.ok("team", "sync")


def settled(shop):
    """What a reader of the log must find, whatever has become of the worktrees."""
    facts = ("title", "recorded", "lane", "ended")
    return {each["id"]: [each[f] for f in facts] for each in shop.ok("status", "--all")["items"]}


@pytest.fixture
def neutral():
    """The log keeps a folder's path, and pytest names its own folders after the user."""
    with TemporaryDirectory(prefix="hpp-", dir="/tmp") as folder:
        yield Path(folder)


@pytest.mark.slow
def test_write_this_version(neutral):
    shop, folder = Shop.create(neutral, config=AGENTS, files=SCRIPT), WRITTEN / __version__
    the_loop(shop)
    the_side_roads(shop)
    the_agents(shop)
    the_team(shop)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(shop.store / "blobs", folder / "store/blobs")
    for name in ("events.jsonl", "head.json"):
        shutil.copy(shop.store / name, folder / "store")
    shop.ok("attest", "create", "cart", "--output", folder / "attestation.json")
    shop.git("bundle", "create", folder / "repository.bundle", "main", "--glob=refs/hpp")
    found = {"items": settled(shop), "commit": shop.status("cart")["commit"]}
    (folder / "expected.json").write_text(json.dumps(found, indent=1) + "\n")
    assert shop.ok("event", "verify")["status"] == "intact"
    files = (path for path in folder.rglob("*") if path.is_file())
    assert [path for path in files if b"pytest-of-" in path.read_bytes()] == []
