"""`shunt serve` over files: the JSON API, its description, who may ask, and the limits."""

import contextlib
import datetime
import json
import random
import re
import socket
import ssl
import urllib.parse

import pytest
import znodes as z
from certificates import self_signed
from observer import DEADLINE_S, eventually, serve
from openapi import OPENAPI, described
from programs import ROOT, SHUNT_RELEASE, run

CLUSTER = ROOT / "tests/cases/clusters/pinot-draining"
AT = ("--at", 1798178496001)


@pytest.fixture(scope="module")
def daemon():
    with serve(CLUSTER, *AT) as started:
        yield started


@pytest.fixture
def small(tmp_path):
    return z.write_directory(tmp_path / "cluster", z.small())


def test_the_openapi_file_lists_every_route():
    code = "".join(file.read_text() for file in (ROOT / "src/routing/daemon").glob("*.c"))
    listed = {(method.upper(), path) for path, methods in OPENAPI["paths"].items() for method in methods}
    assert set(re.findall(r'{"([A-Z]+)", "(/api/[^"]+)"', code)) == listed


def test_the_api_answers_as_the_commands_do(daemon, tmp_path):
    def printed(*arguments):
        return json.loads(run(*arguments, *AT, "--json").stdout)

    assert described(daemon, "/api/v1/tables").json["tables"] == printed("status", CLUSTER)["tables"]
    assert described(daemon, "/api/v1/tables/orders").json == printed("status", CLUSTER, "orders_OFFLINE")
    sql = "SELECT * FROM clicks WHERE userId = 3 AND country <> 'é+&'"
    for number in (0, 1):
        expected = printed("route", CLUSTER, sql, "--request-id", number)
        assert described(daemon, f"/api/v1/route?requestId={number}&sql={urllib.parse.quote(sql)}").json == expected
        assert described(daemon, f"/api/v1/route?requestId={number}", "POST", sql.encode()).json == expected
    partitions = described(daemon, "/api/v1/tables/clicks_REALTIME/partitions").json["partitions"]
    assert [len(partition["segments"]) for partition in partitions.values()] == [3, 3]
    view = described(daemon, "/api/v1/view")
    assert view.json == {
        "snapshot": int(view.headers["Shunt-Snapshot"]),
        "ageSeconds": 0,
        "stale": False,
        "live": False,
        "cause": None,
    }


@pytest.mark.parametrize(
    ("path", "status", "says"),
    [
        ("/api/v1/tables/ordres", 404, "did you mean 'orders'?"),
        ("/api/v1/tables/clicks", 400, "add _OFFLINE or _REALTIME"),
        ("/api/v1/tables/a.orders?database=b", 400, "not in the database b"),
        ("/api/v1/tables/" + "x" * 2000, 400, "at most 1023 bytes"),
        ("/api/v1/tables/%22%3C%FF%0A", 404, "there is no table '\"<\ufffd\n'"),
        ("/api/v1/tables/a%00b", 400, "NUL"),
        ("/api/v1/route", 400, "parameter 'sql'"),
        ("/api/v1/route?sql=SELECT+*+FROM+orders+WHERE", 400, "line 1, column 27"),
        ("/api/v1/route?sql=SELECT+*+FROM+ordres", 404, "did you mean 'orders'?"),
        ("/api/v1/route?sql=SELECT+*+FROM+orders&requestId=-1", 400, "requestId"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_says_what_is_wrong(daemon, path, status, says):
    reply = described(daemon, path)
    assert reply.status == status and says in reply.json["error"]


def test_tables_in_trouble_and_in_databases(tmp_path):
    znodes = z.small() | z.config("new_OFFLINE") | z.table("db.t_OFFLINE", {"other": 1}) | z.table("u_OFFLINE", {})
    znodes |= z.assignment("IDEALSTATES", "u_OFFLINE", [], HELIX_ENABLED="false")
    lines = [{"at": 1}, *z.puts(znodes), {"at": 2, "put": "EXTERNALVIEW/t_OFFLINE", "record": {"mapFields": 3}}]
    with serve(z.write_history(tmp_path / "history.jsonl", lines)) as daemon:
        tables = {table["table"]: table for table in described(daemon, "/api/v1/tables").json["tables"]}
        assert "no ideal state" in tables["new_OFFLINE"]["error"] and tables["u_OFFLINE"]["percentOfReplicas"] is None
        route = described(daemon, "/api/v1/route", "POST", "SELECT * FROM t").json["tables"]["t_OFFLINE"]
        assert route["stale"] == tables["t_OFFLINE"]["stale"] and route["stale"]["path"] == "EXTERNALVIEW/t_OFFLINE"
        assert described(daemon, "/api/v1/tables/new").status == 409
        assert described(daemon, "/api/v1/route", "POST", "SELECT * FROM u").status == 409
        assert z.routed(described(daemon, "/api/v1/route", "POST", "SELECT * FROM t", database="db").json) == ["other"]
        assert list(daemon.ask("/debug/routingTable/t", database="db").json) == ["db.t_OFFLINE"]


def test_the_rest_of_a_brokers_routes(daemon):
    started = datetime.datetime.fromisoformat(daemon.ask("/start-time").text.replace("Z", "+00:00"))
    assert 0 <= int(daemon.ask("/uptime").text) <= datetime.datetime.now().timestamp() - started.timestamp() + 1
    for method in ("PUT", "DELETE"):
        assert daemon.ask("/routing/orders_OFFLINE", method).status == 403
    assert daemon.ask("/metrics", "POST").status == 405 and daemon.ask("/metrics", "HEAD").text == ""


def test_a_token_and_tls(small, tmp_path):
    certificate, key = self_signed(tmp_path)
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfs3cret \r\n")
    flags = ("--token-file", tmp_path / "token", "--tls-cert", certificate, "--tls-key", key)
    with serve(small, *flags, tls=ssl.create_default_context(cafile=certificate)) as daemon:
        for path in ("/metrics", "/api/v1/tables", "/debug/routingTable/t"):
            statuses = [daemon.ask(path, Authorization=f"Bearer {token}").status for token in ("s3cre", "s3cret")]
            assert [daemon.ask(path).status, *statuses] == [401, 401, 200]
        assert daemon.ask("/health").status == 200
        daemon.tls = None
        with pytest.raises(ConnectionError):
            daemon.ask("/health")


def test_a_daemon_that_cannot_start_says_why(small, tmp_path):
    def refusal(*flags, expect=2, listen="127.0.0.1:0"):
        done = run("serve", small, "--listen", listen, *flags, expect=expect)
        assert done.stdout == ""
        return done.stderr

    certificate, _ = self_signed(tmp_path)
    (tmp_path / "blank").write_text(" \n")
    assert "give --token-file, or else --allow-unauthenticated" in refusal(listen="0.0.0.0:0")
    assert "blank" in refusal("--token-file", tmp_path / "blank")
    assert "go together" in refusal("--tls-cert", certificate)
    assert "PEM key" in refusal("--tls-cert", certificate, "--tls-key", certificate)
    assert "--listen" in refusal(listen="127.0.0.1:99999")
    assert "--max-age" in refusal("--max-age", "soon")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refusal(listen=f"127.0.0.1:{taken.getsockname()[1]}", expect=3)


def first_line(daemon, request):
    with socket.create_connection(("127.0.0.1", daemon.port), DEADLINE_S) as client, client.makefile("rb") as lines:
        client.sendall(request)
        return lines.readline().decode()


def test_sizes_and_connections_are_limited(small):
    with serve(small, "--max-body-bytes", 100, "--max-connections", 3) as daemon, contextlib.ExitStack() as stack:
        assert daemon.ask("/api/v1/route", "POST", "SELECT * FROM t".ljust(100)).status == 200
        assert " 413 " in first_line(daemon, b"POST /api/v1/route HTTP/1.1\r\nContent-Length: 101\r\n\r\n")
        assert " 400 " in first_line(daemon, b"GET /health HTTP/1.1\r\nX: " + b"x" * 65536)
        silent = [stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port))) for _ in range(5)]
        assert daemon.metrics()["shunt_http_connections"] == 3 and silent[0].recv(1) == b""
    with serve(small, "--idle-timeout", "200ms") as daemon:
        assert first_line(daemon, b"GET /hea") == ""


def test_a_huge_answer_waits_for_its_reader_and_stalls_nobody(tmp_path):
    names = [f"{number:06}".ljust(500, "x") for number in range(30_000)]
    znodes = z.small() | z.config("t_OFFLINE", routing={})
    for folder in ("IDEALSTATES", "EXTERNALVIEW"):
        znodes |= z.assignment(folder, "t_OFFLINE", names)
    with serve(z.write_directory(tmp_path, znodes)) as daemon:
        with contextlib.closing(daemon.connect()) as slow, contextlib.closing(daemon.connect()) as quitter:
            for connection in (slow, quitter):
                connection.request("GET", "/debug/routingTable/t")
            reply = slow.getresponse()
            assert quitter.getresponse().read(10) and reply.headers["Transfer-Encoding"] == "chunked"
            assert daemon.ask("/health").text == "OK"
            quitter.close()
            assert sorted(sum(json.load(reply)["t_OFFLINE"].values(), [])) == names
        eventually(lambda: daemon.metrics()["shunt_http_connections"], 1)


def test_clients_that_do_not_read_their_large_answers_share_one_budget(tmp_path):
    rng, servers = random.Random(1), [f"Server_s{n}_1" for n in range(12)]
    names = [f"s{n}" for n in range(20_000)]
    states = {name: {server: rng.choice(["ONLINE", "ERROR", "OFFLINE"]) for server in servers} for name in names}
    znodes = z.instances(servers) | z.table("t_OFFLINE", {}) | z.assignment("IDEALSTATES", "t_OFFLINE", names, servers)
    znodes |= z.config("t_OFFLINE", routing={"instanceSelectorType": "strictReplicaGroup"})
    znodes["EXTERNALVIEW/t_OFFLINE"] = z.record("t_OFFLINE", maps=states)
    with serve(z.write_directory(tmp_path, znodes), program=SHUNT_RELEASE) as daemon:
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(contextlib.closing(daemon.connect())) for _ in range(40)]
            for client in clients:
                client.request("GET", "/api/v1/explain?table=t")
            assert daemon.ask("/health").status == 200
            assert {client.getresponse().status for client in clients} == {200, 503}
            assert daemon.ask("/api/v1/restart-plan").status == 200
        eventually(lambda: daemon.ask("/api/v1/explain?table=t&limit=1").status, 200)


def test_long_calls_outlive_their_clients_and_end_with_the_daemon(tmp_path):
    request = b"POST /api/v1/explain HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 15\r\n\r\nSELECT * FROM t"
    with contextlib.ExitStack() as stack, serve(z.write_directory(tmp_path, z.small())) as daemon:
        for stays in [False] * 50 + [True] * 50:
            client = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
            client.sendall(request)
            if not stays:
                client.close()
        assert daemon.ask("/api/v1/explain", "POST", "SELECT * FROM t").status == 200
        for _ in range(50):
            stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port))).sendall(request)
