"""Verdicts weigh sessions, the controller, brokers and consumption; routes and Pinot's gauges do not."""

import contextlib
import http.server
import json
import subprocess
import threading
import time

import pytest
import znodes as z
from observer import DEADLINE_S, eventually, serve
from openapi import described
from ports import dead_address
from programs import SHUNT, SHUNT_TSAN, run

A, B, C = z.SERVERS
T, R = "t_OFFLINE", "r_REALTIME"
NOW = 20000 * z.DAY_MS
OLD, NEWEST = "r__0__0__20240101T0000Z", "r__0__1__20240101T0000Z"
LEADER = "CONTROLLER/LEADER"


def running(**more):
    znodes = z.small() | z.stream(R, {OLD: "ONLINE", NEWEST: "CONSUMING"}) | more
    return znodes | z.alive(znodes)


def without(znodes, *paths):
    return {path: znode for path, znode in znodes.items() if path not in paths}


def live(*servers):
    return [f"LIVEINSTANCES/{server}" for server in servers]


def ideal(znodes, table, **fields):
    znodes[f"IDEALSTATES/{table}"] = znodes[f"IDEALSTATES/{table}"] | {"simpleFields": fields}
    return znodes


def ask(*arguments, expect=0, **options):
    return json.loads(run(*arguments, "--json", expect=expect, **options).stdout)


@pytest.fixture
def save(tmp_path):
    def write(znodes):
        (tmp_path / "CONTROLLER").mkdir(exist_ok=True)
        return z.write_directory(tmp_path, znodes), "--at", NOW

    return write


def young(znodes):
    """The segments of t were pushed a second ago, and no server has them yet."""
    for segment in ("s1", "s2", "s3"):
        znodes |= z.metadata(T, segment, 19001, **{"segment.push.time": str(NOW - 1000)})
    return znodes | z.assignment("EXTERNALVIEW", T, [])


def stopped(**later):
    return running(**z.stream(R, {OLD: "ONLINE", NEWEST: "OFFLINE", **later}))


def hybrid():
    return running(**z.stream("t_REALTIME", {"t__0__0__20240101T0000Z": "CONSUMING"}))


PAUSED = json.dumps({"paused": True, "reasonCode": "ADMINISTRATIVE"})
NEXT = "r__0__2__20240101T0000Z"
HEALTH = {
    "all is well": (running, T, "healthy"),
    "one of two servers has just died": (lambda: without(running(), *live(A)), T, "at-risk"),
    "and no controller takes it out": (lambda: without(running(), *live(A), LEADER), T, "dead-server"),
    "both have died": (lambda: without(running(), *live(A, B)), T, "unavailable"),
    "no leader, and nobody has died": (lambda: without(running(), LEADER), T, "healthy"),
    "young segments that are loading": (lambda: young(running()), T, "healthy"),
    "loading on the one live server": (lambda: without(young(running()), *live(A)), T, "degraded"),
    "young segments on dead servers": (lambda: without(young(running()), *live(A, B)), T, "unavailable"),
    "young segments on disabled servers": (
        lambda: young(running()) | z.instances([A, B], HELIX_ENABLED="false"),
        T,
        "unavailable",
    ),
    "a dead broker": (lambda: without(running(), *live("Broker_a_1")), T, "no-broker"),
    "no broker": (lambda: running() | {"EXTERNALVIEW/brokerResource": z.record("brokerResource")}, T, "no-broker"),
    "unreadable brokers": (lambda: running() | {"EXTERNALVIEW/brokerResource": b"{"}, T, "stale"),
    "no ideal state": (lambda: without(running(), f"IDEALSTATES/{T}"), T, "not-routed"),
    "a stopped partition": (stopped, R, "not-consuming"),
    "that has gone on": (lambda: stopped(**{NEXT: "CONSUMING"}), R, "healthy"),
    "that has gone on and ended": (lambda: stopped(**{NEXT: "ONLINE"}), R, "healthy"),
    "in a paused table": (lambda: ideal(stopped(), R, pauseState=PAUSED), R, "paused"),
    "paused by an older release": (lambda: ideal(stopped(), R, isTablePaused="true"), R, "paused"),
    "and resumed by a newer": (
        lambda: ideal(stopped(), R, pauseState='{"paused":false}', isTablePaused="true"),
        R,
        "not-consuming",
    ),
    "a disabled table": (lambda: ideal(without(running(), *live(A, B)), T, HELIX_ENABLED="false"), T, "disabled"),
    "the other half is disabled": (lambda: ideal(hybrid(), "t_REALTIME", HELIX_ENABLED="false"), T, "half-disabled"),
    "this half is disabled": (lambda: ideal(hybrid(), T, HELIX_ENABLED="false"), T, "half-disabled"),
    "both are": (
        lambda: ideal(ideal(hybrid(), T, HELIX_ENABLED="false"), "t_REALTIME", HELIX_ENABLED="false"),
        T,
        "disabled",
    ),
    "a restarted consumer": (lambda: running() | z.sessions([A], start_ms=NOW - 1000), R, "settling"),
    "a restarted server that consumes nothing": (
        lambda: running() | z.sessions([A], start_ms=NOW - 1000),
        T,
        "healthy",
    ),
}


@pytest.mark.parametrize("case", HEALTH)
def test_health(save, case):
    znodes, table, health = HEALTH[case]
    source, whole = save(znodes()), health in ("healthy", "at-risk", "degraded", "settling", "paused", "disabled")
    status = ask("status", *source, table, "--check", expect=int(not whole))
    assert (status["health"], status["whole"], status["problems"] == []) == (health, whole, whole)
    assert health.replace("-", " ") in run("explain", *source, table).stdout.split("\n")[0]


def test_routes_and_pinots_gauges_go_by_the_external_view(save):
    source = save(without(running(), *live(A, B)))
    assert ask("status", *source, T)["unavailableSegments"] == 0
    assert z.routed(ask("route", *source, "SELECT * FROM t")) == ["s1", "s2", "s3"]
    assert f"without a session: {A}, {B}" in run("status", *source, T).stdout
    assert "its server has no session" in run("explain", *source, T, "s1").stdout


def test_a_route_says_that_half_is_disabled(save):
    source = save(ideal(hybrid(), "t_REALTIME", HELIX_ENABLED="false"))
    assert ask("route", *source, "SELECT * FROM t")["disabledTables"] == ["t_REALTIME"]
    assert "t_REALTIME is disabled, so the answer misses its rows" in run("route", *source, "SELECT * FROM t").stdout
    assert "disabledTables" not in ask("route", *source, "SELECT * FROM t_OFFLINE")


def test_a_dead_server_is_no_spare_and_is_not_back(save):
    source = save(without(running(), *live(B)))
    assert ask("drain", *source, A, expect=1)["unavailable"] == 5
    assert ask("drain", *source, B)["tables"] == []
    assert "has no session" in run("drain", *source, B, "--wait-back", expect=1).stdout
    (held,) = ask("restart-plan", *source, expect=1)["held"]
    assert (held["server"], held["kind"]) == (A, "others-down")
    assert ask("restart-plan", *source, *held["flags"].split())["held"] == []


@pytest.mark.parametrize(
    ("znodes", "says"),
    [(without(running(), LEADER), "no controller leads"), (running() | {"CONTROLLER/PAUSE": b""}, "is paused")],
)
def test_without_a_working_controller_nothing_can_be_told(save, znodes, says):
    for question in (["drain", C], ["drain", C, "--wait-back"], ["restart-plan"]):
        assert says in ask(question[0], *save(znodes), *question[1:], expect=1)["staleCause"]


def test_a_restarted_consumer_is_a_spare_once_it_has_settled(save):
    directory, *_ = save(running() | z.sessions([A, C], start_ms=1) | z.sessions([B], start_ms=NOW))
    early, late = (directory, "--at", NOW + 299_999), (directory, "--at", NOW + 300_000)
    drain = ask("drain", *early, A, expect=1)
    assert drain["tables"][0]["notCaughtUp"]["names"] == [NEWEST] and drain["catchUp"]["settling"] == [B]
    assert "have not caught up" in run("drain", *early, A, expect=1).stdout
    assert "settling time ends in 1 s" in run("drain", *early, B, "--wait-back", expect=1).stdout
    assert [held["kind"] for held in ask("restart-plan", *early, expect=1)["held"]] == ["others-behind"]
    for allowed in ([B], [A, "--exclude-table", "r"], [A, "--settle", "1m"], [A, "--settle", "0s"]):
        assert ask("drain", *early, *allowed)["safe"]
    assert f"since the settling time has passed: {B}" in run("drain", *late, A).stdout
    assert ask("drain", *late, B, "--wait-back")["catchUp"]["bySettlingTime"] == [B]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--exclude-table", "tt"], "did you mean 't'?"),
        (["--session-timeout", "5s"], "goes with --wait-back"),
        (["--controller", "http://127.0.0.1:1"], "for a live cluster"),
        (["--ca-file", "ca.pem"], "goes with --controller"),
    ],
)
def test_bad_flags(save, flags, says):
    assert says in run("drain", *save(running()), A, *flags, expect=2).stderr


# A real ZooKeeper


@contextlib.contextmanager
def waiting(*arguments, program=SHUNT):
    """A wait that has said that it waits."""
    command = [program, "drain", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "waiting until" in process.stderr.readline()
            yield process
        finally:
            process.kill()


def test_a_killed_server_is_back_only_in_a_new_session(make):
    cluster = make(running())
    patient = (cluster.url, A, "--wait-back", "--settle", "0s", "--session-timeout", "1h")
    (server,) = ask("drain", *patient, "--timeout", "1s", expect=1)["servers"]
    assert server["missing"] == 0 and "killed process" in server["notReady"]
    with waiting(*patient) as process:
        cluster.delete(live(A))
        cluster.put(z.sessions([A], "2"))
        assert process.wait(DEADLINE_S) == 0

    began = time.monotonic()
    run("drain", cluster.url, A, "--wait-back", "--settle", "0s", "--session-timeout", "1s")
    assert time.monotonic() - began > 1


def test_a_dump_has_the_start_of_each_session(make, tmp_path):
    run("dump", make(running()).url, tmp_path / "dump")
    assert ask("drain", tmp_path / "dump", A, expect=1)["catchUp"]["settling"] == [B]
    assert ask("drain", tmp_path / "dump", A, "--at", int(time.time() + 3600) * 1000)["safe"]


def test_the_daemon_follows_liveness_and_logs_each_verdict(make):
    cluster = make(running())
    with serve(cluster.url, "--settle", "0s") as daemon:
        since = int(time.time() * 1000)
        assert described(daemon, f"/api/v1/servers?server={A}").json["back"]
        assert not described(daemon, f"/api/v1/servers?server={A}&since={since}&sessionTimeoutMs=3600000").json["back"]
        daemon.ask(f"/console/data/table?table={T}")  # it has seen the table healthy
        cluster.delete([LEADER, *live(A)])
        eventually(lambda: "table t_OFFLINE: dead server (was " in daemon.log(), True)
        assert "no controller leads" in daemon.log()
        assert described(daemon, "/api/v1/tables").json["controller"]["leader"] is None
        metrics, labels = daemon.metrics(), 'database="",table="r",table_type="REALTIME"'
        assert [metrics[f'shunt_server_live{{server="{server}"}}'] for server in (A, B)] == [0, 1]
        assert metrics["shunt_controller_leader"] == 0 and metrics['shunt_broker_live{broker="Broker_a_1"}'] == 1
        assert metrics[f'shunt_partition_consuming_replicas{{{labels},partition="0"}}'] == 1
        assert metrics[f'shunt_table_problem{{{labels},problem="dead-server"}}'] == 1
        cluster.put({LEADER: z.record("leader")} | z.sessions([A], "2"))
        eventually(lambda: "table t_OFFLINE: healthy (was " in daemon.log(), True)
        assert described(daemon, f"/api/v1/servers?server={A}&since={since}&sessionTimeoutMs=3600000").json["back"]


class Controller(http.server.BaseHTTPRequestHandler):
    """Gives offsets that a test can hold still, as no real server does. tests/routing/peers asks a real controller."""

    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        replicas = [
            {
                "serverName": server,
                "partitionOffsetInfo": {
                    "currentOffsetsMap": {"0": str(offset)},
                    "latestUpstreamOffsetMap": {"0": "100"},
                },
            }
            for server, offset in self.server.offsets.items()
        ]
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps({"_segmentToConsumingInfoMap": {NEWEST: replicas}}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def controller():
    with http.server.HTTPServer(("127.0.0.1", 0), Controller) as server:
        server.offsets, server.status, server.asked = {A: 100, B: 7}, 200, []
        server.leader = {LEADER: z.record(f"127.0.0.1_{server.server_port}")}
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def test_offsets_outrank_the_settling_time(make, controller):
    url = make(running() | controller.leader).url
    assert ask("drain", url, A, "--settle", "0s", expect=1)["catchUp"]["behind"] == [B]
    assert controller.asked[0] == (f"/tables/{R}/consumingSegmentsInfo", None)
    with serve(url, program=SHUNT_TSAN) as daemon, waiting(url, A, "--wait", program=SHUNT_TSAN) as process:
        eventually(lambda: daemon.ask(f"/api/v1/tables/{R}").json["health"], "behind")
        assert process.poll() is None
        controller.offsets = {A: 100, B: 100}
        assert process.wait(DEADLINE_S) == 0 and json.load(process.stdout)["catchUp"]["byOffsets"] == [B]
        eventually(lambda: daemon.ask(f"/api/v1/tables/{R}").json["health"], "healthy")


def test_offsets_come_from_the_first_controller_that_answers(make, controller):
    url = make(running()).url
    with dead_address() as dead:
        flags = ("--controller", f"http://{dead},127.0.0.1:{controller.server_port}", "--settle", "0s")
        assert ask("drain", url, A, *flags, expect=1)["catchUp"]["behind"] == [B]
        controller.status = 401
        assert "answers 401" in ask("drain", url, A, *flags[:2], expect=1)["catchUp"]["offsetsFault"]


def test_the_doctor_names_a_server_that_is_behind(make, controller):
    (finding,) = [
        each
        for each in ask("doctor", make(running() | controller.leader).url, expect=1)["findings"]
        if each["kind"] == "behind"
    ]
    assert (finding["subject"], finding["tables"]) == (B, [R]) and finding["action"].endswith(f"{B} --wait-back")


def test_offsets_that_cannot_be_had_leave_the_settling_time(make, controller, tmp_path):
    url = make(running() | controller.leader).url
    controller.status = 401
    assert "answers 401; give --controller" in run("drain", url, A, expect=1).stdout
    controller.status, controller.offsets = 200, {}
    assert "no server gave it a numeric offset" in ask("drain", url, A, "--settle", "0s")["catchUp"]["offsetsFault"]

    controller.offsets = {A: 100, B: 100}
    (tmp_path / "login").write_text("Basic abc\n")
    run(
        "drain", url, A, "--controller", f"http://127.0.0.1:{controller.server_port}", "--auth-file", tmp_path / "login"
    )
    assert controller.asked[-1][1] == "Basic abc"

    controller.asked.clear()
    run("dump", url, tmp_path / "dump")
    for source in ([url, "--no-offsets"], [tmp_path / "dump"]):
        run("drain", *source, A, expect=1)
    assert controller.asked == []
