"""/metrics and the files of deploy/, held to a real Prometheus."""

import json
import re
import shutil

import prometheus
import pytest
import znodes as z
from observer import eventually, serve
from programs import ROOT
from zookeeper import ZooKeeper

DEPLOY = ROOT / "deploy"
ODD = 'db.a-"b"\\\n{c}'


def labels(table, database="", kind="OFFLINE"):
    return f'{{database="{database}",table="{table}",tableType="{kind}"}}'


def troubled():
    """A table with one replica of two, a hybrid one, one with an odd name, and one that is stale."""
    znodes = z.small() | z.assignment("EXTERNALVIEW", "t_OFFLINE", ["s1", "s2"], z.SERVERS[:1])
    for name in ("h_OFFLINE", "h_REALTIME", "bad_OFFLINE", "db.u_OFFLINE"):
        znodes |= z.table(name, {"s1": 19001})
    return znodes | z.alive(znodes) | {"EXTERNALVIEW/bad_OFFLINE": b"{"}


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper")) as server:
        cluster = server.cluster("/Pinot", troubled())
        with serve(cluster.url, "--no-offsets", "--guard", tmp_path_factory.mktemp("guard") / "state") as daemon:
            yield cluster, daemon


def test_the_gauges_have_pinots_names_and_labels(live):
    metrics = live[1].metrics()
    names = ("percentOfReplicas", "segmentsAtMinPercentOfReplicas", "segmentsWithoutRedundancy", "unavailableSegments")
    assert [metrics[f"pinot_broker_{name}_Value{labels('t')}"] for name in names] == [0, 1, 3, 1]
    assert [metrics[f"pinot_broker_{name}_Value{labels('db.u', 'db')}"] for name in names] == [100, 1, 0, 0]
    differences = {series: value for series, value in metrics.items() if "timeBoundaryDifference" in series}
    assert differences == {f"pinot_broker_timeBoundaryDifference_Value{labels('h')}": z.DAY_MS}
    assert metrics['shunt_table_stale{database="",table="bad",table_type="OFFLINE"}'] == 1
    assert metrics['shunt_update_seconds_count{stage="apply"}'] >= 1 and metrics["shunt_parsed_bytes_total"] > 0


def test_a_disabled_table_has_none_of_pinots_series(live):
    cluster, daemon = live
    for enabled, count in (("false", 0), ("true", 4)):
        cluster.put(z.assignment("IDEALSTATES", "db.u_OFFLINE", ["s1"], HELIX_ENABLED=enabled))
        eventually(lambda: sum('table="db.u",tableType' in series for series in daemon.metrics()), count)
        assert daemon.metrics()['shunt_table_disabled{database="db",table="db.u",table_type="OFFLINE"}'] == (count == 0)


def test_promtool_accepts_the_metrics(live, tmp_path):
    history = z.write_history(tmp_path / "odd.jsonl", z.puts(z.instances() | z.table(f"{ODD}_OFFLINE", {"s1": 1})))
    with serve(history) as odd:
        assert r'table="db.a-\"b\"\\\n{c}"' in odd.ask("/metrics").text
        for daemon in (live[1], odd):
            done = prometheus.promtool("check", "metrics", input=daemon.ask("/metrics?names=shunt").text)
            assert (done.returncode, done.stderr) == (0, "")
            # Pinot's names parse, but are not in the style that Prometheus advises.
            remarks = prometheus.promtool("check", "metrics", input=daemon.ask("/metrics").text).stderr.splitlines()
            assert remarks and all(re.fullmatch(r"pinot_broker_\w+ .* not 'camelCase'", line) for line in remarks)
        assert odd.ask("/metrics?names=other").status == 400


@pytest.mark.parametrize("rules", sorted(DEPLOY.glob("*/*-rules.yml")), ids=lambda path: path.name)
def test_every_alert_passes_its_tests(rules):
    tests = rules.with_suffix(".test.yml")
    done = prometheus.promtool("test", "rules", tests)
    assert done.returncode == 0, done.stdout + done.stderr
    assert set(re.findall(r"alert: (\w+)", rules.read_text())) == set(
        re.findall(r"alertname: (\w+)", tests.read_text())
    )


def test_every_metric_is_documented_and_every_alert_uses_a_real_one(live):
    text = live[1].ask("/metrics").text + live[1].ask("/metrics?names=shunt").text
    families = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    name = r"\b(?:shunt|pinot_broker)_\w+"
    assert families <= set(re.findall(name, (ROOT / "docs/routing/serve.md").read_text()))
    assert set(re.findall(name, (DEPLOY / "routing/routing-rules.yml").read_text())) <= families


def test_prometheus_scrapes_the_gauges_and_fills_the_dashboard(live, tmp_path):
    config = shutil.copytree(DEPLOY / "routing", tmp_path / "prometheus") / "prometheus.yml"
    ours, replaced = re.subn(r"127\.0\.0\.1:\d+", f"127.0.0.1:{live[1].port}", config.read_text())
    assert replaced == 1
    config.write_text("global: {scrape_interval: 250ms, evaluation_interval: 250ms}\n" + ours)
    with prometheus.running(config) as query:

        def values(expression):
            return [sample["value"][1] for sample in query(expression) or ()]

        eventually(lambda: values('pinot_broker_unavailableSegments_Value{table="t",tableType="OFFLINE"}'), ["1"])
        eventually(lambda: values('ALERTS{alertname="PinotSegmentsUnavailable",table="t"}'), ["1"])
        for panel in json.loads((DEPLOY / "routing/grafana-dashboard.json").read_text())["panels"]:
            for target in panel["targets"]:
                expression = re.sub(r"\$(instance|table)", ".*", target["expr"]).replace("$__rate_interval", "1m")
                eventually(lambda e=expression: values(e) != [] or e, True)
