"""IoTDB's REST inserts."""

import base64
import json
import re

import pytest
from gateway import Gateway, file_pipe
from programs import ROOT

TYPES = ["boolean", "INT32", "INT64", "FLOAT", "DOUBLE", "TEXT", "STRING", "TIMESTAMP", "DATE", "BLOB"]
NAMES = list("abcdefghij")
SENT = [True, -7, 2**63 - 1, 0.1, 1e300, "é\n", 1.50, 5, 20240229, "hi"]
WRITTEN = dict(zip(NAMES, [True, -7, 2**63 - 1, 0.1, 1e300, "é\n", "1.5", 5, "2024-02-29", "aGk="], strict=True))
TABLET = {
    "device": "root.a.d",
    "timestamps": [1, 2],
    "measurements": ["x"],
    "data_types": ["INT32"],
    "values": [[1, 2]],
    "is_aligned": False,
}
RECORDS = {
    "values_list": [[1, 2]],
    "devices": ["root.a.d"],
    "timestamps": [1],
    "measurements_list": [["x", "y"]],
    "data_types_list": [["INT32", "DOUBLE"]],
    "is_aligned": True,
}


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


class Service:
    def __init__(self, gateway):
        self.gateway, self.seen = gateway, 0

    def post(self, path, body, **headers):
        """The HTTP status, the code and the message."""
        text = body if isinstance(body, str) else json.dumps(body)
        reply = self.gateway.ask(
            f"/rest/{path}", "POST", text.encode(), **{"Authorization": basic("root:root"), **headers}
        )
        return reply.status, reply.json["code"], reply.json["message"]

    def new_rows(self):
        rows = self.gateway.rows("p")
        fresh, self.seen = rows[self.seen :], len(rows)
        return [(row["device"], row["time"], row["values"]) for row in fresh]


@pytest.fixture(scope="module")
def rest(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("rest"), pipes=[file_pipe("p", **{"batch.enable": "false"})]) as gateway:
        yield Service(gateway)


@pytest.mark.parametrize(
    "path, keys",
    [
        ("v1/insertTablet", ("deviceId", "dataTypes", "isAligned")),
        ("v2/insertTablet", ("device", "data_types", "is_aligned")),
    ],
)
def test_tablets_of_every_type_are_sorted(rest, path, keys):
    body = dict(zip(keys, ("root.a.`d`", TYPES, True), strict=True))
    body |= {"timestamps": [9, *range(9)], "measurements": NAMES, "values": [[value] + [None] * 9 for value in SENT]}
    body["values"][0][1], body["values"][3][9] = 0, "NaN"
    assert rest.post(path, body) == (200, 200, "SUCCESS_STATUS")
    assert rest.new_rows() == [("root.a.d", 0, {"a": False}), ("root.a.d", 8, {"d": "NaN"}), ("root.a.d", 9, WRITTEN)]


def test_records(rest):
    body = {
        "devices": ["root.a.d", "root.a.e", "root.a.e", "root.a.e"],
        "timestamps": [4, 3, 2, 1],
        "measurements_list": [NAMES, ["x", "y"], ["x", "y"], ["y"]],
        "data_types_list": [TYPES, ["INT32", "TEXT"], ["INT64", "TEXT"], ["TEXT"]],
        "values_list": [SENT, [-1.9, None], [None, None], [False]],
        "is_aligned": False,
    }
    assert rest.post("v2/insertRecords", body)[:2] == (200, 200)
    assert rest.new_rows() == [("root.a.d", 4, WRITTEN), ("root.a.e", 3, {"x": -1}), ("root.a.e", 1, {"y": "false"})]


@pytest.mark.parametrize("value", ["1", True, 2**31, 1e30])
def test_a_bad_cell_of_a_record_fails_alone(rest, value):
    status, code, message = rest.post("v2/insertRecords", RECORDS | {"values_list": [[value, 2]]})
    assert (status, code) == (200, 507) and message.startswith("Fail to insert measurements: root.a.d.x at 1")
    assert rest.new_rows() == [("root.a.d", 1, {"y": 2})]


@pytest.mark.parametrize(
    "base, change, code, says",
    [
        *((TABLET, {key: None}, 305, f"{key} should not be null") for key in TABLET),
        (TABLET, {"values": [[1, 1.5]]}, 305, "root.a.d.x at 2: 1.5 is not a value of type INT32"),
        (TABLET, {"values": [[1, [2]]]}, 305, "values: expected a string, a number"),
        (TABLET, {"values": [[1]]}, 305, "one value for each timestamp"),
        (TABLET, {"values": [[1, 2, 3]]}, 305, "one value for each timestamp"),
        (TABLET, {"values": [[1, 2], [1, 2]]}, 305, "one list for each measurement"),
        (TABLET, {"values": [1, 2]}, 305, "values: expected a list"),
        (TABLET, {"data_types": ["INT"]}, 305, "no data type INT"),
        (TABLET, {"data_types": []}, 305, "one type for each measurement"),
        (TABLET, {"timestamps": [1, None]}, 305, "timestamps: expected numbers"),
        (TABLET, {"timestamps": [1, 10**14]}, 701, "out of range"),
        (TABLET, {"is_aligned": "yes"}, 305, "true or false"),
        (TABLET, {"device": "a.b"}, 509, "not a legal path"),
        (RECORDS, {"timestamps": [1, 2]}, 305, "timestamps: expected one item for each of the devices"),
        (RECORDS, {"values_list": [[1]]}, 305, "one value for each measurement"),
        (RECORDS, {"values_list": [[1, 2, 3]]}, 305, "one value for each measurement"),
        (RECORDS, {"values_list": [[None, None]]}, 305, "not null"),
        (RECORDS, {"measurements_list": [["x", "`x`"]]}, 701, "twice"),
        (RECORDS, {"measurements_list": [["x", None]]}, 305, "expected a string"),
    ],
)
def test_a_refused_request_stores_nothing(rest, base, change, code, says):
    answer = rest.post("v2/insertTablet" if base is TABLET else "v2/insertRecords", base | change)
    assert answer[:2] == (200, code) and says in answer[2]
    assert rest.new_rows() == []


def test_a_cut_body_is_refused(rest):
    text = json.dumps(TABLET)
    assert {rest.post("v2/insertTablet", text[:length])[:2] for length in range(len(text))} == {(400, 303)}
    assert rest.new_rows() == []


def test_headers(rest):
    assert rest.gateway.ask("/ping").json["code"] == 200
    missing = rest.gateway.ask("/rest/v2/insertTablet", "POST", json.dumps(TABLET))
    assert (missing.status, missing.json["code"]) == (401, 800)
    assert rest.post("v2/insertTablet", TABLET, Authorization=basic("root:wrong"))[:2] == (401, 801)
    assert rest.post("v2/insertTablet", TABLET, Authorization=basic("root"))[:2] == (400, 303)
    assert rest.post("v2/insertTablet", TABLET, Origin="null")[:2] == (400, 303)
    assert rest.post("v2/insertTablet", TABLET, **{"Time-Zone": "Mars/Olympus"})[:2] == (400, 303)
    assert rest.new_rows() == []


def test_statements(rest):
    insert = {"sql": "INSERT INTO root.a.d(time, x) VALUES (1970-01-01T01:00:00, 1)"}
    assert rest.post("v1/nonQuery", insert, **{"Time-Zone": "+01:00"})[:2] == (200, 200)
    assert rest.new_rows() == [("root.a.d", 0, {"x": 1})]
    assert rest.post("v2/nonQuery", {"sql": "START PIPE p"})[:2] == (200, 200)
    assert rest.post("v2/nonQuery", {"sql": "DROP PIPE none"})[:2] == (200, 1806)
    assert rest.post("v2/nonQuery", {"sql": "SHOW PIPES"})[:2] == (200, 300)
    assert rest.post("v2/query", {"sql": "SELECT * FROM root.**"})[:2] == (200, 300)


def test_the_example_in_the_manual(rest):
    body = re.search(r"-d '(.*?)'", (ROOT / "docs/pipe/rest.md").read_text(), re.DOTALL)[1]
    assert rest.post("v2/insertTablet", body)[:2] == (200, 200)
    assert [values for _, _, values in rest.new_rows()] == [{"temp": 21.5, "rpm": 1200}, {"temp": 21.6}]


@pytest.mark.parametrize("flag", ["false", "TRUE", 0, 1])
def test_flags_and_times_are_read_as_iotdbs_json_library_reads_them(tmp_path, flag):
    with Gateway(tmp_path, pipes=[file_pipe("p")]) as gateway:
        body = TABLET | {"is_aligned": flag, "timestamps": [1.9, "2", 3e16 / 1e4], "values": [[1, 2, 3]]}
        assert Service(gateway).post("v2/insertTablet", body)[:2] == (200, 200)
        assert [row["time"] for row in gateway.rows("p")] == [1, 2, 3 * 10**12]
        assert gateway.sql("SHOW DEVICES")["rows"][0]["IsAligned"] == ("true" if flag in ("TRUE", 1) else "false")
