"""`hpp health`, against a server on loopback that the test runs."""

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hpp.errors import Refusal
from hpp.formats import config_file
from tests.hooks.session import Session
from tests.shop import Shop


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        for _ in range(self.server.drips):
            self.wfile.write(b"H")
            time.sleep(0.1)
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as made:
        made.status, made.asked, made.drips = 200, [], 0
        made.handle_error = lambda *_: None
        threading.Thread(target=made.serve_forever, args=(0.01,)).start()
        yield made
        made.shutdown()


@pytest.fixture
def shop(tmp_path, server):
    api = f'[health.api]\nurl = "http://127.0.0.1:{server.server_port}/up?x=1"\ntimeout = 0.5\n'
    return Shop.create(tmp_path, config=f'{api}[health.db]\nrun = "test -f README.md"\n')


def states(shop, *flags):
    result = shop.hpp("health", "--json", *flags)
    found = [each["status"] for each in result.json["services"]]
    assert result.code == (found != ["healthy", "healthy"])
    return found


def test_the_four_states(shop, server):
    assert states(shop, "--cached") == ["unknown", "unknown"]
    assert (states(shop), server.asked) == (["healthy", "healthy"], ["/up?x=1"])
    assert states(shop, "--cached", "--now", "2200-01-01T00:00:00Z") == ["stale", "stale"]
    assert states(shop, "--cached", "--now", "2000-01-01T00:00:00Z") == ["skew", "skew"]


def test_a_failed_probe_is_never_healthy_and_no_redirect_is_followed(shop, server):
    server.status = 302
    assert (states(shop), len(server.asked)) == (["unknown", "healthy"], 1)
    (shop.top / "README.md").unlink()
    assert states(shop) == ["unknown", "stale"]
    assert "HTTP status 302" in shop.hpp("health").out


def test_the_timeout_bounds_a_server_that_drips(shop, server):
    server.drips = 15
    assert "no answer within 0.5 s" in shop.hpp("health").out


def test_the_status_line_and_the_brief_probe_only_what_is_due(shop, server):
    shop.start("A")
    assert shop.hpp("health", "--line") == (0, "hpp: A active | api healthy, db healthy\n", "")
    assert "api healthy, db healthy" in Session(shop).brief()
    assert len(server.asked) == 1


def test_a_probe_runs_only_once_it_is_adopted(shop):
    shop.write("hpp.toml", shop.read("hpp.toml") + '[health.new]\nrun = "touch ran"\n')
    shop.ok("health")
    assert not (shop.top / "ran").exists()
    shop.ok("config", "adopt", "--key", shop.key, "--yes")
    shop.ok("health")
    assert (shop.top / "ran").exists()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("[health.a]\ntimeout = 1", "either url or run"),
        ('[health.a]\nurl = "file:///x"', "http://"),
        ('[health.a]\nurl = "http://me:pw@localhost"', "password"),
        ('[health.a]\nrun = "true"\ntimeout = 99', "at most 20"),
        ('[health.a]\nurl = "http://localhost"\nfresh = 1', "fresh_for"),
        ('[hooks]\nmode = "enforced"', "enforce"),
        ("[hooks]\nstop_holds = 9", "stop_holds"),
        ('[policy]\nblock = ["external-psh"]', "external-push"),
    ],
)
def test_a_wrong_setting_is_named(content, said):
    with pytest.raises(Refusal, match=said):
        config_file.parse(content)
