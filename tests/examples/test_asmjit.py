"""The example on asmjit: built with CMake against the installed library, and seen in the views."""

import platform
import re
from pathlib import Path

import pytest

from report.export.readers import export, load_firefox
from support.perf import inject, jitperf
from support.recorder import need_sampling
from support.script import jitperf_script, perf_script
from support.shares import assert_chain, assert_share
from support.tools import BUILD, ROOT, Argument, Result, run

PLAIN_MAKE = {"MAKEFLAGS": "", "MAKELEVEL": "", "DESTDIR": ""}
CHAIN = ["steps", "total", "main"]


def make(goal: str, prefix: Path) -> None:
    run("make", "-s", goal, f"BUILD={BUILD}", f"PREFIX={prefix}", cwd=ROOT, env=PLAIN_MAKE)


def configure(source: Path, build: Path, prefix: Path, status: int = 0) -> Result:
    return run("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", env=PLAIN_MAKE,
               status=status)


@pytest.fixture(name="prefix", scope="module")
def install(module_scratch: Path) -> Path:
    """The library alone, moved after it was installed."""
    make("install-libjitdump", module_scratch / "staged")
    return (module_scratch / "staged").rename(module_scratch / "the prefix")


@pytest.fixture(name="program", scope="module")
def build_example(prefix: Path) -> Path:
    if platform.machine() != "x86_64":
        pytest.skip("the example generates x86-64 code")
    build = prefix.with_name("build")
    configure(ROOT / "examples/asmjit", build, prefix)
    run("cmake", "--build", build, env=PLAIN_MAKE)
    return build / "collatz"


@pytest.fixture(name="recording", scope="module")
def record_example(program: Path) -> Path:
    need_sampling()
    result = jitperf("record", "-F", 4999, "--", program, 2000000, cwd=program.parent)
    assert result.stdout == "277182223 steps\n" and "collatz:" not in result.stderr
    return program.with_name("perf.data")


def view(recording: Path, *arguments: Argument) -> str:
    return jitperf(*arguments, "-i", recording, cwd=recording.parent).stdout


def test_it_writes_a_dump_only_when_asked(program: Path, scratch: Path) -> None:
    for enable, dumps in ("", 0), ("1", 1):
        result = run(program, 10, cwd=scratch, env={"JITDUMPDIR": ".", "JITDUMP_ENABLE": enable})
        assert (result.stdout, result.stderr) == ("67 steps\n", "")
        assert len(list(scratch.glob("*.dump"))) == dumps


def test_each_tier_is_one_compilation_despite_the_part_and_the_patches(recording: Path) -> None:
    text = view(recording, "report", "--jit")
    assert re.findall(r"(?m)^ +(\d+) +[\d.]+% +(\w+: .*)", text) == [
        ("2", "steps: baseline, optimised")]
    assert {"baseline", "optimised"} <= set(re.findall(r"(?m)^ +[\d.]+% +[1-9]\d* +(\w+)$", text))


def test_the_cold_part_has_its_callers_without_cfi(recording: Path) -> None:
    injected = inject(recording)
    for samples in jitperf_script(recording), perf_script(injected):
        in_steps = [sample for sample in samples if sample.leaf == "steps"]
        assert_chain(0.99, in_steps, CHAIN)
        assert_share(0.99, (not sample.truncated for sample in in_steps))
    _, part = view(recording, "annotate", "--stdio", "steps").split("[start of a part]")
    assert sum(map(float, re.findall(r"(?m)^ +([\d.]+) :", part.split("Percent")[0]))) > 1


def test_annotate_shows_the_patched_call(program: Path, scratch: Path) -> None:
    """There is a listing for each target that the call had at a sample. Few samples are in
    `total`, so this takes many small ones."""
    need_sampling()
    jitperf("record", "-F", 20000, "-g", "-e", "cpu-clock:u", "--", program, 3000000, cwd=scratch)
    recording = scratch / "perf.data"
    starts = re.findall(r" 0*(\w+) <steps>:", view(recording, "annotate", "--stdio", "steps"))
    calls = re.findall(r"call +(.*)", view(recording, "annotate", "--stdio", "total"))
    assert len(starts) == 2 and 0 < len(calls) == len(set(calls))
    assert set(calls) <= {f"0x{start} <steps>  [patched]" for start in starts}


def test_the_events_are_in_the_report_and_the_export(recording: Path) -> None:
    table = view(recording, "report", "--jit").partition("# Events that the runtime")[2]
    assert sorted(re.findall(r"(?m)^ +(\d+) .*  (\w.*)$", table)) == [
        ("1", "cache flush: baseline code"), ("3", "compilation")]
    thread, = load_firefox(export(recording, recording.with_name("p.json")))["threads"]
    markers = zip(*map(thread["markers"].get, ["name", "endTime", "data"]))
    assert [(thread["stringArray"][name], end is not None) for name, end, data in markers
            if data["type"] == "RuntimeEvent"] == [
                *[("compilation", True)] * 3, ("cache flush", False)]


def test_cmake_checks_the_version_and_links_the_static_library(prefix: Path, scratch: Path) -> None:
    (scratch / "main.c").write_text(
        "#include <jitdump.h>\nint main(void) { return jitdump_is_enabled(0); }\n")
    for version, status in ("99", 1), ("0.0...<0.1", 1), ("0.1", 0):
        (scratch / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.19)\nproject(p C)\n"
            f"find_package(jitdump {version} REQUIRED)\nfind_package(jitdump REQUIRED)\n"
            "add_executable(p main.c)\ntarget_link_libraries(p jitdump::static)\n")
        result = configure(scratch, scratch / "build", prefix, status)
        assert ("requested version" in result.stderr) == bool(status)
    run("cmake", "--build", scratch / "build", env=PLAIN_MAKE)
    run(scratch / "build/p")
    assert "libjitdump" not in run("readelf", "--dynamic", scratch / "build/p").stdout


def test_the_library_is_installed_and_removed_alone(scratch: Path) -> None:
    make("install-libjitdump", scratch)
    assert sorted(path.name for path in scratch.iterdir()) == ["include", "lib"]
    make("uninstall-libjitdump", scratch)
    assert not list(scratch.rglob("*jitdump*"))
