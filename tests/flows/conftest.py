import pytest

from tests.flows.party import Party


@pytest.fixture
def party(tmp_path):
    return Party(tmp_path)
