"""Watching a gateway: the rows that it writes about itself, and its dashboard on a real Prometheus."""

import json
import re

import prometheus
import wire
from gateway import Gateway, create_pipe, file_pipe
from observer import eventually
from ports import dead_address
from programs import ROOT, run
from test_gateway_links import insert


def last_report(cloud, device):
    return next((row["values"] for row in reversed(cloud.rows("p")) if row["device"] == device), {})


def test_a_site_reports_a_failing_pipe_through_another(tmp_path):
    with dead_address() as dead, Gateway(tmp_path / "cloud", pipes=[file_pipe("p")]) as cloud:
        pipes = [
            f"CREATE PIPE `up-link` WITH SOURCE ('path'='root.plant.**') WITH SINK ('node-urls'='{dead}')",
            f"CREATE PIPE status WITH SOURCE ('path'='root.sites.**') WITH SINK ('node-urls'='{cloud.address}')",
        ]
        flags = ("--report-as", "root.sites.s7.gateway", "--report-every", "1s")
        with Gateway(tmp_path / "site", *flags, pipes=pipes) as site:
            insert(site, wire.tablet("root.plant.d", 0, 25))
            device = "root.sites.s7.gateway.pipes.`up-link`"
            eventually(lambda: last_report(cloud, device).get("backlog_age_seconds", 0) > 0, True)
            report = last_report(cloud, device)
            assert (report["state"], report["backlog_points"], report["delivered_points"]) == ("FAILING", 25, 0)
            assert dead in report["last_error"]
            assert last_report(cloud, "root.sites.s7.gateway.pipes.status")["state"] == "RUNNING"
            assert last_report(cloud, "root.sites.s7.gateway")["disk_limit_bytes"] == 4 << 30


def test_a_device_that_is_no_path_is_named_at_the_start(tmp_path):
    done = run("pipe", "--data", tmp_path, "--check", "--report-as", "sites.s7", expect=2)
    assert "--report-as" in done.stderr and "sites.s7" in done.stderr


def test_prometheus_fills_each_panel_of_the_dashboard(tmp_path):
    with dead_address() as dead, Gateway(tmp_path / "data", pipes=[create_pipe("up", {"node-urls": dead})]) as gateway:
        job = {"job_name": "any", "static_configs": [{"targets": [f"127.0.0.1:{gateway.port}"]}]}
        config = tmp_path / "prometheus.yml"
        config.write_text(json.dumps({"global": {"scrape_interval": "250ms"}, "scrape_configs": [job]}))
        with prometheus.running(config) as query:
            for panel in json.loads((ROOT / "deploy/pipe/grafana-dashboard.json").read_text())["panels"]:
                for target in panel["targets"]:
                    expression = re.sub(r"\$(instance|pipe)", ".*", target["expr"]).replace("$__rate_interval", "1m")
                    eventually(lambda e=expression: bool(query(e)) or e, True)
