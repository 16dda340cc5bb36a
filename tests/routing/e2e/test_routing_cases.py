"""Every history in tests/cases/routing gives its expected answers."""

import json

import programs
import pytest
import routing_answers

CASES = programs.ROOT / "tests/cases/routing"


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir() if path.is_dir()))
def test_case(case):
    routing_answers.check_replay(CASES / case / "history.jsonl", (CASES / case / "expected.jsonl").read_text("utf-8"))


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.glob("quirk-*")))
def test_the_comparison_refuses_what_pinot_gets_wrong(case):
    lines = map(json.loads, routing_answers.split_lines((CASES / case / "expected.jsonl").read_text("utf-8")))
    wrong = [line for line in lines if "pinot" in line]
    assert wrong
    for line in wrong:
        with pytest.raises(routing_answers.Difference):
            routing_answers.compare_line(line, json.dumps(line["pinot"]))
