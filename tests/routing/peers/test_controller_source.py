"""A real controller as the source: the same answers as ZooKeeper, and a stale view when it fails."""

import base64
import contextlib
import http.client
import http.server
import json
import pathlib
import re
import ssl
import subprocess
import threading
import urllib.parse

import pytest
import znodes as z
from certificates import self_signed
from kazoo.client import KazooClient
from observer import eventually, serve
from ports import dead_address
from programs import SHUNT, run

QUERY = "SELECT * FROM events WHERE userId = 7 AND ts >= 1699833600000"
NO_GRACE = ("--json", "--set", "pinot.broker.new.segment.expiration.seconds=0")  # the samples were just uploaded


def answers(pinot, source, *flags):
    verdict = ("--no-offsets", "--settle", "0s")
    questions = (
        ("status", *verdict),
        ("status", "events", *verdict),
        ("route", QUERY),
        ("explain", "events", *verdict),
        ("drain", pinot.server_name(0), *verdict),
        ("restart-plan", *verdict),
        ("doctor", *verdict),
    )
    done = (
        subprocess.run([SHUNT, command, source, *rest, *flags, *NO_GRACE], capture_output=True, text=True)
        for command, *rest in questions
    )
    return [(each.returncode, json.loads(each.stdout or "null") or each.stderr) for each in done]


def agree(pinot, *flags):
    """The cluster may still be settling, so they need only agree in the end."""
    eventually(lambda: answers(pinot, f"http://{pinot.controller}", *flags) == answers(pinot, f"zk://{pinot.zk}"), True)
    return answers(pinot, f"zk://{pinot.zk}")


class Proxy(http.server.ThreadingHTTPServer):
    """Stands before the controller. It answers with `fault`, if that is set, and only while `open` is."""

    def __init__(self, controller):
        super().__init__(("127.0.0.1", 0), Forward)
        self.controller, self.fault, self.open, self.paths = controller, None, threading.Event(), []
        self.address = f"127.0.0.1:{self.server_port}"
        self.open.set()

    def handle_error(self, *_):
        """A client that has given up is no fault."""


class Forward(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.open.wait()
        self.server.paths.append(urllib.parse.unquote(self.path))
        if (answer := self.server.fault) is None or self.path == "/cluster/info":
            with contextlib.closing(http.client.HTTPConnection(self.server.controller)) as controller:
                controller.request("GET", self.path)
                reply = controller.getresponse()
                answer = reply.status, reply.read()
        self.send_response(answer[0])
        self.send_header("Content-Length", len(answer[1]))
        self.end_headers()
        self.wfile.write(answer[1])

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def proxy_for(pinot, tls=None):
    with Proxy(pinot.controller) as proxy:
        if tls:
            proxy.socket = tls.wrap_socket(proxy.socket, server_side=True)
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield proxy
        finally:
            proxy.open.set()
            proxy.shutdown()


@pytest.fixture
def zookeeper(pinot):
    client = KazooClient(pinot.zk)
    client.start()
    yield client
    client.stop()
    client.close()


def test_a_controller_and_zookeeper_give_the_same_answers(pinot, tmp_path):
    assert [status for status, _ in agree(pinot)][:4] == [0, 0, 0, 0]
    run("dump", f"http://{pinot.controller}", tmp_path / "a")
    run("dump", f"zk://{pinot.zk}", tmp_path / "b")
    assert z.read_directory(tmp_path / "a").keys() == z.read_directory(tmp_path / "b").keys()
    pinot.node("stop", "server1")
    try:
        degraded = agree(pinot)
        assert min(table["percentOfReplicas"] for table in degraded[0][1]["tables"]) < 100
        assert degraded[-1][1]["findings"][0]["kind"] == "server-down"
    finally:
        pinot.node("start", "server1")
    run("drain", f"http://{pinot.controller}", pinot.server_name(1), "--wait-back", "--settle", "0s", timeout=300)


def test_the_other_commands_take_a_controller(pinot, tmp_path):
    url = f"http://{pinot.controller}"
    run("record", url, tmp_path / "h.jsonl", "--duration", "1s")
    assert run("route", tmp_path / "h.jsonl", QUERY).stdout == run("route", url, QUERY).stdout
    eventually(lambda: subprocess.run([SHUNT, "compare", url, f"http://{pinot.broker}"]).returncode, 0)


def test_offsets_fail_over_with_the_source(pinot):
    with dead_address() as dead:
        plan = run("restart-plan", f"http://{dead},{pinot.controller}", "--ignore-single-replica", "--json")
    catch_up = json.loads(plan.stdout)["catchUp"]
    assert catch_up["byOffsets"] and catch_up["offsetsFault"] is None


def test_the_daemon_seldom_lists_the_segments_that_only_the_doctor_needs(pinot):
    def listings(table):
        return sum("lsl" in path and path.endswith(f"SEGMENTS/{table}") for path in proxy.paths)

    with proxy_for(pinot) as proxy, serve(f"http://{proxy.address}", "--no-offsets", "--settle", "0s") as daemon:
        asked = run("doctor", f"zk://{pinot.zk}", "--no-offsets", "--settle", "0s", "--json")
        assert daemon.ask("/api/v1/doctor").json == json.loads(asked.stdout)
        eventually(lambda: listings("events_OFFLINE") >= 3, True)
        assert listings("accounts_OFFLINE") < listings("events_OFFLINE")


def test_a_plan_asks_for_no_metadata_of_a_healthy_cluster(pinot):
    def metadata_asked_for():
        with proxy_for(pinot) as proxy:
            run("restart-plan", f"http://{proxy.address}", "--no-offsets", "--settle", "0s", "--ignore-single-replica")
        assert any("/zk/get?path=" in path for path in proxy.paths)
        return [path for path in proxy.paths if "SEGMENTS/" in path]

    eventually(metadata_asked_for, [])


def test_the_daemon_follows_a_rewrite_of_metadata(pinot, zookeeper):
    folder = "PROPERTYSTORE/SEGMENTS/events_OFFLINE"
    name = sorted(zookeeper.get_children(folder))[0]
    original = zookeeper.get(f"{folder}/{name}")[0]
    moved = json.loads(original)
    moved["simpleFields"] |= {"segment.start.time": "5", "segment.end.time": "5", "segment.time.unit": "MILLISECONDS"}
    path = "/api/v1/route?sql=" + urllib.parse.quote("SELECT * FROM events_OFFLINE WHERE ts = 5")
    with serve(f"http://{pinot.controller}") as daemon:
        assert z.routed(daemon.ask(path).json) == []
        try:
            zookeeper.set(f"{folder}/{name}", z.encode(moved))
            eventually(lambda: z.routed(daemon.ask(path).json), [name])
        finally:
            zookeeper.set(f"{folder}/{name}", original)
        eventually(lambda: z.routed(daemon.ask(path).json), [])


def test_a_controller_that_fails_makes_the_view_stale_and_never_empty(pinot):
    def cause():
        return daemon.ask("/api/v1/view").json["cause"] or ""

    def names():
        return [table["table"] for table in daemon.ask("/api/v1/tables").json["tables"]]

    with proxy_for(pinot) as proxy, serve(f"http://{proxy.address}", "--no-offsets") as daemon:
        before = names()
        for fault, says in (
            ((502, b"<html>Bad Gateway</html>"), "status 502"),
            ((200, b"<html>Sign in</html>"), "not a Pinot controller's"),
            ((404, b'{"code":404,"error":"no route"}'), "status 404"),
            ((200, b"{}"), "shows no CONFIGS/PARTICIPANT"),
            ((200, b'{"message":"try later"}'), "not a Pinot controller's"),
        ):
            proxy.fault = fault
            eventually(lambda says=says: says in cause(), True)
            assert names() == before and len(before) >= 6
        proxy.fault = None
        eventually(cause, "")
        proxy.open.clear()
        eventually(lambda: "slow to answer" in cause(), True)
        assert names() == before and not daemon.ask(f"/api/v1/drain?server={pinot.server_name(0)}").json["safe"]


def test_several_addresses_fail_over_and_tls_is_verified(pinot, tmp_path):
    certificate, key = self_signed(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with dead_address() as dead, proxy_for(pinot, tls) as first, proxy_for(pinot, tls) as second:
        assert "certificate is refused" in run("status", f"https://{first.address}", expect=3).stderr
        assert "Connection refused" in run("status", f"http://{dead}", expect=3).stderr
        with serve(f"https://{dead},{first.address},{second.address}", "--ca-file", certificate) as daemon:
            assert second.paths == []
            first.fault = 503, b""
            eventually(lambda: len(second.paths) > 30, True)
            assert "keeping the last good view" not in daemon.log()
    assert "not a broker's" in run("status", f"http://{pinot.broker}", expect=3).stderr


def test_a_controller_that_demands_a_login(pinot, zookeeper, tmp_path):
    def restart(text):
        pinot.node("stop", "controller")
        settings.write_text(text)
        pinot.node("start", "controller")

    settings = pathlib.Path(pinot.dir, "controller.properties")
    original = settings.read_text()
    login = {
        "factory.class": "org.apache.pinot.controller.api.access.BasicAuthAccessControlFactory",
        "principals": "reader,admin",
        "principals.admin.password": "secret",
        "principals.reader.password": "hunter2",
        "principals.reader.permissions": "READ",
    }
    for name, password in (("right", b"hunter2"), ("wrong", b"guess")):
        (tmp_path / name).write_bytes(b"Basic " + base64.b64encode(b"reader:" + password) + b"\n")
    try:
        restart(original + "".join(f"controller.admin.access.control.{key}={value}\n" for key, value in login.items()))
        url = f"http://{pinot.controller}"
        assert "give a login in --auth-file" in run("status", url, expect=3).stderr
        assert "refuses the login" in run("status", url, "--auth-file", tmp_path / "wrong", expect=3).stderr
        assert agree(pinot, "--auth-file", tmp_path / "right")[0][0] == 0

        config = f"CONFIGS/PARTICIPANT/{pinot.server_name(1)}"
        record = json.loads(zookeeper.get(config)[0])
        record["simpleFields"]["queriesDisabled"] = "true"
        zookeeper.set(config, z.encode(record))
        assert agree(pinot, "--auth-file", tmp_path / "right")[-1][1]["findings"][0]["kind"] == "server-disabled"
        (tmp_path / "it's mine").write_bytes(b"Authorization: Basic " + base64.b64encode(b"admin:secret") + b"\r\n")
        command = [SHUNT, "doctor", url.replace("127.0.0.1", "localhost"), "--auth-file", tmp_path / "it's mine"]
        pasted = re.findall(r"^ {6}(\S.*)", subprocess.run(command, capture_output=True, text=True).stdout, re.M)
        assert pasted[-1].startswith("export PINOT_URL='http://localhost:") and "queriesDisabled" in pasted[0]
        subprocess.run(["sh", "-c", f"{pasted[-1]}\n{pasted[0]}"], check=True)
        assert agree(pinot, "--auth-file", tmp_path / "right")[-1][0] == 0
    finally:
        restart(original)
