"""Each role on each way in. Every user's password is its name."""

import contextlib
import json
import signal
import subprocess

import mqtt
import pytest
import transfer
import wire
from gateway import Gateway, create_pipe, file_pipe, points
from iotdb.utils.IoTDBConstants import Compressor, TSDataType, TSEncoding
from observer import eventually
from ports import dead_address
from programs import SHUNT_RELEASE, run
from tables import query, table_session, tablet, verdict
from users import basic, users_line

RIGHTS = {
    "admin": "administrator",
    "anywhere": "writer",
    "site": "writer:root.site,root.*.shared.temp,plant",
    "watcher": "reader",
}
WRITERS, ALL = {"admin", "anywhere", "site"}, set(RIGHTS)
UNLIMITED = WRITERS - {"site"}


def write_users(folder, rights):
    (folder / "users").write_text("".join(users_line(name, name, rights=role) for name, role in rights.items()))


@contextlib.contextmanager
def start(folder, *flags):
    write_users(folder, RIGHTS)
    (folder / "password").write_text("admin")
    login = ["--user", "admin", "--password-file", folder / "password"]
    with dead_address() as target:
        pipes = [
            create_pipe(
                "p", {"node-urls": target}, {"inclusion": "all", "capture.tree": "true", "capture.table": "true"}
            ),
            file_pipe("rows"),
        ]
        with Gateway(
            folder / "data", "--users", folder / "users", *mqtt.MQTT, *flags, pipes=pipes, login=login
        ) as gateway:
            yield gateway


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with start(tmp_path_factory.mktemp("roles")) as started:
        yield started


def connect(gateway, user):
    connection = wire.Connection(gateway.rpc_port, logs_in=False)
    assert connection.call(wire.login(user, user)) == 200
    return connection


def by_thrift(gateway, user, device):
    with connect(gateway, user) as connection:
        return connection.call(wire.tablet(device, 0, 1)) == 200, connection.message


def by_sql(gateway, user, device):
    with connect(gateway, user) as connection:
        return connection.call(
            wire.statement(f"INSERT INTO {device}(time, s0) VALUES (0, 0)")
        ) == 200, connection.message


def by_batch(gateway, user, device):
    statements = wire.listing(wire.STRING, [wire.text(f"INSERT INTO {device}(time, s0) VALUES (0, 0)")])
    with connect(gateway, user) as connection:
        connection.send(wire.request("executeBatchStatement", wire.field(wire.LIST, 2, statements)))
        reply = wire.read_frame(connection.stream).decode(errors="replace")
        return "successfully" in reply, reply


def by_rest(gateway, user, device):
    tablet = {"device": device, "timestamps": [0], "measurements": ["s0"], "data_types": ["INT64"], "values": [[0]]}
    body = json.dumps(tablet | {"is_aligned": False})
    answer = gateway.ask("/rest/v2/insertTablet", "POST", body, **basic(user, user)).json
    return answer["code"] == 200, answer["message"]


def by_import(gateway, user, device):
    (gateway.data.parent / "word").write_text(user)
    (gateway.data.parent / "rows.csv").write_text(f"Time,{device}.s0\n0,0\n")
    login = ["--user", user, "--password-file", gateway.data.parent / "word"]
    command = [SHUNT_RELEASE, "import", gateway.address, gateway.data.parent / "rows.csv", *login]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode == 0, done.stderr


def by_mqtt_5(gateway, user, device):
    with mqtt.Paho(gateway.mqtt_port, 5, user, user) as client:
        code, properties = client.login
        code, said = (code.value, properties.ReasonString) if code.is_failure else client.publish(mqtt.row(device, 0))
        assert code in (0, 0x87)
        return code == 0, said


def by_mqtt_311(gateway, user, device):
    """The publish comes between two of the user's own, which must not share its fate."""
    with mqtt.Connection(gateway.mqtt_port, logs_in=False) as client:
        if (answer := client.ask(mqtt.connect(4, user, user, client=device))) != (mqtt.CONNACK, b"\0\0"):
            assert answer == (mqtt.CONNACK, b"\0\5") and client.is_closed()
            return False, f"the user {user} may not connect"
        accepted = gateway.count("accepted_points_total")
        client.send(
            b"".join(
                mqtt.publish(mqtt.row(one, 0), n) for n, one in enumerate(["root.site.d", device, "root.site.d"], 1)
            )
        )
        assert [client.receive() for _ in range(3)] == [mqtt.acknowledgement(n) for n in (1, 2, 3)]
    kept = [one["Reason"] for one in gateway.sql("SHOW MQTT REJECTS")["rows"] if one["Client"] == device]
    assert gateway.count("accepted_points_total") - accepted == 3 - len(kept)
    return not kept, "".join(kept)


def by_pipe(gateway, user, device, database="root.any"):
    with transfer.Sender(gateway.rpc_port, shakes_hands=False) as sender:
        if sender.transfer(*transfer.handshake(user, user)) != 200:
            return False, sender.message
        code = sender.transfer(*transfer.tablet(device, [0], database))
        assert code in (200, 1808)  # on 803 a sender would skip the rows
        return code == 200, sender.message


@pytest.mark.parametrize("write", [by_thrift, by_sql, by_batch, by_rest, by_import, by_mqtt_5, by_mqtt_311, by_pipe])
def test_a_row_is_taken_only_from_a_user_who_may_write_there(gateway, write):
    expected = set()
    for user in RIGHTS:
        for place, allowed in {"root.site": WRITERS, "root.site2": UNLIMITED}.items():
            device = f"{place}.{write.__name__}.{user}"
            taken, said = write(gateway, user, device)
            assert taken == (user in allowed) and (taken or f"the user {user} may not" in said), (device, said)
            expected |= {device} if taken else set()
    assert {
        device
        for device, _, _ in points(one for one in gateway.rows("rows") if "device" in one)
        if write.__name__ in device
    } == expected


def table_by_tablet(gateway, user, table, database):
    with table_session(gateway.rpc_port, database, user, user) as session:
        code, said = verdict(session.insert, tablet(table, "id TAG, s0 INT64", [(0, "d", 0)]))
        return code == 200, said


def table_by_sql(gateway, user, table, database):
    with table_session(gateway.rpc_port, None, user, user) as session:
        verdict(session.execute_non_query_statement, f"CREATE TABLE {database}.{table}(id TAG, s0 INT64 FIELD)")
        code, said = verdict(session.execute_non_query_statement, f"INSERT INTO {database}.{table} VALUES (0, 'd', 0)")
        return code == 200, said


def table_by_rest(gateway, user, table, database):
    columns = {"column_names": ["id", "s0"], "column_categories": ["TAG", "FIELD"], "data_types": ["STRING", "INT64"]}
    body = json.dumps({"database": database, "table": table, "timestamps": [0], **columns, "values": [["d", 0]]})
    answer = gateway.ask("/rest/table/v1/insertTablet", "POST", body, **basic(user, user)).json
    return answer["code"] == 200, answer["message"]


def table_by_mqtt(gateway, user, table, database):
    with mqtt.Paho(gateway.mqtt_port, 5, user, user) as client:
        code, properties = client.login
        line = f"{table},id=d s0=0i 0"
        code, said = (code.value, properties.ReasonString) if code.is_failure else client.publish(line, topic=database)
        return code == 0, said


@pytest.mark.parametrize("write", [table_by_tablet, table_by_sql, table_by_rest, table_by_mqtt, by_pipe])
def test_a_row_of_a_table_is_taken_only_from_a_user_who_may_write_its_database(gateway, write):
    expected = set()
    for user in RIGHTS:
        for database, allowed in {"Plant": WRITERS, "plant2": UNLIMITED, "site": UNLIMITED}.items():
            taken, said = write(gateway, user, f"{write.__name__}_{user}", database)
            assert taken == (user in allowed) and (taken or f"the user {user} may not" in said), (user, database, said)
            expected |= {(database.lower(), f"{write.__name__}_{user}")} if taken else set()
    rows = [one for one in gateway.rows("rows") if one.get("table", "").startswith(write.__name__)]
    assert {(one["database"], one["table"]) for one in rows} == expected


def test_a_writer_changes_and_sees_only_its_databases(tmp_path):
    with start(tmp_path) as gateway:
        for database in ("plant", "lab"):
            assert table_by_tablet(gateway, "admin", "pumps", database)[0]
        with table_session(gateway.rpc_port, None, "site", "site") as session:
            assert [one[0] for one in query(session, "SHOW DATABASES") if one[0] != "information_schema"] == ["plant"]
            found = gateway.ask("/api/series", **basic("site", "site")).json["series"]
            assert len(found) == 1 and "plant" in found[0]["path"]
            for sql in (
                "SHOW TABLES FROM {}",
                "DESCRIBE {}.pumps",
                "ALTER TABLE {}.pumps ADD COLUMN more INT32 FIELD",
                "DELETE FROM {}.pumps WHERE id = 'd'",
                "DROP TABLE {}.pumps",
                "ALTER DATABASE {} SET PROPERTIES ttl = 1000",
                "DROP DATABASE {}",
            ):
                codes = [verdict(session.execute_non_query_statement, sql.format(one))[0] for one in ("lab", "plant")]
                assert codes == [803, 200], sql
            assert verdict(session.execute_non_query_statement, "DROP PIPE p FORCE")[0] == 803


STATEMENTS = {
    file_pipe("q"): {"admin"},
    "ALTER PIPE q MODIFY SINK ('sink.path'='other.jsonl')": {"admin"},
    "STOP PIPE q": {"admin"},
    "START PIPE q": {"admin"},
    "SHOW REJECTS q": {"admin"},
    "RESEND REJECTS q": {"admin"},
    "DROP REJECTS q": {"admin"},
    "DROP PIPE q FORCE": {"admin"},
    "SHOW MQTT REJECTS": {"admin"},
    "DROP MQTT REJECTS": {"admin"},
    "SHOW PIPES": {"admin", "watcher"},
    "SHOW VERSION": ALL,
    "SHOW DATANODES": ALL,
    "FLUSH": WRITERS,
    "SELECT LAST * FROM root.**": WRITERS,
    "INSERT INTO root.any.shared(time, temp) VALUES (1, 1)": WRITERS,
    "INSERT INTO root.any.shared(time, temp, other) VALUES (1, 1, 1)": UNLIMITED,
    "CREATE DATABASE root.site": WRITERS,
    "CREATE DATABASE root.any": UNLIMITED,
    "CREATE TIMESERIES root.site.d.made INT32": WRITERS,
    "CREATE ALIGNED TIMESERIES root.new.shared(temp INT32, other INT32)": UNLIMITED,
    "DELETE FROM root.site.*.s": WRITERS,
    "DELETE FROM root.site.**": WRITERS,
    "DELETE FROM root.*.shared.temp": WRITERS,
    "DELETE FROM root.**.s": UNLIMITED,
    "DELETE FROM root.site*.d.s": UNLIMITED,
    "DELETE FROM root.site.d.s, root.lab.d.s": UNLIMITED,
    "DELETE TIMESERIES root.any.shared.*": UNLIMITED,
    "DELETE DATABASE root.site": WRITERS,
    "DELETE DATABASE root.*": UNLIMITED,
    "SET TTL TO root.site.** 1000": WRITERS,
    "SET TTL TO root.** 1000": UNLIMITED,
    "ALTER TIMESERIES root.lab.d.s ADD TAGS a=b": UNLIMITED,
    "CREATE DEVICE TEMPLATE t (s INT32)": UNLIMITED,
    "SET DEVICE TEMPLATE t TO root.site.d": WRITERS,
    "SET DEVICE TEMPLATE t TO root.lab": UNLIMITED,
}


@pytest.mark.parametrize("way", ["thrift", "rest"])
def test_each_statement_is_for_its_roles(tmp_path, way):
    def code_of(user, sql):
        if way == "thrift":
            with connect(gateway, user) as connection:
                return connection.call(wire.statement(sql))
        path = "/rest/v2/query" if sql.startswith(("SHOW", "SELECT")) else "/rest/v2/nonQuery"
        return gateway.ask(path, "POST", json.dumps({"sql": sql}), **basic(user, user)).json.get("code", 200)

    with start(tmp_path) as gateway:
        for sql, allowed in STATEMENTS.items():
            codes = {user: code_of(user, sql) for user in reversed(RIGHTS)}
            assert codes == {user: 200 if user in allowed else 803 for user in RIGHTS}, sql


def test_the_calls_that_create_and_delete_are_checked_too(gateway):
    with gateway.session("site", "site") as session:
        for call in (
            lambda place: session.create_time_series(f"{place}.d.s", TSDataType.INT32, TSEncoding.RLE, Compressor.LZ4),
            lambda place: session.delete_data([f"{place}.d.s"], 5),
            lambda place: session.delete_time_series([f"{place}.d.s"]),
        ):
            call("root.site.calls")
            with pytest.raises(Exception, match="803.*it is a writer of root.site,"):
                call("root.lab.calls")


def test_a_writer_reads_only_where_it_may_write(tmp_path):
    def seen(user, sql, column):
        (tmp_path / "word").write_text(user)
        login = ["--user", user, "--password-file", tmp_path / "word"]
        return [row[column] for row in json.loads(run("sql", gateway.address, sql, "--json", *login).stdout)["rows"]]

    with start(tmp_path) as gateway:
        for device in ("root.site.d", "root.lab.d", "root.lab.shared"):
            gateway.sql(f"INSERT INTO {device}(time, temp, secret) VALUES (1, 1, 2)")
        own = ["root.lab.shared.temp", "root.site.d.secret", "root.site.d.temp"]
        assert seen("site", "SELECT LAST * FROM root.**", "Timeseries") == own
        assert seen("site", "SHOW TIMESERIES", "Timeseries") == own
        assert seen("site", "SELECT LAST secret FROM root.lab.d", "Timeseries") == []
        assert seen("site", "SHOW DEVICES", "Device") == ["root.lab.shared", "root.site.d"]
        assert len(seen("anywhere", "SELECT LAST * FROM root.**", "Timeseries")) == 6

        assert [one["path"] for one in gateway.ask("/api/series", **basic("site", "site")).json["series"]] == own
        assert gateway.ask("/api/series").status == 401
        assert gateway.ask("/api/series", **basic("watcher", "watcher")).status == 403


@pytest.mark.parametrize("path", ["/api/rejects/p", "/api/mqtt-rejects"])
def test_over_http_rejects_are_the_administrators(gateway, path):
    statuses = {user: gateway.ask(path, **basic(user, user)).status for user in RIGHTS}
    assert statuses == {"admin": 200, "anywhere": 403, "site": 403, "watcher": 403}


def test_a_reload_changes_the_rights_of_open_connections(tmp_path):
    with start(tmp_path) as gateway, connect(gateway, "anywhere") as demoted, connect(gateway, "site") as removed:
        assert demoted.call(wire.tablet("root.lab.d", 0, 1)) == 200
        write_users(tmp_path, {"admin": "administrator", "anywhere": "writer:root.site"})
        gateway.process.send_signal(signal.SIGHUP)
        eventually(lambda: "the settings were read again" in gateway.log(), True)
        assert [demoted.call(wire.tablet(f"root.{place}.d", 0, 1)) for place in ("lab", "site")] == [803, 200]
        assert removed.is_closed()


def test_shunt_user_gives_and_keeps_roles(tmp_path):
    def user(name, *flags, expect=0):
        done = run("user", tmp_path / "users", name, *flags, input="word", program=SHUNT_RELEASE, expect=expect)
        return done.stdout + done.stderr

    def stored():
        return [line.split(":", 5)[5] for line in (tmp_path / "users").read_text().splitlines()]

    assert user("ann") == "ann is an administrator.\n"
    assert user("bob") == "bob is a writer of all paths and databases.\n"
    before = (tmp_path / "users").read_text()
    user("bob", "--keep-password", "--path", "root.`a`.`b,c:d`", "--database", "plant")
    assert (tmp_path / "users").read_text() == before[:-1] + ":root.a.`b,c:d`,plant\n"
    user("bob")
    assert stored() == ["administrator", "writer:root.a.`b,c:d`,plant"]
    user("bob", "--keep-password", "--role", "reader")
    assert stored() == ["administrator", "reader"]
    for flags, says in [
        (["--role", "boss"], "expected administrator, writer or reader"),
        (["--role", "reader", "--path", "root.a"], "only a writer can be limited"),
        (["--path", "plant"], "--path: plant is not a path such as root.plant"),
        (["--path", "root.a b"], "--path: "),
        (["--database", "root.plant"], "--database: "),
        (["--keep-password"], "there is no user cy"),
    ]:
        assert says in user("cy", *flags, expect=2)
    assert stored() == ["administrator", "reader"]


@pytest.mark.parametrize("rights", ["Writer", "writer:", "writer:root.a,", "reader:root.a", ":"])
def test_a_line_whose_rights_cannot_be_read_grants_nothing(tmp_path, rights):
    write_users(tmp_path, {"ann": rights})
    assert (
        "users: line 1: " in run("pipe", "--check", "--data", tmp_path, "--users", tmp_path / "users", expect=2).stderr
    )
