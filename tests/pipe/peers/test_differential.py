"""Ordinary programs, run once against IoTDB and once through the gateway, must be told the same and leave the same."""

import contextlib
import datetime
import shutil
import subprocess
import warnings

import numpy
import pytest
from gateway import Gateway, create_pipe
from iotdb.Session import Session
from iotdb.template.MeasurementNode import MeasurementNode
from iotdb.template.Template import Template
from iotdb.utils.IoTDBConstants import Compressor, TSDataType, TSEncoding
from iotdb.utils.NumpyTablet import NumpyTablet
from iotdb.utils.Tablet import Tablet
from iotdb_node import FOLDER, Node, class_path
from programs import ROOT, run

NAMES = "b i l f d t ts day bytes s".split()
TYPES = [TSDataType[name] for name in "BOOLEAN INT32 INT64 FLOAT DOUBLE TEXT TIMESTAMP DATE BLOB STRING".split()]
ROWS = [
    [True, -7, 2**53 + 1, 0.1, 1e20, 'a, "b"\\n\nc', 1709596800000, datetime.date(2024, 2, 29), b"\0\xff", "007"],
    [False, 2**31 - 1, 5, -1.5, 0.1, "null", 1, datetime.date(1999, 12, 31), b"0x", "Ünï 文"],
]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    simple = "schema_region_consensus_protocol_class=org.apache.iotdb.consensus.simple.SimpleConsensus"
    with Node(tmp_path_factory.mktemp("iotdb"), simple) as node:
        yield node


@pytest.fixture
def gateway(tmp_path, node):
    with Gateway(
        tmp_path / "data", pipes=[create_pipe("up", {"node-urls": node.address}, {"inclusion": "all"})]
    ) as gateway:
        yield gateway
        assert gateway.sql("SHOW REJECTS up")["rows"] == []


@contextlib.contextmanager
def session_at(port):
    session = Session("127.0.0.1", port, "root", "root", zone_id="Europe/Berlin")
    session.open()
    with contextlib.closing(session):
        yield session


def rows_of(result):
    rows = []
    while result.has_next():
        row = result.next()
        rows.append((row.get_timestamp(), *map(str, row.get_fields())))
    return sorted(rows)


def ask(port, statement):
    with session_at(port) as session:
        return rows_of(session.execute_query_statement(statement))


def state_of(node):
    with session_at(node.port) as session:
        lists = ("TIMESERIES", "DEVICES", "DATABASES", "ALL TTL", "DEVICE TEMPLATES")
        state = {what: rows_of(session.execute_query_statement(f"SHOW {what}")) for what in lists}
        for _, series, *_ in state["TIMESERIES"]:
            state[series] = rows_of(session.execute_query_statement(f"SELECT {series.removeprefix('root.')} FROM root"))
    return state


def wipe(node):
    for statement, names in (("DELETE DATABASE", "DATABASES"), ("DROP DEVICE TEMPLATE", "DEVICE TEMPLATES")):
        for _, name, *_ in ask(node.port, f"SHOW {names}"):
            node.execute(f"{statement} {name}")
    for _, path, ttl in ask(node.port, "SHOW ALL TTL"):
        if ttl != "INF":
            node.execute(f"UNSET TTL FROM {path}")


def python_session(session):
    device = "root.manual.python"
    session.set_storage_group("root.manual")
    said = [session.check_time_series_exists(f"{device}.d1.i")]
    session.create_time_series(
        f"{device}.d1.i", TYPES[1], TSEncoding.PLAIN, Compressor.SNAPPY, None, {"k": "v"}, {"a": "b"}, "n"
    )
    session.create_multi_time_series(
        [f"{device}.d1.f", f"{device}.d1.gone"], TYPES[3:5], [TSEncoding.GORILLA] * 2, [Compressor.GZIP] * 2
    )
    session.create_aligned_time_series(f"{device}.d2", NAMES, TYPES, [TSEncoding.PLAIN] * 10, [Compressor.LZ4] * 10)
    session.delete_time_series([f"{device}.d1.gone"])
    said += [session.check_time_series_exists(f"{device}.d1.{name}") for name in ("i", "gone")]
    session.insert_record(f"{device}.d1", 1, NAMES, TYPES, ROWS[0])
    session.insert_records([f"{device}.d1", f"{device}.d3"], [2, 2], [NAMES] * 2, [TYPES] * 2, ROWS)
    session.insert_records_of_one_device(f"{device}.d3", [4, 3], [NAMES] * 2, [TYPES] * 2, ROWS)
    session.insert_aligned_tablet(Tablet(f"{device}.d2", NAMES, TYPES, [ROWS[0], [None, *ROWS[1][1:]]], [5, 6]))
    session.insert_tablet(
        NumpyTablet(f"{device}.d4", ["x"], [TYPES[3]], [numpy.array([1.5, 2.5], ">f4")], numpy.array([7, 8], ">i8"))
    )
    session.insert_str_record(f"{device}.d1", 9, ["n", "new", "word"], ["9", "9", "nine"])
    session.delete_data([f"{device}.d1.i"], 1)
    session.delete_data_in_range([f"{device}.d3.*"], 3, 3)
    with warnings.catch_warnings(action="ignore"):
        template = Template("of_python")
        template.add_template(MeasurementNode("v", TYPES[1], TSEncoding.RLE, Compressor.SNAPPY))
        session.create_schema_template(template)
        session.set_schema_template("of_python", f"{device}.fleet")
    session.insert_str_record(f"{device}.fleet.a", 1, ["v"], ["1"])
    return [*said, rows_of(session.execute_last_data_query([f"{device}.d1.*"], 2))]


STATEMENTS = """
create timeseries root.manual.sql.d.s (temp) with datatype=FLOAT, encoding=RLE, compressor=SNAPPY \
    tags(t1=v1, t2=v2) attributes(a1=v1)
insert into root.manual.sql.d(time, temp, `a b`) values (2024-03-31T01:30:00 + 1h, - 5, 2024-03-05), \
    (2, 1.5, 2024-03-05 06:07:08 - 1mo)
insert into root.manual.sql.e(`time`, x, y, z) aligned values (1, true, 'it''s', X'cafe'), (2, null, "5", null)
alter timeseries root.manual.sql.d.s rename t1 to t3
alter timeseries root.manual.sql.d.s set t3=new, a1=new
alter timeseries root.manual.sql.d.s drop t2
alter timeseries root.manual.sql.d.s add attributes a2='v 2'
alter timeseries root.manual.sql.d.s upsert alias=heat tags(t3=last)
create device template t1 aligned (lat FLOAT encoding=Gorilla, lon FLOAT)
create schema template unused (v INT32)
set device template t1 to root.manual.sql.cars
create timeseries using device template on root.manual.sql.cars.a
insert into root.manual.sql.cars.b(time, lat) aligned values (1, 52.5)
insert into root.manual.sql.cars.c(time, lat) aligned values (1, 48.1)
alter device template t1 add (speed INT32)
insert into root.manual.sql.cars.b(time, speed) aligned values (2, 30)
deactivate device template t1 from root.manual.sql.cars.c
drop device template unused
insert into root.manual.sql.old(time, v) values (1, 1), (2, 2), (3, 3), (4, 4)
delete from root.manual.sql.old.v where time > 1 and time <= 1970-01-01T01:00:00.003
insert into root.manual.sql.retyped(time, v) values (1, true)
delete timeseries root.manual.sql.retyped.*
insert into root.manual.sql.retyped(time, v) values (1, 'text')
insert into root.manual.sql.expired.d(time, v) values (1, 1)
set ttl to root.manual.sql.expired.** 3600000
set ttl to root.manual.sql.old 9000000000000
unset ttl from root.manual.sql.old
create database root.scratch
insert into root.scratch.d(time, v) values (1, 1)
delete database root.scratch
"""


def python_program(port, _):
    with session_at(port) as session:
        said = python_session(session)
        for statement in STATEMENTS.strip().splitlines():
            session.execute_non_query_statement(statement)
    return said


def java(*arguments, version="2.0.12"):
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", class_path(f"tools-{version}"), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout


def tool(name, port, *arguments, version="2.0.12"):
    login = ["-h", "127.0.0.1", "-p", port, "-u", "root", "-pw", "root"]
    return java(f"org.apache.iotdb.tool.data.{name}", "-ft", "csv", *login, *arguments, version=version)


def java_programs(port, _):
    return [line for line in java(FOLDER / "Manual.java", port).splitlines() if "org.apache" not in line]


def import_tool(port, folder):
    files = folder / f"csv-{port}"
    files.mkdir()
    (files / "typed.csv").write_text('Time,root.manual.csv.a.n(INT32),root.manual.csv.a.s(TEXT)\n1,1,"x"\n2,2,"y"\n')
    (files / "untyped.csv").write_text(
        "Time,Device,m,flag\n2024-03-14T08:30:00.000+01:00,root.manual.csv.a,3,true\n2024-03-14T08:31:00.000+01:00,root.manual.csv.b,4,false\n"
    )
    said = [tool("ImportData", port, "-s", file).count("Import completely!") for file in sorted(files.iterdir())]
    assert said == [1, 1] and len(list(files.iterdir())) == 2


def telegraf(port, _):
    if shutil.which("go") is None:
        pytest.skip("Telegraf's output needs Go")
    subprocess.run([ROOT / "tests/peers/telegraf/telegraf-output", str(port)], check=True, timeout=900)


@pytest.mark.parametrize("program", [python_program, java_programs, import_tool, telegraf])
def test_a_program_cannot_tell_the_gateway_from_iotdb(node, gateway, tmp_path, program):
    wipe(node)
    said = program(node.port, tmp_path)
    state = state_of(node)
    assert len(state) > 8
    wipe(node)
    assert program(gateway.rpc_port, tmp_path) == said
    gateway.drain("up")
    assert state_of(node) == state

    for query in (
        "SELECT LAST ** FROM root.manual",
        "SHOW TIMESERIES root.manual.**",
        "SHOW DEVICES WITH DATABASE",
        "SHOW DATABASES",
    ):
        ours, theirs = ask(gateway.rpc_port, query), ask(node.port, query)
        assert len(ours) == len(theirs) > 0
        for our_row, their_row in zip(ours, theirs, strict=True):  # a null stands for what only the target knows
            assert [our if our != "None" else their for our, their in zip(our_row, their_row, strict=True)] == list(
                their_row
            )


@pytest.mark.parametrize(("version", "typed"), [("2.0.1-beta", "true"), ("2.0.12", "false")])
def test_an_export_of_all_ten_types_goes_back_in_unchanged(node, gateway, tmp_path, version, typed):
    wipe(node)
    with node.session() as session:
        session.insert_records(["root.manual.d"] * 2, [1, 1710401400123], [NAMES] * 2, [TYPES] * 2, ROWS)
        session.insert_record("root.manual.d", 2, ["s", "d"], [TYPES[9], TYPES[4]], ["", float("nan")])
        if version == "2.0.1-beta":  # its export leaves out the text "null"
            session.insert_record("root.manual.d", 1710401400123, ["t"], [TYPES[5]], ["0x00"])
    state = state_of(node)
    for layout in ("", " align by device"):
        folder = tmp_path / f"export{len(layout)}"
        folder.mkdir()
        query = f"select * from root.manual.d{layout}"
        tool("ExportData", node.port, "-t", folder, "-dt", typed, "-tz", "+05:30", "-q", query, version=version)
        (exported,) = folder.iterdir()
        has_types = "(BLOB)" in exported.read_text()
        assert has_types == (typed == "true")
        node.execute("DELETE TIMESERIES root.manual.**" if has_types else "DELETE FROM root.manual.**")
        assert "imported 22 points" in run("import", gateway.address, exported).stdout
        gateway.drain("up")
        assert state_of(node) == state
