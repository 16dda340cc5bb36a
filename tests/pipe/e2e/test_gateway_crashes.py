"""What is acknowledged survives: SIGKILL, damaged files, and a disk that fails."""

import concurrent.futures
import contextlib
import os
import pathlib
import random
import select
import subprocess
import time

import mqtt
import pytest
import wire
from gateway import Gateway, create_pipe, file_pipe, read_rows, series
from observer import eventually
from programs import SHUNT, SHUNT_RELEASE, SHUNT_TSAN, run


def write_until_cut(port, device, acknowledged, seed):
    """Goes on from the last time that was acknowledged."""
    generator = random.Random(seed)
    with contextlib.suppress(OSError), wire.Connection(port) as client:
        while True:
            rows, call = generator.choice([1, 1, 7, 40]), generator.choice([wire.tablet, wire.records])
            assert client.call(call(device, acknowledged[device], rows, 3)) == 200
            acknowledged[device] += rows


def publish_until_cut(port, device, acknowledged, seed):
    """The same with several publishes in flight."""
    generator = random.Random(seed)
    level, qos = generator.choice([4, 5]), generator.choice([1, 2])
    with contextlib.suppress(OSError), mqtt.Connection(port, level) as client:
        while True:
            times = range(acknowledged[device], acknowledged[device] + generator.choice([1, 7, 40]))
            for number, at in enumerate(times, 1):
                client.send(mqtt.publish(mqtt.row(device, at), number, qos, level=level))
            for number in range(1, len(times) + 1):
                assert client.receive() == mqtt.acknowledgement(number, mqtt.PUBACK if qos == 1 else mqtt.PUBREC)
                acknowledged[device] += 1
            for number in range(1, len(times) + 1) if qos == 2 else ():
                assert client.ask(mqtt.packet(mqtt.PUBREL, bytes([0, number]), 2))[0] == mqtt.PUBCOMP


@contextlib.contextmanager
def load(gateway, acknowledged, seed):
    """Kills the gateway at the end, in mid-load. The load is over MQTT if it has that."""
    with concurrent.futures.ThreadPoolExecutor(len(acknowledged)) as pool:
        before = dict(acknowledged)
        write, port = (
            (publish_until_cut, gateway.mqtt_port) if gateway.mqtt_port else (write_until_cut, gateway.rpc_port)
        )
        writers = [pool.submit(write, port, one, acknowledged, f"{seed}{one}") for one in before]
        try:
            eventually(lambda: all(acknowledged[device] > before[device] for device in before), True)
            yield
        finally:
            gateway.kill()
        for writer in writers:
            writer.result()
    assert "Sanitizer" not in gateway.log(), gateway.log()


def assert_complete(rows, acknowledged):
    for device, count in acknowledged.items():
        first_arrivals = list(dict.fromkeys(series(rows, device)))
        assert first_arrivals == [*range(len(first_arrivals))] and len(first_arrivals) >= count


@pytest.mark.parametrize(
    ("sync", "way"), [("always", ()), ("interval", ()), ("always", mqtt.MQTT)], ids=["always", "interval", "mqtt"]
)
def test_sigkill_at_random_moments_loses_no_acknowledged_point(tmp_path, sync, way):
    generator = random.Random(sync)
    acknowledged = {f"root.a.d{i}": 0 for i in range(4)}
    flags = ["--sync", sync, "--disk-limit", "16MiB", "--retain", "0", *way]
    pipes = [file_pipe("p"), file_pipe("part", {"path": "root.a.d1.s0"})]
    for round_number in range(10):
        with Gateway(tmp_path, *flags, pipes=pipes, program=SHUNT_RELEASE) as gateway:
            with load(gateway, acknowledged, round_number):
                time.sleep(generator.uniform(0, 0.05))
    with Gateway(tmp_path, *flags, pipes=pipes, program=SHUNT_RELEASE) as gateway:
        assert_complete(gateway.rows("p"), acknowledged)
        assert_complete(gateway.rows("part"), {"root.a.d1": acknowledged["root.a.d1"]})
        assert gateway.count("delivered_points_total", "p") == gateway.count("accepted_points_total")
        assert gateway.count("damaged_points_total", "p") == 0


def test_pipes_can_be_changed_under_load_without_a_race(tmp_path):
    acknowledged = {f"root.a.d{i}": 0 for i in range(3)}
    flags = ["--disk-limit", "16MiB", "--when-full", "drop-oldest", "--retain", "0"]
    changes = [
        create_pipe("q", {"sink": "do-nothing-sink"}, processor={"processor": "changing-value-sampling-processor"}),
        "STOP PIPE p",
        "ALTER PIPE q MODIFY SOURCE ('path'='root.**.s1')",
        "START PIPE p",
        "ALTER PIPE p MODIFY SINK ('batch.max-delay-ms'='1')",
        "RESEND REJECTS q",
        "SHOW PIPES",
        "DROP PIPE q FORCE",
    ]
    with Gateway(tmp_path, *flags, pipes=[file_pipe("p")], program=SHUNT_TSAN) as gateway:
        with load(gateway, acknowledged, 0), wire.Connection(gateway.rpc_port) as operator:
            for statement in changes * 3:
                assert operator.call(wire.statement(statement)) == 200, operator.message
                gateway.metrics()
    with Gateway(tmp_path, program=SHUNT_TSAN) as gateway:
        assert_complete(gateway.rows("p"), acknowledged)


def fill(data, requests):
    """Leaves a stopped pipe with so many records of ten points, and returns the journal's file."""
    with Gateway(data, pipes=[file_pipe("p"), "STOP PIPE p"]) as gateway, wire.Connection(gateway.rpc_port) as client:
        for i in range(requests):
            assert client.call(wire.tablet("root.a.d", 10 * i, 10)) == 200
    (segment,) = data.glob("journal/*")
    return segment


@pytest.mark.parametrize(
    "half", ['{"device":"root.a.d","ti', '{"database":"plant","ta', '{"delete":"data","pa', '{"da']
)
def test_a_torn_record_and_half_a_line_are_dropped_at_start(tmp_path, half):
    segment = fill(tmp_path, 2)
    segment.write_bytes(segment.read_bytes() + segment.read_bytes()[24:100])
    (tmp_path / "files/p.jsonl").write_text(half)
    with Gateway(tmp_path, pipes=["START PIPE p"]) as gateway, wire.Connection(gateway.rpc_port) as client:
        assert "dropped a torn record of 76 bytes" in gateway.log()
        assert client.call(wire.tablet("root.a.d", 20, 10)) == 200
        assert series(gateway.rows("p"), "root.a.d") == [*range(30)]


def test_damage_is_reported_with_its_place_and_the_rest_is_delivered(tmp_path):
    segment = fill(tmp_path, 5)
    content = bytearray(segment.read_bytes())
    size = (len(content) - 24) // 5
    content[24 + 2 * size + 100] ^= 1
    segment.write_bytes(content)
    with Gateway(tmp_path, pipes=["START PIPE p"]) as gateway:
        assert series(gateway.rows("p"), "root.a.d") == [*range(20), *range(30, 50)]
        row = gateway.pipe("p")
        assert f"{segment}: {size} bytes at offset {24 + 2 * size} are damaged" in row["ExceptionMessage"]
        assert (row["RemainingEventCount"], row["DeliveredPoints"], row["DroppedPoints"]) == ("0", "40", "10")


@pytest.mark.parametrize("damaged", ["0", "1", "01"])
def test_either_state_file_is_enough_and_without_both_the_rows_are_still_there(tmp_path, damaged):
    fill(tmp_path, 3)
    for slot in damaged:
        with open(tmp_path / f"state.{slot}", "r+b") as file:
            file.seek(40)
            file.write(b"damage")
    if damaged == "01":
        refused = run("pipe", "--data", tmp_path, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", expect=2)
        assert "both damaged" in refused.stderr
        for slot in damaged:
            (tmp_path / f"state.{slot}").unlink()
    with Gateway(tmp_path, pipes=[file_pipe("p"), "START PIPE p"]) as gateway:
        assert series(gateway.rows("p"), "root.a.d") == [*range(30)]


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "faulty_disk.so"
    source = pathlib.Path(__file__).with_name("faulty_disk.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.fixture
def faulty(tmp_path, preload):
    def start(*flags):
        environment = {**os.environ, **preload, "FAULTS": str(tmp_path)}
        return Gateway(tmp_path / "data", *flags, pipes=[file_pipe("p")], env=environment)

    return start


def is_answered(client, seconds=0.2):
    return bool(select.select([client.socket], [], [], seconds)[0])


def test_a_publish_is_acknowledged_only_after_a_sync_that_succeeds(faulty, tmp_path):
    with faulty(*mqtt.MQTT) as gateway, mqtt.Connection(gateway.mqtt_port, 5) as client:
        (tmp_path / "slow").touch()
        client.send(mqtt.publish(mqtt.row("root.a.d", 0), level=5))
        assert not is_answered(client)
        (tmp_path / "slow").unlink()
        assert client.receive() == mqtt.acknowledgement(1)
        (tmp_path / "broken").touch()
        kind, body = client.ask(mqtt.publish(mqtt.row("root.a.d", 1), level=5))
        assert kind == mqtt.DISCONNECT and b"could not sync" in body and client.is_closed()
        (tmp_path / "broken").unlink()


def test_an_answer_waits_for_its_sync_and_writers_share_one(faulty, tmp_path):
    with faulty() as gateway, contextlib.ExitStack() as stack:
        clients = [stack.enter_context(wire.Connection(gateway.rpc_port)) for _ in range(20)]
        (tmp_path / "slow").touch()
        for i, client in enumerate(clients):
            client.send(wire.tablet("root.a.d", i, 1))
        eventually(lambda: gateway.count("accepted_points_total") > 0, True)
        assert not any(is_answered(client, 0.01) for client in clients)
        assert gateway.count("syncs_total") == 0  # and the loop, which has answered this, has read all of them
        (tmp_path / "slow").unlink()
        assert [client.answer() for client in clients] == [200] * 20
        assert gateway.count("accepted_points_total") == 20 and gateway.count("syncs_total") <= 2


def test_with_sync_interval_only_flush_waits(faulty, tmp_path):
    with faulty("--sync", "interval") as gateway, wire.Connection(gateway.rpc_port) as client:
        (tmp_path / "slow").touch()
        assert client.call(wire.tablet("root.a.d", 0, 1)) == 200
        client.send(wire.statement("FLUSH"))
        assert not is_answered(client)
        (tmp_path / "slow").unlink()
        assert client.answer() == 200
        assert client.call(wire.tablet("root.a.d", 1, 1)) == 200
        eventually(lambda: gateway.count("syncs_total"), 2)


def test_after_a_failed_sync_nothing_is_acknowledged_until_one_succeeds(faulty, tmp_path):
    with faulty() as gateway, wire.Connection(gateway.rpc_port) as client:
        (tmp_path / "broken").touch()
        assert (client.call(wire.tablet("root.a.d", 0, 1)), client.retry) == (606, True)
        client.send(wire.tablet("root.a.d", 1, 1))
        eventually(lambda: gateway.count("waiting_requests"), 1)
        assert "Input/output error" in gateway.sql("SHOW PIPES")["message"]
        (tmp_path / "broken").unlink()
        assert client.answer() == 200
        assert 1 in series(gateway.rows("p"), "root.a.d")


def test_a_failed_write_leaves_nothing_and_is_tried_again(faulty, tmp_path):
    with faulty("--full-timeout", "2s") as gateway, wire.Connection(gateway.rpc_port) as client:
        assert client.call(wire.tablet("root.a.d", 0, 10)) == 200
        (tmp_path / "full").touch()
        assert (client.call(wire.tablet("root.refused.d", 0, 1000)), client.retry) == (606, True)
        assert "No space left on device" in client.message
        client.send(wire.tablet("root.a.d", 10, 10))
        eventually(lambda: gateway.count("waiting_requests"), 1)
        (tmp_path / "full").unlink()
        assert client.answer() == 200 or client.call(wire.tablet("root.a.d", 10, 10)) == 200
        assert [row["time"] for row in gateway.rows("p")] == [*range(20)]
        assert gateway.count("accepted_points_total") == 20


def on_small_disk(folder):
    """A stand-in for the command that runs it with 3 MiB of tmpfs at folder/disk, which no other process sees."""
    (folder / "disk").mkdir()
    script = folder / "on-small-disk"
    mount = f'mount -t tmpfs -o size=3m none "{folder}/disk" && exec "$0" "$@"'
    script.write_text(f"#!/bin/sh\nexec unshare --map-root-user --mount sh -c '{mount}' '{SHUNT}' \"$@\"\n")
    script.chmod(0o755)
    if subprocess.run([script, "--version"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no private mounts")
    return script


@pytest.mark.parametrize("policy", ["reject", "drop-oldest"])
def test_a_disk_that_is_really_full_follows_the_policy_and_recovers(tmp_path, policy):
    flags = ["--files", tmp_path / "files", "--when-full", policy]
    flags += ["--full-timeout", "300ms"] if policy == "reject" else []
    pipes = [file_pipe("p", {"path": "root.**.s0"}), "STOP PIPE p"]
    with Gateway(tmp_path / "disk", *flags, pipes=pipes, program=on_small_disk(tmp_path)) as gateway:
        with wire.Connection(gateway.rpc_port) as client:
            for first in range(0, 12000, 100):
                while client.call(wire.tablet("root.a.d", first, 100, 100)) != 200:
                    assert policy == "reject" and "No space left" in client.message and client.retry
                    gateway.sql("START PIPE p")
        assert (gateway.count("refused_requests_total") > 0) == (policy == "reject")
        gateway.sql("START PIPE p")
        gateway.drain("p")
        dropped = int(gateway.pipe("p")["DroppedPoints"])
        assert (dropped > 0) == (policy == "drop-oldest")
        assert series(read_rows(tmp_path / "files/p.jsonl"), "root.a.d") == [*range(dropped, 12000)]
