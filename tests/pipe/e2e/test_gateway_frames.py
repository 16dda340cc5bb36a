"""Frames that are wrong, large or slow."""

import contextlib
import random
import select

import pytest
import wire
from gateway import Gateway, file_pipe, series
from observer import eventually

GOOD = wire.records("root.a.d", 0, 3, 2)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(
        tmp_path_factory.mktemp("frames"), "--frame-budget", "1MiB", pipes=[file_pipe("p", {"path": "root.**.s0"})]
    ) as gateway:
        yield gateway


@pytest.fixture
def stores_nothing(gateway):
    """And a client that was there all along can go on."""
    with wire.Connection(gateway.rpc_port) as bystander:
        accepted = gateway.count("accepted_points_total")
        yield
        assert bystander.call(GOOD) == 200
        assert gateway.count("accepted_points_total") == accepted + 6


@pytest.mark.parametrize(
    "junk",
    [b"GET / HTTP/1.1\r\n\r\n", b"\x16\x03\x01\x02\x00\x01", b"\xff\xff\xff\xff\x80", bytes(8), wire.text(b"\x80x")],
)
def test_what_is_not_thrift_is_closed(gateway, stores_nothing, junk):
    with wire.Connection(gateway.rpc_port) as client:
        client.send(junk)
        assert client.is_closed()


def test_a_frame_that_is_cut_anywhere_stores_nothing(gateway, stores_nothing):
    for length in range(1, len(GOOD), 13):
        with wire.Connection(gateway.rpc_port) as client:
            client.send(GOOD[:length])
    with wire.Connection(gateway.rpc_port) as client:
        for length in range(30, len(GOOD) - 1):
            assert client.call(wire.text(GOOD[4:length])) == 301


def test_counts_that_disagree_are_refused(gateway, stores_nothing):
    times = b"\x0f\x00\x05\x0a\x00\x00\x00"
    with wire.Connection(gateway.rpc_port) as client:
        assert client.call(GOOD.replace(times + b"\x03", times + b"\x02")) == 301
        assert "differ in length: 3 and 2" in client.message
        assert client.call(GOOD.replace(times + b"\x03", times[:4] + b"\x7f\xff\xff\xff")) == 301


def test_nothing_is_accepted_before_a_login(gateway, stores_nothing):
    with wire.Connection(gateway.rpc_port, logs_in=False) as client:
        for frame in (GOOD, wire.tablet("root.a.d", 0, 100000), wire.statement("DROP PIPE p")):
            assert client.call(frame) == 802
        assert client.call(wire.login(password="wrong")) == 801
        assert client.call(GOOD) == 802
        assert client.call(wire.login()) == client.call(wire.request("closeSession")) == 200
        assert client.call(GOOD) == 802


def test_a_frame_past_the_limit_is_refused_without_being_held(gateway, stores_nothing):
    with wire.Connection(gateway.rpc_port) as client:
        assert client.call(wire.text(GOOD[4:] + bytes(64 << 20))) == 301
        assert "the limit is 67108864" in client.message and not client.retry
        assert client.call(wire.statement("SHOW PIPES")) == 200


def test_an_unknown_method_leaves_the_connection_usable(gateway):
    with wire.Connection(gateway.rpc_port) as client:
        client.send(wire.request("noSuchCall"))
        assert wire.read_frame(client.stream)[:4] == b"\x80\x01\x00\x03"
        assert client.call(GOOD) == 200


def test_frames_may_come_in_any_pieces_and_without_waiting_for_replies(gateway):
    generator = random.Random(1)
    sizes = [generator.choice([1, 1, 5, 40, 300, 1500]) for _ in range(30)]
    stream = b"".join(wire.tablet("root.pieces.d", sum(sizes[:i]), size, 100) for i, size in enumerate(sizes))
    with wire.Connection(gateway.rpc_port) as client:
        while stream:
            cut = generator.choice([1, 3, 50, 5000, 700000])
            client.send(stream[:cut])
            stream = stream[cut:]
        assert [client.answer() for _ in sizes] == [200] * len(sizes)
    assert series(gateway.rows("p"), "root.pieces.d") == [*range(sum(sizes))]


def test_a_silent_client_loses_the_budget_to_one_that_waits(gateway):
    large = wire.tablet("root.large.d", 0, 800, 100)
    with wire.Connection(gateway.rpc_port) as silent, wire.Connection(gateway.rpc_port) as waiting:
        for piece in (large[:100], large[100:200]):
            silent.send(piece)
            gateway.sql("SHOW PIPES")  # small frames pass all the while
        waiting.send(large[:10000])
        gateway.sql("SHOW PIPES")
        waiting.send(large[10000:])
        assert waiting.answer() == 200
        assert select.select([silent.socket], [], [], 0)[0] and silent.is_closed()
    assert "too slow with its frame" in gateway.log()


def test_at_the_limit_a_connection_without_a_login_makes_room(tmp_path):
    with Gateway(tmp_path, "--max-connections", 2) as gateway, contextlib.ExitStack() as stack:
        idle = stack.enter_context(wire.Connection(gateway.rpc_port, logs_in=False))
        clients = [stack.enter_context(wire.Connection(gateway.rpc_port)) for _ in range(2)]
        assert idle.is_closed()
        assert stack.enter_context(wire.Connection(gateway.rpc_port, logs_in=False)).is_closed()
        assert [client.call(GOOD) for client in clients] == [200, 200]
        eventually(lambda: "--max-connections" in gateway.log(), True)
