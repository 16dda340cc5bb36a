"""docs/limits.md says truly which of its limits are tried."""

import pathlib
import re

from edges import rows


def test_every_row_is_tried_or_marked():
    tests = "".join(path.read_text() for path in pathlib.Path(__file__).parent.glob("test_*.py"))
    tried = set(re.findall(r'^@edge\(\s*"([^"]*)"', tests, re.M))
    assert tried == {what for what in rows() if not what.endswith("†")}
