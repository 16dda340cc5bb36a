import pytest
from iotdb_node import Node


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """With IoTDB's default wal_mode, ASYNC."""
    with Node(tmp_path_factory.mktemp("iotdb")) as node:
        yield node
