"""Query logs as a broker writes them, and what `shunt audit` makes of one."""

import json

from programs import ROOT, run

HEALTHY = ROOT / "tests/cases/clusters/pinot-healthy"
PREFIX = "2023/11/14 22:13:20.000 INFO [QueryLogger] [jersey-server-managed-async-executor-1] "
FIELDS = (
    "queryHash=,timeMs=91,docs=9/650,entries=250/0,segments(queried/processed/matched/consumingQueried/"
    "consumingProcessed/consumingMatched/unavailable):7/7/7/1/0/0/0,consumingFreshnessTimeMs=0,servers=4/4,"
    "serverStats=(Server=SubmitDelayMs,ResponseDelayMs);127.0.0.1_O=0,3"
)

# Each loses rows on a stock broker with the sample tables: the kind, and the segments and rows that it leaves out.
LOSING = {
    "SELECT COUNT(*) FROM clicks WHERE day = 19677 OR day = 19671 OR day = 19674": ("unsorted-in", 1, 100),
    "SELECT COUNT(*) FROM events WHERE NOT (ts > 1699660800000 AND country = 'DE')": ("not", 15, 369),
    "SELECT COUNT(*) FROM events WHERE dateTrunc('WEEK', ts) = 1699228800000": ("date-trunc", 12, 300),
    "SELECT COUNT(*) FROM events WHERE userId = '007'": ("key-spelling", 6, 192),
}


def received(number, sql, prefix=PREFIX):
    return f"{prefix}SQL query for request {number}: {sql}\n"


def completed(number, sql, prefix=PREFIX, table="t", engine="singleStage"):
    return f"{prefix}requestId={number},table={table},{FIELDS},queryEngine={engine},pools=[-1, 2],query={sql}\n"


def log_of(queries, prefix=PREFIX):
    return "".join(received(n, sql, prefix) + completed(n, sql, prefix) for n, sql in enumerate(queries))


def audit(text, *flags, source=HEALTHY):
    return json.loads(run("audit", source, "-", "--json", *flags, input=text).stdout)
