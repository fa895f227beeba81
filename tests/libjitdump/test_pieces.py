"""Tiers, patches and split functions in the views, and JITs that ask whether they are profiled."""

import re
import struct
from pathlib import Path
from typing import List, Sequence, Tuple

import pytest

from libjitdump.toolchain import build_against_library
from record.runtimes.recorder import need
from report.export.readers import export, load_firefox, query
from support.dumps import MOVE, PATCH_MAGIC, Dump
from support.perf import inject, jitperf, perf, sampling_is_forbidden
from support.perf import record as perf_record
from support.script import jitperf_script, perf_script
from support.shares import assert_share
from support.side_files import BASELINE, MIDDLE, OPTIMISED, STUB, SideFile
from support.synth import PID, S390X, X86_64, Arch
from support.tools import BUILD, ROOT, SANITIZED, Argument, run
from support.views import recording_of, slot

SOURCE = Path(__file__).with_name("pieces.c")


def record(program: Path, milliseconds: int) -> Path:
    if sampling_is_forbidden():
        pytest.skip("the kernel forbids sampling")
    result = jitperf("record", "-F", 4000, program, milliseconds, cwd=program.parent)
    assert result.stdout == "profiled\n" and not list(program.parent.glob("jit-*"))
    return program.parent / "perf.data"


@pytest.fixture(name="program", scope="module")
def build_program(module_scratch: Path) -> Path:
    return build_against_library("gcc", SOURCE, module_scratch / "pieces", "-O1")


@pytest.mark.parametrize("variable, output, dumps", [
    ("", "not profiled\n", 0), ("0", "not profiled\n", 0), ("1", "profiled\n", 1),
    ("false", "not profiled\n", 0)])
def test_a_dump_only_when_asked(program: Path, scratch: Path, variable: str, output: str,
                                dumps: int) -> None:
    env = {"JITDUMP_ENABLE": variable, "JITDUMPDIR": "."}
    assert run(program, cwd=scratch, env=env).stdout == output
    assert len(list(scratch.glob("*.dump"))) == dumps


def test_stacks_of_parts_are_whole_without_cfi(program: Path) -> None:
    recorded = record(program, 40)
    for samples in jitperf_script(recorded), perf_script(inject(recorded)):
        for piece in "pieces/5.0/", "pieces/6.0/", "pieces/4.6/":
            stacks = [sample.symbols[sample.symbols.index("work"):] for sample in samples
                      if any(piece in (frame.dso or "") for frame in sample.frames)]
            assert_share(0.9, (stack[:3] == ["work", "run", "main"] for stack in stacks), piece)
    assert re.search(r" 2 +[\d.]+%  work: baseline, tracer\n",
                     jitperf("report", "--jit", cwd=program.parent).stdout)


def test_a_static_program_learns_that_it_is_recorded(scratch: Path) -> None:
    # Sanitizers cannot be linked statically.
    library = BUILD / ("amalgamation/jitdump.c" if SANITIZED else "libjitdump.a")
    run("gcc", "-static", "-Wl,--gc-sections", "-I", ROOT / "include", SOURCE, library, "-o",
        scratch / "static")
    assert "work" in {sample.leaf for sample in jitperf_script(record(scratch / "static", 10))}


def test_a_musl_program_with_the_shared_library_learns_it_too(scratch: Path) -> None:
    compiler, library = need("musl-gcc"), scratch / "libjitdump.so.1"
    run(compiler, "-shared", "-fPIC", BUILD / "amalgamation/jitdump.c", "-o", library,
        f"-Wl,-soname,{library.name}")
    run(compiler, "-I", ROOT / "include", SOURCE, library, f"-Wl,-rpath,{scratch}", "-o",
        scratch / "musl")
    assert "work" in {sample.leaf for sample in jitperf_script(record(scratch / "musl", 10))}


def call(source: int, target: int) -> bytes:
    return b"\xe8" + struct.pack("<i", target - source - 5)


def write(dump: Dump, side: SideFile, folder: Path, samples: Sequence[Tuple[int, int]]) -> Path:
    """Takes (time, address)."""
    recording = recording_of(dump, folder)
    side.write(folder)
    for time, address in samples:
        recording.sample(time, address)
    return recording.write(folder / "perf.data")


def view(recording: Path, *arguments: Argument) -> str:
    return jitperf(*arguments, "-i", recording, cwd=recording.parent).stdout


def rows(recording: Path, keys: str) -> List[str]:
    text = view(recording, "report", "--stdio", "-q", "-n", "--no-children", "-g", "none", "--sort",
                keys)
    return sorted(" ".join(line.split()[1:]) for line in text.splitlines() if line)


def instructions(text: str) -> List[str]:
    found = re.findall(r"^ *(\d+) : +[0-9a-f]+: +(.*)$", text, re.M)
    return [" ".join([count, *re.sub(r"0x[0-9a-f]{8}", "", rest).split()]) for count, rest in found]


@pytest.fixture(name="recording", scope="module")
def write_recording(module_scratch: Path) -> Path:
    """`f` is compiled twice. The second time it has a cold part, and its call is patched from `a`
    to `b`, back, and to `b` again."""
    dump = Dump()
    side = SideFile(dump)
    side.kind(dump.load(10, "a", slot(1)), STUB)
    side.kind(dump.load(10, "b", slot(2)), MIDDLE, "mid\x1b[2J")
    side.kind(dump.load(10, "f", slot(3), code=b"\xc3"), BASELINE)
    hot = dump.load(20, "f", slot(4), code=call(slot(4), slot(1)) + b"\xc3")
    side.kind(hot, OPTIMISED, "tracer")
    side.kind(dump.load(20, "f.cold", slot(5), code=b"\x90\xc3"), part_of=hot)
    for time, target in (30, 2), (40, 1), (50, 2):
        dump.patch(time, hot, 0, call(slot(4), slot(target)))
    return write(dump, side, module_scratch / "synthetic", [
        (15, slot(1)), (15, slot(2)), (15, slot(3)), (25, slot(4)), (25, slot(5)), (35, slot(4)),
        (36, slot(4)), (37, slot(4) + 5), (45, slot(4)), (46, slot(4) + 5), (55, slot(4))])


def test_a_compilation_is_one_row_before_and_after_inject(recording: Path) -> None:
    for each in recording, inject(recording):
        assert rows(each, "dso,symbol,tier") == [
            f"1 jitted-{PID}-1.so [.] a stub", f"1 jitted-{PID}-2.so [.] b optimised",
            f"1 jitted-{PID}-3.so [.] f baseline", f"8 jitted-{PID}-4.so [.] f optimised"]
        text = view(each, "report", "--jit")
        assert re.search(r"\n +2 +81.82%  f: baseline, tracer\n\n", text)
        assert re.search(r"9.09%  optimised +mid\S+\[2J +b\n", text) and "\x1b" not in text
        assert re.search(r"\n +2 +72 +2 +72 +100.00%  optimised\n", text)


def test_each_sample_counts_for_the_bytes_of_its_time(recording: Path) -> None:
    for each in recording, inject(recording):
        assert instructions(view(each, "annotate", "--stdio", "-n", "f")) == [
            "2 call <a>", "3 call <b> [patched]", "2 ret", "1 nop [start of a part]", "0 ret",
            "1 ret"]
    late = view(recording, "annotate", "--stdio", "-n", "--time", "0.000000050,", "f")
    assert instructions(late) == ["1 call <b> [patched]", "0 ret"]


def test_a_dso_has_the_bytes_of_its_time(recording: Path) -> None:
    dsos = [sample.frames[0].dso or "" for sample in perf_script(inject(recording))]
    for number, target in (3, 1), (5, 2), (8, 1), (10, 2):
        assert call(slot(4), slot(target)) in Path(dsos[number]).read_bytes()
    assert run("eu-elflint", "--gnu-ld", dsos[4]).stdout == "No errors\n"


def test_exports_count_neither_patches_nor_parts(recording: Path, scratch: Path) -> None:
    for each in recording, inject(recording):
        assert query(export(each, scratch / f"{each.stem}.db"),
                     "SELECT function, tier FROM jit_code_view ORDER BY function, tier") == [
            ("a", "stub"), ("b", "optimised"), ("f", "baseline"), ("f", "optimised")]
    thread, = load_firefox(export(recording, scratch / "profile.json"))["threads"]
    assert [marker["tier"] for marker in thread["markers"]["data"]] == [
        "stub", "optimised", "baseline", "optimised"]


def test_dump_lists_them_and_check_accepts_them(recording: Path) -> None:
    folder = recording.parent
    listing = jitperf("dump", folder / f"jit-{PID}.dump", cwd=folder).stdout
    assert "tier optimised: tracer\n" in listing and "part of index 4\n" in listing
    assert f"patch at +0x0: {call(slot(4), slot(2)).hex(' ')}\n" in listing
    assert " 0 errors, 0 warnings" in jitperf("check", f"jit-{PID}.dump", cwd=folder).stdout


def test_stock_perf_reads_patches(program: Path, scratch: Path) -> None:
    perf_record("env", "JITDUMP_ENABLE=1", program, 20, cwd=scratch, call_graph=None)
    assert not perf("inject", "--jit", "-i", "perf.data", "-o", "perfs.data", cwd=scratch).stderr
    assert len(list(scratch.glob("jitted-*.so"))) == 6
    assert {"first", "second", "work", "work.cold"} <= {
        sample.leaf for sample in perf_script(scratch / "perfs.data")}


def test_a_patch_after_a_move_and_many_patches(scratch: Path) -> None:
    dump = Dump()
    index = dump.load(10, "f", slot(1), code=call(slot(1), slot(99)) + b"\xc3")
    dump.move(11, index, slot(2))
    for number in range(3, 43):
        dump.load(12, f"g{number}", slot(number))
    for number in range(3, 43):
        dump.patch(10 * number, index, 0, call(slot(2), slot(number)))
    recording = write(dump, SideFile(dump), scratch,
                      [(10 * number + 5, slot(2)) for number in range(3, 43)])
    assert instructions(view(recording, "annotate", "--stdio", "-n", "f")) == [
        *(f"1 call <g{number}> [patched]" for number in range(3, 43)), "0 ret"]


def test_rapid_patches_share_versions(scratch: Path) -> None:
    """Patch N makes `mov $N, %eax`. There are four in each millisecond, and a sample after each."""
    dump = Dump()
    index = dump.load(10, "f", slot(1), code=b"\xb8\0\0\0\0\xc3")
    for number in range(1, 267):
        dump.patch(number * 250_000, index, 1, struct.pack("<I", number))
    recording = write(dump, SideFile(dump), scratch,
                      [(number * 250_000 + 5, slot(1)) for number in range(255, 267)])
    assert instructions(view(recording, "annotate", "--stdio", "-n", "f")) == [
        *(f"{samples} mov ${number:#x},%eax [patched]"
          for samples, number in [(1, 255), (1, 256), (4, 260), (4, 264), (2, 266)]), "0 ret"]


@pytest.mark.parametrize("arch", [X86_64, S390X])
def test_damaged_records_lose_only_themselves(arch: Arch, scratch: Path) -> None:
    dump = Dump(arch)
    side = SideFile(dump)
    first = dump.load(10, "f", slot(1))
    side.kind(first, BASELINE)
    side.kind(dump.load(10, "g", slot(2)), BASELINE, part_of=2)
    side.kind(dump.load(10, "h", slot(3)), 77)
    dump.patch(20, first, 62, b"long")
    dump.add(MOVE, 21, dump.pack("II5Q3I", PID, PID, slot(1), slot(1), slot(1), 64, first,
                                 PATCH_MAGIC, 0, 9))
    recording = write(dump, side, scratch, [(30, slot(n)) for n in (1, 2, 3)])
    assert rows(recording, "symbol,tier") == ["1 [.] f baseline", "1 [.] g jit", "1 [.] h jit"]
    warnings = jitperf("report", cwd=scratch).stderr
    assert "a patch lies outside its function" in warnings and "has no tier" in warnings
    verdict = jitperf("check", f"jit-{PID}.dump", cwd=scratch, status=1).stdout
    assert "4 bytes at offset 62 lies outside" in verdict and "holds fewer bytes" in verdict
