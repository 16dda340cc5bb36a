"""Advice on a cluster in a real ZooKeeper."""

import contextlib
import json
import os
import select
import subprocess

import znodes as z
from observer import DEADLINE_S, serve
from programs import ROOT, SHUNT, run

A, B, C = z.SERVERS
T = "t_OFFLINE"
SEGMENTS = ["s1", "s2", "s3"]


def served_by(*servers):
    return z.assignment("EXTERNALVIEW", T, SEGMENTS, servers)


@contextlib.contextmanager
def started(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(list(map(str, command)), **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def await_line(stream, text):
    while True:
        line = select.select([stream], [], [], DEADLINE_S)[0] and stream.readline().decode()
        assert line, f"no line with {text!r}"
        if text in line:
            return line


def test_gaps_in_a_realtime_half_without_pruners(make):
    cluster = make(z.small() | z.table("t_REALTIME", {"r": 19009}) | z.config("t_REALTIME", routing={}))
    assert "Warning: Neither half serves" in run("explain", cluster.url, "t").stdout
    with serve(cluster.url) as daemon:
        assert "Neither half serves" in daemon.ask("/api/v1/explain?table=t").text


# Waiting


def test_wait_ends_when_it_is_safe_or_at_the_time_out(make):
    cluster = make(z.small() | served_by(A))
    done = run("drain", cluster.url, A, "--wait", "--timeout", "300ms", expect=1)
    assert "gave up waiting" in done.stderr and done.stdout.startswith("Not safe: 3 segments")
    done = run("drain", cluster.url, B, "--wait-back", "--timeout", "0", expect=1)
    assert f"{B} serves 0 of its 3 segments" in done.stdout
    with started(SHUNT, "drain", cluster.url, A, "--wait", "--json") as waiting:
        await_line(waiting.stderr, "waiting until it is safe")
        cluster.put(served_by(A, B))
        assert waiting.wait(DEADLINE_S) == 0 and json.load(waiting.stdout)["safe"]


def test_the_rolling_restart_script(make, tmp_path):
    cluster = make(z.small())
    restart = tmp_path / "restart"
    restart.write_text('#!/bin/sh\necho "restart $*"\nread -r _\n')
    restart.chmod(0o755)
    path = {**os.environ, "PATH": f"{SHUNT.parent}:{os.environ['PATH']}"}
    with started(ROOT / "examples/rolling-restart", cluster.url, restart, stdin=subprocess.PIPE, env=path) as script:
        for wave, other in ([A, C], B), ([B], A):
            assert await_line(script.stdout, "restart Server").split()[1:] == wave
            cluster.put(served_by(other) | z.instances(wave, shutdownInProgress="true"))
            script.stdin.write(b"\n")
            await_line(script.stderr, "waiting until the servers are back")
            cluster.put(served_by(A, B))
            assert script.poll() is None
            cluster.put(z.instances(wave))
        assert script.wait(DEADLINE_S) == 0
