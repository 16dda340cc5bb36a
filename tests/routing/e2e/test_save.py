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
        metadata={"customConfigs": {"anything": SECRET}},
        unknown=[SECRET, PIN],
    )
    config = znodes[f"PROPERTYSTORE/CONFIGS/TABLE/{T}"]
    config["simpleFields"]["plain"] = SECRET
    config["mapFields"]["more"] = {"key": SECRET}
    znodes[f"PROPERTYSTORE/CONFIGS/TABLE/{T}"] = gzip.compress(z.encode(config))
    znodes |= z.metadata(T, "s1", 19001, **{"segment.download.url": f"s3://me:{SECRET}@b/s1", "custom.map": SECRET})
    znodes["CONFIGS/CLUSTER/Pinot"] = z.record("Pinot", {"pinot.server.storage.factory.s3.secretKey": SECRET})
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
    assert "sasl.jaas.config" in text and SECRET not in text + done.stderr and str(PIN) not in text
    route = run("route", saved, "SELECT * FROM t WHERE day = 19001", "--json")
    assert z.routed(json.loads(route.stdout)) == ["s1"]
    assert "cut_OFFLINE is stale" in run("status", saved).stdout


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
