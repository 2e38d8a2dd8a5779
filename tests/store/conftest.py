import pytest

from tests.store.rig import Store


@pytest.fixture
def store(tmp_path):
    """A log of five notes, each its own command."""
    made = Store(tmp_path / "store")
    for text in "abcde":
        made.write(text)
    return made
