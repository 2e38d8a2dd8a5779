"""What the pages and the report say."""

import json
import random
import re

import pytest

from hpp.app.atlas import Atlas
from hpp.app.progress import status
from hpp.app.project import Project
from hpp.web import diffs
from hpp.web.site import Site
from tests.web.served import NASTY, Page, nasty_shop

SHOWN = NASTY.replace("\x1b", r"\x1b").replace("\x07", r"\x07").replace("\u202e", r"\u202e")


def report(shop, *args):
    """Each page of the report, by its address, and under "" the whole file."""
    path = shop.top.parent / "out/report.html"
    shop.ok("report", "--html", path, *args)
    _, *parts = re.split(r'<div class="page" id="/(.*?)".*?>', path.read_text())
    pages = {name: Page(html) for name, html in zip(parts[::2], parts[1::2], strict=True)}
    return {"": Page(path.read_text()), **pages}


def test_everyones_words_stay_text(tmp_path):
    shop, run = nasty_shop(tmp_path)
    pages = report(shop)
    for address in ("board", "work", "runs", f"run/{run}"):
        assert SHOWN in pages[address].text, address
    # Title, criterion, the finding's three fields, output, diff and the checker's answer.
    assert pages["item/A"].text.count(SHOWN) >= 8
    whole = pages[""]
    assert [tag for tag, _ in whole.tags if tag in ("script", "img")] == ["script"]
    assert not [name for _, found in whole.tags for name in found if name.startswith("on")]
    assert not re.search("[\x1b\x07\u202e]", whole.html)


def test_a_report_stands_alone_and_holds_no_secret_or_local_path(shop):
    secret = "ghp_" + "".join(random.Random(1).choices("abcdefghijKLMNOPQRST0123456789", k=36))
    shop.start("A", worktree=True).write("shop/a.py", f'token = "{secret}"\nplain = 1\n')
    shop.start("B", worktree=True).advance("approved", "B")
    shop.ok("work", "add", "größe", "--title", "Sizes", "--after", "A")
    pages = report(shop)
    assert "+plain = 1" in pages["item/A"].text
    assert secret not in pages[""].html
    assert str(shop.top.parent) not in pages[""].html
    links = {found.get("href") or found.get("src") for _, found in pages[""].tags} - {None}
    assert {each.partition(":")[0] for each in links} - {"data"} == {
        f"#/{name}".replace("öß", "%C3%B6%C3%9F") for name in pages if name
    }


def test_a_report_says_which_items_have_no_page(shop):
    for name in "ABC":
        shop.ok("work", "add", name, "--title", name)
    shop.ok("start", "B", "--model", "opus")
    for args, kept in ((("--most", 1), "item/B"), (("--item", "C"), "item/C")):
        pages = report(shop, *args)
        assert [name for name in pages if name.startswith("item/")] == [kept]
        assert sorted(pages["work"].cards) == ["A", "B", "C"]
        assert "2 more items are in the work graph" in pages[""].text
    assert shop.refused("report", "--html", "x.html", "--item", "D") == ["unknown-item"]
    assert shop.refused("report", "--html", "README.md/x.html") == ["cannot-write"]


def test_a_verified_item_keeps_its_diff_and_evidence(shop):
    shop.start("A").advance("verified")
    shop.write("shop/a.py", "later = 1\n")
    page = report(shop)["item/A"].text
    assert all(words in page for words in ("+a = 1", "all well", "Signed byme"))
    assert "later" not in page


def test_saved_results_are_shown_and_other_files_refused(shop, tmp_path):
    saved = tmp_path / "saved.json"
    results = shop.ok("benchmark", "-k", 1, "--only", "policy")
    saved.write_text(json.dumps(results))
    assert "Gatepassed" in report(shop, "--benchmark", saved)["benchmark"].text
    results["gate"]["passed"] = False
    results["controls"][0]["runs"][0] |= {"status": "fail", "detail": NASTY}
    saved.write_text(json.dumps(results))
    page = report(shop, "--benchmark", saved)["benchmark"].text
    assert "Gatefailed" in page
    assert SHOWN in page
    for content in ("", "[]", '{"k": 3}', json.dumps(results | {"controls": [{"id": 1}]})):
        saved.write_text(content)
        assert shop.refused("serve", "--benchmark", saved) == ["bad-file"]


def test_paging_reaches_every_item_once(shop, tmp_path):
    rows = [{"id": f"wide{n}", "title": "Wide"} for n in range(700)]
    rows += [{"id": f"c{n}", "title": "Chain", "depends_on": [f"c{n - 1}"][:n]} for n in range(20)]
    (tmp_path / "spec.json").write_text(json.dumps({"work": rows}))
    shop.ok("work", "import", tmp_path / "spec.json")
    site = Site()
    with Project(shop.top) as project:
        first = Page(site.work(project))
        assert (len(first.cards), "671 more" in first.text) == (37, True)
        pages = [site.work(project, wave=1, start=start) for start in (0, 300, 600)]
        assert ["Later" in each for each in pages] == [True, True, False]
        pages += [site.work(project, start=start) for start in (8, 16)]
        seen = [*first.cards[30:], *(card for each in pages for card in Page(each).cards)]
        assert sorted(seen) == sorted(row["id"] for row in rows)
        assert Page(site.work(project, search="CHAIN 19")).cards == ["c19"]
        assert Page(site.work(project, state="active")).cards == []


def test_an_atlas_that_catches_up_equals_a_new_one(shop):
    atlas, whole = Atlas(), shop.log.read_bytes()

    def repair():
        shop.log.write_bytes(whole)
        shop.hpp("event", "repair")
        for number in range(30):
            shop.ok("event", "append", number)

    for change in (
        lambda: [shop.ok("work", "add", name, "--title", name) for name in "BC"],
        lambda: shop.start("A").advance("evidenced"),
        lambda: shop.ok("work", "edit", "B", "--after", "C", "--title", "Other"),
        lambda: shop.write("shop/a.py", "a = 2\n"),
        lambda: shop.advance("verified"),
        lambda: shop.ok("work", "cancel", "B"),
        repair,
    ):
        with Project(shop.top) as project:
            before = atlas.waves(project, status(project)["items"])
            change()
            now = status(project)["items"]
            assert before != atlas.waves(project, now) == Atlas().waves(project, now)


@pytest.mark.parametrize("name", ["plain.py", "a b/c d.py", "größe.py"])
def test_a_diff_is_numbered_and_content_cannot_pose_as_a_header(shop, name):
    shop.write(name, "one\n-- two\nthree\n")
    shop.commit()
    shop.write(name, "one\ndiff --git a/x b/x\n++ b/x\nthree\n")
    (file,) = diffs.parse(shop.git("-c", "core.quotePath=false", "diff")).files
    assert (file.path, file.added, file.removed) == (name, 2, 1)
    numbers = [(line.old, line.new) for line in file.lines if line.kind != "note"]
    assert numbers == [(1, 1), (2, None), (None, 2), (None, 3), (3, 4)]


def test_a_huge_change_says_what_it_leaves_out(shop):
    shop.start("A").write("a.lock", "line\n" * 50_000)
    shop.write("z.py", "small = 1\n")
    page = report(shop)["item/A"].text
    assert "48,501 more lines are not shown" in page
    assert "+small = 1" in page
