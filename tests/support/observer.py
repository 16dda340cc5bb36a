"""A running `shunt serve`, and waiting for it."""

import contextlib
import dataclasses
import http.client
import json
import select
import subprocess
import tempfile
import time

from programs import SHUNT

DEADLINE_S = 120


def eventually(get, expected):
    """Waits until get() returns the expected value."""
    deadline = time.monotonic() + DEADLINE_S
    while (got := get()) != expected:
        assert time.monotonic() < deadline, f"after {DEADLINE_S} s, still {str(got)[:2000]} and not {expected}"
        time.sleep(0.02)


@dataclasses.dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Daemon:
    def __init__(self, process, log_file, tls):
        self.process, self.log_file, self.tls, self.crashed = process, log_file, tls, False
        ready = select.select([process.stdout], [], [], DEADLINE_S)[0] and process.stdout.readline()
        assert ready and ready.startswith("ready http=127.0.0.1:"), self.log()
        self.port = int(ready.rpartition(":")[2])
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=DEADLINE_S, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE_S)

    def ask(self, path, method="GET", body=None, **headers):
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def metrics(self):
        """Maps each series, with its labels, to its value."""
        samples = (line.rpartition(" ") for line in self.ask("/metrics").text.split("\n") if line and line[0] != "#")
        return {series: float(value) for series, _, value in samples}

    def crash(self):
        self.process.kill()
        self.process.wait()
        self.crashed = True

    def log(self):
        with open(self.log_file.name, errors="replace") as log:
            return log.read()


def serve(source, *flags, **options):
    return start("serve", source, *flags, **options)


@contextlib.contextmanager
def start(*arguments, program=SHUNT, tls=None, **options):
    """Runs a daemon, then checks that SIGTERM ends it cleanly. `tls` is the client's ssl.SSLContext."""
    command = [program, *arguments, "--listen", "127.0.0.1:0"]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=log, text=True, **options) as process,
    ):
        try:
            daemon = Daemon(process, log, tls)
            yield daemon
            process.terminate()
            assert (daemon.crashed or process.wait(DEADLINE_S) == 0) and "Sanitizer" not in daemon.log(), daemon.log()
        finally:
            process.kill()
