"""`hpp serve` over real HTTP: who may read, and that it answers what the command line does."""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.shop import wait_for
from tests.web.served import Served


@pytest.fixture
def served(shop):
    shop.start("A").advance("checked")
    with Served(shop) as running:
        yield running


def test_reads_are_those_of_the_command_line_and_record_nothing(shop, served):
    before = shop.log.read_bytes(), shop.git("status", "--porcelain")
    for path, command in {
        "/status": "status",
        "/status?all=true": "status --all",
        "/status/A": "status A",
        "/resume": "resume",
        "/work?state=checked": "work list --state checked",
        "/waves": "work waves",
        "/items/A/evidence": "evidence show A",
        "/events?item=A&last=2": "event list A --last 2",
        "/tasks": "task list",
    }.items():
        assert served.get(path).json == shop.ok(*command.split()), path
    item = served.get("/items/A").json
    assert item["approve"] == "hpp approve A"
    assert "+a = 1" in item["changes"]["diff"]
    assert [lane["liveness"] for lane in served.get("/board").json["lanes"]] == ["alive"] * 2
    assert [each["id"] for each in served.get("/recent").json["items"]] == ["A"]
    assert served.get("/health").json == {"healthy": True, "services": []}
    assert served.get("/runs").json == {"runs": []}
    assert "hpp approve A" in served.page("board").text
    assert (shop.log.read_bytes(), shop.git("status", "--porcelain")) == before

    shop.write("shop/a.py", "a = 2\n")
    assert served.get("/status/A").json["stale"]["paths"] == ["shop/a.py"]
    assert "Stale: changed since it was checked shop/a.py" in served.page("item/A").text
    assert served.get("/items/A").json["approve"] is None


def test_only_the_holder_of_the_token_on_this_origin_may_read(served):
    here = f"localhost:{served.port}"
    assert served.get("/status", Host=here, Origin=f"http://{here}").status == 200
    for path in ("/status", "/page/board", "/changes", "/nowhere", f"/status?token={served.token}"):
        assert served.get(path, Authorization=None).refusal == (401, "bad-token")
    for wrong in ("Bearer ", f"Bearer {served.token[:-1]}", "Bearer é"):
        assert served.get("/status", Authorization=wrong).refusal == (401, "bad-token")
    for host in ("example.com", "localhost.example.com", f"example.com:{served.port}", ""):
        assert served.get("/", Host=host).refusal == (403, "bad-host")
    for origin in ("https://example.com", "null", f"http://127.0.0.1:{served.port + 1}"):
        assert served.get("/status", Origin=origin).refusal == (403, "bad-origin")
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        assert served.get("/status", method).refusal == (405, "read-only")

    shell = served.get("/", Authorization=None)
    assert shell.status == 200
    assert not any(secret in shell.text for secret in (served.token, "shop", "Do A"))
    assert not {"set-cookie", "access-control-allow-origin"} & {*map(str.lower, shell.headers)}
    listening = psutil.Process(served.process.pid).net_connections()
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}


def test_bad_requests_and_a_damaged_log_are_refused_and_the_server_stays_up(shop, served):
    assert served.get("/items/B").refusal == (404, "unknown-item")
    assert served.get("/items/%ff%00").refusal == (404, "unknown-item")
    assert served.get("/runs/none").refusal == (404, "unknown-run")
    assert served.get("/nowhere").refusal == (404, "not-found")
    assert "did you mean last?" in served.get("/events?lost=1").text
    for query in ("/events?last=-1", f"/events?after={'9' * 30}", "/status?all=maybe"):
        assert served.get(query).refusal == (400, "bad-request")
    whole = shop.log.read_bytes()
    shop.log.write_bytes(whole.replace(b"Do A", b"Do B"))
    assert served.get("/status").status == 409
    assert "hpp event repair" in served.get("/page/board").text
    shop.log.write_bytes(whole)
    assert served.page("board").cards == ["A"]


def test_a_waiting_page_hears_of_events_and_of_edits_and_of_nothing_else(shop, served):
    def wait(mark):
        return served.get(f"/changes?mark={mark}").json["mark"]

    mark = wait("")
    while mark.endswith("."):
        mark = wait(mark)
    changes = (lambda: shop.write("shop/a.py", "a = 2\n"), lambda: shop.ok("event", "append", "x"))
    with ThreadPoolExecutor() as pool:
        for change in changes:
            waiting = pool.submit(wait, mark)
            time.sleep(0.7)
            assert not waiting.done()
            change()
            assert waiting.result(timeout=8) != mark
            while mark != (mark := wait("")):
                time.sleep(0.6)


def test_open_gives_the_browser_a_private_file_and_never_the_token(shop, tmp_path):
    browser, heard = tmp_path / "browser", tmp_path / "heard"
    browser.write_text(f'#!/bin/sh\n(echo "$@"; env) > {heard}.new; mv {heard}.new {heard}\n')
    browser.chmod(0o755)
    with Served(shop, "--open", env={"BROWSER": str(browser), "TMPDIR": str(tmp_path)}) as served:
        wait_for(heard.exists)
        assert served.token not in heard.read_text()
        page = tmp_path / heard.read_text().split()[0].removeprefix("file://")
        assert served.link in page.read_text()
        assert page.parent.stat().st_mode & 0o077 == 0
        assert served.get("/status").status == 200
    assert not page.exists()


def test_a_port_in_use_is_refused(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert shop.refused("serve", "--port", taken.getsockname()[1]) == ["port-unavailable"]
    assert shop.refused("serve", "--port", "70000") == ["usage"]


@pytest.mark.parametrize(
    ("command", "library"),
    [("serve", "uvicorn"), ("report --html x", "jinja2"), ("mcp serve", "mcp")],
)
def test_a_missing_extra_is_refused_with_the_command_that_installs_it(shop, command, library):
    hiding = f"import sys; sys.modules['{library}'] = None; import hpp.cli as c; exit(c.main())"
    argv = [sys.executable, "-c", hiding, *command.split()]
    done = subprocess.run(argv, cwd=shop.top, capture_output=True, text=True)
    why, fix = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert why.endswith("[missing-extra]")
    assert library in fix.partition("pip install")[2]
