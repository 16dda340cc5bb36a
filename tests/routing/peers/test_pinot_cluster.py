"""shunt beside a real Pinot controller and broker."""

import contextlib
import json

import pytest
from kazoo.client import KazooClient
from observer import eventually, serve
from programs import run

QUERIES = (
    "SELECT * FROM events_OFFLINE WHERE userId = 7 AND ts >= 1699833600000",
    "SELECT * FROM clicks_REALTIME WHERE userId = 3",
)


@pytest.fixture(scope="module")
def daemon(pinot):
    with serve(f"zk://{pinot.zk}") as started:
        yield started


def compare(pinot, *flags, expect, source=None):
    done = run("compare", source or f"zk://{pinot.zk}", pinot.broker, "--json", *flags, expect=expect, timeout=300)
    return json.loads(done.stdout)


def agree(pinot, source=None):
    queries = (f"--query={sql}" for sql in QUERIES)
    report = compare(pinot, "--settle", "2m", *queries, expect=0, source=source)
    assert report["differences"] == [] and report["tablesCompared"] >= 6


def differences(pinot, *flags):
    found = compare(pinot, "--settle", "1s", *flags, expect=1)["differences"]
    return [(each["table"], each["kind"], each["examples"]) for each in found]


def health(daemon):
    """The lowest share of replicas, and the number of unavailable segments."""
    tables = daemon.ask("/api/v1/tables").json["tables"]
    return min(table["percentOfReplicas"] for table in tables), sum(table["unavailableSegments"] for table in tables)


def test_a_server_is_stopped_and_started(pinot, daemon, tmp_path):
    eventually(lambda: health(daemon), (100, 0))
    agree(pinot)
    run("dump", f"zk://{pinot.zk}", tmp_path / "before")
    agree(pinot, tmp_path / "before")
    pinot.node("stop", "server1")
    try:
        eventually(lambda: pinot.server_name(1) in daemon.ask("/api/v1/tables").text, False)
        agree(pinot)
        assert health(daemon) == (50, 1)
        report = compare(pinot, "--settle", 0, expect=1, source=tmp_path / "before")
        assert ("catalog_OFFLINE", "missing-segments") in {(d["table"], d["kind"]) for d in report["differences"]}
    finally:
        pinot.node("start", "server1")
    eventually(lambda: health(daemon), (100, 0))
    agree(pinot)


def test_a_table_that_the_broker_dropped_is_found(pinot):
    pinot.ask(pinot.broker, "/routing/orders_OFFLINE", "DELETE")
    try:
        assert differences(pinot) == [("orders_OFFLINE", "not-routed", [])]
    finally:
        pinot.ask(pinot.broker, "/routing/orders_OFFLINE", "PUT")
    agree(pinot)


def test_a_rewrite_that_the_broker_was_not_told_of_is_found(pinot):
    hosts, cluster = pinot.zk.split("/")
    path = f"/{cluster}/PROPERTYSTORE/SEGMENTS/events_OFFLINE/events_d0_p0"
    client = KazooClient(hosts)
    client.start(120)
    with contextlib.ExitStack() as stack:
        stack.callback(client.close)
        stack.callback(client.stop)
        original = client.get(path)[0]
        stack.callback(client.set, path, original)
        rewritten = json.loads(original)
        rewritten["simpleFields"]["segment.end.time"] = "1800000000000"
        client.set(path, json.dumps(rewritten).encode())
        found = differences(pinot, "--query", "SELECT * FROM events_OFFLINE WHERE ts > 1790000000000")
    assert found == [("events_OFFLINE", "over-pruned", ["events_d0_p0"])]


def test_the_controllers_answers_are_a_source(pinot, daemon, tmp_path):
    flags = []
    for view in ("idealstate", "externalview"):
        file = tmp_path / f"orders.{view}.json"
        file.write_text(json.dumps(pinot.ask(pinot.controller, f"/tables/orders/{view}")))
        flags += [f"--{view}", file]
    (table,) = json.loads(run("status", *flags, "--json").stdout)["tables"]
    live = daemon.ask("/api/v1/tables/orders").json
    assert [table[key] for key in ("segments", "servingInstances")] == [live["segments"], live["servingInstances"]]
