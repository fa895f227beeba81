"""Generated recordings of the shapes that would show work which grows faster than its input. Each
function writes one, of a size in proportion to `count`."""

import random
from pathlib import Path

from support import synth
from support.dumps import Dump, fixed_frame
from support.synth import Event, Recording

CODE, STACK, SIZE = 0x1000_0000_0000, 0x7ffc_0000_0000, 64
ROUND = 1000  # records


def finish(folder: Path, recording: Recording, dump: Dump) -> Path:
    records = recording.records
    recording.records = []
    recording.marker(1, dump.write(folder))
    for start in range(0, len(records), ROUND):
        recording.records += records[start:start + ROUND]
        recording.round()
    return recording.write(folder / "perf.data")


def loads(folder: Path, count: int, addresses: int = 0) -> Path:
    """Every tenth is sampled."""
    recording, dump = Recording(), Dump()
    for number in range(count):
        address = CODE + SIZE * (number * 7919 % (addresses or count))
        dump.load(10 + 2 * number, f"function{number}", address, SIZE)
        if number % 10 == 0:
            recording.sample(11 + 2 * number, address + 8)
    return finish(folder, recording, dump)


def one_address(folder: Path, count: int) -> Path:
    return loads(folder, count, 1)


def mappings(folder: Path, count: int) -> Path:
    """Pages are mapped among the functions and over them, as by a runtime that protects them."""
    recording, dump = Recording(), Dump()
    for number in range(1000):
        dump.load(2, f"function{number}", CODE + 4096 * number, SIZE)
    for number in range(count):
        page = number * 7919 % count if number % 2 else number // 2 % 1000
        recording.mmap(10 + 2 * number, CODE + 4096 * page, 4096, "//anon")
        if number % 10 == 0:
            recording.sample(11 + 2 * number, CODE + 4096 * (page % 1000) + 8)
    return finish(folder, recording, dump)


def forks(folder: Path, count: int) -> Path:
    """The parent has ten functions for each child."""
    recording, dump = Recording(), Dump()
    for number in range(10 * count):
        dump.load(2, f"function{number}", CODE + SIZE * number, SIZE)
    for number in range(count):
        time, pid = 10 + 10 * number, 1000 + number
        recording.fork(time, pid)
        recording.mmap(time + 1, CODE, SIZE * 10 * count, "//anon", pid=pid)
        for step in range(2, 7):
            recording.sample(time + step, CODE + SIZE * (number * 7919 * step % (10 * count)), pid)
        recording.exit(time + 7, pid)
    return finish(folder, recording, dump)


def deep_stacks(folder: Path, count: int) -> Path:
    """A thousand samples with copied stacks of `count` distinct functions each."""
    recording, dump = Recording(events=[Event(sample_type=synth.DWARF)]), Dump()
    for number in range(count):
        dump.load(2, f"function{number}", CODE + SIZE * number, SIZE, cfi=fixed_frame(8))
    chooser = random.Random(1)
    for number in range(1000):
        order = chooser.sample(range(count), count)
        stack = synth.X86_64.words(*(CODE + SIZE * each + 16 for each in order[1:]), 0)
        recording.sample(10 + number, CODE + SIZE * order[0] + 8,
                         registers={synth.X86_64.sp: STACK}, stack=stack)
    return finish(folder, recording, dump)
