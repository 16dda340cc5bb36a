"""tools/layout, which `make lint` runs, refuses each way of breaking the shape of src/."""

import shutil
import subprocess

import pytest
from programs import ROOT


def faults(source, *options):
    done = subprocess.run([ROOT / "tools/layout", source, *options], capture_output=True, text=True)
    assert (done.returncode != 0) == bool(done.stderr)
    return done.stderr


def test_the_tree_is_in_shape():
    assert faults(ROOT / "src", "--objects", ROOT / "build/asan") == ""
    assert "tools/layout src --objects" in (ROOT / "tools/lint").read_text()


@pytest.mark.parametrize(
    ("file", "included", "says"),
    [
        ("pipe/journal/reader.c", "pipe/delivery/pipe.h", "is not on a lower floor"),
        ("pipe/listeners/intake.c", "pipe/delivery/pipe.h", "is not on a lower floor"),
        ("pipe/gateway/page.c", "routing/helix/znrecord.h", "is in the other half"),
        ("common/base/str.c", "pipe/model/path.h", "common/ serves both"),
        ("pipe/delivery/progress.c", "pipe/delivery/pipe.h", "include each other in a circle"),
    ],
)
def test_a_wrong_include_is_refused(tmp_path, file, included, says):
    source = shutil.copytree(ROOT / "src", tmp_path / "src")
    with open(source / file, "a") as out:
        out.write(f'#include "{included}"\n')
    assert says in faults(source)


def test_a_circle_of_calls_is_refused_without_an_include(tmp_path):
    source, objects = tmp_path / "src/pipe/csv", tmp_path / "build/src/pipe/csv"
    source.mkdir(parents=True)
    objects.mkdir(parents=True)
    for own, other in ("ab", "ba"):
        (source / f"{own}.c").write_text(f"void {other}(void); void {own}(void) {{ {other}(); }}")
        subprocess.run(["cc", "-c", source / f"{own}.c", "-o", objects / f"{own}.c.o"], check=True)
    assert "call each other in a circle" in faults(tmp_path / "src", "--objects", tmp_path / "build")
