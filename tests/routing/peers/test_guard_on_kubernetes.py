"""The chart and the guard with a real API server, and real controllers. Pinot is only znodes in a real ZooKeeper."""

import concurrent.futures
import contextlib
import json

import guarding as g
import kube
import pytest
from observer import eventually
from ports import dead_address
from zookeeper import ZooKeeper

PODS = [f"pinot-server-{number}" for number in range(4)]


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper")) as started:
        yield started


@pytest.fixture
def install(kubernetes, zookeeper, tmp_path):
    """Gives the release and the cluster, in a namespace of this name. The pods must be made by `populate`."""

    def add_pods(namespace):
        for pod in (*PODS, "kafka-broker-0"):
            kubernetes.add_pod(namespace, pod, node=namespace)

    @contextlib.contextmanager
    def installed(namespace, *flags, populate=add_pods):
        cluster = zookeeper.cluster(f"/{namespace}", g.znodes(namespace))
        kubernetes.add_namespace(namespace)
        populate(namespace)
        with dead_address() as controller:  # which is not asked, as no table consumes
            values = {"controller": f"http://{controller}", "source": cluster.url, "extraArgs": flags}
            values["guard"] = {"enabled": True, "podNames": "^pinot-server-"}
            with kube.guarded(kubernetes, namespace, tmp_path, values, PODS[0]) as release:
                yield release, cluster

    return installed


def test_the_chart_installs_from_one_value(kubernetes):
    """Nothing runs here, so the address is only text."""
    kubernetes.add_namespace("plain")
    helm = ("helm", "--namespace", "plain")
    assert "--set controller=" in kubernetes.run(*helm, "install", "shunt", kube.CHART, ok=False)
    one = "controller=http://pinot-controller:9000"
    assert "PodSecurity" not in kubernetes.run(*helm, "install", "shunt", kube.CHART, "--set", one)
    pod = kubernetes.must("/apis/apps/v1/namespaces/plain/deployments/shunt")["spec"]["template"]["spec"]
    assert pod["containers"][0]["args"][:2] == ["serve", "http://pinot-controller:9000"]
    assert pod["securityContext"]["runAsNonRoot"] and pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    assert kubernetes.ask("/apis/rbac.authorization.k8s.io/v1/namespaces/plain/roles/shunt")[0] == 404

    render = (
        *helm,
        "template",
        "shunt",
        kube.CHART,
        "--set",
        "guard.enabled=true,prometheusRule.enabled=true",
        "--set",
    )
    text = kubernetes.run(*render, one)
    assert '"^pinot-(server|broker)(-.+)?-[0-9]+$"' in text and "alert: PinotReservationStuck" in text
    assert "--namespace other" in kubernetes.run(*render, "controller=http://pinot-controller.other:9000", ok=False)
    assert "guard.podNames" in kubernetes.run(*render, "controller=http://localhost:9000", ok=False)


def test_two_guards_share_the_config_map_with_the_charts_own_rights(kubernetes, install, tmp_path):
    with install("shared") as (release, _), release.replica() as first, release.replica() as second:
        account = ("--as", "system:serviceaccount:shared:shunt", "--namespace", "shared")
        for verb, what in (("get", "secrets"), ("list", "pods"), ("delete", "pods"), ("patch", "configmaps/other")):
            kubernetes.run("kubectl", "auth", "can-i", verb, what, *account, ok=False)

        authorization = {"Authorization": f"Bearer {release.token}"}

        def ask(daemon, pod):
            return g.admit(daemon, g.eviction(pod, "shared"), **authorization)

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            for _ in range(20):
                allowed = [n for n, no in enumerate(pool.map(ask, [first, second] * 2, PODS)) if not no]
                assert [number // 2 for number in allowed] == [0, 1]
                assert release.stored() == [g.server(number, "shared") for number in allowed]
                first.ask("/api/v1/reservations/release", "POST", json.dumps({"servers": PODS}), **authorization)

        assert kubernetes.evict("shared", PODS[0]) is None
        secret = kubernetes.must("shared/secrets/shunt")["data"]
        kubernetes.must(release.webhook, "DELETE")
        release.helm("upgrade", "shunt", kube.CHART, "--reuse-values")
        assert release.stored() == [g.server(0, "shared")] and kubernetes.must("shared/secrets/shunt")["data"] == secret
        kubernetes.must(release.webhook)

        kubernetes.must("/apis/rbac.authorization.k8s.io/v1/namespaces/shared/rolebindings/shunt", "DELETE")
        eventually(lambda: "forbidden" in ask(first, PODS[2]), True)


def test_a_reservation_follows_its_pod(kubernetes, install):
    flags = ("--guard-lapse=2s", "--guard-hold=0s", "--session-timeout=1h")
    with install("pods", *flags) as (release, cluster), release.replica() as daemon:

        def standing():
            return [each["standing"] for each in release.board(daemon)["reservations"]]

        kubernetes.must("/api/v1/nodes", "POST", {"metadata": {"name": "pods"}})
        said = kubernetes.run("kubectl", "drain", "pods", "--force", "--dry-run=server", "--timeout=60s")
        assert all(pod in said for pod in PODS)
        assert release.stored() == []

        # A disruption budget refuses what the guard has allowed, so that pod never leaves.
        kubernetes.must(f"pods/pods/{PODS[2]}/status", "PATCH", {"status": {"phase": "Running"}})
        budgets = "/apis/policy/v1/namespaces/pods/poddisruptionbudgets"
        kubernetes.must(budgets, "POST", {"metadata": {"name": "all"}, "spec": {"maxUnavailable": 0, "selector": {}}})
        assert "disruption budget" in kubernetes.evict("pods", PODS[2])[1]
        eventually(lambda: "the pod never left" in daemon.log(), True)
        assert release.stored() == []
        kubernetes.must(f"{budgets}/all", "DELETE")

        # This one takes longer than the lapse to stop, and its server has a second session meanwhile.
        assert kubernetes.evict("pods", PODS[0]) is None
        g.stop(cluster, 0, "pods")
        g.join(cluster, 0, "pods")
        cluster.put(g.view(namespace="pods"))
        eventually(lambda: [each["ageSeconds"] > 3 for each in release.board(daemon)["reservations"]], [True])
        assert kubernetes.evict("pods", PODS[1])[0] == 429
        kubernetes.finish("pods", PODS[0])
        eventually(standing, ["has not started again yet"])
        assert "may not stop now" in kubernetes.run("kubectl", "-n", "pods", "delete", "pod", PODS[1], ok=False)
        kubernetes.add_pod("pods", PODS[0])
        g.stop(cluster, 0, "pods")
        g.join(cluster, 0, "pods")
        cluster.put(g.view(namespace="pods"))
        eventually(standing, [])

        assert kubernetes.evict("pods", PODS[1]) is None and kubernetes.evict("pods", PODS[0])[0] == 429
        kubernetes.run("kubectl", "-n", "pods", "annotate", "pod", PODS[0], "shunt.io/unguarded=on fire")
        assert kubernetes.evict("pods", PODS[0]) is None and "unguarded=on fire" in daemon.log()

        assert kubernetes.ask(f"pods/pods/{PODS[3]}", "DELETE")[0] == 429
        kubernetes.must("pods", "DELETE")
        kubernetes.must(f"pods/pods/{PODS[3]}", "DELETE")


def test_with_no_guard_running_only_pinots_pods_are_held(kubernetes, install):
    with install("down") as (release, _):
        with release.replica():
            assert kubernetes.evict("down", PODS[0]) is None
        assert kubernetes.evict("down", "kafka-broker-0") is None
        kubernetes.finish("down", PODS[0])
        assert "failed calling webhook" in kubernetes.evict("down", PODS[2])[1]
        (emergency,) = (line.split() for line in release.notes.splitlines() if "kubectl delete" in line)
        kubernetes.run(*emergency)
        eventually(lambda: kubernetes.evict("down", PODS[2]), None)


def test_a_stateful_sets_rollout_waits_and_its_namespace_can_be_deleted(kubernetes, install):
    path = "/apis/apps/v1/namespaces/roll/statefulsets"
    ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}

    def pods():
        """Plays the kubelet too: a pod is ready at once, as in Pinot's chart, whose servers have no probe."""
        found = kubernetes.must("roll/pods")["items"]
        for pod in found:
            if pod["status"]["phase"] == "Pending":
                kubernetes.ask(f"roll/pods/{pod['metadata']['name']}/status", "PATCH", ready)
        return [pod["spec"]["containers"][0]["image"] for pod in found]

    def populate(namespace):
        labels = {"app": "pinot"}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "old"}]}}
        spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}
        kubernetes.must(path, "POST", {"metadata": {"name": "pinot-server"}, "spec": spec})
        eventually(pods, ["old", "old"])

    with (
        kubernetes.controllers("statefulset-controller", "namespace-controller"),
        install("roll", "--guard-hold=0s", populate=populate) as (release, cluster),
    ):
        with release.replica() as daemon:
            kubernetes.run("kubectl", "-n", "roll", "set", "image", "statefulset/pinot-server", "main=new")
            eventually(pods, ["old", "new"])
            g.stop(cluster, 1, "roll")
            eventually(lambda: pods() and "may not stop now" in json.dumps(kubernetes.must("roll/events")), True)
            eventually(lambda: "no session" in json.dumps(release.board(daemon)["reservations"]), True)
            assert pods() == ["old", "new"]
            g.join(cluster, 1, "roll")
            cluster.put(g.view(namespace="roll"))
            eventually(pods, ["new", "new"])
        kubernetes.must("roll", "DELETE")
        eventually(lambda: kubernetes.ask("roll")[0], 404)
