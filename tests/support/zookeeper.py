"""A real ZooKeeper server from Debian's package, on loopback and at its default jute.maxbuffer."""

import contextlib
import logging
import select
import socket
import subprocess
import threading
import time

from kazoo.client import KazooClient
from ports import free_port
from znodes import encode

CLASS_PATH = "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar"
START_S = 120
TRANSACTION_BYTES = 200_000

logging.getLogger("kazoo").setLevel(logging.CRITICAL)


class ZooKeeper:
    def __init__(self, directory, java_options=("-Xmx512m", "-XX:TieredStopAtLevel=1"), class_path=CLASS_PATH, **more):
        """`more` are lines of zoo.cfg."""
        self.class_path = class_path
        self.directory, self.java_options, self.port = directory, java_options, free_port()
        self.data, self.log = directory / "data", directory / "zookeeper.log"
        self.address = f"127.0.0.1:{self.port}"
        self.process = self.client = None
        settings = {
            "dataDir": self.data,
            "clientPortAddress": "127.0.0.1",
            "clientPort": self.port,
            "tickTime": 250,
            "maxSessionTimeout": 120000,
            "admin.enableServer": "false",
            "forceSync": "no",
            "preAllocSize": 1024,
            "4lw.commands.whitelist": "mntr",
            **more,
        }
        (directory / "zoo.cfg").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

    def start(self):
        self.launch()
        self.connect()

    def launch(self):
        command = ["java", *self.java_options, "-XX:+UseSerialGC", "-cp", self.class_path]
        with open(self.log, "a") as log:
            self.process = subprocess.Popen(
                [*command, "org.apache.zookeeper.server.quorum.QuorumPeerMain", self.directory / "zoo.cfg"],
                stdout=log,
                stderr=log,
            )

    def connect(self, **options):
        deadline = time.monotonic() + START_S
        while not self.monitor():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()[-2000:]
            time.sleep(0.05)
        self.client = KazooClient(self.address, timeout=START_S, **options)
        self.client.start(START_S)

    def stop(self):
        if self.client:
            self.client.stop()
            self.client.close()
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = self.client = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def monitor(self):
        """The server's own figures; empty while it does not serve."""
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 2) as connection:
            connection.sendall(b"mntr")
            with connection.makefile() as lines:
                return dict(line.rstrip("\n").split("\t") for line in lines if line.count("\t") == 1)
        return {}

    def cluster(self, root, znodes):
        return Cluster(self, root, znodes)


class Cluster:
    def __init__(self, server, root, znodes):
        self.server, self.root, self.url = server, root, f"zk://{server.address}{root}"
        folders = {"IDEALSTATES", "EXTERNALVIEW", "CONFIGS/PARTICIPANT", *(path.rpartition("/")[0] for path in znodes)}
        for folder in folders:
            server.client.ensure_path(f"{root}/{folder}")
        transaction, size = server.client.transaction(), 0
        for index, (path, znode) in enumerate(znodes.items(), 1):
            data = encode(znode)
            transaction.create(f"{root}/{path}", data)
            size += len(path) + len(data) + 100
            if size > TRANSACTION_BYTES or index == len(znodes):
                assert all(isinstance(result, str) for result in transaction.commit())
                transaction, size = server.client.transaction(), 0

    def put(self, znodes):
        for path, znode in znodes.items():
            if self.server.client.exists(f"{self.root}/{path}"):
                self.server.client.set(f"{self.root}/{path}", encode(znode))
            else:
                self.server.client.create(f"{self.root}/{path}", encode(znode), makepath=True)

    def delete(self, paths):
        for path in paths:
            self.server.client.delete(f"{self.root}/{path}", recursive=True)


class Relay:
    """Stands between one client and the server. While `open` is false it passes nothing, as a broken network does."""

    def __init__(self, server):
        self.server, self.open, self.ended, self.accepted = server, True, False, 0
        self.passed = bytearray()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.thread = threading.Thread(target=self.run)

    def run(self):
        partners = {}
        while not self.ended:
            for source in select.select([self.listener, *partners], [], [], 0.05)[0]:
                if source is self.listener:
                    near, far = source.accept()[0], socket.create_connection(("127.0.0.1", self.server.port))
                    self.accepted += 1
                    partners |= {near: far, far: near}
                elif source in partners and not self.forward(source, partners[source]):
                    partners.pop(partners[source]).close()
                    partners.pop(source).close()
        for end in (self.listener, *partners):
            end.close()

    def forward(self, source, target):
        with contextlib.suppress(OSError):
            data = source.recv(1 << 16)
            if self.open:
                target.sendall(data)
                self.passed += data
            return bool(data)
        return False

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.ended = True
        self.thread.join()
