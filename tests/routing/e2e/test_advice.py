"""`shunt explain`, `drain` and `restart-plan` over files, and the same answers from the daemon."""

import json
import re
import urllib.parse

import pytest
import znodes as z
from observer import serve
from openapi import described
from programs import ROOT, run

A, B, C = z.SERVERS
T = "t_OFFLINE"
CLUSTERS = ROOT / "tests/cases/clusters"
DRAINING = (CLUSTERS / "pinot-draining", "--at", 1798178496001)
NOW = 20000 * z.DAY_MS


def ask(*arguments, expect=0):
    return json.loads(run(*arguments, "--json", expect=expect).stdout)


@pytest.fixture
def make(tmp_path):
    return lambda znodes: (z.write_directory(tmp_path, znodes), "--at", NOW)


def placed(replicas, external=None, table=T, **fields):
    """`replicas` maps each segment to the servers that have it ONLINE."""

    def states(segments):
        return {name: dict.fromkeys(servers, "ONLINE") for name, servers in segments.items()}

    return {
        f"IDEALSTATES/{table}": z.record(table, fields, states(replicas)),
        f"EXTERNALVIEW/{table}": z.record(table, {}, states(replicas | (external or {}))),
    }


# explain


def test_the_causes_in_a_real_cluster():
    (table,) = ask("explain", *DRAINING, "accounts")["tables"]
    assert [(c["kind"], c["servers"][0][-5:], c["affected"], c["unavailable"]) for c in table["causes"]] == [
        ("server-not-routable", "22010", 4, 4),
        ("segment-stuck", "22011", 4, 4),
        ("server-not-routable", "22012", 4, 0),
    ]
    assert "accounts_3 is ERROR on Server_127.0.0.1_22011" in run("explain", *DRAINING, "accounts").stdout
    (table,) = ask("explain", CLUSTERS / "pinot-server-stopped", "events")["tables"]
    assert [(c["kind"], c["servers"]) for c in table["causes"]] == [("server-down", ["Server_127.0.0.1_22011"])]


@pytest.mark.parametrize(
    ("table", "segment", "kind", "replicas", "says"),
    [
        ("accounts", "accounts_1", "unavailable", ["not-routable", "blocked"], "must also serve accounts_3"),
        ("orders", "orders_merged", "not-routed", ["hidden"] * 3, "Lineage hides it"),
        ("orders", "orders_12", "new", ["not-routable", "not-routable", "optional"], "no gauge counts it"),
        ("clicks", "clicks_0", "available", ["serves", "not-loaded"], "disabled in Helix"),
        ("clicks", "clicks__1__2__20261225T0551Z", "available", ["not-routable", "serves"], "of clicks_REALTIME"),
    ],
)
def test_the_replicas_of_a_real_segment(table, segment, kind, replicas, says):
    found = ask("explain", *DRAINING, table, segment)["segment"]
    assert (found["kind"], [replica["kind"] for replica in found["replicas"]]) == (kind, replicas)
    assert says in run("explain", *DRAINING, table, segment).stdout


def partitioned(pruners=("time", "partition")):
    """Days 1 to 4 in partitions 1, 0, 1 and 0, an empty segment, and one without metadata."""
    function = {"functionName": "Modulo", "numPartitions": 2}
    index = {"segmentPartitionConfig": {"columnPartitionMap": {"k": function}}}
    schema = {
        "dimensionFieldSpecs": [{"name": "k", "dataType": "LONG"}, {"name": "x", "dataType": "LONG"}],
        "dateTimeFieldSpecs": [{"name": "day", "dataType": "INT", "format": "1:DAYS:EPOCH"}],
    }
    znodes = z.instances() | {"PROPERTYSTORE/SCHEMAS/t": z.record("t", {"schemaJSON": json.dumps(schema)})}
    znodes |= z.config(T, tableIndexConfig=index, routing={"segmentPrunerTypes": ["empty", *pruners]})
    for day in range(1, 5):
        held = json.dumps({"columnPartitionMap": {"k": {**function, "partitions": [day % 2]}}})
        znodes |= z.metadata(T, f"s{day}", day, **{"segment.partition.metadata": held})
    znodes |= z.metadata(T, "void", 4, **{"segment.total.docs": "0"})
    return znodes | placed(dict.fromkeys(["s1", "s2", "s3", "s4", "void", "bare"], [A, B]))


def test_what_each_pruner_removes(make):
    source = make(partitioned())
    sql = "SELECT * FROM t WHERE 1 + 1 < day AND k = 7"
    (part,) = ask("explain", *source, "t", "--query", sql)["query"]
    assert (part["filter"], part["segments"], part["selected"]) == ("day > 2 AND k = 7", 6, 2)
    assert [(p["kind"], p["removed"], p["unjudged"]["names"]) for p in part["pruners"]] == [
        ("empty", 1, []),
        ("time", 2, ["bare"]),
        ("partition", 1, ["bare"]),
    ]
    fates = {"void": "empty pruner", "s1": "time pruner", "s4": "partition pruner", "s3": "It goes to Server_"}
    for segment, fate in fates.items():
        assert fate in run("explain", *source, "t", segment, "--query", "-", input=sql).stdout


def test_why_a_predicate_does_not_prune(make):
    kinds = {
        "dateTrunc('DAY', day, 'DAYS', 'UTC', 'DAYS') > 3": "prunes",
        "k IN (1, 3)": "prunes",
        "x = 1": "other-column",
        "abs(day) = 3": "function",
        "k + 1 = 3": "function",
        "k > 3": "operator",
        "NOT (k = 3)": "operator",
        "day <> 3": "operator",
        "k = x": "not-constant",
        "k = 1 OR x = 2": "or",
        "k = 1 OR day = 2": "or",
        "day >= 0": "value",
        "k = 1 OR (x = 1 AND (k = 2 OR x = 3))": "or",
    }
    source = make(partitioned())
    for term, kind in kinds.items():
        (part,) = ask("explain", *source, "--query", f"SELECT * FROM t WHERE {term}")["query"]
        assert [p["kind"] for p in part["predicates"]] == [kind], term
        assert (part["selected"] < 5) == (kind == "prunes"), term
    (part,) = ask("explain", *make(partitioned([])), "--query", "SELECT * FROM t WHERE k = 1 AND day = 1")["query"]
    assert [p["kind"] for p in part["predicates"]] == ["no-pruner"] * 2


def hybrid(offline, realtime, unloaded=(), **fields):
    znodes = z.instances() | z.table(T, {f"o{day}": day for day in offline})
    znodes |= z.table("t_REALTIME", {f"r{day}": day for day in realtime})
    return znodes | placed({f"o{day}": [A] for day in offline}, {f"o{day}": [] for day in unloaded}, **fields)


FIXED = {"HYBRID_TABLE_TIME_BOUNDARY": str(15 * z.DAY_MS)}


@pytest.mark.parametrize(
    ("znodes", "holder", "waiting", "lost_days"),
    [
        (hybrid([11, 12, 13], [12, 13, 14, None]), "o13", [], []),
        (hybrid([11, 12, 13], [13, None]), "o13", [], []),
        (hybrid([11, 12, 13], [None]), "o13", [], []),
        (hybrid([11, 12, 13, 14], [12, None], unloaded=[14]), "o13", ["o14"], []),
        (hybrid([11, 12, 13], [16, None]), "o13", [], [13, 14, 15]),
        (hybrid([11, 12, 13], []), "o13", [], [13]),
        (hybrid([10, 11, 13, 14], [10, 11, 12, 13, 14]), "o14", [], [12]),
        (hybrid([10, 11, 13, 14], [14]), "o14", [], []),
        (hybrid([11, 12, 13], [12, 13, 14, 15, 16], **FIXED), None, [], [14, 15]),
        (hybrid([11], [11], unloaded=[11]), None, ["o11"], []),
    ],
)
def test_the_boundary_and_its_gaps(make, znodes, holder, waiting, lost_days):
    source = make(znodes)
    boundary = ask("explain", *source, "t_REALTIME")["tables"][0]["boundary"]
    assert (boundary["segment"], boundary["waiting"]["names"]) == (holder, waiting)
    gaps = boundary["gaps"]
    assert [day for day in range(20) if any(g["firstMs"] <= day * z.DAY_MS <= g["lastMs"] for g in gaps)] == lost_days
    assert run("explain", *source, "t").stdout.count("Warning: Neither half") == bool(lost_days)


def test_a_half_that_is_not_routed(make):
    parts = ask("explain", *make(hybrid([11], [11], unloaded=[11])), "--query", "SELECT * FROM t")["query"]
    assert [(p["table"], p["skipped"] and p["skipped"][:25]) for p in parts] == [
        ("t_REALTIME", None),
        (T, "there is no time boundary"),
    ]


# drain and restart-plan


def test_drain_foretells_what_killing_a_real_server_did():
    lost = ask("drain", CLUSTERS / "pinot-healthy", "Server_127.0.0.1_22011", expect=1)["tables"]
    foretold = {t["table"]: (t["unavailable"]["count"], t["withoutRedundancy"]["count"]) for t in lost}
    after = ask("status", CLUSTERS / "pinot-server-stopped")["tables"]
    happened = {t["table"]: (t["unavailableSegments"], t["segmentsWithoutRedundancy"]) for t in after}
    assert foretold == {table: counts for table, counts in happened.items() if counts != (0, 0)}
    assert lost[0]["unavailable"]["names"] == ["catalog_4"]


def labelled():
    return {
        f"CONFIGS/PARTICIPANT/{name}": z.record(name, {}, {"pool": {tag: str(pool)}}, {"TAG_LIST": [tag]})
        for name, tag, pool in [(A, "hot_OFFLINE", 0), (B, "hot_OFFLINE", 1), (C, "cold_OFFLINE", 1)]
    }


def mixed():
    """t has three replicas, `lone` one on a, `fresh` a new segment that only b has loaded; `off` is disabled."""
    znodes = labelled() | z.table(T, {"s": 1}, [A, B, C]) | z.table("lone_OFFLINE", {"l": 1}, [A])
    znodes |= z.table("fresh_OFFLINE", {}) | placed({"f": [B, C]}, {"f": [B]}, "fresh_OFFLINE")
    znodes |= z.metadata("fresh_OFFLINE", "f", 1, **{"segment.push.time": str(NOW)})
    return znodes | z.table("off_OFFLINE", {}) | placed({"o": [C]}, table="off_OFFLINE", HELIX_ENABLED="false")


@pytest.mark.parametrize(
    ("arguments", "servers", "says"),
    [
        ([C], [C], "Safe: no segment"),
        ([A], [A], "Not safe: 1 segment would become unavailable"),
        ([A, "--ignore-single-replica"], [A], "Safe: no segment"),
        ([A, "--table", "t"], [A], "Safe: no segment"),
        ([B], [B], "Not safe: 1 segment"),
        ([B, "--ignore-new"], [B], "Safe: no segment"),
        (["--pool", 1, "--table", T], [B, C], "Safe, but 1 segment would be left with one replica"),
        (
            ["--pool", 1, "--table", T, "--min-replicas", 2],
            [B, C],
            "Not safe: 1 segment would be left with fewer than 2",
        ),
        (["--tag", "hot_OFFLINE", C, C], [A, B, C], "Not safe: 3 segments"),
        (["--tag", "hot_OFFLINE", "--pool", 1], [B], "Not safe"),
    ],
)
def test_the_flags_of_drain(make, arguments, servers, says):
    source, status = make(mixed()), int(says.startswith("Not"))
    text = run("drain", *source, *arguments, expect=status).stdout
    assert text.startswith(says) and "not for each broker" in text
    assert ("Nothing is reserved" in text) == (status == 0)
    assert ask("drain", *source, *arguments, expect=status)["servers"] == servers


def test_a_plan_lists_apart_those_that_cannot_stop(make):
    source = make(mixed())
    plan = ask("restart-plan", *source, expect=1)
    assert plan["waves"] == [[C]]
    assert [(held["server"], held["kind"]) for held in plan["held"]] == [(A, "too-few-replicas"), (B, "others-down")]
    assert "l of lone_OFFLINE is assigned only 1 replica" in run("restart-plan", *source, expect=1).stdout
    for held in plan["held"]:
        assert ask("restart-plan", *source, held["server"], *held["flags"].split())["waves"] == [[held["server"]]]
    assert ask("restart-plan", *source, "--table", "t")["waves"] == [[A], [B], [C]]
    assert ask("restart-plan", *source, "--table", "t", "--min-replicas", 1)["waves"] == [[A, B], [C]]


def test_a_table_on_every_server_does_not_cost_more_waves(make):
    servers = [f"Server_s{number:02}_1" for number in range(12)]
    groups = [servers[:4], servers[7:3:-1], servers[8:]]
    znodes = z.instances(servers) | z.table("dimension_OFFLINE", {"d": 1}, servers) | z.table(T, {})
    znodes |= placed({f"s{i}": [group[i] for group in groups] for i in range(4)})
    assert ask("restart-plan", *make(znodes))["waves"] == [sorted(group) for group in groups]


def test_the_multi_stage_selector_needs_a_whole_group(make):
    a0, a1, b0, b1 = servers = [f"Server_{name}_1" for name in ("a", "b", "d", "c")]
    znodes = z.instances(servers) | z.table(T, {}) | placed({"a": [a0, a1], "b": [b0, b1]})
    znodes |= z.config(T, routing={"instanceSelectorType": "multiStageReplicaGroup"})
    znodes[f"PROPERTYSTORE/INSTANCE_PARTITIONS/{T}"] = z.record(T, lists={"0_0": [a0, b0], "0_1": [a1, b1]})
    source = make(znodes)
    assert "no replica group" in run("drain", *source, a0, b1, expect=1).stdout
    assert ask("restart-plan", *source)["waves"] == [[a0, b0], [a1, b1]]


def test_an_unreadable_table_is_never_safe(make):
    source = make(z.small() | z.table("u_OFFLINE", {}) | {"IDEALSTATES/u_OFFLINE": b"{"})
    assert run("drain", *source, C, expect=1).stdout.startswith("Cannot tell, because the view is stale: u_OFFLINE")
    assert not ask("drain", *source, C, "--wait-back", expect=1)["back"]
    assert "IDEALSTATES/u_OFFLINE" in ask("restart-plan", *source, expect=1)["staleCause"]
    run("drain", *source, C, "--table", "t")


def test_a_server_with_an_unreadable_config_is_never_safe(make):
    source = make(z.small() | {f"CONFIGS/PARTICIPANT/{A}": b"{"})
    assert f"{A} has an instance config that cannot be read" in ask("drain", *source, A, expect=1)["staleCause"]
    run("drain", *source, C)


def test_a_daemon_speaks_only_for_the_tables_that_it_follows(make):
    with serve(*make(mixed()), "--table", "t") as daemon:
        answer = daemon.ask(f"/api/v1/drain?server={A}").json
        assert not answer["safe"] and "--table" in answer["staleCause"]
        assert daemon.ask(f"/api/v1/drain?server={A}&table=t").json["safe"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["explain", "lome"], "did you mean 'lone'?"),
        (["explain", "lone", "L"], "did you mean 'l'?"),
        (["explain", "lone", "--query", "SELECT * FROM t"], "the query does not read lone"),
        (["explain", "--query", "SELECT * FROM off"], "off_OFFLINE is disabled"),
        (["explain"], "name a table"),
        (["drain"], "name the servers"),
        (["drain", "server_b_1"], f"did you mean '{B}'?"),
        (["drain", "--tag", "hot"], "did you mean 'hot_OFFLINE'?"),
        (["drain", "--pool", 5], "did you mean 1?"),
        (["drain", A, "--table", "lome"], "did you mean lone?"),
        (["drain", A, "--table", "lone_REALTIME"], "did you mean 'lone_OFFLINE'?"),
        (["drain", A, "--wait", "--wait-back"], "give one"),
        (["drain", A, "--timeout", "5s"], "goes with --wait"),
        (["drain", A, "--min-replicas", 0], "--min-replicas"),
        (["restart-plan", "Server_a_2"], f"did you mean '{A}'?"),
    ],
)
def test_bad_input(make, arguments, says):
    done = run(arguments[0], *make(mixed()), *arguments[1:], expect=2)
    assert says in done.stderr and done.stdout == ""


def test_names_cannot_forge_a_line(make):
    name = "s\nSafe: \x1b[2J"
    source = make(z.small() | placed({name: [A], "s2": [A, B]}, {"s2": [B]}) | z.instances([A, "Server_\x1b_1"]))
    for arguments, status in (["drain", A], 1), (["restart-plan"], 1), (["explain", "t", name], 0):
        text = run(arguments[0], *source, *arguments[1:], expect=status).stdout
        assert "\\x1b[2J" in text and "\x1b" not in text and "\nSafe" not in text


@pytest.mark.parametrize("command", ["explain", "drain", "restart-plan"])
def test_every_flag_is_in_the_manual(command):
    manual = "".join(page.read_text() for page in (ROOT / "docs/routing").glob("*.md"))
    flags = set(re.findall(r"^ +(--[a-z-]+)", run(command, "--help").stdout, re.MULTILINE))
    assert flags and flags <= set(re.findall(r"--[a-z-]+", manual))


def test_the_benchmark_checks_its_answers():
    assert ask("bench", "advice", "--segments", 3000)["replicaGroups"]["waves"] == 3


# The daemon


def test_the_daemon_answers_as_the_commands_do():
    server, sql = "Server_127.0.0.1_22013", "SELECT * FROM clicks WHERE userId = 3 AND country <> 'é+&'"
    questions = {
        "explain?table=clicks": (0, "explain", "clicks"),
        "explain?table=accounts": (0, "explain", "accounts"),
        "explain?table=accounts&segment=accounts_1": (0, "explain", "accounts", "accounts_1"),
        f"explain?segment=clicks_1&sql={urllib.parse.quote(sql)}": (0, "explain", "clicks", "clicks_1", "--query", sql),
        f"drain?server={server}&minReplicas=2&ignoreNew=true": (
            1,
            "drain",
            server,
            "--min-replicas",
            2,
            "--ignore-new",
        ),
        f"servers?server={server}": (1, "drain", server, "--wait-back"),
        "restart-plan?table=orders&table=catalog": (1, "restart-plan", "--table", "orders", "--table", "catalog"),
    }
    refusals = {
        "explain": (400, "name a table"),
        "explain?table=order": (404, "did you mean 'orders'?"),
        "drain": (400, "name the servers"),
        "drain?server=22013": (404, f"did you mean '{server}'?"),
        f"drain?server={server}&min_replicas=2": (400, "did you mean 'minReplicas'?"),
        f"drain?server={server}&ignoreNew=yes": (400, "true or false"),
        "drain?pool=1&pool=2": (400, "only once"),
    }
    with serve(*DRAINING) as daemon:
        for path, (status, command, *arguments) in questions.items():
            answer = described(daemon, f"/api/v1/{path}").json
            assert not answer.pop("view")["stale"] and answer == ask(command, *DRAINING, *arguments, expect=status)
        for path, (status, says) in refusals.items():
            reply = described(daemon, f"/api/v1/{path}")
            assert reply.status == status and says in reply.json["error"], path
        assert len(described(daemon, "/api/v1/explain", "POST", sql.encode()).json["query"]) == 2
        lost = described(daemon, f"/api/v1/drain?server={server}&limit=2").json["tables"][0]["unavailable"]
        assert (lost["count"], len(lost["names"])) == (505, 2)


def test_a_server_is_named_by_its_host_or_pod(tmp_path):
    servers = [f"Server_pinot-server-{n}.headless.pinot_8098" for n in (1, 10)] + [
        "Server_10.0.0.1_1",
        "Server_10.0.0.1_2",
    ]
    broker = "Broker_pinot-broker-1.headless.pinot_8099"
    cluster = z.write_directory(tmp_path, z.instances([*servers, broker]) | z.table("t_OFFLINE", {"s": 1}, servers))
    for name, meant in (
        ("pinot-server-1", servers[:1]),
        ("pinot-server-10.headless.pinot", servers[1:2]),
        ("10.0.0.1", servers[2:]),
        ("10.0.0.1:2", servers[3:]),
    ):
        assert json.loads(run("drain", cluster, name, "--json").stdout)["servers"] == meant
    assert "there is no server '10'" in run("drain", cluster, "10", expect=2).stderr
    for name in (broker, "pinot-broker-1", "Broker_pinot-server-1.headless.pinot_8098"):
        stderr = run("drain", cluster, name, expect=2).stderr
        assert "only servers hold segments" in stderr and "did you mean" not in stderr
