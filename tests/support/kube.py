"""A real Kubernetes API server, from tests/peers/kubernetes, and the guard as its chart installs it."""

import base64
import contextlib
import http.client
import json
import os
import select
import socket
import ssl
import subprocess
import threading

from observer import DEADLINE_S, eventually, start
from ports import free_port
from programs import ROOT

CHART = ROOT / "deploy/routing/chart"
START_S = 1500  # the first run installs the programs


class Kubernetes:
    def __init__(self, directory, port, programs):
        self.directory, self.port, self.programs = directory, port, programs
        self.tls = ssl.create_default_context(cafile=directory / "tls.crt")
        self.token = (directory / "token").read_text().strip()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(directory), "KUBECONFIG": str(directory / "kubeconfig")}

    def command(self, program, *arguments):
        return [f"{self.programs}/{program}", *map(str, arguments)]

    def run(self, program, *arguments, ok=True):
        """Returns what it printed. `ok` says whether it must succeed or fail."""
        done = subprocess.run(
            self.command(program, *arguments), env=self.env, capture_output=True, text=True, timeout=DEADLINE_S
        )
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done.stdout + done.stderr

    def ask(self, path, method="GET", body=None, **headers):
        """The status and the body. A path without a slash at its start is below /api/v1/namespaces."""
        headers["Authorization"] = f"Bearer {self.token}"
        headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=DEADLINE_S, context=self.tls)
        with contextlib.closing(connection):
            path = path if path[0] == "/" else f"/api/v1/namespaces/{path}"
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    def must(self, path, method="GET", body=None):
        status, answer = self.ask(path, method, body)
        assert status in (200, 201), answer
        return answer

    def add_namespace(self, name):
        """The API server warns of any workload in it that is not locked down."""
        labels = {"pod-security.kubernetes.io/warn": "restricted"}
        self.must("/api/v1/namespaces", "POST", {"metadata": {"name": name, "labels": labels}})

    def add_pod(self, namespace, name, node="node", annotations=None):
        spec = {"nodeName": node, "containers": [{"name": "main", "image": "none"}]}
        return self.must(
            f"{namespace}/pods", "POST", {"metadata": {"name": name, "annotations": annotations}, "spec": spec}
        )

    def evict(self, namespace, name, dry_run=False):
        """None if it is allowed, and otherwise the status and the message."""
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name, "namespace": namespace}}
        status, answer = self.ask(f"{namespace}/pods/{name}/eviction{'?dryRun=All' * dry_run}", "POST", body)
        return None if status in (200, 201) else (status, answer["message"])

    def finish(self, namespace, name):
        """The kubelet's last step, once the containers of a terminating pod have ended."""
        self.must(f"{namespace}/pods/{name}", "DELETE", {"gracePeriodSeconds": 0})

    @contextlib.contextmanager
    def controllers(self, *names):
        command = self.command("kube-controller-manager", "--kubeconfig", self.env["KUBECONFIG"], "--secure-port=0")
        command += ["--leader-elect=false", "--use-service-account-credentials", f"--controllers={','.join(names)}"]
        with (
            open(self.directory / "controllers.log", "a") as log,
            subprocess.Popen(command, env=self.env, stdout=log, stderr=log) as process,
        ):
            try:
                yield
            finally:
                process.kill()


@contextlib.contextmanager
def running(directory):
    ports = [free_port() for _ in range(3)]
    command = [ROOT / "tests/peers/kubernetes/kubernetes", directory, *map(str, ports)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            ready = select.select([process.stdout], [], [], START_S)[0] and process.stdout.readline()
            assert ready and ready.startswith("ready bin="), "the API server did not start"
            yield Kubernetes(directory, ports[0], ready.rstrip("\n").partition("=")[2])
        finally:
            process.terminate()


class Service:
    """Stands in for a Service: it passes each new connection to the next of the ports that takes it."""

    def __init__(self):
        self.ports, self.turn, self.ended = [], 0, False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.thread = threading.Thread(target=self.run)

    def connect(self):
        ports = list(self.ports)
        for _ in ports:
            self.turn += 1
            with contextlib.suppress(OSError):
                return socket.create_connection(("127.0.0.1", ports[self.turn % len(ports)]))
        return None

    def run(self):
        partners = {}
        while not self.ended:
            for source in select.select([self.listener, *partners], [], [], 0.05)[0]:
                if source is self.listener:
                    near, far = source.accept()[0], self.connect()
                    if far is None:
                        near.close()
                    else:
                        partners |= {near: far, far: near}
                elif source in partners and not self.forward(source, partners[source]):
                    partners.pop(partners[source]).close()
                    partners.pop(source).close()
        for end in (self.listener, *partners):
            end.close()

    def forward(self, source, target):
        with contextlib.suppress(OSError):
            data = source.recv(1 << 16)
            target.sendall(data)
            return bool(data)
        return False

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.ended = True
        self.thread.join()


class Release:
    """The chart, installed. No pod runs, so the Deployment's command runs here, with its Secret and its account."""

    def __init__(self, kubernetes, namespace, directory, service, values):
        self.kubernetes, self.namespace, self.directory, self.service = kubernetes, namespace, directory, service
        self.webhook = f"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/shunt.{namespace}"
        (directory / "values.json").write_text(json.dumps(values))
        self.notes = self.helm("install", "shunt", CHART, "--values", directory / "values.json")
        for key, value in kubernetes.must(f"{namespace}/secrets/shunt")["data"].items():
            (directory / key).write_bytes(base64.b64decode(value))
        self.token = (directory / "token").read_text()
        self.pod = kubernetes.must(f"/apis/apps/v1/namespaces/{namespace}/deployments/shunt")["spec"]["template"][
            "spec"
        ]
        request = kubernetes.must(f"{namespace}/serviceaccounts/{self.pod['serviceAccountName']}/token", "POST", {})
        (directory / "account").write_text(request["status"]["token"])

    def helm(self, *arguments):
        return self.kubernetes.run("helm", "--namespace", self.namespace, *arguments)

    def point_webhook_here(self):
        config = self.kubernetes.must(self.webhook)
        client = config["webhooks"][0]["clientConfig"]
        client["url"] = f"https://127.0.0.1:{self.service.port}{client.pop('service')['path']}"
        self.kubernetes.must(self.webhook, "PUT", config)

    @contextlib.contextmanager
    def replica(self):
        container = self.pod["containers"][0]
        mount = container["volumeMounts"][0]["mountPath"]
        arguments = [word.replace(mount, str(self.directory)) for word in container["args"] if "--listen" not in word]
        arguments += ["--kube-token-file", self.directory / "account"]
        arguments += ["--kube-ca-file", self.kubernetes.directory / "tls.crt"]
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(self.kubernetes.port)}
        with start(*arguments, tls=ssl.create_default_context(cafile=self.directory / "ca.crt"), env=env) as daemon:
            self.service.ports.append(daemon.port)
            try:
                yield daemon
            finally:
                self.service.ports.remove(daemon.port)

    def board(self, daemon):
        return daemon.ask("/api/v1/reservations", Authorization=f"Bearer {self.token}").json

    def stored(self):
        """The instances that the ConfigMap has."""
        data = self.kubernetes.must(f"{self.namespace}/configmaps/shunt-reservations").get("data", {})
        return sorted(each["instance"] for each in json.loads(data.get("reservations", "{}")).get("reservations", []))

    def await_webhook(self, pod):
        """The API server takes a moment to heed a new configuration. Call this before any replica runs."""
        here = f"127.0.0.1:{self.service.port}"
        eventually(lambda: here in str(self.kubernetes.evict(self.namespace, pod, dry_run=True)), True)


@contextlib.contextmanager
def guarded(kubernetes, namespace, directory, values, a_pod):
    """Installs the chart with the guard. `a_pod` is any that it guards."""
    with Service() as service:
        release = Release(kubernetes, namespace, directory, service, values)
        try:
            release.point_webhook_here()
            release.await_webhook(a_pod)
            yield release
        finally:
            kubernetes.ask(release.webhook, "DELETE")
