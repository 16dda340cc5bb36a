"""A real Prometheus and promtool: the system's, or those that tools/install-packages unpacked."""

import contextlib
import http.client
import json
import os
import shutil
import subprocess
import urllib.parse

from ports import free_port
from programs import ROOT


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:{ROOT}/build/packages/usr/bin")
    assert path, f"{name} is missing; `make test` gets it"
    return path


def promtool(*arguments, input=None):
    return subprocess.run([program("promtool"), *arguments], input=input, capture_output=True, text=True)


@contextlib.contextmanager
def running(config_file):
    """Yields a function that gives the result of a query, or None while Prometheus is starting."""
    port = free_port()

    def query(expression):
        with contextlib.suppress(OSError), contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
            client.request("GET", "/api/v1/query?query=" + urllib.parse.quote(expression))
            reply = client.getresponse()
            body = reply.read()
            assert reply.status in (200, 503), body
            return json.loads(body)["data"]["result"] if reply.status == 200 else None

    command = [program("prometheus"), f"--config.file={config_file}", f"--web.listen-address=127.0.0.1:{port}"]
    with subprocess.Popen([*command, f"--storage.tsdb.path={config_file.parent / 'tsdb'}"]) as process:
        try:
            yield query
        finally:
            process.kill()
