"""--what-if on saved clusters: the answers are those of a cluster that really is so."""

import gzip
import json

import pytest
import znodes as z
from programs import run

A, B, C = z.SERVERS
T = "t_OFFLINE"
SQL = "SELECT * FROM t WHERE day = 19002"
QUESTIONS = (("route", SQL), ("explain", "t"), ("explain", "--query", SQL), ("status",), ("status", "t"), ("drain", A))
CONFIG = {
    "tableName": "t",
    "tableType": "OFFLINE",
    "segmentsConfig": {"timeColumnName": "day"},
    "tableIndexConfig": {},
    "routing": {"segmentPrunerTypes": ["time"], "instanceSelectorType": "strictReplicaGroup"},
}
# A balanced pick may be any replica, so routes are compared under a selector that leaves no choice.
GROUPED = z.small() | z.config(T, routing={"segmentPrunerTypes": ["time"], "instanceSelectorType": "replicaGroup"})


def on(*servers, state="ONLINE"):
    return dict.fromkeys(servers, state)


def dry_run(assignment, name=T, groups=None):
    partitions = {"instancePartitionsName": name, "partitionToInstancesMap": groups or {"0_0": z.SERVERS}}
    by_type = {name.rpartition("_")[2]: partitions}
    return {"jobId": "1", "status": "DONE", "instanceAssignment": by_type, "segmentAssignment": assignment}


def views(ideal, external=None, table=T, **fields):
    return {
        f"IDEALSTATES/{table}": z.record(table, fields, ideal),
        f"EXTERNALVIEW/{table}": z.record(table, maps=ideal if external is None else external),
    }


@pytest.fixture
def ask(tmp_path):
    """Asks a saved cluster, with each document as a what-if."""

    def ask(znodes, question, *documents, **options):
        root = tmp_path / str(len(list(tmp_path.iterdir())))
        z.write_directory(root / "cluster", znodes)
        flags = []
        for number, document in enumerate(documents):
            (root / f"{number}.json").write_bytes(z.encode(document))
            flags += ["--what-if", f"{number}.json"]
        return run(question[0], "cluster", *question[1:], *flags, cwd=root, **options)

    return ask


@pytest.fixture
def same(ask):
    """Checks that `before` with the what-ifs answers as `after` does, and returns what the answers say was supposed."""

    def same(before, documents, after, questions=QUESTIONS, unsafe=False):
        for question in questions:
            expect = int(unsafe and question[0] == "drain")
            supposed = json.loads(ask(before, (*question, "--json"), *documents, expect=expect).stdout)
            label = supposed.pop("whatIf")
            assert supposed == json.loads(ask(after, (*question, "--json"), expect=expect).stdout), question
        return label

    return same


def test_a_config(ask, same):
    before = z.small() | z.config(T, routing={})
    before[f"EXTERNALVIEW/{T}"]["mapFields"]["s1"][A] = "ERROR"
    after = before | z.config(T, routing=CONFIG["routing"])
    assert same(before, [CONFIG], after) == [{"kind": "table-config", "table": T, "file": "0.json"}]
    assert ask(before, ("route", SQL)).stdout.startswith(f"{T}: 3 segments")
    assert ask(before, ("route", SQL), CONFIG).stdout.splitlines()[:4] == [
        f"What if {T} had the config in 0.json?",
        "The answer below is for that case, not for the cluster as it is.",
        "",
        f"{T}: 1 segment on 1 server, 2 pruned",
    ]


def test_a_config_in_each_form(ask):
    before = z.small() | z.config(T, routing={})
    schema = json.loads(before.pop("PROPERTYSTORE/SCHEMAS/t")["simpleFields"]["schemaJSON"])
    text = json.dumps(CONFIG, indent=2)
    with_schema = {"tableName": "t", "schema": schema, "offline": CONFIG}
    assert z.routed(json.loads(ask(before, ("route", SQL, "--json"), with_schema).stdout)) == ["s2"]
    before = z.small() | z.config(T, routing={})
    for form in (
        {"OFFLINE": CONFIG | {"tableName": T, "upsertConfig": None}, "REALTIME": None},
        CONFIG | {"tableType": "offline"},
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
    ):
        assert z.routed(json.loads(ask(before, ("route", SQL, "--json"), form).stdout)) == ["s2"]
    assert "in standard input?" in ask(before, ("route", SQL, "--what-if", "-"), input=text).stdout


def test_a_config_that_would_mend_an_unreadable_one(ask):
    broken = z.small() | z.config(T, routing={"instanceSelectorType": "strict"})
    ask(broken, ("status", "--check"), expect=1)
    ask(broken, ("status", "--check"), CONFIG)


def test_an_assignment(ask, same):
    moved = {"s1": on(A), "s2": on(B, C), "s3": on(C, A)}
    label = same(GROUPED, [dry_run(moved)], GROUPED | views(moved), unsafe=True)
    assert label == [{"kind": "assignment", "table": T, "file": "0.json"}]
    for part in ({"segmentAssignment": moved}, moved):
        assert same(GROUPED, [part], GROUPED | views(moved), QUESTIONS[:1]) == label
    assert "What if" in ask(GROUPED, ("restart-plan",), moved, expect=1).stdout


def test_an_assignment_hides_no_fault(same):
    before = GROUPED | z.alive(GROUPED)
    del before[f"LIVEINSTANCES/{C}"]
    before[f"EXTERNALVIEW/{T}"]["mapFields"]["s1"][A] = "ERROR"
    moved = {"s1": on(A), "s2": on(C), "s3": on(B, C)}
    same(before, [dry_run(moved)], before | views(moved, {"s1": on(A, state="ERROR"), "s3": on(B)}))


def test_an_assignment_keeps_the_tables_switches(same):
    live = "t_REALTIME"
    stream = z.stream(live, {"t__0__0__x": "ONLINE", "t__0__1__x": "CONSUMING"})
    stream[f"IDEALSTATES/{live}"]["simpleFields"] = {"pauseState": '{"paused":true}'}
    fixed = {"HYBRID_TABLE_TIME_BOUNDARY": str(19001 * z.DAY_MS)}
    before = GROUPED | stream | z.assignment("IDEALSTATES", T, ["s1", "s2", "s3"], **fixed)
    moved = {"s1": on(C), "s2": on(C), "s3": on(C)}
    consuming = {"t__0__0__x": on(C, state="CONSUMING"), "t__0__1__x": on(C, state="CONSUMING")}
    committed = consuming | {"t__0__0__x": on(C)}
    after = before | views(moved, **fixed) | views(committed, table=live, isTablePaused="true")
    same(before, [dry_run(moved), dry_run(consuming, "t_CONSUMING")], after, [("status",), ("route", SQL)])
    off = GROUPED | z.assignment("IDEALSTATES", T, moved, HELIX_ENABLED="false")
    same(off, [moved], off | views(moved, HELIX_ENABLED="false"), [("status",)])


def test_an_assignment_with_its_config_and_replica_groups(same):
    routing = {"instanceSelectorType": "multiStageReplicaGroup"}
    moved, groups = {name: on(B, C) for name in ("s1", "s2", "s3")}, {"0_0": [C], "0_1": [B]}
    partitions = {f"PROPERTYSTORE/INSTANCE_PARTITIONS/{T}": z.record(T, lists=groups)}
    old_partitions = {f"PROPERTYSTORE/INSTANCE_PARTITIONS/{T}": z.record(T, lists={"0_0": [A], "0_1": [B]})}
    after = z.small() | z.config(T, routing=routing) | views(moved) | partitions
    for before in (z.small(), z.small() | old_partitions):
        label = same(before, [dry_run(moved, groups=groups), CONFIG | {"routing": routing}], after, QUESTIONS[:2])
        assert [each["kind"] for each in label] == ["assignment", "table-config"]


def test_a_dry_run_that_has_aged(ask):
    done = ask(z.small(), ("route", "SELECT * FROM t", "--json"), dry_run({"s1": on(C), "gone": on(C)}))
    assert f"it lacks 2 of the segments of {T}" in done.stderr and f"{T} lacks 1 of its segments" in done.stderr
    answer = json.loads(done.stdout)
    assert z.routed(answer) == ["s1", "s2", "s3"] and answer["tables"][T]["servers"][C]["segments"] == ["s1"]


def test_a_table_that_is_not_read(ask):
    done = ask(z.small() | z.table("u_OFFLINE", {"u1": 1}), ("status", "--table", "u", "--json"), CONFIG)
    assert f"it is about {T}, which this command does not read" in done.stderr and "whatIf" not in done.stdout


@pytest.mark.parametrize(
    ("document", "says"),
    [
        (b"", "at byte 0"),
        (b'{"tableName":"t",', "at byte 17"),
        (gzip.compress(b"{}", mtime=0), "unpack it first"),
        (b"<html>", "a web page"),
        ({"code": 404, "error": "Failed to find table config"}, 'an error: "Failed to find'),
        ({"jobId": "1", "status": "FAILED", "description": "Not enough servers"}, "Not enough servers"),
        ({"routing": CONFIG["routing"]}, "expected a whole table config"),
        ({"tableName": "t", "tableType": "OFFLINE"}, "segmentsConfig: it is missing; give the whole config"),
        ({"OFFLINE": {"s1": on(A)}}, "OFFLINE: tableName: it is missing"),
        (CONFIG | {"tableName": "tt"}, f"did you mean '{T}'?"),
        (CONFIG | {"tableName": "t_REALTIME"}, "but tableType is OFFLINE"),
        (CONFIG | {"tableType": "HYBRID"}, "expected OFFLINE or REALTIME"),
        (CONFIG | {"routing": {"instanceSelectorType": "strict"}}, "routing.instanceSelectorType"),
        (dry_run({"s1": on("Server_d_1")}), "s1: the cluster has no server Server_d_1"),
        (dry_run({"s1": on(A, state="UP")}), 's1: expected ONLINE, CONSUMING or OFFLINE, found "UP"'),
        (dry_run({"s1": {}}), "s1: expected its servers"),
        (dry_run({"u1": on(A)}), f"none of the segments of {T}"),
        ({"x1": on(A)}, "no table that was read has any of its segments"),
        ({"s1": on(A), "u1": on(A)}, f"both {T} and u_OFFLINE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(ask, document, says):
    done = ask(z.small() | z.table("u_OFFLINE", {"u1": 1}), ("status",), document, expect=2)
    assert done.stdout == "" and done.stderr.startswith("shunt: 0.json: ") and says in done.stderr


def test_nothing_waits_for_a_what_if(ask):
    assert "do not wait" in ask(z.small(), ("drain", A, "--wait"), CONFIG, expect=2).stderr


def test_an_audit_and_what_it_suggests(ask, same, tmp_path):
    (tmp_path / "queries.sql").write_text(f"{SQL};\nSELECT * FROM t WHERE day > 19001;\n")
    audit = ("audit", tmp_path / "queries.sql")
    before = z.small() | z.config(T, routing={})
    suggestion = json.loads(ask(before, (*audit, "--json")).stdout)["suggestions"][0]
    supposed = json.loads(ask(before, (*audit, "--json"), CONFIG | suggestion["config"]).stdout)
    assert (suggestion["segmentsBefore"], suggestion["segmentsAfter"], supposed["segments"]) == (6, 3, 3)
    moved = {name: on(C) for name in ("s1", "s2", "s3")}
    label = same(before, [CONFIG, moved], before | z.config(T, routing=CONFIG["routing"]) | views(moved), [audit])
    assert [each["kind"] for each in label] == ["table-config", "assignment"]
    assert ask(before, audit, CONFIG).stdout.startswith(f"What if {T} had the config in 0.json?")
