"""The znodes of small made-up clusters, as {path below the cluster: record}."""

import json

SERVERS = ["Server_a_1", "Server_b_1", "Server_c_1"]
DAY_MS = 86_400_000


def record(name, simple=None, maps=None, lists=None):
    return {"id": name, "simpleFields": simple or {}, "mapFields": maps or {}, "listFields": lists or {}}


def encode(znode):
    return znode if isinstance(znode, bytes) else json.dumps(znode, indent=2).encode()


def instances(names=SERVERS, **fields):
    return {
        f"CONFIGS/PARTICIPANT/{name}": record(name, {"HELIX_HOST": "host", "HELIX_PORT": "8098", **fields})
        for name in names
    }


def config(table, **documents):
    documents = {
        "segmentsConfig": {"timeColumnName": "day"},
        "tenants": {},
        "tableIndexConfig": {},
        "metadata": {},
        "routing": {"segmentPrunerTypes": ["time"]},
        **documents,
    }
    fields = {"tableType": table.rpartition("_")[2], **{key: json.dumps(value) for key, value in documents.items()}}
    return {f"PROPERTYSTORE/CONFIGS/TABLE/{table}": record(table, fields)}


def metadata(table, segment, day, **more):
    """A segment that holds one day; with no day, one that is still being consumed."""
    fields = {"segment.realtime.status": "IN_PROGRESS"}
    if day is not None:
        time = str(day * DAY_MS)
        fields = {"segment.start.time": time, "segment.end.time": time, "segment.time.unit": "MILLISECONDS"}
    return {f"PROPERTYSTORE/SEGMENTS/{table}/{segment}": record(segment, {**fields, **more})}


def assignment(folder, table, segments, servers=SERVERS[:2], **fields):
    return {f"{folder}/{table}": record(table, fields, {name: dict.fromkeys(servers, "ONLINE") for name in segments})}


def table(name, days, servers=SERVERS[:2]):
    """A healthy table that is pruned by time. `days` maps each segment to its day."""
    raw = name.rpartition("_")[0]
    schema = {"schemaName": raw, "dateTimeFieldSpecs": [{"name": "day", "dataType": "INT", "format": "1:DAYS:EPOCH"}]}
    znodes = {f"PROPERTYSTORE/SCHEMAS/{raw}": record(raw, {"schemaJSON": json.dumps(schema)}), **config(name)}
    for segment, day in days.items():
        znodes |= metadata(name, segment, day)
    return znodes | assignment("IDEALSTATES", name, days, servers) | assignment("EXTERNALVIEW", name, days, servers)


def sessions(names, session="1", start_ms=None):
    fields = {"SESSION_ID": session} | ({} if start_ms is None else {"shunt.session.start.ms": str(start_ms)})
    return {f"LIVEINSTANCES/{name}": record(name, fields) for name in names}


def alive(znodes):
    """What a running cluster adds: sessions, a leader with no address, and a broker for each table."""
    broker = "Broker_a_1"

    def names(folder):
        return [path.rpartition("/")[2] for path in znodes if path.startswith(folder)]

    view = record("brokerResource", maps={table: {broker: "ONLINE"} for table in names("IDEALSTATES/")})
    leader = {"CONTROLLER/LEADER": record("leader"), "EXTERNALVIEW/brokerResource": view}
    return instances([broker]) | sessions([*names("CONFIGS/PARTICIPANT/"), broker]) | leader


def stream(name, segments, servers=SERVERS[:2]):
    """A realtime table. `segments` maps each to its state on every server."""
    states = {segment: dict.fromkeys(servers, state) for segment, state in segments.items()}
    views = {f"{folder}/{name}": record(name, maps=states) for folder in ("IDEALSTATES", "EXTERNALVIEW")}
    return table(name, dict.fromkeys(segments)) | views


def small():
    return instances() | table("t_OFFLINE", {"s1": 19001, "s2": 19002, "s3": 19003})


def write_directory(root, znodes):
    for path, znode in znodes.items():
        file = root / f"{path}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(encode(znode))
    return root


def read_directory(root):
    """The znodes of a cluster directory, as bytes."""
    znodes = {}
    for file in sorted(root.glob("[A-Z]*/**/*.json*")):
        path = str(file.relative_to(root))
        if file.suffix == ".jsonl":
            lines = file.read_bytes().splitlines()
            znodes |= {f"{path.removesuffix('.jsonl')}/{json.loads(line)['id']}": line for line in lines}
        else:
            znodes[path.removesuffix(".gz").removesuffix(".json")] = file.read_bytes()
    return znodes


def puts(znodes):
    return [{"put": path, "record": znode} for path, znode in znodes.items()]


def write_history(file, lines):
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return file


def routed(answer):
    """The required segments in the JSON answer to a route."""
    servers = [server for side in answer["tables"].values() for server in side["servers"].values()]
    return sorted(name for server in servers for name in server["segments"])
