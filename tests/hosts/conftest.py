import tempfile

import pytest

from tests.hosts.rig import FOLDER, Rig, install


@pytest.fixture
def rig(outer_environment):
    install(outer_environment)
    with tempfile.TemporaryDirectory(prefix="run-", dir=FOLDER) as folder:
        made = Rig(folder)
        yield made
        made.close()
