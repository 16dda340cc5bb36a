"""The gateway's status page, in Chromium."""

import re

from browser import chromium
from gateway import Gateway, create_pipe, file_pipe
from ports import dead_address
from programs import ROOT

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_page_follows_the_gateway(tmp_path):
    with Gateway(tmp_path, "--disk-limit", "64MiB") as gateway, dead_address() as dead, chromium() as page:
        page.open(gateway.url)
        page.sees("No pipes yet")
        page.sees("of 64 MiB (0%)", "#disk")

        gateway.sql(file_pipe("archive", {"path": "root.plant.**"}))
        page.sees("Healthy", "#health")
        gateway.sql(
            create_pipe(f"`uplink {MARKUP}`", {"node-urls": dead, "password": "hunter2"}, {"path": "root.plant.**"})
        )
        gateway.sql(
            "INSERT INTO root.plant.d1(time, a, b) VALUES " + ",".join(f"({time}, 1, 2)" for time in range(1500))
        )
        gateway.sql(f"INSERT INTO root.`{MARKUP}`(time, a) VALUES (1, 1)")
        page.sees("1 pipe failing", "#health")
        page.sees("Backlog points 3,000", ".pipe")
        page.sees("Backlog points 0 Backlog size 0 B Backlog age – Points done 3,000", ".pipe")
        page.sees(f"root.`{MARKUP}`", ".note")
        failing, healthy = page.texts(".pipe")
        assert failing.startswith(f"uplink {MARKUP} ✕ Failing") and healthy.startswith(
            "archive ✓ Running Points a second"
        )
        assert re.search(rf"Backlog size [\d.]+ KiB Backlog age \d+ s .* Last error, \d+ s ago: {dead}", failing)
        assert "hunter2" not in page.texts("body")[0] and page.texts("main img") == []
        page.check_layout("gateway")

        status = gateway.ask("/api/status").json
        manual = (ROOT / "docs/pipe/status-page.md").read_text()
        assert [name for name in [*status, *status["pipes"][1]] if f"`{name}`" not in manual] == []

        gateway.sql(f"DROP PIPE `uplink {MARKUP}` FORCE")
        gateway.sql("STOP PIPE archive")
        page.sees("1 pipe stopped", "#health")
        page.sees("Stopped", ".pipe")
        assert page.errors() == []

        gateway.stop()
        page.sees("The gateway does not answer. These figures are from", "#banner")
        page.sees("Unknown", "#health")
