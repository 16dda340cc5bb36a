"""A small cluster as Pinot's Helm chart names it, and the guard's requests."""

import json

import znodes as z

TABLE = "t_OFFLINE"
PLACES = {"s0": (0, 1), "s1": (0, 1), "s2": (2, 3)}  # so the partners are 0 and 1, and 2 and 3


def server(number, namespace="pinot"):
    return f"Server_pinot-server-{number}.pinot-server-headless.{namespace}.svc.cluster.local_8098"


def broker(number, namespace="pinot"):
    return f"Broker_pinot-broker-{number}.pinot-broker-headless.{namespace}.svc.cluster.local_8099"


def view(folder="EXTERNALVIEW", without=(), namespace="pinot"):
    states = {
        segment: {server(number, namespace): "ONLINE" for number in numbers if number not in without}
        for segment, numbers in PLACES.items()
    }
    return {f"{folder}/{TABLE}": z.record(TABLE, maps=states)}


def znodes(namespace="pinot"):
    brokers = [broker(number, namespace) for number in range(2)]
    names = [*(server(number, namespace) for number in range(4)), *brokers]
    online = z.record("brokerResource", maps={TABLE: dict.fromkeys(brokers, "ONLINE")})
    views = view(namespace=namespace) | view("IDEALSTATES", namespace=namespace)
    running = z.sessions(names) | {"CONTROLLER/LEADER": z.record("leader"), "EXTERNALVIEW/brokerResource": online}
    return z.instances(names) | z.table(TABLE, dict.fromkeys(PLACES, 19000)) | views | running


def stop(cluster, number, namespace="pinot"):
    cluster.delete([f"LIVEINSTANCES/{server(number, namespace)}"])
    cluster.put(view(without=[number], namespace=namespace))


def join(cluster, number, namespace="pinot"):
    cluster.put(z.sessions([server(number, namespace)], "2"))


def eviction(pod, namespace="pinot", **more):
    kinds = {"operation": "CREATE", "resource": {"resource": "pods"}, "subResource": "eviction"}
    return {"uid": f"about {pod}", "name": pod, "namespace": namespace, "dryRun": False, **kinds, **more}


def deletion(pod, metadata=None, user="ann", **parts):
    whole = {"metadata": {"name": pod, "uid": "1", **(metadata or {})}, **parts}
    return eviction(pod, operation="DELETE", subResource=None, oldObject=whole, userInfo={"username": user})


def admit(daemon, request, path="/admission", **headers):
    """Returns the reason for a refusal, or "" for a yes."""
    request = eviction(request) if isinstance(request, str) else request
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    reply = daemon.ask(path, "POST", json.dumps(review | {"request": request}), **headers)
    assert reply.status == 200 and reply.json.items() >= review.items(), reply.text
    response = reply.json["response"]
    assert response["uid"] == request["uid"] and (response["allowed"] or response["status"]["code"] == 429)
    return "" if response["allowed"] else response["status"]["message"]


def standings(daemon):
    return {each["instance"]: each["standing"] for each in daemon.ask("/api/v1/reservations").json["reservations"]}
