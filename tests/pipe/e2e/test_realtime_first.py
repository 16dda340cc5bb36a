"""New rows that pass a backlog, on a link that would need a quarter of a minute for it."""

import pytest
import wire
from gateway import Gateway, create_pipe, file_pipe, series
from observer import eventually
from tables import table_session, tablet
from test_gateway_links import insert

BACKLOG_ROWS = 100_000  # of 16 bytes each


def values_at(target, device, time):
    return [row["values"] for row in target.rows("p") if (row["device"], row["time"]) == (device, time)]


@pytest.fixture
def link(tmp_path):
    with Gateway(tmp_path / "target", pipes=[file_pipe("p")]) as target:
        sink = {"node-urls": target.address, "realtime-first": "true", "rate-limit-bytes-per-second": 100_000}
        with Gateway(tmp_path / "data", pipes=[create_pipe("up", sink), "STOP PIPE up"]) as gateway:
            insert(gateway, *(wire.tablet("root.a.old", time, 1000) for time in range(0, BACKLOG_ROWS, 1000)))
            yield gateway, target


def finish(gateway, target):
    gateway.sql("ALTER PIPE up MODIFY SINK ('rate-limit-bytes-per-second'='0')")
    gateway.drain("up")
    target.drain("p")


def test_a_new_row_arrives_before_the_backlog_and_its_older_value_never_does(link):
    gateway, target = link
    gateway.sql("START PIPE up")
    eventually(lambda: target.count("accepted_points_total") > 0, True)
    gateway.sql("INSERT INTO root.a.old(time, s0) VALUES (30000, -1)")
    eventually(lambda: values_at(target, "root.a.old", 30_000), [{"s0": -1}])
    eventually(lambda: 30_001 in series(target.rows("p"), "root.a.old"), True)
    assert values_at(target, "root.a.old", 30_000) == [{"s0": -1}]
    assert int(gateway.pipe("up")["DeliveredPoints"]) < BACKLOG_ROWS
    finish(gateway, target)
    assert values_at(target, "root.a.old", 30_000)[-1] == {"s0": -1}
    assert set(series(target.rows("p"), "root.a.old")) == set(range(BACKLOG_ROWS))


def test_rows_that_went_first_are_sent_once(tmp_path):
    with Gateway(tmp_path / "target", pipes=[file_pipe("p")]) as target:
        sink = {"node-urls": target.address, "realtime-first": "true", "rate-limit-bytes-per-second": 100_000}
        with Gateway(tmp_path / "data", pipes=[create_pipe("up", sink), "STOP PIPE up"]) as gateway:
            insert(gateway, *(wire.tablet("root.a.d", time, 1000) for time in range(0, 30_000, 1000)))
            gateway.sql("START PIPE up")
            gateway.drain("up")
            assert gateway.pipe("up")["DeliveredPoints"] == "30000"
        target.drain("p")
        times = series(target.rows("p"), "root.a.d")
        assert sorted(times) == [*range(30_000)] and times.index(29_999) < times.index(10_000)


def test_a_row_does_not_pass_the_creation_of_its_series(link):
    gateway, target = link
    gateway.sql("CREATE TIMESERIES root.a.made.s0 WITH DATATYPE=INT64")
    insert(gateway, wire.tablet("root.a.made", 0, 1), wire.tablet("root.a.new", 0, 1))
    gateway.sql("START PIPE up")
    eventually(lambda: series(target.rows("p"), "root.a.new"), [0])
    assert series(target.rows("p"), "root.a.made") == []
    finish(gateway, target)
    assert series(target.rows("p"), "root.a.made") == [0]


def test_the_target_ends_with_the_last_attribute_of_a_table(tmp_path):
    with Gateway(tmp_path / "target", pipes=[file_pipe("p")]) as target:
        sink = {"node-urls": target.address, "realtime-first": "true", "rate-limit-bytes-per-second": 100_000}
        with Gateway(tmp_path / "data", pipes=[create_pipe("up", sink), "STOP PIPE up"]) as gateway:
            with table_session(gateway.rpc_port, "plant") as session:
                columns = "id TAG, model ATTRIBUTE, rpm INT64"
                for first in range(0, 20_000, 1000):
                    session.insert(tablet("pumps", columns, [(t, "p1", "old", t) for t in range(first, first + 1000)]))
                session.insert(tablet("pumps", columns, [(20_000, "p1", "new", 0)]))
            gateway.sql("START PIPE up")
            gateway.drain("up")
        target.drain("p")
        rows = target.rows("p")
        times = [row["time"] for row in rows]
        assert times.index(20_000) < times.index(10_000) and set(times) == set(range(20_001))
        assert "new" in str(rows[-1])


def test_a_sampler_keeps_its_order_and_says_so(tmp_path):
    with Gateway(tmp_path / "data") as gateway:
        said = gateway.sql(
            "CREATE PIPE up WITH PROCESSOR ('processor'='changing-value-sampling-processor') "
            "WITH SINK ('node-urls'='127.0.0.1:1', 'realtime-first'='true')"
        )
        assert "'realtime-first' has no effect" in str(said)
