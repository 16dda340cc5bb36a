"""What people see of `status`, `route` and `replay`."""

import contextlib
import json
import os
import pty
import re
import select
import subprocess

import pytest
import znodes as z
from observer import DEADLINE_S, eventually
from programs import ROOT, SHUNT, run

CLUSTERS = ROOT / "tests/cases/clusters"
DRAINING = (CLUSTERS / "pinot-draining", "--at", 1798178496001)
T = "t_OFFLINE"
DRAINING_STATUS = """\
TABLE             HEALTH       SEGMENTS  NEW  REPLICAS  AT THAT  NO SPARE  UNAVAILABLE  SERVERS  BOUNDARY
accounts_OFFLINE  unavailable         8    0        0%        4         8            4        1
catalog_OFFLINE   unavailable         5    0      100%        0         0            2        2
clicks_OFFLINE    at risk             5    0       50%        5         5            0        2  day <= 19673
clicks_REALTIME   at risk             6    0       50%        6         6            0        2
events_OFFLINE    at risk            25    1       50%       24        24            0        2
logs_OFFLINE      at risk         1,010    0       50%    1,010     1,010            0        2
orders_OFFLINE    at risk            13    1       33%        6         6            0        2

7 tables: 2 unavailable, 5 at risk
"""


@contextlib.contextmanager
def on_terminal(*arguments, env=(), **options):
    """Yields the process, and a function that gives all that it has shown so far."""
    ours, theirs = pty.openpty()
    shown = bytearray()

    def screen():
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 1 << 16))
        return shown.decode().replace("\r\n", "\n")

    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **dict(env)}
    try:
        with subprocess.Popen(
            [SHUNT, *map(str, arguments)], stdout=theirs, stderr=theirs, env=env, **options
        ) as process:
            yield process, screen
    finally:
        os.close(ours)
        os.close(theirs)


def test_status_is_aligned_with_the_worst_first():
    assert run("status", *DRAINING).stdout == DRAINING_STATUS
    assert "  unavailable: catalog_3, catalog_5\n" in run("status", *DRAINING, "catalog").stdout


def test_check_fails_only_for_the_tables_asked_about():
    assert "6 unavailable segments" in run("status", *DRAINING, "--check", expect=1).stderr
    run("status", *DRAINING, "clicks", "--check")


def test_long_lists_are_summarised_unless_all_is_given(tmp_path):
    query = ("route", *DRAINING, "SELECT * FROM logs")
    short = run(*query).stdout
    assert short.startswith("logs_OFFLINE: 1,010 segments on 2 servers, 0 pruned\n")
    assert re.search(r"and \d+ more", short) and len(short) < 400
    assert len(set(re.findall(r"logs_\d+", run(*query, "--all").stdout))) == 1010
    znodes = z.instances()
    for number in range(50):
        znodes |= z.table(f"t{number:02}_OFFLINE", {"s": 1})
    z.write_directory(tmp_path, znodes | z.assignment("EXTERNALVIEW", "t49_OFFLINE", []))
    lines = run("status", tmp_path).stdout.splitlines()
    assert lines[1].startswith("t49_OFFLINE  unavailable") and lines[41].startswith("and 10 more")
    assert run("status", tmp_path, "--all").stdout.count("_OFFLINE") == 50


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_is_for_terminals_only(env, coloured):
    piped = run("status", *DRAINING).stdout
    with on_terminal("status", *DRAINING, env=env) as (process, screen):
        assert process.wait(DEADLINE_S) == 0
        eventually(lambda: re.sub(r"\x1b\[[\d;]*[mK]|\r.*", "", screen()), piped)
        assert bool(re.search(r"\x1b\[[\d;]*m", screen())) == coloured and "\x1b" not in piped


def test_a_long_load_shows_progress_and_wipes_it():
    with on_terminal("replay", "-", stdin=subprocess.PIPE, bufsize=0) as (process, screen):
        eventually(lambda: process.stdin.write(b"{}\n") and "reading the history" in screen(), True)
        process.stdin.write(b'{"status":"t"}\n')
        process.stdin.close()
        assert process.wait(DEADLINE_S) == 0
        eventually(lambda: screen().rpartition("\r\x1b[K")[2], '{"error":"no znode has been put yet"}\n')


def test_a_name_stays_text(tmp_path):
    name = "s\x1b[2J\n\u202e"
    znodes = z.small() | z.assignment("IDEALSTATES", T, [name]) | z.metadata(T, name, 1)
    history = z.write_history(tmp_path / "history.jsonl", z.puts(znodes))
    for arguments in (["status", history, T], ["route", history, "SELECT * FROM t"]):
        shown = run(*arguments).stdout
        assert "unavailable: s\\x1b[2J" in shown and not set(shown) & {"\x1b", "\u202e"}
    assert json.loads(run("route", history, "SELECT * FROM t", "--json").stdout)["tables"][T][
        "unavailableSegments"
    ] == [name]


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["status", *DRAINING, "ordres"], 2, "there is no table 'ordres'; did you mean 'orders'?"),
        (["status", *DRAINING, "ORDERS_OFFLINE"], 2, "did you mean 'orders_OFFLINE'?"),
        (["status", *DRAINING, "orders_REALTIME"], 2, "did you mean 'orders_OFFLINE'?"),
        (["status", *DRAINING, "clics_REALTIME"], 2, "did you mean 'clicks_REALTIME'?"),
        (["status", *DRAINING, "zzzzzzzz"], 2, "there is no table 'zzzzzzzz'\n"),
        (["status", *DRAINING, "--table", "evnts"], 2, "did you mean events?"),
        (["route", *DRAINING, "SELECT * FROM clicsk"], 2, "did you mean 'clicks'?"),
        (["route", *DRAINING, "SELECT * FROM clicks WHERE"], 2, "query: line 1, column 27"),
        (["route", *DRAINING, "SELECT * FROM clicks JOIN ordrs ON a = b"], 2, "did you mean 'orders'"),
        (["route", *DRAINING], 2, "usage: shunt route SOURCE SQL"),
        (["route", *DRAINING, "SELECT * FROM clicks", "--request-id", "-1"], 2, "--request-id"),
        (["statsu"], 2, "did you mean 'status'?"),
        (["status", *DRAINING, "--jsno"], 2, "did you mean --json?"),
        (["status"], 2, "usage: shunt status SOURCE"),
        (["status", DRAINING[0], "--at", "today"], 2, "--at"),
        (["status", *DRAINING, "--set", "grace"], 2, "expected KEY=VALUE"),
        (["status", *DRAINING, "--set", "pinot.broker.new.segment.expiration.seconds=soon"], 2, "soon"),
        (["status", *DRAINING, "--time-zone", "Mars/Olympus"], 2, "--time-zone"),
        (["status", CLUSTERS], 2, "not a cluster directory; did you mean"),
        (["status", CLUSTERS / "README.md"], 2, "expected a cluster directory"),
        (["status", CLUSTERS / "nowhere"], 3, "No such file"),
        (["replay", CLUSTERS / "nowhere.jsonl"], 3, "No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_line_that_names_it(arguments, status, says):
    done = run(*arguments, expect=status)
    assert done.stdout == "" and done.stderr.startswith("shunt: ") and done.stderr.count("\n") == 1
    assert says.lower() in done.stderr.lower()


def test_sql_comes_from_standard_input_up_to_a_limit():
    sql = f"SELECT * FROM events WHERE userId IN ({', '.join(['7'] * 100_000)});\r\n"
    expected = run("route", *DRAINING, "SELECT * FROM events WHERE userId = 7").stdout
    assert run("route", *DRAINING, "-", input="\ufeff" + sql).stdout == expected
    assert "larger than" in run("route", *DRAINING, "-", input=sql.ljust(70_000_000), expect=2).stderr


def test_the_clock_and_the_grace_decide_what_is_new(tmp_path):
    late = z.metadata(T, "s4", 1, **{"segment.creation.time": "5000"}) | z.assignment("IDEALSTATES", T, ["s1", "s4"])
    lines = [{"at": 1000}, *z.puts(z.small()), {"at": 5000}, *z.puts(late)]
    history = z.write_history(tmp_path / "history.jsonl", lines)

    def counts(*flags):
        status = json.loads(run("status", history, T, "--json", *flags).stdout)
        return status["segments"], status["newSegments"], status["unavailableSegments"]

    assert [counts("--at", at) for at in (4999, 305_000, 305_001)] == [(3, 0, 0), (2, 1, 0), (2, 0, 1)]
    assert counts("--at", 6001, "--set", "pinot.broker.new.segment.expiration.seconds=1") == (2, 0, 1)
    assert "starts after --at" in run("status", history, "--at", 999, expect=2).stderr


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([SHUNT, "status", DRAINING[0]], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 3 and done.stderr.startswith("shunt: ")


@pytest.mark.parametrize("command", ["doctor", "status", "route", "replay", "dump", "record", "compare", "serve"])
def test_every_flag_is_in_the_manual(command):
    manual = "".join(page.read_text() for page in (ROOT / "docs/routing").glob("*.md"))
    flags = set(re.findall(r"^ +(--[a-z-]+)", run(command, "--help").stdout, re.MULTILINE))
    assert flags and flags <= set(re.findall(r"--[a-z-]+", manual))
