"""Seeds for the perf.data target."""

import dataclasses
import platform
import tarfile
from typing import Iterator, Mapping

from fuzz import additions
from fuzz.parts import (CODE, KALLSYMS, KERNEL_TEXT, SEPARATOR, STACK, TEXT_MAP, attach_raw,
                        small_dump)
from support import forms, synth, tracepoints, waits
from support import intel_pt as pt
from support.dumps import Dump
from support.read_frames import Run, add_function, add_stack
from support.synth import AARCH64, I386, S390X, X86_64, Event, Recording

COMMANDS = 11
SCRIPT, REPORT, STATS, INJECT, HARDWARE, WAITS, EXPORT = range(7)
AS_FOLDER, AS_STREAM, OPTIONS = 1, 2, 0x7c
NUMA_TOPOLOGY, HYBRID_TOPOLOGY = 14, 30
EVERY_FIELD = Event(sample_type=(synth.IDENTIFIER << 1) - 1)
TWO_EVENTS = [Event(sample_type=synth.BASIC | synth.ID | synth.CALLCHAIN, config=config)
              for config in (0, 1)]


def history(arch: synth.Arch, *events: Event) -> Recording:
    recording = Recording(arch, events)
    recording.features[synth.CMDLINE] = arch.pack("I", 1) + recording.string("perf")
    recording.build_id("/lib/a.so", b"\x11" * 20)
    recording.time_conv(0, 1, 0)
    recording.mmap(0, KERNEL_TEXT, 0x1000, "[kernel.kallsyms]_text", KERNEL_TEXT, pid=-1,
                   kind=synth.MMAP, mode=synth.KERNEL)
    recording.comm(1, "jit", exec=True)
    recording.mmap(2, CODE, 0x10000, "//anon", prot=7)
    recording.mmap(2, 0x400000, 0x1000, "/lib/a.so", build_id=b"\x11" * 20)
    recording.marker(3, "/gone/jit-100.dump")
    recording.fork(20, 200)
    for time, pid, address in (30, 100, CODE + 4), (25, 200, CODE + 0x50), (50, 100, CODE + 0x104):
        dwarf = events[0].sample_type & synth.STACK_USER
        if time == 50:
            add_function(recording, time, 1, "py::f:a.py", "a.py", [(0, 1), (4, 2)])
            add_stack(recording, time, range(CODE, CODE + 0x40),
                      [Run(STACK + 8, [(1, 4)], 8), Run(STACK + 40, [(1, 0), (2, 0)])])
        recording.sample(
            time, address, pid=pid, event=pid // 200 % len(events), branches=[(CODE, CODE + 33)],
            chain=None if dwarf else [address, CODE + 36, 0x400010],
            registers={arch.sp: STACK, arch.fp: STACK + 16},
            stack=arch.words(0, CODE + 36, STACK + 32, 0x400010, 0, 0))
        recording.round()
    recording.sample(55, KERNEL_TEXT + 8, mode=synth.KERNEL)
    recording.lost(60, 1)
    recording.exit(70, 200)
    return recording


def every_type() -> Recording:
    """Records and features whose fields are all small numbers."""
    recording = history(X86_64, Event())
    for kind in range(1, 84):
        if kind not in (64, 80, 81, 83):  # these belong to other forms
            recording.add(kind, bytes(8) + X86_64.words(*[1] * 6))
    for feature in range(1, 33):
        if feature not in (synth.DIR_FORMAT, forms.COMPRESSION_FEATURE):
            recording.features.setdefault(feature, X86_64.pack("8I", 1, 8, *[0] * 6))
    return recording


def in_every_form(recording: Recording) -> Iterator[tuple[int, bytes, bytes]]:
    """The form's bits, the recording and its data.0."""
    yield 0, recording.to_bytes(), b""
    yield 0, forms.compressed(recording).to_bytes(), b""
    yield 0, forms.pipe_form(recording), b""
    yield AS_STREAM, forms.pipe_form(recording), b""
    yield AS_STREAM, forms.pipe_form(forms.compressed(recording, forms.COMPRESSED2)), b""
    rest = b"".join(recording.records[3:])
    del recording.records[3:]
    recording.features[synth.DIR_FORMAT] = recording.pack("Q", 1)
    yield AS_FOLDER, recording.to_bytes(), rest


def traced() -> Iterator[bytes]:
    """A loop that calls a function, with a PEBS block and with lost data."""
    code = [(0, "e803000000", "call"), (8, "c3", "return"), (5, "75f9", "jcc")]
    steps = [pt.Instruction(CODE + at, bytes.fromhex(text), kind) for at, text, kind in code]
    dump = Dump(cycles=True)
    dump.load(10, "f", CODE, code=bytes.fromhex("e803000000 75f9 90 c3"))
    pebs = Event("loads", synth.IP | synth.TID | synth.TIME | synth.CPU | synth.IDENTIFIER, 4)
    for number, timing in enumerate(pt.CONFIGS):
        trace = pt.Processor(timing=timing, sync_every=24)
        trace.run(steps * 20)
        trace.out += b"\x02\x63\x04\x04" + X86_64.words(CODE) + b"\x02\x33"
        recording = pt.TracedRecording(timing, number > 0, number == 2, [pebs][:number % 2])
        recording.marker(3, "/gone/jit-100.dump")
        recording.start(5)
        recording.on_cpu(pt.AUX, X86_64.words(0, 80, 1), 6, 0)
        recording.pieces(trace.finish(), 100)
        recording.exit(9000)
        for form, data in (0, recording.to_bytes()), (AS_STREAM, forms.pipe_form(recording)):
            for command in range(COMMANDS):
                yield bytes([command, form | OPTIONS]) + SEPARATOR.join([data, dump.to_bytes()])


def with_attachments() -> Recording:
    """A dump that is cut back and has a base and a marker, and a map with a reused address."""
    recording, dump = Recording(), small_dump(X86_64)
    attach_raw(recording, "", b"")
    attach_raw(recording, "dump/100-1/jit-100.dump", dump[:60] + b"junk")
    attach_raw(recording, "dump/100-1/jit-100.dump", b"", time=60, misc=1)
    attach_raw(recording, "base/7", dump)
    attach_raw(recording, "dump/100-1/jit-100.dump", bytes(20), misc=6,
               base=recording.pack("II", 7, 60))
    attach_raw(recording, "dump/100-1/jit-100.dump", dump[80:])
    attach_raw(recording, "marker/100-3-1", b"dump/100-1/jit-100.dump\0")
    for time, name in (5, "first"), (30, "second"):
        attach_raw(recording, "map/perf-200.map", b"", time - 4)
        attach_raw(recording, "map/perf-200.map", f"{CODE:x} 10 {name}\n".encode(), time)
    recording.marker(3, "/gone/jit-100.dump")
    recording.mmap(4, CODE, 4096, "//anon", pid=200)
    for time in 15, 25, 35:
        recording.sample(time, CODE)
        recording.sample(time, CODE, pid=200)
    return recording


def with_waits() -> Iterator[Recording]:
    fields = synth.BASIC | synth.CALLCHAIN | synth.IDENTIFIER
    for off_cpu, event in [(True, Event(sample_type=fields)),
                           (False, Event("context-switches", fields, config=3)),
                           (False, Event("offcpu-time", fields | synth.RAW, config=10))]:
        recording = waits.SwitchRecording([Event(sample_type=fields), event], off_cpu)
        recording.fork(10, synth.PID, tid=synth.PID + 1)
        recording.comm(20, "app", exec=True)
        recording.sample(30, CODE, event=1)
        recording.sample(recording.wait(40, 100, CODE), CODE)
        recording.tagged(145, waits.PART_TAG, X86_64.pack("IQ", 8, CODE), synth.PID, synth.PID)
        recording.switch(150, waits.OUT | waits.PREEMPTED)
        recording.mark(160, waits.LOST)
        recording.exit(170)
        yield recording


def with_hardware() -> Iterator[Recording]:
    """Branches, then memory accesses, on two kinds of core."""
    memory = synth.ADDR | synth.WEIGHT | synth.DATA_SRC | synth.PHYS_ADDR
    for fields in synth.BRANCH_STACK, memory:
        recording = Recording(X86_64, [
            Event(f"{pmu}/cycles/", synth.BASIC | synth.CPU | synth.ID | fields, 0, number << 32)
            for number, pmu in ((4, "cpu_core"), (10, "cpu_atom"))])
        recording.features[HYBRID_TOPOLOGY] = X86_64.pack("I", 2) + b"".join(
            map(recording.string, ["cpu_core", "0", "cpu_atom", "1"]))
        recording.features[NUMA_TOPOLOGY] = (X86_64.pack("IIQQ", 1, 0, 1, 1) +
                                             recording.string("0-1"))
        recording.marker(3, "/gone/jit-100.dump")
        for cpu, source in enumerate([0x10_0080_0842, 0x10_0000_0150]):
            recording.sample(10 + cpu, CODE + 4, event=cpu, cpu=cpu, addr=STACK + 8 * cpu, weight=9,
                             data_src=source, branches=[(CODE, CODE + 33, 0x51), (CODE + 40, CODE)])
        yield recording


def archive(files: Mapping[str, bytes]) -> bytes:
    members = b""
    for name, data in files.items():
        member = tarfile.TarInfo(name)
        member.size = len(data)
        members += member.tobuf(tarfile.USTAR_FORMAT) + data + bytes(-len(data) % 512)
    return members + bytes(1024)


def for_every_command(files: bytes) -> Iterator[bytes]:
    for command in range(COMMANDS):
        choices = range(4, 48, 8) if command == EXPORT else (0, 4, OPTIONS)
        yield from (bytes([command, choice]) + files for choice in choices)


def perf_data() -> Iterator[bytes]:
    if platform.machine() == "x86_64":
        yield from traced()
    bare = [(form, b"PERFILE2" + X86_64.words(16)) for form in (0, AS_STREAM)]
    bare += [(form, data) for form, data, _ in in_every_form(Recording())]
    bare += [(form, data) for form, data, _ in in_every_form(with_attachments())]
    for form, data in bare:
        yield from (bytes([command, form]) + data for command in range(COMMANDS))
    for number, made in enumerate(with_waits()):
        yield bytes([WAITS, 0]) + made.to_bytes()
        yield from for_every_command(made.to_bytes()) if not number else ()
    for made, command in zip(with_hardware(), (0, 8)):
        files = SEPARATOR.join([made.to_bytes(), small_dump(X86_64)])
        yield from (bytes(first) + files for first in [
            (HARDWARE, command), (HARDWARE, 4), (REPORT, 0), (STATS, 4), (SCRIPT, 8)])
    points = tracepoints.traced([tracepoints.EVERYTHING])
    tracepoints.fire(points, 10)
    yield bytes([STATS, 4]) + points.to_bytes()
    for files in additions.every_addition():
        yield from for_every_command(files)
    yield bytes([SCRIPT, 0]) + archive({"perf.data": history(X86_64, Event()).to_bytes(),
                                        "perf.data.jit/jit-100.dump": small_dump(X86_64),
                                        "kallsyms": KALLSYMS})
    dwarf = Event(sample_type=synth.DWARF)
    untimed = dataclasses.replace(Event(), sample_type=synth.IP | synth.TID, sample_id_all=False)
    for number, recording in enumerate([
            history(X86_64, dwarf), history(X86_64, *TWO_EVENTS), history(AARCH64, dwarf),
            history(S390X, EVERY_FIELD), history(I386, Event()), history(X86_64, untimed),
            every_type()]):
        dump = small_dump(recording.arch, cycles=number == 1)
        for form, data, rest in in_every_form(recording):
            for command in range(EXPORT):
                yield bytes([command, form | OPTIONS * (number % 2)]) + SEPARATOR.join(
                    [data, dump, TEXT_MAP, rest])
