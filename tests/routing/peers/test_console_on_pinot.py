"""The console in real Chromium, on the real cluster through its controller."""

import pathlib
import subprocess

import pytest
from browser import chromium
from observer import eventually, serve

NO_GRACE = ("--set", "pinot.broker.new.segment.expiration.seconds=0")  # the samples were just uploaded


@pytest.fixture(scope="module")
def console(pinot):
    with serve(f"http://{pinot.controller}", *NO_GRACE) as daemon, chromium() as browser:
        yield browser, daemon


def test_from_a_finding_to_its_segments_and_its_cure(pinot, console):
    browser, daemon = console
    (server,) = pinot.ask(pinot.controller, "/tables/catalog/idealstate")["OFFLINE"]["catalog_4"]
    instance = pinot.ask(pinot.controller, f"/instances/{server}")
    instance |= {"host": instance["hostName"], "type": "SERVER"}
    browser.open(daemon.url)
    browser.sees("Nothing is critical", "#findings")
    browser.sees("live", "#freshness")
    pinot.ask(pinot.controller, f"/instances/{server}", "PUT", instance | {"queriesDisabled": True})
    try:
        browser.sees(server, ".finding.bad h2")
        browser.check_layout("pinot-doctor")
        browser.click("catalog_OFFLINE", ".finding.bad a")
        browser.click("catalog_4", "#causes a")
        browser.sees("catalog_4 ✕ unavailable", "#segment")
        browser.check_layout("pinot-table")
        browser.click("Query", "main a")
        browser.sees("catalog_4", "#route .note")
        reached = int(browser.texts("#route .tiles dd")[0])
        query = {"sql": "SELECT COUNT(*) FROM catalog WHERE amount > 0"}
        eventually(lambda: pinot.ask(pinot.broker, "/query/sql", "POST", query)["numSegmentsQueried"], reached)

        browser.click("Doctor")
        browser.sees(server, ".finding.bad h2")
        subprocess.run(["sh", "-c", browser.texts(".finding.bad pre")[0]], check=True)
        browser.sees("Nothing is critical", "#findings")
    finally:
        pinot.ask(pinot.controller, f"/instances/{server}", "PUT", instance)
        eventually(lambda: pinot.query("SELECT COUNT(*) FROM catalog"), ([[60]], []))
    assert browser.errors() == []


def test_an_audit_of_the_brokers_own_log(pinot, console, tmp_path):
    browser, daemon = console
    lossy = "SELECT COUNT(*) FROM events WHERE NOT (ts > 1699660800000 AND country = 'DE')"
    logger = "/loggers/org.apache.pinot.broker.querylog.QueryLogger"
    log = pathlib.Path(pinot.dir, "broker.log")
    start = log.stat().st_size
    pinot.ask(pinot.broker, f"{logger}?level=INFO", "PUT")
    try:
        counted = pinot.query(lossy)[0][0][0]
        eventually(lambda: f"query={lossy}".encode() in log.read_bytes()[start:], True)
    finally:
        pinot.ask(pinot.broker, f"{logger}?level=WARN", "PUT")
    (tmp_path / "querylog.log").write_bytes(log.read_bytes()[start:])

    browser.open(f"{daemon.url}/#/audit")
    browser.find("#file").send_keys(str(tmp_path / "querylog.log"))
    browser.sees(lossy, "#losses")
    browser.check_layout("pinot-audit")
    (instead,) = browser.texts("#losses pre")
    matching = sum(not ((day, user) > (2, 0) and user % 3 == 0) for day in range(6) for user in range(100))
    assert counted < matching and pinot.query(f"SELECT COUNT(*) FROM events {instead}") == ([[matching]], [])
