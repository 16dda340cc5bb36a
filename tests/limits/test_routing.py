"""The limits on a cluster's znodes and on queries."""

import gzip
import json
import shutil

import znodes as z
from edges import MIB, edge, figure, shunt

T = "t_OFFLINE"
ALL = "SELECT * FROM t"
SEGMENT = f"PROPERTYSTORE/SEGMENTS/{T}/s1"
ONLINE = {"Server_a_1": "ONLINE"}


def route(tmp_path, znodes, sql=ALL, want=("s1", "s2", "s3"), **cap):
    """Routes on the small cluster with these znodes over it."""
    done = shunt("route", z.write_directory(tmp_path / "c", z.small() | znodes), "-", "--json", input=sql, **cap)
    shutil.rmtree(tmp_path / "c")
    if done.stderr:
        return done.stderr
    routed = z.routed(json.loads(done.stdout))
    return "" if routed == sorted(want) else f"routed {routed[:5]}"


def replay(tmp_path, lines, question, **cap):
    """Plays the small cluster, then these lines of text. Returns the complaints and the answer."""
    history = z.write_history(tmp_path / "history.jsonl", z.puts(z.small()))
    with history.open("a") as out:
        out.writelines(lines)
        out.write(json.dumps(question) + "\n")
    done = shunt("replay", history, **cap)
    history.unlink()
    return done.stderr, done.stdout and json.loads(done.stdout)


def both(maps):
    return {f"{folder}/{T}": json.dumps({"mapFields": maps}).encode() for folder in ("IDEALSTATES", "EXTERNALVIEW")}


def padded(path, size):
    """The small cluster's znode, made up to this size with blanks."""
    return z.encode(z.small()[path])[:-1].ljust(size - 1) + b"}"


def blanks(size):
    """Gzip members that inflate to so many blanks."""
    return gzip.compress(b" " * MIB) * (size // MIB) + gzip.compress(b" " * (size % MIB))


def partitioned(columns):
    return z.config(
        T,
        tableIndexConfig={"segmentPartitionConfig": {"columnPartitionMap": columns}},
        routing={"segmentPrunerTypes": ["partition"]},
    )


@edge("An ideal state or external view, as stored", "limit of 1073741824", slow=True)
def test_znode(n, tmp_path):
    return route(tmp_path, {f"IDEALSTATES/{T}": padded(f"IDEALSTATES/{T}", n)}, mebibytes=2200, cpu_s=60)


@edge("Its inflated text", "inflates past the limit", slack=MIB)
def test_inflated_text(n, tmp_path):
    text = z.encode(z.small()[f"IDEALSTATES/{T}"])
    return route(tmp_path, {f"IDEALSTATES/{T}": gzip.compress(b" ") + blanks(n - len(text) - 1) + gzip.compress(text)})


@edge("Its inflated text, with any number of segments", "limit of 4294967296", slow=True, slack=MIB)
def test_inflated_text_of_many_segments(n, tmp_path):
    text = json.dumps({"mapFields": dict.fromkeys((f"s{i}" for i in range(1, 70_000)), ONLINE)}).encode()
    znode = gzip.compress(text[:-1]) + blanks(n - len(text)) + gzip.compress(b"}")
    return route(tmp_path, {f"EXTERNALVIEW/{T}": znode}, cpu_s=60)


@edge("Segments of a table", "limit of 8000000 segments", slow=True)
def test_segments(n, tmp_path):
    entries = b",".join(b'"s%d":{"Server_a_1":"ONLINE"}' % i for i in range(n))
    (tmp_path / "view.gz").write_bytes(gzip.compress(b'{"mapFields":{%s}}' % entries, 1))
    lines = [json.dumps({"put": f"{kind}/{T}", "file": "view.gz"}) + "\n" for kind in ("IDEALSTATES", "EXTERNALVIEW")]
    complaint, status = replay(tmp_path, lines, {"status": T}, mebibytes=2048, cpu_s=60)
    assert complaint or (status["segments"], status["percentOfReplicas"]) == (n, 100)
    return complaint


@edge("Replicas of a segment", "limit of 30000 replicas")
def test_replicas(n, tmp_path):
    return route(tmp_path, both({"s1": ONLINE | {f"Server_{i}_1": "OFFLINE" for i in range(n - 1)}}), want=["s1"])


@edge("Servers", "limit of 32000 server names")
def test_servers(n, tmp_path):
    more = {f"o{i}": {f"Server_{i}_1": "OFFLINE"} for i in range(n - len(z.SERVERS))}
    return route(tmp_path, both({"s1": ONLINE} | more), want=["s1"])


@edge("Tables, counting a hybrid one once", "limit of 1000000 table names", slow=True)
def test_tables(n, tmp_path):
    lines = (f'{{"put":"IDEALSTATES/t{i}_OFFLINE","record":{{}}}}\n' for i in range(n - 1))
    complaint, answer = replay(tmp_path, lines, {"route": ALL}, mebibytes=8192, cpu_s=120)
    assert z.routed(answer) == ["s1", "s2", "s3"]
    return complaint


@edge("The name of a segment, server or table", "4097 bytes exceeds the limit")
def test_name(n, tmp_path):
    return route(tmp_path, both({"s" * n: ONLINE}), want=["s" * n])


@edge("Any other znode, stored or inflated", "limit of 67108864")
def test_record(n, tmp_path):
    return route(tmp_path, {SEGMENT: padded(SEGMENT, n)})


@edge("Names and values in it", "limit of 4194304 names and values")
def test_values(n, tmp_path):
    return route(tmp_path, {SEGMENT: b'{"listFields":{"a":[%s0]}}' % (b"0," * (n - 2))}, mebibytes=512)


@edge("Nesting of a znode's unknown members", "deeper than the limit of 200")
def test_nesting(n, tmp_path):
    return route(tmp_path, {SEGMENT: b'{"other":%s%s}' % (b"[" * n, b"]" * n)})


@edge("A JSON string with escapes", "limit of 67108864", slow=True)
def test_string(n, tmp_path):
    view = z.small()[f"EXTERNALVIEW/{T}"] | {"other": "\n".ljust(n, "x")}
    return route(tmp_path, {f"EXTERNALVIEW/{T}": view}, mebibytes=512)


@edge("A JSON number", "at byte")
def test_number(n, tmp_path):
    return route(tmp_path, {SEGMENT: b'{"other":%s}' % (b"1" * n)})


@edge("Nesting of the JSON in a config", "maximum parsing depth")
def test_config_nesting(n, tmp_path):
    path = f"PROPERTYSTORE/CONFIGS/TABLE/{T}"
    config = z.small()[path]
    config["simpleFields"]["routing"] = '{"other":' + "[" * (n - 1) + "]" * (n - 1) + "}"
    return route(tmp_path, {path: config})


@edge("Partition columns of a table", "17 columns exceed the limit")
def test_partition_columns(n, tmp_path):
    return route(tmp_path, partitioned({f"k{i}": {"functionName": "Modulo", "numPartitions": 2} for i in range(n)}))


@edge("Partitions, for partition metadata", "65536")
def test_partitions(n, tmp_path):
    lines = z.puts(partitioned({"k": {"functionName": "Modulo", "numPartitions": n}}))
    complaint, answer = replay(tmp_path, [json.dumps(line) + "\n" for line in lines], {"partitions": T})
    return complaint or answer.get("error", "")


@edge("`columnValuesDelimiter`", "routed ['s1', 's2', 's3']")
def test_delimiter(n, tmp_path):
    settings = {"columnValues": "1|2", "columnValuesDelimiter": "|" * n}
    function = {"functionName": "BoundedColumnValue", "numPartitions": 3, "functionConfig": settings}
    held = {"segment.partition.metadata": json.dumps({"columnPartitionMap": {"day": function | {"partitions": [1]}}})}
    znodes = partitioned({"day": function}) | z.metadata(T, "s1", 19001, **held)
    return route(tmp_path, znodes, f"{ALL} WHERE day = 2", want=["s2", "s3"])


@edge("Instance partitions times replica groups", "limit of 262144")
def test_instance_partitions(n, tmp_path):
    lists = {f"{n - 1}_0": ["Server_a_1"]}
    return route(tmp_path, {f"PROPERTYSTORE/INSTANCE_PARTITIONS/{T}": z.record(T, lists=lists)})


@edge("Samplers of a table", "65 samplers exceed the limit")
def test_samplers(n, tmp_path):
    samplers = [{"name": f"n{i}", "type": "firstN", "properties": {"numSegments": "1"}} for i in range(n)]
    sql = f"SET sampler = 'n{n - 1}'; {ALL}"
    return route(tmp_path, z.config(T, tableSamplers=samplers), sql, want=["s1"])


@edge("Tables in a logical table", "10001 tables exceed the limit")
def test_logical_table(n, tmp_path):
    tables = {"physicalTableConfigMap": {f"p{i}_OFFLINE": "{}" for i in range(n)}}
    return route(tmp_path, {"PROPERTYSTORE/LOGICAL/TABLE/all": z.record("all", maps=tables)})


@edge("A date pattern", "257 bytes exceeds the limit")
def test_date_pattern(n, tmp_path):
    pattern = "yyyyMMdd".ljust(n, "-")
    field = {"name": "day", "dataType": "STRING", "format": f"SIMPLE_DATE_FORMAT|{pattern}"}
    schema = z.record("t", {"schemaJSON": json.dumps({"schemaName": "t", "dateTimeFieldSpecs": [field]})})
    cluster = z.write_directory(tmp_path / "why", z.small() | {"PROPERTYSTORE/SCHEMAS/t": schema})
    sql = f"{ALL} WHERE day = '{'20220110'.ljust(n, '-')}'"
    why = shunt("explain", cluster, T, "--query", sql).stdout
    return route(tmp_path, {"PROPERTYSTORE/SCHEMAS/t": schema}, sql, want=["s2"]) and why


@edge("The name of a time zone", "not a name such as")
def test_zone_name(n, tmp_path, monkeypatch):
    monkeypatch.setenv("TZDIR", str(tmp_path))
    shutil.copy("/usr/share/zoneinfo/Asia/Tokyo", tmp_path / ("Z" * n))
    return shunt("status", z.write_directory(tmp_path / "c", z.small()), "--set", f"shunt.time.zone={'Z' * n}").stderr


@edge("The text of a query", "limit of 33554432")
def test_sql_text(n, tmp_path):
    return route(tmp_path, {}, ALL.ljust(n))


@edge("Its names, values and operators, those of `IN` lists included", "limit of 2000000", slow=True)
def test_sql_terms(n, tmp_path):
    sql = f"SELECT day FROM t WHERE day IN ({'1,' * (n - 4)}19002)"
    return route(tmp_path, {}, sql, want=["s2"], mebibytes=1024)


@edge("Its nesting; a chain of `AND` or `OR` is one level", "500 levels")
def test_sql_nesting(n, tmp_path):
    return route(tmp_path, {}, f"{ALL} WHERE {'NOT ' * (n - 1)}day = 1")


@edge("Text read and made in working out its constants", "routed ['s1', 's2', 's3']", slack=1024)
def test_sql_constants(n, tmp_path):
    return route(tmp_path, {}, f"{ALL} WHERE day = length(lpad('', {n // 2 - 256}, 'x'))", want=[])


@edge("Intervals combined in pruning it, summed over its levels", "routed ['s1', 's2', 's3']", slow=True, slack=200_000)
def test_sql_intervals(n, tmp_path):
    values, levels = n // 41, 20
    sql = f"day IN (19002,{','.join(str(30_000 + 2 * i) for i in range(values - 200))})"
    for level in range(levels):
        sql = f"(({sql} OR day < {level}) AND day < {9_000_000 + level})"
    return route(tmp_path, {}, f"{ALL} WHERE {sql}", want=["s2"])


@edge("A table's name, as an argument", "at most 1023 bytes")
def test_table_argument(n, tmp_path):
    name = "_OFFLINE".rjust(n, "t")
    history = z.write_history(tmp_path / "h.jsonl", z.puts(z.instances() | z.table(name, {"s1": 1})))
    return shunt("status", history, name).stderr


@edge("A line of a history, or a file that it names", "limit of 1073741824", slow=True)
def test_history_line(n, tmp_path):
    return replay(tmp_path, ['{"note":1'.ljust(n - 1) + "}\n"], {"status": T}, mebibytes=4400, cpu_s=60)[0]


@edge("Warnings about unreadable znodes in one update", "1 more")
def test_warnings(n, tmp_path):
    lines = route(tmp_path, {f"IDEALSTATES/b{i}_OFFLINE": b"{" for i in range(n)}).splitlines()
    named = [line for line in lines if "IDEALSTATES/b" in line]
    assert len(named) == figure("Warnings about unreadable znodes in one update")
    return "".join(set(lines) - set(named))


def explain(tmp_path, znodes, *arguments):
    return json.loads(shunt("explain", z.write_directory(tmp_path, znodes), *arguments, "--json").stdout)


@edge("Predicates that `explain` judges, for each table", "1 left out")
def test_predicates(n, tmp_path):
    sql = f"{ALL} WHERE {' AND '.join(f'abs(day) != {i}' for i in range(n))}"
    missing = n - len(explain(tmp_path, z.small(), "--query", sql)["query"][0]["predicates"])
    return f"{missing} left out" if missing else ""


@edge("A filter or predicate, as it shows it", "...")
def test_shown_filter(n, tmp_path):
    condition = "day = length(concat(day, '".ljust(n - 3, "x") + "'))"
    shown = explain(tmp_path, z.small(), "--query", f"{ALL} WHERE {condition}")["query"][0]["filter"]
    return "" if shown == condition else shown


@edge("Gaps at a time boundary that it lists", "1 left out")
def test_gaps(n, tmp_path):
    znodes = z.instances() | z.table(T, {f"o{i}": 10 + 2 * i for i in range(n + 1)} | {"last": 11 + 2 * n})
    znodes |= z.table("t_REALTIME", {f"r{day}": day for day in range(10, 13 + 2 * n)})
    missing = n - len(explain(tmp_path, znodes, T)["tables"][0]["boundary"]["gaps"])
    return f"{missing} left out" if missing else ""


@edge("A what-if file", "limit of 268435456", slow=True)
def test_what_if(n, tmp_path):
    (tmp_path / "plan.json").write_bytes(json.dumps({"s1": ONLINE, "s2": ONLINE, "s3": ONLINE}).encode().ljust(n))
    cluster = z.write_directory(tmp_path / "c", z.small())
    return shunt("status", cluster, "--what-if", tmp_path / "plan.json", mebibytes=1024).stderr
