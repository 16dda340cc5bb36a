"""Processors in a running gateway: what they emit does not depend on restarts."""

import collections
import math
import random
import statistics

import pytest
import wire
from gateway import Gateway, create_pipe, file_pipe, points, read_rows
from iotdb.utils.IoTDBConstants import TSDataType
from iotdb.utils.Tablet import Tablet
from observer import eventually
from test_gateway_links import insert

OPERATORS = "avg,var,rms,min,max,peak,skew,kurt,cf,pf,ff,ce"
AGGREGATE = {"processor": "aggregate-processor", "operators": OPERATORS, "sliding.seconds": 10}
COLUMNS = {"near": TSDataType.DOUBLE, "far": TSDataType.DOUBLE, "whole": TSDataType.INT64, "small": TSDataType.FLOAT}
BOUNDARY = 1234


def random_tablets(seed):
    """Rounds of tablets for three devices, with nulls and gaps. `far` has a large mean and a small spread."""
    generator = random.Random(seed)
    clocks = dict.fromkeys(("root.site.d1", "root.site.d2", "root.site.`d.3`"), BOUNDARY)
    for _ in range(6):
        tablets = []
        for device in clocks:
            times, rows = [], []
            for _ in range(generator.randrange(20, 80)):
                clocks[device] += generator.choice([1, 300, 700, 900, 1000] * 8 + [25000])
                row = [
                    generator.uniform(-50, 99),
                    generator.gauss(1e6, 1),
                    generator.randrange(2**60),
                    generator.randrange(999) / 8,
                ]
                times.append(clocks[device])
                rows.append([None if generator.random() < 0.1 else value for value in row])
            tablets.append((device, rows, times))
        yield tablets


def send(gateway, tablets):
    with gateway.session() as session:
        for device, rows, times in tablets:
            session.insert_tablet(Tablet(device, list(COLUMNS), list(COLUMNS.values()), rows, times))


def plain_aggregates(values):
    def over(a, b):
        return a / b if b else math.nan

    avg, peak = statistics.fmean(values), max(map(abs, values))
    moment = {power: statistics.fmean((float(x) - avg) ** power for x in values) for power in (2, 3, 4)}
    rms = math.sqrt(statistics.fmean(float(x) ** 2 for x in values))
    roots = statistics.fmean(math.sqrt(x) if x >= 0 else math.nan for x in values)
    results = [avg, moment[2], rms, min(values), max(values), peak, over(moment[3], moment[2] ** 1.5)]
    results += [over(moment[4], moment[2] ** 2), over(peak, rms), over(peak, avg), over(rms, avg), over(peak, roots**2)]
    return dict(zip(OPERATORS.split(","), results, strict=True))


def run_in_rounds(data, pipes, rounds):
    """Ends the gateway after each round, by turns with SIGKILL and SIGTERM, and before or after it has drained."""
    for number, tablets in enumerate(rounds):
        with Gateway(data, pipes=pipes.values()) as gateway:
            send(gateway, tablets)
            if number % 3 > 0:
                gateway.drain(*pipes)
            if number % 2 == 0:
                gateway.kill()
    with Gateway(data) as gateway:
        return {name: gateway.rows(name) for name in pipes}


def test_aggregates_equal_a_plain_computation_across_restarts(tmp_path):
    rounds = list(random_tablets(1))
    pipe = file_pipe("p", processor={**AGGREGATE, "sliding.boundary-time": BOUNDARY})
    rows = run_in_rounds(tmp_path, {"p": pipe}, rounds)["p"]

    windows = collections.defaultdict(dict)
    for device, table, times in (tablet for tablets in rounds for tablet in tablets):
        for time, row in zip(times, table, strict=True):
            for name, value in zip(COLUMNS, row, strict=True):
                if value is not None:
                    windows[f"{device}.{name}"].setdefault(time - (time - BOUNDARY) % 10000, []).append(value)
    closed = {(series, start): values for series, own in windows.items() for start, values in list(own.items())[:-1]}
    assert len(closed) > 200
    assert {(row["device"], row["time"]) for row in rows} == set(closed)
    for row in rows:  # a row that was written twice must be right both times
        want = plain_aggregates(closed[row["device"], row["time"]])
        got = {name: float(value) for name, value in row["values"].items()}
        assert got == pytest.approx(want, rel=1e-6, abs=1e-6, nan_ok=True), row
        if row["device"].endswith(".whole"):
            assert [row["values"][name] for name in ("min", "max")] == [want["min"], want["max"]]


def test_samplers_keep_the_same_points_across_restarts(tmp_path):
    processors = {
        "tumbling": {"processor": "tumbling-time-sampling-processor", "tumbling-time.interval-seconds": 5},
        "changing": {"processor": "changing-value-sampling-processor", "changing-value.compression-deviation": 40},
        "doors": {"processor": "sdt-sampling-processor", "sdt.compression-deviation": 40, "path-prefix.to": "root.all"},
    }
    pipes = {name: file_pipe(name, processor=processor) for name, processor in processors.items()}
    rounds = list(random_tablets(2))
    steady = run_in_rounds(tmp_path / "steady", pipes, [[tablet for tablets in rounds for tablet in tablets]])
    broken = run_in_rounds(tmp_path / "broken", pipes, rounds)
    for name in pipes:
        assert 300 < len(points(steady[name])) < 2800
        assert points(broken[name]) == points(steady[name]), name
    assert {row["device"] for row in steady["doors"]} == {"root.all.site.d1", "root.all.site.d2", "root.all.site.`d.3`"}


def test_an_idle_pipe_emits_its_windows_and_counts_late_points(tmp_path):
    processor = {**AGGREGATE, "operators": "max", "output.max-delay-seconds": 1}
    with Gateway(tmp_path, pipes=[file_pipe("p", processor=processor)]) as gateway:
        gateway.sql("INSERT INTO root.a.d(time, x) VALUES (1, 5), (2, 7)")
        want = [{"device": "root.a.d.x", "time": 0, "values": {"max": 7}}]
        eventually(lambda: read_rows(tmp_path / "files/p.jsonl"), want)
        gateway.sql("INSERT INTO root.a.d(time, x) VALUES (3, 9)")
        eventually(lambda: gateway.ask("/api/status").json["pipes"][0]["skippedPoints"], 1)
        assert gateway.rows("p") == want


def test_too_many_open_windows_wait_for_a_higher_limit(tmp_path):
    processor = {**AGGREGATE, "operators": "max", "memory-limit-in-bytes": 4096}
    names = ",".join(f"s{i}" for i in range(50))
    with Gateway(tmp_path, pipes=[file_pipe("p", processor=processor)]) as gateway:
        gateway.sql(f"INSERT INTO root.a.d(time, {names}) VALUES (1{', 1' * 50}), (10000{', 2' * 50})")
        eventually(lambda: "memory-limit-in-bytes" in gateway.pipe("p")["ExceptionMessage"], True)
        gateway.sql("ALTER PIPE p MODIFY PROCESSOR ('memory-limit-in-bytes'='100000')")
        assert points(gateway.rows("p")) == {(f"root.a.d.s{i}", 0, "max"): 1 for i in range(50)}


def test_by_default_an_aggregate_grows_with_its_series(tmp_path):
    processor = {**AGGREGATE, "operators": "max"}
    with Gateway(tmp_path, pipes=[create_pipe("p", {"sink": "do-nothing-sink"}, processor=processor)]) as gateway:
        insert(gateway, *(wire.tablet(f"root.a.d{device}", 0, 1, columns=1000) for device in range(100)))  # 44 MB
        gateway.drain("p")
        assert (gateway.pipe("p")["DeliveredPoints"], gateway.pipe("p")["ExceptionMessage"]) == ("100000", "")


def write_times(gateway, times):
    for time in times:
        gateway.sql(f"INSERT INTO root.a.d(time, v) VALUES ({time}, {time % 7})")


AVERAGE = {"processor": "aggregate-processor", "operators": "avg"}
MINUTE, YEAR = 60_000, 365 * 86_400_000
START = 28_333_334 * MINUTE


@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize("wrong", [[30 * MINUTE], [70 * YEAR, 70 * YEAR + MINUTE], [YEAR, 2 * YEAR]])
def test_a_wrong_clock_changes_no_other_window(tmp_path, wrong, place):
    right = [START + n * MINUTE // 2 + n % 2 for n in range(9)]
    with Gateway(tmp_path, pipes=[file_pipe("p", processor={**AVERAGE, "sliding.seconds": 60})]) as gateway:
        write_times(gateway, [*right[:place], *(START + ahead for ahead in wrong[: max(place, 1)]), *right[place:]])
        averages = {row["time"]: row["values"]["avg"] for row in gateway.rows("p") if row["time"] < right[-1]}
        assert averages == {right[n]: (right[n] % 7 + right[n + 1] % 7) / 2 for n in range(0, 8, 2)}
        assert gateway.pipe("p")["SkippedPoints"] == "0"


def test_a_sensor_that_goes_quiet_gets_its_last_window_and_may_add_to_it(tmp_path):
    with Gateway(tmp_path, pipes=[file_pipe("p", processor={**AVERAGE, "sliding.seconds": 1})]) as gateway:
        write_times(gateway, [7000])
        eventually(lambda: [row["values"] for row in gateway.rows("p")], [{"avg": 0}])
        write_times(gateway, [7004, 8000])
        assert [(row["time"], row["values"]["avg"]) for row in gateway.rows("p")] == [(7000, 0), (7000, 2)]


def test_a_sampler_past_its_memory_thins_the_series_that_fit_and_says_so(tmp_path):
    sampler = {"processor": "changing-value-sampling-processor", "down-sampling.memory-limit-in-bytes": 14_000}
    with Gateway(tmp_path, pipes=[file_pipe("p", processor=sampler)]) as gateway, gateway.session() as session:
        devices = [f"root.a.d{n:03}" for n in range(110)]
        for time in range(10):
            for device in devices:
                session.insert_str_record(device, time, ["v"], ["1"])
        assert 110 < len(gateway.rows("p")) < 330
        assert (
            gateway.count("evicted_series_total", "p") > 0 and "memory-limit" in gateway.pipe("p")["ExceptionMessage"]
        )
