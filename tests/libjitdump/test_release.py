"""A function's name ends when its runtime releases it: in the views, and for perf after inject."""

import re
from pathlib import Path
from typing import Iterator, List, Optional, Sequence, Set, Tuple

import pytest

from libjitdump.toolchain import build_against_library
from session.image.asking import build
from support import forms, synth
from support.dumps import Dump, fixed_frame
from support.perf import JITPERF, inject, jitperf, record
from support.script import Sample, jitperf_script, perf_script
from support.side_files import SideFile
from support.synth import PID, X86_64, Event, Recording
from support.tools import run
from support.views import (ARENA, ARENA_SIZE, UNKNOWN, agreed_stacks, recording_of, slot,
                           spaced_functions, stacks)


@pytest.fixture(name="recorded")
def record_release(scratch: Path) -> Iterator[Path]:
    program = build_against_library("gcc", Path(__file__).with_name("release.c"), scratch / "jit")
    yield record(program, cwd=scratch, call_graph=None)
    for dump in scratch.glob("jit-*.dump"):
        Path(f"/tmp/perf-{dump.stem[4:]}.map").unlink()


def names_in_generated_code(samples: Sequence[Sample]) -> Set[Tuple[str, str]]:
    return {(sample.comm, sample.leaf) for sample in samples
            if re.search(r"jitted-|released|anon|\.map", sample.frames[0].dso or "")}


def test_a_real_program_with_a_text_map(recorded: Path) -> None:
    injected = inject(recorded)
    for samples in jitperf_script(recorded), jitperf_script(injected), perf_script(injected):
        assert names_in_generated_code(samples) == {("before", "described"), ("after", UNKNOWN)}
    verdict = jitperf("check", recorded, cwd=recorded.parent, status=None).stdout
    assert "[released] code ran where" in verdict and "[no-mapping]" not in verdict
    dump, = recorded.parent.glob("jit-*.dump")
    listing = jitperf("dump", dump, cwd=dump.parent).stdout
    load, = re.findall(r"CODE_LOAD .*address=(\w+)", listing)
    assert re.findall(r"CODE_RELEASE time=\d+ index=1 address=(\w+) size=\d+", listing) == [load]
    assert " 0 errors" in jitperf("check", dump, cwd=dump.parent).stdout


def with_releases(dump: Dump, folder: Path, *releases: Tuple[int, int],
                  recording: Optional[Recording] = None) -> Recording:
    """Takes (time, index)."""
    side = SideFile(dump)
    for time, index in releases:
        side.release_code(time, index, *dump.places[index])
    side.write(folder)
    return recording or recording_of(dump, folder)


def names(recording: Recording, folder: Path, *samples: Tuple[int, int]) -> List[str]:
    """Takes (time, address). Injecting in a pipe must give the same."""
    for time, address in samples:
        recording.sample(time, address)
    shown = agreed_stacks(recording.write(folder / "perf.data"))
    (folder / "pipe.data").write_bytes(forms.pipe_header(recording) + b"".join(recording.records))
    run("sh", "-c", 'cat pipe.data | "$0" inject --jit --dso-dir piped -o piped.data', JITPERF,
        cwd=folder)
    assert stacks(perf_script(folder / "piped.data")) == shown
    return shown


def test_only_the_released_function_ends(scratch: Path) -> None:
    dump = spaced_functions("gone", "stays")
    dump.load(30, "smaller", slot(1), 16)
    recording = with_releases(dump, scratch, (20, 1))
    assert names(recording, scratch, (15, slot(1)), (25, slot(1)), (25, slot(2)), (35, slot(1)),
                 (35, slot(1) + 32))[2:] == ["stays", "smaller", UNKNOWN]
    assert stacks(jitperf_script(scratch / "perf.data"))[0] == "gone"


def test_a_patched_function_ends_too(scratch: Path) -> None:
    dump = spaced_functions("gone")
    dump.patch(17, 1, 0, b"\xcc")
    recording = with_releases(dump, scratch, (20, 1))
    assert names(recording, scratch, (15, slot(1)), (25, slot(1))) == ["gone", UNKNOWN]


def test_a_late_release_spares_the_successor(scratch: Path) -> None:
    dump = spaced_functions("old")
    dump.load(20, "new", slot(1), 16)
    recording = with_releases(dump, scratch, (30, 1))
    assert names(recording, scratch, (25, slot(1) + 32), (35, slot(1)), (35, slot(1) + 32)) == [
        "old", "new", UNKNOWN]


def test_addresses_that_it_was_moved_from_are_released_too(scratch: Path) -> None:
    dump = spaced_functions("moved")
    dump.move(20, 1, slot(2))
    dump.move(30, 1, slot(3))
    recording = with_releases(dump, scratch, (40, 1))
    samples = [(time, slot(place)) for time in (35, 45) for place in (1, 2, 3)]
    assert names(recording, scratch, *samples) == ["moved"] * 3 + [UNKNOWN] * 3


def test_releases_from_before_an_attach(scratch: Path) -> None:
    dump, recording = Dump(), Recording()
    for index in 1, 2, 3:
        dump.load(10 * index, f"f{index}", slot(index))
    recording.mmap(100, ARENA, ARENA_SIZE, "//anon")
    recording.marker(100, dump.write(scratch))
    with_releases(dump, scratch, (25, 2), (35, 3), recording=recording)
    assert names(recording, scratch, *((200, slot(index)) for index in (1, 2, 3))) == [
        "f1", UNKNOWN, UNKNOWN]


def test_a_child_keeps_what_its_parent_releases_later(scratch: Path) -> None:
    recording = with_releases(spaced_functions("early", "late"), scratch, (20, 1), (40, 2))
    recording.fork(30, PID + 1)
    for pid, place in (PID + 1, 1), (PID + 1, 2), (PID, 2):
        recording.sample(50, slot(place), pid=pid)
    assert names(recording, scratch) == [UNKNOWN, "late", UNKNOWN]


def test_a_file_gets_its_own_names_back(scratch: Path) -> None:
    library = build(scratch, "void native(void) {}", "gcc", "-shared")
    offset = int(re.findall(r"(\w+) T native", run("nm", library).stdout)[0], 16)
    dump = Dump()
    dump.load(10, "described", 2 * ARENA + offset, 4)
    recording = with_releases(dump, scratch, (20, 1))
    recording.mmap(4, 2 * ARENA, 0x4000, library)
    assert names(recording, scratch, *((time, 2 * ARENA + offset) for time in (15, 25))) == [
        "described", "native"]


def test_tables_in_released_memory_stay_readable(scratch: Path) -> None:
    dump = Dump()
    dump.load(5, "freed", slot(1) + 64)
    dump.load(10, "leaf", slot(1), cfi=fixed_frame(16))
    dump.load(10, "caller", slot(2))
    recording = recording_of(dump, scratch, [Event(sample_type=synth.DWARF)])
    with_releases(dump, scratch, (20, 1), recording=recording)
    recording.sample(6, slot(1) + 72, registers={X86_64.sp: 1 << 40}, stack=bytes(48))
    recording.sample(30, slot(1) + 8, registers={X86_64.sp: 1 << 40},
                     stack=X86_64.words(0, slot(2) + 8, 0, 0, 0, 0))
    shown = agreed_stacks(recording.write(scratch / "perf.data"))
    assert shown[1].split()[:2] == ["leaf", "caller"]
