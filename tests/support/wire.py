"""IoTDB's binary protocol by hand: for loads that the Python client is too slow to send, and frames it would not."""

import contextlib
import socket
import struct
import threading

from observer import DEADLINE_S

BOOL, I8, I32, I64, STRING, STRUCT, MAP, LIST = 2, 3, 8, 10, 11, 12, 13, 15
INT64_SERIES, STRING_SERIES = 2, 11


def text(value):
    data = value.encode() if isinstance(value, str) else value
    return struct.pack(">i", len(data)) + data


def field(kind, number, payload):
    return struct.pack(">bh", kind, number) + payload


def listing(kind, items):
    return struct.pack(">bi", kind, len(items)) + b"".join(items)


def integers(code, values):
    return struct.pack(f">{len(values)}{code}", *values)


def request(method, *fields):
    return text(b"\x80\x01\x00\x01" + text(method) + bytes(4) + field(STRUCT, 1, b"".join(fields) + b"\0") + b"\0")


def login(user="root", password="root", *more):
    names = (field(STRING, number, text(value)) for number, value in enumerate(("UTC", user, password), 2))
    return request("openSession", field(I32, 1, integers("i", [2])), *names, *more)


def table_login(database):
    pairs = b"".join(map(text, ("sql_dialect", "table", "db", database)))
    return login("root", "root", field(MAP, 5, struct.pack(">bbi", STRING, STRING, 2) + pairs))


def statement(sql):
    return request("executeStatementV2", field(STRING, 2, text(sql)))


def names_of(columns):
    return listing(STRING, [text(f"s{i}") for i in range(columns)])


def tablet(device, first_time, rows, columns=1):
    """INT64 series s0, s1 and so on, in which each value is its own time."""
    times = integers("q", range(first_time, first_time + rows))
    return request(
        "insertTablet",
        field(STRING, 2, text(device)),
        field(LIST, 3, names_of(columns)),
        field(STRING, 4, text(times * columns)),
        field(STRING, 5, text(times)),
        field(LIST, 6, listing(I32, [integers("i", [INT64_SERIES])] * columns)),
        field(I32, 7, integers("i", [rows])),
    )


def table_tablet(table, rows):
    """Each row is a time, the tag "id" and the attribute "model". The INT64 field "v" is its time."""
    times, *labels = zip(*rows, strict=True)
    return request(
        "insertTablet",
        field(STRING, 2, text(table)),
        field(LIST, 3, listing(STRING, [text("id"), text("model"), text("v")])),
        field(STRING, 4, text(b"".join(text(cell) for column in labels for cell in column) + integers("q", times))),
        field(STRING, 5, text(integers("q", times))),
        field(LIST, 6, listing(I32, [integers("i", [one]) for one in (STRING_SERIES, STRING_SERIES, INT64_SERIES)])),
        field(I32, 7, integers("i", [len(rows)])),
        field(BOOL, 9, b"\1"),
        field(LIST, 10, listing(I8, [b"\0", b"\2", b"\1"])),
    )


def records(device, first_time, rows, columns=1):
    """The same points as rows."""
    times = [integers("q", [time]) for time in range(first_time, first_time + rows)]
    return request(
        "insertRecords",
        field(LIST, 2, listing(STRING, [text(device)] * rows)),
        field(LIST, 3, listing(LIST, [names_of(columns)] * rows)),
        field(LIST, 4, listing(STRING, [text((bytes([INT64_SERIES]) + time) * columns) for time in times])),
        field(LIST, 5, listing(I64, times)),
    )


def read_frame(stream):
    head = stream.read(4)
    body = stream.read(int.from_bytes(head, "big"))
    if len(head) < 4 or len(body) < int.from_bytes(head, "big"):
        raise ConnectionError("closed")
    return body


def method_of(body):
    return body[8 : 8 + int.from_bytes(body[4:8], "big")].decode()


class Connection(contextlib.AbstractContextManager):
    def __init__(self, port, logs_in=True):
        self.socket = socket.create_connection(("127.0.0.1", port), DEADLINE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.socket.makefile("rb", buffering=512)
        self.send = self.socket.sendall
        self.message, self.retry = "", False
        assert not logs_in or self.call(login()) == 200

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def answer(self):
        """The code of the next reply's status. Sets `message` and `retry`."""
        body = read_frame(self.stream)
        assert body[:4] == b"\x80\x01\x00\x02", body
        status = body[12 + len(method_of(body)) :]
        status = status[status.index(b"\x08\x00\x01") + 3 :]
        size = int.from_bytes(status[7:11], "big") if status[4:7] == b"\x0b\x00\x02" else 0
        self.message, self.retry = status[11 : 11 + size].decode(), b"\x02\x00\x05\x01" in status
        return int.from_bytes(status[:4], "big")

    def call(self, frame):
        self.send(frame)
        return self.answer()

    def is_closed(self):
        """Waits for the next byte, or for the end."""
        try:
            return self.stream.read(1) == b""
        except ConnectionError:
            return True


class Relay(contextlib.AbstractContextManager):
    """Stands before a server, and keeps the calls that pass. `refuse(call)` may give a code to answer with instead.

    A connection is cut once it has brought more than `life` bytes.
    """

    def __init__(self, port, refuse=lambda call: None, life=None):
        self.target, self.refuse, self.life, self.calls, self.clients = port, refuse, life, [], []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def cut(self):
        while self.clients:
            with contextlib.suppress(OSError):
                self.clients.pop().shutdown(socket.SHUT_RDWR)

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.relay, args=self.listener.accept()[:1], daemon=True).start()

    def relay(self, client):
        self.clients.append(client)
        carried = 0
        with contextlib.suppress(OSError), client, client.makefile("rb") as calls:
            with Connection(self.target, logs_in=False) as server:
                while call := read_frame(calls):
                    self.calls.append(call)
                    if self.life and (carried := carried + len(call)) > self.life:
                        return
                    if code := self.refuse(call):
                        status = field(I32, 1, integers("i", [code])) + field(STRING, 2, text("not here")) + b"\0"
                        if method_of(call).startswith("execute"):
                            status = field(STRUCT, 1, status) + b"\0"
                        head = b"\x80\x01\x00\x02" + call[4 : 12 + len(method_of(call))]
                        client.sendall(text(head + field(STRUCT, 0, status) + b"\0"))
                    else:
                        server.send(text(call))
                        client.sendall(text(read_frame(server.stream)))
