#!/usr/bin/env python3
"""Counts the instructions on the hot paths, which a busy machine cannot disturb, and compares them with the record."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

RECORD = Path(__file__).with_suffix(".json")
TOLERANCE = 1.10


def count(program: Path) -> dict[str, int]:
    counts = {}
    with tempfile.TemporaryDirectory() as scratch:
        command = ["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={scratch}/part", str(program)]
        subprocess.run(command, check=True)
        for part in sorted(Path(scratch).glob("part.*"), key=lambda path: int(path.suffix[1:])):
            if found := re.search(r"Client Request: (.*?)$.*^summary: (\d+)", part.read_text(), re.M | re.S):
                counts[found[1]] = int(found[2])
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the program built from instructions.c")
    parser.add_argument("--record", action="store_true", help=f"write the counts to {RECORD.name}")
    args = parser.parse_args()
    counts = count(args.program)
    if args.record:
        RECORD.write_text(json.dumps(counts, indent=2) + "\n")
    recorded = json.loads(RECORD.read_text())
    if counts.keys() != recorded.keys():
        sys.exit(f"instructions: {RECORD.name} names other paths than were counted; run with --record")
    print(f"{'':26}{'instructions':>14}{'recorded':>14}{'change':>9}")
    for name, value in counts.items():
        print(f"{name:26}{value:14,}{recorded[name]:14,}{value / recorded[name] - 1:+9.1%}")
    if slower := [name for name, value in counts.items() if value > recorded[name] * TOLERANCE]:
        sys.exit(f"instructions: more than {TOLERANCE - 1:.0%} above the record: {', '.join(slower)}")


if __name__ == "__main__":
    main()
