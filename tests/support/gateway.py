"""A running `shunt pipe`, and the real Python client for it."""

import contextlib
import json
import pathlib
import re
import select
import subprocess
import tempfile

from iotdb.Session import Session
from observer import DEADLINE_S, Daemon, eventually
from programs import SHUNT, run


class Gateway(Daemon):
    """Started at once. As a context manager it checks that SIGTERM ends it cleanly, unless it was killed.

    `tls` is the ssl.SSLContext for its HTTP port, and `login` the flags that `shunt sql` needs.
    """

    def __init__(self, data, *flags, pipes=(), program=SHUNT, port=0, tls=None, login=(), **options):
        self.data, self.tls, self.login = pathlib.Path(data), tls, login
        command = [program, "pipe", "--data", data, "--listen", f"127.0.0.1:{port}", "--http", "127.0.0.1:0", *flags]
        command += [word for statement in pipes for word in ("-e", statement)]
        self.log_file = tempfile.NamedTemporaryFile()
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=self.log_file, text=True, **options
        )
        line = select.select([self.process.stdout], [], [], DEADLINE_S)[0] and self.process.stdout.readline()
        ready = re.fullmatch(
            r"ready rpc=127\.0\.0\.1:(\d+) http=127\.0\.0\.1:(\d+)(?: mqtt=127\.0\.0\.1:(\d+))?\n", line or ""
        )
        if not ready:
            self.kill()
            raise AssertionError(self.log())
        self.rpc_port, self.port, self.mqtt_port = map(int, ready.groups("0"))
        self.address = f"127.0.0.1:{self.rpc_port}"
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        try:
            if kind is not None:
                print(self.log())
            elif self.process.returncode is None:
                self.stop()
        finally:
            self.kill()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(DEADLINE_S) == 0 and "Sanitizer" not in self.log(), self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    @contextlib.contextmanager
    def session(self, user="root", password="root", **options):
        """An open session of the official client, with its default settings."""
        session = Session("127.0.0.1", self.rpc_port, user, password, **options)
        session.open()
        try:
            yield session
        finally:
            with contextlib.suppress(Exception):  # the gateway may have been killed
                session.close()

    def sql(self, statement):
        """Runs `shunt sql`, and returns {"rows": [...], "message": "..."}."""
        return json.loads(run("sql", self.address, statement, "--json", *self.login).stdout)

    def refusal(self, statement):
        """What `shunt sql` says of a statement that must be refused."""
        return run("sql", self.address, statement, *self.login, expect=2).stderr

    def pipe(self, name):
        """Its row of SHOW PIPES."""
        (row,) = self.sql(f"SHOW PIPE {name}")["rows"]
        return row

    def count(self, metric, pipe=None):
        """A metric of the gateway or of one pipe, named without its prefix."""
        return self.metrics()[f'shunt_pipe_{metric}{{pipe="{pipe}"}}' if pipe else f"shunt_gateway_{metric}"]

    def drain(self, *pipes):
        """Waits until the pipes have nothing left to deliver."""
        for pipe in pipes:
            eventually(lambda pipe=pipe: self.count("backlog_bytes", pipe), 0)

    def rows(self, name):
        """The rows in the file of a pipe that file_pipe() made, once it has drained."""
        self.drain(name)
        return read_rows(self.data / "files" / f"{name}.jsonl")

    def peak_memory(self):
        status = pathlib.Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def attributes(pairs):
    return "(" + ", ".join("'{}'='{}'".format(key, str(value).replace("'", "''")) for key, value in pairs.items()) + ")"


def create_pipe(name, sink, source=None, processor=None):
    clauses = {"SOURCE": source, "PROCESSOR": processor, "SINK": sink}
    return f"CREATE PIPE {name}" + "".join(
        f" WITH {word} {attributes(pairs)}" for word, pairs in clauses.items() if pairs
    )


def file_pipe(name, source=None, processor=None, **sink):
    """The statement for a pipe into files/NAME.jsonl."""
    return create_pipe(name, {"sink": "file-sink", "sink.path": f"{name}.jsonl", **sink}, source, processor)


def read_rows(path):
    """Fails on half a line."""
    text = pathlib.Path(path).read_text()
    assert text == "" or text.endswith("\n")
    return [json.loads(line) for line in text.split("\n")[:-1]]


def points(rows):
    """{(device, time, measurement): value}, where a later row wins."""
    return {(row["device"], row["time"], name): value for row in rows for name, value in row["values"].items()}


def series(rows, device, name="s0"):
    """The times of one series, in the order in which they arrived."""
    return [row["time"] for row in rows if row["device"] == device and name in row["values"]]


def disk_use(data):
    """Of all that the disk limit covers, in allocated blocks."""
    total = 0
    for path in [
        *data.glob("journal/*"),
        *data.glob("rejects/*/*"),
        *data.glob("mqtt-rejects/*"),
        data / "reserve",
        *data.glob("state.*"),
    ]:
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total
