"""Real brokers with the plug-in give the results of a stock one, through pinotdb."""

import collections
import concurrent.futures
import contextlib
import os
import pathlib
import runpy
import subprocess
import sys
import threading
import urllib.error
import zipfile

import pinot_cluster
import pinotdb
import pytest
from observer import eventually
from programs import ROOT
from query_logs import LOSING

JAR = ROOT / "build/shunt-pinot.jar"
DAY = 19670  # the samples' first
DAY_MS = 86_400_000

REPLICATED = (
    "SELECT COUNT(*), SUM(amount) FROM orders",
    "SELECT country, COUNT(*) FROM accounts GROUP BY country ORDER BY country",
    "SELECT COUNT(*), SUM(amount) FROM events WHERE userId IN (7, 8)",
    f"SELECT userId, ts FROM events WHERE userId = 7 AND ts >= {(DAY + 3) * DAY_MS} ORDER BY ts",
    f"SELECT COUNT(*) FROM events WHERE ts > {(DAY + 1) * DAY_MS} AND ts < {(DAY + 3) * DAY_MS} OR userId = 1",
    'SELECT "day", COUNT(*) FROM clicks GROUP BY "day" ORDER BY "day"',
    f'SELECT COUNT(*) FROM clicks WHERE userId = 3 AND "day" BETWEEN {DAY + 2} AND {DAY + 5}',
)
QUERIES = (*REPLICATED, "SELECT COUNT(*), SUM(amount) FROM catalog")


class Broker:
    """One more broker in the cluster, with the given jars before Pinot's."""

    def __init__(self, pinot, number, class_path, java_options, **settings):
        self.pinot = pinot
        self.port, metrics_port = pinot.port + 40 + 2 * number, pinot.port + 41 + 2 * number
        self.address, self.metrics_address = f"127.0.0.1:{self.port}", f"127.0.0.1:{metrics_port}"
        directory = pathlib.Path(pinot.dir)
        stock = dict(line.split("=", 1) for line in (directory / "broker.properties").read_text().splitlines())
        settings = stock | settings
        settings["pinot.broker.client.access.protocols.http.port"] = self.port
        settings["pinot.broker.startable.class"] = "io.shunt.pinot.ShuntBrokerStarter"
        file = directory / f"broker-{self.port}.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        self.log = file.with_suffix(".log")
        java = ["java", "-Xmx512m", "-Xcheck:jni", f"-Djava.io.tmpdir={directory / 'tmp'}", *java_options]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*java, "-cp", class_path, "shunt.oracle.MeteredBroker", str(metrics_port), file],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(OSError):
            return self.metric("shuntLoaded") is not None and self.pinot.ask(self.address, "/health") == "OK"
        return False

    def metric(self, name):
        return self.pinot.ask(self.metrics_address, "/").get(name)

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=300)
        path = f"/instances/Broker_127.0.0.1_{self.port}/updateTags?tags=broker_untagged&updateBrokerResource=true"
        with contextlib.suppress(urllib.error.HTTPError):  # it may never have joined
            self.pinot.ask(self.pinot.controller, path, "PUT")


def jar_for_another_platform(directory):
    with zipfile.ZipFile(JAR) as real, zipfile.ZipFile(directory / "other.jar", "w") as other:
        for name in real.namelist():
            other.writestr(name.replace("/linux-", "/plan9-"), real.read(name))
    return directory / "other.jar"


@pytest.fixture(scope="module")
def script():
    """The names that the cluster's script defines."""
    sys.path.append(str(pinot_cluster.SCRIPT.parent))
    return runpy.run_path(str(pinot_cluster.SCRIPT))


@pytest.fixture(scope="module")
def brokers(pinot, script, tmp_path_factory):
    path = subprocess.check_output([ROOT / "tests/peers/plugin/run", "classpath"], text=True).strip()
    other = tmp_path_factory.mktemp("other")
    (other / "pinot-version.properties").write_text("pinot.version=1.6.0\n")
    listener = {"factory.className": "shunt.oracle.EchoListener", "word": "heard"}
    listener = {f"pinot.broker.event.listener.{key}": value for key, value in listener.items()}
    kinds = {
        "active": (path, {}),
        "shadow": (path, {"shunt.mode": "shadow", "shunt.shadow.percent": 100} | listener),
        "other version": (f"{other}{os.pathsep}{path}", {}),
        "other platform": (path.replace(f"{os.pathsep}{JAR}", f"{os.pathsep}{jar_for_another_platform(other)}"), {}),
    }
    options = script["QUICK_START"] + script["JAVA_OPTIONS"]
    with contextlib.ExitStack() as stack:
        started = {}
        for number, (kind, (class_path, settings)) in enumerate(kinds.items()):
            started[kind] = Broker(pinot, number, class_path, options, **settings)
            stack.callback(started[kind].stop)
        for kind, broker in started.items():
            script["wait_for"](f"the broker '{kind}'; see {broker.log}", broker.is_up)
        yield started
    for broker in started.values():
        assert not any(sign in broker.log.read_text() for sign in ("in native method", "SIGSEGV")), broker.log


def rows(address, sql):
    """The rows, or None if the broker reports any error or that the answer is partial."""
    host, port = address.split(":")
    with pinotdb.connect(host=host, port=int(port), path="/query/sql", timeout=120, verify_ssl=False) as cursor:
        try:
            return cursor.execute(f"SET timeoutMs = 60000; {sql}").fetchall()
        except pinotdb.exceptions.DatabaseError:
            return None


@pytest.fixture(scope="module")
def expected(pinot):
    for sql in QUERIES:
        eventually(lambda sql=sql: bool(rows(pinot.broker, sql)), True)
    return {sql: rows(pinot.broker, sql) for sql in QUERIES}


def all_give(pinot, brokers, sql, wanted):
    for address in (pinot.broker, brokers["active"].address, brokers["shadow"].address):
        eventually(lambda address=address: rows(address, sql), wanted)


def test_with_all_servers_up(brokers, expected):
    active, shadow = brokers["active"], brokers["shadow"]
    for broker in brokers.values():
        for sql in QUERIES:
            eventually(lambda broker=broker, sql=sql: rows(broker.address, sql), expected[sql])
    before = active.metric("shuntRoutes")
    assert {sql: rows(active.address, sql) for sql in QUERIES * 3} == expected
    assert active.metric("shuntRoutes") - before == 3 * (len(QUERIES) + 2)  # clicks has two sides
    assert [active.metric(name) for name in ("shuntLoaded", "shuntFallbackTables")] == [1, 0]
    gauges = ("percentOfReplicas", "segmentsAtMinPercentOfReplicas", "segmentsWithoutRedundancy", "unavailableSegments")
    assert [active.metric(f"{gauge}.orders_OFFLINE") for gauge in gauges] == [100, 12, 0, 0]

    eventually(lambda: shadow.metric("shuntShadowChecks") >= len(QUERIES), True)
    assert [shadow.metric(name) for name in ("shuntShadowDifferences", "shuntRoutes")] == [0, None]


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("other version", "for Pinot 1.5.0 and 1.5.1, and this is 1.6.0"),
        ("other platform", "no native library for linux-"),
    ],
)
def test_a_jar_that_does_not_fit_stands_down(brokers, expected, kind, cause):
    broker = brokers[kind]
    eventually(lambda: rows(broker.address, QUERIES[0]), expected[QUERIES[0]])
    assert [broker.metric(name) for name in ("shuntLoaded", "shuntRoutes")] == [0, None]
    assert cause in broker.log.read_text()


@pytest.mark.parametrize(
    ("where", "count"),
    [
        (f'"day" IN ({DAY + 3}, {DAY + 1}) AND "day" <= {DAY + 2}', 100),
        (f'NOT ("day" > {DAY} AND userId = 1)', 892),
    ],
    ids=["unsorted-in-list", "not-over-inexact-range"],
)
def test_rows_that_a_stock_broker_loses_are_counted(pinot, brokers, where, count):
    sql = f"SELECT COUNT(*) FROM clicks WHERE {where}"
    # The pruner cannot see into the sum, so this is the true count.
    assert rows(pinot.broker, sql.replace('"day"', '("day" + 0)')) == [[count]]
    lossy = rows(pinot.broker, sql)
    assert lossy is not None and sum(row[0] for row in lossy) < count
    assert rows(brokers["active"].address, sql) == [[count]]

    shadow = brokers["shadow"]
    before = shadow.metric("shuntShadowDifferences")
    eventually(lambda: (rows(shadow.address, sql), shadow.metric("shuntShadowDifferences") > before), (lossy, True))
    assert "segments only in shunt: clicks_" in shadow.log.read_text()


def test_shadow_mode_logs_each_shape_that_loses_rows_once_with_its_sql(brokers):
    shadow = brokers["shadow"]
    before = shadow.metric("shuntShadowLosingShapes")
    sound = "SELECT COUNT(*) FROM clicks WHERE day = 19671 OR day = 19672 OR day = 19672"
    alike = "select count(*)\nfrom events where userId='0008'"
    last = "SELECT SUM(amount) FROM events WHERE userId = '009'"
    for sql in [sound, *LOSING, *LOSING, alike, last]:
        rows(shadow.address, sql)
    eventually(lambda: shadow.metric("shuntShadowLosingShapes") - before, 5)
    lines = [line for line in shadow.log.read_text().splitlines() if "Pinot loses rows" in line][-5:]
    assert [line.rpartition(" query=SET timeoutMs = 60000; ")[2] for line in lines] == [*LOSING, last]
    assert all("Write instead: WHERE" in line for line in lines)
    assert f"heard SET timeoutMs = 60000; {sound}" in shadow.log.read_text()


def test_while_a_server_restarts_under_load(pinot, brokers, expected):
    active = brokers["active"]
    done = threading.Event()

    def load(address):
        """As the server goes, a query may fail, on any broker. None may succeed with other rows."""
        outcomes = collections.Counter()
        while not done.wait(0.1):
            for sql in REPLICATED:
                got = rows(address, sql)
                outcomes["failed" if got is None else "right" if got == expected[sql] else f"{sql}: {got}"] += 1
        return outcomes

    with concurrent.futures.ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        stack.callback(done.set)
        loads = [pool.submit(load, address) for address in (pinot.broker, active.address)]
        pinot.node("stop", "server2")
        try:
            eventually(lambda: active.metric("percentOfReplicas.orders_OFFLINE"), 66)
            for sql in REPLICATED:
                all_give(pinot, brokers, sql, expected[sql])
        finally:
            pinot.node("start", "server2")
        for table in ("orders_OFFLINE", "accounts_OFFLINE", "events_OFFLINE", "clicks_OFFLINE", "clicks_REALTIME"):
            eventually(lambda table=table: active.metric(f"percentOfReplicas.{table}"), 100)
    for sql in QUERIES:
        all_give(pinot, brokers, sql, expected[sql])
    outcomes = loads[1].result()
    assert set(outcomes) <= {"right", "failed"} and outcomes["right"] > 4 * outcomes["failed"], (
        outcomes,
        loads[0].result(),
    )


# Pinot takes the name of a plug-in before a class name. To shunt, this is a selector that it does not know.
OWN_SELECTOR = "DEFAULT:org.apache.pinot.broker.routing.instanceselector.BalancedInstanceSelector"


@pytest.mark.parametrize(
    ("name", "selector"), [("fresh", "balanced"), ("custom", OWN_SELECTOR)], ids=["shunt", "pinot"]
)
def test_a_table_is_filled_disabled_and_deleted(pinot, brokers, script, name, selector):
    active, falls_back = brokers["active"], selector == OWN_SELECTOR
    samples = script["samples"]
    table = samples.table(name, samples.DAYS, 2, routing={"instanceSelectorType": selector})
    sql = f"SELECT COUNT(*) FROM {name}"
    pinot.ask(pinot.controller, "/schemas", "POST", table.schema)
    pinot.ask(pinot.controller, "/tables", "POST", table.config)
    try:
        before = active.metric("shuntRoutes")
        for day in range(3):
            pinot.copy_segment("orders", f"orders_{day}", name)
            all_give(pinot, brokers, sql, [[50 * (day + 1)]])
        assert (active.metric("shuntRoutes") == before) == falls_back
        assert active.metric("shuntFallbackTables") == falls_back
        assert (f"Pinot's own manager routes [{name}_OFFLINE]" in active.log.read_text()) == falls_back

        disable = f"/tables/{name}/state?state=disable&type=offline"
        pinot.send(pinot.controller, disable, "PUT", content_type="text/plain")
        for address in (pinot.broker, active.address):
            eventually(lambda address=address: error_codes(pinot, address, sql), [191])
        assert active.metric(f"percentOfReplicas.{name}_OFFLINE") is None
    finally:
        pinot.ask(pinot.controller, f"/tables/{name}", "DELETE")
    for address in (pinot.broker, active.address):
        eventually(lambda address=address: error_codes(pinot, address, sql), [190])
        eventually(lambda address=address: has_routing(pinot, address, name), False)
    eventually(lambda: active.metric("shuntFallbackTables"), 0)


def error_codes(pinot, address, sql):
    return [error["errorCode"] for error in pinot.ask(address, "/query/sql", "POST", {"sql": sql})["exceptions"]]


def has_routing(pinot, address, table):
    try:
        return bool(pinot.ask(address, f"/debug/routingTable/{table}"))
    except urllib.error.HTTPError as error:
        assert error.code == 404
        return False
