"""Both daemons on a machine that loses power, runs out of descriptors or disk, or has its clock stepped."""

import contextlib
import os
import pathlib
import random
import resource
import select
import shutil
import subprocess
import time

import pytest
import wire
import znodes as z
from gateway import Gateway, file_pipe, read_rows, series
from observer import DEADLINE_S, eventually, serve
from programs import SHUNT_RELEASE, run
from test_gateway_crashes import assert_complete, load
from zookeeper import ZooKeeper

T = "t_OFFLINE"
PAGE = 4096
YEAR_S = 365 * 86400


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """Makes the environment for a daemon, from the variables that faulty_machine.c reads."""
    library = tmp_path_factory.mktemp("preload") / "faulty_machine.so"
    source = pathlib.Path(__file__).with_name("faulty_machine.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    preload = {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return lambda **variables: {**os.environ, **preload, **variables}


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper")) as started:
        yield started


class Disk:
    """A directory tree, and the part of it that has been synced."""

    def __init__(self, folder, seed):
        self.root, self.synced, self.random = folder / "disk", folder / "synced", random.Random(seed)
        self.root.mkdir()
        self.settle()

    def settle(self):
        self.synced.mkdir()
        for path in [self.root, *self.root.rglob("*")]:
            stored = self.synced / str(path.stat().st_ino)
            if path.is_dir():
                stored.write_text("".join(f"{'fd'[e.is_dir()]} {e.stat().st_ino} {e.name}\n" for e in path.iterdir()))
            else:
                shutil.copyfile(path, stored)
                os.link(path, self.synced / f"pin-{stored.name}")

    def stored(self, name):
        return (self.synced / name).read_bytes() if (self.synced / name).exists() else b""

    def surviving(self, inode, is_appended):
        """What was synced, and perhaps some of what was not: any pages, or of an appended file a prefix."""
        synced, written = self.stored(inode), self.stored(f"pin-{inode}")
        if self.random.random() < 0.5:
            return synced
        if is_appended:
            return written[: self.random.randint(len(synced), len(written))] if written.startswith(synced) else written
        versions = synced.ljust(len(written), b"\0"), written.ljust(len(synced), b"\0")
        return b"".join(self.random.choice(versions)[at : at + PAGE] for at in range(0, len(versions[0]), PAGE))

    def restore(self, inode, path):
        path.mkdir()
        for kind, child, name in map(str.split, self.stored(inode).decode().splitlines()):
            if kind == "d":
                self.restore(child, path / name)
            else:
                (path / name).write_bytes(self.surviving(child, name.endswith(".jsonl")))

    def lose_power(self):
        inode = str(self.root.stat().st_ino)
        shutil.rmtree(self.root)
        self.restore(inode, self.root)
        shutil.rmtree(self.synced)
        self.settle()


def all_rows(files):
    """Those of the rotated files, and then of the current one."""
    return [row for path in [*sorted(files.glob("p-*")), files / "p.jsonl"] for row in read_rows(path)]


def test_power_loss_loses_no_acknowledged_point_and_no_pipe(tmp_path, faulty):
    disk = Disk(tmp_path, 1)
    data, environment = disk.root / "new/data", faulty(SYNCED=disk.synced)
    acknowledged = {f"root.a.d{i}": 0 for i in range(3)}
    flags = ["--disk-limit", "16MiB", "--retain", "0"]
    for round_number in range(6):
        with Gateway(data, *flags, program=SHUNT_RELEASE, env=environment) as gateway:
            if round_number == 0:
                gateway.sql(file_pipe("p", **{"rotate.size-bytes": 300_000}))
            goal = sum(acknowledged.values()) + disk.random.choice([1, 3000, 20000])
            with load(gateway, acknowledged, round_number):
                eventually(lambda goal=goal: sum(acknowledged.values()) > goal, True)
        disk.lose_power()
    with Gateway(data, *flags) as gateway:
        gateway.drain("p")
        assert_complete(all_rows(data / "files"), acknowledged)
        assert gateway.count("damaged_points_total", "p") == 0


@pytest.mark.parametrize("flushes", [False, True])
def test_with_sync_interval_power_loss_takes_only_what_was_not_flushed(tmp_path, faulty, flushes):
    disk = Disk(tmp_path, 1)
    pipes = [file_pipe("p"), "STOP PIPE p"]
    with Gateway(disk.root, "--sync", "interval", pipes=pipes, env=faulty(SYNCED=disk.synced)) as gateway:
        with wire.Connection(gateway.rpc_port) as client:
            assert client.call(wire.tablet("root.a.d", 0, 10)) == 200
            assert not flushes or client.call(wire.statement("FLUSH")) == 200
            assert client.call(wire.tablet("root.a.d", 10, 10)) == 200
        gateway.kill()
    disk.lose_power()
    with Gateway(disk.root, pipes=["START PIPE p"]) as gateway:
        times = series(gateway.rows("p"), "root.a.d")
        assert times in [[*range(count)] for count in (0, 10, 20)][flushes:]


@contextlib.contextmanager
def limited(daemon, kind, most):
    before = resource.prlimit(daemon.process.pid, kind)
    resource.prlimit(daemon.process.pid, kind, (most, before[1]))
    yield
    resource.prlimit(daemon.process.pid, kind, before)


def assert_idle(daemon):
    """A listener that cannot accept stays readable, and must not be asked again and again."""

    def cpu_seconds():
        fields = pathlib.Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def is_idle():
        before = cpu_seconds()
        time.sleep(0.5)
        return cpu_seconds() - before < 0.03

    eventually(is_idle, True)


def test_a_gateway_without_descriptors_refuses_and_recovers(tmp_path):
    flags = ["--disk-limit", "16MiB", "--full-timeout", "200ms"]
    pipes = [file_pipe("p", {"path": "root.**.s0"}, **{"rotate.size-bytes": 20_000})]
    with Gateway(tmp_path, *flags, pipes=pipes) as gateway, contextlib.ExitStack() as stack:
        client = stack.enter_context(wire.Connection(gateway.rpc_port))
        with limited(gateway, resource.RLIMIT_NOFILE, 3):
            late = stack.enter_context(wire.Connection(gateway.rpc_port, logs_in=False))
            late.send(wire.login())
            scraper = stack.enter_context(contextlib.closing(gateway.connect()))
            scraper.request("GET", "/metrics")
            first = 0
            while client.call(wire.tablet("root.a.d", first, 100, 100)) == 200:
                first += 100
                assert first < 2000, "a second segment needs a descriptor"
            assert "Too many open files" in client.message and client.retry
            assert_idle(gateway)
        assert (late.answer(), scraper.getresponse().status) == (200, 200)
        eventually(lambda: client.call(wire.tablet("root.a.d", first, 100, 100)), 200)
        gateway.drain("p")
        assert_complete(all_rows(tmp_path / "files"), {"root.a.d": first + 100})


def unavailable(daemon):
    return daemon.ask(f"/api/v1/tables/{T}").json["unavailableSegments"]


def test_an_observer_without_descriptors_keeps_its_view_and_recovers(zookeeper):
    cluster = zookeeper.cluster("/descriptors", z.small())
    with serve(cluster.url) as daemon, contextlib.closing(daemon.connect()) as late:
        with limited(daemon, resource.RLIMIT_NOFILE, 3):
            late.request("GET", f"/api/v1/tables/{T}")
            zookeeper.stop()
            zookeeper.start()
            cluster.put(z.assignment("EXTERNALVIEW", T, ["s1", "s2"]))
            assert_idle(daemon)
        assert late.getresponse().status == 200
        eventually(lambda: unavailable(daemon), 1)


@pytest.mark.parametrize("command", ["serve", "pipe"])
def test_with_too_few_descriptors_a_daemon_says_so_at_start(tmp_path, command):
    flags = ["--data", tmp_path, "--http", "127.0.0.1:0", "-e", file_pipe("p")]
    flags = flags if command == "pipe" else [z.write_directory(tmp_path, z.small())]
    for most in range(4, 100):  # the sanitizers need descriptors of their own
        words = ["prlimit", f"--nofile={most}", SHUNT_RELEASE, command, "--listen", "127.0.0.1:0", *flags]
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            ready = select.select([process.stdout], [], [], DEADLINE_S)[0] and process.stdout.readline()
            if ready or ready == []:
                process.kill()
                break
            said = process.stderr.read()
            assert process.wait() > 0 and "Too many open files" in said, f"with {most}: {said}"
    assert ready and most > 4


def test_a_sink_whose_disk_is_full_keeps_its_backlog_and_whole_lines(tmp_path):
    with Gateway(tmp_path, pipes=[file_pipe("p")], restore_signals=False) as gateway:  # Python ignores SIGXFSZ
        with limited(gateway, resource.RLIMIT_FSIZE, 100_000), wire.Connection(gateway.rpc_port) as client:
            assert client.call(wire.tablet("root.a.d", 0, 4000)) == 200
            eventually(lambda: "File too large" in gateway.pipe("p")["ExceptionMessage"], True)
            assert gateway.count("delivered_points_total", "p") == 0
        assert_complete(gateway.rows("p"), {"root.a.d": 4000})


@pytest.mark.parametrize("command, name", [("dump", "copy"), ("record", "copy.jsonl")])
def test_a_copy_that_does_not_fit_its_disk_is_a_failure(tmp_path, command, name):
    source = z.write_directory(tmp_path / "source", z.small())
    done = run(
        command,
        source,
        tmp_path / name,
        expect=3,
        program=SHUNT_RELEASE,  # the limit would also cut the counts of a coverage build
        restore_signals=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
    )
    assert "File too large" in done.stderr and "copy" in done.stderr


def step_clock(link, seconds):
    link.with_suffix(".new").symlink_to(str(seconds))
    link.with_suffix(".new").replace(link)


def test_a_gateway_delivers_in_order_across_a_clock_that_steps_back(tmp_path, faulty):
    clock, data = tmp_path / "clock", tmp_path / "data"
    pipes = [file_pipe("p", **{"rotate.size-bytes": 4096})]
    with Gateway(data, pipes=pipes, env=faulty(CLOCK_STEP=clock)) as gateway:
        with wire.Connection(gateway.rpc_port) as client:
            for step, seconds in enumerate([YEAR_S, 0, -3600]):
                gateway.sql("STOP PIPE p")
                assert client.call(wire.tablet("root.a.d", 200 * step, 200)) == 200
                step_clock(clock, seconds)
                assert all(0 <= value < 1e15 for value in gateway.metrics().values())
                gateway.sql("START PIPE p")
                gateway.drain("p")
    step_clock(clock, -YEAR_S)
    with Gateway(data, env=faulty(CLOCK_STEP=clock)) as gateway, wire.Connection(gateway.rpc_port) as client:
        assert client.call(wire.tablet("root.a.d", 600, 200)) == 200
        gateway.drain("p")
    assert series(all_rows(data / "files"), "root.a.d") == [*range(800)]


def test_a_file_is_rotated_by_age_though_the_clock_steps_back(tmp_path, faulty):
    clock, pipes = tmp_path / "clock", [file_pipe("p", **{"rotate.seconds": 1})]
    with Gateway(tmp_path / "data", pipes=pipes, env=faulty(CLOCK_STEP=clock)) as gateway:
        gateway.sql("INSERT INTO root.a.d(time, s0) VALUES (1, 1)")
        gateway.drain("p")
        step_clock(clock, -YEAR_S)
        eventually(lambda: len([*gateway.data.glob("files/p-*")]), 1)


def test_a_new_segments_grace_ends_though_the_clock_steps_back(zookeeper, tmp_path, faulty):
    clock = tmp_path / "clock"
    cluster = zookeeper.cluster("/clock", z.small())
    grace = ["--set", "pinot.broker.new.segment.expiration.seconds=1"]
    with serve(cluster.url, *grace, env=faulty(CLOCK_STEP=clock)) as daemon:
        step_clock(clock, -YEAR_S)
        cluster.put(z.assignment("IDEALSTATES", T, ["s1", "s2", "s3", "s4"]))
        eventually(lambda: unavailable(daemon), 1)
        view = daemon.ask("/api/v1/view").json
        assert not view["stale"] and daemon.metrics()["shunt_zookeeper_sessions_total"] == 1


def test_a_clock_that_was_ahead_and_is_set_right_gives_new_segments_their_grace(zookeeper, tmp_path, faulty):
    clock = tmp_path / "clock"
    step_clock(clock, YEAR_S)
    pushed = z.metadata(T, "s4", 19004, **{"segment.push.time": str(int(time.time() * 1000))})
    arriving = pushed | z.assignment("IDEALSTATES", T, ["s1", "s2", "s3", "s4"])
    cluster = zookeeper.cluster("/ahead", z.small() | arriving)
    with serve(cluster.url, env=faulty(CLOCK_STEP=clock)) as daemon:
        assert unavailable(daemon) == 1
        step_clock(clock, 0)
        eventually(lambda: unavailable(daemon), 0)
        assert "the clock was set back" in daemon.log()
