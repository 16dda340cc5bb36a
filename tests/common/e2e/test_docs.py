"""The manual is true: its commands run and print what it shows, and its links lead somewhere."""

import os
import re
import shlex
import signal
import subprocess

import pytest
import znodes as z
from observer import DEADLINE_S
from ports import free_port
from programs import ROOT, SHUNT_RELEASE, run
from zookeeper import ZooKeeper

PAGES = sorted(path for pattern in ("*.md", "docs/**/*.md", "deploy/*.md") for path in ROOT.glob(pattern))
WORDS = r"""(?:'[^']*'|"[^"]*"|\\\n|[^\n'"&|<>#])*"""  # the rest of a simple command
LIVE = "zk://zk1:2181/PinotCluster"

# Stands in for the reader. Daemons get free ports and a terminal of their own, and what is not shunt's is only echoed.
PRELUDE = """
set -euo pipefail
trap 'kill $(jobs -p) 2>&- || :; wait' EXIT
make() { command make -C "$ROOT" --dry-run "$@" >/dev/null; }
kubectl() { echo "kubectl $*"; }
shunt() {
    case $1 in
    pipe) [[ $* == *--listen* ]] || set -- "$@" --listen "127.0.0.1:$PORT_6667" --http "127.0.0.1:$PORT_18080" ;;
    serve) set -- "$@" --listen "127.0.0.1:$PORT_8099" ;;
    *) command shunt "$@"; return ;;
    esac
    mkfifo "ready-$1-$#"
    command shunt "$@" >"ready-$1-$#" 2>"log-$1-$#" &
    grep -m 1 ready <"ready-$1-$#"
}
"""


def blocks(page):
    """(language, text) of each block of code."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)


def sessions(page):
    """(commands, what they must print or None). In a `console` block, commands follow "$ " and "..." is any lines."""
    for language, text in blocks(page):
        if language == "sh":
            yield text, None
        elif language == "console":
            yield from re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", text, re.M)


def saved(name):
    return z.read_directory(ROOT / "tests/cases/clusters" / name)


def three_replica_groups():
    servers = [f"Server_pinot-{i}_8098" for i in range(6)]
    halves = {f"s{half}": dict.fromkeys(servers[half::2], "ONLINE") for half in (0, 1)}
    views = {f"{folder}/t_OFFLINE": z.record("t_OFFLINE", maps=halves) for folder in ("IDEALSTATES", "EXTERNALVIEW")}
    return z.instances(servers) | z.table("t_OFFLINE", dict.fromkeys(halves, 19000)) | views


# The cluster that each page speaks of, and what it takes for granted.
TASKS = {
    "README.md": (lambda: saved("pinot-healthy"), ""),
    "docs/routing/start.md": (lambda: saved("pinot-healthy"), ""),
    "docs/routing/doctor.md": (z.small, ""),
    "docs/routing/query-pruning.md": (lambda: saved("pinot-healthy"), ""),
    "docs/routing/unavailable-segments.md": (lambda: saved("pinot-draining"), ""),
    "docs/routing/safe-restart.md": (three_replica_groups, "ln -s /bin/echo restart-servers"),
    "docs/pipe/start.md": (z.small, ""),
    "docs/pipe/rest.md": (z.small, "shunt pipe --data data"),
}


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory):
    with ZooKeeper(tmp_path_factory.mktemp("zookeeper")) as server:
        yield server


def play(script, directory, variables):
    """Runs the script to its end, and then stops the daemons that it left."""
    env = {**os.environ, "PATH": f"{SHUNT_RELEASE.parent}:{os.environ['PATH']}", "ROOT": str(ROOT), **variables}
    with open(directory / "transcript", "w+") as transcript:
        options = {"stdin": subprocess.DEVNULL, "stdout": transcript, "stderr": transcript, "start_new_session": True}
        with subprocess.Popen(["bash", "-c", PRELUDE + script], cwd=directory, env=env, **options) as shell:
            try:
                shell.wait(DEADLINE_S)
            except subprocess.TimeoutExpired:
                os.killpg(shell.pid, signal.SIGKILL)
        transcript.seek(0)
        assert shell.returncode == 0, transcript.read()


@pytest.mark.parametrize("name", TASKS)
def test_a_page_s_commands_run_and_print_what_it_shows(zookeeper, tmp_path, name):
    znodes, script = TASKS[name]
    url = zookeeper.cluster(f"/{tmp_path.name}", znodes()).url
    ports = {default: str(free_port()) for default in ("6667", "6668", "18080", "18081", "8099")}

    def localise(text):
        text = re.sub(rf"\b({'|'.join(ports)})\b", lambda found: ports[found[0]], text)
        return text.replace(LIVE, url).replace("build/shunt ", "shunt ")

    shown = list(sessions(ROOT / name))
    assert shown
    for number, (commands, _) in enumerate(shown):
        # The last command of a chain with && does not stop the shell when an earlier one fails.
        script += f"\n{{\n{localise(commands)}test $? -eq 0\n}} >output-{number}"
    assert set(re.findall(r"\w+://([^/:\s]+)", script)) <= {"127.0.0.1"}
    for folder in ("tests", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    play(script, tmp_path, {f"PORT_{default}": port for default, port in ports.items()})

    for number, (commands, output) in enumerate(shown):
        printed = (tmp_path / f"output-{number}").read_text()
        if output is not None:
            pattern = re.sub(r"(?m)^\.\.\.\n", "\0", localise(output))
            assert re.fullmatch(".*".join(map(re.escape, pattern.split("\0"))), printed, re.S), commands + printed


def test_every_page_uses_only_commands_and_flags_that_exist():
    lines = []
    for page in PAGES:
        for language, text in blocks(page):
            prompt = r"\$ " if re.search(r"^\$ ", text, re.M) else ""
            if language in ("", "sh", "console"):
                lines += re.findall(rf"^ *{prompt}(?:build/)?shunt ({WORDS})", text, re.M)
    assert len(lines) > 10
    for line in lines:
        words = shlex.split(line.replace("\\\n", " "))
        # The parser checks each flag up to --help, and then runs nothing.
        assert run(*words, "--help", program=SHUNT_RELEASE).stdout.startswith(("usage: shunt", "shunt "))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []
