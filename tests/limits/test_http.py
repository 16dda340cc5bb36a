"""The limits of the routing daemon's HTTP server, which the gateway shares, and of addresses and secrets."""

import contextlib
import resource
import socket
import time

import pytest
import znodes as z
from edges import MIB, edge, shunt
from observer import DEADLINE_S, eventually, serve
from ports import dead_address
from programs import SHUNT_RELEASE


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with serve(z.write_directory(tmp_path_factory.mktemp("c"), z.small()), program=SHUNT_RELEASE) as started:
        resource.prlimit(started.process.pid, resource.RLIMIT_DATA, (256 * MIB,) * 2)
        resource.prlimit(started.process.pid, resource.RLIMIT_CPU, (10, 10))
        yield started


def ask(daemon, request, expected=200):
    with socket.create_connection(("127.0.0.1", daemon.port), DEADLINE_S) as link, link.makefile() as reply:
        with contextlib.suppress(ConnectionError):  # a refusal does not wait for the rest
            link.sendall(request.encode())
        status = reply.readline()
        return "" if f" {expected} " in status else status


@edge("The request line and headers", "400")
def test_headers(n, daemon):
    line = "GET /health HTTP/1.0"
    return ask(daemon, f"{line}\r\n{'X: '.ljust(n - len(line), 'x')}\r\n\r\n")


@edge("A body sent to `shunt serve`", "413")
def test_body(n, daemon):
    head = f"POST /api/v1/route HTTP/1.0\r\nContent-Length: {n}\r\n\r\n"
    return ask(daemon, head + "SELECT * FROM t".ljust(n))


@edge("Parts of a path", "400")
def test_path(n, daemon):
    return ask(daemon, f"GET {'/a' * n} HTTP/1.0\r\n\r\n", expected=404)


@edge("Query parameters", "400")
def test_parameters(n, daemon):
    return ask(daemon, f"GET /health?{'&'.join(['a=1'] * n)} HTTP/1.0\r\n\r\n")


@edge("Connections", "closed")
def test_connections(n, daemon):
    eventually(lambda: daemon.metrics()["shunt_http_connections"], 1)
    before = daemon.metrics()["shunt_http_evictions_total"]
    with contextlib.ExitStack() as stack:
        for _ in range(n):
            connection = stack.enter_context(contextlib.closing(daemon.connect()))
            connection.request("GET", "/health")
            assert connection.getresponse().read() == b"OK"
        connection.request("GET", "/metrics")
        unchanged = f"\nshunt_http_evictions_total {before:.0f}\n" in connection.getresponse().read().decode()
    return "" if unchanged else "closed"


@edge("Time to send a request, or to take more of an answer", "closed", slow=True, slack=7)
def test_idle(n, daemon):
    with socket.create_connection(("127.0.0.1", daemon.port), DEADLINE_S) as link, contextlib.suppress(ConnectionError):
        link.sendall(b"GET /hea")
        time.sleep(n - 4)
        link.sendall(b"lth HTTP/1.0\r\n\r\n")
        if b" 200 " in link.recv(100):
            return ""
    return "closed"


@edge("Hosts in a `zk://` address", "more than 32 hosts")
def test_hosts(n):
    with dead_address() as address:
        done = shunt("status", f"zk://{','.join([address] * n)}/c")
    return "" if done.returncode == 3 else done.stderr


@edge("A file that holds a password or token", "limit of 65536")
def test_secret(n, tmp_path):
    (tmp_path / "secret").write_text("x" * n)
    return shunt("user", tmp_path / "users", "u", "--password-file", tmp_path / "secret").stderr
