"""Verdicts on a real Pinot cluster are true of the answers that its broker gives."""

import contextlib
import dataclasses
import json
import re
import shutil
import subprocess
import threading
import time

import prometheus
import pytest
from observer import DEADLINE_S, eventually, serve
from programs import ROOT, SHUNT, run

BACKLOG = 1200  # rows in each partition, which take a restarted replica 6 s
SLOW = {"stream.file.rows.per.second": "200", "realtime.segment.flush.threshold.rows": "1000000"}
OFFLINE = {"orders": 600, "accounts": 400, "events": 600}
RESTART = ("--exclude-table", "catalog")  # it has one replica


def row(partition, amount):
    return {"userId": partition, "country": "DE", "amount": amount, "day": 19680}


def ask(pinot, command, *arguments):
    done = subprocess.run([SHUNT, command, f"zk://{pinot.zk}", *arguments, "--json"], capture_output=True, text=True)
    assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout.splitlines()[-1])


def health(pinot, table):
    code, status = ask(pinot, "status", table, "--check")
    return code, status["health"]


@pytest.fixture(scope="module")
def alerts(pinot, tmp_path_factory):
    """Gives the critical alerts whose conditions hold, or held in the last seconds, as (name, table)."""
    config = shutil.copytree(ROOT / "deploy/routing", tmp_path_factory.mktemp("alerts") / "deploy") / "prometheus.yml"
    with serve(f"zk://{pinot.zk}") as daemon:
        ours = re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{daemon.port}", config.read_text())
        config.write_text("global: {scrape_interval: 500ms, evaluation_interval: 500ms}\n" + ours)
        with prometheus.running(config) as query:

            def raised(seconds=0):
                series = 'ALERTS{severity="critical"}'
                found = query(f"count_over_time({series}[{seconds}s])" if seconds else series)
                return {(each["metric"]["alertname"], each["metric"].get("table")) for each in found}

            eventually(lambda: bool(query("shunt_table_whole")), True)
            yield raised


def await_health(pinot, alerts):
    eventually(lambda: ask(pinot, "status", "--check")[0], 0)
    eventually(alerts, set())


# A rolling restart


@dataclasses.dataclass
class Round:
    """Queries in a row, which reach every replica in turn."""

    away: set  # the servers that were, at some time during it, stopped and not yet called back
    answers: list  # (table, the count of each partition, errors)


class Load:
    """Asks the broker all the time, and adds rows that the queries do not count."""

    def __init__(self, pinot):
        self.pinot, self.away, self.rounds, self.ended = pinot, set(), [], False
        self.thread = threading.Thread(target=self.run)

    def run(self):
        while not self.ended:
            away, answers = set(self.away), []
            for _ in range(4):
                rows, errors = self.pinot.query("SELECT userId, COUNT(*) FROM slow WHERE amount = 1 GROUP BY userId")
                answers.append(("slow", dict(rows or []), errors))
            for table in OFFLINE:
                rows, errors = self.pinot.query(f"SELECT COUNT(*) FROM {table}")
                answers.append((table, {0: rows[0][0]} if rows else {}, errors))
            self.rounds.append(Round(away | self.away, answers))
            for partition in (0, 1):
                self.pinot.produce("slow", partition, [row(partition, 2)])
            time.sleep(0.2)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        alive, self.ended = self.thread.is_alive(), True
        self.thread.join()
        assert alive


def check_round(each):
    """Pinot itself asks a server that is dead or catching up. Other answers are right, and some replica is whole."""
    ports = [server.rpartition("_")[2] for server in each.away]
    for table, counts, errors in each.answers:
        said = " ".join(errors)
        was_cut_off = each.away and "not responded" in said and "unavailable" not in said  # which names no port
        assert not errors or was_cut_off or any(port in said for port in ports), each
        right = {0: BACKLOG, 1: BACKLOG} if table == "slow" else {0: OFFLINE[table]}
        assert counts == right or errors or (table == "slow" and each.away), each
    for partition in (0, 1):
        assert BACKLOG in [counts.get(partition) for table, counts, _ in each.answers if table == "slow"], each


@contextlib.contextmanager
def waiting(pinot, *arguments):
    """A wait that has begun. On leaving, it must end with a yes."""
    command = [SHUNT, "drain", f"zk://{pinot.zk}", *arguments, *RESTART, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "waiting until" in process.stderr.readline()
            yield process
            assert process.wait(DEADLINE_S) == 0
            process.answer = json.load(process.stdout)
        finally:
            process.kill()


def lose_the_controller(pinot, alerts, server, wait_back):
    """The server has been killed, and nobody takes it out of the external views."""
    eventually(lambda: health(pinot, "orders"), (1, "dead-server"))
    others = [name for name in map(pinot.server_name, range(4)) if name != server]
    assert all("no controller leads" in ask(pinot, "drain", other, *RESTART)[1]["staleCause"] for other in others)
    wanted = {
        ("PinotControllerNotWorking", None),
        ("PinotTableNotWhole", "orders"),
        ("PinotSegmentsUnserved", "catalog"),
    }
    eventually(lambda: wanted - alerts(), set())
    assert wait_back.poll() is None
    pinot.node("start", "controller")


def test_a_rolling_restart_driven_by_verdicts(pinot, alerts):
    for partition in (0, 1):
        pinot.produce("slow", partition, [row(partition, 1)] * BACKLOG)
    with pinot.table_like("clicks_REALTIME", "slow", 2, **SLOW):
        whole = ([[2 * BACKLOG]], [])
        eventually(lambda: [pinot.query("SELECT COUNT(*) FROM slow") for _ in range(4)], [whole] * 4)
        eventually(lambda: ask(pinot, "restart-plan", *RESTART)[0], 0)
        waves = ask(pinot, "restart-plan", *RESTART)[1]["waves"]
        assert sorted(sum(waves, [])) == [pinot.server_name(number) for number in range(4)]
        with Load(pinot) as load:
            for number, (server,) in enumerate(waves):
                node, crashes = f"server{int(server.rpartition('_')[2]) - pinot.port - 10}", number == 1
                run("drain", f"zk://{pinot.zk}", server, *RESTART, "--wait", timeout=300)
                if crashes:
                    pinot.node("stop", "controller")
                load.away = {server}
                pinot.node("kill" if crashes else "stop", node)
                with waiting(pinot, server, "--wait-back", "--session-timeout", "10s") as wait_back:
                    if crashes:
                        lose_the_controller(pinot, alerts, server, wait_back)
                    pinot.node("start", node)
                assert wait_back.answer["catchUp"]["byOffsets"] == [server]
                load.away, seen = set(), len(load.rounds)
                eventually(lambda seen=seen: len(load.rounds) > seen + 2, True)
    for each in load.rounds:
        check_round(each)
    short = [
        each
        for each in load.rounds
        for table, counts, errors in each.answers
        if table == "slow" and not errors and sum(counts.values()) < 2 * BACKLOG
    ]
    assert short, "no replica took time to catch up, so the test has shown nothing"
    await_health(pinot, alerts)


# Health


@pytest.fixture(scope="module")
def busy(pinot):
    """A realtime table that commits every 20 rows."""
    for partition in (0, 1):
        pinot.produce("busy", partition, [row(partition, 1)] * 5)
    with pinot.table_like("clicks_REALTIME", "busy", 2, **{"realtime.segment.flush.threshold.rows": "20"}):
        eventually(lambda: pinot.query("SELECT COUNT(*) FROM busy"), ([[10]], []))
        yield


def ideal_state(pinot, table):
    raw, _, kind = table.partition("_")
    return pinot.ask(pinot.controller, f"/tables/{raw}/idealstate")[kind]


def test_uploads_and_commits_raise_nothing(pinot, alerts, busy):
    with pinot.table_like("orders_OFFLINE", "fresh", 2):
        await_health(pinot, alerts)
        time.sleep(1)  # so that the span below holds nothing from before
        began, segments = time.monotonic(), len(ideal_state(pinot, "busy_REALTIME"))
        for day in range(8):
            pinot.produce("busy", day % 2, [row(day % 2, 1)] * 20)
            pinot.copy_segment("orders", f"orders_{day}", "fresh")
            for _ in range(3):
                run("status", f"zk://{pinot.zk}", "--check")
        eventually(lambda: len(ideal_state(pinot, "busy_REALTIME")), segments + 8)
        assert alerts(int(time.monotonic() - began)) == set()


def test_young_segments_on_a_disabled_server(pinot, alerts):
    with pinot.table_like("orders_OFFLINE", "young", 1):
        pinot.copy_segment("orders", "orders_0", "young")
        eventually(lambda: pinot.query("SELECT COUNT(*) FROM young"), ([[50]], []))
        (server,) = ideal_state(pinot, "young_OFFLINE")["orders_0"]
        pinot.ask(pinot.controller, f"/instances/{server}/state?state=DISABLE", "PUT")
        try:
            eventually(lambda: ask(pinot, "status", "young")[1]["newSegments"], 1)
            assert health(pinot, "young") == (1, "unavailable")
            assert pinot.query("SELECT COUNT(*) FROM young") != ([[50]], [])
            eventually(lambda: "young" in {table for _, table in alerts()}, True)
        finally:
            pinot.ask(pinot.controller, f"/instances/{server}/state?state=ENABLE", "PUT")
    await_health(pinot, alerts)


def test_a_table_without_a_broker(pinot, alerts):
    tags = f"/instances/Broker_{pinot.broker.replace(':', '_')}/updateTags?updateBrokerResource=true&tags="
    pinot.ask(pinot.controller, tags + "other_BROKER", "PUT")
    try:
        eventually(lambda: health(pinot, "orders"), (1, "no-broker"))
        eventually(lambda: pinot.query("SELECT COUNT(*) FROM orders")[1] != [], True)
        eventually(lambda: ("PinotTableWithoutBroker", "orders") in alerts(), True)
    finally:
        pinot.ask(pinot.controller, tags + "DefaultTenant_BROKER", "PUT")
    await_health(pinot, alerts)


def test_half_of_a_hybrid_table_is_disabled(pinot, alerts):
    switch = "/tables/clicks/state?type=offline&state="
    pinot.send(pinot.controller, switch + "disable", "PUT", content_type="text/plain")
    try:
        eventually(lambda: health(pinot, "clicks"), (1, "half-disabled"))
        eventually(lambda: pinot.query("SELECT COUNT(*) FROM clicks") != ([[900]], []), True)
        eventually(alerts, {("PinotHybridHalfDisabled", "clicks")})
    finally:
        pinot.send(pinot.controller, switch + "enable", "PUT", content_type="text/plain")
    await_health(pinot, alerts)
    eventually(lambda: pinot.query("SELECT COUNT(*) FROM clicks"), ([[900]], []))


def test_a_partition_stops_and_the_table_is_then_paused(pinot, alerts, busy):
    before = pinot.query("SELECT COUNT(*) FROM busy")[0]
    segment, servers = next(
        each for each in ideal_state(pinot, "busy_REALTIME").items() if "CONSUMING" in each[1].values()
    )
    for server in servers:
        report = f"name={segment}&instance={server}&offset=1&streamPartitionMsgOffset=1&reason=test"
        pinot.ask(pinot.controller, f"/segmentStoppedConsuming?{report}")
    eventually(lambda: health(pinot, "busy"), (1, "not-consuming"))
    eventually(lambda: pinot.query("SELECT COUNT(*) FROM busy"), ([[before[0][0] - 5]], []))
    eventually(alerts, {("PinotPartitionStopped", "busy")})
    pinot.ask(pinot.controller, "/tables/busy/pauseConsumption", "POST")
    eventually(lambda: health(pinot, "busy"), (0, "paused"))
    eventually(alerts, set())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT dateTrunc('day', ts) AS ts, COUNT(*) FROM events GROUP BY dateTrunc('day', ts)",
        "SELECT dateTrunc('day', ts) AS ts, COUNT(*) FROM events GROUP BY ts",
        "SELECT dateTrunc('day', ts) AS d, COUNT(*) FROM events GROUP BY dateTrunc('day', ts)",
        "SELECT COUNT(*) FROM events WHERE AND((\"userId\") = '3', (\"ts\") >= '1699747200000')",
        'SELECT COUNT(*) FROM events WHERE OR("in"("userId", 3, 4), userId = 3)',
        "SELECT COUNT(*) FROM events WHERE NOT(OR(ts < 1699747200000, ts > 1699833600000))",
    ],
)
def test_a_query_is_refused_or_pruned_as_by_the_broker(pinot, sql):
    answer = pinot.ask(pinot.broker, "/query/sql", "POST", {"sql": sql})
    done = run("route", f"zk://{pinot.zk}", sql, "--json", expect=2 if answer["exceptions"] else 0)
    if not answer["exceptions"]:
        assert (
            json.loads(done.stdout)["tables"]["events_OFFLINE"]["numPrunedSegments"]
            == answer["numSegmentsPrunedByBroker"]
        )
