"""The guard with its state in a file, on a cluster in a real ZooKeeper. tests/routing/peers/ has the API server."""

import concurrent.futures
import hashlib
import json
import os
import signal
import subprocess

import guarding as g
import pytest
import znodes as z
from browser import chromium
from guarding import admit, broker, deletion, eviction, server, standings
from observer import DEADLINE_S, eventually, serve
from openapi import described
from ports import dead_address
from programs import ROOT, SHUNT, SHUNT_TSAN, run
from zookeeper import Relay

QUICK = ("--no-offsets", "--guard-hold", "0s")
LABELLED = {"labels": {"app": "pinot", "component": "server"}}
OVERRIDE = {"annotations": {"shunt.io/unguarded": "the disk is failing"}}


@pytest.fixture
def cluster(zookeeper, tmp_path):
    return zookeeper.cluster(f"/{tmp_path.name}", g.znodes())


@pytest.fixture
def guard(tmp_path):
    """Starts one on a source, or on a directory with these znodes."""

    def started(source, *flags, **options):
        if isinstance(source, dict):
            source = z.write_directory(tmp_path / "cluster", source)
        return serve(source, "--guard", tmp_path / "state", *QUICK, *flags, **options)

    return started


def test_a_partner_waits_until_the_server_has_left_and_is_back(cluster, guard):
    with guard(cluster.url) as daemon:
        assert admit(daemon, "pinot-server-0") == admit(daemon, "pinot-server-0") == ""
        assert admit(daemon, "pinot-server-1") == (
            f"{server(1)} may not stop now: 2 segments of t_OFFLINE would have no replica that serves. "
            f"Waiting for {server(0)}, which is reserved for pod pinot/pinot-server-0 and has not left yet."
        )
        g.stop(cluster, 0)
        assert "has left, and has no session yet" in admit(daemon, deletion("pinot-server-1"))
        g.join(cluster, 0)
        assert "serves 0 of its 2 segments" in admit(daemon, "pinot-server-1")
        cluster.put(g.view())
        assert admit(daemon, "pinot-server-1") == admit(daemon, "pinot-server-2") == ""

        board = described(daemon, "/api/v1/reservations").json
        assert [each["instance"] for each in board["reservations"]] == [server(1), server(2)]
        assert [(each["holder"], each["count"]) for each in board["refusals"]] == [("pod pinot/pinot-server-1", 3)]
        metrics = daemon.metrics()
        assert metrics["shunt_guard_reservations"] == 2
        assert [metrics[f'shunt_guard_decisions_total{{outcome="{it}"}}'] for it in ("allowed", "refused")] == [4, 3]
        assert f"{server(0)} is no longer reserved for pod pinot/pinot-server-0: it is back" in daemon.log()


def test_a_consuming_server_is_reserved_until_it_has_caught_up(cluster, guard):
    cluster.put(z.stream("r_REALTIME", {"r__0__0__x": "CONSUMING"}, [server(0), server(1)]))
    with guard(cluster.url, "--settle", "1h") as daemon:
        assert "r_REALTIME would have no replica that serves and has caught up" in admit(daemon, "pinot-server-1")
    with guard(cluster.url, "--settle", "0s") as daemon:
        assert admit(daemon, "pinot-server-0") == ""
    g.stop(cluster, 0)
    g.join(cluster, 0)
    cluster.put(g.view())
    with guard(cluster.url, "--settle", "1h") as daemon:
        assert "and may still be catching up" in admit(daemon, "pinot-server-1")


def test_a_reservation_survives_a_crash_and_ends_with_its_servers_segments(cluster, guard):
    with guard(cluster.url) as daemon:
        assert admit(daemon, "pinot-server-0") == ""
        daemon.crash()
    with guard(cluster.url) as daemon:
        assert "reserved for pod pinot/pinot-server-0" in admit(daemon, "pinot-server-1")
        g.stop(cluster, 0)
        cluster.put(g.view("IDEALSTATES", without=[0]))
        assert "waiting will not help" in admit(daemon, "pinot-server-1")
        assert standings(daemon) == {}


def test_another_process_or_release_knows_a_stored_session_again(guard, tmp_path):
    """Otherwise it would take the server for restarted."""
    stored = {"holder": "ann", "namespace": "", "pod": "", "podUid": "", "sinceMs": 1, "grantedMs": 1, "hasLeft": False}
    sessions = {server(0): "00000031000007d1", server(2): "00000031000007cf"}
    reservations = [stored | {"instance": name, "session": session} for name, session in sessions.items()]
    (tmp_path / "state").write_text(json.dumps({"version": 1, "reservations": reservations}))
    with guard(g.znodes() | z.sessions(sessions, "1", 1000)) as daemon:
        assert "reserved for ann and has not left yet" in admit(daemon, "pinot-server-1")
        assert admit(daemon, "pinot-server-3") == ""


def test_two_guards_never_both_say_yes_to_partners(cluster, guard):
    with (
        guard(cluster.url, program=SHUNT_TSAN) as first,
        guard(cluster.url) as second,
        concurrent.futures.ThreadPoolExecutor(8) as pool,
    ):
        for _ in range(5):
            pods = [f"pinot-server-{number}" for number in range(4)]
            answers = list(pool.map(admit, [first, second] * 2 + [second, first] * 2, pods * 2))
            allowed = sorted({index % 4 for index, refusal in enumerate(answers) if not refusal})
            assert [number // 2 for number in allowed] == [0, 1], answers
            assert first.metrics()["shunt_guard_state_usable"] == 1
            run("release", first.url, *pods)


def test_a_dry_run_reserves_nothing(guard, tmp_path):
    with guard(g.znodes()) as daemon:
        assert admit(daemon, eviction("pinot-server-0", dryRun=True)) == ""
        assert admit(daemon, eviction("pinot-server-0", object={"deleteOptions": {"dryRun": ["All"]}})) == ""
        assert not (tmp_path / "state").exists()
        assert admit(daemon, "pinot-server-1") == ""
        assert admit(daemon, eviction("pinot-server-0", dryRun=True))


def test_the_last_broker_and_a_single_replica_follow_the_policy(guard, tmp_path):
    znodes = g.znodes() | z.table("one_OFFLINE", {"only": 19000}, [server(2)])
    with guard(znodes) as daemon:
        assert admit(daemon, "pinot-broker-0") == ""
        assert f"t_OFFLINE would have no broker. Waiting for {broker(0)}" in admit(daemon, "pinot-broker-1")
        refusal = admit(daemon, "pinot-server-2")
        assert "1 segment of one_OFFLINE" in refusal and "waiting will not help" in refusal
    for flags in (["--ignore-single-replica"], ["--exclude-table", "one", "--exclude-table", "deleted"]):
        with guard(znodes, *flags) as daemon:
            assert admit(daemon, "pinot-server-2") == "" and admit(daemon, "pinot-broker-1")
    with guard(znodes, "--min-replicas", "2") as daemon:
        assert "fewer than 2 replicas" in admit(daemon, "pinot-server-0")


def test_the_only_broker_stops_only_if_the_policy_says_so(guard):
    znodes = z.small() | z.alive(z.small()) | z.instances(["Broker_a_1"])
    request = deletion("b", {"annotations": {"shunt.io/instance": "Broker_a_1"}}) | {"name": "gateway-0"}
    with guard(znodes) as daemon:
        assert "There is no other" in admit(daemon, request)
    with guard(znodes, "--ignore-single-replica") as daemon:
        assert admit(daemon, request) == ""


def test_pods_are_matched_by_name_address_or_annotation(guard):
    names = ["Server_short-0_8098", "Server_127.0.0.9_8098", "custom", server(0)]
    znodes = z.instances(names)
    for number, name in enumerate(names):
        znodes |= z.table(f"t{number}_OFFLINE", {"s": 19000}, [name])
    at_address = {"status": {"podIP": "127.0.0.9"}}
    with guard(znodes) as daemon:
        assert "t0_OFFLINE" in admit(daemon, "short-0")
        assert "t1_OFFLINE" in admit(daemon, deletion("any", **at_address))
        assert "t2_OFFLINE" in admit(daemon, deletion("any", {"annotations": {"shunt.io/instance": "other, custom"}}))
        assert "t3_OFFLINE" in admit(daemon, "pinot-server-0")
        for stranger in ("short", "127", "pinot-server-01", eviction("pinot-server-0", "staging")):
            assert admit(daemon, stranger) == ""
        assert admit(daemon, deletion("agent", spec={"hostNetwork": True}, **at_address)) == ""
        reply = daemon.ask("/admission", "POST", json.dumps({"request": deletion("new-0", LABELLED)})).json["response"]
        assert reply["allowed"] and "shunt.io/instance" in reply["warnings"][0] and "new-0" in daemon.log()
    with guard(znodes, "--guard-namespace", "pinot") as daemon:
        assert admit(daemon, "short-0") and admit(daemon, eviction("short-0", "staging")) == ""


def test_a_stale_view_refuses_only_what_could_lose_rows(zookeeper, cluster, guard):
    g.stop(cluster, 3)
    with Relay(zookeeper) as relay:
        url = cluster.url.replace(zookeeper.address, relay.address)
        with guard(url, "--zk-session-timeout", "2s") as daemon:
            relay.open = False
            for pod in ("pinot-server-0", "pinot-broker-0"):
                assert "the view is stale" in admit(daemon, pod)
            eventually(lambda: daemon.ask("/api/v1/view").json["stale"], True)
            is_ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
            assert "the view is stale" in admit(daemon, deletion("pinot-server-3", **is_ready))
            assert "the view is stale" in admit(daemon, deletion("new-0", LABELLED, **is_ready))
            assert admit(daemon, deletion("pinot-server-0", {"annotations": {"shunt.io/unguarded": "false"}}))
            for request in (
                "kafka-0",
                "pinot-controller-0",
                deletion("pinot-server-0", {"labels": {"app.kubernetes.io/name": "shunt"}}),
                deletion("pinot-server-0", {"deletionTimestamp": "2026-01-01T00:00:00Z"}),
                deletion("pinot-server-0", status={"phase": "Failed"}),
                deletion("pinot-server-0", user="system:serviceaccount:kube-system:namespace-controller"),
                deletion("pinot-server-0", user="system:kube-controller-manager") | {"name": ""},
                eviction("pinot-server-0", operation="UPDATE", subResource=None),
            ):
                assert admit(daemon, request) == ""
            assert standings(daemon) == {}
            assert admit(daemon, deletion("pinot-server-0", user="system:kube-controller-manager"))
            assert admit(daemon, "pinot-server-3") == admit(daemon, deletion("pinot-server-0", OVERRIDE)) == ""
            assert set(standings(daemon)) == {server(0), server(3)}
            assert "'ann'" in daemon.log() and "shunt.io/unguarded=the disk is failing" in daemon.log()


def test_without_a_controller_only_a_dead_server_may_go(cluster, guard):
    cluster.delete(["CONTROLLER/LEADER", f"LIVEINSTANCES/{server(0)}"])
    with guard(cluster.url) as daemon:
        assert "no controller leads" in admit(daemon, "pinot-server-2")
        assert admit(daemon, "pinot-server-0") == ""


def test_no_yes_without_a_stored_reservation(guard, tmp_path):
    state = tmp_path / "state"
    with guard(g.znodes()) as daemon:
        (tmp_path / "state.new").mkdir()
        assert "cannot use its reservations" in admit(daemon, "pinot-server-0")
        assert admit(daemon, "kafka-0") == admit(daemon, deletion("pinot-server-0", OVERRIDE)) == ""
        assert daemon.metrics()["shunt_guard_state_usable"] == 0 and standings(daemon) == {}
        (tmp_path / "state.new").rmdir()
        assert admit(daemon, "pinot-server-0") == ""
        state.write_bytes(state.read_bytes()[:-9])
        assert f"{state}: line 1" in admit(daemon, "pinot-server-2")
        assert "may be out of date" in run("reservations", daemon.url, expect=3).stderr
    for text, says in ((None, "line 1"), ('{"version":2}', "a later release"), ("\0" * 9, "state"), ("[]", "expected")):
        if text is not None:
            state.write_text(text)
        done = run("serve", tmp_path / "cluster", "--guard", state, "--listen", "127.0.0.1:0", expect=2)
        assert says in done.stderr


def test_only_the_api_server_and_holders_of_the_token_can_reserve(guard, tmp_path):
    (tmp_path / "token").write_text("secret\n")
    key = hashlib.sha256(b"admission:secret").hexdigest()
    body = json.dumps({"request": eviction("pinot-server-0")})
    with guard(g.znodes(), "--token-file", tmp_path / "token") as daemon:
        for path in ("/admission", "/admission/secret", f"/admission/{key[:-1]}", "/api/v1/reservations"):
            assert daemon.ask(path, "POST", body).status == 401
        assert daemon.ask("/api/v1/reservations/release", "POST", body, Authorization=f"Bearer {key}").status == 401
        assert "--guard-token-file" in run("reservations", daemon.url, expect=3).stderr
        assert "Nothing is reserved" in run("reservations", daemon.url, "--guard-token-file", tmp_path / "token").stdout
        assert admit(daemon, "pinot-server-0", f"/admission/{key}?timeout=10s") == ""
        assert admit(daemon, "pinot-server-1", Authorization="Bearer secret")
    with guard(g.znodes()) as daemon:
        assert daemon.ask("/admission", "POST", body, Origin="http://localhost").status == 403


def test_bad_requests_and_flags_are_named(guard, tmp_path):
    with guard(g.znodes()) as daemon:
        for body, says in (("", "not JSON"), ("{}", "request.uid"), (json.dumps({"request": eviction("")}), "no pod")):
            reply = daemon.ask("/admission", "POST", body)
            assert reply.status == 400 and says in reply.json["error"]
        for call, says in (
            ({"servers": ["pinot-server-0"]}, "holder"),
            ({"servers": [], "holder": "ann"}, "at least one"),
            ({"servers": [server(0)[1:]], "holder": "ann"}, f"did you mean '{server(0)}'"),
            ({"servers": ["pinot-server-0"], "holder": "ann", "minReplica": 2}, "minReplica"),
            ({"servers": ["pinot-server-0"], "holder": "ann", "excludeTables": ["u"]}, "table"),
        ):
            reply = described(daemon, "/api/v1/reservations", "POST", json.dumps(call))
            assert reply.status == 400 and says in reply.json["error"]
        assert standings(daemon) == {}
    source, state = tmp_path / "cluster", tmp_path / "state"
    for flags, code, says in (
        (["--min-replicas", "2"], 2, "it goes with --guard"),
        (["--guard", state, "--table", "t"], 2, "every table"),
        (["--guard", state, "--allow-unauthenticated"], 2, "--token-file"),
        (["--guard", tmp_path / "missing/state"], 3, "No such file"),
        (["--guard", "configmap:a/b"], 2, "needs --kube-api"),
    ):
        assert says in run("serve", source, "--listen", "127.0.0.1:0", *flags, expect=code, env={}).stderr
    with dead_address() as address:
        flags = ["serve", source, "--listen", "127.0.0.1:0", "--kube-api", f"http://{address}", "--guard"]
        assert "NAMESPACE/NAME" in run(*flags, "configmap:a", expect=2).stderr
        assert "refused" in run(*flags, "configmap:a/b", expect=3).stderr
        assert "Safe" not in run("drain", source, server(0), "--reserve", f"http://{address}", expect=3).stdout
    with serve(source) as daemon:
        for command in (["reservations", daemon.url], ["drain", source, server(0), "--reserve", daemon.url]):
            assert "without --guard" in run(*command, expect=2).stderr


def test_people_and_pods_share_the_lock(cluster, guard):
    with guard(cluster.url) as daemon:

        def drain(pod, holder, *flags, expect=0):
            flags = ("--no-offsets", "--reserve", daemon.url, "--holder", holder, *flags)
            return run("drain", cluster.url, pod, *flags, expect=expect).stdout

        said = drain("pinot-server-0", "ann")
        assert "Reserved for ann" in said and "Nothing is reserved" not in said
        assert drain("pinot-server-1", "bob", expect=1).startswith("Not reserved: ")
        assert "reserved already, for ann" in drain("pinot-server-0", "bob", expect=1)
        answer = json.loads(drain("pinot-server-1", "bob", "--json", "--wait", "--timeout", "0s", expect=1))
        assert not answer["safe"] and not answer["reserved"]
        assert "reserved for ann" in admit(daemon, "pinot-server-1")
        assert admit(daemon, deletion("pinot-server-0")) == ""
        listed = run("reservations", daemon.url).stdout
        assert "has not left yet" in listed and "bob" in listed

        command = [SHUNT, "drain", cluster.url, "pinot-server-1", "--no-offsets", "--wait", "--reserve", daemon.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as waiting:
            try:
                assert "waiting for the guard" in waiting.stderr.readline()
                assert "Nothing was released" in run("release", daemon.url, "pinot-server-0", "--holder", "bob").stdout
                assert run("release", daemon.url, "pinot-server-0").stdout == f"Released {server(0)}\n" * 2
                assert waiting.wait(DEADLINE_S) == 0 and list(standings(daemon)) == [server(1)]
            finally:
                waiting.kill()


def test_the_rolling_restart_script_holds_each_wave(cluster, guard, tmp_path):
    restart = tmp_path / "restart"
    restart.write_text('#!/bin/sh\necho "restart $*"\nread -r _\n')
    restart.chmod(0o755)
    env = {**os.environ, "PATH": f"{SHUNT.parent}:{os.environ['PATH']}"}
    with guard(cluster.url) as daemon:
        command = [ROOT / "examples/rolling-restart", cluster.url, restart, "--reserve", daemon.url, "--no-offsets"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, text=True, env=env, start_new_session=True, **pipes) as script:
            try:
                for numbers, partner in (((0, 2), "pinot-server-1"), ((1, 3), "pinot-server-0")):
                    wave = next(line for line in script.stdout if line.startswith("restart ")).split()[1:]
                    assert sorted(standings(daemon)) == wave == [server(number) for number in numbers]
                    assert "reserved for rolling-restart" in admit(daemon, partner)
                    cluster.delete([f"LIVEINSTANCES/{name}" for name in wave])
                    print(file=script.stdin, flush=True)
                    assert any("waiting until the servers are back" in line for line in script.stderr)
                    cluster.put(z.sessions(wave, "2"))
                assert script.wait(DEADLINE_S) == 0 and standings(daemon) == {}
            finally:
                if script.poll() is None:
                    os.killpg(script.pid, signal.SIGKILL)


def test_the_console_shows_reservations_and_refusals(guard, tmp_path):
    holder = "<img src=x onerror=document.title=1>"
    with guard(g.znodes()) as daemon, chromium() as browser:
        call = json.dumps({"servers": ["pinot-server-0"], "holder": holder})
        assert described(daemon, "/api/v1/reservations", "POST", call).json == {"instances": [server(0)]}
        assert admit(daemon, "pinot-server-1")
        browser.open(f"{daemon.url}/#/guard")
        for text in (server(0), holder, "It has not left yet."):
            browser.sees(text, "#reservations")
        browser.sees("2 segments of t_OFFLINE would have no replica", "#refusals")
        browser.check_layout("guard")
        with serve(tmp_path / "cluster") as plain:
            browser.open(f"{plain.url}/#/guard")
            browser.sees("This daemon guards nothing")
