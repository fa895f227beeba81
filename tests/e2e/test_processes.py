"""What is at an address depends on the process and on the time."""

from pathlib import Path

import pytest

from support import synth
from support.dumps import Dump
from support.script import jitperf_script
from support.synth import PID
from support.views import (ARENA, ARENA_SIZE, UNKNOWN, agreed_stacks, dso_names, our_stacks,
                           recording_of, slot, spaced_functions)

CHILD = 200


def test_a_child_keeps_the_code_that_it_was_forked_with(scratch: Path) -> None:
    dump = spaced_functions("inherited")
    dump.load(30, "replacement", slot(1))
    dump.load(30, "later", slot(2))
    recording = recording_of(dump, scratch)
    recording.fork(20, CHILD)
    recording.fork(35, 300, parent=CHILD)
    for pid in PID, CHILD, 300:
        recording.sample(40, slot(1), pid=pid, chain=[slot(1), slot(2) + 8])
    assert agreed_stacks(recording.write(scratch / "perf.data")) == [
        "replacement later", f"inherited {UNKNOWN}", f"inherited {UNKNOWN}"]


def test_a_child_with_a_dump_leaves_its_parent_alone(scratch: Path) -> None:
    own = Dump(pid=CHILD)
    own.load(30, "childs", slot(1))
    recording = recording_of(spaced_functions("parents", "common"), scratch)
    recording.fork(20, CHILD)
    recording.marker(25, own.write(scratch), pid=CHILD)
    for pid in CHILD, PID:
        recording.sample(40, slot(1), pid=pid, chain=[slot(1), slot(2) + 8])
    assert agreed_stacks(recording.write(scratch / "perf.data")) == [
        "childs common", "parents common"]
    assert dso_names(scratch) == ["jitted-100-1.so", "jitted-100-2.so", "jitted-200-1.so"]


def test_threads_share_code_but_not_names(scratch: Path) -> None:
    dump = Dump()
    dump.load(30, "f", slot(1))
    recording = recording_of(dump, scratch)
    recording.fork(20, PID, tid=101)
    recording.fork(20, PID, tid=102)
    recording.comm(21, "worker", tid=101)
    recording.sample(40, slot(1), tid=102)
    recording.exit(41, tid=102)
    recording.sample(42, slot(1), tid=101)
    recording.sample(43, slot(1))
    path = recording.write(scratch / "perf.data")
    assert agreed_stacks(path) == ["f"] * 3
    assert [sample.comm for sample in jitperf_script(path)] == ["jit", "worker", "jit"]


@pytest.mark.parametrize("is_exec", [True, False])
def test_exec_loses_the_code_and_a_new_name_does_not(scratch: Path, is_exec: bool) -> None:
    recording = recording_of(spaced_functions("f"), scratch)
    recording.sample(20, slot(1))
    recording.comm(30, "other", exec=is_exec)
    recording.sample(40, slot(1))
    assert our_stacks(recording.write(scratch / "perf.data")) == ["f", UNKNOWN if is_exec else "f"]


@pytest.mark.parametrize("how", ["exec", "new process"])
def test_one_pid_with_two_dumps(scratch: Path, how: str) -> None:
    second = Dump()
    second.load(50, "second", slot(2))
    recording = recording_of(spaced_functions("first"), scratch / "a")
    recording.sample(20, slot(1))
    if how == "exec":
        recording.comm(30, "again", exec=True)
    else:
        recording.exit(30)
        recording.fork(31, PID, parent=1)
    recording.marker(40, second.write(scratch / "b"))
    recording.sample(60, slot(2))
    recording.sample(61, slot(1))
    assert our_stacks(recording.write(scratch / "perf.data"), "--dso-dir", scratch) == [
        "first", "second", UNKNOWN]
    assert len(dso_names(scratch)) == 2


@pytest.mark.parametrize("how", ["exec", "new process"])
def test_a_dump_that_a_later_owner_of_the_pid_wrote(scratch: Path, how: str) -> None:
    dump = Dump()
    dump.load(50, "second", slot(1))
    recording = recording_of(dump, scratch)
    recording.sample(20, slot(1))
    if how == "exec":
        recording.comm(30, "again", exec=True)
    else:
        recording.exit(30)
        recording.fork(31, PID, parent=1)
    recording.marker(40, scratch / "jit-100.dump")
    recording.sample(60, slot(1))
    assert agreed_stacks(recording.write(scratch / "perf.data")) == [UNKNOWN, "second"]


def test_a_dump_mapped_twice_is_read_once(scratch: Path) -> None:
    recording = recording_of(spaced_functions("f"), scratch)
    recording.marker(15, scratch / "jit-100.dump")
    recording.sample(20, slot(1))
    assert agreed_stacks(recording.write(scratch / "perf.data"), "--all") == ["f"]
    assert dso_names(scratch) == ["jitted-100-1.so"]


def test_code_from_before_the_recorder_attached(scratch: Path) -> None:
    """perf describes a running process with records of time 0."""
    dump = spaced_functions("old")
    dump.load(11, "current", slot(1))
    recording = synth.Recording()
    recording.comm(0, "jit")
    recording.marker(0, dump.write(scratch))
    recording.mmap(0, ARENA, ARENA_SIZE, "//anon")
    recording.round()
    recording.sample(1000, slot(1))
    assert agreed_stacks(recording.write(scratch / "perf.data")) == ["current"]


def test_later_code_replaces_what_it_overlaps(scratch: Path) -> None:
    dump = Dump()
    dump.load(10, "wide", slot(1), 0x300)
    dump.load(30, "middle", slot(1) + 0x100, 0x100)
    dump.load(50, "last", slot(1), 0x300, index=1)
    recording = recording_of(dump, scratch)
    for time in 20, 40, 60:
        recording.sample(time, slot(1), chain=[slot(1) + offset for offset in (8, 0x180, 0x280)])
    assert agreed_stacks(recording.write(scratch / "perf.data")) == [
        "wide wide wide", "wide middle wide", "last last last"]
    first, *others = reversed(dso_names(scratch))
    assert (first, others[0], others[1][:13]) == (
        "jitted-100-2.so", "jitted-100-1.so", "jitted-100-1-")


def test_a_child_keeps_all_of_a_covered_function_that_its_parent_cuts(scratch: Path) -> None:
    dump = Dump()
    dump.load(10, "wide", slot(1), 0x300)
    dump.load(30, "end", slot(1) + 0x200, 0x100)
    recording = recording_of(dump, scratch)
    recording.mmap(15, ARENA, ARENA_SIZE, "//anon")
    recording.fork(20, CHILD)
    for time, pid in (40, PID), (41, CHILD):
        recording.sample(time, slot(1), pid=pid, chain=[slot(1), slot(1) + 0x280])
    assert agreed_stacks(recording.write(scratch / "perf.data")) == ["wide end", "wide wide"]


def test_unsampled_code_still_replaces_what_it_overlaps(scratch: Path) -> None:
    dump = spaced_functions("a")
    dump.load(30, "unsampled", slot(1))
    dump.load(40, "c", slot(1))
    recording = recording_of(dump, scratch)
    recording.sample(20, slot(1))
    recording.sample(50, slot(1))
    assert agreed_stacks(recording.write(scratch / "perf.data")) == ["a", "c"]
    assert dso_names(scratch) == ["jitted-100-1.so", "jitted-100-3.so"]


def test_moved_code_is_at_both_addresses(scratch: Path) -> None:
    dump = spaced_functions("f")
    dump.move(30, 1, slot(2))
    dump.move(50, 1, slot(3))
    recording = recording_of(dump, scratch)
    for time in 20, 40, 60:
        recording.sample(time, slot(1), chain=[slot(index) + 8 for index in (1, 2, 3)])
    assert agreed_stacks(recording.write(scratch / "perf.data")) == [
        f"f {UNKNOWN} {UNKNOWN}", f"f f {UNKNOWN}", "f f f"]
    assert [name[:13] for name in dso_names(scratch)] == ["jitted-100-1-"] * 2 + ["jitted-100-1."]


@pytest.mark.parametrize("kind", [synth.MMAP, synth.MMAP2])
@pytest.mark.parametrize("name, flags", [
    ("//anon", synth.MAP_PRIVATE), ("[anon:code]", synth.MAP_PRIVATE),
    ("/memfd:code (deleted)", synth.MAP_SHARED), ("/dev/zero (deleted)", synth.MAP_SHARED),
    ("/SYSV00000000 (deleted)", synth.MAP_SHARED), ("/no/such/arena", synth.MAP_SHARED)])
def test_an_arena_mapped_again_hides_nothing(scratch: Path, name: str, flags: int,
                                             kind: int) -> None:
    recording = recording_of(spaced_functions("f", "g"), scratch)
    recording.mmap(5, ARENA, ARENA_SIZE, name, flags=flags, kind=kind)
    recording.fork(15, CHILD)
    for time, pid in (20, PID), (30, CHILD), (40, PID):
        recording.mmap(time, ARENA, ARENA_SIZE, name, flags=flags, kind=kind, pid=pid)
        recording.mmap(time + 1, slot(2), 0x1000, name, 0x2000, flags=flags, kind=kind, pid=pid)
        recording.sample(time + 5, slot(1), chain=[slot(1), slot(2) + 8], pid=pid)
        recording.round()
    assert agreed_stacks(recording.write(scratch / "perf.data")) == ["f g"] * 3


def test_another_file_hides_the_functions_under_it(scratch: Path) -> None:
    recording = recording_of(spaced_functions("covered", "beside"), scratch)
    chain = [slot(1), slot(2) + 8]
    recording.sample(20, slot(1), chain=chain)
    recording.mmap(30, slot(1), 0x1000, "/no/such/library.so")
    recording.sample(40, slot(1), chain=chain)
    recording.mmap(50, ARENA, ARENA_SIZE, "//anon")
    recording.sample(60, slot(1), chain=chain)
    assert agreed_stacks(recording.write(scratch / "perf.data")) == [
        "covered beside", f"{UNKNOWN} beside", f"{UNKNOWN} beside"]
