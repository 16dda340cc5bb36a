import pinot_cluster
import pytest


@pytest.fixture(scope="session")
def pinot():
    """One real Pinot cluster for the whole run. A test must leave every node running and every sample table whole."""
    with pinot_cluster.running() as cluster:
        yield cluster
