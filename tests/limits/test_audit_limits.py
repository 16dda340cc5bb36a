"""The limits on an audit, and on queries with joins."""

import gzip
import json

from edges import MIB, edge, figure, shunt
from observer import serve
from programs import SHUNT_RELEASE
from query_logs import HEALTHY, LOSING, completed, received

ALL = "SELECT * FROM orders"


def audit(text, *flags, **cap):
    return json.loads(shunt("audit", HEALTHY, "-", "--json", *flags, input=text, **cap).stdout)


def shapes(count, sql=ALL):
    return "".join(completed(n, sql.replace("FROM", f"AS n{n} FROM").replace("* AS", "day AS")) for n in range(count))


def refusal(sql):
    return shunt("route", HEALTHY, "-", input=sql).stderr


@edge("The tables, subqueries and `WITH` names in it, and the times that it reads a table", "limit of 1000")
def test_relations(n):
    return refusal(f"SELECT * FROM {', '.join(f'orders o{i}' for i in range(n))} WHERE o1.day = 1")


def test_names_that_double_the_work_at_each_level_are_refused():
    for first, says in {ALL: "more than the limit of 1000 times", "SELECT 1 day": "limit of 5000000 steps"}.items():
        levels = ", ".join(f"w{n + 1} AS (SELECT * FROM w{n} a, w{n} b)" for n in range(60))
        assert says in refusal(f"WITH w0 AS ({first}), {levels} SELECT * FROM w60")
    assert "500 levels" in refusal("SELECT * FROM (" * 900 + ALL + ")" * 900)
    assert "500 levels" in refusal(f"SELECT * FROM {'(' * 200_000}orders")


@edge("Values of an `IN` on a function of the time column, for a rewrite", "no rewrite")
def test_inverted_values(n):
    sql = f"SELECT * FROM events WHERE toEpochDays(ts) IN ({', '.join(str(19672 + i) for i in range(n))})"
    return "" if audit(sql)["suggestions"] else "no rewrite"


@edge("Shapes", "The rest are counted as one")
def test_shapes(n):
    report = audit(shapes(n))
    assert sum(shape["count"] for shape in report["shapes"]) == n
    return " ".join(report["notes"])


@edge("Further shapes that lose rows", "The rest are counted as one")
def test_spare_shapes(n):
    report = audit(shapes(figure("Shapes")) + shapes(n, next(iter(LOSING))))
    assert sum(shape["losesRows"] for shape in report["shapes"]) == n
    return " ".join(report["notes"])


@edge("Unread entries that are listed", "1 left out")
def test_unread_entries(n):
    report = audit(completed(1, "REDACTED") * n, "--show-unread")
    left_out = report["unread"] - len(report["unreadEntries"])
    return f"{left_out} left out" if left_out else ""


@edge("Queries logged as received, and not yet as done", "counted twice", slack=MIB)
def test_waiting_queries(n):
    count = n // (MIB // 4)
    others = "".join(received(i + 1, ALL.ljust(MIB // 4)) for i in range(count))
    return "" if audit(received(0, ALL) + others + completed(0, ALL))["queries"] == count + 1 else "counted twice"


@edge("Text before a file's first logged query", "taken for SQL")
def test_undecided_text(n):
    return "taken for SQL" if audit(ALL.ljust(n - 1) + "\n" + completed(1, ALL))["undated"] else ""


@edge("A log sent to the daemon, once inflated; `--max-body-bytes` limits the body", "413 ")
def test_posted_log(n):
    body = gzip.compress((" " * 1023 + "\n").encode() * 1024) * (n // MIB) + gzip.compress(b" " * (n % MIB))
    with serve(HEALTHY, program=SHUNT_RELEASE) as daemon:
        reply = daemon.ask("/api/v1/audit", "POST", body)
    return "" if reply.status == 200 else f"{reply.status} {reply.text}"


def test_memory_does_not_follow_the_log():
    """Even where no query is ever logged as done."""
    log = "".join(received(n, f"SELECT * FROM events WHERE ts = {n}{' ' * 700}") for n in range(100_000))
    assert audit(log, mebibytes=48)["queries"] == 100_000
