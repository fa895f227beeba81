"""Events, their sample layouts, and the order of records in time."""

import random
from pathlib import Path
from typing import List

import pytest

from support import synth
from support.dumps import Dump
from support.perf import inject, jitperf
from support.readback import Contents
from support.script import jitperf_script, perf_script
from support.synth import BASIC, CALLCHAIN, IDENTIFIER, Arch, Event, Recording
from support.views import (UNKNOWN, agreed_stacks, our_stacks, recording_of, slot,
                           spaced_functions, stacks)

ARCHES = [synth.X86_64, synth.AARCH64, synth.I386, synth.S390X]
OPTIONAL_FIELDS = [synth.ADDR, synth.ID, synth.CPU, synth.PERIOD, synth.STREAM_ID, synth.RAW,
                   synth.BRANCH_STACK, synth.REGS_USER, synth.WEIGHT, synth.DATA_SRC]
REQUIRED_FIELDS = synth.IP | synth.TID | synth.TIME | CALLCHAIN


@pytest.mark.parametrize("seed", range(8))
def test_events_with_different_sample_types(scratch: Path, seed: int) -> None:
    rng = random.Random(seed)
    names = ["cpu-clock", "task-clock", "page-faults"]
    events = [Event(name, REQUIRED_FIELDS | IDENTIFIER |
                    sum(rng.sample(OPTIONAL_FIELDS, rng.randrange(len(OPTIONAL_FIELDS)))),
                    config=config) for config, name in enumerate(names)]
    recording = recording_of(spaced_functions("a", "b", "c", "caller"), scratch, events)
    for event in range(3):
        recording.comm(20 + 10 * event, f"as-{event}", event=event)
        recording.sample(25 + 10 * event, slot(event + 1), event=event,
                         chain=[slot(event + 1), slot(4) + 8])
    path = recording.write(scratch / "perf.data")
    assert agreed_stacks(path) == ["a caller", "b caller", "c caller"]
    assert [(sample.event, sample.comm) for sample in jitperf_script(path)] == [
        (name, f"as-{event}") for event, name in enumerate(names)]


def test_events_told_apart_by_id(scratch: Path) -> None:
    bits = BASIC | CALLCHAIN | synth.ID | synth.CPU
    events = [Event("cpu-clock", bits), Event("task-clock", bits, config=1)]
    recording = recording_of(spaced_functions("a", "b"), scratch, events)
    recording.sample(20, slot(1), event=1)
    recording.sample(21, slot(2), event=0)
    path = recording.write(scratch / "perf.data")
    assert agreed_stacks(path) == ["a", "b"]
    assert [sample.event for sample in jitperf_script(path)] == ["task-clock", "cpu-clock"]


@pytest.mark.parametrize("arch", ARCHES, ids=[arch.name for arch in ARCHES])
def test_the_recording_decides_the_architecture(scratch: Path, arch: Arch) -> None:
    recording = recording_of(spaced_functions("leaf", "caller", arch=arch), scratch)
    recording.sample(20, slot(1), chain=[slot(1), slot(2) + 8])
    assert our_stacks(recording.write(scratch / "perf.data")) == ["leaf caller"]
    header = (scratch / "jitted-100-1.so").read_bytes()
    assert (header[4], header[18:20]) == (arch.word // 4, arch.pack("H", arch.machine))
    assert len(Contents(scratch / "injected.data").build_ids()) == 2


def test_records_are_ordered_across_a_round(scratch: Path) -> None:
    recording = recording_of(spaced_functions("a", "b", "c"), scratch)
    recording.sample(50, slot(3))
    recording.round()
    recording.sample(40, slot(2))
    recording.comm(35, "renamed")
    recording.sample(30, slot(1))
    recording.round()
    path = recording.write(scratch / "perf.data")
    assert agreed_stacks(path) == ["a", "b", "c"]
    assert [sample.comm for sample in jitperf_script(path)] == ["jit", "renamed", "renamed"]


def test_equal_times_keep_the_order_of_the_file(scratch: Path) -> None:
    names = [f"f{index}" for index in range(40)]
    recording = recording_of(spaced_functions(*names), scratch)
    for index in range(len(names)):
        recording.sample(20, slot(index + 1))
    assert agreed_stacks(recording.write(scratch / "perf.data")) == names


def test_a_late_sample_is_not_lost(scratch: Path) -> None:
    recording = recording_of(spaced_functions("a", "late"), scratch)
    for time in 100, 200, 300:
        recording.sample(time, slot(1))
        recording.round()
    recording.sample(50, slot(2))
    path = recording.write(scratch / "perf.data")
    for samples in jitperf_script(path), jitperf_script(inject(path)), perf_script(inject(path)):
        assert sorted(stacks(samples)) == ["a"] * 3 + ["late"]


@pytest.mark.parametrize("seed", range(6))
def test_output_keeps_its_rounds_valid(scratch: Path, seed: int) -> None:
    """Each round's records are shuffled, and some are held back until the next."""
    rng = random.Random(seed)
    dump = Dump()
    for turn in range(1, 121):
        dump.load(100 * turn, f"f{turn}", slot(turn % 5 + 1))
    recording = recording_of(dump, scratch)
    held: List[int] = []
    for first in range(1, 121, 10):
        turns = rng.sample(range(first, first + 10), 10)
        for turn in held + turns[3:]:
            recording.sample(100 * turn + 50, slot(turn % 5 + 1))
            recording.mmap(100 * turn + 20, slot(1), 0x5000, "//anon")
        held = turns[:3]
        recording.round()
    path = recording.write(scratch / "perf.data")
    assert not Contents(path).late_records()
    assert agreed_stacks(path) == [f"f{turn}" for turn in range(1, 121) if turn not in held]
    for option in "--layout=auto", "--all":
        output = Contents(inject(path, option))
        assert not output.late_records()
        assert sum(record.kind == synth.FINISHED_ROUND for record in output.records) == 12


@pytest.mark.parametrize("long, mask", [(False, 0), (True, 0), (True, 2**32 - 1)])
def test_cycle_counts_are_converted(scratch: Path, long: bool, mask: int) -> None:
    shift, multiplier, zero, now = 31, 715_827_883, 5000, 2**50 + 2**31
    dump = Dump(cycles=True)
    counts = [now + 600, now + 3000]
    for name, count in zip(("first", "second"), counts):
        dump.load(count & mask if mask else count, name, slot(1))
    recording = recording_of(dump, scratch, [Event(monotonic=False)])
    recording.time_conv(shift, multiplier, zero, long, now, mask)
    recording.records.insert(0, recording.records.pop())
    first, second = (zero + (count * multiplier >> shift) for count in counts)
    for time in first + 1, second - 1, second + 1:
        recording.sample(time, slot(1))
    assert agreed_stacks(recording.write(scratch / "perf.data")) == ["first", "first", "second"]
    assert not jitperf("script", cwd=scratch).stderr


def test_cycle_counts_without_a_conversion_warn(scratch: Path) -> None:
    dump = Dump(cycles=True)
    dump.load(2**50, "f", slot(1))
    recording = recording_of(dump, scratch)
    recording.sample(20, slot(1))
    assert agreed_stacks(recording.write(scratch / "perf.data")) == ["f"]
    assert "jit-100.dump" in jitperf("script", cwd=scratch).stderr


def test_another_clock_warns_and_times_are_ignored(scratch: Path) -> None:
    dump = Dump()
    dump.load(10**15, "f", slot(1))
    recording = recording_of(dump, scratch, [Event(monotonic=False)])
    recording.sample(20, slot(1))
    assert agreed_stacks(recording.write(scratch / "perf.data")) == ["f"]
    for command in ["script"], ["inject", "-j", "-i", "perf.data", "-o", "out"]:
        assert jitperf(*command, cwd=scratch).stderr.count("-k 1") == 1


def test_a_recording_without_dumps_passes_through(scratch: Path) -> None:
    recording = Recording(events=[Event(monotonic=False)])
    recording.comm(1, "native")
    recording.sample(20, slot(1))
    path = recording.write(scratch / "perf.data")
    assert stacks(perf_script(inject(path))) == [UNKNOWN]
    assert Contents(scratch / "injected.data").records == Contents(path).records
    assert not jitperf("script", cwd=scratch).stderr
