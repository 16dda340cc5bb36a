#!/usr/bin/env python3
"""Runs the gateway into a real IoTDB through a link with a delay, and prints Markdown tables.

delay  the rate at which a backlog of tablets is delivered
bytes  what a point of slowly moving FLOATs takes on the link, with and without compression
"""

import argparse
import contextlib
import math
import queue
import socket
import struct
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from pipe_load import (
    FIRST_TIME,
    I64,
    LIST,
    STRING,
    Connection,
    Load,
    Shape,
    elements,
    field,
    i64,
    listing,
    request,
    text,
)
from pipe_peers import agree, say, spread, table
from pipe_servers import ROOT, IoTDB, gateway, iotdb

DELAYS_MS = (0, 50, 200)
DEVICES, COLUMNS, FLOAT = 20, 10, 3


def in_background(job: Callable[[], None]) -> None:
    def run() -> None:
        with contextlib.suppress(OSError):
            job()

    threading.Thread(target=run, daemon=True).start()


class Link:
    """Counts the bytes that go to a server, and holds back its answers. It has no limit on the rate."""

    def __init__(self, port: int, delay_ms: int = 0) -> None:
        self.port, self.delay_s, self.sent = port, delay_ms / 1000, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.sink = f"'node-urls'='127.0.0.1:{self.listener.getsockname()[1]}'"
        in_background(self.accept)

    def accept(self) -> None:
        while True:
            self.join(self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.port)))

    def join(self, near: socket.socket, far: socket.socket) -> None:
        answers: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

        def forward() -> None:
            while data := near.recv(1 << 20):
                self.sent += len(data)
                far.sendall(data)
            far.shutdown(socket.SHUT_RDWR)

        def collect() -> None:
            while data := far.recv(1 << 16):
                answers.put((time.monotonic() + self.delay_s, data))

        def answer() -> None:
            while True:
                due, data = answers.get()
                time.sleep(max(0, due - time.monotonic()))
                near.sendall(data)

        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for job in (forward, collect, answer):
            in_background(job)


def drain_rate(node: IoTDB, directory: Path, delay_ms: int, tablets: int) -> float:
    with tempfile.TemporaryDirectory(dir=directory) as data:
        prefix = f"root.uplink.d{time.monotonic_ns()}"
        with gateway(Path(data), Link(node.port, delay_ms).sink, "--sync", "interval") as ours:
            ours.execute("STOP PIPE p")
            with Load(Shape("", "insertTablet", 1000, COLUMNS), ours.port, prefix) as load:
                load.send(tablets)
            start = time.monotonic()
            ours.execute("START PIPE p")
            ours.finish()
            seconds = time.monotonic() - start
    agree("IoTDB", node.count(prefix) * COLUMNS, load.points)
    node.finish()
    return load.points / seconds


def measure_delay(node: IoTDB, directory: Path, options: argparse.Namespace) -> None:
    say("delay")
    rounds = [[drain_rate(node, directory, ms, options.tablets) for ms in DELAYS_MS] for _ in range(1 + options.rounds)]
    table(
        ["Round trip", "Points a second"],
        [[f"{ms} ms", spread([rates[i] for rates in rounds[1:]])] for i, ms in enumerate(DELAYS_MS)],
        f"A backlog of {options.tablets:,} tablets of 1,000 rows of 10, from `START PIPE` on, the login included.",
    )


def readings(prefix: str, second: int) -> bytearray:
    """A row from each device, of values with one decimal that follow slow waves."""

    def row(device: int) -> bytes:
        values = (round(20 + device + n + 3 * math.sin(second / (20 + n) + device), 1) for n in range(COLUMNS))
        return text(b"".join(struct.pack(">bf", FLOAT, value) for value in values))

    return request(
        "insertRecords",
        field(I64, 1, i64(0)),
        listing(2, STRING, [text(f"{prefix}.pump{device}") for device in range(DEVICES)]),
        listing(3, LIST, [elements(STRING, [text(f"s{n}") for n in range(COLUMNS)])] * DEVICES),
        listing(4, STRING, [row(device) for device in range(DEVICES)]),
        listing(5, I64, [i64(FIRST_TIME + 1000 * second)] * DEVICES),
    )


def bytes_for_each_point(node: IoTDB, directory: Path, rows: int, compressor: str) -> float:
    """The pipe is first started with no rows, so that what its login takes can be left out."""
    link, prefix = Link(node.port), f"root.uplink.{compressor or 'plain'}{rows}"
    sink = f"{link.sink}, 'compressor'='{compressor}', 'resend.bytes'='0'"
    with tempfile.TemporaryDirectory(dir=directory) as data, gateway(Path(data), sink, "--sync", "interval") as ours:
        client, sent = Connection(ours.port), []
        for count in (0, rows):
            ours.execute("STOP PIPE p")
            for second in range(count):
                client.call(readings(prefix, second))
            before = link.sent
            ours.execute("START PIPE p")
            time.sleep(1)
            ours.finish()
            sent.append(link.sent - before)
        client.close()
    agree("IoTDB", node.count(prefix), rows * DEVICES)
    return (sent[1] - sent[0]) / (rows * DEVICES * COLUMNS)


def measure_bytes(node: IoTDB, directory: Path) -> None:
    say("bytes")
    table(
        ["Rows of a device that wait together", "Bytes for each point", "With `zstd`"],
        [
            [f"{rows}", *(f"{bytes_for_each_point(node, directory, rows, one):.1f}" for one in ("", "zstd"))]
            for rows in (1, 10, 60, 600)
        ],
        f"{DEVICES} devices, each with {COLUMNS} slowly moving FLOATs.",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=("delay", "bytes"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tablets", type=int, default=2000, help="in the backlog (2000)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="pipe-uplink-", dir=ROOT / "build") as name:
        with iotdb(Path(name) / "iotdb", "ASYNC", "3g") as node:
            if options.only != "delay":
                measure_bytes(node, Path(name))
            if options.only != "bytes":
                measure_delay(node, Path(name), options)


if __name__ == "__main__":
    main()
