"""What `cmake --install` and the Debian package give, used as a user would, away from the checkout."""

import os
import re
import shlex

import pytest
from programs import ROOT, SHUNT_RELEASE, run

HEADERS = sorted(path.name for path in (ROOT / "include/shunt").glob("*.h"))
EXAMPLES = {
    "route": "events_OFFLINE: 1 pruned, 0 unavailable\n  Server_a_8098: s1\n  Server_b_8098: s2\n"
    "Server_a_8098 stops\nevents_OFFLINE: 1 pruned, 0 unavailable\n  Server_b_8098: s1 s2\n",
    "match": "root.plant.pump1: temp rpm\nroot.plant.fan1: rpm\nwanted by root.plant.**\nwanted by root.*.pump*.rpm\n",
}
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def tool(program, *arguments, **options):
    return run(*arguments, program=program, **options).stdout


def commands():
    return re.findall(r"^  (\S+(?: \S+)?) +[A-Z]", run("--help", program=SHUNT_RELEASE).stdout, re.M)


def flags(command):
    return re.findall(r"^  (-\S+)", run(*command.split(), "--help", program=SHUNT_RELEASE).stdout, re.M)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("install") / "a prefix"
    tool("cmake", "--install", ROOT / "build", "--prefix", path)
    return path


@pytest.fixture(scope="module")
def library(prefix):
    [path] = prefix.glob("lib*/**/libshunt.so")
    return path


def test_the_installed_demo_runs_anywhere(prefix, tmp_path):
    assert "segments worked out again" in tool(prefix / "bin/shunt", "demo", cwd=tmp_path, env={})


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_builds_with_pkg_config_and_runs(prefix, library, tmp_path, name):
    env = {**os.environ, "PKG_CONFIG_LIBDIR": f"{library.parent}/pkgconfig", "LD_LIBRARY_PATH": str(library.parent)}
    found = shlex.split(tool("pkg-config", "--cflags", "--libs", "shunt", env=env))
    tool("cc", "-std=c11", *STRICT, prefix / f"share/doc/shunt/examples/{name}.c", *found, "-o", tmp_path / name)
    assert tool(tmp_path / name, env=env) == EXAMPLES[name]


def test_a_cpp_project_finds_the_cmake_package(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text(
        "".join(f"#include <shunt/{header}>\n" for header in HEADERS)
        + '#include <cstdio>\nint main() { std::printf("shunt %s\\n", shunt_version()); }\n'
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user CXX)\nfind_package(shunt 0.1 REQUIRED)\n"
        "add_executable(user main.cpp)\ntarget_link_libraries(user shunt::shunt)\n"
    )
    tool("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    tool("cmake", "--build", tmp_path / "build")
    assert tool(tmp_path / "build/user") == tool(prefix / "bin/shunt", "--version")


@pytest.mark.parametrize("compiler, language, standard", [("cc", "c", "c11"), ("c++", "c++", "c++11")])
def test_each_header_compiles_alone(prefix, compiler, language, standard):
    for header in HEADERS:
        arguments = ["-fsyntax-only", f"-std={standard}", *STRICT, f"-I{prefix}/include", "-x", language, "-"]
        tool(compiler, *arguments, input=f"#include <shunt/{header}>\n" * 2)


def test_the_library_exports_what_the_headers_declare_and_no_more(prefix, library, tmp_path):
    text = "".join((prefix / "include/shunt" / header).read_text() for header in HEADERS)
    declared = re.findall(r"^SHUNT_API [^(]*?\b(shunt_\w+)\(", text, re.M)
    exported = tool("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert "shunt_route_sql" in exported and sorted(exported) == sorted(declared)

    # From C++, each must have C linkage.
    uses = "".join(f"#include <shunt/{header}>\n" for header in HEADERS)
    uses += "".join(f"auto *use_{name} = &{name};\n" for name in declared) + "int main() {}\n"
    (tmp_path / "uses.cpp").write_text(uses)
    tool("c++", f"-I{prefix}/include", tmp_path / "uses.cpp", library, "-o", tmp_path / "uses")


def test_the_library_is_versioned_and_loads_no_network_library(library):
    assert "soname: [libshunt.so.0]" in tool("readelf", "--dynamic", library)
    loaded = tool("ldd", library)
    assert "libisal" in loaded and not re.search("librdkafka|libevent|libssl|libcrypto", loaded)


def test_the_man_page_has_every_command_and_flag(prefix):
    done = run("-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", prefix / "share/man/man1/shunt.1", program="groff")
    assert done.stderr == ""
    sections = re.split(r"^   shunt ", done.stdout, flags=re.M)[1:]
    assert "status" in commands() and "--check" in flags("status")
    for command, section in zip(commands(), sections, strict=True):
        assert section.startswith(command)
        assert set(flags(command)) <= set(re.findall(r"^ {7}(-\S+)", section, re.M))


def complete(prefix, line):
    script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _shunt shunt "${@: -1}" "${@: -2:1}"; '
    script += 'echo "${COMPREPLY[@]}"'
    completion = prefix / "share/bash-completion/completions/shunt"
    return set(tool("bash", "-c", script, "bash", completion, *line.split(" ")).split())


def test_bash_completes_commands_and_flags(prefix):
    assert complete(prefix, "shunt ") == {command.split()[0] for command in commands()} | {"--help", "--version"}
    assert complete(prefix, "shunt rou") == complete(prefix, "shunt help rou") == {"route"}
    assert complete(prefix, "shunt bench r") == {"routing"}
    for command in commands():
        assert complete(prefix, f"shunt {command} -") == {*flags(command), "--help"}
    assert complete(prefix, "shunt status x --all --che") == {"--check"}
    assert complete(prefix, "shunt status ") == complete(prefix, "shunt status --at -") == set()


def test_the_debian_package_holds_the_installation_and_names_its_libraries(prefix, tmp_path):
    tool("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", tmp_path)
    [package] = tmp_path.glob("shunt_*.deb")
    assert {"libisal2", "libcurl4", "tzdata"} <= set(
        re.findall(r"[\w.+-]+", tool("dpkg-deb", "--field", package, "Depends"))
    )
    tool("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert {p.relative_to(usr) for p in usr.rglob("*")} == {p.relative_to(prefix) for p in prefix.rglob("*")}
    assert next(usr.rglob("shunt.pc")).read_text().startswith("prefix=/usr\n")
    assert "segments worked out again" in tool(usr / "bin/shunt", "demo", cwd=tmp_path, env={})
