import pytest

from hpp.policy.judge import Setting


@pytest.fixture(autouse=True)
def home():
    """The policy is told its home and starts nothing, so these many cases need no real one."""


@pytest.fixture(scope="session")
def setting():
    return Setting(
        cwd="/srv/project",
        home="/home/me",
        config_home="/home/me/.xdg",
        temp="/tmp",
        target="main",
        branch="feature",
    )
