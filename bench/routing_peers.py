#!/usr/bin/env python3
"""Runs shunt's routing beside Pinot's on the same znodes and queries, and prints a Markdown table."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from chart import Bar, draw

ROOT = Path(__file__).resolve().parent.parent
PLACEMENTS = {"groups": "Replica groups", "random": "Random placement"}
WALL, CPU, INFLATE = range(3)

MEASURES = {
    "replica start": "One replica changed, at the start",
    "replica middle": "One replica changed, in the middle",
    "replica end": "One replica changed, at the end",
    "segment added": "One segment added, both znodes",
    "server down": "One server down",
    "cold start": "Cold start of the daemon",
    "drain": "`shunt drain`, from nothing",
    "status": "`shunt status`, from nothing",
    "query pruned": "Query pruned to 10 segments",
    "first key": "Query on the partition key, first",
    "query key": "Query on the partition key, later",
    "first unpruned": "Unpruned query, first",
    "query unpruned": "Unpruned query, later",
}


@dataclass
class Samples:
    pinot: list[list[int]] = field(default_factory=list)
    shunt: list[list[int]] = field(default_factory=list)


def middle(samples: list[list[int]], column: int) -> float:
    return median(sample[column] for sample in samples)


def duration(ns: float) -> str:
    unit, name = next((u for u in ((1e9, "s"), (1e6, "ms")) if ns >= u[0]), (1e3, "µs"))
    return f"{ns / unit:.3g} {name}"


def with_spread(samples: list[list[int]]) -> str:
    """The median CPU time, and half the range round it."""
    times = [sample[CPU] for sample in samples]
    return f"{duration(median(times))} ±{(max(times) - min(times)) / 2 / median(times):.0%}"


def measure(side: Path, segments: int, placement: str, rounds: int) -> dict[str, Samples]:
    command = [str(ROOT / "tests/peers/pinot/oracle"), "bench", str(segments), placement, str(side), str(rounds)]
    found: dict[str, Samples] = defaultdict(Samples)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as oracle:
        for line in oracle.stdout or ():
            sample = json.loads(line)
            if sample["measure"] not in found:
                print(f"{PLACEMENTS[placement]}: {sample['measure']}", file=sys.stderr)
            found[sample["measure"]].pinot.append(sample["pinot"])
            found[sample["measure"]].shunt.append(sample["shunt"])
    if oracle.returncode != 0:
        sys.exit("routing_peers: the run failed")
    for kind in ("key", "unpruned"):
        found[f"first {kind}"].pinot = found[f"query {kind}"].pinot
    return found


def print_table(title: str, found: dict[str, Samples], segments: int) -> None:
    print(f"| {title} | Pinot, CPU | shunt, CPU | Ratio | Pinot, wall | shunt, wall | Ratio | Of the inflate |")
    print("|---" + "|--:" * 7 + "|")
    for name, label in MEASURES.items():
        pinot, shunt = found[name].pinot, found[name].shunt
        cpu, wall = (middle(pinot, column) / middle(shunt, column) for column in (CPU, WALL))
        inflate = f"{median(s[CPU] / s[INFLATE] for s in shunt):.2f}x" if len(shunt[0]) > INFLATE else ""
        print(
            f"| {label} | {with_spread(pinot)} | {with_spread(shunt)} | {cpu:,.0f}x | {duration(middle(pinot, WALL))} "
            f"| {duration(middle(shunt, WALL))} | {wall:,.0f}x | {inflate} |"
        )
    theirs, ours = middle(found["memory"].pinot, 0), middle(found["memory"].shunt, 0)
    print(f"\nMemory for each segment: Pinot {theirs / segments:,.0f} B, shunt {ours / segments:,.0f} B.")
    quiet, busy = middle(found["stream"].shunt, 0), middle(found["stream"].shunt, 1)
    print(
        f"99th percentile of a pruned query: {duration(quiet)} quiet, {duration(busy)} beside changes.\n",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", type=Path, help="the program built from routing_side.c")
    parser.add_argument("--segments", type=int, default=380_000)
    parser.add_argument("--rounds", type=int, default=3, help="of cold starts, and of a change at each place")
    parser.add_argument("--placement", choices=PLACEMENTS, help="only this one")
    parser.add_argument("--chart", type=Path, help="draw the times for replica groups into this SVG file")
    args = parser.parse_args()
    for placement in [args.placement] if args.placement else PLACEMENTS:
        found = measure(args.side.resolve(), args.segments, placement, args.rounds)
        print_table(PLACEMENTS[placement], found, args.segments)
        if args.chart and placement == "groups":
            bars = [
                Bar(label.replace("`", ""), middle(found[name].pinot, CPU), middle(found[name].shunt, CPU))
                for name, label in MEASURES.items()
            ]
            title = f"CPU time at {args.segments:,} segments, on a logarithmic scale"
            args.chart.write_text(draw(title, "Pinot 1.5.1", bars, duration), encoding="utf-8")


if __name__ == "__main__":
    main()
