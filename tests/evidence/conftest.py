import hashlib

import pytest

from hpp.evidence.check import run_check
from hpp.protocol.runs import Check


class Project:
    """A folder to run checks in, and the blobs that they kept."""

    def __init__(self, top):
        self.top = top
        self.blobs = {}

    def write(self, name, text=""):
        path = self.top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def keep(self, blob):
        digest = hashlib.sha256(blob).hexdigest()
        self.blobs[digest] = blob
        return digest

    def run(self, *argv, live=None, cancel=None, **declared):
        check = Check(argv, **declared)
        return run_check("tests", check, str(self.top), keep=self.keep, live=live, cancel=cancel)

    def shell(self, script, **options):
        return self.run("sh", "-c", script, **options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    # Loading the plugins of our own environment would double the time of each inner pytest.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return Project(tmp_path)
