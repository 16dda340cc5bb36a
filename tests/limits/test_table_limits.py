"""The limits of the table model."""

import pytest
from edges import edge, figure, shunt
from gateway import Gateway, file_pipe
from programs import SHUNT_RELEASE
from tables import table_session, tablet, verdict


@pytest.fixture
def gateway(tmp_path):
    pipes = [file_pipe("p", {"capture.table": "true", "inclusion": "all"})]
    with Gateway(
        tmp_path, "--sync", "interval", "--catalogue-limit", "64KiB", pipes=pipes, program=SHUNT_RELEASE
    ) as started:
        yield started


def execute(gateway, statement):
    return shunt("sql", gateway.address, "-", "--database", "d", input=statement).stderr


def insert(gateway, table, columns, cells):
    with table_session(gateway.rpc_port, "d") as session:
        return verdict(session.insert, tablet(table, columns, [[1, *cells]]))[1]


@edge("A database's name", "up to 64")
def test_database(n, gateway):
    return execute(gateway, f"USE {'文' * n}")


@edge("The name of a table or column", "from 1 to 4096 bytes")
def test_name(n, gateway):
    return insert(gateway, "`" * n, ["`" * n + " INT32"], [1])


@edge("Tag and attribute columns in an insert", "256 tags and attributes")
def test_labels(n, gateway):
    return insert(gateway, "t", [*(f"t{i} TAG" for i in range(n)), "v INT32"], ["a"] * n + [1])


@edge("The names and values of a row's tags, with the name of its table", "take more than 65536 bytes")
def test_tags(n, gateway):
    return insert(gateway, "t", "id TAG, v INT32", ["a" * (n - len("table.d.t.id=")), 1])


@edge("Columns in a statement or a REST request", "8192 columns")
def test_columns(n, gateway):
    return execute(gateway, f"CREATE TABLE t (time TIME, {', '.join(f'c{i} INT32' for i in range(n - 1))})")


@edge("Alternatives in the condition of a `DELETE`, with its brackets multiplied out", "1024 alternatives")
def test_alternatives(n, gateway):
    return execute(gateway, "DELETE FROM t WHERE " + " OR ".join(f"id = '{i}'" for i in range(n)))


@edge("Brackets in that condition, or in a regular expression", "32 levels")
def test_condition_depth(n, gateway):
    return execute(gateway, f"DELETE FROM t WHERE {'(' * n}time = 1{')' * n}")


@edge("Brackets in that condition, or in a regular expression", "nested too deeply")
def test_expression_depth(n, gateway):
    return execute(gateway, file_pipe("q", {"table-name": f"{'(' * n}a{')' * n}"}))


@edge("The expression in `database-name` or `table-name`, with each counted repeat written out", "too long")
def test_expression(n, gateway):
    return execute(gateway, file_pipe("q", {"table-name": f"a{{{n}}}"}))


def test_tables_end_with_their_reserve(gateway):
    name_bytes = 4000
    tables = [
        f"t{i}_{'x' * name_bytes}"
        for i in range(figure("Room for the definitions of tables once the catalogue is full") // name_bytes + 20)
    ]
    with table_session(gateway.rpc_port, "d") as session:
        for table in tables:
            session.execute_non_query_statement(f"CREATE TABLE {table} (v INT32)")
    assert execute(gateway, f"INSERT INTO {tables[-40]} VALUES (1, 1)") == ""
    assert "catalogue is full" in execute(gateway, f"INSERT INTO {tables[-1]} VALUES (1, 1)")
