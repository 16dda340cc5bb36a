import pytest
from zookeeper import ZooKeeper


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper")) as started:
        yield started


@pytest.fixture
def make(zookeeper, request):
    """Makes a live cluster of these znodes, for this test alone."""
    return lambda znodes: zookeeper.cluster(f"/{request.node.name}", znodes)
