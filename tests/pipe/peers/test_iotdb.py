"""The official Java clients into the gateway, and the gateway into a real IoTDB."""

import base64
import datetime
import subprocess
import threading

import pytest
import wire
from gateway import Gateway, create_pipe, file_pipe, points
from iotdb.utils.IoTDBConstants import TSDataType
from iotdb_node import FOLDER, Node, class_path
from observer import eventually

INT32, TEXT = TSDataType.INT32, TSDataType.TEXT


@pytest.fixture
def gateway(tmp_path, node):
    with Gateway(tmp_path, pipes=[create_pipe("up", {"node-urls": node.address}), file_pipe("p")]) as gateway:
        yield gateway


def java_row(n):
    day = str(datetime.date(2024, 1, 1) + datetime.timedelta(n))
    values = [n % 3 == 0, n * n - 5000, -7 * n**4, n / 4, n / 10, f"t{n}", 1000 * n, day]
    values += [base64.b64encode(bytes([n % 256])).decode(), f"s{n}"]
    names = "b i l f d t ts day bytes s".split()
    return {name: value for i, (name, value) in enumerate(zip(names, values, strict=True)) if i != n % 7}


@pytest.mark.parametrize("version", ["2.0.7", "1.3.3"])
def test_a_java_client_with_its_defaults_writes_through_to_iotdb(gateway, node, version):
    database = f"root.java{version[0]}"
    command = ["java", "-cp", class_path(f"session-{version}"), FOLDER / "Client.java", str(gateway.rpc_port), database]
    said = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout
    assert "p RUNNING\nup RUNNING\n300: SELECT is not supported" in said
    devices = [f"{database}.{name}" for name in ("built", "constructed", "records", "pooled")]
    expected = points({"device": one, "time": n, "values": java_row(n)} for one in devices for n in range(300))
    assert points(gateway.rows("p")) == expected

    gateway.drain("up")
    assert gateway.sql("SHOW REJECTS up")["rows"] == []
    assert node.query(f"SELECT count(*) FROM {database}.*").values.sum() == len(expected)
    for device in devices:
        stored = node.query(f"SELECT i, l, d, s FROM {device} WHERE time = 294").values.tolist()
        assert stored == [[294, *(java_row(294)[name] for name in "ilds")]]
    (created,) = node.query(f"SHOW TIMESERIES {database}.built.i").to_dict("records")
    assert (created["Encoding"], created["Compression"]) == ("RLE", "GZIP")


def test_only_the_points_that_iotdb_cannot_take_are_rejected_and_they_can_be_sent_again(gateway, node):
    node.execute("CREATE TIMESERIES root.r.typed.n INT32")
    node.execute("CREATE ALIGNED TIMESERIES root.r.aligned(n INT32)")
    node.execute("CREATE TIMESERIES root.r.series INT32")
    with gateway.session() as session:
        session.execute_non_query_statement("CREATE TIMESERIES root.r.typed.n INT32")  # exists, which is no fault
        devices = ["root.r.ok", "root.r.typed", "root.r.aligned", "root.r.series", "root.r.ok"]
        kinds = [[INT32, INT32], [TEXT, INT32], [INT32, INT32], [INT32, INT32], [INT32, INT32]]
        values = [[1, 1], ["text", 2], [3, 3], [4, 4], [5, 5]]
        session.insert_records(devices, [1, 2, 3, 4, 5], [["n", "m"]] * 5, kinds, values)
        session.insert_str_record("root.r.typed", 6, ["n"], ["6"])  # takes the type of its series
        session.execute_non_query_statement("INSERT INTO root.r.typed(time, n, m) VALUES (7, 7, null)")
    gateway.drain("up")
    rejects = gateway.sql("SHOW REJECTS up")["rows"]
    assert [(row["Device"], row["Values"]) for row in rejects] == [
        ("root.r.typed", '{"n":"text"}'),
        ("root.r.series", '{"n":4}'),
        ("root.r.series", '{"m":4}'),
    ]
    assert "not consistent" in rejects[0]["Reason"] and gateway.pipe("up")["RejectedPoints"] == "3"
    assert node.query("SELECT n FROM root.r.typed").values.tolist() == [[6, 6], [7, 7]]
    assert node.query("SELECT m FROM root.r.typed").values.tolist() == [[2, 2]]
    assert node.query("SELECT n, m FROM root.r.aligned").values.tolist() == [[3, 3, 3]]
    assert node.query("SELECT n, m FROM root.r.ok").values.tolist() == [[1, 1, 1], [5, 5, 5]]

    node.execute("DELETE TIMESERIES root.r.series")
    gateway.sql("RESEND REJECTS up")
    eventually(lambda: [row["Device"] for row in gateway.sql("SHOW REJECTS up")["rows"]], ["root.r.typed"])
    assert node.query("SELECT n, m FROM root.r.series").values.tolist() == [[4, 4, 4]]


def test_a_tablet_out_of_order_is_stored_so_that_a_time_filter_finds_all_of_it(gateway, node):
    ascending, mixed = (wire.integers("q", times) for times in ([0, 1, 2, 3], [9, 1, 8, 2]))
    with wire.Connection(gateway.rpc_port) as client:
        assert client.call(wire.tablet("root.order.d", 5, 1)) == 200
        gateway.drain("up")
        node.execute("FLUSH")
        assert client.call(wire.tablet("root.order.d", 0, 4).replace(ascending, mixed)) == 200
    gateway.drain("up")
    assert node.query("SELECT s0 FROM root.order.d WHERE time < 9").values.tolist() == [[n, n] for n in (1, 2, 5, 8)]


def kill_in_mid_load(node, data):
    acknowledged = {"root.crash.tablets": 0, "root.crash.rows": 0}
    enough = threading.Event()

    def write(client):
        while not enough.wait(0.02):
            if gateway.count("backlog_points", "up") > 5000:  # on a busy machine, IoTDB would never catch up
                continue
            for device, call, rows in zip(acknowledged, (wire.tablet, wire.records), (50, 2), strict=True):
                assert client.call(call(device, acknowledged[device], rows)) == 200
                acknowledged[device] += rows

    with Gateway(data, pipes=[create_pipe("up", {"node-urls": node.address})]) as gateway:
        with wire.Connection(gateway.rpc_port) as client:
            writer = threading.Thread(target=write, args=[client])
            writer.start()
            try:
                eventually(lambda: gateway.count("delivered_points_total", "up") >= 2000, True)
                node.kill()
                eventually(
                    lambda: gateway.count("failing", "up") and gateway.count("backlog_points", "up") >= 1000, True
                )
                assert writer.is_alive()
            finally:
                enough.set()
                writer.join()
        node.start()
        gateway.drain("up")
        assert gateway.pipe("up")["RejectedPoints"] == "0"
    for device, count in acknowledged.items():
        assert node.query(f"SELECT s0 FROM {device}").values.tolist() == [[n, n] for n in range(count)]


def test_killing_iotdb_loses_no_acknowledged_point_with_wal_mode_async(node, tmp_path):
    kill_in_mid_load(node, tmp_path)


def test_killing_iotdb_loses_no_acknowledged_point_with_wal_mode_sync(tmp_path):
    with Node(tmp_path / "iotdb", "wal_mode=SYNC") as node:
        kill_in_mid_load(node, tmp_path / "data")
