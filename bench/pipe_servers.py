"""The servers that bench/pipe_peers.py measures, each on loopback and in a directory of its own."""

import contextlib
import http.client
import json
import os
import random
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from iotdb.Session import Session  # type: ignore[import-untyped]

ROOT = Path(__file__).resolve().parent.parent
SHUNT = ROOT / "build/shunt"
IOTDB_PORTS = 7
PATIENCE_S = 600


def cpu_seconds(pid: int) -> float:
    """Of all the process's threads, in the kernel too. The number is the clock that clock_getcpuclockid() gives."""
    return time.clock_gettime(~pid << 3 | 2)


def proc_number(pid: int, file: str, key: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))


@contextlib.contextmanager
def started(command: list[str], ready: str, **environment: str) -> Iterator[tuple[int, re.Match[str]]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            line = re.match(ready, process.stdout.readline() if process.stdout else "")
            if line is None:
                raise RuntimeError(f"{command[0]} did not start")
            yield process.pid, line
        finally:
            process.terminate()


class Server:
    def __init__(self, port: int, pids: list[int]) -> None:
        self.port, self.pids = port, pids

    def cpu_seconds(self) -> float:
        return sum(map(cpu_seconds, self.pids))

    def peak_memory(self) -> int:
        return sum(proc_number(pid, "status", "VmHWM") for pid in self.pids) * 1024

    def finish(self) -> None:
        """Returns once the work that follows an acknowledgement is done."""
        raise NotImplementedError


class Gateway(Server):
    """It has one pipe, named p."""

    def __init__(self, port: int, http_port: int, mqtt_port: int, pid: int) -> None:
        super().__init__(port, [pid])
        self.mqtt_port = mqtt_port
        self.http = http.client.HTTPConnection("127.0.0.1", http_port)

    def pipe(self) -> dict[str, Any]:
        self.http.request("GET", "/api/status")
        status: dict[str, Any] = json.load(self.http.getresponse())["pipes"][0]
        self.http.close()
        return status

    def execute(self, statement: str) -> None:
        subprocess.run([SHUNT, "sql", f"127.0.0.1:{self.port}", statement], check=True, capture_output=True)

    def finish(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while (pipe := self.pipe())["backlogBytes"] > 0:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the pipe does not catch up: {pipe}")
            time.sleep(0.02)


class Floor(Server):
    """bench/floor.c, which only stores frames."""

    def __init__(self, port: int, pid: int, file: Path) -> None:
        super().__init__(port, [pid])
        self.file = file

    def finish(self) -> None:
        """Empties the file at no cost to the floor. A virtual machine is slow to give a growing file new memory."""
        os.truncate(self.file, 0)


class IoTDB(Server):
    def __init__(self, port: int, pids: list[int]) -> None:
        super().__init__(port, pids)
        self.session = Session("127.0.0.1", port)
        self.session.open()

    def execute(self, statement: str) -> None:
        self.session.execute_non_query_statement(statement)

    def finish(self) -> None:
        self.execute("FLUSH")

    def drop_pipes(self) -> None:
        """IoTDB makes two of a pipe that takes history and new rows."""
        for name in self.session.execute_query_statement("SHOW PIPES").todf()["ID"]:
            self.execute(f"DROP PIPE `{name}`")

    def count(self, prefix: str) -> int:
        """The points of the first measurement of each device below the prefix."""
        rows = self.session.execute_query_statement(f"SELECT count(s0) FROM {prefix}.** GROUP BY LEVEL = 0")
        return sum(int(field.get_long_value()) for field in rows.next().get_fields())


@contextlib.contextmanager
def gateway(directory: Path, sink: str, *flags: str) -> Iterator[Gateway]:
    command = [str(SHUNT), "pipe", "--data", str(directory), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", *flags]
    command += ["-e", f"CREATE PIPE p WITH SINK ({sink})"]
    with started(command, r"ready rpc=[\d.]+:(\d+) http=[\d.]+:(\d+)(?: mqtt=[\d.]+:(\d+))?") as (pid, line):
        yield Gateway(int(line[1]), int(line[2]), int(line[3] or 0), pid)


@contextlib.contextmanager
def floor(file: Path, sync: str) -> Iterator[Floor]:
    with started([str(ROOT / "build/bench/floor"), str(file), sync], r"ready rpc=[\d.]+:(\d+)") as (pid, line):
        yield Floor(int(line[1]), pid, file)
    file.unlink()


def free_ports(count: int) -> int:
    """The first of a run of free ports, below those that the kernel hands out."""
    while True:
        first = random.randrange(20000, 32000)
        with contextlib.suppress(OSError):
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first


@contextlib.contextmanager
def iotdb(directory: Path, wal_mode: str, heap: str, *settings: str, **environment: str) -> Iterator[IoTDB]:
    port = free_ports(IOTDB_PORTS)
    command = [str(ROOT / "tests/peers/iotdb/iotdb"), str(directory), str(port), f"wal_mode={wal_mode}", *settings]
    with started(command, "ready ", IOTDB_HEAP=heap, **environment):
        yield IoTDB(port, [int((directory / f"{node}.pid").read_text()) for node in ("confignode", "datanode")])
