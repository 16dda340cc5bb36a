"""What a target will not take: how it is found, kept, shown, sent again and dropped."""

import json
import os
import time

import pytest
import wire
from gateway import Gateway, create_pipe, disk_use, file_pipe, points, series
from iotdb.utils.IoTDBConstants import TSDataType
from observer import eventually
from test_gateway_clients import NAMES, SHOWN, TYPES, VALUES
from test_gateway_links import fails_with, insert

LOGIN = {"Authorization": "Basic cm9vdDpyb290"}


@pytest.fixture
def target(tmp_path):
    with Gateway(tmp_path / "target", "--sync", "interval", pipes=[file_pipe("p")]) as target:
        yield target


@pytest.fixture
def picky(target):
    """Refuses whatever names a device or series with "bad" in it, until its `refuse` is replaced."""
    with wire.Relay(target.rpc_port, lambda call: b"bad" in call and 507) as relay:
        yield relay


@pytest.fixture
def gateway(tmp_path, picky):
    with Gateway(tmp_path / "data", pipes=[create_pipe("up", {"node-urls": picky.address})]) as gateway:
        yield gateway


def summary(gateway, matching=""):
    return {row["Series"]: int(row["Points"]) for row in gateway.sql(f"SHOW REJECTS up SUMMARY {matching}")["rows"]}


def exported(gateway):
    return [json.loads(line) for line in gateway.ask("/api/rejects/up", **LOGIN).text.splitlines()]


def test_rejects_do_not_block_and_can_be_listed_and_sent_again_unchanged(tmp_path, target, picky):
    pipes = [create_pipe("up", {"node-urls": picky.address})]
    raw = wire.field(wire.STRING, 4, wire.text(b"\x05" + wire.text(b"\xff\0raw")))
    head = wire.field(wire.STRING, 2, wire.text("root.bad.raw")) + wire.field(wire.LIST, 3, wire.names_of(1))
    with Gateway(tmp_path / "data", pipes=pipes) as gateway, gateway.session() as session:
        session.insert_record("root.a.d", 1, ["ok", "bad", "fine"], [TSDataType.INT32] * 3, [1, 2, 3])
        session.execute_non_query_statement("CREATE DATABASE root.bad")
        session.insert_record("root.bad.d", 2, NAMES, TYPES, VALUES)
        session.insert_str_record("root.bad.d", 3, ["text"], ["007"])
        insert(gateway, wire.request("insertRecord", head, raw, wire.field(wire.I64, 5, bytes(8))))
        gateway.drain("up")
        assert points(target.rows("p")) == {("root.a.d", 1, "ok"): 1, ("root.a.d", 1, "fine"): 3}
    with Gateway(tmp_path / "data") as gateway:
        assert gateway.pipe("up")["RejectedPoints"] == gateway.pipe("up")["KeptRejects"] == "14"
        listed = gateway.sql("SHOW REJECTS up")["rows"]
        assert listed[0] == {
            "Device": "root.a.d",
            "RowTime": "1",
            "Values": '{"bad":2}',
            "Code": 507,
            "Reason": "not here",
        }
        assert len(listed) == 14 and listed[1]["Values"] == "CREATE DATABASE root.`bad`"
        assert len(exported(gateway)) == 14 and gateway.ask("/api/rejects/up").status == 401
        assert exported(gateway)[0] == {
            "device": "root.a.d",
            "time": 1,
            "values": {"bad": 2},
            "types": ["INT32"],
            "aligned": False,
            "code": 507,
            "reason": "not here",
        }

        gateway.sql("RESEND REJECTS up")
        eventually(lambda: "its rejects were sent again" in gateway.log(), True)
        assert sorted(map(str, gateway.sql("SHOW REJECTS up")["rows"])) == sorted(map(str, listed))

        picky.refuse = lambda call: None
        picky.calls.clear()
        gateway.sql("RESEND REJECTS up")
        eventually(lambda: gateway.count("kept_rejects", "up"), 0)
        arrived = points(target.rows("p"))
        assert [arrived["root.bad.d", 2, name] for name in NAMES] == SHOWN and arrived["root.a.d", 1, "bad"] == 2
        sent = b"".join(picky.calls)
        assert all(part in sent for part in (b"\xff\0raw", wire.text("007"), b"CREATE DATABASE root.`bad`"))


def test_rejects_are_summed_up_sent_and_dropped_by_pattern(gateway, target, picky):
    insert(
        gateway, wire.tablet("root.bad.a", 0, 3, 2), wire.tablet("root.bad.b", 0, 5), wire.tablet("root.bad.c", 0, 1)
    )
    gateway.drain("up")
    assert summary(gateway) == {"root.bad.a.s0": 3, "root.bad.a.s1": 3, "root.bad.b.s0": 5, "root.bad.c.s0": 1}
    assert summary(gateway, "MATCHING 'root.*.a.s1, root.bad.c.**'") == {"root.bad.a.s1": 3, "root.bad.c.s0": 1}
    assert len(gateway.sql("SHOW REJECTS up MATCHING 'root.bad.b.*'")["rows"]) == 5
    assert "12 rejects" in gateway.refusal("DROP PIPE up")
    assert "bad." in gateway.refusal("DROP REJECTS up MATCHING 'bad.'")

    gateway.sql("STOP PIPE up")
    assert gateway.sql("DROP REJECTS up MATCHING 'root.bad.b.**'")["message"] == "5 were dropped."
    picky.refuse = lambda call: None
    gateway.sql("RESEND REJECTS up MATCHING 'root.**.s0'")
    gateway.sql("START PIPE up")
    eventually(lambda: summary(gateway), {"root.bad.a.s1": 3})
    assert set(points(target.rows("p"))) == {("root.bad.c", 0, "s0"), *(("root.bad.a", n, "s0") for n in range(3))}
    gateway.sql("DROP REJECTS up")
    eventually(lambda: [*gateway.data.glob("rejects/*/*")], [])


def test_a_resend_does_not_undo_a_later_write(gateway, target, picky):
    insert(gateway, wire.tablet("root.bad.d", 0, 3))
    gateway.drain("up")
    picky.refuse = lambda call: None
    gateway.sql("ALTER PIPE up MODIFY SINK ()")
    gateway.sql("INSERT INTO root.bad.d(time, s0) VALUES (1, 100)")
    gateway.drain("up")
    assert [row["time"] for row in exported(gateway)] == [0, 2]
    gateway.sql("RESEND REJECTS up")
    eventually(
        lambda: points(target.rows("p")), {("root.bad.d", n, "s0"): value for n, value in enumerate((0, 100, 2))}
    )


@pytest.mark.parametrize("code", [301, 500, 803])
def test_a_row_that_keeps_failing_while_others_pass_is_set_aside_and_tried_again(gateway, target, picky, code):
    picky.refuse = lambda call: b"bad" in call and code
    insert(gateway, wire.tablet("root.bad.d", 0, 1))
    fails_with(gateway, "up", f"root.bad.d: {code}")
    assert gateway.pipe("up")["RejectedPoints"] == "0"
    insert(gateway, wire.tablet("root.a.d", 0, 2))
    gateway.drain("up")
    (row,) = gateway.sql("SHOW REJECTS up SUMMARY")["rows"]
    assert (row["Series"], row["Code"], row["Retried"]) == ("root.bad.d.s0", code, "yes")
    picky.refuse = lambda call: None
    eventually(lambda: series(target.rows("p"), "root.bad.d"), [0])


def test_a_target_that_fails_everything_gets_no_reject(gateway, target, picky):
    picky.refuse = lambda call: b"insert" in call and 301
    insert(gateway, *(wire.tablet(f"root.a.d{n}", 0, 10) for n in range(5)))
    eventually(lambda: len(picky.calls) > 15, True)
    picky.refuse = lambda call: None
    gateway.drain("up")
    assert len(points(target.rows("p"))) == 50 and gateway.pipe("up")["RejectedPoints"] == "0"


def test_one_bad_measurement_on_many_devices_is_searched_for_once(gateway, target, picky):
    picky.refuse = lambda call: b"insert" in call and wire.text("s9") in call and 507
    gateway.sql("STOP PIPE up")
    insert(gateway, *(wire.records(f"root.a.d{n}", at, 1, 10) for at in range(3) for n in range(200)))
    gateway.sql("START PIPE up")
    gateway.drain("up")
    assert len(points(target.rows("p"))) == 200 * 27 and gateway.pipe("up")["KeptRejects"] == "600"
    assert len(picky.calls) < 300  # these refusals name no series, so each is tried by itself


def test_a_value_past_the_limit_is_a_reject_until_that_is_raised(gateway, target):
    gateway.sql("ALTER PIPE up MODIFY SINK ('max-value-bytes'='100')")
    gateway.sql(f"INSERT INTO root.a.d(time, small, large) VALUES (1, 1, '{'x' * 200}')")
    gateway.drain("up")
    assert summary(gateway) == {"root.a.d.large": 1} and [*points(target.rows("p"))] == [("root.a.d", 1, "small")]
    gateway.sql("ALTER PIPE up MODIFY SINK ('max-value-bytes'='1000')")
    gateway.sql("RESEND REJECTS up")
    eventually(lambda: len(points(target.rows("p"))), 2)


def test_a_reject_takes_about_the_room_that_its_point_did(gateway):
    insert(gateway, *(wire.records("root.bad.d", 1000 * n, 1000, 5) for n in range(4)))
    gateway.drain("up")
    assert gateway.count("kept_rejects", "up") == 20_000
    assert gateway.count("rejects_bytes", "up") <= gateway.count("journal_bytes")


@pytest.mark.parametrize("policy", ["reject", "drop-oldest"])
def test_rejects_that_fill_their_room_follow_the_policy(tmp_path, picky, policy):
    flags = ["--disk-limit", "16MiB", "--when-full", policy]
    with Gateway(tmp_path / "data", *flags, pipes=[create_pipe("up", {"node-urls": picky.address})]) as gateway:
        with gateway.session() as session:
            for n in range(52):
                session.insert_record("root.bad.d", n, ["b"], [TSDataType.BLOB], [os.urandom(1 << 18)])
                time.sleep(0.01)
                assert disk_use(gateway.data) <= 16 << 20
        kept_before = 0
        if policy == "reject":
            fails_with(gateway, "up", "the rejects have filled their share")
            kept_before = gateway.count("kept_rejects", "up")
            gateway.sql("DROP REJECTS up")
        gateway.drain("up")
        dropped = int(gateway.count("dropped_rejects_total", "up"))
        assert (dropped > 0) == (policy == "drop-oldest")
        assert [row["time"] for row in exported(gateway)] == [*range(int(kept_before) + dropped, 52)]
        assert gateway.pipe("up")["RejectedPoints"] == "52"
        gateway.sql("DROP PIPE up FORCE")
        assert [*gateway.data.glob("rejects/*")] == []
