#!/usr/bin/env python3
"""The CPU time and the memory of `shunt audit`, for a broker's log against one large table."""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

TABLE = "events_OFFLINE"
SERVERS, REPLICAS, PARTITIONS = 120, 3, 200
HOUR_MS, DAY_MS = 3_600_000, 86_400_000
END_MS = 1_700_006_400_000
MONDAY_MS = 1_699_833_600_000
VARIANTS = 100  # of each kind of query, each a shape of its own
FUNCTION = {"functionName": "Murmur", "numPartitions": PARTITIONS}
FIELDS = (
    "table=events,queryHash=,timeMs=91,docs=9/650,entries=250/0,segments(queried/processed/matched/consumingQueried/"
    "consumingProcessed/consumingMatched/unavailable):7/7/7/1/0/0/0,consumingFreshnessTimeMs=0,servers=4/4,"
    "groupsTrimmed=false,groupLimitReached=false,brokerReduceTimeMs=1,exceptions=0,serverStats=(Server=SubmitDelayMs,"
    "ResponseDelayMs,ResponseSize,DeserializationTimeMs,RequestSentDelayMs);a_O=0,3,210,0,-1;b_O=0,4,210,0,-1,"
    "offlineThreadCpuTimeNs(total/thread/sysActivity/resSer):0/0/0/0,clientIp=unknown,queryEngine=singleStage,pools=[-1]"
)


def record(name: str, simple: dict[str, object], maps: object = None) -> str:
    fields = {key: value if isinstance(value, str) else json.dumps(value) for key, value in simple.items()}
    return json.dumps({"id": name, "simpleFields": fields, "mapFields": maps or {}})


def write_cluster(root: Path, segments: int, pruners: list[str]) -> None:
    """Each partition has a segment for about each hour, and no two have the same times. They are placed at random."""
    rng = random.Random(1)
    servers = [f"Server_host{n}_8098" for n in range(SERVERS)]
    schema = {
        "dimensionFieldSpecs": [{"name": "userId", "dataType": "LONG"}, {"name": "country", "dataType": "STRING"}],
        "dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "EPOCH|MILLISECONDS"}],
    }
    config: dict[str, object] = {
        "tableType": "OFFLINE",
        "tenants": {},
        "metadata": {},
        "segmentsConfig": {"timeColumnName": "ts"},
        "tableIndexConfig": {"segmentPartitionConfig": {"columnPartitionMap": {"userId": FUNCTION}}},
        "routing": {"segmentPrunerTypes": pruners},
    }
    metadata = []
    for n in range(segments):
        end = END_MS - n // PARTITIONS * HOUR_MS - rng.randrange(HOUR_MS)
        fields: dict[str, object] = {
            "segment.start.time": end - HOUR_MS,
            "segment.end.time": end,
            "segment.time.unit": "MILLISECONDS",
            "segment.total.docs": rng.randrange(10**6, 10**7),
            "segment.size.in.bytes": rng.randrange(10**8, 10**9),
            "segment.partition.metadata": {
                "columnPartitionMap": {"userId": FUNCTION | {"partitions": [n % PARTITIONS]}}
            },
        }
        metadata.append(record(f"events_{n}", fields))
    places = {f"events_{n}": dict.fromkeys(rng.sample(servers, REPLICAS), "ONLINE") for n in range(segments)}
    files = {f"CONFIGS/PARTICIPANT/{name}": record(name, {}) for name in servers}
    files |= dict.fromkeys((f"IDEALSTATES/{TABLE}", f"EXTERNALVIEW/{TABLE}"), record(TABLE, {}, places))
    files["PROPERTYSTORE/SCHEMAS/events"] = record("events", {"schemaJSON": schema})
    files[f"PROPERTYSTORE/CONFIGS/TABLE/{TABLE}"] = record(TABLE, config)
    files[f"PROPERTYSTORE/SEGMENTS/{TABLE}.jsonl"] = "\n".join(metadata)
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def log_lines(queries: int) -> Iterator[str]:
    """Both records of each query, at 100 queries a second. The values are drawn anew for each."""
    rng = random.Random(2)

    def user() -> int:
        return rng.randrange(10**9)

    def moment() -> int:
        return END_MS - rng.randrange(79 * DAY_MS)

    kinds: list[tuple[int, Callable[[], str]]] = [
        (30, lambda: f"events WHERE userId = {user()} AND ts > {moment()}"),
        (10, lambda: f"events WHERE userId IN ({', '.join(str(user()) for _ in range(5))})"),
        (20, lambda: f"events\nWHERE ts BETWEEN {(start := moment())} AND {start + rng.randrange(30 * DAY_MS)}"),
        (15, lambda: f"events WHERE ts > ago('PT{rng.randrange(1, 999)}H') AND country = 'DE' GROUP BY country"),
        (5, lambda: "events WHERE country IN ('DE', 'IN')"),
        (5, lambda: f"events WHERE toEpochDays(ts) >= {moment() // DAY_MS}"),
        (4, lambda: f"events WHERE dateTrunc('WEEK', ts) = {MONDAY_MS - rng.randrange(11) * 7 * DAY_MS}"),
        (3, lambda: f"events WHERE NOT (ts > {moment()} AND country = 'DE')"),
        (3, lambda: f"events WHERE (ts = {moment()} OR ts = {moment()} OR ts = {moment()}) AND ts < {moment()}"),
        (5, lambda: f"events a JOIN events b ON a.country = b.country WHERE a.userId = {user()} AND b.ts > {moment()}"),
    ]
    makers = [make for share, make in kinds for _ in range(share)]
    for n in range(queries):
        stamp = time.strftime("%Y/%m/%d %H:%M:%S", time.gmtime(END_MS // 1000 + n // 100))
        prefix = f"{stamp}.{n % 100 * 10:03} INFO [QueryLogger] [jersey-server-managed-async-executor-{n % 8}] "
        sql = f"SELECT COUNT(*) AS n{rng.randrange(VARIANTS)} FROM {rng.choice(makers)()}"
        number = 1035275357000000000 + n
        yield f"{prefix}SQL query for request {number}: {sql}\n{prefix}requestId={number},{FIELDS},query={sql}\n"


def measure(program: str, cluster: Path, log: Path) -> tuple[dict[str, int], float, float]:
    """The counts of the answer, the CPU time in seconds and the peak memory in MB. Reading the cluster is included.

    The program is started by `time`, since a child of this process would count its parent's memory as its own peak."""
    with tempfile.NamedTemporaryFile("r") as usage:
        command = ["time", "-o", usage.name, "-f", "%U %S %M", program, "audit", os.fspath(cluster), os.fspath(log)]
        report = json.loads(subprocess.check_output([*command, "--json"]))
        user, system, kibibytes = map(float, usage.read().split())
    counts = {key: report[key] for key in ("queries", "unread", "queriesLosingRows")}
    return counts | {"shapes": len(report["shapes"])}, user + system, kibibytes * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--segments", type=int, default=380_000)
    parser.add_argument("--queries", type=int, default=1_000_000)
    parser.add_argument("--directory", type=Path, help="keep the cluster and the logs here, and use them again")
    options = parser.parse_args()
    print("| Pruners | Queries | Log | Shapes | Losing rows | CPU time | Peak memory |\n|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        directory = options.directory or Path(scratch)
        for pruners, queries in (
            (["time", "partition"], options.queries // 10),
            (["time", "partition"], options.queries),
            ([], options.queries),
        ):
            cluster, log = directory / f"cluster-{options.segments}-{len(pruners)}", directory / f"{queries}.log"
            if not cluster.exists():
                write_cluster(cluster, options.segments, pruners)
            if not log.exists():
                with log.open("w") as out:
                    out.writelines(log_lines(queries))
            counts, seconds, megabytes = measure(options.program, cluster, log)
            if (counts["queries"], counts["unread"]) != (queries, 0):
                raise SystemExit(f"not every query was read: {counts}")
            print(
                f"| {' and '.join(pruners).capitalize() or 'None'} | {queries:,} | {log.stat().st_size / 1e6:,.0f} MB "
                f"| {counts['shapes']:,} | {counts['queriesLosingRows']:,} | {seconds:.1f} s | {megabytes:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
