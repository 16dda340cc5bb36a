"""The zk:// source against a real ZooKeeper: whatever happens, the daemon comes to the cluster's state."""

import concurrent.futures
import contextlib
import gzip
import http.client
import json
import os
import random
import shutil
import signal
import subprocess
import time
import urllib.parse

import pytest
import znodes as z
from kazoo.security import OPEN_ACL_UNSAFE, make_digest_acl
from observer import DEADLINE_S, eventually, serve
from ports import dead_address, free_port
from programs import ROOT, SHUNT, SHUNT_TSAN, run
from zookeeper import Relay, ZooKeeper

T = "t_OFFLINE"


@pytest.fixture
def make(zookeeper, request):
    return lambda znodes: zookeeper.cluster(f"/{request.node.name}/Pinot", znodes)


@pytest.fixture
def dead():
    with dead_address() as address:
        yield address


def routed(daemon, where="", table=T):
    """The segments that a query goes to, or the status with which it is refused."""
    reply = daemon.ask("/api/v1/route?sql=" + urllib.parse.quote(f"SELECT * FROM {table} {where}"))
    return z.routed(reply.json) if reply.status == 200 else reply.status


def percent(daemon, table=T):
    return daemon.ask(f"/api/v1/tables/{table}").json.get("percentOfReplicas")


def is_stale(daemon):
    return daemon.ask("/api/v1/view").json["stale"]


def lose_replica(table=T, segments=("s1", "s2", "s3")):
    return z.assignment("EXTERNALVIEW", table, segments, z.SERVERS[:1])


def test_a_real_cluster_reads_as_its_directory_does(make):
    directory = ROOT / "tests/cases/clusters/pinot-server-stopped"
    cluster = make(z.read_directory(directory))
    no_grace = ["--json", "--set", "pinot.broker.new.segment.expiration.seconds=0"]
    for command, *rest in (["status"], ["status", "clicks"], ["route", "SELECT * FROM clicks WHERE userId = 3"]):
        assert run(command, cluster.url, *rest, *no_grace).stdout == run(command, directory, *rest, *no_grace).stdout
    assert "did you mean clicks_OFFLINE?" in run("status", cluster.url, "clics_OFFLINE", expect=2).stderr


def test_a_burst_is_folded_into_its_newest_version(zookeeper, make):
    cluster = make(z.small())
    with serve(cluster.url) as daemon:
        before = daemon.metrics()
        daemon.process.send_signal(signal.SIGSTOP)
        for count in range(200):
            cluster.put(z.assignment("EXTERNALVIEW", T, ["s1", "s2", "s3"], z.SERVERS[: 2 - count % 2], n=str(count)))
        daemon.process.send_signal(signal.SIGCONT)
        eventually(lambda: percent(daemon), 50)
        assert daemon.metrics()["shunt_snapshots_total"] == before["shunt_snapshots_total"] + 1
        assert daemon.metrics()["shunt_zookeeper_requests_total"] - before["shunt_zookeeper_requests_total"] < 50


def test_random_writes_converge_while_clients_read(zookeeper, make, tmp_path):
    rng = random.Random(5)
    state = z.small()
    cluster = make(state)
    with (
        serve(cluster.url, program=SHUNT_TSAN) as daemon,
        concurrent.futures.ThreadPoolExecutor() as pool,
    ):
        readers = [
            pool.submit(lambda p=p: {daemon.ask(p).status for _ in range(60)}) for p in ("/metrics", "/api/v1/tables")
        ]
        for _ in range(150):
            name = rng.choice(["t_OFFLINE", "u_OFFLINE", "db.v_OFFLINE"])
            days = {f"s{n}": 19000 + rng.randrange(4) for n in rng.sample(range(8), 5)}
            whole = z.table(name, days, rng.sample(z.SERVERS, 2)) | z.instances(
                [rng.choice(z.SERVERS)], HELIX_ENABLED=rng.choice(["true", "true", "false"])
            )
            change = dict(rng.sample(sorted(whole.items()), rng.randint(1, len(whole))))
            doomed = rng.sample(sorted(state), rng.randrange(2))
            cluster.delete(doomed)
            cluster.put(change)
            state = {path: znode for path, znode in state.items() if path not in doomed} | change
        settings = {"CONFIGS/CLUSTER/Pinot": z.record("Pinot", {"pinot.broker.new.segment.expiration.seconds": "0"})}
        for name in ("t_OFFLINE", "u_OFFLINE", "db.v_OFFLINE"):  # without these, the last good ones would count
            settings |= {path: znode for path, znode in z.table(name, {}).items() if path not in state}
        cluster.put(settings)
        files = z.write_directory(tmp_path, state | settings)
        expected = json.loads(run("status", files, "--json").stdout)["tables"]
        eventually(lambda: daemon.ask("/api/v1/tables").json["tables"], expected)
        for table in expected:
            answer = run("route", files, f"SELECT * FROM {table['table']} WHERE day > 19001", "--json").stdout
            eventually(lambda t=table: routed(daemon, "WHERE day > 19001", t["table"]), z.routed(json.loads(answer)))
        assert [reader.result() for reader in readers] == [{200}, {200}]


@pytest.mark.parametrize("seen_gone", [True, False])
def test_a_table_is_created_deleted_and_created_again(make, seen_gone):
    cluster = make(z.instances())
    first, second = z.table(T, {"s1": 19001, "s2": 19002}), z.table(T, {"s1": 19002, "s3": 19001})
    with serve(cluster.url) as daemon:
        assert routed(daemon) == 404
        cluster.put(first)
        eventually(lambda: routed(daemon, "WHERE day = 19001"), ["s1"])
        assert any('table="t"' in series for series in daemon.metrics())
        if not seen_gone:
            daemon.process.send_signal(signal.SIGSTOP)
        cluster.delete(first)
        if seen_gone:
            eventually(lambda: routed(daemon), 404)
            assert not any('table="t"' in series for series in daemon.metrics())
        cluster.put(second)
        daemon.process.send_signal(signal.SIGCONT)
        eventually(lambda: routed(daemon, "WHERE day = 19001"), ["s3"])
        eventually(lambda: routed(daemon, "WHERE day = 19002"), ["s1"])


def test_changes_that_touch_no_assignment_are_noticed(make):
    cluster = make(z.small())

    def lineage(state):
        return {f"PROPERTYSTORE/SEGMENT_LINEAGE/{T}": z.record(T, lists={"entry": ["s1,s2", "s3", state, "1"]})}

    with serve(cluster.url) as daemon:
        cluster.put(z.metadata(T, "s1", 19003))
        eventually(lambda: routed(daemon, "WHERE day = 19003"), ["s1", "s3"])
        cluster.put(z.config(T, routing={}))
        eventually(lambda: routed(daemon, "WHERE day = 19003"), ["s1", "s2", "s3"])
        cluster.put(lineage("IN_PROGRESS"))
        eventually(lambda: routed(daemon), ["s1", "s2"])
        cluster.put(lineage("COMPLETED"))
        eventually(lambda: routed(daemon), ["s3"])
        cluster.put(z.instances(z.SERVERS[:1], queriesDisabled="true"))
        eventually(lambda: percent(daemon), 50)
        logical = z.record(
            "all",
            {"tableName": "all", "brokerTenant": "x", "refOfflineTableName": T},
            {"physicalTableConfigMap": {T: "{}"}},
        )
        cluster.put({"PROPERTYSTORE/LOGICAL/TABLE/all": logical})
        eventually(lambda: routed(daemon, table='"all"'), ["s3"])


def test_every_rewrite_is_found_with_a_few_watches(zookeeper, make):
    days = {f"s{n:02}": 19000 for n in range(40)}
    cluster = make(z.instances() | z.table(T, days))
    with serve(cluster.url) as daemon:
        before = daemon.metrics()["shunt_zookeeper_read_bytes_total"]
        for segment in days:
            cluster.put(z.metadata(T, segment, 19001))
        eventually(lambda: routed(daemon, "WHERE day = 19001"), sorted(days))
        assert daemon.metrics()["shunt_zookeeper_read_bytes_total"] - before < 1000 * len(days)
        # The server counts each once for data and once for children.
        eventually(lambda: int(zookeeper.monitor()["zk_watch_count"]), 2 * daemon.metrics()["shunt_zookeeper_watches"])


def test_health_is_the_same_without_the_metadata_that_it_does_not_need(zookeeper, make, tmp_path):
    days = {f"s{n}": 19000 + n for n in range(300)}
    pushed = z.metadata(T, "s0", 19000, **{"segment.push.time": str(int(time.time() * 1000))})
    cluster = make(z.instances() | z.table(T, days) | pushed | z.assignment("EXTERNALVIEW", T, [*days][2:]))
    run("dump", cluster.url, tmp_path / "dump")
    for command, *rest in (["status", "--json"], ["drain", z.SERVERS[0], "--json"], ["restart-plan", "--json"]):
        with Relay(zookeeper) as relay:
            live = subprocess.run([SHUNT, command, f"zk://{relay.address}{cluster.root}", *rest], capture_output=True)
        saved = subprocess.run([SHUNT, command, tmp_path / "dump", *rest], capture_output=True)
        assert json.loads(live.stdout) == json.loads(saved.stdout)
        assert relay.passed.count(b"segment.start.time") == 2


def test_unfinished_and_missing_metadata_is_followed(make):
    znodes = z.instances() | z.table("t_REALTIME", {"open": None, "late": 19001, "done": 19001})
    del znodes["PROPERTYSTORE/SEGMENTS/t_REALTIME/late"]
    cluster = make(znodes)
    with serve(cluster.url) as daemon:
        assert routed(daemon, "WHERE day = 19002", "t") == ["late", "open"]
        cluster.put(z.metadata("t_REALTIME", "open", None, **{"segment.realtime.status": "COMMITTING"}))
        cluster.put(z.metadata("t_REALTIME", "late", 19001))
        eventually(lambda: routed(daemon, "WHERE day = 19002", "t"), ["open"])
        cluster.put(z.metadata("t_REALTIME", "open", 19001, **{"segment.realtime.status": "DONE"}))
        eventually(lambda: routed(daemon, "WHERE day = 19002", "t"), [])


def test_metadata_that_is_deleted_and_made_again_is_found(make):
    cluster = make(z.small())
    with serve(cluster.url) as daemon:
        cluster.delete(z.metadata(T, "s1", 19001))
        eventually(lambda: routed(daemon, "WHERE day = 19003"), ["s1", "s3"])
        cluster.put(z.metadata(T, "s1", 19002))
        eventually(lambda: (routed(daemon, "WHERE day = 19003"), routed(daemon, "WHERE day = 19001")), (["s3"], []))


def test_a_segment_that_returns_has_its_newest_metadata(make):
    cluster = make(z.small())
    with serve(cluster.url) as daemon:
        cluster.put(z.assignment("IDEALSTATES", T, ["s2", "s3"]))
        eventually(lambda: routed(daemon), ["s2", "s3"])
        cluster.put(z.metadata(T, "s1", 19003) | z.assignment("IDEALSTATES", T, ["s1", "s2", "s3"]))
        eventually(lambda: routed(daemon, "WHERE day = 19003"), ["s1", "s3"])
        assert routed(daemon, "WHERE day = 19001") == []


def test_a_daemon_that_is_loading_is_not_ready(zookeeper, make):
    cluster = make(z.small())
    port = free_port()

    def health():
        with contextlib.suppress(OSError), contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
            client.request("GET", "/health")
            reply = client.getresponse()
            return reply.status, reply.read()

    with Relay(zookeeper) as relay:
        relay.open = False
        command = [SHUNT, "serve", f"zk://{relay.address}{cluster.root}", "--listen", f"127.0.0.1:{port}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                eventually(health, (503, b"Pinot broker status is STARTING"))
                process.terminate()
                assert process.wait(DEADLINE_S) == 0 and process.stdout.read() == b""
            finally:
                process.kill()


def test_a_silent_host_is_passed_over(zookeeper, make):
    cluster = make(z.small())
    with Relay(zookeeper) as silent:
        silent.open = False
        while not silent.accepted:  # the client shuffles its hosts
            run("status", f"zk://{silent.address},{zookeeper.address}{cluster.root}", "--check")


def test_a_new_segment_expires_on_a_quiet_table(make):
    cluster = make(z.small())
    with serve(cluster.url, "--set", "pinot.broker.new.segment.expiration.seconds=1") as daemon:
        cluster.put(z.assignment("IDEALSTATES", T, ["s1", "s2", "s3", "a/b"]))
        eventually(lambda: daemon.ask(f"/api/v1/tables/{T}").json["unavailableSegments"], 1)
        assert daemon.metrics()["shunt_zookeeper_sessions_total"] == 1


def test_only_the_named_tables_are_read(make):
    big = z.table("big_OFFLINE", {f"s{n}": 19000 for n in range(200)})
    cluster = make(z.small() | big)
    with serve(cluster.url, "--table", "t", "--table", "later") as daemon:
        assert "later: no such table" in daemon.log()
        assert daemon.metrics()["shunt_zookeeper_read_bytes_total"] < 10_000
        cluster.put(z.table("later_OFFLINE", {"s1": 19001}))
        eventually(lambda: [t["table"] for t in daemon.ask("/api/v1/tables").json["tables"]], ["later_OFFLINE", T])


def test_a_bad_znode_makes_only_its_table_stale(zookeeper, make):
    cluster = make(z.small() | z.table("u_OFFLINE", {"s1": 19001}))
    path = f"EXTERNALVIEW/{T}"
    with serve(cluster.url) as daemon:
        cluster.put({path: gzip.compress(z.encode(lose_replica()[path]))[:-9]} | lose_replica("u_OFFLINE", ["s1"]))
        eventually(lambda: (percent(daemon, "u"), daemon.metrics()["shunt_stale_tables"]), (50, 1))
        assert percent(daemon) == 100 and daemon.ask("/api/v1/tables/t").json["stale"]["path"] == path
        assert daemon.ask("/health").status == 200 and path in daemon.log()
        cluster.put(lose_replica())
        eventually(lambda: (percent(daemon), daemon.metrics()["shunt_stale_tables"]), (50, 0))


def test_a_cut_off_daemon_serves_its_last_view_and_says_so(zookeeper, make):
    cluster = make(z.small())
    with (
        Relay(zookeeper) as relay,
        serve(f"zk://{relay.address}{cluster.root}", "--zk-session-timeout", "2s", "--max-age", "1s") as daemon,
    ):
        relay.open = False
        cluster.put(lose_replica())
        eventually(lambda: daemon.ask("/health").status, 503)
        reply = daemon.ask(f"/debug/routingTable/{T}")
        assert reply.status == 200 and percent(daemon) == 100
        assert reply.headers["Shunt-View-Stale"] == "true" and float(reply.headers["Shunt-View-Age"]) > 1
        eventually(lambda: daemon.metrics()["shunt_zookeeper_connected"], 0)
        relay.open = True
        eventually(lambda: (percent(daemon), daemon.ask("/health").status), (50, 200))
        assert "keeping the last good view" in daemon.log()


def test_changes_during_a_session_expiry_are_found(zookeeper, make):
    gone = z.table("gone_OFFLINE", {"s1": 19001})
    cluster = make(z.small() | gone)
    with serve(cluster.url, "--zk-session-timeout", "2s") as daemon:
        expiries = zookeeper.log.read_text().count("Expiring session")
        daemon.process.send_signal(signal.SIGSTOP)
        eventually(lambda: zookeeper.log.read_text().count("Expiring session") > expiries, True)
        cluster.delete(gone)
        cluster.put(lose_replica() | z.table("later_OFFLINE", {"s1": 19001}))
        for segment in ("s1", "s2", "s3"):
            cluster.put(z.metadata(T, segment, 19009))
        daemon.process.send_signal(signal.SIGCONT)
        eventually(lambda: routed(daemon, "WHERE day = 19009"), ["s1", "s2", "s3"])
        assert (percent(daemon), routed(daemon, table="gone"), routed(daemon, table="later")) == (50, 404, ["s1"])
        cluster.put(z.assignment("EXTERNALVIEW", T, ["s1", "s2", "s3"]))
        eventually(lambda: percent(daemon), 100)


def test_a_vanished_cluster_is_not_an_empty_one(zookeeper, make):
    znodes = z.small()
    cluster = make(znodes)
    with serve(cluster.url) as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        zookeeper.client.delete(cluster.root, recursive=True)
        daemon.process.send_signal(signal.SIGCONT)
        eventually(lambda: "there is no cluster" in (daemon.ask("/api/v1/view").json["cause"] or ""), True)
        assert routed(daemon) == ["s1", "s2", "s3"]
        make(znodes | lose_replica())
        eventually(lambda: (percent(daemon), is_stale(daemon)), (50, False))


def test_a_restart_with_replies_larger_than_a_request_may_be(tmp_path):
    names = [f"events_2026-01-01_2026-01-02_{n:06}" for n in range(32_000)]
    znodes = z.instances() | z.table(T, dict.fromkeys(names, 19000))
    for folder in ("IDEALSTATES", "EXTERNALVIEW"):
        znodes[f"{folder}/{T}"] = gzip.compress(z.encode(znodes[f"{folder}/{T}"]), 1)
    assert len("".join(names)) > 2**20  # the listing that a dump asks for
    with ZooKeeper(tmp_path) as server:
        cluster = server.cluster("/Pinot", znodes)
        assert json.loads(run("dump", cluster.url, tmp_path / "dump", "--json").stdout)["znodes"] >= len(znodes)
        with serve(cluster.url) as daemon:
            before = daemon.metrics()
            assert before["shunt_zookeeper_requests_total"] < len(names) / 100
            server.stop()
            eventually(lambda: is_stale(daemon), True)
            assert len(routed(daemon)) == len(names)
            daemon.process.send_signal(signal.SIGSTOP)
            server.start()
            cluster.put(z.metadata(T, names[-1], 19001))
            cluster.delete(z.metadata(T, names[0], 19000))
            daemon.process.send_signal(signal.SIGCONT)
            eventually(lambda: is_stale(daemon), False)
            assert routed(daemon, "WHERE day = 19001") == [names[0], names[-1]]
            assert daemon.metrics()["shunt_snapshots_total"] == before["shunt_snapshots_total"] + 1


def test_a_server_restored_from_a_backup_is_not_believed(tmp_path):
    with ZooKeeper(tmp_path) as server:
        cluster = server.cluster("/Pinot", z.small())
        shutil.copytree(server.data, tmp_path / "backup")
        cluster.put(lose_replica())
        with serve(cluster.url) as daemon:
            server.stop()
            shutil.rmtree(server.data)
            (tmp_path / "backup").rename(server.data)
            server.start()
            eventually(lambda: "is behind" in (daemon.ask("/api/v1/view").json["cause"] or ""), True)
            assert percent(daemon) == 50


def test_a_wrong_address_says_which_part(tmp_path, dead):
    with ZooKeeper(tmp_path) as server:
        server.cluster("/prod/pinot/Main", z.small())
        assert "1 healthy" in run("status", f"zk://{server.address}", "--zk-session-timeout", "2m").stdout
        eventually(lambda: server.monitor()["zk_global_sessions"], "1")  # the test's own
        server.cluster("/Other", {})
        for path, status, says in (
            ("/prod/pinot/Mian", 3, "there is no cluster /prod/pinot/Mian"),
            ("/prdo/pinot/Main", 3, "there is no chroot /prdo"),
            ("/prod", 3, "/prod is not a cluster"),
            ("", 2, "must end in the cluster's name"),
        ):
            stderr = run("status", f"zk://{server.address}{path}", expect=status).stderr
            assert says in stderr and "clusters found: /Other, /prod/pinot/Main" in stderr
        assert "1 healthy" in run("status", f"zk://{dead},{server.address}/prod/pinot/Main/").stdout
    stderr = run("serve", f"zk://{dead}/Main", "--listen", "127.0.0.1:0", expect=3).stderr
    assert "Connection refused" in stderr
    assert "write zks://" in run("status", f"zk://{dead}/Main", "--zk-ca-file", "ca.pem", expect=2).stderr
    assert "no.pem: No such" in run("status", f"zks://{dead}/Main", "--zk-cert-file", "no.pem", expect=3).stderr
    assert "hunter2" not in run("status", f"zk://me:hunter2@{dead}/Main", expect=2).stderr
    assert "write zk://" in run("status", f"{dead}/Main", expect=3).stderr
    assert "--at is for" in run("status", f"zk://{dead}/Main", "--at", 1, expect=2).stderr


def test_a_digest_login(zookeeper, make, tmp_path):
    cluster = make(z.small() | z.table("u_OFFLINE", {"s1": 19001}))
    private = [make_digest_acl("reader", "hunter2", read=True, admin=True)]
    zookeeper.client.add_auth("digest", "reader:hunter2")
    zookeeper.client.set_acls(f"{cluster.root}/IDEALSTATES/{T}", private)
    done = run("status", cluster.url, "--check", expect=1)
    assert f"{T} is stale: IDEALSTATES/{T}" in done.stdout and "1 healthy" in done.stdout
    with serve(cluster.url) as daemon:
        zookeeper.client.set_acls(f"{cluster.root}/IDEALSTATES/{T}", OPEN_ACL_UNSAFE)
        eventually(lambda: percent(daemon), 100)

    zookeeper.client.set_acls(f"{cluster.root}/EXTERNALVIEW", private)
    assert "without a login" in run("status", cluster.url, expect=3).stderr
    stderr = run("status", cluster.url, expect=3, env={**os.environ, "SHUNT_ZK_LOGIN": "reader:guess"}).stderr
    assert "the login is wrong" in stderr and "guess" not in stderr
    run("status", cluster.url, "--check", env={**os.environ, "SHUNT_ZK_LOGIN": "reader:hunter2"})
    (tmp_path / "login").write_bytes("reader:hunter2\r\n".encode("utf-16"))
    run("status", cluster.url, "--check", "--zk-login-file", tmp_path / "login")


def test_a_dump_has_all_metadata_and_writes_nothing_back(zookeeper, make, tmp_path):
    cluster = make(z.small() | z.config(T, routing={}))
    before = zookeeper.client.exists(cluster.root).pzxid, zookeeper.monitor()["zk_approximate_data_size"]
    run("dump", cluster.url, tmp_path / "dump")
    assert z.read_directory(tmp_path / "dump").keys() == z.small().keys()
    assert run("status", tmp_path / "dump", "--json").stdout == run("status", cluster.url, "--json").stdout
    assert before == (zookeeper.client.exists(cluster.root).pzxid, zookeeper.monitor()["zk_approximate_data_size"])
    run("dump", cluster.url + "x", tmp_path / "other", expect=3)
    run("record", cluster.url + "x", tmp_path / "other.jsonl", expect=3)
    assert [file.name for file in tmp_path.iterdir()] == ["dump"]


def test_a_recording_replays_each_moment(make, tmp_path):
    cluster = make(z.small())
    history = tmp_path / "incident.jsonl"
    path = f"EXTERNALVIEW/{T}"

    def times():
        return [json.loads(line)["at"] for line in history.read_text().split("\n")[:-1] if line.startswith('{"at"')]

    with subprocess.Popen([SHUNT, "record", cluster.url, history], stderr=subprocess.PIPE, text=True) as recorder:
        try:
            assert "Recording to" in recorder.stderr.readline()
            moments = [times()[-1]]
            for change in ({path: gzip.compress(z.encode(lose_replica()[path]))}, z.metadata(T, "s1", 19003)):
                cluster.put(change)
                eventually(lambda: times()[-1] > moments[-1], True)
                moments.append(times()[-1])
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(DEADLINE_S) == 0, recorder.stderr.read()
        finally:
            recorder.kill()
    seen = [
        (
            json.loads(run("status", history, T, "--json", "--at", at).stdout)["percentOfReplicas"],
            z.routed(
                json.loads(run("route", history, "SELECT * FROM t WHERE day = 19003", "--json", "--at", at).stdout)
            ),
        )
        for at in moments
    ]
    assert seen == [(100, ["s3"]), (50, ["s3"]), (50, ["s1", "s3"])]
    assert "in 1 update" in run("record", cluster.url, tmp_path / "short.jsonl", "--duration", "100ms").stdout
