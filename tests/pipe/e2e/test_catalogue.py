"""The catalogue of series and last values. tests/pipe/peers/test_differential.py holds it against a real IoTDB."""

import threading

import pytest
import wire
from browser import chromium
from gateway import Gateway, create_pipe
from iotdb.utils.IoTDBConstants import Compressor, TSDataType, TSEncoding
from iotdb.utils.Tablet import Tablet
from observer import eventually
from programs import SHUNT_TSAN

NOWHERE = create_pipe("p", {"sink": "do-nothing-sink"})


def last(gateway, rest="** FROM root"):
    return {row["Timeseries"]: (row["Time"], row["Value"]) for row in gateway.sql(f"SELECT LAST {rest}")["rows"]}


def column(gateway, statement):
    return [next(iter(row.values())) for row in gateway.sql(statement)["rows"]]


def test_a_program_checks_before_it_creates(tmp_path):
    with Gateway(tmp_path) as gateway, gateway.session() as session:
        for n in range(30):
            path = f"root.plant.d{n % 2}.s{n}"
            assert not session.check_time_series_exists(path)
            session.create_time_series(
                path, TSDataType.INT32, TSEncoding.RLE, Compressor.SNAPPY, None, {"k": "v"}, None, f"a{n}"
            )
            assert session.check_time_series_exists(path)
        (row,) = session.execute_query_statement("SHOW TIMESERIES root.plant.d1.a3").todf().to_dict("records")
        assert list(row.values())[:7] == ["root.plant.d1.s3", "a3", "root.plant", "INT32", "RLE", "SNAPPY", '{"k":"v"}']
        session.insert_str_record("root.plant.d1", 5, ["a3"], ["9"])
        assert session.execute_last_data_query(["root.plant.*.s3"], 5).todf().values.tolist() == [
            [5, "root.plant.d1.s3", "9", "INT32"]
        ]
        assert not session.execute_last_data_query(["root.plant.*.s3"], 6).has_next()
        assert column(gateway, "SHOW DATABASES") == ["root.plant"]
        assert column(gateway, "SHOW DEVICES root.** WITH DATABASE WHERE DEVICE CONTAINS '1'") == ["root.plant.d1"]
        assert column(gateway, "SHOW TIMESERIES root.*.d0.s1* LIMIT 2 OFFSET 1") == [
            "root.plant.d0.s12",
            "root.plant.d0.s14",
        ]
        for other in ("SELECT s3 FROM root.plant.d1", "SHOW TIMESERIES root.** WHERE TAGS(k) = 'v'", "COUNT DEVICES"):
            assert "(300)" in gateway.refusal(other)


def test_the_last_value_is_the_latest_that_its_series_can_hold(tmp_path):
    with Gateway(tmp_path) as gateway, gateway.session() as session:
        kinds = [TSDataType.INT32, TSDataType.TEXT]
        session.insert_tablet(Tablet("root.a.t", ["n", "s"], kinds, [[1, "a"], [2, "b"], [3, None]], [1, 2, 3]))
        gateway.sql("INSERT INTO root.a.t(time, n) VALUES (0, 7), (4, 'word')")
        gateway.sql(
            "INSERT INTO root.a.r(time, x, y) VALUES (1, 1, true), (2, 2, false), (3, 3, null), (3, 1e20, null)"
        )
        assert last(gateway) == {
            "root.a.t.n": (3, "3"),
            "root.a.t.s": (2, "b"),
            "root.a.r.x": (3, "1.0E20"),
            "root.a.r.y": (2, "false"),
        }
        assert list(last(gateway, "n, x FROM root.a.t, root.a.r ORDER BY TIMESERIES DESC")) == [
            "root.a.t.n",
            "root.a.r.x",
        ]
        assert "cannot answer" in gateway.refusal("SELECT LAST n FROM root.a.t WHERE time < 3")
        gateway.sql(f"INSERT INTO root.a.t(time, s) VALUES (5, '{'x' * 70000}')")
        assert "cannot answer" in gateway.refusal("SELECT LAST s FROM root.a.t")
        body = b'{"sql": "select last n from root.a.t"}'
        answer = gateway.ask("/rest/v2/query", "POST", body, Authorization="Basic cm9vdDpyb290").json
        assert (answer["timestamps"], answer["values"]) == ([3], [["root.a.t.n"], ["3"], ["INT32"]])


def outgrow_the_journal(gateway):
    """Writes until the first segment has gone."""
    first = gateway.data / "journal/0000000000000000.log"
    with wire.Connection(gateway.rpc_port) as client:
        for start in range(0, 200000, 10000):
            assert client.call(wire.tablet("root.a.filler", start, 10000)) == 200
    eventually(first.exists, False)


SMALL = ("--disk-limit", "16MiB", "--retain", "0")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_it_survives_a_restart_after_the_journal_has_let_go(tmp_path, end):
    with Gateway(tmp_path, *SMALL, pipes=[NOWHERE]) as gateway:
        gateway.sql("CREATE ALIGNED TIMESERIES root.a.d(v (w) FLOAT TAGS(unit='kg'), s STRING)")
        gateway.sql("INSERT INTO root.a.d(time, v, s) VALUES (1, 0.1, 'early')")
        outgrow_the_journal(gateway)
        gateway.sql("INSERT INTO root.a.d(time, s) VALUES (2, 'late')")
        before = [gateway.sql(query) for query in ("SHOW TIMESERIES", "SHOW DEVICES", "SELECT LAST ** FROM root")]
        getattr(gateway, end)()
    with Gateway(tmp_path, *SMALL) as gateway:
        assert [
            gateway.sql(query) for query in ("SHOW TIMESERIES", "SHOW DEVICES", "SELECT LAST ** FROM root")
        ] == before
        assert last(gateway, "* FROM root.a.d") == {"root.a.d.s": (2, "late"), "root.a.d.v": (1, "0.1")}
    (tmp_path / "catalogue").write_bytes((tmp_path / "catalogue").read_bytes()[:-3])
    with Gateway(tmp_path, *SMALL) as gateway:
        assert "has missed records" in gateway.refusal("SHOW TIMESERIES root.a.d.v")
    (tmp_path / "catalogue").unlink()
    with Gateway(tmp_path, *SMALL) as gateway:
        assert last(gateway, "* FROM root.a.d") == {"root.a.d.s": (2, "late")}


def test_a_scan_that_repeats_shows_in_queries_deletions_and_after_a_restart(tmp_path):
    devices = [f"root.plant.d{n:02}" for n in range(20)]

    def scan(gateway, times):
        with gateway.session() as session:
            for time in times:
                session.insert_records(devices, [time] * 20, [["v"]] * 20, [[TSDataType.INT64]] * 20, [[time]] * 20)

    with Gateway(tmp_path, pipes=[create_pipe("p", {"sink": "do-nothing-sink"}, {"inclusion": "all"})]) as gateway:
        scan(gateway, range(1, 6))
        assert last(gateway) == {f"{device}.v": (5, "5") for device in devices}
        scan(gateway, range(6, 26))
        gateway.sql("DELETE TIMESERIES root.plant.d00.v")
        assert last(gateway) == {f"{device}.v": (25, "25") for device in devices[1:]}
        scan(gateway, range(26, 46))
    with Gateway(tmp_path) as gateway:
        assert last(gateway) == {f"{device}.v": (45, "45") for device in devices}


def test_past_its_bound_it_refuses_what_it_could_get_wrong(tmp_path):
    with Gateway(tmp_path, "--catalogue-limit", "8KB") as gateway, gateway.session() as session:
        for at in (1, 2):
            session.insert_records(
                [f"root.a.d{n}" for n in range(300)],
                [at] * 300,
                [["v"]] * 300,
                [[TSDataType.INT32]] * 300,
                [[at]] * 300,
            )
        assert last(gateway, "v FROM root.a.d0") == {"root.a.d0.v": (2, "2")}
        for query in ("SHOW TIMESERIES root.a.d299.v", "SHOW DEVICES", "SELECT LAST v FROM root.a.*"):
            assert "--catalogue-limit" in gateway.refusal(query)
        assert gateway.ask("/api/series").json["complete"] is False
    with Gateway(tmp_path) as gateway:
        assert len(last(gateway)) == 300
    with Gateway(tmp_path, "--catalogue-limit", "0") as gateway:
        assert "keeps no catalogue" in gateway.refusal("SHOW DEVICES")


def test_queries_see_every_acknowledged_write_while_the_journal_is_trimmed(tmp_path):
    with Gateway(tmp_path, *SMALL, pipes=[NOWHERE], program=SHUNT_TSAN) as gateway, gateway.session() as session:
        filler = threading.Thread(target=outgrow_the_journal, args=[gateway])
        filler.start()
        at = 0
        while at < 20 or filler.is_alive():
            at += 1
            session.insert_str_record("root.a.d", at, ["v"], ["1"])
            assert session.execute_last_data_query(["root.a.d.v"], 0).next().get_timestamp() == at
        filler.join()


def test_the_status_page_searches_it(tmp_path):
    with Gateway(tmp_path) as gateway, chromium() as page:
        gateway.sql("INSERT INTO root.a.Pump(time, rpm, note) VALUES (1, 1200, '<b>x</b>')")
        gateway.sql("INSERT INTO root.a.valve(time, open) VALUES (1, true)")
        page.open(gateway.url)
        page.find("#contains").send_keys("pump")
        page.find("#search button").click()
        page.sees("root.a.Pump.note TEXT <b>x</b>", "#series")
        assert len(page.texts("#series tbody tr")) == 2 and page.errors() == []
        page.check_layout("gateway-series")
