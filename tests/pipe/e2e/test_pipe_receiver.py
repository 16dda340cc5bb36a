"""What the gateway says to an IoTDB's pipe. tests/pipe/peers has a real one."""

import pytest
import wire
from gateway import Gateway, file_pipe, series
from transfer import FILE_PIECE, Sender, batch, compressed, handshake, tablet


@pytest.fixture
def gateway(tmp_path):
    with Gateway(tmp_path, pipes=[file_pipe("p")]) as started:
        yield started


def test_tablets_of_both_models_are_taken_alone_in_batches_and_compressed(gateway):
    with Sender(gateway.rpc_port, shakes_hands=False) as sender:
        for sent in (
            compressed(*handshake()),
            tablet("root.edge.d", [0, 1]),
            batch(tablet("root.edge.d", [2]), tablet("Pumps", [7], "plant"), tablet("root.edge.d", [])),
            batch(),
            compressed(*batch(tablet("root.edge.d", [3])), times=3),
        ):
            assert sender.transfer(*sent) == 200, sender.message
    rows = gateway.rows("p")
    assert series([row for row in rows if "device" in row], "root.edge.d") == [0, 1, 2, 3]
    (row,) = (row for row in rows if "table" in row)
    assert (row["database"], row["table"], row["tags"], row["values"]) == ("plant", "pumps", {"id": "d"}, {"s0": 7})


def test_a_handshake_is_a_login(gateway):
    for sent, code, says in [
        (handshake(password="wrong"), 801, "wrong user name or password"),
        (handshake(precision="ns"), 1802, "the sender's timestamp precision is ns, and the gateway's is ms"),
        (compressed(*tablet("root.edge.d", range(1000, 1300))), 802, "shake hands first"),
    ]:
        with Sender(gateway.rpc_port, shakes_hands=False) as sender:
            assert sender.transfer(*sent) == code and says in sender.message
            assert sender.transfer(*tablet("root.edge.d", [0])) == sender.call(wire.tablet("root.edge.d", 0, 1)) == 802


def test_what_cannot_be_taken_is_refused_whole_and_says_what_to_change(gateway):
    good = tablet("root.edge.d", [0])
    with Sender(gateway.rpc_port) as sender:
        for sent, says in [
            ((FILE_PIECE, bytes(5 << 20)), "'format'='tablet'"),
            ((100, b""), "'inclusion'='data.insert'"),
            ((12, b""), "'realtime.mode'='file'"),
            (batch(good, tablet("root.edge.a b", [0])), "a b"),
            (batch(good, tablet("root.edge.d", [2**62])), "out of range"),
            ((good[0], good[1] + b"\0"), "malformed"),
            *(((good[0], good[1][:size]), "malformed") for size in range(len(good[1]))),
        ]:
            assert sender.transfer(*sent) != 200 and says in sender.message, sender.message
    assert gateway.rows("p") == [] and "'format'='tablet'" in gateway.log()
