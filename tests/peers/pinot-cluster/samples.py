"""The sample tables. Names, rows and dates are fixed, so every run holds the same data."""

import dataclasses
import datetime

FIRST_DAY = 19670  # 2023-11-09, in days since the epoch
DAY_MS = 86_400_000

MILLIS = {"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}
DAYS = {"name": "day", "dataType": "INT", "format": "1:DAYS:EPOCH", "granularity": "1:DAYS"}
DATE = {"name": "dt", "dataType": "STRING", "format": "1:DAYS:SIMPLE_DATE_FORMAT:yyyy-MM-dd", "granularity": "1:DAYS"}


@dataclasses.dataclass
class Table:
    schema: dict
    config: dict
    segments: dict = dataclasses.field(default_factory=dict)  # name -> rows
    stream: list = dataclasses.field(default_factory=list)  # the rows of each stream partition
    replaced: dict = dataclasses.field(default_factory=dict)  # new segment -> the segments that it replaces


def table(name, time, replicas, kind="OFFLINE", partitioned=None, **settings):
    schema = {
        "schemaName": name,
        "dimensionFieldSpecs": [{"name": "userId", "dataType": "INT"}, {"name": "country", "dataType": "STRING"}],
        "metricFieldSpecs": [{"name": "amount", "dataType": "LONG"}],
        "dateTimeFieldSpecs": [time],
    }
    config = {
        "tableName": name,
        "tableType": kind,
        "tenants": {},
        "metadata": {},
        "tableIndexConfig": {},
        "segmentsConfig": {"replication": str(replicas), "timeColumnName": time["name"]},
        **settings,
    }
    if partitioned:
        function = {"functionName": partitioned[0], "numPartitions": partitioned[1]}
        config["tableIndexConfig"]["segmentPartitionConfig"] = {"columnPartitionMap": {"userId": function}}
    return Table(schema, config)


def rows(time, day, users):
    """One row for each user, a minute apart, `day` days after FIRST_DAY."""
    day += FIRST_DAY
    date = (datetime.date(1970, 1, 1) + datetime.timedelta(day)).isoformat()
    return [
        {
            "userId": user,
            "country": ("DE", "IN", "US")[user % 3],
            "amount": user + 1,
            time["name"]: {"ts": day * DAY_MS + user * 60_000, "day": day, "dt": date}[time["name"]],
        }
        for user in users
    ]


def murmur_partition(user, partitions):
    """MurmurHash2 of the decimal text, with Kafka's seed, for texts shorter than one 4-byte block."""
    text = str(user).encode()
    assert len(text) < 4

    def mix(value):
        return value * 0x5BD1E995 & 0xFFFFFFFF

    h = mix(0x9747B28C ^ len(text) ^ int.from_bytes(text, "little"))
    h = mix(h ^ h >> 13)
    return ((h ^ h >> 15) & 0x7FFFFFFF) % partitions


def replica_groups(groups, size, **more):
    return {
        "OFFLINE": {
            "tagPoolConfig": {"tag": "DefaultTenant_OFFLINE"},
            "replicaGroupPartitionConfig": {
                "replicaGroupBased": True,
                "numReplicaGroups": groups,
                "numInstancesPerReplicaGroup": size,
                **more,
            },
        }
    }


def tables(servers, large):
    two = min(2, servers)

    orders = table("orders", DAYS, min(3, servers))
    orders.segments = {f"orders_{day}": rows(DAYS, day, range(50)) for day in range(12)}

    accounts = table(
        "accounts",
        DAYS,
        two,
        routing={"instanceSelectorType": "strictReplicaGroup"},
        instanceAssignmentConfigMap=replica_groups(two, servers // two),
    )
    accounts.segments = {f"accounts_{day}": rows(DAYS, day, range(50)) for day in range(8)}

    events = table(
        "events",
        MILLIS,
        two,
        partitioned=("Murmur", 4),
        routing={"instanceSelectorType": "replicaGroup", "segmentPrunerTypes": ["partition", "time"]},
        instanceAssignmentConfigMap=replica_groups(
            two, servers // two, numPartitions=4, numInstancesPerPartition=1, partitionColumn="userId"
        ),
    )
    events.segments = {
        f"events_d{day}_p{part}": rows(MILLIS, day, [u for u in range(100) if murmur_partition(u, 4) == part])
        for day in range(6)
        for part in range(4)
    }

    # Day 4 is on both sides, so a wrong time boundary shows as a wrong count.
    clicks_offline = table("clicks", DAYS, two, routing={"segmentPrunerTypes": ["time"]})
    clicks_offline.segments = {f"clicks_{day}": rows(DAYS, day, range(100)) for day in range(5)}
    clicks_realtime = table(
        "clicks",
        DAYS,
        two,
        "REALTIME",
        partitioned=("Modulo", 2),
        routing={"segmentPrunerTypes": ["partition", "time"]},
        ingestionConfig={
            "streamIngestionConfig": {
                "streamConfigMaps": [
                    {
                        "streamType": "file",
                        "stream.file.topic.name": "clicks",
                        "stream.file.consumer.factory.class.name": "shunt.peer.FileStream",
                        "stream.file.decoder.class.name": "shunt.peer.FileStream$Decoder",
                        "stream.file.consumer.prop.auto.offset.reset": "smallest",
                        "realtime.segment.flush.threshold.rows": "100",
                    }
                ]
            }
        },
    )
    clicks_realtime.stream = [
        [row for day in range(4, 9) for row in rows(DAYS, day, range(part, 100, 2))] for part in range(2)
    ]

    # REFRESH keeps replaced segments in the ideal state for a day, hidden by lineage alone.
    catalog = table(
        "catalog",
        DAYS,
        1,
        ingestionConfig={
            "batchIngestionConfig": {"segmentIngestionType": "REFRESH", "segmentIngestionFrequency": "DAILY"}
        },
    )
    catalog.segments = {f"catalog_{day}": rows(DAYS, day, range(10)) for day in range(6)}
    catalog.segments["catalog_merged"] = catalog.segments["catalog_0"] + catalog.segments["catalog_1"]
    catalog.replaced = {"catalog_merged": ["catalog_0", "catalog_1"]}

    logs = table("logs", DATE, two, routing={"segmentPrunerTypes": ["time"]})
    logs.segments = {f"logs_{n}": rows(DATE, n // 10, range(n % 10, 20, 10)) for n in range(1010 if large else 0)}

    return [orders, accounts, events, clicks_offline, clicks_realtime, catalog] + ([logs] if large else [])
