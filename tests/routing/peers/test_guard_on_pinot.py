"""`kubectl drain` of every node at once, with a real API server and a real Pinot cluster that answers queries."""

import concurrent.futures
import contextlib
import subprocess
import threading
import time

import kube
import pytest
from observer import DEADLINE_S, eventually
from programs import SHUNT

SERVERS = range(4)
ROWS = {"orders": 600, "accounts": 400, "events": 600, "clicks": 900}  # `catalog` has one replica
DRAIN_S = 900


class Load:
    """Counts the rows of each table, over and over."""

    def __init__(self, pinot):
        self.pinot, self.asked, self.wrong, self.ended = pinot, 0, [], False
        self.thread = threading.Thread(target=self.run)

    def run(self):
        while not self.ended:
            for table, count in ROWS.items():
                rows, errors = self.pinot.query(f"SELECT COUNT(*) FROM {table}")
                self.asked += 1
                if (rows, errors) != ([[count]], []):
                    self.wrong.append((table, rows[0][0] if rows else 0, errors))
            time.sleep(0.1)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        alive, self.ended = self.thread.is_alive(), True
        self.thread.join()
        assert alive


class Nodes:
    """A node for each server, and its kubelet: as a pod goes, its server stops, and it starts again in a new pod."""

    def __init__(self, kubernetes, pinot, namespace):
        self.kubernetes, self.pinot, self.namespace = kubernetes, pinot, namespace
        self.stopped, self.ended = [], False
        kubernetes.add_namespace(namespace)
        for number in SERVERS:
            kubernetes.must("/api/v1/nodes", "POST", {"metadata": {"name": f"{namespace}-{number}"}})
            self.add_pod(number, f"{namespace}-{number}")

    def add_pod(self, number, node):
        annotations = {"shunt.io/instance": self.pinot.server_name(number)}  # all have the address 127.0.0.1
        self.kubernetes.add_pod(self.namespace, f"pinot-server-{number}", node, annotations)

    def kubelet(self, number):
        path = f"{self.namespace}/pods/pinot-server-{number}"
        while "deletionTimestamp" not in self.kubernetes.must(path)["metadata"]:
            if self.ended:
                return
            time.sleep(0.3)
        try:
            self.pinot.node("stop", f"server{number}")
            self.stopped.append(number)
            self.kubernetes.finish(self.namespace, f"pinot-server-{number}")
            self.add_pod(number, "upgraded")
        finally:
            self.pinot.node("start", f"server{number}")

    def drain(self, number):
        """kubectl gives up if a guard dies while it answers. An operator then runs it again."""
        command = self.kubernetes.command("kubectl", "drain", f"{self.namespace}-{number}", "--force")
        options = {"env": self.kubernetes.env, "capture_output": True, "text": True, "timeout": DRAIN_S}
        done = subprocess.run(command, **options)
        if "failed calling webhook" in done.stderr:
            done = subprocess.run(command, **options)
        assert done.returncode == 0, done.stderr
        return done.stderr

    def drain_all(self, meanwhile=lambda: None):
        """Returns what kubectl complained of, once every server runs again."""
        with concurrent.futures.ThreadPoolExecutor(2 * len(SERVERS)) as pool:
            try:
                kubelets = [pool.submit(self.kubelet, number) for number in SERVERS]
                drains = [pool.submit(self.drain, number) for number in SERVERS]
                meanwhile()
                complaints = "".join(each.result() for each in drains)
            finally:
                self.ended = True
            for each in kubelets:
                each.result()
        assert sorted(self.stopped) == list(SERVERS)
        return complaints


def await_whole(pinot):
    command = [SHUNT, "drain", f"zk://{pinot.zk}", "127.0.0.1", "--wait-back", "--session-timeout", "1s"]
    subprocess.run(command, check=True, capture_output=True, timeout=2 * DEADLINE_S)
    eventually(
        lambda: {table: pinot.query(f"SELECT COUNT(*) FROM {table}") for table in ROWS},
        {table: ([[count]], []) for table, count in ROWS.items()},
    )


@pytest.fixture
def nodes(kubernetes, pinot, tmp_path):
    await_whole(pinot)
    yield Nodes(kubernetes, pinot, f"drain-{len(kubernetes.must('/api/v1/namespaces')['items'])}")
    await_whole(pinot)


@pytest.mark.parametrize("guards", [1, 2])
def test_a_drain_of_all_nodes_loses_no_row(kubernetes, pinot, nodes, tmp_path, guards):
    """One guard reads the cluster from the controller. Two read it from ZooKeeper, and one of those is killed."""
    values = {
        "controller": f"http://{pinot.controller}",
        "source": f"zk://{pinot.zk}" if guards == 2 else "",
        "guard": {"enabled": True, "podNames": "^pinot-server-", "excludeTables": ["catalog"]},
    }
    with contextlib.ExitStack() as stack:
        release = stack.enter_context(kube.guarded(kubernetes, nodes.namespace, tmp_path, values, "pinot-server-0"))
        daemons = [stack.enter_context(release.replica()) for _ in range(guards)]

        def kill_one_that_said_yes():
            eventually(lambda: bool(nodes.stopped), True)
            assert len(nodes.stopped) < len(SERVERS) and release.stored()
            next(each for each in daemons if "guard: reserved" in each.log()).crash()

        with Load(pinot) as load:
            complaints = nodes.drain_all(*[kill_one_that_said_yes] * (guards - 1))
            eventually(release.stored, [])
        assert load.wrong == [] and load.asked > 50
        assert "may not stop now" in complaints and "which is reserved for pod" in complaints
        print(f"{load.asked} right answers; the servers stopped in the order {nodes.stopped}\n{complaints}")


def test_without_the_guard_the_same_drain_loses_rows(pinot, nodes):
    with Load(pinot) as load:
        nodes.drain_all()
    short = [(table, count) for table, count, _ in load.wrong if count < ROWS[table]]
    assert short
    print(f"{len(short)} of {load.asked} answers lacked rows")
