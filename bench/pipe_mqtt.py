#!/usr/bin/env python3
"""Runs the gateway's MQTT listener beside IoTDB 2.0.1-beta's service on the same publishes, and prints Markdown tables.

rate     publishes of QoS 1 that are stored for each CPU-second of the server, and each second
clients  the gateway's peak memory with many clients, which all publish
"""

import argparse
import contextlib
import random
import resource
import selectors
import socket
import ssl
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from pipe_load import FIRST_TIME, TIMEOUT_S
from pipe_peers import DO_NOTHING, agree, megabytes, say, spread, table
from pipe_servers import ROOT, IoTDB, Server, free_ports, gateway, iotdb

COLUMNS, ACKNOWLEDGEMENT_BYTES = 10, 4
PARTS = ("rate", "clients")
# A title, the connections, and the publishes that each has in flight. 20 is the default of paho and of Mosquitto.
CASES = [("64 clients, one publish in flight", 64, 1), ("8 clients, 20 in flight", 8, 20)]


def text(value: str) -> bytes:
    return struct.pack(">H", len(value)) + value.encode()


def head(first: int, size: int) -> bytes:
    return bytes([first, size] if size < 128 else [first, size & 127 | 128, size >> 7])


class Publisher:
    """One device's connection. Each publish is a new row of 10 readings."""

    def __init__(self, port: int, device: str, tls: ssl.SSLContext | None) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1") if tls else self.socket
        login = text("MQTT") + b"\x04\xc2\0\0" + text(device) + text("root") * 2
        self.socket.sendall(head(0x10, len(login)) + login)
        if self.socket.recv(4) != b"\x20\x02\0\0":
            raise ConnectionError("the login was refused")
        readings = random.Random(device)
        names = ",".join(f'"s{i}"' for i in range(COLUMNS))
        values = ",".join(f"{readings.uniform(0, 100):.2f}" for _ in range(COLUMNS))
        self.payload = f'{{"device":"{device}","timestamp":%d,"measurements":[{names}],"values":[{values}]}}'.encode()
        self.head = head(0x32, len(self.payload % FIRST_TIME) + 5) + text("t")
        self.sent = self.answered_bytes = 0

    def send(self, count: int) -> None:
        """Each in a write of its own, as a real client does."""
        for number in range(self.sent, self.sent + count):
            self.socket.sendall(
                self.head + struct.pack(">H", number % 65535 + 1) + self.payload % (FIRST_TIME + number)
            )
        self.sent += count

    def hear(self) -> int:
        """Returns how many are acknowledged so far."""
        if not (answers := self.socket.recv(65536)):
            raise ConnectionError("the server has closed a connection")
        self.answered_bytes += len(answers)
        return self.answered_bytes // ACKNOWLEDGEMENT_BYTES


class Fleet(contextlib.ExitStack):
    def __init__(self, port: int, prefix: str, count: int, tls: ssl.SSLContext | None = None) -> None:
        super().__init__()
        self.publishers = [Publisher(port, f"{prefix}.d{i}", tls) for i in range(count)]
        for publisher in self.publishers:
            self.enter_context(publisher.socket)

    @property
    def sent(self) -> int:
        return sum(publisher.sent for publisher in self.publishers)

    def send(self, each: int, window: int) -> None:
        """Returns once all are acknowledged."""
        goal = self.publishers[0].sent + each
        with selectors.DefaultSelector() as selector:
            for publisher in self.publishers:
                selector.register(publisher.socket, selectors.EVENT_READ, publisher)
                publisher.send(min(window, each))
            while selector.get_map():
                if not (ready := selector.select(TIMEOUT_S)):
                    raise TimeoutError("the server does not acknowledge")
                for key, _ in ready:
                    acknowledged = key.data.hear()
                    key.data.send(min(acknowledged + window, goal) - key.data.sent)
                    if acknowledged == goal:
                        selector.unregister(key.fileobj)


def run_round(fleet: Fleet, publishes: int, window: int, server: Server, finish: Callable[[], None]) -> list[float]:
    """Publishes for each CPU-second and for each second, until they are stored."""
    before, cpu, start = fleet.sent, server.cpu_seconds(), time.monotonic()
    fleet.send(publishes // len(fleet.publishers), window)
    finish()
    return [(fleet.sent - before) / spent for spent in (server.cpu_seconds() - cpu, time.monotonic() - start)]


def await_rows(node: IoTDB, prefix: str, fleet: Fleet) -> None:
    """IoTDB acknowledges first, and stores later. It is asked only once it has gone quiet, as a query costs it time."""
    deadline, cpu = time.monotonic() + TIMEOUT_S, -1.0
    while True:
        before, cpu = cpu, node.cpu_seconds()
        if cpu - before < 0.01 and node.count(prefix) == fleet.sent:
            return
        if time.monotonic() > deadline:
            agree("IoTDB", node.count(prefix) * COLUMNS, fleet.sent * COLUMNS)
        time.sleep(0.1)


def measure_case(node: IoTDB, port: int, directory: Path, number: int, options: argparse.Namespace) -> list[str]:
    title, connections, window = CASES[number]
    say(f"rate: {title}")
    prefix = f"root.load.c{number}"
    with (
        gateway(directory / f"rate{number}", DO_NOTHING, "--mqtt", "127.0.0.1:0") as ours,
        Fleet(port, prefix, connections) as theirs,
        Fleet(ours.mqtt_port, prefix, connections) as fleet,
    ):
        pairs = [
            (
                run_round(theirs, options.publishes, window, node, lambda: await_rows(node, prefix, theirs)),
                run_round(fleet, options.publishes, window, ours, ours.finish),
            )
            for _ in range(options.warm_up + options.rounds)
        ][options.warm_up :]
        agree("the gateway's pipe", ours.pipe()["deliveredPoints"], fleet.sent * COLUMNS)
    row = [title]
    for measure in (0, 1):
        sides = [[pair[side][measure] for pair in pairs] for side in (0, 1)]
        row += [*map(spread, sides), f"{median(sides[1]) / median(sides[0]):,.1f}x"]
    return row


def measure_rate(directory: Path, options: argparse.Namespace) -> None:
    port = free_ports(1)
    settings = ["enable_mqtt_service=true", "mqtt_host=127.0.0.1", f"mqtt_port={port}"]
    with iotdb(directory / "iotdb", "SYNC", "3g", *settings, IOTDB_VERSION="2.0.1-beta") as node:
        node.execute(f"CREATE PIPE p WITH SINK ({DO_NOTHING})")
        rows = [measure_case(node, port, directory, number, options) for number in range(len(CASES))]
    table(
        ["Publishes", "IoTDB, a CPU-second", "shunt", "Ratio", "IoTDB, a second", "shunt", "Ratio"],
        rows,
        f"QoS 1, with `wal_mode=SYNC` and `--sync always`. A round is {options.publishes:,} rows of {COLUMNS} values.",
    )


def measure_clients(directory: Path, options: argparse.Namespace) -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    certificate, key = str(directory / "certificate.pem"), str(directory / "key.pem")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=bench".split()
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    rows = []
    for title, tls in (("Plain", None), ("TLS", ssl.create_default_context(cafile=certificate))):
        say(f"clients: {title}")
        flags = ["--tls-cert", certificate, "--tls-key", key] if tls else []
        with (
            gateway(directory / title, DO_NOTHING, "--mqtt", "127.0.0.1:0", *flags) as ours,
            Fleet(ours.mqtt_port, "root.load", options.clients, tls) as fleet,
        ):
            fleet.send(10, 1)
            rows.append([title, megabytes(ours.peak_memory())])
    table([f"{options.clients:,} clients", "Peak memory"], rows, f"Each publishes 10 rows of its own {COLUMNS} series.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, both")
    parser.add_argument("--dir", type=Path, default=ROOT / "build", help="where both servers write (build)")
    parser.add_argument("--publishes", type=int, default=2560, help="in a round (2560)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--warm-up", type=int, default=4, metavar="ROUNDS")
    parser.add_argument("--clients", type=int, default=5000)
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory(dir=options.dir) as directory:
        for part in options.parts or PARTS:
            (measure_rate if part == "rate" else measure_clients)(Path(directory), options)


if __name__ == "__main__":
    main()
