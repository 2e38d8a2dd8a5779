"""The dashboard and the report in real Chromium."""

import json
import time

import pytest

from tests.shop import wait_for
from tests.web.browser import ENTER, TAB, Browser
from tests.web.served import Served, nasty_shop

pytestmark = pytest.mark.slow


@pytest.fixture
def browser(tmp_path, outer_environment):
    started = Browser(tmp_path, outer_environment)
    yield started
    started.close()


def column_of(browser, item):
    card = f"document.querySelector('.card[data-key={item}]')"
    return browser.value(f"{card}?.parentNode.querySelector('.state').textContent")


def focus(browser):
    return browser.value("document.activeElement.dataset.key")


def test_the_board_follows_events_and_edits_and_keeps_the_focus(shop, browser):
    with Served(shop) as served:
        browser.open(served.link)
        browser.sees("No work yet")
        assert served.token not in browser.value("location.href")
        shop.start("A")
        wait_for(lambda: column_of(browser, "A") == "active")
        browser.press("j")
        shop.advance("checked")
        wait_for(lambda: column_of(browser, "A") == "checked")
        assert browser.value("document.title") == "(1) Board · shop · hpp"
        shop.write("shop/a.py", "a = 2\n")
        browser.sees("stale")
        assert (column_of(browser, "A"), focus(browser)) == ("active", "A")

        browser.press(ENTER)
        browser.sees("+a = 2")
        browser.press("jj" + "k" + ENTER)
        browser.sees("all well")
        shop.write("shop/a.py", "a = 1\n")
        browser.sees("hpp approve A")
        assert "all well" in browser.text()
        live = browser.text()
        browser.open("about:blank")
        browser.open(f"{served.url}#/item/A")
        browser.sees("hpp approve A")
        browser.press("j" + ENTER)
        wait_for(lambda: browser.text() == live)
        assert browser.errors() == []
    browser.sees("does not answer")


def test_without_the_link_nothing_is_shown(shop, browser):
    shop.start("A")
    with Served(shop) as served:
        browser.open(served.url)
        browser.sees("Open the link")
        assert "Do A" not in browser.text()
        browser.open(served.link)
        browser.sees("Do A")
        wait_for(lambda: "Open the link" not in browser.text())
        assert browser.devtools("Network.getAllCookies") == {"cookies": []}


@pytest.mark.parametrize("live", [True, False])
def test_keys_search_and_theme(shop, browser, tmp_path, live):
    shop.start("A").advance("checked")
    shop.ok("work", "add", "B", "--title", "Second thing", "--after", "A")
    shop.ok("report", "--html", tmp_path / "report.html")
    with Served(shop) as served:
        browser.open(served.link if live else (tmp_path / "report.html").as_uri())
        browser.sees("Do A")
        browser.press(TAB)
        assert browser.value("document.activeElement.tagName") in ("A", "BUTTON")
        browser.press("w")
        browser.sees("Wave 2")
        wait_for(lambda: browser.value("document.querySelectorAll('.edges path').length") == 1)
        browser.press("jl")
        assert focus(browser) == "B"
        browser.press("b")
        browser.sees("Activity")
        browser.press("/")
        wait_for(lambda: browser.value("document.activeElement.id") == "search")
        browser.press("second thing")
        wait_for(lambda: "Do A" not in browser.text())
        browser.press(ENTER * 2)
        browser.sees("The checks have not run")
        assert "Wave" not in browser.text()

        ground = "getComputedStyle(document.documentElement).backgroundColor"
        light = browser.value(ground)
        browser.press("t")
        dark = browser.value(ground)
        browser.press("t?")
        browser.sees("Next and previous")
        assert light == browser.value(ground) != dark
        browser.look(1360, 860, "dark")
        assert browser.value(ground) == dark
        assert browser.errors() == []


def test_markup_stays_text_nothing_is_fetched_and_a_phone_needs_no_sideways_scroll(
    tmp_path, browser
):
    shop, run = nasty_shop(tmp_path)
    shop.ok("report", "--html", tmp_path / "report.html")
    browser.look(360, 700)
    pages = {"item/A": "Timeline", "work": "Wave 1", "runs": "Tasks", f"run/{run}": "Every step"}
    with Served(shop) as served:
        for url in (served.link, (tmp_path / "report.html").as_uri()):
            browser.open(url)
            for address, words in (pages | {"board": "Activity"}).items():
                browser.go(f"/{address}", words)
                assert "<img src=x" in browser.text(), address
                assert browser.value("[document.images.length, document.scripts.length]") == [0, 1]
                assert browser.value("document.documentElement.scrollWidth <= innerWidth"), address
            fetched = browser.value("performance.getEntriesByType('resource').map((e) => e.name)")
            assert all(each.startswith(served.url) for each in fetched)
            assert browser.errors() == []


def test_a_report_can_be_read_with_scripts_off(shop, browser, tmp_path):
    shop.start("A").advance("evidenced")
    shop.ok("report", "--html", tmp_path / "report.html")
    browser.devtools("Emulation.setScriptExecutionDisabled", value=True)
    for address, seen in (("", ["Activity"]), ("#/item/A", ["+a = 1"]), ("#/work", ["Wave 1"])):
        browser.open((tmp_path / "report.html").as_uri() + address)
        assert [each for each in ("Activity", "+a = 1", "Wave 1") if each in browser.text()] == seen
    assert not browser.value("document.documentElement.classList.contains('running')")


def test_ten_thousand_items_make_a_small_page(shop, browser, tmp_path):
    rows = [
        {"id": f"w{n}", "title": f"Work {n}", "depends_on": [f"w{n // 3}"][:n]}
        for n in range(10_000)
    ]
    (tmp_path / "spec.json").write_text(json.dumps({"work": rows}))
    shop.ok("work", "import", tmp_path / "spec.json")
    with Served(shop) as served:
        browser.open(served.link)
        browser.sees("10,000 items")
        browser.go("/work", "Wave 8")
        assert browser.value("document.querySelectorAll('*').length") < 2500
        browser.press("/9999")
        browser.sees("Work 9999")
        delays = []
        for title in ("One", "Two", "Three"):
            shop.ok("work", "edit", "w9999", "--title", title)
            began = time.monotonic()
            browser.sees(title)
            delays.append(time.monotonic() - began)
        assert sorted(delays)[1] < 1
        assert browser.value("document.activeElement.value") == "9999"
