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
CATCH_UP_S = 1


def settle(server: Gateway, limit: str) -> None:
    """A query returns only once the catalogue has read all that was written."""
    server.finish()
    if limit != "0":
        server.execute("SHOW DATABASES")


def catalogue_seconds(server: Gateway) -> float:
    """The CPU time of its thread."""
    tasks = Path(f"/proc/{server.pids[0]}/task").iterdir()
    task = next(task for task in tasks if (task / "comm").read_text() == "catalogue\n")
    return int((task / "schedstat").read_text().split()[0]) / 1e9


def measure_writes(directory: Path, shape: Shape, requests: int, rounds: int) -> str:
    rates: dict[str, list[float]] = {limit: [] for limit in LIMITS}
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
                rates[limit].append(1 / (time.perf_counter() - start))
                time.sleep(CATCH_UP_S)
        share = catalogue_seconds(servers[LIMITS[1]]) / servers[LIMITS[1]].cpu_seconds()
    rate = statistics.median(on / off for off, on in zip(*rates.values(), strict=True))
    return f"| {shape.title} | {rate - 1:+.1%} | {share:.1%} |"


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
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    print("| With the catalogue | Points a second | Its share of the gateway's CPU time |\n|---|--:|--:|")
    for case in CASES:
        with tempfile.TemporaryDirectory() as directory:
            print(measure_writes(Path(directory), case.shape, 3 * case.requests, rounds), flush=True)
    print("\n| 100,000 series | Peak memory added |\n|---|--:|")
    for devices in (100, 10_000, 100_000):
        with tempfile.TemporaryDirectory() as directory:
            print(measure_memory(Path(directory), devices, 100_000 // devices), flush=True)


if __name__ == "__main__":
    main()
