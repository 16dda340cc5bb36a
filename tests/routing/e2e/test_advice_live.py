"""Advice and the console, on a cluster in a real ZooKeeper. The console runs in real Chromium."""

import contextlib
import json
import os
import select
import subprocess
import urllib.parse

import pytest
import znodes as z
from browser import chromium
from observer import DEADLINE_S, eventually, serve, start
from programs import ROOT, SHUNT, SHUNT_TSAN, run
from selenium.webdriver import Keys
from zookeeper import Relay, ZooKeeper

A, B, C = z.SERVERS
T = "t_OFFLINE"
SEGMENTS = ["s1", "s2", "s3"]
MARKUP = "<img src=x onerror=document.title=1>"


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper")) as started:
        yield started


@pytest.fixture
def make(zookeeper, request):
    return lambda znodes: zookeeper.cluster(f"/{request.node.name}", znodes)


@pytest.fixture(scope="module")
def one_browser():
    with chromium() as started:
        yield started


@pytest.fixture
def browser(one_browser):
    yield one_browser
    one_browser.open("about:blank")


def served_by(*servers):
    return z.assignment("EXTERNALVIEW", T, SEGMENTS, servers)


@contextlib.contextmanager
def started(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(list(map(str, command)), **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def await_line(stream, text):
    while True:
        line = select.select([stream], [], [], DEADLINE_S)[0] and stream.readline().decode()
        assert line, f"no line with {text!r}"
        if text in line:
            return line


def test_gaps_in_a_realtime_half_without_pruners(make):
    cluster = make(z.small() | z.table("t_REALTIME", {"r": 19009}) | z.config("t_REALTIME", routing={}))
    assert "Warning: Neither half serves" in run("explain", cluster.url, "t").stdout
    with serve(cluster.url) as daemon:
        assert "Gaps were not looked for" in daemon.ask("/api/v1/explain?table=t").text


# Waiting


def test_wait_ends_when_it_is_safe_or_at_the_time_out(make):
    cluster = make(z.small() | served_by(A))
    done = run("drain", cluster.url, A, "--wait", "--timeout", "300ms", expect=1)
    assert "gave up waiting" in done.stderr and done.stdout.startswith("Not safe: 3 segments")
    done = run("drain", cluster.url, B, "--wait-back", "--timeout", "0", expect=1)
    assert f"{B} serves 0 of its 3 segments" in done.stdout
    with started(SHUNT, "drain", cluster.url, A, "--wait", "--json") as waiting:
        await_line(waiting.stderr, "waiting until it is safe")
        cluster.put(served_by(A, B))
        assert waiting.wait(DEADLINE_S) == 0 and json.load(waiting.stdout)["safe"]


def test_the_rolling_restart_script(make, tmp_path):
    cluster = make(z.small())
    restart = tmp_path / "restart"
    restart.write_text('#!/bin/sh\necho "restart $*"\nread -r _\n')
    restart.chmod(0o755)
    path = {**os.environ, "PATH": f"{SHUNT.parent}:{os.environ['PATH']}"}
    with started(ROOT / "examples/rolling-restart", cluster.url, restart, stdin=subprocess.PIPE, env=path) as script:
        for wave, other in ([A, C], B), ([B], A):
            assert await_line(script.stdout, "restart Server").split()[1:] == wave
            cluster.put(served_by(other) | z.instances(wave, shutdownInProgress="true"))
            script.stdin.write(b"\n")
            await_line(script.stderr, "waiting until the servers are back")
            cluster.put(served_by(A, B))
            assert script.poll() is None
            cluster.put(z.instances(wave))
        assert script.wait(DEADLINE_S) == 0


# The console


def link(daemon, view, **parameters):
    return f"{daemon.url}/#/{view}?{urllib.parse.urlencode(parameters, doseq=True)}"


def test_the_console_follows_routes_and_drains(make, browser):
    cluster = make(z.small() | z.table("alpha_OFFLINE", {"a1": 19001}, [B, C]))
    with serve(cluster.url) as daemon:
        browser.open(daemon.url)
        browser.sees("live", "#freshness")
        eventually(lambda: browser.texts("#tables tbody a"), ["alpha_OFFLINE", T])
        browser.find("#search").send_keys("T_")
        eventually(lambda: browser.texts("#tables tbody a"), [T])
        assert browser.driver.current_url == link(daemon, "tables", table="T_")
        browser.press(Keys.BACKSPACE * 2)

        cluster.put(served_by(A))
        eventually(lambda: browser.texts("#tables tbody a"), [T, "alpha_OFFLINE"])
        browser.sees("at risk", "#tables")
        browser.check_layout("tables")
        browser.press(Keys.TAB)
        browser.press(Keys.ENTER)
        browser.sees(f"{B} is down", "#causes")
        browser.sees("up to 1 segment at a time")
        cluster.put(served_by())
        browser.sees("unavailable", "#health")
        cluster.put(served_by(A, B))
        browser.sees("Nothing holds a gauge down", "#causes")
        browser.sees("3 3 0% |", "tr")  # in its recent health
        browser.check_layout("table")

        browser.find("nav a[href='#/query']").send_keys(Keys.ENTER)
        browser.find("#sql").send_keys("SELECT * FROM t WHERE day > 19002 AND abs(day) > 1", Keys.CONTROL, Keys.ENTER)
        browser.sees("1 of 3 segments, on 1 server", "#route")
        browser.sees("inside the function abs", "#route")
        browser.check_layout("query")

        browser.find("nav a[href='#/servers']").click()
        browser.find(f"#map input[value='{A}']").send_keys(Keys.SPACE)
        browser.sees("Safe, but 3 segments", "#drain")
        cluster.put(served_by(A))
        browser.sees("Not safe: 3 segments", "#drain")
        browser.sees("✕ 3", "#map .cell")
        assert browser.driver.switch_to.active_element.get_attribute("value") == A
        browser.driver.refresh()
        browser.sees("Not safe: 3 segments", "#drain")
        browser.check_layout("servers")

        browser.find("nav a[href='#/plan']").click()
        browser.sees("s1 of t_OFFLINE is served by 1 of its 2 replicas")
        browser.check_layout("plan")
        assert browser.errors() == []


def test_names_are_text(browser, tmp_path):
    table, server = "<b>&#?%'t_OFFLINE", f"Server_{MARKUP}_1"
    znodes = z.instances([A, server]) | z.table(table, {MARKUP: 19001, "s2": 19002}, [A, server])
    znodes[f"EXTERNALVIEW/{table}"]["mapFields"][MARKUP][A] = "ERROR"
    with serve(z.write_directory(tmp_path, znodes)) as daemon:

        def shows(text, selector):
            browser.sees(text, selector)
            assert browser.texts("main img, main b b") == [] and browser.driver.title.endswith("shunt")

        browser.open(daemon.url)
        shows(table, "#tables")
        browser.find("#tables a").click()
        shows(f"{MARKUP} is ERROR on {A}", "#causes")
        browser.find("#causes a").click()
        shows(f"{MARKUP} ✓ available", "#segment")
        shows(server, "#segment td")
        browser.check_layout("segment")
        browser.find("main form a").click()
        shows(f"{table}: 2 of 2 segments", "#route")
        browser.driver.get(link(daemon, "servers", stop=server))
        shows(MARKUP, "#drain td")
        browser.driver.get(link(daemon, "plan"))
        shows(server, "td")
        assert browser.errors() == []


def test_a_stale_view_is_shown_and_never_safe(make, zookeeper, browser):
    cluster = make(z.small())
    with (
        Relay(zookeeper) as relay,
        serve(f"zk://{relay.address}{cluster.root}", "--zk-session-timeout", "2s") as daemon,
    ):
        browser.open(link(daemon, "servers", stop=C))
        browser.sees("✓ Safe", "#drain")
        relay.open = False
        browser.sees("Stale: this is the cluster as it was", "#banner")
        browser.sees("Cannot tell", "#drain")
        assert not daemon.ask(f"/api/v1/drain?server={C}").json["safe"]
        assert "Cannot tell" in daemon.ask(f"/api/v1/drain/safe?server={C}").json["error"]
        browser.check_layout("stale")
        relay.open = True
        browser.sees("✓ Safe", "#drain")
    browser.sees("the daemon has not answered", "#banner")
    browser.sees("Cannot tell", "#drain")


def test_the_console_asks_for_the_token(browser, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    with serve(z.write_directory(tmp_path / "cluster", z.small()), "--token-file", tmp_path / "token") as daemon:
        assert [daemon.ask(f"/console/data/{name}").status for name in ("tables", "map", "table")] == [401] * 3
        browser.open(daemon.url)
        browser.find("#token").send_keys("barley", Keys.ENTER)
        browser.sees("That token was refused")
        browser.find("#token").send_keys("sesame", Keys.ENTER)
        browser.sees(T, "#tables")


def test_the_page_gets_little_however_large_the_cluster(browser, tmp_path):
    servers = [f"Server_s{number:03}_1" for number in range(300)]
    znodes = z.instances(servers) | z.instances(servers[-1:], queriesDisabled="true")
    for number in range(3500):
        znodes |= z.table(f"t{number:04}_OFFLINE", {"s": 19001}, servers[number % 150 :: 150])
    with serve(z.write_history(tmp_path / "large.jsonl", z.puts(znodes))) as daemon:
        assert all(len(daemon.ask(f"/console/data/{name}").text) < 100_000 for name in ("tables", "map"))
        browser.open(daemon.url)
        browser.sees("The worst 200 of 3,500")
        assert browser.texts("#tables a")[0] == "t0149_OFFLINE"
        browser.driver.get(link(daemon, "servers"))
        browser.sees("200 of 300 servers")
        browser.sees(f"Not serving all their segments: {servers[-1]}.")
        assert browser.texts("#map tbody th")[-1] == servers[-1] and browser.errors() == []
        browser.check_layout("large")


def test_the_demo_goes_wrong_and_recovers(browser):
    with start("demo", "--serve", program=SHUNT_TSAN) as daemon:
        browser.open(link(daemon, "table", name="orders_OFFLINE"))
        browser.sees("Murmur on memberId, in 8 partitions")
        browser.sees("orders_OFFLINE_18089_18089_000 holds it")
        browser.sees("180 180 0%", "tr")
        browser.check_layout("demo")
        eventually(lambda: "Server 006 is back" in daemon.log(), True)
        eventually(lambda: daemon.ask("/api/v1/tables/clicks_OFFLINE").json["percentOfReplicas"], 100)
        assert browser.errors() == []
