"""Changing a gateway's settings: at a restart and on SIGHUP; checking them; secrets in files; backups."""

import contextlib
import shutil
import signal
import socket
import ssl
import threading

import pytest
from certificates import self_signed
from gateway import Gateway, create_pipe, file_pipe, points, read_rows
from observer import eventually
from ports import dead_address
from programs import run

ROW = "INSERT INTO root.a.d(time, v) VALUES ({}, 1)"


def reload(gateway, outcome):
    before = gateway.log().count(outcome)
    gateway.process.send_signal(signal.SIGHUP)
    eventually(lambda: gateway.log().count(outcome), before + 1)


def test_create_pipe_at_the_start_says_what_the_pipe_should_be(tmp_path):
    with Gateway(tmp_path, pipes=[file_pipe("p", {"start-time": "now"}), "STOP PIPE p"]) as gateway:
        gateway.sql(ROW.format("now()"))
        gateway.sql("ALTER PIPE p MODIFY SINK ('rate-limit-bytes-per-second'='2.5E5', 'batch.size-bytes'=' 4096.0')")
    edited = file_pipe("p", {"start-time": "now", "path": "root.a.**"}).replace("p.jsonl", "other.jsonl")
    with Gateway(tmp_path, pipes=[edited, "START PIPE p"]) as gateway:
        gateway.drain("p")
        assert len(read_rows(tmp_path / "files/other.jsonl")) == 1 and "rate-limit" not in gateway.pipe("p")["PipeSink"]
    with Gateway(tmp_path, pipes=[edited.replace("'path'", "'paht'")]) as gateway:
        row = gateway.pipe("p")
        assert "root.a.**" in row["PipeSource"] and "did you mean 'path'" in row["ExceptionMessage"]


def test_sighup_takes_new_users_certificates_and_pipes_or_keeps_the_old(tmp_path):
    def add_user(name):
        run("user", tmp_path / "users", name, "--role", "administrator", input="word")

    settings = tmp_path / "pipe.conf"
    certificate, key = self_signed(tmp_path)
    common = f"users = users\ntls-cert = {certificate}\ntls-key = {key}\n"
    settings.write_text(f"{common}execute = {file_pipe('p')}")
    (tmp_path / "word").write_text("word")
    add_user("ann")
    login = ["--password-file", tmp_path / "word", "--ca-file", certificate, "--user", "ann"]
    with Gateway(tmp_path / "data", "--settings", settings, login=login) as gateway:
        add_user("bob")
        run("user", tmp_path / "users", "ann", "--remove")
        for bad in ("sync = never", "execute = CREATE PIPE q ('sink'='no-such-sink')"):
            settings.write_text(f"{common}{bad}")
            reload(gateway, "the old settings are kept")
            assert gateway.pipe("p")["State"] == "RUNNING"

        self_signed(tmp_path)
        gateway.tls = ssl.create_default_context(cafile=certificate)
        settings.write_text(
            f"{common}retain = 1G\nexecute = {file_pipe('p', {'path': 'root.a.**'})}\nexecute = {file_pipe('q')}"
        )
        reload(gateway, "the settings were read again")
        assert "retain has changed, which takes a restart" in gateway.log()
        assert "801" in run("sql", gateway.address, "SHOW PIPES", *login, expect=3).stderr
        login[-1] = "bob"
        gateway.sql(ROW.format(1))
        assert len(gateway.rows("p")) == len(gateway.rows("q")) == 1 and "root.a.**" in gateway.pipe("p")["PipeSource"]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["-e", file_pipe("p", {"paht": "root.**"})], "statement 1: pipe p: this source has no attribute 'paht'"),
        (["-e", "SHOW PIPES"], "statement 1: only statements that change a pipe"),
        (
            ["-e", create_pipe("p", {"node-urls": "localhost", "password-file": "none"})],
            "'password-file': none: No such",
        ),
        (["--listen", "0.0.0.0:0"], "the password is still root"),
        (["-e", file_pipe("p")], ""),
    ],
)
def test_check_starts_nothing(tmp_path, flags, says):
    done = run("pipe", "--check", "--data", "data", *flags, cwd=tmp_path, expect=2 if says else 0)
    assert says in done.stderr and ("valid" in done.stdout) == (not says) and list(tmp_path.iterdir()) == []


def test_a_sinks_password_may_come_from_a_file_that_only_the_operator_can_name(tmp_path):
    (tmp_path / "far").write_text("s3cret-word\n")
    (tmp_path / "near").write_text("outdated\n")
    with Gateway(tmp_path / "a", "--password-file", tmp_path / "far", pipes=[file_pipe("p")]) as far:
        sink = {"node-urls": far.address, "password-file": tmp_path / "near"}
        with Gateway(tmp_path / "b", pipes=[create_pipe("up", sink)]) as near:
            near.sql(ROW.format(1))
            eventually(lambda: "801" in near.pipe("up")["ExceptionMessage"], True)
            (tmp_path / "near").write_text("s3cret-word\r\n")
            reload(near, "the settings were read again")
            near.drain("up")
            near.sql("ALTER PIPE up MODIFY SINK ('batch.max-delay-ms'='5')")
            assert "only with -e" in near.refusal(create_pipe("other", sink))
            assert "only with -e" in near.refusal("ALTER PIPE up MODIFY SINK ('user'='other')")
        assert len(far.rows("p")) == 1
    assert not any(b"s3cret" in path.read_bytes() for path in (tmp_path / "b").rglob("*") if path.is_file())


@contextlib.contextmanager
def proxy_that_wants_a_certificate(port, identity, trusted):
    """Ends TLS for one connection at a time, whose calls each get one answer."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=trusted)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(*identity)

    def relay(client, server):
        sides = [(side.makefile("rb"), other) for side, other in ((client, server), (server, client))]
        while True:
            for reader, writer in sides:
                if len(head := reader.read(4)) < 4:
                    return
                writer.sendall(head + reader.read(int.from_bytes(head)))

    def serve():
        with contextlib.suppress(OSError):
            while True:
                accepted = listener.accept()[0]
                with contextlib.suppress(OSError), context.wrap_socket(accepted, server_side=True) as client:
                    with socket.create_connection(("127.0.0.1", port)) as server:
                        relay(client, server)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


def test_a_sink_shows_its_client_certificate(tmp_path):
    (tmp_path / "site").mkdir()
    server, site = self_signed(tmp_path), self_signed(tmp_path / "site")
    with (
        Gateway(tmp_path / "far", pipes=[file_pipe("p")]) as far,
        proxy_that_wants_a_certificate(far.rpc_port, server, site[0]) as address,
    ):
        sink = {"node-urls": address, "ssl.trust-store-path": server[0]}
        with Gateway(tmp_path / "near", pipes=[create_pipe("up", sink)]) as near:
            near.sql(ROW.format(1))
            eventually(lambda: near.count("failing", "up"), 1)
        assert far.rows("p") == []
        with Gateway(
            tmp_path / "near",
            pipes=[create_pipe("up", sink | {"ssl.certificate-path": site[0], "ssl.key-path": site[1]})],
        ) as near:
            near.drain("up")
        assert len(far.rows("p")) == 1


@pytest.mark.parametrize("how", ["stopped", "as a snapshot"])
def test_a_backup_is_restored_on_another_machine(tmp_path, how):
    with dead_address() as dead, Gateway(tmp_path / "old", pipes=[create_pipe("up", {"node-urls": dead})]) as gateway:
        for time in range(3):
            gateway.sql(ROW.format(time))
        gateway.stop() if how == "stopped" else gateway.process.send_signal(signal.SIGSTOP)
        backup = shutil.make_archive(tmp_path / "backup", "gztar", tmp_path / "old")
        gateway.kill()
    shutil.rmtree(tmp_path / "old")
    shutil.unpack_archive(backup, tmp_path / "new")
    with Gateway(tmp_path / "far", pipes=[file_pipe("p")]) as far:
        with Gateway(tmp_path / "new", pipes=[create_pipe("up", {"node-urls": far.address})]) as gateway:
            gateway.drain("up")
            assert gateway.sql("SELECT LAST v FROM root.a.d")["rows"][0]["Time"] == 2
        assert points(far.rows("p")) == {("root.a.d", time, "v"): 1 for time in range(3)}
