"""shunt's ZooKeeper client against real servers of each release, alone and as an ensemble of three."""

import contextlib
import itertools
import os
import signal
import subprocess
import urllib.parse

import pytest
import znodes as z
from certificates import self_signed
from kazoo.retry import KazooRetry
from observer import DEADLINE_S, eventually, serve
from ports import free_port
from programs import ROOT, run
from zookeeper import ZooKeeper

T = "t_OFFLINE"
LOGIN = "reader:hunter2"
JAVA = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-Djute.maxbuffer=8000000"]
DEMAND_LOGIN = ["-Dzookeeper.enforce.auth.enabled=true", "-Dzookeeper.enforce.auth.schemes=digest"]


def class_path(release):
    return subprocess.check_output([ROOT / "tests/peers/zookeeper/class-path", release], text=True).strip()


class Ensemble:
    """Servers that demand a digest login, each with a plain port and with a TLS port that demands a certificate."""

    def __init__(self, directory, release, size):
        for name in ("server", "client", "stranger"):
            (directory / name).mkdir()
        self.ca, key = self_signed(directory / "server")
        self.identity, self.stranger = self_signed(directory / "client"), self_signed(directory / "stranger")
        (directory / "keys.pem").write_text(key.read_text() + self.ca.read_text())
        settings = {
            "serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",
            "secureClientPortAddress": "127.0.0.1",
            "ssl.keyStore.location": directory / "keys.pem",
            "ssl.trustStore.location": self.identity[0],
            "ssl.clientAuth": "need",
            "initLimit": 200,
            "syncLimit": 20,
        }
        if size > 1:
            settings |= {f"server.{n}": f"127.0.0.1:{free_port()}:{free_port()}" for n in range(1, size + 1)}
        self.tls_ports, self.servers, self.days = [free_port() for _ in range(size)], [], itertools.count(19100)
        for number, port in enumerate(self.tls_ports, 1):
            (directory / f"{number}/data").mkdir(parents=True)
            (directory / f"{number}/data/myid").write_text(str(number))
            options = JAVA + DEMAND_LOGIN, class_path(release)
            self.servers.append(ZooKeeper(directory / str(number), *options, secureClientPort=port, **settings))
        self.url = f"zk://{','.join(server.address for server in self.servers)}/Pinot"
        self.tls_url = f"zks://{','.join(f'127.0.0.1:{port}' for port in self.tls_ports)}/Pinot"

    def start(self, servers):
        for server in servers:
            server.launch()
        for server in servers:
            server.connect(auth_data=[("digest", LOGIN)])

    def put(self, znodes, without=None):
        """Writes through a server that is well, once there is a leader."""
        server = next(server for server in self.servers if server is not without)
        KazooRetry(max_tries=-1, max_delay=0.5, deadline=DEADLINE_S)(lambda: server.cluster("/Pinot", {}).put(znodes))

    def shows_a_rewrite(self, daemon, without=None):
        day = next(self.days)
        self.put(z.metadata(T, "s1", day), without)
        path = "/api/v1/route?sql=" + urllib.parse.quote(f"SELECT * FROM t WHERE day = {day}")
        eventually(lambda: (z.routed(daemon.ask(path).json), is_stale(daemon)), (["s1"], False))


def is_stale(daemon):
    return daemon.ask("/api/v1/view").json["stale"]


def sessions(daemon):
    return daemon.metrics()["shunt_zookeeper_sessions_total"]


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@pytest.fixture(scope="module", params=itertools.product(["3.8.4", "3.9.5"], [1, 3]), ids=lambda p: f"{p[0]}x{p[1]}")
def ensemble(request, tmp_path_factory):
    made = Ensemble(tmp_path_factory.mktemp("ensemble"), *request.param)
    try:
        made.start(made.servers)
        made.put(z.small())
        yield made
    finally:
        for server in made.servers:
            server.stop()


def with_login(login=LOGIN):
    return {**os.environ, "SHUNT_ZK_LOGIN": login}


def test_a_login_is_demanded(ensemble):
    assert "without a login; give USER:PASSWORD" in run("status", ensemble.url, expect=3).stderr
    assert "1 healthy" in run("status", ensemble.url, env=with_login()).stdout


def test_tls_with_a_client_certificate(ensemble):
    def fails(url, *flags):
        return run("status", url, *flags, expect=3, env=with_login()).stderr

    def identity(files):
        return "--zk-cert-file", files[0], "--zk-key-file", files[1]

    url, trust = ensemble.tls_url, ("--zk-ca-file", ensemble.ca)
    with serve(url, *trust, *identity(ensemble.identity), env=with_login()) as daemon:
        ensemble.shows_a_rewrite(daemon)
    assert "certificate is not trusted" in fails(url, *identity(ensemble.identity))
    assert "for another host name" in fails(url.replace("127.0.0.1", "localhost"), *trust)
    assert "give --zk-cert-file" in fails(url, *trust)
    assert "not trust the certificate" in fails(url, *trust, *identity(ensemble.stranger))
    assert "needs zks://" in fails(url.replace("zks:", "zk:"))
    assert "does that port use TLS?" in fails(ensemble.url.replace("zk:", "zks:"), *trust)


def test_a_reply_of_several_megabytes(ensemble):
    names = [f"segment_{n:040}" for n in range(20_000)]
    large = z.table("u_OFFLINE", {}) | z.config("u_OFFLINE", routing={})
    large |= z.assignment("IDEALSTATES", "u_OFFLINE", names) | z.assignment("EXTERNALVIEW", "u_OFFLINE", names)
    assert len(z.encode(large["IDEALSTATES/u_OFFLINE"])) > 2 << 20
    with serve(ensemble.url, env=with_login()) as daemon:
        ensemble.put(large)
        eventually(lambda: daemon.ask("/api/v1/tables/u").json.get("percentOfReplicas"), 100)
        assert daemon.ask("/api/v1/tables/u").json["segments"] == len(names)


def test_a_session_that_expired(ensemble):
    with serve(ensemble.url, "--zk-session-timeout", "1s", env=with_login()) as daemon:
        with frozen(daemon.process):
            eventually(lambda: {server.monitor()["zk_watch_count"] for server in ensemble.servers}, {"0"})
            ensemble.put(z.assignment("EXTERNALVIEW", T, ["s1", "s2", "s3"], z.SERVERS[:1]))
        eventually(lambda: daemon.ask("/api/v1/tables/t").json["percentOfReplicas"], 50)
        assert sessions(daemon) > 1
        ensemble.shows_a_rewrite(daemon)


def test_a_frozen_server(ensemble):
    with serve(ensemble.url, "--zk-session-timeout", "3s", env=with_login()) as daemon:
        [server] = [server for server in ensemble.servers if int(server.monitor()["zk_watch_count"]) > 0]
        with frozen(server.process):
            eventually(lambda: "no answer within" in daemon.log(), True)
            if len(ensemble.servers) > 1:
                ensemble.shows_a_rewrite(daemon, without=server)
            else:
                assert is_stale(daemon) and daemon.ask("/api/v1/tables/t").status == 200
        ensemble.shows_a_rewrite(daemon)


def test_the_loss_of_the_leader(ensemble):
    def leaders():
        return [s for s in ensemble.servers if s.monitor().get("zk_server_state") in ("leader", "standalone")]

    eventually(lambda: len(leaders()), 1)
    with serve(ensemble.url, env=with_login()) as daemon:
        [leader] = leaders()
        leader.process.kill()
        eventually(lambda: "keeping the last good view" in daemon.log(), True)
        leader.stop()
        if len(ensemble.servers) > 1:
            ensemble.shows_a_rewrite(daemon, without=leader)
        ensemble.start([leader])
        ensemble.shows_a_rewrite(daemon)


def test_a_release_before_3_6_is_named_as_too_old(tmp_path):
    with ZooKeeper(tmp_path, class_path=class_path("3.5.10")) as server:
        url = server.cluster("/Pinot", z.small()).url
        assert "older than 3.6" in run("status", url, expect=2).stderr
        assert "older than 3.6" in run("serve", url, "--listen", "127.0.0.1:0", expect=2).stderr
