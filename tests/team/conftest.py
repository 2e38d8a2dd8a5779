import pytest

from tests.team.rig import Team


@pytest.fixture
def team(tmp_path):
    return Team.create(tmp_path)
