from tests.hosts.conftest import rig as rig
