"""`shunt import` into a running gateway. tests/unit/csv has the finer points of spelling."""

import csv
import datetime
import io
import json
import ssl
import subprocess

import pandas
import pytest
from certificates import self_signed
from gateway import Gateway, file_pipe, points
from ports import dead_address
from programs import ROOT, run

HEADER = ["Time", "Device", "temp", "rpm", "state", "ok"]
ROWS = [
    [datetime.datetime(2024, 3, 2, 8, 30), "root.plant.d1", 21.5, 1200, 'Überlast; "5 €", kurz', True],
    [datetime.datetime(2024, 3, 14, 20, 31), "root.plant.d2", -1234.75, None, "idle", False],
]
POINTS = {
    (row[1], int(row[0].replace(tzinfo=datetime.UTC).timestamp() * 1000), name): value
    for row in ROWS
    for name, value in zip(HEADER[2:], row[2:], strict=True)
    if value is not None
}


def saved(header=HEADER, rows=ROWS, date="%Y-%m-%d %H:%M:%S", number=str, above="", encoding="utf-8", **dialect):
    def spell(value):
        if isinstance(value, datetime.datetime):
            return value.strftime(date)
        return number(value) if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *(map(spell, row) for row in rows)])
    return (above + text.getvalue()).encode(encoding)


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


VARIANTS = {
    "clean": saved(),
    "byte-order mark": saved(encoding="utf-8-sig"),
    "CRLF": saved(lineterminator="\r\n"),
    "CR": saved(lineterminator="\r"),
    "Excel's Unicode text": saved(encoding="utf-16", delimiter="\t", lineterminator="\r\n"),
    "UTF-16BE without a mark": saved(encoding="utf-16-be"),
    "Windows-1252": saved(encoding="cp1252"),
    "German Excel": saved(delimiter=";", number=german, date="%d.%m.%Y %H:%M", encoding="cp1252"),
    "American Excel": saved(number="{:,}".format, date="%-m/%-d/%y %-I:%M %p"),
    "month names": saved(date="%d-%b-%Y %H:%M"),
    "ISO": saved(date="%Y-%m-%dT%H:%M:%S.000+00:00"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "title": saved(above='sep=,\n"Plant 7, March",,,,,\n,,,,,\n'),
    "blank rows": saved(rows=[[], ROWS[0], [None] * 6, ROWS[1], []]),
    "padded header": saved([" TIME ", "device ", *HEADER[2:]]),
    "typed header": saved(["Time", "Device", "temp(FLOAT)", "rpm(INT32)", "state", "ok(BOOLEAN)"]),
    "other order": saved(HEADER[::-1], [row[::-1] for row in ROWS]),
    "by time": saved(
        ["Time", *(f"{row[1]}.{name}" for row in ROWS for name in HEADER[2:])],
        [[ROWS[0][0], *ROWS[0][2:], *[None] * 4], [ROWS[1][0], *[None] * 4, *ROWS[1][2:]]],
    ),
}


class Target:
    def __init__(self, gateway):
        self.gateway, self.seen = gateway, 0

    def take(self, *arguments, **options):
        """Imports, and returns the finished process and the points that arrived."""
        done = run("import", self.gateway.address, *arguments, **options)
        rows = self.gateway.rows("p")
        fresh, self.seen = rows[self.seen :], len(rows)
        return done, points(fresh)


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("import"), pipes=[file_pipe("p", **{"batch.enable": "false"})]) as gateway:
        yield Target(gateway)


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("CST-8", 8), ("UTC-8", 8), ("<-03>3", -3), ("CET-1CEST,M3.5.0,M10.5.0/3", 2), ("Europe/London", 1)],
)
def test_a_time_that_differs_in_the_machines_zone_needs_a_zone(target, tmp_path, monkeypatch, zone, hours):
    monkeypatch.setenv("TZ", zone)
    (tmp_path / "a.csv").write_text("Time,root.a.d.v\n2024-07-01 12:00,1\n")
    done, arrived = target.take("a.csv", cwd=tmp_path, expect=2)
    assert f"2024-07-01 12:00 has no offset, and this machine's zone is {zone}; give --time-zone" in done.stderr
    assert not arrived
    done, arrived = target.take("a.csv", "--time-zone", "local", cwd=tmp_path)
    assert arrived == {("root.a.d", 1719835200000 - hours * 3600000, "v"): 1} and f"(time zone {zone})" in done.stdout
    (tmp_path / "a.csv").write_text("Time,root.a.d.v\n2024-07-01 12:00Z,1\n")
    assert target.take("a.csv", cwd=tmp_path)[1] == {("root.a.d", 1719835200000, "v"): 1}


@pytest.mark.parametrize("zone", ["Europe/Berln", "CET-1CEST", "+08:00", "/dev/null"])
def test_a_zone_that_cannot_be_read_is_not_utc(target, tmp_path, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    assert f"time zone, TZ={zone}: " in target.take("a.csv", expect=2)[0].stderr
    assert f"time zone, TZ={zone}: " in run("pipe", "--data", tmp_path, expect=2).stderr


def test_the_gateway_reads_a_posix_zone(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC-8")
    with Gateway(tmp_path, pipes=[file_pipe("p")]) as gateway:
        gateway.sql("ALTER PIPE p MODIFY SOURCE ('start-time'='1970-01-01 08:00:01')")
        gateway.sql("INSERT INTO root.a.d(time, v) VALUES (999, 1), (1000, 2)")
        assert points(gateway.rows("p")) == {("root.a.d", 1000, "v"): 2}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_same_points(target, tmp_path, variant):
    (tmp_path / "a.csv").write_bytes(VARIANTS[variant])
    flags = ["--encoding", "cp1252"] if variant in ("Windows-1252", "German Excel") else []
    if flags:
        done, arrived = target.take("a.csv", cwd=tmp_path, expect=2)
        assert "line 2: this is not UTF-8" in done.stderr and "--encoding" in done.stderr and not arrived
    done, arrived = target.take("a.csv", *flags, cwd=tmp_path)
    assert arrived == POINTS
    assert done.stdout == "a.csv: imported 7 points from 2 rows (time zone UTC)\n"


AT, NEXT, PUMP = 1710401400000, 1710401460000, "root.plant.pump1"
TEMPS = {(PUMP, AT, "temp"): 21.5, (PUMP, NEXT, "temp"): 21.75}
PUMPS = TEMPS | {(PUMP, AT, "rpm"): 1200, (PUMP, NEXT, "rpm"): 1210, ("root.plant.pump2", AT, "temp"): 19.25}
SAMPLES = {
    "by-series": ([], PUMPS),
    "by-device": (
        [],
        PUMPS
        | {
            (PUMP, AT, "state"): "running",
            (PUMP, NEXT, "state"): "running",
            ("root.plant.pump2", AT, "state"): "Überlast",
        },
    ),
    "iotdb-export": (
        [],
        TEMPS
        | {(PUMP, AT, "note"): "checked, no leak", (PUMP, NEXT, "note"): "007"}
        | {(PUMP, AT, "frame"): "AP8=", (PUMP, AT, "serviced"): "2024-02-29"},
    ),
    "logger": (
        ["--device", PUMP],
        {
            (PUMP, AT, "`Flow rate (l/s)`"): 1.5,
            (PUMP, AT, "`Temperature [°C]`"): 21.5,
            (PUMP, NEXT, "`Temperature [°C]`"): 21.75,
        },
    ),
    "historian": (
        ["--device", PUMP, "--ignore-column", "Quality"],
        {(PUMP, AT, "`FIC101.PV`"): 1.5, (PUMP, AT, "Mode"): "auto"},
    ),
    "pandas": ([], TEMPS | {(PUMP, AT, "running"): True, (PUMP, NEXT, "running"): False}),
}


@pytest.mark.parametrize("sample", sorted((ROOT / "examples/csv").iterdir()), ids=lambda path: path.stem)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sample_gives_its_points(target, tmp_path, sample, encoding):
    flags, expected = SAMPLES[sample.stem]
    (tmp_path / "a.csv").write_text(sample.read_text(), encoding, newline="\n" if encoding == "utf-8" else "\r\n")
    assert target.take(tmp_path / "a.csv", *flags)[1] == expected


def test_what_pandas_writes(target, tmp_path):
    frame = pandas.DataFrame(
        {"root.a.d.n": [1, None], "root.a.d.ok": [True, False]}, pandas.to_datetime([1, 2], unit="s")
    )
    expected = {("root.a.d", 1000, "n"): 1, ("root.a.d", 1000, "ok"): True, ("root.a.d", 2000, "ok"): False}
    for saved_frame in (frame, frame.reset_index(names="timestamp")):
        saved_frame.to_csv(tmp_path / "a.csv")
        assert target.take(tmp_path / "a.csv")[1] == expected


def test_a_dry_run_shows_the_reading_and_sends_nothing(target, tmp_path):
    flags = [ROOT / "examples/csv/logger.csv", "--dry-run", "--device", PUMP]
    done, arrived = target.take(*flags)
    assert not arrived and "would import 3 points" in done.stdout and "such as '#N/A' in line 3" in done.stdout
    shown = " ".join(done.stdout.split())
    assert f"1 Date the date 2 Time the time 3 Flow rate (l/s) {PUMP}.`Flow rate (l/s)` DOUBLE" in shown
    assert f"2024-03-14 07:30:00.000 {PUMP}.`Flow rate (l/s)` 1.5" in shown
    with dead_address() as address:
        assert run("import", address, *flags).stdout == done.stdout
    (tmp_path / "a.csv").write_text("Time,root.a.d.v\nnever,1\n")
    target.take(tmp_path / "a.csv", "--dry-run", expect=1)
    assert not (tmp_path / "a.csv.failed").exists()


def test_a_doubtful_file_sends_nothing_until_its_flag_is_given(target, tmp_path):
    (tmp_path / "a.csv").write_bytes(saved(rows=ROWS[:1], date="%d/%m/%Y %H:%M"))
    (tmp_path / "b.csv").write_bytes(saved(rows=ROWS[1:]))
    done, second = target.take("a.csv", "b.csv", cwd=tmp_path, expect=2)
    assert "a.csv: line 2: in 02/03/2024 08:30, day and month could be swapped; give --date-order" in done.stderr
    _, first = target.take("a.csv", "--date-order", "dmy", cwd=tmp_path)
    assert len(second) == 3 and first | second == POINTS


def test_bad_rows_go_to_a_file_that_can_be_mended_and_imported(target, tmp_path):
    (tmp_path / "a.csv").write_bytes(saved(delimiter=";").replace(b"21.5", b"#DIV/0!") + b"Total;;1;2;;\n")
    done, good = target.take("a.csv", "--json", cwd=tmp_path, expect=1)
    report = {"file": "a.csv", "rows": 2, "points": 6, "rejectedRows": 2, "rejectsFile": "a.csv.failed"}
    report |= {"timeZone": "UTC", "missingValues": 0}
    assert json.loads(done.stdout) == report
    failed = tmp_path / "a.csv.failed"
    lines = failed.read_text().splitlines()
    assert lines[1].startswith("# line 2: column 3, temp: '#DIV/0!' is not a number")
    assert lines[3].startswith("# line 4: column 2, Device, is empty")
    failed.write_text("\n".join(lines[:3]).replace("#DIV/0!", "21.5"))
    assert good | target.take(failed)[1] == POINTS


def test_a_long_file_from_a_pipe(target, tmp_path):
    """Longer than the reader's window, in an encoding whose characters lie across its steps."""
    filler = "😀é" * 4000
    lines = "".join(f"{time},{time}{filler}\n" for time in range(400))
    (tmp_path / "a.csv").write_text("Time,root.a.d.s\n" + lines, "utf-16")
    with subprocess.Popen(["cat", tmp_path / "a.csv"], stdout=subprocess.PIPE) as cat:
        _, arrived = target.take("-", stdin=cat.stdout)
    assert arrived == {("root.a.d", time, "s"): f"{time}{filler}" for time in range(400)}


def test_what_cannot_be_reached(target, tmp_path):
    assert "none.csv: opening: No such file" in target.take(tmp_path / "none.csv", expect=2)[0].stderr
    assert "one of point, comma" in target.take("a.csv", "--decimal", ".", expect=2)[0].stderr
    with dead_address() as address:
        assert address in run("import", address, "a.csv", expect=3).stderr


def test_over_tls(tmp_path):
    certificate, key = self_signed(tmp_path)
    (tmp_path / "other").mkdir()
    stranger, _ = self_signed(tmp_path / "other")
    (tmp_path / "a.csv").write_bytes(saved())
    flags = ["--tls-cert", certificate, "--tls-key", key]
    context = ssl.create_default_context(cafile=certificate)
    with Gateway(tmp_path / "data", *flags, pipes=[file_pipe("p")], tls=context) as gateway:
        assert (
            "certificate" in run("import", gateway.address, tmp_path / "a.csv", "--ca-file", stranger, expect=3).stderr
        )
        run("import", gateway.address, tmp_path / "a.csv", "--ca-file", certificate)
        assert points(gateway.rows("p")) == POINTS


def test_the_manual_names_every_flag():
    flags = {word for word in run("import", "--help").stdout.split() if word.startswith("--")} - {"--help"}
    manual = (ROOT / "docs/pipe/import.md").read_text()
    assert len(flags) > 8 and {flag for flag in flags if f"`{flag}" not in manual} == set()
