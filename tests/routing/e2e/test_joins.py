"""Joins, subqueries and WITH: what each table gets, and that no row of the result is lost by it."""

import json
import random
import sqlite3

import pytest
import znodes as z
from observer import serve
from programs import run
from query_logs import HEALTHY, audit

EVENTS_AND_ORDERS = "SELECT * FROM events e {} JOIN orders o ON e.userId = 1 AND o.day = 2"
FILTERS = {
    EVENTS_AND_ORDERS.format(""): ["userId = 1", "day = 2"],
    EVENTS_AND_ORDERS.format("LEFT OUTER"): [None, "day = 2"],
    EVENTS_AND_ORDERS.format("RIGHT"): ["userId = 1", None],
    EVENTS_AND_ORDERS.format("FULL"): [None, None],
    "SELECT * FROM events, orders WHERE ts > 5 AND day < 7 AND userId = 1": ["ts > 5", "day < 7"],
    "SELECT * FROM events JOIN orders USING (userId) WHERE events.USERID = 1 OR orders.day = 2": [None, None],
    "SELECT * FROM events e, orders o WHERE (ts = 1 AND day = 2) OR ts > 3": ["ts = 1 OR ts > 3", None],
    "SELECT * FROM events e, orders o WHERE NOT (ts = 1 AND day = 2) AND NOT (ts < 0 OR day = 3)": [
        "NOT (ts < 0)",
        "NOT (day = 3)",
    ],
    "SELECT * FROM events e LEFT JOIN orders o ON true WHERE o.day = 2 OR o.day IS NULL": [None, None],
    "SELECT * FROM events e LEFT JOIN orders o ON true WHERE coalesce(o.day, 2) = 2 AND o.day < 9": [None, "day < 9"],
    "SELECT * FROM events e ASOF JOIN orders o MATCH_CONDITION (ts > day) ON day = 1 WHERE ts = 3": ["ts = 3", None],
    "SELECT * FROM (SELECT ts AS t, userId AS ts FROM events) WHERE t > 5 AND ts = 3": ["ts > 5 AND userId = 3"],
    "SELECT * FROM (SELECT day, MAX(userId) userId FROM orders GROUP BY day) WHERE day = 1 AND userId = 2": ["day = 1"],
    "SELECT * FROM (SELECT o.* FROM events e, orders o) x WHERE x.userId = 1": [None, "userId = 1"],
    "SELECT * FROM (SELECT * FROM orders WHERE day > 1 LIMIT 5) WHERE day < 9": ["day > 1"],
    "SELECT * FROM (SELECT day, rank() OVER (ORDER BY day) FROM orders) WHERE day = 1": [None],
    "SELECT * FROM (SELECT day FROM orders GROUP BY ROLLUP(day)) WHERE day = 1": [None],
    "WITH orders(day) AS (SELECT userId FROM orders) SELECT * FROM orders WHERE day = 1": [None],
    "WITH x AS (SELECT * FROM orders), unused AS (SELECT * FROM events) SELECT * FROM x a, x b WHERE a.day = 1": [
        "day = 1",
        None,
    ],
    "WITH RECURSIVE x AS (SELECT day FROM orders UNION SELECT day + 1 FROM x) SELECT * FROM x WHERE day = 1": [None],
    "SELECT * FROM events e WHERE ts = 1 AND EXISTS (SELECT 1 FROM orders WHERE day = 2 AND ts = 3)": [
        "ts = 1",
        "day = 2",
    ],
    "SELECT * FROM events WHERE ts NOT IN (SELECT day FROM orders WHERE day = 2)": [None, "day = 2"],
    "(SELECT ts FROM events WHERE ts = 1) UNION ALL (SELECT day FROM orders WHERE day = 2) LIMIT 1": [
        "ts = 1",
        "day = 2",
    ],
    "SELECT * FROM ((SELECT * FROM events) e JOIN orders ON orders.day = 2) CROSS JOIN UNNEST(a) u (x)": [
        None,
        "day = 2",
    ],
    "SELECT * FROM events e WHERE ts > now() - INTERVAL '1' DAY": ["ts > 13600000"],
    "SET useMultistageEngine = true; SELECT * FROM events WHERE ts > now() - INTERVAL '1' MONTH": [None],
    "SELECT * FROM events e WHERE ts > TIMESTAMP '1970-01-01 00:00:01'": ["ts > 1000"],
    "SELECT * FROM events e WHERE ts > 7 / 2 AND ts < 'x' AND country = 7 AND ts BETWEEN SYMMETRIC 2 AND 1": [None],
}


@pytest.fixture(scope="module")
def daemon():
    with serve(HEALTHY, "--at", 100_000_000) as running:
        yield running


@pytest.mark.parametrize("sql", FILTERS)
def test_each_table_gets_what_is_sure_to_apply(daemon, sql):
    reply = daemon.ask("/api/v1/explain", "POST", sql)
    assert reply.status == 200, reply.text
    assert [part["filter"] for part in reply.json["query"]] == FILTERS[sql]


def test_a_table_that_is_read_twice_is_routed_once_for_both():
    one, other = "userId = 3", "ts < 1699574400000"

    def routed(sql):
        return z.routed(json.loads(run("route", HEALTHY, sql, "--json").stdout))

    alone = [routed(f"SELECT * FROM events WHERE {each}") for each in (one, other)]
    both = f"SELECT * FROM events a JOIN events b ON a.{one} WHERE b.{other}"
    assert routed(both) == sorted({*alone[0], *alone[1]})
    assert audit(both)["segments"] == len(alone[0]) + len(alone[1])


class Queries:
    """Random queries over the tables a, b and c. Every relation has the columns day and k."""

    def __init__(self, seed):
        self.rng, self.names = random.Random(seed), 0

    def condition(self, aliases, depth):
        rng = self.rng
        column, other = (f"{rng.choice(aliases)}.{rng.choice(['day', 'day', 'k'])}" for _ in range(2))
        if depth > 0 and rng.random() < 0.6:
            left, right = self.condition(aliases, depth - 1), self.condition(aliases, depth - 1)
            return f"{rng.choice(['', '', 'NOT '])}({left} {rng.choice(['AND', 'AND', 'OR'])} {right})"
        if depth > 0 and rng.random() < 0.1:
            return f"{column} {rng.choice(['IN', 'NOT IN'])} (SELECT day FROM ({self.select(0)}))"
        n = rng.randrange(1, 6)
        tests = [
            f"= {n}",
            f"> {n}",
            f"<= {n}",
            f"IN ({n}, 2)",
            f"BETWEEN 2 AND {n}",
            f"<> {n}",
            "IS NULL",
            f"= {other}",
        ]
        return f"coalesce({column}, 1) < {n}" if rng.random() < 0.1 else f"{column} {rng.choice(tests)}"

    def select(self, depth, tables="abc"):
        rng, aliases, joined = self.rng, [], ""
        for _ in range(rng.choice([1, 2, 2, 3]) if depth > 0 else 1):
            self.names += 1
            aliases.append(f"r{self.names}")
            inner = f"({self.select(depth - 1, tables)})" if depth > 0 and rng.random() < 0.3 else rng.choice(tables)
            source = f"{inner} {aliases[-1]}"
            kind = rng.choice(["", "LEFT", "RIGHT", "FULL"])
            joined += f" {kind} JOIN {source} ON {self.condition(aliases, 1)}" if joined else source
        one, other = rng.choice(aliases), rng.choice(aliases)
        rest = f"FROM {joined} WHERE {self.condition(aliases, 2)}"
        return rng.choice(
            [
                f"SELECT {one}.* {rest}",
                f"SELECT {one}.day, {other}.k {rest}",
                f"SELECT DISTINCT {one}.k AS day, {other}.day AS k {rest}",
                f"SELECT {one}.day, COUNT(*) AS k {rest} GROUP BY {one}.day",
                f"SELECT {one}.day, rank() OVER (ORDER BY {one}.day) AS k {rest}",
                f"SELECT {one}.day, {other}.k {rest} ORDER BY 1, 2 LIMIT 3",
                f"SELECT {one}.day, {other}.k {rest} EXCEPT SELECT * FROM a WHERE day > 3",
            ]
        )

    def query(self):
        return f"WITH w AS ({self.select(1)}) {self.select(2, 'abcw')}" if self.rng.random() < 0.3 else self.select(2)


def test_sqlite_gives_the_same_rows_from_the_routed_segments_alone(tmp_path):
    rows = [(name, day, (day * k + ord(name)) % 5 + 1) for name in "abc" for day in range(1, 6) for k in (1, 2)][::2]
    znodes = z.instances()
    for name in "abc":
        znodes |= z.table(f"{name}_OFFLINE", {f"{name}{day}": day for day in range(1, 6)})
        fields = znodes[f"PROPERTYSTORE/SCHEMAS/{name}"]["simpleFields"]
        schema = json.loads(fields["schemaJSON"]) | {"dimensionFieldSpecs": [{"name": "k", "dataType": "INT"}]}
        fields["schemaJSON"] = json.dumps(schema)
    database = sqlite3.connect(":memory:")
    for name in "abc":
        database.execute(f"CREATE TABLE {name} (day, k)")

    def result(sql, kept):
        for name in "abc":
            database.execute(f"DELETE FROM {name}")
            database.executemany(f"INSERT INTO {name} VALUES (?, ?)", [row[1:] for row in kept if row[0] == name])
        return sorted(database.execute(sql), key=repr)

    pruned = 0
    with serve(z.write_directory(tmp_path, znodes)) as daemon:
        for seed in range(1000):
            sql = f"SET useMultistageEngine = true; {Queries(seed).query()}"
            reply = daemon.ask("/api/v1/route", "POST", sql)
            assert reply.status == 200, (sql, reply.text)
            routed, plain = z.routed(reply.json), sql.partition(";")[2]
            assert result(plain, [row for row in rows if f"{row[0]}{row[1]}" in routed]) == result(plain, rows), sql
            pruned += any(table["numPrunedSegments"] for table in reply.json["tables"].values())
    assert pruned > 200
