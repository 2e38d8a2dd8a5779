import pytest

from tests.attest.team import Team


@pytest.fixture
def team(tmp_path):
    """Its first clone is on the branch `work`."""
    made = Team(tmp_path)
    made.branch()
    return made
