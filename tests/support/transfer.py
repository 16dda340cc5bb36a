"""The requests of an IoTDB's pipe, by hand."""

import gzip
import struct

import wire
from wire import integers, text

FILE_PIECE, TABLET, BATCH, HANDSHAKE, COMPRESSED = 4, 11, 13, 51, 300
INT64, STRING, TAG, FIELD = 2, 11, 0, 1


def request(kind, body):
    members = wire.field(3, 1, b"\1") + wire.field(6, 2, integers("h", [kind])) + wire.field(wire.STRING, 3, text(body))
    return text(b"\x80\x01\x00\x01" + text("pipeTransfer") + bytes(4) + wire.field(wire.STRUCT, -1, members) + b"\0\0")


def handshake(user="root", password="root", precision="ms"):
    pairs = ["clusterID", "edge", "timestampPrecision", precision, "username", user, "password", password]
    return HANDSHAKE, integers("i", [len(pairs) // 2]) + b"".join(map(text, pairs))


def tablet(name, times, database="root.edge"):
    """The INT64 series s0, whose values are their times. In the table model it has the tag id too."""
    columns = [("s0", INT64, FIELD, integers("q", times))]
    columns += [] if database.startswith("root.") else [("id", STRING, TAG, (b"\1" + text("d")) * len(times))]
    body = text(name) + struct.pack(">ibi", len(times), 1, len(columns))
    body += b"".join(b"\1" + text(one) + struct.pack(">bhib", kind, 0, 0, role) for one, kind, role, _ in columns)
    body += b"\1" + integers("q", times) + b"\0\1" + b"".join(b"\1" + values for *_, values in columns)
    return TABLET, body + b"\0" + text(database)


def batch(*tablets):
    return BATCH, integers("i", [0, 0, len(tablets)]) + b"".join(body for _, body in tablets)


def compressed(kind, body, times=1):
    steps, data = b"", struct.pack(">bh", 1, kind) + body
    for _ in range(times):
        steps, data = steps + struct.pack(">bi", 1, len(data)), gzip.compress(data)
    return COMPRESSED, bytes([times]) + steps + data


class Sender(wire.Connection):
    def __init__(self, port, shakes_hands=True):
        super().__init__(port, logs_in=False)
        assert not shakes_hands or self.transfer(*handshake()) == 200

    def transfer(self, kind, body):
        return self.call(request(kind, body))
