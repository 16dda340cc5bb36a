"""The Pinot plug-in's jar, and its classes in one JVM over a real ZooKeeper. See plugin/README.md."""

import json
import re
import subprocess
import zipfile

import programs
import pytest
import routing_answers

JAR = programs.ROOT / "build/shunt-pinot.jar"
RUN = programs.ROOT / "tests/peers/plugin/run"
CASES = programs.ROOT / "tests/cases/routing"
NAMES = sorted(path.name for path in CASES.iterdir() if path.is_dir())


def run(*arguments):
    done = subprocess.run([RUN, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=1500)
    assert done.returncode == 0, done.stderr[-5000:]
    # The JVM writes what -Xcheck:jni finds to stdout, and that includes a changed signal handler.
    assert not re.search("warning|JNI", done.stdout, re.IGNORECASE), done.stdout[:5000]
    return done


def test_the_native_library_needs_only_what_pinots_images_have(tmp_path):
    with zipfile.ZipFile(JAR) as jar:
        libraries = [jar.extract(name, tmp_path) for name in jar.namelist() if ".so" in name]
        class_versions = {jar.read(name)[7] for name in jar.namelist() if name.endswith(".class")}
    assert class_versions == {55}  # Java 11
    headers = subprocess.check_output(["objdump", "-pT", *libraries], text=True)
    carried = {path.rsplit("/", 1)[1] for path in libraries}
    needed = {name for name in re.findall(r"NEEDED\s+(\S+)", headers) if not name.startswith("ld-linux")}
    assert needed - carried == {"libc.so.6", "libm.so.6"}
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 26

    (ours,) = (path for path in libraries if path.endswith("libshunt-pinot.so"))
    symbols = re.findall(r"(\w) (\w+)\S*$", subprocess.check_output(["nm", "-D", ours], text=True), re.MULTILINE)
    assert [name for kind, name in symbols if kind not in "UwA"] == ["JNI_OnLoad"]
    assert not {name for _, name in symbols} & {"exit", "_exit", "signal", "sigaction"}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    out = tmp_path_factory.mktemp("answers")
    run("replay", out, *(CASES / name for name in NAMES))
    return out


@pytest.mark.parametrize("case", NAMES)
def test_history(case, answers):
    expected = [json.loads(line) for line in routing_answers.split_lines((CASES / case / "expected.jsonl").read_text())]
    if case == "quirk-date-trunc-months":
        # The broker rewrites this filter wrongly before it asks for a route, and the servers get the same one.
        expected = [line["pinot"] for line in expected]
    given = (answers / case).read_text("utf-8")
    routing_answers.check_answers(CASES / case / "history.jsonl", "\n".join(map(json.dumps, expected)), given)

    for wanted, line in zip(expected, routing_answers.split_lines(given), strict=True):
        for name, table in json.loads(line).get("tables", {}).items():
            assert table["byShunt"]
            if not case.startswith("quirk-"):
                may_differ = {"getSegments"} if "mustKeep" in wanted["tables"][name] else set()
                assert set(table["unlikeStock"]) <= may_differ, line


@pytest.mark.parametrize("command", ["units", "scenarios"])
def test_each_passes(command):
    done = run(command)
    outcomes = [line.split()[0] for line in done.stdout.splitlines()]
    assert len(outcomes) >= 16 and set(outcomes) == {"passed"}, done.stdout + done.stderr[-10000:]


def test_native_memory_is_level_after_many_rebuilds_under_queries():
    lines = [line.split() for line in run("soak", 10_000).stdout.splitlines()]
    in_use = [int(number) for kind, number in lines if kind == "native"]
    assert min(int(number) for kind, number in lines if kind == "queries") >= 100
    # The JVM's own use of malloc comes in bursts, so compare low points: 200 bytes lost in each rebuild would show.
    fifth = len(in_use) // 5
    assert min(in_use[-fifth:]) - min(in_use[fifth : 2 * fifth]) < 1_000_000, in_use
