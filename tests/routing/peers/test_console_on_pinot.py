"""The console in real Chromium, on the real cluster through its controller."""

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
