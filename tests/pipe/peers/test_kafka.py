"""kafka-sink against a real broker."""

import collections
import contextlib
import itertools
import json
import os
import select
import signal
import subprocess
import threading
import time

import pytest
from certificates import self_signed
from confluent_kafka import Consumer, TopicPartition
from gateway import Gateway, create_pipe
from iotdb.utils.IoTDBConstants import TSDataType
from iotdb.utils.Tablet import Tablet
from observer import DEADLINE_S, eventually
from pinot_cluster import START_S, free_ports
from programs import ROOT

PARTITIONS = 3
TOPIC_LIMIT = 200_000
DEVICES = [f"root.plant.d{number}" for number in range(6)]
ROWS_AT_A_TIME = 50


class Broker:
    """Besides its plain port it has one for TLS with a login."""

    def __init__(self, directory):
        self.directory, self.port = directory, free_ports()
        self.address, self.secure_address = f"127.0.0.1:{self.port}", f"127.0.0.1:{self.port + 2}"
        self.certificate, key = self_signed(directory)
        (directory / "store.pem").write_text(key.read_text() + self.certificate.read_text())
        listeners = f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}"
        self.settings = [
            f"listeners={listeners},CONTROLLER://127.0.0.1:{self.port + 1}",
            f"advertised.listeners={listeners}",
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "ssl.keystore.type=PEM",
            "ssl.keystore.location=store.pem",
            "sasl.enabled.mechanisms=PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config="
            'org.apache.kafka.common.security.plain.PlainLoginModule required user_site="hunter2";',
            f"num.partitions={PARTITIONS}",
            f"message.max.bytes={TOPIC_LIMIT}",
            "broker.session.timeout.ms=3000",
            "broker.heartbeat.interval.ms=500",
        ]

    def start(self):
        command = [ROOT / "tests/peers/kafka/kafka", self.directory, str(self.port), *self.settings]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        ready = select.select([self.process.stdout], [], [], START_S)[0] and self.process.stdout.readline()
        assert ready and ready.startswith("ready "), "Kafka did not start"

    def kill(self):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it may have failed to start
            if self.process.poll() is None:
                os.kill(int((self.directory / "kafka.pid").read_text()), signal.SIGKILL)
        self.process.communicate()

    def sink(self, topic, **more):
        return {"sink": "kafka-sink", "sink.bootstrap-servers": self.address, "sink.topic": topic, **more}

    def messages(self, topic):
        """All that the topic holds, as (partition, key, row), in order within each partition."""
        settings = {"bootstrap.servers": self.address, "group.id": "test", "enable.auto.commit": False}
        with contextlib.closing(Consumer(settings)) as consumer:
            starts = [TopicPartition(topic, number, 0) for number in range(PARTITIONS)]
            total = sum(consumer.get_watermark_offsets(start, DEADLINE_S)[1] for start in starts)
            consumer.assign(starts)
            found = consumer.consume(total, DEADLINE_S) if total else []
            assert len(found) == total and not any(message.error() for message in found)
            return [
                (message.partition(), (message.key() or b"").decode(), json.loads(message.value())) for message in found
            ]


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


class Writers:
    """A thread for each device. After a failure it sends the same rows again, so no time is left out."""

    def __init__(self, gateway):
        self.gateway, self.stopping = gateway, False
        self.acknowledged = dict.fromkeys(DEVICES, 0)
        self.threads = [threading.Thread(target=self.write, args=[device]) for device in DEVICES]
        for thread in self.threads:
            thread.start()

    def write(self, device):
        while not self.stopping:
            with contextlib.suppress(Exception), self.gateway.session() as session:
                while not self.stopping:
                    times = list(range(self.acknowledged[device], self.acknowledged[device] + ROWS_AT_A_TIME))
                    session.insert_tablet(Tablet(device, ["x"], [TSDataType.INT64], [[-t] for t in times], times))
                    self.acknowledged[device] += ROWS_AT_A_TIME
                    time.sleep(0.1)
            time.sleep(0.1)

    def stop(self):
        self.stopping = True
        for thread in self.threads:
            thread.join()


def await_deliveries(gateway):
    before = gateway.ask("/api/status").json["pipes"][0]["deliveredPoints"]
    eventually(lambda: gateway.ask("/api/status").json["pipes"][0]["deliveredPoints"] > before + 2000, True)


def test_every_acknowledged_row_arrives_in_order_when_either_side_is_killed(kafka, tmp_path):
    pipes = [create_pipe("k", kafka.sink("rows", **{"kafka.message.max.bytes": TOPIC_LIMIT - 1000}))]
    with contextlib.ExitStack() as stack:
        gateway = stack.enter_context(Gateway(tmp_path, pipes=pipes))
        writers = Writers(gateway)
        stack.callback(writers.stop)

        def restart(old):
            old.kill()
            writers.gateway = stack.enter_context(Gateway(tmp_path, pipes=pipes))
            return writers.gateway

        await_deliveries(gateway)
        kafka.kill()
        eventually(lambda: kafka.address in gateway.pipe("k")["ExceptionMessage"], True)
        gateway = restart(gateway)
        kafka.start()
        for _ in range(3):  # the first time, while it catches up
            await_deliveries(gateway)
            gateway = restart(gateway)
        await_deliveries(gateway)
        writers.stop()
        gateway.drain("k")

    times, partitions = collections.defaultdict(list), collections.defaultdict(set)
    for partition, key, row in kafka.messages("rows"):
        assert row == {"device": key, "time": row["time"], "values": {"x": -row["time"]}}
        times[key].append(row["time"])
        partitions[key].add(partition)
    assert all(len(own) == 1 for own in partitions.values()) and len(set.union(*partitions.values())) > 1
    for device, count in writers.acknowledged.items():
        assert count > 0 and list(dict.fromkeys(times[device]))[:count] == list(range(count))
        assert all(later <= earlier + 1 for earlier, later in itertools.pairwise(times[device]))


def test_a_row_that_is_too_large_is_kept_as_a_reject(kafka, tmp_path):
    with Gateway(tmp_path, pipes=[create_pipe("k", kafka.sink("sizes"))]) as gateway:
        with gateway.session() as session:
            session.insert_tablet(
                Tablet("root.a.d", ["s"], [TSDataType.TEXT], [["a"], ["b" * TOPIC_LIMIT], ["c"]], [1, 2, 3])
            )
        eventually(lambda: "below the topic's limit" in gateway.pipe("k")["ExceptionMessage"], True)
        gateway.sql(f"ALTER PIPE k MODIFY SINK ('kafka.message.max.bytes'='{TOPIC_LIMIT - 1000}')")
        gateway.drain("k")
        assert gateway.ask("/api/status").json["pipes"][0]["rejectedPoints"] == 1
    assert list(dict.fromkeys(row["time"] for _, _, row in kafka.messages("sizes"))) == [1, 3]


def test_a_deletion_follows_its_devices_rows_or_goes_to_every_partition(kafka, tmp_path):
    with Gateway(tmp_path, pipes=[create_pipe("k", kafka.sink("deletions"), {"inclusion": "all"})]) as gateway:
        for statement in (
            "INSERT INTO root.a.d(time, v) VALUES (1, 1)",
            "DELETE FROM root.a.d.v",
            "DELETE TIMESERIES root.**",
        ):
            gateway.sql(statement)
        gateway.drain("k")
    partitions = {}
    for partition, _, row in kafka.messages("deletions"):
        partitions.setdefault(partition, []).append(row.get("delete", "row"))
    first, *others = sorted(partitions.values())
    assert first == ["row", "data", "timeseries"] and others == [["timeseries"]] * len(others) != []


def test_a_row_of_a_table_is_keyed_by_its_table_and_tags(kafka, tmp_path):
    with Gateway(tmp_path, pipes=[create_pipe("k", kafka.sink("tables"))]) as gateway:
        gateway.sql("CREATE TABLE plant.pumps (line TAG, id TAG, model ATTRIBUTE, rpm INT32)")
        gateway.sql("INSERT INTO plant.pumps VALUES (1, 'a', 'd1', 'm', 1200)")
        gateway.drain("k")
    row = {"database": "plant", "table": "pumps", "time": 1, "tags": {"id": "d1", "line": "a"}}
    row |= {"attributes": {"model": "m"}, "values": {"rpm": 1200}}
    assert [one[1:] for one in kafka.messages("tables")] == [("table.plant.pumps.id=d1.line=a", row)]


def test_tls_and_sasl(kafka, tmp_path):
    secure = {"sink.bootstrap-servers": kafka.secure_address, "kafka.security.protocol": "SASL_SSL"}
    secure |= {"kafka.ssl.ca.location": kafka.certificate, "kafka.sasl.mechanism": "PLAIN"}
    secure |= {"kafka.sasl.username": "site", "kafka.sasl.password": "hunter2"}
    faults = {
        "password": ({"kafka.sasl.password": "hunter3"}, "Invalid username or password"),
        "issuer": ({"kafka.ssl.ca.location": self_signed(tmp_path)[0]}, "certificate verify failed"),
        "host": (
            {"sink.bootstrap-servers": f"localhost:{kafka.port + 2}", "kafka.broker.address.family": "v4"},
            "certificate verify failed",
        ),
    }
    pipes = [create_pipe(name, kafka.sink("secure", **secure | change)) for name, (change, _) in faults.items()]
    with Gateway(tmp_path / "data", pipes=[*pipes, create_pipe("good", kafka.sink("secure", **secure))]) as gateway:
        gateway.sql("INSERT INTO root.a.d(time, x) VALUES (1, 1)")
        gateway.drain("good")
        for name, (_, says) in faults.items():
            eventually(
                lambda name=name, says=says: says in (error := gateway.pipe(name)["ExceptionMessage"]) or error, True
            )
        assert "hunter" not in gateway.log()
    assert len(kafka.messages("secure")) == 1
