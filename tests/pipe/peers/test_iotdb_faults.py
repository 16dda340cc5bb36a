"""What a real IoTDB refuses, and what it loses."""

import contextlib
import itertools
import random

import pytest
import wire
from gateway import Gateway, create_pipe
from iotdb.utils.IoTDBConstants import TSDataType
from iotdb_node import OLDEST, Node
from observer import eventually

PASSWORD = "Site7@pass-word"


@contextlib.contextmanager
def uplink(data, node, user=None, **sink):
    login = {"user": user, "password": PASSWORD} if user else {}
    with wire.Relay(node.port) as relay:
        with Gateway(data, pipes=[create_pipe("up", {"node-urls": relay.address, **login, **sink})]) as gateway:
            gateway.relay = relay
            yield gateway


def add_user(node, name, *grants):
    node.execute(f"CREATE USER {name} '{PASSWORD}'")
    for grant in grants:
        node.execute(f"GRANT {grant} TO USER {name}")


def write(gateway, *frames):
    with wire.Connection(gateway.rpc_port) as client:
        assert [client.call(frame) for frame in frames] == [200] * len(frames), client.message
    gateway.drain("up")


def rejects(gateway):
    return {row["Series"]: (row["Code"], row["Retried"]) for row in gateway.sql("SHOW REJECTS up SUMMARY")["rows"]}


def stored(node, device):
    return node.query(f"SELECT s0 FROM {device}").values.tolist()


def set_aside_a_device_that_no_database_can_hold(node, data):
    node.execute("CREATE DATABASE root.deep.b.c")
    with uplink(data, node) as gateway:
        write(gateway, wire.tablet("root.deep.x", 0, 1), wire.tablet("root.deep.b.c.d", 0, 2))
        assert [*rejects(gateway)] == ["root.deep.x.s0"] and stored(node, "root.deep.b.c.d") == [[0, 0], [1, 1]]


def test_a_device_that_no_database_can_hold_is_set_aside(node, tmp_path):
    set_aside_a_device_that_no_database_can_hold(node, tmp_path)


@pytest.mark.parametrize("lacking", ["data", "schema"])
def test_a_missing_grant_holds_up_only_its_rows_and_they_follow_by_themselves(node, tmp_path, lacking):
    database, user = f"root.no_{lacking}", f"no_{lacking}"
    node.execute(f"CREATE DATABASE {database}")
    add_user(node, user, f"WRITE ON {database}.open.**")
    if lacking == "schema":
        node.execute(f"GRANT WRITE_DATA ON {database}.** TO USER {user}")
    with uplink(tmp_path, node, user) as gateway:
        statement = wire.statement(f"CREATE DATABASE {database}")
        write(gateway, statement, wire.tablet(f"{database}.shut.d", 0, 1), wire.tablet(f"{database}.open.d", 0, 1))
        kept = rejects(gateway)
        assert kept.pop(database)[0] == 803 and stored(node, f"{database}.open.d") == [[0, 0]]
        assert [retried for _, retried in kept.values()] == ["yes"] and stored(node, f"{database}.shut.d") == []
        node.execute(f"GRANT WRITE ON {database}.** TO USER {user}")
        eventually(lambda: stored(node, f"{database}.shut.d"), [[0, 0]])


def test_an_unknown_database_without_automatic_schemas_is_set_aside(node, tmp_path):
    node.execute("CREATE TIMESERIES root.known.d.s0 INT64")
    node.execute("SET CONFIGURATION 'enable_auto_create_schema'='false'")
    try:
        with uplink(tmp_path, node) as gateway:
            write(gateway, wire.tablet("root.unknown.d", 0, 1), wire.tablet("root.known.d", 0, 1))
            assert rejects(gateway) == {"root.unknown.d.s0": (500, "yes")} and stored(node, "root.known.d") == [[0, 0]]
    finally:
        node.execute("SET CONFIGURATION 'enable_auto_create_schema'='true'")


def test_a_target_that_is_read_only_is_waited_for(node, tmp_path):
    with uplink(tmp_path, node) as gateway:
        write(gateway, wire.tablet("root.ro.old", 0, 1))
        node.execute("SET SYSTEM TO READONLY")
        try:
            gateway.sql("INSERT INTO root.ro.new(time, s0) VALUES (1, 1)")
            gateway.sql("INSERT INTO root.ro.old(time, s0) VALUES (1, 1)")
            eventually(lambda: gateway.count("failing", "up"), 1)
        finally:
            node.execute("SET SYSTEM TO RUNNING")
        gateway.drain("up")
        assert rejects(gateway) == {} and stored(node, "root.ro.new") == [[1, 1]]
        assert stored(node, "root.ro.old") == [[0, 0], [1, 1]]


def test_a_value_that_could_hang_the_target_is_never_sent(node, tmp_path):
    with uplink(tmp_path, node) as gateway, gateway.session() as session:
        session.insert_record("root.huge.d", 0, ["b", "s0"], [TSDataType.BLOB, TSDataType.INT64], [bytes(40 << 20), 0])
        gateway.drain("up")
        assert [*rejects(gateway)] == ["root.huge.d.b"] and stored(node, "root.huge.d") == [[0, 0]]
        assert max(map(len, gateway.relay.calls)) < 1000


def test_a_number_that_fits_is_converted_and_a_create_that_conflicts_is_a_reject(node, tmp_path):
    node.execute("CREATE TIMESERIES root.fits.d.s0 FLOAT")
    with uplink(tmp_path, node) as gateway, gateway.session() as session:
        session.execute_non_query_statement("CREATE TIMESERIES root.fits.d.s0 FLOAT")
        session.execute_non_query_statement("CREATE TIMESERIES root.fits.d.s0 DOUBLE")
        for time, value in enumerate((1.5, 0.1, 2.0)):
            session.insert_record("root.fits.d", time, ["s0"], [TSDataType.DOUBLE], [value])
        gateway.drain("up")
        listed = [row["Values"] for row in gateway.sql("SHOW REJECTS up")["rows"]]
        assert len(listed) == 2 and "DOUBLE" in listed[0] and listed[1] == '{"s0":0.1}'
        assert stored(node, "root.fits.d") == [[0, 1.5], [2, 2.0]]


@pytest.mark.parametrize(("count", "may_read", "calls"), [(1000, True, 20), (100, False, 200)])
def test_a_wrong_type_on_many_devices_is_searched_for_once(node, tmp_path, count, may_read, calls):
    devices = [f"root.typed{count}.d{n}" for n in range(count)]

    def insert(session, time, names, types, values):
        session.insert_records(devices, [time] * count, [names] * count, [types] * count, [values] * count)

    with node.session() as session:
        insert(session, 0, ["s0", "s1"], [TSDataType.INT64, TSDataType.BOOLEAN], [0, True])
    with uplink(tmp_path, node) as gateway, gateway.session() as session:
        gateway.relay.refuse = lambda call: not may_read and b"SELECT" in call and 803
        for time in range(1, 4):
            insert(session, time, ["s0", "s1"], [TSDataType.INT64] * 2, [time, 7])
        gateway.drain("up")
        assert gateway.count("kept_rejects", "up") == 3 * count and len(gateway.relay.calls) < calls
        assert node.query(f"SELECT count(s0) FROM root.typed{count}.* GROUP BY LEVEL = 1").values.sum() == 4 * count


def bytes_for_each_compressed_point(node, data):
    with uplink(data, node, compressor="zstd") as gateway:
        gateway.sql("STOP PIPE up")
        frames = [wire.records(f"root.packed.d{n}", 0, 500, 4) for n in range(3)]
        write(gateway, *frames, wire.statement("START PIPE up"))
        assert all(stored(node, f"root.packed.d{n}") == [[t, t] for t in range(500)] for n in range(3))
        assert rejects(gateway) == {}
        return sum(map(len, gateway.relay.calls)) / 6000


def test_compressed_rows_are_stored(node, tmp_path):
    assert bytes_for_each_compressed_point(node, tmp_path) < 4


def cut_and_go_on(gateway, device, time):
    gateway.relay.cut()
    write(gateway, wire.tablet(device, time, 1))


def keep_a_correction_through_a_cut(node, data):
    with uplink(data, node) as gateway:
        write(gateway, wire.tablet("root.mended.d", 0, 5), wire.records("root.mended.e", 0, 5, 3))
        node.execute("INSERT INTO root.mended.d(time, s0) VALUES (1, 100)")
        node.execute("DELETE FROM root.mended.d.s0 WHERE time = 2")
        cut_and_go_on(gateway, "root.mended.d", 5)
    with wire.Relay(node.port) as relay, Gateway(data) as gateway:
        gateway.sql(
            f"ALTER PIPE up MODIFY SOURCE ('path'='root.mended.**') MODIFY SINK ('node-urls'='{relay.address}')"
        )
        write(gateway, wire.tablet("root.mended.d", 6, 1))
    assert stored(node, "root.mended.d") == [[0, 0], [1, 100], *([n, n] for n in range(3, 7))]


def test_a_correction_at_the_target_survives_a_cut_link_a_restart_and_an_alter(node, tmp_path):
    keep_a_correction_through_a_cut(node, tmp_path)


def test_an_account_that_may_only_write_gets_each_row_again_once(node, tmp_path):
    node.execute("CREATE TIMESERIES root.blind.d.s0 INT64")
    add_user(node, "blind", "WRITE_DATA ON root.blind.**")
    with uplink(tmp_path, node, "blind") as gateway:
        gateway.relay.refuse = lambda call: b"SELECT" in call and 803  # this release lets a writer read
        write(gateway, wire.tablet("root.blind.d", 123456789, 1))
        for time in range(3):
            cut_and_go_on(gateway, "root.blind.d", time)
        assert sum(wire.integers("q", [123456789]) in call for call in gateway.relay.calls) == 2


def test_behind_a_link_that_is_cut_at_random_the_last_write_of_every_point_arrives(node, tmp_path):
    dice, last = random.Random(1), {}
    with uplink(tmp_path, node, **{"batch.size-bytes": 500}) as gateway, gateway.session() as session:
        gateway.relay.refuse = lambda call: b"insert" in call and dice.random() < 0.1 and gateway.relay.cut()
        for value, (device, time) in enumerate(
            random.Random(2).choices([*itertools.product(range(3), range(40))], k=400)
        ):
            session.insert_record(f"root.cut.d{device}", time, ["s0"], [TSDataType.INT64], [value])
            last[device, time] = value
        gateway.drain("up")
        gateway.relay.refuse = lambda call: None
        eventually(lambda: {(n, time): value for n in range(3) for time, value in stored(node, f"root.cut.d{n}")}, last)
        assert gateway.count("resent_bytes_total", "up") > 0


def test_the_oldest_target(tmp_path):
    with Node(tmp_path / "iotdb", version=OLDEST) as node:
        set_aside_a_device_that_no_database_can_hold(node, tmp_path / "first")
        keep_a_correction_through_a_cut(node, tmp_path / "second")
        assert bytes_for_each_compressed_point(node, tmp_path / "third") > 8
