"""Tries each limit of docs/limits.md at its edge. The figure is read from that page, so the page cannot be wrong."""

import re
import runpy
import subprocess

import pytest
from programs import ROOT, SHUNT_RELEASE

UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
MIB = UNITS["MiB"]


def rows():
    """Maps what is limited to its limit, as the page writes them."""
    cells = (line.split(" | ") for line in (ROOT / "docs/limits.md").read_text().splitlines() if line.startswith("| "))
    return {row[0].removeprefix("| "): row[1] for row in cells if row[1] != "Limit"}


LIMITS = {limit.what: limit.value for limit in runpy.run_path(ROOT / "tools/limits")["read_limits"]()}


def figure(what):
    if what in LIMITS:
        return LIMITS[what]
    number, unit = re.match(r"(?:At least )?([\d,]*\d) ?(\w*)", rows()[what]).groups()
    return int(number.replace(",", "")) * UNITS.get(unit, 1)


def shunt(*arguments, mebibytes=256, cpu_s=10, **options):
    """Runs the command with so much memory and time. It is the release build, as sanitizers cannot run under a cap."""
    command = ["prlimit", f"--data={mebibytes * MIB}", f"--cpu={cpu_s}", SHUNT_RELEASE, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=1800, **options)
    assert done.returncode >= 0 and "out of memory" not in done.stderr, (done.returncode, done.stderr[-500:])
    return done


def edge(what, says, slow=False, slack=0, least=False):
    """Makes a test of `attempt(n, ...)`, which does something of size n and returns the complaint, or "" for none.

    At the limit there must be none. One past it, or `slack` more where the check is coarse, it must hold `says`.
    With `least`, the limit is a minimum."""

    def decorate(attempt):
        def test(request, n):
            names = attempt.__code__.co_varnames[1 : attempt.__code__.co_argcount]
            complaint = attempt(figure(what) + (-n if least else n), *map(request.getfixturevalue, names))
            assert says in complaint if n > 0 else complaint == "", complaint[:2000] or "no complaint"

        test = pytest.mark.parametrize("n", [0, 1 + slack], ids=["inside", "outside"])(test)
        return pytest.mark.slow(test) if slow else test

    return decorate
