"""The limits on what MQTT clients and IoTDB's pipes give a gateway."""

import contextlib
import resource

import mqtt
import pytest
import transfer
from edges import edge
from gateway import Gateway
from programs import SHUNT_RELEASE


@pytest.fixture
def gateway(tmp_path):
    with Gateway(tmp_path / "data", *mqtt.MQTT, "--sync", "interval", program=SHUNT_RELEASE) as started:
        yield started


def complaint_of(gateway, sent):
    with mqtt.Connection(gateway.mqtt_port, 5) as client:
        with contextlib.suppress(ConnectionError):
            client.send(sent)
        answer = client.receive()
        return "" if answer == mqtt.acknowledgement(1) else str(answer)


@edge("An MQTT packet", "limit of 16777216 bytes")
def test_packet(n, gateway):
    return complaint_of(gateway, mqtt.publish(mqtt.row("root.a.d", 0).ljust(n - 11), level=5))


@edge("A `line` payload", "up to 4194304 bytes")
def test_lines(n, gateway):
    return complaint_of(gateway, mqtt.publish(("t,a=b c=1 1\n" * (n // 12)).ljust(n), level=5))


@edge("Compressors applied to one request of an IoTDB's pipe", "up to 5 compressors")
def test_compressors(n, gateway):
    with transfer.Sender(gateway.rpc_port) as sender:
        sender.transfer(*transfer.compressed(*transfer.tablet("root.a.d", [0]), times=n))
        return sender.message


@edge("Nesting of a `json` payload's unknown members", "fewer levels")
def test_nesting(n, gateway):
    return complaint_of(gateway, mqtt.publish(f'{mqtt.row("root.a.d", 0)[:-1]}, "x": {"[" * n}{"]" * n}}}', level=5))


@edge("Publishes of QoS 2 that a client has not released", "stored again")
def test_unreleased(n, gateway):
    with mqtt.Connection(gateway.mqtt_port) as client:
        for number in [*range(1, n + 1), 1]:
            assert client.ask(mqtt.publish(mqtt.row("root.a.d", number), number, qos=2))[0] == mqtt.PUBREC
    return "" if gateway.count("accepted_points_total") == n else "stored again"


@edge("Refused publishes that are kept", "dropped", slow=True)
def test_kept(n, gateway):
    overhead = 24 + 25 + len("tsensorrootthe payload is empty")
    with mqtt.Connection(gateway.mqtt_port) as client:
        for size in [n // 32] * 31 + [n - n // 32 * 31]:
            client.ask(mqtt.publish(b" " * (size - overhead), qos=0) + mqtt.packet(mqtt.PINGREQ))
    return "dropped" if gateway.count("dropped_publishes_total") else ""


@contextlib.contextmanager
def clients(gateway, count):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < count + 1000:
        pytest.skip(f"`ulimit -Hn` is {most}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(mqtt.Connection(gateway.mqtt_port, client=f"sensor{i}")) for i in range(count)]


@edge("Connections of a gateway with `--mqtt`", "--max-connections", slow=True)
def test_connections(n, gateway):
    with contextlib.suppress(ConnectionError), clients(gateway, n):
        return ""
    return gateway.log()


def test_5000_publishers_fit_in_32_mb(gateway):
    with clients(gateway, 5000) as all_of_them:
        for number, client in enumerate(all_of_them):
            client.send(mqtt.publish(mqtt.row(f"root.a.d{number}", 0)))
        assert all(client.receive() == mqtt.acknowledgement(1) for client in all_of_them)
    assert gateway.peak_memory() < 32e6
