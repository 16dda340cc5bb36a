#!/usr/bin/env python3
"""Runs the gateway beside a real IoTDB on the same inserts, and prints Markdown tables.

union    the name union of one insert, beside Java versions of IoTDB's two methods
floor    the gateway's CPU time, beside that of a bare program that stores the same frames with the same syncs
cpu      points for each CPU-second of the server, with one pipe and equal durability; and resident memory
forward  the rate through a gateway into IoTDB, against that of writing to IoTDB directly
growth   the gateway alone, with ten times the devices and ten times the backlog
"""

import argparse
import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from pipe_load import Load, Shape, send_to_new_devices
from pipe_servers import ROOT, IoTDB, Server, floor, gateway, iotdb, proc_number

DO_NOTHING = "'sink'='do-nothing-sink'"
PARTS = ("union", "floor", "cpu", "forward", "growth")


@dataclass(frozen=True)
class Case:
    key: str
    shape: Shape
    requests: int  # in a round


# The load on 64 connections comes before that on one, since it warms IoTDB's path for single rows much sooner.
CASES = [
    Case("rows", Shape("Single rows of 10, 64 connections", "insertRecord", 1, 10, connections=64), 8000),
    Case("row", Shape("Single rows of 10, one connection", "insertRecord", 1, 10), 300),
    Case("tablet", Shape("Tablets of 1,000 rows of 10", "insertTablet", 1000, 10), 250),
    Case("devices", Shape("1,000 devices with 10 values", "insertRecords", 1000, 10, devices=1000), 50),
    Case("wide", Shape("10,000 rows of 100 values", "insertRecords", 10_000, 100), 2),
]


@dataclass
class Round:
    points: int
    cpu_s: float
    wall_s: float  # until the last acknowledgement
    finished_s: float


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> None:
    lines = [headings, ["---"] * len(headings), *rows]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), note, sep="\n\n", end="\n\n", flush=True)


def figure(value: float) -> str:
    unit, name = next((u for u in ((1e6, " M"), (1e3, " k")) if value >= u[0] * 0.9995), (1, ""))
    return f"{value / unit:.3g}{name}" if value < 1e9 else f"{value / unit:,.0f}{name}"


def spread(values: Sequence[float]) -> str:
    """The median, and half the range round it."""
    return f"{figure(median(values))} ±{(max(values) - min(values)) / 2 / median(values):.0%}"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.1f} MB" if size < 1e8 else f"{size / 1e6:,.0f} MB"


def agree(what: str, found: int, sent: int) -> None:
    if found != sent:
        sys.exit(f"pipe_peers: {what} has {found:,} points, but {sent:,} were acknowledged")


def run_round(load: Load, requests: int, server: Server | None) -> Round:
    """With a server, its CPU time is counted until it has finished."""
    cpu, start = server.cpu_seconds() if server else 0, time.monotonic()
    load.send(requests)
    wall = time.monotonic() - start
    if server:
        server.finish()
        cpu = server.cpu_seconds() - cpu
    return Round(requests * load.shape.points, cpu, wall, time.monotonic() - start)


def measure_union() -> None:
    say("union")
    java = json.loads(subprocess.check_output(["java", "-Xms1g", ROOT / "bench/NameUnion.java"]))
    ours = json.loads(subprocess.check_output([ROOT / "build/bench/name_union"]))["same"]
    own = ours["ns"]
    rows = [
        ("IoTDB's optimised method, in Java", java["optimised"]),
        ("Its earlier method, with a union for each row", java["perRow"]),
        ("`memcmp` of the same bytes", ours["memcmpNs"]),
    ]
    table(
        ["Name union, 10,000 rows of 100 names", "Time", "shunt", "Ratio"],
        [[name, f"{ns / 1e6:.3g} ms", f"{own / 1e6:.3g} ms", f"{ns / own:,.1f}x"] for name, ns in rows],
        "Medians, after a second of warm-up. Every row has its own copy of the names, as a decoder leaves them.",
    )


def measure_floor(directory: Path, options: argparse.Namespace) -> None:
    rows = []
    for case in options.cases:
        say(f"floor: {case.shape.title}")
        requests = case.requests * options.scale
        with (
            floor(directory / "floor", options.sync) as bare,
            gateway(directory / f"floor-{case.key}", DO_NOTHING, "--sync", options.sync) as ours,
            Load(case.shape, bare.port, "root.load") as bare_load,
            Load(case.shape, ours.port, "root.load") as our_load,
        ):
            pairs = [
                (run_round(bare_load, requests, bare), run_round(our_load, requests, ours))
                for _ in range(options.warm_up + 5 * options.rounds)  # they are short
            ][options.warm_up :]
            agree("the gateway's pipe", ours.pipe()["deliveredPoints"], our_load.points)
        by_cpu = [[pair[side].points / pair[side].cpu_s for pair in pairs] for side in (0, 1)]
        rows.append([case.shape.title, *map(spread, by_cpu), f"{median(by_cpu[0]) / median(by_cpu[1]):.2f}x"])
    table(
        ["Points for each CPU-second", "The floor", "shunt", "shunt's time over the floor's"],
        rows,
        f"`--sync {options.sync}`. The gateway has its catalogue, and a pipe to `do-nothing-sink`.",
    )


def measure_cpu(node: IoTDB, directory: Path, options: argparse.Namespace) -> None:
    node.execute(f"CREATE PIPE p WITH SINK ({DO_NOTHING})")
    rows, memory = [], []
    for case in options.cases:
        say(f"cpu: {case.shape.title}")
        prefix, requests = f"root.load.{case.key}", case.requests * options.scale
        with (
            gateway(directory / f"cpu-{case.key}", DO_NOTHING, "--sync", options.sync) as ours,
            Load(case.shape, node.port, prefix) as their_load,
            Load(case.shape, ours.port, prefix) as our_load,
        ):
            pairs = [
                (run_round(their_load, requests, node), run_round(our_load, requests, ours))
                for _ in range(options.warm_up + options.rounds)
            ][options.warm_up :]
            agree("IoTDB", node.count(prefix) * case.shape.columns, their_load.points)
            agree("the gateway's pipe", ours.pipe()["deliveredPoints"], our_load.points)
            peak, frames = ours.peak_memory(), our_load.frame_bytes
        by_cpu = [[pair[side].points / pair[side].cpu_s for pair in pairs] for side in (0, 1)]
        by_wall = [[pair[side].points / pair[side].wall_s for pair in pairs] for side in (0, 1)]
        ratio = median(by_cpu[1]) / median(by_cpu[0])
        rows.append([case.shape.title, *map(spread, by_cpu), f"{ratio:,.1f}x", *map(spread, by_wall)])
        memory.append([case.shape.title, megabytes(peak), megabytes(frames)])
    node.drop_pipes()
    table(
        ["Points", "IoTDB, a CPU-second", "shunt", "Ratio", "IoTDB, a second", "shunt"],
        rows,
        f"`wal_mode={options.wal_mode}` and `--sync {options.sync}`, each with one pipe to `do-nothing-sink`. "
        "IoTDB also encodes, stores and indexes the points, and each of its rounds ends with a `FLUSH`. Medians of "
        f"{options.rounds} alternating rounds, with half their range, after {options.warm_up} to warm up.",
    )
    table(
        ["The gateway's resident memory", "Peak", "Frames in flight"],
        memory,
        f"IoTDB's two processes peaked at {megabytes(node.peak_memory())}, with a heap of {options.heap}.",
    )


def measure_forwarding(node: IoTDB, directory: Path, options: argparse.Namespace) -> None:
    rows = []
    for case in options.cases:
        say(f"forward: {case.shape.title}")
        requests = case.requests * options.scale
        with (
            gateway(
                directory / f"forward-{case.key}", f"'node-urls'='127.0.0.1:{node.port}'", "--sync", options.sync
            ) as ours,
            Load(case.shape, node.port, f"root.load.direct_{case.key}") as direct,
            Load(case.shape, ours.port, f"root.load.forwarded_{case.key}") as forwarded,
        ):
            pairs = [
                (run_round(direct, requests, None), run_round(forwarded, requests, ours))
                for _ in range(1 + options.rounds)
            ][1:]
            agree("IoTDB, behind the gateway,", node.count(forwarded.prefix) * case.shape.columns, forwarded.points)
            peak = ours.peak_memory()
        node.finish()
        rates = [[pair[side].points / pair[side].finished_s for pair in pairs] for side in (0, 1)]
        share = median(rates[1]) / median(rates[0])
        rows.append([case.shape.title, *map(spread, rates), f"{share:,.0%}", megabytes(peak)])
    table(
        ["Points a second into IoTDB", "Directly", "Through the gateway", "Share", "The gateway's memory"],
        rows,
        "From the first request until IoTDB has acknowledged the last point. Client, gateway and IoTDB share the "
        "machine. The gateway sends small requests on in batches, which is why it can pass 100%.",
    )


def measure_devices(directory: Path, devices: int) -> list[str]:
    say(f"growth: {devices:,} devices")
    with gateway(directory / f"devices-{devices}", DO_NOTHING) as ours:
        cpu = ours.cpu_seconds()
        points = send_to_new_devices(ours.port, devices)
        ours.finish()
        cpu = ours.cpu_seconds() - cpu
        agree("the gateway's pipe", ours.pipe()["deliveredPoints"], points)
        return [f"{devices:,}", f"{cpu:.3g} s", f"{cpu / devices * 1e9:,.0f} ns", megabytes(ours.peak_memory())]


def measure_backlog(directory: Path, size: float) -> list[str]:
    say(f"growth: a backlog of {size / 1e9:g} GB")
    with tempfile.TemporaryDirectory(dir=directory) as data:
        flags = ("--disk-limit", f"{size * 2 / 2**20 + 64:.0f}MiB", "--sync", "interval")
        with gateway(Path(data), DO_NOTHING, *flags) as ours, Load(CASES[-1].shape, ours.port, "root.load") as load:
            ours.execute("STOP PIPE p")
            while (backlog := ours.pipe()["backlogBytes"]) < size:
                load.send(1)
            writing, peak = ours.cpu_seconds(), ours.peak_memory()
        start = time.monotonic()
        with gateway(Path(data), DO_NOTHING, *flags) as ours:
            restart, read = time.monotonic() - start, proc_number(ours.pids[0], "io", "rchar")
            agree("the backlog, after the restart,", ours.pipe()["backlogPoints"], load.points)
            ours.execute("START PIPE p")
            ours.finish()
            agree("the gateway's pipe", ours.pipe()["deliveredPoints"], load.points)
            times = [f"{writing:.3g} s", f"{ours.cpu_seconds():.3g} s", f"{restart * 1e3:.0f} ms"]
            return [f"{backlog / 1e9:.3g} GB", *times, megabytes(read), megabytes(max(peak, ours.peak_memory()))]


def measure_growth(directory: Path, options: argparse.Namespace) -> None:
    table(
        ["Devices", "CPU time", "For each", "Peak memory"],
        [measure_devices(directory, devices) for devices in (options.devices // 10, options.devices)],
        "Each device is new to the gateway and writes one row of 10 values, in requests of 1,000.",
    )
    table(
        ["Backlog", "CPU time to write", "To deliver", "Restart", "Read by the restart", "Peak memory"],
        [measure_backlog(directory, options.backlog * size) for size in (1e8, 1e9)],
        "Requests of 10,000 rows of 100 values, behind a stopped pipe, with `--sync interval`.",
    )


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all but growth")
    parser.add_argument("--dir", type=Path, default=ROOT / "build", help="where both servers write (build)")
    parser.add_argument("--sync", choices=("always", "interval"), default="always", help="with wal_mode SYNC, or ASYNC")
    parser.add_argument("--load", action="append", choices=[case.key for case in CASES], help="only this; repeatable")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--warm-up", type=int, default=3, metavar="ROUNDS")
    parser.add_argument("--scale", type=int, default=1, help="makes each round this many times as long")
    parser.add_argument("--heap", default="6g", help="of IoTDB's DataNode (6g); with less, it refuses wide rows")
    parser.add_argument("--devices", type=int, default=1_000_000, help="for growth (1000000)")
    parser.add_argument("--backlog", type=float, default=10, metavar="GB", help="for growth (10)")
    options = parser.parse_args()
    options.parts = options.parts or PARTS[:-1]
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    options.cases = [case for case in CASES if options.load is None or case.key in options.load]
    options.wal_mode = "SYNC" if options.sync == "always" else "ASYNC"
    return options


def main() -> None:
    options = read_options()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("pipe_peers: terminated"))  # so that the servers are ended too
    with (
        tempfile.TemporaryDirectory(prefix="pipe-peers-", dir=options.dir.resolve()) as name,
        contextlib.ExitStack() as stack,
    ):
        directory = Path(name)
        if "union" in options.parts:
            measure_union()
        if "floor" in options.parts:
            measure_floor(directory, options)
        if "growth" in options.parts:
            measure_growth(directory, options)
        if {"cpu", "forward"} & set(options.parts):
            node = stack.enter_context(iotdb(directory / "iotdb", options.wal_mode, options.heap))
            if "cpu" in options.parts:
                measure_cpu(node, directory, options)
            if "forward" in options.parts:
                measure_forwarding(node, directory, options)


if __name__ == "__main__":
    main()
