import json
import tarfile
import zipfile

import pytest

from tests.flows.party import WORDS, says, verdict
from tests.flows.test_engine import SECRET


@pytest.mark.parametrize("name", ["out", "out.zip", "out.tar.gz"])
def test_a_run_goes_out_whole_and_is_verified(party, name):
    shop = party.shop
    party.script(says(f"``` <script> {SECRET}\n{verdict()}"))
    party.run("triparty")
    done = shop.ok("flow", "export", "--output", party.folder / name)
    assert shop.follow(done["next"])["files"] == done["files"] > 15
    assert shop.refused("flow", "verify", done["output"], "--sha256", "0" * 64) == [
        "export-changed"
    ]
    assert shop.refused("flow", "export", "--output", done["output"]) == ["exists"]
    if name == "out":
        report = (party.folder / "out/report.md").read_text()
        assert (report.count(WORDS), report.count("````text")) == (5, 5)
        assert "The gate release holds" in report
        assert json.loads((party.folder / "out/state.json").read_text())["true_triparty_ready"]


@pytest.fixture
def exported(party):
    party.run(party.flow({"id": "a", "run": "echo hello"}))
    return lambda name: party.shop.ok("flow", "export", "--output", party.folder / name)["output"]


@pytest.mark.parametrize(
    ("tamper", "said"),
    [
        (lambda out: (out / "report.md").write_text("ready"), "report.md was changed"),
        (lambda out: (out / "state.json").unlink(), "state.json is missing"),
        (lambda out: (out / "turns/more").touch(), "turns/more is not in the manifest"),
        (lambda out: (out / "link").symlink_to("turns"), "link is not in the manifest"),
        (lambda out: (out / "manifest.json").write_text("[]"), "no readable manifest.json"),
    ],
)
def test_the_verifier_names_what_is_wrong(party, exported, tamper, said):
    out = exported("out")
    tamper(party.folder / "out")
    result = party.shop.hpp("flow", "verify", out)
    assert (result.code, said in result.err) == (2, True)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_archive_with_a_second_copy_of_a_file_or_cut_short(party, exported):
    with zipfile.ZipFile(zipped := exported("out.zip"), "a") as archive:
        archive.writestr("report.md", archive.read("report.md"))
    assert party.shop.refused("flow", "verify", zipped) == ["export-changed"]
    tarred = exported("out.tgz")
    assert tarfile.is_tarfile(tarred)
    with open(tarred, "r+b") as file:
        file.truncate(200)
    assert party.shop.refused("flow", "verify", tarred) == ["bad-export"]


def test_an_item_goes_out_scrubbed_and_its_state_stays(party):
    shop = party.shop.start("A", "--accept", "totals add up")
    shop.write("shop/key.py", f'KEY = "{SECRET}"\n')
    shop.advance("evidenced").ok("review", "A", "--agent", "oai")
    shop.follow(shop.ok("flow", "export", "A")["next"])
    files = {p.name: p.read_text() for p in (shop.top / "A-export").rglob("*") if p.is_file()}
    assert not any(SECRET in content for content in files.values())
    assert ("+KEY" in files["change.diff"], "all well" in files["evidence.json"]) == (True, True)
    assert "| pass | oai | gpt-5 | run |" in files["report.md"]
    assert shop.state() == "checked"
    shop.ok("work", "add", "B", "--title", "Not begun")
    assert shop.ok("flow", "export", "B")["kind"] == "item"
