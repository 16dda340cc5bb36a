"""The same `json` publishes, sent to IoTDB's own MQTT service and through the gateway, must leave the same series."""

import contextlib
import json
import random
import subprocess

import mqtt
import pytest
from gateway import Gateway, create_pipe
from iotdb_node import OLDEST, Node
from observer import eventually
from ports import free_port

TEXTS = ["on", "", " ", 'a, "b"\\\n', "Ünï 文 😀", "'quoted'", "1.5f", "0x10", "2024-02-29", "12", "true"]
VALUES = {
    "real": lambda pick: pick.choice([pick.uniform(-1e3, 1e3), pick.randrange(100), 1e-7, 1e300, "2.5", float("nan")]),
    "whole": lambda pick: pick.choice([pick.randrange(-(2**31), 2**31), "007"]),
    "flag": lambda pick: pick.choice([True, False, "TRUE", "false"]),
    "`a b`": lambda pick: pick.choice(TEXTS),
    "温度": lambda pick: pick.random(),
    "declared32": lambda pick: pick.choice([pick.randrange(1000), "5"]),
    "declared64": lambda pick: pick.randrange(2**62),
    "declared_text": lambda pick: pick.choice([1.50, 7, True, "x"]),
}
DECLARED = {"declared32": "INT32", "declared64": "INT64", "declared_text": "TEXT"}
DEVICES = ["d0", "line.`1`", "`d-2`"]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """The release that has an MQTT service built in."""
    port = free_port()
    settings = ["enable_mqtt_service=true", "mqtt_host=127.0.0.1", f"mqtt_port={port}"]
    with Node(tmp_path_factory.mktemp("iotdb"), *settings, version=OLDEST) as node:
        node.mqtt_port = port
        yield node


def message(pick, database, times):
    names = pick.sample(list(VALUES), pick.randint(1, len(VALUES)))
    rows = [[VALUES[name](pick) for name in names] for _ in range(pick.choice([1, 1, 5]))]
    members = {"device": f"{database}.{pick.choice(DEVICES)}", "measurements": names, "site": {"of": [1, None]}}
    if len(rows) == 1:
        members |= {"timestamp": pick.choice([int, str, lambda time: time + 0.5])(times.pop()), "values": rows[0]}
    else:
        members |= {"timestamps": [times.pop() for _ in rows], "values": rows}
    return dict(pick.sample(list(members.items()), len(members)))


def payloads(database, seed):
    """Each is one line. The first gives the text series their type, and the last three leave nothing in either."""
    pick = random.Random(seed)
    times = pick.sample(range(1_700_100_000_000, 1_700_100_100_000), 5000)
    for device in DEVICES:
        yield json.dumps({"device": f"{database}.{device}", "timestamp": 1, "measurements": ["`a b`"], "values": ["x"]})
    for _ in range(80):
        one = pick.choice([message(pick, database, times), [message(pick, database, times) for _ in range(3)]])
        yield json.dumps(one, ensure_ascii=pick.random() < 0.5, separators=pick.choice([(",", ":"), (" , ", " : ")]))
    yield str({"device": f"{database}.loose", "timestamp": 1, "measurements": ["a", "b"], "values": [True, "it's"]})
    yield f"{{device: {database}.loose, timestamp: 2, measurements: [a, c], values: [false, word]}}"
    yield '{"device": "' + database + '.cut", "timestamp": 1'
    yield json.dumps({"device": f"{database}.timeless", "measurements": ["s"], "values": [1]})
    yield json.dumps({"device": f"{database}.a-b", "timestamp": 1, "measurements": ["s"], "values": [1]})


@contextlib.contextmanager
def with_paho(port, sent, qos):
    with mqtt.Paho(port) as client:
        assert all(client.publish(payload, qos)[0] == 0 for payload in sent)
        yield


@contextlib.contextmanager
def with_mosquitto(port, sent, qos):
    """IoTDB stores nothing of a client that has no identifier."""
    with subprocess.Popen(
        mqtt.mosquitto_command(port, "-l", "-i", "sensor", qos=qos), stdin=subprocess.PIPE, text=True
    ) as client:
        print(*sent, sep="\n", file=client.stdin, flush=True)
        yield
    assert client.returncode == 0


def state_of(node, database):
    """Each series' type and points, by its path below the database."""
    state = {}
    with node.session() as session:
        listed = session.execute_query_statement(f"SHOW TIMESERIES {database}.**").todf()
        for path, kind in zip(listed["Timeseries"], listed["DataType"], strict=True):
            points = session.execute_query_statement(f"SELECT {path.removeprefix('root.')} FROM root").todf()
            state[path.removeprefix(database)] = kind, [(time, str(value)) for time, value in points.values.tolist()]
    return state


@pytest.mark.parametrize(("send", "qos"), [(with_paho, 1), (with_paho, 2), (with_mosquitto, 1), (with_mosquitto, 0)])
def test_publishes_leave_the_same_as_in_iotdbs_own_service(node, tmp_path, send, qos):
    seed = f"{send.__name__}{qos}"
    direct, through = f"root.direct_{seed}", f"root.through_{seed}"
    for database in (direct, through):
        node.execute(f"CREATE DATABASE {database}")
        for device in DEVICES:
            for name, kind in DECLARED.items():
                node.execute(f"CREATE TIMESERIES {database}.{device}.{name} {kind}")
    with Gateway(tmp_path, *mqtt.MQTT, pipes=[create_pipe("up", {"node-urls": node.address})]) as gateway:
        with send(gateway.mqtt_port, payloads(through, seed), qos):
            eventually(lambda: gateway.count("kept_publishes"), 3)
        gateway.drain("up")
        assert gateway.sql("SHOW REJECTS up")["rows"] == []
        accepted = gateway.count("accepted_points_total")
    ours = state_of(node, through)
    assert sum(len(points) for _, points in ours.values()) == accepted > 1000
    # IoTDB stores a publish some time after it has acknowledged it, and only if its client is still connected.
    with send(node.mqtt_port, payloads(direct, seed), qos):
        eventually(lambda: state_of(node, direct), ours)
