"""A real Pinot cluster with the sample tables of tests/peers/pinot-cluster. Tests share one, as the fixture `pinot`."""

import contextlib
import dataclasses
import json
import pathlib
import random
import select
import shutil
import socket
import subprocess
import urllib.request

from programs import ROOT

SCRIPT = ROOT / "tests/peers/pinot-cluster/cluster"
PORTS = 50
START_S = 1500  # the first run fetches Pinot's jars


@dataclasses.dataclass
class Pinot:
    port: int  # the first of its ports
    zk: str  # HOST:PORT/CLUSTER
    controller: str  # HOST:PORT, as are the next two
    broker: str
    control: str
    dir: str

    def node(self, action, name):
        """Does "start", "stop" or "kill" to a node such as "server1", and returns once it is up or gone."""
        subprocess.run([SCRIPT, action, name, "--port", str(self.port)], check=True)

    def server_name(self, number):
        return f"Server_127.0.0.1_{self.port + 10 + number}"

    def send(self, address, path, method="GET", data=None, content_type="application/json"):
        request = urllib.request.Request(f"http://{address}{path}", data, {"Content-Type": content_type}, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
            return response.read()

    def ask(self, address, path, method="GET", body=None):
        text = self.send(address, path, method, None if body is None else json.dumps(body).encode()).decode()
        return json.loads(text) if text.startswith(("{", "[")) else text

    def query(self, sql):
        """The rows, and the messages of the errors."""
        answer = self.ask(self.broker, "/query/sql", "POST", {"sql": sql})
        return answer.get("resultTable", {}).get("rows"), [each["message"] for each in answer["exceptions"]]

    def produce(self, topic, partition, rows):
        file = pathlib.Path(self.dir, "streams", topic, f"{partition}.jsonl")
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(file, "a") as lines:
            lines.write("".join(json.dumps(row) + "\n" for row in rows))

    @contextlib.contextmanager
    def table_like(self, sample, name, replicas, **stream):
        """A new table with the schema and config of a physical sample table. A realtime one reads the topic `name`."""
        raw, _, kind = sample.partition("_")
        config = self.ask(self.controller, f"/tables/{raw}")[kind] | {"tableName": name}
        config["segmentsConfig"]["replication"] = str(replicas)
        if kind == "REALTIME":
            config["ingestionConfig"]["streamIngestionConfig"]["streamConfigMaps"][0] |= {
                "stream.file.topic.name": name,
                **stream,
            }
        self.ask(
            self.controller, "/schemas", "POST", self.ask(self.controller, f"/schemas/{raw}") | {"schemaName": name}
        )
        self.ask(self.controller, "/tables", "POST", config)
        try:
            yield
        finally:
            self.ask(self.controller, f"/tables/{name}", "DELETE")

    def copy_segment(self, table, segment, to_table):
        """Uploads a segment of one offline table to another."""
        self.upload(to_table, self.send(self.controller, f"/segments/{table}/{segment}"))

    def upload(self, table, archive):
        head = b'--segment-boundary\r\nContent-Disposition: form-data; name="segment"; filename="segment"\r\n\r\n'
        self.send(
            self.controller,
            f"/v2/segments?tableName={table}&tableType=OFFLINE",
            "POST",
            head + archive + b"\r\n--segment-boundary--\r\n",
            "multipart/form-data; boundary=segment-boundary",
        )


def free_ports():
    """The first of a run of free ports, below those that the kernel hands out."""
    while True:
        first = random.randrange(20000, 32000, PORTS)
        with contextlib.suppress(OSError):
            for port in range(first, first + PORTS):
                socket.create_server(("127.0.0.1", port)).close()
            return first


@contextlib.contextmanager
def running(*options):
    port = free_ports()
    with subprocess.Popen([SCRIPT, "up", "--port", str(port), *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            ready = select.select([process.stdout], [], [], START_S)[0] and process.stdout.readline()
            assert ready and ready.startswith("ready "), "the Pinot cluster did not start"
            pinot = Pinot(port, **dict(word.split("=", 1) for word in ready.rstrip("\n").split(" ", 5)[1:]))
            yield pinot
        finally:
            process.terminate()
    for part in pathlib.Path(pinot.dir).iterdir():
        if part.is_dir():  # the logs stay
            shutil.rmtree(part)
