"""The table model against IoTDB: generated programs, run directly and through the gateway, must be told the same and
leave the same; and what the sink does with a target that disagrees."""

import contextlib
import os
import subprocess

import pytest
from gateway import Gateway, create_pipe
from iotdb.table_session_pool import TableSessionPool, TableSessionPoolConfig
from iotdb_node import FOLDER, class_path
from table_programs import for_database, generate
from tables import column, contents, query, table_session, tablet, verdict

FIRST_SEED, STEPS = int(os.environ.get("SHUNT_SEED", "0")), 60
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
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", class_path("tools-2.0.12"), FOLDER / "Tables.java"]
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
