"""The MQTT listener: what it takes, what it says, and what becomes of a publish that it cannot take."""

import base64
import contextlib
import json
import select
import signal
import ssl
import subprocess

import mqtt
import pytest
import wire
from certificates import self_signed
from gateway import Gateway, file_pipe, series
from mqtt import MQTT, Connection, Paho, acknowledgement, mosquitto_pub, publish, row
from observer import DEADLINE_S, eventually
from programs import SHUNT_RELEASE, run
from tables import query, table_session
from users import basic, users_line


@pytest.fixture
def gateway(tmp_path):
    with Gateway(tmp_path / "data", *MQTT, pipes=[file_pipe("p")]) as started:
        yield started


def exported(gateway):
    return [json.loads(line) for line in gateway.ask("/api/mqtt-rejects", **basic("root", "root")).text.splitlines()]


def test_paho_and_mosquitto_publish_in_each_version_at_each_qos(gateway):
    devices = []
    for level in mqtt.VERSIONS:
        for qos in range(3):
            devices += [f"root.paho.v{level}q{qos}", f"root.mosquitto.v{level}q{qos}"]
            with Paho(gateway.mqtt_port, level) as client:
                assert [client.publish(row(devices[-2], time), qos)[0] for time in range(3)] == [0] * 3
            will = ["--will-topic", "gone", "--will-payload", "not a row", "--retain"]
            mosquitto_pub(gateway.mqtt_port, [row(devices[-1], time) for time in range(3)], *will, level=level, qos=qos)
    eventually(lambda: gateway.count("accepted_points_total"), 3 * len(devices))
    rows = gateway.rows("p")
    assert all(series(rows, device) == [0, 1, 2] for device in devices)
    assert gateway.count("publishes_total") == 3 * len(devices) and "warning" not in gateway.log()


HEAD = '"device":"root.a.d","measurements":["x","y"]'
TAKEN = {
    '{HEAD,"timestamp":1,"values":[1.5,"text"],"other":{"a":[1]}}': [(1, {"x": 1.5, "y": "text"})],
    '{"values":[[1,true],[null,"\\u00e9\\ud83d\\ude00\\n"]],"timestamps":[2,1],HEAD}': [
        (2, {"x": 1.0, "y": True}),
        (1, {"y": "é😀\n"}),
    ],
    '[{HEAD,"timestamp":"7","values":[1,2]}, {HEAD,"timestamps":[8.9,1e3],"values":[[3,4],[5,6]]}]': [
        (7, {"x": 1.0, "y": 2.0}),
        (8, {"x": 3.0, "y": 4.0}),
        (1000, {"x": 5.0, "y": 6.0}),
    ],
    "\ufeff{'device': 'root.a.d', timestamp: 1, 'measurements': ['x', 'y'], 'values': [NaN, True]}\r\n\0": [
        (1, {"x": "NaN", "y": True})
    ],
    '{HEAD,"timestamp":1,"values":[9007199254740993,"007"],"datatypes":["INT64","STRING"]}': [
        (1, {"x": 9007199254740993, "y": "007"})
    ],
    '{HEAD,"timestamp":1,"values":["2024-02-29","X\'00ff\'"],"datatypes":["DATE","BLOB"]}': [
        (1, {"x": "2024-02-29", "y": "AP8="})
    ],
    '{HEAD,"timestamp":1,"values":[null,null]}': [],
    "[]": [],
}
REFUSED = {
    "": "the payload is empty",
    '{HEAD,"timestamp":1,"values":[1,2]': "at byte 75: expected , or }",
    '{HEAD,"timestamp":1,"values":[1,2]} x': "expected the end of the payload",
    '{HEAD,"values":[1,2]}': 'has no "timestamp"',
    '{HEAD,"timestamp":"noon","values":[1,2]}': "timestamp: at byte 59: expected a number",
    '{HEAD,"timestamp":1700000000000000,"values":[1,2]}': "out of range for the timestamp precision",
    '{HEAD,"timestamp":1,"values":[1]}': "one value for each measurement",
    '{HEAD,"timestamp":1,"values":[1,2,3]}': "one value for each measurement",
    '{HEAD,"timestamp":1,"values":[1,[2]]}': "values: at byte 73: expected a string, a number",
    '{HEAD,"timestamp":1,"values":[1,"\\q"]}': "escapes",
    '{HEAD,"timestamps":[1],"values":[[1,2],[3,4]]}': "one list for each timestamp",
    '{HEAD,"timestamp":1,"values":[1,2.5],"datatypes":["INT32","INT32"]}': "2.5 is not a value of type INT32",
    '{HEAD,"timestamp":1,"values":[1,2],"datatypes":["INT32","SHORT"]}': "expected a data type",
    '{"device":"plant.d","measurements":["x"],"timestamp":1,"values":[1]}': "plant.d",
    '{"device":"root.a.d","measurements":["x","x"],"timestamp":1,"values":[1,2]}': "given twice",
    '[{HEAD,"timestamp":1,"values":[1,2]}, {HEAD}]': 'has no "timestamp"',
    "21.5": "line 1: expected JSON, or TABLE,TAG=VALUE",
    "pumps,id=a rpm=1 1\n\npumps,id=a rpm=1": "line 3: expected JSON, or",
    "pumps rpm=1 1": "a row needs a tag and a field",
    "pumps,id=a rpm=null 1": "a row needs a tag and a field",
    "pumps,id=a rpm 1": "expected NAME=VALUE, and found 'rpm'",
    "pumps,id=a state=on 1": "state=on is not a value of type DOUBLE",
    "pumps,id=a rpm=3000000000i32 1": "is not a value of type INT32",
    "pumps,id=a ID=1 1": "given twice",
    "pumps,id=a rpm=1 1700000000000000000": "out of range",
}


def test_each_form_of_json_is_taken(gateway):
    with Paho(gateway.mqtt_port, 5) as client:
        for payload in TAKEN:
            assert client.publish(payload.replace("HEAD", HEAD)) == (0, ""), payload
    assert [(one["time"], one["values"]) for one in gateway.rows("p")] == sum(TAKEN.values(), [])


def test_lines_are_rows_of_the_table_model(gateway):
    lines = [
        "# a comment",
        'Pumps,site=a.b,ID=7 model=m1,maker=null a=1.5,b=2f,c=-3i32,d=4i,e=5u,f=t,g=FALSE,h="x, y=z",i=null 1\r',
        "",
        "valves,id=7,site=null\topen=true  2",
    ]
    with Paho(gateway.mqtt_port, 5) as client:
        assert client.publish("\n".join(lines), topic="Plant/line/7") == (0, "")
        for topic in ("/plant", "a.b"):
            assert "the topic must start with a database" in client.publish(lines[-1], topic=topic)[1]
    mosquitto_pub(
        gateway.mqtt_port, ["valves,id=8 open=f 3", row("root.a.d", 4), "valves,id=8 open=t 5"], topic="plant"
    )
    pumps, *others = gateway.rows("p")
    values = {"a": 1.5, "b": 2.0, "c": -3, "d": 4, "e": 5, "f": True, "g": False, "h": "x, y=z"}
    labels = {"tags": {"site": "a.b", "id": "7"}, "attributes": {"model": "m1"}}
    assert pumps == {"database": "plant", "table": "pumps", "time": 1, **labels, "values": values}
    assert sorted((one["time"], one.get("tags"), one["values"]) for one in others) == [
        (2, {"id": "7"}, {"open": True}),
        (3, {"id": "8"}, {"open": False}),
        (4, None, {"s0": 4}),
        (5, {"id": "8"}, {"open": True}),
    ]
    with table_session(gateway.rpc_port, "plant") as session:
        types = "TIMESTAMP STRING STRING STRING DOUBLE FLOAT INT32 INT64 INT64 BOOLEAN BOOLEAN TEXT".split()
        assert [kind for _, kind, _ in query(session, "DESCRIBE pumps")] == types
        assert query(session, "SHOW MQTT REJECTS") == []


def test_mqtt_5_is_told_why_and_nothing_is_stored(gateway):
    with Paho(gateway.mqtt_port, 5) as client:
        for payload, says in REFUSED.items():
            code, said = client.publish(payload.replace("HEAD", HEAD))
            assert code == 0x99 and says in said, (payload, said)
        assert client.publish(b'{"device":"root.\xff\x01","timestamp":1,"measurements":[],"values":[]}')[0] == 0x99
    assert "Payload format invalid" in mosquitto_pub(gateway.mqtt_port, ["{"], level=5, qos=2, check=False).stderr
    assert gateway.rows("p") == [] and exported(gateway) == []
    assert gateway.count("refused_publishes_total") == len(REFUSED) + 2


@pytest.mark.parametrize(("properties", "size"), [(b"\x17\x00", 4), (b"\x27\0\0\0\x20", 12)])
def test_a_reason_is_only_as_long_as_the_client_takes(gateway, properties, size):
    with Connection(gateway.mqtt_port, 5, properties=properties) as client:
        kind, body = client.ask(publish("{", 7, level=5))
        assert (kind, body[:3], len(body)) == (mqtt.PUBACK, b"\0\x07\x99", size)


def test_a_client_that_cannot_be_told_has_its_publish_kept_until_it_is_dropped(tmp_path):
    with Gateway(tmp_path, *MQTT, pipes=[file_pipe("p")]) as gateway:
        with Connection(gateway.mqtt_port, 5, client="five") as client:
            assert client.ask(publish("", qos=0, level=5) + mqtt.packet(mqtt.PINGREQ)) == (mqtt.PINGRESP, b"")
        with Connection(gateway.mqtt_port, client="pump 7") as client:
            payloads = [row("root.a.d", 0), '{"é', row("root.a.d", 1), b"{\xff\0", row("root.a.d", 2)]
            client.send(b"".join(publish(one, number, topic="plant/7") for number, one in enumerate(payloads, 1)))
            assert [client.receive() for _ in payloads] == [acknowledgement(number) for number in range(1, 6)]
        gateway.kill()
    with Gateway(tmp_path) as gateway:
        assert sorted(set(series(gateway.rows("p"), "root.a.d"))) == [0, 1, 2]
        shown = gateway.sql("SHOW MQTT REJECTS")["rows"]
        assert [(one["Client"], one["User"], one["Topic"], one["Payload"]) for one in shown] == [
            ("five", "root", "t", ""),
            ("pump 7", "root", "plant/7", '{"é'),
            ("pump 7", "root", "plant/7", "{\ufffd\0"),
        ]
        _, text, binary = exported(gateway)
        assert text["payload"] == '{"é' and text["reason"] == "at byte 2: expected a string that ends"
        assert base64.b64decode(binary["payloadBase64"]) == b"{\xff\0"
        assert "3 publishes were refused" in gateway.sql("SHOW PIPES")["message"]
        assert gateway.count("kept_publishes") == 3 and gateway.count("rejects_bytes") > 0
        assert gateway.sql("DROP MQTT REJECTS")["message"] == "3 were dropped."
        assert gateway.count("kept_publishes") == gateway.count("rejects_bytes") == 0
    with Gateway(tmp_path, *MQTT) as gateway:
        mosquitto_pub(gateway.mqtt_port, ["{"])
        assert [one["payload"] for one in exported(gateway)] == ["{"]


GARBAGE = "{" + "x" * 100_000


def test_when_the_rejects_are_full_only_their_publisher_waits(tmp_path):
    with Gateway(
        tmp_path, *MQTT, "--disk-limit", "16MiB", "--full-timeout", "100ms", pipes=[file_pipe("p")]
    ) as gateway:
        with Connection(gateway.mqtt_port) as broken, Connection(gateway.mqtt_port) as other:
            assert all(broken.ask(publish(GARBAGE)) == acknowledgement(1) for _ in range(10))
            broken.send(publish(GARBAGE, 2))
            eventually(lambda: "DROP MQTT REJECTS" in gateway.sql("SHOW PIPES")["message"], True)
            assert other.ask(publish(GARBAGE, qos=0) + publish(row("root.a.d", 0))) == acknowledgement(1)
            assert gateway.count("dropped_publishes_total") == 1 and not select.select([broken.socket], [], [], 0.3)[0]
            gateway.sql("DROP MQTT REJECTS")
            assert broken.receive() == acknowledgement(2) and gateway.count("kept_publishes") == 1
            broken.send(publish(GARBAGE * 11))
            assert broken.is_closed() and "cannot be kept" in gateway.log()


def test_drop_oldest_makes_room_among_the_rejects_and_counts(tmp_path):
    with Gateway(tmp_path, *MQTT, "--disk-limit", "16MiB", "--when-full", "drop-oldest") as gateway:
        with Connection(gateway.mqtt_port) as client:
            assert all(client.ask(publish(GARBAGE, topic=str(i))) == acknowledgement(1) for i in range(25))
            assert [one["topic"] for one in exported(gateway)] == [str(i) for i in range(15, 25)]
            assert gateway.count("dropped_publishes_total") == 15 and gateway.count("kept_publishes") == 10
            assert all(client.ask(publish(GARBAGE * 9)) == acknowledgement(1) for _ in range(2))
            assert gateway.count("dropped_publishes_total") == 26


def test_at_the_disk_limit_a_publisher_waits_and_stays_connected(tmp_path):
    flags = ["--disk-limit", "16MiB", "--full-timeout", "100ms", "--retain", "0"]
    with Gateway(tmp_path, *MQTT, *flags, pipes=[file_pipe("p", {"path": "root.a.**"}), "STOP PIPE p"]) as gateway:
        with wire.Connection(gateway.rpc_port) as filler:
            assert filler.call(wire.tablet("root.a.first", 0, 1)) == 200
            for rows in (50_000, 5000, 500, 50, 5, 1):
                while filler.call(wire.tablet("root.b.d", 0, rows)) == 200:
                    pass
            with Paho(gateway.mqtt_port, keep_alive=3) as client:
                for time in range(3):
                    client.client.publish("t", row("root.a.d", time, "x" * 100), 1)
                with Connection(gateway.mqtt_port) as leaver:
                    leaver.send(publish(row("root.a.gone", 0, "x" * 100)))
                    eventually(lambda: gateway.count("waiting_requests"), 2)
                    assert leaver.ask(mqtt.packet(mqtt.PINGREQ)) == (mqtt.PINGRESP, b"")
                eventually(lambda: gateway.count("waiting_requests"), 1)
                assert filler.call(wire.tablet("root.b.d", 0, 1)) == 606 and client.events.empty()
                gateway.sql("START PIPE p")
                assert [client.next()[0].value for _ in range(3)] == [0] * 3
        assert series(gateway.rows("p"), "root.a.d") == [0, 1, 2]


def test_qos_2_stores_a_repeat_only_after_its_release(gateway):
    with Connection(gateway.mqtt_port) as client:
        for time in range(2):
            sent = publish(row("root.a.d", time), 9, qos=2)
            client.send(sent * 2)
            assert [client.receive(), client.receive(), client.ask(sent)] == [acknowledgement(9, mqtt.PUBREC)] * 3
            assert client.ask(mqtt.packet(mqtt.PUBREL, b"\0\x09", 2)) == acknowledgement(9, mqtt.PUBCOMP)
    assert series(gateway.rows("p"), "root.a.d") == [0, 1]


@pytest.mark.parametrize("secure", [False, True])
def test_a_burst_shares_syncs_and_survives_its_clients_leaving(tmp_path, secure):
    certificate, key = self_signed(tmp_path)
    tls = ssl.create_default_context(cafile=certificate) if secure else None
    flags = ["--tls-cert", certificate, "--tls-key", key] if secure else []
    login = ["--ca-file", certificate] if secure else []
    with Gateway(tmp_path / "data", *MQTT, *flags, pipes=[file_pipe("p")], tls=tls, login=login) as gateway:
        with Connection(gateway.mqtt_port, tls=tls) as client:
            gateway.process.send_signal(signal.SIGSTOP)
            for time in range(300):
                client.send(publish(row("root.a.d", time), qos=0))
            if secure:
                client.socket.setblocking(False)
                with contextlib.suppress(ssl.SSLWantReadError):
                    client.socket.unwrap()
        gateway.process.send_signal(signal.SIGCONT)
        eventually(lambda: series(gateway.rows("p"), "root.a.d"), [*range(300)])
        assert gateway.count("syncs_total") < 30
        if secure:
            mosquitto_pub(gateway.mqtt_port, [row("root.a.e", 0)], "--cafile", certificate)
            with Paho(gateway.mqtt_port, 5, ca_file=certificate) as client:
                assert client.publish(row("root.a.e", 1), 2)[0] == 0
            assert series(gateway.rows("p"), "root.a.e") == [0, 1]


def test_packets_may_come_a_byte_at_a_time_or_be_large(gateway):
    with Connection(gateway.mqtt_port, logs_in=False) as client:
        for byte in mqtt.connect() + publish(row("root.a.d", 0, "x" * 200)):
            client.send(bytes([byte]))
        client.send(publish(row("root.a.d", 1, "x" * 5_000_000), 2) + publish(row("root.a.d", 2), 3))
        assert [client.receive() for _ in range(4)] == [(mqtt.CONNACK, b"\0\0"), *map(acknowledgement, (1, 2, 3))]
    assert series(gateway.rows("p"), "root.a.d") == [0, 1, 2]


def test_subscriptions_and_wrong_logins_are_refused(gateway):
    for level, subscription, login in [(4, 0x80, 0x86), (5, 0x83, 0x86)]:
        with Paho(gateway.mqtt_port, level, client="") as client:
            assert level == 4 or client.login[1].AssignedClientIdentifier.startswith("shunt-")
            client.client.subscribe([("#", 1), ("a", 0)])
            assert [code.value for code in client.next()[0]] == [subscription] * 2
            assert client.publish(row("root.a.d", level))[0] == 0
        for user, password in [("root", "wrong"), (None, None)]:
            with Paho(gateway.mqtt_port, level, user, password) as client:
                assert client.login[0].value == login
    command = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(gateway.mqtt_port), "-u", "root", "-P", "root", "-t", "#"]
    assert "denied" in subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S).stderr
    assert gateway.count("refused_logins_total") == 2


def test_a_packet_that_breaks_the_protocol_closes_only_its_connection(gateway):
    for sent, reason in [
        (mqtt.connect(5), 0x82),
        (mqtt.packet(mqtt.PUBACK, b"\0\1"), 0x82),
        (mqtt.packet(mqtt.PUBLISH, b"\0\x09t"), 0x81),
        (publish("{}", qos=3, level=5), 0x81),
        (publish("{}", 0, level=5), 0x81),
        (mqtt.packet(mqtt.PUBLISH, b"\0\0\x03\x23\0\x01{}"), 0x94),
        (b"\x30\xff\xff\xff\xff\xff", 0x95),
    ]:
        with Connection(gateway.mqtt_port, 5) as client:
            assert client.ask(publish(row("root.a.d", 0), level=5) + sent) == acknowledgement(1)
            kind, body = client.receive()
            assert (kind, body[0]) == (mqtt.DISCONNECT, reason) and client.is_closed()
    for sent in (publish(row("root.b.d", 0)), wire.login(), b"GET / HTTP/1.1\r\n\r\n"):
        with Connection(gateway.mqtt_port, logs_in=False) as client:
            client.send(sent)
            assert client.is_closed()
    assert series(gateway.rows("p"), "root.b.d") == []


def test_a_client_is_closed_once_it_outstays_its_keep_alive(gateway):
    with Connection(gateway.mqtt_port) as unbounded, Connection(gateway.mqtt_port, keep_alive=1) as silent:
        assert silent.is_closed() and "keep-alive" in gateway.log()
        assert unbounded.ask(mqtt.packet(mqtt.PINGREQ)) == (mqtt.PINGRESP, b"")


def test_a_first_login_is_hashed_while_others_publish(tmp_path):
    (tmp_path / "users").write_text(users_line("root", "quick") + users_line("ann", "slow", 1_000_000))
    with Gateway(tmp_path / "data", *MQTT, "--users", tmp_path / "users", program=SHUNT_RELEASE) as gateway:
        with (
            Connection(gateway.mqtt_port, password="quick") as other,
            Connection(gateway.mqtt_port, logs_in=False) as ann,
        ):
            ann.send(mqtt.connect(user="ann", password="slow") + publish(row("root.a.d", 0)))
            assert other.ask(publish(row("root.a.d", 1))) == acknowledgement(1)
            assert not select.select([ann.socket], [], [], 0)[0]
            assert [ann.receive(), ann.receive()] == [(mqtt.CONNACK, b"\0\0"), acknowledgement(1)]


def test_it_is_off_by_default_and_on_loopback_only_with_the_default_password(tmp_path):
    with Gateway(tmp_path) as gateway:
        assert gateway.mqtt_port == 0 and gateway.sql("SHOW MQTT REJECTS")["rows"] == []
    said = run("pipe", "--check", "--data", tmp_path, "--mqtt", "0.0.0.0:0", expect=2).stderr
    assert "--mqtt: 0.0.0.0 is not a loopback address" in said
