"""shunt audit on the log that a real broker writes, held against what that broker answers."""

import collections
import datetime
import json
import pathlib
import random
import sqlite3

import pytest
from observer import eventually
from programs import run
from query_logs import LOSING

DAY, DAY_MS = 19670, 86_400_000  # the samples' first
FILTERS = 300  # for each table
LOGGER = "/loggers/org.apache.pinot.broker.querylog.QueryLogger?level="


class Broker:
    """Asks the stock broker, and audits what it has logged since the last audit."""

    def __init__(self, pinot, directory):
        self.pinot, self.copy = pinot, directory / "querylog.log"
        self.log = pathlib.Path(pinot.dir, "broker.log")
        self.forget()

    def forget(self):
        self.start = self.log.stat().st_size

    def ask(self, sql):
        """The rows, and how many segments were queried."""
        answer = self.pinot.ask(self.pinot.broker, "/query/sql", "POST", {"sql": sql})
        assert not answer["exceptions"], (sql, answer["exceptions"])
        return answer.get("resultTable", {}).get("rows", []), answer["numSegmentsQueried"]

    def audit(self):
        self.copy.write_bytes(self.log.read_bytes()[self.start :])
        self.forget()
        return json.loads(run("audit", f"http://{self.pinot.controller}", self.copy, "--json", "--show-unread").stdout)


@pytest.fixture
def broker(pinot, tmp_path):
    pinot.ask(pinot.broker, LOGGER + "INFO", "PUT")
    yield Broker(pinot, tmp_path)
    pinot.ask(pinot.broker, LOGGER + "WARN", "PUT")


def test_the_brokers_own_log(pinot, broker):
    sound = [f"SELECT COUNT(*)\n  FROM clicks -- a comment\nWHERE userId = {user}" for user in range(3)]
    answers = {sql: broker.ask(sql) for sql in [*LOSING, *sound]}
    assert pinot.query("SELECT FROM nothing at all")[1] and pinot.query("SELECT * FROM absent")[1]
    report = broker.audit()
    assert (report["queries"], report["queriesLosingRows"], len(report["shapes"])) == (7, 4, 5)
    assert [entry["sql"] for entry in report["unreadEntries"]][-1:] == ["SELECT * FROM absent"]
    assert report["segments"] == sum(segments for _, segments in answers.values())

    shapes = {shape["sql"]: shape for shape in report["shapes"]}
    assert (shapes[sound[0]]["count"], shapes[sound[0]]["losesRows"]) == (3, False)
    counts = []
    for sql in LOSING:
        rewritten = f"{sql.partition('WHERE')[0]} WHERE {shapes[sql]['loss']['instead']}"
        counts.append((answers[sql][0][0][0], broker.ask(rewritten)[0][0][0]))
    assert counts == [(200, 300), (221, 465), (100, 400), (0, 6)]

    told = run(
        "compare",
        f"zk://{pinot.zk}",
        f"http://{pinot.broker}",
        "--json",
        "--settle",
        "0",
        *(f"--query={sql}" for sql in [*LOSING, sound[0]]),
        expect=1,
    )
    assert {each["query"] for each in json.loads(told.stdout)["differences"] if each.get("instead")} == set(LOSING)


def date_trunc(unit, ms):
    day = datetime.date(1970, 1, 1) + datetime.timedelta(ms // DAY_MS)
    start = {"DAY": day, "WEEK": day - datetime.timedelta(day.weekday()), "MONTH": day.replace(day=1)}[unit]
    return (start - datetime.date(1970, 1, 1)).days * DAY_MS


class Filters:
    """Random filters under which a segment that can match does hold a matching row, so the rows can be the judge.

    For that, times are those of rows, and a filter has at most one term on the country or on a key."""

    def __init__(self, seed, table):
        self.rng, self.table, self.has_other = random.Random(seed), table, False

    def on_time(self):
        rng = self.rng
        days = [DAY + rng.randrange(9 if self.table == "clicks" else 6) for _ in range(rng.choice([2, 3, 3, 5, 14]))]
        if self.table == "clicks":
            return rng.choice(
                [
                    f"day IN ({', '.join(map(str, days))})",
                    f"({' OR '.join(f'day = {day}' for day in days)})",
                    f"(day IN ({days[0]}, {days[1]}) OR day = {days[-1]})",
                    f"day {rng.choice(['<', '<=', '>', '>=', '=', '<>'])} {days[0]}",
                    f"day BETWEEN {min(days)} AND {max(days)}",
                ]
            )
        unit = rng.choice(["DAY", "WEEK", "WEEK", "MONTH"])
        return rng.choice(
            [
                f"ts {rng.choice(['<', '>='])} {days[0] * DAY_MS}",
                f"ts BETWEEN {min(days) * DAY_MS} AND {(max(days) + 1) * DAY_MS - 1}",
                f"dateTrunc('{unit}', ts) {rng.choice(['=', '=', '<=', '>='])} {date_trunc(unit, days[0] * DAY_MS)}",
            ]
        )

    def condition(self, depth):
        rng = self.rng
        if depth > 0 and rng.random() < 0.75:
            terms = rng.choice([" AND ", " AND ", " OR "]).join(
                self.condition(depth - 1) for _ in range(rng.choice([2, 2, 3]))
            )
            return f"{rng.choice(['', 'NOT '])}({terms})"
        if not self.has_other and rng.random() < 0.3:
            self.has_other = True
            return "country = 'DE'"
        return self.on_time()

    def filter(self):
        self.has_other = self.table == "events" and self.rng.random() < 0.2
        user = self.rng.randrange(100)
        key = self.rng.choice([f"userId = {user}", f"userId = '0{user}'", f"userId IN ('0{user}', '0{user}')"])
        return (f"{key} AND " if self.has_other else "") + self.condition(2)


@pytest.mark.parametrize(("table", "time"), [("events", "ts"), ("clicks", "day")])
def test_it_says_loses_rows_exactly_when_the_broker_does(broker, table, time):
    truth = sqlite3.connect(":memory:")
    truth.create_function("dateTrunc", 2, date_trunc)
    truth.execute(f"CREATE TABLE {table} (segment, {time} INT, userId INT, country)")
    rows, _ = broker.ask(f"SELECT $segmentName, {time}, userId, country FROM {table} LIMIT 10000")
    truth.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", rows)

    def matches(where):
        return dict(truth.execute(f"SELECT segment, COUNT(*) FROM {table} WHERE {where} GROUP BY 1"))

    def query(where, name="n"):
        return f"SELECT $segmentName, COUNT(*) AS {name} FROM {table} WHERE {where} GROUP BY 1 LIMIT 99"

    broker.forget()
    filters = {query(where := Filters(seed, table).filter(), f"n{seed}"): where for seed in range(FILTERS)}
    answers = {sql: broker.ask(sql) for sql in filters}
    shapes = {shape["sql"]: shape for shape in broker.audit()["shapes"]}
    kinds = collections.Counter()
    for sql, where in filters.items():
        shape, (got, queried), wanted = shapes[sql], answers[sql], matches(where)
        lost = {segment for segment, count in wanted.items() if dict(got).get(segment, 0) < count}
        assert (shape["segments"], shape["losesRows"]) == (queried, bool(lost)), (sql, shape["loss"], lost)
        if lost:
            loss = shape["loss"]
            told = loss["leftOutSegments"] + loss["cutSegments"]
            assert told == len(lost) if table == "events" else told >= len(lost), (
                sql
            )  # a consuming one can match any day
            assert dict(broker.ask(query(loss["instead"]))[0]) == wanted, (sql, loss["instead"])
        kinds[shape["loss"]["kind"] if lost else "sound"] += 1
    expected = {"events": ["not", "date-trunc", "key-spelling"], "clicks": ["not", "unsorted-in"]}[table]
    assert all(kinds[kind] >= 5 for kind in ["sound", *expected]), kinds


def test_long_lists_are_shuffled_as_the_broker_shuffles_them(broker):
    rng = random.Random(1)
    queries = []
    for n in range(60):
        times = [(DAY + rng.randrange(6)) * DAY_MS + rng.randrange(100) * 60_000 for _ in range(rng.randrange(2, 60))]
        listed = rng.randrange(len(times))
        terms = [f"ts IN ({', '.join(map(str, [times[0], *times[:listed]]))})"][: n % 2] + [
            f"ts = {ms}" for ms in times[listed:]
        ]
        bounds = [f"ts <= {max(times) - 1}", f"ts > {min(times)}"][: rng.choice([1, 2])]
        where = " AND ".join(rng.sample([f"({' OR '.join(terms)})", *bounds], len(bounds) + 1))
        queries.append(f"SELECT COUNT(*) AS n{n} FROM events WHERE {where}")
    queried = {sql: broker.ask(sql)[1] for sql in queries}
    assert {shape["sql"]: shape["segments"] for shape in broker.audit()["shapes"]} == queried
    assert len(set(queried.values())) > 5


def test_the_broker_queries_what_a_suggestion_foretold(pinot, broker):
    queries = [f"SELECT SUM(amount) FROM audited WHERE day {test}" for test in (f"= {DAY + 1}", f"> {DAY + 1}", "<> 0")]

    def answers():
        results, segments = zip(*map(broker.ask, queries), strict=True)
        return results, sum(segments)

    with pinot.table_like("orders_OFFLINE", "audited", replicas=1):
        for day in range(4):
            pinot.copy_segment("orders", f"orders_{day}", "audited")
        eventually(lambda: pinot.query("SELECT COUNT(*) FROM audited"), ([[200]], []))
        broker.forget()
        results, before = answers()
        broker.ask(hidden := f"SELECT SUM(amount) FROM events WHERE toEpochDays(ts) = {DAY + 1}")
        suggested = {each["kind"]: each for each in broker.audit()["suggestions"]}

        pruner = suggested["pruner"]
        assert (pruner["table"], pruner["segmentsBefore"], pruner["segmentsAfter"]) == ("audited_OFFLINE", before, 7)
        config = pinot.ask(pinot.controller, "/tables/audited")["OFFLINE"] | pruner["config"]
        pinot.ask(pinot.controller, "/tables/audited", "PUT", config)
        eventually(answers, (results, pruner["segmentsAfter"]))

    rewrite = suggested["rewrite"]
    rows, before = broker.ask(hidden)
    assert (rewrite["segmentsBefore"], rewrite["segmentsAfter"]) == (before, 4)
    assert broker.ask(f"SELECT SUM(amount) FROM events WHERE {rewrite['instead']}") == (rows, rewrite["segmentsAfter"])
