"""The console in real Chromium, on saved clusters and on clusters in a real ZooKeeper."""

import datetime
import gzip
import json
import urllib.parse

import pytest
import znodes as z
from browser import NARROW, WIDE, chromium
from observer import eventually, serve, start
from programs import SHUNT_TSAN
from selenium.webdriver import Keys
from zookeeper import Relay

A, B, C = z.SERVERS
T = "t_OFFLINE"
SEGMENTS = ["s1", "s2", "s3"]
MARKUP = "<img src=x onerror=document.title=1>"


@pytest.fixture(scope="module")
def one_browser():
    with chromium() as started:
        yield started


@pytest.fixture
def browser(one_browser):
    yield one_browser
    one_browser.open("about:blank")
    one_browser.resize(WIDE)


def served_by(*servers):
    return z.assignment("EXTERNALVIEW", T, SEGMENTS, servers)


def link(daemon, view, **parameters):
    return f"{daemon.url}/#/{view}?{urllib.parse.urlencode(parameters, doseq=True)}"


def test_the_console_follows_routes_and_drains(make, browser):
    cluster = make(z.small() | z.table("alpha_OFFLINE", {"a1": 19001}, [B, C]))
    with serve(cluster.url) as daemon:
        browser.open(link(daemon, "tables"))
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
        browser.sees("reaches 1 of 3 segments, on 1 server", "#route")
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

        browser.open(link(daemon, "tables"))
        shows(table, "#tables")
        browser.find("#tables a").click()
        shows(f"{MARKUP} is ERROR on {A}", "#causes")
        browser.find("#causes a").click()
        shows(f"{MARKUP} ✓ available", "#segment")
        shows(server, "#segment td")
        browser.check_layout("segment")
        browser.find("main form a").click()
        shows(f"{table}: reaches 2 of 2 segments", "#route")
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


def test_the_token_is_asked_for_once(browser, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    with serve(z.write_directory(tmp_path / "cluster", z.small()), "--token-file", tmp_path / "token") as daemon:
        names = ("tables", "map", "table", "segments")
        assert [daemon.ask(f"/console/data/{name}").status for name in names] == [401] * 4
        browser.open(link(daemon, "tables"))
        for bad, says in (("barley", "That token was refused"), ("x" * 70_000, "too long"), ("sésame", "only ASCII")):
            browser.fill("#token", bad)
            browser.press(Keys.ENTER)
            browser.sees(says, "form [role=alert]")
            assert browser.texts("#freshness") == ["– locked"]
        browser.driver.refresh()
        browser.find("#token").send_keys("sesame", Keys.ENTER)
        browser.sees(T, "#tables")
        browser.sees("saved copy", "#freshness")

        first = browser.driver.current_window_handle
        browser.driver.switch_to.new_window("tab")
        browser.driver.get(link(daemon, "tables"))
        browser.sees(T, "#tables")
        browser.find("#sign-out").click()
        browser.find("#token")
        browser.driver.close()
        browser.driver.switch_to.window(first)
        browser.find("#token").send_keys("sesame", Keys.ENTER)
        browser.sees(T, "#tables")

        browser.driver.execute_script("localStorage.setItem(localStorage.key(0), 'changed since')")
        browser.sees("The saved token was refused")
        assert browser.texts("#freshness") == ["– locked"]


def test_the_page_gets_little_however_large_the_cluster(browser, tmp_path):
    servers = [f"Server_s{number:03}_1" for number in range(300)]
    znodes = z.instances(servers) | z.instances(servers[-1:], queriesDisabled="true")
    for number in range(3500):
        znodes |= z.table(f"t{number:04}_OFFLINE", {"s": 19001}, servers[number % 150 :: 150])
    with serve(z.write_history(tmp_path / "large.jsonl", z.puts(znodes))) as daemon:
        assert all(len(daemon.ask(f"/console/data/{name}").text) < 100_000 for name in ("tables", "map"))
        browser.open(link(daemon, "tables"))
        browser.sees("tables 1–200 of 3,500")
        assert browser.texts("#tables a")[0] == "t0149_OFFLINE"
        browser.click("Next ›")
        browser.sees("tables 201–400 of 3,500")
        browser.driver.get(link(daemon, "servers"))
        browser.sees("servers 1–200 of 300")
        browser.sees(f"{servers[-1]} has queriesDisabled set", "#troubles")
        assert browser.texts("#map tbody th")[-1] == servers[-1] and browser.errors() == []
        browser.check_layout("large")
        seen = browser.texts("#map tbody th")
        browser.click("Next ›", "[name=servers]")
        browser.sees("servers 201–300 of 300")
        assert sorted(seen + browser.texts("#map tbody th")) == servers
        browser.click("Next ›", "[name=tables]")
        browser.sees("tables 25–48 of 3,500")
        browser.driver.get(link(daemon, "servers", stop=servers[:150]))
        browser.click("and 147 more")
        browser.sees(servers[149], "#drain")
        browser.click("Next ›", "#drain button")
        browser.sees("Tables 21–40 of 3,500", "#drain")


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


def listed(browser):
    browser.find("#segments li")
    return browser.texts("#segments li")


def half_served():
    """Twelve segments of a day each. A is down, and it alone had every third."""
    days = {f"s{day:02}": 19000 + day for day in range(12)}
    znodes = z.instances() | z.table(T, days, [A, B])
    for name in list(days)[::3]:
        del znodes[f"IDEALSTATES/{T}"]["mapFields"][name][B]
    view = {name: {B: "ONLINE"} for name in days if B in znodes[f"IDEALSTATES/{T}"]["mapFields"][name]}
    return znodes | {f"EXTERNALVIEW/{T}": z.record(T, maps=view)}


def test_each_count_of_a_query_opens(browser, tmp_path):
    with serve(z.write_directory(tmp_path, half_served())) as daemon:
        query = link(daemon, "query", sql="SELECT * FROM t WHERE day >= 19002")
        reached = ["s02", "s04", "s05", "s07", "s08", "s10", "s11"]
        browser.open(query)
        browser.sees("reaches 7 of 12 segments, on 1 server", "#route h2")
        assert browser.texts("#route .tiles div") == ["Reached 7", "Pruned 2", "Unavailable 3", "In the table 12"]
        browser.sees("Pruned: s00, s01", "#route")
        browser.check_layout("query-counts")
        for text, selector, names in (
            ("7", ".tiles a", reached),
            ("and 2 more", "a", reached),
            ("2", ".tiles a", ["s00", "s01"]),
            ("3", ".tiles a", ["s03", "s06", "s09"]),
            ("12", ".tiles a", [f"s{day:02}" for day in range(12)]),
            ("2", "[data-label=Removed] a", ["s00", "s01"]),
            ("10", "[data-label=Left] a", [f"s{day:02}" for day in range(2, 12)]),
            ("7", "[data-label=Segments] a", reached),
        ):
            browser.driver.get(query)
            browser.click(text, selector)
            assert listed(browser) == names, selector
        browser.check_layout("segments")
        browser.click("s04")
        browser.sees(f"In this query: It goes to {B}", "#segment")
        browser.check_layout("query-why")
        for name, says in (("s01", "The time pruner removes it"), ("s03", "but it is unavailable"), ("s4", "s04")):
            browser.fill("#search", name)
            browser.press(Keys.ENTER)
            browser.sees(says, "main > .stack:not(#route)")
        browser.sees("reaches 7 of 12", "#route")

        join = "SELECT * FROM t a JOIN t b ON a.day > b.day WHERE a.day = 19004 AND b.day = 19001"
        browser.driver.get(link(daemon, "query", sql=join))
        browser.sees("Reached: s01", "#route")
        browser.click("1", "#route section:nth-of-type(2) .tiles a")
        assert listed(browser) == ["s01"]


def test_a_cause_names_its_unavailable_segments(browser, tmp_path):
    lost = ["s00", "s03", "s06", "s09"]
    with serve(z.write_directory(tmp_path, half_served())) as daemon:
        browser.open(link(daemon, "table", name=T))
        browser.sees(f"{A} is down", "#causes")
        assert browser.texts("#causes a[href*='segment=']") == lost
        browser.check_layout("cause")
        browser.click("4", "#causes a")
        assert listed(browser) == lost
        browser.click("s06")
        browser.sees("s06 ✕ unavailable", "#segment")
        browser.click("12", "#causes a")
        assert len(listed(browser)) == 12

        browser.driver.get(link(daemon, "servers", stop=B))
        browser.click("and 7 more")
        assert listed(browser) == sorted({f"s{day:02}" for day in range(12)} - set(lost))


def test_every_partition_and_segment_can_be_seen(browser, tmp_path):
    servers = [f"Server_s{number:02}_1" for number in range(30)]
    homes = {f"p{n}": servers[n : n + 1] if n < 20 else servers[20:] for n in (*range(20), *range(1100, 1330))}
    function = {"functionName": "Modulo", "numPartitions": 2000}
    znodes = z.instances(servers) | z.table(T, {})
    znodes |= z.config(T, tableIndexConfig={"segmentPartitionConfig": {"columnPartitionMap": {"k": function}}})
    for name in homes:
        held = json.dumps({"columnPartitionMap": {"k": function | {"partitions": [int(name[1:])]}}})
        znodes |= z.metadata(T, name, 19000, **{"segment.partition.metadata": held})
    for folder in ("IDEALSTATES", "EXTERNALVIEW"):
        znodes[f"{folder}/{T}"]["mapFields"] = {name: dict.fromkeys(home, "ONLINE") for name, home in homes.items()}
    with serve(z.write_history(tmp_path / "cluster.jsonl", z.puts(znodes))) as daemon:
        browser.open(link(daemon, "table", name=T))
        browser.sees("Rows 1–12 of 21")
        seen = browser.texts("[data-label=Partitions] a")
        browser.click("Next ›")
        browser.click("and 222 more")
        browser.click("and 2 more")
        browser.sees(servers[-1], "td")
        assert sorted(f"p{n}" for n in seen + browser.texts("[data-label=Partitions] a")) == sorted(homes)
        browser.check_layout("partitions")
        browser.click("1329")
        assert listed(browser) == ["p1329"]

        browser.driver.back()
        browser.click("250", ".tiles a")
        seen = listed(browser)
        browser.click("Next ›")
        browser.sees("Segments 201–250 of 250")
        assert seen + listed(browser) == sorted(homes)
        browser.find("#search").send_keys("P132")
        browser.sees("10 of 250 segments")
        assert listed(browser) == [f"p{n}" for n in range(1320, 1330)] and browser.errors() == []


def test_a_deleted_table_is_not_healthy(make, browser):
    cluster = make(z.small())
    with serve(cluster.url) as daemon:
        browser.open(link(daemon, "table", name=T))
        browser.sees("healthy", "#health")
        cluster.delete(f"{folder}/{T}" for folder in ("EXTERNALVIEW", "IDEALSTATES", "PROPERTYSTORE/CONFIGS/TABLE"))
        browser.sees("there is no table", ".note")
        assert "healthy" not in browser.texts("main")[0]


def test_segments_without_times_are_told_apart(browser, tmp_path):
    znodes = z.small() | z.stream("t_REALTIME", {"t__0__0__x": "CONSUMING"})
    del znodes[f"PROPERTYSTORE/SEGMENTS/{T}/s1"]
    znodes[f"PROPERTYSTORE/SEGMENTS/{T}/s2"] = z.record("s2")
    with serve(z.write_directory(tmp_path, znodes)) as daemon:
        browser.open(link(daemon, "table", name=T))
        browser.sees("1 segment with no time range; 1 segment whose metadata was not read")
        browser.sees("t_REALTIME · 1 segment consuming |", "p")


def test_times_are_in_utc_wherever_the_browser_is(browser, tmp_path):
    began = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
    with serve(z.write_directory(tmp_path, z.small())) as daemon:
        browser.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "America/Los_Angeles"})
        browser.open(link(daemon, "table", name=T))
        browser.sees("2022-01-09 2022-01-11 UTC", ".axis")
        since = browser.find("[data-label='Since (UTC)']").text
        assert began <= datetime.datetime.fromisoformat(f"{since}Z") <= datetime.datetime.now(datetime.UTC)


def test_a_phone_shows_what_matters(browser, tmp_path):
    table = "a_table_with_a_name_as_long_as_real_ones_are_OFFLINE"
    znodes = half_served() | z.table(table, {"s": 19001}) | z.instances([C], shutdownInProgress="true")
    znodes |= z.instances([f"Server_more{number}_1" for number in range(30)])
    with serve(z.write_directory(tmp_path, znodes)) as daemon:
        browser.open(link(daemon, "tables"))
        browser.resize(NARROW)
        browser.sees(table, "#tables")
        assert browser.cut_off("#tables td") == []
        browser.check_layout("phone-tables")
        browser.resize(NARROW)
        browser.driver.get(link(daemon, "servers"))
        browser.find(f"#map input[value='{B}']").click()
        browser.sees("Not safe", "#drain .note")
        assert browser.cut_off("#drain .note", vertically=True) == [] and browser.cut_off("#drain td") == []
        browser.sees(f"{C} is shutting down", "#troubles")
        browser.check_layout("phone-servers")


def test_the_focus_stays_on_its_table(make, browser):
    cluster = make(z.small() | z.table("alpha_OFFLINE", {"a1": 19001}, [B, C]))
    with serve(cluster.url) as daemon:
        browser.open(link(daemon, "tables"))
        browser.find("#tables a").send_keys(Keys.SHIFT)
        cluster.put(served_by(A))
        eventually(lambda: browser.texts("#tables tbody a"), [T, "alpha_OFFLINE"])
        assert browser.texts(":focus") == ["alpha_OFFLINE"]
        cluster.delete(f"{folder}/alpha_OFFLINE" for folder in ("IDEALSTATES", "PROPERTYSTORE/CONFIGS/TABLE"))
        eventually(lambda: browser.texts("#tables tbody a"), [T])
        assert browser.texts("a:focus") == []


def test_options_and_errors_are_in_the_users_words(browser, tmp_path):
    znodes = z.instances([A]) | z.table(T, {"s1": 19001}, [A])
    with serve(z.write_directory(tmp_path / "one", znodes)) as daemon:
        browser.open(link(daemon, "plan", ignoreSingleReplica="false"))
        browser.sees("tick “Ignore single replicas”", "#empty")
        assert not browser.find("[type=checkbox]").is_selected()
        browser.check_layout("empty-plan")
        browser.find("[type=checkbox]").click()
        browser.sees("Wave 1: 1 server")
        for view, bad in (("plan", "-1"), ("plan", "9" * 12), ("servers", "two"), ("servers", "0")):
            browser.open(link(daemon, view, stop=A, minReplicas=bad))
            browser.sees("“Replicas to keep” must be a whole number", ".note")
        browser.open(link(daemon, "query", sql="SELECT * FROM t", requestId="1.5"))
        browser.sees("“Request id” must be a whole number", ".note")
        browser.open(link(daemon, "query", sql="SELECT * FROM t"))
        browser.sees("reaches 1 of 1")
    browser.click("Route")
    browser.sees("The daemon does not answer.", "#route")
    with serve(z.write_history(tmp_path / "none.jsonl", z.puts(z.config(T)))) as daemon:
        browser.open(link(daemon, "plan"))
        browser.sees("The cluster has no servers")


# The doctor


def test_the_console_opens_on_the_doctor(make, browser):
    znodes = z.small()
    for number in range(7):
        znodes |= z.table(f"u{number}_OFFLINE", {"s": 19001})
    cluster = make(znodes | z.alive(znodes))
    with serve(cluster.url) as daemon:
        browser.open(daemon.url)
        browser.sees("Nothing is wrong", "#findings")
        assert browser.texts("nav [aria-current]") == ["Doctor"]

        cluster.delete([f"LIVEINSTANCES/{A}", "LIVEINSTANCES/Broker_a_1"])
        browser.sees(f"server-down: {A}", ".finding h2")
        browser.sees("critical broker-down: Broker_a_1", ".finding")
        findings = daemon.ask("/api/v1/doctor").json["findings"]
        assert browser.texts(".finding pre") == [each["action"] for each in findings]
        assert "Nothing is" not in browser.texts("#findings")[0]
        browser.check_layout("doctor")

        browser.find("#search").send_keys("server-")
        eventually(lambda: browser.texts(".finding h2"), [f"server-down: {A}"])
        browser.find("[name=copy]").click()
        selected = browser.driver.execute_script("return String(getSelection())")
        assert selected.strip() == findings[1]["action"]
        browser.click("and 3 more")
        browser.click("u6_OFFLINE")
        browser.sees("u6_OFFLINE", "h1")
        browser.sees(f"server-down: {A}", ".finding h2")
        browser.driver.back()
        browser.click(A)
        browser.sees(f"{A} has no session", "#troubles")

        browser.click("Doctor")
        cluster.put(z.sessions([A, "Broker_a_1"], "2"))
        browser.sees("Nothing is wrong", "#findings")
        assert browser.errors() == []
    browser.sees("Cannot tell", "#findings")


def test_a_finding_names_all_its_instances(browser, tmp_path):
    older = [f"Server_old{number}_1" for number in range(7)]
    znodes = z.small() | z.instances(older, pinotVersion="1.4.0") | z.instances([A], pinotVersion="1.5.1")
    with serve(z.write_directory(tmp_path, znodes)) as daemon:
        browser.open(daemon.url)
        browser.click("and 2 more")
        browser.sees(", ".join(older), ".finding")


# The audit

LOSSY = "SELECT * FROM t WHERE NOT (day > 19001 AND abs(day) = 7)"


def logged(*queries):
    prefix = "2024/01/31 12:00:00.000 INFO [QueryLogger] [worker-1]"
    return "".join(f"{prefix} requestId={n},table=t,timeMs=1,query={sql}\n" for n, sql in enumerate(queries))


def test_an_audit_of_a_pasted_log(browser, tmp_path):
    znodes = z.small() | z.table("u_OFFLINE", {"u1": 19001, "u2": 19002}) | z.config("u_OFFLINE", routing={})
    unpruned = [f"SELECT * FROM u WHERE day = {day}" for day in (19001, 19002)]
    with serve(z.write_directory(tmp_path, znodes)) as daemon:
        browser.open(link(daemon, "audit"))
        browser.click("Audit", "button")
        browser.sees("There is nothing to audit", "#audit")
        browser.fill("#log", logged(LOSSY, *unpruned, "SELECT * FROM t", f"SELECT '{MARKUP}' FROM"))
        browser.press(Keys.ENTER)
        browser.click("Audit", "button")
        browser.sees("Queries 4 Shapes 3 Queries that lose rows 1 Could not be read 1", "#audit .tiles")
        browser.sees("from 2024-01-31 12:00:00 to 2024-01-31 12:00:00 UTC", "#audit")
        browser.sees('"segmentPrunerTypes":["time"]', "#suggestions pre")
        assert browser.texts("#shapes [data-label=Segments]") == ["4", "3", "1"]
        browser.click("Show them")
        browser.sees(MARKUP, "td code")
        assert browser.texts("main img") == []
        browser.check_layout("audit")

        browser.click(LOSSY, "#losses a")
        browser.sees("This query loses rows", "#loss")
        browser.sees("Left out: s2, s3", "#loss")
        browser.check_layout("query-loss")
        browser.driver.get(link(daemon, "segments", table=T, list="leftOut", sql=LOSSY))
        assert listed(browser) == ["s2", "s3"]
        browser.click("Audit")
        browser.sees(LOSSY, "#losses")
        assert LOSSY in browser.find("#log").get_property("value") and browser.errors() == []


def test_an_audit_of_a_chosen_file(browser, tmp_path):
    long = logged(*(f"SELECT day AS c{n % 12} FROM t WHERE day = {19001 if n % 12 else 1}" for n in range(3000)))
    long += logged(*["SELECT day AS c0 FROM t WHERE day = 1"] * 250)
    files = {
        "longer than a request.log": (long.encode(), "Queries 3,250 Shapes 12"),
        "packed.log.gz": (gzip.compress(logged(LOSSY).encode()), "Queries 1 Shapes 1"),
        "from powershell.sql": ("SELECT * FROM t;\r\nSELECT day FROM t;\r\n".encode("utf-16"), "Queries 2 Shapes 2"),
        "too long.log.gz": (gzip.compress(long.encode(), 0), "The command “shunt audit” reads one of any size"),
        "empty.log": (b"", "There is nothing to audit"),
    }
    with serve(z.write_directory(tmp_path / "cluster", z.small()), "--max-body-bytes", 100_000) as daemon:
        browser.open(link(daemon, "audit"))
        for name, (content, says) in files.items():
            (tmp_path / name).write_bytes(content)
            browser.find("#file").send_keys(str(tmp_path / name))
            browser.sees(says, "#audit")
            if name.startswith("longer"):
                browser.click("Next ›", "#shapes button")
                browser.sees("Shapes 11–12 of 12")
                assert browser.texts("#shapes [data-label=Queries]") == ["250", "500"]
                browser.find("#order").send_keys("count")
                eventually(lambda: browser.texts("#shapes [data-label=Queries]")[0], "500")
