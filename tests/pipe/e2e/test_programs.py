"""What ordinary programs send beside plain inserts. The expected values are those of IoTDB 2.0.12."""

import contextlib
import time

import pytest
from gateway import Gateway, file_pipe, points
from iotdb.thrift.rpc import IClientRPCService as rpc
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.transport import TSocket, TTransport


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("programs"), pipes=[file_pipe("p")]) as gateway:
        yield gateway


@contextlib.contextmanager
def client(gateway, protocol=TBinaryProtocol, zone="UTC"):
    transport = TTransport.TFramedTransport(TSocket.TSocket("127.0.0.1", gateway.rpc_port))
    transport.open()
    with contextlib.closing(transport):
        opened = rpc.Client(protocol(transport))
        opened.openSession(rpc.TSOpenSessionReq(2, zone, "root", "root"))
        yield opened


def of_device(gateway, device):
    return {key[1:]: value for key, value in points(gateway.rows("p")).items() if key[0] == device}


def test_the_times_of_an_insert(gateway):
    times = {
        "- 5": -5,
        "+ 6": 6,
        "2024-01-31T00:00:00 + 1mo": 1709164800000,
        "2024-01-31T00:00:00 + 1y - 1w+3s": 1737590403000,
        "2024-01-31T00:00:00 - 1mo1d": 1704067200000,
        "2024/01/02 01:02:03.5+1H2M": 1704161043500,
        "2024.01.03": 1704240000000,
        "2024-01-06-1d": 1704412800000,
        "2024-03-05T06:00:00+01:00 - 1500us -- a comment\n": 1709614799999,
    }
    rows = ", ".join(f"({text}, {n})" for n, text in enumerate(times))
    gateway.sql(f"INSERT INTO root . a . times(`TIME`, v) VALUES {rows}")
    assert of_device(gateway, "root.a.times") == {(at, "v"): n for n, at in enumerate(times.values())}


def test_the_values_of_an_insert(gateway):
    before = time.time() * 1000
    gateway.sql("INSERT INTO root.a.values(a, `timestamp`, b, c, d) VALUES (2024-03-05, 1, - 5, + 5.5, now ( ) - 1h)")
    stored = of_device(gateway, "root.a.values")
    assert before - 1 <= stored.pop((1, "d")) + 3600000 <= time.time() * 1000
    assert stored == {(1, "a"): 1709596800000, (1, "b"): -5, (1, "c"): 5.5}


@pytest.mark.parametrize(
    ("rest", "code"),
    [
        ("(time) VALUES (5)", 701),
        ("(time, timestamp, v) VALUES (1, 1, 1)", 701),
        ("(time, v) VALUES (1)", 701),
        ("(time, v) VALUES (1, 2, 3)", 701),
        ("(time, v) VALUES (1.5, 1)", 701),
        ("(time, v) VALUES (2024-13-31, 1)", 701),
        ("(time, v) VALUES (now() + 99999999999y, 1)", 701),
        ("(time, v) VALUES (10 + 1h, 1)", 700),
        ("(time, v) VALUES (1, 1 + 2)", 700),
    ],
)
def test_a_wrong_insert_gets_iotdbs_code(gateway, rest, code):
    assert f"({code})" in gateway.refusal(f"INSERT INTO root.a.wrong{rest}")


@pytest.mark.parametrize("protocol", [TBinaryProtocol, TCompactProtocol])
def test_a_batch_runs_every_statement_and_answers_for_each(gateway, protocol):
    device = f"root.a.{protocol.__name__}"
    good = [f"INSERT INTO {device}(time, v) VALUES ({at}, {n})" for n, at in enumerate([1, "1970-01-01T08:00:01", 1])]
    with client(gateway, protocol, "Asia/Shanghai") as opened:

        def batch(*statements):
            return opened.executeBatchStatement(rpc.TSExecuteBatchStatementReq(1, list(statements)))

        assert batch().code == 200
        assert batch(f"CREATE TIMESERIES {device}.v DOUBLE", good[0], "FLUSH").code == 200
        status = batch(good[1], "INSERT INTO", "SHOW PIPES", good[2])
        assert (status.code, [one.code for one in status.subStatus]) == (302, [200, 700, 301, 200])
        assert "expected a path" in status.subStatus[1].message
        assert [one.code for one in batch("nonsense").subStatus] == [300]
    assert of_device(gateway, device) == {(1, "v"): 2, (1000, "v"): 1}


def test_last_values_by_every_call(gateway):
    gateway.sql("INSERT INTO root.b.d(time, v, w) VALUES (7, 1.5, 'x')")
    with client(gateway) as opened:
        old = opened.executeLastDataQuery(rpc.TSLastDataQueryReq(1, ["root.b.d.v"], 10, 0, 1)).queryDataSet
        assert (old.time, old.valueList[1], old.bitmapList[1]) == ((7).to_bytes(8), b"\0\0\0\x031.5", b"\x80")
        both = opened.executeLastDataQueryV2(rpc.TSLastDataQueryReq(1, ["root.b.d.*"], 10, 0, 1)).queryResult
        of_one = rpc.TSFastLastDataQueryForOneDeviceReq(1, "root.b", "root.b.d", ["v", "w"], 10, 1)
        below = rpc.TSFastLastDataQueryForOnePrefixPathReq(1, ["root", "b"], 10, 1)
        assert b"root.b.d.w" in both[0] and opened.executeFastLastDataQueryForOneDeviceV2(of_one).queryResult == both
        assert opened.executeFastLastDataQueryForOnePrefixPath(below).queryResult == both
        assert opened.executeLastDataQueryV2(rpc.TSLastDataQueryReq(1, ["root.a b"], 10, 0, 1)).status.code == 509
