"""The guard's limits."""

import json

import guarding as g
import znodes as z
from edges import edge, shunt
from observer import serve
from programs import SHUNT_RELEASE


def reserve(tmp_path, *calls):
    """Makes the calls of a guard whose servers hold nothing, and returns the last one's complaint."""
    names = [name for call in calls for name in call["servers"]]
    history = z.write_history(tmp_path / "cluster.jsonl", z.puts(z.instances(names)))
    with serve(history, "--guard", tmp_path / "state", program=SHUNT_RELEASE) as daemon:
        return [daemon.ask("/api/v1/reservations", "POST", json.dumps(call)) for call in calls][-1].json.get(
            "error", ""
        )


@edge("Reservations", "the limit is")
def test_reservations(n, tmp_path):
    names = [f"Server_{number}_1" for number in range(n)]
    return reserve(tmp_path, {"servers": names[1:], "holder": "ann"}, {"servers": names[:1], "holder": "bob"})


@edge("The name of a holder or a pod; a pod's namespace, UID or address", "longer than the limit")
def test_names(n, tmp_path):
    return reserve(tmp_path, {"servers": ["Server_a_1"], "holder": "h" * n})


@edge("Their stored form", "larger than the limit")
def test_stored_form(n, tmp_path):
    state = tmp_path / "state"
    state.write_text('{"version":1,"reservations":[]}'.ljust(n))
    source = z.write_directory(tmp_path / "cluster", g.znodes())
    try:
        with serve(source, "--guard", state, program=SHUNT_RELEASE) as daemon:
            return g.admit(daemon, "pinot-server-0")
    except AssertionError:
        return shunt("serve", source, "--guard", state, "--listen", "127.0.0.1:0").stderr
