"""Routes follow the release of Pinot that the cluster runs, and prune nothing on a guess."""

import json

import pytest
import znodes as z
from programs import run

A, B, C = z.SERVERS
T = "t_OFFLINE"
ALL = ["p0", "p1", "p2", "p3"]


def releases(*versions):
    znodes = z.instances()
    for server, version in zip(z.SERVERS, versions, strict=False):
        znodes |= z.instances([server], pinotVersion=version)
    return znodes


def partitioned(table=T, settings=None, held=None, pruners=("partition", "time"), **documents):
    """Segment pN holds day 19000 + N, and partition N of 4 under Modulo. `held` is its metadata's functionConfig."""
    function = {"functionName": "Modulo", "numPartitions": 4}
    columns = {"day": function | {"functionConfig": settings}}
    znodes = z.table(table, dict.fromkeys(ALL, 0)) | z.config(
        table,
        **{"routing": {"segmentPrunerTypes": pruners}} | documents,
        tableIndexConfig={"segmentPartitionConfig": {"columnPartitionMap": columns}},
    )
    for number, segment in enumerate(ALL):
        column = function | {"partitions": [number], "functionConfig": held}
        metadata = {"segment.partition.metadata": json.dumps({"columnPartitionMap": {"day": column}})}
        znodes |= z.metadata(table, segment, 19000 + number, **metadata)
    return znodes


@pytest.fixture
def replay(tmp_path):
    """Plays steps, each of them znodes or a query, and gives each query's segments or error."""

    def play(*steps, flags=()):
        lines = [line for step in steps for line in ([{"route": step}] if isinstance(step, str) else z.puts(step))]
        printed = run("replay", z.write_history(tmp_path / "h.jsonl", lines), *flags).stdout
        return [answer.get("error") or z.routed(answer) for answer in map(json.loads, printed.splitlines())]

    return play


@pytest.mark.parametrize(
    ("versions", "kept"),
    [
        ([], ["p3"]),
        (["1.5.1", "UNKNOWN"], ["p3"]),
        (["1.6.0-SNAPSHOT", "2.0.0"], ["p1"]),
        (["1.5.1", "1.6.0"], ["p1", "p3"]),
    ],
)
def test_a_normalizer_is_obeyed_only_by_the_releases_that_know_it(replay, versions, kept):
    absolute = {"partitionIdNormalizer": "ABS"}
    table = partitioned(settings=absolute, held=absolute, pruners=["partition"])
    assert replay(releases(*versions) | table, "SELECT * FROM t WHERE day = -1") == [kept]


def test_an_upgrade_is_followed(replay):
    table = partitioned(settings={"partitionIdNormalizer": "ABS"}, pruners=["partition"])
    sql = "SELECT * FROM t WHERE day = -1"
    assert replay(table | releases("1.5.1"), sql, releases("1.6.0"), sql) == [["p3"], ALL]


@pytest.mark.parametrize("selector", ["REPLICAGROUP", "noSuchSelector"])
def test_old_releases_take_any_selector(replay, selector):
    table, sql = partitioned(routing={"instanceSelectorType": selector}), "SELECT * FROM t"
    refused, taken = replay(table | releases("1.5.1"), sql, releases("1.5.1", "1.4.0"), sql)
    assert "case matters" in refused and taken == ALL
    assert replay(table | releases(), sql, flags=["--set", "shunt.pinot.release=1.3.0"]) == [ALL]


def test_a_schema_of_another_name(replay):
    table = partitioned(pruners=["time"], segmentsConfig={"timeColumnName": "day", "schemaName": "shared"})
    schema, sql = table.pop("PROPERTYSTORE/SCHEMAS/t"), "SELECT * FROM t WHERE day = 19002"
    in_hours = z.record("shared", {"schemaJSON": schema["simpleFields"]["schemaJSON"].replace("DAYS", "HOURS")})
    path = "PROPERTYSTORE/SCHEMAS/shared"
    steps = [table | releases("1.3.0"), sql, {path: schema}, sql, {path: in_hours}, sql, releases("1.4.0"), sql]
    assert replay(*steps, flags=["--table", "t"]) == [ALL, ["p2"], [], ALL]


@pytest.mark.parametrize(("streams", "kept"), [(1, ["p1"]), (2, ["p1", "p3"])])
def test_an_unfinished_segment_of_several_streams_is_not_pruned_by_partition(replay, streams, kept):
    ingestion = {"streamIngestionConfig": {"streamConfigMaps": [{"streamType": "kafka"}] * streams}}
    table = partitioned("t_REALTIME", pruners=["partition"], ingestionConfig=ingestion)
    path, sql = "PROPERTYSTORE/SEGMENTS/t_REALTIME/p3", "SELECT * FROM t WHERE day = 1"

    def with_status(status):
        return {path: z.record("p3", table[path]["simpleFields"] | {"segment.realtime.status": status})}

    steps = [releases() | table | with_status("IN_PROGRESS"), sql, with_status("COMMITTING"), sql]
    assert replay(*steps, with_status("DONE"), sql) == [kept, kept, ["p1"]]


@pytest.mark.parametrize(
    ("table", "value"),
    [
        (partitioned(pruners=["${V:time}"]), "time"),
        (partitioned() | z.config(T, segmentsConfig={"timeColumnName": "${V:day}"}), "day"),
        (partitioned(pruners=["partition"], settings={"seed": "${V:0}"}), "0"),
        (partitioned(routing={"routingTableBuilderName": "${V:PartitionAwareOffline}"}), "PartitionAwareOffline"),
        (partitioned(query={"expressionOverrideMap": {"abs(day)": "${V:day}"}}), "day"),
    ],
)
def test_nothing_is_pruned_on_a_default(replay, tmp_path, table, value):
    sql = "SELECT * FROM t WHERE day = 19002"
    assert replay(releases() | table, sql) == [ALL]
    assert "--set shunt.env.V=VALUE" in run("explain", tmp_path / "h.jsonl", "--query", sql).stdout
    assert replay(releases() | table, sql, flags=["--set", f"shunt.env.V={value}"]) == [["p2"]]


def test_a_guessed_boundary_prunes_neither_half(replay):
    offline = partitioned(segmentsConfig={"timeColumnName": "day", "segmentPushFrequency": "${V:daily}"})
    znodes = releases() | offline | z.table("t_REALTIME", {"r": 19001})
    assert replay(znodes, "SELECT * FROM t") == [[*ALL, "r"]]
    assert replay(znodes, "SELECT * FROM t", flags=["--set", "shunt.env.V=daily"]) == [ALL[:3]]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("AND((\"day\") >= '19001', (\"day\") <= '19002', day <> 5)", ["p1", "p2"]),
        ("OR(day = 19000, day = 19003)", ["p0", "p3"]),
        ('"not"(day < 19003)', ["p3"]),
        ("NOT(OR(day < 19001, day > 19001))", ["p1"]),
        ('"in"("day", 19001, 19002)', ["p1", "p2"]),
        ('"not_in"("day", 19001)', ALL),
    ],
)
def test_logic_written_as_calls(replay, where, kept):
    assert replay(releases() | partitioned(), f"SELECT * FROM t WHERE {where}") == [kept]


@pytest.mark.parametrize(
    ("select", "group_by", "refused"),
    [
        ('abs("day") AS "day"', 'abs("day")', True),
        ('noSuchFunction("day") AS "day"', 'noSuchFunction("day")', True),
        ('abs("day") AS "day"', '"day"', False),
        ('abs("day") AS "day"', "1", False),
        ('abs("day") AS d', 'abs("day")', False),
        ('"day" AS "day"', '"day"', False),
        ('abs("day") AS d, sign(abs("day"))', "d, sign(d)", False),
    ],
)
def test_an_alias_that_hides_a_grouped_column(replay, select, group_by, refused):
    (answer,) = replay(releases() | partitioned(), f"SELECT {select}, COUNT(*) FROM t GROUP BY {group_by}")
    assert "an alias hides the column" in answer if refused else answer == ALL
