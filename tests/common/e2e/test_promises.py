"""What an earlier version offered and stored still works. tests/promises/README.md says what each file holds."""

import json
import shutil
import sys
import tarfile

import guarding
import pytest
import wire
import znodes
from gateway import Gateway, file_pipe, points, read_rows, series
from observer import eventually, serve
from programs import ROOT, SHUNT_RELEASE, run

PROMISES = ROOT / "tests/promises"
VERSIONS = sorted(path.name for path in PROMISES.iterdir() if path.is_dir())


def check_api(include, expect):
    return run(ROOT / "tools/api", "--include", include, program=sys.executable, expect=expect).stdout


def test_the_headers_offer_exactly_what_is_promised():
    check_api(ROOT / "include/shunt", 0)


@pytest.mark.parametrize(
    ("header", "old", "new", "says"),
    [
        ("route.h", "SHUNT_API void shunt_route_free(shunt_route *route);", "", "void shunt_route_free"),
        ("router.h", "int64_t now_ms", "int32_t now_ms", "shunt_status shunt_router_commit"),
        (
            "route.h",
            "    uint32_t server;",
            "    bool first;\n    uint32_t server;",
            "struct shunt_route_server, member 0",
        ),
        ("event.h", "} shunt_name_list;", "    int more;\n} shunt_name_list;", "struct shunt_name_list has 2 members"),
        ("error.h", "SHUNT_ERR_IO = 12", "SHUNT_ERR_IO = 13", "enum shunt_status: SHUNT_ERR_IO"),
        ("snapshot.h", "INVALID UINT32_MAX", "INVALID 0", "#define SHUNT_PARTITION_INVALID"),
    ],
)
def test_a_broken_promise_is_named(tmp_path, header, old, new, says):
    include = shutil.copytree(ROOT / "include/shunt", tmp_path / "shunt")
    (include / header).write_text((include / header).read_text().replace(old, new))
    assert f"lost or changed: {says}" in check_api(include, 1)


def unpack(version, name, into):
    with tarfile.open(PROMISES / version / f"{name}.tar.gz") as archive:
        archive.extractall(into)
    return into / name


@pytest.mark.parametrize("name", ["dump", "history.jsonl"])
@pytest.mark.parametrize("version", VERSIONS)
def test_a_saved_cluster_answers_as_its_source_does(tmp_path, version, name):
    saved, source = unpack(version, name, tmp_path), ROOT / "tests/cases/clusters/pinot-draining"
    queries = [f"SELECT * FROM {rest}" for rest in ("events WHERE userId = 7", "clicks", "orders", "logs")]
    for verb, *rest in [["status"], *(["route", query] for query in queries)]:
        done = run(verb, saved, *rest, "--json")
        assert done.stderr == "" and done.stdout == run(verb, source, *rest, "--at", 1798178496001, "--json").stdout


@pytest.mark.parametrize("version", VERSIONS)
def test_a_gateway_goes_on_from_a_stored_data_directory(tmp_path, version):
    expected = json.loads((PROMISES / version / "expected.json").read_text())
    with Gateway(unpack(version, "data", tmp_path)) as gateway:
        assert gateway.pipe("rows")["State"] == "STOPPED"
        assert gateway.count("backlog_points", "rows") == sum(len(row["values"]) for row in expected["rows"][1:])
        gateway.sql("START PIPE rows")
        assert gateway.rows("rows") == expected["rows"]

        gateway.sql("RESEND REJECTS refused")
        eventually(lambda: gateway.rows("refused"), expected["refused"])

        gateway.sql("INSERT INTO root.mean.d(time, s) VALUES (3, 8.0), (60000000, 0.0)")
        assert gateway.rows("mean") == expected["mean"]


def test_the_window_the_rejects_and_the_refused_attributes_of_0_1_are_taken_over(tmp_path):
    data = unpack("0.1", "uplink", tmp_path)
    with open(data / "rejects/up.jsonl", "a") as rejects:
        rejects.write("edited by hand\n")
    with Gateway(data) as gateway:
        assert "up.jsonl.unread: line 6" in gateway.log() and not (data / "rejects/up.jsonl").exists()
        gateway.kill()
    with Gateway(data) as gateway, Gateway(tmp_path / "far", pipes=[file_pipe("p")]) as far:
        loop = gateway.pipe("loop")
        assert "forwarding-pipe-requests" in loop["ExceptionMessage"] and loop["RemainingEventCount"] == "3"
        assert "cannot be honoured" in gateway.refusal("START PIPE loop")
        gateway.sql("ALTER PIPE loop REPLACE SOURCE ('path'='root.a.**')")
        for name in ("loop", "schema"):
            gateway.sql(f"START PIPE {name}")
        assert series(gateway.rows("loop"), "root.a.d") == [0, 1, 2] and gateway.rows("schema") == []

        assert gateway.pipe("up")["KeptRejects"] == "5"
        gateway.sql(f"ALTER PIPE up MODIFY SINK ('node-urls'='{far.address}')")
        gateway.sql("START PIPE up")
        gateway.sql("RESEND REJECTS up")
        eventually(lambda: gateway.pipe("up")["KeptRejects"], "0")
        gateway.drain("up")
        assert series(far.rows("p"), "root.b.d") == [0, 1, 2] and len(points(far.rows("p"))) == 7


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("0.1/users", {"ann": [200, 200, 200], "bob": [200, 200, 200]}),
        (
            "0.2/users",
            {"ann": [200, 200, 200], "bob": [200, 200, 803], "cy": [200, 803, 803], "di": [803, 803, 200]},
        ),
    ],
)
def test_stored_users_keep_their_passwords_and_their_rights(tmp_path, stored, expected):
    users = shutil.copy(PROMISES / stored, tmp_path)
    run("user", users, "new", input="word", program=SHUNT_RELEASE)  # which writes the file again
    calls = [wire.tablet("root.plant.d", 0, 1), wire.tablet("root.lab.d", 0, 1), wire.statement("SHOW PIPES")]
    for file, names in ((PROMISES / stored, expected), (users, ["bob"])):
        with Gateway(tmp_path / "data", "--users", file, program=SHUNT_RELEASE) as gateway:
            for name in names:
                with wire.Connection(gateway.rpc_port, logs_in=False) as client:
                    assert client.call(wire.login(name, f"word of {name}")) == 200
                    assert [client.call(call) for call in calls] == expected[name]


def test_the_tables_deletions_catalogue_and_refused_publishes_of_0_2_are_taken_over(tmp_path):
    with Gateway(unpack("0.2", "models", tmp_path)) as gateway:
        gateway.sql("START PIPE all")
        assert gateway.rows("all") == read_rows(PROMISES / "0.2/models.jsonl")
        assert [(row["Time"], row["Value"]) for row in gateway.sql("SELECT LAST s0 FROM root.plant.d")["rows"]] == [
            (3, "3.0")
        ]
        assert [row["Payload"] for row in gateway.sql("SHOW MQTT REJECTS")["rows"]] == ['{"device"']
        assert "it is made again" not in gateway.log()


def test_a_guard_keeps_the_reservations_of_0_2(tmp_path):
    state = shutil.copy(PROMISES / "0.2/reservations.json", tmp_path)
    cluster = znodes.write_directory(tmp_path / "cluster", guarding.znodes())
    with serve(cluster, "--guard", state, "--no-offsets") as daemon:
        assert "reserved for pod pinot/pinot-server-0" in guarding.admit(daemon, "pinot-server-1")
