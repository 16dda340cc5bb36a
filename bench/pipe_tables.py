#!/usr/bin/env python3
"""Sends the same tablets in the tree and the table model, to gateways and to a real IoTDB, and prints a Markdown table.

Each server has one pipe to do-nothing-sink. The figures are points for each CPU-second of the server."""

import argparse
import contextlib
import signal
import sys
import tempfile
from pathlib import Path
from statistics import median

from iotdb.table_session import TableSession, TableSessionConfig  # type: ignore[import-untyped]
from pipe_load import Load, Shape
from pipe_peers import DO_NOTHING, Round, agree, run_round, say, spread, table
from pipe_servers import ROOT, Server, gateway, iotdb

TREE = Shape("Tree model, one device", "insertTablet", 1000, 10)
TABLES = [
    Shape("Table model, one device", "table", 1000, 10),
    Shape("Table model, 10 devices one after another", "table", 1000, 10, devices=10),
    Shape("Table model, a device for each row", "table", 1000, 10, devices=1000),
]


def rates(rounds: list[Round]) -> list[float]:
    return [one.points / one.cpu_s for one in rounds]


def take_turns(loads: list[tuple[Load, Server]], requests: int, warm_up: int, rounds: int) -> list[list[float]]:
    """The order is reversed in every other round."""
    results: list[list[Round]] = [[] for _ in loads]
    for number in range(warm_up + rounds):
        for (load, server), own in [*zip(loads, results, strict=True)][:: 1 if number % 2 == 0 else -1]:
            own.append(run_round(load, requests, server))
    return [rates(own[warm_up:]) for own in results]


def measure_gateways(directory: Path, options: argparse.Namespace) -> list[list[float]]:
    say("gateways")
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(gateway(directory / str(i), DO_NOTHING, "--sync", options.sync))
            for i in range(1 + len(TABLES))
        ]
        loads = [
            stack.enter_context(Load(shape, server.port, "root.load"))
            for shape, server in zip([TREE, *TABLES], servers, strict=True)
        ]
        found = take_turns([*zip(loads, servers, strict=True)], options.requests, 1, 3 * options.rounds)
        for load, server in zip(loads, servers, strict=True):
            agree("the gateway's pipe", server.pipe()["deliveredPoints"], load.points)
    return found


def measure_iotdb(directory: Path, options: argparse.Namespace) -> list[list[float]]:
    say("IoTDB")
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(iotdb(directory / "iotdb", "SYNC" if options.sync == "always" else "ASYNC", "4g"))
        session = TableSession(TableSessionConfig([f"127.0.0.1:{node.port}"], database="load"))
        node.execute(f"CREATE PIPE trees WITH SINK ({DO_NOTHING})")
        for statement in ("CREATE DATABASE load", f"CREATE PIPE tables WITH SINK ({DO_NOTHING})"):
            session.execute_non_query_statement(statement)
        loads = [
            stack.enter_context(Load(shape, node.port, f"root.load.t{i}")) for i, shape in enumerate([TREE, *TABLES])
        ]
        found = take_turns([(load, node) for load in loads], options.requests, options.warm_up, options.rounds)
        agree("IoTDB", node.count(loads[0].prefix) * TREE.columns, loads[0].points)
        for i, load in enumerate(loads[1:], 1):
            count = session.execute_query_statement(f"SELECT count(s0) FROM t{i}_c0").next().get_fields()[0]
            agree("IoTDB", int(count.get_long_value()) * load.shape.columns, load.points)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=ROOT / "build", help="where the servers write (build)")
    parser.add_argument("--sync", choices=("always", "interval"), default="always", help="with wal_mode SYNC, or ASYNC")
    parser.add_argument("--requests", type=int, default=500, help="in a round (500)")
    parser.add_argument("--rounds", type=int, default=3, help="of IoTDB; the gateways get three times as many")
    parser.add_argument("--warm-up", type=int, default=3, metavar="ROUNDS", help="of IoTDB")
    parser.add_argument("--alone", action="store_true", help="without IoTDB")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("pipe_tables: terminated"))  # so that the servers are ended too
    with tempfile.TemporaryDirectory(prefix="pipe-tables-", dir=options.dir.resolve()) as name:
        ours = measure_gateways(Path(name), options)
        theirs = [] if options.alone else measure_iotdb(Path(name), options)
    rows = [
        [shape.title, spread(own), f"{median(own) / median(ours[0]):.0%}"]
        for shape, own in zip([TREE, *TABLES], ours, strict=True)
    ]
    for row, own, other in zip(rows, ours, theirs, strict=False):
        row += [spread(other), f"{median(own) / median(other):,.1f}x"]
    table(
        ["Tablets of 1,000 rows of 10: points for each CPU-second", "shunt", "Of the tree model's", "IoTDB", "Ratio"][
            : len(rows[0])
        ],
        rows,
        f"`--sync {options.sync}`. A table's rows have one tag too. Medians of alternating rounds, and half the range.",
    )


if __name__ == "__main__":
    main()
