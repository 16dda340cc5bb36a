"""Fresh random histories give the same answers in shunt and in Pinot's own broker routing.

To repeat a failure, set SHUNT_SEED to the seed in its message.
"""

import os
import random
import subprocess

import programs
import pytest
import routing_answers

PINOT = programs.ROOT / "tests/peers/pinot"
UPDATES = 500


def output_of(*command):
    # The first run of the oracle fetches and builds Pinot's jars.
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True, timeout=1200).stdout


# The generator takes the table's shape from the seed's remainder by 4.
@pytest.mark.parametrize("shape", range(4), ids=["hybrid", "offline", "another-hybrid", "realtime"])
def test_shunt_agrees_with_pinot(shape, tmp_path):
    seed = os.environ.get("SHUNT_SEED") or str(random.randrange(10**8) * 4 + shape)
    history = tmp_path / "history.jsonl"
    try:
        history.write_text(output_of(PINOT / "generate", seed, str(UPDATES)))
        routing_answers.check_replay(history, output_of(PINOT / "oracle", "expect", history))
    except Exception as failure:
        raise AssertionError(f"SHUNT_SEED={seed}: {failure}") from failure
