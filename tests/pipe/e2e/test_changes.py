"""Deletions, times to live and templates through pipes. A second gateway stands for the target: its catalogue and its
file show what arrived. tests/pipe/peers/test_differential.py does the same with IoTDB."""

import contextlib

import pytest
from gateway import Gateway, create_pipe, file_pipe
from observer import eventually
from ports import dead_address

ALL = {"inclusion": "all"}
BOTH = {**ALL, "capture.table": "true"}
SITE = {"path-prefix.to": "root.site7"}


@contextlib.contextmanager
def linked(tmp_path, source, processor=None):
    with (
        dead_address() as dead,
        Gateway(
            tmp_path / "far", pipes=[file_pipe("p", ALL), create_pipe("q", {"node-urls": dead}, ALL), "STOP PIPE q"]
        ) as far,
    ):
        with Gateway(
            tmp_path / "near", pipes=[create_pipe("up", {"node-urls": far.address}, source, processor)]
        ) as near:
            yield near, far


def series_at(near, far):
    near.drain("up")
    return [row["Timeseries"] for row in far.sql("SHOW TIMESERIES")["rows"]]


def write(gateway, *devices):
    for device in devices:
        gateway.sql(f"INSERT INTO {device}(time, a, b) VALUES (1, 1, 1)")


def test_what_can_erase_is_refused_unless_a_pipe_asks_for_it(tmp_path):
    with linked(tmp_path, None) as (near, far), near.session() as session:
        write(near, "root.x.d")
        for statement, operation in [
            ("DELETE FROM root.x.d.a", "data.delete"),
            ("DELETE TIMESERIES root.x.d.a", "schema.timeseries.ordinary.delete"),
            ("DROP DATABASE root.x", "schema.database.drop"),
            ("SET TTL TO root.x 5", "schema.ttl"),
            ("DEACTIVATE DEVICE TEMPLATE FROM root.x.d", "schema.timeseries.template.deactivate"),
        ]:
            assert f"add {operation} to the 'inclusion'" in near.refusal(statement)
        with pytest.raises(Exception, match="300: DELETE can erase"):
            session.delete_data(["root.x.d.a"], 1)
        near.sql("ALTER TIMESERIES root.x.d.a ADD TAGS unit=kg")
        near.sql("ALTER PIPE up MODIFY SOURCE ('inclusion'='data', 'path'='root.x.**')")
        session.delete_data(["root.x.d.a"], 1)
        assert "add schema.timeseries" in near.refusal("DELETE TIMESERIES root.x.d.a")
        assert "outside the paths" in near.refusal("DELETE FROM root.y.**")
        near.drain("up")
        assert far.rows("p")[1:] == [{"delete": "data", "path": "root.x.d.a", "to": 1}]
        assert [row["Timeseries"] for row in near.sql("SELECT LAST * FROM root.x.d")["rows"]] == ["root.x.d.b"]


def test_a_deletion_stays_below_the_sites_prefix(tmp_path):
    with linked(tmp_path, ALL, SITE) as (near, far):
        write(far, "root.site8.x.d", "root.x.d")
        write(near, "root.x.d")
        near.sql("SET TTL TO root.x 9000000000000")
        near.drain("up")
        assert [row["TTL(ms)"] for row in far.sql("SHOW DEVICES")["rows"]] == ["9000000000000", None, None]
        assert "use DELETE TIMESERIES" in near.refusal("DELETE DATABASE root.**")
        near.sql("DELETE TIMESERIES root.**")
        write(near, "root.later")
        assert series_at(near, far) == [
            "root.site7.later.a",
            "root.site7.later.b",
            "root.site8.x.d.a",
            "root.site8.x.d.b",
            "root.x.d.a",
            "root.x.d.b",
        ]


def test_a_deletion_spares_what_its_pipe_excludes(tmp_path):
    with linked(tmp_path, ALL | {"path": "root.x.**", "path.exclusion": "root.x.secret.**"}) as (near, far):
        write(far, "root.x.secret", "root.y")
        write(near, "root.x.d", "root.x.secret")
        assert "cannot be cut" in near.refusal("SET TTL TO root.** 5")
        near.sql("DELETE TIMESERIES root.**.a")
        assert series_at(near, far) == ["root.x.d.b", "root.x.secret.a", "root.x.secret.b", "root.y.a", "root.y.b"]


def test_a_file_gets_deletions_only_when_asked_and_in_order_even_after_a_restart(tmp_path):
    pipes = [file_pipe("rows"), file_pipe("all", ALL | {"start-time": "1"})]
    with Gateway(tmp_path, pipes=[*pipes, "STOP PIPE all"]) as gateway:
        write(gateway, "root.x.d")
        gateway.sql("DELETE FROM root.x.*.a WHERE time < 1970-01-01T00:00:01")
        gateway.sql("CREATE DEVICE TEMPLATE t (a INT32)")
        write(gateway, "root.x.e")
        gateway.sql("DELETE DATABASE root.x")
        assert "(300)" in gateway.refusal("SET TTL TO root.x.** 5")
        assert [row["device"] for row in gateway.rows("rows")] == ["root.x.d", "root.x.e"]
        gateway.kill()
    with Gateway(tmp_path, pipes=["START PIPE all"]) as gateway:
        assert [row.get("device", row) for row in gateway.rows("all")] == [
            "root.x.d",
            {"delete": "data", "path": "root.x.*.a", "from": 1, "to": 999},
            "root.x.e",
            {"delete": "database", "path": "root.x"},
        ]
        assert gateway.sql("SHOW DATABASES")["rows"] == []


def test_a_refused_deletion_is_kept_but_never_sent_after_later_rows(tmp_path):
    with linked(tmp_path, ALL) as (near, far):
        for name in "pq":
            far.sql(f"ALTER PIPE {name} MODIFY SOURCE ('inclusion'='data.insert')")
        near.sql("DELETE FROM root.x.d.a")
        write(near, "root.x.d")
        near.drain("up")
        far.sql("ALTER PIPE p MODIFY SOURCE ('inclusion'='all')")
        near.sql("RESEND REJECTS up")
        eventually(lambda: "its rejects were sent again" in near.log(), True)
        assert len(near.sql("SHOW REJECTS up")["rows"]) == 1 and len(far.rows("p")) == 1


def test_the_value_before_a_deleted_last_one_is_not_guessed(tmp_path):
    with Gateway(tmp_path, pipes=[file_pipe("p", ALL)]) as gateway:
        gateway.sql("INSERT INTO root.x.d(time, a) VALUES (1, 1), (5, 5), (9, 9)")
        gateway.sql("DELETE FROM root.x.d.a WHERE time >= 7")
        gateway.sql("INSERT INTO root.x.d(time, a) VALUES (3, 3)")
        assert "cannot answer" in gateway.refusal("SELECT LAST a FROM root.x.d")
        gateway.sql("INSERT INTO root.x.d(time, a) VALUES (8, 8)")
        assert gateway.sql("SELECT LAST a FROM root.x.d")["rows"][0]["Time"] == 8


PROCESSORS = [
    None,
    SITE,
    {"processor": "tumbling-time-sampling-processor"},
    {"processor": "changing-value-sampling-processor", "site-tag.value": "north"},
    {"processor": "sdt-sampling-processor", "new-db-name": "cloud"},
    {"processor": "aggregate-processor", "operators": "avg", "output.database": "root.sums"},
]
OF_EVERY_KIND = [
    "CREATE DATABASE root.plant",
    "CREATE TIMESERIES root.plant.d1.rpm INT32",
    "CREATE DEVICE TEMPLATE pump (flow FLOAT)",
    "SET DEVICE TEMPLATE pump TO root.plant.line",
    "INSERT INTO root.plant.d1 (time, rpm) VALUES (1, 2), (1000000, 3)",
    "ALTER TIMESERIES root.plant.d1.rpm ADD TAGS unit=rpm",
    "SET TTL TO root.plant.** 100000",
    "DELETE FROM root.plant.d1.rpm WHERE time < 5",
    "DELETE TIMESERIES root.plant.d1.rpm",
    "CREATE TABLE plant.pumps (id STRING TAG, model STRING ATTRIBUTE, rpm INT32 FIELD)",
    "ALTER TABLE plant.pumps ADD COLUMN flow FLOAT FIELD",
    "INSERT INTO plant.pumps VALUES (1, 'a', 'm', 2, 0.5), (1000000, 'a', 'm', 3, null)",
    "DELETE FROM plant.pumps WHERE id = 'a'",
    "DELETE DEVICES FROM plant.pumps",
]


def test_every_sink_and_processor_gets_past_every_kind_of_statement(tmp_path):
    with (
        dead_address() as nowhere,
        Gateway(tmp_path / "target", pipes=[create_pipe("p", {"node-urls": nowhere}, BOTH)]) as target,
    ):
        uplink = {"node-urls": target.address}
        pipes = {
            f"p{i}_{j}": create_pipe(f"p{i}_{j}", sink, BOTH, processor)
            for i, processor in enumerate(PROCESSORS)
            for j, sink in enumerate(
                [
                    {"sink": "do-nothing-sink"},
                    {"sink": "file-sink", "path": str(tmp_path / f"{i}.jsonl")},
                    uplink,
                    {**uplink, "realtime-first": "true", "compressor": "zstd"},
                ]
            )
        }
        with Gateway(tmp_path / "edge", pipes=pipes.values()) as edge:
            for statement in OF_EVERY_KIND:
                edge.sql(statement)
            for name in pipes:
                edge.drain(name)
                assert (edge.count("delivered_points_total", name), edge.count("kept_rejects", name)) == (5, 0), name
