import json
import sys

import pytest

from tests.hosts.model import Say, Shell, Write, steps
from tests.hosts.rig import MAKERS
from tests.shop import Shop

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("host", MAKERS)
def test_each_cli_follows_the_script(rig, host):
    shop = Shop.create(rig.folder, init=False)
    rig.model.script = steps(Shell("echo one > a"), Write(shop.top / "b", "two\n"), Say("Ready"))
    done = rig.agent(host, "Make two files", shop.top)
    assert done.returncode == 0, done
    assert (shop.read("a"), shop.read("b")) == ("one\n", "two\n")
    assert "Ready" in done.stdout
    assert [(each.host, each.turn) for each in rig.model.requests] == [(host, n) for n in range(3)]
    assert "Make two files" in rig.model.requests[0].text


def test_the_only_network_is_loopback(rig):
    listing = "import json, socket; print(json.dumps(socket.if_nameindex()))"
    assert json.loads(rig.run([sys.executable, "-c", listing], rig.folder).stdout) == [[1, "lo"]]
