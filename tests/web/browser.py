"""Headless Chromium through ChromeDriver. $HPP_TEST_CHROMIUM names one that is not on PATH."""

import base64
import http.client
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.shop import wait_for

_FLAGS = """
    --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync
"""
ENTER, TAB = "\ue007", "\ue004"


class Browser:
    def __init__(self, folder, environment):
        path, quiet = environment["PATH"], {"HOME": str(folder), "LANG": "C.UTF-8"}
        driver = shutil.which("chromedriver", path=path)
        program = environment.get("HPP_TEST_CHROMIUM") or shutil.which("chromium", path=path)
        assert driver, "install ChromeDriver"
        assert program, "install Chromium"
        self._driver = subprocess.Popen(
            [driver, "--port=0"], env={"PATH": path, **quiet}, stdout=subprocess.PIPE, text=True
        )
        said = (re.search(r"successfully on port (\d+)", line) for line in self._driver.stdout)
        self._port, self._session = int(next(filter(None, said))[1]), "/session"
        flags = [*_FLAGS.split(), f"--user-data-dir={folder}/profile"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        wanted = {
            "goog:chromeOptions": {"binary": program, "args": flags},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        self._session += "/" + self._ask("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
        self.look(1360, 860)

    def close(self):
        self._ask("", method="DELETE")
        self._driver.terminate()
        self._driver.communicate()

    def _ask(self, path, body=None, method="POST"):
        line = http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)
        line.request(method, self._session + path, None if body is None else json.dumps(body))
        response = line.getresponse()
        value = json.load(response)["value"]
        line.close()
        assert response.status == 200, value
        return value

    def devtools(self, command, **params):
        return self._ask("/goog/cdp/execute", {"cmd": command, "params": params})

    def look(self, width, height, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=features)

    def open(self, url):
        self._ask("/url", {"url": url})

    def value(self, expression):
        return self._ask("/execute/sync", {"script": f"return {expression}", "args": []})

    def text(self):
        return self.value("document.body.innerText")

    def sees(self, words):
        wait_for(lambda: words in self.text())

    def go(self, address, words):
        self.value(f"location.hash = {json.dumps(address)}")
        self.sees(words)

    def press(self, keys):
        strokes = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self._ask("/actions", {"actions": [{"type": "key", "id": "keys", "actions": strokes}]})

    def errors(self):
        """What the console has logged since last asked, such as a script that was blocked."""
        return [each["message"] for each in self._ask("/se/log", {"type": "browser"})]

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self._ask("/screenshot", method="GET")))
