import json

import pytest

from tests.shop import Shop


class Desk(Shop):
    """A folder that is no repository."""

    def save(self, name, value):
        self.write(name, value if isinstance(value, str) else json.dumps(value))
        return name

    def complaint(self, *args):
        result = self.hpp(*args, "--json")
        assert result.code == 2, result
        return result.json["unmet"][0]["message"]


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path, tmp_path / "key")
