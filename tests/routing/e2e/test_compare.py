"""What `shunt compare` makes of each kind of difference. `shunt serve` on another state stands in for the broker, whose
debug routes it has; tests/routing/peers/test_pinot_cluster.py asks a real one."""

import contextlib
import json
import signal
import ssl
import subprocess

import pytest
import znodes as z
from certificates import self_signed
from observer import DEADLINE_S, eventually, serve
from ports import dead_address
from programs import ROOT, SHUNT, run
from zookeeper import ZooKeeper

T = "t_OFFLINE"
A, B, C = z.SERVERS
ALL = ["s1", "s2", "s3"]


def placed(segments, servers=(A, B)):
    return z.assignment("IDEALSTATES", T, segments, servers) | z.assignment("EXTERNALVIEW", T, segments, servers)


def hybrid(day):
    return z.table("t_REALTIME", {"r": 19000}) | z.metadata(T, "s3", day)


@pytest.fixture
def pair(tmp_path):
    """Gives the cluster's directory and the broker, each the small cluster with some changes."""
    with contextlib.ExitStack() as stack:

        def make(ours, theirs, *flags, **options):
            broker = z.write_directory(tmp_path / "broker", z.small() | theirs)
            daemon = stack.enter_context(serve(broker, *flags, **options))
            return z.write_directory(tmp_path / "cluster", z.small() | ours), daemon

        yield make


@pytest.mark.parametrize("cluster", ["pinot-healthy", "pinot-server-stopped", "pinot-draining"])
def test_other_picks_are_no_difference(cluster):
    source = (ROOT / "tests/cases/clusters" / cluster, "--at", 1798178496001)
    with serve(*source) as broker:
        broker.ask("/debug/routingTable/orders")
        done = run("compare", *source, broker.url, "--query", "SELECT * FROM events_OFFLINE WHERE userId = 7")
    assert done.stdout == "Compared 7 tables and 1 query: no difference\n"


NEW = z.metadata(T, "s4", 19004, **{"segment.creation.time": str(10**15)}) | z.assignment(
    "IDEALSTATES", T, [*ALL, "s4"]
)
DIFFERENCES = {
    "not-routed": (z.table("u_OFFLINE", {"s1": 1}), {}, []),
    "missing-segments": ({}, placed(["s1", "s3"]), ["s2"]),
    "extra-segments": (placed(["s1"]), {}, ["s2", "s3"]),
    "wrong-server": (placed(["s1"], [A]), placed(["s1"]), [f"s1 on {B}"]),
    "unused-server": (placed(ALL, [A, B, C]), {}, [C]),
    "disabled-server": (z.instances([B], queriesDisabled="true"), {}, [B]),
    "still-new": (z.assignment("IDEALSTATES", T, [*ALL, "s4"]), NEW, ["s4"]),
    "time-boundary": (hybrid(19005), hybrid(19004), ["19003 at the broker, 19004 here"]),
    "boundary-ahead": (hybrid(19004), hybrid(19005), ["19004 at the broker, 19003 here"]),
    "error": (
        z.config("u_OFFLINE"),
        z.table("u_OFFLINE", {"s1": 1}),
        ["shunt: u_OFFLINE has no routing: it has no ideal state"],
    ),
    "stale": ({f"EXTERNALVIEW/{T}": b"{"}, {}, [f"EXTERNALVIEW/{T}"]),
}


@pytest.mark.parametrize("kind", DIFFERENCES)
def test_a_difference_is_named(pair, kind):
    ours, theirs, examples = DIFFERENCES[kind]
    source, broker = pair(ours, theirs)
    (found,) = json.loads(run("compare", source, broker.url, "--settle", 0, "--json", expect=1).stdout)["differences"]
    assert (found["kind"], found["examples"], found["count"]) == (kind, examples, len(examples))
    assert (found["knownQuirk"] is not None) == (kind in ("disabled-server", "still-new", "boundary-ahead"))
    assert f"`{kind}`" in (ROOT / "docs/routing/commands.md").read_text()


def test_a_query_shows_pruning_on_old_metadata(pair):
    source, broker = pair(z.metadata(T, "s1", 19003), {})
    run("compare", source, broker.url)
    query = f"SELECT * FROM {T} WHERE day = 19003"
    lines = run("compare", source, broker.url, "--settle", "300ms", "--query", query, expect=1).stdout.splitlines()
    assert lines[0].startswith(f"{T}: over-pruned") and lines[1:3] == [f"  for {query}", "  s1"]
    assert lines[-1] == "Compared 1 table and 1 query: 1 differs"
    plain = run("compare", source, broker.url, "--settle", "0", "--query", query.replace(T, "t"), expect=1)
    assert plain.stdout.startswith(f"{T}: over-pruned")
    assert "no table 'nope'" in run("compare", source, broker.url, "--query", "SELECT * FROM nope", expect=2).stderr


def test_the_tables_of_other_brokers_are_skipped(pair):
    tenants = z.record("brokerResource", maps={T: {"Broker_x_1": "ONLINE"}, "u_OFFLINE": {"Broker_y_1": "ONLINE"}})
    source, broker = pair(z.table("u_OFFLINE", {"s1": 1}) | {"IDEALSTATES/brokerResource": tenants}, {})
    assert "1 table, and skipped 1 of other brokers: no difference" in run("compare", source, broker.url).stdout
    assert "routes none of these" in run("compare", source, broker.url, "--table", "u", expect=2).stderr


def test_a_change_in_flight_is_no_difference(pair, tmp_path):
    _, broker = pair({}, {})
    with ZooKeeper(tmp_path) as server:
        cluster = server.cluster("/Pinot", z.small() | placed(["s1"]))
        with subprocess.Popen([SHUNT, "compare", cluster.url, broker.url, "--settle", "2m"]) as process:
            try:
                # The time boundary, which is not there, is the last thing asked about a table.
                eventually(lambda: broker.metrics()['shunt_http_answers_total{code="4xx"}'] > 0, True)
                cluster.put(placed(ALL))
                assert process.wait(DEADLINE_S) == 0
            finally:
                process.kill()


def test_a_broker_may_be_slower_than_the_zookeeper_session(pair, tmp_path):
    _, broker = pair({}, {})
    with ZooKeeper(tmp_path) as server:
        cluster = server.cluster("/Pinot", z.small())
        broker.process.send_signal(signal.SIGSTOP)
        query = ("--query", f"SELECT * FROM {T}")
        with subprocess.Popen(
            [SHUNT, "compare", cluster.url, broker.url, *query, "--zk-session-timeout=2s"]
        ) as process:
            try:
                eventually(lambda: "Expiring session" in server.log.read_text(), True)
                broker.process.send_signal(signal.SIGCONT)
                assert process.wait(DEADLINE_S) == 0
            finally:
                process.kill()


def test_https_and_an_authorization_header(pair, tmp_path):
    certificate, key = self_signed(tmp_path)
    (tmp_path / "token").write_text("s3cret")
    flags = ("--token-file", tmp_path / "token", "--tls-cert", certificate, "--tls-key", key)
    source, broker = pair({}, {}, *flags, tls=ssl.create_default_context(cafile=certificate))
    trusting = ("compare", source, "--ca-file", certificate)
    for header in ("Bearer s3cret\n", "Authorization: Bearer s3cret\r\n"):
        (tmp_path / "header").write_text(header)
        run(*trusting, broker.url, "--auth-file", tmp_path / "header")
    assert "check --auth-file" in run(*trusting, broker.url, expect=3).stderr
    assert "certificate is refused" in run("compare", source, broker.url, expect=3).stderr
    assert "host name 'localhost'" in run(*trusting, f"https://localhost:{broker.port}", expect=3).stderr
    assert "https://?" in run(*trusting, f"http://127.0.0.1:{broker.port}", expect=3).stderr


def test_no_broker_is_not_agreement(pair):
    source, broker = pair({}, {})
    with dead_address() as dead:
        assert "Connection refused" in run("compare", source, dead, expect=3).stderr
    assert "is the URL that of a Pinot broker?" in run("compare", source, f"{broker.url}/else", expect=3).stderr
    assert "TLS failed" in run("compare", source, f"https://127.0.0.1:{broker.port}", expect=3, timeout=100).stderr
    assert "hunter2" not in run("compare", source, f"http://me:hunter2@127.0.0.1:{broker.port}", expect=2).stderr
