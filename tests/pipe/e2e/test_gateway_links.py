"""The IoTDB sink on a poor link, and who may connect."""

import contextlib
import json
import resource
import select
import ssl
import threading
import time

import pytest
import wire
from certificates import self_signed
from gateway import Gateway, create_pipe, file_pipe, series
from iotdb.utils.IoTDBConstants import TSDataType
from observer import eventually
from ports import dead_address
from programs import SHUNT_RELEASE, run
from test_gateway_clients import NAMES, TYPES, VALUES
from users import basic, users_line


def insert(gateway, *frames):
    with wire.Connection(gateway.rpc_port) as client:
        assert [client.call(frame) for frame in frames] == [200] * len(frames), client.message


def fails_with(gateway, name, text):
    eventually(lambda: text if text in (said := gateway.pipe(name)["ExceptionMessage"]) else said, text)


@pytest.fixture
def target(tmp_path):
    with Gateway(tmp_path / "target", pipes=[file_pipe("p")]) as target:
        yield target


def test_a_lost_connection_fails_over_and_sends_the_window_again(tmp_path, target):
    with dead_address() as dead, Gateway(tmp_path / "first", "--sync", "interval") as first:
        sink = {"node-urls": f"{dead},{first.address},{target.address}", "resend.bytes": 100_000}
        with Gateway(tmp_path / "data", pipes=[create_pipe("up", {**sink, "batch.size-bytes": 1})]) as gateway:
            insert(gateway, *(wire.tablet("root.a.d", 1000 * i, 1000) for i in range(30)))  # 16 kB each
            gateway.drain("up")
            assert first.count("accepted_points_total") == 30_000
            first.kill()
            eventually(lambda: series(target.rows("p"), "root.a.d")[-1:], [29_999])  # with no new row to prompt it
            times = series(target.rows("p"), "root.a.d")
            assert times == [*range(times[0], 30_000)] and 100_000 <= 16 * len(times) <= 160_000
            assert gateway.pipe("up")["DeliveredPoints"] == "30000"


def test_rows_and_tablets_share_batches_and_each_device_keeps_its_order(tmp_path, target):
    with wire.Relay(target.rpc_port) as relay:
        pipes = [create_pipe("up", {"node-urls": relay.address}), "STOP PIPE up"]
        with Gateway(tmp_path / "data", pipes=pipes) as gateway:
            for n in range(30):
                both = (wire.tablet if n // 10 == 1 else wire.records)("root.a.both", n, 1)
                insert(gateway, wire.tablet("root.a.tablets", n, 1), both, wire.records("root.a.rows", n, 1))
            gateway.sql("START PIPE up")
            gateway.drain("up")
        methods = [wire.method_of(call) for call in relay.calls if b"insert" in call]
        assert methods == ["insertRecords", "insertTablets", "insertRecords"]
    for device in ("tablets", "both", "rows"):
        assert series(target.rows("p"), f"root.a.{device}") == [*range(30)]


def test_batches_start_small_and_grow_to_their_limit(tmp_path, target):
    with wire.Relay(target.rpc_port) as relay:
        pipes = [create_pipe("up", {"node-urls": relay.address, "batch.size-bytes": 100_000})]
        with Gateway(tmp_path / "data", pipes=pipes) as gateway:
            insert(gateway, wire.records("root.a.d", 0, 2000, 30))
            gateway.drain("up")
        sizes = [len(call) for call in relay.calls if b"insert" in call]
        assert sizes[0] < 17_000 and 80_000 < max(sizes) < 102_000


def test_a_refusal_that_may_pass_is_waited_out(tmp_path, target):
    codes = [606, 305, 803]
    with wire.Relay(target.rpc_port, lambda call: b"insert" in call and codes and codes.pop()) as relay:
        with Gateway(tmp_path / "data", pipes=[create_pipe("up", {"node-urls": relay.address})]) as gateway:
            insert(gateway, wire.tablet("root.a.d", 0, 5))
            gateway.drain("up")
            assert series(target.rows("p"), "root.a.d") == [*range(5)]
            row = gateway.pipe("up")
            assert row["RejectedPoints"] == "0" and row["ExceptionMessage"].startswith("earlier: ")


def test_the_rate_limit_holds_back_a_backlog(tmp_path, target):
    sink = {"node-urls": target.address, "rate-limit-bytes-per-second": 200_000}
    with Gateway(tmp_path / "data", pipes=[create_pipe("up", sink)]) as gateway:
        start = time.monotonic()
        insert(gateway, *(wire.tablet("root.a.d", 1000 * i, 1000) for i in range(15)))
        gateway.drain("up")
        assert time.monotonic() - start >= 15_000 * 16 / 200_000 - 0.1
        assert len(target.rows("p")) == 15_000


def test_a_link_that_dies_within_each_batch_still_carries_the_backlog(tmp_path, target):
    with wire.Relay(target.rpc_port, life=60_000) as relay:
        pipes = [create_pipe("up", {"node-urls": relay.address}), "STOP PIPE up"]
        with Gateway(tmp_path / "data", pipes=pipes) as gateway:
            insert(gateway, wire.tablet("root.a.d", 0, 20_000))
            gateway.sql("START PIPE up")
            gateway.drain("up")
            assert gateway.count("resent_bytes_total", "up") > 0
    assert set(series(target.rows("p"), "root.a.d")) == set(range(20_000))


@pytest.mark.parametrize("sync", ["always", "interval"])
def test_a_cut_link_to_a_gateway_repeats_nothing(tmp_path, sync):
    with Gateway(tmp_path / "far", "--sync", sync, pipes=[file_pipe("p")]) as far, wire.Relay(far.rpc_port) as relay:
        with Gateway(tmp_path / "data", pipes=[create_pipe("up", {"node-urls": relay.address})]) as gateway:
            for n in range(3):
                insert(gateway, wire.tablet("root.a.d", n, 1))
                gateway.drain("up")
                relay.cut()
        assert series(far.rows("p"), "root.a.d") == [0, 1, 2]


def test_a_device_whose_rows_and_tablets_take_turns_needs_few_calls(tmp_path, target):
    with wire.Relay(target.rpc_port) as relay:
        with Gateway(
            tmp_path / "data", pipes=[create_pipe("up", {"node-urls": relay.address}), "STOP PIPE up"]
        ) as gateway:
            insert(gateway, *((wire.tablet if n % 2 else wire.records)("root.a.d", n // 3, 1, 2) for n in range(100)))
            gateway.sql("START PIPE up")
            gateway.drain("up")
        assert sum(b"insert" in call for call in relay.calls) == 1
    assert series(target.rows("p"), "root.a.d", "s1") == [n // 3 for n in range(100)]


def test_compressed_rows_of_every_type_arrive_unchanged(tmp_path, target):
    with wire.Relay(target.rpc_port) as relay:
        pipes = [create_pipe("up", {"node-urls": relay.address, "compressor": "zstd"}), "STOP PIPE up", file_pipe("p")]
        with Gateway(tmp_path / "data", pipes=pipes) as gateway, gateway.session() as session:
            times = [*range(200), 7, *range(200, 300)]
            for device in ("root.a.d", "root.a.e"):
                session.insert_records(
                    [device] * len(times), times, [NAMES] * len(times), [TYPES] * len(times), [VALUES] * len(times)
                )
            gateway.sql("START PIPE up")
            gateway.drain("up")
            assert sum(map(len, relay.calls)) < gateway.count("journal_bytes") / 4
            assert sorted(map(str, target.rows("p"))) == sorted(map(str, gateway.rows("p")))
    assert series(target.rows("p"), "root.a.e", NAMES[0]) == times


def test_a_large_request_that_pauses_holds_up_no_smaller_one(target):
    large = wire.tablet("root.a.large", 0, 4000, 300)
    with wire.Connection(target.rpc_port) as slow:
        slow.send(large[:100_000])
        insert(target, wire.tablet("root.a.d", 0, 1000), wire.tablet("root.a.d", 1000, 1000, 100))
        assert not select.select([slow.socket], [], [], 0)[0]


def test_idle_clients_leave_the_journal_its_files(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (400, 400))

    with Gateway(tmp_path, "--full-timeout", "1s", preexec_fn=limit) as gateway, contextlib.ExitStack() as stack:
        clients = []
        with pytest.raises(ConnectionError):
            while True:
                clients.append(stack.enter_context(wire.Connection(gateway.rpc_port)))
        assert "leaves room for 80 clients" in gateway.log() and len(clients) == 80
        assert clients[0].call(wire.tablet("root.a.d", 0, 1)) == 200


def test_a_first_login_is_hashed_while_others_are_served(tmp_path):
    (tmp_path / "users").write_text(
        users_line("root", "quick", 1, bytes(16)) + users_line("ann", "slow", 3_000_000, bytes(16))
    )
    with Gateway(tmp_path / "data", "--users", tmp_path / "users", program=SHUNT_RELEASE) as gateway:
        with contextlib.ExitStack() as stack:
            writer, wrong, right = (stack.enter_context(wire.Connection(gateway.rpc_port, False)) for _ in range(3))
            assert writer.call(wire.login("root", "quick")) == 200
            wrong.send(wire.login("ann", "guess"))
            right.send(wire.login("ann", "slow"))
            assert writer.call(wire.tablet("root.a.d", 0, 1)) == 200
            assert not select.select([wrong.socket, right.socket], [], [], 0)[0]
            assert (wrong.answer(), right.answer()) == (801, 200)


def test_a_first_login_over_http_is_hashed_while_others_are_served(tmp_path):
    (tmp_path / "users").write_text(users_line("root", "quick") + users_line("ann", "slow", 2_000_000))
    insert = json.dumps({"sql": "INSERT INTO root.a.d(time, s) VALUES (1, 1)"})
    asked = [("POST", "/rest/v2/nonQuery", insert, "slow"), ("GET", "/api/rejects/p", None, "slow")]
    asked += [("GET", "/api/rejects/p", None, "guess"), ("POST", "/rest/v2/nonQuery", insert, "slow")]
    with Gateway(
        tmp_path / "data", "--users", tmp_path / "users", pipes=[file_pipe("p")], program=SHUNT_RELEASE
    ) as gateway:
        with contextlib.ExitStack() as stack:
            writer = stack.enter_context(wire.Connection(gateway.rpc_port, False))
            assert writer.call(wire.login("root", "quick")) == 200
            waiting = [stack.enter_context(contextlib.closing(gateway.connect())) for _ in asked]
            for connection, (method, path, body, password) in zip(waiting, asked, strict=True):
                connection.request(method, path, body, basic("ann", password))
            assert gateway.ask("/ping").status == 200 and writer.call(wire.tablet("root.a.d", 0, 1)) == 200
            assert not select.select([connection.sock for connection in waiting], [], [], 0)[0]
            waiting.pop().close()
            assert [connection.getresponse().status for connection in waiting] == [200, 200, 401]
        assert {row["time"] for row in gateway.rows("p")} == {0, 1}


def test_a_sink_that_never_answers_shows_as_waiting(tmp_path, target):
    goes_on = threading.Event()
    with wire.Relay(target.rpc_port, lambda call: b"insert" in call and not goes_on.wait()) as relay:
        with Gateway(tmp_path / "data", pipes=[create_pipe("up", {"node-urls": relay.address})]) as gateway:
            insert(gateway, wire.tablet("root.a.d", 0, 1))
            fails_with(gateway, "up", "waiting for the sink since")
            assert gateway.count("waiting_seconds", "up") >= 3
            assert "1 points" in gateway.refusal("DROP PIPE up")
            goes_on.set()
            gateway.drain("up")
            assert gateway.count("waiting_seconds", "up") == 0


def test_a_new_address_needs_the_password_again(tmp_path, target):
    with dead_address() as dead, wire.Relay(target.rpc_port) as relay:
        pipes = [create_pipe("up", {"node-urls": dead, "sink.password": "s3cret"})]
        with Gateway(tmp_path / "data", pipes=pipes) as gateway:
            moved = f"ALTER PIPE up MODIFY SINK ('node-urls'='{relay.address}'"
            assert "'password' must be given again" in gateway.refusal(moved + ")")
            gateway.sql("ALTER PIPE up MODIFY SINK ('batch.enable'='false')")
            gateway.sql(moved + ", 'password'='root')")
            insert(gateway, wire.tablet("root.a.d", 0, 1))
            gateway.drain("up")
        assert not any(b"s3cret" in call for call in relay.calls)


def test_a_refused_login_is_not_tried_again_until_it_is_asked_for(tmp_path, target):
    with Gateway(
        tmp_path / "data", pipes=[create_pipe("up", {"node-urls": target.address, "password": "x"})]
    ) as gateway:
        fails_with(gateway, "up", "trying again in 30 s")
        time.sleep(1)
        assert target.count("refused_logins_total") == 1
        gateway.sql("START PIPE up")
        eventually(lambda: target.count("refused_logins_total"), 2)


def test_guesses_are_slowed_down_after_a_login_too_but_a_stale_password_is_no_guess(target):
    def answer(password):
        with wire.Connection(target.rpc_port, logs_in=False) as client:
            return client.call(wire.login(password=password)), client.message

    assert {answer("stale")[0] for _ in range(10)} == {801} and answer("root")[0] == 200
    guesses = [answer(f"guess{n}")[1] for n in range(10)]
    assert "wrong user name" in guesses[0] and "too many wrong passwords" in guesses[-1]
    assert answer("root")[0] == 801


def test_a_users_file_is_private_and_holds_only_hashes(tmp_path):
    users = tmp_path / "users"
    run("user", users, "ann", input="s3cret é\r\n", program=SHUNT_RELEASE)  # sanitizers make hashing very slow
    salt = bytes.fromhex(users.read_text().split(":")[3])
    assert users.read_text() == users_line("ann", "s3cret é", 600_000, salt, "administrator")
    assert users.stat().st_mode & 0o077 == 0
    assert "no user bob" in run("user", users, "bob", "--remove", expect=2).stderr
    users.write_text("# no hash\nann:s3cret\n")
    said = run("pipe", "--data", tmp_path / "data", "--users", users, expect=2).stderr
    assert f"{users}: line 2: expected NAME:" in said and "s3cret" not in said


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A gateway with TLS and two users, ann and bob."""
    folder = tmp_path_factory.mktemp("secure")
    certificate, key = self_signed(folder)
    (folder / "password").write_text("s3cret é\r\n")
    passwords = {"gone": "old", "ann": "s3cret é", "bob": "other"}
    (folder / "users").write_text("".join(users_line(*user, 1000, bytes(16)) for user in passwords.items()))
    run("user", folder / "users", "gone", "--remove")
    flags = ["--tls-cert", certificate, "--tls-key", key, "--users", folder / "users"]
    login = ["--user", "ann", "--password-file", folder / "password", "--ca-file", certificate]
    context = ssl.create_default_context(cafile=certificate)
    with Gateway(folder / "data", *flags, pipes=[file_pipe("p")], tls=context, login=login) as gateway:
        (folder / "other").mkdir()
        gateway.certificate, gateway.other_certificate = certificate, self_signed(folder / "other")[0]
        yield gateway


def test_the_python_client_writes_over_tls_as_one_of_several_users(secure):
    tls = {"use_ssl": True, "ca_certs": str(secure.certificate)}
    for user, password in [("bob", "wrong"), ("gone", "old"), ("root", "root")]:
        with pytest.raises(Exception, match="801.*wrong user name or password"), secure.session(user, password, **tls):
            pass
    with secure.session("bob", "other", **tls) as session:
        count = 3000
        session.insert_records_of_one_device(
            "root.tls.d", [*range(count)], [["s0"]] * count, [[TSDataType.INT32]] * count, [[1]] * count
        )
    assert series(secure.rows("p"), "root.tls.d") == [*range(count)]


def test_sql_says_which_of_certificate_host_and_password_is_wrong(secure, target):
    def refused(address, *flags):
        return run("sql", address, "SHOW PIPES", *flags, expect=3).stderr

    trusted = ["--ca-file", secure.certificate]
    assert "certificate is not trusted" in refused(secure.address, "--ca-file", secure.other_certificate)
    assert "certificate is not trusted" in refused(secure.address, "--tls")
    assert "certificate is for another host name" in refused(f"localhost:{secure.rpc_port}", *trusted)
    assert "wrong user name or password" in refused(secure.address, *trusted, "--user", "ann")
    assert "logging in without TLS" in refused(secure.address)
    assert "does that port use TLS?" in refused(target.address, *trusted)


def test_the_sink_says_which_is_wrong_and_keeps_its_password_to_itself(secure, tmp_path):
    right = {
        "sink": "iotdb-thrift-ssl-sink",
        "node-urls": secure.address,
        "ssl.trust-store-path": secure.certificate,
        "user": "ann",
        "password": "s3cret é",
    }
    wrongs = {
        "certificate is not trusted": {"ssl.trust-store-path": secure.other_certificate},
        "certificate is for another host name": {"node-urls": f"localhost:{secure.rpc_port}"},
        "wrong user name or password": {"password": "s3cret!"},
    }
    with Gateway(tmp_path / "data", pipes=[create_pipe("right", right)]) as gateway:
        insert(gateway, wire.tablet("root.sink.d", 0, 5000))
        for number, (says, wrong) in enumerate(wrongs.items()):
            run("sql", gateway.address, "-", input=create_pipe(f"wrong{number}", {**right, **wrong}))
            fails_with(gateway, f"wrong{number}", says)
        gateway.drain("right")
        assert series(secure.rows("p"), "root.sink.d") == [*range(5000)]
        misspelt = gateway.refusal("CREATE PIPE q ('password' 's3cret')")
        shown = json.dumps(gateway.sql("SHOW PIPES")) + gateway.ask("/metrics").text + gateway.log() + misspelt
        assert "password=******" in shown and "s3cret" not in shown
        private = [gateway.data, *gateway.data.glob("state.*"), gateway.data / "journal", gateway.data / "rejects"]
        assert all(path.stat().st_mode & 0o077 == 0 for path in private)
        for name in ("right", "wrong0", "wrong1", "wrong2"):
            gateway.sql(f"DROP PIPE {name} FORCE")
        assert all(b"s3cret" not in path.read_bytes() for path in gateway.data.glob("state.*"))


def test_the_http_port_shows_its_certificate(secure):
    assert secure.ask("/metrics").status == 200
    trusted, secure.tls = secure.tls, ssl.create_default_context(cafile=secure.other_certificate)
    try:
        with pytest.raises(ssl.SSLCertVerificationError):
            secure.ask("/metrics")
    finally:
        secure.tls = trusted


@pytest.mark.parametrize(("open_flag", "other"), [("--listen", "--http"), ("--http", "--listen")])
def test_the_default_password_is_for_loopback_only(tmp_path, open_flag, other):
    refused = run("pipe", "--data", tmp_path, open_flag, "0.0.0.0:0", other, "127.0.0.1:0", expect=2)
    assert f"{open_flag}: 0.0.0.0 is not a loopback address, and the password is still root" in refused.stderr
    users = tmp_path / "users"
    users.write_text(users_line("root", "root", 1000, bytes(16)))
    flags = ["--users", users, open_flag, "0.0.0.0:0", other, "127.0.0.1:0"]
    assert "the password is still root" in run("pipe", "--data", tmp_path, *flags, expect=2).stderr
