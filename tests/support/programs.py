"""Where the builds of the command are, and how tests run them."""

import os
import pathlib
import subprocess

ROOT = pathlib.Path(__file__).resolve().parents[2]
SHUNT = ROOT / os.environ.get("SHUNT_UNDER_TEST", "build/asan/shunt")  # what tests use unless they say why not
SHUNT_TSAN = ROOT / "build/tsan/shunt"
SHUNT_RELEASE = ROOT / "build/shunt"


def run(*arguments, expect=0, program=SHUNT, timeout=120, **options):
    """Runs the command to its end, and checks its exit status and that no sanitizer spoke."""
    done = subprocess.run(
        [program, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=timeout, **options
    )
    assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
    assert done.returncode == expect, f"exit {done.returncode}, not {expect}\n{done.stdout[-2000:]}\n{done.stderr}"
    return done
