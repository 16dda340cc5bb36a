"""On the znodes of a real Pinot cluster, shunt answers as that cluster's broker did."""

import functools
import gzip
import json
import re
import urllib.parse

import programs
import pytest
import routing_answers
from observer import serve

CLUSTERS = programs.ROOT / "tests/cases/clusters"
UP = ("ONLINE", "CONSUMING")

# Where Pinot loses rows: the segments that can hold a match. Segment clicks_N holds day 19670 + N.
SOUND_ROUTES = {
    "unsorted-time-in-list": ["clicks_0"],
    "not-over-inexact-range": ["clicks_0", "clicks_1", "clicks_2", "clicks_3", "clicks_4"],
}


def recorded(cluster, file="manager.jsonl"):
    return [json.loads(line) for line in (CLUSTERS / cluster / file).read_text().splitlines()]


def questions(kind):
    return [
        pytest.param(path.name, line, id=f"{path.name}:{number}")
        for path in sorted(CLUSTERS.glob("pinot-*"))
        for number, line in enumerate(recorded(path.name), 1)
        if kind in line
    ]


@functools.cache
def znode(cluster, path):
    (file,) = (CLUSTERS / cluster).glob(path + ".json*")
    data = file.read_bytes()
    return json.loads(gzip.decompress(data) if file.suffix == ".gz" else data)


def picks_follow_hash_order(cluster, table, sql):
    routing = json.loads(znode(cluster, f"PROPERTYSTORE/CONFIGS/TABLE/{table}")["simpleFields"].get("routing", "{}"))
    if "instanceSelectorType" in routing:
        return "numReplicaGroupsToQuery" in sql
    return "useFixedReplica=true" not in sql


def with_choices(cluster, table, route):
    """Lets each segment that the broker routed go to any of its replicas on a server that the broker had in use."""
    (serving,) = (line["answer"]["servingInstances"] for line in recorded(cluster) if line.get("status") == table)
    ideal, view = (znode(cluster, f"{kind}/{table}")["mapFields"] for kind in ("IDEALSTATES", "EXTERNALVIEW"))
    choices = []
    for segment, (_, optional) in routing_answers.read_picks(route["servers"], table).items():
        replicas = [server for server in serving if ideal[segment].get(server) in UP]
        loaded = [server for server in replicas if view.get(segment, {}).get(server) in UP]
        choices.append({"segments": [segment], "requiredOn": loaded, "optionalOn": replicas if optional else []})
    return {**route, "choices": choices}


@pytest.mark.parametrize(("cluster", "line"), questions("status"))
def test_status(cluster, line):
    done = programs.run("status", CLUSTERS / cluster, line["status"], "--json", "--at", line["at"])
    routing_answers.compare_line(line["answer"], done.stdout)


@pytest.mark.parametrize(("cluster", "line"), questions("route"))
def test_route(cluster, line):
    options = ("--json", "--at", line["at"], "--request-id", line["requestId"])
    done = programs.run("route", CLUSTERS / cluster, line["route"], *options)
    if "quirk" in line:
        servers = json.loads(done.stdout)["tables"]["clicks_OFFLINE"]["servers"]
        assert sorted(routing_answers.read_picks(servers, "servers")) == SOUND_ROUTES[line["quirk"]]
        return
    tables = {
        table: with_choices(cluster, table, route) if picks_follow_hash_order(cluster, table, line["route"]) else route
        for table, route in line["answer"]["tables"].items()
    }
    routing_answers.compare_line({"tables": tables}, done.stdout)


def puts(cluster):
    """A history that writes the cluster's znodes, since only a history can ask for partitions."""
    for file in sorted((CLUSTERS / cluster).glob("[A-Z]*/**/*.json*")):
        path = str(file.relative_to(CLUSTERS / cluster))
        if file.suffix == ".jsonl":
            for record in map(json.loads, file.read_text().splitlines()):
                yield {"put": f"{path.removesuffix('.jsonl')}/{record['id']}", "record": record}
        else:
            yield {"put": path.removesuffix(".gz").removesuffix(".json"), "file": f"cluster/{path}"}


@pytest.mark.parametrize(("cluster", "line"), questions("partitions"))
def test_partitions(cluster, line, tmp_path):
    (tmp_path / "cluster").symlink_to(CLUSTERS / cluster)
    history = tmp_path / "history.jsonl"
    lines = [{"at": line["at"]}, *puts(cluster), {"partitions": line["partitions"]}]
    history.write_text("".join(json.dumps(each) + "\n" for each in lines))
    routing_answers.check_replay(history, json.dumps(line["answer"]))


def as_route(servers):
    """One table of a debug route's body, in the form of `shunt route`."""
    lists = {name: both if isinstance(both, dict) else {"segments": both} for name, both in servers.items()}
    return {
        "servers": {
            name: {member: sorted(both.get(member, ())) for member in ("segments", "optionalSegments")}
            for name, both in lists.items()
        },
        "unavailableSegments": [],
        "numPrunedSegments": 0,
    }


def check_routing_table(cluster, line, body):
    sql = urllib.parse.unquote(line["path"].partition("?query=")[2])
    ours, theirs = body, line["body"]
    if sql:
        table = re.search(r"FROM (\w+)", sql)[1]
        ours, theirs = {table: ours}, {table: theirs}
    assert list(ours) == list(theirs)
    for table, servers in ours.items():
        assert all(isinstance(lists, dict) == ("WithOptional" in line["path"]) for lists in servers.values())
        expected = as_route(theirs[table])
        if "quirk" in line:
            assert sorted(routing_answers.read_picks(as_route(servers)["servers"], "")) == SOUND_ROUTES[line["quirk"]]
        elif picks_follow_hash_order(cluster, table, sql):
            routing_answers.compare(with_choices(cluster, table, expected), as_route(servers), table)
        else:
            assert as_route(servers) == expected


def check_reply(cluster, line, reply):
    assert (reply.status, reply.headers["Content-Type"]) == (line["status"], line["contentType"]), reply.text
    if line["status"] == 500:  # Pinot's message is that of a Java exception
        assert reply.json.keys() == {"code", "error"} and reply.json["code"] == 500
    elif line["status"] == 200 and "routingTable" in line["path"]:
        check_routing_table(cluster, line, reply.json)
    else:
        assert (reply.text if line["contentType"] == "text/plain" else reply.json) == line["body"]


@pytest.mark.parametrize("cluster", sorted(path.name for path in CLUSTERS.glob("pinot-*")))
def test_debug_routes(cluster):
    """The daemon's request id is brought to the broker's once, and must then keep in step by itself."""
    lines = [line for line in recorded(cluster, "broker.jsonl") if line["method"] == "GET"]
    events = next(line for line in lines if line["path"] == "/debug/routingTable/events_OFFLINE")
    with serve(CLUSTERS / cluster, "--at", lines[0]["at"]) as daemon:
        for _ in range(next(line["requestId"] for line in lines if "requestId" in line)):
            daemon.ask("/debug/routingTable/missing")
        for line in lines:
            reply = daemon.ask(line["path"])
            try:
                if line["path"].endswith("WHERE%201%20%3D%201"):  # valid, though Pinot's debug route fails on it
                    assert sorted(sum(reply.json.values(), [])) == sorted(
                        sum(events["body"]["events_OFFLINE"].values(), [])
                    )
                else:
                    check_reply(cluster, line, reply)
            except AssertionError as failure:
                raise AssertionError(f"GET {urllib.parse.unquote(line['path'])}: {failure}") from failure
