"""A real IoTDB's own pipe feeds the gateway."""

import base64
import contextlib
import datetime
import subprocess

import pytest
from gateway import Gateway, create_pipe, file_pipe
from iotdb.utils.IoTDBConstants import TSDataType
from iotdb.utils.Tablet import Tablet
from iotdb_node import FOLDER, class_path
from observer import eventually
from tables import table_session, tablet
from transfer import Sender

TYPES = "BOOLEAN INT32 INT64 FLOAT DOUBLE TEXT TIMESTAMP DATE BLOB STRING".split()
NAMES = [f"of_{kind.lower()}" for kind in TYPES]
TIMES = range(1, 2001)


def values_at(time):
    """Each column has nulls, at times of its own."""
    day = datetime.date(2024, 2, 29) + datetime.timedelta(time)
    values = [
        time % 2 == 0,
        -time,
        2**53 + time,
        time / 4,
        time / 3,
        f"é {time}",
        time,
        day,
        bytes([0, time % 256]),
        "",
    ]
    return [None if time % 11 == column else value for column, value in enumerate(values)]


def as_written(value):
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime.date) else value


def tag_at(time):
    return [None, "a.b", "d1"][time % 3]


@pytest.fixture(scope="module")
def edge(node):
    """It holds the same rows in an aligned device, in one that is not, and in a table."""
    types = [TSDataType[kind] for kind in TYPES]
    with node.session() as tree, table_session(node.port) as table:
        tree.insert_tablet(Tablet("root.edge.`d-1`", NAMES, types, [*map(values_at, TIMES)], [*TIMES]))
        tree.insert_aligned_tablet(Tablet("root.edge.aligned", NAMES, types, [*map(values_at, TIMES)], [*TIMES]))
        table.execute_non_query_statement("CREATE DATABASE edge")
        table.execute_non_query_statement("USE edge")
        columns = ["id TAG", *map(" ".join, zip(NAMES, TYPES, strict=True))]
        table.insert(tablet("pumps", columns, [(time, tag_at(time), *values_at(time)) for time in TIMES]))
        tree.execute_non_query_statement("FLUSH")
        yield node
        tree.execute_non_query_statement("DELETE DATABASE root.edge")
        table.execute_non_query_statement("DROP DATABASE edge")


@contextlib.contextmanager
def feeding(edge, gateway, sink):
    source = {"capture.tree": "true", "capture.table": "true", "path": "root.edge.**", "database-name": "edge"}
    source["realtime.enable"] = "false"  # or else IoTDB makes two pipes of it, with other names
    edge.execute(create_pipe("to_gateway", {"node-urls": gateway.address, **sink}, source))
    try:
        yield
    finally:
        edge.execute("DROP PIPE to_gateway")


def points_in(gateway):
    return {
        (row.get("device") or (row["database"], row["table"], row["tags"].get("id")), row["time"], name): value
        for row in gateway.rows("p")
        for name, value in row["values"].items()
    }


@pytest.mark.parametrize(
    "sink",
    [{}, {"batch.enable": "false", "compressor": "zstd"}, {"compressor": "snappy,lz4,gzip,lzma2"}],
    ids=["batches", "single tablets with zstd", "the other compressors"],
)
def test_its_tablets_of_both_models_arrive_whole(edge, tmp_path, sink):
    expected = {
        (device, time, name): as_written(value)
        for time in TIMES
        for device in ("root.edge.`d-1`", "root.edge.aligned", ("edge", "pumps", tag_at(time)))
        for name, value in zip(NAMES, values_at(time), strict=True)
        if value is not None
    }
    with Gateway(tmp_path, pipes=[file_pipe("p")]) as gateway, feeding(edge, gateway, {"format": "tablet", **sink}):
        eventually(lambda: gateway.count("accepted_points_total") >= len(expected), True)
        assert points_in(gateway) == expected and "warning" not in gateway.log()
        aligned = {row["Device"]: row["IsAligned"] for row in gateway.sql("SHOW DEVICES")["rows"]}
        assert aligned == {"root.edge.`d-1`": "false", "root.edge.aligned": "true"}


def test_a_sender_of_files_is_told_what_to_set_and_loses_nothing(edge, tmp_path):
    with Gateway(tmp_path, pipes=[file_pipe("p")]) as gateway, feeding(edge, gateway, {}):
        eventually(lambda: "give the pipe's sink 'format'='tablet'" in (edge.folder / "datanode.log").read_text(), True)
        eventually(lambda: "'format'='tablet'" in gateway.log(), True)
        assert gateway.count("accepted_points_total") == 0
        edge.execute("ALTER PIPE to_gateway MODIFY SINK ('format'='tablet')")
        count = 3 * sum(value is not None for time in TIMES for value in values_at(time))
        eventually(lambda: len(points_in(gateway)), count)


def test_the_plan_nodes_of_inserts_that_are_not_flushed_are_taken(tmp_path):
    command = ["java", "-cp", class_path("server-2.0.12"), FOLDER / "PlanNodes.java"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=tmp_path).stdout
    with Gateway(tmp_path / "data", pipes=[file_pipe("p")]) as gateway, Sender(gateway.rpc_port) as sender:
        for _, kind, body in (line.split() for line in printed.splitlines() if line.startswith("request ")):
            assert sender.transfer(int(kind), bytes.fromhex(body)) == 200, sender.message
        rows = gateway.rows("p")
    models = [{"model": "m"} if time % 2 == 0 else {} for time in range(6)]
    assert [(row["device"], row["time"], row["values"]) for row in rows if "device" in row] == 2 * [
        ("root.plant.`d-1`", time, {"id": "é", "rpm": time, **models[time]}) for time in range(6)
    ]
    head = {"database": "plant", "table": "pumps", "tags": {"id": "é"}}
    assert [row for row in rows if "table" in row] == 2 * [
        {**head, "time": time, "attributes": models[time], "values": {"rpm": time}} for time in range(6)
    ]
