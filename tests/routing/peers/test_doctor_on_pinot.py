"""On a real Pinot cluster, each kind of finding is provoked, seen, cured by its own command, and seen to go."""

import contextlib
import gzip
import json
import os
import pathlib
import shutil
import socket
import subprocess
import time

import pinot_cluster
import pytest
from kazoo.client import KazooClient
from observer import DEADLINE_S, eventually
from programs import SHUNT

NO_GRACE = ("--set", "pinot.broker.new.segment.expiration.seconds=0")  # the samples were just uploaded
SETTLED = ("--no-offsets", "--settle", "0s")
SLOW = {"stream.file.rows.per.second": "100", "realtime.segment.flush.threshold.rows": "1000000"}


class Operator:
    """Asks the doctor, and pastes its cures into a shell."""

    def __init__(self, pinot, zookeeper, directory):
        self.pinot, self.zk, self.directory = pinot, zookeeper, directory
        self.script(
            "restart-node",
            f'node=$1; [ $1 = server ] && node=server$(($2 - {pinot.port + 10})); c="{pinot_cluster.SCRIPT}"\n'
            f'"$c" stop $node --port {pinot.port} && "$c" start $node --port {pinot.port}',
        )
        # This site accepts that catalog has one replica, and its sessions are short.
        sessions = 'case $* in *--wait-back*) set -- "$@" --session-timeout 10s;; esac'
        self.script("shunt", f'{sessions}\nexec "{SHUNT}" "$@" --exclude-table catalog')

    def script(self, name, text):
        (self.directory / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.directory / name).chmod(0o755)

    def call(self, method, path, body=None):
        return self.pinot.ask(self.pinot.controller, path, method, body)

    def findings(self, source, flags):
        command = [
            SHUNT,
            "doctor",
            source,
            "--json",
            "--restart-command",
            "restart-node {role} {port}",
            *NO_GRACE,
            *flags,
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr
        return json.loads(done.stdout)["findings"]

    def matching(self, kind, about, flags, both=False):
        findings = self.findings(f"zk://{self.pinot.zk}", flags)
        found = [each for each in findings if each["kind"] == kind and about in f"{each['subject']} {each['tables']}"]
        return [] if found and both and findings != self.findings(f"http://{self.pinot.controller}", flags) else found

    def sees(self, kind, about="", flags=SETTLED, both=True):
        """Waits for a finding, and until the controller gives the same JSON as ZooKeeper."""
        found = []
        eventually(lambda: found.extend(self.matching(kind, about, flags, both)) or bool(found), True)
        return found[0]

    def sees_none(self, kind, about="", flags=SETTLED):
        eventually(lambda: self.matching(kind, about, flags), [])

    def start(self, finding, **variables):
        env = {"PATH": f"{self.directory}:{os.environ['PATH']}", **variables}
        return subprocess.Popen(["sh", "-c", finding["action"]], env=os.environ | env)

    def pastes(self, finding, **variables):
        assert self.start(finding, **variables).wait(3 * DEADLINE_S) == 0, finding

    def cures(self, kind, about="", flags=SETTLED, **variables):
        finding = self.sees(kind, about, flags)
        self.pastes(finding, **variables)
        self.sees_none(kind, about, flags)
        return finding

    def counts(self, table, rows):
        eventually(lambda: self.pinot.query(f"SELECT COUNT(*) FROM {table}"), ([[rows]], []))

    def reconfigure(self, table, **members):
        (config,) = self.call("GET", f"/tables/{table}").values()
        self.call("PUT", f"/tables/{table}", config | members)

    def set_fields(self, path, **fields):
        record = json.loads(self.zk.get(path)[0])
        record["simpleFields"] |= fields
        self.zk.set(path, json.dumps(record, indent=2).encode())

    def ideal_state(self, table):
        return json.loads(self.zk.get(f"IDEALSTATES/{table}")[0])["mapFields"]

    @contextlib.contextmanager
    def copy_of(self, sample, name, replicas, segments):
        with self.pinot.table_like(f"{sample}_OFFLINE", name, replicas):
            for segment in segments:
                self.pinot.copy_segment(sample, f"{sample}_{segment}", name)
            self.sees_none("missing-replicas")
            yield

    def pause_helix(self):
        self.zk.create("CONTROLLER/PAUSE", b'{"id":"pause"}')


@pytest.fixture
def op(pinot, tmp_path):
    def critical():
        return [each for each in operator.findings(f"zk://{pinot.zk}", SETTLED) if each["severity"] == "critical"]

    client = KazooClient(pinot.zk)
    client.start()
    operator = Operator(pinot, client, tmp_path)
    try:
        yield operator
        eventually(critical, [])
    finally:
        client.stop()
        client.close()


def row(user, day=19680):
    return {"userId": user, "country": "DE", "amount": 1, "day": day}


def queried(pinot, sql):
    return pinot.ask(pinot.broker, "/query/sql", "POST", {"sql": sql})["numSegmentsQueried"]


def test_a_healthy_cluster_has_no_critical_finding(op):
    assert op.sees("single-replica", "catalog")["severity"] == "warning"
    eventually(lambda: subprocess.run([SHUNT, "doctor", f"http://{op.pinot.controller}"]).returncode, 0)


# Processes


def test_a_server_stops_and_comes_back(op, pinot):
    """While Helix is paused, the server that has started cannot load. Then it has rows to catch up on."""
    for partition in (0, 1):
        pinot.produce("backlog", partition, [row(partition)] * 900)
    with pinot.table_like("clicks_REALTIME", "backlog", 4, **SLOW):
        server = next(iter(op.ideal_state("catalog_OFFLINE")["catalog_merged"]))
        op.counts("backlog", 1800)
        began_ms = int(time.time() * 1000)
        pinot.node("stop", f"server{int(server.rpartition('_')[2]) - pinot.port - 10}")
        eventually(lambda: op.sees("server-down", server).get("since", 0) >= began_ms, True)
        down = op.sees("server-down", server)
        assert down["severity"] == "critical" and {"catalog_OFFLINE", "orders_OFFLINE", "backlog_REALTIME"} <= set(
            down["tables"]
        )
        eventually(lambda: server in op.zk.get("EXTERNALVIEW/catalog_OFFLINE")[0].decode(), False)
        op.pause_helix()
        with op.start(down) as starting:
            loading = op.sees("server-loading", server, flags=["--no-offsets"])
            assert loading["since"] == op.zk.exists(f"LIVEINSTANCES/{server}").ctime
            with op.start(loading) as waiting:
                op.cures("controller-paused")
                behind = op.sees("behind", server, flags=[], both=False)
                settling = op.sees("settling", server, flags=["--no-offsets"])
                assert behind["action"] == settling["action"] == loading["action"]
        assert starting.returncode == waiting.returncode == 0
        for kind in ("server-down", "server-loading", "behind", "settling"):
            assert op.matching(kind, server, flags=[]) == []


def test_what_a_restart_cures(op, pinot):
    """The server hangs in a download, keeps shutdownInProgress set, and names an old release."""
    server, metadata = pinot.server_name(0), "PROPERTYSTORE/SEGMENTS/hung_OFFLINE/orders_0"
    with op.copy_of("orders", "hung", 4, [0]), socket.create_server(("127.0.0.1", 0)) as silent:
        original = op.zk.get(metadata)[0]
        op.set_fields(metadata, **{"segment.download.url": f"http://127.0.0.1:{silent.getsockname()[1]}/"})
        shutil.rmtree(pathlib.Path(pinot.dir, "server0/hung_OFFLINE/orders_0"))
        op.call("POST", f"/segments/hung_OFFLINE/orders_0/reset?targetInstance={server}")
        silent.settimeout(DEADLINE_S)
        with silent.accept()[0]:
            op.zk.set(metadata, original)
            found = [op.sees("missing-replicas", server)]
            op.set_fields(f"CONFIGS/PARTICIPANT/{server}", shutdownInProgress="true", pinotVersion="1.5.0")
            found += [op.sees("server-not-routable", server), op.sees("mixed-releases")]
            assert len({each["action"] for each in found}) == 1
            op.pastes(found[0])
        for each in found:
            op.sees_none(each["kind"])


def test_a_server_is_disabled(op, pinot):
    server = pinot.server_name(2)
    began_ms = time.time() * 1000
    op.call("PUT", f"/instances/{server}/state?state=DISABLE")
    assert op.cures("server-disabled", server)["since"] >= int(began_ms)
    before = op.call("GET", f"/instances/{server}")
    op.set_fields(f"CONFIGS/PARTICIPANT/{server}", queriesDisabled="true")
    op.cures("server-disabled", server)
    assert op.call("GET", f"/instances/{server}") == before
    op.sees_none("missing-replicas")


def test_the_broker_and_the_controller_stop(op, pinot):
    """The controller goes in the middle of a rebalance."""
    with op.copy_of("orders", "moved", 1, range(4)):
        pinot.node("stop", "broker")
        broker = op.sees("broker-down")
        op.pause_helix()
        op.reconfigure("moved", segmentsConfig={"replication": "3"})
        op.call("POST", "/tables/moved/rebalance?type=OFFLINE&batchSizePerServer=1&maxAttempts=1")
        op.sees("server-loading", "moved")
        pinot.node("kill", "controller")
        op.pastes(op.sees("no-controller", both=False))
        op.sees_none("no-controller")
        op.cures("controller-paused")
        op.pastes(broker)
        op.sees_none("broker-down")
        op.cures("rebalance-stuck", "moved", flags=[*SETTLED, "--stuck-after", "10s"])
        eventually(lambda: {len(servers) for servers in op.ideal_state("moved_OFFLINE").values()}, {3})
        assert broker["severity"] == "critical"
        op.counts("moved", 200)


def test_a_table_has_no_broker(op, pinot):
    broker = f"Broker_{pinot.broker.replace(':', '_')}"
    tags = f"/instances/{broker}/updateTags?updateBrokerResource=true&tags="
    op.call("PUT", tags + "other_BROKER")
    eventually(lambda: len(op.sees("no-broker")["tables"]) >= 6, True)
    op.cures("no-broker")
    op.call("PUT", tags + "DefaultTenant_BROKER")
    listed = json.loads(op.zk.get("IDEALSTATES/brokerResource")[0])
    listed["mapFields"]["orders_OFFLINE"] = {}
    op.zk.set("IDEALSTATES/brokerResource", json.dumps(listed).encode())
    assert "rebuildBrokerResource" in op.cures("no-broker", "orders")["action"]
    op.counts("orders", 600)


# Tables


def test_replicas_in_error(op, pinot):
    with op.copy_of("orders", "broken", 2, [0, 1]):
        metadata = "PROPERTYSTORE/SEGMENTS/broken_OFFLINE/orders_0"
        original = op.zk.get(metadata)[0]
        op.set_fields(metadata, **{"segment.download.url": f"http://{pinot.controller}/segments/broken/gone"})
        for folder in pathlib.Path(pinot.dir).glob("server*/broken_OFFLINE/orders_0"):
            shutil.rmtree(folder)
        op.call("POST", "/segments/broken_OFFLINE/orders_0/reset")
        eventually(lambda: op.sees("error-replicas", "broken")["subject"], "broken_OFFLINE")
        op.zk.set(metadata, original)
        assert op.cures("error-replicas", "broken")["severity"] == "critical"
        op.counts("broken", 100)


def test_consumption_stops_and_is_paused(op, pinot):
    def stop(replicas):
        segment, servers = next(
            each for each in op.ideal_state("flow_REALTIME").items() if "CONSUMING" in each[1].values()
        )
        for server in list(servers)[:replicas]:
            op.call(
                "GET",
                f"/segmentStoppedConsuming?name={segment}&instance={server}&offset=1&streamPartitionMsgOffset=1&reason=x",
            )

    for partition in (0, 1):
        pinot.produce("flow", partition, [row(partition)] * 5)
    with pinot.table_like("clicks_REALTIME", "flow", 2):
        op.counts("flow", 10)
        stop(replicas=2)
        op.counts("flow", 5)
        op.cures("not-consuming", "flow")
        op.counts("flow", 10)
        stop(replicas=1)
        op.cures("stopped-replicas", "flow")
        op.call("POST", "/tables/flow/pauseConsumption")
        op.cures("paused", "flow")


def test_tables_are_disabled_or_half_deleted(op, pinot):
    for table, kind, rows in (("clicks", "half-disabled", 900), ("orders", "disabled", 600)):
        pinot.send(
            pinot.controller, f"/tables/{table}/state?type=offline&state=disable", "PUT", content_type="text/plain"
        )
        op.cures(kind, table)
        op.counts(table, rows)
    op.call("POST", "/schemas", op.call("GET", "/schemas/orders") | {"schemaName": "half"})
    op.call("POST", "/tables", op.call("GET", "/tables/orders")["OFFLINE"] | {"tableName": "half"})
    op.zk.delete("IDEALSTATES/half_OFFLINE")
    op.cures("not-routed", "half")


def test_instance_partitions_are_lost_or_wrong(op):
    with op.copy_of("accounts", "groups", 2, range(4)):
        path = "PROPERTYSTORE/INSTANCE_PARTITIONS/groups_OFFLINE"
        op.reconfigure("groups", routing={"instanceSelectorType": "multiStageReplicaGroup"})
        op.zk.delete(path)
        op.cures("stale", "groups")
        record = json.loads(op.zk.get(path)[0])
        first, second = record["listFields"]["0_0"], record["listFields"]["0_1"]
        first[1], second[0] = second[0], first[1]
        op.zk.set(path, json.dumps(record).encode())
        op.cures("no-replica-group", "groups")
        op.counts("groups", 200)


def test_gaps_at_the_time_boundary(op, pinot):
    """The offline half ends on day 19672, and the realtime half begins a day later."""
    for partition in (0, 1):
        pinot.produce("hybrid", partition, [row(partition, 19673)] * 100)
    with pinot.table_like("clicks_REALTIME", "hybrid", 2):
        op.call("POST", "/tables", op.call("GET", "/tables/clicks")["OFFLINE"] | {"tableName": "hybrid"})
        for day in range(3):
            pinot.copy_segment("clicks", f"clicks_{day}", "hybrid")
        op.counts("hybrid", 400)
        eventually(lambda: len(op.ideal_state("hybrid_REALTIME")), 4)
        assert op.cures("boundary-gap", "hybrid")["severity"] == "critical"
        op.counts("hybrid", 500)

        op.set_fields("IDEALSTATES/hybrid_OFFLINE", HYBRID_TABLE_TIME_BOUNDARY=str(19673 * 86_400_000))
        op.counts("hybrid", 300)
        op.pastes(op.sees("boundary-gap", "hybrid"))
        op.counts("hybrid", 400)
        op.cures("boundary-gap", "hybrid")

        op.set_fields("PROPERTYSTORE/CONFIGS/TABLE/hybrid_OFFLINE", segmentsConfig='{"replication":"2"}')
        op.cures("no-boundary", "hybrid", COLUMN="day")


def test_a_rebalance_fails(op):
    with op.copy_of("orders", "failing", 1, range(4)):
        op.pause_helix()
        op.reconfigure("failing", segmentsConfig={"replication": "3"})
        limits = "batchSizePerServer=1&externalViewStabilizationTimeoutInMs=1&maxAttempts=1"
        op.call("POST", f"/tables/failing/rebalance?type=OFFLINE&{limits}")
        op.sees("rebalance-failed", "failing")
        op.cures("controller-paused")
        op.cures("rebalance-failed", "failing")
        eventually(lambda: {len(servers) for servers in op.ideal_state("failing_OFFLINE").values()}, {3})


def test_a_replacement_is_left_unfinished(op, pinot):
    with op.copy_of("orders", "swapped", 2, [0]):
        swap = {"segmentsFrom": ["orders_0"], "segmentsTo": ["orders_1"]}
        op.call("POST", "/segments/swapped/startReplaceSegments?type=OFFLINE", swap)
        pinot.copy_segment("orders", "orders_1", "swapped")
        op.cures("replacement-stuck", "swapped", flags=[*SETTLED, "--stuck-after", "1ms"])
        op.cures("replacement-failed", "swapped")
        assert list(op.ideal_state("swapped_OFFLINE")) == ["orders_0"]


def test_single_replicas_and_missing_pruners(op, pinot):
    """Both tables are cured by one loop."""
    only = [*SETTLED, "--table", "plain", "--table", "grouped"]
    with op.copy_of("orders", "plain", 1, [0, 1]), pinot.table_like("events_OFFLINE", "grouped", 1):
        one_group = op.call("GET", "/tables/grouped")["OFFLINE"]["instanceAssignmentConfigMap"]
        one_group["OFFLINE"]["replicaGroupPartitionConfig"]["numReplicaGroups"] = 1
        op.reconfigure(
            "grouped", routing={"instanceSelectorType": "replicaGroup"}, instanceAssignmentConfigMap=one_group
        )
        op.call("POST", "/tables/grouped/assignInstances")
        for segment in ("d0_p0", "d0_p1", "d1_p0", "d1_p1"):
            pinot.copy_segment("events", f"events_{segment}", "grouped")
        for kind in ("single-replica", "no-time-pruner"):
            assert op.cures(kind, flags=only)["tables"] == ["grouped_OFFLINE", "plain_OFFLINE"]
        eventually(lambda: queried(pinot, "SELECT COUNT(*) FROM plain WHERE day = 19670"), 1)
        by_user = "SELECT COUNT(*) FROM grouped WHERE userId = 7"
        eventually(lambda: queried(pinot, by_user), 4)
        op.cures("no-partition-pruner", "grouped")
        eventually(lambda: queried(pinot, by_user) <= 2, True)


def test_an_ideal_state_is_near_the_limit(op):
    with op.copy_of("orders", "large", 3, range(12)):
        path = "IDEALSTATES/large_OFFLINE"
        op.set_fields(path, enableCompression="true")
        op.zk.set(path, stored := gzip.compress(op.zk.get(path)[0]))
        op.cures("ideal-state-size", "large", flags=[*SETTLED, "--znode-limit", str(len(stored) * 5 // 4)], DAYS="30")


def test_skew_and_partitions(op, pinot, tmp_path):
    """A tenant grows from one server to four. Two segments have the same name, and only one is partitioned."""

    def tag(number, *more):
        tags = ",".join(["DefaultTenant_OFFLINE", "DefaultTenant_REALTIME", *more])
        op.call("PUT", f"/instances/{pinot.server_name(number)}/updateTags?tags={tags}")

    def partitioned(count):
        function = {"functionName": "Modulo", "numPartitions": count}
        return {"segmentPartitionConfig": {"columnPartitionMap": {"userId": function}}}

    schema = op.call("GET", "/schemas/orders") | {"schemaName": "wide"}
    config = op.call("GET", "/tables/orders")["OFFLINE"] | {"tableName": "wide", "tenants": {"server": "wide"}}
    config |= {"segmentsConfig": {"replication": "1"}, "tableIndexConfig": partitioned(2)}
    jobs = [{"name": f"wide_{n}", "table": config, "schema": schema, "rows": [row(n)] * 2000} for n in range(8)]
    jobs.append({"name": "mixed", "table": config, "schema": schema, "rows": [row(0), row(1)]})
    for folder, batch in (("first", jobs), ("again", [jobs[-1] | {"rows": [row(0)]}])):
        (tmp_path / folder).mkdir()
        lines = "".join(json.dumps(job) + "\n" for job in batch)
        subprocess.run([pinot_cluster.SCRIPT, "segments", tmp_path / folder], input=lines, text=True, check=True)
    tag(0, "wide_OFFLINE")
    op.call("POST", "/schemas", schema)
    op.call("POST", "/tables", config)
    try:
        for job in jobs:
            pinot.upload("wide", (tmp_path / "first" / f"{job['name']}.tar.gz").read_bytes())
        for number in (1, 2, 3):
            tag(number, "wide_OFFLINE")
        op.cures("skew", pinot.server_name(0))
        op.cures("partition-mismatch", "wide", SEGMENT=str(tmp_path / "again/mixed.tar.gz"))
        op.reconfigure("wide", tableIndexConfig=partitioned(3))
        assert "numPartitions: 2" in op.cures("partition-mismatch", "wide")["action"]
    finally:
        op.call("DELETE", "/tables/wide")
        for number in range(4):
            tag(number)
