"""The table model against IoTDB: generated programs, run directly and through the gateway, must be told the same and
leave the same; and what the sink does with a target that disagrees, forgets, or is shared."""

import contextlib
import datetime
import os
import subprocess

import pytest
import wire
from gateway import Gateway, create_pipe
from iotdb.table_session_pool import TableSessionPool, TableSessionPoolConfig
from iotdb_node import FOLDER, class_path
from observer import eventually
from programs import run
from table_programs import for_database, generate
from tables import column, contents, query, table_session, tablet, verdict

FIRST_SEED, STEPS = int(os.environ.get("SHUNT_SEED", "0")), 60
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-cp"]
TABLES_ONLY = {"capture.table": "true", "capture.tree": "false", "inclusion": "all"}


def uplink(node, processor=None, **sink):
    return create_pipe("up", {"node-urls": node.address, **sink}, TABLES_ONLY, processor)


@pytest.fixture
def gateway(tmp_path, node):
    with Gateway(tmp_path / "data", pipes=[uplink(node)]) as gateway:
        yield gateway


@pytest.fixture
def target(node):
    with table_session(node.port) as session:
        yield session


def assert_same(target, gateway, name):
    gateway.drain("up")
    assert gateway.sql("SHOW REJECTS up")["rows"] == []
    direct, through = contents(target, f"direct_{name}"), contents(target, f"through_{name}")
    assert through == direct and sum(len(table["rows"]) for table in direct.values()) > 50
    with table_session(gateway.rpc_port, f"through_{name}") as session:  # the catalogue knows the same
        assert sorted(row[0] for row in query(session, "SHOW TABLES")) == sorted(direct)
        for table, found in direct.items():
            assert query(session, f'DESCRIBE "{table}"') == [row[:3] for row in found["columns"]]
    for side in ("direct", "through"):  # a node has room for only so many regions
        target.execute_non_query_statement(f"DROP DATABASE {side}_{name}")


def play_in_python(port, database, program, pooled):
    config = TableSessionPoolConfig([f"127.0.0.1:{port}"], 2, "root", "root", database, time_zone="Europe/Berlin")
    codes = []
    with contextlib.closing(TableSessionPool(config)) as pool, table_session(port) as own:
        for step in program:
            with contextlib.closing(pool.get_session()) if pooled else contextlib.nullcontext(own) as session:
                if isinstance(step, str):
                    codes.append(verdict(session.execute_non_query_statement, for_database(step, database))[0])
                else:
                    codes.append(verdict(session.insert, tablet(*step))[0])
    return codes


@pytest.mark.parametrize("way", ["session", "pool", "backlog"])
def test_a_generated_python_program_leaves_the_same_tables(gateway, node, target, way):
    program = generate(f"python {way} {FIRST_SEED}", STEPS)
    told = play_in_python(node.port, f"direct_{way}", program, way == "pool")
    if way == "backlog":  # all in a few batches, whose rows are joined into compressed tablets
        gateway.sql("STOP PIPE up")
        gateway.sql("ALTER PIPE up MODIFY SINK ('compressor'='zstd')")
    assert list(
        zip(play_in_python(gateway.rpc_port, f"through_{way}", program, way == "pool"), program, strict=True)
    ) == list(zip(told, program, strict=True))
    gateway.sql("START PIPE up")
    assert_same(target, gateway, way)


def line(kind, *words):
    texts = ["-" if one is None else (one if isinstance(one, bytes) else str(one).encode()).hex() for one in words]
    return " ".join([kind, *texts]) + "\n"


def script(way, port, database, program):
    yield line("open", way, port, database)
    for step in program:
        if isinstance(step, str):
            yield line("sql", for_database(step, database))
        else:
            table, columns, rows = step
            heading = [word for one in columns for word in column(one)]
            yield line("tablet", table, len(columns), *heading, *(cell for row in rows for cell in row))


def play_in_java(lines):
    command = [*JAVA, class_path("tools-2.0.12"), FOLDER / "Tables.java"]
    said = subprocess.run(command, input="".join(lines), check=True, stdout=subprocess.PIPE, text=True, timeout=300)
    return [one for one in said.stdout.splitlines() if one.startswith(("status ", "row "))]


@pytest.mark.parametrize("way", ["session", "pool", "jdbc"])
def test_a_generated_java_program_leaves_the_same_tables(gateway, node, target, way):
    """Its tablets of ten rows or more are encoded."""
    program = generate(f"java {way} {FIRST_SEED}", STEPS) + ["show current_database", "SHOW CURRENT_SQL_DIALECT"] * (
        way == "jdbc"
    )
    sides = {f"direct_j{way}": node.port, f"through_j{way}": gateway.rpc_port}
    told = play_in_java(one for database, port in sides.items() for one in script(way, port, database, program))
    told = [one.replace("through_", "direct_") for one in told]
    assert len(told) >= 2 * len(program) and told[len(told) // 2 :] == told[: len(told) // 2]
    assert_same(target, gateway, f"j{way}")


# ---- The sink ----


@pytest.fixture
def database(target, request):
    """The name of one that is not there yet."""
    name = request.node.originalname[5:40]
    yield name
    target.execute_non_query_statement(f"DROP DATABASE IF EXISTS {name}")


def insert(port, database, columns, rows):
    with table_session(port, database) as session:
        session.insert(tablet("t", columns, rows))


def test_conflicts_are_converted_or_set_aside_for_the_whole_table(tmp_path, node, target, database):
    target.execute_non_query_statement(f"CREATE DATABASE {database}")
    target.execute_non_query_statement(f"CREATE TABLE {database}.t (id TAG, m ATTRIBUTE, n INT32, ok INT32)")
    with (
        wire.Relay(node.port) as relay,
        Gateway(tmp_path, pipes=[create_pipe("up", {"node-urls": relay.address})]) as gateway,
    ):
        rows = [[1, f"d{i}", 0.5 if i == 7 else float(i), i] for i in range(300)]
        insert(gateway.rpc_port, database, "id TAG, n DOUBLE, ok INT32", rows)
        gateway.drain("up")
        assert sum(b"insertTablet" in call for call in relay.calls) < 20  # not some for each device
        insert(gateway.rpc_port, database, "id TAG, m INT32, ok INT32", [[2, "d0", 5, 6]])
        gateway.drain("up")
        found = {one["Series"]: one["Code"] for one in gateway.sql("SHOW REJECTS up SUMMARY")["rows"]}
    assert found == {f"table.{database}.t.id=d7.n": 507, f"table.{database}.t.id=d0.m": 615}
    assert query(target, f"SELECT count(n), count(ok), max(n) FROM {database}.t") == [("299", "301", "299")]


def test_rows_of_nulls_survive_time_bounds_conversion_and_refusal(tmp_path, node, target, database):
    target.execute_non_query_statement(f"CREATE DATABASE {database}")
    target.execute_non_query_statement(f"CREATE TABLE {database}.t (id TAG, m ATTRIBUTE, n INT32, ok INT32)")
    pipe = create_pipe("up", {"node-urls": node.address}, {**TABLES_ONLY, "start-time": "10"})
    with Gateway(tmp_path, pipes=[pipe]) as gateway:
        insert(gateway.rpc_port, database, "id TAG, ok INT32", [[9, "inside", 1], [10, "inside", None]])
        insert(gateway.rpc_port, database, "id TAG, ok INT32", [[9, "outside", None], [10, "outside", 1]])
        rows = [[time, "converted", 5.0 if time == 12 else None] for time in range(10, 18)]
        insert(gateway.rpc_port, database, "id TAG, n DOUBLE", rows)
        insert(gateway.rpc_port, database, "id TAG, ok INT32, m INT32", [[10, "refused", None, None]])
        gateway.drain("up")
    assert query(target, f"SELECT id, count(*), max(n), count(ok) FROM {database}.t GROUP BY id ORDER BY id") == [
        ("converted", "8", "5", "0"),
        ("inside", "1", None, "0"),
        ("outside", "1", None, "1"),
        ("refused", "1", None, "0"),
    ]


def test_after_a_cut_only_what_the_target_lost_is_sent_again(tmp_path, node, target, database):
    """The device that it lost has the tags, the time and the value of one that it kept, but for a null."""
    with (
        wire.Relay(node.port) as relay,
        Gateway(tmp_path, pipes=[create_pipe("up", {"node-urls": relay.address})]) as gateway,
    ):
        rows = [[time, "it's", line, time] for time in (1, 2) for line in ("x", None)]
        insert(gateway.rpc_port, database, "id TAG, line TAG, v INT32", rows)
        gateway.drain("up")
        target.execute_non_query_statement(f"DELETE FROM {database}.t WHERE line IS NULL")
        insert(node.port, database, "id TAG, line TAG, v INT32", [[1, "it's", "x", 100]])  # a correction
        relay.cut()
        expected = [("x", "100"), ("x", "2"), (None, "1"), (None, "2")]
        eventually(lambda: query(target, f"SELECT line, v FROM {database}.t ORDER BY line, time"), expected)
        gateway.drain("up")
    assert query(target, f"SELECT line, v FROM {database}.t ORDER BY line, time") == expected


def test_sites_share_a_table_and_delete_only_their_own_rows(tmp_path, node, target, database):
    for site in ("north", "south"):
        with Gateway(
            tmp_path / site, pipes=[uplink(node, {"new-db-name": database, "site-tag.value": site})]
        ) as gateway:
            gateway.sql("CREATE TABLE plant.t (id TAG, v INT32)")
            gateway.sql("INSERT INTO plant.t VALUES (1, 'a', 1), (2, 'a', 2)")
            gateway.sql(f"DELETE FROM plant.t WHERE time = {1 if site == 'north' else 2}")
            gateway.drain("up")
            assert gateway.sql("SHOW REJECTS up")["rows"] == []
    assert query(target, f"SELECT site, id, v FROM {database}.t ORDER BY site") == [
        ("north", "a", "2"),
        ("south", "a", "1"),
    ]


def test_an_export_is_imported_as_it_was(tmp_path, gateway, node, target, database):
    columns = "id TAG, m ATTRIBUTE, b BOOLEAN, l INT64, f FLOAT, d DOUBLE, x TEXT, ts TIMESTAMP, day DATE, bytes BLOB"
    rows = [
        [
            1700000000000,
            "007",
            "m,1",
            True,
            2**53 + 1,
            0.1,
            1e300,
            'a, "b"\\n c',
            5,
            datetime.date(2024, 2, 29),
            b"\0\xff",
        ],
        [1700000000000, "", None, False, None, None, 3.0, "null", 6, None, None],
        [1700000000001, None, "x", None, -1, None, None, "", 7, None, None],
    ]
    insert(gateway.rpc_port, database, columns, rows)
    gateway.drain("up")
    before = contents(target, database)
    login = ["-h", "127.0.0.1", "-p", str(node.port), "-u", "root", "-pw", "root"]
    export = [
        "org.apache.iotdb.tool.data.ExportData",
        "-ft",
        "csv",
        "-sql_dialect",
        "table",
        "-db",
        database,
        "-t",
        tmp_path / "out",
    ]
    subprocess.run([*JAVA, class_path("tools-2.0.12"), *export, *login], check=True, capture_output=True, timeout=300)
    target.execute_non_query_statement(f"DROP DATABASE {database}")  # behind the sink's back
    run("import", gateway.address, *(tmp_path / "out").iterdir(), "--table", f"{database}.t")
    gateway.drain("up")
    assert contents(target, database) == before and len(before["t"]["rows"]) == 3
