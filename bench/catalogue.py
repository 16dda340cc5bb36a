#!/usr/bin/env python3
"""What the gateway's catalogue costs: the write path with and without it, and the memory of 100,000 series."""

import argparse
import contextlib
import statistics
import tempfile
import time
from pathlib import Path

from pipe_load import Load, Shape
from pipe_peers import CASES
from pipe_servers import Gateway, gateway, proc_number

NOWHERE = "'sink'='do-nothing-sink'"
LIMITS = ("0", "16MB")


def settle(server: Gateway, limit: str) -> None:
    """A query returns only once the catalogue has read all that was written."""
    server.finish()
    server.execute("SHOW PIPES" if limit == "0" else "SHOW DATABASES")


def measure_writes(directory: Path, shape: Shape, requests: int, rounds: int) -> str:
    """The two take turns, and each figure is the median of the rounds' ratios."""
    wall: dict[str, list[float]] = {limit: [] for limit in LIMITS}
    cpu: dict[str, list[float]] = {limit: [] for limit in LIMITS}
    with contextlib.ExitStack() as stack:
        servers = {
            limit: stack.enter_context(gateway(directory / limit, NOWHERE, "--catalogue-limit", limit))
            for limit in LIMITS
        }
        loads = {limit: stack.enter_context(Load(shape, server.port, "root.load")) for limit, server in servers.items()}
        for turn in range(rounds):
            for limit in LIMITS[:: 1 if turn % 2 else -1]:
                start = time.perf_counter()
                loads[limit].send(requests)
                wall[limit].append(time.perf_counter() - start)
                settle(servers[limit], limit)
                cpu[limit].append(servers[limit].cpu_seconds() - sum(cpu[limit]))
    changes = (statistics.median(off / on for off, on in zip(*t.values(), strict=True)) - 1 for t in (wall, cpu))
    return f"| {shape.title} | {' | '.join(f'{change:+.1%}' for change in changes)} |"


def measure_memory(directory: Path, devices: int, columns: int) -> str:
    used = []
    for limit in LIMITS:
        with gateway(directory / limit, NOWHERE, "--catalogue-limit", limit) as server:
            for line in range(devices // 100):
                with Load(
                    Shape("", "insertRecords", 100, columns, devices=100), server.port, f"root.plant.line{line}"
                ) as load:
                    load.send(1)
            settle(server, limit)
            used.append(proc_number(server.pids[0], "status", "VmHWM") * 1024)
    return f"| {devices:,} devices with {columns:,} | {(used[1] - used[0]) / 1e6:.1f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    rounds = parser.parse_args().rounds
    print("| With the catalogue | Points a second | Points for each CPU-second |\n|---|--:|--:|")
    for case in CASES:
        with tempfile.TemporaryDirectory() as directory:
            print(measure_writes(Path(directory), case.shape, case.requests, rounds), flush=True)
    print("\n| 100,000 series | Peak memory added |\n|---|--:|")
    for devices in (100, 10_000, 100_000):
        with tempfile.TemporaryDirectory() as directory:
            print(measure_memory(Path(directory), devices, 100_000 // devices), flush=True)


if __name__ == "__main__":
    main()
