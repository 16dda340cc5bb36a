"""The commands that need no input: the demo and the benchmarks."""

import json
import re

from programs import SHUNT_RELEASE, run


def test_the_demo_routes_round_a_stopped_server(tmp_path):
    shown = run("demo", cwd=tmp_path).stdout
    before, stopped, after = re.split(r"3\. (Server_\S+) stops", shown)
    assert stopped in before and stopped not in after
    assert "degraded" not in before and "2 tables: 2 degraded" in after
    assert re.findall(r"events_OFFLINE: (\d+) segments", shown) == ["6", "6"]
    assert re.findall(r"([\d,]+) of 38,400 segments worked out again", after) == ["900", "1"]
    assert not list(tmp_path.iterdir())


def test_the_demo_forwards_what_a_killed_gateway_had_stored(tmp_path):
    shown = run("demo", program=SHUNT_RELEASE, env={"TMPDIR": str(tmp_path)}).stdout
    assert re.findall(r"delivered ([\d,]+) points, and has ([\d,]+)", shown) == [("0", "200,000"), ("200,000", "0")]
    assert '"tags":{"id":"p1","site":"north"},"attributes":{"model":"KX-20"},"values":{"rpm":1200}}' in shown
    assert '{"device":"root.yard.mast","time":1700000000000,"values":{"wind":7.5}}' in shown
    assert "and 99,997 more rows" in shown and not list(tmp_path.iterdir())


def test_the_pipe_benchmark_reports_every_load_and_cleans_up(tmp_path):
    report = json.loads(
        run("bench", "pipe", "--round", "1ms", "--dir", tmp_path, "--json", program=SHUNT_RELEASE).stdout
    )
    assert [mode["pointsPerCpuSecond"] > 0 for load in report["loads"].values() for mode in load.values()] == [
        True
    ] * 10
    assert not list(tmp_path.iterdir())


def test_the_benchmark_checks_its_answers_and_reports_both_sizes():
    report = json.loads(run("bench", "routing", "--segments", 30000, "--json", program=SHUNT_RELEASE).stdout)
    assert [table["segments"] for table in report["tables"]] == [3000, 30000]
    assert all(value > 0 for table in report["tables"] for value in table.values())
    assert report["tables"][1]["bytesPerSegment"] < 200


def test_the_benchmark_refuses_a_table_too_small_to_measure():
    assert "--segments" in run("bench", "routing", "--segments", 10, expect=2).stderr
