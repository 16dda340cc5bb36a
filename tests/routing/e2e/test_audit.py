"""shunt audit on saved clusters: reading logs, lost rows, costs and suggestions."""

import gzip
import json
import random

import pytest
import znodes as z
from observer import serve
from openapi import described
from programs import ROOT, run
from query_logs import HEALTHY, LOSING, PREFIX, audit, completed, log_of, received

DAY = "SELECT COUNT(*) FROM orders WHERE day = 19671"
TWO_LINES = "SELECT COUNT(*)\n  FROM events\nWHERE userId = 3"


def found(report):
    return {shape["shape"]: (shape["count"], shape["segments"]) for shape in report["shapes"]}


def cluster(tmp_path, time, columns, segments, **config):
    """The table t, from {segment: fields of its metadata}. `time` is the type and format of its column ts."""
    schema = {
        "dimensionFieldSpecs": [{"name": name, "dataType": kind} for name, kind in columns.items()],
        "dateTimeFieldSpecs": [{"name": "ts", "dataType": time[0], "format": time[1]}],
    }
    znodes = z.instances() | z.table("t_OFFLINE", dict.fromkeys(segments, 1))
    znodes |= z.config("t_OFFLINE", segmentsConfig={"timeColumnName": "ts"}, **config)
    znodes["PROPERTYSTORE/SCHEMAS/t"] = z.record("t", {"schemaJSON": json.dumps(schema)})
    for name, fields in segments.items():
        znodes |= z.metadata("t_OFFLINE", name, 1, **fields)
    return z.write_directory(tmp_path, znodes)


# Reading


def per_line(wrap):
    return lambda text: "".join(wrap(line) + "\n" for line in text.splitlines()).encode()


def as_json(_):
    messages = (make(n, sql, "")[:-1] for n, sql in enumerate([TWO_LINES, DAY]) for make in (received, completed))
    return "".join(json.dumps({"message": text, "timeMillis": 1700000000000}) + "\n" for text in messages).encode()


FORMS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip members": lambda text: gzip.compress(text[:200].encode()) + gzip.compress(text[200:].encode()),
    "crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text[:-1].encode(),
    "truncated while open": lambda text: bytes(70000) + text.encode(),
    "begun in a query": lambda text: ("SELECT x;\nFROM y\n" + text).encode(),
    "only done": lambda _: (completed(1, TWO_LINES) + completed(2, DAY)).encode(),
    "only received": lambda _: (received(1, TWO_LINES) + received(2, DAY)).encode(),
    "interleaved": lambda _: (received(1, TWO_LINES) + log_of([DAY]) + completed(1, TWO_LINES)).encode(),
    "among others": lambda _: "2023/11/14 22:13:20.000 WARN [Other] x\n\tat a.B.c(B.java:1)\n".join(
        [completed(1, TWO_LINES), completed(2, DAY), ""]
    ).encode(),
    "stray output": lambda _: (completed(1, TWO_LINES) + "Killed process 7\n" + completed(2, DAY)).encode(),
    "iso with a zone": lambda text: text.replace(PREFIX, "[2023-11-14T23:13:20,000+01:00] INFO  - ").encode(),
    "kubectl": per_line(lambda line: f"[pod/broker-0/broker] 2023-11-14T22:13:20.000000001Z {line}"),
    "node": per_line(
        lambda line: f"2023-11-14T22:13:20.0Z stdout F {line}".replace(
            "FROM ord", "FROM o\n2023-11-14T22:13:20.0Z stdout F rd"
        ).replace(" F ", " P ", "FROM ord" in line)
    ),
    "compose": per_line(lambda line: f"pinot-broker-1  | {line}"),
    "docker": per_line(lambda line: json.dumps({"log": line + "\n", "stream": "stdout"}, separators=(",", ":"))),
    "json": as_json,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_log_gives_the_same_however_it_is_saved(form, tmp_path):
    (tmp_path / "log").write_bytes(FORMS[form](log_of([TWO_LINES, DAY])))
    report = json.loads(run("audit", HEALTHY, tmp_path / "log", "--json").stdout)
    assert found(report) == {DAY.replace("19671", "?"): (1, 12), "SELECT COUNT(*) FROM events WHERE userId = ?": (1, 6)}
    assert (report["unread"], report["firstMs"], report["lastMs"]) == (0, 1700000000000, 1700000000000)


@pytest.mark.parametrize("prefix", ["", "22:13:20.000 INFO QueryLogger ", "Nov 14 22:13:20 host pinot[7]: ", "b1 >> "])
def test_any_prefix_will_do(prefix):
    other = f"{prefix}Built routing for table: events\n" if prefix else ""
    report = audit(completed(1, TWO_LINES, prefix) + other + completed(2, DAY, prefix))
    assert (report["queries"], report["unread"], report["undated"], report["segments"]) == (2, 0, 2, 18)


def test_a_file_of_sql_is_cut_into_queries():
    text = f"""-- a comment; with a semicolon
{DAY}
{DAY}; {DAY};
SET useFixedReplica = true;
{TWO_LINES}
  AND country <> 'a;
b'
not a query
SELECT 'never closed FROM orders
WITH d AS (
SELECT day FROM orders)
SELECT * FROM d
UNION ALL
SELECT day FROM orders /* ; */
"""
    report = audit(text, "--show-unread")
    assert sorted(found(report).values()) == [(1, 6), (1, 24), (3, 36)]
    assert [(each["kind"], each["line"]) for each in report["unreadEntries"]] == [
        ("unparsable", 10),
        ("unparsable", 11),
    ]


def test_a_query_may_start_with_a_comment_or_a_parenthesis():
    assert [audit(text)["queries"] for text in (f"/* a */ {DAY}\n/* b */ {DAY}", f"({DAY})")] == [2, 1]


def test_values_layout_and_case_make_no_shape_but_a_unit_does():
    texts = ["userId IN (1, 2,3) AND amount > -5", "USERID in (7)\n and /* x */ amount>6.5;"]
    texts += [f"dateTrunc('{unit}', ts) > 5" for unit in ("DAY", "HOUR")]
    report = audit(log_of(f"SELECT * FROM events WHERE {text}" for text in texts), "--sort", "count")
    assert [shape["count"] for shape in report["shapes"]] == [2, 1, 1]
    assert report["shapes"][0]["shape"] == "SELECT * FROM events WHERE userId IN (?) AND amount > ?"


def test_what_cannot_be_read_is_counted_and_shown_on_request():
    texts = ["SELECT * FROM orders WHERE (day", "SELECT * FROM orders WHERE day = ?", "REDACTED"]
    texts += ["SELECT FROM orders t", "SELECT * FROM gone"]
    log = "".join(completed(n, sql) for n, sql in enumerate([*texts, DAY]))
    log += f"{PREFIX}12 logs were dropped. (log max rate per second: 10.0)\n" + completed(9, DAY)[:150]
    report = audit(log)
    assert (report["queries"], report["unread"], report["droppedByBroker"]) == (1, 6, 12)
    assert report["unreadByKind"] == {"cut": 2, "redacted": 2, "unparsable": 1, "unroutable": 1}
    assert "unreadEntries" not in report
    shown = run("audit", HEALTHY, "-", "--show-unread", input=log).stdout
    assert "standard input:5: unroutable: there is no table 'gone'\n    SELECT * FROM gone\n" in shown


def test_a_cut_query_that_still_parses_is_not_taken_for_whole():
    length = len(DAY) - 2
    assert found(audit(received(1, DAY) + completed(1, DAY[:length]))) == found(audit(DAY))
    assert audit(completed(1, DAY[:length]), "--log-length", length)["unreadByKind"]["cut"] == 1
    early = "SELECT COUNT(*) FROM orders WHERE day IN (1, 2, 3)"[:length]
    assert audit(completed(1, early) + completed(2, early) + completed(3, DAY[:length]))["unreadByKind"]["cut"] == 3


def test_each_query_is_routed_at_its_own_time():
    sql = "SELECT * FROM events WHERE ts BETWEEN ago('P2D') AND now()"

    def reached(stamp, *flags):
        return audit(completed(1, sql, f"{stamp} INFO "), *flags)["segments"]

    assert [reached(f"2023/11/{day} 12:00:00.000") for day in ("08", "09", "12")] == [0, 4, 8]
    assert reached("2023/11/09 08:00:00.000", "--time-zone", "+0900") == 0
    assert reached("12:00:00.000", "--at", 19670 * z.DAY_MS + 43_200_000) == 4


def test_bad_files_are_named(tmp_path):
    packed = gzip.compress(log_of([DAY] * 3000).encode())
    files = {
        "cut": packed[: len(packed) // 2],
        "damaged": packed[:-6] + b"xxxxxx",
        "zst": b"\x28\xb5\x2f\xfd....",
        "no": b"x",
    }
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    report = json.loads(run("audit", HEALTHY, tmp_path / "cut", tmp_path / "no", "--json").stdout)
    assert 1000 < report["queries"] < 3000 and "cut: the gzip data is cut short" in report["notes"][0]
    assert "no has no query" in report["notes"][1]
    for name, says in {"damaged": "is damaged", "zst": "zstdcat", "absent": "No such file", "": "directory"}.items():
        complaint = run("audit", HEALTHY, tmp_path / name, expect=2).stderr
        assert str(tmp_path / name) in complaint and says in complaint


# Lost rows


@pytest.mark.parametrize("sql", LOSING)
def test_audit_explain_and_compare_all_tell_of_lost_rows(sql):
    (shape,) = audit(sql)["shapes"]
    loss = shape["loss"]
    assert shape["losesRows"] is True and (loss["kind"], loss["leftOutSegments"], loss["leftOutRows"]) == LOSING[sql]
    assert audit(f"{sql.partition('WHERE')[0]} WHERE {loss['instead']}")["shapes"][0]["losesRows"] is False
    told = f"Write instead: WHERE {loss['instead']}\n"
    assert told in run("audit", HEALTHY, "-", input=sql).stdout
    assert told in run("explain", HEALTHY, "--query", sql).stdout
    with serve(HEALTHY) as broker:
        assert told in run("compare", HEALTHY, broker.url, "--query", sql, expect=1).stdout
        parts = described(broker, "/api/v1/explain", "POST", sql).json["query"]
    assert sum(part["loss"]["leftOut"]["count"] for part in parts if part["losesRows"]) == loss["leftOutSegments"]


QUIRKS = [
    "date-trunc-months",
    "lost-function-settings",
    "not-over-inexact-range",
    "partition-literal-spelling",
    "sub-millisecond-bounds",
    "unsorted-time-in-list",
]


@pytest.mark.parametrize("case", QUIRKS)
def test_it_keeps_as_many_segments_as_pinot_was_recorded_to(case):
    folder = ROOT / f"tests/cases/routing/quirk-{case}"
    history, expected = (
        [json.loads(line) for line in (folder / name).open()] for name in ("history.jsonl", "expected.jsonl")
    )
    queries = [line["route"] for line in history if "route" in line]
    wrong = {sql: answer["pinot"] for sql, answer in zip(queries, expected, strict=True) if "pinot" in answer}
    assert wrong
    for sql, answer in wrong.items():
        (shape,) = audit(sql, source=folder / "history.jsonl")["shapes"]
        assert (shape["segments"], shape["losesRows"]) == (len(z.routed(answer)), True), sql


def test_a_shape_shows_its_first_query_that_loses_rows():
    sql = "SELECT * FROM clicks WHERE day IN ({})"
    (shape,) = audit(log_of(sql.format(days) for days in ["19671, 19677", "19677, 19671", "19678, 19670"]))["shapes"]
    assert (shape["count"], shape["loss"]["queries"], shape["loss"]["leftOutSegments"]) == (3, 2, 2)
    assert (shape["sql"], shape["line"]) == (sql.format("19677, 19671"), 3)


@pytest.mark.parametrize(
    ("release", "segments", "loses"), [("1.3.0", 24, False), ("1.4.0", 4, True), ("1.6.0", 4, True)]
)
def test_date_trunc_loses_rows_from_release_1_4_on(release, segments, loses, tmp_path):
    znodes = {path: data.replace(b"1.5.1", release.encode()) for path, data in z.read_directory(HEALTHY).items()}
    (shape,) = audit(list(LOSING)[2], source=z.write_directory(tmp_path, znodes))["shapes"]
    assert (shape["segments"], shape["losesRows"]) == (segments, loses)


def test_date_trunc_loses_rows_on_the_servers_of_a_table_with_no_pruner():
    sql = "SELECT * FROM orders WHERE dateTrunc('WEEK', day, 'DAYS', 'UTC', 'DAYS') {} 19674"
    loss = audit(sql.format("="))["shapes"][0]["loss"]
    assert (loss["leftOutSegments"], loss["cutSegments"], loss["instead"]) == (0, 3, "day >= 19674 AND day < 19681")
    for harmless in (">=", "= 19674 OR day >=", "= 19674 AND day < 19678 OR country = 'DE' AND day <"):
        assert audit(sql.format(harmless))["queriesLosingRows"] == 0


def test_a_wrong_range_that_shuts_out_no_segment_loses_nothing():
    assert audit("SELECT * FROM events WHERE dateTrunc('WEEK', ts) <= 1699833600000")["queriesLosingRows"] == 0


def test_a_query_of_the_multi_stage_engine_is_not_judged():
    (shape,) = audit(completed(1, list(LOSING)[1], table="[events]", engine="multiStage"))["shapes"]
    assert (shape["multiStage"], shape["losesRows"], shape["segments"]) == (True, False, 24)


def test_a_bound_finer_than_a_millisecond(tmp_path):
    source = cluster(tmp_path, ("LONG", "EPOCH|MICROSECONDS"), {}, {"s": {}})
    loss = audit(f"SELECT * FROM t WHERE ts > {z.DAY_MS}500", source=source)["shapes"][0]["loss"]
    assert (loss["kind"], loss["instead"]) == ("fine-time", f"ts >= {z.DAY_MS}501")


def test_a_partition_function_whose_settings_the_segments_lack(tmp_path):
    function = {"functionName": "Murmur3", "numPartitions": 5}
    held = [json.dumps({"columnPartitionMap": {"k": function | {"partitions": [n]}}}) for n in range(5)]
    source = cluster(
        tmp_path,
        ("LONG", "EPOCH"),
        {"k": "STRING"},
        {f"s{n}": {"segment.partition.metadata": text} for n, text in enumerate(held)},
        routing={"segmentPrunerTypes": ["partition"]},
        tableIndexConfig={
            "segmentPartitionConfig": {"columnPartitionMap": {"k": function | {"functionConfig": {"seed": "9001"}}}}
        },
    )
    loss = audit(log_of(f"SELECT * FROM t WHERE k = '{n}'" for n in range(50)), source=source)["shapes"][0]["loss"]
    assert (loss["kind"], loss["instead"]) == ("key-function", None) and "NOT (key <> value)" in loss["text"]
    assert 25 < loss["queries"] == loss["leftOutSegments"] < 50  # the two seeds agree on one key in five
    assert audit("SELECT * FROM t WHERE NOT (k <> '1')", source=source)["queriesLosingRows"] == 0


# Costs and suggestions


def test_costs_are_those_of_the_segments_that_a_route_lists(tmp_path):
    rng = random.Random(7)
    function = {"functionName": "Modulo", "numPartitions": 7}
    segments = {}
    for n in range(300):
        start = rng.randrange(1000)
        times = {"segment.start.time": start, "segment.end.time": start + rng.choice([0, 3, 3, 40, 700, -1])}
        fields = times | {"segment.total.docs": rng.randrange(1, 99), "segment.size.in.bytes": rng.randrange(1 << 33)}
        if held := rng.sample(range(7), rng.choice([1, 1, 1, 1, 2, 0])):
            fields["segment.partition.metadata"] = json.dumps(
                {"columnPartitionMap": {"k": function | {"partitions": held}}}
            )
        segments[f"s{n}"] = {key: str(value) for key, value in fields.items()}
    source = cluster(
        tmp_path / "c",
        ("LONG", "EPOCH"),
        {"k": "INT"},
        segments,
        routing={"segmentPrunerTypes": ["time", "partition"], "instanceSelectorType": "replicaGroup"},
        tableIndexConfig={"segmentPartitionConfig": {"columnPartitionMap": {"k": function}}},
    )
    queries = []
    for n in range(200):
        ranges = (
            f"ts BETWEEN {at} AND {at + rng.choice([0, 9, 400])}" for at in rng.sample(range(1500), rng.randint(1, 3))
        )
        keys = rng.choice(["", f" AND k = {n}", f" AND k IN ({n}, {rng.randrange(9)})"])
        queries.append(f"SELECT k AS q{n} FROM t WHERE ({' OR '.join(ranges)}){keys}")
    puts = z.puts({path: json.loads(data) for path, data in z.read_directory(source).items()})
    routes = run("replay", z.write_history(tmp_path / "h.jsonl", puts + [{"route": sql} for sql in queries])).stdout
    shapes = {shape["sql"]: shape for shape in audit(log_of(queries), source=source)["shapes"]}
    for sql, line in zip(queries, routes.splitlines(), strict=True):
        reached = [segments[name] for name in z.routed(json.loads(line))]
        sums = [sum(int(each[key]) for each in reached) for key in ("segment.total.docs", "segment.size.in.bytes")]
        servers = len(json.loads(line)["tables"]["t_OFFLINE"]["servers"])
        assert [shapes[sql][key] for key in ("segments", "rows", "bytes", "servers")] == [len(reached), *sums, servers]


def test_a_suggested_pruner_saves_what_it_says_and_warns_of_its_faults(tmp_path):
    log = log_of(
        [
            DAY,
            "SELECT * FROM orders WHERE day IN (19675, 19671) AND day < 19673",
            "SELECT * FROM orders WHERE day IN (5.0, 6.0)",
        ]
    )
    (advice,) = audit(log)["suggestions"]
    assert (advice["table"], advice["segmentsBefore"], advice["segmentsAfter"]) == ("orders_OFFLINE", 36, 13)
    assert (advice["wouldLoseRows"], advice["wouldFail"]) == (1, 1) and "would then lose rows" in advice["text"]
    config = {"tableName": "orders", "tableType": "OFFLINE", "tableIndexConfig": {}}
    (tmp_path / "config.json").write_text(
        json.dumps(config | {"segmentsConfig": {"timeColumnName": "day"}} | advice["config"])
    )
    after = audit(log, "--what-if", tmp_path / "config.json")
    assert (after["segments"], after["queriesLosingRows"], after["unread"], after["suggestions"]) == (1, 1, 1, [])


def test_the_partition_and_empty_pruners_and_the_selector_are_suggested(tmp_path):
    function = {"functionName": "Modulo", "numPartitions": 2}
    segments = {
        f"s{n}": {
            "segment.partition.metadata": json.dumps({"columnPartitionMap": {"k": function | {"partitions": [n % 2]}}}),
            "segment.total.docs": str(n),
        }
        for n in range(6)
    }
    index = {"segmentPartitionConfig": {"columnPartitionMap": {"k": function}}}
    source = cluster(tmp_path, ("LONG", "EPOCH"), {"k": "INT"}, segments, tableIndexConfig=index)
    suggested = audit("SELECT * FROM t WHERE k = 1", source=source)["suggestions"]
    assert [(each["config"]["routing"], each["segmentsAfter"], each["serversAfter"]) for each in suggested] == [
        ({"segmentPrunerTypes": ["time", "partition"]}, 3, suggested[0]["serversAfter"]),
        ({"segmentPrunerTypes": ["time", "empty"]}, 5, 2),
        ({"instanceSelectorType": "replicaGroup", "segmentPrunerTypes": ["time"]}, 6, 1),
    ]


REWRITES = {
    "toEpochDays(ts) = 19671": "ts >= 1699574400000 AND ts < 1699660800000",
    "ts / 1000 > 1699660800": "ts >= 1699660800001",
    "toDateTime(ts, 'yyyyMMdd') <= '20231110'": "ts < 1699660800000",
    "dateTrunc('DAY', ts, 'MILLISECONDS', '+01:00') >= 1699660800000": "ts >= 1699743600000",
    "year(ts) < 2023": "ts < 1672531200000",
    "CAST(userId AS VARCHAR) = '3'": "userId = 3",
    "NOT (ts > 1699660800000 OR country = 'DE')": "ts <= 1699660800000 AND country <> 'DE'",
    "toDateTime(ts, 'dd-MM-yyyy') < '11-11-2023'": None,
    "hour(ts) = 3": None,
    "0 - ts > 5": None,
    "CAST(userId AS VARCHAR) = '03'": None,
}


def test_a_rewrite_is_suggested_only_where_it_matches_the_same_rows():
    log = log_of(f"SELECT ts AS q{n} FROM events WHERE {text}" for n, text in enumerate(REWRITES))
    suggested = {int(each["shape"].split()[3][1:]): each for each in audit(log)["suggestions"]}
    assert [suggested.get(n, {}).get("instead") for n in range(len(REWRITES))] == list(REWRITES.values())
    after = audit(log_of(f"SELECT * FROM events WHERE {each['instead']}" for each in suggested.values()))
    assert after["segments"] == sum(each["segmentsAfter"] for each in suggested.values())


def test_a_rewrite_brings_the_pruner_that_it_needs():
    (advice,) = audit("SELECT * FROM orders WHERE fromEpochDays(day) >= 1700352000000")["suggestions"]
    assert (advice["instead"], advice["segmentsAfter"]) == ("day >= 19680", 2)
    assert advice["config"] == {"routing": {"segmentPrunerTypes": ["time"]}}


def test_the_daemon_gives_the_same_answer():
    log = log_of([*LOSING, DAY, "SELECT * FROM events WHERE toEpochDays(ts) = 1", "junk"])
    expected = json.loads(
        json.dumps(audit(log, "--show-unread", "--sort", "rows")).replace("standard input", "the log")
    )
    with serve(HEALTHY) as daemon:
        for body in (log.encode(), gzip.compress(log.encode())):
            assert described(daemon, "/api/v1/audit?showUnread=true&sort=rows", "POST", body).json == expected
        assert described(daemon, "/api/v1/audit", "POST", b"").status == 400
        assert described(daemon, "/api/v1/audit?sort=x", "POST", DAY).status == 400


def test_the_manual_has_every_flag_and_kind():
    manual = (ROOT / "docs/routing/audit.md").read_text() + (ROOT / "docs/routing/sources.md").read_text()
    flags = {word.rstrip(",") for word in run("audit", "--help").stdout.split() if word.startswith("--")} - {"--help"}
    assert [word for word in [*flags, *(kind for kind, _, _ in LOSING.values())] if word not in manual] == []
