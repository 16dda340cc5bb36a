"""MQTT clients: paho, Mosquitto's, and one by hand for loads and for packets that those would not send."""

import contextlib
import json
import queue
import socket
import struct
import subprocess

import paho.mqtt.client as paho
from observer import DEADLINE_S

MQTT = ("--mqtt", "127.0.0.1:0")
CONNECT, CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP, SUBSCRIBE = range(1, 9)
PINGREQ, PINGRESP, DISCONNECT = 12, 13, 14
VERSIONS = {3: "mqttv31", 4: "mqttv311", 5: "mqttv5"}


def row(device, time, value=None):
    """A `json` payload with the one measurement s0, whose value is by default its time."""
    values = [time if value is None else value]
    return json.dumps({"device": device, "timestamp": time, "measurements": ["s0"], "values": values})


def encoded(value):
    return value.encode() if isinstance(value, str) else value


def text(value):
    return struct.pack(">H", len(encoded(value))) + encoded(value)


def packet(kind, body=b"", flags=0):
    head, left = [kind << 4 | flags], len(body)
    while left > 127:
        head, left = [*head, left & 127 | 128], left >> 7
    return bytes([*head, left]) + body


def connect(level=4, user="root", password="root", client="sensor", keep_alive=0, properties=b""):
    body = text("MQTT") + struct.pack(">BBH", level, 0xC2, keep_alive)
    body += bytes([len(properties)]) + properties if level == 5 else b""
    return packet(CONNECT, body + text(client) + text(user) + text(password))


def publish(payload, number=1, qos=1, topic="t", level=4):
    body = text(topic) + (struct.pack(">H", number) if qos else b"") + (b"\0" if level == 5 else b"")
    return packet(PUBLISH, body + encoded(payload), qos << 1)


def acknowledgement(number, kind=PUBACK):
    return kind, struct.pack(">H", number)


class Connection(contextlib.AbstractContextManager):
    def __init__(self, port, level=4, logs_in=True, tls=None, **login):
        self.socket = socket.create_connection(("127.0.0.1", port), DEADLINE_S)
        self.socket = tls.wrap_socket(self.socket, server_hostname="127.0.0.1") if tls else self.socket
        self.send = self.socket.sendall
        if logs_in:
            kind, body = self.ask(connect(level, **login))
            assert (kind, body[:2]) == (CONNACK, b"\0\0")

    def __exit__(self, *_):
        self.socket.close()

    def take(self, count):
        data = b""
        while len(data) < count:
            if not (more := self.socket.recv(count - len(data))):
                raise ConnectionError("closed")
            data += more
        return data

    def receive(self):
        """The type and the body of the next packet."""
        first, digit = self.take(2)
        size, shift = digit & 127, 7
        while digit > 127:
            (digit,) = self.take(1)
            size, shift = size | (digit & 127) << shift, shift + 7
        return first >> 4, self.take(size)

    def ask(self, sent):
        self.send(sent)
        return self.receive()

    def is_closed(self):
        """Waits for the next byte, or for the end."""
        try:
            return self.socket.recv(1) == b""
        except ConnectionError:
            return True


class Paho(contextlib.AbstractContextManager):
    """Its callbacks put their reason codes and properties into `events`. `login` is the first of those."""

    def __init__(self, port, level=4, user="root", password="root", client="sensor", ca_file=None, keep_alive=60):
        self.events = queue.Queue()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, client, protocol=level, reconnect_on_failure=False)
        self.client.on_connect = self.client.on_publish = self.client.on_subscribe = self.note
        self.client.on_disconnect = self.note
        self.client.username_pw_set(user, password)
        if ca_file:
            self.client.tls_set(str(ca_file))
        self.client.connect("127.0.0.1", port, keep_alive)
        self.client.loop_start()
        self.login = self.next()

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def note(self, *arguments):
        self.events.put(arguments[-2:])

    def next(self):
        return self.events.get(timeout=DEADLINE_S)

    def publish(self, payload, qos=1, topic="t"):
        """Waits for the acknowledgement, and returns its reason code and its reason string."""
        self.client.publish(topic, payload, qos)
        code, properties = self.next()
        return code.value, getattr(properties, "ReasonString", "")


def mosquitto_command(port, *flags, level=4, qos=1, topic="t"):
    command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", port, "-u", "root", "-P", "root", "-V", VERSIONS[level]]
    return [str(word) for word in (*command, "-q", qos, "-t", topic, *flags)]


def mosquitto_pub(port, payloads, *flags, check=True, **options):
    """Sends the payloads over one connection. If there are several, each must be one line."""
    command = mosquitto_command(port, *(["-l"] if len(payloads) > 1 else ["-m", *payloads]), *flags, **options)
    return subprocess.run(
        command, input="\n".join(payloads), capture_output=True, text=True, timeout=DEADLINE_S, check=check
    )
