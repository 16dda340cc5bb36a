"""A real IoTDB, as tests/peers/iotdb runs it."""

import contextlib
import os
import random
import signal
import socket
import subprocess

from iotdb.Session import Session
from programs import ROOT

FOLDER = ROOT / "tests/peers/iotdb"
PORTS = 7
NEWEST, OLDEST = "2.0.12", "2.0.1-beta"


def class_path(profile):
    return subprocess.run(
        [FOLDER / "iotdb", "--classpath", profile], check=True, stdout=subprocess.PIPE, text=True
    ).stdout.strip()


def free_ports():
    """The first of a run, below those that the kernel hands out."""
    while True:
        first = random.SystemRandom().randrange(20000, 32000)
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            for port in range(first, first + PORTS):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


class Node(contextlib.AbstractContextManager):
    def __init__(self, folder, *settings, version=NEWEST):
        self.folder, self.settings, self.version, self.port = folder, settings, version, free_ports()
        self.address = f"127.0.0.1:{self.port}"
        self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = [FOLDER / "iotdb", self.folder, str(self.port), *self.settings]
        environment = os.environ | {"IOTDB_VERSION": self.version}
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        assert self.process.stdout.readline() == f"ready rpc={self.address}\n"

    def kill(self):
        """Ends both of its processes with SIGKILL."""
        for name in ("datanode", "confignode") if self.process.poll() is None else ():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int((self.folder / f"{name}.pid").read_text()), signal.SIGKILL)
        self.process.communicate()

    @contextlib.contextmanager
    def session(self):
        session = Session("127.0.0.1", self.port, "root", "root", fetch_size=100_000)
        session.open()
        with contextlib.closing(session):
            yield session

    def execute(self, statement):
        with self.session() as session:
            session.execute_non_query_statement(statement)

    def query(self, statement):
        """A pandas data frame."""
        with self.session() as session:
            return session.execute_query_statement(statement).todf()
