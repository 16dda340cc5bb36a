"""Cluster directories, histories and the controller's answers, as people save them and as they get damaged."""

import gzip
import json
import shutil

import pytest
import znodes as z
from programs import ROOT, run

REST = ROOT / "tests/cases/clusters/pinot-draining/rest"
T = "t_OFFLINE"
VIEW = f"EXTERNALVIEW/{T}"
QUERY = "SELECT * FROM t WHERE day = 19002"

SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-without-mark": lambda text: text.encode("utf-16-be"),
    "blank-lines": lambda text: ("\n" + text.replace("\n", " \t\n\n")).encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
}
saved_by_people = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


def accented():
    return z.instances() | z.table(T, {"s1": 19001, "sé😀": 19002})


def as_lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def check_reads_whole(source):
    done = run("route", source, QUERY, "--json")
    assert (z.routed(json.loads(done.stdout)), done.stderr) == (["sé😀"], "")


@saved_by_people
def test_a_history(tmp_path, save):
    (tmp_path / "my history.jsonl").write_bytes(save(as_lines([{"note": "ü"}, *z.puts(accented())])))
    check_reads_whole(tmp_path / "my history.jsonl")


@saved_by_people
def test_a_directory(tmp_path, save):
    segments = {path: znode for path, znode in accented().items() if "/SEGMENTS/" in path}
    rest = {path: znode for path, znode in accented().items() if path not in segments}
    z.write_directory(tmp_path, {p: save(json.dumps(r, indent=4, ensure_ascii=False)) for p, r in rest.items()})
    (tmp_path / "PROPERTYSTORE/SEGMENTS").mkdir()
    (tmp_path / f"PROPERTYSTORE/SEGMENTS/{T}.jsonl").write_bytes(save(as_lines(segments.values())))
    check_reads_whole(tmp_path)


@pytest.mark.parametrize("ending", ["", ".json", ".gz", ".json.gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_gzip_is_known_by_content_and_litter_is_ignored(tmp_path, ending, pack):
    z.write_directory(tmp_path, accented())
    data = (tmp_path / f"{VIEW}.json").read_bytes()
    (tmp_path / f"{VIEW}.json").unlink()
    (tmp_path / f"{VIEW}{ending}").write_bytes(pack(data))
    for litter in (".DS_Store", f"._{T}.json", f"{T}.json~", f"{T}.json.bak", "Thumbs.db", "README.md"):
        for folder in ("EXTERNALVIEW", "CONFIGS/PARTICIPANT", "PROPERTYSTORE/CONFIGS/TABLE"):
            (tmp_path / folder / litter).write_bytes(b"\0\1")
    check_reads_whole(tmp_path)


def test_two_files_for_one_znode_are_refused(tmp_path):
    z.write_directory(tmp_path, z.small())
    shutil.copy(tmp_path / f"{VIEW}.json", tmp_path / f"{VIEW}.gz")
    assert f"{T}.gz and {T}.json stand for the same znode" in run("status", tmp_path, expect=2).stderr


@pytest.mark.parametrize("folder", ["EXTERNALVIEW", "CONFIGS/PARTICIPANT", "PROPERTYSTORE/CONFIGS/TABLE"])
def test_a_folder_that_was_left_out_is_named(tmp_path, folder):
    shutil.rmtree(z.write_directory(tmp_path, z.small()) / folder)
    assert f"{folder} is missing, so no " in run("status", tmp_path).stderr


WHOLE = z.encode(z.small()[VIEW])
DAMAGED = {
    "empty": b"",
    "cut": WHOLE[:-30],
    "cut-gzip": gzip.compress(WHOLE)[:-4],
    "wrong-checksum": gzip.compress(WHOLE)[:-8] + bytes(8),
    "deep": b'{"x":' + b"[" * 100_000,
    "web-page": b"<html>502 Bad Gateway</html>",
    "bomb": gzip.compress(b'{"id":"' + b"x" * 2**20) + gzip.compress(b"x" * 2**24) * 1000,
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_znode_makes_only_its_table_stale(tmp_path, damage):
    (tmp_path / "blob").write_bytes(DAMAGED[damage])
    lines = [*z.puts(z.small() | z.table("u_OFFLINE", {"s1": 1})), {"status": T}, {"put": VIEW, "file": "blob"}]
    lines += [{"status": T}, {"status": "u_OFFLINE"}, *z.puts({VIEW: z.small()[VIEW]}), {"status": T}]
    done = run("replay", z.write_history(tmp_path / "history.jsonl", lines))
    before, stale, other, after = map(json.loads, done.stdout.splitlines())
    fault = stale.pop("stale")
    assert fault["path"] == VIEW and fault["cause"] in done.stderr
    assert [problem["kind"] for problem in stale["problems"]] == ["stale"] and not stale["whole"]
    assert before == stale | {"health": "healthy", "whole": True, "problems": []} == after and "stale" not in other


def test_a_bad_line_of_segments_is_named(tmp_path):
    shutil.rmtree(z.write_directory(tmp_path, z.small()) / f"PROPERTYSTORE/SEGMENTS/{T}")
    (tmp_path / f"PROPERTYSTORE/SEGMENTS/{T}.jsonl").write_text(as_lines(z.metadata(T, "s1", 19001).values()) + "{\n")
    done = run("route", tmp_path, QUERY, "--json")
    assert f"{T}.jsonl:2: expected a ZNRecord" in done.stderr and z.routed(json.loads(done.stdout)) == ["s2", "s3"]


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('{"status":"t",}', "at byte 14"),
        ('{"put":"IDEALSTATES/t_OFFLINE","record":{"id":', "the text ends"),
        ("{", "jq -c . makes that of indented JSON"),
        ('[{"at":6}]', "jq -c '.[]' makes that of an array"),
        ("// a comment", "expected one JSON object on each line"),
        ('{"at":4}', "goes back, from 5 to 4"),
        ('{"at":"2026-01-01"}', "whole number"),
        ('{"at":99999999999999999999}', "whole number"),
        ('{"route":7}', "must be a string"),
        ('{"route":"SELECT 1","status":"t"}', "need a line each"),
        ('{"put":"IDEALSTATES/t_OFFLINE"}', 'needs either "record" or "file"'),
        ('{"put":"IDEALSTATES/t_OFFLINE","file":"gone.gz"}', "gone.gz: No such file"),
        ('{"delete":"/Pinot/IDEALSTATES/t_OFFLINE"}', "expected a path below the cluster"),
    ],
)
def test_a_bad_line_stops_a_replay_after_the_answers_before_it(line, says):
    done = run("replay", "-", input=f'{{"at":5,"status":"t"}}\n\n{line}\n{{"status":"t"}}\n', expect=2)
    assert done.stdout.count("\n") == 1 and done.stderr.startswith("shunt: /dev/stdin:3: ") and says in done.stderr


def test_an_empty_history_is_refused():
    assert "the history is empty" in run("replay", "-", input="\n", expect=2).stderr


def pair(ideal=REST / "clicks.idealstate.json", view=REST / "clicks.externalview.json"):
    return "status", "--idealstate", ideal, "--externalview", view


def test_the_controllers_answers_say_what_was_assumed():
    answer = json.loads(run(*pair(), "--json").stdout)
    gauges = [(t["table"], t["segments"], t["percentOfReplicas"], t["unavailableSegments"]) for t in answer["tables"]]
    assert gauges == [("clicks_OFFLINE", 5, 50, 0), ("clicks_REALTIME", 6, 50, 0)]
    done = run(*pair(), "mine", "--check")
    assert "mine_REALTIME" in done.stdout and done.stderr == ""
    assert len(answer["assumed"]) == 3 and all(line in done.stdout for line in answer["assumed"])


@saved_by_people
def test_the_controllers_answers(tmp_path, save):
    for file in REST.glob("clicks.*"):
        (tmp_path / file.name).write_bytes(save(json.dumps(json.loads(file.read_text()), indent=2, sort_keys=True)))
    files = (tmp_path / "clicks.idealstate.json", tmp_path / "clicks.externalview.json")
    assert run(*pair(*files)).stdout == run(*pair()).stdout


def test_a_table_that_no_server_has_loaded(tmp_path):
    (tmp_path / "view").write_text('{"OFFLINE":null,"REALTIME":null}')
    assert "11 unavailable segments" in run(*pair(view=tmp_path / "view"), "--check", expect=1).stderr


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "the text ends"),
        (b'{"OFFLINE":{"clicks_0":{"Server', "the text ends"),
        (b'{"code":404,"error":"Table not found"}', "the controller answered with an error: Table not found"),
        (b"HTTP/1.1 200 OK\r\n\r\n{}", "found HTTP headers"),
        (b"<!DOCTYPE html>", "found a web page"),
        (gzip.compress(b"{}"), "found gzip"),
        (WHOLE, "expected the answer to GET /tables/TABLE/externalview"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_the_controllers_answer_is_named(tmp_path, content, says):
    (tmp_path / "view").write_bytes(content)
    stderr = run(*pair(view=tmp_path / "view"), expect=2).stderr
    assert stderr.startswith(f"shunt: {tmp_path / 'view'}: ") and says in stderr


def test_a_doubtful_pair_gets_a_warning(tmp_path):
    assert "are they of one table?" in run(*pair(view=REST / "accounts.externalview.json")).stderr
    assert "swapped?" in run(*pair(REST / "accounts.externalview.json", REST / "accounts.idealstate.json")).stderr
    (tmp_path / "view").write_text((REST / "clicks.externalview.json").read_text().replace("ONLINE", "Online"))
    (warning,) = run(*pair(view=tmp_path / "view")).stderr.splitlines()
    assert "'Online' is not a state" in warning
