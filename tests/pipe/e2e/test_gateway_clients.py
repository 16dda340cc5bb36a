"""The official Python client, unmodified, against the gateway."""

import datetime
import time

import numpy
import pytest
import wire
from gateway import Gateway, create_pipe, file_pipe, points
from iotdb.thrift.rpc import ttypes
from iotdb.utils.IoTDBConstants import Compressor, TSDataType, TSEncoding
from iotdb.utils.NumpyTablet import NumpyTablet
from iotdb.utils.Tablet import Tablet
from observer import eventually
from programs import run
from prometheus import promtool

# Type, what is sent, and what a file sink shows.
SAMPLES = [
    (TSDataType.BOOLEAN, True, True),
    (TSDataType.INT32, -(2**31), -(2**31)),
    (TSDataType.INT64, 2**63 - 1, 2**63 - 1),
    (TSDataType.FLOAT, 0.1, 0.1),
    (TSDataType.DOUBLE, float("-inf"), "-Infinity"),
    (TSDataType.TEXT, 'a "line"\n', 'a "line"\n'),
    (TSDataType.TIMESTAMP, 1700000000000, 1700000000000),
    (TSDataType.DATE, datetime.date(2024, 2, 29), "2024-02-29"),
    (TSDataType.BLOB, b"\0\xff", "AP8="),
    (TSDataType.STRING, "温度", "温度"),
]
TYPES, VALUES, SHOWN = map(list, zip(*SAMPLES, strict=True))
NAMES = [f"s{i}" for i in range(len(SAMPLES))]


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    """Its pipe `direct` writes a file, and `relayed` goes through a second gateway, `.target`, which does."""
    folder = tmp_path_factory.mktemp("clients")
    with Gateway(folder / "target", pipes=[file_pipe("p")]) as target, wire.Relay(target.rpc_port) as relay:
        onward = create_pipe("relayed", {"node-urls": relay.address}, {"pattern.exclusion": "root.private.**"})
        with Gateway(folder / "data", pipes=[file_pipe("direct"), onward]) as gateway:
            gateway.target, gateway.relay = target, relay
            yield gateway


def arrived(gateway, prefix):
    gateway.drain("relayed")
    both = [
        {key: value for key, value in points(rows).items() if key[0].startswith(prefix)}
        for rows in (gateway.rows("direct"), gateway.target.rows("p"))
    ]
    assert both[0] == both[1]
    return both[0]


def query(session, statement):
    result = session.execute_query_statement(statement)
    return result.todf().to_dict("records")


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("aligned", ["", "aligned_"])
def test_every_insert_call_brings_every_type(gateway, compact, aligned):
    device = f"root.calls.{aligned}{compact}"
    with gateway.session() as session:
        session.close()
        session.open(compact)

        def insert(name, *arguments):
            getattr(session, f"insert_{aligned}{name}")(*arguments)

        def tablet(first):
            return Tablet(device, NAMES, TYPES, [list(VALUES), list(VALUES)], [first, first + 1])

        insert("record", device, 1, NAMES, TYPES, VALUES)
        insert("records", [device] * 2, [2, 3], [NAMES] * 2, [TYPES] * 2, [VALUES] * 2)
        insert("records_of_one_device", device, [4, 5], [NAMES] * 2, [TYPES] * 2, [VALUES] * 2)
        insert("tablet", tablet(6))
        insert("tablets", [tablet(8), tablet(10)])
    expected = {(device, at, name): value for at in range(1, 12) for name, value in zip(NAMES, SHOWN, strict=True)}
    assert arrived(gateway, device) == expected


def test_nulls_are_left_out_and_strings_get_their_types(gateway):
    with gateway.session() as session:
        kinds = [TSDataType.INT32, TSDataType.TEXT]
        session.insert_tablet(Tablet("root.n.a", ["i", "t"], kinds, [[1, None], [None, None], [None, "x"]], [1, 2, 3]))
        columns = [numpy.array([1.5, 2.5], ">f8")]
        session.insert_tablet(NumpyTablet("root.n.b", ["d"], [TSDataType.DOUBLE], columns, numpy.array([1, 2], ">i8")))
        session.insert_str_record("root.n.`c`", 1, ["n", "b", "`1 t`", "x"], ["42", "TRUE", "1.5f", "X'00ff'"])
    assert arrived(gateway, "root.n.") == {
        ("root.n.a", 1, "i"): 1,
        ("root.n.a", 3, "t"): "x",
        ("root.n.b", 1, "d"): 1.5,
        ("root.n.b", 2, "d"): 2.5,
        ("root.n.c", 1, "n"): 42.0,
        ("root.n.c", 1, "b"): True,
        ("root.n.c", 1, "`1 t`"): "1.5f",
        ("root.n.c", 1, "x"): "AP8=",
    }


def test_insert_statements_read_dates_in_the_zone_of_the_session(gateway):
    with gateway.session(zone_id="Asia/Shanghai") as session:
        session.execute_non_query_statement(
            "insert into root.sql.d(time, a, b) values (1970-01-01 08:00:01, 1.5, 'it''s'), (5, null, \"q\");"
        )
        session.execute_non_query_statement("FLUSH")
        client = session._Session__client  # Session itself does not look at this status
        assert client.setTimeZone(ttypes.TSSetTimeZoneReq(1, "Nowhere/Else")).code == 703
        assert client.getTimeZone(1).timeZone == "Asia/Shanghai"
        session.execute_non_query_statement("INSERT INTO root.sql.d(time, a) VALUES (1970-01-01T08:00:02, 2)")
    assert arrived(gateway, "root.sql.") == {
        ("root.sql.d", 1000, "a"): 1.5,
        ("root.sql.d", 1000, "b"): "it's",
        ("root.sql.d", 5, "b"): "q",
        ("root.sql.d", 2000, "a"): 2.0,
    }


def test_schema_calls_reach_the_matching_sinks_before_the_rows_that_follow(gateway):
    kind = ([TSDataType.INT32], [TSEncoding.RLE], [Compressor.LZ4])
    gateway.sql("INSERT INTO root.first.d(time, s) VALUES (1, 1)")  # the pipe has logged in once this has arrived
    gateway.drain("relayed")
    gateway.relay.calls.clear()
    with gateway.session() as session:
        session.set_storage_group("root.schema")
        session.create_time_series("root.schema.a.s", *(one[0] for one in kind), tags={"site": "it's"})
        session.create_multi_time_series(["root.private.a.s", "root.schema.b.s"], *(one * 2 for one in kind))
        session.create_aligned_time_series("root.schema.c", ["s"], *kind)
        session.execute_non_query_statement("CREATE TIMESERIES root.schema.d.s WITH DATATYPE=FLOAT")
        session.insert_record("root.schema.a", 1, ["s"], [TSDataType.INT32], [7])
    gateway.drain("relayed")
    wanted = [
        b"CREATE DATABASE root.`schema`",
        b"root.`schema`.`a`.`s` INT32 encoding=RLE compressor=LZ4 TAGS('site'='it''s')",
        b"root.`schema`.`b`.`s` INT32",
        b"CREATE ALIGNED TIMESERIES root.`schema`.`c`(`s` INT32",
        b"root.`schema`.`d`.`s` WITH DATATYPE=FLOAT",
        b"insertRecord",
    ]
    assert len(gateway.relay.calls) == len(wanted)
    assert all(part in call for part, call in zip(wanted, gateway.relay.calls, strict=True)), gateway.relay.calls


def test_the_client_reads_show_pipes(gateway):
    with gateway.session() as session:
        rows = query(session, "SHOW PIPES")
        assert [(row["ID"], row["State"]) for row in rows] == [("direct", "RUNNING"), ("relayed", "RUNNING")]
        assert rows[0]["PipeSink"] == "{sink=file-sink, sink.path=direct.jsonl}"
        assert query(session, "SHOW PIPE absent") == query(session, "SHOW DATANODES") == []


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda s: s.execute_query_statement("SELECT * FROM root.**"), "300.*SELECT.*not supported"),
        (lambda s: s.execute_raw_data_query(["root.a.b.c"], 0, 1), r"300: executeRawDataQuery\w* is not supported"),
        (lambda s: s.delete_data(["root.a.b.c"], 1), "300: DELETE can erase data.*inclusion"),
        (lambda s: s.insert_record("root.a-b", 1, ["s"], [TSDataType.INT32], [1]), "509.*a-b.*backquotes"),
        (lambda s: s.insert_record("root.a", 1, ["s", "`s`"], [TSDataType.INT32] * 2, [1, 2]), "701.*s is given twice"),
        (lambda s: s.insert_record("root.a", 10**15, ["s"], [TSDataType.INT32], [1]), "701.*precision, which is ms"),
        (lambda s: s.execute_non_query_statement("CREATE PIPE p WITH"), "700.*expected SOURCE"),
    ],
)
def test_a_refusal_says_why_stores_nothing_and_leaves_the_session_usable(gateway, call, says):
    accepted = gateway.count("accepted_points_total")
    with gateway.session() as session:
        with pytest.raises(Exception, match=says):
            call(session)
        assert len(query(session, "SHOW VERSION")) == 1
    assert gateway.count("accepted_points_total") == accepted


def test_calls_with_replies_of_their_own_are_refused_in_that_form(gateway):
    with gateway.session() as session:
        client = session._Session__client
        replies = [
            client.pipeSubscribe(ttypes.TPipeSubscribeReq(1, 0, b"")),
            client.fetchResultsV2(ttypes.TSFetchResultsReq(1, "", 1, 1, True)),
            client.querySchemaTemplate(ttypes.TSQueryTemplateReq(1, "t", 0)),
        ]
        for reply in replies:
            reply.validate()
            assert (reply.status.code, reply.status.needRetry) == (300, None)
        assert client.getProperties().timestampPrecision == "ms"
        old_form = client.executeStatement(ttypes.TSExecuteStatementReq(1, "SHOW PIPES", 1))
        assert old_form.queryDataSet.valueList[0] == wire.text("direct") + wire.text("relayed")
        graph = ttypes.TSOpenSessionReq(2, "UTC", "root", "root", {"sql_dialect": "graph"})
        assert client.openSession(graph).status.code == 205


def test_a_row_arrives_by_itself_and_the_metrics_are_well_formed(gateway):
    with gateway.session() as session:
        session.insert_record("root.alone.d", int(time.time() * 1000), ["s"], [TSDataType.INT32], [1])
        eventually(lambda: "root.alone.d" in (gateway.target.data / "files/p.jsonl").read_text(), True)
    checked = promtool("check", "metrics", input=gateway.ask("/metrics").text)
    assert checked.returncode == 0, checked.stderr


def test_the_precision_is_fixed_with_the_directory_and_checked_at_the_target(tmp_path, gateway):
    pipes = [create_pipe("up", {"node-urls": gateway.address})]
    with Gateway(tmp_path, "--timestamp-precision", "us", pipes=pipes) as fine, fine.session() as session:
        session.insert_record("root.fine.d", 10**15, ["s"], [TSDataType.INT32], [1])
        eventually(lambda: "precision ms, and this gateway us" in fine.pipe("up")["ExceptionMessage"], True)
    with Gateway(tmp_path) as again, again.session() as session:
        session.insert_record("root.fine.d", 10**15, ["s"], [TSDataType.INT32], [1])
        assert again.pipe("up")["RemainingEventCount"] == "2"
    listeners = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    refused = run("pipe", "--data", tmp_path, *listeners, "--timestamp-precision", "ms", expect=2)
    assert "was made with us" in refused.stderr
