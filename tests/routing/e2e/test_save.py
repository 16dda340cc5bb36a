"""`shunt dump` and `shunt record` keep all that routing reads, and no credential."""

import gzip
import json

import pytest
import znodes as z
from programs import ROOT, SHUNT_RELEASE, run

T = "t_OFFLINE"
SECRET = "hunter2"
PIN = 90210417
SAVERS = [("dump", "saved"), ("record", "saved.jsonl")]


def with_secrets():
    stream = {"streamType": "kafka", "sasl.jaas.config": f'required password="{SECRET}";', "vendor.pin": PIN}
    znodes = z.small() | z.config(
        T,
        tableIndexConfig={"streamConfigs": stream},
        ingestionConfig={"batchIngestionConfig": {"batchConfigMaps": [{"input.fs.prop.secretKey": SECRET}]}},
        task={"taskTypeConfigsMap": {"Merge": {"authToken": SECRET}}},
        metadata={"customConfigs": {"anything": SECRET, f"postgres://me:{SECRET}@db": "source"}},
        unknown=[SECRET, PIN],
        tenants={"broker": "b", SECRET: "b"},
        routing={"segmentPrunerTypes": ["time"], "note": SECRET},
        query={
            "expressionOverrideMap": {
                f"decrypt(a, '{SECRET}')": "b",
                "lower(c)": f"concat(c, {PIN})",
                f"dateTrunc('DAY', t) /* {SECRET} */": "day",
            }
        },
    )
    config = znodes[f"PROPERTYSTORE/CONFIGS/TABLE/{T}"]
    config["simpleFields"]["plain"] = SECRET
    config["mapFields"]["more"] = {"key": SECRET}
    znodes[f"PROPERTYSTORE/CONFIGS/TABLE/{T}"] = gzip.compress(z.encode(config))
    znodes |= z.metadata(T, "s1", 19001, **{"segment.download.url": f"s3://me:{SECRET}@b/s1", "custom.map": SECRET})
    znodes["CONFIGS/CLUSTER/Pinot"] = z.record("Pinot", {"pinot.server.storage.factory.s3.secretKey": SECRET})
    znodes |= z.alive(znodes) | {"CONTROLLER/PAUSE": z.record("pause"), "CONTROLLER/HISTORY": z.record(SECRET)}
    column = {"name": "day", "dataType": "INT", "format": "1:DAYS:EPOCH", "transformFunction": SECRET}
    schema = {"dateTimeFieldSpecs": [column | {"defaultNullValue": PIN}]}
    znodes["PROPERTYSTORE/SCHEMAS/t"] = z.record("t", {"schemaJSON": json.dumps(schema)})
    znodes[f"IDEALSTATES/{T}"]["simpleFields"]["pauseState"] = json.dumps({"paused": True, "comment": SECRET})
    znodes[f"PROPERTYSTORE/SEGMENT_LINEAGE/{T}"] = z.record(T, maps={"custom": {"key": SECRET}})
    znodes["PROPERTYSTORE/INSTANCE_PARTITIONS/t_OFFLINE"] = z.record(T, lists={"0_0": z.SERVERS})
    for path, znode in znodes.items():
        if isinstance(znode, dict):
            znode["simpleFields"] = znode["simpleFields"] | {"segment.password": SECRET, SECRET: "key"}
            znode["more"] = SECRET
            if "LINEAGE" not in path and "PARTITIONS" not in path:
                znode["listFields"]["more"] = [SECRET]
    znodes["PROPERTYSTORE/CONFIGS/USER/admin"] = z.record("admin", {"password": SECRET})
    return znodes | {"PROPERTYSTORE/CONFIGS/TABLE/cut_OFFLINE": f'{{"simpleFields":{{"a":"{SECRET}'.encode()}


@pytest.mark.parametrize(("command", "name"), SAVERS)
def test_no_credential_is_saved(tmp_path, command, name):
    source = z.write_directory(tmp_path / "source", with_secrets())
    (tmp_path / "out").mkdir()
    saved = tmp_path / "out" / name
    done = run(command, source, saved)
    files = [file.read_bytes() for file in saved.parent.rglob("*") if file.is_file()]
    text = b"".join(gzip.decompress(data) if data[:1] == b"\x1f" else data for data in files).decode()
    assert (
        "dateTrunc ( 'DAY' , t )" in text
        and "sasl" not in text
        and SECRET not in text + done.stderr
        and str(PIN) not in text
    )
    route = run("route", saved, "SELECT * FROM t WHERE day = 19001", "--json")
    assert z.routed(json.loads(route.stdout)) == ["s1"]
    status = run("status", saved).stdout
    assert "cut_OFFLINE is stale" in status and "1 paused" in status and "the controller is paused" in status


@pytest.mark.parametrize(("command", "name"), SAVERS)
def test_a_long_assignment_is_saved_whole_and_for_its_owner_alone(tmp_path, command, name):
    segments = [f"segment_{number:040}" for number in range(8000)]
    znodes = (
        z.small()
        | z.assignment("IDEALSTATES", T, segments, note=SECRET)
        | z.assignment("EXTERNALVIEW", T, segments[1:])
    )
    source, saved = z.write_directory(tmp_path / "source", znodes), tmp_path / name
    run(command, source, saved, umask=0)
    assert run("status", saved, "--json").stdout == run("status", source, "--json").stdout
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.glob("saved*"))
    files = [file.read_bytes() for file in tmp_path.glob("saved*/**/*") if file.is_file()]
    texts = [gzip.decompress(data) for data in files if data[:1] == b"\x1f"]
    assert sorted(len(json.loads(text)["mapFields"]) for text in texts) == [7999, 8000]
    assert all(SECRET.encode() not in text for text in texts)


@pytest.mark.parametrize(("command", "name"), SAVERS)
def test_that_nothing_is_alive_is_saved(tmp_path, command, name):
    source = z.write_directory(tmp_path / "source", z.small())
    for folder in ("LIVEINSTANCES", "CONTROLLER"):
        (source / folder).mkdir()
    run(command, source, tmp_path / name)
    status = json.loads(run("status", tmp_path / name, "--json", "--check", expect=1).stdout)
    assert status["controller"] == {"leader": None, "paused": False} and status["tables"][0]["unservedSegments"] == 3


@pytest.mark.parametrize(("command", "name"), SAVERS)
def test_a_real_cluster_answers_the_same_once_saved(tmp_path, command, name):
    source, at = ROOT / "tests/cases/clusters/pinot-draining", ("--at", 1798178496001)
    assert json.loads(run(command, source, tmp_path / name, *at, "--json").stdout)["znodes"] > 1010
    for verb, *rest in (["status"], ["route", "SELECT * FROM events WHERE userId = 7"]):
        assert run(verb, tmp_path / name, *rest, "--json").stdout == run(verb, source, *rest, *at, "--json").stdout
    assert "already exists" in run(command, source, tmp_path / name, expect=2).stderr
    assert "No such file" in run(command, source, tmp_path / "nowhere" / name, expect=3).stderr


def test_redaction_changes_no_answer_of_any_routing_case(tmp_path):
    """Each case's last state is asked all of the case's questions, as it is and once recorded."""
    cases = sorted((ROOT / "tests/cases/routing").glob("*/history.jsonl"))
    assert len(cases) > 50
    for case in cases:
        lines = [json.loads(line) for line in case.read_text().split("\n") if line.strip()]
        clock = {"at": max(line.get("at", 0) for line in lines)}
        lines = [{key: value for key, value in line.items() if key != "at"} for line in lines]
        writes = [line for line in lines if "put" in line or "delete" in line]
        writes = [{**line, "file": str(case.parent / line["file"])} if "file" in line else line for line in writes]
        questions = "".join(
            json.dumps(line) + "\n" for line in lines if line.keys() & {"route", "status", "partitions"}
        )
        plain = z.write_history(tmp_path / f"{case.parent.name}.jsonl", [clock, *writes])
        recorded = plain.with_suffix(".recorded.jsonl")
        run("record", plain, recorded, program=SHUNT_RELEASE)
        answers = []
        for history in (plain, recorded):
            history.write_text(history.read_text() + questions)
            answers.append(run("replay", history, program=SHUNT_RELEASE).stdout.split("\n"))
        assert answers[0] == answers[1], case.parent.name


def test_names_never_lead_out_of_the_dump(tmp_path):
    odd = ["IDEALSTATES/../../escaped", "PROPERTYSTORE/SEGMENTS/../x", f"PROPERTYSTORE/SEGMENTS/{T}/.."]
    history = z.write_history(tmp_path / "history.jsonl", z.puts(z.small() | dict.fromkeys(odd, z.record("x"))))
    run("dump", history, tmp_path / "dump")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["dump", "history.jsonl"]
    assert "1 healthy" in run("status", tmp_path / "dump").stdout


def test_a_newer_format_is_refused(tmp_path):
    z.write_directory(tmp_path, z.small())
    (tmp_path / "shunt-dump.json").write_text('{"version":2,"at":1}')
    assert '"version":1' in run("status", tmp_path, expect=2).stderr
    history = z.write_history(tmp_path / "history.jsonl", [{"shuntHistory": 2}])
    assert "needs a newer shunt" in run("replay", history, expect=2).stderr
