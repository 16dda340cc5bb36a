"""The settings file."""

import socket

import pytest
from gateway import Gateway
from programs import run

SETTINGS = """\
# A gateway for the line 2 plant
disk-limit = 1.5 GiB   # a quarter of the card
when-full="drop-oldest"

files = out
user = 'operator'
password-file = secret
execute = CREATE PIPE p WITH SOURCE ('path'='root.a.d#1.*') \\
    # this goes to a file
    WITH SINK ('sink'='file-sink', 'sink.path'='p.jsonl')
execute = STOP PIPE p
"""


@pytest.mark.parametrize(
    ("encoding", "newline", "blank"),
    [
        ("utf-8", "\n", " "),
        ("utf-8-sig", "\r\n", " "),
        ("utf-16", "\r\n", " "),
        ("utf-8", "\r", " "),
        ("utf-8", "\n", "\xa0"),
    ],
)
def test_a_file_holds_what_the_flags_can_however_it_was_saved(tmp_path, encoding, newline, blank):
    (tmp_path / "pipe.conf").write_text(SETTINGS.replace(" ", blank), encoding=encoding, newline=newline)
    (tmp_path / "secret").write_text("word\n")
    login = ["--user", "operator", "--password-file", tmp_path / "secret"]
    with Gateway(tmp_path / "data", "--settings", tmp_path / "pipe.conf", login=login) as gateway:
        assert gateway.count("disk_limit_bytes") == 1.5 * 2**30
        row = gateway.pipe("p")
        assert (row["State"], row["PipeSource"]) == ("STOPPED", "{path=root.a.d#1.*}")
        assert (tmp_path / "out/p.jsonl").exists()


def test_many_sites_share_one_file_through_variables(tmp_path):
    (tmp_path / "pipe.conf").write_text(
        "disk-limit = ${SHUNT_UNSET:-20MB}\nfiles = ${OUT}\n"
        "execute = CREATE PIPE ${SITE} WITH SINK ('sink'='file-sink', 'path'='${NOTE}-${HOSTNAME}-$${x}')"
    )
    variables = {"SITE": "site7", "OUT": str(tmp_path / "elsewhere"), "NOTE": "it's"}
    with Gateway(tmp_path / "data", "--settings", tmp_path / "pipe.conf", env=variables) as gateway:
        assert gateway.count("disk_limit_bytes") == 20_000_000 and gateway.pipe("site7")
        assert (tmp_path / f"elsewhere/it's-{socket.gethostname()}-${{x}}").exists()


def test_flags_win_and_a_public_secret_is_warned_of(tmp_path):
    (tmp_path / "pipe.conf").write_text("disk-limit = 1G\npassword-file = secret")
    (tmp_path / "secret").write_text("word")
    (tmp_path / "secret").chmod(0o644)
    with Gateway(tmp_path / "data", "--disk-limit", "20MB", "--settings", tmp_path / "pipe.conf") as gateway:
        assert gateway.count("disk_limit_bytes") == 20_000_000
        assert "secret holds secrets, and is open to every user" in gateway.log()


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("\ndisk_limit = 1G", "line 2: no setting 'disk_limit'; did you mean 'disk-limit'?"),
        ("disk-limit = 1,5G", "line 1: disk-limit: expected a size such as"),
        ("disk-limit = 100", "line 1: disk-limit: expected from 16MiB"),
        ("sync = never", "line 1: sync: expected one of always|interval, found 'never'"),
        ("sync = always\nsync = interval", "line 2: sync is given twice"),
        ("execute = CREATE PIPE p\n('password'='s3cret')", "line 2: expected NAME = VALUE; end a line with \\"),
        ("# old Mac\r\rsync = never", "line 3: sync: expected one of"),
        ("data = /${SHUNT_UNSET}", "line 1: data: the environment variable SHUNT_UNSET is not set"),
        ("data = ${SITE", "line 1: data: expected a variable as ${NAME}"),
        ("data =", "line 1: data: expected DIR, found nothing"),
    ],
)
def test_a_wrong_line_is_named(tmp_path, text, says):
    (tmp_path / "pipe.conf").write_text(text)
    said = run("pipe", "--settings", tmp_path / "pipe.conf", expect=2).stderr
    assert f"{tmp_path}/pipe.conf: {says}" in said and "s3cret" not in said
