"""Memory and disk under heavy loads. These use the release build, whose memory is what users see."""

import contextlib
import resource
import socket

import wire
from gateway import Gateway, create_pipe, disk_use, file_pipe, series
from observer import eventually
from ports import dead_address, free_port
from programs import SHUNT_RELEASE

MIB = 1 << 20
FIRST_COLUMN = {"path": "root.**.s0"}
ROWS, COLUMNS = 128, 1024  # a request of 1 MiB
NOWHERE = {"sink": "do-nothing-sink"}


def start(data, *flags, **options):
    return Gateway(data, *flags, program=SHUNT_RELEASE, **options)


def large(number):
    return wire.tablet("root.a.d", number * ROWS, ROWS, COLUMNS)


def test_a_sink_that_never_answers_costs_no_memory_and_holds_up_no_other(tmp_path):
    with start(tmp_path / "target") as target, socket.create_server(("127.0.0.1", 0)) as never:

        def hang(call):
            return wire.method_of(call).startswith("insert") and never.accept()

        with wire.Relay(target.rpc_port, hang) as silent:
            pipes = [create_pipe("stuck", {"node-urls": silent.address}), create_pipe("all", NOWHERE)]
            with start(tmp_path / "data", pipes=[*pipes, file_pipe("some", FIRST_COLUMN)]) as gateway:
                with contextlib.ExitStack() as stack:
                    clients = [stack.enter_context(wire.Connection(gateway.rpc_port)) for _ in range(10)]
                    for first in range(0, 10000, 500):
                        for i, client in enumerate(clients):  # 0.4 and 0.8 MB
                            client.send((wire.tablet if i % 2 else wire.records)(f"root.a.d{i}", first, 500, 100))
                        assert [client.answer() for client in clients] == [200] * len(clients)
                gateway.drain("all")
                assert len(gateway.rows("some")) == 100_000
                assert gateway.count("delivered_points_total", "all") == 10_000_000
                assert gateway.count("backlog_points", "stuck") == 10_000_000
                print("peak memory:", gateway.peak_memory())
                assert gateway.peak_memory() <= 32_000_000


def test_1600_connections_lose_nothing_within_64_mb(tmp_path):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    template = wire.records("root.a.d0000", 0, 100, 30)
    frames = [template.replace(b"d0000", b"d%04d" % i) for i in range(1600)]
    with start(tmp_path, pipes=[create_pipe("all", NOWHERE), file_pipe("p", {"path": "root.**.s29"})]) as gateway:
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(wire.Connection(gateway.rpc_port)) for _ in frames]
            for part in (slice(30000), slice(30000, None)):  # so that all are in flight at once
                for client, frame in zip(clients, frames, strict=True):
                    client.send(frame[part])
            assert [client.answer() for client in clients] == [200] * 1600
        assert len({(row["device"], row["time"]) for row in gateway.rows("p")}) == 160_000
        gateway.drain("all")
        assert gateway.count("delivered_points_total", "all") == 4_800_000
        print("peak memory:", gateway.peak_memory())
        assert gateway.peak_memory() <= 64_000_000


@contextlib.contextmanager
def limited(folder, policy, *flags):
    """A gateway with 64 MiB and two pipes, and a function that starts the target of the second."""
    port = free_port()
    pipes = [file_pipe("healthy", FIRST_COLUMN), create_pipe("down", {"node-urls": f"127.0.0.1:{port}"})]

    def start_target():
        flags = ["--sync", "interval", "--retain", "0"]
        return start(folder / "target", *flags, pipes=[file_pipe("p", FIRST_COLUMN)], port=port)

    with start(folder / "data", "--disk-limit", "64MiB", "--when-full", policy, *flags, pipes=pipes) as gateway:
        with wire.Connection(gateway.rpc_port) as client:
            yield gateway, client, start_target


def test_drop_oldest_drops_for_the_failing_pipe_only_and_counts_exactly(tmp_path):
    with limited(tmp_path, "drop-oldest") as (gateway, client, start_target):
        for number in range(1024):
            assert client.call(large(number)) == 200, client.message
            assert disk_use(gateway.data) <= 64 * MIB
        assert series(gateway.rows("healthy"), "root.a.d") == [*range(1024 * ROWS)]
        with start_target() as target:
            gateway.drain("down")
            dropped = gateway.count("dropped_points_total", "down")
            delivered = target.count("accepted_points_total")
            assert delivered == gateway.count("delivered_points_total", "down") > 40 * ROWS * COLUMNS
            assert delivered + dropped == 1024 * ROWS * COLUMNS
            assert series(target.rows("p"), "root.a.d") == [*range(int(dropped) // COLUMNS, 1024 * ROWS)]
        assert gateway.count("dropped_points_total", "healthy") == 0


def test_reject_refuses_at_the_limit_and_loses_nothing(tmp_path):
    with limited(tmp_path, "reject", "--full-timeout", "500ms") as (gateway, client, start_target):
        full_at = next(number for number in range(64) if client.call(large(number)) != 200)
        assert full_at > 48 and client.retry and "at its disk limit" in client.message
        with start_target() as target:
            for number in range(full_at, 1024):
                while client.call(large(number)) != 200:
                    assert client.retry
                assert disk_use(gateway.data) <= 64 * MIB
            gateway.drain("down")
            assert target.count("accepted_points_total") == 1024 * ROWS * COLUMNS
            assert series(target.rows("p"), "root.a.d") == [*range(1024 * ROWS)]
        assert series(gateway.rows("healthy"), "root.a.d") == [*range(1024 * ROWS)]


def test_under_drop_oldest_a_slow_pipe_slows_the_writers(tmp_path):
    slow = file_pipe("p", FIRST_COLUMN, **{"rate-limit-bytes-per-second": 150_000})
    with start(tmp_path, "--disk-limit", "16MiB", "--when-full", "drop-oldest", pipes=[slow]) as gateway:
        with wire.Connection(gateway.rpc_port) as client:
            assert [client.call(large(number)) for number in range(30)] == [200] * 30
        assert series(gateway.rows("p"), "root.a.d") == [*range(30 * ROWS)]


def test_dropping_a_stuck_pipe_lets_the_writers_in_and_frees_its_space(tmp_path):
    with dead_address() as dead:
        pipes = [create_pipe("stuck", {"node-urls": dead}), create_pipe("other", NOWHERE)]
        with Gateway(tmp_path, "--disk-limit", "16MiB", "--retain", "2MiB", pipes=pipes) as gateway:
            with wire.Connection(gateway.rpc_port) as client:
                assert client.call(wire.tablet("root.a.d", 0, 8 * ROWS, COLUMNS)) == 301
                assert "too large for the gateway's --disk-limit" in client.message
                assert [client.call(large(number)) for number in range(13)] == [200] * 13
                client.send(large(13))
                eventually(lambda: gateway.count("waiting_requests"), 1)
                assert "Writers are waiting" in gateway.sql("SHOW PIPES")["message"]
                assert (
                    gateway.sql("DROP PIPE stuck FORCE")["message"]
                    == f"It had not delivered {13 * ROWS * COLUMNS} points."
                )
                assert client.answer() == 200
            eventually(lambda: disk_use(tmp_path) <= 3 * MIB, True)
