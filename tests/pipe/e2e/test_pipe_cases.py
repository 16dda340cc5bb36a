"""Every recorded conversation in tests/cases/pipe gives the rows that IoTDB made of it."""

import pipe_cases
import pytest
from gateway import Gateway, file_pipe
from programs import ROOT

CASES = ROOT / "tests/cases/pipe"


@pytest.mark.parametrize("name", sorted(path.name for path in CASES.iterdir() if path.is_dir()))
def test_case(name, tmp_path):
    case = pipe_cases.Case(CASES / name)
    with Gateway(tmp_path, pipes=[file_pipe("p", case.spec["source"], case.spec["processor"])]) as gateway:
        pipe_cases.replay(case, ("127.0.0.1", gateway.rpc_port))
        gateway.drain("p")
        assert pipe_cases.first_difference(case, (tmp_path / "files/p.jsonl").read_bytes()) is None
