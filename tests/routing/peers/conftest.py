import kube
import pinot_cluster
import pytest


@pytest.fixture(scope="session")
def pinot():
    """One real Pinot cluster for the whole run. A test must leave every node running and every sample table whole."""
    with pinot_cluster.running() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    """One real API server. Each test works in a namespace of its own."""
    with kube.running(tmp_path_factory.mktemp("kubernetes")) as started:
        yield started
