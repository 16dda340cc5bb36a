"""The limits on what a gateway's clients and operator give it."""

import base64
import contextlib
import gzip
import hashlib
import json
import resource
import socket
import struct
import time

import pytest
import wire
from edges import MIB, edge, figure, shunt
from gateway import Gateway, create_pipe, file_pipe
from iotdb.thrift.rpc import IClientRPCService as rpc
from observer import DEADLINE_S
from ports import dead_address
from programs import SHUNT_RELEASE
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TTransport import TMemoryBuffer
from users import basic, users_line

BOOLEAN, TEXT = b"\0", b"\5"
BASIC = "Basic " + base64.b64encode(b"root:root").decode()
NOWHERE = {"sink": "do-nothing-sink"}


@pytest.fixture
def gateway(tmp_path):
    with Gateway(tmp_path / "data", "--sync", "interval", program=SHUNT_RELEASE) as started:
        resource.prlimit(started.process.pid, resource.RLIMIT_DATA, (1024 * MIB, -1))
        resource.prlimit(started.process.pid, resource.RLIMIT_CPU, (60, 60))
        yield started
        assert execute(started, "SHOW PIPES") == ""


@pytest.fixture
def closed_port():
    with dead_address() as address:
        yield address


def execute(gateway, statement):
    return shunt("sql", gateway.address, "-", input=statement).stderr


def message(method, **members):
    buffer = TMemoryBuffer()
    protocol = TBinaryProtocol(buffer)
    protocol.writeMessageBegin(method, 1, 0)
    arguments = getattr(rpc, f"{method}_args")
    arguments(arguments.thrift_spec[1][3][0](**members)).write(protocol)
    return buffer.getvalue()


LOGIN = message("openSession", client_protocol=2, zoneId="UTC", username="root", password="root")


def framed(sent):
    return struct.pack(">I", len(sent)) + sent


def calls(gateway, *messages):
    """Sends each message in turn, and returns the last answer's complaint."""
    with socket.create_connection(("127.0.0.1", gateway.rpc_port), DEADLINE_S) as link, link.makefile("rb") as replies:
        for sent in messages:
            link.sendall(framed(sent))
            if not (size := replies.read(4)):
                return "closed"
            protocol = TBinaryProtocol(TMemoryBuffer(replies.read(int.from_bytes(size, "big"))))
            result = getattr(rpc, f"{protocol.readMessageBegin()[0]}_result")()
            result.read(protocol)
            status = getattr(result.success, "status", result.success)
    return "" if status.code == 200 else f"{status.code} {status.message}"


def record(device="root.a.d", names=("s",), values=BOOLEAN + b"\1"):
    return message("insertRecord", sessionId=1, prefixPath=device, measurements=names, values=values, timestamp=1)


def with_unknown_member(sent, kind, value):
    return sent[:-2] + struct.pack(">bh", kind, 99) + value + sent[-2:]


def padded(sent, size):
    length = size - len(sent) - 7
    return with_unknown_member(sent, 11, struct.pack(">I", length) + b"x" * length)


@edge("A request before the login", "the limit is 4096")
def test_small_frame(n, gateway):
    return calls(gateway, padded(LOGIN, n))


@edge("A request", "the limit is 67108864")
def test_frame(n, gateway):
    length = n - len(record(values=TEXT + bytes(4)))
    return calls(gateway, LOGIN, record(values=TEXT + struct.pack(">I", length) + b"x" * length))


@edge("Nesting of a request's unknown members", "Thrift")
def test_thrift_nesting(n, gateway):
    return calls(gateway, LOGIN, with_unknown_member(record(), 12, b"\x0c\0\1" * (n - 1) + b"\0" * n))


@edge("Rows or tablets in a request", "1048576", slow=True)
def test_rows(n, gateway):
    rows = {"prefixPaths": ["root.a.d"] * n, "measurementsList": [["s"]] * n, "valuesList": [BOOLEAN + b"\1"] * n}
    return calls(gateway, LOGIN, message("insertRecords", sessionId=1, timestamps=range(n), **rows))


@edge("Measurements in a row or tablet", "1048576", slow=True)
def test_measurements(n, gateway):
    return calls(gateway, LOGIN, record(names=[f"s{i}" for i in range(n)], values=(BOOLEAN + b"\1") * n))


@edge("A compressed or encoded tablet, once unpacked", "134217728", slow=True)
def test_tablet(n, gateway):
    def packed(plain):
        return gzip.compress(plain, 1) + struct.pack(">I", len(plain))

    tablet = {"prefixPath": "root.a.d", "measurements": ["s"], "types": TEXT, "size": 1}
    length = n - 5
    tablet |= {"timestamps": packed(bytes(8)), "values": packed(struct.pack(">I", length) + b"x" * length + b"\0")}
    return calls(
        gateway,
        LOGIN,
        message("insertTablet", sessionId=1, isCompressed=True, compressType=2, encodingTypes=[0, 0], **tablet),
    )


@edge("A device's path", "longer than 4096 bytes")
def test_device(n, gateway):
    return calls(gateway, LOGIN, record(device="root.a.".ljust(n, "d")))


@edge("A measurement's name", "longer than 4096 bytes")
def test_measurement(n, gateway):
    return calls(gateway, LOGIN, record(names=["s" * n]))


@edge("The body of a REST insert", "413")
def test_rest_body(n, gateway):
    body = json.dumps({"sql": "INSERT INTO root.a.d(time, s) VALUES (1, 1)"}).ljust(n)
    head = f"POST /rest/v2/nonQuery HTTP/1.0\r\nContent-Length: {n}\r\nContent-Type: application/json\r\n"
    head += f"Authorization: {BASIC}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", gateway.port), DEADLINE_S) as link, link.makefile() as reply:
        with contextlib.suppress(ConnectionError):
            link.sendall((head + body).encode())
        status = reply.readline()
        return "" if " 200 " in status and "SUCCESS_STATUS" in reply.read() else status


@edge("Nesting of a REST insert's JSON", "200")
def test_rest_nesting(n, gateway):
    body = f'{{"sql":"FLUSH","other":{"[" * n}{"]" * n}}}'
    reply = gateway.ask("/rest/v2/nonQuery", "POST", body, Authorization=BASIC).json
    return "" if reply["code"] == 200 else reply["message"]


@edge("A statement given to `shunt sql`", "limit of 33554432", slow=True)
def test_statement(n, gateway):
    return execute(gateway, "SHOW PIPES".ljust(n))


@edge("Pipes", "at most 1024 pipes", slow=True)
def test_pipes(n, gateway):
    resource.prlimit(gateway.process.pid, resource.RLIMIT_DATA, (4096 * MIB, -1))  # each has a thread, with its stack
    with gateway.session() as session:
        for i in range(n - 1):
            session.execute_non_query_statement(create_pipe(f"p{i}", NOWHERE))
    return execute(gateway, create_pipe("last", NOWHERE))


@edge("A pipe's name", "200")
def test_pipe_name(n, gateway):
    return execute(gateway, create_pipe("p" * n, NOWHERE))


@edge("Attributes in a clause", "at most 256 attributes")
def test_attributes(n, gateway):
    """No sink knows so many, so to be refused for the first unknown one is to have passed the limit."""
    complaint = execute(gateway, create_pipe("p", NOWHERE | {f"note{i}": "" for i in range(n - 1)}))
    return "" if "no attribute 'note0'" in complaint else complaint


@edge("Patterns of a pipe", "at most 1024 patterns")
def test_patterns(n, gateway):
    return execute(
        gateway, create_pipe("p", NOWHERE, {"pattern.inclusion": ",".join(f"root.a{i}.*" for i in range(n))})
    )


@edge("Nodes in a pattern", "at most 63 nodes")
def test_pattern_nodes(n, gateway):
    return execute(gateway, create_pipe("p", NOWHERE, {"path": "root" + ".*" * (n - 1)}))


def processor(gateway, name, attribute, value, **more):
    return execute(
        gateway, create_pipe("p", NOWHERE, None, {"processor": f"{name}-processor", attribute: value, **more})
    )


@edge("`operators` of an aggregate", "at most 32")
def test_operators(n, gateway):
    names = {"output.measurements": ",".join(f"m{i}" for i in range(n))}
    return processor(gateway, "aggregate", "operators", ",".join(["avg"] * n), **names)


@edge("A processor's interval, window or delay", "2147483647")
def test_interval(n, gateway):
    return processor(gateway, "tumbling-time-sampling", "tumbling-time.interval-seconds", n)


@edge("A processor's `memory-limit-in-bytes`", "memory-limit-in-bytes")
def test_processor_memory(n, gateway):
    return processor(gateway, "aggregate", "memory-limit-in-bytes", n, operators="avg")


@edge("`batch.size-bytes`", "16777216")
def test_batch_size(n, gateway):
    return execute(gateway, file_pipe("p", **{"batch.size-bytes": n}))


@edge("`batch.max-delay-seconds`", "3600")
def test_batch_delay(n, gateway):
    return execute(gateway, file_pipe("p", **{"batch.max-delay-seconds": n}))


@edge("`rotate.seconds`", "2147483647")
def test_rotation(n, gateway):
    return execute(gateway, file_pipe("p", **{"rotate.seconds": n}))


@edge("`rotate.size-bytes`", "4096", least=True)
def test_rotation_size(n, gateway):
    return execute(gateway, file_pipe("p", **{"rotate.size-bytes": n}))


@edge("The whole path of a file sink", "'sink.path' is too long")
def test_file_path(n, gateway):
    folders = ("d" * 99 + "/") * 39
    name = "f" * (n - len(f"{(gateway.data / 'files').resolve()}/{folders}"))
    return execute(gateway, create_pipe("p", {"sink": "file-sink", "sink.path": folders + name}))


@edge("Rows of `SHOW REJECTS`", "All are in", slow=True)
def test_listed_rejects(n, gateway, tmp_path):
    with (
        Gateway(tmp_path / "target", program=SHUNT_RELEASE) as target,
        wire.Relay(target.rpc_port, lambda call: b"root.a.d" in call and 507) as picky,
    ):
        execute(gateway, create_pipe("p", {"node-urls": picky.address}))
        execute(gateway, f"INSERT INTO root.a.d(time, s) VALUES {', '.join(f'({i}, 1)' for i in range(n))}")
        gateway.drain("p")
    listed = json.loads(shunt("sql", gateway.address, "SHOW REJECTS p", "--json").stdout)
    assert len(listed["rows"]) == figure("Rows of `SHOW REJECTS`")
    return "" if len(listed["rows"]) == n else listed["message"]


@edge("`node-urls`", "at most 64 nodes")
def test_nodes(n, gateway, closed_port):
    return execute(gateway, create_pipe("p", {"node-urls": ",".join([closed_port] * n)}))


@edge("`resend.seconds`", "86400")
def test_resend(n, gateway, closed_port):
    return execute(gateway, create_pipe("p", {"node-urls": closed_port, "resend.seconds": n}))


@edge("A Kafka topic's name", "249")
def test_topic(n, gateway, closed_port):
    return execute(
        gateway, create_pipe("p", {"sink": "kafka-sink", "bootstrap-servers": closed_port, "topic": "t" * n})
    )


def start(tmp_path, *flags):
    try:
        with Gateway(tmp_path / "data", *flags, program=SHUNT_RELEASE):
            return ""
    except AssertionError as refusal:
        return str(refusal)


@edge("`--disk-limit`", "--disk-limit", least=True)
def test_disk_limit(n, tmp_path):
    return start(tmp_path, "--disk-limit", n)


@edge("`--frame-budget`", "--frame-budget", least=True)
def test_frame_budget(n, tmp_path):
    return start(tmp_path, "--frame-budget", n)


@edge("A request as stored, at the least `--disk-limit`", "too large for the gateway's --disk-limit", slack=100)
def test_share_of_disk(n, tmp_path):
    with Gateway(tmp_path / "data", "--disk-limit", figure("`--disk-limit`"), program=SHUNT_RELEASE) as gateway:
        return calls(gateway, LOGIN, record(values=TEXT + struct.pack(">I", n - 100) + b"x" * (n - 100)))


@edge("Connections of IoTDB clients", "closed", slow=True)
def test_connections(n, gateway):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with contextlib.ExitStack() as others:
        for _ in range(n - 1):
            others.enter_context(wire.Connection(gateway.rpc_port))
        with contextlib.suppress(ConnectionError):
            return calls(gateway, LOGIN, record())
        return "closed"


def pause(gateway, before, seconds, after):
    """Falls silent between two pieces of what is sent. A gateway that has hung up by then is the complaint."""
    with wire.Connection(gateway.rpc_port, logs_in=False) as connection:
        connection.socket.sendall(before)
        time.sleep(seconds)
        with contextlib.suppress(OSError):
            connection.socket.sendall(after)
            connection.socket.shutdown(socket.SHUT_WR)
            return connection.stream.read()
        return b""


@edge("Time to log in", "closed", slow=True, slack=7)
def test_time_to_log_in(n, gateway):
    return "" if b"openSession" in pause(gateway, b"", n - 4, framed(LOGIN)) else "closed"


@edge("Silence in the middle of a call", "closed", slow=True, slack=7)
def test_silence(n, gateway):
    call = framed(record(device="no path"))
    return "" if b"insertRecord" in pause(gateway, framed(LOGIN) + call[:9], n - 4, call[9:]) else "closed"


@edge(
    "Different wrong passwords for a user: from one host, or from all until the first login", "too many wrong passwords"
)
def test_guesses(n, tmp_path):
    with Gateway(tmp_path / "data", *users_file(tmp_path, ["root"]), program=SHUNT_RELEASE) as gateway:
        last = [
            calls(
                gateway, message("openSession", client_protocol=2, zoneId="UTC", username="root", password=f"guess{i}")
            )
            for i in range(n)
        ][-1]
    assert last.startswith("801")
    return last if "too many" in last else ""


def users_file(tmp_path, names, rounds=1):
    digest = hashlib.sha256().hexdigest()
    (tmp_path / "users").write_text("".join(f"{name}:pbkdf2-sha256:{rounds}:{'00' * 16}:{digest}\n" for name in names))
    (tmp_path / "users").chmod(0o600)
    return "--users", tmp_path / "users"


@edge("Users", "limit of 10000")
def test_users(n, tmp_path):
    return start(tmp_path, *users_file(tmp_path, (f"u{i}" for i in range(n))))


@edge("A user's name", "1 to 128 bytes")
def test_user_name(n, tmp_path):
    return start(tmp_path, *users_file(tmp_path, ["u" * n]))


@edge("Rounds of a password's hash", "ROUNDS")
def test_rounds(n, tmp_path):
    return start(tmp_path, *users_file(tmp_path, ["u"], n))


@edge("A writer's paths and databases", "up to 32768 bytes")
def test_places(n, tmp_path):
    databases = (("a" * 59 + ",") * n)[: n - 2] + "bb"
    (tmp_path / "users").write_text(users_line("u", "word", rights="writer:" + databases))
    (tmp_path / "users").chmod(0o600)
    return start(tmp_path, "--users", tmp_path / "users")


@edge("Bodies of the HTTP requests that wait for a first login's hash", "503")
def test_held_bodies(n, tmp_path):
    with Gateway(tmp_path / "data", *users_file(tmp_path, ["u"], 10_000_000), program=SHUNT_RELEASE) as gateway:
        waiting = []
        for size in [n // 8] * 7 + [n - n // 8 * 7]:
            waiting.append(gateway.connect())
            waiting[-1].request("POST", "/rest/v2/nonQuery", bytes(size), basic("u", "guess"))
        statuses = {connection.getresponse().status for connection in waiting}
        return "" if statuses == {401} else str(statuses)


@edge("An entry of a settings file", "limit of 1048576")
def test_setting(n, tmp_path):
    (tmp_path / "settings").write_text("execute = CREATE PIPE p WITH SINK ('sink'='do-nothing-sink'".ljust(n - 1) + ")")
    return start(tmp_path, "--settings", tmp_path / "settings")


def complaint_of(gateway, *statements):
    return "".join(shunt("sql", gateway.address, "-", input=statement).stderr for statement in statements)


@edge("A last value", "could not be kept")
def test_last_value(n, gateway):
    return complaint_of(
        gateway, f"INSERT INTO root.a.d(time, s) VALUES (1, '{'x' * n}')", "SELECT LAST s FROM root.a.d"
    )


@edge("The alias, tags and attributes of a series, with 9 bytes for each", "could not keep")
def test_details(n, gateway):
    return complaint_of(gateway, f"CREATE TIMESERIES root.a.d.s INT32 TAGS(k='{'x' * (n - 10)}')", "SHOW TIMESERIES")


@edge("Paths in a `SELECT LAST`", "131072")
def test_query_paths(n, gateway):
    return complaint_of(gateway, f"SELECT LAST {','.join(['s'] * n)} FROM root.a.d")


@edge("`--catalogue-limit`", "256MiB")
def test_catalogue_limit(n, tmp_path):
    return shunt("pipe", "--check", "--data", tmp_path, "--catalogue-limit", n).stderr


@edge("Statements in one `executeBatchStatement`", "301")
def test_batch_statements(n, gateway):
    statements = [wire.text("INSERT INTO root.a.d(time, s) VALUES (1, 1)")] * n
    with wire.Connection(gateway.rpc_port) as client:
        code = client.call(
            wire.request("executeBatchStatement", wire.field(wire.LIST, 2, wire.listing(wire.STRING, statements)))
        )
    return "" if code == 200 else str(code)


def import_csv(gateway, tmp_path, text, points):
    (tmp_path / "a.csv").write_text(text)
    done = shunt("import", gateway.address, tmp_path / "a.csv", "--json")
    assert done.stderr or json.loads(done.stdout)["points"] == points
    return done.stderr


@edge("A row of CSV", "4194304")
def test_csv_row(n, gateway, tmp_path):
    return import_csv(gateway, tmp_path, "Time,root.a.d.s\n" + "1700000000000,".ljust(n, "x") + "\n", 1)


@edge("Cells in it", "262144")
def test_csv_cells(n, gateway, tmp_path):
    header = "Time,Device" + "".join(f",s{i}" for i in range(n - 2))
    return import_csv(gateway, tmp_path, f"{header}\n1700000000000,root.a.d{',1' * (n - 2)}\n", n - 2)


@edge("Rows above its header, not counting blank ones", "100")
def test_csv_titles(n, gateway, tmp_path):
    return import_csv(gateway, tmp_path, "A title\n\n" * n + "Time,root.a.d.s\n1700000000000,1\n", 1)


@edge("Devices or tags in the rows of a file", "262144")
def test_csv_devices(n, gateway, tmp_path):
    return import_csv(gateway, tmp_path, "Time,Device,s\n" + "".join(f"1,root.a.d{i},1\n" for i in range(n)), n)


@edge("A number in CSV", "number")
def test_csv_number(n, gateway, tmp_path):
    return import_csv(gateway, tmp_path, f"Time,root.a.d.s(DOUBLE)\n1700000000000,{'0.'.ljust(n, '1')}\n", 1)
