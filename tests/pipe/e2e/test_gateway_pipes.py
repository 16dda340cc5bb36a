"""Pipe statements, history, and the counts that must add up."""

import re
import socket
import time

import pytest
import wire
from gateway import Gateway, create_pipe, file_pipe, points, read_rows, series
from observer import eventually
from ports import dead_address
from programs import run

LISTENERS = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
NOWHERE = {"sink": "do-nothing-sink"}


def insert(gateway, device, first_time, rows, columns=1):
    with wire.Connection(gateway.rpc_port) as client:
        assert client.call(wire.tablet(device, first_time, rows, columns)) == 200, client.message


def backlog(gateway, name):
    return gateway.pipe(name)["RemainingEventCount"]


def test_rows_are_kept_for_the_first_pipe_and_what_it_leaves_is_counted(tmp_path):
    with Gateway(tmp_path, "--retain", "0") as gateway:
        insert(gateway, "root.a.d", 0, 10, 2)
        insert(gateway, "root.b.d", 0, 5)
        gateway.kill()
    with Gateway(tmp_path, "--retain", "0") as gateway:
        assert gateway.sql("SHOW PIPES") == {"rows": [], "message": "25 points are kept for the first pipe."}
        said = gateway.sql(file_pipe("p", {"path": "root.a.**"}))["message"]
        assert re.search(r"journal still holds: \d+ bytes, received since 20\d\d-", said)
        assert len(points(gateway.rows("p"))) == 20
        eventually(lambda: gateway.count("unwanted_points_total"), 5)
        insert(gateway, "root.mistyped.d", 0, 3)
        assert (
            gateway.sql("SHOW PIPES")["message"] == "8 points were wanted by no pipe, most lately from root.mistyped.d."
        )
        assert "no pipe wants some points of root.mistyped.d" in gateway.log()


def test_history_and_realtime_can_be_chosen_apart(tmp_path):
    with Gateway(tmp_path, pipes=[create_pipe("first", NOWHERE)]) as gateway:
        insert(gateway, "root.a.d", 0, 10)
        gateway.drain("first")
        sources = {
            "both": {},
            "live": {"history.enable": "false"},
            "past": {"mode": "snapshot", "history.start-time": 7},
            "range": {"start-time": 8, "end-time": "1970-01-01T00:00:00.011Z"},
        }
        for name, source in sources.items():
            gateway.sql(file_pipe(name, source))
        insert(gateway, "root.a.d", 10, 10)
        got = {name: series(gateway.rows(name), "root.a.d") for name in sources}
        assert got == {"both": [*range(20)], "live": [*range(10, 20)], "past": [7, 8, 9], "range": [8, 9, 10, 11]}
        assert {name: gateway.count("delivered_points_total", name) for name in sources} == {
            name: len(times) for name, times in got.items()
        }
        assert gateway.pipe("past")["State"] == "FINISHED"


def test_a_stopped_pipe_keeps_its_true_backlog_across_a_restart_and_a_new_source(tmp_path):
    pipes = [file_pipe("p", {"path": "root.a.*.s0"})]
    with Gateway(tmp_path, pipes=pipes) as gateway:
        insert(gateway, "root.a.d", 0, 10, 3)
        gateway.drain("p")
        gateway.sql("STOP PIPE p")
        insert(gateway, "root.a.d", 10, 10, 3)
        insert(gateway, "root.b.d", 10, 10, 3)
        assert backlog(gateway, "p") == "10"
        gateway.kill()
    with Gateway(tmp_path, pipes=pipes) as gateway:
        assert (gateway.pipe("p")["State"], backlog(gateway, "p")) == ("STOPPED", "10")
        assert gateway.count("backlog_age_seconds", "p") > 0
        gateway.sql("ALTER PIPE p MODIFY SOURCE ('source.path'='root.**')")
        eventually(lambda: backlog(gateway, "p"), "60")
        assert gateway.pipe("p")["State"] == "STOPPED"
        gateway.sql("START PIPE p")
        assert len(gateway.rows("p")) == 30
        assert gateway.pipe("p")["DeliveredPoints"] == "70"
        gateway.sql("DROP PIPE p")
    with Gateway(tmp_path) as gateway:
        assert gateway.sql("SHOW PIPES")["rows"] == []


def test_a_pipe_made_while_its_target_is_down_says_why_and_can_be_pointed_elsewhere(tmp_path):
    with Gateway(tmp_path) as gateway, dead_address() as dead:
        gateway.sql(create_pipe("p", {"node-urls": dead}))
        insert(gateway, "root.a.d", 0, 10)
        eventually(lambda: gateway.count("failing", "p"), 1)
        row = gateway.pipe("p")
        assert f"{dead}: Connection refused" in row["ExceptionMessage"] and row["RemainingEventCount"] == "10"
        assert f'error="{dead}: Connection refused"' in gateway.ask("/metrics").text
        gateway.sql("ALTER PIPE p REPLACE SINK ('sink'='file-sink', 'sink.path'='p.jsonl')")
        assert series(gateway.rows("p"), "root.a.d") == [*range(10)]
        assert "ID  " in run("sql", gateway.address, "show pipes;").stdout


def test_a_pipe_that_waits_on_a_silent_target_stops_at_once(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent, Gateway(tmp_path) as gateway:
        gateway.sql(create_pipe("p", {"ip": "127.0.0.1", "port": silent.getsockname()[1]}))
        with silent.accept()[0]:
            run("sql", gateway.address, "STOP PIPE p", timeout=30)
            assert gateway.pipe("p")["ExceptionMessage"] == ""


def test_a_clean_stop_delivers_what_waits_and_a_restart_repeats_nothing(tmp_path):
    pipes = [file_pipe("p", **{"batch.max-delay-seconds": 3600})]
    for first in (0, 10):
        with Gateway(tmp_path, pipes=pipes) as gateway:
            insert(gateway, "root.a.d", first, 10)
            assert backlog(gateway, "p") == "10"
    assert series(read_rows(tmp_path / "files/p.jsonl"), "root.a.d") == [*range(20)]


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("pipes") / "data", pipes=[file_pipe("p")]) as gateway:
        (gateway.data / "files/link").symlink_to(gateway.data.parent)
        yield gateway


@pytest.mark.parametrize(
    ("statement", "says"),
    [
        (file_pipe("p"), "exists already (1107)"),
        ("DROP PIPE q", "there is no pipe q; see SHOW PIPES (1806)"),
        ("ALTER PIPE q MODIFY SINK ()", "there is no pipe q"),
        (file_pipe("q", {"pth": "root.**"}), "no attribute 'pth'; did you mean 'path'?"),
        (file_pipe("q", {"path": "root.a*b"}), "wildcard where none may stand"),
        (file_pipe("q", {"start-time": 2, "end-time": 1}), "is after"),
        (create_pipe("q", {"sink": "opc-ua-sink"}), "is not supported; there are iotdb-thrift-sink"),
        (file_pipe("q", **{"sink.path": "./p.jsonl"}), "another pipe writes to this file"),
        (file_pipe("q", **{"sink.path": "../state.0"}), "must lie below"),
        (file_pipe("q", **{"sink.path": "{outside}/x"}), "must lie below"),
        (file_pipe("q", **{"sink.path": "link/x"}), "links are not followed"),
        ("ALTER PIPE p MODIFY SINK ('sink.path'='{outside}/x')", "must lie below"),
        ("ALTER PIPE p MODIFY SINK ('sink.path'='link/x')", "links are not followed"),
    ],
)
def test_a_wrong_statement_changes_nothing(gateway, statement, says):
    assert says in gateway.refusal(statement.replace("{outside}", str(gateway.data.parent)))
    assert [(row["ID"], row["PipeSink"]) for row in gateway.sql("SHOW PIPES")["rows"]] == [
        ("p", "{sink=file-sink, sink.path=p.jsonl}")
    ]
    assert [path.name for path in gateway.data.parent.iterdir()] == ["data"]
    count = len(gateway.rows("p"))
    insert(gateway, "root.a.d", 0, 1)
    assert len(gateway.rows("p")) == count + 1


def test_an_attribute_without_effect_is_reported_and_conditions_are_kept(gateway):
    said = gateway.sql(create_pipe("`a b`", NOWHERE, {"realtime.mode": "batch"}))["message"]
    assert "'realtime.mode' has no effect in shunt." in said
    assert [row["ID"] for row in gateway.sql("SHOW PIPES WHERE SINK USED BY `a b`")["rows"]] == ["a b"]
    for statement in ("CREATE PIPE IF NOT EXISTS p ('x'='y')", "DROP PIPE `a b`", "DROP PIPE IF EXISTS `a b`"):
        gateway.sql(statement)
    assert [row["ID"] for row in gateway.sql("SHOW PIPES")["rows"]] == ["p"]


def test_a_start_that_cannot_work_says_why(gateway, tmp_path):
    def refused(*flags, expect=2):
        return run("pipe", *flags, expect=expect).stderr

    assert "another gateway is using" in refused("--data", gateway.data, *LISTENERS, expect=3)
    assert "Address already in use" in refused("--data", tmp_path, "--listen", gateway.address, expect=3)
    assert "give --data" in refused()
    assert "could write over the journal" in refused("--data", tmp_path / "d", "--files", tmp_path, *LISTENERS)
    assert "statement 1: only statements that change" in refused("--data", tmp_path, *LISTENERS, "-e", "FLUSH")
    twice = ["-e", file_pipe("p"), "-e", file_pipe("p", {"path": "root.a.**"})]
    assert "statement 2: statement 1 creates the pipe p too" in refused("--data", tmp_path, *LISTENERS, *twice)


@pytest.mark.parametrize("change", ["'path.exclusion'='root.b.**'", "'history.end-time'='now'"])
def test_a_kept_now_stays_the_moment_at_which_it_was_written(tmp_path, change):
    with Gateway(tmp_path, pipes=[file_pipe("p", {"path": "root.**", "start-time": "now"}), "STOP PIPE p"]) as gateway:
        first = int(time.time() * 1000) + 1
        insert(gateway, "root.a.d", first, 3)
        time.sleep(0.05)
        gateway.sql(f"ALTER PIPE p MODIFY SOURCE ({change})")
        gateway.sql("START PIPE p")
        assert series(gateway.rows("p"), "root.a.d") == [*range(first, first + 3)]


def test_what_an_altered_source_leaves_of_the_backlog_is_counted(tmp_path):
    with Gateway(tmp_path, pipes=[file_pipe("p"), "STOP PIPE p"]) as gateway:
        insert(gateway, "root.a.d", 0, 3)
        insert(gateway, "root.b.d", 0, 4)
        gateway.sql("ALTER PIPE p MODIFY SOURCE ('path'='root.a.**')")
        eventually(lambda: gateway.pipe("p")["DroppedPoints"], "4")
        assert backlog(gateway, "p") == "3" and gateway.count("unwanted_points_total") == 0


@pytest.mark.parametrize(
    ("source", "times"),
    [
        ({"history.enable": "false", "start-time": 1}, [20]),
        ({"history.end-time": 5, "start-time": 1}, [20]),
        ({"inclusion": "schema"}, []),
        ({"inclusion": "all", "inclusion.exclusion": "data.insert"}, []),
        ({"inclusion": "auth, data"}, [10, 20]),
    ],
)
def test_an_attribute_that_limits_what_is_sent_is_honoured(tmp_path, source, times):
    with Gateway(tmp_path) as gateway:
        insert(gateway, "root.a.d", 10, 1)
        gateway.sql(file_pipe("p", source))
        insert(gateway, "root.a.d", 20, 1)
        assert series(gateway.rows("p"), "root.a.d") == times


@pytest.mark.parametrize(
    "source",
    [{"forwarding-pipe-requests": "false"}, {"mode.double-living": "true"}, {"user": "ann"}, {"inclusion": "dta"}],
)
def test_one_that_cannot_be_honoured_is_refused(gateway, source):
    assert f"'{next(iter(source))}'" in gateway.refusal(file_pipe("q", source))
