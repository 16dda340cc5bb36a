"""`shunt doctor` on made-up clusters. tests/routing/peers runs its cures against a real one."""

import gzip
import itertools
import json
import random
import re
import shutil
import subprocess

import pytest
import znodes as z
from observer import eventually, serve
from openapi import described
from programs import ROOT, SHUNT, run
from zookeeper import ZooKeeper

A, B, C = z.SERVERS
T, U, R, H = "t_OFFLINE", "u_OFFLINE", "r_REALTIME", "t_REALTIME"
BROKER, LEADER, JOBS = "Broker_a_1", "CONTROLLER/LEADER", "PROPERTYSTORE/CONTROLLER_JOBS/TABLE_REBALANCE"
NEWEST = "r__0__1__20240101T0000Z"
NOW, HOUR = 20000 * z.DAY_MS, 3_600_000
PARTITIONED = {"segmentPartitionConfig": {"columnPartitionMap": {"id": {"functionName": "Modulo", "numPartitions": 2}}}}


def running(*more):
    """A healthy cluster, with changes. A znode that is None is taken out."""
    znodes = z.small() | z.table(U, {"s1": 19001}) | z.stream(R, {NEWEST: "CONSUMING"})
    for each in more:
        znodes |= {path: znode for path, znode in each.items() if "IDEALSTATES" in path and znode}
    znodes |= z.alive(znodes) | tagged(BROKER, "DefaultTenant_BROKER") | {LEADER: z.record("boss_9000")}
    for each in more:
        znodes |= each
    return {path: znode for path, znode in znodes.items() if znode is not None}


def tagged(instance, *tags):
    return {f"CONFIGS/PARTICIPANT/{instance}": z.record(instance, {"HELIX_PORT": "1"}, lists={"TAG_LIST": tags})}


def dead(*instances):
    return {f"LIVEINSTANCES/{instance}": None for instance in instances}


def states(folder, table, **segments):
    whole = {name: {A: "ONLINE", B: "ONLINE"} for name in (("s1", "s2", "s3") if table == T else ())}
    return {f"{folder}/{table}": z.record(table, maps=whole | segments)}


def job(status, age_ms, unmoved=3, table=T):
    stats = {"status": status, "startTimeMs": NOW - age_ms - 1, "completionStatusMsg": "SECRET"}
    stats["currentToTargetConvergence"] = {"_segmentsToRebalance": unmoved}
    return {"tableName": table, "submissionTimeMs": str(NOW - age_ms), "REBALANCE_PROGRESS_STATS": json.dumps(stats)}


def jobs(*each):
    return {JOBS: z.record("jobs", maps={f"job{number}": fields for number, fields in enumerate(each)})}


def lineage(*entries):
    lists = {f"e{n}": ["", f"new{n}", state, str(NOW - age_ms)] for n, (state, age_ms) in enumerate(entries)}
    return {f"PROPERTYSTORE/SEGMENT_LINEAGE/{T}": z.record(T, lists=lists)}


def partitions(count, *held, pruners=("time", "partition")):
    """Partitions t, and gives its segments these ids under a function of that count."""
    znodes = z.config(T, tableIndexConfig=PARTITIONED, routing={"segmentPrunerTypes": pruners})
    for number, ids in enumerate(held, 1):
        text = {"columnPartitionMap": {"id": {"functionName": "Modulo", "numPartitions": count, "partitions": ids}}}
        znodes |= z.metadata(T, f"s{number}", 19000 + number, **{"segment.partition.metadata": json.dumps(text)})
    return znodes


def sized(field, sizes, servers):
    """A table whose n-th segment has that size, and lies on the n-th pair of servers."""
    znodes, placed = z.table("big_OFFLINE", {}), {}
    for number, (size, pair) in enumerate(zip(sizes, itertools.cycle(servers))):
        znodes |= z.metadata("big_OFFLINE", f"s{number}", 19000, **{field: str(size)})
        placed[f"s{number}"] = dict.fromkeys(pair, "ONLINE")
    return znodes | states("IDEALSTATES", "big_OFFLINE", **placed) | states("EXTERNALVIEW", "big_OFFLINE", **placed)


def large_ideal_state(size):
    padded = z.assignment("IDEALSTATES", T, ["s1", "s2", "s3"], padding="x" * size)
    return {path: gzip.compress(z.encode(znode), compresslevel=0) for path, znode in padded.items()}


def ideal(table, segments, **fields):
    return z.assignment("IDEALSTATES", table, segments, **fields)


def consuming(on_a, on_b):
    return [states(folder, R, **{NEWEST: {A: on_a, B: on_b}}) for folder in ("IDEALSTATES", "EXTERNALVIEW")]


@pytest.fixture
def save(tmp_path):
    def write(znodes, name="cluster"):
        for folder in ("CONTROLLER", "LIVEINSTANCES"):
            (tmp_path / name / folder).mkdir(parents=True, exist_ok=True)
        return z.write_directory(tmp_path / name, znodes), "--at", NOW

    return write


def doctor(*arguments):
    done = subprocess.run([SHUNT, "doctor", *map(str, arguments), "--json"], capture_output=True, text=True)
    assert done.stdout and "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    findings = json.loads(done.stdout)["findings"]
    assert done.returncode == any(finding["severity"] == "critical" for finding in findings)
    return findings


def brief(findings):
    return [f"{each['severity']} {each['kind']} {each['subject']}" for each in findings]


ERROR_ON_A = states("EXTERNALVIEW", T, s2={A: "ERROR", B: "ONLINE"})
LACKS_S2 = states("EXTERNALVIEW", T, s2={B: "ONLINE"})
STRICT = z.config(T, routing={"instanceSelectorType": "strictReplicaGroup", "segmentPrunerTypes": ["time"]})
MULTI_STAGE = z.config(T, routing={"instanceSelectorType": "multiStageReplicaGroup", "segmentPrunerTypes": ["time"]})
GROUPS = {f"PROPERTYSTORE/INSTANCE_PARTITIONS/{T}": z.record(T, lists={"0_0": [A], "0_1": [B]})}
SPLIT = [
    states(f, T, s1={A: "ONLINE", C: "ONLINE"}, s2={B: "ONLINE", C: "ONLINE"}) for f in ("IDEALSTATES", "EXTERNALVIEW")
]
JUST_STARTED = z.sessions([A], start_ms=NOW - 1000)
ALL = f"{R}, {T} and {U}"
EVEN = [(A, B), (B, C), (C, A)]

# name: (changes, findings, a part of the first one's cure)
CASES = {
    "healthy": ([], [], None),
    "a dead server": ([dead(A)], [f"warning server-down {A}"], "ssh a sudo systemctl restart pinot-server"),
    "both replicas": ([dead(A, B)], [f"critical server-down {A}", f"critical server-down {B}"], "ssh a"),
    "a dead server with no segments": ([dead(C)], [], None),
    "dead, and no controller": (
        [dead(A), {LEADER: None}, z.instances(["Controller_boss_9000"])],
        ["critical no-controller controller", f"critical server-down {A}"],
        "ssh boss sudo systemctl restart pinot-controller",
    ),
    "paused": ([{"CONTROLLER/PAUSE": {}}], ["critical controller-paused controller"], "/CONTROLLER/PAUSE"),
    "disabled": ([z.instances([A], HELIX_ENABLED="false")], [f"warning server-disabled {A}"], "state=ENABLE"),
    "no queries": ([z.instances([A], queriesDisabled="true")], [f"warning server-disabled {A}"], "queriesDisabled"),
    "stuck starting": (
        [z.instances([A], shutdownInProgress="true")],
        [f"warning server-not-routable {A}"],
        f'shunt drain "${{PINOT_URL:-http://boss:9000}}" {A} && ssh',
    ),
    "starting": (
        [z.instances([A], shutdownInProgress="true"), JUST_STARTED],
        [f"info server-loading {A}"],
        "--wait-back",
    ),
    "an error": ([ERROR_ON_A], [f"warning error-replicas {A}"], f"/segments/{T}/reset?errorSegmentsOnly=true"),
    "a broken segment": (
        [states("EXTERNALVIEW", T, s2={A: "ERROR", B: "ERROR"})],
        [f"critical error-replicas {T}"],
        "errorSegmentsOnly",
    ),
    "an error blocks a strict group": (
        [STRICT, ERROR_ON_A, dead(B)],
        [f"critical server-down {B}", f"critical error-replicas {A}"],
        "ssh b",
    ),
    "not loaded": ([LACKS_S2], [f"warning missing-replicas {A}"], "&& ssh a"),
    "moving": ([LACKS_S2, jobs(job("IN_PROGRESS", 1000))], [f"info server-loading {A}"], "--wait-back"),
    "one consumer stopped": (consuming("OFFLINE", "CONSUMING"), [f"warning stopped-replicas {R}"], "forceCommit"),
    "all stopped": (consuming("OFFLINE", "OFFLINE"), [f"critical not-consuming {R}"], "resumeConsumption"),
    "settling": ([JUST_STARTED], [f"info settling {A}"], "--wait-back"),
    "no group": ([MULTI_STAGE, GROUPS, *SPLIT], [f"critical no-replica-group {T}"], "rebalance?type=OFFLINE"),
    "no instance partitions": ([MULTI_STAGE], [f"critical stale {T}"], "/tables/t/assignInstances?type=OFFLINE"),
    "a dead broker": ([dead(BROKER)], [f"critical broker-down {BROKER}"], "pinot-broker"),
    "a spare broker": ([tagged("Broker_b_1")], ["warning broker-down Broker_b_1"], "ssh b"),
    "no tag": (
        [tagged(BROKER, "other_BROKER"), {"EXTERNALVIEW/brokerResource": z.record("")}],
        [f"critical no-broker {ALL}"],
        "tags=other_BROKER,DefaultTenant_BROKER&",
    ),
    "not listed": ([{"EXTERNALVIEW/brokerResource": z.record("")}], [f"critical no-broker {ALL}"], "rebuildBroker"),
    "unreadable": ([{f"EXTERNALVIEW/{T}": b"{"}], [f"critical stale {T}"], f"path=/$root/EXTERNALVIEW/{T}"),
    "unreadable jobs": ([{JOBS: b"{"}], [f"info stale {JOBS}"], "/zk/get"),
    "no ideal state": ([{f"IDEALSTATES/{U}": None}], [f"critical not-routed {U}"], "/tables/u?type=OFFLINE"),
    "half": (
        [z.table(H, {"r1": 19002}), ideal(H, ["r1"], HELIX_ENABLED="false")],
        [f"critical half-disabled {H}"],
        "/tables/t/state?type=REALTIME&state=enable",
    ),
    "whole": ([ideal(U, ["s1"], HELIX_ENABLED="false")], [f"info disabled {U}"], "state=enable"),
    "on hold": ([ideal(R, [NEWEST], isTablePaused="true")], [f"info paused {R}"], "resumeConsumption"),
    "hybrid": ([z.table(H, {"r1": 19002, "r2": 19003})], [], None),
    "realtime starts late": ([z.table(H, {"r1": 19004})], [f"critical boundary-gap {T}"], "-X POST"),
    "fixed too late": (
        [
            z.table(H, {"r1": 19003, "r2": 19005}),
            ideal(T, ["s1", "s2", "s3"], HYBRID_TABLE_TIME_BOUNDARY=str(19006 * z.DAY_MS)),
        ],
        [f"critical boundary-gap {T}"],
        "-X DELETE",
    ),
    "a day without a push": (
        [z.table(H, {"r1": 18998, "r2": 19003}), z.metadata(T, "s1", 18998)],
        [f"warning boundary-gap {T}"],
        "segment=@${SEGMENT:?}",
    ),
    "no time column": (
        [z.table(H, {"r1": 19002}), z.config(T, segmentsConfig={})],
        [f"warning no-boundary {T}"],
        "${COLUMN:?}",
    ),
    "a large ideal state": ([large_ideal_state(800_000)], [f"warning ideal-state-size {T}"], "${DAYS:?}"),
    "a smaller one": ([large_ideal_state(700_000)], [], None),
    "a plain one": ([ideal(T, ["s1", "s2", "s3"], padding="x" * 900_000)], [], None),
    "failed": ([jobs(job("DONE", 2 * HOUR), job("FAILED", HOUR))], [f"warning rebalance-failed {T}"], "rebalance?"),
    "failed, then done": ([jobs(job("DONE", HOUR), job("FAILED", 2 * HOUR))], [], None),
    "failed with all in place": ([jobs(job("FAILED", HOUR, unmoved=0))], [], None),
    "failed long ago": ([jobs(job("FAILED", 8 * z.DAY_MS))], [], None),
    "cancelled, odd or of no table": (
        [jobs(job("CANCELLED", 1), {"tableName": U}, job("FAILED", 1, table="x"))],
        [],
        None,
    ),
    "silent": ([jobs(job("IN_PROGRESS", HOUR + 1))], [f"warning rebalance-stuck {T}"], "-X DELETE"),
    "replacing": ([lineage(("IN_PROGRESS", HOUR))], [], None),
    "stuck replacing": ([lineage(("IN_PROGRESS", HOUR + 1))], [f"warning replacement-stuck {T}"], "EntryId=e0&"),
    "reverted": ([lineage(("REVERTED", 1))], [f"warning replacement-failed {T}"], "RetentionManager"),
    "reverted, then done": ([lineage(("REVERTED", 2), ("COMPLETED", 1))], [], None),
    "one replica": (
        [z.table(T, {"s1": 19001}, [A]), z.table(U, {"s1": 19001}, [B])],
        [f"warning single-replica {T} and {U}"],
        f"for t in {T} {U}; do",
    ),
    "partitioned": ([partitions(2, [0], [1], [0])], [], None),
    "another count": ([partitions(4, [0], [1], [3])], [f"warning partition-mismatch {T}"], "numPartitions: 4"),
    "several partitions": ([partitions(2, [0], [1], [0, 1])], [f"warning partition-mismatch {T}"], "SEGMENT"),
    "none": ([partitions(2, [0], [1])], [f"warning partition-mismatch {T}"], "SEGMENT"),
    "not pruned": (
        [partitions(2, [0], [1], [0], pruners=[])],
        [f"warning no-partition-pruner {T}", f"info no-time-pruner {T}"],
        '+= ["partition"]',
    ),
    "one day needs no pruner": ([z.config(U, routing={})], [], None),
    "even": ([sized("segment.size.in.bytes", [10**9] * 30, EVEN)], [], None),
    "one large segment": ([sized("segment.size.in.bytes", [10**10] + [10**6] * 29, EVEN)], [], None),
    "an empty server": (
        [sized("segment.size.in.bytes", [10**9] * 30, [(A, B)])],
        [f"warning skew {A}"],
        'type=OFFLINE"',
    ),
    "of another tenant": ([sized("segment.size.in.bytes", [10**9] * 30, [(A, B)]), tagged(C, "other")], [], None),
    "a large partition": ([sized("segment.total.docs", [10**6, 1, 1] * 10, EVEN)], [f"warning skew {A}"], "bootstrap"),
    "releases": (
        [z.instances([A, BROKER], pinotVersion="1.9.0"), z.instances([B], pinotVersion="1.10.0")],
        ["warning mixed-releases cluster"],
        "ssh a sudo systemctl restart pinot-broker",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_what_is_found(save, name):
    changes, expected, cure = CASES[name]
    findings = doctor(*save(running(*changes)))
    assert brief(findings) == expected
    assert cure is None or cure in findings[0]["action"]
    for finding in findings:
        subprocess.run(["sh", "-n", "-c", finding["action"]], check=True)


def test_every_kind_is_tried_and_in_the_manual(save):
    with serve(*save(running())) as daemon:
        kinds = set(re.findall(r'shunt_findings{kind="([a-z-]+)"', daemon.ask("/metrics").text))
    tried = {line.split()[1] for _, expected, _ in CASES.values() for line in expected}
    assert kinds - tried == {"behind"}  # it takes a controller's offsets: see test_verdicts.py
    assert kinds <= set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/routing/doctor.md").read_text()))


def test_one_cause_is_told_once_with_all_its_effects(save):
    (first, second) = doctor(*save(running(STRICT, ERROR_ON_A, dead(B))))
    assert first["tables"] == [R, T, U] and first["instance"] == B
    assert "from 5 segments" in first["text"] and "rows of 3 segments; 2 segments have no spare" in first["text"]
    assert second["text"].startswith("1 segment, s2, is in ERROR on it. That takes a replica from 3 segments of t_OFF")


@pytest.mark.parametrize("seed", range(25))
def test_a_table_that_is_not_whole_is_in_a_critical_finding(save, seed):
    rng = random.Random(seed)
    changes = [change for name in rng.sample(sorted(CASES), 4) for change in CASES[name][0]]
    reports = ["ONLINE", "ONLINE", "ONLINE", "ERROR", "OFFLINE"]
    view = states("EXTERNALVIEW", T, **{f"s{n}": {server: rng.choice(reports) for server in (A, B)} for n in (1, 2, 3)})
    source = save(running(rng.choice([{}, STRICT, MULTI_STAGE | GROUPS]), view, *changes))
    failing = {
        each["table"] for each in json.loads(run("status", *source, "--json").stdout)["tables"] if not each["whole"]
    }
    critical = [each for each in doctor(*source) if each["severity"] == "critical"]
    assert failing <= {table for each in critical for table in each["tables"]}
    assert all(failing & set(each["tables"]) for each in critical if each["tables"] and each["kind"] != "boundary-gap")


def test_since_when(save, tmp_path):
    disabled = z.instances([A], HELIX_ENABLED="false", HELIX_ENABLED_TIMESTAMP=str(NOW - 5000))
    source = save(running(disabled, jobs(job("FAILED", HOUR)), lineage(("IN_PROGRESS", 2 * HOUR))))
    assert [each["since"] for each in doctor(*source)] == [NOW - 5000, NOW - HOUR, NOW - 2 * HOUR]
    assert f"server-disabled: {A}, since 2024-10-03 23:59:55 UTC" in run("doctor", *source).stdout
    lines = [{"at": NOW}, *z.puts(running()), {"at": NOW + 7, "delete": f"LIVEINSTANCES/{A}"}, {"at": NOW + 99}]
    assert doctor(z.write_history(tmp_path / "h.jsonl", lines))[0]["since"] == NOW + 7


def test_the_flags_of_a_site(save):
    pod = "Server_pinot-server-2.pinot-server-headless.prod.svc.cluster.local_8098"
    source = save(
        running(
            z.table(U, {"s1": 1}, [A, pod]), z.instances([pod]), lineage(("IN_PROGRESS", 2000)), large_ideal_state(9000)
        )
    )
    assert [each["action"] for each in doctor(*source)] == ["kubectl -n prod delete pod pinot-server-2"]
    found = doctor(*source, "--restart-command", "up {role} {port}", "--stuck-after", "1s", "--znode-limit", "10KB")
    assert [each["kind"] for each in found] == ["server-down", "ideal-state-size", "replacement-stuck"]
    assert found[0]["action"] == "up server 8098"
    for flag in ("--restart-command", "--stuck-after", "--znode-limit"):
        assert flag in run("doctor", *source, flag, " ", expect=2).stderr


def test_odd_names_stay_words_in_a_cure(save, tmp_path):
    odd = "-a b'\"$(echo x)`echo y`;<GET >{table}&é"
    table, server = f"{odd}_OFFLINE", f"Server_{odd}_1"
    index = json.loads(json.dumps(PARTITIONED).replace('"id"', json.dumps(odd)))
    held = {"columnPartitionMap": {odd: {"functionName": "Murmur", "numPartitions": 3, "partitions": [0]}}}
    changes = z.table(table, {"s1": 1}, [server]) | z.config(table, tableIndexConfig=index) | z.instances([server])
    findings = doctor(
        *save(running(changes, z.metadata(table, "s1", 1, **{"segment.partition.metadata": json.dumps(held)})))
    )
    assert [each["kind"] for each in findings] == ["server-down", "single-replica", "partition-mismatch"]

    (tools := tmp_path / "bin").mkdir()  # no real curl or ssh is on the path
    (tools / "jq").symlink_to(shutil.which("jq"))
    (tmp_path / "config").write_text(json.dumps({"OFFLINE": {"segmentsConfig": {}, "tableIndexConfig": index}}))
    for name in ("curl", "ssh"):
        (tools / name).write_text(
            '#!/bin/sh\nprintf "%s\\n" "$@" >> words\ncase "$*" in *@-*) jq . > sent;; *) jq . config;; esac\n'
        )
        (tools / name).chmod(0o755)
    for finding in findings:
        subprocess.run(
            ["/bin/sh", "-c", finding["action"]], cwd=tmp_path, env={"PATH": tools}, check=True, capture_output=True
        )
    word = "%2Da%20b%27%22%24%28echo%20x%29%60echo%20y%60%3B%3CGET%20%3E%7Btable%7D%26%C3%A9"
    assert {word, f"http://boss:9000/tables/{word}_OFFLINE"} <= set((tmp_path / "words").read_text().splitlines())
    sent = json.loads((tmp_path / "sent").read_text())["tableIndexConfig"]["segmentPartitionConfig"]
    assert sent == {"columnPartitionMap": {odd: {"functionName": "Murmur", "numPartitions": 3}}}


def test_the_screen_has_the_worst_ten(save):
    source = save(running(*(tagged(f"Broker_b{n}_1") for n in range(11)), {LEADER: None}))
    text = run("doctor", *source, expect=1).stdout
    assert text.startswith("3 tables: 1 critical, 11 warnings, 0 for") and text.endswith(
        "and 2 more; --all lists them\n"
    )
    assert run("doctor", *source, "--all", expect=1).stdout.count("broker-down") == 11
    assert run("doctor", *save(running(), "healthy")).stdout == "3 tables: nothing is wrong.\n"


def test_explain_gives_the_same_cures(save):
    source = save(running(ERROR_ON_A, z.instances([B], HELIX_ENABLED="false"), jobs(job("FAILED", 1, table=U))))
    cures = {each["kind"]: each["action"] for each in doctor(*source)}

    def explained(*what):
        findings = json.loads(run("explain", source[0], *what, *source[1:], "--json").stdout)["findings"]
        assert all(each["action"] == cures[each["kind"]] for each in findings)
        return [each["kind"] for each in findings]

    assert explained("t") == explained("t", "s2") == ["server-disabled", "error-replicas"]
    assert explained("t", "s1") == ["server-disabled"]
    assert explained("u") == ["server-disabled", "rebalance-failed"]
    assert cures["error-replicas"] in run("explain", source[0], "t").stdout


def test_a_dump_keeps_what_the_doctor_reads(save, tmp_path):
    disabled = z.instances([B], HELIX_ENABLED="false", HELIX_ENABLED_TIMESTAMP="5")
    names = ("no tag", "failed", "stuck replacing", "a large partition")
    source = save(running(*(change for name in names for change in CASES[name][0]), disabled))
    run("dump", source[0], tmp_path / "dump", *source[1:])
    assert doctor(tmp_path / "dump") == doctor(*source) and len(doctor(*source)) == len(names) + 1
    assert b"SECRET" not in b"".join(z.read_directory(tmp_path / "dump").values())


def test_the_daemon_follows_and_counts(tmp_path):
    def kinds():
        return [each["kind"] for each in described(daemon, "/api/v1/doctor").json["findings"]]

    unpruned = sized("segment.size.in.bytes", [10**9] * 30, [(A, B)]) | z.config("big_OFFLINE", routing={})
    with ZooKeeper(tmp_path) as server:
        cluster = server.cluster("/doctor", running(unpruned))
        with serve(cluster.url, "--no-offsets", "--settle", "0s") as daemon:
            assert daemon.ask("/api/v1/doctor").json == {
                "findings": doctor(cluster.url, "--no-offsets", "--settle", "0s")
            }
            assert kinds() == ["skew"]
            cluster.put(jobs(job("IN_PROGRESS", 0)))
            cluster.delete([f"LIVEINSTANCES/{A}"])
            eventually(kinds, ["server-down", "rebalance-stuck", "skew"])
            assert "since" in daemon.ask("/api/v1/doctor").json["findings"][0]
            metrics = daemon.metrics()
            assert metrics['shunt_findings{kind="server-down",severity="warning"}'] == 1
            assert metrics['shunt_findings{kind="no-broker",severity="critical"}'] == 0
            cluster.put({f"INSTANCES/{A}/HISTORY": z.record(A, {"LAST_OFFLINE_TIME": "1234"})})
            assert doctor(cluster.url, "--no-offsets")[0]["since"] == 1234
            server.stop()
            eventually(lambda: kinds()[:2], ["stale", "server-down"])


def test_the_readme_opens_with_what_the_doctor_prints():
    """It shows a live cluster, which was then saved."""
    command, shown = re.search(r"^```\w*\n(.*?)\n(.*?)^\.\.\.", (ROOT / "README.md").read_text(), re.M | re.S).groups()
    assert command == "$ shunt doctor http://controller:9000"
    assert run("doctor", ROOT / "tests/cases/clusters/pinot-server-stopped", expect=1).stdout.startswith(shown)
