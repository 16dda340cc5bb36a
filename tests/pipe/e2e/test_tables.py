"""The table model: its ways in, which pipes take it, and what they make of it."""

import concurrent.futures
import contextlib
import datetime
import json
import random
import time

import pytest
import wire
from gateway import Gateway, create_pipe, file_pipe, read_rows
from iotdb.utils.NumpyTablet import NumpyTablet
from numpy import array
from observer import eventually
from ports import dead_address
from programs import SHUNT_RELEASE, run
from tables import query, table_session, tablet, verdict
from users import basic, users_line

PUMPS = "id TAG, model ATTRIBUTE, rpm INT32"
CREATE_PUMPS = "CREATE TABLE plant.pumps (id STRING TAG, model STRING ATTRIBUTE, rpm INT32 FIELD)"
TABLES = {"capture.table": "true", "capture.tree": "false"}
EVERYTHING = {**TABLES, "inclusion": "all"}


def row(time, tags, values, attributes=None, table="pumps", database="plant"):
    return {
        "database": database,
        "table": table,
        "time": time,
        "tags": tags,
        "attributes": attributes or {},
        "values": values,
    }


def insert(gateway, table, columns, rows, database="plant"):
    with table_session(gateway.rpc_port, database) as session:
        session.insert(tablet(table, columns, rows))


@pytest.fixture
def gateway(tmp_path):
    with Gateway(tmp_path / "data", pipes=[file_pipe("p", EVERYTHING, **{"batch.enable": "false"})]) as gateway:
        yield gateway


@pytest.fixture
def session(gateway):
    with table_session(gateway.rpc_port, "Plant") as session:
        yield session


# ---- Ways in ----


def test_a_tablet_becomes_a_line_for_each_row_that_has_a_value(gateway, session):
    columns = ["V.`É DOUBLE", "Z TAG", "model ATTRIBUTE", "a b TAG", "day DATE", "bytes BLOB"]
    rows = [
        [1, 0.5, "x.y=`z`", "m", "", datetime.date(2024, 2, 29), b"hi"],
        [2, None, None, None, "?", None, b""],
        [3, None, "void", "m", None, None, None],
        [4, 1.0, "x.y=`z`", "", "", None, None],
    ]
    session.insert(tablet('A "b".c', columns, rows))
    first, table = {"z": "x.y=`z`", "a b": ""}, 'a "b".c'
    assert gateway.rows("p") == [
        row(1, first, {"v.`é": 0.5, "day": "2024-02-29", "bytes": "aGk="}, {"model": "m"}, table),
        row(2, {"a b": "?"}, {"bytes": ""}, table=table),
        row(4, first, {"v.`é": 1.0}, {"model": ""}, table),
    ]


def test_the_line_of_a_row_is_as_the_manual_has_it(gateway, session):
    plain = tablet("pumps", PUMPS, [[1, "d1", "m", 1]])
    columns = [array(["d1"]), array(["m"]), array([1200], ">i4")]
    session.insert(
        NumpyTablet(
            "pumps",
            ["id", "model", "rpm"],
            plain.get_data_types(),
            columns,
            array([1700000000000], ">i8"),
            None,
            plain.get_column_categories(),
        )
    )
    gateway.drain("p")
    assert (gateway.data / "files/p.jsonl").read_text() == (
        '{"database":"plant","table":"pumps","time":1700000000000,"tags":{"id":"d1"},"attributes":{"model":"m"},"values":{"rpm":1200}}\n'
    )


@pytest.mark.parametrize(
    ("table", "columns", "cells", "code", "says"),
    [
        ("t", "id TAG", ["a"], 507, "No Field column"),
        ("t", "id TAG, ID INT32", ["a", 1], 701, "id is given twice"),
        ("t", "time INT64", [1], 615, "column time"),
        ("t", [" INT32"], [1], 701, "name of a column"),
        ("", "v INT32", [1], 701, "name of a table"),
    ],
)
def test_a_bad_tablet_is_refused_whole(gateway, session, table, columns, cells, code, says):
    found, message = verdict(session.insert, tablet(table, columns, [[1, *cells]]))
    assert found == code and says in message and gateway.count("accepted_points_total") == 0


def test_the_database_belongs_to_the_session(gateway):
    one = tablet("t", "v INT32", [[1, 1]])
    with table_session(gateway.rpc_port) as session:
        assert verdict(session.insert, one) == (701, "table t: database is not specified")
        assert verdict(session.execute_non_query_statement, 'USE "a.b"')[0] == 509
        for database in ("A", '"b-c"'):
            session.execute_non_query_statement(f"USE {database}")
            session.insert(one)
        assert query(session, "SHOW CURRENT_DATABASE") == [("b-c",)]
        session.execute_non_query_statement("SET SQL_DIALECT = TREE")
        assert verdict(session.insert, one)[0] == 701 and query(session, "SHOW CURRENT_SQL_DIALECT") == [("TREE",)]
        assert "tree dialect" in verdict(session.execute_non_query_statement, "USE a")[1]
    assert [one["database"] for one in gateway.rows("p")] == ["a", "b-c"]


def test_an_insert_takes_its_types_from_the_table(gateway):
    gateway.sql("CREATE TABLE plant.t (id TAG, at TIMESTAMP TIME, b BOOLEAN, f FLOAT, s TEXT, d DATE, ts TIMESTAMP)")
    gateway.sql(
        "INSERT INTO plant.t VALUES (007, '1970-01-01T00:00:01Z', 1, '0.1', 1.50, '2024-02-29', 1970-01-01T00:00:02Z)"
    )
    refusal = gateway.refusal(
        "INSERT INTO plant.t(at, f, s) VALUES (1, 'high', 'it''s'), (2, 'low', NULL), (3, - 2, X'41')"
    )
    assert "[f] caused by [high is not a value of type FLOAT]. Cells left out: 2; the rest is stored (507)" in refusal
    assert gateway.rows("p") == [
        row(1000, {"id": "7"}, {"b": True, "f": 0.1, "s": "1.5", "d": "2024-02-29", "ts": 2000}, table="t"),
        row(1, {}, {"s": "it's"}, table="t"),
        row(3, {}, {"f": -2.0, "s": "A"}, table="t"),
    ]


def test_an_insert_is_refused_where_the_gateway_would_have_to_guess(gateway):
    assert "send the gateway its CREATE TABLE IF NOT EXISTS (550)" in gateway.refusal(
        "INSERT INTO plant.pumps(time, rpm) VALUES (1, 1)"
    )
    insert(gateway, "pumps", "rpm INT32", [[1, 1]])
    assert "(616)" in gateway.refusal("INSERT INTO plant.pumps(time, id, rpm) VALUES (2, 'a', 2)")
    gateway.sql(CREATE_PUMPS.replace("TABLE", "TABLE IF NOT EXISTS"))
    assert "name the columns" in gateway.refusal("INSERT INTO plant.pumps VALUES (2, 'a', 'm', 2)")
    run("sql", gateway.address, "INSERT INTO pumps(time, id, rpm) VALUES (2, 'a', 2)", "--database", "plant")
    assert gateway.rows("p") == [row(1, {}, {"rpm": 1}), row(2, {"id": "a"}, {"rpm": 2})]


def post(gateway, call, body, user="root"):
    return gateway.ask(f"/rest/table/v1/{call}", "POST", json.dumps(body).encode(), **basic(user, user)).json


REST_TABLET = {
    "database": "plant",
    "table": "Pumps",
    "timestamps": [2, 1],
    "column_names": ["id", "model", "rpm"],
    "column_categories": ["TAG", "attribute", "FIELD"],
    "data_types": ["STRING", "STRING", "INT32"],
    "values": [["a", "m", 5], [None, None, 6]],
}


def test_rest(gateway):
    assert post(gateway, "insertTablet", REST_TABLET)["code"] == 200
    misspelt = {key.replace("categories", "catogories"): value for key, value in REST_TABLET.items()}
    assert post(gateway, "insertTablet", {**misspelt, "timestamps": [3], "values": [["b", None, 7]]})["code"] == 200
    assert (
        post(gateway, "nonQuery", {"database": "plant", "sql": "INSERT INTO pumps(time, rpm) VALUES (4, 8)"})["code"]
        == 200
    )
    for change, says in [
        ({"values": [["a", "m", 5], ["a", "m", "x"]]}, 'row 2, column rpm: "x" is not a value of type INT32'),
        ({"values": [["a", "m", 5], ["a", "m"]]}, "one value for each column"),
        ({"values": [["a", "m", 5]]}, "one row for each timestamp"),
        ({"column_categories": None}, "column_categories: expected a list"),
        ({"database": ""}, "database is not specified"),
    ]:
        assert says in post(gateway, "insertTablet", {**REST_TABLET, **change})["message"]
    assert gateway.rows("p") == [
        row(2, {"id": "a"}, {"rpm": 5}, {"model": "m"}),
        row(1, {}, {"rpm": 6}),
        row(3, {"id": "b"}, {"rpm": 7}),
        row(4, {}, {"rpm": 8}),
    ]
    assert post(gateway, "query", {"sql": "SHOW DEVICES FROM plant.pumps"}) == {
        "column_names": ["id", "model"],
        "data_types": ["TEXT", "TEXT"],
        "values": [[None, None], ["a", "m"], ["b", None]],
    }


def test_import(gateway, tmp_path):
    sheet = tmp_path / "dump.csv"
    sheet.write_text('time,id,model,rpm\n1,"007","m\\,1",5\n1,,,6\n2,"007",,x\n')
    command = ["import", gateway.address, sheet, "--table", "plant.Pumps"]
    assert "nothing says which columns are tags" in run(*command, expect=2).stderr
    assert "--tag line: the header" in run(*command, "--tag", "id", "--tag", "line", expect=2).stderr
    gateway.sql(CREATE_PUMPS)
    assert "table.plant.pumps.id=007.rpm" in run(*command, "--dry-run", expect=1).stdout
    assert "imported 2 points from 2 rows" in run(*command, expect=1).stdout
    assert gateway.rows("p") == [row(1, {"id": "007"}, {"rpm": 5}, {"model": "m,1"}), row(1, {}, {"rpm": 6})]
    assert '2,"007",,x' in (tmp_path / "dump.csv.failed").read_text()

    sheet.write_text("time,id,line,rpm\n3,a,x,1\n3,a,y,2\n")
    assert "knows no column line" in run(*command, expect=2).stderr
    assert "a second value at the time 3" in run(*command, "--ignore-column", "line", expect=2).stderr
    run(*command[:-1], "other.new", "--tag", "id", "--tag", "line")
    assert gateway.rows("p")[-1] == row(3, {"id": "a", "line": "y"}, {"rpm": 2.0}, table="new", database="other")


def test_a_writer_is_held_to_its_databases_on_each_way_in(tmp_path):
    rights = {"root": "administrator", "site": "writer:root.other,Plant", "watcher": "reader"}
    (tmp_path / "users").write_text("".join(users_line(name, name, rights=role) for name, role in rights.items()))
    with Gateway(tmp_path / "data", "--users", tmp_path / "users", pipes=[file_pipe("p", EVERYTHING)]) as gateway:
        for user, database, code in [
            ("site", "plant", 200),
            ("site", "other", 803),
            ("site", "plant2", 803),
            ("watcher", "plant", 803),
        ]:
            insert(gateway, "pumps", PUMPS, [[0, "root", "m", 0]], database)
            with table_session(gateway.rpc_port, database, user, user) as session:
                assert verdict(session.insert, tablet("pumps", PUMPS, [[1, "a", "m", 1]]))[0] == code
                for statement in [
                    "INSERT INTO pumps(time, rpm) VALUES (2, 2)",
                    "CREATE TABLE t (v INT32)",
                    "DELETE FROM pumps",
                    "SHOW TABLES",
                    "SHOW DEVICES FROM pumps",
                ]:
                    assert verdict(session.execute_non_query_statement, statement)[0] == code, statement
            assert post(gateway, "insertTablet", {**REST_TABLET, "database": database}, user)["code"] == code
        assert [one[0] for one in post(gateway, "query", {"sql": "SHOW DATABASES"}, "site")["values"]] == ["plant"]
        assert {one["database"] for one in gateway.rows("p") if one.get("time") != 0} == {"plant"}


# ---- Sources ----

PLACES = [("plant", "pumps"), ("plant", "tmp_1"), ("plant2", "pumps"), ("lab", "温度")]


def test_which_pipes_take_which_rows(tmp_path):
    at_start = {
        "bare": (None, ["tree", *PLACES]),
        "path": ({"path": "root.**"}, ["tree"]),
        "named": ({"database-name": "PLANT"}, PLACES[:2]),
        "mixed": ({"path": "root.**", "table": ".."}, ["tree", PLACES[3]]),
        "both": (
            {"capture.table": "true", "database-name": r"plant\d*", "table-name": "(?!tmp_).*"},
            ["tree", PLACES[0], PLACES[2]],
        ),
    }
    by_dialect = {"tree": ["tree"], "table": PLACES}
    with Gateway(tmp_path, pipes=[file_pipe(name, source) for name, (source, _) in at_start.items()]) as gateway:
        for dialect in by_dialect:
            run("sql", gateway.address, file_pipe(f"in_{dialect}"), "--dialect", dialect)
        gateway.sql("ALTER PIPE in_table REPLACE SOURCE ('start-time'='0')")
        gateway.sql(file_pipe("guessed", {"table-name": "pumps|x"}))
        gateway.sql("INSERT INTO root.plant.pumps(time, rpm) VALUES (1, 1)")
        for database, table in PLACES:
            insert(gateway, table, PUMPS, [[1, "a", "m", 1], [1, "b", "m", 1]], database)
        expected = {name: taken for name, (_, taken) in at_start.items()} | {
            f"in_{name}": taken for name, taken in by_dialect.items()
        }
        for name, taken in (expected | {"guessed": [PLACES[0], PLACES[2]]}).items():
            rows = gateway.rows(name)
            assert (
                list(dict.fromkeys((one["database"], one["table"]) if "table" in one else "tree" for one in rows))
                == taken
            ), name
            assert gateway.count("delivered_points_total", name) == len(rows)
        assert gateway.pipe("bare")["PipeSource"] == "{}"
        for dialect, source, says in [
            ("tree", {"table-name": "a"}, "add 'capture.table'='true'"),
            ("table", {"path": "root.a.**"}, "add 'capture.tree'='true'"),
            ("table", {"capture.table": "false"}, "neither model"),
            ("table", {"table-name": "("}, "'table-name': the regular expression '(' cannot be used"),
        ]:
            assert says in run("sql", gateway.address, file_pipe("bad", source), "--dialect", dialect, expect=2).stderr


# ---- Changes ----


def test_deletions_are_cut_to_a_pipe_and_printed(gateway):
    gateway.sql(file_pipe("late", {**EVERYTHING, "start-time": "10", "table-name": "pumps"}))
    gateway.sql(CREATE_PUMPS)
    gateway.sql("DELETE FROM plant.pumps WHERE (id = 'a.b' OR id IS NULL) AND time<5 OR id IS NOT NULL AND time >= 7")
    gateway.sql("ALTER TABLE plant.pumps DROP COLUMN rpm")
    gateway.sql("DROP TABLE plant.other")
    assert "tables that the pipe does not send" in gateway.refusal("DROP DATABASE plant")
    rows = {"delete": "rows", "database": "plant", "table": "pumps"}
    column = {"delete": "column", "database": "plant", "table": "pumps", "column": "rpm"}
    assert gateway.rows("p") == [
        {**rows, "where": {"id": "a.b"}, "to": 4},
        {**rows, "where": {"id": None}, "to": 4},
        {**rows, "where": {"id": True}, "from": 7},
        column,
        {"delete": "table", "database": "plant", "table": "other"},
    ]
    assert gateway.rows("late") == [{**rows, "where": {"id": True}, "from": 10}, column]


def test_what_can_erase_must_be_asked_for(tmp_path):
    with dead_address() as target, Gateway(tmp_path, pipes=[create_pipe("p", {"node-urls": target})]) as gateway:
        gateway.sql(CREATE_PUMPS + " WITH (ttl = 1000)")
        gateway.sql("ALTER TABLE plant.pumps ADD COLUMN line TAG")
        for statement in [
            "DELETE FROM plant.pumps",
            "DROP TABLE plant.pumps",
            "DROP DATABASE plant",
            "ALTER TABLE plant.pumps DROP COLUMN rpm",
            "ALTER TABLE plant.pumps SET PROPERTIES ttl = 1",
        ]:
            assert "no pipe asks for it" in gateway.refusal(statement)


def test_two_sites_share_a_table_at_another_gateway(gateway, tmp_path):
    def site(name):
        processor = {"processor": "rename-database-processor", "new-db-name": "Cloud", "site-tag.value": name}
        return Gateway(
            tmp_path / name, pipes=[create_pipe("up", {"node-urls": gateway.address}, EVERYTHING, processor)]
        )

    with site("north") as north, site("south") as south:
        insert(north, "pumps", PUMPS, [[1, "a", "m", 1]])
        north.drain("up")
        insert(south, "pumps", "site TAG, rpm INT32", [[1, "north", 2]])
        south.sql("DELETE FROM plant.pumps WHERE site = 'north'")
        assert "other sites' rows" in south.refusal("DROP TABLE plant.pumps")
        south.drain("up")
    own = {"exported_site": "north", "site": "south"}
    assert gateway.rows("p") == [
        row(1, {"id": "a", "site": "north"}, {"rpm": 1}, {"model": "m"}, database="cloud"),
        row(1, own, {"rpm": 2}, database="cloud"),
        {"delete": "rows", "database": "cloud", "table": "pumps", "where": own},
    ]


# ---- Processors and rejects ----


def test_a_sampler_and_an_aggregate_follow_each_device_however_its_columns_stand(tmp_path):
    sampler = {"processor": "changing-value-sampling-processor"}
    aggregate = {
        "processor": "aggregate-processor",
        "operators": "avg,max",
        "sliding.seconds": 1,
        "output.database": "Sums",
    }
    with Gateway(tmp_path, pipes=[file_pipe("changes", None, sampler), file_pipe("sums", None, aggregate)]) as gateway:
        insert(
            gateway,
            "pumps",
            "id TAG, line TAG, model ATTRIBUTE, r.pm INT32",
            [[1, "a", None, "m", 1], [1, "b", "x", "n", 5], [2, "a", None, "m", 1]],
        )
        insert(gateway, "pumps", "r.pm INT32, id TAG", [[3, 1, "a"], [4, 5, "a"], [1000, 5, "a"]])
        insert(gateway, "pumps", "line TAG, id TAG, r.pm INT32", [[5, "x", "b", 5]])
        assert gateway.rows("changes") == [
            row(1, {"id": "a"}, {"r.pm": 1}, {"model": "m"}),
            row(1, {"id": "b", "line": "x"}, {"r.pm": 5}, {"model": "n"}),
            row(4, {"id": "a"}, {"r.pm": 5}),
        ]
        assert gateway.rows("sums")[0] == row(0, {"id": "a"}, {"r.pm_avg": 2.0, "r.pm_max": 5}, database="sums")


def test_only_the_refused_cells_are_rejected_and_a_deletion_cancels_them(gateway, tmp_path):
    with wire.Relay(
        gateway.rpc_port, lambda call: b"insertTablet" in call and wire.text("bad") in call and 615
    ) as relay:
        with Gateway(tmp_path / "edge", pipes=[create_pipe("up", {"node-urls": relay.address}, EVERYTHING)]) as edge:
            insert(edge, "pumps", PUMPS + ", bad INT32", [[1, name, "m", 1, 2] for name in "abc"])
            edge.drain("up")
            assert [(one["tags"]["id"], one["values"]) for one in gateway.rows("p")] == [
                (name, {"rpm": 1}) for name in "abc"
            ]
            (listed,) = edge.sql("SHOW REJECTS up MATCHING 'table.plant.pumps.id=b'")["rows"]
            assert (listed["Device"], listed["Values"], listed["Code"]) == ("table.plant.pumps.id=b", '{"bad":2}', 615)
            edge.sql("DELETE FROM plant.pumps WHERE id = 'a'")
            edge.drain("up")
            edge.sql("DROP REJECTS up MATCHING 'table.plant.pumps.id=b.bad'")
            relay.refuse = lambda call: None
            edge.sql("RESEND REJECTS up")
            eventually(
                lambda: [one["tags"] for one in gateway.rows("p") if "bad" in one.get("values", ())], [{"id": "c"}]
            )


def test_a_reject_brings_no_attribute_that_a_later_row_has_changed(gateway, tmp_path):
    with wire.Relay(gateway.rpc_port, lambda call: wire.text("bad") in call and 615) as relay:
        pipes = [create_pipe("up", {"node-urls": relay.address})]
        with Gateway(tmp_path / "edge", pipes=pipes) as edge:
            insert(edge, "pumps", "id TAG, model ATTRIBUTE, bad INT32", [[1, "a", "old", 1], [1, "b", "old", 1]])
            edge.drain("up")
            insert(edge, "pumps", "id TAG, model ATTRIBUTE, rpm INT32", [[2, "a", "new", 1], [2, "b", "old", 1]])
            edge.drain("up")
        relay.refuse = lambda call: None
        with Gateway(tmp_path / "edge", pipes=pipes) as edge:
            edge.sql("RESEND REJECTS up")
            eventually(lambda: edge.count("kept_rejects", "up"), 0)
    resent = {one["tags"]["id"]: one.get("attributes") for one in gateway.rows("p") if "bad" in one["values"]}
    assert not resent["a"] and resent["b"] == {"model": "old"}


def test_a_reject_that_is_partly_cancelled_keeps_its_attributes_and_rows_of_nulls(gateway, tmp_path):
    first, second, third = range(1_700_000_000_001, 1_700_000_000_004)
    with wire.Relay(gateway.rpc_port, lambda call: wire.text("bad") in call and 615) as relay:
        with Gateway(tmp_path / "edge", pipes=[create_pipe("up", {"node-urls": relay.address}, EVERYTHING)]) as edge:
            rows = [[first, "a", "m", 1], [second, "a", "m", 2], [third, "a", "m", None]]
            insert(edge, "pumps", "id TAG, model ATTRIBUTE, bad INT32", rows)
            edge.sql(f"DELETE FROM plant.pumps WHERE time = {first}")
            edge.drain("up")
            relay.refuse, refused_calls = lambda call: None, len(relay.calls)
            edge.sql("RESEND REJECTS up")
            eventually(lambda: edge.count("kept_rejects", "up"), 0)
    assert [one for one in gateway.rows("p") if "values" in one] == [
        row(second, {"id": "a"}, {"bad": 2}, {"model": "m"})
    ]
    assert any(wire.integers("q", [third]) in call for call in relay.calls[refused_calls:])


def test_rows_of_nulls_survive_the_division_of_a_large_tablet(gateway, tmp_path):
    times = range(1_700_000_000_000, 1_700_000_004_000)
    with wire.Relay(gateway.rpc_port) as relay:
        with Gateway(tmp_path / "edge", pipes=[create_pipe("up", {"node-urls": relay.address})]) as edge:
            insert(edge, "pumps", "id TAG, rpm INT32", [[time, "a", 1 if time == times[0] else None] for time in times])
            edge.drain("up")
    tablets = [call for call in relay.calls if b"insertTablet" in call]
    assert len(tablets) > 1
    assert all(any(wire.integers("q", [time]) in call for call in tablets) for time in times[::100])


def test_rows_never_go_to_the_database_that_was_in_use_before(gateway, tmp_path):
    with wire.Relay(gateway.rpc_port, lambda call: b'USE "closed"' in call and 701) as relay:
        with Gateway(
            tmp_path / "edge", pipes=[create_pipe("up", {"node-urls": relay.address}), "STOP PIPE up"]
        ) as edge:
            for number, database in enumerate(["plant", "closed", "plant"]):
                insert(edge, "pumps", "rpm INT32", [[number, number]], database)
            edge.sql("START PIPE up")
            edge.drain("up")
            assert [one["Device"] for one in edge.sql("SHOW REJECTS up")["rows"]] == ["table.closed.pumps"]
    assert {(one["database"], one["time"]) for one in gateway.rows("p")} == {("plant", 0), ("plant", 2)}


# ---- The catalogue ----


def test_the_catalogue_follows_changes_and_outlives_the_journal(tmp_path):
    def state(gateway):
        with table_session(gateway.rpc_port, "plant") as session:
            answers = [
                query(session, one)
                for one in ("SHOW DATABASES", "SHOW TABLES", "DESC pumps", "SHOW DEVICES FROM pumps")
            ]
        return answers, {
            one["path"]: one.get("value") for one in gateway.ask("/api/series?contains=rpm").json["series"]
        }

    pipes = [file_pipe("p", EVERYTHING)]
    with Gateway(tmp_path, "--retain", "0", pipes=pipes) as gateway:
        for statement in [
            "CREATE DATABASE gone",
            "DROP DATABASE gone",
            "CREATE TABLE plant.pumps (old INT32, rpm TEXT)",
            "DROP TABLE plant.pumps",
            CREATE_PUMPS + " WITH (ttl=9000000000000)",
        ]:
            gateway.sql(statement)
        insert(
            gateway,
            "pumps",
            PUMPS + ", on BOOLEAN",
            [[1, "a", "m", 1, True], [2, "a", "n", 2, True], [3, "b", None, 3, True], [4, "c", "o", 4, True]],
        )
        for statement in [
            "DELETE DEVICES FROM plant.pumps WHERE model = 'o'",
            "DELETE FROM plant.pumps WHERE id = 'b'",
            'ALTER TABLE plant.pumps DROP COLUMN "on"',
            "ALTER TABLE plant.pumps ADD COLUMN line TAG",
            'ALTER TABLE plant.pumps ADD COLUMN "on" TEXT',
        ]:
            gateway.sql(statement)
        before = state(gateway)
        assert gateway.sql("SHOW DATABASES")["rows"] == gateway.sql("SHOW DEVICES")["rows"] == []
    columns = [
        ("time", "TIMESTAMP", "TIME"),
        ("id", "STRING", "TAG"),
        ("model", "STRING", "ATTRIBUTE"),
        ("rpm", "INT32", "FIELD"),
        ("line", "STRING", "TAG"),
        ("on", "TEXT", "FIELD"),
    ]
    assert before == (
        [
            [("plant", None, None, None, None)],
            [("pumps", "9000000000000")],
            columns,
            [("a", "n", None), ("b", None, None)],
        ],
        {"table.plant.pumps.id=a.rpm": "2", "table.plant.pumps.id=b.rpm": None},
    )
    with Gateway(tmp_path, pipes=pipes) as gateway:
        assert state(gateway) == before
        gateway.sql("INSERT INTO plant.pumps VALUES (5, 'a', 'n', 5, 'x', 'yes')")


def test_a_full_catalogue_still_learns_tables(tmp_path):
    for table in ("first", "second"):
        with Gateway(tmp_path, "--catalogue-limit", "64KiB", pipes=[file_pipe("p")]) as gateway:
            insert(gateway, "pumps", PUMPS, [[1, f"d{n}", "m", 1] for n in range(2000)])
            assert "more series than its catalogue holds" in gateway.refusal("SHOW DEVICES FROM plant.pumps")
            gateway.sql(f"CREATE TABLE plant.{table} (id TAG, v INT32)")
            for known in {"first", table}:
                gateway.sql(f"INSERT INTO plant.{known} VALUES (1, 'a', 1)")


# ---- Crashes ----


def write_until_cut(port, writer, acknowledged, seed):
    """Goes on from the last time that was acknowledged. A row's device, attribute and value follow from its time."""
    dice = random.Random(seed)
    with contextlib.suppress(OSError), wire.Connection(port, logs_in=False) as client:
        assert client.call(wire.table_login(f"db{writer}")) == 200
        while True:
            times = range(acknowledged[writer], acknowledged[writer] + dice.choice([1, 7, 40]))
            rows = [(one, f"d{one // 3 % 4}", f"m{one // 10}") for one in times]
            statement = "INSERT INTO t(time, id, model, v) VALUES " + ", ".join(str((*one, one[0])) for one in rows)
            assert (
                client.call(
                    wire.statement(statement) if times[0] > 0 and dice.random() < 0.3 else wire.table_tablet("t", rows)
                )
                == 200
            ), client.message
            acknowledged[writer] = times[-1] + 1


@pytest.mark.parametrize("sync", ["always", "interval"])
def test_sigkill_under_load_loses_no_acknowledged_row(gateway, tmp_path, sync):
    dice, acknowledged = random.Random(sync), dict.fromkeys(range(3), 0)
    flags = [tmp_path / "edge", "--sync", sync, "--disk-limit", "16MiB", "--retain", "0"]
    pipes = [file_pipe("file"), create_pipe("up", {"node-urls": gateway.address})]
    for round_number in range(8):
        with (
            Gateway(*flags, pipes=pipes, program=SHUNT_RELEASE) as edge,
            concurrent.futures.ThreadPoolExecutor() as pool,
        ):
            before = dict(acknowledged)
            writers = [
                pool.submit(write_until_cut, edge.rpc_port, one, acknowledged, f"{round_number} {one}")
                for one in before
            ]
            try:
                eventually(lambda before=before: all(acknowledged[one] > before[one] for one in before), True)
                time.sleep(dice.uniform(0, 0.05))
            finally:
                edge.kill()
            for writer in writers:
                writer.result()
    with Gateway(*flags, pipes=pipes, program=SHUNT_RELEASE) as edge:
        edge.drain("file", "up")
    for rows in (read_rows(tmp_path / "edge/files/file.jsonl"), gateway.rows("p")):
        for writer, count in acknowledged.items():
            first_arrivals = {one["time"]: one for one in rows if one["database"] == f"db{writer}"}
            for one in range(count):
                assert first_arrivals[one] == row(
                    one, {"id": f"d{one // 3 % 4}"}, {"v": one}, {"model": f"m{one // 10}"}, "t", f"db{writer}"
                )
            for device in range(4):
                times = [one for one in first_arrivals if one // 3 % 4 == device]
                assert times == sorted(times)
