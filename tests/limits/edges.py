"""Tries a limit at its edge. The figure comes from the tables that the code uses, as docs/limits.md does."""

import runpy
import subprocess

import pytest
from programs import ROOT, SHUNT_RELEASE

MIB = 1 << 20
TABLE = runpy.run_path(ROOT / "tools/limits")
LIMITS = {limit.what: limit.value << (30 if "GiB" in limit.figure else 0) for limit in TABLE["read_limits"]()}


def figure(what):
    return LIMITS[what]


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
