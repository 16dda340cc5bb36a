"""File sinks that rotate."""

import re

from gateway import Gateway, file_pipe, read_rows
from observer import eventually


def closed_files(directory):
    files = sorted(path for path in directory.iterdir() if path.name != "p.jsonl")
    assert all(re.fullmatch(r"p-\d{8}T\d{6}\.\d{3}Z\.jsonl", path.name) for path in files), files
    return files


def test_rotation_by_size_keeps_every_row_in_order(tmp_path):
    for start in (0, 300):
        with Gateway(tmp_path, pipes=[file_pipe("p", **{"rotate.size-bytes": 4096})]) as gateway:
            rows = (f"({time}, '{'x' * (5000 if time == 100 else 9)}')" for time in range(start, start + 300))
            gateway.sql(f"INSERT INTO root.a.d(time, s) VALUES {','.join(rows)}")
            gateway.drain("p")
    files = [*closed_files(tmp_path / "files"), tmp_path / "files/p.jsonl"]
    assert [row["time"] for path in files for row in read_rows(path)] == list(range(600))
    assert [len(read_rows(path)) for path in files if path.stat().st_size > 4096] == [1]
    assert sum(path.stat().st_size < 4000 for path in files) <= 2  # before the long line, and the last


def test_rotation_by_age_needs_no_more_rows(tmp_path):
    with Gateway(tmp_path, pipes=[file_pipe("p", **{"rotate.seconds": 1})]) as gateway:
        gateway.sql("INSERT INTO root.a.d(time, x) VALUES (1, 5)")
        eventually(lambda: [len(read_rows(path)) for path in closed_files(tmp_path / "files")], [1])
        assert "from 4096 to" in gateway.refusal(file_pipe("q", **{"rotate.size-bytes": 10}))
    assert read_rows(tmp_path / "files/p.jsonl") == []
