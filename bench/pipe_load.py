"""Fixed insert loads for any server that speaks IoTDB's protocol.

A frame is encoded once, and only its timestamps are rewritten between sends, so the client costs little and every point
is new and in order. Every value is a DOUBLE reading with two decimals, from a fixed seed.
"""

import dataclasses
import random
import selectors
import socket
import struct
from collections.abc import Sequence

BOOL, I8, I32, I64, STRING, STRUCT, MAP, LIST = 2, 3, 8, 10, 11, 12, 13, 15
DOUBLE, STRING_TYPE = 4, 11
TAG, FIELD = b"\0", b"\1"
FIRST_TIME = 1_700_100_000_000  # just inside one of IoTDB's 7-day time partitions, so that a run stays in it
TIMEOUT_S = 300


def i32(number: int) -> bytes:
    return struct.pack(">i", number)


def i64(number: int) -> bytes:
    return struct.pack(">q", number)


def text(value: str | bytes) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return i32(len(data)) + data


def field(kind: int, number: int, payload: bytes) -> bytes:
    return struct.pack(">bh", kind, number) + payload


def listing(number: int, kind: int, items: Sequence[bytes]) -> bytes:
    return field(LIST, number, elements(kind, items))


def elements(kind: int, items: Sequence[bytes]) -> bytes:
    return struct.pack(">bi", kind, len(items)) + b"".join(items)


def request(method: str, *fields: bytes) -> bytearray:
    arguments = field(STRUCT, 1, b"".join(fields) + b"\0") + b"\0"
    return bytearray(text(b"\x80\x01\x00\x01" + text(method) + i32(0) + arguments))


@dataclasses.dataclass(frozen=True)
class Shape:
    title: str
    method: str  # or "table": an insertTablet of the table model, whose devices have equal runs of its rows
    rows: int
    columns: int
    devices: int = 1
    connections: int = 1

    @property
    def points(self) -> int:
        return self.rows * self.columns


class Insert:
    """One encoded request. Its timestamps are its last field, before the ends of two structs."""

    def __init__(self, shape: Shape, prefix: str) -> None:
        self.shape = shape
        self.next_time = FIRST_TIME
        self.times = struct.Struct(f">{shape.rows}q")
        generator = random.Random(1)

        def readings(count: int, before_each: bytes) -> bytes:
            values = (struct.pack(">d", round(generator.uniform(0, 100), 2)) for _ in range(count))
            return text(b"".join(before_each + value for value in values))

        names = elements(STRING, [text(f"s{column}") for column in range(shape.columns)])
        one_device = [field(STRING, 2, text(f"{prefix}.d0")), field(LIST, 3, names)]
        if shape.method == "insertRecords":
            fields = [
                listing(2, STRING, [text(f"{prefix}.d{row % shape.devices}") for row in range(shape.rows)]),
                listing(3, LIST, [names] * shape.rows),
                listing(4, STRING, [readings(shape.columns, bytes([DOUBLE])) for _ in range(shape.rows)]),
                listing(5, I64, [i64(0)] * shape.rows),
            ]
        elif shape.method == "insertRecord":
            fields = [*one_device, field(STRING, 4, readings(shape.columns, bytes([DOUBLE]))), field(I64, 5, i64(0))]
        elif shape.method == "table":
            tags = b"".join(text(f"d{row * shape.devices // shape.rows}") for row in range(shape.rows))
            fields = [
                field(STRING, 2, text(prefix.removeprefix("root.load.").replace(".", "_"))),
                listing(3, STRING, [text("id"), *(text(f"s{column}") for column in range(shape.columns))]),
                field(STRING, 4, text(tags + readings(shape.points, b"")[4:])),
                listing(6, I32, [i32(STRING_TYPE), *[i32(DOUBLE)] * shape.columns]),
                field(I32, 7, i32(shape.rows)),
                field(BOOL, 9, b"\1"),
                listing(10, I8, [TAG, *[FIELD] * shape.columns]),
                field(STRING, 5, text(bytes(8 * shape.rows))),
            ]
        else:
            fields = [
                *one_device,
                field(STRING, 4, readings(shape.points, b"")),
                listing(6, I32, [i32(DOUBLE)] * shape.columns),
                field(I32, 7, i32(shape.rows)),
                field(STRING, 5, text(bytes(8 * shape.rows))),
            ]
        method = "insertTablet" if shape.method == "table" else shape.method
        self.frame = request(method, field(I64, 1, i64(0)), *fields)  # a login belongs to its connection

    def advance(self) -> bytearray:
        start, rows = self.next_time, self.shape.rows
        self.next_time += rows // self.shape.devices
        times = [*range(start, self.next_time)] * self.shape.devices
        self.times.pack_into(self.frame, len(self.frame) - 2 - self.times.size, *times)
        return self.frame


class Connection:
    def __init__(self, port: int, for_tables: bool = False) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.replies = self.socket.makefile("rb")
        login = [field(STRING, number, text(value)) for number, value in enumerate(("UTC", "root", "root"), 2)]
        if for_tables:
            pairs = b"".join(map(text, ("sql_dialect", "table", "db", "load")))
            login.append(field(MAP, 5, struct.pack(">bbi", STRING, STRING, 2) + pairs))
        self.call(request("openSession", field(I32, 1, i32(2)), *login))

    def receive(self) -> None:
        """Takes a reply, whose first integer must be the status code for success."""
        reply = self.replies.read(int.from_bytes(self.replies.read(4), "big"))
        at = 12 + int.from_bytes(reply[4:8], "big")
        while reply[at : at + 1] == bytes([STRUCT]):
            at += 3
        if reply[:4] != b"\x80\x01\x00\x02" or reply[at : at + 7] != field(I32, 1, i32(200)):
            raise RuntimeError(f"the server answered {reply[:300]!r}")

    def call(self, frame: bytes | bytearray) -> None:
        self.socket.sendall(frame)
        self.receive()

    def close(self) -> None:
        self.replies.close()
        self.socket.close()


class Load:
    """A shape's connections to one server. Each has devices of its own below the prefix, and one request in flight."""

    def __init__(self, shape: Shape, port: int, prefix: str) -> None:
        self.shape = shape
        self.prefix = prefix
        self.points = 0
        self.writers = [
            (Connection(port, shape.method == "table"), Insert(shape, f"{prefix}.c{i}"))
            for i in range(shape.connections)
        ]
        self.frame_bytes = sum(len(insert.frame) for _, insert in self.writers)

    def send(self, requests: int) -> None:
        self.points += requests * self.shape.points
        with selectors.DefaultSelector() as selector:
            unsent = requests
            for connection, insert in self.writers[:requests]:
                selector.register(connection.socket, selectors.EVENT_READ, (connection, insert))
                connection.socket.sendall(insert.advance())
                unsent -= 1
            while requests > 0:
                ready = selector.select(TIMEOUT_S)
                if not ready:
                    raise TimeoutError("the server does not answer")
                for key, _ in ready:
                    connection, insert = key.data
                    connection.receive()
                    requests -= 1
                    if unsent > 0:
                        connection.socket.sendall(insert.advance())
                        unsent -= 1

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, *_: object) -> None:
        for connection, _insert in self.writers:
            connection.close()


def send_to_new_devices(port: int, devices: int) -> int:
    """One row of 10 values for each device, 1,000 devices to a request. Returns the number of points."""
    shape = Shape("", "insertRecords", 1000, 10, devices=1000)
    frame = Insert(shape, "root.load.line000000").advance()
    connection = Connection(port)
    for line in range(devices // shape.devices):
        connection.call(frame.replace(b"line000000", b"line%06d" % line))
    connection.close()
    return devices // shape.devices * shape.points
