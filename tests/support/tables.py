"""The table model through the official Python client."""

import contextlib
import re

from iotdb.table_session import TableSession, TableSessionConfig
from iotdb.utils.exception import StatementExecutionException
from iotdb.utils.IoTDBConstants import TSDataType
from iotdb.utils.Tablet import ColumnType, Tablet


@contextlib.contextmanager
def table_session(port, database=None, user="root", password="root"):
    config = TableSessionConfig([f"127.0.0.1:{port}"], user, password, database, time_zone="Europe/Berlin")
    session = TableSession(config)
    try:
        yield session
    finally:
        with contextlib.suppress(Exception):  # the server may have been killed
            session.close()


def column(text):
    """(name, type, category) of "id TAG", "model ATTRIBUTE" or "rpm INT32"."""
    name, kind = text.rsplit(" ", 1)
    return (name, "STRING", kind) if kind in ("TAG", "ATTRIBUTE") else (name, kind, "FIELD")


def tablet(table, columns, rows):
    """Each row starts with its time. The columns are those that column() reads, in a list or with commas between."""
    names, types, categories = zip(
        *map(column, columns.split(", ") if isinstance(columns, str) else columns), strict=True
    )
    types, categories = [TSDataType[one] for one in types], [ColumnType[one] for one in categories]
    return Tablet(table, list(names), types, [list(row[1:]) for row in rows], [row[0] for row in rows], categories)


def verdict(call, *arguments):
    """The status that a call of the client ends in, and its message."""
    try:
        call(*arguments)
    except StatementExecutionException as refusal:
        code, message = re.fullmatch(r"(\d+): (.*)", str(refusal), re.DOTALL).groups()
        return int(code), message
    return 200, ""


def text_of(field):
    return field.value.decode(errors="backslashreplace") if isinstance(field.value, bytes) else field.get_string_value()


def query(session, statement):
    """Tuples of text, with None for null."""
    rows = []
    with session.execute_query_statement(statement) as result:
        while result.has_next():
            fields = result.next().get_fields()
            rows.append(tuple(None if one.is_null() else text_of(one) for one in fields))
    return rows


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def contents(session, database):
    """All that a real IoTDB has of a database: for each table its properties, columns, devices and rows."""
    found = {}
    for name, ttl, _, comment, *_ in query(session, f"SHOW TABLES DETAILS FROM {database}"):
        table = f"{database}.{quoted(name)}"
        columns = query(session, f"DESCRIBE {table} DETAILS")
        cells = ", ".join(
            f"CAST({quoted(one)} AS {'INT64' if kind == 'TIMESTAMP' else 'STRING'})" for one, kind, *_ in columns
        )
        has_labels = any(one[2] in ("TAG", "ATTRIBUTE") for one in columns)
        found[name] = {
            "properties": (ttl, comment),
            "columns": columns,
            "devices": sorted(query(session, f"SHOW DEVICES FROM {table}"), key=repr) if has_labels else [],
            "rows": sorted(query(session, f"SELECT {cells} FROM {table}"), key=repr),
        }
    return found
