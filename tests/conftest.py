import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.shop import Shop

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# The only programs that a test can find, so that it never starts an agent CLI of the machine's.
PROGRAMS = """
    git sh bash env cat cp mv rm ln ls mkdir touch chmod test true false echo printf sleep yes head
    tail grep sed tr setsid kill uname basename dirname ssh-keygen make
"""
OUTER_ENVIRONMENT = dict(os.environ)


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    for name in PROGRAMS.split():
        if found := shutil.which(name, path=OUTER_ENVIRONMENT["PATH"]):
            (folder / name).symlink_to(found)
    return folder


@pytest.fixture
def outer_environment():
    """For the opt-in tests that install a program, and so need the machine's proxy settings."""
    return dict(OUTER_ENVIRONMENT)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, programs, monkeypatch):
    """A test's own HOME, git config and environment."""
    folder = tmp_path_factory.mktemp("home")
    (folder / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    )
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{programs}")
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture
def shop(tmp_path):
    """A repository that hpp is set up in."""
    return Shop.create(tmp_path)
