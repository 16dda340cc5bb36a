"""On the znodes of a real Pinot cluster, shunt answers as that cluster's broker did."""

import functools
import gzip
import json

import programs
import pytest
import routing_answers

CLUSTERS = programs.ROOT / "tests/cases/clusters"
UP = ("ONLINE", "CONSUMING")

# Where Pinot loses rows: the segments that can hold a match. Segment clicks_N holds day 19670 + N.
SOUND_ROUTES = {
    "unsorted-time-in-list": ["clicks_0"],
    "not-over-inexact-range": ["clicks_0", "clicks_1", "clicks_2", "clicks_3", "clicks_4"],
}


def recorded(cluster):
    return [json.loads(line) for line in (CLUSTERS / cluster / "manager.jsonl").read_text().splitlines()]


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
